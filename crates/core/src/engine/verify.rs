//! Verifies the manifests that a folder holds, whoever wrote them.

use std::collections::HashMap;

use rayon::prelude::*;

use super::assembly::{self, Additions};
use super::existing::Existing;
use super::judgement::Judgement;
use super::verified::Verified;
use super::{
    Job, Witnesses, departures, following, forecast, ledger_update, source_names, synced, unsourced,
};
use crate::estate::target::Exports;
use crate::estate::{Estate, Subject};
use crate::model::report::Report;
use crate::model::source::Source;
use crate::verify::directory::{Directory, Listing};

pub fn verify(sources: Vec<Source>, job: Job, witnesses: Witnesses) -> Report {
    let plan = job.plan_of(job.folder);
    let mut estate = Estate::new(sources, job.catalog, job.settings, &job.folder.ledger);
    source_names::settle(&mut estate, &job.folder.ledger, &job.settings.departures);
    let folder = following::folder(&estate, job);
    let (job, ledger) = (Job { folder: &folder, ..job }, &folder.ledger);
    let mut existing = Existing::read(job.folder.files.iter().collect(), &estate, job);
    // Nothing is equal while it is not known what would be synced.
    for subject in &estate.subjects {
        let placed =
            existing.paired.get_mut(&subject.identity).filter(|it| !it.file.is_held_back());
        placed.into_iter().for_each(|it| it.findings.extend(synced::unbuildable(job.folder)));
    }

    let subjects: HashMap<&str, _> = estate
        .subjects
        .iter()
        .chain(&estate.left_out)
        .rev()
        .map(|subject| (subject.identity.as_str(), subject))
        .collect();
    let mut directory = Directory::default();
    for (identity, placed) in &existing.paired {
        let exports = subjects.get(identity.as_str()).map(|subject| Exports::Of(subject));
        if let Some(exports) =
            exports.or_else(|| Some(Exports::Kept(&ledger.resources.get(identity)?.exports)))
        {
            directory.insert(
                placed.object.kind(),
                placed.object.name(),
                Listing { exports, held_back: placed.file.is_held_back() },
            );
        }
    }
    let verifier = job.verifier(&estate, &directory);
    let check = |subject: &Subject| match existing.paired.get(&subject.identity) {
        Some(placed) => Verified::of_placed(subject, placed, &verifier),
        None => Verified::without_object(),
    };
    let outcomes: Vec<Verified> = estate.subjects.par_iter().map(check).collect();
    let judgement = Judgement::new(&estate, &outcomes, job);

    let mut vanished = ledger_update::vanished(&estate, ledger);
    super::migrate::keep_whole(&mut vanished, &estate, job);
    let without_source = vanished.iter().filter_map(|identity| existing.paired.get(*identity));
    let mut strays = assembly::strays(&existing, without_source, job.catalog);
    strays.extend(departures::entries(&estate, &existing, job));
    strays.extend(unsourced::entries(&estate, &existing, &vanished, ledger, job));
    strays.extend(synced::of_folder(job));
    drop((subjects, directory));
    let refusals = forecast::ask(witnesses.foreteller, &mut estate, (&outcomes, &judgement), job);
    let additions = Additions { strays, refusals, rehearsed: witnesses.rehearsed, plan };
    let report = assembly::report(&estate, outcomes, judgement, additions, job);
    existing.paired.into_par_iter().for_each(drop);
    estate.free();
    report
}
