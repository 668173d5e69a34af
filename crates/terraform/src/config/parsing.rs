//! Gives a file to the parser for its syntax.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::syntax::{CodeFile, is_json};
use super::{json, native};

impl CodeFile {
    pub fn parse(path: PathBuf, text: String) -> Result<Self> {
        let items = if is_json(&path) { json::parse(&text) } else { native::parse(&text) }
            .with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self::of(path, text, items))
    }
}
