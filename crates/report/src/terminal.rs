//! The report for a person at a terminal: what needs action, the worst first, then the rest in
//! brief, the counts, and what to run next.

use std::fmt::{Display, Write};

use anstyle::{AnsiColor, Style};
use serde_json::Value;
use tf2kcc_core::model::finding::{Finding, Severity, Verdict};
use tf2kcc_core::model::report::{Report, SourceSummary};

use super::causes::{self, Cause};
use super::text::{counted, visible};
use tf2kcc_core::model::places::Places;

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
/// Of each cause, unless the output is verbose.
const EXAMPLES: usize = 5;
const LONGEST_VALUE: usize = 160;

/// The command to run next.
pub struct Next {
    pub why: String,
    pub command: String,
}

pub fn render(report: &Report, places: &Places, next: Option<&Next>, verbose: bool) -> String {
    let mut out = Screen { text: String::new(), places, names_source: report.sources.len() > 1 };
    let causes = causes::group(report);
    let (open, settled): (Vec<&Cause>, Vec<&Cause>) =
        causes.iter().partition(|it| it.needs_action());
    for cause in open {
        let examples = if cause.is_quiet() { 1 } else { EXAMPLES };
        out.cause(cause, if verbose { usize::MAX } else { examples });
    }
    out.acceptance_example(&causes);
    if !report.secrets.is_empty() {
        out.line(format_args!("{BOLD}Secrets that the manifests need{BOLD:#}"));
        report.secrets.iter().for_each(|secret| {
            out.line(format_args!("  {}, key {}", plain(&secret.name), plain(&secret.key)))
        });
        out.line("");
    }
    out.source_notes(report, verbose);
    if verbose {
        settled.iter().for_each(|cause| out.cause(cause, usize::MAX));
    } else {
        out.accepted(report);
        out.folded_notes(&settled);
    }
    if verbose {
        report.resources.iter().for_each(|entry| {
            let rehearsed = entry.rehearsal.as_ref().map(|it| format!(" ({})", it.outcome.name()));
            let (verdict, address) = (entry.verdict.name(), plain(&entry.address));
            out.line(format_args!("{verdict:<11} {address}{}", rehearsed.unwrap_or_default()))
        });
        out.line("");
    }
    out.summary(report);
    if let Some(next) = next {
        out.line(format_args!("\n{}\n  {BOLD}{}{BOLD:#}", plain(&next.why), plain(&next.command)));
    }
    out.text
}

struct Screen<'a> {
    text: String,
    places: &'a Places,
    names_source: bool,
}

