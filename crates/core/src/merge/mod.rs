//! Joins what two branches have made of an output folder.

mod git;
mod ledgers;
mod listings;
mod objects;
mod three_way;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result};

use crate::files;
use crate::hint::hinted;
use crate::model::ledger::{FILE_NAME, Ledger};
use crate::output::layout::{self, REPORT};
use crate::output::lock::FolderLock;
use crate::output::merge_damage;
use git::{Git, Sides};

/// As Git calls them. In a rebase, `ours` is the branch that is rebased onto.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Ours,
    Theirs,
}

#[derive(serde::Serialize)]
pub struct Merged {
    /// The files that were written or removed.
    pub changed: Vec<String>,
    /// The files whose conflicts are between people's edits.
    pub unresolved: Vec<String>,
    /// For each kind and name that several objects have: the states that they are from.
    pub namesakes: BTreeMap<String, BTreeSet<String>>,
}

struct Merge<'a> {
    root: &'a Path,
    git: Git<'a>,
    /// By path: the blobs of the conflicts in Git's index.
    conflicts: BTreeMap<String, Sides<String>>,
    commits: Sides<String>,
    sides: Sides<Ledger>,
    ledger: Ledger,
    /// By path: the text that a file is to have, or none if it is to go.
    results: BTreeMap<String, Option<String>>,
}

/// Nothing is written before all is decided, and Git's index keeps the sides until the end. So a
/// run that is refused or killed can be repeated. Without a lock, nothing is written at all.
pub fn folder(root: &Path, prefer: Option<Side>, lock: Option<&FolderLock>) -> Result<Merged> {
    let git = Git(root);
    let conflicts = git.conflicts();
    let path = root.join(FILE_NAME);
    let current = path.exists().then(|| files::read_text(&path)).transpose()?;
    let (sides, commits) = sides(git, current.as_deref(), conflicts.get(FILE_NAME))
        .with_context(|| format!("cannot join {}", path.display()))?;
    let ledger = match (&sides.ours, &sides.theirs) {
        (Some(ours), Some(theirs)) => ledgers::join(sides.base.as_ref(), ours, theirs, prefer)?,
        (Some(only), None) | (None, Some(only)) => only.clone(),
        (None, None) => {
            return Err(hinted(
                format!("{} is missing, and Git has no copy of it", path.display()),
                "restore it from a backup or, if nothing was handed over, remove the folder and migrate again",
            ));
        }
    };
    let results = BTreeMap::new();
    let mut merge = Merge { root, git, conflicts, commits, sides, ledger, results };
    merge.join_objects();
    merge.join_kustomizations();
    merge.join_setup_files();
    merge.write(current.as_deref(), lock.is_some())
}

/// The ledgers to join, and the commits that they are from if those are known.
fn sides(
    git: Git,
    current: Option<&str>,
    conflict: Option<&Sides<String>>,
) -> Result<(Sides<Ledger>, Sides<String>)> {
    let parsed = |texts: Sides<String>| {
        let parse = |text: Option<String>| text.as_deref().map(Ledger::parse).transpose();
        let (ours, theirs) = (parse(texts.ours)?, parse(texts.theirs)?);
        // A branch may have started before the folder did.
        let base = parse(texts.base)?.unwrap_or_default();
        anyhow::Ok(Sides { base: Some(base), ours, theirs })
    };
    let under_way = git.under_way();
    if let Some(blobs) = conflict {
        return Ok((parsed(blobs.map(|blob| git.blob(blob)))?, under_way.unwrap_or_default()));
    }
    let Some(current) = current else {
        let ours = git.last_text(FILE_NAME).as_deref().map(Ledger::parse).transpose()?;
        return Ok((Sides { ours, ..Sides::default() }, Sides::default()));
    };
    let whole = Ledger::parse(current).ok();
    if let Some(commits) = under_way.or_else(|| git.merge_that_left(FILE_NAME, current))
        && let Ok(sides) = parsed(commits.map(|commit| git.file(commit, FILE_NAME)))
        // A ledger that is one side's has lost the other's.
        && (whole.is_none() || whole == sides.ours || whole == sides.theirs)
    {
        return Ok((sides, commits));
    }
    if whole.is_some() {
        return Ok((
            Sides { ours: whole, ..Sides::default() },
            git.under_way().unwrap_or_default(),
        ));
    }
    Ok((from_text(current)?, Sides::default()))
}

