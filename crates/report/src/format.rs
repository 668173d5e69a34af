//! The formats that a report comes in.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Terminal,
    Json,
    Markdown,
    Junit,
    Sarif,
    Html,
}
