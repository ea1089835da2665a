//! Property tests of the analysis, which need its internals.

mod diagram;
mod generator;
mod grammar_coverage;
mod interpretation;
mod mismatch;
mod program_output;
mod signatures;
