//! One root's way from `terraform apply` to Config Connector, and back.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use process_control::{ChildExt, Control};
use serde_json::Value;
use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::value::elements;
use tf2kcc_cluster::object::ObjectName;
use tf2kcc_core::{files, manifest};
use tf2kcc_rehearsal::editing::Editor;
use tf2kcc_rehearsal::settling::{self, ObjectStanding};

use crate::mock::Resources;
use crate::rig::Rig;
use crate::{JourneyArgs, changes, edit};

const LONGEST_COMMAND: Duration = Duration::from_secs(90);
const LONGEST_RECONCILE: Duration = Duration::from_secs(40);
const LONGEST_WRITE: Duration = Duration::from_secs(15);
const LONGEST_REMARK: usize = 600;
/// The two findings that say how a team must work afterwards, and that it decides once.
const SETTINGS: &str = r#"version = 1
out = "kcc"
states = ["infra/terraform.tfstate"]
refresh = true

[[accept]]
code = "run-service-template"
select = ["kind:RunService"]
reason = "Services are deployed through their manifests."

[[accept]]
code = "iam-authoritative"
select = ["type:google_*"]
reason = "Grants are only added."
"#;

/// The step at which a trip has ended.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Apply,
    Migrate,
    Handover,
    Release,
    Edit,
    Rollback,
    Whole,
}

impl Stage {
    pub fn name(self) -> &'static str {
        match self {
            Self::Apply => "not applied",
            Self::Migrate => "held back",
            Self::Handover => "HANDOVER",
            Self::Release => "RELEASE",
            Self::Edit => "EDIT",
            Self::Rollback => "ROLLBACK",
            Self::Whole => "whole",
        }
    }

    /// Whether something went wrong that `migrate` had not foretold.
    pub fn is_fault(self) -> bool {
        (Self::Handover..Self::Whole).contains(&self)
    }
}

pub struct Ending {
    pub stage: Stage,
    pub remark: String,
}

pub struct Trip<'a> {
    rig: &'a mut Rig,
    plugins: PathBuf,
    folder: PathBuf,
    /// Also the namespace's name.
    project: String,
    stage: Stage,
    /// The keys of what earlier trips have left in the mock.
    earlier: Resources,
}

impl<'a> Trip<'a> {
    pub fn new(args: &JourneyArgs, rig: &'a mut Rig, root: &Path, number: usize) -> Result<Self> {
        rig.controller.check()?;
        let name = root.to_string_lossy().replace('/', ".");
        let folder = std::path::absolute(args.checkout.join("target/journey").join(name))?;
        if folder.exists() {
            std::fs::remove_dir_all(&folder)?;
        }
        let source = args.samples.join(root);
        for entry in
            walkdir::WalkDir::new(&source).into_iter().flatten().filter(|it| it.path().is_file())
        {
            let copy = folder.join("infra").join(entry.path().strip_prefix(&source)?);
            files::write_unsynced(&copy, files::read_bytes(entry.path())?)?;
        }
        files::write_unsynced(&folder.join("tf2kcc.toml"), SETTINGS)?;
        // It bounds the search for other callers of the code.
        Command::new("git").args(["init", "--quiet"]).arg(&folder).status()?;
        let (plugins, project) = (std::path::absolute(&args.plugins)?, format!("journey-{number}"));
        Ok(Self { rig, plugins, folder, project, stage: Stage::Apply, earlier: Resources::new() })
    }

    pub async fn run(mut self) -> Ending {
        let remark = self.go().await.unwrap_or_else(|error| format!("{error:#}"));
        let _ = std::fs::write(self.folder.join("manager.log"), self.rig.controller.read_log());
        let words = Vec::from_iter(remark.split_whitespace()).join(" ");
        Ending { stage: self.stage, remark: words.chars().take(LONGEST_REMARK).collect() }
    }

