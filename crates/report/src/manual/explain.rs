//! Finds what a word names, and says what tf2kcc does with it and why.

use anyhow::Result;
use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::model::{Mapping, TypeEntry};
use tf2kcc_catalog::restatement::Restatement;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::finding::{Code, Severity};

use super::codes::{self, Case};
use super::page::ManualPage;
use super::{fields, kinds, wording};
use crate::text::{counted, visible};

/// `topic` is a code, a kind, a type, `Kind.path` or `type.attribute`, in any letter case.
pub fn explain(topic: &str, catalog: &Catalog) -> Result<String> {
    let pages = match topic.trim().split_once('.') {
        Some((owner, path)) => field(owner, &without_indexes(path), catalog)?,
        None => word(topic.trim(), catalog)?,
    };
    Ok(Vec::from_iter(pages.iter().map(ManualPage::to_string)).join("\n"))
}

fn word(word: &str, catalog: &Catalog) -> Result<Vec<ManualPage>> {
    if let Some(kind) = kind_named(word, catalog) {
        return Ok(kind_pages(kind, catalog));
    }
    let word = word.to_lowercase();
    if let Some(entry) = catalog.entry(&word) {
        return Ok(type_pages(&word, entry, catalog));
    }
    let hazards = codes::hazards(catalog);
    let cases = hazards.get(word.as_str()).into_iter().flatten().map(hazard_page);
    let pages = Vec::from_iter(codes::find(&word).map(code_page).into_iter().chain(cases));
    if pages.is_empty() {
        let known =
            owners(catalog).chain(codes::all().map(|it| it.id as &str)).chain(hazards.into_keys());
        return Err(unknown("finding code, kind or Terraform type", &word, known));
    }
    Ok(pages)
}

fn field(owner: &str, path: &str, catalog: &Catalog) -> Result<Vec<ManualPage>> {
    if let Some(kind) = kind_named(owner, catalog) {
        return field_of_kind(kind, path, catalog);
    }
    let owner = owner.to_lowercase();
    let entry = catalog.entry(&owner);
    let entry = entry.ok_or_else(|| unknown("kind or Terraform type", &owner, owners(catalog)))?;
    let Some(mapping) = catalog.mapping_of_type(&owner) else {
        return Ok(type_pages(&owner, entry, catalog));
    };
    let restated = Restatement::of(&owner).and_then(|it| it.places_of(path).into_iter().next());
    let (path, attributes) = (restated.as_deref().unwrap_or(path), fields::attributes(mapping));
    match attributes.iter().find(|attribute| attribute.path.eq_ignore_ascii_case(path)) {
        Some(attribute) => Ok(attribute.explain(&owner, mapping)),
        // These are taken apart into single grants before any mapping sees them.
        None if entry.grants.is_some() && ["members", "policy_data"].contains(&path) => {
            Ok(type_pages(&owner, entry, catalog))
        }
        None => {
            let known = attributes.iter().map(|attribute| attribute.path.as_str());
            Err(unknown(&format!("attribute of {owner}"), path, known))
        }
    }
}

fn field_of_kind(kind: &str, path: &str, catalog: &Catalog) -> Result<Vec<ManualPage>> {
    let is_rooted = ["spec.", "metadata."].iter().any(|root| path.to_lowercase().starts_with(root));
    let path = if is_rooted { path.to_owned() } else { format!("spec.{path}") };
    if path == "metadata.labels" || path.starts_with("metadata.labels.") {
        return Ok(kind_pages(kind, catalog));
    }
    let all: Vec<_> = catalog
        .mappings_of_kind(kind)
        .flat_map(|mapping| fields::fields(mapping).into_iter().map(move |field| (mapping, field)))
        .collect();
    let named = all.iter().filter(|(_, field)| field.path.eq_ignore_ascii_case(&path));
    let pages = Vec::from_iter(named.map(|(mapping, field)| field.explain(mapping)));
    if pages.is_empty() {
        let known = all.iter().map(|(_, field)| field.path.as_str());
        return Err(unknown(&format!("field of {kind}"), &path, known));
    }
    Ok(pages)
}

/// Findings write `cors[0].origin`, and states `cors.0.origin`.
fn without_indexes(path: &str) -> String {
    let names = path.split('.').map(|part| part.split('[').next().unwrap_or_default());
    Vec::from_iter(names.filter(|name| name.parse::<usize>().is_err())).join(".")
}

fn kind_named<'a>(word: &str, catalog: &'a Catalog) -> Option<&'a str> {
    catalog.index.kinds.keys().map(String::as_str).find(|kind| kind.eq_ignore_ascii_case(word))
}

fn owners(catalog: &Catalog) -> impl Iterator<Item = &str> {
    catalog.index.kinds.keys().chain(catalog.index.types.keys()).map(String::as_str)
}

