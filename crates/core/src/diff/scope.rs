//! Parses only the documents that a comparison needs, since most of a large tree is unchanged.

use std::collections::{BTreeSet, HashMap};

use aho_corasick::AhoCorasick;
use anyhow::Result;
use tf2kcc_catalog::Catalog;

use super::kinds::Kinds;
use super::neighbours::targets;
use super::pairing::Pairing;
use super::tree::{Layout, Placed};

/// The changed objects of both sides, and those that they may clash with or refer to.
pub fn objects<'t>(
    [old, new]: [&Layout<'t>; 2],
    catalog: &Catalog,
    needs_all: bool,
) -> Result<[Vec<Placed<'t>>; 2]> {
    let read = |is_wanted: &(dyn Fn(&str) -> bool + Sync)| {
        let (old, new) = rayon::join(|| old.objects(is_wanted), || new.objects(is_wanted));
        anyhow::Ok([old?, new?])
    };
    let transformers = new.transformers();
    if needs_all || old.transformers() != transformers {
        return read(&|_| true);
    }
    // A kustomization treats a text by the file that it is in.
    let place = |file: &'t str| if transformers.is_empty() { "" } else { file };
    let mut balance = HashMap::<(&str, &str), isize>::new();
    for (layout, weight) in [(old, -1), (new, 1)] {
        layout
            .documents()
            .for_each(|it| *balance.entry((place(it.file), it.text)).or_default() += weight);
    }
    let changed = std::collections::HashSet::<&str>::from_iter(
        balance.iter().filter(|it| *it.1 != 0).map(|it| it.0.1),
    );
    let [before, after] = read(&|text| changed.contains(text))?;
    let words = telling_words(
        &Pairing::of(&before, &after),
        &Kinds::new(catalog, before.iter().chain(&after).map(|it| &it.object)),
    );
    if words.is_empty() {
        return Ok([before, after]);
    }
    let words = AhoCorasick::new(words)?;
    let is_patched = transformers
        .iter()
        .any(|(file, text)| !file.contains("kustomization.") && words.is_match(text));
    read(&|text| is_patched || changed.contains(text) || words.is_match(text))
}

/// An unchanged document matters only if it has one of these.
fn telling_words(pairing: &Pairing, kinds: &Kinds) -> BTreeSet<String> {
    let mut words = BTreeSet::from_iter(pairing.removed.iter().map(|it| it.object.name().name));
    let added = pairing.added.iter().map(|new| (None, *new));
    for (old, new) in added.chain(pairing.kept.iter().map(|(old, new)| (Some(&old.object), *new))) {
        let new = &new.object;
        if old.is_none_or(|old| kinds.identity(old) != kinds.identity(new)) {
            words.insert(new.kind().to_owned());
        }
        let known = old.map(|it| targets(it, kinds)).unwrap_or_default();
        words.extend(targets(new, kinds).difference(&known).map(|it| it.2.clone()));
    }
    words
}
