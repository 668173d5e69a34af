//! What a mapping leaves unpaired. `--gaps` prints it, for whoever writes its rules.

use std::collections::BTreeSet;

use tf2kcc_catalog::dotted::join;
use tf2kcc_catalog::model::{Attribute, Field, Mapping, Role, Shape};
use tf2kcc_catalog::template::variables;

use super::position::attribute_path;

pub fn print(mapping: &Mapping) {
    let mut gaps = Gaps::of(mapping);
    gaps.attributes(&mapping.attributes, "");
    let identity = mapping
        .spec
        .fields
        .iter()
        .chain(&mapping.annotations)
        .chain(&mapping.object_name)
        .filter(|field| field.identity);
    let identity: Vec<_> =
        identity.map(|field| format!("{}={}", field.name, field.from.join(" or "))).collect();
    println!(
        "{} from {} ({:?})\n  identity: {}",
        mapping.kind,
        mapping.name,
        mapping.controller,
        identity.join("; ")
    );
    for (title, paths) in [
        ("fields without a source (! required)", gaps.fields),
        ("fields that the controller lacks", gaps.inert),
        ("attributes without a field (! cleared)", gaps.attributes),
    ] {
        if !paths.is_empty() {
            println!("  {title}: {}", paths.join(" "));
        }
    }
}

#[derive(Default)]
pub struct Gaps {
    /// Attributes that a field takes as they are, and blocks that one descends into.
    whole: BTreeSet<String>,
    entered: BTreeSet<String>,
    fields: Vec<String>,
    inert: Vec<String>,
    attributes: Vec<String>,
}

impl Gaps {
    pub fn of(mapping: &Mapping) -> Self {
        let mut gaps = Self::default();
        gaps.whole.extend(mapping.labels.iter().cloned());
        let outside = mapping.annotations.iter().chain(&mapping.object_name).chain([&mapping.spec]);
        let names = outside.flat_map(|field| &field.from).flat_map(|from| variables(from));
        gaps.whole.extend(names.map(str::to_owned));
        gaps.fields(&mapping.spec, "", "");
        gaps
    }

    /// The attributes without a field that are inside a block.
    pub fn nested_attributes(mapping: &Mapping) -> impl Iterator<Item = String> {
        let mut gaps = Self::of(mapping);
        gaps.attributes(&mapping.attributes, "");
        gaps.attributes.into_iter().filter(|it| it.contains('.') && !it.ends_with('!'))
    }

    pub fn takes_whole(&self, attribute: &str) -> bool {
        self.whole.contains(attribute)
    }

    pub fn enters(&self, block: &str) -> bool {
        self.entered.contains(block)
    }

    fn fields(&mut self, parent: &Field, spec_path: &str, block: &str) {
        for field in &parent.fields {
            let path = join(spec_path, &field.name);
            if field.from.is_empty() && field.implied.is_none() && field.omit.is_none() {
                self.fields.push(if field.required { path + "!" } else { path });
                continue;
            }
            if field.inert {
                self.inert.push(path);
                continue;
            }
            for variable in field.from.iter().flat_map(|from| variables(from)) {
                let attribute = attribute_path(block, variable);
                self.entered.extend(
                    attribute.match_indices('.').map(|(end, _)| attribute[..end].to_owned()),
                );
                if field.shape == Shape::Object
                    && field.transform.is_none()
                    && field.omit.as_ref().is_none_or(|omit| !omit.when.is_empty())
                    && !field.choice
                {
                    self.fields(field, &path, &attribute);
                    self.entered.insert(attribute);
                } else {
                    self.whole.insert(attribute);
                }
            }
        }
    }

    fn attributes(&mut self, attributes: &[Attribute], block: &str) {
        for attribute in attributes.iter().filter(|attribute| attribute.role == Role::Configurable)
        {
            let path = join(block, &attribute.name);
            if self.entered.contains(&path) {
                self.attributes(&attribute.attributes, &path);
            } else if !self.whole.contains(&path) {
                self.attributes.push(if attribute.cleared { path + "!" } else { path });
            }
        }
    }
}
