//! Running `terraform`, `tofu` or `terragrunt` in a directory. Nothing here changes a state.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use process_control::{ChildExt, Control};
use semver::Version;
use serde::Deserialize;
use tf2kcc_core::hint::hinted;
use which::which;

const TIME_LIMIT_VARIABLE: &str = "TF2KCC_TOOL_TIMEOUT";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavor {
    Terraform,
    OpenTofu,
    Terragrunt,
}

#[derive(Clone, Debug)]
pub struct Tool {
    pub program: PathBuf,
    pub flavor: Flavor,
    pub directory: PathBuf,
}

pub struct Workspaces {
    pub selected: String,
    pub others: Vec<String>,
}

/// An entry of the list that `init` keeps.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct InstalledModule {
    key: String,
    pub dir: PathBuf,
    #[serde(default)]
    pub source: String,
    pub version: Option<String>,
}

impl Tool {
    /// Takes the given program, or else the one that the directory's files call for.
    pub fn new(directory: &Path, program: Option<&Path>) -> Result<Self> {
        if !directory.is_dir() {
            return Err(hinted(
                format!("{} is not a directory", directory.display()),
                "give the directory in which you run Terraform",
            ));
        }
        let program = match program {
            // It will run in another directory.
            Some(path) if path.components().count() > 1 => std::path::absolute(path)?,
            Some(name) => name.to_owned(),
            None => usual_program(directory).into(),
        };
        let flavor = match program.file_name().unwrap_or_default().to_string_lossy() {
            name if name.contains("terragrunt") => Flavor::Terragrunt,
            name if name.contains("tofu") => Flavor::OpenTofu,
            _ => Flavor::Terraform,
        };
        Ok(Self { program, flavor, directory: directory.to_owned() })
    }

    /// The raw state of the selected workspace, in clear. Before the first apply it may be empty.
    pub fn pull_state(&self) -> Result<Vec<u8>> {
        self.ask(["state", "pull"])
    }

    pub fn pull_state_of(&self, workspace: &str) -> Result<Vec<u8>> {
        let limit = Some(self.time_limit()?);
        self.output_within(self.command(["state", "pull"]).env("TF_WORKSPACE", workspace), limit)
    }

    /// What the program says it is, since `terraform` can be a link to `tofu`. Not for Terragrunt.
    pub fn version(&self) -> Result<(Flavor, Version)> {
        let output = self.ask(["version"])?;
        let read = |line: &str| {
            let (flavor, rest) = match line.split_once(" v")? {
                ("Terraform", rest) => (Flavor::Terraform, rest),
                ("OpenTofu", rest) => (Flavor::OpenTofu, rest),
                _ => return None,
            };
            Some((flavor, Version::parse(rest.split_whitespace().next()?).ok()?))
        };
        String::from_utf8_lossy(&output).lines().find_map(read).ok_or_else(|| {
            hinted(
                format!("`{} version` names no version that is known", self.program.display()),
                "name Terraform, OpenTofu or Terragrunt with --tool",
            )
        })
    }

    pub fn workspaces(&self) -> Result<Workspaces> {
        let mut workspaces = Workspaces { selected: "default".into(), others: Vec::new() };
        let start: &[&str] = if self.flavor == Flavor::Terragrunt { &["run", "--"] } else { &[] };
        let output = match self.ask([start, &["workspace", "list"]].concat()) {
            // The `http` backend has just one state.
            Err(error) if error.to_string().contains("workspaces not supported") => Vec::new(),
            other => other?,
        };
        for line in String::from_utf8_lossy(&output).lines() {
            match line.split_at_checked(2) {
                Some(("* ", name)) => workspaces.selected = name.trim().to_owned(),
                Some(("  ", name)) => workspaces.others.push(name.trim().to_owned()),
                _ => {}
            }
        }
        Ok(workspaces)
    }

    /// Saves a plan at an absolute path, and gives its JSON form. A lock would be a write to the
    /// backend, and Terraform refuses to apply a plan whose state has changed since.
    pub fn plan(&self, file: &Path, variable_files: &[PathBuf]) -> Result<Vec<u8>> {
        let mut plan = self.command(["plan", "-input=false", "-no-color", "-lock=false"]);
        for variables in variable_files {
            plan.arg("-var-file").arg(std::path::absolute(variables)?);
        }
        self.output(plan.arg("-out").arg(file))?;
        self.run([OsStr::new("show"), OsStr::new("-json"), file.as_os_str()])
    }

    /// The JSON plan of a configuration that needs no `init`. The program starts in its usual
    /// directory, by which a version manager chooses it.
    pub fn plan_elsewhere(&self, directory: &Path, variable_files: &[PathBuf]) -> Result<Vec<u8>> {
        let run = |arguments: &[&str], variable_files: &[PathBuf]| {
            let mut command = self.command([format!("-chdir={}", directory.display())]);
            command
                .args(arguments)
                .args(variable_files.iter().map(|it| format!("-var-file={}", it.display())));
            let is_setting =
                |name: &String| name.starts_with("TF_") && !name.starts_with("TF_VAR_");
            for name in
                std::env::vars_os().map(|(name, _)| name.display().to_string()).filter(is_setting)
            {
                command.env_remove(name);
            }
            self.output(&mut command)
        };
        run(&["plan", "-input=false", "-no-color", "-out=plan"], variable_files)?;
        run(&["show", "-json", "plan"], &[])
    }

    pub fn provider_schemas(&self) -> Result<Vec<u8>> {
        self.ask(["providers", "schema", "-json"])
    }

    /// Terragrunt does that by itself before any command.
    pub fn install_modules(&self) -> Result<()> {
        if self.flavor == Flavor::Terragrunt {
            Ok(())
        } else {
            self.run(["get", "-no-color"]).map(drop)
        }
    }

