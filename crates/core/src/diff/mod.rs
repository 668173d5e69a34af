//! What Config Connector will really do when one tree of manifests follows another.
//!
//! The old side is taken for what GCP has.

mod carriers;
mod changes;
pub mod codes;
mod consequences;
mod effects;
pub mod inventory;
mod judge;
mod kinds;
mod metadata;
mod neighbours;
mod pairing;
mod redaction;
pub mod rehearsed;
mod scope;
mod tree;
mod update;
mod upgrade;

use anyhow::Result;
use semver::Version;
use tf2kcc_catalog::Catalog;

use crate::model::diff::{self, Diff};
use crate::model::settings::SecretMarks;
use judge::Judge;
use kinds::Kinds;
use neighbours::Neighbours;
use pairing::Pairing;
pub use redaction::without_secrets;
use tree::Layout;
pub use tree::Tree;
use upgrade::Release;

/// Manifests, and the release of Config Connector that runs them.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub tree: &'a Tree,
    pub version: &'a Version,
    pub catalog: &'a Catalog,
}

pub fn compare(old: Side, new: Side, marks: &SecretMarks) -> Result<Diff> {
    let (before, after) = rayon::join(|| Layout::of(old.tree), || Layout::of(new.tree));
    let is_upgrade = old.version != new.version;
    let [old_objects, new_objects] = scope::objects([&before, &after], new.catalog, is_upgrade)?;
    let objects = || old_objects.iter().chain(&new_objects).map(|it| &it.object);
    let kinds = &Kinds::new(new.catalog, objects());
    let old_kinds = &Kinds::new(old.catalog, objects().filter(|_| is_upgrade));
    let ledgers = new.tree.ledgers.iter().chain(&old.tree.ledgers).collect();
    let judge = Judge {
        trees: [old.tree, new.tree],
        kinds,
        neighbours: Neighbours::new(&new_objects, ledgers, kinds),
        marks,
        upgrade: is_upgrade.then_some([
            Release { version: old.version, kinds: old_kinds },
            Release { version: new.version, kinds },
        ]),
    };
    let mut objects = judge.all(Pairing::of(&old_objects, &new_objects));
    objects.sort_by_cached_key(|it| {
        (it.kind.clone(), it.namespace.clone(), it.name.clone(), it.location.file.clone())
    });
    let edited = after.unlisted().filter(|(file, text)| old.tree.files.get(*file) != Some(text));
    let unlisted = edited.map(|(file, _)| {
        format!("No kustomization lists {}{file}, so it is not synced.", new.tree.prefix)
    });
    Ok(Diff {
        version: diff::VERSION,
        kcc_version: new.version.to_string(),
        from_kcc_version: old.version.to_string(),
        objects,
        warnings: after.warnings.iter().cloned().chain(unlisted).collect(),
    })
}
