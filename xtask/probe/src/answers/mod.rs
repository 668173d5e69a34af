//! Makes the probes of a type: answers of its API that nobody recorded.

mod bindings;
mod cover;
mod grants;
mod outline;
mod place;
mod stand_in;
mod values;

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::evidence::ApiSettings;
use tf2kcc_catalog::model::{Api, Mapping};
use tf2kcc_gcp::call::ApiCall;

use crate::hints::{self, Hints, TypeHints};
use crate::number;
use crate::sources::discovery::{DescribedRead, DiscoveryFolder};
use crate::sources::protos::ProtoFolders;
use crate::sources::provider::{ProviderSchemas, ProviderSource};
pub use bindings::without_tests;
use bindings::{Bindings, folded};
use cover::{Choice, Coverer};
use outline::{OutlinePart, Outliner, Tier};
use place::ProbePlace;
use upstream::discovery::ApiSchema;
use values::Filler;
pub use values::has;

/// Each tier's name, and how many probes it may take.
const TIERS: [(Tier, &str, usize); 3] =
    [(Tier::Full, "full", 10), (Tier::Beta, "beta", 2), (Tier::Rest, "rest", 2)];

/// One made-up resource.
#[derive(Clone, Serialize, Deserialize)]
pub struct Probe {
    pub kind: String,
    pub mapping: String,
    pub name: String,
    /// It is in each of its names, and in no other probe's.
    pub number: String,
    /// What `--resource` takes. None for a grant.
    pub full_name: Option<String>,
    pub resource: Value,
    /// The key of the read that gives the resource.
    pub key: String,
    /// By key, that one and those of the other reads that it needs.
    pub answers: BTreeMap<String, Value>,
    /// Globs of the paths that the server keeps although a write leaves them out.
    pub owned: Vec<String>,
    pub import: ImportPlan,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ImportPlan {
    pub terraform_type: String,
    /// The IDs to try.
    pub ids: Vec<String>,
    /// The attributes that say where it is, for a type that no ID imports.
    pub seed: Map<String, Value>,
    /// What a state has from its configuration alone.
    pub configured: Map<String, Value>,
}

pub struct TypeProbes {
    pub probes: Vec<Probe>,
    /// How many fields that the kind can express are in no probe.
    pub uncovered: usize,
    /// Of the discovery document.
    pub revision: String,
    /// The API's settings that no attribute holds. None if the API publishes no schema.
    pub unknown: Option<ApiSettings>,
}

/// A type, and its probes or why it has none.
pub type Made<'a> = (&'a Mapping, Result<TypeProbes>);

/// A call's key, with the parameter that names a part of a policy.
pub fn key(call: &tf2kcc_gcp::call::ApiCall) -> String {
    let part = ["priority", "name"].iter().find_map(|name| call.parameter(name));
    match part.filter(|_| call.resource_and_verb().1.is_some()) {
        Some(part) => format!("{}/{part}", call.key()),
        None => call.key(),
    }
}

pub struct ProbeMaker<'a> {
    pub catalog: &'a Catalog,
    pub hints: Hints,
    pub discovery: DiscoveryFolder,
    pub protos: ProtoFolders,
    pub schemas: &'a ProviderSchemas,
    pub source: ProviderSource,
}

impl ProbeMaker<'_> {
    /// The error says why the type can have none.
    pub fn make(&self, mapping: &Mapping) -> Result<TypeProbes> {
        let hints = &self.hints.of(mapping);
        if let Some(reason) = &hints.skip {
            bail!("{reason}");
        }
        let api = mapping.api.as_ref().context("the catalog has no REST read for it")?;
        let probed = ProbedType { maker: self, mapping, api, hints };
        if api.is_policy { probed.grants() } else { probed.resources() }
    }
}

struct ProbedType<'a> {
    maker: &'a ProbeMaker<'a>,
    mapping: &'a Mapping,
    api: &'a Api,
    hints: &'a TypeHints,
}

