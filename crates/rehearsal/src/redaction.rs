//! Keeps secrets out of what is shown of the controller's requests, messages and log.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use tf2kcc_catalog::{Catalog, difference};
use tf2kcc_core::diff::without_secrets;
use tf2kcc_core::model::settings::SecretMarks;
use tf2kcc_core::model::source::Source;
use tf2kcc_core::secrets::{REDACTED, Vault, for_each_text};

use super::cast::Cast;
use super::effect::FieldChange;

pub struct Redactor {
    vault: Vault,
    /// Those that the controller was given, which the sources may not have.
    given: Mutex<BTreeSet<String>>,
}

impl Redactor {
    pub fn new(sources: &[Source], catalog: &Catalog, marks: &SecretMarks) -> Self {
        let mut resources: Vec<_> = sources.iter().flat_map(|it| it.resources.clone()).collect();
        Self { vault: Vault::seal_all(&mut resources, catalog, marks), given: Mutex::default() }
    }

    /// Where there are no sources: it knows the secrets that stand in the manifests themselves.
    pub fn of_cast(cast: &Cast, catalog: &Catalog, marks: &SecretMarks) -> Self {
        let redactor = Self::new(&[], catalog, marks);
        for member in &cast.members {
            for manifest in [&member.manifest].into_iter().chain(&member.edited) {
                let redacted = without_secrets(manifest, member.mapping.map(|it| &it.spec), marks);
                for mut secret in difference::between(manifest, &redacted)
                    .into_iter()
                    .filter_map(|it| it.old.cloned())
                {
                    for_each_text(&mut secret, &mut |text| redactor.learn(text));
                }
            }
        }
        redactor
    }

    pub fn learn(&self, secret: &str) {
        let quoted = Value::from(secret).to_string();
        let escaped = quoted[1..quoted.len() - 1].to_owned();
        let spellings = [secret.to_owned(), BASE64_STANDARD.encode(secret), escaped];
        let mut given = self.given.lock().unwrap_or_else(PoisonError::into_inner);
        given.extend(spellings.into_iter().filter(|it| !it.trim().is_empty()));
    }

    /// One in Base64.
    pub fn learn_encoded(&self, text: &str) {
        self.learn(text);
        self.learn(&String::from_utf8_lossy(&BASE64_STANDARD.decode(text).unwrap_or_default()));
    }

    /// A line that may hold a secret of the sources goes whole.
    pub fn text(&self, text: &str) -> String {
        let line = |line: &str| {
            let mut value = Value::from(line);
            self.vault.redact(&mut value);
            tf2kcc_catalog::value::text(&value).to_owned()
        };
        Vec::from_iter(self.without_given(text).lines().map(line)).join("\n")
    }

    pub fn change(&self, change: FieldChange) -> FieldChange {
        let mut sides = [change.live, change.sent].map(|mut value| {
            for_each_text(&mut value, &mut |text| *text = self.without_given(text));
            Some(value)
        });
        self.vault.redact_sides(&change.path, sides.each_mut());
        let [live, sent] = sides.map(Option::unwrap_or_default);
        FieldChange { path: change.path, live, sent }
    }

    fn without_given(&self, text: &str) -> String {
        let given = self.given.lock().unwrap_or_else(PoisonError::into_inner);
        // Backwards, so that a secret goes before any that it starts with.
        given.iter().rev().fold(text.to_owned(), |text, secret| text.replace(secret, REDACTED))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_was_given_or_is_named_like_a_secret_is_hidden() {
        let redactor = Redactor::new(&[], &Catalog::load(None), &SecretMarks::default());
        redactor.learn("tulip");
        assert_eq!(redactor.text("Got tulip or dHVsaXA="), "Got (sensitive) or (sensitive)");
        let change = |path: &str, live, sent| {
            let change = redactor.change(FieldChange { path: path.into(), live, sent });
            [change.live, change.sent]
        };
        assert_eq!(change("note", json!("rose"), json!("tulip")), [REDACTED; 2]);
        assert_eq!(change("rootPassword", json!("Xk29-fjq8Lm"), json!("b")), [REDACTED; 2]);
        assert_eq!(change("tier", json!("small"), json!("large")), ["small", "large"]);
    }
}
