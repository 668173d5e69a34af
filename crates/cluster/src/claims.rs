//! Which cloud resource an object stands for, whoever wrote it.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use serde_json::Value;
use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::model::Field;
use tf2kcc_catalog::value::last_segment;
use tf2kcc_catalog::value::text;
use tf2kcc_core::estate::identity;
use tf2kcc_core::estate::referents::Referent;
use tf2kcc_core::estate::target::Exports;
use tf2kcc_core::manifest::{Object, grouped};
use tf2kcc_core::model::ledger::{Ledger, Record};

use super::cluster::Cluster;
use super::installation::{self, Seen};
use super::object::{ObjectName, ObjectType};
use super::references;

/// For a cloud resource's identity, the objects that resolve to it.
pub type Claims = HashMap<String, BTreeSet<ObjectName>>;

/// An identity can hang on a parent that is given by name. The ledger knows what its own objects
/// resolve to; any other parent is matched with the parents that the ledger's identities have.
pub struct Identifier<'a> {
    catalog: &'a Catalog,
    records: HashMap<ObjectName, &'a Record>,
    /// The values in the ledger's identities, by their short name.
    known: HashMap<&'a str, BTreeSet<&'a str>>,
}

impl<'a> Identifier<'a> {
    pub fn new(catalog: &'a Catalog, ledger: &'a Ledger, default_namespace: &str) -> Self {
        let records = ledger
            .resources
            .values()
            .map(|record| (ObjectName::of_record(record, default_namespace), record));
        let mut known: HashMap<&str, BTreeSet<&str>> = HashMap::new();
        for part in ledger.resources.keys().flat_map(|resource| identity::parts(resource)) {
            let is_kind =
                |prefix: &str| catalog.index.kinds.contains_key(prefix) || prefix == "Organization";
            let value = part
                .split_once(':')
                .filter(|(prefix, _)| is_kind(prefix))
                .map_or(part, |(_, value)| value);
            known.entry(short_name(value)).or_default().insert(value);
        }
        Self { catalog, records: records.collect(), known }
    }

    /// One for each grant of a policy, and else one. `parent` finds an object that the ledger does not know.
    pub fn identify_all<'p>(
        &self,
        object: &Value,
        parent: impl Fn(&ObjectName) -> Option<&'p Value>,
    ) -> Vec<Option<String>> {
        let namespace = text(&object["metadata"]["namespace"]);
        let resolve = |field: &Field, value: &Value| {
            let reference = field.reference.as_ref()?;
            let name = references::name_of(Referent::of(reference, value)?, namespace);
            match self.records.get(&name) {
                Some(record) => Exports::Kept(&record.exports).render(reference.resolves.as_ref()?),
                None => Some(self.spelling_of(parent(&name)?)),
            }
        };
        if !grouped::is_policy(text(&object["kind"])) {
            return vec![self.identify_with(object, resolve)];
        }
        let grants = grouped::grants(&Object::new(object.clone()));
        let identify =
            |grant| self.identify_with(&grouped::with_member(grant, resolve).json, resolve);
        grants.iter().map(identify).collect()
    }

    fn identify_with(
        &self,
        object: &Value,
        resolve: impl Fn(&Field, &Value) -> Option<String>,
    ) -> Option<String> {
        let object = Object::new(object.clone());
        self.catalog
            .mappings_of_kind(object.kind())
            .find_map(|mapping| identity::of_object(mapping, &object, &resolve))
    }

    /// The known value that names this parent: its short name, or a path with all that it states.
    fn spelling_of(&self, parent: &Value) -> String {
        let id = parent["spec"]["resourceID"].as_str().unwrap_or(text(&parent["metadata"]["name"]));
        let stated = self.identify_with(parent, |_, _| Some(String::new())).unwrap_or_default();
        let fits = |value: &&&str| {
            let segments: Vec<&str> = value.split(['/', '@']).collect();
            let is_in_path = |part: &str| segments.contains(&last_segment(part));
            // The path of a project or a folder does not show what it is in.
            segments.len() == 2 || identity::parts(&stated).all(is_in_path)
        };
        self.known.get(id).into_iter().flatten().find(fits).map_or(id, |value| value).to_owned()
    }

    /// Reads the parents that it needs from the cluster.
    pub async fn claims(
        &self,
        cluster: &Cluster,
        objects: &HashMap<ObjectName, Value>,
    ) -> Result<Claims> {
        let needed = RefCell::new(BTreeSet::new());
        for object in objects.values() {
            self.identify_all(object, |name| {
                needed.borrow_mut().insert(name.clone());
                Some(&Value::Null)
            });
        }
        let parents = self.read(cluster, needed.into_inner()).await?;
        let mut claims = Claims::new();
        for (name, object) in objects {
            let parent = |name: &ObjectName| {
                parents.get(name).map(Seen::value).filter(|parent| !parent.is_null())
            };
            for resource in self.identify_all(object, parent).into_iter().flatten() {
                claims.entry(resource).or_default().insert(name.clone());
            }
        }
        Ok(claims)
    }

    async fn read(
        &self,
        cluster: &Cluster,
        names: BTreeSet<ObjectName>,
    ) -> Result<HashMap<ObjectName, Seen>> {
        let typed: Vec<(ObjectType, ObjectName)> = names
            .into_iter()
            .filter_map(|name| Some((ObjectType::of_kind(&name.kind, self.catalog)?, name)))
            .collect();
        let served = installation::served(
            cluster,
            typed.iter().map(|(object_type, _)| object_type).collect(),
        )
        .await?;
        Seen::look_up(cluster, &served, &typed).await
    }
}

