//! Code that another state may run is never edited: a module is copied, and anything else refused.

use serde_json::json;

use crate::estate::{Estate, WRITE};

const MODULE: &str = "resource \"google_x\" \"a\" {\n}\n\nresource \"google_x\" \"b\" {\n  file = \"${path.module}/b.txt\"\n}\n";
const CALL: &str = "module \"m\" {\n  source = \"./modules/m\"\n}\n";

fn with_call(call: &str) -> Estate {
    let instances = ["module.m.google_x.a", "module.m.google_x.b"].map(|it| (it, json!({})));
    Estate::with_state(call, &instances, &[instances[0].0])
}

fn with_own_module() -> Estate {
    let estate = with_call(CALL);
    estate.write("infra/modules/m/main.tf", MODULE);
    estate
}

#[track_caller]
fn assert_is_copied(estate: &Estate, why: &str) {
    let before = estate.files();
    estate.release(&format!("{WRITE} --no-copy")).exits(1).says(why);
    assert_eq!(estate.files(), before);
    estate.release(WRITE).exits(0).says("# tf2kcc_modules/m is a new copy of ./modules/m, because");
    assert_eq!(estate.read("infra/modules/m/main.tf"), MODULE);
    assert_eq!(estate.read("infra/main.tf"), CALL.replace("./modules", "./tf2kcc_modules"));
    let copy = "resource \"google_x\" \"b\" {\n  file = \"modules/m/b.txt\"\n}\n";
    assert_eq!(estate.read("infra/tf2kcc_modules/m/main.tf"), copy);
    estate.release(&format!("{WRITE} --undo")).ends(0);
    assert_eq!(estate.files(), before);
    assert!(!estate.path("infra/tf2kcc_modules").exists());
}

