//! `--refresh`: each resource of a state, read again from GCP.

use tf2kcc_catalog::model::Mapping;
use tf2kcc_catalog::read::Values;
use tf2kcc_core::model::finding::Finding;
use tf2kcc_core::model::live_codes;
use tf2kcc_core::model::source::{Resource, Source};

use super::failure::Failure;
use super::name::Located;
use super::reader::Reader;
use super::translate::{AnswerOrigin, translate};
use super::{drift, policy};

impl Reader<'_> {
    pub async fn refresh(&self, sources: &mut [Source]) -> Result<(), Failure> {
        let resources = sources.iter_mut().flat_map(|source| &mut source.resources);
        let wanted: Vec<_> =
            resources.filter(|it| !it.skipped && !it.attributes.is_empty()).collect();
        self.all(wanted.into_iter().map(|resource| async {
            resource.normalize();
            let before = resource.clone();
            if let Err(failure) = self.refresh_one(resource).await {
                resource.findings.push(failure.local()?.finding());
            }
            let is_gone = resource.findings.iter().any(|it| it.code == live_codes::GONE.id);
            resource.before_refresh = (resource.refreshed || is_gone).then(|| before.into());
            Ok(())
        }))
        .await?;
        for source in sources {
            let mut findings = source.resources.iter().flat_map(|resource| &resource.findings);
            source.exhaustive &= findings.all(|finding| finding.code != live_codes::UNREAD.id);
        }
        Ok(())
    }

    async fn refresh_one(&self, resource: &mut Resource) -> Result<(), Failure> {
        let Some(entry) = self.catalog.entry(&resource.terraform_type) else { return Ok(()) };
        let mapping = self.catalog.mapping_of_type(&resource.terraform_type);
        let values = |mapping| Values::new(mapping, resource.attributes.clone().into());
        let Some(located) = mapping.and_then(|it| Located::by_values(it, &values(it))) else {
            let message = match mapping.and_then(|mapping| mapping.api.as_ref()) {
                Some(_) => "The state does not say where it is in GCP, so it was not refreshed.",
                None => "The catalog has no read for its type, so it was not refreshed.",
            };
            let has_settings = |it: &Mapping| !it.needs_no_read();
            let is_missed = mapping.map_or(entry.fold.is_some(), has_settings);
            resource
                .findings
                .extend(is_missed.then(|| Finding::new(live_codes::NO_LIVE_READ, message)));
            return Ok(());
        };
        if let Some(form) = entry.grants {
            return policy::refresh(resource, form, &*self.policy(&located).await?);
        }
        let answer = self.answer(&located).await?;
        let live = translate(self.catalog, &located, &answer.value, AnswerOrigin::Api);
        drift::refresh(resource, located.mapping, live.attributes);
        resource.findings.extend(answer.findings.into_iter().chain(live.findings));
        resource.refreshed = true;
        Ok(())
    }
}
