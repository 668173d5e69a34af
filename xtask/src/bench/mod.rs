//! `cargo xtask bench`: the time and memory of whole runs, beside Terraform's on the same state.

mod live;
mod states;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

use states::StateShape;

#[derive(clap::Args)]
pub struct BenchArgs {
    /// A release build of tf2kcc
    #[arg(default_value = "target/release/tf2kcc")]
    binary: PathBuf,
    /// A provider mirror with google 7, for the baseline; `terraform` must be on the PATH
    #[arg(long, env = "TF2KCC_PLUGIN_DIR", value_name = "DIR")]
    plugin_dir: PathBuf,
    /// A program that prints a state of as many resources as its argument says
    #[arg(long, value_name = "PROGRAM")]
    generator: PathBuf,
    /// Each figure is the median of so many runs
    #[arg(long, default_value_t = 5)]
    runs: usize,
}

#[derive(Clone, Copy)]
struct Cost {
    time: Duration,
    peak_bytes: u64,
}

struct Bench {
    binary: PathBuf,
    plugin_dir: PathBuf,
    runs: usize,
    scratch: tempfile::TempDir,
}

pub fn run(args: &BenchArgs) -> Result<()> {
    let bench = Bench {
        binary: args.binary.canonicalize().context("build it with `cargo build --release`")?,
        plugin_dir: args.plugin_dir.canonicalize()?,
        runs: args.runs.max(1),
        scratch: tempfile::tempdir()?,
    };
    println!("| Work | Time | Peak memory | |\n|---|--:|--:|---|");
    let state = bench.scratch.path().join("terraform.tfstate");
    let write_estate = |count: usize| states::write_with(&state, &args.generator, count);
    write_estate(10_000)?;
    let ten_thousand = bench.against_baseline(&state, "10,000 resources")?;
    write_estate(100_000)?;
    let large = bench.migrate(bench.runs)?;
    row("`migrate`, 100,000 resources", large, &growth(large, ten_thousand));
    write_estate(10)?;
    row("`migrate`, 10 resources", bench.migrate(bench.runs)?, "");

    let what = format!("`migrate`, 1,000 live resources, {:?} for each answer", live::LATENCY);
    row(&what, bench.migrate_live(1_000)?, "");

    let (plain, grouped): (&[&str], &[&str]) = (&[], &["--iam", "grouped"]);
    for (shape, count, flags, what) in [
        (StateShape::GrantsOnOneProject, 10_000, plain, "10,000 grants on one project"),
        (StateShape::GrantsOnOneProject, 10_000, grouped, "10,000 grouped grants"),
        (StateShape::Chain, 1_000, plain, "a chain of 1,000 references"),
        (StateShape::EqualNames, 5_000, plain, "5,000 equal names"),
    ] {
        bench.tenfold(what, count, flags, |count| states::write(&state, shape, count))?;
    }
    // Last, since the code that it leaves beside the state gives every later run a forecast.
    bench.tenfold("1,000 partly released module calls", 1_000, plain, |calls| {
        states::write_calls(bench.scratch.path(), calls)?;
        states::write(&state, StateShape::PartlyReleasedCalls, calls * 2)
    })
}

/// The floor. It is a process of its own, since a child's peak memory starts at its parent's.
pub fn parse(state: &Path) -> Result<()> {
    let parsed: serde_json::Value = serde_json::from_slice(&std::fs::read(state)?)?;
    // Freeing it is no part of parsing.
    std::mem::forget(parsed);
    Ok(())
}

impl Bench {
    /// Gives the cost of `migrate`.
    fn against_baseline(&self, state: &Path, what: &str) -> Result<Cost> {
        let baseline = self.terraform_show()?;
        row(&format!("`terraform show -json`, {what}"), baseline, "the baseline");
        let floor = median(self.runs, || {
            self.measure(Command::new(std::env::current_exe()?).arg("parse").arg(state))
        })?;
        let megabytes = std::fs::metadata(state)?.len() / 1_000_000;
        row(&format!("Parsing its {megabytes} MB with `serde_json`"), floor, "the floor");
        let migrate = self.migrate(self.runs)?;
        row(
            &format!("`migrate`, {what}"),
            migrate,
            &format!(
                "{:.1} times as fast as the baseline",
                baseline.time.div_duration_f64(migrate.time)
            ),
        );
        let verify = median(self.runs, || self.tf2kcc(&["verify", "out"]))?;
        row(&format!("`verify`, {what}"), verify, "");
        row(&format!("`diff`, one edit among {what}"), self.diff()?, "");
        let with_code = self.migrate_with(self.runs, &["--terraform-dir", "."])?;
        row(
            &format!("`migrate`, {what}, with a forecast of their release"),
            with_code,
            &format!(
                "{:.0}% more time",
                with_code.time.div_duration_f64(migrate.time) * 100.0 - 100.0
            ),
        );
        Ok(migrate)
    }

