//! The references of a manifest that bear on its roles.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use tf2kcc_catalog::access::Access;
use tf2kcc_catalog::model::Mapping;
use tf2kcc_catalog::value::elements;

use crate::estate::referents::Referent;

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

#[derive(Default)]
pub struct Ties {
    /// The folder or organization that it is in.
    pub parent: Option<Target>,
    /// What it is a part of, such as the resource of a tag binding.
    pub holder: Option<Target>,
    /// By the path that a need has.
    pub used: Vec<(&'static str, Target)>,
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
