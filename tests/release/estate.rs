//! A temporary repository with Terraform code in `infra/` and a ledger in `kcc/`.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

pub use crate::support::Ran;
use crate::support::program::git;
use crate::support::scratch::{Scratch, files_under};

pub const WRITE: &str = "--state state.json --write";
pub const APPLY: &str = "apply that plan:";

pub struct Estate {
    scratch: Scratch,
    /// The program that the tests and tf2kcc both run.
    pub tool: String,
    /// Where it runs.
    pub directory: &'static str,
    /// The program that Terragrunt runs.
    pub behind_terragrunt: &'static str,
    /// Set for every program.
    pub environment: Vec<(&'static str, String)>,
}

impl std::ops::Deref for Estate {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.scratch
    }
}

impl Estate {
    pub fn new(tool: &str) -> Self {
        let estate = Self {
            scratch: Scratch::new(),
            tool: tool.into(),
            directory: "infra",
            behind_terragrunt: "terraform",
            environment: Vec::new(),
        };
        estate.write(".git/HEAD", "");
        estate.write("cli.tfrc", "");
        estate
    }

    /// An estate whose state is the file `state.json`, with these instances adopted.
    pub fn with_state(code: &str, instances: &[(&str, Value)], adopted: &[&str]) -> Self {
        // What is installed must not matter.
        let estate = Self::new("absent-terraform");
        estate.write("infra/main.tf", code);
        estate.write("state.json", state(instances).to_string());
        estate.adopt_from("prod", &state(instances), adopted);
        estate
    }

    pub fn copy_fixture(&self, name: &str) {
        let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/release").join(name);
        for (path, contents) in code_in(&fixture) {
            self.write(&format!("infra/{path}"), contents);
        }
    }

    /// The Terraform files under `infra/`.
    pub fn code(&self) -> BTreeMap<String, String> {
        code_in(&self.path("infra"))
    }

    /// Every file but the hidden ones, states and the output folder.
    pub fn files(&self) -> BTreeMap<String, String> {
        let mut files = files_in(&self.path(""));
        files.retain(|path, _| !path.starts_with("kcc/") && !path.contains(".tfstate"));
        files
    }

    /// Makes a repository of a directory, and gives the source of a remote module for it.
    pub fn publish(&self, directory: &str) -> String {
        for line in ["init", "add .", "commit -m first"] {
            git(&self.path(directory), line).exits(0);
        }
        format!("git::file://{}", self.path(directory).display())
    }

    pub fn ledger(&self) -> Value {
        let empty =
            json!({"version": 2, "api_versions": {"Kind": "v1"}, "sources": {}, "resources": {}});
        let text = std::fs::read_to_string(self.path("kcc/tf2kcc.lock"));
        text.map_or(empty, |text| serde_json::from_str(&text).unwrap())
    }

    /// Records every instance of a state, as adopted if its address starts with one of these.
    pub fn adopt_from(&self, source: &str, state: &Value, adopted: &[&str]) {
        let mut ledger = self.ledger();
        ledger["sources"][source] = json!({"lineage": state["lineage"]});
        for (address, _, id) in instances(state) {
            let record = &mut ledger["resources"][format!("{source}/{}", id.as_str().unwrap())];
            if record.is_null() {
                *record = json!({
                    "owners": [{"source": source, "address": address, "id": id}],
                    "kind": "Kind", "name": "name", "file": "manifests/a.yaml",
                    "file_digest": "", "phase": "generated",
                });
            }
            if adopted.iter().any(|start| address.starts_with(start))
                && record["phase"] == "generated"
            {
                record["phase"] = "adopted".into();
            }
        }
        self.write("kcc/tf2kcc.lock", ledger.to_string());
    }

    pub fn adopt(&self, adopted: &[&str]) {
        self.adopt_from(self.directory, &self.state(), adopted);
    }

    pub fn tf2kcc(&self, arguments: &str) -> Ran {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tf2kcc"));
        self.run(command.args(arguments.split(' ')).env("TF2KCC_TOOL", &self.tool), "")
    }

    pub fn release(&self, flags: &str) -> Ran {
        self.tf2kcc(format!("release kcc --terraform-dir {} {flags}", self.directory).trim())
    }

    /// Runs the command that a line of tf2kcc's output gives after `label`.
    #[track_caller]
    pub fn follow(&self, output: &str, label: &str) -> Ran {
        let command = output.split_once(label).unwrap().1.trim().lines().next().unwrap();
        let command =
            command.replace("ROOT", self.path("").to_str().unwrap().trim_end_matches('/'));
        self.run(Command::new("sh").args(["-c", &command]), "")
    }

