//! What is known of the fields that the target's CRD lacks.
//!
//! `newer_fields.json` is written by hand, from Google's and the provider's documents. It has the
//! values that GCP reports although nobody chose them, which matter only where no field holds them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use semver::Version;

use super::dotted::is_within;
use crate::model::{Field, Mapping};
use crate::releases::{Difference, KindHistory};

/// By kind and path: the field's `default`, or why it may be left out.
static FACTS: LazyLock<BTreeMap<String, BTreeMap<String, Field>>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../newer_fields.json")).expect("a test reads it")
});

/// Gives each field that the release lacks those facts, and the first release that has it.
pub fn describe(mapping: &mut Mapping, history: &KindHistory, release: &Version) {
    let facts = FACTS.get(&mapping.kind);
    visit_lacking(&mut mapping.spec, "", &mut |field, path| {
        let hides = |difference: &Difference| match difference {
            Difference::Lacks(outer) | Difference::Has(outer, _) => is_within(path, outer),
            other => *other == Difference::NoKind,
        };
        field.since = history.first_without(release, hides).cloned();
        if let Some(known) = facts.and_then(|facts| facts.get(path)) {
            field.default = field.default.take().or(known.default.clone());
            field.omit = field.omit.take().or(known.omit.clone());
        }
    });
}

fn visit_lacking(field: &mut Field, path: &str, visit: &mut impl FnMut(&mut Field, &str)) {
    if field.not_installed {
        visit(field, path);
    }
    for inner in field.fields.iter_mut().chain(&mut field.lacking) {
        visit_lacking(inner, &inner.path_below(path), visit);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::{Catalog, releases};

    #[test]
    fn each_fact_is_of_a_field_that_some_release_lacks() {
        let own = Catalog::load(None);
        let catalogs = [&releases::known()[0], &Version::new(1, 135, 0), &Version::new(1, 137, 0)]
            .map(|it| own.for_release(it));
        for (kind, facts) in FACTS.iter() {
            let mut unmatched = BTreeSet::from_iter(facts.keys().map(String::as_str));
            for mapping in catalogs.iter().flat_map(|catalog| catalog.mappings_of_kind(kind)) {
                visit_lacking(&mut mapping.spec.clone(), "", &mut |_, path| {
                    unmatched.remove(path);
                });
            }
            assert!(unmatched.is_empty(), "{kind}: {unmatched:?}");
        }
    }
}
