//! Changes to a text that leave every other byte alone.

use serde::{Deserialize, Serialize};

/// Byte offsets in a file's decoded text.
pub type Span = std::ops::Range<usize>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Edit {
    pub span: Span,
    pub text: String,
    pub role: EditRole,
}

/// What a rollback may do if the user has since changed the same lines.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum EditRole {
    /// A deleted top-level block, which can come back anywhere in its file.
    Block,
    /// It decides which instances exist, so the rollback needs it undone.
    Essential,
    /// A literal or a dependency: the configuration works with it left in place.
    Reference,
    /// It only lines code up.
    Spacing,
}

impl Edit {
    pub fn delete(span: Span, role: EditRole) -> Self {
        Self { span, text: String::new(), role }
    }
}

/// Puts the edits in order and applies them. It gives nothing if two overlap.
pub fn apply(text: &str, edits: &mut [Edit]) -> Option<String> {
    edits.sort_by_key(|edit| (edit.span.start, edit.span.end));
    let mut result = String::with_capacity(text.len());
    let mut copied = 0;
    for edit in edits {
        result += text.get(copied..edit.span.start)?;
        result += &edit.text;
        copied = edit.span.end;
    }
    Some(result + text.get(copied..)?)
}

/// Widens a deletion to its whole lines, unless something else stands on them.
pub fn with_lines(text: &str, span: Span) -> Span {
    let before = text[..span.start].trim_end_matches([' ', '\t']);
    let after = text[span.end..].trim_start_matches([' ', '\t', '\r']);
    let starts_line = before.is_empty() || before.ends_with('\n');
    match after.strip_prefix('\n').or(after.is_empty().then_some("")) {
        Some(rest) if starts_line => before.len()..text.len() - rest.len(),
        None if starts_line => span.start..text.len() - after.len(),
        _ => span,
    }
}

/// What to delete so that top-level blocks go, each with one of the empty lines around it.
pub fn without_blocks(text: &str, mut blocks: Vec<Span>) -> Vec<Span> {
    let is_break = |text: &str| {
        text.is_empty()
            || text
                .strip_suffix('\n')
                .is_some_and(|rest| rest.trim_end_matches('\r').ends_with('\n'))
    };
    blocks.sort_by_key(|block| block.start);
    let mut deletions: Vec<Span> = Vec::new();
    for block in blocks {
        let mut span = with_lines(text, block);
        let empty_line = ["\n", "\r\n"].into_iter().find(|end| text[span.end..].starts_with(end));
        if is_break(&text[..span.start]) {
            span.end += empty_line.map_or(0, str::len);
        }
        deletions.push(span);
    }
    // The blocks at the end of the file have no empty line after them to give.
    let mut end = text.len();
    let last_run = deletions
        .iter_mut()
        .rev()
        .map_while(|span| (std::mem::replace(&mut end, span.start) == span.end).then_some(span));
    if let Some(first) = last_run.last().filter(|first| is_break(&text[..first.start])) {
        first.start =
            text[..first.start].trim_end_matches('\n').len().max(first.start.saturating_sub(1));
        first.start -= usize::from(text[..first.start].ends_with('\r'));
    }
    deletions
}

/// What to delete so that the marked elements leave a list with commas. Comments in it stay.
pub fn without_elements(text: &str, elements: &[(Span, bool)]) -> Vec<Span> {
    let gap = |pair: &[(Span, bool)]| &text[pair[0].0.end..pair[1].0.start];
    let tail = elements.last().and_then(|(last, _)| text[last.end..].split([']', '}']).next());
    let going = elements.iter().enumerate().filter(|(_, (_, goes))| *goes);
    if elements.windows(2).map(gap).chain(tail).any(|gap| gap.contains(['#', '/'])) {
        return going.map(|(_, (span, _))| with_lines(text, with_comma(text, span))).collect();
    }
    let last_kept = elements.iter().rposition(|(_, goes)| !goes);
    let deletion = |(position, (span, _)): (usize, &(Span, bool))| match last_kept {
        Some(kept) if position > kept => elements[position - 1].0.end..span.end,
        _ => match elements.get(position + 1) {
            Some((next, _)) => span.start..next.start,
            None if last_kept.is_none() && tail.is_some_and(|it| it.contains(',')) => {
                with_comma(text, span)
            }
            None => span.clone(),
        },
    };
    going.map(deletion).collect()
}

fn with_comma(text: &str, span: &Span) -> Span {
    let rest = text[span.end..].trim_start().strip_prefix(',');
    span.start..rest.map_or(span.end, |rest| text.len() - rest.len())
}
