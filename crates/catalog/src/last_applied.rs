//! The kinds whose controller reads kubectl's annotation `last-applied-configuration`, and enforces
//! some fields only if they are in it.
//!
//! `last_applied.json` is written by hand, from `pkg/krmtotf/legacygcpmanagedfields.go` of 1.155.1.

use std::sync::LazyLock;

static KINDS: LazyLock<Vec<String>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../last_applied.json")).expect("a test reads it")
});

pub fn is_read_for(kind: &str) -> bool {
    KINDS.iter().any(|listed| listed == kind)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Catalog;

    #[test]
    fn every_kind_exists() {
        let catalog = Catalog::load(None);
        assert!(KINDS.iter().all(|kind| catalog.index.kinds.contains_key(kind)));
    }
}
