//! Config Connector's own programs, with a dummy credential and no way out but the proxy.

use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::api_server::ApiServer;
use super::enclosure::{self, Enclosure};
use super::programs::Programs;
use super::proxy::Gateway;
use super::tether::Tethered;

/// The kinds that the manager reads whichever objects it is given.
pub const KINDS_ALWAYS_READ: [&str; 4] =
    ["ConfigConnector", "ConfigConnectorContext", "Folder", "Project"];

/// In a checkout of Config Connector.
pub const CRD_FOLDERS: [&str; 2] = ["config/crds/resources", "operator/config/crd/bases"];

const NAMESPACE: &str = "cnrm-system";
const LONGEST_WEBHOOK_START: Duration = Duration::from_secs(600);

pub struct RunningController {
    manager: Tethered,
    webhook: Option<Tethered>,
    launch: ManagerLaunch,
    _enclosure: Option<Enclosure>,
    _turn: Option<File>,
}

struct ManagerLaunch {
    launcher: Vec<OsString>,
    program: PathBuf,
    flags: Vec<String>,
    environment: Vec<(&'static str, String)>,
    folder: PathBuf,
}

impl ManagerLaunch {
    fn start(&self) -> Result<Tethered> {
        let flags: Vec<&str> = self.flags.iter().map(String::as_str).collect();
        Tethered::start(&self.launcher, &self.program, &flags, &self.environment, &self.folder)
    }
}

impl RunningController {
    pub async fn start(
        programs: &Programs,
        server: &ApiServer,
        gateway: &Gateway,
        folder: &Path,
    ) -> Result<Self> {
        let credentials = std::path::absolute(folder.join("credentials.json"))?;
        let dummy = json!({
            "type": "authorized_user", "client_id": "none", "client_secret": "none", "refresh_token": "none",
        });
        std::fs::write(&credentials, dummy.to_string())?;
        let mut environment = gateway.environment.clone();
        environment.extend([
            ("GOOGLE_APPLICATION_CREDENTIALS", credentials.display().to_string()),
            ("KUBECONFIG", server.controller_kubeconfig.display().to_string()),
            ("NAMESPACE", NAMESPACE.to_owned()),
        ]);
        server.create_namespace(NAMESPACE, &json!({})).await?;
        let open = |tf2kcc| Enclosure::open(tf2kcc, &[server.port, gateway.port], folder);
        let enclosure = programs.encloser.as_deref().map(open).transpose()?;
        let turn = enclosure.is_none().then(take_turn).transpose()?;
        let launcher =
            |is_webhook| enclosure.as_ref().map(|it| it.launcher(is_webhook)).unwrap_or_default();
        let start = |program| Tethered::start(&launcher(true), program, &[], &environment, folder);
        let mut webhook = programs.webhook.as_deref().map(start).transpose()?;
        let [metrics] = super::free_ports()?;
        let metrics = format!("--prometheus-scrape-endpoint=127.0.0.1:{metrics}");
        let flags = [&metrics, "--metrics-bind-address=0", "--qps=500", "--burst=1000"];
        let launch = ManagerLaunch {
            launcher: launcher(false),
            program: programs.manager.clone(),
            flags: flags.map(str::to_owned).into(),
            environment,
            folder: folder.to_owned(),
        };
        let manager = launch.start()?;
        let began = Instant::now();
        while let Some(webhook) = &mut webhook
            && !enclosure::webhook_listens(folder).await
        {
            webhook.check()?;
            ensure!(began.elapsed() < LONGEST_WEBHOOK_START, "the webhook does not listen");
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Ok(Self { manager, webhook, launch, _enclosure: enclosure, _turn: turn })
    }

    pub fn read_log(&self) -> String {
        self.manager.read_log()
    }

    pub fn last_words(&self) -> String {
        self.manager.last_words()
    }

    /// Fails if one of its programs has ended. A release that lacks a flag is started without it.
    pub fn check(&mut self) -> Result<()> {
        self.webhook.iter_mut().try_for_each(Tethered::check)?;
        let Err(ending) = self.manager.check() else { return Ok(()) };
        let log = self.read_log();
        let is_unknown = |flag: &String| {
            log.contains(&format!("unknown flag: {}", flag.split('=').next().unwrap_or_default()))
        };
        let position = self.launch.flags.iter().position(is_unknown).ok_or(ending)?;
        self.launch.flags.remove(position);
        self.manager = self.launch.start()?;
        Ok(())
    }
}

/// Without a namespace of its own, only one manager can have its port at a time.
fn take_turn() -> Result<File> {
    let path = std::env::temp_dir().join("tf2kcc-rehearsal.lock");
    let file = File::open(&path).or_else(|_| File::create(&path));
    let locked = file.and_then(|file| tokio::task::block_in_place(|| file.lock()).map(|()| file));
    locked.with_context(|| format!("cannot lock {}", path.display()))
}
