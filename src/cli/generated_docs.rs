//! Writes the reference pages in `docs/`, and tests that they are fresh.

use std::path::Path;

use clap::Command;
use tf2kcc_catalog::Catalog;
use tf2kcc_report::manual::codes::{self, Case};
use tf2kcc_report::manual::{kinds, wording};

use super::definition;

const UPDATE: &str = "TF2KCC_UPDATE_DOCS=1 cargo test --bin tf2kcc generated_docs";
/// Wordings of one hazard that are shown. `explain` has them all.
const MOST_CASES: usize = 4;

#[test]
fn the_pages_are_fresh() {
    let catalog = Catalog::load(None);
    let pages = [
        ("docs/commands.md", commands()),
        ("docs/findings.md", findings(&catalog)),
        ("docs/kinds.md", kinds(&catalog)),
    ];
    for (name, body) in pages {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(name);
        let text = format!("<!-- Generated. To update: {UPDATE} -->\n\n{body}");
        if std::env::var_os("TF2KCC_UPDATE_DOCS").is_some() {
            std::fs::write(&path, &text).unwrap();
        }
        let committed = std::fs::read_to_string(path).unwrap_or_default();
        assert!(committed.lines().eq(text.lines()), "{name} is stale. Run: {UPDATE}");
    }
}

#[test]
fn every_help_has_examples() {
    for command in all_commands() {
        let examples = command
            .get_after_long_help()
            .or(command.get_after_help())
            .map(ToString::to_string)
            .unwrap_or_default();
        assert!(examples.starts_with("Examples:\n"), "{} has none", command.get_name());
    }
}

#[test]
fn the_examples_use_only_commands_and_flags_that_exist() {
    for command in all_commands() {
        let examples = command
            .get_after_long_help()
            .or(command.get_after_help())
            .map(ToString::to_string)
            .unwrap_or_default();
        for (_, rest) in examples.lines().filter_map(|line| line.split_once(" tf2kcc ")) {
            let typed =
                ["  ", " | ", " > "].iter().fold(rest, |it, end| it.split(end).next().unwrap());
            let words = shlex::split(typed.trim_end_matches('\\')).unwrap();
            let parsed =
                definition().try_get_matches_from(["tf2kcc".to_owned()].into_iter().chain(words));
            assert!(parsed.is_ok(), "tf2kcc {typed}: {}", parsed.unwrap_err());
        }
    }
}

#[test]
fn each_command_line_in_the_manual_is_valid() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = root.join("docs").read_dir().unwrap().map(|it| it.unwrap().path());
    let pages = files.chain([root.join("README.md")]).filter(|it| !it.ends_with("commands.md"));
    let mut count = 0;
    for page in pages.filter_map(|file| std::fs::read_to_string(file).ok()) {
        let scripts = page.split("```sh\n").skip(1).filter_map(|it| it.split("```").next());
        for typed in scripts
            .flat_map(|it| it.split(['\n', '|']))
            .map(str::trim)
            .filter(|it| it.starts_with("tf2kcc "))
        {
            let parsed = definition().try_get_matches_from(shlex::split(typed).unwrap());
            assert!(parsed.is_ok(), "{typed}: {}", parsed.unwrap_err());
            count += 1;
        }
    }
    assert!(count > 50);
}

#[test]
fn the_commands_share_one_grammar() {
    let changing = [
        "init", "migrate", "plan", "merge", "rehearse", "handover", "release", "rollback",
        "doctor", "man",
    ];
    for mut command in all_commands().into_iter().skip(1) {
        let name = command.get_name().to_owned();
        let has = |flag| command.get_arguments().any(|it| it.get_long() == Some(flag));
        assert!(has("format") && has("dry-run") == changing.contains(&&*name), "{name}");
        let needs_a_word = command.get_arguments().any(|it| it.is_required_set());
        assert_eq!(needs_a_word, ["explain", "completions"].contains(&&*name), "{name}");
        assert!(!command.render_long_help().to_string().contains("--config"), "{name}");
        let short = command.render_help().to_string();
        assert!(name != "migrate" || short.lines().count() <= 24, "{short}");
    }
}

fn all_commands() -> Vec<Command> {
    // A fixed width, and no values from this machine's environment.
    let settle = |it: Command| it.term_width(100).mut_args(|flag| flag.hide_env_values(true));
    let mut top = settle(definition()).mut_subcommands(settle).disable_help_subcommand(true);
    top.build();
    [top.clone()]
        .into_iter()
        .chain(top.get_subcommands().filter(|it| !it.is_hide_set()).cloned())
        .collect()
}

