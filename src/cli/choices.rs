//! The words that flags take for the core's enums, each with its help.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use serde::de::DeserializeOwned;
use tf2kcc_core::merge::Side;
use tf2kcc_core::model::rehearsal::RehearsalOutcome;
use tf2kcc_core::model::settings::{FailOn, Format, Iam, Layout, Naming, References};
use tf2kcc_core::plan::ordering::GitOpsTool;

/// As `tf2kcc.toml` spells it, in any letter case.
pub fn parse<T: DeserializeOwned>(word: &str) -> Result<T, serde_json::Error> {
    serde_json::from_value(word.to_lowercase().into())
}

macro_rules! choices {
    ($($name:ident: $type:ty = $($word:literal $(=> $help:literal)?),+;)*) => {
        $(pub fn $name() -> impl TypedValueParser<Value = $type> {
            let words = [$(PossibleValue::new($word)$(.help($help))?),+];
            PossibleValuesParser::new(words).try_map(|word| parse::<$type>(&word))
        })*
    };
}

choices! {
    references: References =
        "name" => "By name to what is migrated too, and external to the rest",
        "external" => "Always external";
    iam: Iam =
        "members" => "An IAMPolicyMember for each grant",
        "grouped" => "An IAMPartialPolicy for each target";
    naming: Naming =
        "resource" => "After the cloud resource",
        "address" => "After the Terraform address";
    layout: Layout =
        "service" => "A folder for each service",
        "project" => "A folder for each project",
        "module" => "A folder for each Terraform module",
        "source" => "A folder for each state",
        "flat" => "All files in one folder";
    fail_on: FailOn =
        "unsupported" => "Anything that cannot be handed over: unsupported, review or blocked",
        "review" => "A `review` finding that is not accepted, or a blocked resource",
        "blocked",
        "never";
    format: Format = "terminal", "json", "markdown", "junit", "sarif", "html";
    unclean_outcome: RehearsalOutcome = "not-judged", "fails", "changes", "creates";
    gitops_tool: GitOpsTool = "argocd", "flux", "config-sync";
    side: Side = "ours", "theirs";
}
