//! Where `diff` takes its two sides from, and what is no change.

use crate::support::program::git;
use crate::support::{Project, Ran};

const TOPIC: &str = "\
apiVersion: pubsub.cnrm.cloud.google.com/v1beta1
kind: PubSubTopic
metadata:
  name: orders
spec:
  resourceID: orders
  messageRetentionDuration: 600s
";
const EDITED: &str = r#"spec.messageRetentionDuration: "600s" -> "900s"  [applied]"#;

fn diff(project: &Project, arguments: &str) -> Ran {
    let mut command =
        project.command(&Vec::from_iter(["diff"].into_iter().chain(arguments.split_whitespace())));
    command.env_remove("GITHUB_BASE_REF").env_remove("CI_MERGE_REQUEST_TARGET_BRANCH_NAME");
    Ran::of(command.stdin(std::fs::File::open(project.path("state.json")).unwrap()))
}

#[test]
fn order_comments_encodings_moves_and_other_objects_are_no_change() {
    let project = Project::of(&[]);
    project.write("old/topic.yaml", TOPIC);
    let (head, spec) = TOPIC.split_at(TOPIC.find("spec:").unwrap());
    let text = format!("apiVersion: v1\nkind: ConfigMap\n---\n# Ours.\n{spec}{head}")
        .replace('\n', "\r\n");
    project.write(
        "new/deep/all.YML",
        Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes)),
    );
    project.write("new/chart/deployment.yaml", "{{ if .Values.on }}: [\n");
    diff(&project, "old new").exits(0).says("No changes.");
}

#[test]
fn broken_yaml_names_its_file_and_line() {
    let project = Project::of(&[]);
    project.write("old/topic.yaml", TOPIC);
    project.write("new/topic.yaml", format!("{TOPIC}---\n{TOPIC}  a: b: c\n"));
    diff(&project, "old new").exits(2).says("new/topic.yaml").says("line 16");
    diff(&project, "old absent").exits(2).says("absent is no file, no folder and no Git revision");
}

#[test]
fn a_side_may_be_standard_input() {
    let project = Project::of(&[]);
    project.write("old.yaml", TOPIC);
    project.write("state.json", TOPIC.replace("600s", "900s"));
    diff(&project, "old.yaml -").exits(0).says(EDITED);
}

#[test]
fn without_sides_the_work_tree_is_compared_with_the_merge_base() {
    let project = Project::of(&[]);
    let run = |commands: &str| {
        commands.split(';').for_each(|it| drop(git(&project.path(""), it).exits(0)))
    };
    project.write("infra/topic.yaml", TOPIC);
    run("init -b main; add .; commit -m first; branch edit");
    project.write("infra/later.yaml", TOPIC.replace("orders", "later"));
    run("add .; commit -m later; checkout edit");
    project.replace("infra/topic.yaml", "600s", "900s");
    for sides in ["", "infra", "HEAD", "HEAD:infra infra"] {
        diff(&project, sides)
            .exits(0)
            .says(EDITED)
            .says("infra/topic.yaml:1")
            .says("0 to create, 1 to update, 0 to abandon, 0 to delete");
    }
    diff(&project, "edit main").exits(0).says("1 to create, 0 to update");
}

#[test]
fn an_edit_of_a_kustomization_is_an_edit_of_what_it_builds() {
    let project = Project::of(&[]);
    let patch = "patches:\n- target: {kind: PubSubTopic}\n  patch: '- {op: replace, path: /spec/messageRetentionDuration, value: 900s}'\n";
    for (side, more) in [("old", ""), ("new", patch)] {
        project.write(&format!("{side}/topic.yaml"), TOPIC);
        project.write(
            &format!("{side}/kustomization.yaml"),
            format!("resources: [topic.yaml]\n{more}"),
        );
    }
    project.write("new/forgotten.yaml", TOPIC.replace("orders", "other"));
    diff(&project, "old new")
        .exits(0)
        .says(EDITED)
        .says("No kustomization lists new/forgotten.yaml");
}
