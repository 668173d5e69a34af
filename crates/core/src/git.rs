//! Runs Git.

use std::path::Path;
use std::process::{Command, Stdio};

/// Its standard output, or else what it said.
pub fn run(directory: &Path, arguments: &[&str]) -> Result<Vec<u8>, String> {
    let mut git = Command::new("git");
    git.args(["--literal-pathspecs", "-c", "core.quotePath=false"]).args(arguments);
    let output = git.current_dir(directory).stdin(Stdio::null()).output();
    let output = output.map_err(|error| format!("cannot run git: {error}"))?;
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(String::from_utf8_lossy(&output.stderr).trim().to_owned()),
    }
}

/// None without Git, outside a repository, and if the command fails.
pub fn text(directory: &Path, arguments: &[&str]) -> Option<String> {
    Some(crate::files::decode(&run(directory, arguments).ok()?).ok()?.into_owned())
}
