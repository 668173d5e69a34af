//! `cargo xtask releases`: Config Connector's tags in, `crates/catalog/releases.json` out.

mod differences;
mod repository;
mod selectors;
mod snapshot;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use semver::Version;
use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::releases::{Difference, ReleaseSpan};

use repository::Repository;
use snapshot::Snapshot;

const OLDEST: Version = Version::new(1, 126, 0);

#[derive(clap::Args)]
pub struct ReleasesArgs {
    /// A clone of k8s-config-connector with its tags; it may be bare
    #[arg(long, env = "TF2KCC_KCC", value_name = "DIR")]
    kcc: PathBuf,
}

pub fn run(args: &ReleasesArgs) -> Result<()> {
    let (repository, own) = (Repository(&args.kcc), Catalog::load(None).kcc_version());
    let mut releases = repository.releases()?;
    releases.retain(|release| (&OLDEST..=&own).contains(&release));
    for end in [&OLDEST, &own] {
        let clone = args.kcc.display();
        ensure!(releases.contains(end), "{clone} has no tag v{end}: run `git fetch --tags` there");
    }
    // The operator's package is made at the release commit, and a bundle can be built at the tag.
    // So a release has only what both have.
    let older = &releases[..releases.len() - 1];
    let mut revisions = vec![format!("v{own}")];
    for release in older {
        revisions.extend([format!("v{release}"), repository.release_commit(release)?]);
    }
    let snapshots = snapshot::read_all(&repository, &revisions)?;
    let mut tables = Vec::new();
    for (kind, newest) in &snapshots[0] {
        let of_release = |pair: &[Snapshot]| {
            pair.iter().flat_map(|it| differences::between(it.get(kind), newest)).collect()
        };
        let spans = spans(older.iter().zip(snapshots[1..].chunks(2).map(of_release)));
        let lines: Vec<String> =
            spans.iter().map(serde_json::to_string).collect::<Result<_, _>>()?;
        if !lines.is_empty() {
            tables.push(format!("  \"{kind}\": [\n   {}]", lines.join(",\n   ")));
        }
    }
    let (list, kinds) = (serde_json::to_string(&releases)?, tables.join(",\n"));
    let text = format!("{{\n \"releases\": {list},\n \"kinds\": {{\n{kinds}\n }}\n}}\n");
    std::fs::write(crate::project_root().join("crates/catalog/releases.json"), text)?;
    eprintln!("{} releases, in which {} kinds differ", releases.len(), tables.len());
    Ok(())
}

/// Each difference once for each unbroken run of releases that has it.
fn spans<'a>(by_release: impl Iterator<Item = (&'a Version, Vec<Difference>)>) -> Vec<ReleaseSpan> {
    let (mut spans, mut previous) = (Vec::<ReleaseSpan>::new(), None);
    for (release, mut differences) in by_release {
        if differences.contains(&Difference::NoKind) {
            differences = vec![Difference::NoKind];
        }
        for difference in differences {
            let is_open = |span: &ReleaseSpan| span.1 == *release || Some(&span.1) == previous;
            match spans.iter_mut().find(|span| is_open(span) && span.2 == difference) {
                Some(span) => span.1 = release.clone(),
                None => spans.push(ReleaseSpan(release.clone(), release.clone(), difference)),
            }
        }
        previous = Some(release);
    }
    spans
}
