//! Releases and rollbacks follow the checked-out files and the state, whatever Git has done.

use serde_json::json;
use tf2kcc_core::model::ledger::Phase;

use crate::team::{Team, block, names};

/// `a` and `b` are adopted in one commit, and released in the next. That is not applied yet.
fn released() -> Team {
    let team = Team::new(&[("infra", "a b c")]);
    release(&team, "a b");
    team
}

fn release(team: &Team, topics: &str) {
    team.adopt(topics);
    team.commit();
    team.release("infra").ends(0);
    team.commit();
}

fn applied() -> Team {
    let mut team = released();
    team.apply("infra");
    team
}

fn records(team: &Team) -> String {
    team.git("grep -h ^ -- kcc/releases")
}

#[test]
fn a_release_is_seen_and_not_assumed() {
    let mut team = released();
    assert_eq!(team.phase("a"), Some(Phase::Adopted));
    team.apply("infra");
    team.release("infra").exits(0).says("is to forget 0 instance(s)");
    assert_eq!(team.phase("a"), Some(Phase::Released));
    team.states.get_mut("infra").unwrap().0 = 0;
    team.set_state("infra", names("a b c"));
    team.release("infra").exits(2).says("is older than");
    team.rollback("").exits(0).says("is older than");
    assert_eq!(team.code("infra").imported, names("a b"));
}

#[test]
fn a_reverted_release_is_not_repeated() {
    for reverted in ["kcc infra", "kcc", "kcc/tf2kcc.lock"] {
        let team = released();
        team.git(&format!("restore --source HEAD~2 -- {reverted}"));
        team.commit();
        if reverted != "kcc infra" {
            team.check_plan("infra").exits(1).says("google_pubsub_topic.a would be forgotten");
        }
        team.adopt("c");
        team.release("infra").ends(0);
        let code = team.code("infra");
        assert_eq!((code.removed, code.declared), (names("c"), names("a b")), "{reverted}");
        assert!(team.ledger().releases.is_empty());
        team.check_plan("infra").exits(0).says("forgets 1 instance(s)");
    }
}

#[test]
fn what_has_left_in_another_way_is_not_released() {
    let mut team = Team::new(&[("infra", "a b")]);
    team.adopt("a b");
    team.estate.write("infra/main.tf", block("a"));
    team.set_state("infra", names("a"));
    team.release("infra").exits(1).says("no release has made it leave");
    team.apply("infra");
    team.release("infra").ends(1);
    assert_eq!([team.phase("a"), team.phase("b")], [Some(Phase::Released), Some(Phase::Adopted)]);
    team.rollback("").exits(2).says("would not manage google_pubsub_topic.b");
    team.servers.gone.lock().unwrap().push("b".into());
    team.rollback("").exits(0).says("1 given back, 0 failed, 1 no longer in GCP");
    assert_eq!(team.code("infra").imported, names("a"));
}

#[test]
fn a_release_whose_code_alone_is_reverted_is_made_again() {
    let team = applied();
    let code = team.estate.files();
    team.git("restore --source HEAD~1 -- infra");
    team.release("infra").ends(0);
    assert_eq!(team.estate.files(), code);
    assert_eq!(team.phase("b"), Some(Phase::Released));
}

#[test]
fn a_rollback_works_after_each_revert_and_in_any_clone() {
    for (commit, reverted, comes_back) in [
        ("HEAD", "kcc", "a"),
        ("HEAD~1", "kcc infra", "a b"),
        ("HEAD~2", "kcc infra", "a b"),
        ("HEAD~1", "infra", "a b"),
        ("HEAD~1", "kcc", "a"),
        ("HEAD~1", "kcc/tf2kcc.lock", "a"),
    ] {
        let mut team = applied();
        team.migrate("").ends(0);
        team.git(&format!("restore --source {commit} -- {reverted}"));
        team.commit();
        team.clone_afresh("");
        team.rollback("--include google_pubsub_topic.a").ends(0);
        assert_eq!(team.code("infra").imported, names(comes_back), "{commit} {reverted}");
        assert_eq!(team.phase("a"), Some(Phase::Generated));
        team.apply("infra");
        team.rollback("").ends(0);
        team.apply("infra");
        assert_eq!(team.estate.read("infra/main.tf"), ["a", "b", "c"].map(block).join("\n"));
        assert_eq!(team.states["infra"].1, names("a b c"));
        assert!(!team.estate.path("kcc/releases").exists());
    }
}