#[test]
fn a_terragrunt_source_counts_in_any_spelling() {
    for (file, source) in [
        ("live/dev/terragrunt.hcl", r#""../../infra/modules//m""#),
        ("live/dev/terragrunt.hcl", r#""${get_repo_root()}/infra/modules//m""#),
        ("live/dev/terragrunt.hcl", r#""${get_terragrunt_dir()}/../../infra//modules/m/""#),
        (
            "live/dev/terragrunt.hcl",
            r#""${dirname(find_in_parent_folders("root.hcl"))}/../infra/modules/m""#,
        ),
        ("live/dev/terragrunt.hcl", r#""${local.base}//modules/${local.name}?ref=${local.tag}""#),
        ("live/dev/terragrunt.hcl", r#"find_in_parent_folders("infra/modules/m")"#),
        ("live/dev/terragrunt.hcl", r#"format("%s/m", local.base)"#),
        (
            "live/dev/terragrunt.hcl",
            r#""git::git@example.com:acme/estate.git//infra/modules/m?ref=main""#,
        ),
        ("live/.common/m.hcl", r#""../../../infra/modules/m""#),
    ] {
        let estate = with_own_module();
        estate.write(
            ".git/config",
            "[remote \"origin\"]\n\turl = https://example.com/acme/estate.git\n",
        );
        estate.write(file, format!("terraform {{\n  source = {source}\n}}\n"));
        // A source that could be anything could be the root module too.
        if source.starts_with("format") {
            let before = estate.code();
            estate.release(WRITE).exits(0).says("stays as it is, because a source in ../live");
            assert_eq!(estate.code(), before);
        } else {
            assert_is_copied(&estate, file);
        }
    }
}

#[test]
fn a_source_that_leads_elsewhere_does_not_count() {
    let estate = with_own_module();
    for (name, source) in [
        ("a", "${local.base}/modules//other"),
        ("b", "git::https://example.com/lib.git//infra/modules/m"),
    ] {
        estate.write(
            &format!("live/{name}/terragrunt.hcl"),
            format!("terraform {{\n  source = \"{source}\"\n}}\n"),
        );
    }
    estate.write("other/main.tf", "module \"n\" {\n  source = \"a/b/c\"\n}\nresource \"google_o\" \"o\" {\n  source = var.file\n}\n");
    estate.release(WRITE).ends(0);
    assert!(!estate.read("infra/modules/m/main.tf").contains("\"a\""));
}

#[test]
fn another_configuration_counts_with_or_without_git() {
    for has_git in [true, false] {
        let estate = with_own_module();
        estate
            .write("other/main.tf.json", r#"{"module": {"m": {"source": "../infra/modules/m"}}}"#);
        if !has_git {
            std::fs::remove_dir_all(estate.path(".git")).unwrap();
        }
        assert_is_copied(&estate, "../other/main.tf.json uses the code of module.m too");
    }
}

#[test]
fn a_module_outside_the_directory_is_edited_only_if_vouched_for() {
    let estate = with_call(&CALL.replace("./", "../"));
    estate.write("modules/m/main.tf", MODULE);
    insta::assert_snapshot!(estate.release(&format!("{WRITE} --no-copy")).ends(1));
    estate.release(&format!("{WRITE} --own-module modules")).ends(0);
    assert!(!estate.read("modules/m/main.tf").contains("\"a\""));
}

#[cfg(unix)]
#[test]
fn links_count_in_both_directions() {
    let link = |estate: &Estate, target: &str, path: &str| {
        estate.write("dev/terraform.tfvars", "");
        std::os::unix::fs::symlink(target, estate.path(path)).unwrap();
    };
    for (target, path) in
        [("../infra/modules/m/main.tf", "dev/m.tf"), ("../infra/modules", "dev/modules")]
    {
        let estate = with_own_module();
        link(&estate, target, path);
        assert_is_copied(&estate, &format!("../{path} is a link"));
    }
    for is_incoming in [true, false] {
        let estate = Estate::with_state(MODULE, &[("google_x.a", json!({}))], &["google_x.a"]);
        if is_incoming {
            link(&estate, "../infra/main.tf", "dev/main.tf");
        } else {
            std::fs::rename(estate.path("infra/main.tf"), estate.path("common.tf")).unwrap();
            link(&estate, "../common.tf", "infra/main.tf");
        }
        let before = estate.files();
        estate.release(&format!("{WRITE} --own-root")).exits(1).says("main.tf is a link");
        assert_eq!(estate.files(), before);
        estate.release(WRITE).exits(0).says("main.tf is a link");
        assert_eq!(estate.read("infra/main.tf"), MODULE);
        assert!(!estate.read("infra-state/main.tf").contains("\"a\""));
    }
}

fn with_registry_module() -> Estate {
    let call =
        "module \"m\" {\n  source  = \"acme/lib/google//modules/m\"\n  version = \"~> 2.0\"\n}\n";
    let estate = with_call(call);
    let installed =
        json!({"Key": "m", "Version": "2.3.1", "Dir": ".terraform/modules/m/modules/m"});
    estate.write(
        "infra/.terraform/modules/modules.json",
        json!({"Modules": [installed]}).to_string(),
    );
    let package =
        |path: &str, text: &[u8]| estate.write(&format!("infra/.terraform/modules/m/{path}"), text);
    package("LICENSE", b"Terms");
    package("modules/m/main.tf", MODULE.as_bytes());
    package("modules/m/more.tf", b"module \"part\" {\n  source = \"../part\"\n}\n\noutput \"a\" {\n  value = google_x.a\n}\n");
    package("modules/m/files/logo.png", b"\x89PNG\0");
    package("modules/m/examples/main.tf", b"");
    package("modules/m/README.md", b"Usage");
    package("modules/part/main.tf", b"");
    package("modules/part/metadata.yaml", b"");
    package("modules/unused/main.tf", b"");
    estate
}

#[test]
fn a_remote_module_is_copied_with_its_licence_and_what_it_needs() {
    let estate = with_registry_module();
    let before = estate.files();
    estate.release(WRITE).exits(0).says("Nothing reads these outputs, so they go: module.m.a");
    assert_eq!(
        estate.read("infra/main.tf"),
        "module \"m\" {\n  source = \"./tf2kcc_modules/m/m\"\n}\n"
    );
    let files = estate.files();
    let copied: Vec<_> =
        files.keys().filter_map(|it| it.strip_prefix("infra/tf2kcc_modules/m/")).collect();
    assert_eq!(
        copied,
        [
            "LICENSE",
            "TF2KCC_ORIGIN.md",
            "m/files/logo.png",
            "m/main.tf",
            "m/more.tf",
            "part/main.tf"
        ]
    );
    assert!(
        estate
            .read("infra/tf2kcc_modules/m/TF2KCC_ORIGIN.md")
            .contains("`acme/lib/google//modules/m 2.3.1`")
    );
    estate.release(WRITE).ends(0);
    assert_eq!(estate.files(), files);
    estate.release(&format!("{WRITE} --undo")).ends(0);
    assert_eq!(estate.files(), before);
}

#[test]
fn the_preview_says_what_would_avoid_a_copy() {
    with_registry_module().release("--state state.json --preview").exits(0).says("the call goes");
    let estate = with_registry_module();
    let ledger = estate.ledger().to_string().replace("manifests/", "review/");
    estate.write("kcc/tf2kcc.lock", ledger);
    estate.release("--state state.json --preview").exits(0).says(
        "To do without the copy in tf2kcc_modules/m:\n  1. resolve or accept the findings of module.m.google_x.b,",
    );
}

#[test]
fn a_copy_goes_with_its_call_and_comes_back_with_it() {
    for is_applied in [false, true] {
        let estate = with_registry_module();
        std::fs::remove_file(estate.path("infra/.terraform/modules/m/modules/m/files/logo.png"))
            .unwrap();
        let (before, whole) = (estate.code(), estate.read("state.json"));
        estate.release(WRITE).exits(0);
        let mut state: serde_json::Value = serde_json::from_str(&whole).unwrap();
        estate.adopt_from("prod", &state, &["module.m"]);
        if is_applied {
            state["resources"].as_array_mut().unwrap().retain(|it| it["name"] != "a");
            estate.write("state.json", state.to_string());
        }
        estate.release(WRITE).exits(0);
        assert!(!estate.path("infra/tf2kcc_modules").exists());
        let released = estate.files();
        estate.release(WRITE).ends(0);
        assert_eq!(estate.files(), released);
        estate.write("state.json", whole);
        estate.release(&format!("{WRITE} --undo")).exits(0);
        assert_eq!(estate.code(), before);
    }
}

#[test]
fn a_copy_names_no_credential_and_outlives_an_undo_once_it_is_edited() {
    let estate = with_registry_module();
    let source = "git::https://bot:hunter2@example.com/lib.git//modules/m?sshkey=hunter2&ref=v2";
    estate.replace("infra/main.tf", "acme/lib/google//modules/m", source);
    estate
        .release(WRITE)
        .exits(0)
        .says("copy of git::https://example.com/lib.git//modules/m?ref=v2,");
    assert!(!estate.read("infra/tf2kcc_modules/m/TF2KCC_ORIGIN.md").contains("hunter2"));
    estate.write("infra/tf2kcc_modules/m/part/main.tf", "# Mine.\n");
    estate.release(&format!("{WRITE} --undo")).exits(0).says("It stays, but nothing calls it");
    assert_eq!(estate.read("infra/tf2kcc_modules/m/part/main.tf"), "# Mine.\n");
    assert!(estate.read("infra/main.tf").contains(source));
}

#[test]
fn settings_for_two_backends_mean_two_states() {
    let estate = with_own_module();
    for file in ["infra/envs/prod.gcs.tfbackend", "infra/modules/m/own.tfbackend", "dev.tfbackend"]
    {
        estate.write(file, "");
    }
    estate.release("--state state.json").exits(0).says("+removed {");
    estate.write("infra/envs/dev.gcs.tfbackend", "");
    estate.release("--state state.json --own-module infra").exits(0).says("+removed {");
    let code = estate.code();
    estate.release(WRITE).exits(0).says("suggest that several states run TFDIR");
    assert_eq!(estate.code(), code);
}

#[test]
fn a_unit_that_a_stack_generates_is_not_edited() {
    let mut estate = with_own_module();
    estate.directory = ".terragrunt-stack/app";
    estate.write(".terragrunt-stack/app/main.tf", CALL);
    estate.write(".terragrunt-stack/app/modules/m/main.tf", MODULE);
    estate
        .release(WRITE)
        .exits(0)
        .says("because Terragrunt generates the Terragrunt unit from a stack");
    assert_eq!(estate.read(".terragrunt-stack/app/modules/m/main.tf"), MODULE);
}
