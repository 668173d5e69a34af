//! Paths, worked out without the file system.

use std::path::{Path, PathBuf};

/// The way from one canonical path to another.
pub fn relative(path: &Path, base: &Path) -> PathBuf {
    pathdiff::diff_paths(path, base).unwrap_or_else(|| path.to_owned())
}

/// The reverse of [`relative`].
pub fn resolve(base: &Path, path: &Path) -> PathBuf {
    path_clean::clean(base.join(path))
}
