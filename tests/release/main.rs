//! `release` and `check-plan`, run as a user runs them.

mod check_plan;
mod edits;
mod estate;
mod forecast;
mod helpers;
mod random_estates;
mod real_destroys;
mod real_modules;
mod real_releases;
#[cfg(unix)]
mod real_writes;
mod refusals;
mod shared_roots;
mod sharing;
mod values;
#[cfg(unix)]
mod waves;
