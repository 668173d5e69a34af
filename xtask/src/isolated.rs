//! Builds tf2kcc and a package that starts the real controller, and runs that without a network.

use std::ffi::OsString;
use std::process::Command;

use anyhow::{Context, Result, ensure};

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct PassedArgs {
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    arguments: Vec<OsString>,
}

pub fn run(package: &str, args: &PassedArgs) -> Result<()> {
    let root = crate::project_root();
    // With `--examples` the dependencies get the features that they have in tests, and are reused.
    let build = ["build", "--quiet", "--workspace", "--bins", "--examples"];
    let built = Command::new(env!("CARGO")).args(build).current_dir(&root).status()?;
    ensure!(built.success(), "the build failed");
    let target = std::env::var_os("CARGO_TARGET_DIR").map_or(root.join("target"), Into::into);
    let status = Command::new("unshare")
        .args(["--net", "--map-root-user", "sh", "-c", r#"ip link set lo up && exec "$@""#, "sh"])
        .arg(target.join("debug").join(package))
        .arg("--checkout")
        .arg(&root)
        .args(&args.arguments)
        .status()
        .context("cannot run `unshare`, which keeps the controller off the network")?;
    std::process::exit(status.code().unwrap_or(2))
}