fn commands() -> String {
    let section = |mut command: Command| {
        let help = command.render_long_help().to_string();
        let help = Vec::from_iter(help.lines().map(str::trim_end)).join("\n");
        format!("\n## {}\n\n```text\n{help}\n```\n", command.get_name())
    };
    let sections: String = all_commands().into_iter().map(section).collect();
    format!("# Commands\n\nThis is what `--help` prints for each command.\n{sections}")
}

fn table(heading: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let line = |cells: Vec<String>| {
        let cells =
            cells.iter().map(|cell| format!("| {} ", cell.replace('|', r"\|").replace('\n', " ")));
        cells.collect::<String>() + "|\n"
    };
    let top = heading.iter().map(ToString::to_string).collect();
    [top, vec!["---".to_owned(); heading.len()]].into_iter().chain(rows).map(line).collect()
}

fn findings(catalog: &Catalog) -> String {
    let mut page = "# Findings\n\n\
        A finding's code is stable. `tf2kcc explain CODE` prints its entry.\n\n\
        | Severity | The object goes to | Can be accepted |\n|---|---|---|\n\
        | `note` | `manifests/` | It needs no acceptance |\n\
        | `review` | `review/` | Yes, with a reason, in `tf2kcc.toml` |\n\
        | `blocked` | `blocked/` | No |\n"
        .to_owned();
    for (title, codes) in codes::GROUPS {
        let rows = codes.iter().map(|code| {
            let id = format!("`{}`", code.id);
            [&id, code.severity.name(), code.meaning, code.fix].map(str::to_owned).to_vec()
        });
        page += &format!("\n## {title}\n\n{}", table(&["Code", "Severity", "Means", "Fix"], rows));
    }
    page += "\n## Hazards\n\nThese are known failures of particular kinds. In a fix, `{name}` stands \
        for the resource's attribute. A source is a path or an issue in Config Connector's repository, \
        unless it says otherwise.\n";
    for (code, cases) in codes::hazards(catalog) {
        page += &format!("\n### `{code}`\n");
        page.extend(cases.iter().take(MOST_CASES).map(hazard));
        if cases.len() > MOST_CASES {
            page += &format!(
                "\n`tf2kcc explain {code}` has {} more cases.\n",
                cases.len() - MOST_CASES
            );
        }
    }
    page
}

fn hazard(Case { hazard, kinds }: &Case) -> String {
    format!(
        "\n**{}** ({}): {}\n\n- When: {}\n- Fix: {}\n- Source: `{}`\n",
        kinds.join(", "),
        hazard.severity.name(),
        hazard.message,
        wording::conditions(&hazard.when),
        hazard.fix,
        hazard.source
    )
}

fn kinds(catalog: &Catalog) -> String {
    let quoted =
        |names: &[&str]| Vec::from_iter(names.iter().map(|it| format!("`{it}`"))).join(", ");
    let supported = kinds::supported(catalog);
    let rows = supported.iter().map(|row| {
        let version = row.api_version.rsplit('/').next().unwrap_or_default();
        let why = row.unobserved.as_ref().map(|why| format!(": {why}")).unwrap_or_default();
        let evidence = format!("`{}`{why}", row.evidence.name());
        [row.kind, version, row.controller, &evidence, &quoted(&row.types)]
            .map(str::to_owned)
            .to_vec()
    });
    let has_reason =
        |row: &kinds::Unsupported| catalog.index.types[row.terraform_type].reason.is_some();
    let (explained, kindless): (Vec<_>, Vec<_>) =
        kinds::unsupported(catalog).into_iter().partition(has_reason);
    let refusals = explained
        .iter()
        .chain(kindless.iter().filter(|row| row.alternative.is_some()))
        .map(|row| {
            vec![
                quoted(&[row.terraform_type]),
                row.reason.clone(),
                row.alternative.unwrap_or_default().to_owned(),
            ]
        });
    format!(
        "# Kinds\n\nFor Config Connector {}, the catalog has {}. `tf2kcc kinds` prints these lists, and \
        `tf2kcc explain` says more of a kind, a type or a field.\n\n\
        [probes.md](probes.md#evidence) says what the evidence means. An `unread` kind is converted too, \
        but its verdict is at best `review`.\n\n\
        ## Supported\n\n{}\n## Unsupported\n\nThese stay with Terraform. So do {} types for which Config \
        Connector has no kind; `tf2kcc kinds --unsupported` lists them.\n\n{}",
        catalog.index.kcc_version,
        kinds::summary(&supported),
        table(&["Kind", "Version", "Controller", "Evidence", "Terraform types"], rows),
        kindless.iter().filter(|row| row.alternative.is_none()).count(),
        table(&["Terraform type", "Why", "Instead"], refusals),
    )
}
