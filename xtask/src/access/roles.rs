//! IAM's predefined roles, and which of them hold some permissions.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use anyhow::{Context, Result};
use regex::Regex;
use serde::Deserialize;

use super::{AccessRules, read_json};

#[derive(Deserialize)]
struct Role {
    name: String,
    #[serde(default)]
    stage: String,
    #[serde(default, rename = "includedPermissions")]
    permissions: HashSet<String>,
}

pub struct Roles {
    /// The narrowest first.
    usable: Vec<Role>,
    /// By their plain spelling.
    permissions: HashMap<String, String>,
}

/// IAM has `iam.googleapis.com/workforcePools.get` beside `iam.roles.get`.
fn plain(permission: &str) -> String {
    permission.replace(".googleapis.com/", ".").to_lowercase()
}

pub fn service_of(permission: &str) -> &str {
    permission.split('.').next().unwrap_or_default()
}

fn only_reads(permission: &str) -> bool {
    let verb = permission.rsplit('.').next().unwrap_or_default();
    verb.starts_with("get") || verb.starts_with("list")
}

impl Roles {
    pub fn read(folder: &Path, rules: &AccessRules) -> Result<Self> {
        let special = Regex::new(&rules.special_roles.join("|"))?;
        let mut all: Vec<Role> = Vec::new();
        for entry in std::fs::read_dir(folder).with_context(|| folder.display().to_string())? {
            all.push(read_json(&entry?.path())?);
        }
        let names = BTreeSet::from_iter(all.iter().flat_map(|role| &role.permissions));
        let permissions = names.into_iter().map(|it| (plain(it), it.clone())).collect();
        all.retain(|role| {
            ["GA", "BETA"].contains(&role.stage.as_str())
                && !special.is_match(&role.name.to_lowercase())
        });
        // A role for one area can list more permissions, to read, than one that can change all.
        let is_for_all = |role: &Role| {
            matches!(role.name.split_once('.'), Some((_, "editor" | "admin" | "owner")))
        };
        all.sort_by_key(|role| (is_for_all(role), role.permissions.len(), role.name.clone()));
        all.iter_mut()
            .for_each(|it| it.permissions = it.permissions.iter().map(|it| plain(it)).collect());
        Ok(Self { usable: all, permissions })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.usable.iter().map(|role| &*role.name)
    }

    /// As IAM spells it, if some role has it.
    pub fn permission(&self, name: &str) -> Option<String> {
        self.permissions.get(&plain(name)).cloned()
    }

    /// What it takes to read a resource, to change it, and to make it again. Empty if IAM has no
    /// such collection.
    pub fn on_collection(&self, collection: &str, is_policy: bool) -> Vec<String> {
        let verbs: &[&str] = match is_policy {
            true => &["getIamPolicy", "setIamPolicy"],
            false => &["get", "update", "setLabels", "create"],
        };
        verbs.iter().filter_map(|verb| self.permission(&format!("{collection}.{verb}"))).collect()
    }

    pub fn has_all(&self, role: &str, needed: &BTreeSet<String>) -> bool {
        let role = self.usable.iter().find(|it| it.name == role);
        role.is_some_and(|role| needed.iter().all(|it| role.permissions.contains(&plain(it))))
    }

    /// For permissions of one service. A role of another can have them all too, but is meant for
    /// something else.
    pub fn serving(&self, needed: &BTreeSet<String>, rules: &AccessRules) -> Vec<String> {
        let service = needed.first().map(|it| service_of(it)).unwrap_or_default();
        let (prefix, others) = (format!("roles/{service}."), rules.other_roles.get(service));
        let is_own = |name: &&str| {
            name.starts_with(&prefix) || others.is_some_and(|all| all.iter().any(|it| it == name))
        };
        let own = self.names().filter(is_own).filter(|name| self.has_all(name, needed));
        let mut own = Vec::from_iter(own.map(str::to_owned));
        if needed.iter().all(|it| only_reads(it)) {
            own.sort_by_key(|name| !name.ends_with("iewer") && name != "roles/browser");
        }
        own
    }
}
