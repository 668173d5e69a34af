//! A name with its value inside a text: in a script, a query, a header, JSON, YAML or XML.

use std::ops::Range;

use super::keys::{KeyClaim, claim_of};
use super::looks::{
    bears_out, has_random_part, is_generated, is_name, names_a_secret, without_scheme,
};

/// So much of a value is enough to judge it, and keeps the search linear.
const LONGEST_VALUE: usize = 512;
const QUOTES: [char; 2] = ['"', '\''];
const BLANKS: [char; 2] = [' ', '\t'];

/// How firmly the text ties a value to a name.
#[derive(Clone, Copy, PartialEq)]
enum Tie {
    /// `name=value`
    Assigned,
    /// `name: value`, which prose has too.
    Colon,
    /// `name value` or `name, value`
    Adjacent,
}

/// The whole name that a part of the text is in.
pub fn name_around(text: &str, part: Range<usize>) -> Range<usize> {
    let is_in_name = |it: char| it.is_ascii_alphanumeric() || "_-.".contains(it);
    let start = text[..part.start].trim_end_matches(is_in_name).len();
    start..text.len() - text[part.end..].trim_start_matches(is_in_name).len()
}

/// The secret that follows a name, if one does.
pub fn secret_after(text: &str, name: Range<usize>) -> Option<&str> {
    let (before, name, rest) = (&text[..name.start], &text[name.clone()], &text[name.end..]);
    let (tie, rest) = tie(before, &rest[..rest.floor_char_boundary(LONGEST_VALUE)])?;
    // `/etc/passwd`, `$password`, `arn:secret:db` and the end of a sentence name no value, unless one is assigned.
    if tie != Tie::Assigned && (before.ends_with(['/', '$', ':']) || name.ends_with('.')) {
        return None;
    }
    let claim = claim_of(name)?;
    let (value, after, is_quoted) = value(rest);
    let ends_the_line =
        after.trim_start_matches(BLANKS).chars().next().is_none_or(|it| "\r\n#".contains(it));
    let is_meant = match tie {
        Tie::Assigned => true,
        Tie::Colon => is_quoted || (ends_the_line && starts_an_entry(before)),
        Tie::Adjacent => {
            let is_flag = name.starts_with('-') && !value.starts_with('-');
            claim == KeyClaim::Password && (is_flag || (is_quoted && before.ends_with(BLANKS)))
        }
    };
    let is_secret = if is_meant {
        bears_out(claim, value) && (is_quoted || !is_code(name, value))
    } else {
        let is_faint = tie == Tie::Adjacent && claim == KeyClaim::Faint;
        let is_no_prose = value.contains(|it: char| it.is_ascii_digit()) || has_random_part(value);
        !is_faint
            && is_no_prose
            && is_generated(value)
            && bears_out(claim, value)
            && !is_code(name, value)
    };
    is_secret.then_some(value)
}

fn tie<'t>(before: &str, rest: &'t str) -> Option<(Tie, &'t str)> {
    let in_element = rest.strip_prefix('>').filter(|_| before.ends_with('<'));
    if let Some(content) = in_element.or_else(|| rest.strip_prefix("\">")) {
        return Some((Tie::Assigned, content));
    }
    let closed = rest.trim_start_matches(['\\', '"', '\'', ']']);
    // The name is itself a value, as in `name: DB_PASSWORD` above `value: …`.
    let next = closed.trim_start_matches(|it: char| it.is_whitespace() || ",\\\"'".contains(it));
    let paired = next.strip_prefix("value").map(|it| it.trim_start_matches(['\\', '"', '\'', ' ']));
    if let Some(value) = paired.and_then(|it| it.strip_prefix([':', '='])) {
        return Some((Tie::Assigned, value));
    }
    let spaced = closed.trim_start_matches(BLANKS);
    let signs = [
        ("=>", Tie::Assigned),
        (":=", Tie::Assigned),
        ("==", Tie::Adjacent),
        ("=", Tie::Assigned),
        (":", Tie::Colon),
        (",", Tie::Adjacent),
        ("is ", Tie::Adjacent),
    ];
    let signed =
        signs.into_iter().find_map(|(sign, tie)| Some((tie, sign, spaced.strip_prefix(sign)?)));
    match signed {
        // In a shell, `A= b` leaves A empty.
        Some((_, "=", value)) if spaced.len() == closed.len() && value.starts_with(BLANKS) => {
            Some((Tie::Adjacent, value))
        }
        Some((tie, _, value)) => Some((tie, value)),
        None => (spaced.len() < closed.len()).then_some((Tie::Adjacent, spaced)),
    }
}

/// The value that a text starts with, what follows it, and whether it is in quotes.
fn value(text: &str) -> (&str, &str, bool) {
    let text = text.trim_start_matches(BLANKS);
    // YAML may put it on the next line.
    let block = text.strip_prefix(['|', '>']).map(|rest| rest.trim_start_matches(['-', '\r']));
    let text = block.and_then(|rest| rest.strip_prefix('\n')).map_or(text, str::trim_start);
    // Of a list, the first element is judged.
    let unescaped = text.trim_start_matches(['[', '\\']);
    if let Some(quote) = unescaped.chars().next().filter(|it| QUOTES.contains(it)) {
        let (value, after) =
            unescaped[1..].split_once([quote, '\n']).unwrap_or((&unescaped[1..], ""));
        // The quote may end a prompt, as in `"Password: " answer`.
        let value =
            if value.starts_with([' ', ',', ')']) { "" } else { value.trim_end_matches('\\') };
        return (without_scheme(value), after, true);
    }
    let text = without_scheme(text);
    let end = text.find(|it: char| it.is_whitespace() || "\"'\\&;,<".contains(it));
    let (value, after) = text.split_at(end.unwrap_or(text.len()));
    (value.trim_end_matches([')', '}', '.']), after, false)
}

fn starts_an_entry(before: &str) -> bool {
    let before = before.trim_end_matches([' ', '\t', '-', '"', '\'']);
    before.is_empty() || before.ends_with(['\n', '{', ','])
}

/// A call, a look-up, a nested value or another variable.
fn is_code(name: &str, value: &str) -> bool {
    value
        .split_once(['(', '[', '{'])
        .is_some_and(|(callee, inner)| is_name(if callee.is_empty() { inner } else { callee }))
        || value.eq_ignore_ascii_case(name)
        || names_a_secret(value)
}
