//! Tests of the real binary. They share one executable, which links far faster than one for each file.

#![cfg(feature = "cli")]

mod authoring;
mod builtin_pack;
mod bundle;
mod commands;
mod context;
mod docs;
mod errors;
mod explain;
mod jinja2;
mod layout;
mod limits;
mod project;
mod prompts;
mod providers;
mod review;
mod saved_files;
mod scoping;
mod snapshot;
mod templates;
mod tools;
mod types;
