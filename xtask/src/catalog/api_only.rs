//! Gives an attribute to each field that the API has and no provider does. A state never holds
//! it, which `needs-refresh` then says, and a live read does.

use heck::ToSnakeCase;
use tf2kcc_catalog::model::{Attribute, Compare, Controller, Field, Mapping, Shape};

/// The specs of DCL and direct kinds are spelt as the API is.
pub fn add(mapping: &mut Mapping) {
    let mirrors_api = matches!(mapping.controller, Controller::Dcl | Controller::Direct);
    if mirrors_api && mapping.api.is_some() && mapping.spec.from.is_empty() {
        block(&mut mapping.spec.fields, &mut mapping.attributes);
    }
}

fn block(fields: &mut [Field], attributes: &mut Vec<Attribute>) {
    for field in fields {
        let find = |name: &str| attributes.binary_search_by(|it| it.name.as_str().cmp(name));
        if let [from] = &field.from[..] {
            let is_entered = field.is_block() && field.transform.is_none() && !field.choice;
            let inner = find(from).ok().filter(|_| is_entered).map(|at| &mut attributes[at]);
            if let Some(inner) =
                inner.filter(|it| it.shape == Shape::Object && it.flatten.is_empty())
            {
                block(&mut field.fields, &mut inner.attributes);
            }
        } else if let Err(at) = find(&api_name(field).to_snake_case())
            && field.from.is_empty()
            && is_plain(field)
            && attributes.iter().all(|it| !is_named(it, api_name(field)))
        {
            attributes.insert(at, adopt(field));
        }
    }
}

fn api_name(field: &Field) -> &str {
    field.name.strip_suffix("Ref").unwrap_or(&field.name)
}

fn is_named(attribute: &Attribute, api_name: &str) -> bool {
    let first = attribute.api.iter().flat_map(|paths| paths.split('|'));
    first.filter_map(|path| path.split('.').next()).any(|it| it.eq_ignore_ascii_case(api_name))
}

/// Whether it is stated as the API answers it, with all that it requires and something to hold.
fn is_plain(field: &Field) -> bool {
    let is_simple = match field.shape {
        Shape::Any => false,
        Shape::Map => {
            field.fields.iter().all(|values| values.shape == Shape::String && !values.list)
        }
        _ => {
            field.fields.iter().filter(|inner| inner.required).all(is_plain)
                && (field.fields.is_empty() || field.fields.iter().any(is_plain))
        }
    };
    is_simple
        // Only a link is known to be given as the API spells it.
        && (field.reference.is_none() || (field.compare == Some(Compare::Link) && field.computed))
        && field.implied.is_none()
        && field.omit.as_ref().is_none_or(|omit| !omit.when.is_empty())
        && !(field.identity || field.secret || field.inert || field.unreadable)
}

fn adopt(field: &mut Field) -> Attribute {
    let name = api_name(field).to_snake_case();
    field.from = vec![name.clone()];
    field.keep_zero = field.required;
    let is_block = field.is_block();
    let inner = field.fields.iter_mut().filter(|inner| is_block && is_plain(inner));
    let mut attributes = Vec::from_iter(inner.map(adopt));
    attributes.sort_by(|a, b| a.name.cmp(&b.name));
    Attribute {
        name,
        shape: field.shape,
        list: field.list,
        api_only: true,
        attributes,
        ..Attribute::default()
    }
}
