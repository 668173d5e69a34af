//! One object's findings, each with its place in a file.

use super::existing::{Placed, locate};
use crate::estate::Subject;
use crate::model::finding::Finding;
use crate::model::report::ObjectSummary;
use crate::verify::{Checked, Verifier, codes};

/// What verification made of one subject.
#[derive(Default)]
pub struct Verified {
    /// None if no object names it.
    pub object: Option<ObjectSummary>,
    pub findings: Vec<Finding>,
    /// As field, name and key.
    pub secrets: Vec<[String; 3]>,
}

impl Verified {
    pub fn without_object() -> Self {
        Self {
            findings: vec![Finding::new(
                codes::NO_MANIFEST,
                "No object in the folder names this resource.",
            )],
            ..Self::default()
        }
    }

    pub fn new(
        checked: Checked,
        object: &crate::manifest::Object,
        text: &str,
        lines: &std::sync::OnceLock<crate::manifest::lines::Lines>,
    ) -> Self {
        let Checked { mut findings, rows, secrets } = checked;
        // A run holds these until it ends, and a finding is large.
        findings.shrink_to_fit();
        let line = locate(&mut findings, object, lines, text);
        let name = object.name();
        let summary = ObjectSummary {
            kind: object.stored_kind().to_owned(),
            name: name.name,
            namespace: name.namespace,
            file: String::new(),
            line,
            fields: rows,
        };
        Self { object: Some(summary), findings, secrets }
    }

    /// Verifies an object that is in a file already.
    pub fn of_placed(subject: &Subject, placed: &Placed, verifier: &Verifier) -> Self {
        let mut checked = verifier.check(subject, &placed.object, !placed.file.is_held_back());
        checked.findings.extend(placed.findings.iter().cloned());
        Self::in_file(checked, placed)
    }

    fn in_file(checked: Checked, placed: &Placed) -> Self {
        let mut outcome = Self::new(
            checked,
            &placed.object,
            placed.file.text.as_deref().unwrap_or_default(),
            &placed.file.lines,
        );
        outcome.set_file(&placed.file.path);
        if placed.file.patch.is_some() {
            outcome.point_at_top();
        }
        outcome
    }

    /// For an object of a file that no source is compared with.
    pub fn of_stray(placed: &Placed, findings: Vec<Finding>) -> Self {
        Self::in_file(Checked { findings, ..Checked::default() }, placed)
    }

    /// For a patch, whose lines are not those of the object.
    pub fn point_at_top(&mut self) {
        let locations = self.findings.iter_mut().filter_map(|finding| finding.location.as_mut());
        let lines =
            locations.map(|it| &mut it.line).chain(self.object.as_mut().map(|it| &mut it.line));
        lines.for_each(|line| *line = 1);
    }

    pub fn set_file(&mut self, file: &str) {
        let locations = self.findings.iter_mut().filter_map(|finding| finding.location.as_mut());
        locations
            .map(|location| &mut location.file)
            .chain(self.object.as_mut().map(|object| &mut object.file))
            .for_each(|slot| file.clone_into(slot));
    }
}
