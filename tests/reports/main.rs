//! The report formats, and the help in the tool. `.ci/report-checks` has the tests that need
//! other programs: a browser, and real readers of SARIF, JUnit and Markdown.

mod formats;
mod help;
mod places;
#[path = "../support/mod.rs"]
mod support;
mod targets;

use serde_json::Value;
use support::Project;

/// A copy of `fixtures/reports`, whose `tf2kcc.toml` makes a bare `migrate` work.
fn shop() -> Project {
    let project = Project::of(&[]);
    project.copy("fixtures/reports", "");
    project
}

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|error| panic!("{error}: {text}"))
}
