//! The flags of the tasks that read Google's API definitions.

use std::path::PathBuf;

#[derive(clap::Args)]
pub struct GoogleapisArgs {
    /// The files of googleapis/googleapis
    #[arg(long, env = "TF2KCC_GOOGLEAPIS", value_name = "DIR")]
    pub googleapis: PathBuf,
    /// The commit that those files are from, for the record
    #[arg(long, value_name = "COMMIT")]
    pub googleapis_commit: String,
}
