//! A test's own directory.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(path)
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        std::fs::write(self.path(path), contents).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    #[track_caller]
    pub fn replace(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "no {old:?} in:\n{text}");
        self.write(path, text.replacen(old, new, 1));
    }

    pub fn files(&self, folder: &str) -> BTreeMap<String, String> {
        files_under(&self.path(folder), |_| true)
    }

    /// Copies a folder of the project's.
    pub fn copy(&self, from: &str, to: &str) {
        for (file, text) in files_under(&super::project_file(from), |_| true) {
            self.write(&format!("./{to}/{file}"), text);
        }
    }
}

/// By their paths from the folder. Files and folders whose name is not wanted are passed over.
pub fn files_under(folder: &Path, is_wanted: fn(&str) -> bool) -> BTreeMap<String, String> {
    let walk = walkdir::WalkDir::new(folder).min_depth(1).into_iter();
    let entries = walk.filter_entry(|entry| is_wanted(&entry.file_name().to_string_lossy()));
    let read = |entry: walkdir::DirEntry| {
        let text = String::from_utf8_lossy(&std::fs::read(entry.path()).ok()?).into_owned();
        Some((entry.path().strip_prefix(folder).ok()?.to_str()?.replace('\\', "/"), text))
    };
    entries.flatten().filter_map(read).collect()
}
