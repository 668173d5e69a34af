//! The nouns that every step uses. Nothing here imports a step.

pub mod departure;
pub mod diff;
pub mod filter;
pub mod finding;
pub mod forgetting;
pub mod ledger;
pub mod live_codes;
pub mod name;
pub mod places;
pub mod plan;
pub mod refresh;
pub mod rehearsal;
pub mod report;
pub mod settings;
pub mod source;
