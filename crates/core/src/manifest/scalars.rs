//! Reads a scalar without quotes as `kubectl` does, which is by the rules of go-yaml v2.
//!
//! The parser's own rules differ for rare spellings, such as `fAlSe`, `08` and `1_`. Those are
//! spelt anew before it sees them.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle};

const WORDS: [&str; 11] =
    ["y", "n", "yes", "no", "on", "off", "true", "false", "null", ".inf", ".nan"];

/// The same lines, with each such value in a spelling that every parser reads as `kubectl` does.
pub fn respelt(text: &str) -> Cow<'_, str> {
    let mut words = text.split(|it: char| it.is_ascii_whitespace() || ",[]{}".contains(it));
    if !words.any(|word| word.rsplit("\":").next().and_then(spelling).is_some()) {
        return text.into();
    }
    let (mut new, mut copied) = (String::new(), 0);
    for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
        let Event::Scalar { value, style: ScalarStyle::Plain { .. }, tag: None, .. } = event else {
            continue;
        };
        let is_value = |range: &std::ops::Range<usize>| {
            range.start >= copied
                && text.get(range.clone()) == Some(&*value)
                && !text[range.end..].trim_start_matches([' ', '\t']).starts_with(':')
        };
        if let Some((spelling, range)) = spelling(&value).zip(span.byte_range().filter(is_value)) {
            new.extend([&text[copied..range.start], &spelling]);
            copied = range.end;
        }
    }
    (new + &text[copied..]).into()
}

/// Whether this text must be quoted for `kubectl` to read it as text.
pub fn is_number(text: &str) -> bool {
    number(text).is_some()
}

/// None if it is read alike as it is.
fn spelling(plain: &str) -> Option<String> {
    let quoted = || format!("\"{plain}\"");
    let unsigned = plain.strip_prefix(['+', '-']).unwrap_or(plain);
    if let Some(word) = WORDS.iter().find(|word| unsigned.eq_ignore_ascii_case(word)) {
        let capital = match word.strip_prefix('.') {
            Some("nan") => ".NaN".to_owned(),
            Some(_) => ".Inf".to_owned(),
            None => word[..1].to_uppercase() + &word[1..],
        };
        return (![word, &*word.to_uppercase(), &capital].contains(&unsigned)).then(quoted);
    }
    let is_numeral = unsigned.starts_with(|it: char| it.is_ascii_digit() || "._".contains(it))
        && unsigned.bytes().all(|it| it.is_ascii_hexdigit() || b"._+-xXoO".contains(&it));
    let is_rare = unsigned.contains('_')
        || (unsigned.len() > 1 && unsigned.starts_with('0') && !unsigned.starts_with("0."))
        || unsigned.parse::<f64>().is_ok_and(f64::is_infinite);
    (is_numeral && is_rare).then(|| number(plain).map_or_else(quoted, |it| it.to_string()))
}

fn number(plain: &str) -> Option<Value> {
    static FLOAT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?$").expect("it is valid")
    });
    let is_grouped = |(at, _): (usize, &str)| {
        plain[..at].ends_with(|it: char| it.is_ascii_digit())
            && plain[at + 1..].starts_with(|it: char| it.is_ascii_digit())
    };
    match plain.chars().next()? {
        '0'..='9' | '+' | '-' => {}
        '.' if plain.match_indices('_').all(is_grouped) => {}
        _ => return None,
    }
    let bare = plain.replace('_', "");
    integer(&bare).or_else(|| {
        let float =
            bare.parse::<f64>().ok().filter(|it| it.is_finite() && FLOAT.is_match(&bare))?;
        // The JSON that `kubectl` sends has `8` for `08`.
        Some(if float.fract() == 0.0 && float.abs() < 1e15 {
            (float as i64).into()
        } else {
            float.into()
        })
    })
}

fn integer(bare: &str) -> Option<Value> {
    let unsigned = bare.strip_prefix(['+', '-']).unwrap_or(bare).to_ascii_lowercase();
    let prefixed = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8), ("", 10)];
    let (digits, radix) = prefixed
        .iter()
        .find_map(|(prefix, radix)| Some((unsigned.strip_prefix(prefix)?, *radix)))?;
    if digits.starts_with(['+', '-']) && !bare.starts_with("0b") {
        return None;
    }
    let magnitude = i128::from_str_radix(digits, radix).ok()?;
    let value = if bare.starts_with('-') { -magnitude } else { magnitude };
    serde_json::Number::from_i128(value).map(Value::Number)
}
