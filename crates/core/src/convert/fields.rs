//! Builds a spec by walking the catalog's fields.

use serde_json::{Map, Value, json};
use tf2kcc_catalog::condition::Circumstances;
use tf2kcc_catalog::model::{Field, Reference};
use tf2kcc_catalog::read::Scope;
use tf2kcc_catalog::value::{elements, is_blank, is_zero};

use super::references::Referents;
use crate::estate::Subject;
use crate::model::name::Name;
use crate::secrets::holds_sealed;

/// A key of a Kubernetes Secret that the object refers to.
#[derive(Clone)]
pub struct SecretUse {
    pub name: String,
    pub key: String,
    /// The source's value, sealed; none if the source does not have it.
    pub value: Option<String>,
}

/// A secret in a field that takes only plain text. What holds it must be left out.
struct PlainSecret;

type Built = Result<Option<Value>, PlainSecret>;

pub struct SpecBuilder<'a> {
    pub subject: &'a Subject<'a>,
    pub name: &'a Name,
    pub circumstances: Circumstances<'a>,
    pub targets: &'a Referents<'a>,
    pub may_name: &'a dyn Fn(usize) -> bool,
    pub path: Vec<PathStep<'a>>,
    pub refers_to: Vec<usize>,
    pub secrets: Vec<SecretUse>,
}

pub enum PathStep<'a> {
    Field(&'a str),
    Index(usize),
}

impl<'a> SpecBuilder<'a> {
    pub fn spec(&mut self) -> Value {
        let (spec, scope) = (&self.subject.mapping.spec, self.subject.values.scope());
        let whole = spec.read(scope);
        let built = self.block(spec, whole.as_deref().map_or(scope, |whole| scope.within(whole)));
        built.ok().flatten().unwrap_or_else(|| json!({}))
    }

    fn block(&mut self, parent: &'a Field, scope: Scope) -> Built {
        let is_in_list = self.path.iter().any(|step| matches!(step, PathStep::Index(_)));
        let mut members = Map::new();
        for field in &parent.fields {
            let used = (self.refers_to.len(), self.secrets.len());
            self.path.push(PathStep::Field(&field.name));
            let built = self.field(field, scope);
            self.path.pop();
            match built {
                Ok(value) => members.extend(value.map(|value| (field.name.clone(), value))),
                // A list is replaced whole, so only leaving all of it out leaves the secret in place.
                Err(secret) if is_in_list => return Err(secret),
                Err(PlainSecret) => {
                    self.refers_to.truncate(used.0);
                    self.secrets.truncate(used.1);
                }
            }
        }
        Ok(Some(members.into()))
    }

    fn field(&mut self, field: &'a Field, scope: Scope) -> Built {
        if self.circumstances.omits(field, scope).is_some() {
            return Ok(None);
        }
        let value =
            field.read(scope).filter(|value| self.circumstances.states(field, value, scope));
        let Some(value) = value else {
            return Ok((field.secret && field.required).then(|| self.secret(None)));
        };
        if field.list {
            let items = elements(&value)
                .iter()
                .enumerate()
                .map(|(index, item)| self.item(index, field, item, scope));
            return items.collect::<Result<Value, _>>().map(Some);
        }
        if let Some((values, entries)) = field.map_blocks().zip(value.as_object()) {
            let entry = |(index, (key, item)): (usize, (&String, &Value))| {
                Ok((key.clone(), self.item(index, values, item, scope)?))
            };
            return entries.iter().enumerate().map(entry).collect::<Result<Value, _>>().map(Some);
        }
        let single = if field.is_block() { &elements(&value)[0] } else { &*value };
        let says_nothing = |built: &Value| {
            !field.required
                && ((field.is_virtual() && is_blank(built) && !has_bare_block(built))
                    || (field.computed && field.is_block() && is_zero(built)))
        };
        Ok(self.element(field, single, scope)?.filter(|built| !says_nothing(built)))
    }

    fn item(
        &mut self,
        index: usize,
        field: &'a Field,
        value: &Value,
        scope: Scope,
    ) -> Result<Value, PlainSecret> {
        self.path.push(PathStep::Index(index));
        let built = self.element(field, value, scope);
        self.path.pop();
        Ok(built?.unwrap_or_else(|| json!({})))
    }

    fn element(&mut self, field: &'a Field, value: &Value, scope: Scope) -> Built {
        if field.secret {
            Ok(Some(self.secret(value.as_str().filter(|text| !text.is_empty()))))
        } else if field.choice {
            self.choice(field, scope.within(value))
        } else if field.is_block() {
            self.block(field, scope.within(value))
        } else if holds_sealed(value) {
            Err(PlainSecret)
        } else if let Some(reference) = &field.reference {
            Ok(value
                .as_str()
                .filter(|text| !text.is_empty())
                .and_then(|text| self.reference(field, reference, text)))
        } else {
            Ok(Some(value.clone()))
        }
    }

    /// Takes the alternative that claims the value, else one that takes anything, a plain one first.
    fn choice(&mut self, field: &'a Field, scope: Scope) -> Built {
        let text = scope.block.as_str().unwrap_or_default();
        let fit = |alternative: &&Field| match &alternative.accepts {
            Some(part) if text.contains(part) => 0,
            None if alternative.reference.is_none() => 1,
            None => 2,
            Some(_) => 3,
        };
        let possible = field.fields.iter().filter(|alternative| alternative.read(scope).is_some());
        let Some(alternative) = possible.min_by_key(fit) else { return Ok(None) };
        Ok(self.field(alternative, scope)?.map(|value| json!({ &alternative.name: value })))
    }

    fn reference(&mut self, field: &Field, reference: &Reference, text: &str) -> Option<Value> {
        let found =
            self.targets.find(self.subject, field, text).filter(|target| (self.may_name)(*target));
        let mut value = match found {
            Some(position) => {
                self.refers_to.push(position);
                let target = self.targets.name(position);
                let mut value = json!({"name": target.name});
                if let Some(namespace) =
                    target.namespace.as_ref().filter(|_| target.namespace != self.name.namespace)
                {
                    value["namespace"] = namespace.as_str().into();
                }
                value
            }
            None if reference.named_only => return None,
            None => json!({"external": text}),
        };
        if let Some(api_version) = &reference.api_version {
            value["apiVersion"] = api_version.as_str().into();
        }
        if reference.api_version.is_some()
            || reference.requires_kind
            || (reference.names_kind && found.is_some())
        {
            value["kind"] = reference.kind.as_str().into();
        }
        Some(value)
    }

    fn secret(&mut self, value: Option<&str>) -> Value {
        let step = |step: &PathStep| match step {
            PathStep::Field(name) => (*name).to_owned(),
            PathStep::Index(index) => index.to_string(),
        };
        let secret = SecretUse {
            name: format!("{}-{}", self.subject.mapping.kind.to_lowercase(), self.name.name),
            key: self.path.iter().map(step).collect::<Vec<_>>().join("."),
            value: value.map(str::to_owned),
        };
        let reference =
            json!({"valueFrom": {"secretKeyRef": {"name": secret.name, "key": secret.key}}});
        self.secrets.push(secret);
        reference
    }
}

/// An empty block can mean something by being there.
fn has_bare_block(object: &Value) -> bool {
    let mut members = object.as_object().into_iter().flat_map(Map::values);
    members.any(|member| member.as_object().is_some_and(Map::is_empty) || has_bare_block(member))
}
