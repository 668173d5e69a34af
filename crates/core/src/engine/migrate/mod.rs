//! Converts sources, verifies the result from its text, and plans the folder's files.

mod drafts;
mod files;
pub mod holds;
mod homes;
mod overlays;
mod policies;
mod rounds;
mod scaffold;
mod slots;

use super::existing::Existing;
use super::{
    Job, Witnesses, assembly, departures, doubts, following, forecast, ledger_update, source_names,
    synced, unsourced,
};
use crate::estate::Estate;
use crate::model::report::{Report, SecretValue};
use crate::model::source::Source;
use crate::output::changes::Changes;
pub(super) use policies::keep_whole;

pub struct Migration {
    pub report: Report,
    pub changes: Changes,
    /// Why a state may not be the one that was meant. The changes take it at its word.
    pub doubts: Vec<String>,
    /// The values of the Secrets that the generated objects refer to, where the sources have them.
    pub secret_values: Vec<SecretValue>,
}

pub fn migrate(sources: Vec<Source>, job: Job, witnesses: Witnesses) -> Migration {
    let mut estate = Estate::new(sources, job.catalog, job.settings, &job.folder.ledger);
    source_names::settle(&mut estate, &job.folder.ledger, &job.settings.departures);
    let folder = following::folder(&estate, job);
    let job = Job { folder: &folder, ..job };
    let doubts = doubts::about_states(&estate, &job.folder.ledger);
    let users_files = job.folder.files.iter().filter(|file| !file.is_replaceable).collect();
    let existing = Existing::read(users_files, &estate, job);
    let mut vanished = ledger_update::vanished(&estate, &job.folder.ledger);
    let kept_grants = keep_whole(&mut vanished, &estate, job);

    let projects = homes::projects(&estate, job);
    let slots = slots::assign(&estate, &projects, &existing, job);
    let drafts::Settled { drafts, mut outcomes, judgement, remainders } =
        rounds::settle(&estate, &slots, &vanished, job);
    let secret_values = drafts
        .iter()
        .zip(&slots)
        .flat_map(|(draft, slot)| draft.secret_values(slot, &estate.vault))
        .collect();
    files::place(&estate, &slots, &mut outcomes, &judgement, job);
    let refusals = forecast::ask(witnesses.foreteller, &mut estate, (&outcomes, &judgement), job);
    // The sources' values are most of a run's memory, which the ledger and the report now reuse.
    let values = Vec::from_iter(estate.subjects.iter_mut().map(|it| it.values.attributes.take()));
    rayon::spawn(|| drop(values));
    let mut changes = files::plan(
        &estate,
        &slots,
        (drafts, remainders),
        &mut outcomes,
        &judgement,
        (&existing, &vanished),
        job,
    );

    // A file that someone edited outlives its resource, and applying it would create that again.
    let mut strays = assembly::strays(
        &existing,
        vanished.iter().filter_map(|identity| existing.paired.get(*identity)),
        job.catalog,
    );
    strays.extend(departures::entries(&estate, &existing, job));
    changes.warnings.extend(kept_grants);
    strays.extend(unsourced::entries(&estate, &existing, &vanished, &changes.ledger, job));
    strays.extend(synced::after(&changes, job));
    let plan =
        job.settings.with_plan.then(|| job.plan_of(&changes.applied_to(job.folder))).flatten();
    let additions = assembly::Additions { strays, refusals, rehearsed: witnesses.rehearsed, plan };
    let report = assembly::report(&estate, outcomes, judgement, additions, job);
    Migration { report, changes, doubts, secret_values }
}
