//! Undoing a release's edits in a file that the user may have changed since.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffOp, DiffTag};
use tf2kcc_core::hint::hinted;
use tf2kcc_core::state::address::Address;

use super::config::resolve;
use super::config::syntax::{CodeFile, Item, Kind, Span};
use super::draft::CodeDraft;
use super::edit::{self, Edit, EditRole};

/// Stands for what is left out. No text that tf2kcc reads has it.
pub const GAP: char = '\0';

#[derive(Clone, Serialize, Deserialize)]
pub struct EditedFile {
    /// From TFDIR.
    pub path: PathBuf,
    /// In a release's record, only its [outline](crate::outline).
    pub before: String,
    /// In the order of the text.
    pub edits: Vec<Edit>,
    /// The lines that the outline withholds and that have been found again, by their number from 0.
    #[serde(skip)]
    pub recovered: HashMap<usize, String>,
}

struct Undone {
    text: String,
    /// The lines, as first numbered, whose references stay as the user has left them.
    kept_lines: Vec<usize>,
}

impl EditedFile {
    pub fn new(file: &CodeFile, path: PathBuf, mut edits: Vec<Edit>) -> Self {
        crate::layout::realign(file, &mut edits);
        edits.sort_by_key(|edit| (edit.span.start, edit.span.end));
        Self { path, before: file.text.clone(), edits, recovered: HashMap::new() }
    }

    /// Tells whether every edit could be undone. A file that has been deleted comes back.
    pub fn draft_undo(
        &self,
        draft: &mut CodeDraft,
        base: &Path,
        warnings: &mut Vec<String>,
    ) -> Result<bool> {
        let path = resolve(base, &self.path);
        let current = draft.read(&path)?.or_else(|| self.last_version(&path)).unwrap_or_default();
        let undone = match self.filled_from_original(&current).before == current {
            true => Undone { text: current, kept_lines: Vec::new() },
            false => self.filled_from_edited(&current).undo(&current)?,
        };
        if undone.text.contains(GAP) {
            return Err(self.lacks_a_secret());
        }
        warnings.extend(undone.kept_lines.iter().map(|line| {
            format!(
                "{}: what was line {line} has been edited since the release, and stays as it is",
                self.path.display()
            )
        }));
        draft.set(&path, Some(undone.text))?;
        Ok(undone.kept_lines.is_empty())
    }

    /// Of a file that has been deleted.
    fn last_version(&self, path: &Path) -> Option<String> {
        let whole = (!self.before.contains(GAP)).then(|| self.before.clone());
        whole.or_else(|| crate::git::versions(path).next())
    }

    fn lacks_a_secret(&self) -> anyhow::Error {
        let line = self.withheld().first().map_or(1, |at| at + 1);
        hinted(
            format!(
                "line {line} of {} may have held a secret, so the release's record does not have it, and Git has no version of the file from before the release",
                self.path.display()
            ),
            "run `git fetch --unshallow`, or put the block of that line back by hand; then run the command again",
        )
    }

    /// Whether the edits that decide which instances exist are gone again, as after a revert. In a
    /// file that had none of those, the others count.
    pub fn is_put_back(&self, current: &str) -> bool {
        let original = self.filled_from_original(current);
        if original.before == current {
            return true;
        }
        let file = CodeFile::parse(self.path.clone(), current.to_owned());
        let present = file.iter().flat_map(|file| &file.items).map(identity).collect();
        let alignment = Alignment::new(&original.before, current);
        let agrees = |line| alignment.counterpart(line).is_some_and(|(_, _, agree)| agree);
        let is_gone = |edit: &Edit| {
            let Range { start, end } = edit.span;
            let mut lines = alignment.old.line(start)..=alignment.old.line(end.max(start + 1) - 1);
            match edit.role {
                EditRole::Block => is_among(&present, &self.path, &original.before[start..end]),
                _ => lines.all(agrees) && (start < end || !current.contains(edit.text.trim())),
            }
        };
        let decides = |edit: &&Edit| matches!(edit.role, EditRole::Block | EditRole::Essential);
        match original.edits.iter().any(|edit| decides(&edit)) {
            true => original.edits.iter().filter(decides).all(is_gone),
            false => original.edits.iter().filter(|it| it.role != EditRole::Spacing).all(is_gone),
        }
    }

    pub fn after(&self) -> Result<String> {
        edit::apply(&self.before, &mut self.edits.clone())
            .with_context(|| format!("the edits of {} overlap", self.path.display()))
    }

