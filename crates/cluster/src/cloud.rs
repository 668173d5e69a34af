//! Reads a wave's resources from GCP, as their APIs give them.

use std::collections::HashMap;

use anyhow::Result;
use tf2kcc_catalog::Catalog;
use tf2kcc_catalog::shapes::Shape;
use tf2kcc_core::estate::Estate;
use tf2kcc_core::hint::hinted;
use tf2kcc_core::model::settings::Settings;
use tf2kcc_core::model::source::Source;
use tf2kcc_core::progress::Unmetered;
use tf2kcc_gcp::{Client, Failure, Located, Reader};

use super::problem::Problem;
use super::reading::Reading;
use super::wave::{Wave, WaveMember};

pub struct Cloud<'c> {
    catalog: &'c Catalog,
    client: Client,
    /// By identity. None where the catalog has no read for the type.
    places: HashMap<String, Option<CloudAddress<'c>>>,
}

struct CloudAddress<'c> {
    /// None for what cannot be read, and is no more than its name.
    located: Option<Located<'c>>,
    /// Of a grant.
    role: String,
}

impl<'c> Cloud<'c> {
    pub fn new(catalog: &'c Catalog, client: Client, sources: &[Source]) -> Self {
        let estate = Estate::new(
            sources.to_vec(),
            catalog,
            &Settings::new(catalog.kcc_version()),
            &Default::default(),
        );
        let places = estate.subjects.into_iter().map(|subject| {
            let role = subject.values.attributes["role"].as_str().unwrap_or_default().to_owned();
            let located = Located::by_values(subject.mapping, &subject.values);
            let needs_no_read = subject.mapping.needs_no_read();
            (
                subject.identity,
                (located.is_some() || needs_no_read).then_some(CloudAddress { located, role }),
            )
        });
        Self { catalog, client, places: places.collect() }
    }

    /// A reader remembers policies, so each moment in time takes a new one.
    pub fn reader(&self) -> Reader<'_> {
        Reader::new(self.catalog, &self.client, &Unmetered)
    }

    /// Reads every member that is going, and holds back those that cannot be read.
    pub async fn read_wave(&self, wave: &mut Wave) -> Result<HashMap<String, Reading>> {
        let reader = self.reader();
        let read = async |(position, member): (usize, &WaveMember)| {
            let reading = match self.place(member) {
                Ok(place) => match place.read(&reader).await {
                    Ok(reading) => Ok(reading),
                    Err(failure) => {
                        let finding = failure.local()?.finding();
                        Err(Problem::new(finding.message, finding.fix))
                    }
                },
                Err(error) => Err(error.into()),
            };
            Ok((position, reading))
        };
        let answers = reader.all(wave.going().into_iter().map(read)).await?;
        let (mut readings, mut problems) = (HashMap::new(), Vec::new());
        for (position, answer) in answers {
            match answer {
                Ok(reading) => {
                    drop(readings.insert(wave.members[position].resource.clone(), reading))
                }
                Err(problem) => problems.push((position, problem)),
            }
        }
        wave.hold_back(problems);
        Ok(readings)
    }

    pub async fn read(&self, member: &WaveMember) -> Result<Reading> {
        Ok(self.place(member)?.read(&self.reader()).await?)
    }

    fn place(&self, member: &WaveMember) -> Result<&CloudAddress<'c>> {
        match self.places.get(&member.resource) {
            Some(Some(place)) => Ok(place),
            Some(None) => Err(hinted(
                "tf2kcc cannot read this type from GCP, so nothing would show a change",
                "hand it over in a wave of its own with --without-gcp, and compare it by hand",
            )),
            None => Err(hinted(
                "none of the sources has this resource",
                "give its state with --state, or run `tf2kcc migrate` again",
            )),
        }
    }
}

impl CloudAddress<'_> {
    async fn read(&self, reader: &Reader<'_>) -> Result<Reading, Failure> {
        let Some(located) = &self.located else { return Ok(Reading::default()) };
        if located.api.is_policy {
            return Ok(Reading::of_policy(&*reader.policy(located).await?, &self.role));
        }
        // A part that cannot be read is a finding of the verification or, later, a change.
        let shape = Shape::of_write(&located.render(&located.api.url).unwrap_or_default());
        Ok(Reading::of_resource(&reader.answer(located).await?.value, shape))
    }
}
