//! Where in each of the trees a field is.

use serde_json::Value;
use tf2kcc_catalog::dotted::join;
use tf2kcc_catalog::model::Attribute;

use super::upstream::adapters::TypeName;

#[derive(Clone)]
pub struct TreePosition<'a> {
    pub spec_path: String,
    /// The path of the block that `from` starts at.
    pub block: String,
    /// The API objects in between, which the provider has flattened away.
    pub flattened: String,
    pub in_list: bool,
    /// Inside JSON text there is no provider schema: names and values are the API's own.
    pub in_json: bool,
    pub openapi: &'a Value,
    pub dcl: &'a Value,
    pub inside: Inside<'a>,
    /// Those of the whole type.
    pub attributes: &'a [Attribute],
}

/// Where a field is inside its controller.
#[derive(Clone)]
pub enum Inside<'a> {
    /// The path of an attribute of the embedded provider.
    Attribute(String),
    /// Its DCL schema.
    Property(&'a Value),
    /// The Go type of its value, and the values that can be sent if that is an enum.
    Struct(&'a TypeName, Option<&'a Vec<String>>),
    /// The controller lacks it.
    Nowhere,
    Unknown,
}

/// The whole path of an attribute that is named within a block.
pub fn attribute_path(block: &str, variable: &str) -> String {
    match variable.strip_prefix('/') {
        Some(path) => path.to_owned(),
        None if variable == "." => block.to_owned(),
        None => join(block, variable),
    }
}
