//! The output folder: its layout, its files and its lock.

pub mod authorship;
mod built;
pub mod changes;
pub mod folder;
pub mod kustomization;
pub mod kustomize;
pub mod layout;
mod ledger_file;
pub mod lock;
pub mod merge_damage;
pub mod namespaces;
pub mod overlay;
mod reading;
pub mod report_file;
pub mod secret_file;
