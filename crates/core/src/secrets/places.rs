//! What a key shows of a generated-looking value: that it is a digest, an ID, a name or public.

use std::sync::LazyLock;

use foldhash::HashSet;
use heck::ToSnakeCase;

use super::chance::has_both_cases;
use super::keys::{PUBLIC_PURPOSES, VARIANTS};

/// Anywhere in a key, or on the line of a hexadecimal value.
static DIGESTS: Words = LazyLock::new(|| {
    words(
        "checkout checksum checksums commit commitish crc digest etag fingerprint \
    gpg hash hashes integrity keyserver md recv sha shasum sum thumbprint",
    )
});
/// Anywhere in a key.
static PUBLIC: Words = LazyLock::new(|| {
    words(
        "ca cert certificate certificates certs cipher ciphertext dkim encrypted \
    jwks pub pubkey public publickey publishable sitekey verification wrapped",
    )
});
/// At the end of a key. Their values may have any form.
static IDS: Words = LazyLock::new(|| {
    words(
        "accountid aud audience author clientid doc document folder guid id identifier ids kid \
    keyid modulus name names nonce projectid serial sheet sid spreadsheet tenantid uid ulid userid \
    uuid",
    )
});
/// At the end of a key. Their values are names only in one case, or if they start with the
/// same word, as `run-…` does.
static NAMES: Words = LazyLock::new(|| {
    words(
        "account branch bucket build channel cluster database dataset deployed \
    deployment dir directory domain experiment file filename git head host hostname image index \
    instance job namespace org organization path pipeline pool prefix project queue ref region \
    release repo repository request rev revision run schema service source span subscription \
    suffix table tag tags tenant topic trace user username version workspace zone",
    )
});
/// At the end of the name of an attribute that takes any text. Each other one says what it holds.
static FREE_TEXT: Words = LazyLock::new(|| {
    words(
        "args arguments blob body command comment config content contents data ddl \
    description documentation endpoint entrypoint env exact expr expression flags header headers \
    json match message metadata options overrides parameter parameters params path paths payload \
    plaintext properties query raw script scripts statement string text token uri uris url urls \
    value values webhook",
    )
});
/// Of the labels and annotations that Google's own tools set.
const GOOGLE_KEY_STARTS: &[&str] = &["goog-", "gcb-", "run.googleapis.com/", "client.knative.dev/"];

type Words = LazyLock<HashSet<&'static str>>;

fn words(list: &str) -> HashSet<&str> {
    list.split(' ').collect()
}

/// Whether a key shows that its value is a digest, an ID, a name or public.
pub fn key_explains(key: &str, value: &str) -> bool {
    let snake = key.to_snake_case();
    let words = snake.split('_').map(without_number).filter(|word| !word.is_empty());
    let mut from_last = words.clone().rev().skip_while(|word| VARIANTS.contains(word));
    let (last, before) = (from_last.next().unwrap_or_default(), from_last.next());
    words.clone().any(|word| is_digest(word) || PUBLIC.contains(word))
        || IDS.contains(last)
        || (NAMES.contains(last)
            && (!has_both_cases(value) || value.split(['-', '_']).next() == Some(last)))
        || (matches!(last, "key" | "keys" | "token")
            && before.is_some_and(|word| PUBLIC_PURPOSES.contains(&word)))
        || GOOGLE_KEY_STARTS.iter().any(|start| key.starts_with(start))
}

/// As in `echo "… app.zip" | sha256sum --check`.
pub fn speaks_of_a_digest(line: &str) -> bool {
    let mut words = line.split(|it: char| !it.is_ascii_alphanumeric());
    words.any(|word| word == "git" || is_digest(&word.to_ascii_lowercase()))
}

fn is_digest(word: &str) -> bool {
    DIGESTS.contains(without_number(word.strip_suffix("sum").unwrap_or(word)))
        || DIGESTS.contains(word)
}

fn without_number(word: &str) -> &str {
    word.trim_end_matches(|it: char| it.is_ascii_digit())
}

pub fn takes_free_text(attribute: &str) -> bool {
    FREE_TEXT.contains(attribute.rsplit('_').next().unwrap_or_default())
}

/// Whether the segment after this one in a URL's path is an ID, as after `/users/` or `/d/`.
pub fn is_collection(segment: &str) -> bool {
    let is_plural = segment.len() > 3
        && segment.ends_with('s')
        && segment.bytes().all(|it| it.is_ascii_alphabetic());
    (is_plural && super::scan::claim(segment).is_none())
        || matches!(segment, "d" | "blob" | "tree" | "raw")
        || key_explains(segment, "")
}
