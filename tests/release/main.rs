//! `release` and `check-plan`, run as a user runs them.

mod check_plan;
mod edits;
mod estate;
mod forecast;
mod helpers;
#[cfg(unix)]
mod in_git;
mod random_estates;
#[cfg(unix)]
mod random_histories;
mod real_destroys;
mod real_modules;
mod real_releases;
#[cfg(unix)]
mod real_writes;
mod refusals;
mod servers;
mod shared_roots;
mod sharing;
mod stored;
#[path = "../support/mod.rs"]
mod support;
#[cfg(unix)]
mod team;
mod values;
#[cfg(unix)]
mod waves;
