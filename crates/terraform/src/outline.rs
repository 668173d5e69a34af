//! An edited file as Git may hold it: the lines that a release changed, and the shape of the rest.
//!
//! A line that is left out keeps a short digest of its start, such as `name =`, and nothing of its
//! value. That is enough to find it in the file as it is now. A changed line that may hold a secret
//! is left out too, and is found in an earlier version of the file.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;
use similar::{Algorithm, DiffTag};
use tf2kcc_core::digest;

use crate::edit::{Edit, EditRole};
use crate::undo::{EditedFile, GAP};

/// Up to where the value of an argument starts, in either syntax.
pub fn start_of(line: &str) -> Option<&str> {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^\s*(?:[\w-]+[ \t]*=[ \t]|"[^"]*"[ \t]*[=:])"#).expect("a valid pattern")
    });
    START.find(line).map(|found| found.as_str())
}

fn shape(line: &str) -> String {
    if let Some((_, shape)) = line.rsplit_once(GAP) {
        return shape.trim().to_owned();
    }
    let is_structure = line.trim_end().ends_with('{') || is_punctuation(line);
    match start_of(line).or(is_structure.then_some(line)) {
        Some(start) => digest::hex(start.split_whitespace().collect::<String>(), 4),
        None => String::new(),
    }
}

fn is_punctuation(line: &str) -> bool {
    line.chars().all(|it| it.is_whitespace() || "{}[](),".contains(it))
}

fn lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

fn ending(line: &str) -> &str {
    &line[line.trim_end_matches(['\r', '\n']).len()..]
}

/// For each of the shapes, the line of the text that stands in its place.
fn counterparts<'a>(shapes: &[String], text: &'a str) -> Vec<Option<&'a str>> {
    let lines = lines(text);
    let present: Vec<_> = lines.iter().map(|line| shape(line)).collect();
    let mut found = vec![None; shapes.len()];
    for operation in similar::capture_diff_slices(Algorithm::Patience, shapes, &present) {
        if let (DiffTag::Equal, old, new) = operation.as_tag_tuple() {
            old.zip(new).for_each(|(old, new)| found[old] = Some(lines[new]));
        }
    }
    found
}

/// A line that was left out, with the value that another has. Its own spacing stays.
fn completed(line: &str, other: &str) -> String {
    match (start_of(line), start_of(other)) {
        (Some(own), Some(start)) => format!("{own}{}", &other[start.len()..]),
        _ => other.to_owned(),
    }
}

/// How a release's edits bear on one line.
#[derive(Clone, Copy, Default)]
struct Touch {
    is_changed: bool,
    is_respaced: bool,
    /// The furthest at which an edit starts or ends.
    column: usize,
}

impl EditedFile {
    /// Leaves out all that undoing it does not need, and the lines that `is_secret` picks.
    pub fn outline(&mut self, is_secret: impl Fn(&str) -> bool) {
        let outlined = lines(&self.before).into_iter().zip(self.touches()).map(|(line, touch)| {
            let is_needed = touch.is_changed && !is_secret(line);
            if is_needed || is_punctuation(line) || line.contains(GAP) {
                return line.to_owned();
            }
            let is_touched = touch.is_changed || touch.is_respaced;
            let start = start_of(line).filter(|it| is_touched && !is_secret(it)).unwrap_or("");
            let gap = GAP.to_string().repeat(touch.column.saturating_sub(start.len()).max(1));
            format!("{start}{gap}{}{}", shape(line), ending(line))
        });
        *self = Self { recovered: self.recovered.clone(), ..self.with_lines(outlined.collect()) };
    }

    /// The changed lines that are left out and not yet found, from 0.
    pub fn withheld(&self) -> Vec<usize> {
        let all = lines(&self.before).into_iter().zip(self.touches()).enumerate();
        let withheld = all.filter(|(_, (line, touch))| touch.is_changed && line.contains(GAP));
        withheld.map(|(at, _)| at).filter(|at| !self.recovered.contains_key(at)).collect()
    }

    /// Takes the withheld lines that a version of the file has from before the release.
    pub fn recover(&mut self, version: &str) {
        let own = lines(&self.before);
        let found = counterparts(&own.iter().map(|it| shape(it)).collect::<Vec<_>>(), version);
        let (withheld, starts) = (self.withheld(), self.line_starts());
        let line = |at: usize| Some(completed(own.get(at)?, (*found.get(at)?)?));
        let (mut recovered, mut refused) = (HashMap::new(), HashSet::new());
        for edit in self.edits.iter().filter(|edit| edit.role != EditRole::Spacing) {
            let touched = self.lines_of(edit, &starts);
            let agrees = |at: usize| {
                found[at].is_some_and(|it| own[at].contains(GAP) || it.trim() == own[at].trim())
            };
            let (first, column) = place(&starts, edit.span.start);
            let written = edit.text.lines().next().unwrap_or_default();
            let has_it = |line: String| line.get(column..).is_none_or(|it| it.starts_with(written));
            if !touched.clone().all(agrees)
                || (!written.is_empty() && line(first).is_some_and(has_it))
            {
                refused.extend(touched);
            } else {
                let wanted = touched.filter(|at| withheld.binary_search(at).is_ok());
                recovered.extend(wanted.filter_map(|at| Some((at, line(at)?))));
            }
        }
        recovered.retain(|at, _| !refused.contains(at));
        self.recovered.extend(recovered);
    }

