//! One HTML file without scripts, with a card for each object.

use tf2kcc_core::model::diff::{Diff, ObjectDiff};
use tf2kcc_core::model::finding::Severity;

use super::{
    advice, by_urgency, fate, field_label, headline, rehearsed, releases, severity, shown,
};
use crate::html::STYLE;
use crate::text::visible;

const PAGE: &str = include_str!("diff.html");

pub fn render(diff: &Diff) -> String {
    let warnings =
        diff.warnings.iter().map(|it| format!("<p class=\"card\">Warning: {}</p>\n", prose(it)));
    let body = String::from_iter(warnings.chain(by_urgency(diff).into_iter().map(card)));
    // The objects go in last, so that no user's text is taken for a slot.
    PAGE.replace("/*STYLE*/", STYLE)
        .replace("@HEADLINE@", &headline(diff))
        .replace("@RELEASES@", &text(&releases(diff)))
        .replace("@OBJECTS@", &body)
}

fn text(text: &str) -> String {
    html_escape::encode_text(&visible(text)).into_owned()
}

/// A sentence in which backticks enclose code.
fn prose(sentence: &str) -> String {
    let part = |(at, part): (usize, &str)| {
        if at % 2 == 1 { format!("<code>{}</code>", text(part)) } else { text(part) }
    };
    sentence.split('`').enumerate().map(part).collect()
}

fn row(severity: Severity, label: &str, subject: String, cause: &str, fix: Option<&str>) -> String {
    let fix =
        fix.map(|it| format!("<p><strong>Fix:</strong> {}</p>", prose(it))).unwrap_or_default();
    format!(
        "<tr><th scope=\"row\" data-tone=\"{}\">{}</th><td>{subject}<p class=\"muted\">{}</p>{fix}</td></tr>\n",
        severity.name(),
        text(label),
        prose(cause)
    )
}

fn card(object: &ObjectDiff) -> String {
    let fields = object.fields.iter().map(|field| {
        let [path, old, new] =
            [field.path.clone(), shown(&field.old), shown(&field.new)].map(|it| text(&it));
        let (it, subject) = (
            &field.prediction,
            format!("<code>{path}</code>: <code>{old}</code> → <code>{new}</code>"),
        );
        row(severity(it), &field_label(field), subject, &it.cause, it.fix.as_deref())
    });
    let rehearsal = rehearsed(object).map(|(outcome, writes)| {
        let writes =
            String::from_iter(writes.iter().map(|it| format!("<p><code>{}</code></p>", text(it))));
        row(Severity::Note, "rehearsal", writes, &outcome, None)
    });
    let findings = object.findings.iter().map(|it| {
        let subject = it.field.as_ref().map(|field| format!("<code>{}</code>", text(field)));
        row(it.severity, &it.code, subject.unwrap_or_default(), &it.message, advice(it))
    });
    format!(
        "<section class=\"card\"><h2>{} {}</h2><p class=\"muted\"><code>{}</code></p>\n<table>\n{}</table></section>\n",
        text(&object.title()),
        fate(object),
        text(&object.location.to_string()),
        String::from_iter(fields.chain(rehearsal).chain(findings))
    )
}
