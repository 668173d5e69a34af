//! One HTML file that needs no network. It carries its data as JSON, which `script/` shows.

mod data;
mod plan;
mod rows;

use tf2kcc_core::model::report::Report;

use super::progress;
use tf2kcc_core::model::places::Places;

const PAGE: &str = include_str!("report.html");
pub(crate) const STYLE: &str = include_str!("report.css");
/// They become one module, so each comes after those that it uses while it loads.
const SCRIPTS: [&str; 11] = [
    include_str!("script/data.js"),
    include_str!("script/elements.js"),
    include_str!("script/view.js"),
    include_str!("script/overview.js"),
    include_str!("script/findings.js"),
    include_str!("script/plan.js"),
    include_str!("script/resource.js"),
    include_str!("script/search.js"),
    include_str!("script/filters.js"),
    include_str!("script/navigation.js"),
    include_str!("script/main.js"),
];

pub fn render(report: &Report, places: &Places) -> anyhow::Result<String> {
    // Without a `<`, no text can end the script element or open a comment in it.
    let data = serde_json::to_string(&data::Data::new(report, places))?.replace('<', r"\u003c");
    let script = SCRIPTS.iter().flat_map(|it| it.lines()).filter(|it| !it.starts_with("import "));
    // The data go in last, so that no user's text is taken for a slot.
    Ok(PAGE
        .replace("@HEADLINE@", &progress::headline(report.entries()))
        .replace("@DIGEST@", &tf2kcc_core::digest::hex(&data, 12))
        .replace("/*STYLE*/", STYLE)
        .replace("/*SCRIPT*/", &Vec::from_iter(script).join("\n"))
        .replace("@DATA@", &data))
}
