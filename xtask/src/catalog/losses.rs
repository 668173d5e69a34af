//! Which of the settings that no field holds are lost by adoption itself.

use tf2kcc_catalog::dotted::join;
use tf2kcc_catalog::model::{Attribute, Controller, Mapping, Role};

use super::context::MappingContext;
use super::gaps::Gaps;
use super::upstream::provider::Update;
use super::upstream::schema;

pub fn add(context: &MappingContext, mapping: &mut Mapping) {
    let embedded = context.embedded.filter(|_| context.controller == Controller::Terraform);
    let update = embedded.map(|embedded| embedded.update).unwrap_or_default();
    mapping.resends_everything =
        context.rules.last(|rule| &rule.resends_everything).unwrap_or(update == Update::Everything);
    // Config Connector adds its label, so a kind with labels gets a write.
    let writes = !mapping.labels.is_empty();
    let is_ruled =
        |member: fn(&super::rules::Rule) -> &Vec<String>| context.rules.lists("*", member);
    let clears_all = is_ruled(|rule| &rule.clears)
        || (writes && mapping.resends_everything)
        || (context.controller == Controller::Direct && compares_everything(&context.adapter));
    mapping.clears_unknown = !is_ruled(|rule| &rule.keeps) && clears_all;

    let marker = Marker {
        context,
        gaps: Gaps::of(mapping),
        clears_all,
        clears_lists: writes && update == Update::Lists,
    };
    marker.block(&mut mapping.attributes, "", false, false);
}

/// Such an adapter takes each value that the spec cannot hold for a difference.
fn compares_everything(adapter: &str) -> bool {
    let mut calls = adapter.lines().filter(|line| line.contains("CompareProtoMessage"));
    calls.any(|call| call.contains(", a.actual,"))
}

struct Marker<'a> {
    context: &'a MappingContext<'a>,
    gaps: Gaps,
    clears_all: bool,
    clears_lists: bool,
}

impl Marker<'_> {
    fn block(&self, attributes: &mut [Attribute], parent: &str, in_list: bool, in_cleared: bool) {
        for attribute in attributes.iter_mut().filter(|it| it.role == Role::Configurable) {
            let path = join(parent, &attribute.name);
            if self.gaps.takes_whole(&path) {
                continue;
            }
            let rules = &self.context.rules;
            let is_cleared = rules.lists(&path, |rule| &rule.clears)
                || in_cleared
                || self.clears(&path, in_list);
            attribute.cleared =
                !rules.lists(&path, |rule| &rule.keeps) && is_cleared && !self.gaps.enters(&path);
            let in_list = in_list || attribute.list;
            self.block(&mut attribute.attributes, &path, in_list, attribute.cleared);
        }
    }

    fn clears(&self, path: &str, in_list: bool) -> bool {
        let context = self.context;
        let own = path.strip_prefix("effective_").unwrap_or(path);
        let embedded = context.embedded.filter(|_| context.controller == Controller::Terraform);
        match embedded.and_then(|embedded| schema::find(&embedded.schemas, own)) {
            // The controller carries a live value over, unless its service mapping ignores it.
            Some(schema) => {
                let mut ignored = context.config.iter().flat_map(|config| &config.ignored_fields);
                !schema.computed && ignored.any(|ignored| ignored == own)
            }
            None => self.clears_all || (self.clears_lists && in_list),
        }
    }
}
