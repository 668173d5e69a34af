//! Gives objects valid Kubernetes names that never collide, whatever the order of the sources.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use tf2kcc_catalog::value::last_segment;

use crate::estate::{Subject, identity};
use crate::manifest::names::{MAX_LABEL_LENGTH, is_object_name, slug};
use crate::model::name::Name;
use crate::model::settings::{Naming, Settings};

const DIGEST_DIGITS: usize = 8;

pub fn namespace(project: Option<&str>, settings: &Settings) -> Option<String> {
    let namespaces = &settings.namespaces;
    let of_project = |project: &str| {
        let own_name = || namespaces.per_project.then(|| slug(project, MAX_LABEL_LENGTH));
        namespaces.projects.get(project).cloned().or_else(own_name)
    };
    project.and_then(of_project).or_else(|| namespaces.default.clone())
}

/// The name that an object gets unless another wants it too.
pub fn preferred(subject: &Subject, address: &str, settings: &Settings) -> String {
    let scope = subject.values.scope();
    // Where the name reaches GCP, no other will do.
    let exact = subject
        .mapping
        .object_name
        .as_ref()
        .and_then(|field| field.read(scope)?.as_str().map(str::to_owned));
    if let Some(exact) = exact.filter(|exact| is_object_name(exact)) {
        return exact;
    }
    let own = scope
        .first(&subject.mapping.name_from)
        .unwrap_or_else(|| last_segment(&subject.values.id).to_owned());
    let is_telling =
        |name: &String| name.contains(|c: char| c.is_ascii_alphabetic()) && !name.contains('\0');
    let by_resource = Some(own)
        .filter(|own| (settings.naming == Naming::Resource || subject.live) && is_telling(own));
    let words = by_resource.unwrap_or_else(|| of_address(address, subject.live));
    let name = slug(&format!("{}{words}", settings.name_prefix), MAX_LABEL_LENGTH);
    if name.is_empty() { subject.mapping.kind.to_lowercase() } else { name }
}

fn of_address(address: &str, live: bool) -> String {
    if live {
        return last_segment(address).to_owned();
    }
    let words = address.split('.').filter(|word| *word != "module" && !word.starts_with("google_"));
    words.collect::<Vec<_>>().join("-")
}

/// Settles the wishes of new objects. `taken` holds the kinds and names that are in use.
pub fn assign<'a>(
    wishes: &[(&'a Subject, Name)],
    taken: impl Iterator<Item = (&'a str, Name)>,
) -> Vec<Name> {
    let mut by_kind: HashMap<&str, (Vec<usize>, HashSet<Name>)> = HashMap::default();
    for (position, (subject, _)) in wishes.iter().enumerate() {
        by_kind.entry(&subject.mapping.kind).or_default().0.push(position);
    }
    taken.for_each(|(kind, name)| _ = by_kind.entry(kind).or_default().1.insert(name));
    let settle = |(_, (positions, taken))| assign_in_kind(wishes, positions, taken);
    let settled: Vec<_> = by_kind.into_par_iter().map(settle).collect();
    let mut names = vec![Name::default(); wishes.len()];
    settled.into_iter().flatten().for_each(|(position, name)| names[position] = name);
    names
}

fn assign_in_kind(
    wishes: &[(&Subject, Name)],
    positions: Vec<usize>,
    mut taken: HashSet<Name>,
) -> Vec<(usize, Name)> {
    let mut rivals: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for position in positions {
        let wish = &wishes[position].1;
        rivals.entry((&wish.namespace, &wish.name)).or_default().push(position);
    }
    let mut names = Vec::new();
    // Those who have no rival go first, so that no suffixed name takes theirs.
    let (alone, contested): (Vec<_>, Vec<_>) =
        rivals.into_values().partition(|group| group.len() == 1);
    for mut group in alone.into_iter().chain(contested) {
        group.sort_by_key(|position| &wishes[*position].0.identity);
        let shared = shared_parts(group.iter().map(|position| wishes[*position].0));
        for &position in &group {
            let (subject, wish) = &wishes[position];
            let may_keep = group.len() == 1 || subject.mapping.object_name.is_some();
            let candidates = may_keep.then(|| wish.name.clone()).into_iter().chain(alternatives(
                subject,
                &wish.name,
                shared.as_ref(),
            ));
            let mut named = candidates.map(|name| Name { namespace: wish.namespace.clone(), name });
            names.push((
                position,
                named.find(|name| taken.insert(name.clone())).unwrap_or_default(),
            ));
        }
    }
    names
}

/// The parts of their identities that do not tell rivals apart; none if there is no rival to compare.
fn shared_parts<'a>(
    mut group: impl ExactSizeIterator<Item = &'a Subject<'a>>,
) -> Option<HashSet<&'a str>> {
    let parts = |subject: &'a Subject| identity::parts(&subject.identity).collect::<HashSet<_>>();
    let first = group.next().filter(|_| group.len() > 0).map(parts)?;
    Some(group.fold(first, |shared, subject| &shared & &parts(subject)))
}

/// First the name with what sets the resource apart, such as its project; then with ever longer digests.
fn alternatives(
    subject: &Subject,
    wish: &str,
    shared: Option<&HashSet<&str>>,
) -> impl Iterator<Item = String> {
    let distinct = shared.map(|shared| {
        identity::parts(&subject.identity).filter(|part| !shared.contains(part)).map(last_segment)
    });
    let suffix = distinct
        .map(|parts| slug(&parts.collect::<Vec<_>>().join("-"), usize::MAX))
        .unwrap_or_default();
    let telling = Some(format!("{wish}-{suffix}")).filter(|name| {
        !suffix.is_empty() && !wish.contains(&suffix) && name.len() <= MAX_LABEL_LENGTH
    });
    let with_digest = move |digits| {
        format!(
            "{}-{}",
            slug(wish, MAX_LABEL_LENGTH - digits - 1),
            crate::digest::hex(&subject.identity, digits)
        )
    };
    telling.into_iter().chain((DIGEST_DIGITS..MAX_LABEL_LENGTH - 2).map(with_digest))
}
