//! The plan check: a plan forgets what was handed over, and changes nothing else.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::ledger::Ledger;
use tf2kcc_core::state::address::Address;

use super::claims::{self, Claim};
use super::helpers;
use super::instance::Instance;
use super::secrets::Secrets;

#[derive(Deserialize)]
struct Plan {
    planned_values: Option<IgnoredAny>,
    /// Only the redacted form of HCP Terraform has it, and that has no prior state.
    plan_format_version: Option<IgnoredAny>,
    /// An answer of its API about a plan has one of these.
    #[serde(alias = "errors")]
    data: Option<IgnoredAny>,
    errored: Option<bool>,
    /// OpenTofu leaves it out.
    complete: Option<bool>,
    resource_changes: Option<Vec<ResourceChange>>,
    output_changes: Option<BTreeMap<String, OutputChange>>,
    action_invocations: Option<Vec<IgnoredAny>>,
}

#[derive(Deserialize)]
struct ResourceChange {
    address: Address,
    previous_address: Option<Address>,
    deposed: Option<String>,
    change: Change,
}

#[derive(Deserialize)]
struct Change {
    actions: Vec<String>,
    before: Option<Before>,
}

#[derive(Deserialize)]
struct Before {
    #[serde(default)]
    id: Value,
}

#[derive(Deserialize)]
struct OutputChange {
    actions: Vec<String>,
    #[serde(default)]
    before: Value,
    #[serde(default)]
    after: Value,
    #[serde(default)]
    after_unknown: Value,
}

#[derive(Clone, Default, serde::Serialize)]
pub struct PlanCheck {
    pub source: String,
    pub forgotten: Vec<String>,
    pub forgotten_earlier: usize,
    /// What has been handed over, and what `release` has refused.
    pub still_shared: Vec<String>,
    /// They never hold a value from the plan, which has secrets in clear.
    pub problems: Vec<String>,
}

/// `plan` is the output of `show -json` for a saved plan.
/// A preview takes all of `manifests/` as adopted.
pub fn check(
    name: &str,
    plan: &[u8],
    ledger: &Ledger,
    source: Option<&str>,
    is_preview: bool,
) -> Result<PlanCheck> {
    let (plan, prior) = read(name, plan).with_context(|| format!("cannot use {name} as a plan"))?;
    let mut stored = as_stored(&prior, &plan);
    let source = claims::choose_source(ledger, source, None, &stored)?;
    let mut expected = claims::of(ledger, &source, &stored);
    expected.retain(|_, claim| claim.is_adopted() || (is_preview && claim.is_safe));
    let mut outcome = PlanCheck { source, ..PlanCheck::default() };
    outcome.whole_plan(&plan, &prior);
    if expected.is_empty() {
        outcome.problems.push("Nothing of this state is adopted. Before the handover, --preview compares the plan with manifests/.".into());
    }
    let record = ledger.releases.get(&outcome.source).cloned().unwrap_or_default();
    let entries = plan.resource_changes.iter().flatten();
    let entries: Vec<_> =
        entries.map(|entry| (entry, entry.take_claim(&mut expected).is_some())).collect();
    let is_recorded = |entry: &ResourceChange| {
        let id = record.forgotten.get(&entry.stored().to_string());
        id.is_some_and(|id| id.is_none() || id.as_deref() == entry.id())
    };
    let leaving =
        entries.iter().filter(|(it, has_claim)| it.forgets() && (*has_claim || is_recorded(it)));
    let leaving: HashSet<_> = leaving.map(|(entry, _)| entry.stored()).collect();
    let claims = claims::of(ledger, &outcome.source, &stored);
    stored.iter_mut().for_each(|it| it.is_claimed = claims.contains_key(&*it.stored.to_string()));
    let helpers = helpers::following(
        &stored,
        |it| leaving.contains(&it.stored),
        &Secrets::of(&stored, &Default::default())?,
    );
    for (entry, has_claim) in entries {
        let address = entry.stored();
        if entry.forgets() && (leaving.contains(address) || helpers.contains(address)) {
            outcome.forgotten.push(address.to_string());
        } else if entry.change.actions == ["no-op"] && record.refused.contains(&address.to_string())
        {
            outcome.still_shared.extend(has_claim.then(|| address.to_string()));
        } else {
            outcome.entry(entry, has_claim);
        }
    }
    expected.retain(|address, _| !record.refused.contains(*address));
    outcome.missing(&expected, &prior);
    Ok(outcome)
}

/// Gives the plan and the instances of its prior state.
fn read(name: &str, bytes: &[u8]) -> Result<(Plan, Vec<Instance>)> {
    let refuse = |cause: &str| {
        hinted(
            cause,
            "run `terraform plan -out=FILE`, then give the output of `terraform show -json FILE`",
        )
    };
    if bytes.starts_with(b"PK") {
        return Err(refuse("it is a binary plan"));
    }
    let plan = match serde_json::from_str::<Plan>(&tf2kcc_core::files::decode(bytes)?) {
        Ok(plan) if plan.planned_values.is_some() => plan,
        Ok(plan) if plan.plan_format_version.is_some() => {
            let entries = plan.resource_changes.iter().flatten().filter(|it| it.deposed.is_none());
            let instance = |entry: &ResourceChange| {
                Some(Instance::at(
                    entry.address.clone(),
                    json!({"id": entry.change.before.as_ref()?.id}),
                ))
            };
            let prior = entries.filter_map(instance).collect();
            return Ok((plan, prior));
        }
        Ok(plan) if plan.data.is_some() => {
            return Err(hinted(
                "it is an answer of HCP Terraform's API, but no plan",
                "fetch /api/v2/runs/RUN/plan/json-output with a token that is admin of the workspace, and follow the redirect",
            ));
        }
        // Only the text of a data error can quote a secret.
        Err(error) if !error.is_data() => {
            return Err(refuse(&format!("it is not one JSON document: {error}")));
        }
        _ => return Err(refuse("it is not the JSON form of a plan")),
    };
    let prior = tf2kcc_core::state::parse(name, bytes)?.resources;
    Ok((plan, prior.into_iter().map(Instance::new).collect::<Result<_>>()?))
}

