//! A provider's schema of one resource type, from its Go source or from `providers schema -json`.

use std::collections::BTreeMap;

use serde_json::Value;
use tf2kcc_catalog::model::Shape;

use super::go::{self, Package, Tokens};

pub type Schemas = BTreeMap<String, Schema>;

#[derive(Clone, Debug, Default)]
pub struct Schema {
    pub shape: Shape,
    pub list: bool,
    pub unordered: bool,
    pub optional: bool,
    pub required: bool,
    pub computed: bool,
    pub sensitive: bool,
    pub deprecated: bool,
    pub force_new: bool,
    pub default: Option<Value>,
    /// Whether it conflicts with a sibling.
    pub exclusive: bool,
    pub rejects_zero: bool,
    /// The texts that it takes, if it lists them.
    pub values: Vec<String>,
    /// The name of its `DiffSuppressFunc`.
    pub suppress: String,
    pub children: Schemas,
}

impl Schema {
    pub fn is_output(&self) -> bool {
        self.computed && !self.optional && !self.required
    }
}

pub fn from_json(block: &Value) -> Schemas {
    let entries = |key: &str| block[key].as_object().into_iter().flatten();
    let attributes = entries("attributes").map(|(name, attribute)| {
        let flag = |key: &str| attribute[key] == true;
        let schema = Schema {
            optional: flag("optional"),
            required: flag("required"),
            computed: flag("computed"),
            sensitive: flag("sensitive"),
            deprecated: flag("deprecated"),
            ..from_json_type(&attribute["type"])
        };
        (name.clone(), schema)
    });
    let blocks = entries("block_types").map(|(name, nested)| {
        let schema = Schema {
            shape: Shape::Object,
            list: nested["max_items"] != 1 && nested["nesting_mode"] != "single",
            unordered: nested["nesting_mode"] == "set",
            optional: true,
            deprecated: nested["block"]["deprecated"] == true,
            children: from_json(&nested["block"]),
            ..Schema::default()
        };
        (name.clone(), schema)
    });
    attributes.chain(blocks).collect()
}

fn from_json_type(json_type: &Value) -> Schema {
    let of = |shape| Schema { shape, ..Schema::default() };
    match json_type.as_str().or(json_type[0].as_str()) {
        Some("bool") => of(Shape::Boolean),
        Some("number") => of(Shape::Number),
        Some("map") => of(Shape::Map),
        Some(nesting @ ("list" | "set")) => {
            Schema { list: true, unordered: nesting == "set", ..from_json_type(&json_type[1]) }
        }
        Some("object") => {
            let members = json_type[1].as_object().into_iter().flatten();
            Schema {
                children: members
                    .map(|(name, inner)| (name.clone(), from_json_type(inner)))
                    .collect(),
                ..of(Shape::Object)
            }
        }
        _ => of(Shape::String),
    }
}

const SCHEMA_MAP: [&str; 6] = ["map", "[", "string", "]", "*", "schema.Schema"];
const MAX_INDIRECTIONS: usize = 60;

/// Reads the schemas that an expression gives: a resource, a map of schemas, or calls that build one.
pub fn from_go(package: &Package, expression: &Tokens) -> Schemas {
    SchemaReader { package, depth: 0 }.schemas(expression)
}

#[derive(Clone, Copy)]
struct SchemaReader<'p> {
    package: &'p Package<'p>,
    depth: usize,
}

impl<'p> SchemaReader<'p> {
    fn declaration(self, name: &str) -> Option<(Self, Vec<&'p str>)> {
        let tokens = self.package.tokens(name).filter(|_| self.depth < MAX_INDIRECTIONS)?;
        Some((Self { depth: self.depth + 1, ..self }, tokens))
    }

    fn schemas(self, expression: &Tokens) -> Schemas {
        match expression {
            ["&", "schema.Resource", body @ ..] => self.resource(body),
            ["map", "[", "string", "]", "*", "schema.Schema", body @ ..] => self.map(body),
            ["tpgresource.MergeSchemas", arguments @ ..] => {
                go::items(arguments).into_iter().flat_map(|part| self.schemas(part)).collect()
            }
            [name, ..] => self
                .declaration(name)
                .map(|(reader, body)| reader.built_by(&body))
                .unwrap_or_default(),
            [] => Schemas::new(),
        }
    }

