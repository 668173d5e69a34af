//! `DIR/report.json`, which each run replaces.

use std::path::Path;

use anyhow::Result;
use regex::Regex;

use super::layout::{GITIGNORE, REPORT};
use crate::files;
use crate::hint::hinted;
use crate::model::report::Report;

/// Fails if the file is there, and is neither a report nor empty.
pub fn confirm_replaceable(root: &Path) -> Result<()> {
    let path = root.join(REPORT);
    // Its start is enough, so that one with a merge conflict counts too. A formatter may have sorted it.
    let start = Regex::new(r#"(?-u)^\s*($|\{\s*"version":\s*\d+,\s*"kcc_version":)"#)?;
    let is_report =
        |text: &str| start.is_match(text) || serde_json::from_str::<Report>(text).is_ok();
    if !path.exists() || files::read_text(&path).is_ok_and(|text| is_report(&text)) {
        return Ok(());
    }
    Err(hinted(
        format!("{} is no report of tf2kcc, and this run would replace it", path.display()),
        "move it away, or name another folder with --out",
    ))
}

/// Every run changes the report, so in Git it would conflict in every merge. A `.gitignore` that is
/// there already is the user's. Says whether it wrote one.
pub fn keep_out_of_git(root: &Path) -> Result<bool> {
    let path = root.join(GITIGNORE);
    let is_new = path.symlink_metadata().is_err();
    if is_new {
        files::write(&path, format!("/{REPORT}\n"))?;
    }
    Ok(is_new)
}
