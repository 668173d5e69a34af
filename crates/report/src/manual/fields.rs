//! Explains one field of a kind, or one attribute of a Terraform type.

use tf2kcc_catalog::dotted::is_within;
use tf2kcc_catalog::model::{Attribute, Field, Mapping, Reference};
use tf2kcc_catalog::template;

use super::page::ManualPage;
use super::wording;

/// A field, with its place in the manifest and the attributes that it reads, from the top.
pub struct PlacedField<'a> {
    pub path: String,
    field: &'a Field,
    attributes: Vec<String>,
    in_list: bool,
}

/// An attribute, after the blocks that it is in.
pub struct PlacedAttribute<'a> {
    pub path: String,
    trail: Vec<&'a Attribute>,
}

fn join(parent: &str, name: &str) -> String {
    let parts = [parent, name].into_iter().filter(|part| !part.is_empty() && *part != ".");
    Vec::from_iter(parts).join(".")
}

pub fn fields(mapping: &Mapping) -> Vec<PlacedField<'_>> {
    let mut found = Vec::new();
    for field in &mapping.annotations {
        collect(field, join("metadata.annotations", &field.name), "", false, &mut found);
    }
    if let Some(field) = &mapping.object_name {
        collect(field, "metadata.name".to_owned(), "", false, &mut found);
    }
    for field in &mapping.spec.fields {
        collect(field, join("spec", &field.name), "", false, &mut found);
    }
    found
}

fn collect<'a>(
    field: &'a Field,
    path: String,
    block: &str,
    in_list: bool,
    found: &mut Vec<PlacedField<'a>>,
) {
    let names = field.from.iter().flat_map(|from| template::variables(from));
    let mut attributes: Vec<String> = Vec::new();
    for name in names.filter(|name| !name.starts_with('@')) {
        let attribute = name.strip_prefix('/').map_or_else(|| join(block, name), str::to_owned);
        if !attribute.is_empty() && !attributes.contains(&attribute) {
            attributes.push(attribute);
        }
    }
    let inner_block = attributes.first().map_or(block, String::as_str).to_owned();
    found.push(PlacedField { path: path.clone(), field, attributes, in_list });
    for inner in field.map_blocks().unwrap_or(field).fields.iter().filter(|it| !it.name.is_empty())
    {
        collect(inner, join(&path, &inner.name), &inner_block, in_list || field.list, found);
    }
}

pub fn attributes(mapping: &Mapping) -> Vec<PlacedAttribute<'_>> {
    let mut pending: Vec<Vec<&Attribute>> =
        mapping.attributes.iter().rev().map(|it| vec![it]).collect();
    let mut found = Vec::new();
    while let Some(trail) = pending.pop() {
        let inner = trail.last().into_iter().flat_map(|last| last.attributes.iter().rev());
        pending.extend(inner.map(|inner| [trail.as_slice(), &[inner]].concat()));
        let path = Vec::from_iter(trail.iter().map(|it| it.name.as_str())).join(".");
        found.push(PlacedAttribute { path, trail });
    }
    found
}

impl PlacedField<'_> {
    pub fn explain(&self, mapping: &Mapping) -> ManualPage {
        let mut page =
            ManualPage::new(format!("{} {}, from {}", mapping.kind, self.path, mapping.name));
        self.describe(mapping, &mut page);
        page
    }

    fn describe(&self, mapping: &Mapping, page: &mut ManualPage) {
        let field = self.field;
        let traits = [
            (field.required, "required"),
            (field.immutable, "immutable"),
            (field.identity, "names the cloud resource"),
            (field.unordered, "in any order"),
            (field.unreadable, "not readable from GCP"),
        ];
        let shape = match &field.reference {
            Some(_) => "reference".to_owned(),
            None => format!("{:?}", field.shape).to_lowercase(),
        };
        let shape = if field.list { format!("list of {shape}s") } else { shape };
        let traits = traits.into_iter().filter(|(holds, _)| *holds).map(|(_, name)| name);
        let allowed = Vec::from_iter(field.allowed.iter().map(ToString::to_string)).join(", ");
        page.fact("Type", Vec::from_iter([shape.as_str()].into_iter().chain(traits)).join(", "))
            .facts("One of", Some(allowed).filter(|allowed| !allowed.is_empty()))
            .facts("Attribute", &self.attributes)
            .facts("Without one", field.implied.iter().map(|it| format!("The value is {it}.")))
            .facts("Converted", field.transform.iter().map(wording::transform))
            .fact("Written", self.writing())
            .facts("Refers to", field.reference.iter().map(reference))
            .facts("Compared", field.compare.map(wording::comparison))
            .facts("If omitted", self.omission(mapping));
        let is_about_it = |name: &String| join("spec", name) == self.path;
        let hazards =
            mapping.hazards.iter().filter(|it| it.field.as_ref().is_some_and(is_about_it));
        page.facts("Hazards", hazards.map(|it| format!("{}: {}", it.code, it.message)));
    }

    fn writing(&self) -> String {
        let field = self.field;
        match &field.omit {
            Some(omit) if omit.when.is_empty() => {
                format!("Never: {}.", omit.reason.describe())
            }
            Some(omit) => {
                format!(
                    "Unless {}: then {}.",
                    wording::conditions(&omit.when),
                    omit.reason.describe()
                )
            }
            None if field.from.is_empty()
                && field.implied.is_none()
                && self.attributes.is_empty()
                && field.fields.is_empty() =>
            {
                "No attribute of its own gives it a value.".to_owned()
            }
            None if field.required && !field.secret => "Always.".to_owned(),
            None if field.secret => {
                "As a reference to a Kubernetes Secret, never as its value.".to_owned()
            }
            None if field.is_block() && !field.list => "If the source has the block.".to_owned(),
            None if !field.keep_zero => {
                "If it has a value: 0, false, \"\" and [] mean unset.".to_owned()
            }
            None if field.keep_zero_when.is_empty() => {
                "With the value that the source has, even a default, 0 or false.".to_owned()
            }
            None => format!(
                "If it has a value; 0, false or empty too if {}.",
                wording::conditions(&field.keep_zero_when)
            ),
        }
    }

    fn omission(&self, mapping: &Mapping) -> Option<String> {
        let field = self.field;
        Some(match (mapping.omitted, &field.default) {
            _ if field.identity || field.omit.as_ref().is_some_and(|it| it.when.is_empty()) => {
                return None;
            }
            _ if field.required => "The API server refuses the object.".to_owned(),
            (None, _) => wording::first_reconcile(mapping).to_owned(),
            _ if mapping.survives_omission(field, self.in_list) => {
                "The live value stays, but nothing holds it (not-stated).".to_owned()
            }
            (_, Some(default)) => format!("The controller sets {default} (reset-when-omitted)."),
            (_, None) => "The controller clears it (reset-when-omitted).".to_owned(),
        })
    }

    /// Whether it takes the attribute, or a block around it as a whole.
    fn reads(&self, attribute: &str) -> bool {
        let takes_whole = !self.field.is_block() && self.field.map_blocks().is_none();
        self.attributes
            .iter()
            .any(|own| own == attribute || (takes_whole && is_within(attribute, own)))
    }
}

