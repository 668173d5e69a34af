//! A mock, and a cluster whose real controller writes to it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};
use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::value::elements;
use tf2kcc_cluster::object::ObjectName;
use tf2kcc_rehearsal::api_server::{ApiServer, Plurals, definitions_in};
use tf2kcc_rehearsal::controller::{CRD_FOLDERS, KINDS_ALWAYS_READ, RunningController};
use tf2kcc_rehearsal::programs::Programs;
use tf2kcc_rehearsal::settling;
use tf2kcc_rehearsal::tether::Scratch;
use tokio::task::JoinSet;

use crate::JourneyArgs;
use crate::mock::Mock;

const DEFENDER: &str = "cnrm.cloud.google.com/deletion-defender";

pub struct Rig {
    pub controller: RunningController,
    pub server: ApiServer,
    pub mock: Mock,
    pub plurals: Plurals,
    pub kubeconfig: PathBuf,
    pub tf2kcc: PathBuf,
    definitions: BTreeMap<String, String>,
    _scratch: Scratch,
}

impl Rig {
    pub async fn start(args: &JourneyArgs, job: usize) -> Result<Self> {
        let scratch = Scratch::new()?;
        let logs = std::path::absolute(args.checkout.join(format!("target/journey/job-{job}")))?;
        std::fs::create_dir_all(&logs)?;
        let mock = Mock::start(&args.mock, &logs).await?;
        let (manager, webhook) = Programs::given(&args.controller)?;
        let tf2kcc = std::env::current_exe()?.with_file_name("tf2kcc");
        let programs =
            Programs { manager, webhook, servers: PathBuf::new(), encloser: Some(tf2kcc.clone()) };
        let server = ApiServer::start(&programs.servers, scratch.path(), "").await?;
        let definitions = definitions_in(&CRD_FOLDERS.map(|folder| args.kcc.join(folder)))?;
        let plurals =
            server.install(KINDS_ALWAYS_READ.map(|kind| definitions[kind].clone()).into()).await?;
        let controller =
            RunningController::start(&programs, &server, &mock.gateway, scratch.path()).await?;
        let version = Catalog::load(None).kcc_version().to_string();
        server
            .create_namespace("cnrm-system", &json!({"cnrm.cloud.google.com/version": version}))
            .await?;
        let kubeconfig = scratch.path().join("administrator");
        Ok(Self {
            controller,
            server,
            mock,
            plurals,
            kubeconfig,
            tf2kcc,
            definitions,
            _scratch: scratch,
        })
    }

    /// Makes the cluster ready for objects of these kinds in a new namespace.
    pub async fn admit(&mut self, namespace: &str, kinds: BTreeSet<&str>) -> Result<()> {
        let new = kinds.into_iter().filter(|kind| !self.plurals.contains_key(*kind));
        let new = new.filter_map(|kind| self.definitions.get(kind).cloned()).collect();
        self.plurals.extend(self.server.install(new).await?);
        self.server.create_namespace(namespace, &json!({})).await
    }

    /// Stands in for Config Connector's deletion defender, which lets an object go unless its CRD
    /// is being deleted. It works until the set is dropped.
    pub fn let_go(&self, objects: &[Value]) -> JoinSet<()> {
        let mut tasks = JoinSet::new();
        for object in objects {
            let (served, name) = (settling::served(&self.plurals, object), ObjectName::of(object));
            let cluster = self.server.cluster.clone();
            tasks.spawn(async move {
                while let Ok(Some(live)) = cluster.get_object(&served, &name).await {
                    let metadata = &live["metadata"];
                    if !metadata["deletionTimestamp"].is_null() {
                        let finalizers = elements(&metadata["finalizers"]).iter();
                        let others = Vec::from_iter(finalizers.filter(|it| *it != DEFENDER));
                        let version = &metadata["resourceVersion"];
                        let patch =
                            json!({"metadata": {"finalizers": others, "resourceVersion": version}});
                        let _ = cluster.merge(&served, &name, &patch).await;
                    }
                    tokio::time::sleep(Duration::from_millis(500)).await;
                }
            });
        }
        tasks
    }
}
