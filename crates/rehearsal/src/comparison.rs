//! Whether a value that is sent is the one that the resource has, by the API's own schema. Where
//! that says nothing, a zero is a value and a list has an order.

use std::collections::BTreeSet;

use serde_json::{Map, Value};
use tf2kcc_catalog::shapes::{Fact, Shape};
use tf2kcc_core::manifest::MANAGED_LABEL;

use serde::{Deserialize, Serialize};
use tf2kcc_gcp::write::{ADDRESSES, VERSION_STAMPS, field};

/// How the maps end that Config Connector writes its label to.
const LABEL_MAPS: [&str; 2] = ["labels", "metadata"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FieldChange {
    /// In the API's spelling, without indexes; or an action, such as `(delete)`.
    pub path: String,
    pub live: Value,
    pub sent: Value,
}

/// Whether the server sets the value at a path, and keeps it although a write leaves it out.
pub type ServerOwned<'a> = &'a dyn Fn(&str, &Value) -> bool;

/// A place in a resource.
#[derive(Clone, Default)]
pub struct Place {
    path: String,
    shape: Shape,
    /// It is in a map or a list, where to be there at all is a value.
    is_entry: bool,
    /// The user chose its key, or that of something around it.
    is_users: bool,
}

impl Place {
    pub fn root(shape: Shape) -> Self {
        Self { shape, ..Self::default() }
    }

    fn is_label_map(&self) -> bool {
        let path = self.path.to_lowercase();
        LABEL_MAPS.iter().any(|ending| path.ends_with(ending))
    }

    fn is_map(&self) -> bool {
        self.shape.has(Fact::Map)
            || self.shape.has(Fact::Data)
            || !self.shape.is_message() && (self.is_users || self.is_label_map())
    }

    fn element(&self) -> Self {
        let shape = if self.shape.has(Fact::Data) { self.shape } else { self.shape.element() };
        Self { shape, is_entry: true, ..self.clone() }
    }

    fn child(&self, key: &str) -> Self {
        let path = tf2kcc_catalog::dotted::join(&self.path, key);
        if self.is_map() {
            return Self { path, is_users: true, ..self.element() };
        }
        Self { path, shape: self.shape.field(key), ..Self::default() }
    }

    fn member<'a>(&self, object: &'a Value, key: &str) -> &'a Value {
        if self.is_map() { &object[key] } else { field(object, key) }
    }
}

pub struct Comparison<'a> {
    is_owned: ServerOwned<'a>,
    pub changes: Vec<FieldChange>,
}

impl<'a> Comparison<'a> {
    pub fn new(is_owned: ServerOwned<'a>) -> Self {
        Self { is_owned, changes: Vec::new() }
    }

    /// What one path of a mask replaces.
    pub fn masked(&mut self, place: &Place, path: &str, live: &Value, sent: &Value) {
        let quoted = path.strip_prefix('`').and_then(|rest| rest.split_once('`'));
        let (key, rest) = match quoted {
            Some((key, rest)) => (key, rest.trim_start_matches('.')),
            None if place.is_map() && [live, sent].iter().any(|it| it.get(path).is_some()) => {
                (path, "")
            }
            None => path.split_once('.').unwrap_or((path, "")),
        };
        let (held, given) = (place.member(live, key), place.member(sent, key));
        if rest.is_empty() || rest == "*" || held.is_array() || given.is_array() {
            self.member(place, key, live, sent, true);
        } else {
            self.masked(&place.child(key), rest, held, given);
        }
    }

    /// If it `replaces`, what is not sent is lost.
    pub fn walk(&mut self, place: &Place, live: &Value, sent: &Value, replaces: bool) {
        let keys = |value: &Value| -> Vec<String> {
            value.as_object().into_iter().flat_map(Map::keys).cloned().collect()
        };
        let comes_or_goes = live.is_null() != sent.is_null();
        let counts_by_itself =
            place.is_entry || place.shape.has(Fact::Presence) && !place.shape.has(Fact::Zero);
        match (live, sent) {
            _ if comes_or_goes && counts_by_itself => self.differs(place, live, sent),
            (Value::Object(_) | Value::Null, Value::Object(_))
            | (Value::Object(_), Value::Null) => {
                let replaces = replaces || sent.is_null();
                let held = if replaces { keys(live) } else { Vec::new() };
                for key in held.into_iter().chain(keys(sent)).collect::<BTreeSet<_>>() {
                    self.member(place, &key, live, sent, replaces);
                }
            }
            (Value::Array(live), Value::Array(sent)) if live.len() == sent.len() => {
                self.elements(place, live, sent);
            }
            (Value::Null, value) | (value, Value::Null) if place.shape.is_as_absent(value) => {}
            _ if !comes_or_goes && is_same_value(place, live, sent) => {}
            _ => self.differs(place, live, sent),
        }
    }

