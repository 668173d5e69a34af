//! What the name of a variable, a map's key, a flag or a header says of its value.

use heck::ToSnakeCase;

/// From the faintest claim to the strongest. The stronger it is, the less the value has to show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum KeyClaim {
    /// `MAPS_KEY`: most keys are no secrets.
    Faint,
    /// `DB_SECRET`: as often the name of a secret as one.
    Vague,
    /// `API_KEY`.
    Credential,
    /// `DB_PASSWORD`: people choose anything.
    Password,
}

/// Every name with a claim holds one of these.
pub const STEMS: &[&str] = &[
    "pass",
    "pw",
    "psk",
    "secret",
    "token",
    "key",
    "cred",
    "auth",
    "bearer",
    "salt",
    "pepper",
    "sig",
    "cookie",
    "session",
    "pat",
    "hmac",
    "licen",
    "seed",
    "pin",
    "login",
    "community",
    "phrase",
    "mnemonic",
];

const PASSWORD_ENDINGS: &[&str] = &["password", "passwd", "passphrase", "passcode", "pwd", "pass"];
const NO_PASSWORDS: &[&str] = &["bypass", "compass", "surpass", "overpass", "nopasswd", "htpasswd"];
/// Before `key`, `secret` or `token`, these say that the value is the thing itself.
const PURPOSES: &[&str] = &[
    "access",
    "admin",
    "api",
    "app",
    "auth",
    "bearer",
    "client",
    "consumer",
    "cookie",
    "encryption",
    "hmac",
    "jwt",
    "master",
    "private",
    "refresh",
    "secret",
    "service",
    "session",
    "shared",
    "signing",
    "webhook",
];
pub const PUBLIC_PURPOSES: &[&str] = &[
    "cache",
    "dedup",
    "gpg",
    "host",
    "idempotency",
    "kms",
    "object",
    "page",
    "partition",
    "pub",
    "public",
    "publishable",
    "row",
    "site",
    "sort",
];
/// After the word with the claim, these leave it as it is.
pub const VARIANTS: &[&str] = &[
    "b64",
    "base64",
    "current",
    "dev",
    "hash",
    "hex",
    "json",
    "new",
    "old",
    "plain",
    "primary",
    "prod",
    "production",
    "raw",
    "secondary",
    "staging",
    "string",
    "test",
    "text",
    "value",
];
/// After the word with the claim, these say that the value is only about a secret.
const PROPERTIES: &[&str] = &[
    "account",
    "alg",
    "algorithm",
    "arn",
    "audience",
    "bucket",
    "checksum",
    "digest",
    "dir",
    "domain",
    "email",
    "endpoint",
    "env",
    "field",
    "file",
    "filename",
    "fingerprint",
    "format",
    "hasher",
    "header",
    "host",
    "id",
    "ids",
    "issuer",
    "length",
    "location",
    "method",
    "mode",
    "name",
    "names",
    "path",
    "pattern",
    "policy",
    "prefix",
    "project",
    "provider",
    "ref",
    "regex",
    "resource",
    "ring",
    "scope",
    "scopes",
    "server",
    "sha256",
    "stdin",
    "tenant",
    "type",
    "uri",
    "url",
    "user",
    "username",
    "version",
];

/// Reads `PGPASSWORD`, `dbPassword`, `x-api-key` and `db.password.prod` alike.
pub fn claim_of(name: &str) -> Option<KeyClaim> {
    let name = name.to_snake_case();
    let words: Vec<&str> = name.split('_').collect();
    let mut is_last = true;
    for (position, word) in words.iter().enumerate().rev() {
        let bare = word.trim_end_matches(|it: char| it.is_ascii_digit());
        let before = position.checked_sub(1).map_or("", |before| words[before]);
        match claim_of_word(bare, before) {
            Some(claim) if is_last => return Some(claim),
            Some(claim) if claim > KeyClaim::Faint => return Some(KeyClaim::Vague),
            _ if PROPERTIES.contains(word) => return None,
            _ => is_last &= bare.len() < 2 || VARIANTS.contains(word),
        }
    }
    None
}

fn claim_of_word(word: &str, before: &str) -> Option<KeyClaim> {
    let is_password = PASSWORD_ENDINGS.iter().any(|ending| word.ends_with(ending));
    let is_phrase = word == "mnemonic"
        || (word == "phrase" && ["recovery", "seed", "secret"].contains(&before));
    if (is_password && !NO_PASSWORDS.contains(&word))
        || ["pw", "psk", "pin"].contains(&word)
        || is_phrase
    {
        return Some(KeyClaim::Password);
    }
    let singular = word.strip_suffix('s').unwrap_or(word);
    for (noun, claim) in
        [("secret", KeyClaim::Vague), ("token", KeyClaim::Vague), ("key", KeyClaim::Faint)]
    {
        let Some(start) = singular.strip_suffix(noun) else { continue };
        let purpose = if start.is_empty() { before } else { start };
        return if PUBLIC_PURPOSES.contains(&purpose) {
            None
        } else if PURPOSES.iter().any(|it| purpose.ends_with(it)) {
            Some(KeyClaim::Credential)
        } else {
            Some(claim)
        };
    }
    match singular {
        "authorization" | "credential" | "cred" | "auth" | "bearer" | "salt" | "pepper"
        | "community" | "password" => Some(KeyClaim::Vague),
        "sig" | "signature" | "cookie" | "session" | "pat" | "hmac" | "seed" | "login"
        | "license" | "licence" => Some(KeyClaim::Faint),
        _ => None,
    }
}
