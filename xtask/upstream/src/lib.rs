//! Google's API definitions, as the generator and the probes read them.

pub mod discovery;
pub mod protos;
