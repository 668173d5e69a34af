//! Keeps text from becoming Markdown. GitHub finds mentions, links and formulas even behind a
//! backslash, but never in a code span, so that is where all doubtful text goes.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::text::visible;

/// A phrase in backticks or a word, then its punctuation and the space after it.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(\(?)(?:`([^`]+)`|(\S+?))([.,;:)]*)(?:\s+|$)").expect("the pattern is valid")
});

/// A code span. It is not for a table's cell, where a `|` would end it.
pub fn code(text: &str) -> String {
    let text = visible(text);
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest_run + 1);
    let needs_padding = text.is_empty() || longest_run > 0 || text.starts_with(' ');
    let padding = if needs_padding { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

/// A sentence that may quote users' text. It must not start a line.
pub fn prose(text: &str) -> String {
    let word = |token: Captures| {
        let body = match (token.get(2), token.get(3).map_or("", |word| word.as_str())) {
            (Some(quoted), _) => code(quoted.as_str()),
            (None, word) if is_harmless(word) => word.to_owned(),
            (None, word) => code(word),
        };
        format!("{}{body}{}", &token[1], &token[4])
    };
    TOKEN.captures_iter(&visible(text)).map(word).collect::<Vec<_>>().join(" ")
}

fn is_harmless(word: &str) -> bool {
    word.chars().all(|c| c.is_alphanumeric() || "'\"-,()?!%".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fence_is_longer_than_the_backticks_in_it() {
        assert_eq!(code("a``b`"), "``` a``b` ```");
        assert_eq!(code("a\n# b"), r"`a\n# b`");
    }

    #[test]
    fn prose_keeps_its_own_code_and_fences_the_rest() {
        assert_eq!(
            prose("Run `terraform apply`, (`-x`) for @team: <b> www.example.com [a](b) `x"),
            "Run `terraform apply`, (`-x`) for `@team`: `<b>` `www.example.com` `[a](b`) `` `x ``"
        );
    }
}
