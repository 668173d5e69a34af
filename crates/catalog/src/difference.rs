//! Where two JSON values differ.

use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

pub struct Difference<'a> {
    pub path: Vec<Step<'a>>,
    pub old: Option<&'a Value>,
    pub new: Option<&'a Value>,
}

/// It enters objects, and lists of one length. Of an object's members, those that go come first.
pub fn between<'a>(old: &'a Value, new: &'a Value) -> Vec<Difference<'a>> {
    let mut found = Vec::new();
    walk(&mut Vec::new(), Some(old), Some(new), &mut found);
    found
}

fn walk<'a>(
    path: &mut Vec<Step<'a>>,
    old: Option<&'a Value>,
    new: Option<&'a Value>,
    found: &mut Vec<Difference<'a>>,
) {
    let below: Vec<_> = match (old, new) {
        _ if old == new => return,
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            let keys = old.keys().filter(|key| !new.contains_key(*key)).chain(new.keys());
            keys.map(|key| (Step::Key(key), old.get(key), new.get(key))).collect()
        }
        (Some(Value::Array(old)), Some(Value::Array(new))) if old.len() == new.len() => {
            (0..old.len()).map(|at| (Step::Index(at), old.get(at), new.get(at))).collect()
        }
        _ => return found.push(Difference { path: path.clone(), old, new }),
    };
    for (step, old, new) in below {
        path.push(step);
        walk(path, old, new, found);
        path.pop();
    }
}

/// As in `spec.cors[0].origin`.
pub fn spelt(path: &[Step]) -> String {
    let step = |(position, step): (usize, &Step)| match step {
        Step::Key(key) if position == 0 => (*key).to_owned(),
        Step::Key(key) => format!(".{key}"),
        Step::Index(index) => format!("[{index}]"),
    };
    path.iter().enumerate().map(step).collect()
}
