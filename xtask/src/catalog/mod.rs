//! `cargo xtask catalog`: upstream sources and hand-written rules in, `crates/catalog/generated` out.

mod api;
mod api_attributes;
mod api_rules;
mod attributes;
mod bind;
mod facts;
mod gaps;
mod grants;
mod identity;
mod index;
mod mapping;
mod references;
mod rules;
mod upstream;
mod write;

use std::path::PathBuf;

use anyhow::Result;

use rules::Rules;
use upstream::kcc::Kcc;
use upstream::provider;

#[derive(clap::Args)]
pub struct CatalogArgs {
    /// A checkout of k8s-config-connector at a release tag
    #[arg(long, env = "TF2KCC_KCC", value_name = "DIR")]
    kcc: PathBuf,
    /// A checkout of terraform-provider-google-beta at the newest supported tag
    #[arg(long, env = "TF2KCC_PROVIDER", value_name = "DIR")]
    provider: PathBuf,
    /// A folder with `terraform providers schema -json` for each major: v4.json to v7.json
    #[arg(long, env = "TF2KCC_PROVIDER_SCHEMAS", value_name = "DIR")]
    schemas: PathBuf,
    /// A checkout of magic-modules, as near as can be to the provider's tag
    #[arg(long, env = "TF2KCC_MAGIC_MODULES", value_name = "DIR")]
    magic_modules: PathBuf,
    /// List the fields and attributes that have no counterpart, for the kinds that match
    #[arg(long, value_name = "REGEX")]
    gaps: Option<regex::Regex>,
}

/// All that a mapping is made from.
pub struct Inputs {
    kcc: Kcc,
    types: provider::Types,
    rules: Rules,
}

pub fn run(args: &CatalogArgs) -> Result<()> {
    let root = crate::project_root().join("crates/catalog");
    let rules = Rules::read(&root.join("rules"))?;
    let kcc = Kcc::read(&args.kcc)?;
    let types = provider::read_all(&args.provider, &args.schemas, &kcc.embedded)?;
    let inputs = Inputs { kcc, types, rules };

    let (mut index, mut mappings) = index::build(&inputs)?;
    api::add(&inputs, &args.magic_modules, &root.join("rules/api"), &mut index, &mut mappings)?;
    inputs.rules.check_all_matched()?;
    write::catalog(&root.join("generated"), &index, &mappings)?;
    if let Some(kinds) = &args.gaps {
        mappings.iter().filter(|mapping| kinds.is_match(&mapping.kind)).for_each(gaps::print);
    }
    eprintln!("{} kinds, {} mappings", index.kinds.len(), mappings.len());
    Ok(())
}
