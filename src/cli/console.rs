//! Data goes to standard output and messages to standard error, in colour only on a terminal.

use std::fmt::Display;
use std::io::{ErrorKind, IsTerminal, Write};

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use serde::Serialize;
use tf2kcc_core::hint::{Hinted, hinted};
use tf2kcc_core::progress::Meter;
use tf2kcc_report::terminal::plain;
use tf2kcc_workflow::Audience;

use super::meter::TerminalMeter;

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
    /// Whether standard output is kept for data, so that text for people goes to standard error.
    #[arg(skip)]
    pub is_beside_data: bool,
}

/// For the commands that print no report.
#[derive(clap::Args, Clone, Copy)]
pub struct FormatArgs {
    /// What to print on standard output
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: ListingFormat,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum ListingFormat {
    #[default]
    Terminal,
    Json,
}

impl Console {
    pub fn with(self, format: FormatArgs) -> Self {
        Self { is_beside_data: format.format == ListingFormat::Json, ..self }
    }

    /// Prints text that may hold colours. A reader that has gone, such as `head`, is no error.
    pub fn print(self, text: impl Display) -> Result<()> {
        ignore_closed_pipe(match self.is_beside_data {
            true => write!(anstream::stderr().lock(), "{text}"),
            false => write!(anstream::stdout().lock(), "{text}"),
        })
    }

    /// Prints text exactly as it is.
    pub fn print_raw(self, text: impl AsRef<[u8]>) -> Result<()> {
        ignore_closed_pipe(match self.is_beside_data {
            true => std::io::stderr().lock().write_all(text.as_ref()),
            false => std::io::stdout().lock().write_all(text.as_ref()),
        })
    }

    /// Prints a command's result, if JSON was asked for.
    pub fn json(self, data: &impl Serialize) -> Result<()> {
        let console = Self { is_beside_data: false, ..self };
        match self.is_beside_data {
            true => console.print_raw(serde_json::to_string_pretty(data)? + "\n"),
            false => Ok(()),
        }
    }

    /// The same, after the version of its format.
    pub fn versioned_json(self, data: &impl Serialize) -> Result<()> {
        #[derive(Serialize)]
        struct Versioned<T> {
            version: u32,
            #[serde(flatten)]
            data: T,
        }
        self.json(&Versioned { version: 1, data })
    }

    /// Prints the one or the other.
    pub fn json_or(self, data: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        if self.is_beside_data { self.json(data) } else { self.print(text()) }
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

impl Audience for Console {
    fn warn(&self, text: &str) {
        self.warning(plain(text));
    }

    fn remark(&self, text: &str) {
        self.message(plain(text));
    }

    fn meter(&self, work: &'static str) -> Box<dyn Meter> {
        Box::new(TerminalMeter::new(work, self.quiet))
    }

    /// Only a person at a terminal can answer.
    fn consents(&self, question: &str) -> Result<bool> {
        if !std::io::stdin().is_terminal() {
            return Err(hinted(
                "there is no terminal to ask for confirmation",
                "give --yes to go ahead",
            ));
        }
        anstream::eprint!("{question} [y/N] ");
        let mut answer = String::new();
        std::io::stdin().read_line(&mut answer).context("cannot read the answer")?;
        Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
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
