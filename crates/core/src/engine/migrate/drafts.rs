//! The objects that a run has generated, before they have files.

use super::slots::Slot;
use crate::convert::SecretUse;
use crate::engine::judgement::Judgement;
use crate::engine::verified::Verified;
use crate::model::report::SecretValue;
use crate::secrets::Vault;

/// A generated object. A slot that is not generated has no text.
#[derive(Default)]
pub struct Draft {
    pub text: String,
    /// For the ledger, which is made when the source's values are gone.
    pub exports: Vec<(String, String)>,
    /// For a grant that is to go into a policy: the single object, and its comments.
    pub grant: Option<(serde_json::Value, Vec<String>)>,
    pub refers_to: Vec<usize>,
    pub secrets: Vec<SecretUse>,
}

impl Draft {
    pub fn secret_values(&self, slot: &Slot, vault: &Vault) -> Vec<SecretValue> {
        let open = |secret: &SecretUse| {
            let value = secret.value.as_deref()?;
            let value = vault.open(value).unwrap_or(value).to_owned();
            Some(SecretValue {
                namespace: slot.name.namespace.clone(),
                name: secret.name.clone(),
                key: secret.key.clone(),
                value,
            })
        };
        self.secrets.iter().filter_map(open).collect()
    }
}

/// The last round's results.
pub struct Settled {
    /// One for each slot.
    pub drafts: Vec<Draft>,
    /// One for each subject.
    pub outcomes: Vec<Verified>,
    pub judgement: Judgement,
    /// By path: the policies that have lost this run's grants, and keep others.
    pub remainders: Vec<(String, String)>,
}

/// Says at the top of a file where its object is from.
pub fn comment(address: &str) -> String {
    format!("{}: {address}", if address.starts_with("//") { "Resource" } else { "Terraform" })
}
