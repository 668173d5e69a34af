//! Sets up a rehearsal, for `rehearse` and `diff --rehearse`: its programs, CRDs and namespaces.

use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use semver::Version;
use serde_json::Value;
use tf2kcc_catalog::Catalog;
use tf2kcc_cluster::cluster::Cluster;
use tf2kcc_cluster::installation::Installation;
use tf2kcc_core::hint::hinted;
use tf2kcc_rehearsal::cast::Cast;
use tf2kcc_rehearsal::programs::{ControllerChoice, Downloads, Programs};
pub use tf2kcc_rehearsal::programs::{Envtest, OFFICIAL_IMAGES};
use tf2kcc_rehearsal::redaction::Redactor;
use tf2kcc_rehearsal::stage::{Acts, Stage};
use tf2kcc_rehearsal::surroundings::Surroundings;
use tf2kcc_rehearsal::{definitions, enclosure};
use tokio::runtime::Runtime;

use crate::project::runtime;
use crate::{ClusterChoice, Project};

pub struct StagingRequest {
    pub controller: Option<PathBuf>,
    pub images: String,
    pub envtest: Envtest,
    pub reads_secrets: bool,
    pub patience: Duration,
    /// Whether the current context's cluster is read even if it is not named.
    pub takes_cluster_crds: bool,
    pub cluster: ClusterChoice,
}

pub(crate) struct Staging<'a> {
    project: &'a Project<'a>,
    request: &'a StagingRequest,
    runtime: Runtime,
    cluster: Option<Cluster>,
    programs: Programs,
}

pub(crate) struct Staged {
    pub acts: Acts,
    /// Whether it had the webhook and the real CRDs.
    pub sees_refusals: bool,
}

impl<'a> Staging<'a> {
    pub fn new(project: &'a Project<'a>, request: &'a StagingRequest) -> Result<Self> {
        let (runtime, audience) = (runtime()?, project.audience);
        let has_cluster = request.takes_cluster_crds || request.cluster.is_named();
        let cluster =
            has_cluster.then(|| runtime.block_on(request.cluster.connect())).transpose()?;
        let configured = project.config.controller.as_ref().map(|it| project.config.path(it));
        // A flag outranks the settings file, so that another release can be tried.
        let choice = match (&request.controller, &project.options.kcc_version, configured) {
            (Some(given), ..) => ControllerChoice::Given(given.clone()),
            (None, None, Some(configured)) => ControllerChoice::Given(configured),
            (None, Some(version), _) => ControllerChoice::Release(version.clone()),
            (None, None, None) => ControllerChoice::Release(
                runtime.block_on(release_in_use(project, cluster.as_ref()))?,
            ),
        };
        let announce = |what: &str| {
            audience.remark(&format!("Downloading {what}."));
            audience.meter("Downloading (MB)")
        };
        let downloads =
            Downloads { images: &request.images, envtest: &request.envtest, announce: &announce };
        let programs = runtime.block_on(Programs::gather(&choice, &downloads))?;
        match (&programs.encloser, &programs.webhook) {
            (None, _) => audience.remark("The webhook does not run, since `unshare --user --net` or `ip` fails here. Rehearsals on this machine take turns."),
            (_, None) => audience.remark("The webhook does not run, since there is no `webhook` beside the controller."),
            _ => {}
        }
        Ok(Self { project, request, runtime, cluster, programs })
    }

    /// `beside` has the Namespaces and settings of the manifests' own tree. A cluster's replace them.
    pub fn perform(
        &self,
        cast: &Cast,
        beside: &[Value],
        catalog: &Catalog,
        redactor: &Arc<Redactor>,
    ) -> Result<Staged> {
        let Self { project, request, runtime, cluster, programs } = self;
        let (kinds, mut surroundings) = (cast.kinds(), Surroundings::default());
        surroundings.add(beside);
        if let Some(cluster) = cluster {
            runtime.block_on(surroundings.add_those_of(cluster, cast.namespaces()))?;
        }
        let own = match cluster.as_ref().filter(|_| project.options.crds.is_none()) {
            Some(cluster) => Some(runtime.block_on(definitions::in_cluster(cluster, &kinds))?),
            None => project.crd_documents()?,
        };
        if own.is_none() {
            project
                .audience
                .remark("The CRDs are made from the catalog. --crds or --context gives your own.");
        }
        let meter = project.audience.meter("Rehearsing");
        let stage = Stage {
            programs,
            surroundings: &surroundings,
            client: project.options.sources.client()?,
            reads_secrets: request.reads_secrets,
            patience: request.patience,
            redactor: redactor.clone(),
            meter: &*meter,
        };
        let acts = runtime.block_on(
            stage.rehearse(cast, &definitions::of_kinds(&kinds, own.as_deref(), catalog)),
        )?;
        Ok(Staged { acts, sees_refusals: own.is_some() && programs.webhook.is_some() })
    }
}

async fn release_in_use(project: &Project<'_>, cluster: Option<&Cluster>) -> Result<Version> {
    let installed = match cluster {
        Some(cluster) => Installation::release_of(cluster).await?,
        None => None,
    };
    installed.or(project.stated_version().cloned()).ok_or_else(|| {
        hinted(
            "a rehearsal must know your release of Config Connector",
            "give --kcc-version or --context, and tf2kcc downloads it; or name your own `manager` with --controller",
        )
    })
}

/// Gives the program's exit status.
pub fn run_enclosed(ports: &[u16], is_webhook: bool, program: Command) -> Result<i32> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(enclosure::run_inside(ports, is_webhook, program))
}
