//! Where no edit is safe, nothing is edited and the steps are given.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::estate::{Estate, WRITE};

const BLOCK: &str = "resource \"google_x\" \"a\" {\n}\n";

#[track_caller]
fn refused(estate: &Estate, status: i32) -> String {
    let (code, records) = (estate.code(), estate.ledger()["resources"].take());
    let text = estate.release(WRITE).ends(status);
    assert_eq!((estate.code(), estate.ledger()["resources"].take()), (code, records));
    text
}

fn single(code: &str, attributes: Value) -> Estate {
    Estate::with_state(&format!("{BLOCK}{code}"), &[("google_x.a", attributes)], &["google_x.a"])
}

#[test]
fn a_secret_never_becomes_a_literal() {
    let secret = "hunter2-secret";
    for (reference, attributes) in [
        ("google_x.a.password", json!({"password": secret})),
        ("google_x.a.token", json!({"token": secret, "sensitive": "token"})),
        ("google_x.a", json!({"auth": [{"private_key": secret}]})),
        ("google_x.a.url", json!({"password": secret, "url": format!("db://app:{secret}@host")})),
        ("google_x.a.metadata[var.key]", json!({"metadata": {"startup-script": secret}})),
    ] {
        let estate = single(&format!("output \"o\" {{\n  value = {reference}\n}}\n"), attributes);
        let text = refused(&estate, 1);
        assert!(text.contains("main.tf:4 refers to") && text.contains("may be a secret"), "{text}");
        assert!(!text.contains(secret));
    }
}

#[test]
fn the_catalog_knows_secrets_that_an_old_state_does_not_mark() {
    let code = "resource \"google_redis_instance\" \"a\" {}\nlocals {\n  a = google_redis_instance.a.auth_string\n}\n";
    let redis = ("google_redis_instance.a", json!({"auth_string": "abc"}));
    let estate = Estate::with_state(code, &[redis], &["google_redis_instance"]);
    assert!(refused(&estate, 1).contains("`auth_string` of google_redis_instance.a, which may be"));
}

#[test]
fn a_block_that_must_stay_gets_literals_for_those_that_go() {
    let code = "resource \"google_x\" \"b\" {\n  a = google_x.a.name\n}\nlocals {\n  b = google_x.b.password\n}\n";
    let instances =
        [("google_x.a", json!({"name": "n"})), ("google_x.b", json!({"password": "p"}))];
    let estate = Estate::with_state(&format!("{BLOCK}{code}"), &instances, &["google_x"]);
    estate.release(WRITE).ends(1);
    assert_eq!(estate.read("infra/main.tf"), code.replace("google_x.a.name", "\"n\""));
    assert_eq!(estate.ledger()["resources"]["prod/google_x.b"]["phase"], "adopted");
}

#[test]
fn a_middle_index_of_an_overridden_block_is_left_to_the_user() {
    let instances = [("google_x.a[0]", json!({})), ("google_x.a[1]", json!({}))];
    let code = BLOCK.replace('}', "  count = 2\n}");
    let estate = Estate::with_state(&code, &instances, &["google_x.a[0]"]);
    estate.write("infra/override.tf", &code);
    assert_snapshot!("a_middle_index_needs_for_each", refused(&estate, 1));
}

#[test]
fn an_edit_is_not_made_twice() {
    let code =
        BLOCK.replace('}', "  count = 2\n}") + "output \"o\" {\n  value = google_x.a[*].id\n}\n";
    let instances = [("google_x.a[0]", json!({})), ("google_x.a[1]", json!({}))];
    let estate = Estate::with_state(&code, &instances, &["google_x.a[1]"]);
    estate.release(WRITE).ends(0);
    let written = estate.code();
    let lose_blocks = || std::fs::remove_file(estate.path("infra/tf2kcc_released_1.tf")).unwrap();
    for undo_by_hand in [false, true] {
        lose_blocks();
        if undo_by_hand {
            estate.write("infra/main.tf", &code);
        }
        estate.release(WRITE).ends(0);
        assert_eq!(estate.code(), written);
    }
    // As after a release of which there is no record.
    lose_blocks();
    std::fs::remove_dir_all(estate.path("kcc/releases")).unwrap();
    estate.release(WRITE).exits(1).says("its `moved` and `removed` blocks are gone");
    assert_eq!(estate.read("infra/main.tf"), written["main.tf"]);
}

#[test]
fn a_removed_block_that_destroys_is_not_relied_on() {
    let estate = single("", json!({}));
    estate.write("infra/main.tf", "removed {\n  from = google_x.a\n}\n");
    assert!(refused(&estate, 1).contains("at main.tf:1 would destroy it"));
}

#[test]
fn the_state_must_be_the_one_that_was_migrated() {
    for (old, new, status, words) in [
        ("\"first\"", "\"second\"", 2, "no state in tf2kcc.lock has this state's lineage"),
        ("\"id\":\"google_x.a\"", "\"id\":\"new\"", 1, "another object at its address"),
        ("\"name\":\"a\"", "\"name\":\"renamed\"", 1, "seems to be at google_x.renamed now"),
        ("\"instances\":[", "\"instances\":[{\"deposed\":\"1\"},", 1, "has a deposed object"),
    ] {
        let estate = single("", json!({}));
        estate.replace("state.json", old, new);
        assert!(refused(&estate, status).contains(words), "{words}");
    }
}

#[test]
fn an_unrelated_state_does_not_pass_for_one_that_has_forgotten() {
    let estate = single("", json!({}));
    estate.replace("kcc/tf2kcc.lock", "\"first\"", "null");
    estate.write("state.json", crate::estate::state(&[("google_x.other", json!({}))]).to_string());
    assert!(refused(&estate, 2).contains("no state in tf2kcc.lock is known to be this one"));
}

#[test]
fn code_that_cannot_be_read_is_named() {
    let deep = format!("locals {{\n  a = {}\n}}\n", "[".repeat(10_000));
    for (code, words) in [
        ("password = \"hunter2\n", "main.tf: line 3"),
        (&deep, "main.tf: line 4"),
        ("module \"m\" {\n  source = \"./\"\n}\n", "a module that calls itself"),
        ("module \"m\" {\n  source = \"./absent\"\n}\n", "cannot read the module"),
    ] {
        let text = refused(&single(code, json!({})), 2);
        assert!(text.contains(words) && !text.contains("hunter2"), "{text}");
    }
}
