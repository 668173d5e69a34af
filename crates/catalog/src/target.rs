//! Makes a mapping that of another release than the catalog's.

use semver::Version;

use crate::model::{Controller, Field, Mapping, ReleaseGap};
use crate::releases::{Difference, KindHistory};
use crate::restrict::{copy_constraints, restrict};

/// Cuts a mapping down to the release's CRD, as `--crds` would.
pub fn fit_crd(mapping: &mut Mapping, history: &KindHistory, release: &Version) {
    let mut theirs = mapping.spec.clone();
    for difference in history.at(release) {
        match difference {
            Difference::Lacks(path) => replace(&mut theirs, path, None),
            Difference::Has(path, field) => replace(&mut theirs, path, Some(field)),
            Difference::Constrains(path, constraints) => {
                if let Some(field) = find(&mut theirs, path) {
                    copy_constraints(field, constraints);
                }
            }
            _ => {}
        }
    }
    restrict(&mut mapping.spec, &theirs);
    if let Some([written, others @ ..]) = history.api_versions(release) {
        (mapping.api_version, mapping.also_served) = (written.clone(), others.to_vec());
    }
}

impl Field {
    /// Its name in the path of a [`Difference`].
    pub fn step(&self) -> &str {
        if self.name.is_empty() { "*" } else { &self.name }
    }

    pub fn path_below(&self, parent: &str) -> String {
        super::dotted::join(parent, self.step())
    }
}

fn find<'a>(spec: &'a mut Field, path: &str) -> Option<&'a mut Field> {
    let mut steps = path.split('.').filter(|step| !step.is_empty());
    steps.try_fold(spec, |parent, step| parent.fields.iter_mut().find(|it| it.step() == step))
}

fn replace(spec: &mut Field, path: &str, field: Option<&Field>) {
    let (parent, step) = path.rsplit_once('.').unwrap_or(("", path));
    if let Some(parent) = find(spec, parent) {
        parent.fields.retain(|it| it.step() != step);
        parent.fields.extend(field.cloned());
    }
}

/// Takes back what the catalog knows of a controller that the release does not have.
pub fn fit_controller(mapping: &mut Mapping, history: &KindHistory, release: &Version) {
    mapping.release_gap = own_gap(mapping, history, release);
    if let Some(target_gap) = fit_grant_target(mapping, release) {
        mapping.release_gap = Some(target_gap);
    }
    if let Some(ReleaseGap::OtherController { .. }) = mapping.release_gap {
        mapping.omitted = None;
    }
    for difference in history.at(release) {
        match difference {
            Difference::DefaultController(controller) => mapping.controller = *controller,
            Difference::Selector(path) => {
                let since = history.first_without(release, |other| other == difference);
                mapping.other_selectors.extend(since.map(|since| (path.clone(), since.clone())));
            }
            _ => {}
        }
    }
}

fn own_gap(mapping: &Mapping, history: &KindHistory, release: &Version) -> Option<ReleaseGap> {
    // A direct controller may clear a field that the catalog does not know, such as `labels` before
    // they moved to the metadata. An `etag` is no setting.
    let is_other = |difference: &Difference| match difference {
        Difference::Has(_, field) => {
            mapping.controller == Controller::Direct && field.name != "etag"
        }
        other => matches!(other, Difference::NoKind | Difference::DefaultController(_)),
    };
    let is_changed = |difference: &Difference| match difference {
        Difference::OtherCode(controller) => *controller == mapping.controller,
        other => matches!(other, Difference::Lacks(_) | Difference::Has(..)),
    };
    let other = || history.first_without(release, is_other).cloned();
    missing_kind(&mapping.kind, history, release)
        .or_else(|| other().map(|since| ReleaseGap::OtherController { since }))
        .or_else(|| history.at(release).any(is_changed).then_some(ReleaseGap::OtherCode))
}

fn missing_kind(kind: &str, history: &KindHistory, release: &Version) -> Option<ReleaseGap> {
    let since = history.first_without(release, |difference| *difference == Difference::NoKind)?;
    Some(ReleaseGap::NoKind { kind: kind.to_owned(), since: since.clone() })
}

/// A grant names its target's kind and version as free text, which only the controller refuses.
fn fit_grant_target(mapping: &mut Mapping, release: &Version) -> Option<ReleaseGap> {
    let mut references = mapping.spec.fields.iter_mut().filter_map(|it| it.reference.as_mut());
    let target = references.find(|reference| reference.api_version.is_some())?;
    let history = KindHistory::of(&target.kind);
    if let Some(served) = history.api_versions(release) {
        target.api_version.take_if(|version| !served.contains(version));
        target.api_version.get_or_insert_with(|| served[0].clone());
    }
    let is_other = |difference: &Difference| matches!(difference, Difference::DefaultController(_));
    missing_kind(&target.kind, &history, release).or_else(|| {
        Some(ReleaseGap::OtherController {
            since: history.first_without(release, is_other)?.clone(),
        })
    })
}

#[cfg(test)]
mod tests {
    use crate::evidence::Evidence;
    use crate::model::Mapping;
    use crate::{Catalog, releases};

    /// The ledger's keys are made of these, so an upgrade must not change them.
    fn identity(mapping: &Mapping) -> Vec<(&String, &Vec<String>)> {
        let fields = mapping.spec.fields.iter().filter(|field| field.identity);
        fields.map(|field| (&field.name, &field.from)).collect()
    }

    #[test]
    fn an_older_release_keeps_each_identity_and_raises_no_evidence() {
        let own = Catalog::load(None);
        for release in releases::known().iter().step_by(8) {
            for older in own.for_release(release).all_mappings() {
                let mapping = own.mapping(&older.name).unwrap();
                assert_eq!(identity(older), identity(mapping), "{release} {}", older.name);
                assert!(older.evidence() <= mapping.evidence(), "{release} {}", older.name);
            }
        }
    }

    #[test]
    fn labels_that_were_in_the_spec_make_a_direct_controller_unread() {
        let evidence = |release: &str| {
            let catalog = Catalog::load(None).for_release(&release.parse().unwrap());
            catalog.mapping("google_backup_dr_backup_vault").unwrap().evidence()
        };
        assert_eq!(evidence("1.137.1"), Evidence::Unread);
        assert_eq!(evidence("1.138.0"), Evidence::Read);
    }
}
