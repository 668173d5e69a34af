//! The fields whose presence gives an object the direct controller, in place of its kind's default.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use tf2kcc_catalog::model::Field;

/// In later releases this file chooses for every kind. Before it, each adapter had a gate.
pub const ROUTER: &str = "pkg/controller/parent/controller.go";

static TEST: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)obj\.Spec\.([\w.]+) != nil").expect("a valid pattern"));

/// The members of the spec, as Go spells them, that an adapter's gate tests.
pub fn of_gate(adapter: &str) -> Vec<String> {
    let body = adapter.split_once(") ShouldReconcile(").and_then(|it| it.1.split_once("\n}"));
    body.map(|(body, _)| tested(body)).unwrap_or_default()
}

/// The same, by kind.
pub fn of_router(router: &str) -> BTreeMap<String, Vec<String>> {
    let case = |text: &str| {
        let (kind, rest) = text.split_once('"')?;
        Some((kind.to_owned(), tested(rest.split_once("\n\t}")?.0)))
    };
    router.split("if r.gvk.Kind == \"").skip(1).filter_map(case).collect()
}

/// A test of a block that only guards the test of its member selects nothing.
fn tested(code: &str) -> Vec<String> {
    let all = Vec::from_iter(TEST.captures_iter(code).map(|found| found[1].to_owned()));
    let is_guard = |it: &String| all.iter().any(|other| other.starts_with(&format!("{it}.")));
    all.iter().filter(|it| !is_guard(it)).cloned().collect()
}

/// As the CRD spells them.
pub fn paths(members: &[String], spec: &Field) -> BTreeSet<String> {
    let path = |member: &String| {
        let (mut field, mut path) = (spec, String::new());
        for name in member.split('.') {
            field = field.fields.iter().find(|it| it.name.eq_ignore_ascii_case(name))?;
            path = field.path_below(&path);
        }
        Some(path)
    };
    members.iter().filter_map(path).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gate_and_the_router_name_the_members_that_they_test() {
        let test =
            "obj.Spec.Target != nil && obj.Spec.Target.Bundle != nil || obj.Spec.Size != nil";
        let gate = format!(
            "func (g *G) ShouldReconcile(o *U) bool {{\n\treturn {test}\n}}\nobj.Spec.X != nil"
        );
        assert_eq!(of_gate(&gate), ["Target.Bundle", "Size"]);
        let router = format!(
            "\tif r.gvk.Kind == \"Rule\" {{\n\t\tif {test} {{\n\t\t}}\n\t}}\nobj.Spec.X != nil"
        );
        assert_eq!(of_router(&router)["Rule"], ["Target.Bundle", "Size"]);
    }
}
