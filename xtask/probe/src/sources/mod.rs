//! What others say of an API's answers. None of it comes from the catalog that is under test.

pub mod discovery;
pub mod protos;
pub mod provider;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

/// Values that are made once for each key, by whichever thread needs them first.
pub struct Memo<T>(Mutex<HashMap<String, Arc<OnceLock<Arc<T>>>>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Memo<T> {
    pub fn get(&self, key: &str, make: impl FnOnce() -> T) -> Arc<T> {
        let slot = self.0.lock().expect("no holder panics").entry(key.into()).or_default().clone();
        slot.get_or_init(|| Arc::new(make())).clone()
    }
}