#[test]
fn a_part_comes_back_with_literals_for_the_rest_in_a_clone_without_history() {
    let mut team = Team::new(&[("infra", "a b")]);
    let reader = block("b").replace("}", "  labels  = { of = google_pubsub_topic.a.name }\n}");
    let code = format!(
        "{}\n{reader}\noutput \"o\" {{\n  value = google_pubsub_topic.a.id\n}}\n",
        block("a")
    );
    team.estate.write("infra/main.tf", &code);
    release(&team, "a b");
    team.apply("infra");
    team.clone_afresh("--depth 1 -c core.autocrlf=true");
    team.rollback("--include google_pubsub_topic.b").ends(0);
    assert!(team.estate.read("infra/main.tf").contains("labels  = { of = \"a\" }\r\n"));
    team.rollback("").ends(0);
    assert_eq!(team.estate.read("infra/main.tf"), code.replace('\n', "\r\n"));
}

#[test]
fn git_gets_no_secret_and_no_path_of_this_machine() {
    let mut team = Team::new(&[("infra", "a b")]);
    team.attributes =
        json!({"password": "hunter2-state", "sensitive": "password", "note": "unread-value"});
    team.set_state("infra", names("a b"));
    let with = |name, line| block(name).replace("}", &format!("\n  {line}\n}}"));
    let code = with("a", "password = \"hunter2-state\"\n  key_wo = \"hunter2-unstored\"")
        + &with(
            "b",
            "label = \"hunter2-stays\"\n  url = \"hunter2-state@${google_pubsub_topic.a.name}\"",
        );
    team.estate.write("infra/main.tf", &code);
    release(&team, "a");
    let text = records(&team);
    assert!(text.contains("google_pubsub_topic.a"));
    for word in ["hunter2", "unread-value", std::env::temp_dir().to_str().unwrap()] {
        assert!(!text.contains(word), "{word} is in {text}");
    }
    team.clone_afresh("");
    team.rollback("").ends(0);
    assert_eq!(team.estate.read("infra/main.tf"), code);
    team.clone_afresh("--depth 1");
    team.rollback("").exits(2).says("git fetch --unshallow");
    assert_eq!(team.phase("a"), Some(Phase::Adopted));
}

#[test]
fn the_releases_of_two_branches_merge_and_a_conflict_is_refused() {
    let mut team = Team::new(&[("infra", "a b"), ("other", "c d")]);
    team.adopt("a c");
    team.commit();
    for root in ["infra", "other"] {
        team.git(&format!("checkout -q -b {root} main"));
        team.release(root).ends(0);
        team.commit();
        team.apply(root);
    }
    team.git("merge -q --no-edit infra");
    let record = team.git("ls-files kcc/releases").lines().next().unwrap().to_owned();
    team.estate.replace(&record, "{\n", "{\n<<<<<<< HEAD\n=======\n>>>>>>> infra\n");
    team.rollback("").exits(2).says(&format!("{record}: it has conflict markers"));
    team.git("restore kcc/releases");
    team.rollback("").exits(0).says("2 given back");
    assert_eq!([team.code("infra").imported, team.code("other").imported], ["a", "c"].map(names));
}

#[test]
fn a_release_of_another_branch_does_not_count() {
    let team = Team::new(&[("infra", "a b")]);
    team.git("checkout -q -b first");
    release(&team, "a");
    team.git("checkout -q main");
    release(&team, "b");
    assert_eq!(team.code("infra").removed, names("b"));
}

#[test]
fn what_cannot_be_imported_is_not_given_back() {
    let code = "resource \"google_service_account_key\" \"k\" {\n}\n";
    let instances = [("google_service_account_key.k", json!({}))];
    let estate = crate::estate::Estate::with_state(code, &instances, &["google"]);
    estate.release(crate::estate::WRITE).ends(0);
    estate.write("state.json", crate::estate::state(&[]).to_string());
    let servers = crate::servers::Servers::start();
    servers.rollback(&estate, "--state state.json").exits(2).says("nothing would manage it");
}
