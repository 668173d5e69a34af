//! Terraform and OpenTofu states, in each form that they come in.

pub mod address;
pub mod codes;
mod compact;
mod document;
mod instance;
mod raw;
pub mod remote;
mod shown;

use anyhow::{Context, Result};
use serde::Deserializer;

use crate::hint::hinted;
use crate::model::source::Source;
use document::{Document, DocumentReader};
use instance::Reach;

const HOW_TO_GET_A_STATE: &str =
    "give a state file, or the output of `terraform state pull` or `terraform show -json`";

/// Reads a raw state, or `show -json` of a state or a plan. The form is told by content.
pub fn parse(name: &str, bytes: &[u8]) -> Result<Source> {
    parse_as_far_as(Reach::Convertible, name, bytes)
}

/// With what only a release needs: data sources, outputs, and the values of other providers.
pub fn parse_whole(name: &str, bytes: &[u8]) -> Result<Source> {
    parse_as_far_as(Reach::Whole, name, bytes)
}

fn parse_as_far_as(reach: Reach, name: &str, bytes: &[u8]) -> Result<Source> {
    let source =
        parse_any_form(bytes, reach).with_context(|| format!("cannot use {name} as a state"))?;
    Ok(Source { name: name.to_owned(), exhaustive: true, ..source })
}

fn parse_any_form(bytes: &[u8], reach: Reach) -> Result<Source> {
    if bytes.starts_with(b"PK") {
        return Err(hinted("it is a binary plan", "convert it with `terraform show -json FILE`"));
    }
    let text = crate::files::decode(bytes)?;
    let (document, blocks) = raw::reading_blocks(reach, |on_block| first_document(&text, on_block));
    let document = document?;
    let has = |key: &str| document.members.contains_key(key);
    let version = member::<u64>(&document, "version").ok().flatten();
    if has("encrypted_data") {
        Err(hinted(
            "OpenTofu has encrypted it",
            "give its initialised directory to --state, or the output of `tofu state pull`",
        ))
    } else if has("backend") && document.blocks.is_none() && !has_legacy_resources(&document) {
        Err(backend_stub(&document))
    } else if has("planned_values") {
        shown::read_plan(&document, reach)
    } else if has("format_version") {
        shown::read_state(&document, reach)
    } else {
        match version {
            Some(4) => raw::read(&document, blocks, reach),
            Some(old @ 1..=3) if has("modules") => Err(hinted(
                format!("it has format version {old}, from Terraform 0.11 or older"),
                "upgrade it: run `terraform apply -refresh-only`, or `terraform refresh` in 0.12 and 0.13",
            )),
            Some(new @ 5..) if has("lineage") || has("terraform_version") => Err(too_new(new)),
            _ => Err(hinted("it is JSON, but no Terraform state", HOW_TO_GET_A_STATE)),
        }
    }
}

fn first_document<'a>(
    text: &'a str,
    on_block: &mut dyn FnMut(raw::RawResource<'a>),
) -> Result<Document<'a>> {
    if text.trim_ascii().is_empty() {
        return Err(hinted("it is empty", HOW_TO_GET_A_STATE));
    }
    let (mut document, mut parser) =
        (Document::default(), serde_json::Deserializer::from_str(text));
    let parsed = parser.deserialize_map(&mut DocumentReader { document: &mut document, on_block });
    let has = |key: &str| document.members.contains_key(key);
    match parsed {
        Err(error) if error.is_eof() => Err(hinted(
            format!("its JSON is cut off at line {}", error.line()),
            "fetch it again with `terraform state pull`",
        )),
        // The text of a data error quotes the input, which may be a secret.
        Err(error) if error.is_data() => match member::<u64>(&document, "version") {
            Ok(Some(new @ 5..)) if has("lineage") || has("terraform_version") => Err(too_new(new)),
            Ok(version) if document.is_in_blocks && (version == Some(4) || has("lineage")) => {
                Err(damaged(&format!("resources[{}]", document.blocks.unwrap_or_default())))
            }
            _ => Err(hinted("it is JSON, but no Terraform state", HOW_TO_GET_A_STATE)),
        },
        Err(error) => Err(hinted(format!("it is not JSON: {error}"), HOW_TO_GET_A_STATE)),
        Ok(()) if has("@level") => Err(hinted(
            "it is the log of `plan -json`, which holds no values",
            "save the plan with `-out=FILE`, then give the output of `terraform show -json FILE`",
        )),
        Ok(()) if parser.end().is_err() => Err(hinted(
            "more text follows its first JSON document",
            "give each state a --state of its own",
        )),
        Ok(()) => Ok(document),
    }
}

/// Parses one top-level key. The error leaves out serde's text, which may quote a secret.
fn member<'a, T: serde::Deserialize<'a>>(document: &Document<'a>, key: &str) -> Result<Option<T>> {
    let Some(raw) = document.members.get(key) else { return Ok(None) };
    serde_json::from_str(raw.get()).map_err(|_| damaged(key))
}

fn too_new(version: u64) -> anyhow::Error {
    hinted(
        format!("it has format version {version}, and this tf2kcc reads version 4"),
        "give the output of `terraform show -json`, or upgrade tf2kcc",
    )
}

fn damaged(part: &str) -> anyhow::Error {
    hinted(
        format!("`{part}` is not as Terraform writes it, or nests deeper than 128 levels"),
        "fetch it again with `terraform state pull`",
    )
}

fn has_legacy_resources(document: &Document) -> bool {
    let modules = member::<Vec<serde_json::Value>>(document, "modules").ok().flatten();
    let filled = |module: &serde_json::Value| {
        module["resources"].as_object().is_some_and(|resources| !resources.is_empty())
    };
    modules.unwrap_or_default().iter().any(filled)
}

/// Names the backend's type and nothing else: its settings can hold credentials.
fn backend_stub(document: &Document) -> anyhow::Error {
    let backend =
        member::<serde_json::Value>(document, "backend").ok().flatten().unwrap_or_default();
    hinted(
        format!(
            "it only points at the `{}` backend, and holds no resources",
            backend["type"].as_str().unwrap_or("remote")
        ),
        "give the initialised directory to --state, or the output of `terraform state pull`",
    )
}
