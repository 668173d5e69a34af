//! What becomes of an attribute that another system changes, as Terraform's `ignore_changes` says.

use super::dotted::{below, resolve};
use super::model::{Field, Mapping, Shape};
use super::template::variables;

/// Stands for `ignore_changes = all`.
pub const ALL: &str = "*";

/// Tells a field of a loaded catalog from every other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FieldId(usize);

/// A field that holds an ignored attribute, or a part of it.
pub struct Holder<'a> {
    pub field: &'a Field,
    /// In the spec, without indexes.
    pub path: String,
    /// If only one entry of a map is ignored.
    pub key: Option<&'a str>,
    pub in_list: bool,
    /// Whether the manifest may lack the field, and the controller then leaves its value alone.
    pub can_be_left_out: bool,
}

impl Field {
    pub fn id(&self) -> FieldId {
        FieldId(std::ptr::from_ref(self).addr())
    }
}

impl Mapping {
    /// `attribute` is a dotted path without indexes, which may end in a map's key. Nothing can
    /// change an immutable field, so none is among them.
    pub fn holders_of<'a>(&'a self, attribute: &'a str) -> Vec<Holder<'a>> {
        let mut search = Search { mapping: self, attribute, found: Vec::new() };
        let blocks = attribute_paths(&self.spec, "");
        match blocks.iter().find(|block| !block.is_empty()) {
            // The whole spec is one attribute, such as a dashboard's JSON.
            Some(whole) if below(attribute, whole).is_none() => {}
            Some(_) => search.add(&self.spec, "", None, false, false),
            None => search.block(&self.spec, "", "", false),
        }
        search.found
    }
}

struct Search<'a> {
    mapping: &'a Mapping,
    attribute: &'a str,
    found: Vec<Holder<'a>>,
}

impl<'a> Search<'a> {
    fn block(&mut self, parent: &'a Field, block: &str, parent_path: &str, in_list: bool) {
        let can_change = |field: &&Field| !(field.identity || field.inert);
        for field in parent.fields.iter().filter(can_change) {
            let path = field.path_below(parent_path);
            let is_entered = field.is_block() && !field.choice && field.transform.is_none();
            let may_lack = !in_list
                && !field.required
                && !parent.one_of.contains(&field.name)
                && self.mapping.survives_omission(field, false);
            for own in attribute_paths(field, block) {
                let is_covered = below(&own, self.attribute).is_some();
                let rest = below(self.attribute, &own).filter(|_| !is_covered);
                let is_whole = is_covered && !field.immutable && (may_lack || field.list);
                if is_entered && !is_whole && (is_covered || rest.is_some()) {
                    self.block(field, &own, &path, in_list || field.list);
                } else if (is_covered || rest.is_some()) && !field.immutable {
                    let key = rest.filter(|_| field.shape == Shape::Map);
                    self.add(field, &path, key, in_list, may_lack && is_covered);
                }
            }
        }
    }

    fn add(
        &mut self,
        field: &'a Field,
        path: &str,
        key: Option<&'a str>,
        in_list: bool,
        can_be_left_out: bool,
    ) {
        if self.found.iter().all(|holder| holder.field.id() != field.id()) {
            self.found.push(Holder { field, path: path.to_owned(), key, in_list, can_be_left_out });
        }
    }
}

/// The attributes that a field reads, from the resource's top.
pub fn attribute_paths(field: &Field, block: &str) -> Vec<String> {
    let names = field.from.iter().flat_map(|from| variables(from));
    names.filter(|name| !name.starts_with('@')).map(|name| resolve(block, name)).collect()
}

#[cfg(test)]
mod tests {
    use crate::Catalog;

    /// The path of each holder, with `+` if it can be left out, and the key.
    fn holders(terraform_type: &str, attribute: &str) -> Vec<String> {
        let catalog = Catalog::load(None);
        let found = catalog.mapping(terraform_type).unwrap().holders_of(attribute).into_iter();
        let shown = found.map(|it| {
            let sign = if it.can_be_left_out { "+" } else { "" };
            format!("{sign}{} {}", it.path, it.key.unwrap_or_default()).trim().to_owned()
        });
        shown.collect()
    }

    #[test]
    fn an_attribute_is_left_out_only_where_the_controller_keeps_it() {
        assert_eq!(holders("google_compute_backend_service", "backend"), ["+backend"]);
        assert_eq!(
            holders("google_compute_backend_service", "backend.capacity_scaler"),
            ["backend.capacityScaler"]
        );
        assert_eq!(
            holders("google_cloud_run_v2_job", "template.template.containers.image"),
            ["template.template.containers.image"]
        );
        assert_eq!(
            holders("google_sql_database_instance", "settings.database_flags"),
            ["settings.databaseFlags"]
        );
        assert_eq!(
            holders("google_cloud_run_v2_job", "template.annotations.example.com/build"),
            ["template.annotations example.com/build"]
        );
    }

    #[test]
    fn what_cannot_change_has_no_holder() {
        assert!(holders("google_compute_network", "auto_create_subnetworks").is_empty());
        assert!(holders("google_storage_bucket", "force_destroy").is_empty());
    }
}
