//! The Terraform side of a handover: making a state forget, checking the plan, and going back.
//!
//! `config` reads the code, `planner` decides the edits without any I/O, and `history` writes them.

pub mod backend;
mod blocks;
pub mod check;
mod claims;
mod config;
mod draft;
mod edit;
pub mod forget;
mod history;
mod instance;
mod planner;
pub mod restore;
mod root;
pub mod script;
mod secrets;
mod shared_code;
pub mod tool;
mod undo;

pub use self::config::declarations;
pub use self::history::ReleaseSettings;
pub use self::root::Method;
