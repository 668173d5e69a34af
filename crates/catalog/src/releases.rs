//! How each earlier release of Config Connector differs from the catalog's own.
//!
//! `cargo xtask releases` writes `releases.json`. It rests on no rule, and is parsed only when a run
//! is for another release than the catalog's.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use semver::Version;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::model::{Controller, Field};

#[derive(Deserialize)]
struct ReleasesFile {
    /// In order. The last is the catalog's own.
    releases: Vec<Version>,
    #[serde(borrow)]
    kinds: BTreeMap<&'static str, &'static RawValue>,
}

const STALE: &str = "the releases are stale: run `cargo xtask releases`";

static FILE: LazyLock<ReleasesFile> =
    LazyLock::new(|| serde_json::from_str(include_str!("../releases.json")).expect(STALE));

/// One way in which a kind is not as in the catalog's release. A path has `*` for a map's values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Difference {
    /// It has no CRD, or no controller.
    NoKind,
    DefaultController(Controller),
    /// The kind's own part of this controller is other code.
    OtherCode(Controller),
    /// The field selects the direct controller in one of the two releases, and not in the other.
    Selector(String),
    /// The one to write, then the others that are served.
    ApiVersions(Vec<String>),
    Lacks(String),
    /// A field that the catalog's release lacks, or has with another type.
    Has(String, Box<Field>),
    /// A field that is required, or takes values, in another way. Its own fields are left out.
    Constrains(String, Box<Field>),
    /// Whether a field is immutable, where that is not as in the catalog's release.
    Immutable(String, bool),
}

/// A difference, after the first and the last release of an unbroken run that has it.
#[derive(Serialize, Deserialize)]
pub struct ReleaseSpan(pub Version, pub Version, pub Difference);

impl ReleaseSpan {
    fn covers(&self, release: &Version) -> bool {
        (&self.0..=&self.1).contains(&release)
    }

    fn next_release(&self) -> &'static Version {
        known().iter().find(|release| **release > self.1).expect(STALE)
    }
}

/// The tagged releases, in order.
pub fn known() -> &'static [Version] {
    &FILE.releases
}

pub(crate) fn minor(version: &Version) -> (u64, u64) {
    (version.major, version.minor)
}

/// The known release that stands for a version: the last of its minor that is no later, else the
/// first of its minor, else the last before it, else the oldest.
pub(crate) fn nearest(version: &Version) -> &'static Version {
    let earlier = || known().iter().rev().filter(|release| *release <= version);
    let is_akin = |release: &&Version| minor(release) == minor(version);
    let akin = earlier().find(is_akin).or_else(|| known().iter().find(is_akin));
    akin.or_else(|| earlier().next()).unwrap_or(&known()[0])
}

/// The fields of a kind that the CRD of `to` calls immutable, and that of `from` does not.
pub fn newly_immutable(kind: &str, from: &Version, to: &Version) -> Vec<String> {
    let history = KindHistory::of(kind);
    let unlike_newest = |release, wanted: bool| {
        let paths = history.at(nearest(release)).filter_map(|difference| match difference {
            Difference::Immutable(path, is_immutable) if *is_immutable == wanted => Some(path),
            _ => None,
        });
        std::collections::BTreeSet::from_iter(paths)
    };
    let gained = &unlike_newest(from, false) - &unlike_newest(to, false);
    let for_a_while = &unlike_newest(to, true) - &unlike_newest(from, true);
    gained.into_iter().chain(for_a_while).cloned().collect()
}

/// All differences of one kind.
pub(crate) struct KindHistory(Vec<ReleaseSpan>);

impl KindHistory {
    pub fn of(kind: &str) -> Self {
        let parse = |raw: &&RawValue| serde_json::from_str(raw.get()).expect(STALE);
        Self(FILE.kinds.get(kind).map(parse).unwrap_or_default())
    }

    pub fn at(&self, release: &Version) -> impl Iterator<Item = &Difference> {
        self.0.iter().filter(move |span| span.covers(release)).map(|span| &span.2)
    }

    /// If they are not the catalog's. Where a release's commit and its tag disagree, the fewer.
    pub fn api_versions(&self, release: &Version) -> Option<&[String]> {
        let lists = self.at(release).filter_map(|difference| match difference {
            Difference::ApiVersions(versions) => Some(versions.as_slice()),
            _ => None,
        });
        lists.min_by_key(|versions| versions.len())
    }

    /// The first later release without any such difference. None if `release` has none itself.
    pub fn first_without(
        &self,
        release: &Version,
        is_such: impl Fn(&Difference) -> bool,
    ) -> Option<&'static Version> {
        let after = |release: &Version| {
            let span = self.0.iter().find(|span| span.covers(release) && is_such(&span.2))?;
            Some(span.next_release())
        };
        std::iter::successors(after(release), |release| after(release)).last()
    }

    /// The later releases in which the kind's CRD is not as in the one before, in order.
    pub fn steps_after(&self, release: &Version) -> Vec<&'static Version> {
        let is_of_code = |it: &Difference| {
            matches!(
                it,
                Difference::OtherCode(_) | Difference::Selector(_) | Difference::Immutable(..)
            )
        };
        let of_crd = self.0.iter().filter(|span| !is_of_code(&span.2));
        let mut steps = Vec::from_iter(of_crd.map(ReleaseSpan::next_release));
        steps.retain(|step| *step > release);
        steps.sort();
        steps.dedup();
        steps
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Catalog;

    fn version(text: &str) -> Version {
        text.parse().unwrap()
    }

    #[test]
    fn the_differences_are_from_the_catalogs_own_release() {
        assert_eq!(known().last(), Some(&Catalog::load(None).kcc_version()), "{STALE}");
        let mut minors = Vec::from_iter(known().iter().map(|release| release.minor));
        minors.dedup();
        assert!(minors.is_sorted() && minors.windows(2).all(|pair| pair[0] + 1 == pair[1]));
    }

    #[test]
    fn a_version_without_a_tag_is_taken_for_the_nearest_release() {
        for (given, taken) in [
            ("1.134.2", "1.134.2"),
            ("1.134.9", "1.134.4"),
            ("1.149.0", "1.149.1"),
            ("1.148.0-rc.1", "1.148.0"),
            ("1.60.0", "1.126.0"),
        ] {
            assert_eq!(nearest(&version(given)), &version(taken), "{given}");
        }
        assert_eq!(Some(nearest(&version("2.0.0"))), known().last());
    }

    #[test]
    fn the_first_release_without_a_difference_is_past_each_span_that_has_one() {
        let span = |first, last, difference| ReleaseSpan(version(first), version(last), difference);
        let history = KindHistory(vec![
            span("1.131.0", "1.133.0", Difference::Lacks("a".into())),
            span("1.126.0", "1.130.2", Difference::NoKind),
            span("1.140.0", "1.140.0", Difference::Lacks("a".into())),
        ]);
        let first = |release| history.first_without(&version(release), |_| true).cloned();
        assert_eq!(first("1.127.0"), Some(version("1.134.0")));
        assert_eq!(first("1.135.0"), None);
        assert_eq!(first("1.140.0"), Some(version("1.140.1")));
    }
}
