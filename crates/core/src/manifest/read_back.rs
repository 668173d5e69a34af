//! Parses a document that tf2kcc has just written, which is the largest cost of a migration.
//!
//! `yaml_serde` does it in two fifths of the time of [`read`]'s parser, but knows only YAML 1.2.
//! Where `kubectl`'s 1.1 could read a text as something else, [`read`] decides.

use serde_json::Value;

use super::{Object, read};

/// More than any kind needs, and less than [`read`] refuses.
const USUAL_DEPTH: usize = 32;

/// None if it is not valid YAML.
pub fn object(text: &str) -> Option<Object> {
    match yaml_serde::from_str(text) {
        Ok(json) if is_alike_in_both_versions(&json, USUAL_DEPTH) => Some(Object::new(json)),
        _ => read::objects(text).ok()?.pop(),
    }
}

fn is_alike_in_both_versions(value: &Value, depth: usize) -> bool {
    let is_alike = |inner| depth > 0 && is_alike_in_both_versions(inner, depth - 1);
    match value {
        Value::String(text) => !may_lack_quotes(text),
        Value::Array(items) => items.iter().all(is_alike),
        // A key is taken as text whatever it looks like.
        Value::Object(members) => members.iter().all(|(key, inner)| {
            key.starts_with(|first: char| first.is_ascii_alphabetic())
                && !is_one_of(key, &["true", "false", "null"])
                && !may_lack_quotes(key)
                && is_alike(inner)
        }),
        _ => true,
    }
}

/// Whether, without quotes, it would be text in YAML 1.2 and perhaps not in 1.1.
fn may_lack_quotes(text: &str) -> bool {
    let digits = text.trim_start_matches(['+', '-']);
    let is_numeral = digits
        .starts_with(|first: char| first.is_ascii_digit() || "._".contains(first))
        && digits.bytes().all(|byte| byte.is_ascii_hexdigit() || b"._+-xXoO".contains(&byte))
        && digits.matches('.').count() < 2;
    let is_integer_in_both = || !text.starts_with('0') && text.parse::<u64>().is_ok();
    (is_numeral && !is_integer_in_both()) || is_one_of(text, &["y", "n", "yes", "no", "on", "off"])
}

fn is_one_of(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| text.eq_ignore_ascii_case(word))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::manifest::write;

    #[track_caller]
    fn assert_as_read(text: &str) {
        let expected = read::objects(text).ok().and_then(|mut objects| objects.pop());
        assert_eq!(object(text).map(|it| it.json), expected.map(|it| it.json), "{text}");
    }

    #[test]
    fn quotes_that_the_writer_forgot_would_show() {
        for text in ["yes", "N", "Off", "0755", "-010", "1_000", "0X1F", "0_7", "08", "1_0.5", "80"]
        {
            assert_as_read(&format!("a: {text}"));
            assert_as_read(&format!("{text}: a"));
        }
        assert_eq!(object("a: [yes, 0755]").unwrap().json["a"], json!([true, 493]));
        assert_as_read("a: {<<: {b: 1}}");
    }

    #[test]
    fn what_is_too_deep_for_a_later_run_is_refused_now() {
        assert!(object(&format!("a: {}{}", "[".repeat(110), "]".repeat(110))).is_none());
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn both_parsers_agree_on_what_is_written(
            text in r#"[ a#:'"\\\n\t{}&*!|>é\u{85}\u{2028}\u{feff}-]{0,12}|[-+]?[0-9_.ex]{1,5}"#,
            number in prop_oneof![any::<i64>().prop_map(Value::from), any::<f64>().prop_map(Value::from)],
        ) {
            assert_as_read(&write::document(&[], &json!({"list": [text, {"nested": text}, number]})));
            assert_as_read(&write::document(&[], &json!({ text: {} })));
        }
    }
}