fn reference(reference: &Reference) -> String {
    let kind = if reference.kind.is_empty() { "Another resource" } else { &reference.kind };
    if reference.external_only || reference.prefers_external || reference.resolves.is_none() {
        return format!("{kind}, always as `external`.");
    }
    format!(
        "{kind}: by `name` if that is migrated too and resolves to the same value, else as `external`."
    )
}

impl PlacedAttribute<'_> {
    /// A page for each field that reads it, or one that says why none does.
    pub fn explain(&self, terraform_type: &str, mapping: &Mapping) -> Vec<ManualPage> {
        let title = format!("{terraform_type}.{}", self.path);
        let fields = fields(mapping);
        let reader = |field: &PlacedField| {
            let mut page =
                ManualPage::new(format!("{title} becomes {} {}", mapping.kind, field.path));
            field.describe(mapping, &mut page);
            page
        };
        let mut pages: Vec<ManualPage> =
            fields.iter().filter(|it| it.reads(&self.path)).map(reader).collect();
        if pages.is_empty() {
            let mut page = ManualPage::new(title);
            page.fact(
                "In manifests",
                self.excuse(mapping, &fields).unwrap_or_else(|| self.loss(mapping)),
            );
            pages.push(page);
        }
        if self.trail.iter().any(|attribute| attribute.sensitive) {
            for page in &mut pages {
                page.fact("Secret", "Its value reaches no manifest and no report.");
            }
        }
        pages
    }

    /// Why it is no loss that no field reads it.
    fn excuse(&self, mapping: &Mapping, fields: &[PlacedField]) -> Option<String> {
        let reads_inside =
            |field: &&PlacedField| field.attributes.iter().any(|it| is_within(it, &self.path));
        let inner = Vec::from_iter(fields.iter().filter(reads_inside).map(|it| it.path.as_str()));
        let split = mapping.split.as_ref().filter(|split| is_within(&self.path, &split.list));
        if mapping.labels.contains(&self.path) {
            Some("It becomes metadata.labels, which replace the resource's labels.".to_owned())
        } else if let Some(split) = split {
            Some(format!("Each element of `{}` is converted as a {}.", split.list, split.into))
        } else if !inner.is_empty() {
            Some(format!("Its attributes become {}.", inner.join(", ")))
        } else {
            let reason = self.trail.iter().find_map(|attribute| wording::role(attribute.role))?;
            Some(format!("It needs no field: {reason}."))
        }
    }

    fn loss(&self, mapping: &Mapping) -> String {
        let idle = self.trail.last().into_iter().flat_map(|last| &last.idle);
        let idle: String = idle.map(|value| format!(" or {value}")).collect();
        let is_cleared = self.trail.last().is_some_and(|last| last.cleared);
        let code = if is_cleared { "clears-setting" } else { "not-expressible" };
        format!(
            "{} has no field for it. Any value but an empty one{idle} is a finding ({code}).",
            mapping.kind
        )
    }
}

/// The outermost attributes that the kind cannot express.
pub fn inexpressible(mapping: &Mapping) -> Vec<String> {
    let fields = fields(mapping);
    let mut lost: Vec<String> = Vec::new();
    for attribute in attributes(mapping) {
        let is_covered = lost.last().is_some_and(|block| is_within(&attribute.path, block))
            || fields.iter().any(|field| field.reads(&attribute.path))
            || attribute.excuse(mapping, &fields).is_some();
        if !is_covered {
            lost.push(attribute.path);
        }
    }
    lost
}