    #[track_caller]
    pub fn terraform(&self, arguments: &str) -> String {
        let mut command = Command::new(&self.tool);
        self.run(command.args(arguments.split(' ')), self.directory).exits(0).stdout
    }

    pub fn apply(&self) {
        self.terraform("init");
        self.terraform("apply -auto-approve");
    }

    #[track_caller]
    pub fn assert_plan_is_empty(&self) {
        self.terraform("plan -detailed-exitcode");
    }

    pub fn state(&self) -> Value {
        serde_json::from_str(&self.terraform("state pull")).unwrap()
    }

    /// The ids in the state, by address.
    pub fn ids(&self) -> BTreeMap<String, Value> {
        instances(&self.state()).into_iter().map(|(address, _, id)| (address, id)).collect()
    }

    pub fn check_plan(&self, flags: &str) -> Ran {
        let plan = self.path("plan.bin");
        self.terraform(format!("plan -out={} {flags}", plan.display()).trim());
        self.write("plan.json", self.terraform(&format!("show -json {}", plan.display())));
        self.tf2kcc("check-plan plan.json kcc")
    }

    fn prepare<'a>(&self, command: &'a mut Command, directory: &str) -> &'a mut Command {
        command.current_dir(self.path(directory)).env("TF_CLI_CONFIG_FILE", self.path("cli.tfrc"));
        command.env("CHECKPOINT_DISABLE", "1").env("TF_INPUT", "0").env("NO_COLOR", "1");
        command.env("GOOGLE_OAUTH_ACCESS_TOKEN", "fixed");
        command.envs(self.environment.clone());
        command.env("TG_TF_PATH", self.behind_terragrunt).env("TG_TF_FORWARD_STDOUT", "true")
    }

    /// In its text, the estate's path is `ROOT`.
    fn run(&self, command: &mut Command, directory: &str) -> Ran {
        let ran = Ran::of(self.prepare(command, directory));
        Ran { text: ran.text.replace(self.path("").to_str().unwrap(), "ROOT/"), ..ran }
    }
}

fn files_in(directory: &Path) -> BTreeMap<String, String> {
    files_under(directory, |name| !name.starts_with('.'))
}

fn code_in(directory: &Path) -> BTreeMap<String, String> {
    let mut files = files_in(directory);
    files.retain(|path, _| [".tf", ".tofu", ".tf.json"].iter().any(|end| path.ends_with(end)));
    files
}

/// A raw state. An instance's `id` is its address unless it has one, and `"sensitive"` marks one.
pub fn state(instances: &[(&str, Value)]) -> Value {
    let pattern =
        regex::Regex::new(r"^(?:(.*)\.)?((?:google|null|random)_\w+)\.(\w+)(?:\[(.*)\])?$")
            .unwrap();
    let resource = |(address, attributes): &(&str, Value)| {
        let (parts, mut attributes) = (pattern.captures(address).unwrap(), attributes.clone());
        let members = attributes.as_object_mut().unwrap();
        members.entry("id").or_insert(address.replace('"', "").into());
        let marks =
            members.remove("sensitive").map(|name| json!([[{"type": "get_attr", "value": name}]]));
        let key = parts.get(4).map(|key| serde_json::from_str::<Value>(key.as_str()).unwrap());
        json!({
            "module": parts.get(1).map_or("", |module| module.as_str()),
            "mode": "managed", "type": &parts[2], "name": &parts[3],
            "instances": [{"index_key": key, "attributes": attributes, "sensitive_attributes": marks}],
        })
    };
    let resources: Vec<_> = instances.iter().map(resource).collect();
    json!({"version": 4, "terraform_version": "1.15.5", "lineage": "first", "resources": resources})
}

/// Address, type and id.
pub fn instances(state: &Value) -> Vec<(String, Value, Value)> {
    let mut found = Vec::new();
    for resource in state["resources"].as_array().unwrap().iter().filter(|it| it["mode"] != "data")
    {
        let parts = ["module", "type", "name"].iter().filter_map(|part| resource[part].as_str());
        let block = parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(".");
        for instance in resource["instances"].as_array().unwrap() {
            let key = Some(&instance["index_key"]).filter(|key| !key.is_null());
            let address = key.map_or(block.clone(), |key| format!("{block}[{key}]"));
            found.push((address, resource["type"].clone(), instance["attributes"]["id"].clone()));
        }
    }
    found
}
