//! Writes the catalog as JSON with one field or attribute to a line, so that a diff reads well.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use anyhow::Result;
use serde_json::{Map, Value};
use tf2kcc_catalog::model::{Index, Mapping};

pub fn catalog(folder: &Path, index: &Index, mappings: &[Mapping]) -> Result<()> {
    let mut files: BTreeMap<String, Map<String, Value>> = BTreeMap::new();
    for mapping in mappings {
        let service = &index.kinds[&mapping.kind].service;
        files
            .entry(format!("{service}.json"))
            .or_default()
            .insert(mapping.name.clone(), serde_json::to_value(mapping)?);
    }
    files.insert("index.json".to_owned(), serde_json::from_value(serde_json::to_value(index)?)?);

    std::fs::create_dir_all(folder)?;
    for entry in std::fs::read_dir(folder)? {
        let entry = entry?;
        if !files.contains_key(&*entry.file_name().to_string_lossy()) {
            std::fs::remove_file(entry.path())?;
        }
    }
    for (name, members) in files {
        let mut text = String::new();
        write_table(&mut text, &members, 0)?;
        text.push('\n');
        // An untouched file keeps its time, and cargo its build.
        if std::fs::read_to_string(folder.join(&name)).ok().as_ref() != Some(&text) {
            std::fs::write(folder.join(name), text)?;
        }
    }
    Ok(())
}

/// The two outer levels have one member to a line.
fn write_table(text: &mut String, members: &Map<String, Value>, depth: usize) -> Result<()> {
    text.push('{');
    for (position, (key, value)) in members.iter().enumerate() {
        let comma = if position == 0 { "" } else { "," };
        write!(text, "{comma}\n{}{}: ", " ".repeat(depth + 1), Value::from(key.as_str()))?;
        match value {
            Value::Object(inner) if depth == 0 => write_table(text, inner, 1)?,
            _ => write_inline(
                text,
                value,
                depth + 1,
                ["attributes", "hazards", "owners"].contains(&key.as_str()),
            )?,
        }
    }
    write!(text, "\n{}}}", " ".repeat(depth))?;
    Ok(())
}

/// An object has its name first and its children last, each on a line of its own.
fn write_inline(text: &mut String, value: &Value, depth: usize, one_to_a_line: bool) -> Result<()> {
    let is_children = |key: &str| key == "fields" || key == "attributes";
    match value {
        Value::Array(items) if one_to_a_line => {
            text.push('[');
            for (position, item) in items.iter().enumerate() {
                write!(
                    text,
                    "{}\n{}",
                    if position == 0 { "" } else { "," },
                    " ".repeat(depth + 1)
                )?;
                write_inline(text, item, depth + 1, false)?;
            }
            text.push(']');
        }
        Value::Object(members) => {
            let mut members: Vec<_> = members.iter().collect();
            members.sort_by_key(|(key, _)| (*key != "name", is_children(key)));
            text.push('{');
            for (position, (key, inner)) in members.into_iter().enumerate() {
                write!(
                    text,
                    "{}{}:",
                    if position == 0 { "" } else { "," },
                    Value::from(key.as_str())
                )?;
                write_inline(text, inner, depth, is_children(key))?;
            }
            text.push('}');
        }
        _ => write!(text, "{value}")?,
    }
    Ok(())
}
