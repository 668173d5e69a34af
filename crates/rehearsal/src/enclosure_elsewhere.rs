//! Stands for `enclosure` on the systems that have no network namespaces.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, bail};

pub const WEBHOOK_SOCKET: &str = "webhook.sock";
const ONLY_LINUX: &str = "only Linux has network namespaces";

pub fn is_allowed() -> bool {
    false
}

pub enum Enclosure {}

impl Enclosure {
    pub fn open(_: &Path, _: &[u16], _: &Path) -> Result<Self> {
        bail!(ONLY_LINUX)
    }

    pub fn launcher(&self, _: bool) -> Vec<OsString> {
        match *self {}
    }
}

pub async fn webhook_listens(_: &Path) -> bool {
    false
}

pub async fn run_inside(_: &[u16], _: bool, _: std::process::Command) -> Result<i32> {
    bail!(ONLY_LINUX)
}
