//! What a command that changes ownership works with. A migration passes on its own.

use anyhow::Result;
use tf2kcc_core::model::source::Source;
use tf2kcc_core::output::lock::FolderLock;

use crate::Project;
use crate::criteria::Criteria;

pub struct Footing {
    pub(crate) criteria: Criteria,
    pub(crate) lock: FolderLock,
    pub(crate) sources: Option<Vec<Source>>,
}

impl Footing {
    pub fn of(project: &Project) -> Result<Self> {
        Ok(Self { lock: project.lock()?, criteria: project.criteria()?, sources: None })
    }
}
