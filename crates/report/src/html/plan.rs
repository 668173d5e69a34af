//! The plan, as `script/plan.js` reads it.

use std::collections::BTreeMap;

use serde::Serialize;
use tf2kcc_core::model::plan::{Needs, Plan, PlannedState, PlannedWave};
use tf2kcc_core::model::report::Report;

use crate::estate::{self, Unit};
use crate::text::visible;

#[derive(Serialize)]
pub struct PlanData {
    waves: Vec<WaveData>,
    warnings: Vec<String>,
    staying: Vec<String>,
    needs: NeedsData,
}

#[derive(Serialize)]
struct WaveData {
    counts: String,
    states: Vec<StateData>,
    needs: NeedsData,
}

#[derive(Serialize)]
struct StateData {
    name: String,
    counts: String,
    /// Handed over, ready and open.
    shares: [usize; 3],
    remarks: Vec<String>,
}

#[derive(Serialize)]
struct NeedsData {
    /// Each with its heading.
    lists: Vec<(String, Vec<String>)>,
    /// Each with where it is granted. An estate has far fewer roles than projects.
    roles: Vec<(String, Vec<String>)>,
}

fn shown(texts: Vec<String>) -> Vec<String> {
    texts.iter().map(|text| visible(text).into_owned()).collect()
}

fn needs(needs: &Needs) -> NeedsData {
    let rows = estate::needs(needs).into_iter().filter(|row| !row.0.starts_with(estate::ROLES_ON));
    let mut roles = BTreeMap::<String, Vec<String>>::new();
    for (place, own) in &needs.roles_by_place {
        own.iter().for_each(|role| {
            roles.entry(role.clone()).or_default().push(visible(estate::place_name(place)).into())
        });
    }
    NeedsData {
        lists: rows.map(|(heading, names)| (heading, shown(names))).collect(),
        roles: roles.into_iter().collect(),
    }
}

impl PlanData {
    pub fn new(report: &Report, plan: &Plan) -> Self {
        let state = |state: &PlannedState| StateData {
            name: visible(&state.source).into_owned(),
            counts: estate::counts([state], Unit::Resource),
            shares: [state.handed_over, state.ready, state.open],
            remarks: shown(estate::remarks(state)),
        };
        let wave = |(wave, states): (&PlannedWave, Vec<PlannedState>)| WaveData {
            counts: estate::counts(&states, Unit::Resource),
            states: states.iter().map(state).collect(),
            needs: needs(&wave.needs),
        };
        Self {
            waves: plan.waves.iter().zip(estate::counted_by(report, plan)).map(wave).collect(),
            warnings: shown(estate::warnings(plan)),
            staying: shown(
                estate::staying(plan).map(|(what, advice)| format!("`{what}`: {advice}")).collect(),
            ),
            needs: needs(&plan.needs),
        }
    }
}
