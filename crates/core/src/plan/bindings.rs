//! Which roles an object needs on which project, folder or organization.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use tf2kcc_catalog::access::{Access, Need};
use tf2kcc_catalog::model::Mapping;
use tf2kcc_catalog::value::elements;

use super::objects::FolderObject;
use crate::estate::referents::Referent;
use crate::model::plan::{UNKNOWN_ORGANIZATION, UNKNOWN_PLACE};

/// Folders nest ten deep at most. Manifests may have a cycle.
const DEEPEST_HIERARCHY: usize = 12;
const HOLDER: &str = "parentRef";
const PARENTS: [(&str, &str); 2] = [("folderRef", "folders"), ("organizationRef", "organizations")];

/// What a reference names.
#[derive(Clone)]
pub enum Target {
    /// A position among the folder's objects.
    Object(usize),
    /// Where a resource outside the folder is, if its name says so.
    Outside(Option<String>),
}

/// The references of a manifest that bear on its roles.
#[derive(Default)]
pub struct Ties {
    /// The folder or organization that it is in.
    parent: Option<Target>,
    /// What it is a part of, such as the resource of a tag binding.
    holder: Option<Target>,
    /// By the path that a need has.
    used: Vec<(&'static str, Target)>,
}

pub struct Binding {
    pub place: String,
    pub need: &'static Need,
    /// Those of its roles that the place accepts.
    pub roles: Vec<&'static str>,
}

impl Ties {
    /// `named` has the position of each object that the manifest refers to by name.
    pub fn of(
        spec: &Value,
        mapping: Option<&Mapping>,
        access: Option<&'static Access>,
        named: &[(Referent, usize)],
    ) -> Self {
        let position_of = |path: &str, reference: &Value| {
            let field =
                path.split('.').try_fold(&mapping?.spec, |field, step| field.field(step))?;
            let referent = Referent::of(field.reference.as_ref()?, reference)?;
            named.iter().find(|it| it.0 == referent).map(|it| it.1)
        };
        let target = |path: &str, reference: &Value, collection: Option<&str>| {
            let external = reference["external"].as_str().unwrap_or_default();
            let with_collection = collection.filter(|_| !external.is_empty());
            let outside =
                || place_in(external).or(with_collection.map(|it| format!("{it}/{external}")));
            position_of(path, reference).map_or_else(|| Target::Outside(outside()), Target::Object)
        };
        let parent = PARENTS
            .iter()
            .find_map(|(path, collection)| Some(target(path, spec.get(path)?, Some(collection))));
        let mut used = Vec::new();
        for path in access.iter().flat_map(|it| &it.needs).flat_map(|need| &need.on) {
            let below = |values: Vec<_>, step| {
                Vec::from_iter(
                    values.into_iter().filter_map(|it: &Value| it.get(step)).flat_map(elements),
                )
            };
            let of_projects = path.ends_with("projects").then_some("projects");
            let references = path.split('.').fold(vec![spec], below);
            used.extend(references.into_iter().map(|it| (&**path, target(path, it, of_projects))));
        }
        let holder = spec.get(HOLDER).map(|it| target(HOLDER, it, None));
        Self { parent, holder, used }
    }
}

/// From a relative name, a URL or a service account's address. A tag's value takes roles itself.
fn place_in(external: &str) -> Option<String> {
    static PLACE: LazyLock<Regex> = LazyLock::new(|| {
        let named = r"(?:^|/)((?:projects|folders|organizations|tagValues)/\w\w[^/]*)";
        Regex::new(&format!(r"{named}|@([\w-]+)\.iam\.gserviceaccount\.com$")).expect("it is valid")
    });
    let found = PLACE.captures(external)?;
    let in_project = || Some(format!("projects/{}", found.get(2)?.as_str()));
    found.get(1).map(|it| it.as_str().to_owned()).or_else(in_project)
}

/// Apigee calls a project an organization. A real one is named by its number.
fn apigee_project(place: &str) -> Option<String> {
    let name = place.strip_prefix("organizations/").filter(|_| place != UNKNOWN_ORGANIZATION)?;
    name.contains(char::is_alphabetic).then(|| format!("projects/{name}"))
}

/// For each object, once all have their places.
pub fn of(objects: &[FolderObject]) -> Vec<Vec<Binding>> {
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
    objects.iter().map(of_object).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_says_where_its_target_is() {
        for (external, place) in [
            ("run@shop-1.iam.gserviceaccount.com", Some("projects/shop-1")),
            ("projects/-/serviceAccounts/run@shop.iam.gserviceaccount.com", Some("projects/shop")),
            (
                "https://www.googleapis.com/compute/v1/projects/host/regions/r",
                Some("projects/host"),
            ),
            ("//cloudresourcemanager.googleapis.com/folders/12", Some("folders/12")),
            ("tagValues/34", Some("tagValues/34")),
            ("12-compute@developer.gserviceaccount.com", None),
        ] {
            assert_eq!(place_in(external).as_deref(), place);
        }
    }
}
