//! What each format says.

use serde_json::{Value, json};

use crate::support::{Project, project_file, state};
use crate::{json, shop};

const FORMATS: [&str; 6] = ["terminal", "json", "markdown", "junit", "sarif", "html"];

/// The shop in mid-migration: one topic is adopted, and one is released and gone from the state.
fn shop_under_way() -> Project {
    let project = shop();
    project.run(&["migrate"]);
    let mut ledger = json(&project.read("kcc/tf2kcc.lock"));
    for record in ledger["resources"].as_object_mut().unwrap().values_mut() {
        match record["name"].as_str().unwrap() {
            "events" => record["phase"] = "adopted".into(),
            "legacy" => record["phase"] = "released".into(),
            _ => {}
        }
    }
    project.write("kcc/tf2kcc.lock", ledger.to_string());
    let mut state = json(&project.read("infra/terraform.tfstate"));
    state["resources"].as_array_mut().unwrap().retain(|resource| resource["name"] != "legacy");
    project.write("infra/terraform.tfstate", state.to_string());
    project
}

fn printed(project: &Project, format: &str, flags: &[&str]) -> String {
    let output = project.run(&[&["migrate", "--format", format], flags].concat());
    assert_ne!(output.status, 2, "{}", output.stderr);
    output.stdout
}

