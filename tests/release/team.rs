//! A real Git repository with root modules of topics, and their states outside it. A script serves
//! those in Terraform's place, and [`Team::apply`] does to them what the checked-out code says.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use tf2kcc_core::model::ledger::{Ledger, Phase, Record};

use crate::estate::{Estate, Ran, state};
use crate::servers::Servers;
use crate::support::program::git;

pub struct Team {
    /// The checkout that is being worked in.
    pub estate: Estate,
    pub servers: Servers,
    /// By root module: the serial, and the names of the topics in its state.
    pub states: BTreeMap<&'static str, (u64, BTreeSet<String>)>,
    /// More attributes of each topic in a state.
    pub attributes: Value,
    backend: Estate,
}

/// What a root module's code says, by the names of the topics.
pub struct Code {
    pub declared: BTreeSet<String>,
    pub removed: BTreeSet<String>,
    pub imported: BTreeSet<String>,
}

/// One whose name starts with `grant` is a grant on the project, and any other a topic.
pub fn address(name: &str) -> String {
    let is_grant = name.starts_with("grant");
    format!("google_{}.{name}", if is_grant { "project_iam_member" } else { "pubsub_topic" })
}

fn attributes(name: &str) -> Value {
    let (role, member) = ("roles/owner", format!("user:{name}@example.com"));
    match name.starts_with("grant") {
        true => {
            json!({"id": format!("acme/{role}/{member}"), "role": role, "member": member, "project": "acme"})
        }
        false => {
            json!({"id": format!("projects/acme/topics/{name}"), "name": name, "project": "acme"})
        }
    }
}

pub fn block(name: &str) -> String {
    let labels = address(name).replace('.', "\" \"");
    format!("resource \"{labels}\" {{\n  name    = \"{name}\"\n  project = \"acme\"\n}}\n")
}

pub fn names(text: &str) -> BTreeSet<String> {
    text.split_whitespace().map(str::to_owned).collect()
}

