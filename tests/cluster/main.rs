//! The handover, end to end, on loopback.
//!
//! `kube-apiserver`, `etcd`, Config Connector's CRDs, `terraform`, `tofu` and the Google provider are
//! real. GCP and Config Connector's controller are the stand-ins in `rig`.

#![cfg(unix)]

mod adoption;
mod corpus;
mod doctor;
mod downloads;
mod estate;
mod journey;
mod killed;
mod needs_refresh;
mod ownership;
mod preflight;
mod rehearsal;
mod rehearsed_edits;
mod rig;
mod rollback;
#[path = "../support/mod.rs"]
mod support;
mod waves;
