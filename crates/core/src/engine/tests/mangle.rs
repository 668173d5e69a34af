//! Damaged sources and manifests: nothing panics, and one bad resource never stops the others.

use proptest::prelude::{Rng, RngExt as _};
use rayon::prelude::*;
use serde_json::{Value, json};
use tf2kcc_catalog::Catalog;

use super::{own_states, run, seeded, source_of};
use crate::engine::{Job, verify};
use crate::manifest::read;
use crate::model::finding::Verdict;
use crate::model::settings::Settings;
use crate::model::source::{Resource, Source};
use crate::output::folder::{File, Folder};
use crate::state;

fn odd_value(rng: &mut impl Rng) -> Value {
    let values = [
        Value::Null,
        json!(""),
        json!("/"),
        json!("../../é{x}\0"),
        json!(u64::MAX),
        json!(-1e308),
        json!(true),
        json!([]),
        json!([null]),
        json!([[{}], 1]),
        json!({}),
        json!({"name": 1}),
    ];
    values[rng.random_range(0..values.len())].clone()
}

/// Replaces, drops or doubles about one value in so many.
fn mangle(value: &mut Value, one_in: u32, rng: &mut impl Rng) {
    match value {
        _ if rng.random_ratio(1, one_in) => *value = odd_value(rng),
        Value::Array(items) => {
            if rng.random_ratio(1, one_in) {
                items.extend(items.clone());
            }
            items.iter_mut().for_each(|item| mangle(item, one_in, rng));
        }
        Value::Object(members) => {
            members.retain(|_, _| !rng.random_ratio(1, one_in));
            members.values_mut().for_each(|member| mangle(member, one_in, rng));
        }
        _ => {}
    }
}

fn sound_topic() -> Resource {
    let attributes =
        json!({"id": "projects/sound/topics/sound", "name": "sound", "project": "sound"});
    Resource {
        address: "google_pubsub_topic.sound".to_owned(),
        terraform_type: "google_pubsub_topic".to_owned(),
        attributes: attributes.as_object().unwrap().clone(),
        ..Resource::default()
    }
}

#[test]
fn damaged_attributes_of_any_kind_stay_local() {
    let catalog = Catalog::load(None);
    let samples = catalog.all_mappings().map(|mapping| source_of(mapping, &catalog, 1));
    let sources: Vec<Source> = samples.chain((0..5).flat_map(|_| own_states())).collect();
    sources.into_par_iter().enumerate().for_each(|(case, mut source)| {
        let mut rng = seeded(&format!("attributes {case}"));
        source
            .resources
            .iter_mut()
            .flat_map(|resource| resource.attributes.values_mut())
            .for_each(|value| mangle(value, 5, &mut rng));
        source.resources.push(sound_topic());
        let count = source.resources.len();
        let migration = run(vec![source], &catalog);
        assert_eq!(migration.report.resources.len(), count);
        assert_eq!(migration.report.resources[count - 1].verdict, Verdict::Equal);
        assert!(migration.changes.write.keys().all(|path| {
            path.chars()
                .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "/-.+_".contains(c))
                && !path.contains("..")
        }));
    });
}

#[test]
fn a_damaged_state_is_read_or_refused_with_a_hint() {
    let catalog = Catalog::load(None);
    let state: Value =
        serde_json::from_str(include_str!("../../../../../examples/acme/terraform.tfstate"))
            .unwrap();
    let is_read = |case: u32| {
        let mut state = state.clone();
        mangle(&mut state, 300, &mut seeded(&format!("state {case}")));
        let parsed = state::parse("mangled", state.to_string().as_bytes());
        parsed
            .map(|source| run(vec![source], &catalog))
            .inspect_err(|error| assert!(error.is::<crate::hint::Hinted>(), "{error:#}"))
            .is_ok()
    };
    let read = (0..60).into_par_iter().filter(|case| is_read(*case)).count();
    assert!((1..60).contains(&read), "{read} of 60 were read");
}

#[test]
fn damaged_manifests_stay_local() {
    let catalog = Catalog::load(None);
    let settings = Settings { side_by_side: true, ..Settings::new(catalog.kcc_version()) };
    let cases: Vec<Source> = (0..5).flat_map(|_| own_states()).collect();
    cases.into_par_iter().enumerate().for_each(|(case, mut source)| {
        let mut rng = seeded(&format!("manifests {case}"));
        source.resources.insert(0, sound_topic());
        let changes = run(vec![source.clone()], &catalog).changes;
        let damage = |(path, text): (String, String)| {
            let mut object = read::objects(&text).unwrap().remove(0).json;
            if !path.ends_with("pubsubtopic-sound.yaml") {
                mangle(&mut object, 8, &mut rng);
            }
            File::new(path, Ok(object.to_string()))
        };
        let mut folder = Folder::default();
        (folder.files, folder.ledger) =
            (changes.write.into_iter().map(damage).collect(), changes.ledger);
        let report = verify(
            vec![source],
            Job { catalog: &catalog, settings: &settings, folder: &folder },
            Default::default(),
        );
        assert_eq!(report.resources[0].verdict, Verdict::Equal);
    });
}
