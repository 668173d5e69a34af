//! Shell commands and scripts, for the steps that change a state. The user runs them.

use std::path::Path;

use tf2kcc_core::state::address::Address;

use crate::tool::Tool;

/// Keeps one command far below the system's limit on arguments.
const ADDRESSES_PER_COMMAND: usize = 200;

pub fn quote(word: &str) -> String {
    // Only NUL cannot be quoted, and neither a path nor a written address holds one.
    shlex::try_quote(word).unwrap_or_default().into_owned()
}

pub fn quote_path(path: &Path) -> String {
    quote(&path.to_string_lossy())
}

/// A command that runs the tool in its directory, from wherever it is typed.
pub fn command(tool: &Tool, arguments: impl IntoIterator<Item = String>) -> String {
    let arguments: Vec<_> = arguments.into_iter().map(|argument| quote(&argument)).collect();
    let (directory, program) = (quote_path(&tool.directory), quote_path(&tool.program));
    format!("(cd {directory} && {program} {})", arguments.join(" "))
}

/// Backs the state up to a new file whose name starts with `backup`, then forgets the instances.
pub fn state_rm(
    tool: &Tool,
    lineage: Option<&str>,
    backup: &Path,
    addresses: &[Address],
) -> String {
    let mut script = start("forget what Config Connector manages now", tool, lineage, backup);
    for chunk in addresses.chunks(ADDRESSES_PER_COMMAND) {
        script += &format!("{} state rm", quote_path(&tool.program));
        script
            .extend(chunk.iter().map(|address| format!(" \\\n  {}", quote(&address.to_string()))));
        script += "\n";
    }
    script
}

pub fn import(
    tool: &Tool,
    lineage: Option<&str>,
    backup: &Path,
    imports: &[(Address, String)],
) -> String {
    let program = quote_path(&tool.program);
    let mut script = start("take back what it has released", tool, lineage, backup);
    for (address, id) in imports {
        let (address, id) = (quote(&address.to_string()), quote(id));
        script += &format!(
            "{program} state show {address} >/dev/null 2>&1 ||\n  {program} import {address} {id}\n"
        );
    }
    script
}

fn start(purpose: &str, tool: &Tool, lineage: Option<&str>, backup: &Path) -> String {
    let (directory, program) = (quote_path(&tool.directory), quote_path(&tool.program));
    let (backup, lineage) = (quote_path(backup), quote(lineage.unwrap_or("lineage")));
    format!(
        r#"#!/bin/sh
# Written by tf2kcc. Makes Terraform {purpose}. Nothing is destroyed.
set -eu
cd {directory}
backup={backup}-"$(date +%Y%m%dT%H%M%S)-$$".tfstate
(umask 077 && {program} state pull >"$backup")
if ! grep -q -F -e {lineage} "$backup"; then
  echo "This is not the state that the script was written for. Check the workspace." >&2
  exit 1
fi
echo "The state is backed up in $backup"
"#
    )
}
