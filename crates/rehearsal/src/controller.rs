//! Config Connector's own programs, with a dummy credential and no way out but the proxy.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;

use super::api_server::ApiServer;
use super::tether::Tethered;

/// The kinds that the manager reads whichever objects it is given.
pub const KINDS_ALWAYS_READ: [&str; 4] =
    ["ConfigConnector", "ConfigConnectorContext", "Folder", "Project"];

const NAMESPACE: &str = "cnrm-system";
/// The webhook takes this port on every address, and has no flag for another.
const WEBHOOK: &str = "127.0.0.1:443";
const LONGEST_WEBHOOK_START: Duration = Duration::from_secs(600);

pub struct RunningController {
    manager: Tethered,
    webhook: Option<Tethered>,
    launch: ManagerLaunch,
}

struct ManagerLaunch {
    program: PathBuf,
    flags: Vec<String>,
    environment: Vec<(&'static str, String)>,
    folder: PathBuf,
}

impl ManagerLaunch {
    fn start(&self) -> Result<Tethered> {
        let flags: Vec<&str> = self.flags.iter().map(String::as_str).collect();
        Tethered::start(&self.program, &flags, &self.environment, &self.folder)
    }
}

impl RunningController {
    /// `proxy` is the environment that leads a program to the proxy.
    pub async fn start(
        manager: &Path,
        webhook: Option<&Path>,
        server: &ApiServer,
        proxy: &[(&'static str, String)],
        folder: &Path,
    ) -> Result<Self> {
        let credentials = std::path::absolute(folder.join("credentials.json"))?;
        let dummy = json!({
            "type": "authorized_user", "client_id": "none", "client_secret": "none", "refresh_token": "none",
        });
        std::fs::write(&credentials, dummy.to_string())?;
        let mut environment = proxy.to_vec();
        environment.extend([
            ("GOOGLE_APPLICATION_CREDENTIALS", credentials.display().to_string()),
            ("KUBECONFIG", server.controller_kubeconfig.display().to_string()),
            ("NAMESPACE", NAMESPACE.to_owned()),
        ]);
        server.create_namespace(NAMESPACE).await?;
        let start = |program| Tethered::start(program, &[], &environment, folder);
        let mut webhook = webhook.map(start).transpose()?;
        let [metrics] = super::free_ports()?;
        let metrics = format!("--prometheus-scrape-endpoint=127.0.0.1:{metrics}");
        let flags = [&metrics, "--metrics-bind-address=0", "--qps=500", "--burst=1000"];
        let launch = ManagerLaunch {
            program: manager.to_owned(),
            flags: flags.map(str::to_owned).into(),
            environment,
            folder: folder.to_owned(),
        };
        let manager = launch.start()?;
        let began = Instant::now();
        while let Some(webhook) = &mut webhook
            && tokio::net::TcpStream::connect(WEBHOOK).await.is_err()
        {
            webhook.check()?;
            ensure!(began.elapsed() < LONGEST_WEBHOOK_START, "the webhook does not listen");
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Ok(Self { manager, webhook, launch })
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
