//! The programs of a rehearsal: the user's own, or those of the official releases.

mod archive;
mod envtest;
mod image;

use std::path::{Path, PathBuf};

use anyhow::Result;
use semver::Version;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::progress::Meter;

use super::enclosure;
pub use envtest::Envtest;
use image::Image;

pub const OFFICIAL_IMAGES: &str = "gcr.io/gke-release/cnrm";
/// The images of earlier releases are named after commits.
const OLDEST_IMAGE: Version = Version::new(1, 126, 0);
const SERVERS: [&str; 2] = ["etcd", "kube-apiserver"];
const MEGABYTE: usize = 1_000_000;

pub struct Programs {
    pub manager: PathBuf,
    /// None unless there is an `encloser` too.
    pub webhook: Option<PathBuf>,
    /// The folder with `etcd` and `kube-apiserver`. The empty one is the `PATH`.
    pub servers: PathBuf,
    /// tf2kcc itself, if each program can have a network namespace.
    pub encloser: Option<PathBuf>,
}

pub enum ControllerChoice {
    /// The manager, or its folder. A `webhook` beside it is run too.
    Given(PathBuf),
    Release(Version),
}

pub struct Downloads<'a> {
    /// Where the images `controller` and `webhook` are.
    pub images: &'a str,
    pub envtest: &'a Envtest,
    /// It is told what will be downloaded, and gives a meter for the megabytes.
    pub announce: &'a dyn Fn(&str) -> Box<dyn Meter>,
}

impl Programs {
    /// Downloads only what is neither given, on the `PATH` nor in the cache.
    pub async fn gather(choice: &ControllerChoice, downloads: &Downloads<'_>) -> Result<Self> {
        let is_on_path = SERVERS.iter().all(|name| which::which(name).is_ok());
        let encloser = enclosure::is_allowed().then(std::env::current_exe).transpose()?;
        let (manager, webhook) = match choice {
            ControllerChoice::Given(path) => {
                let programs = Self::given(path)?;
                if let Some(name) = SERVERS
                    .iter()
                    .find(|name| which::which(name).is_err())
                    .filter(|_| !downloads.envtest.is_chosen())
                {
                    return Err(hinted(
                        format!("a rehearsal needs {name} on the PATH"),
                        "docs/rehearsal.md says where to get it",
                    ));
                }
                programs
            }
            ControllerChoice::Release(version) => {
                confirm_runnable(version)?;
                let folder = cache()?
                    .join(tf2kcc_core::digest::hex(downloads.images, 8))
                    .join(version.to_string());
                let fetch = async |image, program| {
                    Image::new(downloads.images, image, version)?
                        .fetch(program, &folder, downloads)
                        .await
                };
                let manager = fetch("controller", "manager").await?;
                (
                    manager,
                    if encloser.is_some() {
                        Some(fetch("webhook", "webhook").await?)
                    } else {
                        None
                    },
                )
            }
        };
        let servers = if is_on_path {
            PathBuf::new()
        } else {
            downloads.envtest.fetch(&cache()?, downloads).await?
        };
        Ok(Self { manager, webhook: webhook.filter(|_| encloser.is_some()), servers, encloser })
    }

    /// The manager, and the webhook if it is there.
    pub fn given(path: &Path) -> Result<(PathBuf, Option<PathBuf>)> {
        let manager = if path.is_dir() { path.join("manager") } else { path.into() };
        let found = which::which(&manager).map_err(|_| {
            hinted(
                format!("the controller {} is no program that you can run", manager.display()),
                "give Config Connector's `manager`, or leave out --controller and give --kcc-version",
            )
        })?;
        Ok((found.clone(), which::which(found.with_file_name("webhook")).ok()))
    }
}

fn confirm_runnable(version: &Version) -> Result<()> {
    use std::env::consts::{ARCH, OS};
    if (OS, ARCH) != ("linux", "x86_64") {
        return Err(hinted(
            format!(
                "Config Connector's programs are built for Linux on x86-64, and this is {OS} on {ARCH}"
            ),
            "run this command in your CI, or in a container or VM with that system; or build `manager` from its source, and give --controller",
        ));
    }
    match *version < OLDEST_IMAGE {
        true => Err(hinted(
            format!("the images of releases before {OLDEST_IMAGE} are not known"),
            "give that release's `manager` with --controller",
        )),
        false => Ok(()),
    }
}

fn cache() -> Result<PathBuf> {
    let chosen =
        std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    let root = chosen.or_else(|| Some(std::env::home_dir()?.join(".cache")));
    Ok(root
        .ok_or_else(|| hinted("there is no folder for downloads", "set XDG_CACHE_HOME"))?
        .join("tf2kcc"))
}
