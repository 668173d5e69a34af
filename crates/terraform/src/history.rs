//! What each release did, as far as the checked-out files show it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tf2kcc_core::files;
use tf2kcc_core::model::ledger::{Ledger, Phase};

use crate::blocks::Block;
use crate::config::{Config, resolve};
use crate::draft::CodeDraft;
use crate::instance::{Instance, InstanceSet};
use crate::kept_values::KeptValues;
use crate::old_history::OldHistory;
use crate::pending::Scratch;
use crate::record_file::{RECORDS, RecordFile};
use crate::root::Root;
use crate::secrets::Secrets;
use crate::settings::ReleaseSettings;
use crate::wave::{ReleasedWave, Releases, blocks_in, instances_of};
use crate::{claims, git};

// The files that belong to one state.
pub const STATE_RM: &str = "state-rm.sh";
pub const BACKUP: &str = "backup";
pub const PLAN: &str = "release.tfplan";

#[derive(Clone)]
pub struct History {
    /// The output folder, canonical.
    folder: PathBuf,
    scratch: Scratch,
    /// By the source's name in the ledger.
    sources: BTreeMap<String, Releases>,
    old: OldHistory,
    /// The records to write or, with no text, to delete.
    records: BTreeMap<PathBuf, Option<String>>,
    /// Starts with what a killed run has left unwritten.
    pub draft: CodeDraft,
    /// Scripts to write or, with no text, files of tf2kcc's own to delete.
    pub own_files: BTreeMap<PathBuf, Option<String>>,
}

impl History {
    pub fn load(output_folder: &Path, ledger: &Ledger) -> Result<Self> {
        let folder = output_folder.canonicalize();
        let folder = folder.with_context(|| format!("cannot read {}", output_folder.display()))?;
        let scratch = Scratch(folder.join(".tf2kcc").join("release"));
        let (old, mut draft) = (OldHistory::load(&scratch.0)?, scratch.unfinished()?);
        if draft.is_empty() {
            draft = scratch.rest_of(&old.pending, &old.path)?;
        }
        let records = folder.join(RECORDS);
        let has_records = records.is_dir() || draft.has_files_in(&records);
        let names = if has_records { draft.list(&records)? } else { BTreeSet::new() };
        let mut found = Vec::new();
        for path in names.iter().filter(|it| it.ends_with(".json")).map(|it| records.join(it)) {
            let record = RecordFile::parse(&draft.read(&path)?.unwrap_or_default(), &folder);
            let mut record = record.with_context(|| format!("cannot read {}", path.display()))?;
            record.release.record = Some(path);
            found.push(record);
        }
        found.sort_by_key(|record| record.release.number);
        let mut sources: BTreeMap<_, Releases> = BTreeMap::new();
        for record in found {
            let releases = sources.entry(name_in(ledger, &record)).or_default();
            (releases.settings, releases.lineage) = (record.settings, record.lineage);
            releases.waves.push(record.release);
        }
        let (records, own_files) = Default::default();
        Ok(Self { folder, scratch, sources, old, records, draft, own_files })
    }

    /// A file that belongs to one state, such as its script or its plan.
    pub fn path(&self, source: &str, suffix: &str) -> PathBuf {
        self.scratch.0.join(format!("{}-{suffix}", tf2kcc_core::digest::hex(source, 8)))
    }

    /// Those of a state's last release, if it has had one.
    pub fn settings(&self, source: &str) -> Option<&ReleaseSettings> {
        self.sources.get(source).or(self.old.sources.get(source)).map(|it| &it.settings)
    }

    /// Whether a state's last release is recorded in Git, so that its paths hold in this checkout.
    pub fn is_in_git(&self, source: &str) -> bool {
        self.sources.contains_key(source)
    }

    /// A state's releases that the code shows. Give them back with [`Self::put`].
    pub fn take(&mut self, source: &str, root: &Root, ledger: &Ledger) -> Result<Releases> {
        let base = &root.home.directory;
        let mut releases = self.sources.get(source).cloned().unwrap_or_default();
        let present = blocks_in(&self.draft, root)?;
        for mut wave in std::mem::take(&mut releases.waves) {
            self.records.extend(wave.record.clone().map(|path| (path, None)));
            self.recover(&mut wave, base);
            match wave.is_reverted(&self.draft, base, &present) {
                true => releases.reverted.extend(wave.instances),
                false => releases.waves.push(wave),
            }
        }
        self.take_old(source, &mut releases, base, &present, ledger);
        self.take_deleted(source, &mut releases, base, &present, ledger);
        Ok(releases)
    }

    fn take_old(
        &mut self,
        source: &str,
        releases: &mut Releases,
        base: &Path,
        present: &HashSet<Block>,
        ledger: &Ledger,
    ) {
        let Some(old) = self.old.sources.get(source) else { return };
        let recorded = InstanceSet::of(instances_of(&releases.waves));
        let claims = claims::of(ledger, source, &[]);
        let is_asked = |it: &Instance| {
            claims
                .get(&*it.stored.to_string())
                .is_some_and(|it| it.is_asked && it.phase >= Phase::Adopted)
        };
        let (mut taken, mut others) = (Vec::new(), Vec::new());
        for (position, wave) in old.waves.iter().enumerate() {
            let is_shown = match wave.has_edits() {
                true => !wave.is_reverted(&self.draft, base, present),
                false => wave.instances.iter().any(is_asked),
            };
            if !is_shown {
                // It may be that of another branch.
                others.push(position);
            } else if !wave.instances.iter().any(|it| recorded.has(it)) {
                taken.push(ReleasedWave { number: position + 1, ..wave.clone() });
            }
        }
        releases.waves.splice(..0, taken);
        self.old.keep_only(source, &others);
    }

