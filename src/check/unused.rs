//! `unused-component`, `orphan-override`, `unused-tool` and `unused-input`. An overlay answers only for its own files.

use foldhash::HashSet;

use super::Checker;
use crate::pack::{ComponentId, Components, Name, PackContents, SnippetKind};
use crate::{Code, Error};

pub(super) fn check_unused(checker: &mut Checker) {
    let (pack, context) = (checker.pack, &checker.analysis.context);
    let included_paths = context.list_included_paths();
    let mut names = context.coverage.borrow().names.clone();
    // A name in a branch that is never taken still counts, because the branch has a finding of its own.
    for code in checker.code {
        let unit = match &code.kind {
            SnippetKind::Template(template) | SnippetKind::Layout(template) if template.is_plain() => continue,
            SnippetKind::Template(template) | SnippetKind::Layout(template) => context.load_template(template),
            SnippetKind::Expression(expression) => context.load_expression(expression),
        };
        match unit {
            Ok(unit) => names.extend(
                unit.source.read_names.difference(&unit.source.assigned_names).filter_map(|name| pack.names.get(name)),
            ),
            Err(_) => names.extend(
                code.text.split(|c: char| !c.is_alphanumeric() && c != '_').filter_map(|word| pack.names.get(word)),
            ),
        }
    }
    check_components(checker, &names, &included_paths);
    for definition in pack.prompts.list_definitions().filter(|definition| definition.layer == 0) {
        if let Some(owner) = definition.variant.as_ref().filter(|owner| pack.variants.find_index(owner).is_err())
            && let Ok(file) = definition.read_source_file(&pack.layers)
        {
            checker.report_error(make_unknown_owner_error(pack, owner).with_span(file.get_span_at(0)));
        }
    }
    let listed = HashSet::from_iter(
        checker.analysis.programs.iter().flat_map(|program| &program.tools).map(|tool| tool.form.tool),
    );
    for (_, spec) in pack
        .tools
        .specs
        .iter_enumerated()
        .filter(|(tool, spec)| !listed.contains(tool) && pack.is_top_layer_file(spec.get_span().get_path()))
    {
        let error = Error::new(Code::UnusedTool, format!("no variant or prompt lists the tool {}", spec.id));
        checker.report_error(error.with_span(spec.get_span()).with_help("add it to a `tools` list, or delete it"));
    }
    for (index, input) in pack.manifest.inputs.iter().enumerate().skip(pack.manifest.standard_inputs) {
        if pack.is_top_layer_file(&input.name.get_file().path) && !names.contains(&Name::Input(index)) {
            let error =
                Error::new(Code::UnusedInput, format!("no template or condition reads the input `{}`", input.name));
            checker.report_error(error.with_span(input.name.get_span()).with_help("use it, or delete it"));
        }
    }
}

fn check_components(checker: &mut Checker, names: &HashSet<Name>, included_paths: &HashSet<String>) {
    let pack = checker.pack;
    let mut used = HashSet::default();
    let is_named = |component: ComponentId| {
        names.contains(&Name::Section(component))
            || [Components::TOOL_DEFINITION, Components::TOOL_RESULT].contains(&&**pack.components.get_id(component))
    };
    let named = Vec::from_iter(pack.components.list_ids().filter(|&component| is_named(component)));
    for variant in checker.analysis.context.get_contents().list_prompt_variants() {
        for component in variant.layout.list_components().chain(named.iter().copied()) {
            used.extend(variant.definitions[component].iter().map(|&definition| (component, definition)));
        }
    }
    for (component, (id, definitions)) in pack.components.list_ids().zip(&pack.components.0) {
        let unused = definitions.iter().enumerate().filter(|(index, it)| {
            it.layer == 0 && !used.contains(&(component, *index)) && !included_paths.contains(&*it.file)
        });
        for (definition, span) in
            unused.filter_map(|(_, definition)| Some((definition, definition.get_span(&pack.layers).ok()?)))
        {
            let error = match definition.variant.as_ref().map(|owner| (owner, pack.variants.find_index(owner))) {
                None => Error::new(Code::UnusedComponent, format!("no variant or prompt places the component {id}"))
                    .with_help("add it to a `components` list, or delete it"),
                Some((owner, Err(_))) => make_unknown_owner_error(pack, owner),
                Some((owner, Ok(index))) => {
                    let placed = pack.get_variant(index).layout.list_components().map(|it| pack.components.get_id(it));
                    Error::new(Code::OrphanOverride, format!("the variant `{owner}` has no section {id} to override"))
                        .with_suggestion(id, placed)
                }
            };
            checker.report_error(error.with_span(span));
        }
    }
}

fn make_unknown_owner_error(pack: &PackContents, owner: &str) -> Error {
    Error::from_unknown_name(
        Code::OrphanOverride,
        "variant",
        owner,
        pack.variants.get_all().iter().map(|header| &header.id),
    )
}
