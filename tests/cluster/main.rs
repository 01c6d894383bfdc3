//! Tests against a real Slurm. `cargo xtask cluster-test` starts one and runs them.

mod sandbox;

mod arrays;
mod changes;
mod fixes;
mod guides;
mod jobs;
mod limits;
mod logs;
mod pending;
mod remedies;
mod running;
mod scripts;
mod triage;
