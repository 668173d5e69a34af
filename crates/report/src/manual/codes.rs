//! Every finding code: the engine's own, and those of the catalog's hazards.

use std::collections::BTreeMap;

use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::model::Hazard;
use tf2kcc_core::model::finding::Code;

/// By the step that reports them.
pub const GROUPS: &[(&str, &[&Code])] = &[
    ("Reading a state", tf2kcc_core::state::codes::ALL),
    ("Reading Google Cloud", tf2kcc_core::model::live_codes::ALL),
    ("Selection and ownership", tf2kcc_core::estate::codes::ALL),
    ("States that move on", tf2kcc_core::model::departure::ALL),
    ("Verification", tf2kcc_core::verify::codes::ALL),
    ("Edits", tf2kcc_core::diff::codes::ALL),
    ("Rehearsal", tf2kcc_core::model::rehearsal::codes::ALL),
];

pub fn all() -> impl Iterator<Item = &'static Code> {
    GROUPS.iter().flat_map(|(_, codes)| codes.iter().copied())
}

pub fn find(id: &str) -> Option<&'static Code> {
    all().find(|code| code.id == id)
}

/// One wording of a hazard, and the kinds that have it.
pub struct Case<'a> {
    pub hazard: &'a Hazard,
    pub kinds: Vec<&'a str>,
}

/// By code.
pub fn hazards(catalog: &Catalog) -> BTreeMap<&str, Vec<Case<'_>>> {
    let mut hazards: BTreeMap<&str, Vec<Case>> = BTreeMap::new();
    for mapping in catalog.all_mappings() {
        for hazard in &mapping.hazards {
            let cases = hazards.entry(&hazard.code).or_default();
            match cases.iter_mut().find(|case| case.hazard == hazard) {
                Some(case) if case.kinds.contains(&mapping.kind.as_str()) => {}
                Some(case) => case.kinds.push(&mapping.kind),
                None => cases.push(Case { hazard, kinds: vec![&mapping.kind] }),
            }
        }
    }
    hazards
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_declared_code_is_in_a_group_once() {
        let sources = walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.."));
        let is_rust = |it: &walkdir::DirEntry| it.path().extension().is_some_and(|it| it == "rs");
        let texts = sources
            .into_iter()
            .flatten()
            .filter(is_rust)
            .flat_map(|it| std::fs::read_to_string(it.path()));
        let declaration = regex::Regex::new(r#"= "([a-z-]+)", (?:Note|Review|Blocked),"#).unwrap();
        let text: String = texts.collect();
        let mut declared: Vec<_> =
            declaration.captures_iter(&text).map(|it| it[1].to_owned()).collect();
        let mut listed: Vec<_> = all().map(|code| code.id).collect();
        declared.sort();
        listed.sort();
        listed.dedup();
        assert_eq!(declared, listed, "add the new `codes::ALL` to GROUPS, and use no code twice");
    }
}
