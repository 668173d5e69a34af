//! Writing a value as code, laid out as `terraform fmt` leaves it.

use std::collections::BTreeMap;

use serde_json::Value;
use tf2kcc_core::state::address::Quoted;

use super::Term;

/// A collection that is longer than this takes several lines.
const WIDTH: usize = 80;

#[derive(Clone, PartialEq)]
pub enum Snippet {
    Word(String),
    /// The members of an object have keys.
    Brackets {
        open: String,
        members: Vec<(Option<String>, Snippet)>,
        close: String,
    },
}

impl Snippet {
    /// A failure says what cannot be written, to follow the words "refers to".
    pub fn of(term: &Term) -> Result<Self, String> {
        Self::write(term, None)
    }

    /// Puts other code in the place of what cannot be written.
    pub fn with_gaps(term: &Term, gap: &str) -> Self {
        Self::write(term, Some(gap)).unwrap_or_else(|_| Self::Word(gap.to_owned()))
    }

    fn write(term: &Term, gap: Option<&str>) -> Result<Self, String> {
        let missing = |why: String| gap.map(|gap| Self::Word(gap.to_owned())).ok_or(why);
        let sequence = |items: &[Term]| {
            let members = items.iter().map(|item| Ok((None, Self::write(item, gap)?)));
            Ok::<_, String>(Self::brackets("[", members.collect::<Result<_, String>>()?, "]"))
        };
        let object = |members: &BTreeMap<String, Term>| {
            let members = members.iter().map(|(k, v)| Ok((Some(key(k)), Self::write(v, gap)?)));
            Ok::<_, String>(Self::brackets("{", members.collect::<Result<_, String>>()?, "}"))
        };
        // A conditional gives its result the type of both branches. Nothing else can name a type.
        let typed = |empty: &str, sample: Self| sample.inside(&format!("(true ? {empty} : "), ")");
        let collection = |function: &str, sample: &Term, items: &[Term]| {
            let call = |items| Ok::<_, String>(sequence(items)?.inside(function, ")"));
            match items {
                [] => Ok(typed("[]", call(std::slice::from_ref(sample))?)),
                _ => call(items),
            }
        };
        Ok(match term {
            Term::Scalar(Value::String(text)) => Self::Word(Quoted(text).to_string()),
            Term::Scalar(other) => Self::Word(other.to_string()),
            Term::Null(sample) => match &**sample {
                Term::Scalar(Value::String(_)) => Self::Word("tostring(null)".into()),
                Term::Scalar(Value::Number(_)) => Self::Word("tonumber(null)".into()),
                Term::Scalar(Value::Bool(_)) => Self::Word("tobool(null)".into()),
                Term::Scalar(_) => Self::Word("null".into()),
                other => typed("null", Self::write(other, gap)?),
            },
            Term::Tuple(items) => sequence(items)?,
            Term::Object(members) => object(members)?,
            Term::List(sample, items) => collection("tolist(", sample, items)?,
            Term::Set(sample, items) => collection("toset(", sample, items)?,
            Term::Map(sample, members) if members.is_empty() => {
                let sample = object(&[("key".to_owned(), (**sample).clone())].into())?;
                typed("{}", sample.inside("tomap(", ")"))
            }
            Term::Map(_, members) => object(members)?.inside("tomap(", ")"),
            Term::Untyped(name, inner) => {
                Self::write(inner, gap)?;
                missing(format!("{name}, whose type only the installed provider can tell"))?
            }
            Term::Computed { code, .. } => Self::Word(code.clone()),
            Term::Withheld(why) => missing(why.clone())?,
        })
    }

    fn brackets(open: &str, members: Vec<(Option<String>, Self)>, close: &str) -> Self {
        Self::Brackets { open: open.into(), members, close: close.into() }
    }

    fn inside(self, before: &str, after: &str) -> Self {
        match self {
            Self::Word(word) => Self::Word(format!("{before}{word}{after}")),
            Self::Brackets { open, members, close } => {
                Self::Brackets { open: format!("{before}{open}"), members, close: close + after }
            }
        }
    }

    pub fn on_one_line(&self) -> String {
        let (open, members, close) = match self {
            Self::Word(word) => return word.clone(),
            Self::Brackets { open, members, close } => (open, members, close),
        };
        let member = |(key, value): &(Option<String>, Self)| match key {
            Some(key) => format!("{key} = {}", value.on_one_line()),
            None => value.on_one_line(),
        };
        let space = if members.iter().any(|(key, _)| key.is_some()) { " " } else { "" };
        let members = members.iter().map(member).collect::<Vec<_>>().join(", ");
        format!("{open}{space}{members}{space}{close}")
    }

    pub fn is_short(&self) -> bool {
        matches!(self, Self::Word(_)) || self.on_one_line().len() <= WIDTH
    }

    fn lines(&self, depth: usize) -> String {
        match self {
            Self::Brackets { open, members, close } if !self.is_short() => {
                format!("{open}\n{}{}{close}", body(members, depth + 1), "  ".repeat(depth))
            }
            _ => self.on_one_line(),
        }
    }
}

/// One member to a line. The `=` of neighbours line up, unless a value takes several lines.
pub fn body(members: &[(Option<String>, Snippet)], depth: usize) -> String {
    let indent = "  ".repeat(depth);
    let members: Vec<_> = members.iter().map(|(key, it)| (key, it.lines(depth))).collect();
    let mut text = String::new();
    for run in members.chunk_by(|(_, a), (_, b)| !a.contains('\n') && !b.contains('\n')) {
        let widths = run.iter().filter_map(|(key, _)| Some(key.as_ref()?.chars().count()));
        let width = widths.max().unwrap_or_default();
        text.extend(run.iter().map(|(key, value)| match key {
            Some(key) => format!("{indent}{key:width$} = {value}\n"),
            None => format!("{indent}{value},\n"),
        }));
    }
    text
}

fn key(label: &str) -> String {
    let is_keyword = matches!(label, "for" | "null" | "true" | "false");
    match hcl_edit::Ident::try_new(label) {
        Ok(_) if !is_keyword && label.is_ascii() => label.to_owned(),
        _ => Quoted(label).to_string(),
    }
}
