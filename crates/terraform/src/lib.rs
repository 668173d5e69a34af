//! The Terraform side of a handover: making a state forget, checking the plan, and going back.
//!
//! `config` reads the code, `planner` decides the edits, `wave` drafts them with the copies that
//! they need, `history` records them, and `pending` writes them.

pub mod backend;
mod blocks;
pub mod check;
mod claims;
mod config;
mod copy;
mod copy_causes;
pub mod directories;
pub mod discovery;
mod draft;
mod earlier;
mod edit;
mod evaluation;
pub mod forecast;
pub mod forget;
mod git;
mod helpers;
mod history;
mod instance;
mod kept_values;
mod layout;
mod matching;
mod old_history;
mod outline;
mod paths;
mod pending;
mod planner;
pub mod preview;
mod record_file;
pub mod repository;
pub mod restore;
mod root;
pub mod script;
mod secrets;
mod settings;
mod shared_code;
mod snapshot;
pub mod tool;
mod uncalled;
mod undo;
mod value;
mod wave;

pub use self::config::ignored::IgnoredChanges;
pub use self::config::{declarations, declares_nothing};
pub use self::paths::resolve;
pub use self::planner::refusal::Refusal;
pub use self::root::Method;
pub use self::settings::ReleaseSettings;
