//! What a repository's history still has. Without Git, or outside a repository, that is nothing.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use tf2kcc_core::git::text as git;

/// Keeps one command far below the system's limit on arguments.
const FILES_PER_COMMAND: usize = 200;

/// The texts that a file has had in the commits that lead to this one, newest first.
pub fn versions(file: &Path) -> impl Iterator<Item = String> {
    let directory = file.parent().unwrap_or(file).to_owned();
    let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let commits = git(&directory, &["rev-list", "--full-history", "HEAD", "--", &name]);
    let commits: Vec<_> = commits.iter().flat_map(|it| it.lines()).map(str::to_owned).collect();
    let text = move |commit| git(&directory, &["cat-file", "blob", &format!("{commit}:./{name}")]);
    commits.into_iter().filter_map(text)
}

/// The texts of the files that have ever been added below a part of a directory, newest first.
pub fn ever_added(directory: &Path, part: &str) -> Vec<String> {
    let options = ["--diff-filter=A", "--no-renames", "--raw", "--no-abbrev", "--format="];
    let log = git(directory, &[&["log", "--full-history"], &options[..], &["--", part]].concat());
    let blobs = log.iter().flat_map(|it| it.lines()).filter_map(|line| line.split(' ').nth(3));
    blobs.filter_map(|blob| git(directory, &["cat-file", "blob", blob])).collect()
}

/// Those of the files that Git ignores. Their paths lead from the directory.
pub fn ignored(directory: &Path, files: &[&Path]) -> HashSet<PathBuf> {
    let list = |files: &[&Path]| {
        let mut arguments = vec!["ls-files", "--others", "--ignored", "--exclude-standard", "--"];
        arguments.extend(files.iter().filter_map(|file| file.to_str()));
        git(directory, &arguments)
    };
    let lists: String = files.chunks(FILES_PER_COMMAND).filter_map(list).collect();
    lists.lines().map(PathBuf::from).collect()
}
