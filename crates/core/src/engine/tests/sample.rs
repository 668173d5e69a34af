//! Makes up a resource of any type from the catalog's description of it.

use proptest::prelude::{Rng, RngExt as _};
use serde_json::{Map, Value, json};
use tf2kcc_catalog::model::{Field, Mapping, Shape, Transform};
use tf2kcc_catalog::template::is_template;

/// Texts that YAML, or a careless converter, takes for something else.
const TEXTS: [&str; 8] = ["plain", "yes", "8080", "0755", "1e3", "a\nb", "a: #c", "é"];
/// One of these fits each pattern in the CRDs.
const PATTERNED: [&str; 6] = ["roles/viewer", "DATA_READ", "abc", "ABC", "1", "10.0.0.0/8"];

/// Stands for the path above the resource until all its collections are known.
const ANCESTORS: &str = "<ancestors>";

pub fn attributes(mapping: &Mapping, rng: &mut impl Rng) -> Map<String, Value> {
    let mut sampler = Sampler { rng, root: Map::new(), collections: Vec::new(), depth: 0 };
    let mut attributes = Map::new();
    if let Some(template) = mapping.path.first() {
        let start = template.strip_prefix('{').and_then(|rest| rest.split('}').next());
        start
            .filter(|name| !name.contains('|') && *name != "id")
            .into_iter()
            .for_each(|name| put(&mut attributes, name, ANCESTORS.into()));
        sampler.template(template, &mut attributes);
    }
    for field in mapping.annotations.iter().take(1).chain(&mapping.object_name) {
        sampler.field(field, &mut attributes, true);
    }
    match mapping.spec.from.first() {
        Some(_) => sampler.field(&mapping.spec, &mut attributes, true),
        None => sampler.members(&mapping.spec, &mut attributes),
    }
    if let Some(labels) = mapping.labels.first() {
        put(&mut attributes, labels, json!({"team": "yes", "cost-centre": "0755"}));
    }
    attributes.append(&mut sampler.root);
    attributes.entry("id").or_insert_with(|| format!("{ANCESTORS}/things/sample").into());
    let mut ancestors: Vec<_> =
        sampler.collections.iter().map(|collection| format!("{collection}/sample")).collect();
    ancestors.extend(ancestors.is_empty().then(|| "projects/sample".to_owned()));
    serde_json::from_str(
        &Value::from(attributes).to_string().replace(ANCESTORS, &ancestors.join("/")),
    )
    .unwrap()
}

struct Sampler<'r, R> {
    rng: &'r mut R,
    /// Attributes that a nested field takes from the resource itself.
    root: Map<String, Value>,
    /// What the resource's path must go through.
    collections: Vec<String>,
    depth: u32,
}