    /// A revert of the output folder alone deletes the record of a release that the code still has.
    fn take_deleted(
        &self,
        source: &str,
        releases: &mut Releases,
        base: &Path,
        present: &HashSet<Block>,
        ledger: &Ledger,
    ) {
        let known: HashSet<_> = releases.waves.iter().flat_map(|wave| &wave.blocks).collect();
        if !present.iter().any(|it| matches!(it, Block::Removed { .. }) && !known.contains(it)) {
            return;
        }
        for text in git::ever_added(&self.folder, RECORDS) {
            let Ok(record) = RecordFile::parse(&text, &self.folder) else { continue };
            let (is_its, mut wave) = (name_in(ledger, &record) == source, record.release);
            let recorded = InstanceSet::of(instances_of(&releases.waves));
            let is_shown =
                !wave.blocks.is_empty() && wave.blocks.iter().all(|it| present.contains(it));
            if is_its && is_shown && !wave.instances.iter().any(|it| recorded.has(it)) {
                self.recover(&mut wave, base);
                releases.waves.push(wave);
            }
        }
        releases.waves.sort_by_key(|wave| wave.number);
    }

    /// Finds the lines that a record withholds, in the files that Git or this machine still has.
    fn recover(&self, wave: &mut ReleasedWave, base: &Path) {
        let originals = wave.originals();
        for file in wave.edited_files_mut().filter(|file| !file.withheld().is_empty()) {
            let path = resolve(base, &file.path);
            let sources = originals.iter().filter(|(copy, _)| file.path.parent() == Some(copy));
            let name = path.file_name().unwrap_or_default();
            let sources: Vec<_> = sources.map(|(_, it)| base.join(it).join(name)).collect();
            let current = self.draft.read(&path).ok().flatten().into_iter();
            let backup = files::read_text(&self.scratch.backup_of(file)).ok();
            let versions = current
                .chain(sources.iter().filter_map(|it| files::read_text(it).ok()))
                .chain(backup)
                .chain(git::versions(&path));
            for version in versions {
                file.recover(&version);
                if file.withheld().is_empty() {
                    break;
                }
            }
        }
    }

    /// Records a state's releases. `config` is the code before the newest one's edits.
    pub fn put(
        &mut self,
        source: &str,
        mut releases: Releases,
        root: &Root,
        config: &Config,
        secrets: &Secrets,
    ) -> Result<()> {
        releases.lineage = root.lineage.clone().or(releases.lineage);
        releases.settings.directory.clone_from(&root.home.directory);
        let edited = Vec::from_iter(releases.waves.iter().flat_map(ReleasedWave::edited_files));
        let values = KeptValues::new(config, &root.instances, &edited, secrets);
        let mut last = 0;
        for mut wave in std::mem::take(&mut releases.waves) {
            wave.number = if wave.number == 0 { last + 1 } else { wave.number };
            last = last.max(wave.number);
            if let Some(path) = &wave.record {
                self.records.remove(path);
            } else if !wave.instances.is_empty() || wave.has_edits() {
                let texts: Vec<_> = wave.edited_files().map(|it| it.before.clone()).collect();
                wave.withhold(&root.home.directory, &values, secrets);
                for (file, text) in wave.edited_files().zip(texts) {
                    if file.before != text && !file.withheld().is_empty() {
                        self.own_files.insert(self.scratch.backup_of(file), Some(text));
                    }
                }
                let (path, text) = RecordFile::print(source, &releases, &wave, &self.folder)?;
                self.records.insert(path, Some(text));
            }
        }
        Ok(())
    }

    /// Gives all that it has written.
    pub fn commit(&self) -> Result<CodeDraft> {
        let mut change = self.draft.clone();
        self.records.iter().try_for_each(|(path, text)| change.set(path, text.clone()))?;
        self.write(&change, &self.own_files)?;
        Ok(change)
    }

    /// Once a commit is to stay.
    pub fn settle(&self) -> Result<()> {
        self.old.save()
    }

    pub fn take_back(&self, committed: &CodeDraft) -> Result<()> {
        self.write(&committed.reversed(), &BTreeMap::new())
    }

    fn write(&self, change: &CodeDraft, own: &BTreeMap<PathBuf, Option<String>>) -> Result<()> {
        self.scratch.carry_out(change, own)?;
        // It fails, as it should, unless the last record has gone.
        _ = std::fs::remove_dir(self.folder.join(RECORDS));
        Ok(())
    }
}

/// A state keeps its lineage when it gets another name.
fn name_in(ledger: &Ledger, record: &RecordFile) -> String {
    let is_same = |lineage: &Option<String>| lineage.is_some() && *lineage == record.lineage;
    let renamed = ledger.sources.iter().find(|(_, source)| is_same(&source.lineage));
    let renamed = renamed.filter(|_| !ledger.sources.contains_key(&record.source));
    renamed.map_or(&record.source, |(name, _)| name).clone()
}
