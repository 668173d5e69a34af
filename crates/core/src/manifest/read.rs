//! Parses YAML and JSON as Kubernetes would.

use anyhow::Result;
use serde_json::Value;
use tf2kcc_catalog::crd::GROUP_SUFFIX;

use super::{Object, ambiguity, scalars};
use crate::hint::hinted;

const MAX_DEPTH: usize = 100;
/// Counts the nodes that aliases expand to, over a whole file.
const MAX_ALIAS_EXPANSION: usize = 1_000_000;
const MAX_ALIASED_BYTES: usize = 64 << 20;

/// YAML 1.1 as `kubectl` reads it: a bare `yes` is true, and `0755` is octal.
pub fn options(text: &str) -> serde_saphyr::Options {
    let unlimited = usize::MAX;
    serde_saphyr::options! {
        // The file's size bounds what is unlimited here.
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_total_scalar_bytes: 2 * text.len() + MAX_ALIASED_BYTES,
            max_documents: unlimited,
            max_events: unlimited,
            max_nodes: unlimited,
            max_total_comment_bytes: unlimited,
            enforce_alias_anchor_ratio: false,
        },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_ALIAS_EXPANSION },
        legacy_octal_numbers: true,
        // A snippet could show a secret.
        with_snippet: false,
    }
}

/// Every object in a text, those inside a `List` too.
pub fn objects(text: &str) -> Result<Vec<Object>> {
    // Some of them would pass for text.
    if let Some(index) =
        text.lines().position(|it| it.starts_with("<<<<<<< ") || it.starts_with(">>>>>>> "))
    {
        let cause = format!("line {} is the marker of a merge conflict", index + 1);
        return Err(hinted(cause, "resolve the conflict"));
    }
    let text = &*scalars::respelt(text);
    let documents: Vec<Value> = serde_saphyr::from_multiple_with_options(text, options(text))
        .and_then(|read: Vec<Value>| ambiguity::check(text, &read, options(text)).map(|()| read))
        .map_err(|error| {
            hinted(
                format!("it is not valid YAML: {error}"),
                "correct the file, or move it out of the folder",
            )
        })?;
    let mut objects = Vec::new();
    for (document, mut json) in documents.into_iter().enumerate() {
        let is_list = json["kind"].as_str().is_some_and(|kind| kind.ends_with("List"));
        match json.get_mut("items").filter(|_| is_list) {
            Some(Value::Array(items)) => {
                objects.extend(items.drain(..).enumerate().map(|(item, json)| Object {
                    json,
                    document,
                    item: Some(item),
                    grant: None,
                }));
            }
            _ => objects.push(Object { document, ..Object::new(json) }),
        }
    }
    Ok(objects)
}

/// The objects that stand for cloud resources.
pub fn resources(text: &str) -> Result<Vec<Object>> {
    Ok(objects(text)?.into_iter().filter(|object| is_resource(&object.json)).collect())
}

/// Config Connector's own settings are none.
pub fn is_resource(object: &Value) -> bool {
    let group = object["apiVersion"].as_str().and_then(|it| it.split('/').next());
    group.and_then(|it| it.strip_suffix(GROUP_SUFFIX)).is_some_and(|it| !it.ends_with("core"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(text: &str) -> Result<Value> {
        Ok(objects(&format!("v: {text}\n"))?.remove(0).json["v"].take())
    }

    /// The values are what `kubectl` 1.34 makes of the texts. A refusal is safe too.
    #[test]
    fn a_scalar_is_what_kubectl_reads_or_is_refused() {
        let cases = json!({
            "yes": true, "Y": true, "n": false, "On": true, "OFF": false, "TRUE": true,
            "~": null, "Null": null, "0755": 493, "0o17": 15, "0x1F": 31, "0X1F": 31, "-0x1F": -31,
            "0b11": 3, "1_000": 1000, "_1": "_1", "0_7": 7, "+1": 1,
            "1e3": 1000, "1.": 1, ".5": 0.5, "+.5": 0.5, "09.5": 9.5, "1e": "1e", "1:20": "1:20",
            "2001-01-01": "2001-01-01", "=": "=", "!!str 1": "1", "!!binary aGk=": "hi",
        });
        let differs = |(text, expected): &(&String, &Value)| {
            read(text).is_ok_and(|value| !tf2kcc_catalog::value::equivalent(&value, expected, None))
        };
        let wrong = cases.as_object().unwrap().iter().filter(differs);
        let wrong = Vec::from_iter(wrong.map(|(text, _)| (text, read(text).unwrap())));
        assert!(wrong.is_empty(), "{wrong:?}");
    }

    #[test]
    fn rare_spellings_are_what_kubectl_reads() {
        let cases = json!({
            "fAlSe": "fAlSe", "yEs": "yEs", "oN": "oN", "nULL": "nULL", ".iNf": ".iNf", "False": false,
            "08": 8, "-08": -8, "0_8": 8, "1_": 1, "1__0": 10, "+_1": 1, "0x_1F": 31, "0B11": 3,
            "0b-1": -1, "1_e3": 1000, "1._5": 1.5, ".5_0": 0.5, "._5": "._5", "0o8": "0o8",
            "1e999": "1e999", "'08'": "08", "!!str 1_": "1_", "é 08 fAlSe": "é 08 fAlSe",
            "[é, 08, tRUE]": ["é", 8, "tRUE"], "{a: &x 1_, b: *x}": {"a": 1, "b": 1},
            "|\n  08": "08\n",
        });
        for (text, expected) in cases.as_object().unwrap() {
            assert_eq!(&read(text).unwrap(), expected, "{text}");
        }
    }

    #[test]
    fn only_keys_that_tools_read_in_different_ways_are_refused() {
        assert_eq!(
            read("{<<: {a: 1, b: 1}, a: 2, 'on': 3}").unwrap(),
            json!({"a": 2, "b": 1, "on": 3})
        );
        for (text, cause) in [
            ("{a: 2, <<: {a: 1}}", "put `<<` first"),
            ("{a: 2, <<: [{b: 1}, {a: 1}]}", "put `<<` first"),
            ("{on: x}", "quote"),
            ("{010: x}", "quote"),
        ] {
            let error = read(text).unwrap_err().to_string();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }
}
