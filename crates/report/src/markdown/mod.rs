//! Markdown for a pull-request comment or a job summary: the worst first, and never too long.

pub mod escape;
mod plan;

use std::collections::BTreeMap;

use tf2kcc_core::model::finding::{Finding, Severity, Verdict};
use tf2kcc_core::model::report::{Entry, Report};

use self::escape::{code, prose};
use super::causes::{self, Cause};
use super::progress::{self, Progress};
use super::text::{self, counted};
use tf2kcc_core::model::places::Places;

/// GitHub takes 65,536 characters in a comment. The rest is room for a job's own lines.
pub(crate) const MOST_BYTES: usize = 60_000;
/// Lists get shorter until the whole fits.
const LIST_LENGTHS: [usize; 5] = [50, 20, 8, 3, 1];
pub(crate) const CUT: &str = "The rest does not fit here. The HTML and JSON reports have it all.\n";

pub fn render(report: &Report, places: &Places) -> String {
    let causes = causes::group(report);
    let mut sections = Vec::new();
    for most in LIST_LENGTHS {
        sections = MarkdownPage { report, places, most }.sections(&causes);
        if sections.iter().map(String::len).sum::<usize>() <= MOST_BYTES {
            return sections.concat();
        }
    }
    let mut page = String::new();
    for section in sections {
        if page.len() + section.len() + CUT.len() <= MOST_BYTES {
            page += &section;
        }
    }
    page + CUT
}

struct MarkdownPage<'a> {
    report: &'a Report,
    places: &'a Places,
    /// The most items in one list.
    most: usize,
}

