//! What must be there before objects are handed over.

use std::collections::{BTreeMap, BTreeSet};

use super::objects::FolderObject;
use crate::model::plan::{Needs, WORKLOAD_IDENTITY_USER, WorkloadIdentity};

pub fn of<'a>(objects: impl IntoIterator<Item = &'a FolderObject<'a>>) -> Needs {
    let mut needs = Needs::default();
    let mut choices: BTreeMap<&str, BTreeSet<&[&str]>> = BTreeMap::new();
    let (mut apis, mut permissions) = (BTreeSet::new(), BTreeSet::new());
    for object in objects {
        apis.extend(object.access.iter().flat_map(|access| &access.apis));
        for binding in &object.bindings {
            permissions.extend(&binding.need.permissions);
            if !binding.roles.is_empty() {
                choices.entry(&binding.place).or_default().insert(&binding.roles);
            }
        }
        if object.access.is_none() || object.bindings.iter().any(|it| it.roles.is_empty()) {
            needs.kinds_without_role.insert(object.record().kind.clone());
        }
        let namespace = object.namespace();
        needs.namespaces.extend(namespace.map(str::to_owned));
        needs.objects_without_namespace += usize::from(namespace.is_none());
        let prefix = namespace.map(|it| format!("{it}/")).unwrap_or_default();
        needs.secrets.extend(object.secrets.iter().map(|name| format!("{prefix}{name}")));
    }
    let by_place = choices.into_iter().map(|(place, choices)| (place.into(), narrowest(&choices)));
    needs.roles_by_place = by_place.collect();
    needs.roles = needs.roles_by_place.values().flatten().cloned().collect();
    needs.apis = apis.into_iter().cloned().collect();
    needs.permissions = permissions.into_iter().cloned().collect();
    let unnamed = (needs.objects_without_namespace > 0).then_some(None);
    let namespaces = needs.namespaces.iter().cloned().map(Some).chain(unnamed);
    needs.workload_identity = namespaces.map(workload_identity).collect();
    needs
}

/// In namespaced mode the operator runs one controller for each namespace, under this account.
fn workload_identity(namespace: Option<String>) -> WorkloadIdentity {
    let name = namespace.as_deref().unwrap_or("NAMESPACE");
    let account = format!("cnrm-system/cnrm-controller-manager-{name}");
    WorkloadIdentity {
        namespace,
        role: WORKLOAD_IDENTITY_USER,
        member: format!("serviceAccount:CLUSTER_PROJECT.svc.id.goog[{account}]"),
    }
}

/// The first of each choice, without those that the others make needless.
fn narrowest(choices: &BTreeSet<&[&str]>) -> BTreeSet<String> {
    let mut roles: BTreeSet<&str> = choices.iter().map(|choice| choice[0]).collect();
    for role in roles.clone() {
        let serves = |other: &&str| *other != role && roles.contains(other);
        if choices.iter().all(|choice| choice.iter().any(serves)) {
            roles.remove(role);
        }
    }
    roles.into_iter().map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_role_goes_only_if_another_serves_all_that_it_does() {
        let of = |choices: &[&str]| {
            let owned = choices.iter().map(|it| Vec::from_iter(it.split(' ')));
            let owned = Vec::from_iter(owned);
            Vec::from_iter(narrowest(&owned.iter().map(Vec::as_slice).collect())).join(" ")
        };
        assert_eq!(of(&["editor admin", "admin"]), "admin");
        assert_eq!(of(&["network admin", "security admin"]), "network security");
        assert_eq!(of(&["a b", "b a"]), "b");
    }
}