/// The last segment, and of a service account's address the part before `@`.
fn short_name(value: &str) -> &str {
    let segment = last_segment(value);
    segment.split_once('@').map_or(segment, |(account, _)| account)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn grant(target: Value) -> Value {
        json!({
            "kind": "IAMPolicyMember",
            "metadata": {"namespace": "team", "name": "grant"},
            "spec": {"role": "roles/viewer", "member": "user:a@example.com", "resourceRef": target},
        })
    }

    /// Whether a grant on this parent, given by name, is the ledger's grant on `external`.
    fn is_same_grant(external: &str, parent: Value) -> bool {
        let (catalog, mut ledger) = (Catalog::load(None), Ledger::default());
        let ours = grant(json!({"kind": parent["kind"], "external": external}));
        let resource = Identifier::new(&catalog, &ledger, "team")
            .identify_all(&ours, |_| None)
            .remove(0)
            .unwrap();
        ledger.resources.insert(resource.clone(), crate::phases::tests::record("ours"));
        let theirs = grant(json!({"kind": parent["kind"], "name": "parent"}));
        Identifier::new(&catalog, &ledger, "team").identify_all(&theirs, |_| Some(&parent))
            == [Some(resource)]
    }

    fn in_project(kind: &str, project: &str, id: &str) -> Value {
        let annotations = json!({"cnrm.cloud.google.com/project-id": project});
        json!({"kind": kind, "metadata": {"name": "parent", "annotations": annotations}, "spec": {"resourceID": id}})
    }

    #[test]
    fn a_parent_within_a_choice_resolves_like_any_other() {
        let (catalog, mut ledger) = (Catalog::load(None), Ledger::default());
        let mut project = crate::phases::tests::record("shop");
        (project.kind, project.exports) =
            ("Project".into(), [("number".into(), "42".into())].into());
        ledger.resources.insert("Project resourceID=shop".into(), project);
        let identifier = Identifier::new(&catalog, &ledger, "team");
        for reference in [json!({"name": "shop"}), json!({"external": "projects/42"})] {
            let spec = json!({"resourceID": "l1", "parent": {"projectRef": reference}});
            let lien = json!({"kind": "ResourceManagerLien", "metadata": {"namespace": "team"}, "spec": spec});
            let identity = "ResourceManagerLien parent=projects/42 resourceID=l1";
            assert_eq!(identifier.identify_all(&lien, |_| None), [Some(identity.into())]);
        }
    }

    #[test]
    fn a_parent_given_by_name_is_matched_with_a_known_path() {
        let topic = "projects/acme/topics/orders";
        assert!(is_same_grant(topic, in_project("PubSubTopic", "acme", "orders")));
        assert!(!is_same_grant(topic, in_project("PubSubTopic", "other", "orders")));
        assert!(!is_same_grant(topic, in_project("PubSubTopic", "acme", "refunds")));
        assert!(is_same_grant("logs", in_project("StorageBucket", "acme", "logs")));
        let account = "projects/acme/serviceAccounts/ci@acme.iam.gserviceaccount.com";
        assert!(is_same_grant(account, in_project("IAMServiceAccount", "acme", "ci")));
        let project = json!({"kind": "Project", "metadata": {"name": "acme"}, "spec": {"folderRef": {"external": "1"}}});
        assert!(is_same_grant("projects/acme", project));
    }
}
