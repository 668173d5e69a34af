//! The output folder: its layout, its files and its lock.

pub mod folder;
pub mod layout;
pub mod lock;
pub mod secret_files;
