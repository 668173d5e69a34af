//! The values of an answer that no attribute took. This walks the answer and not the catalog, so
//! that a new field of an API cannot pass in silence.

use std::collections::HashSet;

use serde_json::{Map, Value};
use tf2kcc_catalog::value::address;
use tf2kcc_catalog::value::is_zero;
use tf2kcc_core::model::finding::Finding;
use tf2kcc_core::model::live_codes;
use tf2kcc_core::secrets::REDACTED;

use super::select::{is_same_key, text};

/// Nothing says whether an unknown field is a secret, so its name has to.
const SECRET_WORDS: [&str; 6] = ["password", "secret", "token", "key", "credential", "auth"];

/// Parts of one answer, by their place in memory.
#[derive(Default)]
pub struct Accounts {
    taken: HashSet<usize>,
    entered: HashSet<usize>,
    excused: HashSet<usize>,
    misfits: HashSet<usize>,
}

impl Accounts {
    /// All of it has been read.
    pub fn take(&mut self, value: &Value) {
        self.taken.insert(address(value));
    }

    /// It is no setting.
    pub fn excuse(&mut self, value: &Value) {
        self.excused.insert(address(value));
    }

    /// A setting is there but does not fit its attribute, so nothing excuses it.
    pub fn refuse(&mut self, value: &Value) {
        self.misfits.insert(address(value));
    }

    /// It is a known block, whose members are accounted for one by one.
    pub fn enter(&mut self, value: &Value) {
        self.entered.insert(address(value));
    }
}

pub fn findings(answer: &Value, accounts: &Accounts, ignored: [&[String]; 2]) -> Vec<Finding> {
    let mut search = Search { accounts, ignored, path: Vec::new() };
    let Some(Value::Object(left)) = search.remainder(answer) else { return Vec::new() };
    let finding = |(mut path, mut value): (String, Value)| {
        while let Some((key, only)) = value.as_object().and_then(only_member) {
            (path, value) = (format!("{path}.{key}"), only.clone());
        }
        let message = "The catalog does not know this field of the API.";
        Finding {
            live_value: Some(value),
            ..Finding::new(live_codes::UNKNOWN_API_FIELD, message).at(path)
        }
    };
    left.into_iter().map(finding).collect()
}

fn only_member(members: &Map<String, Value>) -> Option<(&String, &Value)> {
    members.iter().next().filter(|_| members.len() == 1)
}

struct Search<'a> {
    accounts: &'a Accounts,
    ignored: [&'a [String]; 2],
    path: Vec<&'a str>,
}

impl<'a> Search<'a> {
    fn remainder(&mut self, value: &'a Value) -> Option<Value> {
        if self.accounts.taken.contains(&address(value)) || is_zero(value) || self.is_ignored(value)
        {
            return None;
        }
        let left = match value {
            Value::Array(items) => items.iter().filter_map(|item| self.remainder(item)).collect(),
            Value::Object(members) => self.members(members).into(),
            Value::String(text) if is_unset(text) => return None,
            Value::String(_) if self.may_be_secret() => REDACTED.into(),
            _ => value.clone(),
        };
        (!is_zero(&left)).then_some(left)
    }

    fn members(&mut self, members: &'a Map<String, Value>) -> Map<String, Value> {
        let mut left = Map::new();
        for (key, member) in members {
            self.path.push(key);
            // An empty object that stands alone is the chosen side of a `oneof`.
            let is_choice = members.len() == 1
                && self.path.len() > 1
                && member.as_object().is_some_and(Map::is_empty)
                && !self.accounts.entered.contains(&address(member))
                && !self.accounts.taken.contains(&address(member))
                && !self.is_ignored(member);
            let rest = if is_choice { Some(member.clone()) } else { self.remainder(member) };
            left.extend(rest.map(|rest| (key.clone(), rest)));
            self.path.pop();
        }
        left
    }

    fn is_ignored(&self, value: &Value) -> bool {
        !self.accounts.misfits.contains(&address(value))
            && (self.accounts.excused.contains(&address(value))
                || self.ignored.iter().any(|rules| is_listed(rules, &self.path, value)))
    }

    fn may_be_secret(&self) -> bool {
        let key = self.path.last().map(|key| key.to_lowercase()).unwrap_or_default();
        SECRET_WORDS.iter().any(|word| key.contains(word))
    }
}

/// Whether one of the catalog's rules for what is no setting covers the value at a path.
pub fn is_listed(rules: &[String], path: &[&str], value: &Value) -> bool {
    rules.iter().any(|rule| {
        let (listed, default) = rule.split_once('=').map_or((&**rule, None), |(a, b)| (a, Some(b)));
        let mut own = path.iter().rev();
        let mut steps = listed.rsplit('.');
        let fits =
            steps.all(|step| step == "*" || own.next().is_some_and(|it| is_same_key(it, step)));
        fits && (listed.starts_with('*') || own.next().is_none())
            && default.is_none_or(|default| text(value).as_deref() == Some(default))
    })
}

/// How APIs spell a zero as text: 64-bit integers, durations and enums.
pub fn is_unset(text: &str) -> bool {
    matches!(text, "" | "0" | "0s") || text.ends_with("UNSPECIFIED")
}
