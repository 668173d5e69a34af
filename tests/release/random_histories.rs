//! Random histories of a team's work. After each step every resource that exists has an owner,
//! `status` names it, and `migrate --check` fails if syncing the folder would change anything.
//!
//! The cluster syncs what the checked-out ledger shows as handed over, and loses an object only to
//! `rollback`. Nobody applies a plan that forgets unless it has passed the plan check.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use tf2kcc_core::model::ledger::Phase;

use crate::support::program::setting;
use crate::team::{Team, address, block};

const ROOTS: [&str; 2] = ["infra", "other"];
const STEPS: usize = 24;

/// Takes a root module, and gives what it has done if it could do anything.
type Step = fn(&mut History, &'static str) -> Option<String>;

struct History {
    team: Team,
    random: u64,
    cloud: BTreeSet<String>,
    cluster: BTreeSet<String>,
    /// What a release on any branch has asked to be forgotten.
    ever_released: BTreeSet<String>,
    branches: Vec<String>,
    log: Vec<String>,
    /// How often each step has had an effect.
    effects: BTreeMap<&'static str, usize>,
}

impl History {
    fn below(&mut self, bound: usize) -> usize {
        self.random =
            self.random.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.random >> 33) as usize % bound
    }

    fn pick<T>(&mut self, choices: impl IntoIterator<Item = T>) -> Option<T> {
        let mut choices = Vec::from_iter(choices);
        (!choices.is_empty()).then(|| choices.swap_remove(self.below(choices.len())))
    }

    /// By name: the phase, and the file.
    fn records(&self) -> BTreeMap<String, (Phase, String)> {
        let records = self.team.ledger().resources.into_values();
        let name = |address: &str| address.rsplit('.').next().unwrap().to_owned();
        records.map(|it| (name(&it.owners[0].address), (it.phase, it.file))).collect()
    }

    fn handed_over(&self) -> BTreeSet<String> {
        let records = self.records().into_iter();
        records.filter(|(_, (phase, _))| *phase > Phase::Generated).map(|(name, _)| name).collect()
    }

    fn in_states(&self) -> BTreeSet<String> {
        self.team.states.values().flat_map(|(_, names)| names.clone()).collect()
    }

    fn step(&mut self) {
        let steps: [(&str, Step, usize); 10] = [
            ("migrate", |it, _| (it.team.migrate("").status != 2).then(String::new), 2),
            ("adopt", Self::adopt, 4),
            ("release", Self::release, 5),
            ("apply", Self::apply, 5),
            ("rollback", Self::rollback, 3),
            ("branch", Self::branch, 2),
            ("merge", Self::merge, 2),
            ("revert", Self::revert, 3),
            ("clone", Self::clone_afresh, 1),
            ("change", Self::change_a_state, 2),
        ];
        loop {
            let weighted = steps.iter().flat_map(|step| std::iter::repeat_n(step, step.2));
            let ((name, step, _), root) = (self.pick(weighted).unwrap(), self.pick(ROOTS).unwrap());
            if let Some(detail) = step(self, root) {
                self.log.push(format!("{name} {root} {detail}"));
                *self.effects.entry(name).or_default() += 1;
                break;
            }
        }
        if !self.team.git("status --porcelain").is_empty() {
            self.team.commit();
        }
        self.cluster.extend(self.handed_over());
    }

    fn adopt(&mut self, root: &'static str) -> Option<String> {
        let state = self.team.states[root].1.clone();
        let due = self.records().into_iter().filter(|(name, (phase, file))| {
            *phase == Phase::Generated && file.starts_with("manifests/") && state.contains(name)
        });
        let (name, _) = self.pick(due)?;
        self.team.adopt(&name);
        Some(name)
    }

    fn release(&mut self, root: &'static str) -> Option<String> {
        self.handed_over().intersection(&self.team.states[root].1).next()?;
        let run = self.team.release(root);
        assert_ne!(run.status, 2, "{}\n{:#?}", run.text, self.log);
        self.ever_released.extend(self.team.code(root).removed);
        Some(run.status.to_string())
    }

    fn apply(&mut self, root: &'static str) -> Option<String> {
        self.team.plan(root).values().find(|action| **action == "forget")?;
        if self.team.check_plan(root).status != 0 {
            return Some("refused".into());
        }
        let plan = self.team.plan(root);
        // An import of what is gone, or of what another state has, is left out.
        let stays = |(name, action): &(String, &str)| {
            *action == "no-op" || (*action == "import" && self.can_import(name))
        };
        assert!(!plan.values().any(|it| ["create", "delete"].contains(it)), "{plan:?}");
        self.team.set_state(root, plan.into_iter().filter(stays).map(|(name, _)| name).collect());
        Some(String::new())
    }

    fn can_import(&self, name: &String) -> bool {
        self.cloud.contains(name) && !self.in_states().contains(name)
    }

    fn rollback(&mut self, _: &'static str) -> Option<String> {
        let before = self.handed_over();
        let part = self.pick(&before)?.clone();
        let flags = ["".to_owned(), format!(" --include {}", address(&part))];
        let flags = format!("--without-gcp{}", self.pick(flags)?);
        let run = self.team.rollback(&flags);
        // It may stop only for what has been destroyed or moved since this branch saw it.
        let is_stale =
            ROOTS.iter().any(|root| self.team.plan(root).values().any(|it| *it == "delete"))
                || before.iter().any(|name| !self.cloud.contains(name) || self.has_moved(name));
        assert!(run.status == 0 || is_stale, "{}\n{:#?}", run.text, self.log);
        let after = self.handed_over();
        self.cluster.retain(|name| !before.contains(name) || after.contains(name));
        for root in ROOTS {
            let imports =
                self.team.plan(root).into_iter().filter(|(_, action)| *action == "import");
            let imports: Vec<_> = imports.map(|it| it.0).filter(|it| self.can_import(it)).collect();
            let state = self.team.states[root].1.iter().cloned().chain(imports).collect();
            self.team.set_state(root, state);
        }
        Some(format!("{flags}: {}", run.status))
    }

    fn has_moved(&self, name: &str) -> bool {
        self.log.iter().any(|line| line.ends_with(&format!("move {name}")))
    }

    fn branch(&mut self, _: &'static str) -> Option<String> {
        let name = match self.below(2) {
            0 => self.pick(self.branches.clone())?,
            _ => {
                let name = format!("b{}", self.branches.len());
                let start = ["HEAD", "HEAD~1", "HEAD~2"][self.below(3)];
                (self.team.try_git(&format!("branch {name} {start}")).status == 0).then_some(())?;
                self.branches.push(name.clone());
                name
            }
        };
        self.team.git(&format!("checkout -q {name}"));
        Some(name)
    }

    fn merge(&mut self, _: &'static str) -> Option<String> {
        let unmerged = self.team.git("branch --no-merged");
        let name = self.pick(unmerged.split_whitespace())?;
        let run = self.team.try_git(&format!("merge -q --no-edit {name}"));
        if run.status != 0 {
            assert!(!self.team.git("ls-files -u").contains("kcc/releases"), "{}", run.text);
            self.team.git("merge --abort");
            return None;
        }
        Some(name.to_owned())
    }

    fn revert(&mut self, root: &'static str) -> Option<String> {
        let (commit, paths) =
            (1 + self.below(2), self.pick([".", "kcc", "kcc/tf2kcc.lock", root])?);
        self.team.try_git(&format!("restore --source HEAD~{commit} -- {paths}"));
        let has_changed = !self.team.git("status --porcelain").is_empty();
        has_changed.then(|| format!("{paths} to HEAD~{commit}"))
    }

    fn clone_afresh(&mut self, _: &'static str) -> Option<String> {
        self.team.clone_afresh("");
        for name in &self.branches {
            self.team.try_git(&format!("branch {name} origin/{name}"));
        }
        Some(String::new())
    }

    fn change_a_state(&mut self, root: &'static str) -> Option<String> {
        let mut state = self.team.states[root].1.clone();
        let (file, declared) = (format!("{root}/main.tf"), self.team.code(root).declared);
        let untouched =
            state.iter().filter(|it| !self.ever_released.contains(*it) && declared.contains(*it));
        let name = self.pick(untouched.cloned().collect::<Vec<_>>())?;
        let mut code = self.team.estate.read(&file);
        let change = self.pick(["destroy", "move", "add", "update"])?;
        match change {
            "add" => {
                let new = format!("n{}", self.log.len());
                code += &block(&new);
                state.insert(new.clone());
                self.cloud.insert(new);
            }
            "update" => {
                let duration = format!("{}s", 600 + self.log.len());
                self.team.attributes = json!({"message_retention_duration": duration});
                ROOTS.iter().for_each(|it| self.team.set_state(it, self.team.states[it].1.clone()));
            }
            _ => {
                code = code.replace(&block(&name), "");
                state.remove(&name);
                self.cloud.retain(|it| change == "move" || *it != name);
            }
        }
        self.team.estate.write(&file, code);
        self.team.set_state(root, state);
        if change == "move" {
            let other = ROOTS.into_iter().find(|it| *it != root)?;
            let file = format!("{other}/main.tf");
            self.team.estate.write(&file, self.team.estate.read(&file) + &block(&name));
            self.team.set_state(other, &self.team.states[other].1 | &[name.clone()].into());
        }
        Some(format!("{change} {name}"))
    }

    fn check(&self) {
        let (in_states, handed_over, log) = (self.in_states(), self.handed_over(), &self.log);
        let orphans = &(&self.cloud - &in_states) - &self.cluster;
        assert!(orphans.is_empty(), "nothing owns {orphans:?} after {log:#?}");

        let status =
            self.team.estate.tf2kcc("status kcc --format json --state infra --state other");
        let status: Value = serde_json::from_str(&status.ends(0)).unwrap();
        let sources = || status["sources"].as_array().unwrap().iter();
        let listed = |member: &str| -> BTreeSet<String> {
            let addresses = sources().flat_map(|it| it[member].as_array().unwrap());
            addresses.map(|it| it.as_str().unwrap().rsplit('.').next().unwrap().into()).collect()
        };
        let released: u64 = sources().map(|it| it["released"].as_u64().unwrap()).sum();
        let context = format!("{status:#} after {log:#?}");
        assert_eq!(listed("owned_by_both"), &handed_over & &in_states, "{context}");
        assert!((&handed_over - &self.cloud).is_subset(&listed("left")), "{context}");
        assert_eq!(
            released as usize,
            (&(&handed_over - &in_states) - &listed("left")).len(),
            "{context}"
        );

        let duration = self.team.attributes["message_retention_duration"].as_str();
        let would_change = self.records().into_iter().any(|(name, (_, file))| {
            let text = std::fs::read_to_string(self.team.estate.path(&format!("kcc/{file}")));
            text.is_ok_and(|text| {
                let differs = text.contains("kind: PubSubTopic")
                    && duration.is_some_and(|it| !text.contains(it));
                !self.cloud.contains(&name) || (in_states.contains(&name) && differs)
            })
        });
        if would_change {
            let run = self.team.migrate("--check");
            assert_ne!(run.status, 0, "{} after {log:#?}", run.text);
        }
    }
}

#[test]
fn no_history_leaves_a_resource_without_an_owner() {
    let (first, mut effects) = (setting("TF2KCC_SEED", 1), BTreeSet::new());
    for seed in (first..first + setting("TF2KCC_HISTORIES", 4)).map(u64::from) {
        let team = Team::new(&[("infra", "a b c grant1"), ("other", "d e grant2")]);
        let mut history = History {
            team,
            random: seed,
            cloud: BTreeSet::new(),
            cluster: BTreeSet::new(),
            ever_released: BTreeSet::new(),
            branches: vec!["main".into()],
            log: vec![format!("seed {seed}")],
            effects: BTreeMap::new(),
        };
        history.cloud = history.in_states();
        history.team.migrate("--check").ends(0);
        for _ in 0..STEPS {
            history.step();
            history.check();
        }
        effects.extend(history.effects.into_keys());
    }
    assert!(effects.len() == 10 || std::env::var("TF2KCC_SEED").is_ok(), "only {effects:?}");
}