impl Screen<'_> {
    fn line(&mut self, text: impl Display) {
        let _ = writeln!(self.text, "{text}");
    }

    fn cause(&mut self, cause: &Cause, most: usize) {
        let (label, style) = match cause.severity {
            _ if cause.accepted => ("accepted", style_of(Verdict::Equal)),
            Severity::Blocked => ("blocked", style_of(Verdict::Blocked)),
            Severity::Review => ("review", style_of(Verdict::Review)),
            Severity::Note => ("note", style_of(Verdict::Unsupported)),
        };
        self.line(format_args!(
            "{style}{label}{style:#} {BOLD}{}{BOLD:#} ({})",
            cause.code,
            counted(cause.resources(), "resource")
        ));
        let shown = &cause.findings[..cause.findings.len().min(most)];
        for (position, (entry, finding)) in shown.iter().enumerate() {
            if position == 0 || !std::ptr::eq(shown[position - 1].0, *entry) {
                self.address(&entry.source, &entry.address);
            }
            self.finding(finding);
            for place in
                self.places.of(entry, finding).iter().filter(|_| cause.severity > Severity::Note)
            {
                self.line(format_args!("      {DIM}at {}{DIM:#}", plain(&place.to_string())));
            }
            let has_same_fix_next = shown.get(position + 1).is_some_and(|(_, next)| {
                next.fix == finding.fix && next.accepted == finding.accepted
            });
            match &finding.accepted {
                _ if has_same_fix_next => {}
                Some(reason) => {
                    self.line(format_args!("  {style}reason:{style:#} {}", plain(reason)))
                }
                None => self.line(format_args!("  {style}fix:{style:#} {}", plain(&finding.fix))),
            }
        }
        if shown.len() < cause.findings.len() {
            self.line(format_args!(
                "  {DIM}and {} more; --verbose lists them{DIM:#}",
                cause.findings.len() - shown.len()
            ));
        }
        self.line("");
    }

    /// Of many states, those that Terraform can release whole are only counted.
    fn source_notes(&mut self, report: &Report, verbose: bool) {
        let notes =
            report.sources.iter().flat_map(|it| it.notes.iter().map(move |note| (it, note)));
        let is_folded = |(source, note): &(&SourceSummary, &String)| {
            let release = source.release.as_ref().filter(|it| it.is_whole && it.summary == **note);
            release.is_some() && !verbose && report.sources.len() > 1
        };
        let (folded, shown): (Vec<_>, Vec<_>) = notes.partition(is_folded);
        for (source, note) in shown {
            self.line(format_args!("{}: {}\n", plain(&source.name), plain(note)));
        }
        if !folded.is_empty() {
            let states = counted(folded.len(), "state");
            self.line(format_args!("Terraform can release all that is ready in {states}.\n"));
        }
    }

    fn accepted(&mut self, report: &Report) {
        let style = style_of(Verdict::Equal);
        for acceptance in report.acceptances.iter().filter(|it| !it.covered.is_empty()) {
            let (count, how) =
                (acceptance.covered.len(), if acceptance.policy { ", as a policy" } else { "" });
            self.line(format_args!(
                "{style}accepted{style:#} {BOLD}{}{BOLD:#} ({}{how})",
                plain(&acceptance.code),
                counted(count, "resource")
            ));
            acceptance
                .covered
                .iter()
                .take(EXAMPLES)
                .for_each(|it| self.address(&it.source, &it.address));
            if count > EXAMPLES {
                let more = count - EXAMPLES;
                self.line(format_args!("  {DIM}and {more} more; --verbose lists them{DIM:#}"));
            }
            self.line(format_args!("  {style}reason:{style:#} {}\n", plain(&acceptance.reason)));
        }
    }

    fn folded_notes(&mut self, settled: &[&Cause]) {
        let notes = settled.iter().filter(|cause| !cause.accepted);
        let notes = Vec::from_iter(notes.map(|it| format!("{} ({})", it.code, it.resources())));
        if !notes.is_empty() {
            let notes = notes.join(", ");
            self.line(format_args!(
                "{DIM}Notes that need no action: {notes}. --verbose lists them.{DIM:#}\n"
            ));
        }
    }

    fn address(&mut self, source: &str, address: &str) {
        let source = if self.names_source {
            format!(" {DIM}in {}{DIM:#}", plain(source))
        } else {
            String::new()
        };
        self.line(format_args!("  {}{source}", plain(address)));
    }

    fn finding(&mut self, finding: &Finding) {
        let field =
            finding.field.as_ref().map(|field| format!("{}: ", plain(field))).unwrap_or_default();
        self.line(format_args!("    {field}{}", plain(&finding.message)));
        let shown = |value: &Option<Value>| {
            value
                .as_ref()
                .map_or("(none)".to_owned(), |value| plain(&causes::abridged(value, LONGEST_VALUE)))
        };
        if finding.code == tf2kcc_core::model::rehearsal::codes::CHANGES.id {
            self.line(format_args!(
                "      cloud:    {}\n      written:  {}",
                shown(&finding.live_value),
                shown(&finding.sent_value)
            ));
        } else if finding.live_value.is_some() {
            self.line(format_args!(
                "      state:    {}\n      cloud:    {}",
                shown(&finding.source_value),
                shown(&finding.live_value)
            ));
        } else if finding.source_value.is_some() || finding.manifest_value.is_some() {
            self.line(format_args!(
                "      source:   {}\n      manifest: {}",
                shown(&finding.source_value),
                shown(&finding.manifest_value)
            ));
        }
    }

    /// Shows how to accept the commonest `review` finding of the first resource that has it.
    fn acceptance_example(&mut self, causes: &[Cause]) {
        let open =
            causes.iter().filter(|cause| cause.severity == Severity::Review && !cause.accepted);
        // Reading GCP is the way out of that one.
        let open = open.filter(|cause| cause.code != tf2kcc_core::model::finding::NEEDS_REFRESH);
        let Some((entry, first)) = open
            .flat_map(|cause| &cause.findings)
            .find(|(_, finding)| finding.fingerprint.is_some())
        else {
            return;
        };
        let values: Vec<_> = entry
            .findings
            .iter()
            .filter(|finding| finding.code == first.code)
            .filter_map(|finding| finding.fingerprint.as_deref())
            .collect();
        self.line(
            "To accept a review finding, add it to tf2kcc.toml (report.json has each fingerprint):",
        );
        self.line(format_args!("  [[accept]]\n  code = \"{}\"", first.code));
        for line in crate::acceptance::selection(entry) {
            self.line(format_args!("  {line}"));
        }
        self.line(format_args!(
            "  values = {}\n  reason = \"why it is harmless here\"",
            toml::Value::from(values)
        ));
        let is_it = |cause: &&Cause| cause.covers(first) && cause.resources() > EXAMPLES;
        if let Some(cause) = causes.iter().find(is_it) {
            self.line(format_args!(
                "For all {} as a policy, give only `code`, `reason` and `select = [\"*\"]`.",
                cause.resources()
            ));
        }
        self.line("");
    }

    fn summary(&mut self, report: &Report) {
        let total = counted(report.resources.len(), "resource");
        self.line(format_args!(
            "{BOLD}{total}{BOLD:#}, judged for Config Connector {}",
            report.kcc_version
        ));
        for verdict in Verdict::ALL {
            let entries = || report.resources.iter().filter(|entry| entry.verdict == verdict);
            let accepted =
                entries().filter(|entry| verdict == Verdict::Review && entry.is_ready()).count();
            let remark =
                if accepted > 0 { format!(" ({accepted} accepted)") } else { String::new() };
            let style = style_of(verdict);
            if entries().next().is_some() {
                self.line(format_args!(
                    "  {:>5} {style}{}{style:#}{remark}",
                    entries().count(),
                    verdict.name()
                ));
            }
        }
        if !report.released.is_empty() {
            self.line(format_args!("  {:>5} more already handed over", report.released.len()));
        }
        if let Some(refresh) = crate::text::refresh(report) {
            self.line(refresh);
        }
        if let Some(evidence) = crate::text::evidence(report) {
            self.line(evidence);
        }
        if let Some(rehearsal) = crate::text::rehearsal(report) {
            self.line(rehearsal);
        }
    }
}

fn style_of(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Equal => AnsiColor::Green.on_default().bold(),
        Verdict::Review => AnsiColor::Yellow.on_default().bold(),
        Verdict::Blocked => AnsiColor::Red.on_default().bold(),
        Verdict::Unsupported | Verdict::Skipped => AnsiColor::Cyan.on_default().bold(),
    }
}

/// Users' text must not steer the terminal.
pub fn plain(text: &str) -> String {
    visible(text).into_owned()
}
