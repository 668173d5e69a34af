//! The servers, stand-ins and helpers that the tests share.

pub mod api_server;
mod controller;
pub mod gcp;
pub mod http;
mod relay;
pub mod understudy;
mod world;

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

pub use controller::Quirk;
pub use relay::Moment;
pub use world::{World, files_under, manifests_under};

/// The Google resources of `fixtures/cluster/shop`, sorted.
pub const SHOP: [&str; 6] = [WEB, GRANT, ASSETS, LOGS, SUBSCRIPTION, TOPIC];
pub const WEB: &str = "google_compute_backend_service.web";
pub const GRANT: &str = "google_pubsub_topic_iam_member.checkout";
pub const ASSETS: &str = r#"google_storage_bucket.files["assets"]"#;
pub const LOGS: &str = r#"google_storage_bucket.files["logs"]"#;
pub const SUBSCRIPTION: &str = "module.orders.google_pubsub_subscription.this";
pub const TOPIC: &str = "module.orders.google_pubsub_topic.this";
pub const NONE: [&str; 0] = [];

pub fn folder_from_env(variable: &str) -> PathBuf {
    std::env::var_os(variable).unwrap_or_else(|| panic!("{variable} is not set")).into()
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(180), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// What a program printed, and how it ended.
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    /// Standard output, then standard error.
    pub text: String,
}

impl From<std::process::Output> for Ran {
    fn from(output: std::process::Output) -> Self {
        let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
        Self {
            code: output.status.code(),
            text: stdout.clone() + &String::from_utf8_lossy(&output.stderr),
            stdout,
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn of(command: &mut Command) -> Self {
        command
            .output()
            .unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()))
            .into()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}", self.text);
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.text.contains(words), "{words:?} is not in:\n{}", self.text);
        self
    }
}
