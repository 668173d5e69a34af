//! From a value of an API's answer to the type that an attribute has.

use std::borrow::Cow;

use serde_json::{Map, Value};
use tf2kcc_catalog::model::{Attribute, Flatten, Shape};
use tf2kcc_catalog::template;
use tf2kcc_catalog::value::{coerce, elements};

use super::select::{select, text};

/// The value of an attribute that is no block. None if what was found does not fit it.
pub fn plain(attribute: &Attribute, found: &[&Value]) -> Option<Value> {
    let items = || found.iter().copied().flat_map(elements);
    let convert = |value: &Value| {
        let flattened = attribute.flatten.iter().try_fold(value.clone(), apply)?;
        typed(flattened, attribute.shape)
    };
    match found {
        _ if attribute.list => items().map(convert).collect(),
        _ if matches!(attribute.flatten.first(), Some(Flatten::Entries(..))) => {
            convert(&items().cloned().collect())
        }
        [whole] => convert(whole).or_else(|| match elements(whole) {
            [only] => convert(only),
            _ => None,
        }),
        _ => None,
    }
}

/// What the provider stores for an attribute that is unset.
pub fn zero(attribute: &Attribute) -> Value {
    match attribute.shape {
        _ if attribute.list => Value::Array(Vec::new()),
        Shape::Object => Value::Array(Vec::new()),
        Shape::Map => Value::Object(Map::new()),
        Shape::String => "".into(),
        Shape::Boolean => false.into(),
        Shape::Integer | Shape::Number => 0.into(),
        Shape::Any => Value::Null,
    }
}

fn apply(value: Value, flatten: &Flatten) -> Option<Value> {
    Some(match flatten {
        Flatten::Json => value.to_string().into(),
        Flatten::Presence => true.into(),
        Flatten::Not => (!value.as_bool()?).into(),
        Flatten::Lowercase => value.as_str()?.to_lowercase().into(),
        Flatten::Units(unit) => {
            let seconds: u64 = value.as_str()?.strip_suffix('s')?.parse().ok()?;
            seconds.checked_div(*unit).filter(|count| count * unit == seconds)?.into()
        }
        Flatten::Template(_) if value == "" => value,
        Flatten::Template(templates) => {
            let member = |path: &str| text(select(&value, path).first()?).map(Cow::Owned);
            templates.iter().find_map(|it| template::render(it, member))?.into()
        }
        Flatten::Table(pairs) => {
            pairs.iter().find(|(api, _)| *api == value).map_or(value, |(_, own)| own.clone())
        }
        Flatten::Entries(key, member) => {
            let entry =
                |it: &Value| Some((text(&it[key])?, it.get(member).cloned().unwrap_or("".into())));
            elements(&value).iter().map(entry).collect::<Option<Map<_, _>>>()?.into()
        }
        Flatten::Without(globs) => {
            let Value::Object(mut members) = value else { return None };
            members.retain(|key, value| !is_among(globs, key, value));
            members.into()
        }
        Flatten::Masked(_) => value,
        Flatten::KeyedBy(_) => return None,
    })
}

/// Whether the API says nothing true of this entry of a map.
pub fn is_hidden(map: &Attribute, key: &str, value: &Value) -> bool {
    map.flatten.iter().any(|flatten| match flatten {
        Flatten::Without(globs) => is_among(globs, key, value),
        Flatten::Masked(keys) => keys.iter().any(|masked| masked == key),
        _ => false,
    })
}

fn is_among(globs: &[String], key: &str, value: &Value) -> bool {
    let entry = format!("{key}={}", text(value).unwrap_or_default());
    globs.iter().any(|glob| wildmatch::WildMatch::new(glob).matches(&entry))
}

fn typed(value: Value, shape: Shape) -> Option<Value> {
    let value = match (shape, value) {
        (Shape::Map, Value::Object(members)) => {
            let as_text = |it: Value| match elements(&it) {
                [Value::String(only)] => only.clone(),
                _ => it.to_string(),
            };
            return Some(members.into_iter().map(|(key, it)| (key, as_text(it))).collect());
        }
        // The provider has several spellings for it, so a rule has to say which.
        (Shape::String, Value::Bool(_)) => return None,
        (_, value) => coerce(&value, shape),
    };
    let fits = match shape {
        Shape::String => value.is_string(),
        Shape::Boolean => value.is_boolean(),
        Shape::Integer | Shape::Number => value.is_number(),
        Shape::Any => true,
        Shape::Object | Shape::Map => false,
    };
    fits.then_some(value)
}
