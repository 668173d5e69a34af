//! The flags that set up a rehearsal.

use std::path::PathBuf;
use std::time::Duration;

use tf2kcc_workflow::staging::{Envtest, OFFICIAL_IMAGES, StagingRequest};

use super::cluster::{ClusterArgs, parse_duration};

#[derive(clap::Args)]
#[command(next_help_heading = "Rehearsal")]
pub struct StagingArgs {
    /// Your own build of Config Connector's `manager`, or its folder [default: a download]
    ///
    /// A program `webhook` beside it is run too. Without this flag and the setting `controller`,
    /// both come from the images of --kcc-version, or of the cluster's release.
    #[arg(long, value_name = "PROGRAM")]
    controller: Option<PathBuf>,
    /// Where the images `controller` and `webhook` are
    #[arg(long, value_name = "HOST/PATH", env = "TF2KCC_IMAGES", default_value = OFFICIAL_IMAGES)]
    images: String,
    /// A mirror of the envtest archive that has etcd and kube-apiserver, or another one with its digest
    #[arg(long, value_name = "URL[#SHA512]", env = "TF2KCC_ENVTEST")]
    envtest: Option<Envtest>,
    /// Let the controller read the payloads of secrets, such as Secret Manager's
    #[arg(long)]
    read_secrets: bool,
    /// How long the controller may take without any object moving on
    #[arg(long, value_name = "TIME", default_value = "2m", value_parser = parse_duration)]
    timeout: Duration,
    /// Read the CRDs and settings from the current context's cluster; --kubeconfig and --context imply it
    #[arg(long, conflicts_with = "crds")]
    cluster_crds: bool,
    #[command(flatten)]
    cluster: ClusterArgs,
}

impl StagingArgs {
    pub fn request(&self) -> StagingRequest {
        StagingRequest {
            controller: self.controller.clone(),
            images: self.images.clone(),
            envtest: self.envtest.clone().unwrap_or_default(),
            reads_secrets: self.read_secrets,
            patience: self.timeout,
            takes_cluster_crds: self.cluster_crds,
            cluster: self.cluster.choice(),
        }
    }
}