    /// The whole file, if `text` is the file as it was before the release.
    pub fn filled_from_original(&self, text: &str) -> Self {
        let own = self.recovered_lines(text);
        let found = counterparts(&own.iter().map(|it| shape(it)).collect::<Vec<_>>(), text);
        self.filled(own, found, text)
    }

    /// The whole file, if `text` is the file as the release left it, or has been edited since.
    pub fn filled_from_edited(&self, text: &str) -> Self {
        let own = self.recovered_lines(text);
        let touches = self.touches();
        let numbered = own.iter().enumerate().map(|(at, line)| match line.split_once(GAP) {
            Some((start, _)) if !touches[at].is_changed => {
                format!("{start}{GAP}{at}{GAP}{}{}", shape(line), ending(line))
            }
            _ => line.clone(),
        });
        let after = self.with_lines(numbered.collect()).after().unwrap_or_default();
        let after = lines(&after);
        let present = counterparts(&after.iter().map(|it| shape(it)).collect::<Vec<_>>(), text);
        let mut found = vec![None; own.len()];
        for (line, counterpart) in after.into_iter().zip(present) {
            let number = line.split(GAP).nth(1).and_then(|it| it.parse::<usize>().ok());
            if let Some(slot) = number.and_then(|at| found.get_mut(at)) {
                *slot = counterpart;
            }
        }
        self.filled(own, found, text)
    }

    fn filled(&self, own: Vec<String>, found: Vec<Option<&str>>, text: &str) -> Self {
        let fill = |((line, found), touch): ((String, Option<&str>), Touch)| match found {
            Some(found) if line.contains(GAP) && !touch.is_changed => completed(&line, found),
            _ => line,
        };
        let mut filled =
            self.with_lines(own.into_iter().zip(found).zip(self.touches()).map(fill).collect());
        filled.edits.iter_mut().for_each(|it| it.text = self.ended_like(text, &it.text));
        filled
    }

    fn recovered_lines(&self, text: &str) -> Vec<String> {
        let line = |(at, line): (usize, &str)| match self.recovered.get(&at) {
            Some(found) => found.trim_end_matches(['\r', '\n']).to_owned() + ending(line),
            None => line.to_owned(),
        };
        let lines = lines(&self.before).into_iter().enumerate().map(line);
        let is_converted = self.is_converted_in(text);
        lines.map(|line| if is_converted { self.ended_like(text, &line) } else { line }).collect()
    }

    /// Git may check a file out with other line ends than it had at the release.
    fn is_converted_in(&self, text: &str) -> bool {
        let is_crlf = |text: &str| text.find('\n').map(|at| text[..at].ends_with('\r'));
        is_crlf(text).zip(is_crlf(&self.before)).is_some_and(|(now, then)| now != then)
    }

    fn ended_like(&self, text: &str, part: &str) -> String {
        match self.is_converted_in(text) {
            true if part.contains("\r\n") => part.replace("\r\n", "\n"),
            true => part.replace('\n', "\r\n"),
            false => part.to_owned(),
        }
    }

    /// With one more for the end of a text whose last line is whole.
    fn line_starts(&self) -> Vec<usize> {
        [0].into_iter().chain(self.before.match_indices('\n').map(|(at, _)| at + 1)).collect()
    }

    /// Whole lines that are inserted change none.
    fn lines_of(&self, edit: &Edit, starts: &[usize]) -> std::ops::Range<usize> {
        let (first, _) = place(starts, edit.span.start);
        let (last, column) = place(starts, edit.span.end);
        let only_removes_lines = edit.text.is_empty() && starts[first] == edit.span.start;
        let joins =
            !only_removes_lines && !edit.text.ends_with('\n') && edit.span.end < self.before.len();
        first..last + usize::from(column > 0 || joins)
    }

    fn touches(&self) -> Vec<Touch> {
        let (starts, lines) = (self.line_starts(), lines(&self.before));
        let mut touches = vec![Touch::default(); starts.len()];
        for edit in &self.edits {
            let (last, column) = place(&starts, edit.span.end);
            let start = lines.get(last).and_then(|line| start_of(line)).unwrap_or_default();
            let only_respaces = edit.role == EditRole::Spacing && column <= start.len();
            for touch in &mut touches[self.lines_of(edit, &starts)] {
                touch.is_respaced |= only_respaces;
                touch.is_changed |= !only_respaces;
            }
            for (line, column) in [place(&starts, edit.span.start), (last, column)] {
                touches[line].column = touches[line].column.max(column);
            }
        }
        touches
    }

    /// Each edit keeps its line and its column.
    fn with_lines(&self, lines: Vec<String>) -> Self {
        let ends = lines.iter().scan(0, |end, line| {
            *end += line.len();
            Some(*end)
        });
        let (old, new): (_, Vec<_>) = (self.line_starts(), [0].into_iter().chain(ends).collect());
        let moved = |offset: usize| {
            let (line, column) = place(&old, offset);
            let length = lines.get(line).map_or(0, |it| it.len() - ending(it).len());
            new[line] + column.min(length)
        };
        let edit =
            |it: &Edit| Edit { span: moved(it.span.start)..moved(it.span.end), ..it.clone() };
        let edits = self.edits.iter().map(edit).collect();
        Self { path: self.path.clone(), before: lines.concat(), edits, recovered: HashMap::new() }
    }
}

/// The line and the column.
fn place(starts: &[usize], offset: usize) -> (usize, usize) {
    let line = starts.partition_point(|start| *start <= offset) - 1;
    (line, offset - starts[line])
}
