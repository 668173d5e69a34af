//! What a value looks like: a word, a path, a placeholder, or something that a generator made.

use super::chance::{Pairs, is_hex};
use super::keys::KeyClaim;

const SHORTEST_CREDENTIAL: usize = 6;
const SHORTEST_GENERATED: usize = 8;
const SHORTEST_RANDOM_PART: usize = 12;
/// Of what sets a name apart, as in `shop-4f2a`.
const LONGEST_SUFFIX: usize = 8;
const LONGEST_WORD: usize = 20;
const MOST_CONSONANTS_IN_A_ROW: usize = 4;

const SEPARATORS: [char; 6] = ['-', '_', '.', '/', ',', ' '];
const SWITCHES: &[&str] = &[
    "auto",
    "default",
    "disable",
    "disabled",
    "empty",
    "enable",
    "enabled",
    "false",
    "n/a",
    "nil",
    "no",
    "none",
    "null",
    "off",
    "on",
    "optional",
    "placeholder",
    "redacted",
    "required",
    "string",
    "todo",
    "true",
    "undefined",
    "unset",
    "yes",
];
const REFERENCE_STARTS: &[&str] = &[
    "projects/",
    "organizations/",
    "folders/",
    "secrets/",
    "alias/",
    "arn:",
    "sha256:",
    "vault:",
    "env:",
    "file:",
    "unix:",
    "secret:",
    "@Microsoft.KeyVault(",
    "${",
    "$(",
    "$${",
    "$$(",
    "{{",
    "%(",
    "%{",
    "#{",
    "`",
    "./",
    "../",
    "~/",
];
const FILE_ENDINGS: &[&str] =
    &["json", "pem", "key", "p12", "pfx", "jks", "txt", "yaml", "yml", "env", "gpg"];
const SECRET_NOUNS: &[&str] = &["pass", "pwd", "secret", "token", "key", "apikey", "cred"];
/// With these, `my-secret-key` is a careless secret and not the name of one.
const BOASTS: &[&str] = &["my", "super", "very", "top", "change", "this", "not", "some"];
const AUTHORIZATION_SCHEMES: &[&str] = &["Bearer ", "Basic ", "Token ", "ApiKey ", "Bot "];

/// Whether a value is a secret, given what its name claims.
pub fn bears_out(claim: KeyClaim, value: &str) -> bool {
    let value = without_scheme(value.trim());
    if stands_for_another(value) {
        return false;
    }
    let is_number = value.bytes().all(|byte| byte.is_ascii_digit());
    match claim {
        KeyClaim::Password if is_number => value.len() >= SHORTEST_CREDENTIAL,
        KeyClaim::Password => !is_sentence(value),
        _ if is_number => claim == KeyClaim::Credential && value.len() >= SHORTEST_RANDOM_PART,
        KeyClaim::Credential if names_a_secret(value) => {
            value.split(SEPARATORS).any(is_numbered_word)
        }
        _ if names_a_secret(value) => false,
        KeyClaim::Credential => value.len() >= SHORTEST_CREDENTIAL && !is_sentence(value),
        KeyClaim::Vague => is_generated(value),
        KeyClaim::Faint => is_generated(value) && has_random_part(value),
    }
}

pub fn without_scheme(value: &str) -> &str {
    let after = |scheme: &&str| {
        let (start, rest) = value.split_at_checked(scheme.len())?;
        start.eq_ignore_ascii_case(scheme).then_some(rest)
    };
    AUTHORIZATION_SCHEMES.iter().find_map(after).unwrap_or(value)
}

/// Whether it is one piece of text that is no word, name or time.
pub fn is_generated(value: &str) -> bool {
    value.len() >= SHORTEST_GENERATED
        && !value.contains(char::is_whitespace)
        && !is_name(value)
        && !is_timestamp(value)
}

pub fn has_random_part(value: &str) -> bool {
    let is_random = |part: &str| {
        part.len() >= SHORTEST_RANDOM_PART
            && !is_word(part)
            && (is_hex(part) || !Pairs::of(part).are_words())
    };
    value
        .split(|it: char| !it.is_ascii_alphanumeric() && !"+/".contains(it))
        .any(|run| run.split('/').any(is_random) || (run.contains('+') && is_random(run)))
}

/// RFC 3339's date, alone or with a time.
pub fn is_timestamp(value: &str) -> bool {
    let fits = |(byte, form): (u8, u8)| byte == form || (form == b'0' && byte.is_ascii_digit());
    value.split_at_checked(10).is_some_and(|(date, time)| {
        date.bytes().zip(*b"0000-00-00").all(fits)
            && time.bytes().all(|byte| byte.is_ascii_digit() || b"TZ:.+- ".contains(&byte))
    })
}

