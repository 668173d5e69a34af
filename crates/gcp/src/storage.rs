//! States in Cloud Storage.

use anyhow::{Context, Result};
use futures::{StreamExt, TryStreamExt};
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::source::Source;
use tf2kcc_core::state::parse;

use super::request::{Request, escape};
use super::{Client, Failure, FailureCause};

/// States can be large, and each is in memory until it is parsed.
const DOWNLOADS_AT_ONCE: usize = 8;

/// The state at `gs://BUCKET/OBJECT`, or else every `*.tfstate` below that prefix.
pub async fn read_states(client: &Client, url: &str) -> Result<Vec<Source>> {
    let rest = url.trim_start_matches("gs://");
    let (bucket, object) = rest.split_once('/').unwrap_or((rest, ""));
    let read = async |object: &str| {
        let request = objects(bucket, &format!("/{}?alt=media", escape(object)))?;
        client.download(&request).await
    };
    let source = |object: &str, bytes: &[u8]| {
        let name = format!("gs://{bucket}/{object}");
        anyhow::Ok(Source { location: Some(name.clone()), ..parse(&name, bytes)? })
    };
    if !object.is_empty() && !object.ends_with('/') {
        // A download's 404 is plain text, so the list tells whether there is such a prefix.
        match read(object).await {
            Ok(bytes) => return Ok(vec![source(object, &bytes)?]),
            Err(failure)
                if matches!(failure.cause, FailureCause::Gone | FailureCause::NoSuchPage) => {}
            Err(failure) => {
                return Err(anyhow::Error::from(failure).context(format!("cannot read {url}")));
            }
        }
    }
    let names =
        list_states(client, bucket, object).await.with_context(|| format!("cannot read {url}"))?;
    let downloads = names.iter().map(async |name| {
        let bytes = read(name).await.map_err(anyhow::Error::from);
        source(name, &bytes.with_context(|| format!("cannot read gs://{bucket}/{name}"))?)
    });
    futures::stream::iter(downloads).buffered(DOWNLOADS_AT_ONCE).try_collect().await
}

fn objects(bucket: &str, rest: &str) -> Result<Request, Failure> {
    Request::new(&format!("https://storage.googleapis.com/storage/v1/b/{}/o{rest}", escape(bucket)))
}

async fn list_states(client: &Client, bucket: &str, prefix: &str) -> Result<Vec<String>> {
    let slash = if prefix.is_empty() || prefix.ends_with('/') { "" } else { "/" };
    let request = objects(bucket, "")?.with("prefix", &format!("{prefix}{slash}"));
    let list = client.json(&request.with("fields", "items(name),nextPageToken")).await?;
    let names = list["items"].as_array().into_iter().flatten().filter_map(|it| it["name"].as_str());
    let states: Vec<_> = names.filter(|it| it.ends_with(".tfstate")).map(str::to_owned).collect();
    if states.is_empty() {
        return Err(hinted(
            "there is no such object, and no *.tfstate below it",
            "the gcs backend keeps a state at gs://BUCKET/PREFIX/default.tfstate",
        ));
    }
    Ok(states)
}
