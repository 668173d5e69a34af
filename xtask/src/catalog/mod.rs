//! `cargo xtask catalog`: upstream sources and hand-written rules in, `crates/catalog/generated` out.

mod admission;
mod api;
mod api_attributes;
mod api_only;
mod api_rules;
mod attributes;
mod bind;
mod context;
mod controller;
mod facts;
mod gaps;
mod grants;
mod identity;
mod index;
mod losses;
mod mapping;
mod order;
mod position;
mod provenance;
mod references;
pub mod releases;
mod rules;
mod stored;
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
    /// Go's module cache, after `go mod download` in that checkout
    #[arg(long, env = "GOMODCACHE", value_name = "DIR")]
    go_modules: PathBuf,
    /// A checkout of terraform-provider-google-beta at the newest supported tag
    #[arg(long, env = "TF2KCC_PROVIDER", value_name = "DIR")]
    provider: PathBuf,
    /// A folder with `terraform providers schema -json` for each major, as 4.84.0.json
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
    /// The controller's files that have changed since rules were written from them.
    changed_files: Vec<String>,
}

pub fn run(args: &CatalogArgs) -> Result<()> {
    let root = crate::project_root().join("crates/catalog");
    let rules = Rules::read(&root.join("rules"))?;
    let kcc = Kcc::read(&args.kcc, &args.go_modules)?;
    let mut types = provider::read_all(&args.provider, &args.schemas, &kcc.embedded)?;
    rules.add_retired(&mut types)?;
    let changed_files =
        provenance::changed_files(&rules, &args.kcc, &root.join("rules/read.lock"))?;
    for file in &changed_files {
        eprintln!("{file} has changed since it was read, so the kinds that rest on it are unread");
    }
    let inputs = Inputs { kcc, types, rules, changed_files };

    let (mut index, mut mappings) = index::build(&inputs)?;
    api::add(&inputs, &args.magic_modules, &root.join("rules/api"), &mut index, &mut mappings)?;
    mappings.iter_mut().for_each(api_only::add);
    inputs.rules.check_all_matched()?;
    index.upstream.extend([
        ("terraform-provider-google".to_owned(), provenance::schema_versions(&args.schemas)?),
        ("terraform-provider-google-beta".to_owned(), provenance::version(&args.provider)?),
        ("magic-modules".to_owned(), provenance::version(&args.magic_modules)?),
    ]);
    write::catalog(&root.join("generated"), &index, &mappings)?;
    admission::write(&root.join("admission.json"), &inputs.kcc, &mappings)?;
    if let Some(kinds) = &args.gaps {
        mappings.iter().filter(|mapping| kinds.is_match(&mapping.kind)).for_each(gaps::print);
    }
    eprintln!("{} kinds, {} mappings", index.kinds.len(), mappings.len());
    Ok(())
}
