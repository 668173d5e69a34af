//! Paths into an API's answer, such as `disks[boot=true].source`. `docs/catalog.md` describes them.

use serde_json::Value;
use tf2kcc_catalog::value::{elements, is_zero, last_segment};
use wildmatch::WildMatch;

/// Every value at a path. A list on the way is passed element by element.
pub fn select<'a>(start: &'a Value, path: &str) -> Vec<&'a Value> {
    let mut found = vec![start];
    let mut rest = if path == "." { "" } else { path };
    while !rest.is_empty() && !found.is_empty() {
        let blocks = found.into_iter().flat_map(elements);
        if let Some((test, after)) = rest.strip_prefix('[').and_then(|it| it.split_once(']')) {
            found = blocks.filter(|block| holds(block, test)).collect();
            rest = after;
        } else {
            let (key, after) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
            found = blocks.filter_map(|block| member(block, key)).collect();
            rest = after;
        }
        rest = rest.strip_prefix('.').unwrap_or(rest);
    }
    found
}

/// Tests are `path`, `!path`, `path=GLOB`, `path!=GLOB` and `path~NAME`, which compares the last
/// segment and knows no wildcard.
pub fn holds(block: &Value, test: &str) -> bool {
    let Some(at) = test.find(['=', '~']) else {
        let (path, wanted) = test.strip_prefix('!').map_or((test, true), |path| (path, false));
        return select(block, path).into_iter().any(|value| !is_zero(value)) == wanted;
    };
    let (path, comparison) = test.split_at(at);
    let (path, wanted) = path.strip_suffix('!').map_or((path, true), |path| (path, false));
    let matches = |text: String| match comparison.split_at(1) {
        ("=", glob) => WildMatch::new(glob).matches(&text),
        (_, name) => last_segment(&text) == last_segment(name),
    };
    select(block, path).into_iter().flat_map(elements).filter_map(text).any(matches) == wanted
}

pub fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// Letter case and underscores do not count: `ip_address` finds `IPAddress`.
fn member<'a>(block: &'a Value, key: &str) -> Option<&'a Value> {
    let members = block.as_object()?;
    let alike = || members.iter().find(|(name, _)| is_same_key(name, key)).map(|(_, it)| it);
    members.get(key).or_else(alike).filter(|value| !value.is_null())
}

pub fn is_same_key(left: &str, right: &str) -> bool {
    fn letters(key: &str) -> impl Iterator<Item = u8> {
        key.bytes().filter(|byte| *byte != b'_').map(|byte| byte.to_ascii_lowercase())
    }
    letters(left).eq(letters(right))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn paths() {
        let answer = json!({"IPAddress": "a", "disks": [
            {"boot": true, "source": "zones/z/disks/one"},
            {"type": "SCRATCH", "source": "zones/z/disks/two"},
        ]});
        for (path, expected) in [
            ("ip_address", json!(["a"])),
            ("disks.type", json!(["SCRATCH"])),
            ("disks[boot].source", json!(["zones/z/disks/one"])),
            ("disks[!boot][type=SCR*].source", json!(["zones/z/disks/two"])),
            ("disks[type!=SCRATCH].boot", json!([true])),
            ("disks[source~two].type", json!(["SCRATCH"])),
            ("disks[source~t*]", json!([])),
            ("missing.key", json!([])),
        ] {
            assert_eq!(json!(select(&answer, path)), expected, "{path}");
        }
    }
}