    /// What a function or variable builds, with the entries that it then adds by hand.
    fn built_by(self, body: &Tokens) -> Schemas {
        // A map's entries hold resources of their own, so the literal that starts first counts.
        let map = go::literal_of(body, &SCHEMA_MAP);
        let is_first = |resource: &&Tokens| map.is_none_or(|map| resource.len() > map.len());
        let mut schemas = go::literal_of(body, &["schema.Resource"])
            .filter(is_first)
            .map(|literal| self.resource(literal))
            .unwrap_or_default();
        if schemas.is_empty() {
            schemas = map.map(|literal| self.map(literal)).unwrap_or_default();
        }
        for position in 0..body.len() {
            match &body[position..] {
                ["[", key, "]", "=", value @ ..] if value.starts_with(&["&", "schema.Schema"]) => {
                    schemas.insert(key.trim_matches('"').to_owned(), self.schema(value));
                }
                ["=" | "return" | "range" | "Schema:", name, ..] | ["Schema", ":", name, ..]
                    if name.contains("Schema") || name.starts_with("Resource") =>
                {
                    let start = position + if body[position] == "Schema" { 2 } else { 1 };
                    if body[position] != "Schema" || schemas.is_empty() {
                        for (name, schema) in self.schemas(&body[start..]) {
                            schemas.entry(name).or_insert(schema);
                        }
                    }
                }
                _ => {}
            }
        }
        schemas
    }

    fn resource(self, literal: &Tokens) -> Schemas {
        go::members(literal)
            .find(|(key, _)| *key == "Schema")
            .map(|(_, value)| self.schemas(value))
            .unwrap_or_default()
    }

    fn map(self, literal: &Tokens) -> Schemas {
        go::members(literal).map(|(name, value)| (name.to_owned(), self.schema(value))).collect()
    }

    fn schema(self, expression: &Tokens) -> Schema {
        match expression {
            ["&", "schema.Schema", body @ ..] => self.schema_literal(body),
            ["{", ..] => self.schema_literal(expression),
            [name, ..] => {
                let declared = self.declaration(name);
                let read = |(reader, body): (Self, Vec<&str>)| {
                    Some(reader.schema_literal(go::literal_of(&body, &["&", "schema.Schema"])?))
                };
                declared.and_then(read).unwrap_or_default()
            }
            [] => Schema::default(),
        }
    }

    fn schema_literal(self, literal: &Tokens) -> Schema {
        let mut schema = Schema::default();
        let (mut element, mut single) = (None, false);
        for (key, value) in go::members(literal) {
            let yes = value == ["true"];
            match key {
                "Type" => set_type(&mut schema, value),
                "Elem" => element = Some(value),
                "MaxItems" => single = value == ["1"],
                "Optional" => schema.optional = yes,
                "Required" => schema.required = yes,
                "Computed" => schema.computed = yes,
                "Sensitive" => schema.sensitive = yes,
                "ForceNew" => schema.force_new = yes,
                "Deprecated" => schema.deprecated = true,
                "Default" => schema.default = self.constant(value),
                "ConflictsWith" | "ExactlyOneOf" => schema.exclusive = true,
                "DiffSuppressFunc" => {
                    schema.suppress = value.first().map(ToString::to_string).unwrap_or_default()
                }
                "ValidateFunc" => {
                    (schema.rejects_zero, schema.values) = (rejects_zero(value), listed(value))
                }
                _ => {}
            }
        }
        match element.filter(|_| schema.list) {
            Some(scalar @ ["&", "schema.Schema", ..]) => {
                let inner = self.schema(scalar);
                schema.shape = inner.shape;
                schema.suppress.push_str(&inner.suppress);
            }
            Some(block) => {
                schema.shape = Shape::Object;
                schema.children = self.schemas(block);
                schema.list = !single;
            }
            None => {}
        }
        schema
    }

