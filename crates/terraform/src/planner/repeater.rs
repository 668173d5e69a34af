//! The edits to a `count` or a `for_each` that leave some instances out.
//!
//! They are made at the block, since other blocks may iterate the same collection.

use std::collections::{BTreeMap, BTreeSet};

use tf2kcc_core::state::address::{BlockName, Key, Quoted};

use super::scope::label;
use super::values_file::{INSTANCE, ValuesFile};
use crate::config::Call;
use crate::config::syntax::{Argument, CodeFile, Item, Span};
use crate::edit::{Edit, EditRole};
use crate::layout;
use crate::value::Term;
use crate::value::print::Snippet;

pub struct BlockPart {
    pub cut: Cut,
    /// The keys that leave, by the name of their module's instance.
    pub keys: BTreeMap<String, BTreeSet<Option<Key>>>,
}

/// How a block comes to lack some of its instances.
#[derive(Clone, Copy, PartialEq)]
pub enum Cut {
    /// Its `for_each` is filtered.
    Keys,
    /// Its `count` shrinks.
    LastIndexes,
    /// Its `count` becomes a `for_each`, so that no later index shifts.
    AnyIndexes,
    /// It gains a `count`, which is 0 in some instances of its module.
    OnlyInstance,
}

const FILTER_START: &str = "{ for key, value in ";
const FILTER_KEYS: &str = " : key => value if !contains(";
const FILTER_END: &str = ", key) }";
const RANGE_START: &str = "{ for index in range(";

pub struct Repeater<'a> {
    pub call: &'a Call,
    pub name: &'a BlockName,
    pub file: &'a CodeFile,
    pub part: &'a BlockPart,
}

impl Repeater<'_> {
    /// For a block that has neither.
    pub fn add_count(&self, item: &Item, values: &mut ValuesFile) -> Vec<Edit> {
        let names = Term::Tuple(self.part.keys.keys().map(|name| Term::text(name)).collect());
        let names = Snippet::with_gaps(&names, "").on_one_line();
        values.needs_instance = true;
        let count = format!("contains({names}, var.{INSTANCE}) ? 0 : 1");
        layout::add_argument(self.file, item, "count", &count)
    }

    /// Gives nothing where JSON has a collection in the place of an expression.
    pub fn narrow(&self, argument: &Argument, values: &mut ValuesFile) -> Option<Vec<Edit>> {
        let every = |keys: &BTreeSet<Option<Key>>| keys.iter().map(key_term).collect();
        let first = |keys: &BTreeSet<Option<Key>>| keys.iter().take(1).map(key_term).collect();
        match (self.part.cut, self.call.is_repeated) {
            (Cut::Keys, _) => {
                let keys = self.list(every, values)?;
                let old = self.file.slice(argument.code.as_ref()?);
                let list = old.strip_suffix(FILTER_END).and_then(|it| it.strip_suffix(']'));
                if let (Some(list), Some(more)) = (list, keys.strip_prefix('['))
                    && old.starts_with(FILTER_START)
                    && old.contains(FILTER_KEYS)
                {
                    let at = argument.code.as_ref()?.start + list.len();
                    return Some(vec![
                        self.replace(at..at, &format!(", {}", more.strip_suffix(']')?)),
                    ]);
                }
                self.wrap(argument, FILTER_START, &format!("{FILTER_KEYS}{keys}{FILTER_END}"))
            }
            (Cut::LastIndexes, false) => {
                let left = label(self.part.keys.values().flatten().next()?);
                match argument.constant {
                    Some(_) => Some(vec![self.replace(argument.value.clone(), &left)]),
                    None => self.wrap(argument, "min(", &format!(", {left})")),
                }
            }
            (Cut::LastIndexes, true) => self.wrap(
                argument,
                "min(concat([",
                &format!("], {})...)", self.list(first, values)?),
            ),
            (Cut::AnyIndexes, _) => {
                let end = format!(
                    ") : index => index if !contains({}, index) }}",
                    self.list(every, values)?
                );
                let start = argument.span.start + usize::from(self.file.is_json);
                let mut edits = self.wrap(argument, RANGE_START, &end)?;
                edits.push(self.replace(start..start + "count".len(), "for_each"));
                Some(edits)
            }
            (Cut::OnlyInstance, _) => None,
        }
    }

    /// A list made from the keys that leave this instance of the module.
    fn list(
        &self,
        items: impl Fn(&BTreeSet<Option<Key>>) -> Vec<Term>,
        values: &mut ValuesFile,
    ) -> Option<String> {
        let lists =
            self.part.keys.iter().map(|(name, keys)| (name.clone(), Term::Tuple(items(keys))));
        let lists: BTreeMap<_, _> = lists.collect();
        match self.call.is_repeated {
            true => values.by_instance(&format!("{} keys", self.name), lists, Some("[]")).ok(),
            false => Some(Snippet::of(lists.values().next()?).ok()?.on_one_line()),
        }
    }

    fn wrap(&self, argument: &Argument, before: &str, after: &str) -> Option<Vec<Edit>> {
        let Some(code) = &argument.code else {
            let code = format!("{before}{}{after}", argument.constant.as_ref()?);
            let text = self.file.expression(&code);
            return Some(vec![Edit {
                span: argument.value.clone(),
                text,
                role: EditRole::Essential,
            }]);
        };
        Some(vec![
            self.replace(code.start..code.start, before),
            self.replace(code.end..code.end, after),
        ])
    }

    fn replace(&self, span: Span, code: &str) -> Edit {
        Edit { span, text: self.file.embed(code), role: EditRole::Essential }
    }
}

fn key_term(key: &Option<Key>) -> Term {
    match key {
        Some(Key::Count(index)) => Term::Scalar((*index).into()),
        other => Term::text(&label(other)),
    }
}

/// Whether the block's `count` or `for_each` looks as a release of this key leaves it.
pub fn may_lack(call: &Call, name: &BlockName, key: &Option<Key>) -> bool {
    let Some((file, argument)) = call.module.repeater(name) else { return false };
    let code = file.slice(&argument.value);
    let constant = argument.constant.as_ref().and_then(|count| count.as_u64());
    match key {
        _ if code.contains(INSTANCE) => true,
        Some(Key::Count(index)) => {
            code.contains("min(")
                || code.contains(RANGE_START)
                || constant.is_some_and(|it| it <= *index)
        }
        Some(Key::ForEach(key)) => {
            let key = file.embed(&Quoted(key).to_string());
            code.split_once(FILTER_KEYS).is_some_and(|(_, filter)| filter.contains(&key))
        }
        None => false,
    }
}
