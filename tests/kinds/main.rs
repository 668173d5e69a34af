//! The catalog's rules, kind by kind, on states as `terraform apply` leaves them.

#[path = "../support/mod.rs"]
mod support;

mod adoption;
mod bigquery;
mod cases;
mod cloud_run;
mod cloud_sql;
mod compute;
mod data_processing;
mod databases;
mod foundation;
mod founding;
mod functions;
mod gke;
mod governance;
mod iam;
mod ignored_changes;
mod logging;
mod monitoring;
mod platform;
mod probes;
