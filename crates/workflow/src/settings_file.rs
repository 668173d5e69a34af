//! `tf2kcc.toml`: a whole migration, so that a bare `tf2kcc migrate` repeats it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::filter::Selector;
use tf2kcc_core::model::settings::{
    Acceptance, FailOn, Format, Iam, Layout, Namespaces, Naming, References, SecretKeys,
    SecretMarks,
};
use tf2kcc_terraform::ReleaseSettings;

pub const FILE_NAME: &str = "tf2kcc.toml";
const VERSION: i64 = 1;

/// `docs/configuration.md` describes each key. Paths are relative to the file.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SettingsFile {
    #[serde(rename = "version")]
    _version: i64,
    /// The folder that the file is in.
    #[serde(skip)]
    pub base: PathBuf,
    pub out: Option<PathBuf>,
    pub states: Vec<String>,
    pub resources: Vec<String>,
    pub scopes: Vec<String>,
    pub assets: Vec<PathBuf>,
    pub refresh: bool,
    pub terraform_dir: Option<PathBuf>,
    /// With several states: their directories, by patterns for their names.
    pub terraform_dirs: BTreeMap<String, PathBuf>,
    /// Root modules that one state alone runs, although their code does not show it.
    pub own_roots: Vec<PathBuf>,
    pub include: Vec<Selector>,
    pub exclude: Vec<Selector>,
    pub kcc_version: Option<semver::Version>,
    pub crds: Option<PathBuf>,
    /// Config Connector's `manager`, for rehearsals.
    pub controller: Option<PathBuf>,
    pub fail_on: Option<FailOn>,
    pub require_observed: bool,
    pub require_rehearsal: bool,
    pub references: References,
    pub iam: Iam,
    pub naming: Naming,
    pub name_prefix: String,
    pub layout: Layout,
    pub units: Option<bool>,
    pub overlays: BTreeMap<String, Vec<String>>,
    pub namespaces: Namespaces,
    pub annotations: BTreeMap<String, String>,
    /// Paths by format.
    pub reports: BTreeMap<Format, PathBuf>,
    pub accept: Vec<Acceptance>,
    pub secret: Vec<SecretKeys>,
    pub not_secret: Vec<SecretKeys>,
}

impl SettingsFile {
    /// Reads the file given, else the one in the working directory, else the one in the output folder.
    pub fn find(given: Option<&Path>, folder: Option<&Path>) -> Result<Self> {
        let usual = [Some(PathBuf::from(FILE_NAME)), folder.map(|folder| folder.join(FILE_NAME))];
        let Some(path) = given
            .map(Path::to_owned)
            .or_else(|| usual.into_iter().flatten().find(|path| path.is_file()))
        else {
            return Ok(Self::default());
        };
        let config = Self::parse(&tf2kcc_core::files::read_text(&path)?)
            .with_context(|| format!("cannot use {}", path.display()))?;
        Ok(Self { base: path.parent().unwrap_or(Path::new("")).to_owned(), ..config })
    }

    fn parse(text: &str) -> Result<Self> {
        let explain = |error: toml::de::Error| {
            let line = error
                .span()
                .and_then(|span| text.get(..span.start))
                .map_or(1, |before| before.matches('\n').count() + 1);
            let (cause, hint) = nearest(error.message()).unwrap_or_else(|| {
                (error.message().to_owned(), "docs/configuration.md lists every key".to_owned())
            });
            hinted(format!("line {line}: {cause}"), hint)
        };
        match toml::from_str::<toml::Table>(text).map_err(explain)?.get("version") {
            Some(toml::Value::Integer(VERSION)) => {}
            Some(toml::Value::Integer(other)) if *other > VERSION => {
                return Err(hinted(
                    format!("it has version {other}, and this tf2kcc reads version {VERSION}"),
                    "upgrade tf2kcc",
                ));
            }
            _ => {
                return Err(hinted(
                    "it does not say which version of the format it is in",
                    format!("start it with `version = {VERSION}`"),
                ));
            }
        }
        let config: Self = toml::from_str(text).map_err(explain)?;
        if let Some(bare) =
            config.accept.iter().find(|acceptance| acceptance.reason.trim().is_empty())
        {
            return Err(hinted(
                format!("the acceptance of `{}` has no reason", bare.code),
                "say in `reason` why the finding is harmless here",
            ));
        }
        let names_nothing = |it: &&Acceptance| {
            it.resources.is_empty() && it.addresses.is_empty() && it.select.is_empty()
        };
        if let Some(bare) = config.accept.iter().find(names_nothing) {
            return Err(hinted(
                format!("the acceptance of `{}` names no resource", bare.code),
                "list them in `addresses`, as patterns in `resources`, or as selectors in `select`",
            ));
        }
        Ok(config)
    }

    pub fn names_a_source(&self) -> bool {
        [&self.states, &self.resources, &self.scopes].iter().any(|it| !it.is_empty())
            || !self.assets.is_empty()
    }

    pub fn secret_marks(&self) -> SecretMarks {
        SecretMarks { secret: self.secret.clone(), not_secret: self.not_secret.clone() }
    }

    /// What a release, and a forecast of it, take from this file.
    pub fn release_settings(&self) -> ReleaseSettings {
        ReleaseSettings {
            secret_marks: self.secret_marks(),
            own_roots: self.own_roots.iter().map(|root| self.path(root)).collect(),
            ..ReleaseSettings::default()
        }
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.base.join(relative)
    }
}

/// Serde's message quotes an unknown word, and then all the known ones.
fn nearest(message: &str) -> Option<(String, String)> {
    let what = ["field", "variant"]
        .into_iter()
        .position(|word| message.starts_with(&format!("unknown {word}")))?;
    let mut quoted = message.split('`').skip(1).step_by(2);
    let unknown = quoted.next()?;
    let known = quoted.max_by(|a, b| {
        strsim::jaro_winkler(&unknown.to_lowercase(), a)
            .total_cmp(&strsim::jaro_winkler(&unknown.to_lowercase(), b))
    })?;
    Some((
        format!("unknown {} `{unknown}`", ["key", "value"][what]),
        format!("did you mean `{known}`?"),
    ))
}
