//! `check` and `diff`.

mod analysis_budget;
mod check;
mod check_errors;
mod check_limitations;
mod diff;
mod diff_git;
mod diff_rewrites;
mod diff_soundness;
mod diff_states;
mod generator;
mod properties;
mod scale;
