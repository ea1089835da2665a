//! `unused-component`, `orphan-override`, `unused-tool` and `unused-input`. Only the files of the top layer are reported.

use foldhash::HashSet;

use super::Checker;
use crate::pack::{ComponentId, Components, Name, PackContents, SnippetKind};
use crate::{Code, Error};

pub(super) fn check_unused(checker: &mut Checker) {
    let included_paths = checker.analysis.context.list_included_paths();
    let read_names = collect_read_names(checker);
    check_components(checker, &read_names, &included_paths);
    check_prompt_overrides(checker);
    check_tools(checker);
    check_inputs(checker, &read_names);
}

/// A name in a branch that is never taken is included, because the branch has a finding of its own.
fn collect_read_names(checker: &Checker) -> HashSet<Name> {
    let context = &checker.analysis.context;
    let pack_names = &checker.pack.names;
    let mut names = context.coverage.borrow().names.clone();
    for snippet in checker.snippets {
        let unit = match &snippet.kind {
            SnippetKind::Template(template) | SnippetKind::Layout(template) if template.is_plain() => continue,
            SnippetKind::Template(template) | SnippetKind::Layout(template) => context.load_template(template),
            SnippetKind::Expression(expression) => context.load_expression(expression),
        };
        match unit {
            Ok(unit) => {
                let free_names = unit.source.read_names.difference(&unit.source.assigned_names);
                names.extend(free_names.filter_map(|name| pack_names.get(name)));
            }
            Err(_) => {
                let words = snippet.text.split(|character: char| !character.is_alphanumeric() && character != '_');
                names.extend(words.filter_map(|word| pack_names.get(word)));
            }
        }
    }
    names
}

fn check_prompt_overrides(checker: &mut Checker) {
    let pack = checker.pack;
    for definition in pack.prompts.list_definitions().filter(|definition| definition.layer == 0) {
        if let Some(owner) = &definition.variant
            && pack.variants.find_index(owner).is_err()
            && let Ok(file) = definition.read_source_file(&pack.layers)
        {
            checker.report_error(make_unknown_owner_error(pack, owner).with_span(file.get_span_at(0)));
        }
    }
}

fn check_tools(checker: &mut Checker) {
    let Checker { pack, analysis, .. } = *checker;
    let listed_tools: HashSet<_> =
        analysis.programs.iter().flat_map(|program| &program.tools).map(|tool| tool.form.tool).collect();
    for (tool, spec) in pack.tools.specs.iter_enumerated() {
        if !listed_tools.contains(&tool) && pack.is_top_layer_file(spec.get_span().get_path()) {
            let error = Error::new(Code::UnusedTool, format!("no variant or prompt lists the tool {}", spec.id));
            checker.report_error(error.with_span(spec.get_span()).with_help("add it to a `tools` list, or delete it"));
        }
    }
}

fn check_inputs(checker: &mut Checker, read_names: &HashSet<Name>) {
    let pack = checker.pack;
    for (index, input) in pack.manifest.inputs.iter().enumerate().skip(pack.manifest.standard_inputs) {
        if pack.is_top_layer_file(&input.name.get_file().path) && !read_names.contains(&Name::Input(index)) {
            let error =
                Error::new(Code::UnusedInput, format!("no template or condition reads the input `{}`", input.name));
            checker.report_error(error.with_span(input.name.get_span()).with_help("use it, or delete it"));
        }
    }
}

fn check_components(checker: &mut Checker, read_names: &HashSet<Name>, included_paths: &HashSet<String>) {
    let pack = checker.pack;
    let is_read = |&component: &ComponentId| {
        read_names.contains(&Name::Section(component))
            || [Components::TOOL_DEFINITION, Components::TOOL_RESULT].contains(&&**pack.components.get_id(component))
    };
    let read_components: Vec<_> = pack.components.list_ids().filter(is_read).collect();
    let mut used_definitions = HashSet::default();
    for variant in pack.list_prompt_variants() {
        for component in variant.layout.list_components().chain(read_components.iter().copied()) {
            used_definitions.extend(variant.definitions[component].iter().map(|&definition| (component, definition)));
        }
    }
    for (component, (id, definitions)) in pack.components.list_ids().zip(&pack.components.0) {
        for (index, definition) in definitions.iter().enumerate() {
            let is_used = used_definitions.contains(&(component, index)) || included_paths.contains(&*definition.file);
            if definition.layer == 0
                && !is_used
                && let Ok(span) = definition.get_span(&pack.layers)
            {
                checker
                    .report_error(make_unused_component_error(pack, id, definition.variant.as_deref()).with_span(span));
            }
        }
    }
}

/// `owner` is the variant of an override.
fn make_unused_component_error(pack: &PackContents, id: &str, owner: Option<&str>) -> Error {
    let Some(owner) = owner else {
        return Error::new(Code::UnusedComponent, format!("no variant or prompt places the component {id}"))
            .with_help("add it to a `components` list, or delete it");
    };
    let Ok(variant) = pack.variants.find_index(owner) else { return make_unknown_owner_error(pack, owner) };
    let section_ids = pack.get_variant(variant).layout.list_components().map(|other| pack.components.get_id(other));
    Error::new(Code::OrphanOverride, format!("the variant `{owner}` has no section {id} to override"))
        .with_suggestion(id, section_ids)
}

fn make_unknown_owner_error(pack: &PackContents, owner: &str) -> Error {
    Error::from_unknown_name(
        Code::OrphanOverride,
        "variant",
        owner,
        pack.variants.get_all().iter().map(|header| &header.id),
    )
}
