//! Finds what a generator made, under any key. It is a secret unless its shape, or the text around
//! it, shows that it is a digest, an ID, a name or public.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::chance::{Pairs, has_both_cases, is_hex};
use super::encodings::{for_each_reading, from_base64};
use super::looks::{is_address, is_name, stands_for_another};
use super::places::{is_collection, key_explains, speaks_of_a_digest};

/// With letters of both cases, and of one.
const SHORTEST_MIXED: usize = 12;
const SHORTEST_PLAIN: usize = 16;
/// Of the random part of a name, as in `assets-4f2a9c1d7e3b5a60`.
const LONGEST_SUFFIX: usize = 20;
const LONGEST_PASSWORD: usize = 128;
const COMMIT_LENGTH: usize = 40;
/// So much text on each side is looked at, which keeps the search linear.
const REACH: usize = 200;

/// Of digests, of IDs and keys that their issuers call public, of SSH's public keys, and of
/// gzip, ZIP, PNG, GIF and JPEG files in base64.
const PUBLIC_STARTS: &str = "sha1- sha256- sha384- sha512- sha256/ age1 pk_live_ pk_test_ \
    phc_ price_ plan_ acct_ cus_ sub_ org_ prj_ team_ asst_ \
    AAAAB3Nza AAAAC3Nza AAAAE2Vj AAAAGnNr AAAAInNr H4sI UEsDB iVBORw R0lGOD /9j/";
/// By the length of what they print.
const DIGEST_PROGRAMS: [(usize, &str); 4] =
    [(32, "md5sum"), (40, "sha1sum"), (64, "sha256sum"), (128, "sha512sum")];
const PUBLIC_JWK_MEMBERS: [&str; 3] = ["\"n", "\"x", "\"y"];
const QUOTES: [char; 3] = ['"', '\'', '`'];

/// The generated-looking parts of a value that nothing explains.
pub fn unexplained(value: &str, key: &str, is_label: bool) -> Vec<String> {
    let mut found = Vec::new();
    if value.len() < SHORTEST_MIXED {
        return found;
    }
    for_each_reading(value, &mut |text| {
        let tokens = tokens(text).filter(|it| is_random(&text[it.clone()]) && !is_placed(text, it));
        let passwords = words(text).filter(|it| is_password(&text[it.clone()]));
        let unnamed = tokens.chain(passwords).filter(|it| !is_named(text, it));
        found.extend(unnamed.map(|place| text[place].to_owned()));
    });
    // A script or a query holds more than its key says.
    let is_one_thing = !value.trim().contains(['\n', '?']);
    found.retain(|part| {
        let is_commit = is_label && part.len() == COMMIT_LENGTH && is_hex(part);
        !(is_commit || (is_one_thing && key_explains(key, part)))
    });
    found
}

fn is_in_token(it: char) -> bool {
    it.is_ascii_alphanumeric() || "+/_-".contains(it)
}

/// Where the pieces of a text are that are long enough.
fn pieces(text: &str, ends: fn(char) -> bool) -> impl Iterator<Item = Range<usize>> {
    text.split(ends).filter(|piece| piece.len() >= SHORTEST_MIXED).map(move |piece| {
        let start = piece.as_ptr().addr() - text.as_ptr().addr();
        start..start + piece.len()
    })
}

/// The runs of base64's characters outside PEM blocks, and of a URL's path the last segment.
fn tokens(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut is_in_pem = false;
    let mut done = 0;
    pieces(text, |it| !is_in_token(it)).filter_map(move |place| {
        let passed = &text[std::mem::replace(&mut done, place.start)..place.start];
        if let Some(last) = passed.rfind("-----BEGIN").max(passed.rfind("-----END")) {
            is_in_pem = passed[last..].starts_with("-----BEGIN");
        }
        let (token, word) = (&text[place.clone()], word_before(text, place.start));
        let is_in_url = word.contains("://") || (word.ends_with(':') && token.starts_with("//"));
        if is_in_pem || word.ends_with('%') {
            None
        } else if is_in_url && !word.contains(['?', '#', ';', ',']) {
            let (path, last) = token.trim_end_matches('/').rsplit_once('/')?;
            let is_id = is_collection(path.rsplit('/').next()?) || path == "/";
            let start = place.start + path.len() + 1;
            let is_web = word.contains("http") || word.contains("ws:") || word.contains("wss:");
            (is_web && !is_id).then_some(start..start + last.len())
        } else if token.starts_with("s/") && token.matches('/').count() == 3 {
            // What `sed` puts in place of something.
            let (head, _) = token.rsplit_once('/')?;
            Some(place.start + head.rfind('/')? + 1..place.start + head.len())
        } else {
            (!is_path(token)).then_some(place)
        }
    })
}

/// What may be a password with symbols: the whole text, what is in quotes, and what is assigned.
fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    pieces(text, |it| it.is_whitespace() || QUOTES.contains(&it)).map(|place| {
        let name = text[place.clone()].split_once('=').map(|(name, _)| name);
        let name = name.filter(|name| name.len() > 2 && is_name(name));
        place.start + name.map_or(0, |name| name.len() + 1)..place.end
    })
}

fn before(text: &str, position: usize) -> &str {
    &text[text.ceil_char_boundary(position.saturating_sub(REACH))..position]
}

fn word_before(text: &str, position: usize) -> &str {
    let ends = |it: char| it.is_whitespace() || QUOTES.contains(&it);
    before(text, position).rsplit(ends).next().unwrap_or_default()
}

