//! Why one object cannot go on. The others may.

use tf2kcc_core::hint::Hinted;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Problem {
    pub cause: String,
    pub hint: String,
}

impl Problem {
    pub fn new(cause: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { cause: cause.into(), hint: hint.into() }
    }
}

impl From<anyhow::Error> for Problem {
    fn from(error: anyhow::Error) -> Self {
        let hint = error.downcast_ref::<Hinted>().map(|hinted| hinted.hint.as_str());
        Self::new(format!("{error:#}"), hint.unwrap_or("run the command again"))
    }
}
