//! Errors that say the way out.

/// What went wrong, and what the user can do about it. The CLI prints the second as `hint:`.
#[derive(Debug)]
pub struct Hinted {
    pub cause: String,
    pub hint: String,
}

impl std::fmt::Display for Hinted {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.cause)
    }
}

impl std::error::Error for Hinted {}

/// An error with a way out. Name the file or object with `.context(..)` or in `cause`.
pub fn hinted(cause: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    Hinted { cause: cause.into(), hint: hint.into() }.into()
}
