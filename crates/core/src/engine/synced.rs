//! Judges `manifests/` as a whole: that it builds, with each object once and in its namespace.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use super::existing::Existing;
use super::{Job, assembly, unsourced};
use crate::estate::Estate;
use crate::manifest::read;
use crate::model::finding::{Finding, Location, Severity};
use crate::model::ledger::{Hold, Ledger, Phase, Record};
use crate::model::report::Entry;
use crate::output::changes::Changes;
use crate::output::folder::{File, Folder};
use crate::output::layout::Area;
use crate::plan::setup;
use crate::verify::codes;

/// Of these entries, those that make the folder unsafe to sync, whatever `--fail-on` says.
pub fn unsafe_to_sync(entries: &[Entry]) -> impl Iterator<Item = (&Entry, &Finding)> {
    // These say what adoption will not hold, or what Terraform cannot do, and the sync is not at fault.
    let is_excused = |entry: &Entry, finding: &Finding| {
        let of_adoption = [codes::NEEDS_REFRESH.id, codes::NOT_STATED.id].contains(&&*finding.code);
        (of_adoption && entry.is_under_way())
            || finding.code == crate::state::codes::RELEASE_REFUSED.id
    };
    entries.iter().filter_map(move |entry| {
        let finding = entry.findings.iter().find(|it| it.holds_back() && !is_excused(entry, it))?;
        let of_file =
            finding.location.iter().map(|it| &it.file).filter(|_| entry.objects.is_empty());
        let mut files = entry.objects.iter().map(|object| &object.file).chain(of_file);
        files.any(|file| Area::of(file) == Area::Manifests).then_some((entry, finding))
    })
}

/// Says what [`unsafe_to_sync`] has found.
pub fn sync_error(found: Vec<(&Entry, &Finding)>) -> anyhow::Error {
    const MOST_SHOWN: usize = 10;
    let line = |(entry, finding): &(&Entry, &Finding)| {
        let file = entry.objects.first().map_or(&entry.source, |object| &object.file);
        let line = format!("{file}: {}: {} {}", finding.code, finding.message, finding.fix);
        format!("\n  {}", line.replace(char::is_control, " "))
    };
    let lines: String = found.iter().take(MOST_SHOWN).map(line).collect();
    let more =
        found.len().checked_sub(MOST_SHOWN + 1).map(|more| format!("\n  and {} more", more + 1));
    anyhow::anyhow!("manifests/ is not safe to sync:{lines}{}", more.unwrap_or_default())
}

/// So that a plan does not count an object with one of these [`faults`] as ready.
pub fn count_as_open(faults: &[Entry], ledger: &mut Ledger) {
    let files: HashSet<&str> = faults.iter().map(|entry| entry.source.as_str()).collect();
    for record in ledger.resources.values_mut().filter(|it| files.contains(&*it.file)) {
        record.hold = Some(Hold::Findings);
    }
}

/// All that is wrong with a folder and shows without a source.
pub fn faults(job: Job) -> Vec<Entry> {
    let estate = Estate::new(Vec::new(), job.catalog, job.settings, &job.folder.ledger);
    let existing = Existing::read(job.folder.files.iter().collect(), &estate, job);
    let mut entries = assembly::strays(&existing, std::iter::empty(), job.catalog);
    entries.extend(unsourced::entries(&estate, &existing, &[], &job.folder.ledger, job));
    entries.extend(of_folder(job));
    entries.retain(|entry| unsafe_to_sync(std::slice::from_ref(entry)).next().is_some());
    entries
}

pub(super) fn of_folder(job: Job) -> Vec<Entry> {
    let folder = job.folder;
    if let Some(cause) = &folder.unbuildable {
        let is_reported = |file: &File| file.path == cause.file && objects_in(file).is_none();
        let is_kustomization = cause.file.ends_with("kustomization.yaml");
        let is_due = is_kustomization || !folder.files.iter().any(is_reported);
        return Vec::from_iter(
            unbuildable(folder).filter(|_| is_due).map(|it| of_file(&cause.file, it)),
        );
    }
    let mut records: HashMap<&str, Vec<&Record>> = HashMap::default();
    folder.ledger.resources.values().for_each(|it| records.entry(&it.file).or_default().push(it));
    let judge = |file: &File| {
        let own = records.get(&*file.path).map_or(&[][..], Vec::as_slice);
        Some(of_file(&file.path, check_file(file, own, &folder.ledger)?))
    };
    let files = folder.files.iter().filter(|file| !file.is_held_back() && !records.is_empty());
    let stale = setup::stale(folder, job.catalog).into_iter().map(|stale| {
        of_file(&stale.path, Finding::new(codes::STALE_SETUP, stale.cause).fix(stale.fix))
    });
    files.filter_map(judge).chain(stale).collect()
}

