//! The plan check: a plan forgets what was handed over, and changes nothing else.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::ledger::{Ledger, Phase};
use tf2kcc_core::state::address::Address;

use super::claims::{self, Claim};
use super::instance::Instance;

#[derive(Deserialize)]
struct Plan {
    planned_values: Option<IgnoredAny>,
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

#[derive(Default)]
pub struct PlanCheck {
    pub source: String,
    /// Whether nothing of this state has reached the cluster, so that `manifests/` was the measure.
    pub before_handover: bool,
    pub forgotten: Vec<String>,
    pub forgotten_earlier: usize,
    /// They never hold a value from the plan, which has secrets in clear.
    pub problems: Vec<String>,
}

/// `plan` is the output of `show -json` for a saved plan.
pub fn check(name: &str, plan: &[u8], ledger: &Ledger, source: Option<&str>) -> Result<PlanCheck> {
    let (plan, prior) = read(name, plan).with_context(|| format!("cannot use {name} as a plan"))?;
    let source = claims::choose_source(ledger, source, None, &as_stored(&prior, &plan))?;
    let mut expected = claims::of(ledger, &source);
    let before_handover = expected.values().all(|claim| claim.phase == Phase::Generated);
    expected.retain(|_, claim| if before_handover { claim.is_safe } else { claim.is_adopted() });
    let mut outcome = PlanCheck { source, before_handover, ..PlanCheck::default() };
    outcome.whole_plan(&plan, &prior);
    if expected.is_empty() {
        outcome.problems.push("Nothing of this state has been handed over.".into());
    }
    for entry in plan.resource_changes.iter().flatten() {
        let claim = entry.take_claim(&mut expected);
        outcome.entry(entry, claim.is_some());
    }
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
        Instance { stored: stored.unwrap_or(instance.stored.clone()), ..instance.clone() }
    };
    prior.iter().map(moved_back).collect()
}

impl ResourceChange {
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
            // A literal can turn a set into a tuple, which readers of the output do not see.
            let is_same = change.before == change.after && !has_true(&change.after_unknown);
            if change.actions != ["no-op"] && !is_same {
                self.problems.push(format!("The output {name:?} would change."));
            }
        }
    }

    fn entry(&mut self, entry: &ResourceChange, is_handed_over: bool) {
        let address = entry.previous_address.as_ref().unwrap_or(&entry.address);
        let actions: Vec<_> = entry.change.actions.iter().map(String::as_str).collect();
        let problem = match (&actions[..], is_handed_over) {
            (["forget"], true) => return self.forgotten.push(address.to_string()),
            (["no-op" | "read"], false) => return,
            (["forget"], false) if entry.deposed.is_some() => {
                "has a deposed object that would be forgotten, and then managed by nobody"
            }
            (["forget"], false) => "would be forgotten, but this object has not been handed over",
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
            } else if claim.phase == Phase::Released {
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
