//! Finds the secrets that nothing marks. One pass over a text finds the signs; only where there is
//! one does a rule look closer.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::assignments::{name_around, secret_after};
use super::encodings::for_each_reading;
use super::forms::{FORMS, TOKEN_STARTS, token_at};
use super::keys::{KeyClaim, STEMS, claim_of};
use super::looks::{bears_out, without_scheme};

/// `pw=abc`
const SHORTEST_TEXT: usize = 6;

/// [`STEMS`], then [`TOKEN_STARTS`], then the signs of [`FORMS`].
static SIGNS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let signs = STEMS.iter().chain(TOKEN_STARTS).chain(FORMS.iter().map(|form| &form.sign));
    let mut builder = AhoCorasick::builder();
    builder.ascii_case_insensitive(true).kind(Some(AhoCorasickKind::DFA));
    builder.build(signs).expect("a few short patterns")
});

/// What a key claims of its value.
pub fn claim(key: &str) -> Option<KeyClaim> {
    SIGNS.is_match(key).then(|| claim_of(key)).flatten()
}

/// The secrets in a value: all of it if it bears out its key's claim, else any parts.
pub fn secrets_in(value: &str, claim: Option<KeyClaim>) -> Vec<String> {
    if claim.is_some_and(|claim| bears_out(claim, value)) {
        return vec![without_scheme(value.trim()).to_owned()];
    }
    let mut found = Vec::new();
    if value.len() >= SHORTEST_TEXT {
        for_each_reading(value, &mut |text| scan(text, &mut found));
    }
    found
}

fn scan(text: &str, found: &mut Vec<String>) {
    let mut end_of_name = 0;
    let mut is_tried = [false; FORMS.len()];
    for sign in SIGNS.find_overlapping_iter(text) {
        let Some(position) = sign.pattern().as_usize().checked_sub(STEMS.len()) else {
            if sign.start() >= end_of_name {
                let name = name_around(text, sign.range());
                end_of_name = name.end;
                found.extend(secret_after(text, name).map(str::to_owned));
            }
            continue;
        };
        match position.checked_sub(TOKEN_STARTS.len()) {
            None => found
                .extend(token_at(text, sign.start(), TOKEN_STARTS[position]).map(str::to_owned)),
            Some(form) if !std::mem::replace(&mut is_tried[form], true) => {
                found.extend(FORMS[form].secrets_in(text).map(str::to_owned));
            }
            Some(_) => {}
        }
    }
}
