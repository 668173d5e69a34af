//! Both kinds of error on the model-labelled cases in `fixtures/secrets`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use regex::{Captures, Regex};
use sha2::{Digest, Sha256};

use super::scan;
use super::walk::Surroundings;

/// Values are made here, so that the repository holds nothing that a scanner would take for a leak.
fn expand(template: &str, placeholder: &Regex) -> String {
    let fill = |found: &Captures| {
        let alphabet: Vec<char> = match &found[1] {
            "base64" => return STANDARD.encode(&found[2]),
            "alnum" => ('a'..='z').chain('A'..='Z').chain('0'..='9').collect(),
            "letters" => ('a'..='z').chain('A'..='Z').collect(),
            "lower" => ('a'..='z').chain('0'..='9').collect(),
            "symbols" => ('a'..='z').chain('A'..='Z').chain("0123456789!#$%&*?@".chars()).collect(),
            "b64" => ('a'..='z').chain('A'..='Z').chain("0123456789+/".chars()).collect(),
            "upper" => ('A'..='Z').chain('2'..='7').collect(),
            "hex" => ('a'..='f').chain('0'..='9').collect(),
            _ => ('0'..='9').collect(),
        };
        let pick = |position: usize| {
            let seed = format!("{template} {} {position}", found.get_match().start());
            alphabet[usize::from(Sha256::digest(seed)[0]) % alphabet.len()]
        };
        (0..found[2].parse().unwrap()).map(pick).collect()
    };
    placeholder.replace_all(&template.replace(r"\n", "\n"), fill).into_owned()
}

/// The cases with a label, and those of them that are misjudged.
fn errors<'a>(cases: &'a str, label: &str) -> (usize, Vec<&'a str>) {
    let placeholder = Regex::new(r"(?s)<<(\w+) (.*?)>>").unwrap();
    let labelled = cases.lines().filter_map(|line| line.strip_prefix(label)?.strip_prefix('\t'));
    let is_misjudged = |case: &&str| {
        let (key, template) = case.split_once('\t').unwrap();
        let (value, here) = (expand(template, &placeholder), Surroundings::under(key));
        let found = [scan::secrets_in(&value, here.claim()), here.unexplained(&value)].concat();
        found.is_empty() == (label == "secret")
    };
    (labelled.clone().count(), labelled.filter(is_misjudged).collect())
}

/// `expected` is what `docs/secrets.md` states: misses, secrets, false alarms and other values.
#[track_caller]
fn check(file: &str, expected: [usize; 4]) {
    let path = format!("{}/../../fixtures/secrets/{file}", env!("CARGO_MANIFEST_DIR"));
    let cases = std::fs::read_to_string(path).unwrap();
    let ((secrets, missed), (others, imagined)) =
        (errors(&cases, "secret"), errors(&cases, "none"));
    let measured = [missed.len(), secrets, imagined.len(), others];
    assert_eq!(measured, expected, "missed: {missed:#?}\nimagined: {imagined:#?}");
}

#[test]
fn the_cases_that_the_rules_were_tuned_on() {
    check("tuning.tsv", [10, 399, 2, 384]);
}

#[test]
fn the_cases_that_were_held_out() {
    check("held-out.tsv", [3, 46, 3, 46]);
}
