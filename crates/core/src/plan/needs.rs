//! What must be there before objects are handed over.

use std::collections::{BTreeMap, BTreeSet};

use super::objects::FolderObject;
use crate::model::plan::{Needs, UNKNOWN_PLACE};

pub fn of<'a>(objects: impl IntoIterator<Item = &'a FolderObject<'a>>) -> Needs {
    let mut needs = Needs::default();
    let mut choices: BTreeMap<&str, BTreeSet<&[String]>> = BTreeMap::new();
    for object in objects {
        needs.apis.extend(object.access.map(|access| access.api.clone()));
        match object.access.filter(|access| !access.roles.is_empty()) {
            Some(access) => {
                let place = object.place.as_deref().unwrap_or(UNKNOWN_PLACE);
                choices.entry(place).or_default().insert(&access.roles)
            }
            None => needs.kinds_without_role.insert(object.record().kind.clone()),
        };
        let namespace = object.namespace();
        needs.namespaces.extend(namespace.map(str::to_owned));
        needs.objects_without_namespace += usize::from(namespace.is_none());
        let prefix = namespace.map(|it| format!("{it}/")).unwrap_or_default();
        needs.secrets.extend(object.secrets.iter().map(|name| format!("{prefix}{name}")));
    }
    let by_place = choices.into_iter().map(|(place, choices)| (place.into(), narrowest(&choices)));
    needs.roles_by_place = by_place.collect();
    needs.roles = needs.roles_by_place.values().flatten().cloned().collect();
    needs
}

/// The first of each choice, without those that the others make needless.
fn narrowest(choices: &BTreeSet<&[String]>) -> BTreeSet<String> {
    let mut roles: BTreeSet<String> = choices.iter().map(|choice| choice[0].clone()).collect();
    for role in roles.clone() {
        let serves = |other: &String| *other != role && roles.contains(other);
        if choices.iter().all(|choice| choice.iter().any(serves)) {
            roles.remove(&role);
        }
    }
    roles
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_role_goes_only_if_another_serves_all_that_it_does() {
        let of = |choices: &[&str]| {
            let owned = choices.iter().map(|it| Vec::from_iter(it.split(' ').map(String::from)));
            let owned = Vec::from_iter(owned);
            Vec::from_iter(narrowest(&owned.iter().map(Vec::as_slice).collect())).join(" ")
        };
        assert_eq!(of(&["editor admin", "admin"]), "admin");
        assert_eq!(of(&["network admin", "security admin"]), "network security");
        assert_eq!(of(&["a b", "b a"]), "b");
    }
}
