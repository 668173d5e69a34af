//! Applies a wave in dependency order, waits for each object, and reads GCP again.

use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use futures::StreamExt;
use futures::stream::{self, FuturesUnordered};
use serde_json::Value;
use tf2kcc_core::graph::Schedule;
use wildmatch::WildMatch;

use super::cloud::Cloud;
use super::cluster::{Cluster, Served};
use super::installation::Installation;
use super::journal::{Journal, JournalStep};
use super::object::first_difference;
use super::preflight::Applier;
use super::problem::Problem;
use super::readiness::Readiness;
use super::reading::Reading;
use super::wave::{Wave, WaveMember};
use super::{OWN_MANAGER, READS_AT_ONCE, pauses, succession};

#[derive(Clone)]
pub struct AdoptionOptions {
    pub applier: Applier,
    pub field_manager: String,
    pub parallelism: usize,
    /// For one object or, where a GitOps tool applies, for the whole wave.
    pub timeout: Duration,
    pub keep_going: bool,
    /// Patterns for paths in the API's answers.
    pub ignored_changes: Vec<WildMatch>,
}

/// Positions in the wave. A member that is neither adopted nor failed was not started.
#[derive(Debug, Default)]
pub struct Results {
    pub adopted: BTreeSet<usize>,
    pub failed: BTreeSet<usize>,
    /// Those that may be in the cluster now.
    pub sent: BTreeSet<usize>,
}

pub struct Adoption<'a> {
    pub cluster: &'a Cluster,
    pub installation: &'a Installation,
    pub journal: &'a Journal,
    pub settings: &'a AdoptionOptions,
    /// With each resource's reading from before, unless the user has waived GCP.
    pub cloud: Option<(&'a Cloud<'a>, &'a HashMap<String, Reading>)>,
}

/// The members that the API server refuses in a strict dry run.
pub async fn dry_run(
    cluster: &Cluster,
    installation: &Installation,
    wave: &Wave,
    manager: &str,
) -> Vec<(usize, Problem)> {
    let refusal = async |(position, member): (usize, &WaveMember)| {
        let served = installation.served.get(&member.object_type)?;
        let error = cluster.apply(served, &member.manifest, manager, true).await.err()?;
        Some((position, error.context("the dry run failed").into()))
    };
    stream::iter(wave.going())
        .map(refusal)
        .buffered(READS_AT_ONCE)
        .filter_map(std::future::ready)
        .collect()
        .await
}