impl ProbedType<'_> {
    fn place(&self, probe: &str) -> Result<(ProbePlace, ApiCall)> {
        let number = number::of(&self.mapping.name, probe);
        let mut place = ProbePlace::new(self.mapping, self.api, self.hints, &number, "it");
        let read = place.read(&self.api.url)?;
        let link = read
            .address()
            .replace("compute.googleapis.com/compute/beta", "www.googleapis.com/compute/v1");
        place.set("link", &link);
        Ok((place, read))
    }

    fn grants(&self) -> Result<TypeProbes> {
        let mut probes = Vec::new();
        for (name, suffix, policy, own) in grants::policies(self.mapping.kind == "IAMAuditConfig") {
            let (place, read) = self.place(name)?;
            let mut probe = self.probe(name, &place, &read, policy);
            let words =
                [&own["role"], &own["member"], &own["condition"][0]["title"], &own["service"]];
            let words: Vec<&str> = words.into_iter().filter_map(Value::as_str).collect();
            let targets = [place.path(), place.variable("id")].map(str::to_owned);
            let targets = self.hints.import.iter().map(|id| place.fill(id)).chain(targets);
            probe.import.ids =
                targets.map(|target| format!("{target} {}", words.join(" "))).collect();
            probe.import.terraform_type.push_str(suffix);
            probe.import.seed.extend(own.as_object().cloned().unwrap_or_default());
            probe.full_name = None;
            probes.push(probe);
        }
        Ok(TypeProbes { probes, uncovered: 0, revision: String::new(), unknown: None })
    }

    fn resources(&self) -> Result<TypeProbes> {
        let (place, read) = self.place("least")?;
        let described = match &self.hints.schema {
            Some(url) => self.maker.discovery.describe(&place.read(url)?),
            None => self.maker.discovery.describe(&read),
        };
        let key = read.key();
        let service = key.split('/').next().unwrap_or_default();
        let schema = self.maker.schemas.of_type(&self.mapping.name);
        let is_documented = described.is_some();
        let described = described.unwrap_or_else(|| DescribedRead {
            document: Default::default(),
            response: stand_in::schema(&self.mapping.attributes, schema.as_ref(), ""),
            has_full_names: true,
        });
        let resource = if is_documented { self.narrowed(&described)? } else { &described.response };
        let bindings = Bindings::of(self.mapping, schema.as_ref());
        let constraints = self.maker.source.constraints(&self.mapping.name);
        let paths =
            |group: &Vec<String>| group.iter().filter_map(|it| bindings.path_of(it)).collect();
        let mut outliner = Outliner {
            document: &described.document,
            bindings: &bindings,
            hints: self.hints,
            oneofs: &self.maker.protos.oneofs(service),
            exclusive: constraints.at_most_one.iter().map(paths).collect(),
            outputs: self.hints.owned.clone(),
        };
        let parts = outliner.outline(resource);
        let mut exclusive = std::mem::take(&mut outliner.exclusive);
        exclusive.extend(self.hinted_groups(&parts));
        exclusive.retain(|group| group.len() > 1);
        let needed: Vec<Vec<String>> = constraints.at_least_one.iter().map(paths).collect();
        let coverer = Coverer { parts: &parts, exclusive: &exclusive, needed: &needed };

        let variants = self.hints.variants.keys().map(String::as_str);
        let mut choices: Vec<(String, Choice)> = ["least"]
            .into_iter()
            .chain(variants)
            .map(|name| (name.into(), coverer.least()))
            .collect();
        let mut uncovered = 0;
        for (tier, name, most) in TIERS {
            let most = if self.hints.resource.is_some() { 0 } else { most };
            let (answers, left) = coverer.cover(tier, most);
            choices.extend((1..).map(|count| format!("{name}-{count}")).zip(answers));
            uncovered += if tier == Tier::Rest || most == 0 { 0 } else { left };
        }
        let probe = |(name, chosen): &(String, Choice)| {
            let (place, read) = self.place(name)?;
            let filler = Filler {
                catalog: self.maker.catalog,
                all_hints: &self.maker.hints,
                hints: self.hints,
                place: &place,
                service,
                has_full_names: described.has_full_names,
                varied: TIERS.iter().find(|(_, tier, _)| name.starts_with(tier)).map(|it| it.0),
            };
            let resource = self.amended(filler.object(&parts, chosen), name, &place);
            Ok(Probe {
                owned: outliner.outputs.clone(),
                ..self.probe(name, &place, &read, resource)
            })
        };
        let probes = choices.iter().map(probe).collect::<Result<_>>()?;
        let unknown = is_documented.then(|| self.unknown_settings(&parts, &bindings));
        Ok(TypeProbes { probes, uncovered, revision: described.document.revision.clone(), unknown })
    }

    fn unknown_settings(&self, parts: &[OutlinePart], bindings: &Bindings) -> ApiSettings {
        let rules = [&self.maker.catalog.index.api_ignored, &self.api.ignored];
        let mut paths = ApiSettings::new();
        cover::visit(parts, &mut |part| {
            let steps = Vec::from_iter(part.path.split('.'));
            let is_no_setting = (1..=steps.len()).any(|length| {
                rules.iter().any(|it| tf2kcc_gcp::is_listed(it, &steps[..length], &Value::Null))
            });
            if part.is_unknown && !is_no_setting && !hints::lists(&self.hints.owned, &part.path) {
                paths.insert(part.path.clone(), bindings.block_around(&part.folded));
            }
        });
        paths
    }

    /// The schema of the resource, where the answer holds several.
    fn narrowed<'d>(&self, described: &'d DescribedRead) -> Result<&'d ApiSchema> {
        let within = self.api.within.as_deref().filter(|_| self.hints.schema.is_none());
        let path = without_tests(within.unwrap_or_default());
        let mut steps = path.split('.').filter(|step| !step.is_empty());
        let found = steps.try_fold(&described.response, |schema, step| {
            let member = described.document.resolve(schema).properties.get(step)?;
            Some(member.items.as_deref().unwrap_or(member))
        });
        found.with_context(|| format!("its discovery document has no {path}"))
    }

    /// A hint's group is one of globs, and whatever one of them matches excludes the others' matches.
    fn hinted_groups(&self, parts: &[OutlinePart]) -> Vec<Vec<String>> {
        let mut pairs = Vec::new();
        for group in &self.hints.apart {
            let mut matches = Vec::new();
            cover::visit(parts, &mut |part| {
                let side =
                    group.iter().position(|it| it.split('|').any(|it| hints::fits(it, &part.path)));
                matches.extend(side.map(|side| (side, folded(&part.path))));
            });
            for (side, path) in &matches {
                let rivals = matches.iter().filter(|(other, _)| other > side);
                pairs.extend(rivals.map(|(_, rival)| vec![path.clone(), rival.clone()]));
            }
        }
        pairs
    }

    fn amended(&self, mut resource: Value, probe: &str, place: &ProbePlace) -> Value {
        let put_all = |resource: &mut Value, changes: &hints::ValuesByPath| {
            for (path, value) in changes {
                values::put(resource, path, &place.fill_all(value));
            }
        };
        if let Some(whole) = &self.hints.resource {
            resource = place.fill_all(whole);
        }
        for (test, changes) in &self.hints.with {
            if test == "*" || has(&resource, test) {
                put_all(&mut resource, changes);
            }
        }
        self.hints.variants.get(probe).inspect(|changes| put_all(&mut resource, changes));
        resource
    }

    fn probe(&self, name: &str, place: &ProbePlace, read: &ApiCall, resource: Value) -> Probe {
        let key = self::key(read);
        let mut answers = BTreeMap::from([(key.clone(), self.wrapped(&resource, place))]);
        for also in self.api.also.values().filter_map(|url| place.read(url).ok()) {
            answers.insert(self::key(&also), json!({}));
        }
        for (key, answer) in &self.hints.answers {
            let text = place.fill_all(answer).to_string().replace("\"$\"", &resource.to_string());
            answers.insert(place.fill(key), serde_json::from_str(&text).unwrap_or_default());
        }
        let filled =
            |(name, template): (&String, &String)| Some((name.clone(), place.render(template)?));
        let named = place.parts.clone().into_iter().chain(self.api.set.iter().filter_map(filled));
        let mut seed: Map<String, Value> =
            named.map(|(name, value)| (name, value.into())).collect();
        let id = seed.entry("id").or_insert(place.path().into()).as_str().unwrap_or_default();
        let ids = match &self.hints.import {
            Some(id) => vec![place.fill(id)],
            None => vec![id.into(), place.path().into(), place.fill("{project} {@}")],
        };
        let configured =
            self.hints.state.iter().map(|(name, it)| (name.clone(), place.fill_all(it)));
        Probe {
            kind: self.mapping.kind.clone(),
            mapping: self.mapping.name.clone(),
            name: name.into(),
            number: place.variable("number").into(),
            full_name: Some(place.full_name.clone()),
            resource,
            key,
            answers,
            owned: Vec::new(),
            import: ImportPlan {
                terraform_type: self.mapping.name.clone(),
                ids,
                seed,
                configured: configured.collect(),
            },
        }
    }

    /// The answer that holds the resource.
    fn wrapped(&self, resource: &Value, place: &ProbePlace) -> Value {
        let Some(within) = &self.api.within else { return resource.clone() };
        let link = place.variable("link");
        let mut answer = json!({"name": link.rsplit('/').next(), "selfLink": link});
        let held = if within.ends_with(']') { json!([resource]) } else { resource.clone() };
        values::put(&mut answer, &without_tests(within), &held);
        answer
    }
}
