//! `--include` and `--exclude`.

use std::str::FromStr;

use tf2kcc_catalog::Catalog;
use wildmatch::WildMatch;

/// What a filter is asked about.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub source: &'a str,
    pub address: &'a str,
    pub terraform_type: &'a str,
    pub kind: &'a str,
}

impl<'a> Candidate<'a> {
    pub fn new(
        source: &'a str,
        address: &'a str,
        terraform_type: &'a str,
        catalog: &'a Catalog,
    ) -> Self {
        // A part of another resource ends up in an object of that one's kind.
        let own = catalog.entry(terraform_type);
        let entry = own.and_then(|own| catalog.entry(&own.fold.as_ref()?.into)).or(own);
        let kind = entry.and_then(|entry| entry.kind.as_deref()).unwrap_or_default();
        Self { source, address, terraform_type, kind }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub include: Vec<Selector>,
    pub exclude: Vec<Selector>,
}

impl Filter {
    pub fn selects(&self, candidate: Candidate) -> bool {
        let is_included = self.include.is_empty()
            || self.include.iter().any(|selector| selector.matches(candidate));
        is_included && !self.excludes(candidate)
    }

    pub fn excludes(&self, candidate: Candidate) -> bool {
        self.exclude.iter().any(|selector| selector.matches(candidate))
    }
}

/// `[source|address|module|type|kind]:PATTERN`. A bare pattern may match any but the source.
#[derive(Clone, Debug, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Selector {
    part: Option<SelectorPart>,
    pattern: WildMatch,
    pattern_in_any_case: WildMatch,
}

#[derive(Clone, Copy, Debug)]
enum SelectorPart {
    Source,
    Address,
    Module,
    Type,
    Kind,
}

impl Selector {
    pub fn matches(&self, candidate: Candidate) -> bool {
        let matches = |part| match part {
            SelectorPart::Source => self.pattern.matches(candidate.source),
            SelectorPart::Address | SelectorPart::Module => self.matches_address(candidate.address),
            SelectorPart::Type => self.pattern_in_any_case.matches(candidate.terraform_type),
            SelectorPart::Kind => self.pattern_in_any_case.matches(candidate.kind),
        };
        self.part.map_or_else(
            || {
                [SelectorPart::Address, SelectorPart::Type, SelectorPart::Kind]
                    .into_iter()
                    .any(matches)
            },
            matches,
        )
    }

    /// Like Terraform's `-target`, an address covers its instances and a module all that is in it.
    fn matches_address(&self, address: &str) -> bool {
        let ends = address.match_indices(['.', '[']).map(|(end, _)| end).chain([address.len()]);
        let is_step = |start: &&str| start.contains('.') || start.len() == address.len();
        ends.map(|end| &address[..end]).filter(is_step).any(|start| self.pattern.matches(start))
    }
}

impl FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let prefixed = text.split_once([':', '=']).filter(|(prefix, _)| {
            prefix.chars().all(|c| c.is_ascii_alphabetic()) && *prefix != "gs"
        });
        let (part, pattern) =
            match prefixed.map(|(prefix, pattern)| (prefix.to_ascii_lowercase(), pattern)) {
                None => (None, text.to_owned()),
                Some((prefix, pattern)) => match prefix.as_str() {
                    "source" => (Some(SelectorPart::Source), pattern.to_owned()),
                    "address" => (Some(SelectorPart::Address), pattern.to_owned()),
                    "module" => (
                        Some(SelectorPart::Module),
                        format!("module.{}", pattern.trim_start_matches("module.")),
                    ),
                    "type" => (Some(SelectorPart::Type), pattern.to_owned()),
                    "kind" => (Some(SelectorPart::Kind), pattern.to_owned()),
                    _ => {
                        return Err(format!(
                            "`{prefix}` is none of source, address, module, type and kind"
                        ));
                    }
                },
            };
        Ok(Self {
            part,
            pattern_in_any_case: WildMatch::new_case_insensitive(&pattern),
            pattern: WildMatch::new(&pattern),
        })
    }
}

impl TryFrom<String> for Selector {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selectors() {
        let candidate = Candidate {
            source: "prod/terraform.tfstate",
            address: r#"module.net["eu"].google_compute_network.main[0]"#,
            terraform_type: "google_compute_network",
            kind: "ComputeNetwork",
        };
        for (selector, expected) in [
            ("source:prod/*", true),
            ("module:net", true),
            ("module.net", true),
            ("module:ne", false),
            (r#"module:net["us"]"#, false),
            ("address:*.google_compute_network.main", true),
            ("type:google_compute_*", true),
            ("kind:computenetwork", true),
            ("ComputeNetwork", true),
            ("kind:google_compute_network", false),
            ("prod/*", false),
        ] {
            assert_eq!(
                selector.parse::<Selector>().unwrap().matches(candidate),
                expected,
                "{selector}"
            );
        }
        assert!("typo:x".parse::<Selector>().is_err());
    }
}
