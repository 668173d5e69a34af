//! `DIR/report.json`, which each run replaces.

use std::path::Path;

use anyhow::Result;
use regex::Regex;

use super::layout::REPORT;
use crate::files;
use crate::hint::hinted;

/// Fails if the file is there, and is neither a report nor empty.
pub fn confirm_replaceable(root: &Path) -> Result<()> {
    let path = root.join(REPORT);
    // Its start is enough, so that one with a merge conflict counts too.
    let start = Regex::new(r#"(?-u)^\s*($|\{\s*"version":\s*\d+,\s*"kcc_version":)"#)?;
    if !path.exists() || files::read_text(&path).is_ok_and(|text| start.is_match(&text)) {
        return Ok(());
    }
    Err(hinted(
        format!("{} is no report of tf2kcc, and this run would replace it", path.display()),
        "move it away, or name another folder with --out",
    ))
}
