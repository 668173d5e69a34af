//! The `oneof`s of Google's protocol buffers, which discovery documents leave out.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use heck::ToLowerCamelCase;

use super::Memo;

/// The name of a message, without those around it, and the members of one of its `oneof`s.
pub type Oneofs = BTreeSet<(String, Vec<String>)>;

pub struct Protos {
    /// A folder belongs to the service that its `SERVICE_VERSION.yaml` names.
    folders: HashMap<String, BTreeSet<PathBuf>>,
    oneofs: Memo<Oneofs>,
}

impl Protos {
    pub fn open(checkout: &Path) -> Result<Self> {
        let mut folders = HashMap::<_, BTreeSet<_>>::new();
        for entry in walkdir::WalkDir::new(checkout.join("google")) {
            let entry = entry?;
            let name = entry.file_name().to_str().and_then(|name| name.strip_suffix(".yaml"));
            if let (Some(name), Some(folder)) = (name, entry.path().parent()) {
                let service = name.split('_').next().unwrap_or(name);
                folders.entry(service.to_owned()).or_default().insert(folder.to_owned());
            }
        }
        Ok(Self { folders, oneofs: Memo::default() })
    }

    pub fn oneofs(&self, service: &str) -> Arc<Oneofs> {
        self.oneofs.get(service, || {
            let folders = self.folders.get(service).into_iter().flatten();
            let files =
                folders.flat_map(|folder| folder.read_dir().into_iter().flatten().flatten());
            let protos =
                files.filter(|file| file.path().extension().is_some_and(|it| it == "proto"));
            let texts = protos.filter_map(|file| std::fs::read_to_string(file.path()).ok());
            texts.flat_map(|text| oneofs_in(&text)).collect()
        })
    }
}

/// It relies on the formatting that all of Google's files have.
fn oneofs_in(proto: &str) -> Oneofs {
    let (mut found, mut messages) = (Oneofs::new(), Vec::<(usize, &str)>::new());
    let mut open: Option<(usize, Vec<String>)> = None;
    let mut previous = "";
    for line in proto.lines() {
        let code = line.trim_ascii_start();
        let indent = line.len() - code.len();
        if code.starts_with("//") {
            continue;
        }
        if let Some(declaration) = code.strip_prefix("message ") {
            messages.retain(|(outer, _)| *outer < indent);
            messages.push((indent, declaration.split(' ').next().unwrap_or_default()));
        } else if code.starts_with("oneof ") {
            messages.retain(|(outer, _)| *outer < indent);
            open = Some((indent, Vec::new()));
        } else if let Some((_, members)) = open.take_if(|(at, _)| code == "}" && *at == indent) {
            found.extend(messages.last().map(|(_, name)| ((*name).to_owned(), members)));
        } else if let Some((_, members)) = &mut open
            && let Some((before, after)) = code.split_once(" =")
            && !after.trim().starts_with(|next: char| !next.is_ascii_digit())
            && !before.contains('(')
            && !previous.ends_with(['[', ','])
        {
            members.extend(before.rsplit(' ').next().map(ToLowerCamelCase::to_lower_camel_case));
        }
        previous = code;
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_oneof_belongs_to_the_message_around_it() {
        let proto = "message Job {
  message Retry {}
  // oneof in a comment
  oneof target {
    HttpTarget http_target = 1 [
      (google.api.field_behavior) = OPTIONAL,
      deprecated = true
    ];
    a.very.long.Name
        pubsub_target = 2;
  }
  string name = 3;
}";
        let members = vec!["httpTarget".to_owned(), "pubsubTarget".to_owned()];
        assert_eq!(oneofs_in(proto), [("Job".to_owned(), members)].into());
    }
}
