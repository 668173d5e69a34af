//! `DIR/.tf2kcc/journal.jsonl`: each step, written down before it is taken.
//!
//! A resumed run asks the cluster how far a step came. What only the journal can tell it is how
//! the resource looked before Config Connector first saw it.

use std::collections::{HashMap, HashSet};
use std::fs::{File, OpenOptions};
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::ledger::{Ledger, Phase};
use tf2kcc_core::output::lock::FolderLock;

use super::reading::Reading;

const VERSION: u32 = 1;

/// `resource` is a key of the ledger.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "kebab-case")]
pub enum JournalStep {
    /// Keep this reading as the one to compare with.
    Remember {
        resource: String,
        before: Reading,
    },
    Apply {
        resource: String,
    },
    /// Wait for `Ready`, then read GCP again.
    Check {
        resource: String,
    },
    /// Mark it as adopted in the ledger.
    Adopt {
        resource: String,
    },
    Delete {
        resource: String,
    },
    /// Give it back to Terraform.
    Return {
        resource: String,
    },
}

#[derive(Serialize, Deserialize)]
struct Line<S> {
    version: u32,
    time: String,
    #[serde(flatten)]
    step: S,
}

/// What earlier runs leave to this one.
#[derive(Debug, Default, PartialEq)]
pub struct EarlierRuns {
    pub readings: HashMap<String, Reading>,
    /// The resources whose reading has served an adoption to its end.
    adopted: HashSet<String>,
}

impl EarlierRuns {
    /// The readings of handovers that are under way. One that has ended in an adoption counts only
    /// if the run was killed before it saved the ledger: any other is of another branch or time.
    pub fn unfinished(mut self, ledger: &Ledger) -> HashMap<String, Reading> {
        let is_applied =
            |it: &String| ledger.resources.get(it).is_some_and(|it| it.phase == Phase::Applied);
        self.readings
            .retain(|resource, _| !self.adopted.contains(resource) || is_applied(resource));
        self.readings
    }

    fn replay(text: &str) -> Result<Self> {
        let mut history = Self::default();
        for (index, line) in text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
            match parse(line).with_context(|| format!("line {}", index + 1))? {
                JournalStep::Remember { resource, before } => {
                    history.adopted.remove(&resource);
                    history.readings.insert(resource, before);
                }
                JournalStep::Return { resource } => drop(history.readings.remove(&resource)),
                JournalStep::Adopt { resource } => _ = history.adopted.insert(resource),
                JournalStep::Apply { .. }
                | JournalStep::Check { .. }
                | JournalStep::Delete { .. } => {}
            }
        }
        Ok(history)
    }
}

fn parse(line: &str) -> Result<JournalStep> {
    #[derive(Deserialize)]
    struct NoStep {}
    let damaged = |error: serde_json::Error| {
        hinted(
            error.to_string(),
            "delete that line; at worst, a resource is then compared with its state alone",
        )
    };
    let Line { version, step: NoStep {}, .. } = serde_json::from_str(line).map_err(damaged)?;
    if version != VERSION {
        let cause =
            format!("it has format version {version}, and this tf2kcc reads version {VERSION}");
        return Err(hinted(cause, "upgrade tf2kcc"));
    }
    Ok(serde_json::from_str::<Line<JournalStep>>(line).map_err(damaged)?.step)
}

pub struct Journal {
    path: PathBuf,
    file: File,
}

impl Journal {
    pub fn open(lock: &FolderLock) -> Result<(Self, EarlierRuns)> {
        let path = lock.path().join("journal.jsonl");
        if !path.exists() {
            tf2kcc_core::files::write_private(&path, "")?;
        }
        let bytes = tf2kcc_core::files::read_bytes(&path)?;
        let open = || {
            let text = whole_lines(&bytes)?;
            let history = EarlierRuns::replay(&text)?;
            if text.as_bytes() != bytes {
                tf2kcc_core::files::write_private(&path, text.as_bytes())?;
            }
            anyhow::Ok((OpenOptions::new().append(true).open(&path)?, history))
        };
        let (file, history) = open().with_context(|| format!("cannot use {}", path.display()))?;
        Ok((Self { path, file }, history))
    }

    /// Returns once the steps are on disk.
    pub fn record(&self, steps: impl IntoIterator<Item = JournalStep>) -> Result<()> {
        let time = k8s_openapi::jiff::Timestamp::now().to_string();
        let mut text = String::new();
        for step in steps {
            text += &serde_json::to_string(&Line { version: VERSION, time: time.clone(), step })?;
            text.push('\n');
        }
        (&self.file).write_all(text.as_bytes()).and_then(|()| self.file.sync_data()).map_err(
            |error| {
                hinted(
                    format!("cannot write {}: {error}", self.path.display()),
                    "check the folder's permissions and free space, then run the command again",
                )
            },
        )
    }
}

