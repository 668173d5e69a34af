//! Adding and deleting arguments, so that a file that `terraform fmt` has laid out stays so.

use std::collections::HashSet;

use anyhow::Result;

use crate::config::json;
use crate::config::syntax::{Argument, CodeFile, Item, Span};
use crate::edit::{self, Edit, EditRole};

/// Puts it first in the block, with an empty line after it.
pub fn add_argument(file: &CodeFile, item: &Item, name: &str, code: &str) -> Vec<Edit> {
    let replace = |span: Span, text: String| Edit { span, text, role: EditRole::Essential };
    let (start, end) = (item.body, item.span.end - 1);
    let body = file.slice(&(start..end));
    if file.is_json {
        let comma = if body.trim().is_empty() { "" } else { "," };
        return vec![replace(
            start..start,
            format!("\"{name}\": {}{comma}", file.expression(code)),
        )];
    }
    let newline = if file.text.contains("\r\n") { "\r\n" } else { "\n" };
    let line = format!("{newline}  {name} = {code}{newline}");
    let first_line = body.split('\n').next().unwrap_or_default().trim();
    if body.trim().is_empty() {
        vec![replace(start..end, line)]
    } else if first_line.is_empty() || first_line.starts_with(['#', '/']) {
        vec![replace(start..start, line)]
    } else {
        let (first, last) = (end - body.trim_start().len(), start + body.trim_end().len());
        vec![
            replace(start..first, format!("{line}{newline}  ")),
            replace(last..end, newline.into()),
        ]
    }
}

pub fn delete_items(file: &CodeFile, items: Vec<Span>) -> Result<Vec<Edit>> {
    let (spans, role) = match file.is_json {
        true => {
            (json::without_items(&file.text, &items.into_iter().collect())?, EditRole::Essential)
        }
        false => (edit::without_blocks(&file.text, items), EditRole::Block),
    };
    Ok(spans.into_iter().map(|span| Edit::delete(span, role)).collect())
}

pub fn delete_argument(file: &CodeFile, argument: &Argument, role: EditRole) -> Result<Vec<Edit>> {
    match file.is_json {
        true => delete_items(file, vec![argument.span.clone()]),
        false => Ok(vec![Edit::delete(edit::with_lines(&file.text, argument.span.clone()), role)]),
    }
}

/// An argument that has a line to itself.
#[derive(Clone)]
struct Assignment {
    line: Span,
    /// The spaces before the `=`.
    gap: Span,
    width: usize,
}

/// Lines the `=` up again where the edits delete or rename one of several neighbours.
pub fn realign(file: &CodeFile, edits: &mut Vec<Edit>) {
    if file.is_json || edits.is_empty() {
        return;
    }
    let arguments = file.items.iter().flat_map(|item| &item.arguments);
    let before: Vec<_> = arguments.filter_map(|argument| assignment(file, argument)).collect();
    edits.sort_by_key(|edit| (edit.span.start, edit.span.end));
    let covering = |at: usize| {
        let next = edits.get(edits.partition_point(|edit| edit.span.end <= at));
        next.filter(|edit| edit.span.start <= at)
    };
    let edited = |old: &Assignment| match covering(old.gap.start - 1) {
        Some(edit) if edit.text.is_empty() => None,
        Some(edit) => Some(Assignment { width: edit.text.len(), ..old.clone() }),
        None => Some(old.clone()),
    };
    let after: Vec<_> = before.iter().filter_map(edited).collect();
    let past_deletions = |mut at: usize| {
        while let Some(edit) = covering(at).filter(|edit| edit.text.is_empty()) {
            at = edit.span.end;
        }
        at
    };
    let is_aligned = |(gap, width): &(Span, usize)| gap.len() == *width;
    let aligned: HashSet<_> = gaps(&before, |at| at).filter(is_aligned).map(|it| it.0).collect();
    let moved =
        gaps(&after, past_deletions).filter(|it| !is_aligned(it) && aligned.contains(&it.0));
    let moved: Vec<_> = moved
        .map(|(span, width)| Edit { span, text: " ".repeat(width), role: EditRole::Spacing })
        .collect();
    edits.extend(moved);
}

fn assignment(file: &CodeFile, argument: &Argument) -> Option<Assignment> {
    let code = file.slice(&argument.span);
    let start = file.text[..argument.span.start].trim_end_matches([' ', '\t']);
    let end = argument.span.end + file.text[argument.span.end..].find('\n')? + 1;
    let (name, _) =
        code.split_once('=').filter(|_| start.ends_with('\n') && !code.contains('\n'))?;
    let width = name.trim_end().len();
    let gap = argument.span.start + width..argument.span.start + name.len();
    Some(Assignment { line: start.len()..end, gap, width })
}

/// Each gap, with the width that `terraform fmt` gives it.
fn gaps(
    assignments: &[Assignment],
    next_line: impl Fn(usize) -> usize,
) -> impl Iterator<Item = (Span, usize)> {
    let runs = assignments.chunk_by(move |a, b| next_line(a.line.end) == b.line.start);
    runs.flat_map(|run| {
        let widest = run.iter().map(|it| it.width).max().unwrap_or_default();
        run.iter().map(move |it| (it.gap.clone(), widest - it.width + 1))
    })
}
