//! Properties that hold for every kind in the catalog.

mod mangle;
mod mutate;
mod mutate_source;
mod sample;
mod trial;

use std::path::Path;

use proptest::test_runner::{RngAlgorithm, TestRng};
use rayon::prelude::*;
use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::model::Mapping;

use super::{Job, Migration, migrate};
use crate::model::finding::{Finding, Severity};
use crate::model::settings::Settings;
use crate::model::source::{Resource, Source};
use crate::output::folder::Folder;
use crate::secrets::REDACTED;
use crate::state;

fn seeded(seed: &str) -> TestRng {
    TestRng::from_seed(RngAlgorithm::ChaCha, crate::digest::hex(seed, 32).as_bytes())
}

fn run(sources: Vec<Source>, catalog: &Catalog) -> Migration {
    migrate(
        sources,
        Job {
            catalog,
            settings: &Settings::new(catalog.kcc_version()),
            folder: &Folder::default(),
        },
        Default::default(),
    )
}

fn source_of(mapping: &Mapping, catalog: &Catalog, seed: usize) -> Source {
    let member = format!("{}_member", mapping.name);
    let terraform_type =
        if catalog.entry(&mapping.name).is_some() { mapping.name.clone() } else { member };
    let attributes = sample::attributes(mapping, &mut seeded(&format!("{} {seed}", mapping.name)));
    let resource = Resource {
        address: format!("{terraform_type}.sample"),
        terraform_type,
        attributes,
        ..Resource::default()
    };
    Source { name: "sample".to_owned(), resources: vec![resource], ..Source::default() }
}

fn states_in(folder: &Path, ending: &str) -> Vec<Source> {
    let paths = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    let read = |path: std::path::PathBuf| {
        state::parse(&path.to_string_lossy(), &std::fs::read(&path).unwrap()).ok()
    };
    let states: Vec<Source> =
        paths.filter(|path| path.to_string_lossy().ends_with(ending)).filter_map(read).collect();
    assert!(!states.is_empty(), "{} holds no state", folder.display());
    states
}

fn own_states() -> Vec<Source> {
    let project = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    ["examples", "fixtures/kinds"]
        .iter()
        .flat_map(|folder| states_in(&project.join(folder), ".tfstate"))
        .collect()
}

#[track_caller]
fn assert_none(mut failures: Vec<String>) {
    failures.sort();
    failures.dedup();
    assert!(
        failures.is_empty(),
        "{} failures:\n{}",
        failures.len(),
        failures[..failures.len().min(60)].join("\n")
    );
}

#[test]
fn every_kind_is_valid_and_comes_back_equal() {
    // These say what a kind is like. None says that a value was lost or changed.
    let inherent = [
        "secret-needed",
        "unchecked-controller",
        "name-overwrites",
        "damaged-by-edit",
        "needs-refresh",
        "changed-elsewhere",
        "seen-to-go-wrong",
    ];
    let catalog = Catalog::load(None);
    assert!(catalog.index.kinds.len() >= 420);
    let check = |(mapping, seed): (&Mapping, usize)| {
        let entry =
            run(vec![source_of(mapping, &catalog, seed)], &catalog).report.resources.remove(0);
        assert_eq!(entry.objects[0].kind, mapping.kind);
        let is_hazard = |code: &str| mapping.hazards.iter().any(|hazard| hazard.code == code);
        // A secret in a plain field is left out, even where the kind requires that field.
        let is_of_secret = |finding: &&Finding| {
            finding.source_value.as_ref().is_some_and(|value| value.to_string().contains(REDACTED))
        };
        let left_out: Vec<_> = entry
            .findings
            .iter()
            .filter(is_of_secret)
            .map(|finding| finding.field.clone())
            .collect();
        let findings = entry.findings.into_iter().filter(|finding| {
            finding.severity > Severity::Note && !left_out.contains(&finding.field)
        });
        // What `needs-refresh` says of other types.
        let is_unseen = |it: &Finding| it.code == "uncheckable" && it.field.is_none();
        let faults = findings
            .filter(|finding| !(mapping.api.is_none() && is_unseen(finding)))
            .filter(|finding| !inherent.contains(&&*finding.code) && !is_hazard(&finding.code));
        faults
            .map(|fault| {
                format!(
                    "{}: {} {}: {}",
                    mapping.name,
                    fault.code,
                    fault.field.unwrap_or_default(),
                    fault.message
                )
            })
            .collect::<Vec<_>>()
    };
    let cases: Vec<_> = catalog
        .all_mappings()
        .flat_map(|mapping| (0..4).map(move |seed| (mapping, seed)))
        .collect();
    assert_none(cases.into_par_iter().flat_map(check).collect());
}

#[test]
fn no_mutation_of_any_kind_is_called_equal() {
    let catalog = Catalog::load(None);
    let sources = catalog.all_mappings().map(|mapping| source_of(mapping, &catalog, 0)).collect();
    trial::assert_all_noticed(sources, &catalog, mutate::try_all, 10_000);
}

#[test]
fn no_mutation_of_a_fixture_is_called_equal() {
    trial::assert_all_noticed(own_states(), &Catalog::load(None), mutate::try_all, 500);
}

#[test]
fn no_change_of_a_source_goes_unreported() {
    let catalog = Catalog::load(None);
    let samples = catalog.all_mappings().map(|mapping| source_of(mapping, &catalog, 0));
    let sources = samples.chain(own_states()).collect();
    trial::assert_all_noticed(sources, &catalog, mutate_source::try_all, 5_000);
}

#[test]
#[ignore = "needs TF2KCC_SHARED"]
fn no_mutation_of_the_corpus_is_called_equal() {
    let shared = std::path::PathBuf::from(
        std::env::var_os("TF2KCC_SHARED").expect("TF2KCC_SHARED names the shared folder"),
    );
    let sources = [
        states_in(&shared.join("corpus"), "v7.tfstate"),
        states_in(&shared.join("founding"), ".tfstate"),
    ]
    .concat();
    trial::assert_all_noticed(sources, &Catalog::load(None), mutate::try_all, 10_000);
}
