//! Moves Google Cloud resources from Terraform to Config Connector without changing them.
//!
//! `docs/architecture.md` is the map of the crates.

mod cli;

// A run allocates millions of small JSON values on several threads.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::run()
}