/// A switch, a version, a placeholder, a variable, or where the secret is kept.
pub fn stands_for_another(value: &str) -> bool {
    let is_wrapped = |(open, close): (char, char)| {
        value.strip_prefix(open).and_then(|rest| rest.strip_suffix(close)).is_some_and(is_name)
    };
    let is_variable = value.starts_with(['$', '@', '%', ':'])
        && value.trim_start_matches(['$', '@', '%', ':']).split(SEPARATORS).all(is_word);
    value.chars().all(|it| !it.is_alphanumeric() || it.eq_ignore_ascii_case(&'x'))
        || SWITCHES.iter().any(|word| value.eq_ignore_ascii_case(word))
        || REFERENCE_STARTS.iter().any(|start| value.starts_with(start))
        || [('<', '>'), ('{', '}'), ('[', ']'), ('(', ')'), ('%', '%')].into_iter().any(is_wrapped)
        || ["__", "@@"].iter().any(|mark| value.starts_with(mark) && value.ends_with(mark))
        || (value.contains('.') && value.split('.').all(|part| part.parse::<u32>().is_ok()))
        || (value.contains(":projects/") && value.contains("/secrets/"))
        || is_address(value)
        || is_variable
        || is_place(value)
}

/// Of an account or a contract on Ethereum.
pub fn is_address(value: &str) -> bool {
    value.strip_prefix("0x").is_some_and(|digits| digits.len() == 40 && is_hex(digits))
}

/// A path, a URL, an email address or a host with its port. A URL's credentials are looked for apart.
fn is_place(value: &str) -> bool {
    let is_path = value.strip_prefix('/').is_some_and(|rest| {
        let first = rest.trim_start_matches('/').split('/').next().unwrap_or_default();
        is_name(first) && !rest.contains(['+', '='])
    });
    let is_url = value.split_once("://").is_some_and(|(scheme, _)| {
        scheme.bytes().all(|byte| byte.is_ascii_lowercase() || b"+:23".contains(&byte))
    });
    let is_host = value.split_once(':').is_some_and(|(host, port)| {
        (host.contains('.') || host == "localhost") && is_name(host) && port.parse::<u16>().is_ok()
    });
    let is_email = value
        .split_once('@')
        .is_some_and(|(user, host)| is_name(user) && host.contains('.') && is_name(host));
    let has_ending = value.rsplit_once('.').is_some_and(|(stem, ending)| {
        FILE_ENDINGS.contains(&ending)
            || (stem.contains('/') && ending.len() < 8 && is_word(ending))
    });
    is_path
        || is_email
        || is_url
        || is_host
        || value.get(1..3) == Some(":\\")
        || (has_ending && !value.contains([' ', '$']))
}

/// `db-password-prod`, `API_KEY=stripe-key:3` or `args.token`.
pub fn names_a_secret(value: &str) -> bool {
    let name = match value.rsplit_once(':') {
        Some((name, version)) if version == "latest" || version.parse::<u16>().is_ok() => {
            name.rsplit('=').next().unwrap_or(name)
        }
        _ => value,
    };
    let lower = name.to_ascii_lowercase();
    let parts = || lower.split(SEPARATORS);
    is_name(name)
        && (parts().count() > 1 || name != value)
        && speaks_of_a_secret(&lower)
        && !parts().any(|part| BOASTS.contains(&part))
}

/// `hunter2`, but not `v2` or `key:3`.
fn is_numbered_word(part: &str) -> bool {
    let letters = part.trim_end_matches(|it: char| it.is_ascii_digit());
    (3..part.len()).contains(&letters.len()) && is_word(part)
}

fn is_sentence(value: &str) -> bool {
    value.split(' ').count() > 2
        && is_name(value)
        && (value.ends_with('.') || speaks_of_a_secret(&value.to_ascii_lowercase()))
}

fn speaks_of_a_secret(words: &str) -> bool {
    words.split(SEPARATORS).any(|word| SECRET_NOUNS.iter().any(|noun| word.starts_with(noun)))
}

/// Words and numbers, and beside a word perhaps a short suffix.
pub fn is_name(value: &str) -> bool {
    let parts = || value.split(SEPARATORS);
    let is_plain = |part: &str| is_word(part) || part.bytes().all(|byte| byte.is_ascii_digit());
    let is_suffix = |part: &str| {
        part.len() <= LONGEST_SUFFIX
            && part.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
    };
    let has_word = parts().any(|part| part.len() > 1 && is_word(part));
    parts().all(|part| is_plain(part) || (has_word && is_suffix(part)))
}

/// What can be pronounced, in one case or in camel case, with up to two digits after it.
fn is_word(part: &str) -> bool {
    let letters = part.trim_end_matches(|it: char| it.is_ascii_digit()).as_bytes();
    let is_pronounceable = |hump: &[u8]| {
        let mut consonants = hump.split(|byte| b"aeiouyAEIOUY".contains(byte));
        let vowels = consonants.clone().count() - 1;
        let rare = hump.iter().filter(|byte| b"jqxzJQXZ".contains(byte)).count();
        hump.len() <= LONGEST_WORD
            && consonants.all(|run| run.len() <= MOST_CONSONANTS_IN_A_ROW)
            && (hump.len() < SHORTEST_RANDOM_PART || (vowels * 4 >= hump.len() && rare < 2))
    };
    let humps = || letters.chunk_by(|_, next| next.is_ascii_lowercase());
    if part.len() - letters.len() > 2 || !letters.iter().all(u8::is_ascii_alphabetic) {
        false
    } else if letters.iter().all(u8::is_ascii_uppercase) {
        is_pronounceable(letters)
    } else {
        humps().all(is_pronounceable) && humps().count() <= letters.len().div_ceil(4)
    }
}
