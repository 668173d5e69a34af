//! Reads many resources at once. A failure marks its resource, unless every read would fail alike.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use futures::{StreamExt, TryStreamExt};
use serde_json::Value;
use tf2kcc_catalog::Catalog;
use tf2kcc_core::model::finding::Finding;
use tf2kcc_core::model::live_codes;
use tf2kcc_core::model::source::Resource;
use tf2kcc_core::progress::Meter;
use tokio::sync::OnceCell;

use super::client::Client;
use super::failure::{Failure, FailureCause};
use super::is_number;
use super::name::Located;
use super::request::Request;
use super::select::{holds, text};
use super::translate::{AnswerOrigin, translate};

type Fetched = Result<Rc<Value>, Failure>;

pub struct Reader<'a> {
    pub catalog: &'a Catalog,
    pub client: &'a Client,
    progress: &'a dyn Meter,
    /// Answers that many resources need: policies and projects.
    shared: RefCell<HashMap<Request, Rc<OnceCell<Fetched>>>>,
}

/// An answer with the further reads of its type in it.
pub struct Answer {
    pub value: Value,
    pub findings: Vec<Finding>,
}

impl<'a> Reader<'a> {
    pub fn new(catalog: &'a Catalog, client: &'a Client, progress: &'a dyn Meter) -> Self {
        Self { catalog, client, progress, shared: RefCell::default() }
    }

    /// Runs the reads side by side, and gives their results in order. The first error ends all.
    pub async fn all<T>(
        &self,
        reads: impl ExactSizeIterator<Item = impl Future<Output = Result<T, Failure>>>,
    ) -> Result<Vec<T>, Failure> {
        self.progress.expect(reads.len());
        let counted = reads.enumerate().map(|(position, read)| async move {
            let result = read.await;
            self.progress.advance();
            result.map(|value| (position, value))
        });
        let running = futures::stream::iter(counted).buffer_unordered(self.client.concurrency());
        let mut results: Vec<(usize, T)> = running.try_collect().await?;
        results.sort_by_key(|(position, _)| *position);
        Ok(results.into_iter().map(|(_, value)| value).collect())
    }

    pub async fn policy(&self, target: &Located<'_>) -> Fetched {
        let request = target.request(&target.api.url, &Value::Null)?;
        self.once(request, self.client.answer(target)).await
    }

    async fn once(
        &self,
        key: Request,
        read: impl Future<Output = Result<Value, Failure>>,
    ) -> Fetched {
        let slot = self.shared.borrow_mut().entry(key).or_default().clone();
        slot.get_or_init(|| async { read.await.map(Rc::new) }).await.clone()
    }

    pub async fn answer(&self, located: &Located<'_>) -> Result<Answer, Failure> {
        let (mut value, mut findings) = (self.client.answer(located).await?, Vec::new());
        for (key, url) in &located.api.also {
            // Without the value that its URL needs, there is no such part.
            let Ok(request) = located.request(url, &value) else { continue };
            match (self.client.json(&request).await, value.as_object_mut()) {
                (Ok(part), Some(members)) => drop(members.insert(key.clone(), part)),
                (Err(failure), _) => findings.push(partly_read(&format!("Its {key}"), failure)?),
                _ => {}
            }
        }
        Ok(Answer { value, findings })
    }

    /// The resource with a full name, and its answer if there was one.
    pub async fn named(&self, name: &str) -> Result<(Resource, Option<Value>), Failure> {
        let mut resource = Resource { address: name.to_owned(), live: true, ..Resource::default() };
        let candidates = Located::resources(self.catalog, name);
        let Some(first) = candidates.first() else { return Ok((resource, None)) };
        resource.terraform_type.clone_from(&first.mapping.name);
        let (mut located, Answer { value, findings }) = match self.identify(&candidates).await {
            Ok(found) => found,
            Err(failure) => {
                resource.findings.push(failure.local()?.finding());
                return Ok((resource, None));
            }
        };
        resource.findings = findings;
        resource.findings.extend(self.name_project(&mut located, &value).await?);
        fill(&mut resource, self.catalog, &located, &value, AnswerOrigin::Api);
        Ok((resource, Some(value)))
    }

    /// Types that share a name can be of different versions of an API, so each may need a read.
    async fn identify<'c>(
        &self,
        candidates: &[Located<'c>],
    ) -> Result<(Located<'c>, Answer), Failure> {
        let mut outcome = Failure::broken("the answer is of no type that the catalog knows");
        for alike in candidates.chunk_by(|left, right| left.api.url == right.api.url) {
            match self.answer(&alike[0]).await {
                Ok(answer) => {
                    if let Some(located) = choose(alike, &answer.value) {
                        return Ok((located.clone(), answer));
                    }
                }
                Err(failure) if failure.cause == FailureCause::Gone => outcome = failure,
                Err(failure) => return Err(failure),
            }
        }
        Err(outcome)
    }

    /// Puts a project's ID where the name or the answer has its number.
    pub async fn name_project(
        &self,
        located: &mut Located<'_>,
        answer: &Value,
    ) -> Result<Option<Finding>, Failure> {
        let Some(number) = project_number(located, answer) else { return Ok(None) };
        let url = format!("https://cloudresourcemanager.googleapis.com/v1/projects/{number}");
        let request = Request::new(&url)?;
        let project = self.once(request.clone(), self.client.json(&request)).await;
        let id = project.and_then(|project| {
            text(&project["projectId"]).ok_or_else(|| Failure::broken("the answer has none"))
        });
        located.set_project(&number, id.as_deref().unwrap_or(&number));
        id.err().map(|it| partly_read(&format!("The ID of project {number}"), it)).transpose()
    }
}

fn partly_read(what: &str, failure: Failure) -> Result<Finding, Failure> {
    let failure = Failure { cause: FailureCause::Broken, ..failure.local()? };
    let message = format!("{what} could not be read: {}.", failure.message.trim_end_matches('.'));
    Ok(Finding::new(live_codes::PARTLY_READ, message).fix(failure.finding().fix))
}

/// Of the types that share a name, the one that the answer is of.
pub fn choose<'l, 'c>(candidates: &'l [Located<'c>], answer: &Value) -> Option<&'l Located<'c>> {
    candidates.iter().find(|it| it.api.when.iter().all(|test| holds(answer, test)))
}

pub fn project_number(located: &Located, answer: &Value) -> Option<String> {
    let has_project = tf2kcc_catalog::attribute(&located.mapping.attributes, "project").is_some();
    let answered = || text(&answer["projectNumber"]).filter(|_| has_project);
    located.render("{@|root:projects|last}").or_else(answered).filter(|it| is_number(it))
}

pub fn fill(
    resource: &mut Resource,
    catalog: &Catalog,
    located: &Located,
    answer: &Value,
    origin: AnswerOrigin,
) {
    let translated = translate(catalog, located, answer, origin);
    resource.terraform_type.clone_from(&located.mapping.name);
    resource.attributes = translated.attributes;
    resource.findings.extend(translated.findings);
}
