//! One test's folder, project, namespace and stand-ins.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{LazyLock, OnceLock};

use serde_json::{Value, json};
use wiremock::{MockServer, Request};

use super::api_server::{ADMIN, API, text};
use super::controller::{self, Controller};
use super::gcp::{Gcp, Resources};
use super::relay::{self, Moment};
use super::{Ran, eventually, folder_from_env};
use crate::support::scratch::{Scratch, files_under};

/// The project, and the state and resources that a real `terraform apply` of the shop left in it.
static APPLIED_SHOP: LazyLock<(String, String, Resources)> = LazyLock::new(|| {
    let world = World::new("template");
    world.apply_shop("terraform");
    let resources = world.gcp.cloud().resources.clone();
    (world.project.clone(), world.read("shop/terraform.tfstate"), resources)
});

pub struct World {
    /// Unique, since all tests share a cluster in which no two objects may claim one resource.
    pub project: String,
    pub namespace: String,
    pub controller: Controller,
    pub gcp: Gcp,
    relay: OnceLock<MockServer>,
    scratch: Scratch,
}

impl std::ops::Deref for World {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.scratch
    }
}

impl World {
    pub fn new(name: &str) -> Self {
        API.install(controller::KINDS.map(|(_, kind)| kind));
        API.create_namespace(name);
        let project = format!("{name}-project");
        let gcp = Gcp::start(&project);
        let controller = Controller::start(name, &gcp.url);
        let world = Self {
            project,
            namespace: name.into(),
            controller,
            gcp,
            relay: OnceLock::new(),
            scratch: Scratch::new(),
        };
        world.use_cluster(&API.url, json!({"token": ADMIN}));
        world
    }

    /// A world in which the shop exists, and `out` holds its manifests. It saves running Terraform.
    pub fn migrated(name: &str) -> Self {
        let world = Self::new(name);
        world.add_shop("shop.tfstate", &world.project);
        world.tf2kcc("migrate --state shop.tfstate --out out").exits(0);
        world
    }

    /// Copies the applied shop's resources into a project, and writes their state.
    pub fn add_shop(&self, state_file: &str, project: &str) {
        let (template, state, resources) = &*APPLIED_SHOP;
        let mut state: Value = serde_json::from_str(&state.replace(template, project)).unwrap();
        state["lineage"] = project.into();
        self.write(state_file, state.to_string());
        let resources = serde_json::to_string(resources).unwrap().replace(template, project);
        self.gcp.cloud().resources.extend(serde_json::from_str::<Resources>(&resources).unwrap());
    }

    /// Copies the shop's configuration to `shop`, and applies it with `terraform` or `tofu`.
    pub fn apply_shop(&self, tool: &str) {
        self.init_shop(tool);
        self.run(tool, "-chdir=shop apply -auto-approve").exits(0);
    }

    pub fn init_shop(&self, tool: &str) {
        self.copy("fixtures/cluster/shop", "shop");
        let mut init = self.command(tool, "-chdir=shop init -plugin-dir");
        Ran::of(init.arg(folder_from_env("TF2KCC_PLUGIN_DIR"))).exits(0);
    }

    /// From now on, each request of tf2kcc goes on only if `goes_on` says so.
    pub fn intercept(&self, goes_on: impl Fn(Moment, &Request) -> bool + Send + Sync + 'static) {
        let relay = self.relay.get_or_init(|| relay::start(self.gcp.url.clone(), goes_on));
        self.use_cluster(&relay.uri(), json!({"token": ADMIN}));
    }

    pub fn use_cluster(&self, server: &str, user: Value) {
        let kubeconfig = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": self.namespace}}],
            "clusters": [{"name": "test", "cluster": {"server": server, "certificate-authority": API.certificate}}],
            "users": [{"name": "test", "user": user}],
        });
        self.write("kubeconfig", kubeconfig.to_string());
    }

    /// A command whose every request ends at this world's servers.
    pub fn command(&self, program: &str, arguments: &str) -> Command {
        let gcp = &self.gcp.url;
        let mut command = Command::new(program);
        command
            .args(shlex::split(arguments).unwrap())
            .current_dir(self.path(""))
            .stdin(Stdio::null());
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command.env("HOME", self.path("")).env("KUBECONFIG", self.path("kubeconfig"));
        command.envs([
            ("CHECKPOINT_DISABLE", "1"),
            ("TF_CLI_ARGS", "-no-color"),
            ("TF_VAR_project", &self.project),
            ("GOOGLE_OAUTH_ACCESS_TOKEN", "test-token"),
            (
                "GOOGLE_STORAGE_CUSTOM_ENDPOINT",
                &format!("{gcp}/storage.googleapis.com/storage/v1/"),
            ),
            (
                "GOOGLE_COMPUTE_CUSTOM_ENDPOINT",
                &format!("{gcp}/compute.googleapis.com/compute/v1/"),
            ),
            ("GOOGLE_PUBSUB_CUSTOM_ENDPOINT", &format!("{gcp}/pubsub.googleapis.com/v1/")),
            ("GCE_METADATA_HOST", gcp.trim_start_matches("http://")),
            ("HTTPS_PROXY", gcp),
            ("NO_PROXY", "127.0.0.1"),
        ]);
        command
    }

    pub fn run(&self, program: &str, arguments: &str) -> Ran {
        Ran::of(&mut self.command(program, arguments))
    }

    fn tf2kcc_command(&self, arguments: &str) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_tf2kcc"), arguments);
        if ["migrate", "handover", "rollback"].iter().any(|it| arguments.starts_with(it)) {
            command
                .arg("--endpoint")
                .arg(self.relay.get().map_or(self.gcp.url.clone(), MockServer::uri));
        }
        command
    }

    pub fn tf2kcc(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.tf2kcc_command(arguments))
    }

    pub fn spawn(&self, arguments: &str) -> Child {
        self.tf2kcc_command(arguments)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    }

    pub fn objects(&self) -> Vec<Value> {
        controller::objects_in(&self.namespace)
    }

    /// The object of the cloud resource with this name.
    pub fn object(&self, resource: &str) -> Option<Value> {
        self.objects().into_iter().find(|object| controller::resource_name(object) == resource)
    }

    pub fn wait_until_ready(&self) {
        eventually("every object is Ready", || self.objects().iter().all(controller::is_ready));
    }

    /// The objects in `out/manifests`, in this world's namespace.
    pub fn manifests(&self) -> Vec<Value> {
        manifests_under(&self.path("out/manifests"), &self.namespace)
    }

    pub fn records(&self) -> Vec<Value> {
        let ledger: Value = serde_json::from_str(&self.read("out/tf2kcc.lock")).unwrap();
        ledger["resources"].as_object().unwrap().values().cloned().collect()
    }

    /// The sorted Terraform addresses that the ledger shows in this phase.
    pub fn in_phase(&self, phase: &str) -> Vec<String> {
        let records = self.records().into_iter().filter(|record| record["phase"] == phase);
        let mut addresses: Vec<String> =
            records.map(|record| text(&record["owners"][0]["address"]).to_owned()).collect();
        addresses.sort();
        addresses
    }
}

pub fn manifests_under(folder: &Path, namespace: &str) -> Vec<Value> {
    let texts = files_under(folder, |name| name != "kustomization.yaml").into_iter();
    let mut objects: Vec<Value> =
        texts.flat_map(|(_, text)| serde_saphyr::from_multiple::<Value>(&text).unwrap()).collect();
    objects.iter_mut().for_each(|object| object["metadata"]["namespace"] = namespace.into());
    objects
}