impl<R: Rng> Sampler<'_, R> {
    fn members(&mut self, parent: &Field, block: &mut Map<String, Value>) {
        let is_parent =
            |field: &Field| tf2kcc_catalog::model::Parent::of_field(&field.name).is_some();
        let is_rival = |field: &Field| {
            parent.one_of.contains(&field.name) || (field.identity && is_parent(field))
        };
        let rivals = parent.fields.iter().filter(|field| is_rival(field) && !field.from.is_empty());
        let chosen = rivals
            .min_by_key(|field| (field.name != "projectRef", field.is_virtual()))
            .map(|field| &field.name);
        for field in parent
            .fields
            .iter()
            .filter(|field| !is_rival(field) || Some(&field.name) == chosen || field.required)
        {
            let is_lost = field.inert || field.fields.iter().any(|it| it.inert && it.required);
            if (is_lost && !field.required) || field.conflicts.iter().any(|it| *it < field.name) {
                continue;
            }
            let is_needed = field.required || field.identity || is_rival(field);
            // Ever fewer optional blocks keep the deepest kinds small.
            let odds = if field.is_block() { 2 + self.depth } else { 2 };
            if is_needed
                || field.default.is_some()
                || field.is_virtual()
                || self.rng.random_ratio(odds.min(2) + 1, odds + 2)
            {
                self.field(field, block, is_needed);
            }
        }
    }

    fn field(&mut self, field: &Field, block: &mut Map<String, Value>, is_needed: bool) {
        if let Some(template) = field.from.first().filter(|from| is_template(from)) {
            self.template(template, block);
        }
        let Some(from) = field.from.iter().find(|from| !is_template(from)) else { return };
        if from == "." && field.is_virtual() {
            return self.members(field, block);
        }
        let value = self.value(field, is_needed);
        match from.strip_prefix('/') {
            Some(path) => put(&mut self.root, path, value),
            None => put(block, from, value),
        }
    }

    fn value(&mut self, field: &Field, is_needed: bool) -> Value {
        let count = if field.list { self.rng.random_range(usize::from(is_needed)..3) } else { 1 };
        let mut items: Vec<Value> =
            (0..count).map(|index| self.element(field, index, is_needed)).collect();
        let spec = if field.list { Value::Array(items) } else { items.remove(0) };
        match &field.transform {
            Some(Transform::Table(pairs)) => pairs[self.rng.random_range(0..pairs.len())].0.clone(),
            Some(Transform::KeyValues | Transform::NameValues) => json!({"a": "yes", "b": "a\nb"}),
            Some(Transform::DurationParts) => json!("3.5s"),
            Some(Transform::Seconds) => json!("60s"),
            Some(Transform::Duration | Transform::Days) => json!(60),
            Some(transform) => transform.to_source(&spec).unwrap_or(spec),
            None if field.is_block() && !field.list && spec.is_object() => json!([spec]),
            None => spec,
        }
    }

    fn element(&mut self, field: &Field, index: usize, is_needed: bool) -> Value {
        let is_zero = !is_needed && !field.list && self.rng.random_ratio(1, 3);
        let takes_the_text = field.choice
            || field.fields.iter().any(|inner| {
                !inner.is_block()
                    && inner.from.first().is_some_and(|from| from == "." || from.starts_with("{."))
            });
        match field.shape {
            _ if field.identity
                && field.shape == Shape::String
                && field.pattern.is_none()
                && field.allowed.is_empty() =>
            {
                "sample".into()
            }
            _ if field.reference.is_some() || takes_the_text => {
                format!("projects/sample/things/target-{index}").into()
            }
            _ if !field.allowed.is_empty() => {
                field.allowed[self.rng.random_range(0..field.allowed.len())].clone()
            }
            _ if !field.known_values.is_empty() => field.known_values.last().cloned().into(),
            Shape::String => match &field.pattern {
                Some(pattern) => PATTERNED
                    .into_iter()
                    .find(|text| regex::Regex::new(pattern).unwrap().is_match(text))
                    .unwrap()
                    .into(),
                None if field.secret => format!("hidden-{}", self.rng.random::<u64>()).into(),
                None if is_zero => "".into(),
                None => TEXTS[self.rng.random_range(0..TEXTS.len())].into(),
            },
            Shape::Boolean => (!is_zero).into(),
            Shape::Integer | Shape::Number if is_zero && field.minimum.is_none() => 0.into(),
            Shape::Integer
                if field.maximum.is_none()
                    && field.transform.is_none()
                    && self.rng.random_ratio(1, 4) =>
            {
                "9007199254740993".into()
            }
            Shape::Integer => (field.minimum.unwrap_or_default() as i64 + 1).into(),
            Shape::Number => 0.25.into(),
            Shape::Any => json!({"free": ["form"]}),
            Shape::Map => json!({"on": if field.name == "labels" { "yes".into() } else { self.value(&field.fields[0], true) }})
                .as_object()
                .into_iter()
                .flatten()
                .map(unwrap_block)
                .collect(),
            Shape::Object => {
                let mut block = Map::new();
                self.depth += 1;
                self.members(field, &mut block);
                self.depth -= 1;
                block.into()
            }
        }
    }

    /// Gives each variable a text that its filters find something in.
    fn template(&mut self, template: &str, block: &mut Map<String, Value>) {
        for expression in template.split('{').skip(1).filter_map(|rest| rest.split('}').next()) {
            let mut steps = expression.split('|');
            let name = steps.next().unwrap();
            let mut text = "sample".to_owned();
            for (filter, argument) in
                steps.rev().map(|step| step.split_once(':').unwrap_or((step, "")))
            {
                text = match filter {
                    "strip" | "starts" => format!("{argument}{text}"),
                    "ends" => format!("{text}{argument}"),
                    "segment" => ["sample"; 8].join("/"),
                    "parent" => format!("projects/sample/things/{text}"),
                    "until" | "past" => ["sample"; 3].join(argument),
                    "below" if !self.collections.iter().any(|it| it == "projects") => {
                        self.collections.insert(0, "projects".to_owned());
                        text
                    }
                    "root" | "after" | "through" => {
                        self.collections.retain(|collection| collection != argument);
                        let is_first = filter == "root" || argument == "projects";
                        self.collections.insert(
                            if is_first { 0 } else { self.collections.len() },
                            argument.to_owned(),
                        );
                        ANCESTORS.to_owned()
                    }
                    _ => text,
                };
            }
            match name.strip_prefix('/') {
                _ if name.starts_with(['@', '.']) => {}
                Some(path) => put(&mut self.root, path, text.into()),
                None => put(block, name, text.into()),
            }
        }
    }
}

/// A map's values are blocks without the list around them.
fn unwrap_block((key, value): (&String, &Value)) -> (String, Value) {
    (key.clone(), value.get(0).filter(|block| block.is_object()).unwrap_or(value).clone())
}

/// Sets a dotted path, through blocks of one. What is there already stays, or is merged with it.
fn put(block: &mut Map<String, Value>, path: &str, value: Value) {
    match path.split_once('.') {
        None => match (
            block.get_mut(path).and_then(|old| old.get_mut(0)).and_then(Value::as_object_mut),
            value.get(0).and_then(Value::as_object),
        ) {
            (Some(old), Some(new)) => {
                new.iter().for_each(|(name, value)| put(old, name, value.clone()))
            }
            _ => drop(block.entry(path).or_insert(value)),
        },
        Some((name, rest)) => {
            if let Some(Value::Object(inner)) =
                block.entry(name).or_insert_with(|| json!([{}])).get_mut(0)
            {
                put(inner, rest, value);
            }
        }
    }
}
