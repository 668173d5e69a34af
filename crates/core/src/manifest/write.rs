//! Writes objects as YAML that reads well and means the same in YAML 1.1 and 1.2.

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::Value;

/// What a reader looks for first comes first. The rest is in alphabetical order.
const FIRST_KEYS: [&str; 14] = [
    "apiVersion",
    "kind",
    "metadata",
    "resourceID",
    "name",
    "namespace",
    "projectRef",
    "folderRef",
    "organizationRef",
    "resourceRef",
    "location",
    "region",
    "zone",
    "key",
];

const USUAL_LENGTH: usize = 2048;

pub fn document(comments: &[String], object: &Value) -> String {
    let mut text = String::with_capacity(USUAL_LENGTH);
    for comment in comments {
        // A line break would end the comment.
        let breaks_line = |character: char| {
            character.is_control()
                || matches!(
                    character,
                    '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
                )
        };
        text.push_str(&format!("# {}\n", comment.replace(breaks_line, " ")));
    }
    let options =
        serde_saphyr::ser_options! { compact_list_indent: false, folded_wrap_chars: usize::MAX };
    serde_saphyr::to_fmt_writer_with_options(&mut text, &Styled(object), options)
        .expect("JSON values can be written to a string");
    // A run holds every text until it ends, and a copy has no spare room.
    text.as_str().to_owned()
}

struct Styled<'a>(&'a Value);

impl Serialize for Styled<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Array(items) => serializer.collect_seq(items.iter().map(Styled)),
            Value::Object(members) => {
                let rank = |key| FIRST_KEYS.iter().position(|it| *it == key).unwrap_or(usize::MAX);
                let mut members = Vec::from_iter(members.iter().map(|it| (rank(it.0), it)));
                members.sort_by_key(|(rank, _)| *rank);
                let mut map = serializer.serialize_map(Some(members.len()))?;
                members
                    .into_iter()
                    .try_for_each(|(_, (key, value))| map.serialize_entry(key, &Styled(value)))?;
                map.end()
            }
            Value::String(text) if super::scalars::is_number(text) => {
                serde_saphyr::DoubleQuoted(text).serialize(serializer)
            }
            scalar => scalar.serialize(serializer),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::manifest::read;

    #[test]
    fn quotes_what_yaml_1_1_would_read_as_another_type() {
        for text in [
            "yes",
            "N",
            "off",
            "8080",
            "0755",
            "0o17",
            "0x1F",
            "1e3",
            "1_000",
            "1_",
            "08",
            "12:30",
            "2024-01-01",
            "~",
            "null",
            "",
            "=",
            "<<",
            ".inf",
        ] {
            let yaml = document(&[], &json!({ text: text }));
            assert_eq!(yaml.replace('\'', "\""), format!("\"{text}\": \"{text}\"\n"));
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(512))]

        #[test]
        fn any_text_comes_back(text in r#"[ a#:'"\\\n\r\t{}\[\]&*!|>%@`,?é\u{0}\u{85}\u{2028}\u{feff}-]{0,12}"#) {
            let object = json!({"list": [text, {"nested": text}], "map": {text.clone(): [[text]]}});
            let yaml = document(&[text], &object);
            prop_assert_eq!(&read::objects(&yaml).unwrap()[0].json, &object, "{}", yaml);
        }
    }
}
