//! The JSON that the page reads. `page/types.d.ts` declares its types.

use indexmap::IndexSet;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::state::{Snapshot, State};
use crate::check::Finding;
use crate::diff::{Diff, DiffOptions};
use crate::explain::list_blocks;
use crate::{
    BuildRequest, Code, Compiler, Error, OutputFormat, Pack, Result, Revision, Selection, StoredPack, TargetOptions,
};

/// The part of a [`BuildRequest`] that names no file.
#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
pub(super) struct PageRequest {
    model: Option<String>,
    provider: Option<String>,
    variant: Option<String>,
    prompt: Option<String>,
    preset: Option<String>,
    /// Each is `NAME=VALUE`.
    set: Vec<String>,
    message: Option<String>,
}

/// Returns the choices of the form: from the current pack, or from the last good one if that has an error.
pub(super) fn describe_pack(state: &State) -> Json {
    let snapshot = state.get_snapshot();
    let directory = snapshot.directory.as_deref().map(crate::watch::resolve_path);
    let name = match directory.as_ref().and_then(|directory| directory.file_name()) {
        Some(name) => name.to_string_lossy(),
        None => Pack::BUILTIN.into(),
    };
    let form = snapshot.compiler.clone().and_then(|compiler| describe_form(compiler.get_pack()));
    let error = form.as_ref().err().map(format_error);
    let form = form.ok().or_else(|| describe_form(state.get_last_good()?.get_pack()).ok());
    json!({"name": name, "form": form, "error": error})
}

fn describe_form(pack: &Pack) -> Result<Json> {
    let manifest = &pack.0.manifest;
    let mut form = json!(pack.get_catalog()?);
    for (index, input) in manifest.inputs.iter().enumerate() {
        form["inputs"][index]["is_standard"] = (index < manifest.standard_inputs).into();
        form["inputs"][index]["sample"] = input.make_sample();
    }
    // The first id is the default, so the variant with the most examples leads.
    let mut variants = Vec::from_iter(pack.0.variants.get_all());
    variants.sort_by_key(|variant| std::cmp::Reverse(variant.examples.len()));
    // An example that needs a provider or inputs would not select its variant by the id alone.
    let mut examples = Vec::from_iter(variants.iter().flat_map(|variant| &variant.examples));
    examples.sort_by_key(|example| example.provider.is_some() || !example.inputs.is_empty());
    let ids = examples.iter().map(|example| &example.model).chain(pack.0.models.list_examples().map(|(id, _)| id));
    form["models"] = json!(IndexSet::<&str>::from_iter(ids.map(|id| &**id)));
    Ok(form)
}

/// Returns a build. If the current pack fails, returns its error beside the build of the last good pack.
pub(super) fn build_prompt(state: &State, request: &PageRequest) -> Json {
    let result = state
        .get_snapshot()
        .compiler
        .clone()
        .and_then(|compiler| describe_build(&compiler, request).inspect(|_| state.set_last_good(&compiler)));
    let error = result.as_ref().err().map(format_error);
    json!({"build": result.ok().or_else(|| describe_build(&state.get_last_good()?, request).ok()), "error": error})
}

fn describe_build(compiler: &Compiler, page: &PageRequest) -> Result<Json> {
    let mut request = BuildRequest { format: OutputFormat::Request, ..BuildRequest::default() };
    request.selection.target = TargetOptions {
        model: page.model.clone(),
        provider: page.provider.clone(),
        variant: page.variant.clone(),
        prompt: page.prompt.clone(),
        route_as: None,
    };
    request.selection.inputs.preset.extend(page.preset.clone());
    request.selection.inputs.set.clone_from(&page.set);
    request.body.message.clone_from(&page.message);
    let selection = &request.selection;
    let prompt = compiler.build_prompt(selection.clone())?.value;
    // A request body can fail for a prompt that builds.
    let body = match compiler.build(request.clone()) {
        Ok(body) => json!({"text": body.value.to_string(), "notes": body.notes}),
        Err(error) => json!({"error": format_error(&error)}),
    };
    let target = selection.target.resolve_target(compiler.get_pack())?;
    Ok(json!({
        "text": prompt.to_string(),
        "blocks": list_blocks(compiler.get_pack(), &prompt.name, &target, &prompt.inputs)?,
        "tools": prompt.tools,
        "explanation": compiler.explain_prompt(selection.clone())?.value,
        "request": body,
    }))
}

/// Returns the findings of the pack, and its diff against `HEAD` or the reason that there is none.
pub(super) fn review_pack(snapshot: &Snapshot) -> Json {
    let findings = snapshot.compiler.clone().and_then(|compiler| compiler.check());
    let findings = findings.unwrap_or_else(|error| Finding::from_error(&error));
    match diff_with_head(snapshot) {
        Ok(diff) => json!({"findings": findings, "diff": diff}),
        Err(error) => json!({"findings": findings, "diff_error": error.message}),
    }
}

fn diff_with_head(snapshot: &Snapshot) -> Result<Diff> {
    let directory =
        snapshot.directory.as_ref().ok_or_else(|| Error::new(Code::Git, "the built-in pack has no history"))?;
    let old = StoredPack::read(directory, &Revision::Commit("HEAD".to_owned()))?.load();
    Ok(snapshot.compiler.clone()?.diff(old, Selection::default(), DiffOptions::default())?.value)
}

fn format_error(error: &Error) -> String {
    Vec::from_iter(error.get_diagnostics().iter().map(|diagnostic| diagnostic.to_text(false))).join("\n\n")
}
