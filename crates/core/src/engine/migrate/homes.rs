//! The project that each cloud resource belongs with.

use foldhash::HashMap;
use tf2kcc_catalog::value::last_segment;

use crate::engine::Job;
use crate::estate::{Estate, Subject, identity};
use crate::model::ledger::Record;
use crate::model::settings::Layout;

/// A folder that had its layout before there were units stays as it is, unless the settings ask for them.
pub fn has_units(job: Job) -> bool {
    let ledger = &job.folder.ledger;
    let is_by_service = |record: &Record| {
        let folders = record.file.split('/').skip(1).filter(|step| !step.ends_with(".yaml"));
        folders.take(1).all(|folder| record.api_version.split('.').next() == Some(folder))
    };
    job.settings.units.unwrap_or(match job.settings.layout {
        Layout::Source => true,
        Layout::Project | Layout::Module if ledger.resources.values().all(is_by_service) => true,
        _ => ledger.scaffolding.units,
    })
}

/// For each subject its project. With units, one that has none, such as a grant on a bucket, gets
/// that of the resource that it is on.
pub fn projects(estate: &Estate, job: Job) -> Vec<Option<String>> {
    let namespaces = &job.settings.namespaces;
    if job.settings.layout != Layout::Project
        && !namespaces.per_project
        && namespaces.projects.is_empty()
    {
        return vec![None; estate.subjects.len()];
    }
    let kept = job.folder.ledger.resources.values().filter_map(|record| {
        Some(((&*record.kind, &**record.exports.get("@")?), record.exports.get("project")?.clone()))
    });
    let all = estate.subjects.iter().chain(&estate.left_out);
    let present = all.filter_map(|it| Some(((&*it.mapping.kind, &*it.values.path), it.project()?)));
    let known: HashMap<(&str, &str), String> =
        if has_units(job) { kept.chain(present).collect() } else { HashMap::default() };
    let of_parent = |subject: &Subject| {
        identity::fields(subject.mapping).find_map(|field| {
            let (kind, value) =
                (&field.reference.as_ref()?.kind, field.read(subject.values.scope())?);
            Some(last_segment(known.get(&(&**kind, last_segment(value.as_str()?)))?).to_owned())
        })
    };
    estate.subjects.iter().map(|subject| subject.project().or_else(|| of_parent(subject))).collect()
}
