//! Runs the binary on states that a test writes, and reads what it made.

// Each test binary uses its own part of this.
#![allow(dead_code)]

pub mod program;
pub mod scratch;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

pub use program::Ran;
use scratch::Scratch;

pub fn project_file(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A raw state of resources given as `type.name` and attributes.
pub fn state(resources: &[(&str, Value)]) -> Value {
    let resource = |(address, attributes): &(&str, Value)| {
        let (terraform_type, name) = address.split_once('.').unwrap();
        json!({
            "mode": "managed", "type": terraform_type, "name": name,
            "provider": "provider[\"registry.terraform.io/hashicorp/google\"]",
            "instances": [{"schema_version": 0, "attributes": attributes}],
        })
    };
    let resources: Value = resources.iter().map(resource).collect();
    json!({"version": 4, "terraform_version": "1.9.0", "serial": 1, "lineage": "one", "resources": resources})
}

/// A state under `fixtures/` or `examples/`.
pub fn fixture(path: &str) -> Value {
    serde_json::from_str(&std::fs::read_to_string(project_file(path)).unwrap()).unwrap()
}

/// The attributes of the resource at `type.name` in a raw state.
fn attributes_in<'a>(state: &'a mut Value, address: &str) -> &'a mut Value {
    let (terraform_type, name) = address.split_once('.').unwrap();
    let mut resources = state["resources"].as_array_mut().unwrap().iter_mut();
    let found = resources.find(|own| own["type"] == terraform_type && own["name"] == name);
    &mut found.unwrap()["instances"][0]["attributes"]
}

/// Migrates one resource, and gives the report and its spec.
pub fn migrated(address: &str, attributes: Value) -> (Report, Value) {
    let project = Project::of(&[(address, attributes)]);
    let report = project.migrate(&[]);
    let spec = project.spec(&report, address);
    (report, spec)
}

/// A scratch directory that the binary runs in. The state is `state.json`, the output folder `out`.
pub struct Project {
    scratch: Scratch,
}

impl std::ops::Deref for Project {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.scratch
    }
}

impl Project {
    pub fn new(state: &Value) -> Self {
        let project = Self { scratch: Scratch::new() };
        project.write("state.json", state.to_string());
        project
    }

    pub fn of(resources: &[(&str, Value)]) -> Self {
        Self::new(&state(resources))
    }

    /// A state under `fixtures/`, with the attributes of one resource changed.
    pub fn changed(path: &str, address: &str, change: impl FnOnce(&mut Value)) -> Self {
        let mut state = fixture(path);
        change(attributes_in(&mut state, address));
        Self::new(&state)
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tf2kcc"));
        command
            .args(arguments)
            .current_dir(self.path(""))
            .env("GOOGLE_OAUTH_ACCESS_TOKEN", "test-token");
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    /// Runs a command that prints a report.
    pub fn report(&self, arguments: &[&str]) -> Report {
        let output = self.run(&[arguments, &["--format", "json"]].concat());
        let json = serde_json::from_str(&output.stdout)
            .unwrap_or_else(|_| panic!("no report: {}", output.stderr));
        Report { status: output.status, json }
    }

    pub fn migrate(&self, flags: &[&str]) -> Report {
        self.report(&[&["migrate", "--state", "state.json", "--out", "out"], flags].concat())
    }

    pub fn verify(&self, flags: &[&str]) -> Report {
        self.report(&[&["verify", "out", "--state", "state.json"], flags].concat())
    }

    /// The first object of a resource, from its file.
    pub fn object(&self, report: &Report, address: &str) -> Value {
        serde_saphyr::from_str(&self.read(&format!("out/{}", report.file(address)))).unwrap()
    }

    pub fn spec(&self, report: &Report, address: &str) -> Value {
        self.object(report, address)["spec"].take()
    }

    /// Changes the first object of a resource in its file, as a person would.
    pub fn edit(&self, report: &Report, address: &str, change: impl FnOnce(&mut Value)) {
        let mut object = self.object(report, address);
        change(&mut object);
        self.write(
            &format!("out/{}", report.file(address)),
            serde_saphyr::to_string(&object).unwrap(),
        );
    }
}

pub struct Report {
    pub status: i32,
    pub json: Value,
}

impl Report {
    pub fn entries(&self) -> &[Value] {
        self.json["resources"].as_array().unwrap()
    }

    pub fn entry(&self, address: &str) -> &Value {
        self.entries()
            .iter()
            .find(|entry| entry["address"] == address)
            .unwrap_or_else(|| panic!("no entry for {address} in {:#}", self.json))
    }

    pub fn file(&self, address: &str) -> &str {
        self.entry(address)["objects"][0]["file"]
            .as_str()
            .unwrap_or_else(|| panic!("no object in {:#}", self.entry(address)))
    }

    pub fn findings(&self, address: &str) -> &[Value] {
        self.entry(address)["findings"].as_array().unwrap()
    }

    pub fn finding(&self, address: &str, code: &str) -> &Value {
        self.findings(address)
            .iter()
            .find(|finding| finding["code"] == code)
            .unwrap_or_else(|| panic!("no {code} in {:#}", self.entry(address)))
    }

    /// Asserts the verdict, and the codes of all findings but notes, each once and in alphabetical order.
    #[track_caller]
    pub fn expect(&self, address: &str, verdict: &str, codes: &[&str]) {
        let weighty = self.findings(address).iter().filter(|finding| finding["severity"] != "note");
        let found: std::collections::BTreeSet<&str> =
            weighty.filter_map(|finding| finding["code"].as_str()).collect();
        let entry = self.entry(address);
        assert_eq!(
            (entry["verdict"].as_str().unwrap(), Vec::from_iter(found).as_slice()),
            (verdict, codes),
            "{entry:#}"
        );
    }

    /// Like [`Self::expect`], once a read of GCP has shown nothing that the state cannot.
    #[track_caller]
    pub fn expect_once_read(&self, address: &str, verdict: &str, codes: &[&str]) {
        const UNREAD: &str = "needs-refresh";
        if self.findings(address).iter().all(|finding| finding["code"] != UNREAD) {
            return self.expect(address, verdict, codes);
        }
        let all = std::collections::BTreeSet::from_iter(codes.iter().copied().chain([UNREAD]));
        self.expect(address, &verdict.replace("equal", "review"), &Vec::from_iter(all));
    }
}

/// Takes a member out of an object, for [`Project::edit`].
pub fn remove(object: &mut Value, key: &str) {
    assert!(object.as_object_mut().unwrap().remove(key).is_some(), "there is no {key}");
}

/// Attributes with some replaced.
pub fn with(mut attributes: Value, changes: Value) -> Value {
    attributes.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    attributes
}

/// The attributes of a resource, given as `type.name`, in a state of the project's.
pub fn attributes(state: &str, address: &str) -> Value {
    attributes_in(&mut fixture(state), address).take()
}
