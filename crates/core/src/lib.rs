//! From sources to manifests, verdicts and an output folder.
//!
//! A module imports only those that come before it in `docs/architecture.md`.

mod batches;
pub mod convert;
pub mod diff;
pub mod digest;
pub mod engine;
pub mod estate;
pub mod files;
pub mod git;
pub mod graph;
pub mod hint;
pub mod manifest;
pub mod merge;
pub mod model;
pub mod output;
pub mod plan;
pub mod progress;
pub mod secrets;
pub mod state;
#[cfg(test)]
mod testing;
pub mod text;
pub mod verify;
