//! Lets Config Connector's real controller adopt objects where it can do no harm.
//!
//! ```text
//! objects ─► throw-away API server ◄─► controller ─► proxy ─► reads: answered by `Reads`
//!                                                             all else: recorded, never sent
//! ```
//!
//! `tf2kcc rehearse` goes through [`cast`], [`definitions`], [`stage`] and [`results`]. The probes
//! use the parts below those, with reads of their own.

pub mod api_server;
mod authority;
pub mod cast;
mod comparison;
pub mod controller;
pub mod definitions;
pub mod editing;
pub mod effect;
#[cfg_attr(not(target_os = "linux"), path = "enclosure_elsewhere.rs")]
pub mod enclosure;
mod grpc;
mod judgement;
pub mod outcome;
mod passage;
pub mod programs;
pub mod proxy;
pub mod recorder;
pub mod redaction;
pub mod refusals;
pub mod results;
pub mod settling;
pub mod stage;
pub mod surroundings;
pub mod tether;

use std::net::TcpListener;

use anyhow::{Context, Result};

/// A password or a token for one run.
fn random_word() -> Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).context("cannot make a password")?;
    Ok(tf2kcc_core::digest::hex(bytes, 32))
}

/// Ports of loopback that were free a moment ago, all different.
fn free_ports<const N: usize>() -> Result<[u16; N]> {
    let mut held = Vec::new();
    let mut ports = [0; N];
    for port in &mut ports {
        let listener = TcpListener::bind("127.0.0.1:0").context("cannot listen on loopback")?;
        *port = listener.local_addr()?.port();
        held.push(listener);
    }
    Ok(ports)
}

/// For the programs that run the real controller on made-up answers.
pub fn require_only_loopback() -> anyhow::Result<()> {
    let has_route = std::fs::read_to_string("/proc/net/route")?.lines().count() > 1;
    anyhow::ensure!(!has_route, "this needs a network namespace with only loopback");
    Ok(())
}
