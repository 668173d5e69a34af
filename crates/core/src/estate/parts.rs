//! Where Terraform and Config Connector disagree on what is a resource and what is a part of one.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use serde_json::Value;
use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::condition::Circumstances;
use tf2kcc_catalog::model::{Attribute, Fold};
use tf2kcc_catalog::read::Values;
use tf2kcc_catalog::value::{elements, is_blank};

use super::{Member, Standing, Subject, codes};
use crate::model::finding::Finding;
use crate::model::live_codes;
use crate::model::source::{Attributes, Resource};

/// Moves each resource that is an element of another's list into that list, if the owner is
/// migrated too. Gives the positions of the folded members by their owner's.
pub fn fold(members: &mut [Member], catalog: &Catalog) -> HashMap<usize, Vec<usize>> {
    let has_values = |position: &usize| !members[*position].resource.attributes.is_empty();
    let converted = |position: &usize| {
        members[*position].standing == Standing::Converted && has_values(position)
    };
    let fold_of = |position: usize| {
        Some((position, catalog.entry(&members[position].resource.terraform_type)?.fold.as_ref()?))
    };
    // A part that the filters leave out still exists, and a list without it would remove it.
    let parts: Vec<(usize, &Fold)> =
        (0..members.len()).filter(has_values).filter_map(fold_of).collect();
    let owner_types: HashSet<&str> = parts.iter().map(|(_, fold)| fold.into.as_str()).collect();
    let name_of = |position: usize| {
        let resource = &members[position].resource;
        let mapping = catalog.mapping(owner_types.get(resource.terraform_type.as_str())?)?;
        Some((
            (mapping.name.as_str(), Values::new(mapping, resource.attributes.clone().into()).path),
            position,
        ))
    };
    let owners: HashMap<(&str, String), usize> =
        (0..members.len()).filter(converted).filter_map(name_of).collect();

    let mut folded: HashMap<usize, Vec<usize>> = HashMap::default();
    let mut keys: HashMap<usize, HashSet<String>> = HashMap::default();
    for (position, fold) in parts {
        let values = Values {
            attributes: members[position].resource.attributes.clone().into(),
            ..Values::default()
        };
        let Some(&owner) = values
            .scope()
            .render(&fold.owner)
            .and_then(|path| owners.get(&(fold.into.as_str(), path)))
        else {
            continue;
        };
        let is_refreshed = members[owner].resource.refreshed;
        let is_gone = merge(
            &values,
            fold,
            &mut members[owner].resource,
            keys.entry(owner).or_default(),
            catalog,
        );
        if members[position].standing != Standing::Converted {
            let message = format!(
                "{} manages an element of `{}`, and is not migrated with it.",
                members[position].resource.address, fold.list
            );
            members[owner].resource.findings.push(Finding::new(codes::PART_STAYS, message));
            continue;
        }
        let message =
            format!("It is an element of `{}` of {}.", fold.list, members[owner].resource.address);
        let resource = &mut members[position].resource;
        resource.attributes.clear();
        resource.findings.retain(|it| !is_refreshed || it.code != live_codes::NO_LIVE_READ.id);
        if is_gone {
            let message = format!("GCP does not have it in its owner's `{}`.", fold.list);
            resource.findings.push(Finding::new(live_codes::GONE, message));
        }
        resource.findings.push(Finding::new(codes::FOLDED, message));
        folded.entry(owner).or_default().push(position);
    }
    folded
}

/// Adds a part to its owner's list, whose elements' `keys` it keeps. Says whether GCP lacks the part.
fn merge(
    part: &Values,
    fold: &Fold,
    owner: &mut Resource,
    keys: &mut HashSet<String>,
    catalog: &Catalog,
) -> bool {
    let shape = catalog
        .mapping(&fold.into)
        .and_then(|mapping| tf2kcc_catalog::attribute(&mapping.attributes, &fold.list));
    let mut new = elements_of(part, fold, shape.map_or(&[], |list| &list.attributes)).into_iter();
    let list = owner.attributes.entry(&fold.list).or_insert(Value::Null);
    let mut items = if let Value::Array(items) = list.take() { items } else { Vec::new() };
    // The owner's own list has the element already if it was refreshed after that was made.
    if keys.is_empty() {
        keys.extend(items.iter().map(|item| key(item, fold)));
    }
    // A list that comes from GCP is whole: what it lacks is gone.
    let is_gone = owner.refreshed && new.any(|item| !keys.contains(&key(&item, fold)));
    if !owner.refreshed {
        items.extend(new.filter(|item| keys.insert(key(item, fold))));
    }
    *list = items.into();
    is_gone
}

fn elements_of(values: &Values, fold: &Fold, shape: &[Attribute]) -> Vec<Value> {
    let element = |attributes: &Value| {
        let scope = values.scope().within(attributes);
        let unruled = shape.iter().filter(|attribute| !fold.element.contains_key(&attribute.name));
        let same_name = unruled.filter_map(|attribute| {
            Some((attribute.name.clone(), attributes.get(&attribute.name)?.clone()))
        });
        let ruled = fold
            .element
            .iter()
            .filter_map(|(name, templates)| Some((name.clone(), scope.first(templates)?.into())));
        same_name.chain(ruled).collect::<Value>()
    };
    let Some(list) = &fold.each_member_of else { return vec![element(&values.attributes)] };
    let for_member = |member: &Value| {
        let others =
            values.attributes.as_object().into_iter().flatten().filter(|(name, _)| *name != list);
        element(
            &others
                .map(|(name, value)| (name.clone(), value.clone()))
                .chain([("member".to_owned(), member.clone())])
                .collect(),
        )
    };
    values.attributes[list].as_array().into_iter().flatten().map(for_member).collect()
}

fn key(item: &Value, fold: &Fold) -> String {
    let set = fold.key.iter().filter(|name| !is_blank(&item[name.as_str()]));
    set.map(|name| format!("{name}={}", super::subject::sort_key(&item[name])))
        .collect::<String>()
        .to_lowercase()
}

/// Adds a subject for each list element that is a resource of its own, unless one has it already.
pub fn split<'c>(subjects: &mut Vec<Subject<'c>>, catalog: &'c Catalog) {
    let kcc_version = catalog.kcc_version();
    let of_subject = |subject: &Subject<'c>| {
        let split = subject.mapping.split.as_ref()?;
        let (mapping, scope) = (catalog.mapping(&split.into)?, subject.values.scope());
        let circumstances = Circumstances {
            mapping: subject.mapping,
            kcc_version: &kcc_version,
            spec: &Value::Null,
        };
        let part = |element: &Value| {
            let scope = scope.within(element);
            let is_part = circumstances.all_hold(&split.when, scope);
            let mut attributes: Attributes = element.as_object().filter(|_| is_part)?.clone();
            let inherited = split.inherit.iter();
            attributes.extend(
                inherited.filter_map(|(name, it)| Some((name.clone(), scope.render(it)?.into()))),
            );
            Some(Subject::new(mapping, attributes.into(), subject.owners[0], subject.live))
        };
        Some(Vec::from_iter(elements(scope.get(&split.list)?).iter().filter_map(part)))
    };
    let mut parts: Vec<_> = subjects.par_iter().filter_map(of_subject).flatten_iter().collect();
    if !parts.is_empty() {
        let declared: HashSet<&str> =
            subjects.iter().map(|subject| subject.identity.as_str()).collect();
        parts.retain(|part| !declared.contains(part.identity.as_str()));
        subjects.reserve_exact(parts.len());
        subjects.extend(parts);
    }
}
