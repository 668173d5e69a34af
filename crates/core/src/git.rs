//! Runs Git.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

/// Its standard output, or else what it said.
pub fn run(directory: &Path, arguments: &[&str]) -> Result<Vec<u8>, String> {
    run_with_input(directory, arguments, &[])
}

pub fn run_with_input(
    directory: &Path,
    arguments: &[&str],
    input: &[u8],
) -> Result<Vec<u8>, String> {
    let mut git = Command::new("git");
    git.args(["--literal-pathspecs", "-c", "core.quotePath=false"]).args(arguments);
    git.current_dir(directory).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let output = git.spawn().and_then(|mut child| {
        let stdin = child.stdin.take();
        // Git answers while it reads, and would stop at a full pipe.
        std::thread::scope(|scope| {
            scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input)));
            child.wait_with_output()
        })
    });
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
