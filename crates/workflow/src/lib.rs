//! The steps of each command. A function here takes a [`Project`] and gives data; it prints nothing.

mod audience;
pub mod check_plan;
mod code;
mod criteria;
pub mod diff;
pub mod doctor;
pub mod footing;
pub mod handover;
pub mod init;
pub mod merge;
pub mod migrate;
pub mod plan;
mod project;
pub mod rehearse;
pub mod release;
mod reporting;
pub mod rollback;
pub mod settings_file;
pub mod sources;
pub mod staging;
pub mod status;
mod trees;
pub mod verify;

pub use audience::Audience;
pub use code::TerraformDir;
pub use project::{ClusterChoice, Project, ProjectOptions};
pub use reporting::{Judged, ReportNeeds};
