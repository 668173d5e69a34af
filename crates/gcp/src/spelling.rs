//! When a state's value and the API's are the same, though they are spelt otherwise.

use serde_json::Value;
use tf2kcc_catalog::model::{Attribute, Role};
use tf2kcc_catalog::value::{coerce, elements, equivalent, is_zero, last_segment, relative};

use super::is_number;
use super::leftovers::is_unset;
use super::select::text;

pub fn is_same(attribute: &Attribute, old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Array(olds), Value::Array(news)) if olds.len() == news.len() => {
            let sorted = |items: &[Value]| {
                let mut items = items.to_vec();
                if attribute.unordered {
                    let key = |it: String| (last_segment(&it).to_owned(), relative(&it).to_owned());
                    items.sort_by_cached_key(|item| text(item).map(key));
                }
                items
            };
            sorted(olds).iter().zip(&sorted(news)).all(|(old, new)| is_same(attribute, old, new))
        }
        (Value::String(old), Value::String(new)) => {
            is_same_text(old, new) || attribute.role == Role::Name && old.eq_ignore_ascii_case(new)
        }
        _ if is_zero(old) => is_zero(new) || new.as_str().is_some_and(is_unset),
        _ => equivalent(&coerce(old, attribute.shape), new, None),
    }
}

/// The provider stores a reference as a name, a relative name or a link, and JSON as it was typed.
fn is_same_text(old: &str, new: &str) -> bool {
    let (old, new) = (relative(old), relative(new));
    let names = |path: &str, end: &str| {
        ["projects/", "folders/", "organizations/"].iter().any(|root| path.starts_with(root))
            && !end.is_empty()
            && path.strip_suffix(end).is_some_and(|start| start.ends_with('/'))
    };
    old == new
        || is_unset(old) && is_unset(new) && old != "0s" && new != "0s"
        || names(old, new)
        || names(new, old)
        || old.trim_start().starts_with(['{', '['])
            && document(old)
                .zip(document(new))
                .is_some_and(|(old, new)| equivalent(&old, &new, None))
}

/// JSON without what an API adds to it and takes from it.
fn document(text: &str) -> Option<Value> {
    fn prune(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(prune),
            Value::Object(members) => {
                members.retain(|key, it| key != "etag" && !it.is_null());
                members.values_mut().for_each(prune);
            }
            _ => {}
        }
    }
    let mut value = serde_json::from_str(text).ok()?;
    prune(&mut value);
    Some(value)
}

/// APIs answer with a project's number where they were given its ID. The live spelling is taken.
pub fn differ_in_project_number(old: &Value, new: &Value) -> bool {
    fn parts(value: &Value) -> Option<(&str, &str)> {
        let rest = relative(value.as_str()?).strip_prefix("projects/")?;
        rest.split_once('/')
    }
    let alike = |(old, new)| {
        parts(old).zip(parts(new)).is_some_and(|((old_project, old), (new_project, new))| {
            old == new
                && (old_project == new_project || !is_number(old_project) && is_number(new_project))
        })
    };
    let (olds, news) = (elements(old), elements(new));
    olds.len() == news.len() && olds.iter().zip(news).all(alike)
}
