//! The manual says what the program does.

#[path = "support/mod.rs"]
mod support;

use std::collections::BTreeMap;
use std::path::Path;

use regex::Regex;
use support::scratch::files_under;
use support::{Project, Ran, project_file};

/// By their path from the project's root.
fn pages() -> BTreeMap<String, String> {
    let docs = files_under(&project_file("docs"), |name| name.ends_with(".md")).into_iter();
    let top = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md"]
        .map(|it| (it.to_owned(), std::fs::read_to_string(project_file(it)).unwrap()));
    docs.map(|(name, text)| (format!("docs/{name}"), text)).chain(top).collect()
}

/// Each with its language.
fn blocks(page: &str) -> Vec<(&str, &str)> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')).collect()
}

/// `…` stands for any text.
#[track_caller]
fn assert_shows(output: &str, shown: &str) {
    let mut rest = output;
    for part in shown.replace("# …", "…").split('…').map(|part| part.trim_matches('\n')) {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("{part:?} is not in:\n{output}")).1;
    }
}

#[test]
fn every_link_leads_to_its_file_and_heading() {
    let link = Regex::new(r"\]\(([^)#:]*)(?:#([^)]*))?\)").unwrap();
    let anchor = |heading: &str| {
        heading
            .trim_start_matches('#')
            .trim()
            .to_lowercase()
            .replace(|it: char| !it.is_alphanumeric() && !" -_".contains(it), "")
            .replace(' ', "-")
    };
    let mut broken = Vec::new();
    for (name, page) in pages() {
        for found in link.captures_iter(&page) {
            let own = project_file(&name);
            let target = if found[1].is_empty() { own } else { own.with_file_name(&found[1]) };
            let has = |wanted: regex::Match| {
                let text = std::fs::read_to_string(&target).unwrap_or_default();
                text.lines().any(|line| line.starts_with('#') && anchor(line) == wanted.as_str())
            };
            broken.extend(
                (!target.exists() || !found.get(2).is_none_or(has))
                    .then(|| format!("{name}: {}", &found[0])),
            );
        }
    }
    assert_eq!(broken, [""; 0]);
}

#[test]
fn each_page_is_in_one_part_and_users_pages_are_plain() {
    let pages = pages();
    let (for_users, _) = pages["docs/README.md"].split_once("## Internals").unwrap();
    let private = Regex::new(r"(?i)\.\./shared|\b(the ledger|settl(e|es|ed|ing)|mends?|helpers?|telling key|gauges?|founding)\b").unwrap();
    for (path, page) in &pages {
        let Some(name) = path.strip_prefix("docs/").filter(|it| *it != "README.md") else {
            continue;
        };
        assert_eq!(pages["docs/README.md"].matches(&format!("]({name})")).count(), 1, "{name}");
        let is_for_users = for_users.contains(&format!("]({name})")) && name != "glossary.md";
        assert_eq!(
            private.find(page).filter(|_| is_for_users).map(|it| it.as_str()),
            None,
            "{name}"
        );
    }
}

#[cfg(unix)]
#[test]
fn the_tutorial_prints_what_it_shows() {
    let project = Project::of(&[]);
    project.copy("examples/acme", "clone/examples/acme");
    let programs = Path::new(env!("CARGO_BIN_EXE_tf2kcc")).parent().unwrap();
    let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
    let (pages, mut output, mut compared) = (pages(), String::new(), 0);
    for (position, (language, text)) in blocks(&pages["docs/tutorial.md"]).into_iter().enumerate() {
        if language == "text" {
            assert_shows(&output, text);
            compared += 1;
            continue;
        }
        let mut shell = std::process::Command::new("sh");
        shell.args(["-ec", text]).current_dir(project.path(if position == 0 {
            "clone"
        } else {
            "acme"
        }));
        shell.env_clear().env("PATH", &path).env("HOME", project.path(""));
        shell.envs(
            ["GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME", "EMAIL"]
                .map(|name| (name, "test@example.com")),
        );
        let ran = Ran::of(&mut shell);
        assert_eq!(ran.status, i32::from(ran.text.contains("needs a look")), "{text}{}", ran.text);
        output = ran.stdout;
    }
    assert_eq!(compared, 6);
}

#[test]
fn the_readme_shows_real_output_and_the_catalogs_figures() {
    const STATE: &str = "examples/acme/terraform.tfstate";
    const BUCKET: &str = "kcc/manifests/storage/storagebucket-acme-prod-invoices.yaml";
    let (project, pages) = (Project::of(&[]), pages());
    let (readme, shown) = (&pages["README.md"], blocks(&pages["README.md"]));
    let block =
        |language: &str, at: usize| shown.iter().filter(|it| it.0 == language).nth(at).unwrap().1;
    project.copy("examples/acme", "examples/acme");
    assert_shows(
        &project.run(&["migrate", "--state", STATE, "--out", "kcc"]).stdout,
        block("text", 0),
    );
    assert_shows(&project.read(BUCKET), block("yaml", 0));

    project.write("old.yaml", project.read(BUCKET));
    project.replace(BUCKET, "storageClass: STANDARD", "storageClass: NEARLINE");
    project.replace(BUCKET, "  versioning:\n    enabled: true\n", "");
    assert_shows(&project.run(&["diff", "old.yaml", BUCKET]).stdout, block("text", 1));

    let summary = Regex::new(r"(\d+) kinds for .* observed on (\d+) kinds").unwrap();
    let kinds = project.run(&["kinds"]).text;
    let (_, [all, observed]) = summary.captures(&kinds).unwrap().extract();
    assert_shows(readme, &format!("writes {all} Config Connector kinds…adopt {observed} of them"));
    let measured = pages["docs/conformance.md"].clone() + &pages["docs/performance.md"];
    let figures = readme.split_once("## Figures").unwrap().1.split_once("## Limits").unwrap().0;
    for figure in Regex::new(r"[\d.]+(%| s\b| times)").unwrap().find_iter(figures) {
        assert!(measured.contains(figure.as_str()), "{} is on neither page", figure.as_str());
    }
}
