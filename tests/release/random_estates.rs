//! Configurations made at random, of which a random part is released under real Terraform.
//!
//! Every resource is replaced if any value that it reads changes, in content or in type.
//! `TF2KCC_ESTATES=N` tries more of them, and `TF2KCC_SEED` others.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::estate::{APPLY, Estate};
use crate::shared_roots::SELECTORS;
use crate::support::program::setting;

const KEYS: [&str; 4] = ["a", "b", "c.d", "0"];

/// Hands out the choices of one case.
struct Dice(std::vec::IntoIter<usize>);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0.next().unwrap_or_default() % limit
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    fn keys(&mut self) -> String {
        format!("{:?}", KEYS.iter().filter(|_| self.below(5) < 3).collect::<Vec<_>>())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Repeat {
    Once,
    Count,
    ForEach,
}

/// The address of a resource or a module call.
type Declared = (String, Repeat);

fn reference(dice: &mut Dice, earlier: &[Declared]) -> String {
    if earlier.is_empty() {
        return "var.keys".into();
    }
    let (block, repeat) = dice.pick(earlier);
    let parts: &[&str] = match block.starts_with("module") {
        true => &[".text", ".passed", ".mixed", ".keys"],
        false => &[".id", ".id", ".input.set", ".input.map", ".input"],
    };
    let forms: &[&str] = match repeat {
        Repeat::Once => &["B@", "B@", "[for it in [B] : it@]"],
        Repeat::Count => &["B[*]@", "try(B[0]@, null)", "length(B)", "[for it in B : it@]"],
        Repeat::ForEach => &[
            "{ for key, it in B : key => it@ }",
            "values(B)[*]@",
            "keys(B)",
            "try(B[\"a\"]@, null)",
        ],
    };
    dice.pick(forms).replace('B', &block).replace('@', dice.pick(parts))
}

/// Gives the line, and the code for an instance's key.
fn repeater(dice: &mut Dice, earlier: &[Declared]) -> (Repeat, String, &'static str) {
    let keyed = earlier.iter().rfind(|(_, repeat)| *repeat == Repeat::ForEach);
    let for_each = |code: String| (Repeat::ForEach, format!("for_each = {code}"), "each.key");
    match (dice.below(8), keyed) {
        (0, _) => (Repeat::Count, format!("count = {}", dice.below(4)), "count.index"),
        (1, _) => (Repeat::Count, "count = length(var.keys)".into(), "count.index"),
        (2, _) => for_each("var.keys".into()),
        (3, _) => for_each(format!("{{ for key in {} : key => 1 }}", dice.keys())),
        (4, Some((block, _))) => for_each(block.clone()),
        _ => (Repeat::Once, String::new(), "\"only\""),
    }
}

fn module(dice: &mut Dice, sources: &[String]) -> String {
    let mut code =
        format!("variable \"keys\" {{\n  type    = set(string)\n  default = {}\n}}\n", dice.keys());
    code += "variable \"seed\" {\n  default = \"root\"\n}\n";
    let mut earlier = Vec::new();
    for number in 0..2 + dice.below(3) {
        let (repeat, line, key) = repeater(dice, &earlier);
        let mut read = reference(dice, &earlier);
        if dice.below(3) == 0 {
            code += &format!("locals {{\n  l{number} = {read}\n}}\n");
            read = format!("local.l{number}");
        }
        let waits = earlier.last().filter(|_| dice.below(4) == 0);
        let waits = waits.map_or(String::new(), |(block, _)| format!("depends_on = [{block}]"));
        let keys = dice.keys();
        let block = if sources.is_empty() || dice.below(2) == 0 {
            let input = format!(
                "{{ set = var.keys, map = tomap({{ key = {key} }}), list = tolist({keys}) }}"
            );
            code += &format!(
                "resource \"terraform_data\" \"b{number}\" {{\n  {line}\n  input = {input}\n  triggers_replace = [var.seed, {key}, {read}]\n  {waits}\n}}\n"
            );
            format!("terraform_data.b{number}")
        } else {
            let source = dice.pick(sources);
            code += &format!(
                "module \"b{number}\" {{\n  source = \"{source}\"\n  {line}\n  seed = [{key}, {read}]\n  keys = setsubtract({keys}, [{key}])\n  {waits}\n}}\n"
            );
            format!("module.b{number}")
        };
        earlier.push((block, repeat));
    }
    let mut read = || reference(dice, &earlier);
    let outputs = [
        ("text", format!("md5(jsonencode([var.seed, {}]))", read())),
        ("passed", read()),
        ("mixed", format!("{{ first = {}, second = {} }}", read(), read())),
        ("keys", "var.keys".to_owned()),
    ];
    code.extend(
        outputs.map(|(name, value)| format!("output \"{name}\" {{\n  value = {value}\n}}\n")),
    );
    code
}

/// If it is not read until the apply, an output is unknown in the plan.
fn waiting_data_source(root: &str) -> String {
    let calls = root.lines().filter_map(|line| line.strip_prefix("module \"")?.split('"').next());
    let calls = calls.map(|label| format!("module.{label}")).collect::<Vec<_>>().join(", ");
    format!(
        "data \"terraform_remote_state\" \"other\" {{\n  backend = \"local\"\n  config = {{ path = \"../other/terraform.tfstate\" }}\n  depends_on = [{calls}]\n}}\noutput \"waited\" {{\n  value = length(data.terraform_remote_state.other.outputs)\n}}\n"
    )
}

/// The same modules lie in the root's own directory, beside it, and in a repository. Another root
/// calls some of them.
fn build(dice: &mut Dice) -> Estate {
    let mut estate = Estate::new("terraform");
    let inner = ["../leaf", "../twig"].map(String::from);
    let library = [
        ("leaf", module(dice, &[])),
        ("twig", module(dice, &[])),
        ("branch", module(dice, &inner)),
    ];
    for place in ["infra/modules", "modules", "library"] {
        library
            .iter()
            .for_each(|(name, code)| estate.write(&format!("{place}/{name}/main.tf"), code));
    }
    let sources = |places: &[String]| {
        let names = |place: &String| library.each_ref().map(|(name, _)| format!("{place}/{name}"));
        places.iter().flat_map(names).collect::<Vec<_>>()
    };
    let own = ["./modules".into(), "../modules".into(), estate.publish("library") + "/"];
    let root = module(dice, &sources(&own));
    estate.write("infra/main.tf", &root);
    if dice.below(2) == 0 {
        estate.write("infra/waiting.tf", waiting_data_source(&root));
    }
    estate.write("infra/terraform.tfvars", format!("keys = {}\n", dice.keys()));
    let shared = dice.pick(&sources(&["../infra/modules".into(), "../modules".into()]));
    estate.write("other/main.tf", format!("module \"m\" {{\n  source = \"{shared}\"\n}}\n"));
    estate.directory = "other";
    estate.apply();
    estate.directory = "infra";
    estate
}

/// Whole modules and blocks, as well as single instances.
fn choose(dice: &mut Dice, addresses: &[String]) -> Vec<String> {
    let share = 1 + dice.below(3);
    let mut chosen: Vec<_> = addresses.iter().filter(|_| dice.below(5) < share).cloned().collect();
    let address = dice.pick(addresses);
    let ends: Vec<_> = address.match_indices(['[', ']']).map(|(at, _)| at + 1).collect();
    let block = address.match_indices('.').nth(1).map_or(address.len(), |(at, _)| at);
    chosen.push(address[..dice.pick(&[&ends[..], &[block]].concat())].to_owned());
    chosen
}

fn release_in_two_waves(dice: &mut Dice) {
    let mut estate = build(dice);
    estate.apply();
    let (outputs, before) = (estate.terraform("output -json"), estate.files());
    for wave in 0..2 {
        let mut staying: Vec<_> = estate.ids().into_iter().collect();
        if staying.is_empty() {
            break;
        }
        let chosen = choose(dice, &Vec::from_iter(staying.iter().map(|it| it.0.clone())));
        estate.adopt(&chosen.iter().map(String::as_str).collect::<Vec<_>>());
        if wave == 0 {
            let refuses = dice.below(2) == 0;
            let run = estate.release(if refuses {
                "--write --no-plan --no-copy"
            } else {
                "--write --no-plan"
            });
            assert!(run.status == 0 || (refuses && run.status == 1), "{}", run.text);
            estate.release("--undo --write").ends(0);
            assert_eq!(estate.files(), before);
        }
        estate.follow(&estate.release("--write --plan").ends(0), APPLY).ends(0);
        estate.assert_plan_is_empty();
        staying.retain(|(address, _)| !chosen.iter().any(|start| address.starts_with(start)));
        let sorted = |mut ids: Vec<String>| (ids.sort(), ids).1;
        let left = estate.ids().into_values().map(|id| id.to_string());
        assert_eq!(
            sorted(left.collect()),
            sorted(staying.iter().map(|it| it.1.to_string()).collect())
        );
    }
    assert_eq!(estate.terraform("output -json"), outputs);
    estate.directory = "other";
    estate.assert_plan_is_empty();
}

/// Two states with other inputs run the root, and each releases a part of its own.
fn release_from_a_shared_root(dice: &mut Dice) {
    let (selector, mut estate) = (dice.pick(&SELECTORS), build(dice));
    let states = [("dev", "infra-dev", dice.keys()), ("prod", "infra-prod", dice.keys())];
    let enter = |estate: &mut Estate, (name, _, keys): &(&str, &str, String), directory| {
        selector.select(estate, name, directory);
        estate.environment.push(("TF_VAR_keys", keys.clone()));
    };
    std::fs::remove_file(estate.path("infra/terraform.tfvars")).unwrap();
    selector.declare(&estate);
    for state in &states {
        enter(&mut estate, state, "infra");
        estate.terraform("apply -auto-approve");
    }
    let (code, mut homes) = (estate.code(), ["infra"; 2]);
    for (own, other) in [(0, 1), (1, 0)] {
        enter(&mut estate, &states[own], "infra");
        let mut staying = estate.ids();
        if staying.is_empty() {
            continue;
        }
        let chosen = choose(dice, &Vec::from_iter(staying.keys().cloned()));
        let starts = Vec::from_iter(chosen.iter().map(String::as_str));
        estate.adopt_from(states[own].0, &estate.state(), &starts);
        estate.follow(&estate.release("--write").ends(0), APPLY).ends(0);
        (estate.directory, homes[own]) = (states[own].1, states[own].1);
        estate.assert_plan_is_empty();
        staying.retain(|address, _| !starts.iter().any(|start| address.starts_with(start)));
        let mut left = estate.ids();
        left.retain(|address, _| !address.contains("tf2kcc_root"));
        assert!(
            left.len() == staying.len()
                && left.values().all(|id| staying.values().any(|it| it == id))
        );
        enter(&mut estate, &states[other], homes[other]);
        estate.assert_plan_is_empty();
    }
    assert_eq!(estate.code(), code);
    (estate.directory, estate.environment) = ("other", Vec::new());
    estate.assert_plan_is_empty();
}

fn config(cases: u32) -> Config {
    Config {
        cases: setting("TF2KCC_ESTATES", cases),
        rng_seed: RngSeed::Fixed(setting("TF2KCC_SEED", 1).into()),
        max_shrink_iters: 0,
        failure_persistence: None,
        ..Config::default()
    }
}

proptest! {
    #![proptest_config(config(6))]

    #[test]
    #[ignore = "needs terraform and git"]
    fn a_random_part_is_only_forgotten(choices in prop::collection::vec(0..840_usize, 600)) {
        release_in_two_waves(&mut Dice(choices.into_iter()));
    }
}

proptest! {
    #![proptest_config(config(1))]

    #[test]
    #[ignore = "needs terraform and git"]
    fn no_other_state_of_the_root_changes(choices in prop::collection::vec(0..840_usize, 600)) {
        release_from_a_shared_root(&mut Dice(choices.into_iter()));
    }
}
