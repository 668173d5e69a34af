//! Config Connector's own programs, with a dummy credential and no way out but the proxy.

use std::path::Path;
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
        let start = |program, flags: &[&str]| Tethered::start(program, flags, &environment, folder);
        let mut webhook = webhook.map(|program| start(program, &[])).transpose()?;
        let [metrics] = super::free_ports()?;
        let metrics = format!("--prometheus-scrape-endpoint=127.0.0.1:{metrics}");
        let flags = [&metrics, "--metrics-bind-address=0", "--qps=500", "--burst=1000"];
        let manager = start(manager, &flags)?;
        let began = Instant::now();
        while let Some(webhook) = &mut webhook
            && tokio::net::TcpStream::connect(WEBHOOK).await.is_err()
        {
            webhook.check()?;
            ensure!(began.elapsed() < LONGEST_WEBHOOK_START, "the webhook does not listen");
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Ok(Self { manager, webhook })
    }

    pub fn log(&self) -> &Path {
        self.manager.log()
    }

    /// Fails if one of its programs has ended.
    pub fn check(&mut self) -> Result<()> {
        self.webhook.iter_mut().chain([&mut self.manager]).try_for_each(Tethered::check)
    }
}
