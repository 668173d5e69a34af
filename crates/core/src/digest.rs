//! Short, stable digests for the ledger, acceptances and names.

use sha2::{Digest, Sha256};

/// The first `digits` hexadecimal digits of the SHA-256.
pub fn hex(bytes: impl AsRef<[u8]>, digits: usize) -> String {
    let nibbles = Sha256::digest(bytes).into_iter().flat_map(|byte| [byte >> 4, byte & 15]);
    nibbles.take(digits).filter_map(|nibble| char::from_digit(nibble.into(), 16)).collect()
}

/// Of a file's text, whichever line endings Git has checked it out with.
pub fn of_text(text: &str) -> String {
    if text.contains('\r') { hex(text.replace("\r\n", "\n"), 16) } else { hex(text, 16) }
}
