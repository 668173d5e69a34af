//! The mock of GCP. `docs/conformance.md` says what its program must do.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};
use tf2kcc_rehearsal::proxy::Gateway;
use tf2kcc_rehearsal::tether::Tethered;

/// By a key of the mock's own.
pub type Resources = Map<String, Value>;

pub struct Mock {
    pub url: String,
    pub gateway: Gateway,
    client: reqwest::Client,
    _program: Tethered,
}

impl Mock {
    pub async fn start(program: &Path, folder: &Path) -> Result<Self> {
        let certificate = folder.join("mock.crt");
        let mut program =
            Tethered::start(&[], program, &[&certificate.to_string_lossy()], &[], folder)?;
        let url = loop {
            program.check()?;
            match program.read_log().lines().find(|line| line.starts_with("http://")) {
                Some(url) => break url.to_owned(),
                None => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        };
        let address =
            url.trim_start_matches("http://").parse().context("the mock printed no address")?;
        let gateway = Gateway::new(address, url.clone(), &certificate);
        Ok(Self {
            url,
            gateway,
            client: reqwest::Client::builder().no_proxy().build()?,
            _program: program,
        })
    }

    pub async fn create_project(&self, id: &str) -> Result<()> {
        let url = format!("{}/cloudresourcemanager.googleapis.com/v1/projects", self.url);
        self.client.post(url).json(&json!({"projectId": id})).send().await?.error_for_status()?;
        Ok(())
    }

    pub async fn resources(&self) -> Result<Resources> {
        Ok(self.client.get(format!("{}/resources", self.url)).send().await?.json().await?)
    }
}