/// Of the lines that have one key, the first is ours and the last is theirs.
fn from_text(text: &str) -> Result<Sides<Ledger>> {
    let marked = merge_damage::sides(text);
    let parse = |text: &str, takes_first: bool| {
        let mut keys = BTreeSet::new();
        let mut is_new = |line: &&str| match line.split_once(r#": {"phase""#) {
            Some((key, _)) => keys.insert(key.trim().to_owned()),
            None => true,
        };
        let mut lines = Vec::from_iter(text.lines());
        lines.retain(|line| !takes_first || is_new(line));
        let mended = merge_damage::with_commas_mended(&lines.join("\n"));
        let json: serde_json::Value = serde_json::from_str(&mended)
            .map_err(|error| hinted(error.to_string(), "restore it from Git"))?;
        Ledger::parse(&json.to_string())
    };
    Ok(Sides {
        base: marked.base.map(|base| parse(&base, true)).transpose()?,
        ours: Some(parse(&marked.ours, true)?),
        theirs: Some(parse(&marked.theirs, false)?),
    })
}

impl Merge<'_> {
    fn on_disk(&self, path: &str) -> Option<String> {
        files::read_text(&self.root.join(path)).ok()
    }

    fn exists(&self, path: &str) -> bool {
        self.results.get(path).map_or_else(|| self.root.join(path).exists(), Option::is_some)
    }

    /// The texts of a file's conflict: from Git's index, or else from its markers.
    fn conflict(&self, path: &str) -> Option<Sides<String>> {
        if let Some(blobs) = self.conflicts.get(path) {
            return Some(blobs.map(|blob| self.git.blob(blob)));
        }
        let text = self.on_disk(path).filter(|text| merge_damage::first_marker(text).is_some())?;
        let marked = merge_damage::sides(&text);
        Some(Sides { base: marked.base, ours: Some(marked.ours), theirs: Some(marked.theirs) })
    }

    /// Of the joined ledger and the two sides.
    fn ledgers(&self) -> impl Iterator<Item = &Ledger> {
        [&self.ledger].into_iter().chain(&self.sides.ours).chain(&self.sides.theirs)
    }

    fn write(mut self, earlier_ledger: Option<&str>, writes: bool) -> Result<Merged> {
        let has_old_report = self.conflict(REPORT).is_some();
        if has_old_report {
            self.results.insert(REPORT.to_owned(), None);
        }
        let mut changed = Vec::new();
        for (path, text) in &self.results {
            let is_new = self.on_disk(path) != *text;
            match text {
                _ if is_new && !writes => {}
                Some(text) if is_new => files::write(&self.root.join(path), text)?,
                None if is_new => files::remove(&self.root.join(path))?,
                _ if !self.conflicts.contains_key(path) => continue,
                _ => {}
            }
            changed.push(path.clone());
        }
        let earlier = earlier_ledger.and_then(|text| Ledger::parse(text).ok());
        if earlier.as_ref() != Some(&self.ledger) || self.conflicts.contains_key(FILE_NAME) {
            if writes {
                self.ledger.save(self.root)?;
            }
            changed.push(FILE_NAME.to_owned());
        }
        if writes && has_old_report && crate::output::report_file::keep_out_of_git(self.root)? {
            changed.push(layout::GITIGNORE.to_owned());
        }
        if writes && (!self.conflicts.is_empty() || self.git.under_way().is_some()) {
            let (report, staged): (Vec<&str>, Vec<&str>) =
                changed.iter().map(String::as_str).partition(|path| *path == REPORT);
            self.git.stage(&staged, &report)?;
        }
        let recorded = self.ledger.resources.values().map(|record| record.file.clone());
        let suspects = self.conflicts.keys().cloned().chain(recorded).chain(self.kustomizations());
        let unresolved = BTreeSet::from_iter(suspects).into_iter().filter(|path| {
            path != FILE_NAME && !self.results.contains_key(path) && self.conflict(path).is_some()
        });
        Ok(Merged { changed, unresolved: unresolved.collect(), namesakes: namesakes(&self.ledger) })
    }
}

fn namesakes(ledger: &Ledger) -> BTreeMap<String, BTreeSet<String>> {
    let mut by_name: BTreeMap<_, (BTreeSet<&String>, BTreeSet<String>)> = BTreeMap::new();
    for (identity, record) in &ledger.resources {
        let name = (&record.kind, &record.namespace, &record.name);
        let (objects, states) = by_name.entry(name).or_default();
        objects.insert(if record.is_shared() { &record.file } else { identity });
        states.extend(record.owners.iter().map(|owner| owner.source.clone()));
    }
    let shared = by_name.into_iter().filter(|(_, (objects, _))| objects.len() > 1);
    shared.map(|((kind, _, name), (_, states))| (format!("{kind} {name}"), states)).collect()
}