impl MarkdownPage<'_> {
    fn sections(&self, causes: &[Cause]) -> Vec<String> {
        let of = |is_wanted: fn(&Cause) -> bool| {
            causes.iter().filter(move |cause| is_wanted(cause)).map(|cause| self.cause(cause))
        };
        let mut sections = vec![self.summary(), self.warnings(), self.outdated(), self.sources()];
        sections.extend(of(|cause| cause.severity > Severity::Note && !cause.accepted));
        sections.extend(of(|cause| cause.accepted));
        sections.extend([self.secrets(), self.handover()]);
        sections.extend(self.report.plan.as_ref().map(|plan| self.plan(plan)));
        sections.extend(of(|cause| cause.severity == Severity::Note && !is_skipping(cause)));
        sections
    }

    fn summary(&self) -> String {
        let mut counts: BTreeMap<Progress, usize> = BTreeMap::new();
        self.report
            .entries()
            .for_each(|entry| *counts.entry(Progress::of(entry)).or_default() += 1);
        let row = |cell: fn((&Progress, &usize)) -> String| {
            counts.iter().map(|count| format!("| {} ", cell(count))).collect::<String>() + "|\n"
        };
        let table = [
            row(|(progress, _)| progress.name().to_owned()),
            row(|_| "--:".to_owned()),
            row(|(_, count)| count.to_string()),
        ];
        let sentences = [text::refresh, text::evidence, text::rehearsal].map(|it| it(self.report));
        format!(
            "## tf2kcc: {}\n\n{}\nJudged for Config Connector {}.{}\n\n",
            progress::headline(self.report.entries()),
            if counts.is_empty() { String::new() } else { table.concat() },
            self.report.kcc_version,
            String::from_iter(sentences.into_iter().flatten().map(|it| format!(" {it}")))
        )
    }

    fn warnings(&self) -> String {
        section("### Warnings", &self.list(text::warnings(self.report).iter(), |it| prose(it)))
    }

    fn outdated(&self) -> String {
        let files = self.list(self.places.outdated().into_iter(), code);
        section(
            "### Out of date\n\nThese files are not what the sources give. Run `tf2kcc migrate`, and commit them.",
            &files,
        )
    }

    fn sources(&self) -> String {
        let Report { sources, .. } = self.report;
        let telling = sources.iter().filter(|source| sources.len() > 1 || !source.notes.is_empty());
        let items = self.list(telling, |source| {
            let entries = self.report.entries().filter(|entry| entry.source == source.name);
            let notes = prose(&source.notes.join(" "));
            let item = format!("{}: {}. {notes}", code(&source.name), progress::headline(entries));
            item.trim_end().to_owned()
        });
        section("### Sources", &items)
    }

    fn cause(&self, cause: &Cause) -> String {
        let mut advice = cause.findings.iter().map(|(_, finding)| advice(finding));
        let shared = advice.next().filter(|first| advice.all(|other| other == *first));
        let items = self.list(cause.findings.iter(), |(entry, finding)| {
            self.finding(entry, finding, shared.is_none())
        });
        let meaning = cause.meaning().map(|meaning| format!("{meaning}\n\n")).unwrap_or_default();
        let shared = shared.map(|advice| advice + "\n\n").unwrap_or_default();
        let (label, resources) = (cause.label(), counted(cause.resources(), "resource"));
        if cause.severity == Severity::Note {
            let title = format!("{label}: <code>{}</code> ({resources})", cause.code);
            return folded(&title, &format!("{meaning}{shared}{items}"));
        }
        format!("### {label}: {} ({resources})\n\n{meaning}{shared}{items}\n", code(cause.code))
    }

    fn finding(&self, entry: &Entry, finding: &Finding, with_advice: bool) -> String {
        let field = finding.field.as_ref().map(|field| format!(", {}", code(field)));
        let message = prose(&finding.message);
        let mut lines =
            vec![format!("{}{}: {message}", self.name(entry), field.unwrap_or_default())];
        let values =
            text::values(finding).into_iter().map(|(side, it)| format!("{side} {}", code(&it)));
        let places = self.places.of(entry, finding).into_iter();
        let trail = places
            .map(|location| code(&location.to_string()))
            .chain(finding.fingerprint.iter().map(|it| format!("fingerprint {}", code(it))));
        lines.push(Vec::from_iter(values).join(", "));
        lines.extend(with_advice.then(|| advice(finding)));
        lines.push(Vec::from_iter(trail).join(", "));
        lines.retain(|line| !line.is_empty());
        lines.join("\n  - ")
    }

    fn secrets(&self) -> String {
        let items = self.list(self.report.secrets.iter(), |secret| {
            let [name, key, field, address] =
                [&secret.full_name(), &secret.key, &secret.field, &secret.address]
                    .map(|it| code(it));
            format!("{name}, key {key}, for {field} of {address}")
        });
        section("### Secrets that the manifests need", &items)
    }

    fn handover(&self) -> String {
        let mut phases: BTreeMap<_, Vec<&Entry>> = BTreeMap::new();
        for entry in self.report.entries().filter(|entry| entry.is_under_way()) {
            phases.entry(entry.phase.map(text::phase).unwrap_or_default()).or_default().push(entry);
        }
        let lists = phases.into_iter().map(|(phase, entries)| {
            let title = format!("{} {phase}", counted(entries.len(), "resource"));
            folded(&title, &self.list(entries.into_iter(), |entry| self.name(entry)))
        });
        section("### Handover", &lists.collect::<String>())
    }

    fn name(&self, entry: &Entry) -> String {
        match self.report.sources.as_slice() {
            [only] if only.name == entry.source => code(&entry.address),
            _ => format!("{} in {}", code(&entry.address), code(&entry.source)),
        }
    }

    fn list<T>(&self, mut items: impl Iterator<Item = T>, show: impl Fn(T) -> String) -> String {
        let shown: String =
            items.by_ref().take(self.most).map(|item| format!("- {}\n", show(item))).collect();
        match items.count() {
            0 => shown,
            more => format!("{shown}- and {more} more, which the HTML and JSON reports list\n"),
        }
    }
}

fn advice(finding: &Finding) -> String {
    match &finding.accepted {
        Some(reason) => format!("**Reason:** {}", prose(reason)),
        None => format!("**Fix:** {}", prose(&finding.fix)),
    }
}

fn is_skipping(cause: &Cause) -> bool {
    cause.findings.iter().all(|(entry, _)| entry.verdict == Verdict::Skipped)
}

fn section(heading: &str, body: &str) -> String {
    if body.is_empty() { String::new() } else { format!("{heading}\n\n{}\n\n", body.trim_end()) }
}

fn folded(title: &str, body: &str) -> String {
    format!("<details><summary>{title}</summary>\n\n{body}\n</details>\n\n")
}