    fn undo(&self, current: &str) -> Result<Undone> {
        let after = self.after()?;
        if current == after || current == self.before {
            return Ok(Undone { text: self.before.clone(), kept_lines: Vec::new() });
        }
        let parsed = CodeFile::parse(self.path.clone(), current.to_owned());
        let was_valid = parsed.is_ok();
        let file =
            parsed.unwrap_or_else(|_| CodeFile::of(self.path.clone(), current.into(), Vec::new()));
        let original = CodeFile::of(self.path.clone(), self.before.clone(), Vec::new());
        let present = file.items.iter().map(identity).collect();
        let alignment = Alignment::new(&after, current);
        let (mut reversals, mut kept_lines) = (Vec::new(), Vec::new());
        let (mut old_end, mut new_end) = (0, 0);
        for edit in &self.edits {
            let start = new_end + edit.span.start - old_end;
            (old_end, new_end) = (edit.span.end, start + edit.text.len());
            let text = original.slice(&edit.span).to_owned();
            match (edit.role, alignment.locate(start..new_end)) {
                (EditRole::Block, span) => {
                    reversals.extend(put_block_back(&file, &present, text, span))
                }
                (EditRole::Spacing, _) => reversals.extend(alignment.respace(start..new_end, text)),
                (role, Some(span)) => reversals.push(Edit { span, text, role }),
                (EditRole::Reference, None) if is_undone(&original, &edit.span, current) => {}
                (EditRole::Essential, None) if is_undone(&original, &edit.span, current) => {}
                (EditRole::Essential, None) => {
                    return Err(conflict(&self.path, original.line(edit.span.start)));
                }
                (EditRole::Reference, None) => kept_lines.push(original.line(edit.span.start)),
            }
        }
        let text = edit::apply(current, &mut reversals).ok_or_else(|| conflict(&self.path, 1))?;
        if was_valid
            && !text.contains(GAP)
            && CodeFile::parse(self.path.clone(), text.clone()).is_err()
        {
            return Err(conflict(&self.path, 1));
        }
        kept_lines.dedup();
        Ok(Undone { text, kept_lines })
    }
}

type Identity = (Kind, Option<Address>);

/// An `import` block has no name, but a target.
fn identity(item: &Item) -> Identity {
    (item.kind.clone(), item.address("to").filter(|_| item.kind == Kind::Import))
}

fn is_among(present: &HashSet<Identity>, path: &Path, block: &str) -> bool {
    let known = block.split_inclusive('\n').filter(|line| !line.contains(GAP));
    let file = CodeFile::parse(path.to_owned(), known.collect());
    match file.map(|mut file| file.items.pop()) {
        Ok(Some(item)) => present.contains(&identity(&item)),
        _ => !block.contains(GAP),
    }
}

/// Inserts a block between others, unless the user has already brought it back.
fn put_block_back(
    file: &CodeFile,
    present: &HashSet<Identity>,
    mut text: String,
    place: Option<Span>,
) -> Option<Edit> {
    if is_among(present, &file.path, &text) {
        return None;
    }
    let is_outside = |at: &usize| {
        let next = file.items.get(file.items.partition_point(|item| item.span.end <= *at));
        next.is_none_or(|item| item.span.start >= *at)
    };
    let at = place.map(|place| place.start).filter(is_outside).unwrap_or(file.text.len());
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    if at > 0 && !file.text[..at].ends_with('\n') {
        text.insert_str(0, newline);
    }
    if !text.ends_with('\n') {
        text += newline;
    }
    Some(Edit { span: at..at, text, role: EditRole::Block })
}

/// Whether the user has put the original lines back by hand.
fn is_undone(original: &CodeFile, span: &Span, current: &str) -> bool {
    let start = original.text[..span.start].rfind('\n').map_or(0, |at| at + 1);
    let end = original.text[span.end..].find('\n').map_or(original.text.len(), |at| span.end + at);
    let wanted: Vec<_> = original.text[start..end].lines().map(squeezed).collect();
    let present: Vec<_> = current.lines().map(squeezed).collect();
    present.windows(wanted.len().max(1)).any(|lines| lines == wanted)
}

fn conflict(path: &Path, line: usize) -> anyhow::Error {
    hinted(
        format!("{} has since been changed where the release edited it", path.display()),
        format!(
            "put back what stood at line {line} before the release (see Git), then run the command again"
        ),
    )
}

