//! What a program printed, and how it ended.

use std::path::Path;
use std::process::{Command, Output};

pub struct Ran {
    /// -1 if it was killed.
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
    /// Standard output, then standard error.
    pub text: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        let (status, text) = (output.status.code().unwrap_or(-1), stdout.clone() + &stderr);
        Self { status, stdout, stderr, text }
    }
}

impl Ran {
    #[track_caller]
    pub fn of(command: &mut Command) -> Self {
        let output = command.output();
        output
            .unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()))
            .into()
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}", self.text);
        self
    }

    /// Like [`Self::exits`], and gives the text.
    #[track_caller]
    pub fn ends(self, status: i32) -> String {
        self.exits(status).text
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.text.contains(words), "{words:?} is not in:\n{}", self.text);
        self
    }
}

/// With none of the machine's settings.
pub fn git(directory: &Path, arguments: &str) -> Ran {
    let mut git = Command::new("git");
    git.args(["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "gc.auto=0"]);
    git.env("GIT_CONFIG_GLOBAL", directory.join("none")).env("GIT_CONFIG_NOSYSTEM", "1");
    Ran::of(git.args(arguments.split_whitespace()).current_dir(directory))
}

/// A number that the environment may set, to run more cases of a random test.
pub fn setting(name: &str, default: u32) -> u32 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}
