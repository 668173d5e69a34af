//! Cargo keeps the crates apart. This keeps the modules of this one in their order.

use std::collections::BTreeSet;
use std::path::Path;

use regex::Regex;

/// Each may import only those before it.
const ORDER: [&str; 16] = [
    "hint", "digest", "graph", "progress", "files", "model", "state", "secrets", "manifest",
    "estate", "convert", "verify", "output", "plan", "engine", "merge",
];

/// Pairs of a module and one that it names. Tests may use any.
fn imports() -> BTreeSet<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let path = Regex::new(r"\bcrate::(?:(\w+)|\{([^;]*)\};)").unwrap();
    let mut imports = BTreeSet::new();
    for entry in walkdir::WalkDir::new(&root).into_iter().map(Result::unwrap) {
        let file = entry.path().strip_prefix(&root).unwrap().with_extension("");
        let steps: Vec<_> = file.iter().map(|step| step.to_str().unwrap()).collect();
        let is_test = steps.iter().any(|step| ["tests", "testing", "layers"].contains(step));
        if !entry.file_type().is_file() || is_test || steps == ["lib"] {
            continue;
        }
        let text = std::fs::read_to_string(entry.path()).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        // This spelling would hide an import from this test.
        let to_root = "super::".repeat(steps.iter().filter(|step| **step != "mod").count());
        assert!(!code.contains(&to_root), "{} must name it by `crate::`", file.display());
        imports.insert((steps[0].to_owned(), steps[0].to_owned()));
        for (_, [paths]) in path.captures_iter(code).map(|found| found.extract()) {
            let words =
                paths.split(|character: char| !character.is_alphanumeric() && character != ':');
            let modules =
                words.filter_map(|word| word.split(':').next()).filter(|it| ORDER.contains(it));
            imports.extend(modules.map(|module| (steps[0].to_owned(), module.to_owned())));
        }
    }
    imports
}

#[test]
fn no_module_imports_a_later_one() {
    let rank = |module: &str| {
        let rank = ORDER.iter().position(|known| *known == module);
        rank.unwrap_or_else(|| panic!("give `{module}` its place here and in docs/architecture.md"))
    };
    let backwards: Vec<_> =
        imports().into_iter().filter(|(from, to)| rank(to) > rank(from)).collect();
    assert_eq!(backwards, []);
}

#[test]
fn verification_knows_nothing_of_conversion() {
    let imports = imports();
    assert!(imports.contains(&("verify".into(), "estate".into())));
    assert!(!imports.contains(&("verify".into(), "convert".into())));
}
