//! `cargo xtask bench-live`: how long 1,000 resources take when each answer takes 50 ms.

// The tests need more of it.
#[allow(dead_code)]
#[path = "../../tests/live/server.rs"]
mod server;

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use server::{Reply, Server};

const RESOURCES: usize = 1000;
const LATENCY: Duration = Duration::from_millis(50);
const LIMIT: Duration = Duration::from_secs(3);
const RUNS: usize = 3;

#[derive(clap::Args)]
pub struct BenchLiveArgs {
    /// A release build of tf2kcc
    binary: PathBuf,
}

pub fn run(args: &BenchLiveArgs) -> Result<()> {
    let server = Server::start(|request, _| {
        std::thread::sleep(LATENCY);
        let name = request.target.split_once("/v1/").map(|(_, name)| name);
        let topic =
            json!({"name": name, "labels": {"team": "shop"}, "messageRetentionDuration": "86400s"});
        Reply::Http(200, String::new(), topic.to_string())
    });
    let mut times = (0..RUNS).map(|_| migrate(args, &server)).collect::<Result<Vec<_>>>()?;
    times.sort();
    let median = times[RUNS / 2];
    println!("{RESOURCES} resources at {LATENCY:?} of latency: {median:.2?} (median of {RUNS})");
    ensure!(median <= LIMIT, "that is over the limit of {LIMIT:?}");
    Ok(())
}

fn migrate(args: &BenchLiveArgs, server: &Server) -> Result<Duration> {
    let out = tempfile::tempdir()?;
    let mut command = Command::new(&args.binary);
    command
        .args(["migrate", "--format", "json", "--endpoint", &server.url, "--out"])
        .arg(out.path());
    command.env("GOOGLE_OAUTH_ACCESS_TOKEN", "benchmark").env("NO_PROXY", "127.0.0.1");
    for number in 0..RESOURCES {
        command.arg(format!("--resource=//pubsub.googleapis.com/projects/acme/topics/t{number}"));
    }
    let start = Instant::now();
    let output =
        command.output().with_context(|| format!("cannot run {}", args.binary.display()))?;
    let elapsed = start.elapsed();
    let report: Value = serde_json::from_slice(&output.stdout)
        .with_context(|| format!("no report: {}", String::from_utf8_lossy(&output.stderr)))?;
    let entries = report["resources"].as_array().into_iter().flatten();
    let equal = entries.filter(|entry| entry["verdict"] == "equal").count();
    ensure!(equal == RESOURCES, "only {equal} of {RESOURCES} resources are equal");
    Ok(elapsed)
}