/// The prior state already has the addresses that the plan's moves lead to.
fn as_stored(prior: &[Instance], plan: &Plan) -> Vec<Instance> {
    let entries = plan.resource_changes.iter().flatten();
    let previous: BTreeMap<_, _> = entries.map(|it| (&it.address, &it.previous_address)).collect();
    let moved_back = |instance: &Instance| {
        let stored = previous.get(&instance.stored).and_then(|it| (*it).clone());
        let stored = stored.unwrap_or(instance.stored.clone());
        Instance { address: stored.clone(), stored, ..instance.clone() }
    };
    prior.iter().map(moved_back).collect()
}

impl ResourceChange {
    fn stored(&self) -> &Address {
        self.previous_address.as_ref().unwrap_or(&self.address)
    }

    fn id(&self) -> Option<&str> {
        self.change.before.as_ref()?.id.as_str()
    }

    fn forgets(&self) -> bool {
        self.change.actions == ["forget"] && self.deposed.is_none()
    }

    fn take_claim<'a>(&self, expected: &mut BTreeMap<&str, Claim<'a>>) -> Option<Claim<'a>> {
        let id = self.change.before.as_ref().filter(|_| self.deposed.is_none())?.id.as_str();
        let mut addresses =
            self.previous_address.iter().chain([&self.address]).map(Address::to_string);
        let address =
            addresses.find(|it| expected.get(&**it).is_some_and(|claim| claim.has_id(id)))?;
        expected.remove(&*address)
    }
}

impl PlanCheck {
    fn whole_plan(&mut self, plan: &Plan, prior: &[Instance]) {
        let planned: HashSet<_> =
            plan.resource_changes.iter().flatten().map(|it| &it.address).collect();
        if plan.errored == Some(true) {
            self.problems.push("Planning ended with an error.".into());
        } else if plan.complete == Some(false)
            || prior.iter().any(|it| !planned.contains(&it.stored))
        {
            self.problems.push(
                "The plan does not cover the whole state. Plan without -target, -exclude and -refresh-only.".into(),
            );
        }
        if plan.action_invocations.as_ref().is_some_and(|actions| !actions.is_empty()) {
            self.problems.push("The plan invokes actions.".into());
        }
        for (name, change) in plan.output_changes.iter().flatten() {
            // An edit by hand can turn a set into a tuple, which readers of the output do not see.
            let is_same = change.before == change.after && !has_true(&change.after_unknown);
            if change.actions != ["no-op"] && !is_same {
                self.problems.push(format!("The output {name:?} would change."));
            }
        }
    }

    fn entry(&mut self, entry: &ResourceChange, is_handed_over: bool) {
        let address = entry.stored();
        let actions: Vec<_> = entry.change.actions.iter().map(String::as_str).collect();
        let problem = match (&actions[..], is_handed_over) {
            (["no-op" | "read"], false) => return,
            (["create"], false) if crate::backend::root_copy::is_guard(address) => return,
            (["forget"], false) if entry.deposed.is_some() => {
                "has a deposed object that would be forgotten, and then managed by nobody"
            }
            (["forget"], false) => {
                "would be forgotten, but this object has not been handed over, nor named with `release --forget`"
            }
            (["no-op"], true) => "has been handed over, but Terraform would keep it",
            (["delete"], _) => "would be DESTROYED",
            (actions, _) if actions.contains(&"delete") => "would be DESTROYED and created again",
            (["create"], _) => "would be created",
            (["update"], _) => "would be updated",
            (actions, _) => &format!("has the actions {actions:?}"),
        };
        self.problems.push(format!("{address} {problem}."));
    }

    /// Judges the handed-over instances that no entry of the plan has matched.
    fn missing(&mut self, expected: &BTreeMap<&str, Claim>, prior: &[Instance]) {
        let present: HashSet<_> = prior.iter().map(|it| (it.stored.to_string(), it.id())).collect();
        for (address, claim) in expected {
            if present.contains(&((*address).to_owned(), claim.owner.id.as_deref())) {
                self.problems
                    .push(format!("{address} has been handed over, but Terraform would keep it."));
            } else if claim.is_asked {
                self.forgotten_earlier += 1;
            } else {
                self.problems.push(format!(
                    "{address} has been handed over, but the plan has no such object. If it has moved or left the state, run `tf2kcc release`."
                ));
            }
        }
    }
}

fn has_true(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_true),
        Value::Object(members) => members.values().any(has_true),
        other => other == true,
    }
}