    fn constant(self, expression: &Tokens) -> Option<Value> {
        let token = expression.first()?;
        let declared = || self.declaration(token).and_then(|(reader, body)| reader.constant(&body));
        serde_json::from_str(&token.replace('`', "\"")).ok().or_else(declared)
    }
}

fn set_type(schema: &mut Schema, go_type: &Tokens) {
    match go_type {
        ["schema.TypeBool"] => schema.shape = Shape::Boolean,
        ["schema.TypeInt"] => schema.shape = Shape::Integer,
        ["schema.TypeFloat"] => schema.shape = Shape::Number,
        ["schema.TypeMap"] => schema.shape = Shape::Map,
        ["schema.TypeList"] => schema.list = true,
        ["schema.TypeSet"] => (schema.list, schema.unordered) = (true, true),
        _ => {}
    }
}

fn rejects_zero(validation: &Tokens) -> bool {
    matches!(validation, ["validation.IntBetween" | "validation.IntAtLeast", "(", least, ..] if least.parse::<i64>().is_ok_and(|least| least > 0))
}

fn listed(validation: &Tokens) -> Vec<String> {
    let is_list = matches!(validation, ["verify.ValidateEnum" | "validation.StringInSlice", ..]);
    let texts = validation.iter().filter_map(|token| token.strip_prefix('"')?.strip_suffix('"'));
    texts.filter(|_| is_list).map(str::to_owned).collect()
}

/// Adds what `newer` says to `schemas`. Facts that only Go source has are kept.
pub fn merge(schemas: &mut Schemas, newer: Schemas) {
    for (name, mut schema) in newer {
        if let Some(mut older) = schemas.remove(&name) {
            merge(&mut older.children, std::mem::take(&mut schema.children));
            schema.children = older.children;
            schema.sensitive |= older.sensitive;
            if schema.shape == Shape::Number && older.shape == Shape::Integer {
                schema.shape = Shape::Integer;
            }
        }
        schemas.insert(name, schema);
    }
}

pub fn keep_common(schemas: &mut Schemas, others: &Schemas) {
    schemas.retain(|name, schema| {
        others.get(name).inspect(|it| keep_common(&mut schema.children, &it.children)).is_some()
    });
}

pub fn find<'a>(schemas: &'a Schemas, path: &str) -> Option<&'a Schema> {
    match path.split_once('.') {
        Some((block, rest)) => find(&schemas.get(block)?.children, rest),
        None => schemas.get(path),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = r#"package widgets

const defaultSize = 300

func partSchema() *schema.Resource {
	return &schema.Resource{
		Schema: map[string]*schema.Schema{
			"size": {Type: schema.TypeInt, Optional: true, Default: defaultSize}, // "x": {
		},
	}
}

var sharedSchema = map[string]*schema.Schema{
	"lid": {Type: schema.TypeList, Elem: &schema.Resource{Schema: map[string]*schema.Schema{"hinge": {}}}},
}

func ResourceWidget() *schema.Resource {
	widget := &schema.Resource{
		Schema: map[string]*schema.Schema{
			"zone": {Type: schema.TypeString, Required: true, ForceNew: true, Description: `a } b`},
			"part": {Type: schema.TypeSet, Optional: true, Elem: partSchema()},
		},
	}
	widget.Schema["late"] = &schema.Schema{Type: schema.TypeBool, Computed: true}
	return widget
}
"#;

    #[test]
    fn follows_calls_constants_and_late_entries() {
        let files = [SOURCE.to_owned()];
        let schemas = from_go(&Package::new(&files), &["ResourceWidget"]);
        assert_eq!(schemas.keys().collect::<Vec<_>>(), ["late", "part", "zone"]);
        assert!(
            schemas["zone"].force_new && schemas["late"].is_output() && schemas["part"].unordered
        );
        assert_eq!(find(&schemas, "part.size").unwrap().default, Some(300.into()));
        let shared = from_go(&Package::new(&files), &["sharedSchema"]);
        assert!(find(&shared, "lid.hinge").is_some());
    }
}
