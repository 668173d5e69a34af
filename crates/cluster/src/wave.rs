//! The objects that one run hands over, and those of them that are held back.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;
use tf2kcc_core::estate::referents;
use tf2kcc_core::graph;
use tf2kcc_core::model::ledger::{Ledger, Owner};

use super::object::{ObjectName, ObjectType};
use super::problem::Problem;

/// One cloud resource and its object.
#[derive(Clone, Debug)]
pub struct WaveMember {
    /// The cloud resource's identity: its key in the ledger.
    pub resource: String,
    /// For a policy: its other grants.
    pub further: Vec<String>,
    pub object_type: ObjectType,
    pub name: ObjectName,
    /// As it is applied, so with its namespace.
    pub manifest: Value,
    /// The objects that it refers to by name.
    pub references: Vec<(ObjectType, ObjectName)>,
    /// The controller that it was verified for, as `controllerOverrides` spells it.
    pub controller: String,
    /// Whether an earlier run from this folder may have applied it.
    pub applied_before: bool,
}

impl WaveMember {
    pub fn resources(&self) -> impl Iterator<Item = &String> {
        [&self.resource].into_iter().chain(&self.further)
    }

    /// The name of each Secret that it reads, and the key.
    pub fn secrets(&self) -> BTreeSet<(&str, &str)> {
        referents::secrets(&self.manifest)
    }
}

pub struct Wave {
    pub members: Vec<WaveMember>,
    /// For each member, the positions of the members that it refers to.
    pub dependencies: Vec<Vec<usize>>,
    positions: HashMap<ObjectName, usize>,
    problems: BTreeMap<usize, Vec<Problem>>,
}

impl Wave {
    pub fn new(members: Vec<WaveMember>) -> Self {
        let positions: HashMap<ObjectName, usize> = members
            .iter()
            .enumerate()
            .map(|(position, member)| (member.name.clone(), position))
            .collect();
        let inside = |member: &WaveMember| {
            member.references.iter().filter_map(|(_, name)| positions.get(name).copied()).collect()
        };
        let dependencies = members.iter().map(inside).collect();
        let mut wave = Self { members, dependencies, positions, problems: BTreeMap::new() };
        let ordered: BTreeSet<usize> = graph::sorted(&wave.dependencies).into_iter().collect();
        let circular = Problem::new(
            "its references by name lead into a circle, in which no object can turn Ready",
            "write one of those references as `external`",
        );
        let unordered = (0..wave.members.len()).filter(|position| !ordered.contains(position));
        wave.hold_back(unordered.map(|position| (position, circular.clone())).collect());
        wave
    }

    pub fn contains(&self, name: &ObjectName) -> bool {
        self.positions.contains_key(name)
    }

    /// Holds back these members, and all that refer to them.
    pub fn hold_back(&mut self, problems: Vec<(usize, Problem)>) {
        for (position, problem) in problems {
            self.problems.entry(position).or_default().push(problem);
        }
        for (position, problem) in self.stranded_by(self.problems.keys().copied()) {
            self.problems.insert(position, vec![problem]);
        }
    }

    /// The other members that cannot go on because these do not.
    pub fn stranded_by(&self, stopped: impl IntoIterator<Item = usize>) -> Vec<(usize, Problem)> {
        let problem = |(position, needed): (usize, usize)| {
            let cause = format!("it refers to {}, which is not adopted", self.members[needed].name);
            (position, Problem::new(cause, "see to that object first"))
        };
        graph::stranded(&self.dependencies, stopped).into_iter().map(problem).collect()
    }

    /// The members that are not held back, each after those that it refers to.
    pub fn going(&self) -> Vec<(usize, &WaveMember)> {
        let going = graph::sorted(&self.dependencies)
            .into_iter()
            .filter(|&position| self.is_going(position));
        going.map(|position| (position, &self.members[position])).collect()
    }

    /// Who manages the members today.
    pub fn owners<'a>(&'a self, ledger: &'a Ledger) -> impl Iterator<Item = &'a Owner> {
        self.members
            .iter()
            .flat_map(WaveMember::resources)
            .flat_map(|it| &ledger.resources[it].owners)
    }

    pub fn is_going(&self, position: usize) -> bool {
        !self.problems.contains_key(&position)
    }

    pub fn held_back(&self) -> impl Iterator<Item = (&WaveMember, &[Problem])> {
        self.problems
            .iter()
            .map(|(&position, problems)| (&self.members[position], problems.as_slice()))
    }
}

#[cfg(test)]
pub mod tests {
    use serde_json::json;

    use super::*;

    /// A topic in the namespace `team` that refers to other topics.
    pub fn member(name: &str, references: &[&str]) -> WaveMember {
        let object_type = ObjectType {
            api_version: "pubsub.cnrm.cloud.google.com/v1beta1".into(),
            kind: "PubSubTopic".into(),
        };
        let named = |name: &str| ObjectName {
            kind: object_type.kind.clone(),
            namespace: "team".into(),
            name: name.into(),
        };
        WaveMember {
            resource: format!("topics/{name}"),
            further: Vec::new(),
            name: named(name),
            manifest: json!({"kind": "PubSubTopic", "metadata": {"namespace": "team", "name": name}, "spec": {"resourceID": name}}),
            references: references.iter().map(|name| (object_type.clone(), named(name))).collect(),
            controller: "tf".into(),
            applied_before: false,
            object_type,
        }
    }

    fn going(wave: &Wave) -> Vec<&str> {
        wave.going().iter().map(|(_, member)| member.name.name.as_str()).collect()
    }

    #[test]
    fn holding_one_back_holds_back_what_refers_to_it() {
        let mut wave =
            Wave::new(vec![member("a", &["b", "elsewhere"]), member("b", &[]), member("c", &[])]);
        assert_eq!(going(&wave), ["b", "a", "c"]);
        wave.hold_back(vec![(1, Problem::new("changed", ""))]);
        assert_eq!(going(&wave), ["c"]);
        let (_, problems) = wave.held_back().next().unwrap();
        assert_eq!(problems[0].cause, "it refers to PubSubTopic team/b, which is not adopted");
    }

    #[test]
    fn a_circle_is_held_back() {
        let wave = Wave::new(vec![member("a", &["b"]), member("b", &["a"]), member("c", &[])]);
        assert_eq!(going(&wave), ["c"]);
        assert_eq!(wave.held_back().count(), 2);
    }

    #[test]
    fn secrets_are_found_at_any_depth() {
        let mut member = member("a", &[]);
        let from_secret = json!({"valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}});
        let from_secret_manager =
            json!({"valueSource": {"secretKeyRef": {"secretRef": {"name": "m"}}}});
        member.manifest["spec"] =
            json!({"users": [{"password": from_secret}], "env": [from_secret_manager]});
        assert_eq!(member.secrets(), [("s", "k")].into());
    }
}
