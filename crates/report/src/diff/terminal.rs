//! A plan, as Terraform's users know it.

use anstyle::{AnsiColor, Style};
use tf2kcc_core::model::diff::{Action, Diff, Effect, ObjectDiff};
use tf2kcc_core::model::finding::Severity;

use super::{advice, fate, field_label, headline, rehearsed, releases, severity, shown};
use crate::terminal::plain;

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();

pub fn render(diff: &Diff, verbose: bool) -> String {
    let mut lines = Vec::from_iter(diff.objects.iter().flat_map(|it| object(it, verbose)));
    lines.extend(
        diff.warnings
            .iter()
            .map(|it| format!("{}warning{BOLD:#}: {}", style(Severity::Review), plain(it))),
    );
    lines.extend([format!("{BOLD}{}{BOLD:#}", headline(diff)), releases(diff), String::new()]);
    lines.join("\n")
}

fn object(object: &ObjectDiff, verbose: bool) -> Vec<String> {
    let (sign, colour) = match object.action {
        Action::Create => ('+', AnsiColor::Green),
        Action::Update => ('~', AnsiColor::Yellow),
        Action::Abandon => ('.', AnsiColor::Cyan),
        Action::Delete => ('-', AnsiColor::Red),
        Action::None => ('!', AnsiColor::Yellow),
    };
    let (colour, title) = (colour.on_default().bold(), plain(&object.title()));
    let place = plain(&object.location.to_string());
    let mut lines =
        vec![format!("{colour}{sign} {title}{colour:#} {} {DIM}({place}){DIM:#}", fate(object))];
    for field in &object.fields {
        let (prediction, style) = (&field.prediction, style(severity(&field.prediction)));
        let values = format!("{}: {} -> {}", field.path, shown(&field.old), shown(&field.new));
        lines.push(format!("    {}  {style}[{}]{style:#}", plain(&values), field_label(field)));
        if verbose || !prediction.is_clean() || prediction.effect == Effect::Unknown {
            lines.push(format!("      {}", plain(&prediction.cause)));
            lines.extend(prediction.fix.iter().map(|fix| format!("      fix: {}", plain(fix))));
        }
    }
    if let Some((outcome, writes)) = rehearsed(object) {
        lines.push(format!("    {outcome}"));
        lines.extend(writes.iter().map(|it| format!("      {}", plain(it))));
    }
    for finding in &object.findings {
        let field = finding.field.as_ref().map(|it| format!("{it}: ")).unwrap_or_default();
        let style = style(finding.severity);
        lines.push(format!(
            "    {style}{}{style:#}: {}",
            finding.code,
            plain(&(field + &finding.message))
        ));
        lines.extend(advice(finding).map(|fix| format!("      fix: {}", plain(fix))));
    }
    lines.push(String::new());
    lines
}

fn style(severity: Severity) -> Style {
    match severity {
        Severity::Note => DIM,
        Severity::Review => AnsiColor::Yellow.on_default().bold(),
        Severity::Blocked => AnsiColor::Red.on_default().bold(),
    }
}
