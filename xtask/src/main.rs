//! The project's chores: `cargo xtask --help`.

mod access;
mod bench;
mod catalog;
mod googleapis;
mod grpc;
mod isolated;
mod shapes;

use std::path::{Path, PathBuf};

use clap::Parser;

#[derive(Parser)]
enum Task {
    /// Measure migrate and verify on generated states
    Bench(bench::BenchArgs),
    /// Parse a JSON file, which is the floor of the benchmark
    #[command(hide = true)]
    Parse { file: PathBuf },
    /// Write crates/catalog/generated from upstream sources and crates/catalog/rules
    Catalog(catalog::CatalogArgs),
    /// Write crates/catalog/releases.json from Config Connector's tags
    Releases(catalog::releases::ReleasesArgs),
    /// Write crates/catalog/access.json from the probes' requests and IAM's predefined roles
    Access(access::AccessArgs),
    /// Write crates/catalog/shapes.json from the APIs' discovery documents and protocol buffers
    Shapes(shapes::ShapesArgs),
    /// Write crates/catalog/grpc.json from the protocol buffers of the APIs that are called by gRPC
    Grpc(googleapis::GoogleapisArgs),
    /// Have Config Connector's real controller adopt made-up resources of each kind
    Probe(isolated::PassedArgs),
    /// Take Terraform roots to the real controller and back, on a mock of GCP
    Journey(isolated::PassedArgs),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Parse { file } => bench::parse(&file),
        Task::Bench(args) => bench::run(&args),
        Task::Catalog(args) => catalog::run(&args),
        Task::Releases(args) => catalog::releases::run(&args),
        Task::Access(args) => access::run(&args),
        Task::Shapes(args) => shapes::run(&args),
        Task::Grpc(args) => grpc::run(&args),
        Task::Probe(args) => isolated::run("probe", &args),
        Task::Journey(args) => isolated::run("journey", &args),
    }
}

/// The checkout that cargo was run in.
fn project_root() -> PathBuf {
    let xtask =
        std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_else(|| env!("CARGO_MANIFEST_DIR").into());
    Path::new(&xtask).join("..")
}
