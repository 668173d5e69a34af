//! `init`: a first `tf2kcc.toml` for a repository's states.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tf2kcc_core::files;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::source::path_words;
use tf2kcc_core::text::toml_string as quoted;
use tf2kcc_terraform::repository::{self, FoundState, Survey};

use crate::Audience;
use crate::settings_file::FILE_NAME;

#[derive(serde::Serialize)]
pub struct Initialisation {
    pub path: PathBuf,
    pub text: String,
    pub states: Vec<FoundState>,
    pub written: bool,
}

pub fn init(
    top: &Path,
    out: &str,
    is_dry_run: bool,
    audience: &dyn Audience,
) -> Result<Initialisation> {
    let path = top.join(FILE_NAME);
    if !top.is_dir() {
        return Err(hinted(
            format!("{} is not a directory", top.display()),
            "give the top folder of your Terraform repository",
        ));
    }
    if !is_dry_run && path.symlink_metadata().is_ok() {
        return Err(hinted(
            format!("{} exists", path.display()),
            "--dry-run prints what would be in a new one",
        ));
    }
    let Survey { states: found, doubts } = repository::survey(top)?;
    for (directory, doubt) in doubts {
        audience.warn(&format!("{directory}: {doubt}"));
    }
    if found.is_empty() {
        return Err(hinted(
            format!(
                "{} holds no state, no root module with a backend and no Terragrunt unit",
                top.display()
            ),
            "run it in your Terraform repository, or save the states there with `terraform state pull`",
        ));
    }
    for (state, remark) in found.iter().filter_map(|it| Some((&it.state, it.remark.as_ref()?))) {
        audience.warn(&format!("{state}: {remark}"));
    }
    let text = settings(&found, out);
    if !is_dry_run {
        files::write(&path, &text)?;
    }
    Ok(Initialisation { path, text, states: found, written: !is_dry_run })
}

fn settings(found: &[FoundState], out: &str) -> String {
    let mut text = format!("version = 1\nout = {}\n", quoted(out));
    text +=
        "# Read each resource from GCP, which shows what a state cannot show.\nrefresh = true\n";
    if found.len() > 1 {
        text +=
            "# A folder for each state, which builds and syncs by itself.\nlayout = \"source\"\n";
    }
    text += "\nstates = [\n";
    text.extend(found.iter().map(|it| format!("  {},\n", quoted(&it.state))));
    text += "]\n\n[terraform_dirs]\n";
    text.extend(found.iter().map(|it| match &it.code {
        Some(code) => format!("{} = {}\n", quoted(&it.state), quoted(code)),
        None => format!("# {} = \"the directory with its code\"\n", quoted(&it.state)),
    }));
    text + &overlays(found)
}

/// A suggestion for the states that hold the same blocks.
fn overlays(found: &[FoundState]) -> String {
    let mut copies: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for state in found.iter().filter(|it| !it.blocks.is_empty()) {
        copies.entry(&state.blocks).or_default().push(&state.state);
    }
    let mut lines = BTreeMap::new();
    for states in copies.into_values().filter(|states| states.len() > 1) {
        let mut words = path_words(states[0]);
        words.retain(|word| states.iter().all(|state| path_words(state).contains(word)));
        let word = words.pop().filter(|it| it.is_ascii()).unwrap_or("base".into());
        let mut names = [word.clone()].into_iter().chain((2..).map(|it| format!("{word}-{it}")));
        let name = names.find(|name| !lines.contains_key(name)).unwrap_or_default();
        let states = Vec::from_iter(states.into_iter().map(quoted)).join(", ");
        lines.insert(name.clone(), format!("# {name} = [{states}]\n"));
    }
    if lines.is_empty() {
        return String::new();
    }
    let heading =
        "\n# These states are copies of one another, and could share a base.\n# [overlays]\n";
    heading.to_owned() + &String::from_iter(lines.into_values())
}
