//! How long work tells the command line where it is.

/// Counts pieces of work, such as reads of GCP.
pub trait Meter {
    /// So many more are to be done.
    fn expect(&self, more: usize);
    /// One is done.
    fn advance(&self);
}

/// For work that nobody watches.
pub struct Unmetered;

impl Meter for Unmetered {
    fn expect(&self, _more: usize) {}

    fn advance(&self) {}
}
