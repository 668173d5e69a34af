//! What a text says once its base64, its percent signs or its JSON escapes are decoded.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::for_each_text;

/// As in base64 of JSON that holds a URL.
const MOST_LAYERS: usize = 3;
/// It encodes eight bytes.
const SHORTEST_BASE64: usize = 11;
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

/// Visits the text, and then each decoding of it or of a part.
pub fn for_each_reading(text: &str, visit: &mut impl FnMut(&str)) {
    read(text, MOST_LAYERS, visit);
}

fn read(text: &str, layers: usize, visit: &mut impl FnMut(&str)) {
    visit(text);
    if layers == 0 || text.len() < SHORTEST_BASE64 {
        return;
    }
    let mut deeper = |decoded: &str| read(decoded, layers - 1, visit);
    if text.contains('%') {
        let decoded = percent_decode_str(text).decode_utf8_lossy();
        if decoded != text {
            deeper(&decoded);
        }
    }
    if text.contains('\\')
        && let Ok(mut json) = serde_json::from_str::<Value>(text)
    {
        for_each_text(&mut json, &mut |inner| deeper(inner));
    }
    // Encoded text has capitals, and most values have none.
    if text.bytes().any(|byte| byte.is_ascii_uppercase()) {
        let runs = text.as_bytes().split(|it| !it.is_ascii_alphanumeric() && !b"+/-_".contains(it));
        runs.filter_map(from_base64).for_each(|decoded| deeper(&decoded));
    }
}

pub fn from_base64(run: &[u8]) -> Option<String> {
    let mut start = [0; 6];
    BASE64.decode_slice(&run.get(..SHORTEST_BASE64)?[..4], &mut start).ok()?;
    if !start[..3].iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace()) {
        return None;
    }
    let standard = run.iter().map(|byte| match byte {
        b'-' => b'+',
        b'_' => b'/',
        other => *other,
    });
    String::from_utf8(BASE64.decode(Vec::from_iter(standard)).ok()?).ok()
}
