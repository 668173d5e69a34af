//! Converts sources, and lets a test spoil each object or its source.

use rayon::prelude::*;
use tf2kcc_catalog::Catalog;

use crate::estate::target::Exports;
use crate::estate::{Estate, Subject};
use crate::manifest::{Object, read};
use crate::model::settings::Settings;
use crate::model::source::Source;
use crate::verify::Verifier;
use crate::verify::directory::{Directory, Listing};

/// Gives one result for each mutation: what went unnoticed, if it did.
type Mutator = fn(&Subject, &Object, &Verifier) -> Vec<Option<String>>;

pub fn assert_all_noticed(
    sources: Vec<Source>,
    catalog: &Catalog,
    mutator: Mutator,
    at_least: usize,
) {
    let results: Vec<_> =
        sources.into_par_iter().flat_map(|source| try_all(source, catalog, mutator)).collect();
    println!("{} mutations", results.len());
    assert!(results.len() >= at_least, "only {} mutations were tried", results.len());
    super::assert_none(results.into_iter().flatten().collect());
}

fn try_all(source: Source, catalog: &Catalog, mutator: Mutator) -> Vec<Option<String>> {
    let settings = Settings::new(catalog.kcc_version());
    let changes = super::run(vec![source.clone()], catalog).changes;
    let mut estate = Estate::new(vec![source], catalog, &settings, &Default::default());
    // As after a read of GCP. Before one, another order is only `needs-refresh`.
    estate.subjects.iter_mut().for_each(|subject| subject.has_order = true);
    let object_of = |subject: &Subject| {
        read::objects(&changes.write[&changes.ledger.resources[&subject.identity].file])
            .unwrap()
            .remove(0)
    };
    let objects: Vec<Object> = estate.subjects.iter().map(object_of).collect();
    let mut directory = Directory::default();
    for (subject, object) in estate.subjects.iter().zip(&objects) {
        directory.insert(
            &subject.mapping.kind,
            object.name(),
            Listing { exports: Exports::Of(subject), held_back: false },
        );
    }
    let verifier =
        Verifier { catalog, settings: &settings, vault: &estate.vault, directory: &directory };
    let pairs = estate.subjects.iter().zip(&objects);
    pairs.flat_map(|(subject, object)| mutator(subject, object, &verifier)).collect()
}
