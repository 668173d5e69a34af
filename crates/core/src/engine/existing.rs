//! The objects that a folder already holds, each paired with its cloud resource.

use std::collections::HashMap;

use rayon::prelude::*;

use super::Job;
use crate::estate::Estate;
use crate::manifest::lines::Lines;
use crate::manifest::{Object, grouped, read};
use crate::model::finding::{Finding, Location};
use crate::output::folder::File;
use crate::verify::grouped::check_policy;
use crate::verify::{codes, pairing};

/// Each of a policy's grants repeats its findings.
const MOST_OF_A_POLICY: usize = 5;

pub struct Placed<'a> {
    pub file: &'a File,
    pub object: Object,
    /// What is wrong with it among the other objects.
    pub findings: Vec<Finding>,
}

impl Placed<'_> {
    /// A policy gives its grants, and anything else itself.
    fn taken_apart(mut self) -> Vec<Self> {
        let grants = grouped::grants(&self.object);
        if grants.is_empty() {
            return vec![self];
        }
        self.findings.extend(check_policy(&self.object));
        self.findings.truncate(MOST_OF_A_POLICY);
        let placed = |object| Placed { file: self.file, object, findings: self.findings.clone() };
        grants.into_iter().map(placed).collect()
    }

    /// The one that it is built into.
    pub fn namespace(&self) -> Option<&str> {
        self.object.json["metadata"]["namespace"].as_str().or(self.file.namespace.as_deref())
    }

    /// The same for the grants of one policy.
    pub fn stored_at(&self) -> (&str, usize, Option<usize>) {
        (&self.file.path, self.object.document, self.object.item)
    }
}

#[derive(Default)]
pub struct Existing<'a> {
    /// By identity.
    pub paired: HashMap<String, Placed<'a>>,
    pub unpaired: Vec<Placed<'a>>,
    pub unreadable: Vec<(&'a File, Finding)>,
}

impl<'a> Existing<'a> {
    pub fn read(files: Vec<&'a File>, estate: &Estate, job: Job) -> Self {
        let mut existing = Self::default();
        if files.is_empty() {
            return existing;
        }
        let parsed: Vec<_> = files
            .into_par_iter()
            .map(|file| {
                (
                    file,
                    file.text
                        .as_deref()
                        .map_err(String::clone)
                        .and_then(|text| read::resources(text).map_err(|error| error.to_string())),
                )
            })
            .collect();
        let mut all = Vec::new();
        for (file, objects) in parsed {
            match objects {
                Ok(objects) => all.extend(objects.into_iter().map(|object| Placed {
                    file,
                    object,
                    findings: Vec::new(),
                })),
                Err(cause) => {
                    let location = Some(Location { file: file.path.clone(), line: 1 });
                    existing.unreadable.push((
                        file,
                        Finding {
                            location,
                            ..Finding::new(
                                codes::UNREADABLE_MANIFEST,
                                format!("{}: {cause}", file.path),
                            )
                        },
                    ));
                }
            }
        }
        report_equal_names(&mut all);
        let mut all: Vec<Placed> = all.into_iter().flat_map(Placed::taken_apart).collect();
        let subjects: Vec<_> = estate.subjects.iter().chain(&estate.left_out).collect();
        let objects: Vec<&Object> = all.iter().map(|placed| &placed.object).collect();
        let identities: Vec<Option<String>> =
            pairing::pair(&objects, &subjects, &job.folder.ledger, job.catalog)
                .into_iter()
                .map(|identity| identity.map(str::to_owned))
                .collect();
        report_extra_grants(&mut all, &identities);
        for (placed, identity) in all.into_iter().zip(identities) {
            match identity.map(|identity| existing.paired.entry(identity)) {
                None => existing.unpaired.push(placed),
                Some(std::collections::hash_map::Entry::Vacant(slot)) => drop(slot.insert(placed)),
                Some(std::collections::hash_map::Entry::Occupied(mut first)) => {
                    let message = format!(
                        "{} in {} names the same cloud resource.",
                        placed.object.name().name,
                        placed.file.path
                    );
                    first.get_mut().findings.push(Finding::new(codes::DUPLICATE_OBJECT, message));
                }
            }
        }
        existing
    }
}

/// A policy is applied whole, so a grant that names nothing stops the others.
fn report_extra_grants(all: &mut [Placed], identities: &[Option<String>]) {
    let mut identities = identities.iter();
    for policy in all.chunk_by_mut(|a, b| a.stored_at() == b.stored_at()) {
        let own: Vec<_> = identities.by_ref().take(policy.len()).collect();
        let Some(extra) = own.iter().position(|identity| identity.is_none()) else { continue };
        let Some([binding, member]) = policy[extra].object.grant else { continue };
        let finding = Finding::new(codes::EXTRA_GRANT, "No source has this grant of its policy.")
            .at(format!("spec.bindings[{binding}].members[{member}]"));
        let known = policy.iter_mut().zip(own).filter(|(_, identity)| identity.is_some());
        known.for_each(|(placed, _)| placed.findings.push(finding.clone()));
    }
}

fn report_equal_names(all: &mut [Placed]) {
    let mut first_of = HashMap::new();
    for position in 0..all.len() {
        let object = &all[position].object;
        let namespace = all[position].namespace().map(str::to_owned);
        let key = (object.kind().to_owned(), namespace, object.name().name);
        let first = *first_of.entry(key).or_insert(position);
        for (own, other) in
            [(position, first), (first, position)].into_iter().filter(|_| first != position)
        {
            let message = format!(
                "An object in {} has the same kind and name, and one would replace the other.",
                all[other].file.path
            );
            if all[own].findings.is_empty() {
                all[own]
                    .findings
                    .push(Finding::new(codes::DUPLICATE_OBJECT, message).at("metadata.name"));
            }
        }
    }
}

/// Points findings at their lines, and gives the line where the object starts.
pub fn locate(
    findings: &mut [Finding],
    object: &Object,
    lines: &std::sync::OnceLock<Lines>,
    text: &str,
) -> usize {
    let lines = lines.get_or_init(Lines::default);
    let start = lines.start(text, object);
    for finding in findings {
        let in_manifest = finding
            .field
            .as_deref()
            .filter(|field| field.starts_with("spec.") || field.starts_with("metadata."));
        finding.location = Some(Location {
            file: String::new(),
            line: in_manifest.map_or(start, |field| lines.find(text, object, field)),
        });
    }
    start
}
