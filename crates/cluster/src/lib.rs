//! The cluster's side of a change of owner: preflight, apply, wait, journal, and the way back.

pub mod adoption;
pub mod claims;
pub mod cloud;
pub mod cluster;
pub mod doctor;
pub mod handover;
pub mod installation;
pub mod journal;
pub mod object;
pub mod phases;
pub mod preflight;
pub mod problem;
pub mod readiness;
pub mod reading;
pub mod references;
pub mod rollback;
pub mod selection;
mod succession;
pub mod wave;
mod withdrawal;

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};

pub const OWN_MANAGER: &str = "tf2kcc";

/// It holds the fields from the handover until another tool applies the object.
pub const INTERIM_MANAGER: &str = "kubectl-tf2kcc";

/// Config Connector ignores the spec fields that only this field manager owns.
pub const CONTROLLER_MANAGER: &str = "cnrm-controller-manager";

pub const READS_AT_ONCE: usize = 16;

/// The pauses between looks at an object.
fn pauses() -> impl Iterator<Item = Duration> {
    ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(100))
        .with_max_delay(Duration::from_secs(3))
        .with_factor(1.5)
        .without_max_times()
        .build()
}
