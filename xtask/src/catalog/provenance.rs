//! What the catalog rests on: the versions of its sources, and the controller's files as they
//! were when a rule was written from them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use super::rules::Rules;
use super::upstream::{files, read};

const HEADER: &str = "\
# The controller's files that rules rest on, each with the digest that it had when it was read.
# The generator adds a new one. Once you have read a changed one again, delete its line.
";

/// The files, of those that rules name, that have changed since they were read.
pub fn changed_files(rules: &Rules, checkout: &Path, record: &Path) -> Result<Vec<String>> {
    let recorded: BTreeMap<String, String> = toml::from_str(&read(record)?)
        .with_context(|| format!("cannot parse {}", record.display()))?;
    let (mut digests, mut changed) = (BTreeMap::new(), Vec::new());
    for name in rules.all().flat_map(|(_, rule)| rule.files()) {
        if !digests.contains_key(name) {
            let now =
                digest(&checkout.join(name)).with_context(|| format!("a rule names {name}"))?;
            let then = recorded.get(name).unwrap_or(&now).clone();
            changed.extend((then != now).then(|| name.to_owned()));
            digests.insert(name, then);
        }
    }
    std::fs::write(record, format!("{HEADER}{}", toml::to_string(&digests)?))?;
    Ok(changed)
}

/// Of a file, or of all below a folder.
fn digest(path: &Path) -> Result<String> {
    let mut hasher = Sha256::new();
    let is_code = |path: &&PathBuf| path.is_file() && !path.to_string_lossy().ends_with("_test.go");
    for file in files(path, "")?.iter().filter(is_code) {
        hasher.update(std::fs::read(file)?);
    }
    Ok(hasher.finalize().iter().take(6).map(|byte| format!("{byte:02x}")).collect())
}

/// A checkout's tag, or else its commit.
pub fn version(checkout: &Path) -> Result<String> {
    let describe = ["describe", "--tags", "--always", "--abbrev=12", "--candidates=0"];
    for arguments in [&describe[..], &["rev-parse", "--short=12", "HEAD"]] {
        let output = Command::new("git").arg("-C").arg(checkout).args(arguments).output()?;
        if output.status.success() {
            return Ok(String::from_utf8(output.stdout)?.trim().to_owned());
        }
    }
    anyhow::bail!("{} is no Git checkout, so its version cannot be recorded", checkout.display())
}

/// The providers whose schemas a folder holds, each in a file named after its version.
pub fn schema_versions(folder: &Path) -> Result<String> {
    let mut versions = Vec::new();
    for path in files(folder, ".json")? {
        let version = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        ensure!(
            version.split('.').count() == 3,
            "name {} after its version, as 4.84.0.json",
            path.display()
        );
        versions.push(version);
    }
    Ok(versions.join(", "))
}