    fn differs(&mut self, place: &Place, live: &Value, sent: &Value) {
        let (path, live, sent) = (place.path.clone(), live.clone(), sent.clone());
        self.changes.push(FieldChange { path, live, sent });
    }

    /// One member of two objects.
    pub fn member(&mut self, parent: &Place, key: &str, live: &Value, sent: &Value, whole: bool) {
        let (place, live, sent) =
            (parent.child(key), parent.member(live, key), parent.member(sent, key));
        let is_own_label = key == MANAGED_LABEL && parent.is_label_map() && sent == "true";
        if !(is_own_label || !parent.is_map() && self.is_servers(parent, &place, live, sent)) {
            self.walk(&place, live, sent, whole);
        }
    }

    fn is_servers(&self, parent: &Place, place: &Place, live: &Value, sent: &Value) -> bool {
        let (path, is_top) = (place.path.as_str(), parent.path.is_empty());
        let key = path.rsplit('.').next().unwrap_or_default();
        let is_type =
            |value: &Value| value.as_str().is_none_or(tf2kcc_catalog::shapes::is_type_name);
        if key == "kind" {
            return is_type(live) && is_type(sent) || is_top && sent.is_null();
        }
        // In an object that no schema describes, a name may be a key of the user's.
        let is_field = is_top || parent.shape.is_message();
        let is_held_by_name_alone = || (self.is_owned)(&format!("any.{key}"), live);
        let last = |value: &Value| spelling(value).rsplit('/').next().map(str::to_owned);
        is_field && VERSION_STAMPS.contains(&key)
            || ADDRESSES.contains(&path)
                && (sent.is_null() || live.is_null() || last(live) == last(sent))
            || sent.is_null()
                && (place.shape.has(Fact::Output)
                    || (self.is_owned)(path, live) && (is_field || !is_held_by_name_alone()))
    }

    /// A list is replaced whole.
    fn elements(&mut self, list: &Place, live: &[Value], sent: &[Value]) {
        let place = list.element();
        let (mut changed, mut unmatched) = (Vec::from_iter(live), Vec::from_iter(sent));
        if list.shape.has(Fact::Set) {
            changed.retain(|held| {
                let is_same = |sent: &&Value| {
                    let mut trial = Comparison::new(self.is_owned);
                    trial.walk(&place, held, sent, true);
                    trial.changes.is_empty()
                };
                unmatched.iter().position(is_same).map(|at| unmatched.remove(at)).is_none()
            });
        }
        for (live, sent) in changed.into_iter().zip(unmatched) {
            self.walk(&place, live, sent, true);
        }
    }
}

/// Equal but for spelling: number and text, long and short links, an enum's name and its number.
fn is_same_value(place: &Place, live: &Value, sent: &Value) -> bool {
    if place.is_users && (live.is_string() && sent.is_string() || place.shape.has(Fact::Data)) {
        return live == sent
            || live.is_f64() != sent.is_f64()
                && live.as_f64() == sent.as_f64()
                && live.is_number();
    }
    let named = |value: &Value| {
        let name = value.as_u64().and_then(|number| place.shape.enum_name(number));
        name.map_or_else(|| spelling(value), str::to_owned)
    };
    named(live) == named(sent)
}

fn spelling(value: &Value) -> String {
    let Value::String(text) = value else {
        return value.to_string().trim_end_matches(".0").to_owned();
    };
    let is_link = text.starts_with("https://") && text.contains(".googleapis.com/");
    text.find("projects/").filter(|_| is_link).map_or(text.clone(), |start| text[start..].into())
}
