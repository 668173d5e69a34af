//! `handover`: Config Connector adopts a wave.

use std::cell::RefCell;
use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;
use tf2kcc_cluster::adoption::AdoptionOptions;
use tf2kcc_cluster::handover::{Ending, Handover, HandoverEvent, Operator, RehearsalPolicy};
use tf2kcc_cluster::object::ObjectName;
use tf2kcc_cluster::problem::Problem;
use tf2kcc_cluster::wave::{Wave, WaveMember};
use tf2kcc_core::model::ledger::{Ledger, Phase, Record};
use tf2kcc_core::model::rehearsal::RehearsalOutcome;
use tf2kcc_core::model::source::Source;
use tf2kcc_terraform::ReleaseSettings;

use crate::code::forecast::WaveCode;
use crate::criteria::Criteria;
use crate::footing::Footing;
use crate::project::runtime;
use crate::release::ReleaseOptions;
use crate::{ClusterChoice, Project};

pub struct HandoverRequest {
    pub adoption: AdoptionOptions,
    pub cluster: ClusterChoice,
    /// For objects that state none.
    pub namespace: Option<String>,
    pub is_dry_run: bool,
    pub is_confirmed: bool,
    pub reads_gcp: bool,
    pub allows_unreleasable: bool,
    pub accepted_rehearsals: Vec<RehearsalOutcome>,
    /// As far as those of the release that will follow are known.
    pub release: ReleaseOptions,
}

pub trait HandoverListener {
    fn hear(&mut self, event: HandoverEvent, ledger: &Ledger) -> Result<()>;
    /// One object is adopted, or has failed.
    fn hear_of_object(&self, member: &WaveMember, problem: Option<&Problem>, ledger: &Ledger);
}

#[derive(Serialize)]
pub struct HandoverOutcome {
    #[serde(flatten)]
    pub ending: Ending,
    pub objects: Vec<ObjectOutcome>,
    /// Whether a state still has something that is adopted.
    pub awaits_release: bool,
}

#[derive(Serialize)]
pub struct ObjectOutcome {
    #[serde(flatten)]
    name: ObjectName,
    outcome: ObjectFate,
    problems: Vec<Problem>,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
enum ObjectFate {
    NotStarted,
    HeldBack,
    Adopted,
    Failed,
}

pub fn hand_over(
    project: &Project,
    footing: &mut Footing,
    request: HandoverRequest,
    listener: &mut dyn HandoverListener,
) -> Result<HandoverOutcome> {
    let (sources, Criteria { catalog, settings }) = (footing.sources.take(), &footing.criteria);
    let handover = Handover {
        root: project.root()?,
        lock: &footing.lock,
        catalog,
        settings,
        options: request.adoption.clone(),
        rehearsals: RehearsalPolicy {
            is_required: project.config.require_rehearsal,
            accepted: request.accepted_rehearsals.clone(),
        },
        namespace: request.namespace.as_deref(),
        stated_version: project.stated_version(),
        dry_run: request.is_dry_run,
    };
    let runtime = runtime()?;
    let cluster = runtime.block_on(request.cluster.connect())?;
    let (criteria, request, objects) = (&footing.criteria, &request, RefCell::default());
    let mut steward =
        Steward { project, criteria, request, listener, sources, code: None, objects };
    let ending = handover.run(&runtime, &cluster, &mut steward)?;
    let awaits_release = |record: &Record| {
        record.phase == Phase::Adopted && record.owners.iter().any(|owner| owner.id.is_some())
    };
    Ok(HandoverOutcome {
        ending,
        objects: steward.objects.into_inner().into_values().collect(),
        awaits_release: project.ledger()?.resources.values().any(awaits_release),
    })
}

/// Gives the handover what it asks for, and notes what becomes of each object.
struct Steward<'a> {
    project: &'a Project<'a>,
    criteria: &'a Criteria,
    request: &'a HandoverRequest,
    listener: &'a mut dyn HandoverListener,
    /// Those that the run has read already.
    sources: Option<Vec<Source>>,
    /// Once the sources are read, unless it is waived.
    code: Option<WaveCode>,
    objects: RefCell<BTreeMap<ObjectName, ObjectOutcome>>,
}

impl Steward<'_> {
    fn note(&self, member: &WaveMember, outcome: ObjectFate, problems: Vec<Problem>) {
        let name = member.name.clone();
        self.objects.borrow_mut().insert(name.clone(), ObjectOutcome { name, outcome, problems });
    }

    fn release_settings(&self) -> Result<ReleaseSettings> {
        let directory = self.project.sole_terraform_dir().unwrap_or(".".as_ref());
        self.request.release.settings(self.project, directory)
    }
}

impl Operator for Steward<'_> {
    fn sources(&mut self, wave: &Wave, ledger: &Ledger) -> Result<Vec<Source>> {
        let (project, catalog) = (self.project, &self.criteria.catalog);
        let load =
            || project.load(&project.given_or_recorded(wave.owners(ledger), ledger)?, catalog);
        let sources = self.sources.take().map_or_else(load, Ok)?;
        if !self.request.allows_unreleasable {
            self.code = Some(WaveCode::new(
                project,
                &sources,
                (wave, ledger),
                (self.release_settings()?, catalog),
            )?);
        }
        Ok(sources)
    }

    fn unreleasable(&mut self, wave: &Wave, ledger: &Ledger) -> Vec<(usize, Problem)> {
        self.code
            .as_mut()
            .map(|it| it.problems(wave, ledger, self.project.audience))
            .unwrap_or_default()
    }

    fn gcp(&self) -> Result<Option<tf2kcc_gcp::Client>> {
        self.request.reads_gcp.then(|| self.project.options.sources.client()).transpose()
    }

    fn consents(&self, objects: usize, server: &str) -> Result<bool> {
        let question = format!("Apply {objects} object(s) to {server}?");
        Ok(self.request.is_confirmed || self.project.audience.consents(&question)?)
    }

    fn hear(&mut self, event: HandoverEvent, ledger: &Ledger) -> Result<()> {
        if let HandoverEvent::Checked(wave) = event {
            wave.members.iter().for_each(|it| self.note(it, ObjectFate::NotStarted, Vec::new()));
            wave.held_back()
                .for_each(|(it, why)| self.note(it, ObjectFate::HeldBack, why.to_vec()));
        }
        self.listener.hear(event, ledger)
    }

    fn hear_of_object(&self, member: &WaveMember, problem: Option<&Problem>, ledger: &Ledger) {
        let fate = if problem.is_some() { ObjectFate::Failed } else { ObjectFate::Adopted };
        self.note(member, fate, Vec::from_iter(problem.cloned()));
        self.listener.hear_of_object(member, problem, ledger);
    }
}
