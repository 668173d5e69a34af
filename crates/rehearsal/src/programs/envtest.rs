//! `etcd` and `kube-apiserver`, as Kubernetes' controller-tools publishes them for tests.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Result, ensure};
use futures::TryStreamExt;
use sha2::{Digest, Sha512};
use tf2kcc_core::hint::hinted;

use super::image::LONGEST_SILENCE;
use super::{Downloads, MEGABYTE, SERVERS, archive};

/// Both are in `envtest-releases.yaml` of that project.
const URL: &str = "https://github.com/kubernetes-sigs/controller-tools/releases/download/envtest-v1.34.1/envtest-v1.34.1-linux-amd64.tar.gz";
const SHA512: &str = "c5e7c237ae18a8c65d0df1214b864ecd19aa9ff4f1383dbd477c202546d778c0f74efe15750ec38f57d8de26ba17cd62f404446cdd3c975399a5d4589de35cdd";
const DIRECTORY: &str = "/controller-tools/envtest";

#[derive(Clone)]
pub struct Envtest {
    url: String,
    sha512: String,
}

impl Default for Envtest {
    fn default() -> Self {
        Self { url: URL.into(), sha512: SHA512.into() }
    }
}

/// `URL` for a mirror of the usual archive, and `URL#SHA512` for any other.
impl FromStr for Envtest {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (url, sha512) = text.split_once('#').unwrap_or((text, SHA512));
        let is_digest =
            sha512.len() == SHA512.len() && sha512.bytes().all(|it| it.is_ascii_hexdigit());
        is_digest
            .then(|| Self { url: url.into(), sha512: sha512.to_lowercase() })
            .ok_or("what follows # must be a SHA-512, as `sha512sum` prints it")
    }
}

impl Envtest {
    pub(super) fn is_chosen(&self) -> bool {
        self.url != URL
    }

    /// Gives the folder that has both programs.
    pub(super) async fn fetch(&self, cache: &Path, downloads: &Downloads<'_>) -> Result<PathBuf> {
        let folder = cache.join(format!("envtest-{}", &self.sha512[..16]));
        if !has_both(&folder) {
            self.download(&folder, downloads).await.map_err(|error| {
                hinted(
                    format!("cannot download {}: {error:#}", self.url),
                    "check the network; name a mirror with --envtest, or put etcd and kube-apiserver on the PATH",
                )
            })?;
        }
        Ok(folder)
    }

    async fn download(&self, folder: &Path, downloads: &Downloads<'_>) -> Result<()> {
        let meter = (downloads.announce)(&format!(
            "`etcd` and `kube-apiserver` from {}, into {}",
            self.url,
            folder.display()
        ));
        let client = reqwest::Client::builder()
            .connect_timeout(LONGEST_SILENCE)
            .read_timeout(LONGEST_SILENCE)
            .build()?;
        let response = client.get(&self.url).send().await?.error_for_status()?;
        meter.expect(response.content_length().unwrap_or_default() as usize / MEGABYTE);
        let mut hasher = Sha512::new();
        let saved = archive::save(
            response.bytes_stream().inspect_ok(|chunk| hasher.update(chunk)),
            folder,
            &*meter,
        )
        .await?;
        let digest = String::from_iter(hasher.finalize().iter().map(|byte| format!("{byte:02x}")));
        ensure!(digest == self.sha512, "its digest is {digest}, and should be {}", self.sha512);
        archive::extract(saved, DIRECTORY, &SERVERS, folder)?;
        ensure!(has_both(folder), "it does not have both programs in {DIRECTORY}");
        Ok(())
    }
}

fn has_both(folder: &Path) -> bool {
    SERVERS.iter().all(|name| folder.join(name).exists())
}