    async fn go(&mut self) -> Result<String> {
        self.rig.mock.create_project(&self.project).await?;
        self.earlier = self.rig.mock.resources().await?;
        self.terraform(&["init", "-plugin-dir", &self.plugins.to_string_lossy()])?;
        // Where the mock answers otherwise than the code says, a second apply settles that.
        self.terraform(&["apply", "-auto-approve"])?;
        self.terraform(&["apply", "-auto-approve"])?;
        let applied = self.resources().await?;

        self.stage = Stage::Migrate;
        let (files, objects) = self.migrate()?;

        self.stage = Stage::Handover;
        let kinds = objects.iter().flat_map(|it| [&it["kind"], &it["spec"]["resourceRef"]["kind"]]);
        self.rig.admit(&self.project, kinds.filter_map(Value::as_str).collect()).await?;
        let timeout = format!("{}s", LONGEST_RECONCILE.as_secs());
        self.with_gcp(&["handover", "--yes", "--timeout", &timeout])?;
        self.expect_as(&applied, |_| false).await?;

        self.stage = Stage::Release;
        let released =
            self.tf2kcc(&["release", "--terraform-dir", "infra", "--write", "--format", "json"])?;
        let released: Value = serde_json::from_str(&released)?;
        self.run_program(
            "sh",
            &["-c", released["states"][0]["apply"].as_str().context("no plan has passed")?],
        )?;
        self.expect_as(&applied, |_| false).await?;

        self.stage = Stage::Edit;
        let remark = self.edit(&files, &objects, &applied).await?;

        self.stage = Stage::Rollback;
        let _defender = self.rig.let_go(&objects);
        self.with_gcp(&["rollback", "--yes", "--removed-from-git", "--terraform-dir", "infra"])?;
        self.terraform(&["plan", "-out", "back.plan"])?;
        let plan: Value =
            serde_json::from_str(&self.terraform(&["show", "-json", "back.plan"])?)?;
        for change in elements(&plan["resource_changes"]) {
            let actions = &change["change"]["actions"];
            let is_kept = elements(actions).iter().all(|it| it != "create" && it != "delete");
            ensure!(is_kept, "the plan has {actions} for {}", change["address"]);
        }
        self.terraform(&["apply", "back.plan"])?;
        // The mock drops a Cloud SQL instance's maintenance version at any update by Terraform.
        let is_expected = |it: &str| it.contains(edit::MARK) || it.contains("/maintenanceVersion:");
        self.expect_as(&applied, is_expected).await?;
        self.stage = Stage::Whole;
        Ok(format!("{} object(s); {remark}", objects.len()))
    }

    /// Gives the objects with their files. It fails unless all that has a kind is ready.
    fn migrate(&self) -> Result<(Vec<PathBuf>, Vec<Value>)> {
        let flags = ["--terraform-dir", "infra", "--fail-on", "never", "--format", "json"];
        let report =
            self.with_gcp(&[&["migrate", "--namespace", &self.project][..], &flags].concat())?;
        let report: Value = serde_json::from_str(&report)?;
        let (mut paths, mut open) = (BTreeSet::new(), BTreeSet::new());
        for entry in elements(&report["resources"]) {
            let files = elements(&entry["objects"]).iter().filter_map(|it| it["file"].as_str());
            paths.extend(files.map(|file| self.folder.join("kcc").join(file)));
            let holds = |it: &&Value| {
                (it["severity"] != "note" && it["accepted"].is_null())
                    || it["code"] == "release-refused"
                    || it["code"] == "no-way-back"
            };
            let findings = elements(&entry["findings"]).iter().filter(holds);
            open.extend(
                findings.map(|it| format!("{} {} {}", it["code"], entry["type"], it["field"])),
            );
        }
        ensure!(open.is_empty(), "{}", Vec::from_iter(open).join("; ").replace('"', ""));
        ensure!(!paths.is_empty(), "nothing in it has a kind");
        let read =
            |path: &PathBuf| Ok(manifest::read::objects(&files::read_text(path)?)?.remove(0).json);
        let objects = paths.iter().map(read).collect::<Result<_>>()?;
        Ok((paths.into_iter().collect(), objects))
    }

