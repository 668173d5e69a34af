//! Reads one resource, or one IAM policy, as its API gives it.

use serde_json::{Value, json};

use super::client::Client;
use super::failure::{Failure, FailureCause};
use super::name::Located;
use super::select::{holds, select};

impl Client {
    /// The API's answer. For a resource that is an element of another's list, that element.
    pub async fn answer(&self, located: &Located<'_>) -> Result<Value, Failure> {
        let answer = self.json(&located.request(&located.api.url, &Value::Null)?).await?;
        let is_empty = answer.as_object().is_some_and(serde_json::Map::is_empty);
        if is_empty && !located.api.is_policy && located.api.within.is_none() {
            return Err(Failure::broken("the answer is empty"));
        }
        if answer["error"]["code"].is_number() && answer.as_object().is_some_and(|it| it.len() == 1)
        {
            return Err(Failure::broken("the answer is an error, though its status is not"));
        }
        narrow(located, answer)
    }
}

/// Finds the resource in an answer, unless that says it has been deleted.
pub fn narrow(located: &Located, answer: Value) -> Result<Value, Failure> {
    let answer = match &located.api.within {
        None => answer,
        Some(within) => {
            let path = located.render(within);
            let path = path.ok_or_else(|| Failure::broken("its name does not say which it is"))?;
            match select(&answer, &path).first().ok_or_else(Failure::gone)? {
                // Some lists hold nothing but names.
                name @ Value::String(_) => json!({"name": name}),
                element => (*element).clone(),
            }
        }
    };
    match located.api.deleted.iter().find(|test| holds(&answer, test)) {
        Some(test) => {
            Err(Failure::new(FailureCause::Gone, format!("GCP says {test}"), "restore it"))
        }
        None => Ok(answer),
    }
}
