//! The servers, stand-ins and helpers that the tests share.

pub mod api_server;
mod controller;
pub mod gcp;
pub mod http;
mod older_release;
mod relay;
pub mod theatre;
pub mod understudy;
mod world;

use std::path::PathBuf;
use std::time::{Duration, Instant};

pub use controller::Quirk;
pub use older_release::OlderRelease;
pub use relay::Moment;
pub use world::{World, manifests_under};

pub use crate::support::Ran;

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
