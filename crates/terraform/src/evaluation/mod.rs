//! Has the user's own Terraform work out the outputs of modules, which no state holds.
//!
//! It plans an excerpt of the configuration in a temporary directory. The excerpt has no provider,
//! no backend and no secret, so this takes no lock, reaches no network and lasts a moment.

mod excerpt;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;
use tf2kcc_core::files;
use tf2kcc_core::state::address::Address;

use self::excerpt::Excerpt;
use crate::config::references::Reference;
use crate::config::{Config, native};
use crate::instance::Instance;
use crate::planner::lookup::Lookup;
use crate::tool::{Flavor, Tool};
use crate::value::{Term, ValueType};

/// The start of a reference to a module, and the module in which it stands.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Question {
    pub module: Address,
    pub code: String,
    /// Those that the code must have.
    pub outputs: BTreeSet<String>,
}

/// By the name of each instance of the question's module.
pub type Answer = BTreeMap<String, Term>;

#[derive(Default)]
pub struct Evaluator {
    /// Without one, no question has an answer.
    pub tool: Option<Tool>,
    /// Those that the user names. Terraform's usual ones are found.
    pub variable_files: Vec<PathBuf>,
    answers: HashMap<Question, Option<Answer>>,
}

impl Evaluator {
    pub fn new(tool: Option<Tool>, variable_files: &[PathBuf]) -> Self {
        Self { tool, variable_files: variable_files.to_vec(), answers: HashMap::new() }
    }

    /// Gives nothing for a question that has not been put yet.
    pub fn answer(&self, question: &Question) -> Option<Option<&Answer>> {
        match self.tool {
            Some(_) => self.answers.get(question).map(Option::as_ref),
            None => Some(None),
        }
    }

    /// What fails has no answer: the module then stays, and computes its outputs as before.
    pub fn ask(
        &mut self,
        questions: Vec<(Question, Reference)>,
        config: &Config,
        instances: &[&Instance],
        lookup: Lookup,
    ) {
        let variable_files = self.all_variable_files(config.directory());
        // Terragrunt's inputs can override any default.
        let given = (config.flavor != Flavor::Terragrunt).then(|| given_names(&variable_files));
        let plan = |questions: &[(Question, Reference)]| {
            let mut excerpt = Excerpt::new(config, instances, lookup.schemas, given.as_ref());
            for (number, (question, reference)) in questions.iter().enumerate() {
                excerpt.ask(number, question, reference);
            }
            self.plan(&excerpt.files(), &variable_files).ok()
        };
        let read = |plan: &Value, number: usize| {
            let mut output =
                plan["planned_values"]["outputs"][excerpt::answer_name(number)].clone();
            excerpt::remove_answers(&mut output);
            let of_type = ValueType::read(&output["type"]);
            match lookup.term("a module's output", output.get("value")?, &of_type) {
                Term::Object(instances) | Term::Map(_, instances) => Some(instances),
                _ => None,
            }
        };
        let answers: Vec<_> = match plan(&questions) {
            Some(all) => (0..questions.len()).map(|number| read(&all, number)).collect(),
            None if questions.len() == 1 => vec![None],
            // One error fails the whole plan.
            None => questions.chunks(1).map(|one| read(&plan(one)?, 0)).collect(),
        };
        self.answers.extend(questions.into_iter().map(|(question, _)| question).zip(answers));
    }

    fn plan(&self, code: &[(PathBuf, String)], variable_files: &[PathBuf]) -> Result<Value> {
        let Some(tool) = &self.tool else { return Ok(Value::Null) };
        let directory = tempfile::tempdir()?;
        for (path, text) in code {
            files::write_private(&directory.path().join(path), text)?;
        }
        Ok(serde_json::from_slice(&tool.plan_elsewhere(directory.path(), variable_files)?)?)
    }

    /// In the order in which Terraform reads them.
    fn all_variable_files(&self, directory: &Path) -> Vec<PathBuf> {
        let entries = std::fs::read_dir(directory).into_iter().flatten().flatten();
        let mut found: Vec<_> = entries.map(|it| it.file_name().display().to_string()).collect();
        let is_main = |name: &str| name.trim_end_matches(".json") == "terraform.tfvars";
        found.retain(|name| {
            is_main(name) || name.trim_end_matches(".json").ends_with(".auto.tfvars")
        });
        found.sort_by_key(|name| (!is_main(name), name.clone()));
        let found = found.into_iter().map(|name| directory.join(name));
        found.chain(self.variable_files.iter().cloned()).collect()
    }
}

/// The root variables that the files or the environment set.
fn given_names(variable_files: &[PathBuf]) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for text in variable_files.iter().flat_map(|path| files::read_text(path)) {
        names.extend(native::variable_names(&text));
    }
    let environment = std::env::vars_os().map(|(name, _)| name.display().to_string());
    names.extend(environment.filter_map(|name| Some(name.strip_prefix("TF_VAR_")?.to_owned())));
    names
}
