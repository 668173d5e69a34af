//! Finds the line of a field in a manifest's text.

use std::sync::OnceLock;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::Spanned;

use super::Object;

/// The lines of a file's keys and list items. Each call must give it the same text, which it
/// reads once at most, and only if it must.
#[derive(Clone, Default)]
pub struct Lines {
    first: OnceLock<usize>,
    documents: OnceLock<Vec<Spanned<LineNode>>>,
}

/// Keys, or list indexes as text, each with its line and what is below it.
#[derive(Clone, Default)]
struct LineNode(Vec<(String, usize, LineNode)>);

impl Lines {
    /// The line where an object starts.
    pub fn start(&self, text: &str, object: &Object) -> usize {
        if object.document > 0 || object.item.is_some() {
            return self.find(text, object, "");
        }
        let is_content = |line: &str| !line.starts_with(['#', '-', '%']) && !line.trim().is_empty();
        *self.first.get_or_init(|| text.lines().position(is_content).map_or(1, |index| index + 1))
    }

    /// The line of a path such as `spec.cors[0].origin`, or of as much of it as the object has.
    pub fn find(&self, text: &str, object: &Object, path: &str) -> usize {
        let documents = self.documents.get_or_init(|| {
            let text = &*super::scalars::respelt(text);
            serde_saphyr::from_multiple_with_options(text, super::read::options(text))
                .unwrap_or_default()
        });
        let Some(document) = documents.get(object.document) else { return 1 };
        let item = object.item.map(|item| format!("items[{item}].")).unwrap_or_default();
        let path = super::grouped::stored_path(object, path);
        let path = format!("{item}{path}").replace('[', ".").replace(']', "");
        let (mut node, mut line, mut rest) =
            (&document.value, document.referenced.line() as usize, path.as_str());
        while let Some((after, inner_line, inner)) = node.step(rest) {
            (node, line, rest) = (inner, inner_line, after);
        }
        line.max(1)
    }
}

impl LineNode {
    /// A key can hold dots, so the path is matched against the keys and not split.
    fn step<'a>(&self, path: &'a str) -> Option<(&'a str, usize, &Self)> {
        let index = path.split('.').next().and_then(|it| it.parse::<usize>().ok());
        let by_index = index.and_then(|index| self.0.get(index));
        by_index.into_iter().chain(&self.0).find_map(|(key, line, inner)| {
            let after = path.strip_prefix(key.as_str())?;
            Some((if after.is_empty() { after } else { after.strip_prefix('.')? }, *line, inner))
        })
    }
}

impl<'de> Deserialize<'de> for LineNode {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

macro_rules! scalars_have_no_children {
    ($($method:ident($($type:ty)?)),*) => {
        $(fn $method<E>(self $(, _: $type)?) -> Result<LineNode, E> {
            Ok(self)
        })*
    };
}

impl<'de> Visitor<'de> for LineNode {
    type Value = Self;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("any YAML")
    }

    scalars_have_no_children!(
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str),
        visit_unit(),
        visit_none()
    );

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element::<Spanned<Self>>()? {
            self.0.push((self.0.len().to_string(), item.referenced.line() as usize, item.value));
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = members.next_entry::<Spanned<String>, Self>()? {
            self.0.push((key.value, key.referenced.line() as usize, value));
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_fields_in_later_documents() {
        let text = "a: 1\n---\n# note\nmetadata:\n  annotations:\n    x.io/y: z\nspec:\n  rules:\n    - age: 1\n    - name: b\n      age: 2\n";
        let (lines, objects) = (Lines::default(), crate::manifest::read::objects(text).unwrap());
        let found = ["", "metadata.annotations.x.io/y", "spec.rules[1].age", "spec.missing"]
            .map(|path| lines.find(text, &objects[1], path));
        assert_eq!(found, [4, 6, 11, 7]);
    }
}
