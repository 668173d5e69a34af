//! What a command can say to whoever runs it, while it works.

use anyhow::Result;
use tf2kcc_core::progress::Meter;

pub trait Audience {
    fn warn(&self, text: &str);
    fn remark(&self, text: &str);
    /// It shows until it is dropped.
    fn meter(&self, work: &'static str) -> Box<dyn Meter>;
    fn consents(&self, question: &str) -> Result<bool>;
}
