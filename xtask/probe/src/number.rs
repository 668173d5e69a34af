//! The number that is in each name of a probe, by which a request is traced to it.
//!
//! The resource that a state is imported from is a twin with a number of its own, so that the
//! controller can adopt both at once.

use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;
use serde::de::DeserializeOwned;

static NUMBER: LazyLock<Regex> = LazyLock::new(|| Regex::new("77[0-9]{9}[01]").expect("valid"));

/// It stays the same from run to run, and has the length of a project's number.
pub fn of(mapping: &str, probe: &str) -> String {
    let digest = tf2kcc_core::digest::hex(format!("{mapping} {probe}"), 12);
    format!("77{:09}0", u64::from_str_radix(&digest, 16).unwrap_or_default() % 1_000_000_000)
}

pub fn twin(number: &str) -> String {
    format!("{}1", &number[..number.len() - 1])
}

pub fn find(text: &str) -> Option<&str> {
    NUMBER.find(text).map(|found| found.as_str())
}

pub fn replaced<T: Serialize + DeserializeOwned>(value: &T, old: &str, new: &str) -> T {
    let text = serde_json::to_string(value).expect("its keys are text").replace(old, new);
    serde_json::from_str(&text).expect("one number is as good as another")
}
