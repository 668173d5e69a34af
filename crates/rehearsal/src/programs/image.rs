//! One program out of a container image. The client checks each manifest and layer against its digest.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use oci_client::client::{ClientConfig, ClientProtocol, linux_amd64_resolver};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference};
use semver::Version;
use tf2kcc_core::hint::hinted;

use super::{Downloads, MEGABYTE, archive};

/// Where Config Connector's Dockerfiles put each program.
const DIRECTORY: &str = "/configconnector";
pub const LONGEST_SILENCE: Duration = Duration::from_secs(60);

pub struct Image(Reference);

impl Image {
    pub fn new(images: &str, name: &str, version: &Version) -> Result<Self> {
        let reference = format!("{}/{name}:{version}", images.trim_end_matches('/'));
        let hint = "give --images a host and a path, as in registry.example.com/cnrm";
        reference
            .parse()
            .map(Self)
            .map_err(|_| hinted(format!("{reference} is no name of an image"), hint))
    }

    pub async fn fetch(
        &self,
        program: &str,
        folder: &Path,
        downloads: &Downloads<'_>,
    ) -> Result<PathBuf> {
        let path = folder.join(program);
        if !path.exists() {
            self.pull(program, folder, downloads).await.map_err(|error| {
                hinted(
                    format!("cannot download {}: {error:#}", self.0),
                    "check the release's number and the network; name a mirror with --images, or your own program with --controller",
                )
            })?;
        }
        Ok(path)
    }

    async fn pull(&self, program: &str, folder: &Path, downloads: &Downloads<'_>) -> Result<()> {
        let is_local =
            ["127.0.0.1", "localhost"].map(Some).contains(&self.0.registry().split(':').next());
        let client = Client::try_from(ClientConfig {
            protocol: if is_local { ClientProtocol::Http } else { ClientProtocol::Https },
            platform_resolver: Some(Box::new(linux_amd64_resolver)),
            connect_timeout: Some(LONGEST_SILENCE),
            read_timeout: Some(LONGEST_SILENCE),
            ..ClientConfig::default()
        })?;
        let (manifest, digest) =
            client.pull_image_manifest(&self.0, &RegistryAuth::Anonymous).await?;
        let megabytes = |size: i64| usize::try_from(size).unwrap_or_default().div_ceil(MEGABYTE);
        let most: usize = manifest.layers.iter().map(|layer| megabytes(layer.size)).sum();
        let meter = (downloads.announce)(&format!(
            "`{program}` from {}@{digest}, at most {most} MB, into {}",
            self.0,
            folder.display()
        ));
        // The uppermost layer that has a file decides what it holds.
        for layer in manifest.layers.iter().rev() {
            meter.expect(megabytes(layer.size));
            let saved =
                archive::save(client.pull_blob_stream(&self.0, layer).await?, folder, &*meter)
                    .await?;
            archive::extract(saved, DIRECTORY, &[program], folder)?;
            if folder.join(program).exists() {
                return Ok(());
            }
        }
        bail!("it has no {DIRECTORY}/{program}")
    }
}
