//! The part of a handover that changes things, and the journal and ledger entries around it.

use std::collections::HashMap;

use anyhow::Result;
use tf2kcc_cluster::adoption::{Adoption, Results};
use tf2kcc_cluster::journal::{Journal, JournalStep};
use tf2kcc_cluster::phases;
use tf2kcc_cluster::preflight::Survey;
use tf2kcc_cluster::reading::Reading;
use tf2kcc_cluster::wave::Wave;
use tf2kcc_core::model::ledger::{Ledger, Phase};

use super::evidence::Evidence;
use super::run::{Destination, Handover};
use super::summary;
use crate::cli::Status;

impl Handover<'_> {
    pub(super) fn adopt(
        &self,
        wave: &Wave,
        target: &Destination,
        evidence: &Evidence,
        mut ledger: Ledger,
    ) -> Result<Status> {
        let Destination { runtime, cluster, installation, survey } = target;
        let (journal, history) = Journal::open(self.context.lock)?;
        let readings = self.remember(wave, survey, evidence, &journal, history.readings)?;
        // From here on the files are the user's, even if this run is killed. What a GitOps tool has
        // applied is recorded although it is held back, so that `rollback` knows of it.
        for (position, member) in wave.members.iter().enumerate() {
            if wave.is_going(position) || (self.flags.no_apply && survey.holds(member)) {
                phases::mark_applied(&mut ledger, member, &cluster.server, self.flags.no_apply);
            }
        }
        ledger.save(self.context.root)?;

        let settings = self.flags.settings();
        let cloud = evidence.cloud.as_ref().map(|cloud| (cloud, &readings));
        let adoption =
            Adoption { cluster, installation, journal: &journal, settings: &settings, cloud };
        let progress =
            summary::AdoptionBar::new(wave, &ledger, settings.applier, self.context.console);
        let results =
            runtime.block_on(adoption.run(wave, |member, problem| progress.show(member, problem)));
        drop(progress);

        self.record(&results, wave, survey, &mut ledger);
        ledger.save(self.context.root)?;
        summary::results(&results, wave, &ledger, cloud.is_some(), self.context.console)?;
        Ok(if results.adopted.len() == wave.members.len() { Status::Fine } else { Status::Failed })
    }

    /// The reading to compare each resource with. Once its object exists, an earlier run's holds.
    fn remember(
        &self,
        wave: &Wave,
        survey: &Survey,
        evidence: &Evidence,
        journal: &Journal,
        mut earlier: HashMap<String, Reading>,
    ) -> Result<HashMap<String, Reading>> {
        let (mut readings, mut steps, mut late) = (HashMap::new(), Vec::new(), 0);
        for (_, member) in wave.going() {
            let Some(fresh) = evidence.readings.get(&member.resource) else { continue };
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
        if late > 0 {
            self.context.console.warning(format_args!(
                "{late} object(s) were in the cluster already, and there is no reading from before. A change shows only if the state knows the field."
            ));
        }
        journal.record(steps)?;
        Ok(readings)
    }

    fn record(&self, results: &Results, wave: &Wave, survey: &Survey, ledger: &mut Ledger) {
        for (position, member) in wave.going() {
            if results.adopted.contains(&position) {
                ledger.set_phase(&member.resource, Phase::Adopted);
            } else if !self.flags.no_apply
                && !survey.holds(member)
                && !results.sent.contains(&position)
            {
                ledger.set_phase(&member.resource, Phase::Generated);
            }
        }
    }
}
