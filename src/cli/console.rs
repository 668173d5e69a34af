//! Data goes to standard output and messages to standard error, in colour only on a terminal.

use std::fmt::Display;
use std::io::{ErrorKind, Write};

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use tf2kcc_core::hint::Hinted;

const ERROR: Style = AnsiColor::Red.on_default().bold();
const WARNING: Style = AnsiColor::Yellow.on_default().bold();
const HINT: Style = AnsiColor::Cyan.on_default().bold();

#[derive(clap::Args, Clone, Copy)]
#[command(next_help_heading = "Messages")]
pub struct Console {
    /// Print only errors and the data asked for
    #[arg(short, long, global = true, conflicts_with = "verbose")]
    pub quiet: bool,
    /// Print notes and every resource too
    #[arg(short, long, global = true)]
    pub verbose: bool,
}

/// For the commands that print no report.
#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum ListingFormat {
    #[default]
    Terminal,
    Json,
}

impl Console {
    /// Prints text that may hold colours. A reader that has gone, such as `head`, is no error.
    pub fn print(self, text: impl Display) -> Result<()> {
        ignore_closed_pipe(write!(anstream::stdout().lock(), "{text}"))
    }

    /// Prints data exactly as it is.
    pub fn print_raw(self, data: impl AsRef<[u8]>) -> Result<()> {
        ignore_closed_pipe(std::io::stdout().lock().write_all(data.as_ref()))
    }

    pub fn message(self, text: impl Display) {
        if !self.quiet {
            to_stderr(text);
        }
    }

    pub fn warning(self, text: impl Display) {
        self.message(format_args!("{WARNING}warning:{WARNING:#} {text}"));
    }

    pub fn error(self, error: &anyhow::Error) {
        to_stderr(format_args!("{ERROR}error:{ERROR:#} {error:#}"));
        if let Some(Hinted { hint, .. }) = error.downcast_ref() {
            to_stderr(format_args!("{HINT}hint:{HINT:#} {hint}"));
        }
    }
}

fn to_stderr(text: impl Display) {
    // There is nowhere left to report a failure to.
    let _ = writeln!(anstream::stderr(), "{text}");
}

fn ignore_closed_pipe(result: std::io::Result<()>) -> Result<()> {
    match result {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write to standard output"),
    }
}
