//! Joins the files that list the objects: the kustomizations, and those of `setup/`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{Merge, three_way};
use crate::digest;
use crate::manifest::read;
use crate::model::ledger::Ledger;
use crate::output::authorship::{self, Authorship};
use crate::output::folder::File;
use crate::output::kustomization;
use crate::output::layout::{self, KUSTOMIZATION};
use crate::output::namespaces::NamespacePins;
use crate::output::overlay;
use crate::plan::setup_file::{self, SetupFile};

impl Merge<'_> {
    pub(super) fn kustomizations(&self) -> BTreeSet<String> {
        let files = self.ledgers().flat_map(|it| it.resources.values()).map(|it| it.file.as_str());
        let paths = files.map(|file| layout::kustomization_of(layout::unit_of(file)));
        let in_conflict = self.conflicts.keys().filter(|it| layout::is_kustomization(it)).cloned();
        paths.chain(in_conflict).chain([KUSTOMIZATION.to_owned()]).collect()
    }

    /// Each that no one has edited lists what both sides listed, and the joined ledger's files.
    pub(super) fn join_kustomizations(&mut self) {
        let ledgers = Vec::from_iter(self.ledgers().chain(&self.sides.base));
        let authors = Vec::from_iter(ledgers.iter().map(|ledger| Authorship::of(ledger)));
        let files = self.ledger.resources.values().map(|record| record.file.as_str());
        let files = files.filter(|file| self.exists(file)).collect();
        let needed = kustomization::contents(&files, self.ledger.scaffolding.units);
        let pins = NamespacePins::of(&self.ledger, &[]);
        let join = |path: String| {
            let is_own = |text: &String| {
                authors.iter().any(|it| it.is_as_written(&path, text, |it| self.exists(it)))
                    || ledgers.iter().any(|ledger| has_whole_digest(ledger, &path, text))
            };
            let in_commits = || self.commits.map(|commit| self.git.file(commit, &path));
            let (texts, on_disk) = (self.conflict(&path), self.on_disk(&path));
            let texts = match texts {
                Some(texts) => texts,
                None if on_disk.as_ref().is_some_and(is_own) => {
                    super::Sides { ours: on_disk, ..Default::default() }
                }
                // Git may have joined two of tf2kcc's own, which no ledger has a digest of.
                None => on_disk.as_deref().and_then(authorship::parse_own).map(|_| in_commits())?,
            };
            let both = Vec::from_iter(texts.ours.iter().chain(&texts.theirs));
            if both.is_empty() || !both.iter().all(|text| is_own(text)) {
                return None;
            }
            let parsed = texts.map(|text| authorship::parse_own(text));
            let [ours, theirs] = [parsed.ours, parsed.theirs].map(Option::unwrap_or_default);
            let mut joined = three_way::json(&Value::Null, &ours, &theirs);
            let (folder, entries) =
                (path.trim_end_matches("kustomization.yaml"), joined.get("resources")?.clone());
            let entries = entries.as_array().into_iter().flatten().filter_map(Value::as_str);
            let mut entries: BTreeSet<&str> =
                entries.filter(|entry| self.exists(&format!("{folder}{entry}"))).collect();
            // An overlay has its files as patches.
            if both.iter().all(|text| overlay::base_in(text).is_none()) {
                entries.extend(needed.get(&path).into_iter().flatten());
            }
            let is_added = |entry: &&&str| needed.get(&path).is_none_or(|it| !it.contains(**entry));
            let added = entries.iter().filter(is_added).map(|entry| format!("{folder}{entry}"));
            let added = added.filter_map(|it| Some(File::new(it.clone(), Ok(self.on_disk(&it)?))));
            let added = Vec::from_iter(added);
            let with_added = (!added.is_empty()).then(|| NamespacePins::of(&self.ledger, &added));
            joined["resources"] = Value::from_iter(entries);
            with_added.as_ref().unwrap_or(&pins).state(&path, &mut joined);
            Some((path, kustomization::text(&joined)))
        };
        let joined: BTreeMap<String, String> =
            self.kustomizations().into_iter().filter_map(join).collect();
        authorship::record(&mut self.ledger, &joined);
        self.results.extend(joined.into_iter().map(|(path, text)| (path, Some(text))));
    }

    /// Each that no one has edited gets the objects of both sides.
    pub(super) fn join_setup_files(&mut self) {
        let join = |path: &String| {
            let (name, texts) = (path.strip_prefix("setup/")?, self.conflict(path)?);
            if !texts.ours.iter().chain(&texts.theirs).all(|text| setup_file::is_unedited(text)) {
                return None;
            }
            let objects = texts.map(|text| read::objects(text).ok());
            let mut order = Vec::new();
            let [base, ours, theirs] =
                [objects.base, objects.ours, objects.theirs].map(|objects| {
                    let keyed = objects.into_iter().flatten().map(|object| {
                        let key = format!("{} {:?}", object.stored_kind(), object.name());
                        order.push(key.clone());
                        (key, object.json)
                    });
                    Value::Object(keyed.collect())
                });
            let mut joined = three_way::json(&base, &ours, &theirs);
            let objects = order.iter().filter_map(|key| joined.as_object_mut()?.remove(key));
            Some((path.clone(), Some(SetupFile::new(name, &Vec::from_iter(objects)).text)))
        };
        let joined = Vec::from_iter(self.conflicts.keys().filter_map(join));
        self.results.extend(joined);
    }
}

/// As ledgers before version 3 have.
fn has_whole_digest(ledger: &Ledger, path: &str, text: &str) -> bool {
    let digest = digest::of_text(text);
    ledger.kustomization_digest == digest || ledger.scaffolding.digests.get(path) == Some(&digest)
}
