//! An explanation for the terminal: a title, and labelled facts under it.

use std::fmt::{self, Display};

use anstyle::Style;

const BOLD: Style = Style::new().bold();

pub struct ManualPage {
    title: String,
    facts: Vec<(&'static str, String)>,
}

impl ManualPage {
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), facts: Vec::new() }
    }

    pub fn fact(&mut self, label: &'static str, text: impl Display) -> &mut Self {
        self.facts.push((label, text.to_string()));
        self
    }

    /// A line for each, under one label.
    pub fn facts(
        &mut self,
        label: &'static str,
        texts: impl IntoIterator<Item = impl Display>,
    ) -> &mut Self {
        let labels = [label].into_iter().chain(std::iter::repeat(""));
        self.facts.extend(labels.zip(texts).map(|(label, text)| (label, text.to_string())));
        self
    }
}

impl Display for ManualPage {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.facts.iter().map(|(label, _)| label.len()).max().unwrap_or_default();
        writeln!(out, "{BOLD}{}{BOLD:#}", self.title)?;
        self.facts.iter().try_for_each(|(label, text)| writeln!(out, "  {label:width$}  {text}"))
    }
}
