//! Programs and folders that go when this process does, even if it is killed.
//!
//! Each has a shell that waits on a pipe from this process, which the system closes in any case.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, bail};

/// It ends its whole process group, since a program may be a script that starts another.
const KEEP_PROGRAM: &str = r#"
exec 3<&0
"$@" 3<&- &
program=$!
trap '' INT TERM HUP
(read -r _ <&3; kill 0; sleep 1; kill -9 0) >/dev/null 2>&1 &
wait "$program"
"#;

/// It waits until the programs that write there have gone.
const KEEP_FOLDER: &str = r#"trap '' INT TERM HUP; read -r _; sleep 2; rm -rf "$1""#;

const LOG_LINES_SHOWN: usize = 5;

/// A shell in a process group of its own.
#[cfg(unix)]
fn keeper(script: &str) -> Result<Command> {
    let mut shell = Command::new("sh");
    std::os::unix::process::CommandExt::process_group(shell.args(["-c", script, "sh"]), 0);
    Ok(shell)
}

#[cfg(not(unix))]
fn keeper(_script: &str) -> Result<Command> {
    bail!("a rehearsal runs on Linux and macOS only; on Windows, use WSL")
}

pub struct Tethered {
    name: String,
    log: PathBuf,
    shell: Child,
}

impl Tethered {
    /// Runs a program in `folder`, with its output in a log there. Of this process's environment
    /// it gets only `PATH`, and `folder` is its home.
    ///
    /// `launcher` is the command that runs it, if any.
    pub fn start(
        launcher: &[OsString],
        program: &Path,
        arguments: &[&str],
        environment: &[(&str, String)],
        folder: &Path,
    ) -> Result<Self> {
        let name = program.file_name().unwrap_or(OsStr::new("program")).to_string_lossy();
        let log = folder.join(format!("{name}.log"));
        let output = std::fs::File::create(&log)
            .with_context(|| format!("cannot write {}", log.display()))?;
        let is_in_path = program.components().count() == 1;
        let shell = keeper(KEEP_PROGRAM)?
            .args(launcher)
            .arg(if is_in_path { program.to_owned() } else { std::path::absolute(program)? })
            .args(arguments)
            .current_dir(folder)
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .envs([("HOME", folder), ("TMPDIR", folder)])
            // All of them are Go programs, which spend much of a short life on collecting garbage.
            .env("GOGC", "300")
            .envs(environment.iter().map(|(name, value)| (name, value)))
            .stdin(Stdio::piped())
            .stdout(output.try_clone()?)
            .stderr(output)
            .spawn()
            .with_context(|| format!("cannot start {name} through `sh`"))?;
        Ok(Self { name: name.into_owned(), log, shell })
    }

    pub fn log(&self) -> &Path {
        &self.log
    }

    /// Fails, with the end of its log, if the program has ended.
    pub fn check(&mut self) -> Result<()> {
        let Some(status) = self.shell.try_wait()? else { return Ok(()) };
        bail!("{} has ended ({status}):\n{}", self.name, self.last_words())
    }

    pub fn read_log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    pub fn last_words(&self) -> String {
        let log = self.read_log();
        let lines: Vec<&str> = log.lines().collect();
        lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..].join("\n")
    }
}

impl Drop for Tethered {
    fn drop(&mut self) {
        // Waiting closes the pipe first.
        let _ = self.shell.wait();
        // What the program has left behind, and the shell that watched the pipe.
        let rest = format!("kill -s KILL -- -{}", self.shell.id());
        let _ = Command::new("sh").args(["-c", &rest]).stderr(Stdio::null()).status();
    }
}

/// A temporary folder that only this user can read.
pub struct Scratch {
    folder: tempfile::TempDir,
    shell: Child,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder =
            builder.prefix("tf2kcc-").tempdir().context("cannot make a temporary folder")?;
        let shell = keeper(KEEP_FOLDER)?
            .arg(folder.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .context("cannot start `sh`")?;
        Ok(Self { folder, shell })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = self.shell.kill();
        let _ = self.shell.wait();
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_program_that_ends_is_reported_with_its_last_words() {
        let scratch = Scratch::new().unwrap();
        let script = ["-c", "echo \"$WORD in $HOME\"; exit 3"];
        let mut program = Tethered::start(
            &[],
            Path::new("sh"),
            &script,
            &[("WORD", "lost".into())],
            scratch.path(),
        )
        .unwrap();
        let error = std::iter::repeat_with(|| program.check()).find_map(Result::err).unwrap();
        let expected = format!("status: 3):\nlost in {}", scratch.path().display());
        assert!(error.to_string().ends_with(&expected), "{error}");
    }

    #[test]
    fn a_program_and_its_folder_go_with_their_owner() {
        let scratch = Scratch::new().unwrap();
        let folder = scratch.path().to_owned();
        let script = ["-c", "echo $$; exec sleep 600"];
        let program = Tethered::start(&[], Path::new("sh"), &script, &[], &folder).unwrap();
        let log = || std::fs::read_to_string(program.log()).unwrap();
        let id = std::iter::repeat_with(log).find(|it| it.ends_with('\n')).unwrap();
        drop((program, scratch));
        let signal = Command::new("sh").args(["-c", &format!("kill -0 {id}")]).output().unwrap();
        assert!(!signal.status.success() && !folder.exists());
    }
}