/// Base64 has slashes too, but hardly ever a word between them.
fn is_path(token: &str) -> bool {
    let is_word = |it: &str| it.len() > 2 && !it.contains(char::is_uppercase) && is_name(it);
    token.contains('/') && !token.contains('+') && token.split('/').any(is_word)
}

fn is_random(token: &str) -> bool {
    let parts = || token.split(['-', '_']).filter(|part| !part.is_empty());
    let is_random_part = |part: &str| {
        let part = part.strip_prefix("0x").unwrap_or(part);
        part.len() >= if has_both_cases(part) { SHORTEST_MIXED } else { SHORTEST_PLAIN }
            && (is_hex(part) || Pairs::of(part).are_random())
    };
    let longest = parts().filter(|it| is_random_part(it)).max_by_key(|it| it.len());
    let has_random_part = match longest {
        Some(part) => {
            part.len() > LONGEST_SUFFIX
                || part.contains(char::is_uppercase)
                || !parts().any(is_word)
        }
        // A licence key comes in even groups, and base64 for URLs in uneven ones.
        None => {
            let first = parts().next().map_or(0, str::len);
            let is_grouped =
                parts().count() > 3 && parts().all(|it| it.len() == first && first > 3);
            (is_grouped || parts().any(has_both_cases))
                && token.len() >= SHORTEST_PLAIN
                && !parts().any(|part| part.len() > 3 && is_word(part) && !is_grouped)
                && Pairs::of(token).are_random()
        }
    };
    has_random_part && !has_public_shape(token)
}

fn is_word(part: &str) -> bool {
    is_name(part) && part.len() < SHORTEST_PLAIN
}

fn has_public_shape(token: &str) -> bool {
    // Encoded text is judged by what it says.
    let is_text = |text: String| !text.contains(|it: char| it.is_control() && !it.is_whitespace());
    is_address(token)
        || token.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        || PUBLIC_STARTS.split(' ').any(|start| token.starts_with(start))
        || is_public_der(token)
        || from_base64(token.as_bytes()).is_some_and(is_text)
}

/// A certificate and a public key start with two sequences, and a private key with one and a number.
fn is_public_der(token: &str) -> bool {
    let start = token.get(..8).and_then(|start| STANDARD.decode(start).ok());
    matches!(
        start.as_deref(),
        Some([0x30, 0x82, _, _, 0x30, ..] | [0x30, 0x81, _, 0x30, ..] | [0x30, ..=0x7f, 0x30, ..])
    )
}

fn is_password(word: &str) -> bool {
    let symbols = word.chars().filter(|it| !it.is_ascii_alphanumeric()).count();
    let parts = word.split(|it: char| !it.is_ascii_alphanumeric());
    let in_words: usize = parts.filter(|part| is_long_word(part)).map(str::len).sum();
    let is_pattern = ["a-z", "A-Z", "0-9", "${", "$(", "\\"].iter().any(|it| word.contains(it));
    (SHORTEST_MIXED..=LONGEST_PASSWORD).contains(&word.len())
        && word.contains(['!', '#', '$', '%', '&', '*', '?', '@', '^', '~', '(', '[', '{', '<'])
        && word.is_ascii()
        && has_both_cases(word)
        && symbols * 2 <= word.len()
        && !is_pattern
        && in_words * 4 < word.len()
        && Pairs::of(word).are_random_between(symbols)
        && !stands_for_another(word)
}

fn is_long_word(part: &str) -> bool {
    part.len() > 3 && !part.contains(|it: char| it.is_ascii_digit()) && Pairs::of(part).are_words()
}

/// Whether it is a part of a host's or a file's name, of an address, an image's reference or a URN.
fn is_placed(text: &str, token: &Range<usize>) -> bool {
    let after = &text[token.end..];
    let ending =
        after.strip_prefix(['.', '@']).and_then(|it| it.split(|it| !is_in_token(it)).next());
    let has_ending = ending.is_some_and(|it| {
        let ending = it.split('/').next().unwrap_or_default();
        !ending.is_empty() && !ending.contains(char::is_uppercase) && is_name(ending)
    });
    let word = word_before(text, token.start);
    let is_version = word.ends_with([':', '@']) && word.contains('/') && !word.contains("://");
    let is_in_urn = word.ends_with(':') && word.matches(':').count() > 2 && !word.contains('=');
    has_ending || ((is_version || is_in_urn) && !text[token.clone()].contains(char::is_uppercase))
}

/// Whether the text around it explains it: the name before it or, if it is hexadecimal, the rest
/// of its line, or a digest of its length that is named nearby.
fn is_named(text: &str, place: &Range<usize>) -> bool {
    let (value, before) = (&text[place.clone()], before(text, place.start));
    let after = &text[place.end..text.floor_char_boundary(place.end + REACH)];
    let names = before.rsplit(|it: char| !it.is_ascii_alphanumeric() && !"_-.".contains(it));
    let mut names = names.filter(|name| name.contains(char::is_alphabetic) && *name != "value");
    let member = before.trim_end_matches([':', ' ', '"', '\\']);
    let is_digest = || {
        let ends = ['\n', ';', ','];
        let mut line = [before.rsplit(ends).next(), after.split(ends).next()].into_iter().flatten();
        let program = DIGEST_PROGRAMS.iter().find(|it| it.0 == value.len());
        line.any(speaks_of_a_digest)
            || program.is_some_and(|it| before.contains(it.1) || after.contains(it.1))
    };
    names.next().is_some_and(|name| key_explains(name, value))
        || PUBLIC_JWK_MEMBERS.iter().any(|name| member.ends_with(name))
        || (is_hex(value) && is_digest())
}
