//! The ledger as a file that people review and merge: one line for each resource.
//!
//! It leaves out what follows from the rest. Version 1 states it all, and so reads the same way.
//! The next save migrates an older version.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::merge_damage::{self, UniqueKeys};
use crate::files;
use crate::hint::hinted;
use crate::model::ledger::{FILE_NAME, Forgetting, Ledger, Owner, Record};
use crate::state::address::Address;

const VERSION: u32 = 3;

/// By kind, for the records that state none.
type ApiVersions = BTreeMap<String, String>;

/// All but the resources.
#[derive(Serialize)]
struct StoredLedger<'a> {
    version: u32,
    #[serde(flatten)]
    ledger: &'a Ledger,
    api_versions: &'a ApiVersions,
}

#[derive(Deserialize)]
struct LedgerHeader {
    version: u32,
    #[serde(default)]
    api_versions: ApiVersions,
}

impl Ledger {
    /// Gives an empty ledger for a folder that has none.
    pub fn load(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE_NAME);
        if !path.exists() {
            return Ok(Self::default());
        }
        parse(&files::read_text(&path)?, &merge_command(folder))
            .with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn parse(text: &str) -> Result<Self> {
        parse(text, "tf2kcc merge")
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        let mut api_versions = ApiVersions::new();
        for record in self.resources.values() {
            if !api_versions.contains_key(&record.kind) {
                api_versions.insert(record.kind.clone(), record.api_version.clone());
            }
        }
        let line = |(identity, record): (&String, &Record)| {
            let mut line = b"    ".to_vec();
            serde_json::to_writer(&mut line, identity)?;
            line.extend(b": ");
            serde_json::to_writer(&mut line, &abridged(identity, record.clone(), &api_versions))?;
            anyhow::Ok(line)
        };
        let lines: Vec<_> = self.resources.par_iter().map(line).collect::<Result<_>>()?;
        let rest = StoredLedger { version: VERSION, ledger: self, api_versions: &api_versions };
        // Git joins the changes of two lines only if another line is between them.
        let rest = serde_json::to_string_pretty(&rest)?.replace("},\n    \"", "},\n\n    \"");
        files::write_with(&folder.join(FILE_NAME), |file| {
            write!(file, "{},\n  \"resources\": {{", rest.trim_end_matches('}').trim_end())?;
            for (position, line) in lines.iter().enumerate() {
                file.write_all(if position == 0 { b"\n" } else { b",\n\n" })?;
                file.write_all(line)?;
            }
            write!(file, "{}}}\n}}\n", if lines.is_empty() { "" } else { "\n  " })
        })
    }
}

pub(super) fn merge_command(folder: &Path) -> String {
    shlex::try_join(["tf2kcc", "merge", &folder.to_string_lossy()]).unwrap_or_default()
}

fn parse(text: &str, merge_command: &str) -> Result<Ledger> {
    let damaged = |cause: String| {
        hinted(
            cause,
            format!("after a merge, run `{merge_command}`; otherwise restore it from Git"),
        )
    };
    if let Some(line) = merge_damage::first_marker(text) {
        return Err(damaged(format!("it has a merge conflict at line {line}")));
    }
    let LedgerHeader { version, api_versions } =
        serde_json::from_str(text).map_err(|error| damaged(error.to_string()))?;
    if !(1..=VERSION).contains(&version) {
        return Err(hinted(
            format!(
                "it has format version {version}, and this tf2kcc reads up to version {VERSION}"
            ),
            "upgrade tf2kcc",
        ));
    }
    let (keys, ledger) =
        rayon::join(|| serde_json::from_str::<UniqueKeys>(text), || serde_json::from_str(text));
    let mut ledger: Ledger = keys.and(ledger).map_err(|error| damaged(error.to_string()))?;
    for (identity, record) in &mut ledger.resources {
        complete(identity, record, &api_versions);
        // Before version 3, `released` was set with the edit, and no state was looked at.
        if version < 3 && record.is_released() {
            let owners = record.owners.iter_mut().filter(|owner| owner.is_terraform());
            owners.for_each(|owner| owner.forgetting = Some(Forgetting::Asked));
        }
        if record.api_version.is_empty() {
            return Err(damaged(format!("its `api_versions` lacks {}", record.kind)));
        }
        if !Path::new(&record.file).components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(damaged(format!(
                "it names {:?}, which is outside the folder",
                record.file
            )));
        }
    }
    Ok(ledger)
}

/// Empties each member that [`complete`] would give the same value.
fn abridged(identity: &str, mut record: Record, api_versions: &ApiVersions) -> Record {
    if api_versions.get(&record.kind) == Some(&record.api_version) {
        record.api_version.clear();
    }
    if record.kind == kind_in(identity) {
        record.kind.clear();
    }
    let id = first_id(&record.owners);
    record.exports.values_mut().filter(|value| *value == id).for_each(String::clear);
    for owner in &mut record.owners {
        if owner.terraform_type == type_in(&owner.address) {
            owner.terraform_type.clear();
        }
    }
    record
}

fn complete(identity: &str, record: &mut Record, api_versions: &ApiVersions) {
    if record.kind.is_empty() {
        record.kind = kind_in(identity).to_owned();
    }
    if record.api_version.is_empty() {
        record.api_version = api_versions.get(&record.kind).cloned().unwrap_or_default();
    }
    let id = first_id(&record.owners);
    record
        .exports
        .values_mut()
        .filter(|value| value.is_empty())
        .for_each(|value| value.push_str(id));
    for owner in record.owners.iter_mut().filter(|owner| owner.terraform_type.is_empty()) {
        owner.terraform_type = type_in(&owner.address);
    }
}

fn kind_in(identity: &str) -> &str {
    identity.split(' ').next().unwrap_or_default()
}

fn first_id(owners: &[Owner]) -> &str {
    owners.first().and_then(|owner| owner.id.as_deref()).unwrap_or_default()
}

/// Empty for a live resource.
fn type_in(address: &str) -> String {
    let last = address.parse().ok().and_then(|Address(mut segments)| segments.pop());
    last.map(|segment| segment.name.kind).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_does_not_follow_from_the_rest_is_kept() {
        let record = |kind, api_version, address| {
            json!({
                "owners": [{"source": "s", "address": address, "type": "google_a", "id": "as/1"}],
                "api_version": api_version, "kind": kind, "name": "n", "file": "manifests/n.yaml",
                "file_digest": "", "phase": "adopted", "exports": {"@": "as/1", "name": "1"},
            })
        };
        let old = json!({"version": 1, "sources": {}, "resources": {
            "A id=1": record("A", "v1", r#"module.m["x.y"].google_a.b[0]"#),
            "A id=2": record("A", "v2", "//a.googleapis.com/as/2"),
            "A id=3": record("B", "v3", "google_b.c"),
        }});
        let (ledger, folder) =
            (Ledger::parse(&old.to_string()).unwrap(), tempfile::tempdir().unwrap());
        ledger.save(folder.path()).unwrap();
        assert_eq!(Ledger::load(folder.path()).unwrap(), ledger);

        let text = files::read_text(&folder.path().join(FILE_NAME)).unwrap();
        let line = text.lines().find(|line| line.contains("A id=1")).unwrap();
        assert!(["kind", "api_version", "type"].iter().all(|key| !line.contains(key)), "{line}");
        assert_eq!(line.matches("as/1").count(), 1);
        let error = Ledger::parse(&text.replace(r#""A": "v1","#, "")).unwrap_err();
        assert_eq!(error.to_string(), "its `api_versions` lacks A");
    }
}
