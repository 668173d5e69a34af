//! The arrows of `docs/architecture.md`, which this reads from that page.

use std::collections::BTreeSet;

use regex::Regex;

#[path = "support/mod.rs"]
mod support;

use support::project_file;
use support::scratch::files_under;

fn page() -> String {
    std::fs::read_to_string(project_file("docs/architecture.md")).unwrap()
}

/// The cells of each row of the table with this heading.
fn table(heading: &str) -> Vec<Vec<String>> {
    let page = page();
    let rows = page.lines().skip_while(|line| !line.starts_with(heading)).skip(2);
    let cells = |row: &str| row.split('|').skip(1).map(|it| it.trim().replace('`', "")).collect();
    rows.take_while(|line| line.starts_with('|')).map(cells).collect()
}

fn dependencies(name: &str) -> Vec<String> {
    let manifest = std::fs::read_to_string(project_file(&format!("crates/{name}/Cargo.toml")));
    let manifest: toml::Table = manifest.unwrap().parse().unwrap();
    manifest["dependencies"].as_table().unwrap().keys().cloned().collect()
}

#[test]
fn each_crate_uses_exactly_those_that_the_page_names() {
    let rows = table("| Crate |");
    assert_eq!(rows.len(), project_file("crates").read_dir().unwrap().count());
    for (position, row) in rows.iter().enumerate() {
        let all = dependencies(&row[0]);
        let used = BTreeSet::from_iter(all.iter().filter_map(|it| it.strip_prefix("tf2kcc-")));
        assert_eq!(used, row[1].split(", ").filter(|it| !it.is_empty()).collect(), "{}", row[0]);
        assert!(used.iter().all(|it| rows[..position].iter().any(|row| row[0] == *it)));
        assert!(!all.contains(&"clap".into()), "only src/ parses flags");
    }
}

#[test]
fn the_core_reaches_no_network() {
    for name in ["reqwest", "kube", "tokio", "hyper"] {
        assert!(!dependencies("core").contains(&name.into()), "{name}");
    }
}

/// Pairs of a module of the core and one that it names. Tests may use any.
fn imports(modules: &[String]) -> BTreeSet<(String, String)> {
    let path = Regex::new(r"\bcrate::(?:(\w+)|\{([^;]*)\};)").unwrap();
    let is_code = |name: &str| !["tests", "tests.rs", "testing.rs", "lib.rs"].contains(&name);
    let mut imports = BTreeSet::new();
    for (file, text) in files_under(&project_file("crates/core/src"), is_code) {
        let steps = Vec::from_iter(file.trim_end_matches(".rs").split('/'));
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        // This spelling would hide an import from this test.
        let to_root = "super::".repeat(steps.iter().filter(|step| **step != "mod").count());
        assert!(!code.contains(&to_root), "{file} must name it by `crate::`");
        imports.insert((steps[0].to_owned(), steps[0].to_owned()));
        for (_, [paths]) in path.captures_iter(code).map(|found| found.extract()) {
            let words = paths.split(|it: char| !it.is_alphanumeric() && it != ':');
            let named = words
                .filter_map(|word| modules.iter().find(|it| word.split(':').next() == Some(it)));
            imports.extend(named.map(|module| (steps[0].to_owned(), module.clone())));
        }
    }
    imports
}

#[test]
fn no_module_of_the_core_imports_a_later_one() {
    let rows = table("| Module |");
    let order = Vec::from_iter(rows.iter().flat_map(|row| row[0].split(", ").map(String::from)));
    let rank = |module: &str| {
        let rank = order.iter().position(|known| known == module);
        rank.unwrap_or_else(|| panic!("give `{module}` its place in docs/architecture.md"))
    };
    let imports = imports(&order);
    let upward = Vec::from_iter(imports.iter().filter(|(from, to)| rank(to) > rank(from)));
    assert!(upward.is_empty(), "{upward:?}");
    // The proof must not share the converter's mistakes.
    assert!(imports.contains(&("verify".into(), "estate".into())));
    assert!(!imports.contains(&("verify".into(), "convert".into())));
}
