//! Black-box tests of the binary. They need no Slurm.

mod architecture;
mod browse;
mod check;
mod entries;
mod env;
mod frames;
mod frozen;
mod gpu;
mod guides;
mod input;
mod invariance;
mod jobs;
mod knowledge;
mod languages;
mod limits;
mod output;
mod pastes;
mod probes;
mod questions;
mod ranking;
mod readme;
mod repl;
mod resources;
mod sites;
mod terminal;
mod triage;
