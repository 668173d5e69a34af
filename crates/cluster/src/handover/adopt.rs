//! The part of a handover that changes things, and the journal and ledger entries around it.

use std::collections::HashMap;

use anyhow::Result;
use tf2kcc_core::model::ledger::{Ledger, Phase};
use tf2kcc_core::output::folder::Folder;
use tf2kcc_core::output::namespaces::restate_namespaces;
use tf2kcc_core::plan::setup;

use super::grounds::Grounds;
use super::{Destination, Ending, Handover, HandoverEvent, Operator};
use crate::adoption::{Adoption, Results};
use crate::journal::{Journal, JournalStep};
use crate::phases;
use crate::preflight::Survey;
use crate::reading::Reading;
use crate::wave::Wave;

impl Handover<'_> {
    pub(super) async fn adopt(
        &self,
        wave: &Wave,
        destination: &Destination<'_>,
        grounds: &Grounds<'_>,
        folder: &Folder,
        operator: &mut dyn Operator,
    ) -> Result<Ending> {
        let Destination { cluster, installation, survey } = destination;
        let mut ledger = folder.ledger.clone();
        let (journal, earlier) = Journal::open(self.lock)?;
        let (readings, late) =
            remember(wave, survey, grounds, &journal, earlier.unfinished(&ledger))?;
        if late > 0 {
            let warning = format!(
                "{late} object(s) were in the cluster already, and there is no reading from before. A change shows only if the state knows the field."
            );
            operator.hear(HandoverEvent::Warning(&warning), &ledger)?;
        }
        // From here on the files are the user's, even if this run is killed. What a GitOps tool has
        // applied is recorded although it is held back, so that `rollback` knows of it.
        for (position, member) in wave.members.iter().enumerate() {
            if wave.is_going(position) || (!self.applies() && survey.holds(member)) {
                phases::mark_applied(&mut ledger, member, &cluster.server, !self.applies());
            }
        }
        // A GitOps tool must find the namespaces there before it applies anything.
        let mut remarks = restate_namespaces(self.root, folder, &mut ledger)?;
        remarks.extend(setup::refresh(self.root, self.catalog)?);
        for remark in &remarks {
            operator.hear(HandoverEvent::Remark(remark), &ledger)?;
        }

        let cloud = grounds.cloud.as_ref().map(|cloud| (cloud, &readings));
        let adoption =
            Adoption { cluster, installation, journal: &journal, settings: &self.options, cloud };
        operator.hear(HandoverEvent::Started(wave), &ledger)?;
        let results = adoption
            .run(wave, |member, problem| operator.hear_of_object(member, problem, &ledger))
            .await;

        self.record(&results, wave, survey, &mut ledger);
        restate_namespaces(self.root, folder, &mut ledger)?;
        setup::refresh(self.root, self.catalog)?;
        let was_compared = cloud.is_some();
        operator
            .hear(HandoverEvent::Finished { wave, results: &results, was_compared }, &ledger)?;
        Ok(Ending::Ran { is_whole: results.adopted.len() == wave.members.len() })
    }

    fn record(&self, results: &Results, wave: &Wave, survey: &Survey, ledger: &mut Ledger) {
        for (position, member) in wave.going() {
            if results.adopted.contains(&position) {
                member.resources().for_each(|it| ledger.set_phase(it, Phase::Adopted));
            } else if self.applies() && !survey.holds(member) && !results.sent.contains(&position) {
                member.resources().for_each(|it| ledger.set_phase(it, Phase::Generated));
            }
        }
    }
}

/// The reading to compare each resource with. Once its object exists, an earlier run's holds.
/// Also counts the objects that exist without one.
fn remember(
    wave: &Wave,
    survey: &Survey,
    grounds: &Grounds,
    journal: &Journal,
    mut earlier: HashMap<String, Reading>,
) -> Result<(HashMap<String, Reading>, usize)> {
    let (mut readings, mut steps, mut late) = (HashMap::new(), Vec::new(), 0);
    for (_, member) in wave.going() {
        let Some(fresh) = grounds.readings.get(&member.resource) else { continue };
        let kept = earlier.remove(&member.resource).filter(|_| survey.holds(member));
        if kept.is_none() {
            late += usize::from(survey.holds(member));
            steps.push(JournalStep::Remember {
                resource: member.resource.clone(),
                before: fresh.clone(),
            });
        }
        readings.insert(member.resource.clone(), kept.unwrap_or_else(|| fresh.clone()));
    }
    journal.record(steps)?;
    Ok((readings, late))
}
