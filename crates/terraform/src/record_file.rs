//! `DIR/releases/*.json`: one file for each release, which goes into Git with the ledger.
//!
//! A file never changes and its name has its digest, so no two branches conflict over one.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use tf2kcc_core::hint::hinted;
use tf2kcc_core::{digest, files};

use crate::config::resolve;
use crate::settings::ReleaseSettings;
use crate::wave::ReleasedWave;
use crate::wave::Releases;

pub const RECORDS: &str = "releases";
/// Versions 1 and 2 were one file for all releases, outside Git.
const VERSION: u32 = 3;

#[derive(Serialize, Deserialize)]
pub struct RecordFile {
    version: u32,
    pub source: String,
    pub lineage: Option<String>,
    /// In the file, their paths lead from the output folder.
    pub settings: ReleaseSettings,
    pub release: ReleasedWave,
}

#[derive(Deserialize)]
pub struct Versioned {
    pub version: u32,
}

impl RecordFile {
    /// `folder` is the output folder, and canonical.
    pub fn parse(text: &str, folder: &Path) -> Result<Self> {
        if text.lines().any(|line| line.starts_with("<<<<<<<") || line.starts_with(">>>>>>>")) {
            return Err(hinted(
                "it has conflict markers",
                "a release's record never changes: take it whole from the branch that added it, with `git checkout BRANCH -- FILE`",
            ));
        }
        let damaged = |cause: String| hinted(cause, "restore it from Git");
        let invalid = |error: serde_json::Error| damaged(error.to_string());
        let Versioned { version } = serde_json::from_str(text).map_err(invalid)?;
        if version != VERSION {
            return Err(hinted(
                format!("it has format version {version}, and this tf2kcc reads version {VERSION}"),
                "upgrade tf2kcc",
            ));
        }
        let mut record: Self = serde_json::from_str(text).map_err(invalid)?;
        for file in record.release.edited_files() {
            file.after().map_err(|error| damaged(error.to_string()))?;
        }
        record.settings.paths().for_each(|path| *path = resolve(folder, path));
        record.settings.program.take_if(|it| !is_known_program(it));
        Ok(record)
    }

    /// Gives the path and the text.
    pub fn print(
        source: &str,
        releases: &Releases,
        wave: &ReleasedWave,
        folder: &Path,
    ) -> Result<(PathBuf, String)> {
        let mut settings = releases.settings.clone();
        settings.paths().for_each(|path| *path = files::relative_to(path, folder).into());
        // A path to the program holds on this machine alone, and a file in Git is not to pick one.
        settings.program = settings.program.filter(|it| is_known_program(it));
        let (lineage, release) = (releases.lineage.clone(), wave.clone());
        let record = Self { version: VERSION, source: source.into(), lineage, settings, release };
        let text = serde_json::to_string_pretty(&record)? + "\n";
        let words =
            source.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
        let mut stem = words.collect::<Vec<_>>().join("-").to_lowercase();
        stem.truncate(80);
        let name = format!("{stem}-{}-{}.json", wave.number, digest::hex(&text, 8));
        Ok((folder.join(RECORDS).join(name.trim_start_matches('-')), text))
    }
}

fn is_known_program(program: &Path) -> bool {
    ["terraform", "tofu", "terragrunt"].iter().any(|name| program == Path::new(name))
}
