//! The flags that name sources.

use std::path::PathBuf;
use std::time::Duration;

use tf2kcc_gcp::Url;
use tf2kcc_workflow::sources::SourceOptions;

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Sources")]
pub struct SourceArgs {
    /// A state, a folder of states, or a Terraform directory (repeatable)
    ///
    /// It also takes a state's `show -json`, `-`, gs://BUCKET/OBJECT or PREFIX, a folder of root
    /// modules, and a pattern with * and **.
    #[arg(long, value_name = "STATE", num_args = 1..)]
    pub state: Vec<String>,
    /// A resource in GCP, by its full name, such as //storage.googleapis.com/logs (repeatable)
    #[arg(long, value_name = "//HOST/PATH")]
    pub resource: Vec<String>,
    /// All that is in projects/ID, folders/NUMBER or organizations/NUMBER (repeatable)
    #[arg(long)]
    pub scope: Vec<String>,
    /// An export of Cloud Asset Inventory, read without a network (repeatable)
    #[arg(long, value_name = "FILE")]
    pub assets: Vec<PathBuf>,
    /// Take each resource's values from GCP, and report drift
    #[arg(long)]
    pub refresh: bool,
    /// The program that pulls a directory's state [default: the one that its files call for]
    #[arg(id = "state_tool", long = "tool", value_name = "PROGRAM", env = "TF2KCC_TOOL")]
    pub tool: Option<PathBuf>,
    #[command(flatten)]
    pub gcp: GcpArgs,
}

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Reading GCP")]
pub struct GcpArgs {
    /// Send what would go to https://HOST/PATH to URL/HOST/PATH
    #[arg(long, value_name = "URL", value_parser = endpoint)]
    pub endpoint: Option<Url>,
    /// How many requests run at once [default: 32]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1000))]
    pub concurrency: Option<u16>,
    /// How long a silent connection is waited for [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u16).range(1..))]
    pub gcp_timeout: Option<u16>,
    /// Read as this service account
    #[arg(long, value_name = "EMAIL", env = "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT")]
    pub impersonate_service_account: Option<String>,
    /// The project whose quota and enabled APIs the reads use
    #[arg(long, value_name = "ID", env = "GOOGLE_CLOUD_QUOTA_PROJECT")]
    pub quota_project: Option<String>,
}

fn endpoint(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok();
    url.filter(|url| ["http", "https"].contains(&url.scheme()) && url.query().is_none())
        .ok_or("give a URL such as http://127.0.0.1:8080")
}

impl SourceArgs {
    pub fn options(&self) -> SourceOptions {
        SourceOptions {
            states: self.state.clone(),
            resources: self.resource.clone(),
            scopes: self.scope.clone(),
            assets: self.assets.clone(),
            refresh: self.refresh,
            tool: self.tool.clone(),
            gcp: self.gcp.options(),
        }
    }
}

impl GcpArgs {
    pub fn options(&self) -> tf2kcc_gcp::Options {
        let given = |text: &Option<String>| text.clone().filter(|text| !text.is_empty());
        let usual = tf2kcc_gcp::Options::default();
        tf2kcc_gcp::Options {
            endpoint: self.endpoint.clone(),
            concurrency: self.concurrency.map_or(usual.concurrency, Into::into),
            timeout: self.gcp_timeout.map_or(usual.timeout, |it| Duration::from_secs(it.into())),
            service_account: given(&self.impersonate_service_account),
            quota_project: given(&self.quota_project),
        }
    }
}