fn squeezed(line: &str) -> String {
    line.split_whitespace().collect()
}

/// Which lines of the edited text became which lines of the current one, spacing aside.
struct Alignment<'a> {
    old: TextLines<'a>,
    new: TextLines<'a>,
    operations: Vec<DiffOp>,
}

struct TextLines<'a> {
    text: &'a str,
    starts: Vec<usize>,
}

impl<'a> TextLines<'a> {
    fn new(text: &'a str) -> Self {
        let starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1));
        Self { text, starts: starts.collect() }
    }

    fn span(&self, lines: Range<usize>) -> Span {
        let start = |line: usize| self.starts.get(line).copied().unwrap_or(self.text.len());
        start(lines.start)..start(lines.end)
    }

    fn line(&self, offset: usize) -> usize {
        self.starts.partition_point(|start| *start <= offset) - 1
    }

    fn occurrences(&self, lines: Range<usize>, needle: &str) -> Vec<usize> {
        let span = self.span(lines);
        self.text[span.clone()].match_indices(needle).map(|(at, _)| span.start + at).collect()
    }
}

impl<'a> Alignment<'a> {
    fn new(old: &'a str, new: &'a str) -> Self {
        let keys = |text: &str| text.split('\n').map(squeezed).collect::<Vec<_>>();
        let mut operations =
            similar::capture_diff_slices(Algorithm::Patience, &keys(old), &keys(new));
        operations.retain(|operation| operation.tag() != DiffTag::Insert);
        Self { old: TextLines::new(old), new: TextLines::new(new), operations }
    }

    /// The lines around an old one, the new lines that took their place, and whether they agree.
    fn counterpart(&self, line: usize) -> Option<(Range<usize>, Range<usize>, bool)> {
        let operation = self
            .operations
            .get(self.operations.partition_point(|it| it.old_range().end <= line))?;
        let (tag, old, new) = operation.as_tag_tuple();
        let same = new.start + line - old.start;
        Some(match tag {
            DiffTag::Equal => (line..line + 1, same..same + 1, true),
            _ => (old, new, false),
        })
    }

    /// Where a piece of the old text, or a point in it, is now.
    fn locate(&self, span: Span) -> Option<Span> {
        let (old, new, _) = self.counterpart(self.old.line(span.start))?;
        let piece = &self.old.text[span.clone()];
        if piece.is_empty() {
            return self.locate_point(span.start).map(|at| at..at);
        }
        let (core, more) = (piece.trim_matches(' '), piece.matches('\n').count());
        let lead = piece.len() - piece.trim_start_matches(' ').len();
        let then = self.old.occurrences(old.start..old.end + more, core);
        let now = self.new.occurrences(new.start..new.end + more, core);
        let (_, &at) = then.iter().zip(&now).find(|(at, _)| **at == span.start + lead)?;
        // `terraform fmt` may have taken the spaces at its ends.
        let (before, after) = (&self.new.text[..at], &self.new.text[at + core.len()..]);
        let start = at - usize::from(lead > 0 && before.ends_with(' '));
        let end = at + core.len() + usize::from(piece.ends_with(' ') && after.starts_with(' '));
        (then.len() == now.len()).then_some(start..end)
    }

    /// Puts spaces back, in a line that is still as the release left it.
    fn respace(&self, span: Span, text: String) -> Option<Edit> {
        let (old, new, _) = self.counterpart(self.old.line(span.start))?;
        let (old, new) = (self.old.span(old), self.new.span(new));
        let start = new.start + span.start - old.start;
        let is_same = self.old.text[old] == self.new.text[new];
        is_same.then(|| Edit { span: start..start + span.len(), text, role: EditRole::Spacing })
    }

    fn locate_point(&self, offset: usize) -> Option<usize> {
        let line = self.old.line(offset);
        let kept = |line: usize| {
            let (old, new, _) = self.counterpart(line).filter(|(_, _, agree)| *agree)?;
            Some((self.old.span(old), self.new.span(new)))
        };
        if offset == self.old.starts[line] {
            let after_previous = line.checked_sub(1).and_then(kept).map(|(_, new)| new.end);
            return after_previous.or_else(|| kept(line).map(|(_, new)| new.start));
        }
        // Measured from the line's end, since `terraform fmt` moves the `=`.
        let (old, new) = kept(line)?;
        let rest = &self.old.text[offset..old.end];
        self.new.text[new.clone()].ends_with(rest).then(|| new.end - rest.len())
    }
}