fn data_of(html: &str) -> &str {
    let (_, rest) = html.split_once(r#"id="data">"#).unwrap();
    rest.split_once("</script>").unwrap().0
}

#[test]
fn each_format_is_as_its_snapshot() {
    let project = shop_under_way();
    for format in ["json", "markdown", "junit", "sarif", "html"] {
        let text = printed(&project, format, &[]);
        // The rest of the page is the same for every report.
        let text = if format == "html" { data_of(&text).replace("},", "},\n") } else { text };
        let text = text.replace(concat!('"', env!("CARGO_PKG_VERSION"), '"'), "\"[version]\"");
        insta::assert_snapshot!(format, text);
    }
}

#[test]
fn the_page_names_each_resource_as_gcp_does() {
    let data = json(data_of(&printed(&shop(), "html", &[])));
    let names = data["resources"].as_array().unwrap().iter().map(|it| &it["cloud_names"]);
    let names = Vec::from_iter(names.flat_map(|it| it.as_array().unwrap()));
    assert!(names.len() > 5 && names.iter().all(|name| *name != ""), "{names:?}");
}

#[test]
fn every_file_format_shows_reasons_secrets_fingerprints_and_phases() {
    let project = shop_under_way();
    let facts = [
        "that we no longer run",
        "oauthidpconfig-oidc-login",
        "dfec49a084",
        "adopted",
        "released",
        "topic.legacy",
    ];
    for format in &FORMATS[1..] {
        let text = printed(&project, format, &[]);
        let text = if *format == "html" { data_of(&text) } else { &text };
        for fact in facts {
            assert!(text.contains(fact), "{format} lacks {fact}");
        }
    }
}

#[test]
fn the_json_is_valid_and_the_schema_names_every_member() {
    let mut schema =
        json(&std::fs::read_to_string(project_file("docs/report.schema.json")).unwrap());
    schema["additionalProperties"] = false.into();
    for definition in schema["$defs"].as_object_mut().unwrap().values_mut() {
        definition["additionalProperties"] = false.into();
    }
    let validator = jsonschema::validator_for(&schema).unwrap();
    let project = shop_under_way();
    project.write("kcc/manifests/broken.yaml", "a: [");
    let example = project_file("examples/acme/terraform.tfstate");
    for arguments in [
        &["migrate", "--dry-run"][..],
        &["verify", "kcc", "--state", "hostile.tfstate"],
        &["migrate", "--dry-run", "--state", example.to_str().unwrap()],
    ] {
        let mut report = project.report(arguments).json;
        assert_eq!(
            Vec::from_iter(validator.iter_errors(&report).map(|it| it.to_string())),
            [""; 0]
        );
        report["resources"][0]["verdict"] = "fine".into();
        assert!(!validator.is_valid(&report));
    }
}

#[test]
fn no_format_holds_the_secret_or_an_escape_sequence() {
    let project = shop();
    assert!(project.read("hostile.tfstate").contains("planted-secret-4711"));
    for format in FORMATS {
        let text = printed(&project, format, &["--state", "hostile.tfstate", "--verbose"]);
        assert!(
            text.contains("alert(1)") && text.contains("(sensitive)"),
            "{format} says too little"
        );
        assert!(!text.contains("planted-secret"), "{format} leaks");
        assert!(!text.contains('\u{1b}'), "{format} holds an escape");
    }
}

#[test]
fn users_text_cannot_end_the_data_of_the_page() {
    let html = printed(&shop(), "html", &["--state", "hostile.tfstate"]);
    assert!(!data_of(&html).contains('<'));
    assert!(
        json(data_of(&html))["resources"][0]["address"].as_str().unwrap().contains("</script>")
    );
}

/// Topics with so many unknown attributes each, and one that is blocked after them.
fn crowd(topics: usize, attributes: usize) -> Project {
    let names = Vec::from_iter((0..=topics).map(|number| format!("google_pubsub_topic.t{number}")));
    let topic = |number: usize| {
        let mut topic = json!({"id": format!("projects/p/topics/t{number}"), "name": format!("t{number}"), "project": "p", "labels": {}});
        (0..attributes).for_each(|it| topic[format!("future_{it}")] = "é`".into());
        topic
    };
    let resources = names.iter().enumerate().map(|(number, name)| (name.as_str(), topic(number)));
    let mut state = state(&Vec::from_iter(resources));
    state["resources"][topics]["instances"][0]["status"] = "tainted".into();
    Project::new(&state)
}

#[test]
fn markdown_fits_a_comment_and_starts_with_the_worst() {
    let text = printed(&crowd(300, 1), "markdown", &["--state", "state.json"]);
    assert!(text.len() < 65_536 && text.contains("more, which the HTML and JSON reports list"));
    assert!(text.find("### blocked").unwrap() < text.find("### review").unwrap());
}

#[test]
fn markdown_drops_a_section_that_can_never_fit() {
    let project = shop();
    project.write(
        "tf2kcc.toml",
        project.read("tf2kcc.toml").replace("The setting", &"long ".repeat(20_000)),
    );
    let text = printed(&project, "markdown", &[]);
    assert!(
        text.len() < 65_536
            && text.contains("### blocked")
            && text.contains("The rest does not fit")
    );
}

#[test]
fn sarif_keeps_the_worst_results_that_code_scanning_takes() {
    let sarif = json(&printed(&crowd(250, 100), "sarif", &["--state", "state.json"]));
    let run = &sarif["runs"][0];
    assert_eq!(run["results"].as_array().map(Vec::len), Some(25_000));
    assert_eq!(run["results"][0]["ruleId"], "tainted");
    assert_eq!(run["properties"]["resultsLeftOut"], Value::from(251 * 100 + 1 - 25_000));
}

#[test]
fn junit_fails_what_the_exit_status_does() {
    let project = shop();
    for (verdict, failures) in [("blocked", 1), ("review", 2), ("unsupported", 3)] {
        let xml = printed(&project, "junit", &["--fail-on", verdict]);
        assert_eq!(xml.matches("<failure").count(), failures, "{verdict}");
    }
}

#[test]
fn a_failed_check_shows_in_the_reports() {
    let project = shop();
    for (format, sign) in [
        ("markdown", "### Out of date"),
        ("junit", "commit these files"),
        ("html", r#""outdated":[""#),
    ] {
        assert!(
            printed(&project, format, &["--check", "--out", "empty"]).contains(sign),
            "{format}"
        );
        project.run(&["migrate"]);
        assert!(!printed(&project, format, &["--check"]).contains(sign), "{format}");
    }
}
