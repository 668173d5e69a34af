//! The `moved`, `removed` and `import` blocks that tf2kcc writes.

use std::fmt;

use serde::{Deserialize, Serialize};
use tf2kcc_core::state::address::{Address, Quoted};

use super::config::syntax::{Item, Kind};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Block {
    Moved { from: Address, to: Address },
    Removed { from: Address },
    Import { to: Address, id: String },
}

pub const RELEASED_FILE: &str = "tf2kcc_released";
pub const RELEASED_HEADER: &str = "\
# Written by tf2kcc. Config Connector manages these now: Terraform forgets them and destroys nothing.
# This file can go once it has been applied.
";
pub const IMPORTS_FILE: &str = "tf2kcc_imports";
pub const IMPORTS_HEADER: &str = "\
# Written by tf2kcc. Terraform takes these back from Config Connector.
# This file can go once it has been applied.
";

impl Block {
    /// Recognises a `moved` or `removed` block.
    pub fn read(item: &Item) -> Option<Self> {
        let from = item.address("from")?;
        match item.kind {
            Kind::Moved => Some(Self::Moved { from, to: item.address("to")? }),
            Kind::Removed => Some(Self::Removed { from }),
            _ => None,
        }
    }

    /// The way back, if it gives an instance that stays another key.
    pub fn reversed_rename(&self) -> Option<Self> {
        let Self::Moved { from, to } = self else { return None };
        let is_rename = from.without_keys() == to.without_keys();
        is_rename.then(|| Self::Moved { from: to.clone(), to: from.clone() })
    }
}

impl fmt::Display for Block {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Moved { from, to } => {
                writeln!(out, "moved {{\n  from = {from}\n  to   = {to}\n}}")
            }
            Self::Removed { from } => writeln!(
                out,
                "removed {{\n  from = {from}\n  lifecycle {{\n    destroy = false\n  }}\n}}"
            ),
            Self::Import { to, id } => {
                writeln!(out, "import {{\n  to = {to}\n  id = {}\n}}", Quoted(id))
            }
        }
    }
}

pub fn file(header: &str, blocks: &[Block]) -> String {
    blocks.iter().fold(header.to_owned(), |text, block| text + "\n" + &block.to_string())
}
