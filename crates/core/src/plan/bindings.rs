//! Which roles an object needs on which project, folder or organization.

use std::collections::HashMap;

use tf2kcc_catalog::access::Need;

use super::objects::{Binding, FolderObject};
use super::ties::Target;
use crate::model::plan::{UNKNOWN_ORGANIZATION, UNKNOWN_PLACE};

/// Folders nest ten deep at most. Manifests may have a cycle.
const DEEPEST_HIERARCHY: usize = 12;

/// Apigee calls a project an organization. A real one is named by its number.
fn apigee_project(place: &str) -> Option<String> {
    let name = place.strip_prefix("organizations/").filter(|_| place != UNKNOWN_ORGANIZATION)?;
    name.contains(char::is_alphabetic).then(|| format!("projects/{name}"))
}

/// Gives each object its own.
pub fn assign(objects: &mut [FolderObject]) {
    let place_of = |target: &Target| match target {
        Target::Object(position) => objects[*position].place.clone(),
        Target::Outside(place) => place.clone(),
    };
    let containers = objects.iter().filter(|it| matches!(&*it.record().kind, "Project" | "Folder"));
    let parents: HashMap<&str, String> = containers
        .filter_map(|it| Some((it.place.as_deref()?, place_of(it.ties.parent.as_ref()?)?)))
        .collect();
    let organization_above = |place: &str| {
        let above = std::iter::successors(Some(place), |it| parents.get(it).map(String::as_str));
        let mut above = above.take(DEEPEST_HIERARCHY);
        above.find(|it| it.starts_with("organizations/")).unwrap_or(UNKNOWN_ORGANIZATION).to_owned()
    };
    let bind = |need: &'static Need, place: String| {
        let place = apigee_project(&place).unwrap_or(place);
        let is_refused = need.roles_on(&place).is_empty();
        let place = if is_refused { organization_above(&place) } else { place };
        Binding { roles: need.roles_on(&place), place, need }
    };
    let of_object = |object: &FolderObject| {
        let Some(access) = object.access else { return Vec::new() };
        let unknown = if access.is_in_organization { UNKNOWN_ORGANIZATION } else { UNKNOWN_PLACE };
        let own = object.ties.holder.as_ref().and_then(place_of).or_else(|| object.place.clone());
        let own = own.or_else(|| place_of(object.ties.parent.as_ref()?));
        let own = own.as_deref().unwrap_or(unknown);
        let mut bindings = Vec::new();
        for need in &access.needs {
            let used = object.ties.used.iter().filter(|it| need.on.iter().any(|path| path == it.0));
            let mut places = Vec::from_iter(used.map(|it| place_of(&it.1).unwrap_or(own.into())));
            if need.on.is_empty() || (places.is_empty() && need.has_default) {
                places.push(own.into());
            }
            bindings.extend(places.into_iter().map(|place| bind(need, place)));
        }
        bindings
    };
    let bindings = Vec::from_iter(objects.iter().map(of_object));
    objects.iter_mut().zip(bindings).for_each(|(object, own)| object.bindings = own);
}
