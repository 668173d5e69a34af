//! Gives each record of the joined ledger the file that goes with it.

use std::collections::{BTreeMap, BTreeSet};

use super::Merge;
use super::git::Sides;
use crate::digest;
use crate::model::ledger::{Ledger, Phase};

/// What a ledger has in one file.
#[derive(Default)]
struct Content {
    identities: BTreeSet<String>,
    digest: String,
    is_handed_over: bool,
}

fn contents(ledger: &Ledger) -> BTreeMap<String, Content> {
    let mut contents: BTreeMap<String, Content> = BTreeMap::new();
    for (identity, record) in &ledger.resources {
        let content = contents.entry(record.file.clone()).or_default();
        content.identities.insert(identity.clone());
        content.digest.clone_from(&record.file_digest);
        content.is_handed_over |= record.phase > Phase::Generated;
    }
    contents
}

fn is_generated(text: &str, content: Option<&Content>) -> bool {
    content.is_some_and(|content| content.digest == digest::of_text(text))
}

impl Merge<'_> {
    pub(super) fn join_objects(&mut self) {
        let [joined, ours, theirs] =
            [Some(&self.ledger), self.sides.ours.as_ref(), self.sides.theirs.as_ref()]
                .map(|ledger| ledger.map(contents).unwrap_or_default());
        for path in BTreeSet::from_iter(joined.keys().chain(ours.keys()).chain(theirs.keys())) {
            let [joined, ours, theirs] = [&joined, &ours, &theirs].map(|it| it.get(path));
            let conflict = self.conflict(path);
            let in_commits = || self.commits.map(|commit| self.git.file(commit, path));
            let is_own = |text: &String| is_generated(text, ours) || is_generated(text, theirs);
            let Some(joined) = joined else {
                // The record has gone, or has another file now.
                let texts = conflict.map_or([self.on_disk(path), None], |it| [it.ours, it.theirs]);
                if texts.iter().flatten().all(is_own) {
                    self.results.insert(path.clone(), None);
                }
                continue;
            };
            let are_apart = ours.zip(theirs).filter(|(ours, theirs)| {
                ours.identities.is_disjoint(&theirs.identities)
                    && [ours, theirs]
                        .iter()
                        .all(|it| !it.identities.is_disjoint(&joined.identities))
            });
            if let Some((_, theirs)) = are_apart {
                self.part(path, conflict.unwrap_or_else(in_commits), theirs);
                continue;
            }
            let text = match conflict {
                Some(texts) => choose(texts, joined, [ours, theirs]),
                // Git has removed or replaced it for the side whose record has not won.
                None if ours.map(|it| &it.digest) != theirs.map(|it| &it.digest) => {
                    let text = self.on_disk(path);
                    let is_outdated = text
                        .as_ref()
                        .is_none_or(|text| is_own(text) && !is_generated(text, Some(joined)));
                    is_outdated.then(|| choose(in_commits(), joined, [ours, theirs])).flatten()
                }
                None => None,
            };
            self.results.extend(text.map(|text| (path.clone(), Some(text))));
        }
    }

    /// Each branch has written another object to one path. Theirs moves aside.
    fn part(&mut self, path: &str, texts: Sides<String>, theirs: &Content) {
        let Some((our_text, their_text)) = texts.ours.zip(texts.theirs) else { return };
        let stem = path.strip_suffix(".yaml").unwrap_or(path);
        let is_free =
            |it: &String| !self.exists(it) || self.on_disk(it).as_ref() == Some(&their_text);
        let aside = (2..).map(|number| format!("{stem}_{number}.yaml")).find(is_free);
        let aside = aside.unwrap_or_default();
        for identity in &theirs.identities {
            let record = self.ledger.resources.get_mut(identity).filter(|it| it.file == path);
            record.into_iter().for_each(|record| record.file.clone_from(&aside));
        }
        self.results.extend([(path.to_owned(), Some(our_text)), (aside, Some(their_text))]);
    }
}

/// A text that tf2kcc generated can be generated again, so it yields to an edit and to what was
/// applied. None if both sides were edited.
fn choose(
    texts: Sides<String>,
    joined: &Content,
    [ours, theirs]: [Option<&Content>; 2],
) -> Option<String> {
    let sides = [(texts.ours, ours), (texts.theirs, theirs)].into_iter();
    let sides = Vec::from_iter(sides.filter_map(|(text, content)| Some((text?, content))));
    let is_edited = |(text, content): &(String, Option<&Content>)| !is_generated(text, *content);
    if sides.len() == 2 && sides.iter().all(is_edited) {
        return None;
    }
    let weight = |side: &(String, Option<&Content>)| {
        let is_applied = joined.is_handed_over && side.1.is_some_and(|it| it.is_handed_over);
        (is_edited(side), is_applied, is_generated(&side.0, Some(joined)))
    };
    sides.into_iter().rev().max_by_key(weight).map(|(text, _)| text)
}
