//! What Kubernetes takes as a name or a label.

pub const MAX_LABEL_LENGTH: usize = 63;
const MAX_NAME_LENGTH: usize = 253;

fn is_word(text: &str, is_edge: fn(char) -> bool, inner: &[char]) -> bool {
    text.starts_with(is_edge)
        && text.ends_with(is_edge)
        && text.chars().all(|c| is_edge(c) || inner.contains(&c))
}

fn is_lower_alphanumeric(character: char) -> bool {
    character.is_ascii_lowercase() || character.is_ascii_digit()
}

/// A DNS subdomain, as in `metadata.name`.
pub fn is_object_name(name: &str) -> bool {
    name.len() <= MAX_NAME_LENGTH
        && name.split('.').all(|part| is_word(part, is_lower_alphanumeric, &['-']))
}

pub fn is_namespace(name: &str) -> bool {
    name.len() <= MAX_LABEL_LENGTH && is_word(name, is_lower_alphanumeric, &['-'])
}

pub fn is_label_value(value: &str) -> bool {
    value.is_empty()
        || (value.len() <= MAX_LABEL_LENGTH
            && is_word(value, |c| c.is_ascii_alphanumeric(), &['-', '_', '.']))
}

/// The key of a label or an annotation.
pub fn is_key(key: &str) -> bool {
    let (is_prefix_valid, name) =
        key.split_once('/').map_or((true, key), |(prefix, name)| (is_object_name(prefix), name));
    is_prefix_valid && !name.is_empty() && is_label_value(name)
}

/// Lower-case words joined by dashes, of at most `length` characters. It is safe as a file name.
pub fn slug(text: &str, length: usize) -> String {
    let mut slug = String::new();
    let mut previous = '-';
    for character in text.chars() {
        let starts_word = character.is_ascii_uppercase() && previous.is_ascii_lowercase();
        if (starts_word || !character.is_ascii_alphanumeric())
            && !slug.is_empty()
            && !slug.ends_with('-')
        {
            slug.push('-');
        }
        if character.is_ascii_alphanumeric() {
            slug.push(character.to_ascii_lowercase());
        }
        previous = character;
    }
    slug.truncate(length);
    slug.trim_end_matches('-').to_owned()
}
