//! JUnit XML: a case for each object, which fails if it needs a look.

use anyhow::Result;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use tf2kcc_core::model::diff::{Diff, ObjectDiff};

use super::{fate, field_label, rehearsed, remarks, shown};
use crate::text::{self, visible};

pub fn render(diff: &Diff) -> Result<String> {
    let mut suite = TestSuite::new("tf2kcc diff");
    suite.add_property(("kcc_version", diff.kcc_version.as_str()));
    suite.add_properties(
        diff.warnings.iter().map(|it| ("warning".to_owned(), visible(it).into_owned())),
    );
    suite.add_test_cases(diff.objects.iter().map(case));
    let mut junit = quick_junit::Report::new("tf2kcc");
    Ok(junit.add_test_suite(suite).to_string()?)
}

fn case(object: &ObjectDiff) -> TestCase {
    let fields = object.fields.iter().map(|it| {
        visible(&format!(
            "{} {}: {} -> {}",
            field_label(it),
            it.path,
            shown(&it.old),
            shown(&it.new)
        ))
        .into_owned()
    });
    let rehearsal = rehearsed(object)
        .into_iter()
        .flat_map(|(outcome, writes)| [outcome].into_iter().chain(writes));
    let fields = fields.chain(rehearsal.map(|it| visible(&it).into_owned()));
    let remarks = remarks(object);
    let lines = [format!("It {}.", fate(object))]
        .into_iter()
        .chain(fields)
        .chain(remarks.iter().flat_map(text::lines));
    let details = Vec::from_iter(lines).join("\n");
    let mut case = TestCase::new(visible(&object.title()), TestCaseStatus::success());
    match remarks.iter().rev().max_by_key(|it| it.severity).filter(|_| !object.is_clean()) {
        Some(worst) => {
            case.status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            case.status
                .set_type(&*worst.code)
                .set_message(visible(&worst.message))
                .set_description(details);
        }
        None => case.system_out = Some(details.into()),
    }
    case.set_classname(visible(&object.location.file));
    case
}