    pub fn validate(&self) -> Result<()> {
        self.run(["validate", "-no-color"]).map(drop)
    }

    /// The program that Terragrunt runs for this unit, in the directory where it does.
    pub fn behind_terragrunt(&self) -> Result<Self> {
        #[derive(Deserialize)]
        struct UnitInfo {
            terraform_binary: PathBuf,
            working_dir: PathBuf,
        }
        let info = self.ask(["info", "print"]).or_else(|_| self.ask(["terragrunt-info"]))?;
        let info: UnitInfo = serde_json::from_slice(&info)?;
        Self::new(
            &self.directory.join(info.working_dir).canonicalize()?,
            Some(&info.terraform_binary),
        )
    }

    /// The Terragrunt units below the directory, each after those that it depends on.
    pub fn units_in_order(&self) -> Result<Vec<PathBuf>> {
        let listed = self.ask(["find", "--dag"])?;
        Ok(String::from_utf8_lossy(&listed).lines().map(|it| self.directory.join(it)).collect())
    }

    /// Where `init` has put each module, by its calls' names joined with dots.
    pub fn installed_modules(directory: &Path) -> Result<HashMap<String, InstalledModule>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Manifest {
            modules: Vec<InstalledModule>,
        }
        let path = crate::config::backend::data_directory(directory).join("modules/modules.json");
        if !path.exists() {
            return Ok(HashMap::new());
        }
        let manifest: Manifest = serde_json::from_str(&tf2kcc_core::files::read_text(&path)?)
            .map_err(|error| hinted(error.to_string(), "run `terraform init` again"))
            .with_context(|| format!("cannot read {}", path.display()))?;
        let locate = |it: InstalledModule| {
            (it.key.clone(), InstalledModule { dir: directory.join(&it.dir), ..it })
        };
        Ok(manifest.modules.into_iter().map(locate).collect())
    }

    fn run(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Vec<u8>> {
        self.output(&mut self.command(arguments))
    }

    /// For a command that only reads, and that a backend which never answers would hang.
    fn ask(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Vec<u8>> {
        self.output_within(&mut self.command(arguments), Some(self.time_limit()?))
    }

    /// Terragrunt may first have to download modules and providers.
    fn time_limit(&self) -> Result<Duration> {
        let usual = if self.flavor == Flavor::Terragrunt { 300 } else { 120 };
        let seconds = match std::env::var(TIME_LIMIT_VARIABLE).ok().filter(|it| !it.is_empty()) {
            None => usual,
            Some(text) => {
                text.trim().parse::<u32>().ok().filter(|it| *it > 0).ok_or_else(|| {
                    hinted(
                        format!("{TIME_LIMIT_VARIABLE} is {text:?}"),
                        "set it to a number of seconds above 0",
                    )
                })?
            }
        };
        Ok(Duration::from_secs(seconds.into()))
    }

    fn command(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = Command::new(&self.program);
        command.args(arguments).current_dir(&self.directory).stdin(Stdio::null());
        command.env("CHECKPOINT_DISABLE", "1").env("TF_IN_AUTOMATION", "1");
        // Terragrunt would otherwise prompt, and wrap the output in its log format.
        command.env("TG_NON_INTERACTIVE", "true").env("TG_TF_FORWARD_STDOUT", "true");
        command
    }

    fn output(&self, command: &mut Command) -> Result<Vec<u8>> {
        self.output_within(command, None)
    }

    /// An error repeats standard error only: standard output can hold secrets.
    fn output_within(&self, command: &mut Command, limit: Option<Duration>) -> Result<Vec<u8>> {
        let program = self.program.display();
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let wait = |child: Child| match limit {
            Some(limit) => {
                child.controlled_with_output().time_limit(limit).terminate_for_timeout().wait()
            }
            None => child.controlled_with_output().wait(),
        };
        let output = child.and_then(wait).map_err(|error| {
            hinted(
                format!("cannot run {program}: {error}"),
                "install it, or name terraform, tofu or terragrunt with --tool",
            )
        })?;
        let Some(output) = output else {
            let words = Vec::from_iter(command.get_args().map(OsStr::to_string_lossy)).join(" ");
            let (seconds, directory) =
                (limit.unwrap_or_default().as_secs(), self.directory.display());
            return Err(hinted(
                format!("`{program} {words}` gave no answer in {directory} within {seconds} s"),
                format!(
                    "see that the backend can be reached, or allow more seconds with {TIME_LIMIT_VARIABLE}"
                ),
            ));
        };
        if output.status.success() {
            return Ok(output.stdout);
        }
        let action = command.get_args().next().unwrap_or_default().display();
        let message = String::from_utf8_lossy(&output.stderr);
        let message = anstream::adapter::strip_str(message.trim());
        Err(hinted(
            format!("`{program} {action}` failed in {}:\n{message}", self.directory.display()),
            format!("see that `{program} init` and `{program} plan` work there, then try again"),
        ))
    }
}

fn usual_program(directory: &Path) -> &'static str {
    let entries = std::fs::read_dir(directory).into_iter().flatten().flatten();
    let names: Vec<_> = entries.map(|entry| entry.file_name().display().to_string()).collect();
    let lock = std::fs::read_to_string(directory.join(".terraform.lock.hcl")).unwrap_or_default();
    if names.iter().any(|name| name == "terragrunt.hcl" || name == "terragrunt.hcl.json") {
        "terragrunt"
    } else if names.iter().any(|name| name.ends_with(".tofu") || name.ends_with(".tofu.json"))
        || lock.contains("\"tofu init\"")
        || (which("terraform").is_err() && which("tofu").is_ok())
    {
        "tofu"
    } else {
        "terraform"
    }
}