impl Adoption<'_> {
    /// After a failure, what has been started is seen through.
    pub async fn run(
        &self,
        wave: &Wave,
        on_done: impl Fn(&WaveMember, Option<&Problem>),
    ) -> Results {
        let applies = self.settings.applier == Applier::Tf2kcc;
        let began = Instant::now();
        let mut schedule = Schedule::new(&wave.dependencies);
        let mut running = FuturesUnordered::new();
        let mut results = Results::default();
        loop {
            let stopped = applies && !self.settings.keep_going && !results.failed.is_empty();
            while !stopped && running.len() < self.settings.parallelism {
                let Some(position) = schedule.take() else { break };
                if wave.is_going(position) {
                    let since = if applies { Instant::now() } else { began };
                    running.push(async move {
                        let member = &wave.members[position];
                        match self.confirm_as_verified(member).await {
                            Ok(()) => (position, true, self.adopt(member, since).await),
                            Err(problem) => (position, false, Err(problem)),
                        }
                    });
                }
            }
            let Some((position, was_sent, result)) = running.next().await else { return results };
            on_done(&wave.members[position], result.as_ref().err());
            results.sent.extend(was_sent.then_some(position));
            if result.is_ok() {
                schedule.succeed(position);
                results.adopted.insert(position);
            } else {
                results.failed.insert(position);
            }
        }
    }

    async fn adopt(&self, member: &WaveMember, since: Instant) -> Result<(), Problem> {
        let served = &self.installation.served[&member.object_type];
        let resource = || member.resource.clone();
        let (applies, manager) =
            (self.settings.applier == Applier::Tf2kcc, &self.settings.field_manager);
        if applies {
            self.journal.record([JournalStep::Apply { resource: resource() }])?;
            if member.applied_before {
                succession::take_back(self.cluster, served, &member.name, manager).await?;
            }
            let applied = self.cluster.apply(served, &member.manifest, manager, false).await;
            applied.map_err(|error| error.context("cannot apply it"))?;
        }
        self.journal.record([JournalStep::Check { resource: resource() }])?;
        let readiness = self.wait(served, member, since).await;
        // Also after a failure, since the team's own tool may be what mends it.
        let passed_on = match applies && manager == OWN_MANAGER {
            true => succession::pass_on(self.cluster, served, &member.name).await,
            false => Ok(()),
        };
        readiness?;
        passed_on.context("cannot leave its fields to the tool that applies it next")?;
        self.confirm_unchanged(member).await?;
        Ok(self.journal.record([JournalStep::Adopt { resource: resource() }])?)
    }

    async fn wait(
        &self,
        served: &Served,
        member: &WaveMember,
        since: Instant,
    ) -> Result<(), Problem> {
        let mut pauses = pauses();
        loop {
            let live = self.cluster.get_object(served, &member.name).await?;
            let describe = format!("`kubectl describe {}`", member.name.kubectl_arguments());
            match progress(member, live.as_ref(), self.settings.applier) {
                Readiness::Ready => return Ok(()),
                Readiness::Failed(said) => {
                    let hint = format!(
                        "fix the cause, watch {describe} until it is Ready, then run the command again; or use `tf2kcc rollback`"
                    );
                    return Err(Problem::new(said, hint));
                }
                Readiness::Pending(awaited) if since.elapsed() >= self.settings.timeout => {
                    return Err(Problem::new(
                        format!("it is not Ready after {:?}: {awaited}", self.settings.timeout),
                        format!(
                            "see {describe}; run the command again to go on waiting, with a longer --timeout"
                        ),
                    ));
                }
                Readiness::Pending(_) => {
                    tokio::time::sleep(pauses.next().unwrap_or_default()).await
                }
            }
        }
    }

    /// Waves take long, and the controller would silently undo a change made since the verification.
    async fn confirm_as_verified(&self, member: &WaveMember) -> Result<(), Problem> {
        if self.settings.applier == Applier::GitOps {
            return Ok(());
        }
        let Some(changes) = self.changes(member).await? else { return Ok(()) };
        Err(Problem::new(
            format!(
                "it has changed in GCP since it was verified, so it was not applied: {changes}"
            ),
            "run the command again, which verifies it anew; name a harmless change with --ignore-change",
        ))
    }

    async fn confirm_unchanged(&self, member: &WaveMember) -> Result<(), Problem> {
        let Some(changes) = self.changes(member).await? else { return Ok(()) };
        Err(Problem::new(
            format!("it is Ready, but it has changed in GCP: {changes}"),
            "give it back with `tf2kcc rollback` and see `terraform plan`; name a harmless change with --ignore-change",
        ))
    }

    async fn changes(&self, member: &WaveMember) -> Result<Option<String>> {
        let Some((cloud, readings)) = self.cloud else { return Ok(None) };
        let now = cloud.read(member).await.context("cannot read it from GCP")?;
        let changes =
            now.changes_since(&readings[&member.resource], &self.settings.ignored_changes);
        Ok((!changes.is_empty()).then(|| changes.join(", ")))
    }
}

/// A status counts only for the object that was verified.
fn progress(member: &WaveMember, live: Option<&Value>, applier: Applier) -> Readiness {
    let not_yet = if applier == Applier::GitOps { Readiness::Pending } else { Readiness::Failed };
    let Some(live) = live else { return not_yet("the object is not in the cluster".into()) };
    match first_difference(&member.manifest, live) {
        Some(field) => {
            not_yet(format!("the object in the cluster differs from its manifest at {field}"))
        }
        None => Readiness::of(live),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::wave::tests::member;

    #[test]
    fn a_ready_object_that_is_not_the_manifest_is_not_adopted() {
        let member = member("a", &[]);
        let mut live = member.manifest.clone();
        live["metadata"]["generation"] = 1.into();
        live["status"] = json!({"observedGeneration": 1, "conditions": [{"type": "Ready", "status": "True", "reason": "UpToDate"}]});
        assert_eq!(progress(&member, Some(&live), Applier::GitOps), Readiness::Ready);
        live["spec"]["resourceID"] = "other".into();
        for live in [Some(&live), None] {
            assert!(matches!(progress(&member, live, Applier::GitOps), Readiness::Pending(_)));
            assert!(matches!(progress(&member, live, Applier::Tf2kcc), Readiness::Failed(_)));
        }
    }
}
