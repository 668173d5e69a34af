//! For a pull-request comment: what needs a look comes first, and it is never too long.

use tf2kcc_core::model::diff::{Diff, Effect, ObjectDiff};

use super::{advice, by_urgency, fate, field_label, headline, rehearsed, releases, shown};
use crate::markdown::escape::{code, prose};
use crate::markdown::{CUT, MOST_BYTES};

pub fn render(diff: &Diff) -> String {
    let mut page = format!("## tf2kcc diff\n\n**{}** {}\n\n", headline(diff), releases(diff));
    let warnings = diff.warnings.iter().map(|it| format!("**Warning:** {}\n\n", prose(it)));
    for section in warnings.chain(by_urgency(diff).into_iter().map(object)) {
        if page.len() + section.len() + CUT.len() > MOST_BYTES {
            return page + CUT;
        }
        page += &section;
    }
    page
}

fn object(object: &ObjectDiff) -> String {
    let mut lines = vec![format!(
        "### {} {}\n\nIn {}.\n",
        code(&object.title()),
        fate(object),
        code(&object.location.to_string())
    )];
    for field in &object.fields {
        let prediction = &field.prediction;
        let [path, old, new] =
            [field.path.clone(), shown(&field.old), shown(&field.new)].map(|it| code(&it));
        lines.push(format!("- **{}** {path}: {old} → {new}", field_label(field)));
        if !prediction.is_clean() || prediction.effect == Effect::Unknown {
            lines.push(format!("  - Cause: {}", prose(&prediction.cause)));
            lines.extend(prediction.fix.iter().map(|fix| format!("  - Fix: {}", prose(fix))));
        }
    }
    if let Some((outcome, writes)) = rehearsed(object) {
        lines.push(format!("- **{outcome}**"));
        lines.extend(writes.iter().map(|it| format!("  - {}", code(it))));
    }
    for finding in &object.findings {
        let field = finding.field.as_ref().map(|it| format!(" {}", code(it))).unwrap_or_default();
        lines.push(format!("- **{}**{field}: {}", finding.code, prose(&finding.message)));
        lines.extend(advice(finding).map(|fix| format!("  - Fix: {}", prose(fix))));
    }
    lines.join("\n") + "\n\n"
}