/// Without the part of a line that a killed run was writing, whose step it never took.
fn whole_lines(bytes: &[u8]) -> Result<String> {
    // The cut can fall inside a character.
    let cut = std::str::from_utf8(bytes).err().filter(|error| error.error_len().is_none());
    let text =
        tf2kcc_core::files::decode(cut.map_or(bytes, |error| &bytes[..error.valid_up_to()]))?;
    let (whole, last) = text.split_at(text.rfind('\n').map_or(0, |end| end + 1));
    let is_complete = serde_json::from_str::<serde::de::IgnoredAny>(last).is_ok();
    Ok(if is_complete { format!("{text}\n") } else { whole.to_owned() })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn remember(resource: &str, value: u32) -> JournalStep {
        JournalStep::Remember {
            resource: resource.into(),
            before: Reading::of_resource(&json!({"a": value}), Default::default()),
        }
    }

    #[test]
    fn the_last_reading_holds_until_the_resource_is_returned() {
        let folder = tempfile::tempdir().unwrap();
        let lock = FolderLock::acquire(folder.path()).unwrap();
        let (journal, history) = Journal::open(&lock).unwrap();
        assert_eq!(history, EarlierRuns::default());
        journal.record([remember("a", 1), remember("b", 1), remember("a", 2)]).unwrap();
        journal
            .record([
                JournalStep::Adopt { resource: "a".into() },
                JournalStep::Return { resource: "b".into() },
            ])
            .unwrap();
        let readings = Journal::open(&lock).unwrap().1.readings;
        assert_eq!(
            readings,
            [("a".into(), Reading::of_resource(&json!({"a": 2}), Default::default()))].into()
        );
    }

    #[test]
    fn the_reading_of_a_finished_adoption_does_not_outlast_a_revert() {
        let text = ["remember", "adopt"].map(|step| {
            json!({"version": 1, "time": "t", "step": step, "resource": "a", "before": {}})
                .to_string()
        });
        let mut ledger = Ledger::default();
        ledger.resources.insert("a".into(), crate::phases::tests::record("a"));
        let kept = |lines: &[String], ledger: &Ledger| {
            EarlierRuns::replay(&lines.join("\n")).unwrap().unfinished(ledger).len()
        };
        assert_eq!([kept(&text[..1], &ledger), kept(&text, &ledger)], [1, 0]);
        ledger.set_phase("a", Phase::Applied);
        assert_eq!(kept(&text, &ledger), 1);
    }

    #[test]
    fn a_run_killed_at_any_byte_leaves_a_journal_that_goes_on() {
        let folder = tempfile::tempdir().unwrap();
        let lock = FolderLock::acquire(folder.path()).unwrap();
        let (journal, _) = Journal::open(&lock).unwrap();
        journal.record([remember("é", 1), remember("ü", 1)]).unwrap();
        let whole = std::fs::read(&journal.path).unwrap();
        for length in 0..=whole.len() {
            std::fs::write(&journal.path, &whole[..length]).unwrap();
            Journal::open(&lock).unwrap().0.record([remember("next", 1)]).unwrap();
            let finished = whole.iter().take(length + 1).filter(|&&byte| byte == b'\n').count();
            assert_eq!(Journal::open(&lock).unwrap().1.readings.len(), finished + 1);
        }
    }

    #[test]
    fn a_journal_that_an_editor_has_saved_reads_the_same() {
        let line = r#"{"version":1,"time":"t","step":"remember","resource":"é","before":{}}"#;
        let utf16 =
            format!("\u{feff}{line}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [line.into(), format!("\u{feff}{line}\r\n\r\n").into_bytes(), utf16] {
            let history = EarlierRuns::replay(&whole_lines(&bytes).unwrap()).unwrap();
            assert_eq!(history.readings, [("é".into(), Reading::default())].into());
        }
    }

    #[test]
    fn damage_and_newer_formats_are_refused_by_line() {
        let error = |text: &str| format!("{:#}", EarlierRuns::replay(text).unwrap_err());
        let good = r#"{"version":1,"time":"t","step":"apply","resource":"a"}"#;
        assert!(error(&format!("{good}\nnonsense\n")).starts_with("line 2: "));
        assert!(error(r#"{"version":2,"time":"t","step":"new"}"#).contains("format version 2"));
    }
}
