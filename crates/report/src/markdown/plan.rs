//! The plan's section.

use tf2kcc_core::model::plan::{Plan, PlannedState};

use super::escape::{code, prose};
use super::{MarkdownPage, folded, section};
use crate::estate::{self, Unit};
use crate::text::counted;

impl MarkdownPage<'_> {
    pub(super) fn plan(&self, plan: &Plan) -> String {
        let state = |state: &PlannedState| {
            let remarks = prose(&estate::remarks(state).join(" "));
            let item = format!(
                "{}: {}. {remarks}",
                code(&state.source),
                estate::counts([state], Unit::Resource)
            );
            item.trim_end().to_owned()
        };
        let counted_waves = estate::counted_by(self.report, plan);
        let shown = (1..).zip(&counted_waves).take(self.most);
        let waves = shown.clone().map(|(number, wave)| {
            let title = format!("Wave {number}: {}", estate::counts(wave, Unit::Resource));
            folded(&title, &self.list(wave.iter(), state))
        });
        // The picture has no user's text, so it needs no escapes.
        let boxes = Vec::from_iter(shown.map(|(number, wave)| {
            let (states, counts) =
                (counted(wave.len(), "state"), estate::counts(wave, Unit::Resource));
            format!("W{number}[\"Wave {number}: {states}, {counts}\"]")
        }));
        let picture = match boxes.len() {
            0 | 1 => String::new(),
            _ => format!("```mermaid\nflowchart LR\n  {}\n```\n\n", boxes.join(" --> ")),
        };
        let rest = match plan.waves.len().saturating_sub(self.most) {
            0 => String::new(),
            more => format!("`tf2kcc plan` lists {}.\n\n", counted(more, "more wave")),
        };
        let needs = self.list(estate::needs(&plan.needs).into_iter(), |(heading, names)| {
            let shown = Vec::from_iter(names.iter().take(self.most).map(|name| code(name)));
            let more = if shown.len() < names.len() { ", and more" } else { "" };
            format!("{}: {}{more}", prose(&heading), shown.join(", "))
        });
        let warnings = self.list(estate::warnings(plan).iter(), |it| prose(it));
        let warnings = if warnings.is_empty() { warnings } else { warnings + "\n" };
        let staying = self.list(estate::staying(plan), |(what, advice)| {
            format!("{}: {}", code(&what), prose(&advice))
        });
        let staying = if staying.is_empty() { staying } else { folded("Stays behind", &staying) };
        let waves = String::from_iter(waves);
        section(
            "### Plan",
            &[warnings, picture, waves, rest, staying, folded("Needs", &needs)].concat(),
        )
    }
}
