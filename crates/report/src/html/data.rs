//! What the page's script reads; `script/data.js` has the same types. Values are already text, since
//! JavaScript would round large integers.

use std::borrow::Cow;
use std::collections::HashMap;

use serde::Serialize;
use serde_json::Value;
use tf2kcc_catalog::evidence::Evidence;
use tf2kcc_core::model::finding::Finding;
use tf2kcc_core::model::ledger::Phase;
use tf2kcc_core::model::report::{Entry, FieldRow, NeededSecret, ObjectSummary, Report};

use super::plan::PlanData;
use super::rows;
use crate::progress::{self, Progress};
use crate::text::{self, visible};
use crate::{acceptance, causes};
use tf2kcc_core::model::places::Places;

type Text<'a> = Cow<'a, str>;

#[derive(Serialize)]
pub struct Data<'a> {
    version: &'static str,
    kcc_version: &'a str,
    headline: String,
    sources: Vec<SourceData<'a>>,
    outdated: Vec<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    causes: Vec<CauseData<'a>>,
    resources: Vec<ResourceData<'a>>,
    secrets: Vec<[String; 4]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    plan: Option<PlanData>,
    /// The rows' texts, each once: most repeat in every resource of a kind.
    texts: Vec<String>,
}

#[derive(Serialize)]
struct SourceData<'a> {
    name: Text<'a>,
    notes: Vec<Text<'a>>,
}

#[derive(Serialize)]
struct CauseData<'a> {
    code: &'a str,
    label: &'static str,
    meaning: Option<&'static str>,
}

#[derive(Serialize)]
struct ResourceData<'a> {
    source: Text<'a>,
    address: Text<'a>,
    module: Text<'a>,
    service: &'a str,
    progress: Progress,
    cloud_names: Vec<Text<'a>>,
    phase: Option<Phase>,
    evidence: Option<Evidence>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rehearsal: Option<&'static str>,
    declared_at: Option<String>,
    /// The lines of an `[[accept]]` entry that select it, if it can need one.
    selection: Option<String>,
    objects: Vec<ObjectData<'a>>,
    findings: Vec<Remark<'a>>,
}

#[derive(Serialize)]
struct ObjectData<'a> {
    kind: Text<'a>,
    name: Text<'a>,
    namespace: Option<Text<'a>>,
    file: Option<String>,
    /// Positions in `texts` of the outcome, attribute, its value, field, its value and target.
    rows: Vec<[usize; 6]>,
}

#[derive(Serialize)]
struct Remark<'a> {
    /// A position in `causes`.
    cause: Option<usize>,
    field: Option<Text<'a>>,
    message: Text<'a>,
    /// The fix or, if it is accepted, the reason.
    advice: Text<'a>,
    values: Vec<(&'static str, String)>,
    fingerprint: Option<&'a str>,
    file: Option<String>,
}

impl<'a> Data<'a> {
    pub fn new(report: &'a Report, places: &'a Places) -> Self {
        let causes = causes::group(report);
        let mut builder = DataBuilder { places, causes: &causes, texts: HashMap::new() };
        let mut entries: Vec<&Entry> = report.entries().collect();
        entries.sort_by_key(|entry| Progress::of(entry));
        let resources = entries.into_iter().map(|entry| builder.resource(entry)).collect();
        let mut texts: Vec<_> = builder.texts.into_iter().collect();
        texts.sort_by_key(|(_, position)| *position);
        let sources = report.sources.iter().map(|source| SourceData {
            name: visible(&source.name),
            notes: source.notes.iter().map(|note| visible(note)).collect(),
        });
        let describe = |cause: &causes::Cause<'a>| CauseData {
            code: cause.code,
            label: cause.label(),
            meaning: cause.meaning(),
        };
        Self {
            version: env!("CARGO_PKG_VERSION"),
            kcc_version: &report.kcc_version,
            headline: progress::headline(report.entries()),
            sources: sources.collect(),
            outdated: places.outdated(),
            warnings: text::warnings(report).iter().map(|it| visible(it).into()).collect(),
            causes: causes.iter().map(describe).collect(),
            resources,
            secrets: report.secrets.iter().map(secret).collect(),
            plan: report.plan.as_ref().map(|plan| PlanData::new(report, plan)),
            texts: texts.into_iter().map(|(text, _)| text).collect(),
        }
    }
}

fn secret(secret: &NeededSecret) -> [String; 4] {
    [&secret.full_name(), &secret.key, &secret.address, &secret.field].map(|it| visible(it).into())
}

struct DataBuilder<'b> {
    places: &'b Places,
    causes: &'b [causes::Cause<'b>],
    texts: HashMap<String, usize>,
}

impl DataBuilder<'_> {
    fn resource<'a>(&mut self, entry: &'a Entry) -> ResourceData<'a> {
        ResourceData {
            source: visible(&entry.source),
            address: visible(&entry.address),
            module: visible(&entry.module),
            service: &entry.service,
            progress: Progress::of(entry),
            cloud_names: entry.cloud_names.iter().map(|name| visible(name)).collect(),
            phase: entry.phase,
            evidence: entry.evidence,
            rehearsal: entry.rehearsal.as_ref().map(|it| it.outcome.name()),
            declared_at: entry.declared_at.as_ref().map(ToString::to_string),
            selection: entry
                .findings
                .iter()
                .any(Finding::holds_back)
                .then(|| acceptance::selection(entry).join("\n")),
            objects: entry.objects.iter().map(|object| self.object(entry, object)).collect(),
            findings: entry.findings.iter().map(|finding| self.remark(entry, finding)).collect(),
        }
    }

    fn object<'a>(&mut self, entry: &Entry, object: &'a ObjectSummary) -> ObjectData<'a> {
        ObjectData {
            kind: visible(&object.kind),
            name: visible(&object.name),
            namespace: object.namespace.as_deref().map(visible),
            file: self.places.file(&object.file, object.line).map(|location| location.to_string()),
            rows: rows::of(entry, object)
                .iter()
                .map(|(outcome, row)| self.row(outcome, row))
                .collect(),
        }
    }

    fn row(&mut self, outcome: &str, row: &FieldRow) -> [usize; 6] {
        let value =
            |value: &Option<Value>| value.as_ref().map(Value::to_string).unwrap_or_default();
        let (source, manifest) = (value(&row.source_value), value(&row.manifest_value));
        let target = row.target.as_deref().unwrap_or_default();
        [outcome, &row.attribute, &source, &row.field, &manifest, target].map(|text| {
            let next = self.texts.len();
            *self.texts.entry(visible(text).into_owned()).or_insert(next)
        })
    }

    fn remark<'a>(&self, entry: &Entry, finding: &'a Finding) -> Remark<'a> {
        let values = text::values_within(finding, usize::MAX).into_iter();
        Remark {
            cause: self.causes.iter().position(|cause| cause.covers(finding)),
            field: finding.field.as_deref().map(visible),
            message: visible(&finding.message),
            advice: visible(finding.accepted.as_deref().unwrap_or(&finding.fix)),
            values: values.map(|(side, value)| (side, visible(&value).into_owned())).collect(),
            fingerprint: finding.fingerprint.as_deref(),
            file: self.places.manifest(entry, finding).map(|location| location.to_string()),
        }
    }
}
