//! What tf2kcc says about itself: the text of `explain` and `kinds`, from the catalog and the codes.

pub mod codes;
pub mod explain;
mod fields;
pub mod kinds;
mod page;
pub mod wording;