impl Team {
    /// Each root module has these topics, applied and migrated.
    pub fn new(roots: &[(&'static str, &str)]) -> Self {
        let backend = Estate::new("");
        let script = format!(
            "#!/bin/sh\ncase \"$1 $2\" in\n  version*) echo 'Terraform v1.15.5' ;;\n  'state pull') cat \"{}/$(basename \"$PWD\").json\" ;;\nesac\n",
            backend.path("").display()
        );
        // Written by a child, so that no other test's fork holds it open for writing when it is run.
        backend.write("script", script);
        backend.follow("run: cp script tool && chmod +x tool", "run:").ends(0);
        let estate = Estate::new(backend.path("tool").to_str().unwrap());
        let (servers, states) = (Servers::start(), BTreeMap::new());
        let attributes = json!({"message_retention_duration": "600s"});
        let mut team = Self { estate, servers, states, attributes, backend };
        std::fs::remove_dir_all(team.estate.path(".git")).unwrap();
        team.git("init -q -b main");
        for (root, topics) in roots {
            let code: Vec<_> = topics.split(' ').map(block).collect();
            team.estate.write(&format!("{root}/main.tf"), code.join("\n"));
            team.set_state(root, names(topics));
        }
        team.migrate("").ends(0);
        team.commit();
        team
    }

    pub fn set_state(&mut self, root: &'static str, topics: BTreeSet<String>) {
        let serial = self.states.get(root).map_or(1, |(serial, _)| serial + 1);
        let instance = |name: &String| {
            let mut attributes = attributes(name);
            let more = self.attributes.as_object().filter(|_| attributes["role"].is_null());
            attributes.as_object_mut().unwrap().extend(more.cloned().unwrap_or_default());
            (address(name), attributes)
        };
        let instances: Vec<_> = topics.iter().map(instance).collect();
        let mut state =
            state(&Vec::from_iter(instances.iter().map(|(at, it)| (&**at, it.clone()))));
        (state["lineage"], state["serial"]) = (root.into(), serial.into());
        self.backend.write(&format!("{root}.json"), state.to_string());
        self.states.insert(root, (serial, topics));
    }

    pub fn try_git(&self, arguments: &str) -> Ran {
        git(&self.estate.path(""), arguments)
    }

    #[track_caller]
    pub fn git(&self, arguments: &str) -> String {
        self.try_git(arguments).ends(0)
    }

    pub fn commit(&self) {
        self.git("add -A");
        self.git("commit -qm step --allow-empty");
    }

    /// Goes on at another path, with nothing that Git ignores.
    pub fn clone_afresh(&mut self, flags: &str) {
        let clone = Estate::new(&self.estate.tool);
        for entry in std::fs::read_dir(clone.path("")).unwrap().flatten() {
            std::fs::remove_dir_all(entry.path())
                .or_else(|_| std::fs::remove_file(entry.path()))
                .unwrap();
        }
        let origin = self.estate.path("");
        git(&clone.path(""), &format!("clone -q {flags} file://{} .", origin.display())).ends(0);
        self.estate = clone;
    }

    pub fn migrate(&self, flags: &str) -> Ran {
        let states: String = self.states.keys().map(|root| format!(" --state {root}")).collect();
        self.estate.tf2kcc(format!("migrate --out kcc{states} {flags}").trim())
    }

    pub fn ledger(&self) -> Ledger {
        Ledger::load(&self.estate.path("kcc")).unwrap()
    }

    pub fn phase(&self, name: &str) -> Option<Phase> {
        self.ledger().resources.values().find(|it| it.name == name).map(|it| it.phase)
    }

    /// Stands in for `handover`.
    pub fn adopt(&self, topics: &str) {
        let (mut ledger, topics) = (self.ledger(), names(topics));
        let is_named =
            |it: &&mut Record| topics.iter().any(|name| it.owners[0].address == address(name));
        for record in ledger.resources.values_mut().filter(is_named) {
            (record.phase, record.placement) = (Phase::Adopted, Some(self.servers.placement()));
        }
        ledger.save(&self.estate.path("kcc")).unwrap();
    }

    pub fn release(&self, root: &str) -> Ran {
        self.estate.tf2kcc(&format!("release kcc --config {root} --write --no-plan"))
    }

    pub fn rollback(&self, flags: &str) -> Ran {
        self.servers.rollback(&self.estate, flags)
    }

    pub fn code(&self, root: &str) -> Code {
        let mut files = self.estate.files();
        files.retain(|path, _| path.starts_with(&format!("{root}/")));
        let text: String = files.into_values().collect();
        let after = |start: &str| {
            let pattern = regex::Regex::new(&format!(r#"{start}google_[a-z_]+[." ]+([a-z0-9]+)"#));
            pattern.unwrap().captures_iter(&text).map(|found| found[1].to_owned()).collect()
        };
        Code { declared: after("resource \""), removed: after("from = "), imported: after("to = ") }
    }

    /// The action that Terraform would take for each topic.
    pub fn plan(&self, root: &str) -> BTreeMap<String, &'static str> {
        let (code, state) = (self.code(root), &self.states[root].1);
        let action = |name: &String| match (code.declared.contains(name), state.contains(name)) {
            (true, true) => "no-op",
            (true, false) if code.imported.contains(name) => "import",
            (true, false) => "create",
            (false, _) if code.removed.contains(name) => "forget",
            (false, _) => "delete",
        };
        code.declared.union(state).map(|name| (name.clone(), action(name))).collect()
    }

    pub fn check_plan(&self, root: &str) -> Ran {
        let change = |(name, action): (String, &str)| {
            let before = attributes(&name);
            let before = if action == "create" { Value::Null } else { before };
            let action = action.replace("import", "no-op");
            json!({"address": address(&name), "change": {"actions": [action], "before": before}})
        };
        let changes: Vec<_> = self.plan(root).into_iter().map(change).collect();
        let plan = json!({"plan_format_version": "1.2", "resource_changes": changes});
        self.estate.write(".git/plan.json", plan.to_string());
        self.estate.tf2kcc(&format!("check-plan .git/plan.json kcc --source {root}"))
    }

    #[track_caller]
    pub fn apply(&mut self, root: &'static str) {
        let plan = self.plan(root);
        assert!(!plan.values().any(|it| ["create", "delete"].contains(it)), "{plan:?}");
        self.set_state(root, self.code(root).declared);
    }
}
