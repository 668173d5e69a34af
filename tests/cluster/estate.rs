//! `examples/estate`, with the commands that `docs/estate.md` gives for it.

use std::path::Path;

use serde_json::{Value, json};

use crate::rig::{Ran, World, folder_from_env};

const ROOTS: [&str; 3] = ["platform", "dev", "stage"];

fn applied_estate(name: &str) -> World {
    let world = World::new(name);
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/estate");
    crate::support::scratch::files_under(&example, |_| true)
        .iter()
        .for_each(|(file, text)| world.write(file, text));
    for root in ROOTS {
        let mut init = world.command("terraform", &format!("-chdir={root} init -plugin-dir"));
        Ran::of(init.arg(folder_from_env("TF2KCC_PLUGIN_DIR"))).exits(0);
        world.run("terraform", &format!("-chdir={root} apply -auto-approve")).exits(0);
    }
    world.gcp.take_writes();
    world
}

fn listing(world: &World, command: &str) -> Value {
    let ran = world.tf2kcc(&format!("{command} kcc --format json")).exits(0);
    serde_json::from_str(&ran.stdout).unwrap()
}

#[test]
#[ignore = "needs kube-apiserver, etcd, terraform, TF2KCC_PLUGIN_DIR and TF2KCC_SHARED"]
fn the_documented_commands_move_the_example() {
    let world = applied_estate("estate");
    let manual = include_str!("../../docs/estate.md");
    let commands = manual.split("```").nth(1).unwrap().lines().skip(1);
    for (program, arguments) in commands.map(|line| line.split_once(' ').unwrap()) {
        match program {
            "tf2kcc" => world.tf2kcc(arguments).exits(0),
            _ => world.run(program, arguments).exits(0).says("0 added, 0 changed, 0 destroyed"),
        };
        if arguments.contains("--include") {
            let status = world.tf2kcc("status kcc").exits(0);
            status.says("Both tools own 1 resource").says("release kcc --terraform-dir platform");
        }
    }

    let waves = listing(&world, "plan")["waves"].take();
    let waves = Value::from_iter(waves.as_array().unwrap().iter().map(|it| it["sources"].clone()));
    let [platform, dev, stage] = ROOTS.map(|root| format!("{root}/terraform.tfstate"));
    assert_eq!(waves, json!([[platform], [dev, stage]]));
    let status = listing(&world, "status");
    let counts =
        |it: &Value| json!([it["generated"], it["applied"], it["adopted"], it["released"]]);
    let counts = Value::from_iter(status["sources"].as_array().unwrap().iter().map(counts));
    assert_eq!(counts, json!([[0, 0, 0, 3], [0, 0, 0, 1], [0, 0, 0, 3]]));
    assert_eq!(world.objects().len(), 7);
    assert!(world.gcp.take_writes().iter().all(|write| write.method == "PATCH"));
    for root in ROOTS {
        let state = world.run("terraform", &format!("-chdir={root} state list")).exits(0);
        assert!(!state.stdout.contains("google_"), "{}", state.stdout);
    }
}

#[test]
#[ignore = "needs kube-apiserver, etcd, terraform, kustomize, TF2KCC_PLUGIN_DIR and TF2KCC_SHARED"]
fn overlays_are_handed_over_as_kustomize_builds_them() {
    let world = applied_estate("overlays");
    let settings = r#"
        version = 1
        states = ["*/terraform.tfstate"]
        out = "kcc"
        layout = "source"
        overlays = { app = ["dev/*", "stage/*"] }"#;
    world.write("tf2kcc.toml", settings);
    world.tf2kcc("migrate --fail-on review").exits(0);
    assert!(world.files("kcc/bases/app").len() > 1);
    world.tf2kcc("handover kcc --yes").exits(0);

    let built = world.run("kustomize", "build kcc/manifests").exits(0).stdout;
    world.write("built/all.yaml", &built);
    world.tf2kcc("verify built --state platform dev stage --fail-on review").exits(0);
    let place = |it: &Value| {
        json!([it["kind"], it["metadata"]["namespace"], it["metadata"]["name"]]).to_string()
    };
    let built = tf2kcc_core::manifest::read::objects(&built).unwrap();
    let mut places = [
        Vec::from_iter(built.iter().map(|it| place(&it.json))),
        Vec::from_iter(world.objects().iter().map(place)),
    ];
    places.iter_mut().for_each(|it| it.sort());
    assert_eq!((places[0].len(), &places[0]), (7, &places[1]));
}