    /// Of two folders on the disk.
    fn diff(&self) -> Result<Cost> {
        self.tf2kcc(&["migrate", "--out", "edited"])?;
        let edited = self.scratch.path().join("edited");
        let is_topic =
            |it: &walkdir::DirEntry| it.file_name().to_string_lossy().starts_with("pubsubtopic-");
        let topic = walkdir::WalkDir::new(edited.join("manifests"))
            .into_iter()
            .flatten()
            .find(is_topic)
            .context("the state has no topic")?;
        let text = std::fs::read_to_string(topic.path())?;
        std::fs::write(
            topic.path(),
            text.replacen("  annotations:\n", "  annotations:\n    example.com/note: new\n", 1),
        )?;
        let cost = median(self.runs, || {
            self.measure(Command::new(&self.binary).args(["diff", "out", "edited"]))
        });
        std::fs::remove_dir_all(edited)?;
        cost
    }

    fn tenfold(
        &self,
        what: &str,
        count: usize,
        flags: &[&str],
        write: impl Fn(usize) -> Result<()>,
    ) -> Result<()> {
        write(count)?;
        let stated = self.migrate_with(self.runs, flags)?;
        write(count * 10)?;
        let growth = growth(self.migrate_with(1, flags)?, stated);
        row(
            &format!("`migrate`, {what}"),
            stated,
            &format!("ten times as many, in one run: {growth}"),
        );
        Ok(())
    }

    /// It fails unless all are `equal`.
    fn migrate_live(&self, count: usize) -> Result<Cost> {
        let runtime = tokio::runtime::Runtime::new()?;
        let server = runtime.block_on(live::slow_topics());
        let name = |it| format!("--resource=//pubsub.googleapis.com/projects/acme/topics/t{it}");
        median(self.runs, || {
            let out = tempfile::tempdir()?;
            let mut command = Command::new(&self.binary);
            command.args(["migrate", "--fail-on", "review", "--endpoint", &server.uri(), "--out"]);
            command.arg(out.path()).args((0..count).map(name));
            self.measure(
                command.env("GOOGLE_OAUTH_ACCESS_TOKEN", "bench").env("NO_PROXY", "127.0.0.1"),
            )
        })
    }

    fn migrate(&self, runs: usize) -> Result<Cost> {
        self.migrate_with(runs, &[])
    }

    /// Every run writes the whole folder.
    fn migrate_with(&self, runs: usize, flags: &[&str]) -> Result<Cost> {
        let out = self.scratch.path().join("out");
        // A forecast searches the folders around the code, but for such as this.
        let earlier = self.scratch.path().join(".tf2kcc");
        std::fs::create_dir_all(&earlier)?;
        median(runs, || {
            // Deleting it now would leave the disk busy during the run.
            if out.exists() {
                std::fs::rename(&out, tempfile::tempdir_in(&earlier)?.keep().join("old"))?;
            }
            self.tf2kcc(&[&["migrate", "--out", "out"], flags].concat())
        })
    }

    fn tf2kcc(&self, command: &[&str]) -> Result<Cost> {
        self.measure(Command::new(&self.binary).args(command).args([
            "--state",
            "terraform.tfstate",
            "--fail-on",
            "never",
        ]))
    }

    fn terraform_show(&self) -> Result<Cost> {
        let configuration = "terraform {\n  required_providers {\n    google = { source = \"hashicorp/google\" }\n  }\n}\n";
        std::fs::write(self.scratch.path().join("main.tf"), configuration)?;
        let terraform = || {
            let mut command = Command::new("terraform");
            command.env("CHECKPOINT_DISABLE", "1").env_remove("TF_CLI_CONFIG_FILE");
            command
        };
        self.measure(terraform().args(["init", "-plugin-dir"]).arg(&self.plugin_dir))?;
        median(self.runs, || self.measure(terraform().args(["show", "-json"])))
    }

    fn measure(&self, command: &mut Command) -> Result<Cost> {
        // What an earlier run wrote must not keep the disk busy during this one.
        Command::new("sync").status()?;
        let started = Instant::now();
        let ended = command
            .current_dir(self.scratch.path())
            .stdout(Stdio::null())
            .spawn()
            .with_context(|| format!("cannot run {command:?}"))?
            .wait4()?;
        ensure!(ended.status.success(), "{command:?} failed");
        Ok(Cost { time: started.elapsed(), peak_bytes: ended.rusage.maxrss })
    }
}

fn median(runs: usize, run: impl Fn() -> Result<Cost>) -> Result<Cost> {
    let mut costs = (0..runs).map(|_| run()).collect::<Result<Vec<_>>>()?;
    costs.sort_by_key(|cost| cost.time);
    let time = costs[runs / 2].time;
    costs.sort_by_key(|cost| cost.peak_bytes);
    Ok(Cost { time, ..costs[runs / 2] })
}

fn row(work: &str, cost: Cost, remark: &str) {
    println!(
        "| {work} | {:.3} s | {} MB | {remark} |",
        cost.time.as_secs_f64(),
        cost.peak_bytes / 1_000_000
    );
}

fn growth(large: Cost, small: Cost) -> String {
    format!(
        "{:.1} times the time, {:.1} times the memory",
        large.time.div_duration_f64(small.time),
        large.peak_bytes as f64 / small.peak_bytes as f64
    )
}