/// As the folder will be. The kustomizations that the run writes itself need no check.
pub(super) fn after(changes: &Changes, job: Job) -> Vec<Entry> {
    let folder = job.folder;
    let is_users = |file: &File| !file.is_replaceable;
    let has_users = folder.scaffold.values().chain(&folder.files).any(is_users);
    let mut entries = equal_names(&changes.ledger, folder);
    if has_users || !folder.setup.is_empty() {
        entries.extend(of_folder(Job { folder: &changes.applied_to(folder), ..job }));
    }
    entries
}

pub(super) fn unbuildable(folder: &Folder) -> Option<Finding> {
    let cause = folder.unbuildable.as_ref()?;
    Some(Finding::new(codes::UNBUILDABLE, format!("{cause}.")))
}

fn of_file(path: &str, finding: Finding) -> Entry {
    let location = Some(Location { file: path.to_owned(), line: 1 });
    assembly::bare_entry(path, path, "", vec![Finding { location, ..finding }])
}

fn objects_in(file: &File) -> Option<Vec<crate::manifest::Object>> {
    read::resources(file.text.as_deref().ok()?).ok()
}

/// `records` are those that the ledger has in this file.
fn check_file(file: &File, records: &[&Record], ledger: &Ledger) -> Option<Finding> {
    let placed = records.iter().find(|it| it.phase > Phase::Generated);
    let is_as_written = |record: &&Record| {
        file.text.as_deref().is_ok_and(|it| crate::digest::of_text(it) == record.file_digest)
    };
    let pinned = placed.and_then(|it| it.pin()).filter(|_| ledger.scaffolding.namespaces);
    let is_in_place = pinned.is_none() || pinned == file.namespace.as_deref();
    if file.is_built && is_in_place && records.first().is_some_and(is_as_written) {
        return None;
    }
    let objects = objects_in(file)?;
    if objects.is_empty() {
        let message =
            format!("{} no longer holds {}, which was handed over.", file.path, placed?.name);
        return Some(Finding::new(codes::NO_MANIFEST, message).fix("Restore the file from Git."));
    }
    if !file.is_built {
        let finding =
            Finding::new(codes::NOT_BUILT, format!("No kustomization builds {}.", file.path));
        // A tool that prunes would leave the resource without an owner.
        let severity = if placed.is_some() { Severity::Blocked } else { finding.severity };
        return Some(Finding { severity, ..finding });
    }
    objects.iter().find_map(|object| {
        let name = object.name();
        let built = name.namespace.as_deref().or(file.namespace.as_deref());
        let record = records.iter().find(|it| it.kind == object.kind() && it.name == name.name);
        let message = match record.map(|it| it.placement.as_ref()) {
            Some(Some(placement)) => {
                let is_due = built.is_some() || ledger.scaffolding.namespaces;
                (is_due && built != Some(&placement.namespace)).then(|| {
                    let built = built.map_or("no namespace".to_owned(), str::to_owned);
                    format!(
                        "{} was handed over to {}, and builds into {built}.",
                        name.name, placement.namespace
                    )
                })?
            }
            None if built.is_none() && records.is_empty() => {
                let namespaces =
                    ledger.resources.values().filter_map(|it| it.pin().or(it.namespace.as_deref()));
                let namespaces = Vec::from_iter(BTreeSet::from_iter(namespaces)).join(", ");
                let message = format!(
                    "{} builds into no namespace, and the other objects into {namespaces}.",
                    name.name
                );
                return (!namespaces.is_empty()).then(|| {
                    let finding = Finding::new(codes::WRONG_NAMESPACE, message);
                    Finding { severity: Severity::Review, ..finding }
                });
            }
            _ => return None,
        };
        Some(Finding::new(codes::WRONG_NAMESPACE, message))
    })
}

/// Among the ledger's objects, of which a run parses only those that are the user's.
fn equal_names(ledger: &Ledger, folder: &Folder) -> Vec<Entry> {
    let users = folder.files.iter().filter(|file| !file.is_replaceable);
    let users: HashSet<&str> = users.map(|file| file.path.as_str()).collect();
    let mut by_name: BTreeMap<_, BTreeSet<&str>> = BTreeMap::new();
    for record in ledger.resources.values().filter(|it| it.file.starts_with("manifests/")) {
        let namespace = record.pin().or(record.namespace.as_deref());
        by_name.entry((&record.kind, namespace, &record.name)).or_default().insert(&record.file);
    }
    let clash = |((kind, _, name), files): ((&String, _, &String), BTreeSet<&str>)| {
        let own = *files.iter().find(|file| files.len() > 1 && !users.contains(**file))?;
        let other = files.iter().find(|file| **file != own)?;
        let message =
            format!("{own} and {other} both hold {kind} {name}, and one would replace the other.");
        let fix = "Migrate the states of both in one run, which renames one.";
        Some(of_file(own, Finding::new(codes::DUPLICATE_OBJECT, message).fix(fix)))
    };
    by_name.into_iter().filter_map(clash).collect()
}
