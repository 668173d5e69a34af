//! What stays behind in Terraform, and which states must therefore stay too.

use std::collections::{BTreeMap, BTreeSet};

use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::model::Severity;

use crate::model::ledger::{Ledger, Phase};
use crate::model::plan::{PlannedState, Staying};
use crate::model::source::is_helper;

const KEEP: &str = "Keep it in Terraform.";

/// By how a type starts. The first that fits holds.
const OTHER_PROVIDERS: [(&[&str], &str); 3] = [
    (
        &["random_password", "random_bytes", "tls_private_key"],
        "Store its value in Secret Manager, then drop it with `release --forget`.",
    ),
    (
        &["kubernetes_", "kubectl_", "helm_"],
        "Move it to the repository that your GitOps tool syncs, then drop it with `release --forget`.",
    ),
    (&["local_"], "Write the file in a build step, then drop it with `release --forget`."),
];

/// By type. It also tells each state what keeps it.
pub fn of(ledger: &Ledger, catalog: &Catalog, states: &mut [PlannedState]) -> Vec<Staying> {
    let mut all = BTreeMap::new();
    let unadoptable = unadoptable(ledger, catalog);
    for state in states.iter_mut() {
        let unrecorded = ledger.sources.get(&state.source).and_then(|it| it.staying.as_ref());
        let Some(unrecorded) = unrecorded else { continue };
        let mut kept_by = BTreeMap::new();
        for (name, count) in
            unrecorded.iter().chain(unadoptable.get(&*state.source).into_iter().flatten())
        {
            let entry = all.entry(name).or_insert_with(|| describe(name, catalog));
            entry.count += count;
            entry.sources.insert(state.source.clone());
            if entry.keeps_state {
                *kept_by.entry(name.clone()).or_default() += count;
            }
        }
        (state.can_be_retired, state.kept_by) = (Some(kept_by.is_empty()), kept_by);
    }
    keep_what_is_read(ledger, states);
    all.into_values().collect()
}

/// By source and type: the instances of the kinds that no manifest can make adopt.
fn unadoptable<'a>(
    ledger: &'a Ledger,
    catalog: &Catalog,
) -> BTreeMap<&'a str, BTreeMap<String, usize>> {
    let waiting = ledger.resources.values().filter(|it| it.phase == Phase::Generated);
    let owners = waiting.filter(|it| super::is_held_back(it)).flat_map(|it| &it.owners);
    let mut found: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
    for owner in owners.filter(|it| why_never(&it.terraform_type, catalog).is_some()) {
        *found
            .entry(&*owner.source)
            .or_default()
            .entry(owner.terraform_type.clone())
            .or_default() += 1;
    }
    found
}

fn why_never(terraform_type: &str, catalog: &Catalog) -> Option<(String, String)> {
    let mut hazards = catalog.mapping_of_type(terraform_type)?.hazards.iter();
    let always = hazards.find(|it| it.severity == Severity::Blocked && it.when.is_empty())?;
    Some((always.message.clone(), always.fix.clone()))
}

fn describe(name: &str, catalog: &Catalog) -> Staying {
    let listed = OTHER_PROVIDERS.iter().find(|it| it.0.iter().any(|start| name.starts_with(start)));
    let is_idle = is_helper(name) && listed.is_none();
    let (reason, way_out) = match catalog.entry(name) {
        _ if is_idle => (
            "It stands for nothing outside the state.".into(),
            "It leaves with its module, or with the state.".into(),
        ),
        None if !name.starts_with("google_") => {
            ("It is not a Google Cloud resource.".into(), listed.map_or(KEEP, |it| it.1).into())
        }
        Some(entry) if entry.kind.is_some() => why_never(name, catalog).unwrap_or((
            "It has a kind, and no manifest yet.".into(),
            "Migrate it without a filter; if it still has none, the report says why.".into(),
        )),
        entry => (
            crate::estate::unsupported(name, catalog).message,
            entry.and_then(|it| it.alternative.as_deref()).unwrap_or(KEEP).into(),
        ),
    };
    let (terraform_type, sources) = (name.to_owned(), BTreeSet::new());
    Staying { terraform_type, count: 0, sources, reason, way_out, keeps_state: !is_idle }
}

/// A state that stays goes on reading the outputs of others.
fn keep_what_is_read(ledger: &Ledger, states: &mut [PlannedState]) {
    let positions = BTreeMap::from_iter(states.iter().map(|it| it.source.clone()).zip(0..));
    let may_stay = |position: &usize| states[*position].can_be_retired != Some(true);
    let mut readers = Vec::from_iter((0..states.len()).filter(may_stay));
    while let Some(reader) = readers.pop() {
        let name = states[reader].source.clone();
        let read = ledger.sources.get(&name).into_iter().flat_map(|it| &it.reads);
        for &position in read.filter(|it| **it != name).filter_map(|it| positions.get(it)) {
            let state: &mut PlannedState = &mut states[position];
            state.read_by.insert(name.clone());
            readers.extend((state.can_be_retired.replace(false) == Some(true)).then_some(position));
        }
    }
}
