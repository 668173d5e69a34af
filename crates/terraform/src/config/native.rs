//! Files in Terraform's native syntax.

use anyhow::Result;
use hcl_edit::Span as _;
use hcl_edit::expr::Expression;
use hcl_edit::parser::{parse_body, parse_expr};
use hcl_edit::structure::{Attribute, Block, Body, Structure};
use serde_json::Value;
use tf2kcc_core::hint::hinted;

use super::references::{self, Reference};
use super::syntax::{Argument, Item, Kind, Span};

/// Each costs another reading of the file.
const MAX_JOINED_LINES: usize = 200;

pub fn parse(text: &str) -> Result<Vec<Item>> {
    Ok(body(text)?.blocks().flat_map(|block| items(text, block)).collect())
}

/// The `source` of each block of these kinds, as a template. Other code counts as one `${…}`.
pub fn sources(text: &str, kinds: &[&str]) -> Option<Vec<String>> {
    let body = body(text).ok()?;
    let blocks = body.blocks().filter(|block| kinds.contains(&block.ident.as_str()));
    let template = |source: &Attribute| {
        let code = text.get(source.value.span()?)?;
        Some(match &source.value {
            Expression::String(plain) => plain.value().clone(),
            Expression::StringTemplate(_) => code.get(1..code.len() - 1)?.to_owned(),
            // Terragrunt's way to name a folder further up.
            Expression::FuncCall(call) if call.name.name.as_str() == "find_in_parent_folders" => {
                format!("${{}}/{}", call.args.get(0).and_then(Expression::as_str).unwrap_or("*"))
            }
            _ => format!("${{{code}}}"),
        })
    };
    Some(blocks.filter_map(|block| template(block.body.get_attribute("source")?)).collect())
}

/// Those that a variable file sets, in either syntax.
pub fn variable_names(text: &str) -> Vec<String> {
    match serde_json::from_str::<serde_json::Map<_, _>>(text) {
        Ok(values) => values.keys().cloned().collect(),
        Err(_) => {
            body(text).unwrap_or_default().attributes().map(|it| it.key.as_str().into()).collect()
        }
    }
}

/// Terraform allows line breaks anywhere in a `for` expression, and this parser does not. Those
/// that it stops at are turned into spaces, which keeps every offset.
pub fn body(text: &str) -> Result<Body> {
    let mut text = text.to_owned();
    // Nor does it know the keyword before a carriage return.
    for keyword in ["[for", "{for", " for"] {
        text = text.replace(&format!("{keyword}\r\n"), &format!("{keyword} \n"));
    }
    let first_error = match parse_body(&text) {
        Ok(body) => return Ok(body),
        Err(error) => error,
    };
    let mut stop = first_error.location().offset();
    for _ in 0..MAX_JOINED_LINES {
        let Some(line_break) = line_break_at(&text, stop) else { break };
        text.replace_range(line_break.clone(), &" ".repeat(line_break.len()));
        match parse_body(&text) {
            Ok(body) => return Ok(body),
            Err(error) => stop = error.location().offset(),
        }
    }
    // The parser's own text would quote the line, which may hold a secret.
    Err(hinted(
        format!("line {}: {}", first_error.location().line(), first_error.message()),
        "correct the syntax; `terraform validate` tells more",
    ))
}

/// The line break, with any comment before it, that directly follows or precedes an offset.
fn line_break_at(text: &str, offset: usize) -> Option<Span> {
    let (before, after) = text.split_at_checked(offset)?;
    let next = after.trim_start_matches([' ', '\t']);
    let end = match next.starts_with(['\r', '\n', '#']) || next.starts_with("//") {
        true => offset + after.find('\n')?,
        false => before.trim_end_matches([' ', '\t']).strip_suffix('\n')?.len(),
    };
    let start = text[..end].rfind('\n').map_or(0, |at| at + 1);
    let line = text[start..end].trim_end_matches('\r');
    let starts_comment = |at: &usize| {
        let quotes = line[..*at].replace("\\\\", "").replace("\\\"", "").matches('"').count();
        quotes.is_multiple_of(2) && (line[*at..].starts_with('#') || line[*at..].starts_with("//"))
    };
    let comment = line.match_indices(['#', '/']).map(|(at, _)| at).find(starts_comment);
    Some(start + comment.unwrap_or(line.len())..end + 1)
}

fn items(text: &str, block: &Block) -> Vec<Item> {
    let span = block.span().unwrap_or_default();
    let head = block.labels.last().and_then(|label| label.span()).map_or(span.start, |it| it.end);
    let body = head + text.get(head..).and_then(|rest| rest.find('{')).unwrap_or_default() + 1;
    if block.has_ident("locals") {
        let local = |attribute: &Attribute| {
            let kind = Kind::Local(attribute.key.as_str().to_owned());
            let arguments = vec![argument(&kind, "value".into(), attribute)];
            Item { kind, span: span.clone(), body, arguments }
        };
        return block.body.attributes().map(local).collect();
    }
    let labels: Vec<_> = block.labels.iter().map(|label| label.as_str()).collect();
    let kind = Kind::of(&block.ident, &labels);
    let mut item = Item { kind, span, body, arguments: Vec::new() };
    add_arguments(&mut item, "", &block.body);
    let all = item.arguments.iter().flat_map(|argument| &argument.references);
    let uses = references::uses_of_each_value(all);
    if let Some(argument) = item.arguments.iter_mut().find(|it| it.name == "for_each")
        && let Some(attribute) = block.body.get_attribute("for_each")
    {
        argument.references = references::in_part_of(&attribute.value, &uses);
    }
    vec![item]
}

fn add_arguments(item: &mut Item, prefix: &str, body: &Body) {
    for structure in body {
        match structure {
            Structure::Attribute(attribute) => {
                let name = format!("{prefix}{}", attribute.key.as_str());
                item.arguments.push(argument(&item.kind, name, attribute));
            }
            // The data source inside a `check` block has arguments of the usual meaning.
            Structure::Block(block) if block.has_ident("data") && block.labels.len() == 2 => {
                add_arguments(item, prefix, &block.body);
            }
            Structure::Block(block) => {
                add_arguments(item, &format!("{prefix}{}.", block.ident.as_str()), &block.body);
            }
        }
    }
}

fn argument(kind: &Kind, name: String, attribute: &Attribute) -> Argument {
    let expression = &attribute.value;
    let value = expression.span().unwrap_or_default();
    let elements = || expression.as_array().into_iter().flatten();
    let mut references = references::in_expression(expression);
    if kind.takes_addresses(&name) {
        references.extend(elements().filter_map(quoted_address));
    }
    let is_value = matches!(kind, Kind::Local(_) | Kind::Output(_)) && name == "value";
    Argument {
        expression: (is_value && !references.is_empty()).then(|| expression.clone()),
        name,
        span: attribute.span().unwrap_or_default(),
        code: Some(value.clone()),
        value,
        constant: match expression {
            Expression::String(text) => Some(text.as_str().into()),
            Expression::Bool(truth) => Some(Value::Bool(*truth.value())),
            Expression::Number(number) => number.as_i64().map(Value::from),
            _ => None,
        },
        elements: elements().filter_map(|element| element.span()).collect(),
        references,
    }
}

/// Terraform 0.11 wrote `depends_on = ["a.b"]`, and that still works.
fn quoted_address(element: &Expression) -> Option<Reference> {
    let inner = parse_expr(element.as_str()?).ok()?;
    let mut reference = references::in_expression(&inner).into_iter().next()?;
    let start = element.span()?.start;
    reference.relocate(|offset| start + 1 + offset);
    Some(reference)
}