    /// Makes one edit, and holds what it does against what `diff` has said.
    async fn edit(
        &self,
        paths: &[PathBuf],
        objects: &[Value],
        applied: &Resources,
    ) -> Result<String> {
        let (position, edited) =
            edit::of(objects, &Catalog::load(None)).context("there is no object")?;
        self.run_program("cp", &["-R", "kcc", "unedited"])?;
        files::write(&paths[position], manifest::write::document(&[], &edited))?;
        // It fails for an edit that is not applied, and writes its report all the same.
        let _ = self.tf2kcc(&["diff", "unedited", "kcc", "--report", "json=diff.json"]);
        let diff: Value = serde_json::from_str(&files::read_text(&self.folder.join("diff.json"))?)?;
        let mut fields = elements(&diff["objects"]).iter().flat_map(|it| elements(&it["fields"]));
        let field = fields.find(|it| !it.is_null()).context("`diff` shows no field")?;

        let editor = Editor::new(&self.rig.server, &self.rig.plurals, &[&edited]);
        // As `kubectl apply` does, which takes the field from the handover's manager.
        let served = settling::served(&self.rig.plurals, &edited);
        let _ = self.rig.server.cluster.merge(&served, &ObjectName::of(&edited), &edited).await;
        let standing = editor.apply(&edited, LONGEST_RECONCILE).await?;
        // A new label is no new generation, so the status does not tell when it is written.
        let began = Instant::now();
        while began.elapsed() < LONGEST_WRITE
            && changes::between(applied, &self.resources().await?).is_empty()
        {
            tokio::time::sleep(Duration::from_millis(300)).await;
        }
        let changes = self.expect_as(applied, |change| change.contains(edit::MARK)).await?;
        let effect = match standing {
            ObjectStanding::Ready if changes.is_empty() => "ignored",
            ObjectStanding::Ready => "applied",
            ObjectStanding::Refused(_) => "refused",
            _ => "fails",
        };
        let remark = format!("{} {} is {effect}", edited["kind"], field["path"]).replace('"', "");
        ensure!(
            field["effect"] == effect,
            "{remark}, and `diff` says {}. {}",
            field["effect"],
            standing.said()
        );
        Ok(remark)
    }

    async fn resources(&self) -> Result<Resources> {
        let mut all = self.rig.mock.resources().await?;
        all.retain(|key, _| !self.earlier.contains_key(key));
        Ok(all)
    }

    /// Gives the changes, all of which are intended.
    async fn expect_as(
        &self,
        before: &Resources,
        is_intended: fn(&str) -> bool,
    ) -> Result<Vec<String>> {
        let changes = changes::between(before, &self.resources().await?);
        let others =
            Vec::from_iter(changes.iter().map(String::as_str).filter(|it| !is_intended(it)));
        ensure!(others.is_empty(), "the mock has changed: {}", others.join("; "));
        Ok(changes)
    }

    fn terraform(&self, arguments: &[&str]) -> Result<String> {
        self.run_program("terraform", &[&["-chdir=infra"], arguments].concat())
    }

    fn with_gcp(&self, arguments: &[&str]) -> Result<String> {
        self.tf2kcc(&[arguments, &["--endpoint", &self.rig.mock.url]].concat())
    }

    fn tf2kcc(&self, arguments: &[&str]) -> Result<String> {
        self.run_program(&self.rig.tf2kcc.to_string_lossy(), arguments)
    }

    /// Gives its standard output. All that it prints goes to the trip's log too.
    fn run_program(&self, program: &str, arguments: &[&str]) -> Result<String> {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&self.folder).env_clear();
        command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.envs(self.rig.mock.gateway.environment.iter().cloned());
        command.envs([("HOME", &self.folder), ("KUBECONFIG", &self.rig.kubeconfig)]);
        command.envs([
            ("CHECKPOINT_DISABLE", "1"),
            ("GOGC", "400"),
            ("GOOGLE_OAUTH_ACCESS_TOKEN", "mock"),
            ("GOOGLE_PROJECT", &self.project),
            ("GOOGLE_REGION", "us-central1"),
            ("GOOGLE_ZONE", "us-central1-a"),
            ("TF_CLI_ARGS", "-no-color"),
        ]);
        let child =
            command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let ended = child
            .controlled_with_output()
            .time_limit(LONGEST_COMMAND)
            .terminate_for_timeout()
            .wait()?;
        let ended = ended.with_context(|| format!("`{}` did not end", arguments.join(" ")))?;
        let [out, errors] = [&ended.stdout, &ended.stderr].map(|it| String::from_utf8_lossy(it));
        let mut log =
            std::fs::File::options().create(true).append(true).open(self.folder.join("log"))?;
        writeln!(log, "$ {program} {}\n{out}{errors}", arguments.join(" "))?;
        ensure!(ended.status.success(), "{}", if errors.is_empty() { &out } else { &errors });
        Ok(out.into_owned())
    }
}
