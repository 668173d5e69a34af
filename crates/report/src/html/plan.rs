//! The plan, as `script/plan.js` reads it.

use serde::Serialize;
use tf2kcc_core::model::plan::{Needs, Plan, PlannedState, PlannedWave};

use crate::estate;
use crate::text::visible;

#[derive(Serialize)]
pub struct PlanData {
    waves: Vec<WaveData>,
    warnings: Vec<String>,
    needs: Vec<(String, Vec<String>)>,
}

#[derive(Serialize)]
struct WaveData {
    counts: String,
    states: Vec<StateData>,
    needs: Vec<(String, Vec<String>)>,
}

#[derive(Serialize)]
struct StateData {
    name: String,
    counts: String,
    /// Handed over, ready and open.
    shares: [usize; 3],
    remarks: Vec<String>,
}

fn shown(texts: Vec<String>) -> Vec<String> {
    texts.iter().map(|text| visible(text).into_owned()).collect()
}

fn needs(needs: &Needs) -> Vec<(String, Vec<String>)> {
    let rows = estate::needs(needs).into_iter();
    rows.map(|(heading, names)| (visible(&heading).into_owned(), shown(names))).collect()
}

impl PlanData {
    pub fn new(plan: &Plan) -> Self {
        let state = |state: &PlannedState| StateData {
            name: visible(&state.source).into_owned(),
            counts: estate::counts([state]),
            shares: [state.handed_over, state.ready, state.open],
            remarks: shown(estate::remarks(state)),
        };
        let wave = |wave: &PlannedWave| WaveData {
            counts: estate::counts(&wave.states),
            states: wave.states.iter().map(state).collect(),
            needs: needs(&wave.needs),
        };
        Self {
            waves: plan.waves.iter().map(wave).collect(),
            warnings: shown(estate::warnings(plan)),
            needs: needs(&plan.needs),
        }
    }
}