fn unknown<'a>(what: &str, word: &str, known: impl Iterator<Item = &'a str>) -> anyhow::Error {
    let wanted = word.to_lowercase();
    let likeness = |name: &str| strsim::sorensen_dice(&wanted, &name.to_lowercase());
    let nearest = known.map(|name| (likeness(name), name)).max_by(|a, b| a.0.total_cmp(&b.0));
    let hint = match nearest.filter(|(likeness, _)| *likeness > 0.4) {
        Some((_, name)) => format!("did you mean `{name}`?"),
        None => {
            "`tf2kcc kinds` lists the kinds and types, and `tf2kcc explain --help` has examples"
                .to_owned()
        }
    };
    hinted(format!("`{}` is no {what} that tf2kcc knows", visible(word)), hint)
}

fn consequence(severity: Severity) -> &'static str {
    match severity {
        Severity::Note => "note: it holds nothing back.",
        Severity::Review => {
            "review: the object stays in review/ until this is corrected, or accepted in tf2kcc.toml."
        }
        Severity::Blocked => "blocked: the object stays in blocked/. It cannot be accepted.",
    }
}

fn code_page(code: &Code) -> ManualPage {
    let mut page = ManualPage::new(format!("{}, a finding", code.id));
    page.fact("Means", code.meaning)
        .fact("Severity", consequence(code.severity))
        .fact("Fix", code.fix);
    page
}

fn hazard_page(Case { hazard, kinds }: &Case) -> ManualPage {
    let mut page =
        ManualPage::new(format!("{}, a known hazard of {}", hazard.code, kinds.join(", ")));
    page.fact("Means", &hazard.message)
        .fact("When", wording::conditions(&hazard.when))
        .facts("Field", hazard.field.iter().map(|field| format!("spec.{field}")))
        .fact("Severity", consequence(hazard.severity))
        .fact("Fix", &hazard.fix)
        .fact("Source", &hazard.source);
    page
}

fn kind_pages(kind: &str, catalog: &Catalog) -> Vec<ManualPage> {
    let mappings: Vec<&Mapping> = catalog.mappings_of_kind(kind).collect();
    let types = catalog.index.types.iter().filter(|(name, entry)| {
        mappings.iter().any(|mapping| kinds::mapping_name(name, entry) == Some(&mapping.name))
    });
    let mut page = ManualPage::new(format!("{kind}, a kind of Config Connector"));
    page.facts("Made from", types.map(|(name, _)| name));
    describe(&mappings, &mut page);
    page.fact("More", format!("tf2kcc explain {kind}.FIELD"));
    vec![page]
}

fn type_pages(name: &str, entry: &TypeEntry, catalog: &Catalog) -> Vec<ManualPage> {
    let mut page = ManualPage::new(format!("{name}, a Terraform type"));
    page.facts(
        "Folded",
        entry.fold.iter().map(|fold| {
            format!("Into `{}` of its {}, when both are migrated together.", fold.list, fold.into)
        }),
    );
    if let Some(mapping) = catalog.mapping_of_type(name) {
        page.fact("Becomes", &mapping.kind).facts("Grants", entry.grants.map(wording::grants));
        page.facts(
            "Restated",
            Restatement::of(name)
                .map(|it| format!("Its attributes are read as those of {}.", it.into)),
        );
        describe(&[mapping], &mut page);
        page.facts("No field for", fields::inexpressible(mapping));
        page.fact("More", format!("tf2kcc explain {name}.ATTRIBUTE"));
    } else {
        let finding = tf2kcc_core::estate::unsupported(name, catalog);
        let label = if entry.fold.is_some() { "By itself" } else { "Unsupported" };
        page.fact(label, finding.message).fact("Instead", finding.fix);
    }
    vec![page]
}

/// What the mappings of one kind say, each fact once.
fn describe(mappings: &[&Mapping], page: &mut ManualPage) {
    let mut add = |label, facts: fn(&Mapping) -> Vec<String>| {
        let all = mappings.iter().flat_map(|mapping| facts(mapping));
        page.facts(label, std::collections::BTreeSet::from_iter(all));
    };
    add("API version", |it| vec![it.api_version.clone()]);
    add("Controller", |it| {
        vec![format!("{}. {}", wording::controller(it.controller), wording::first_reconcile(it))]
    });
    add("Evidence", |it| {
        let clean = it.observation().map_or(0, |observation| observation.clean);
        vec![match it.why_unobserved() {
            None => format!(
                "observed: the real controller adopted {} of the kind cleanly.",
                counted(clean, "probe")
            ),
            Some(why) => format!("{} for {}: {why}.", it.evidence().name(), it.name),
        }]
    });
    add("Labels", |it| {
        let source = it.labels.first();
        vec![source.map_or_else(
            || "metadata.labels is not made from the source.".to_owned(),
            |name| {
                format!(
                    "metadata.labels is made from `{name}`, and replaces the resource's labels."
                )
            },
        )]
    });
    add("Immutable", |it| {
        Vec::from_iter(
            it.spec.fields.iter().filter(|it| it.immutable).map(|it| format!("spec.{}", it.name)),
        )
    });
    add("Hazards", |it| {
        Vec::from_iter(
            it.hazards
                .iter()
                .map(|it| format!("{} ({}): {}", it.code, it.severity.name(), it.message)),
        )
    });
}
