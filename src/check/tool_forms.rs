//! `orphan-tool-form`: a tool's form for a variant that does not exist or does not list the tool.

use foldhash::HashSet;

use super::Checker;
use crate::{Code, Error};

pub(super) fn check_tool_forms(checker: &mut Checker) {
    let pack = checker.pack;
    let forms = checker.analysis.programs.iter().flat_map(|program| &program.tools).map(|tool| &tool.form);
    let used = HashSet::from_iter(forms.flat_map(|form| form.variants.iter().map(|id| (form.tool, id.to_lowercase()))));
    for (tool, spec) in pack.tools.specs.iter_enumerated() {
        for (name, _) in spec.list_forms().filter(|(name, _)| pack.is_top_layer_file(&name.get_file().path)) {
            let error = match pack.variants.find_index(name) {
                Ok(_) if used.contains(&(tool, name.to_lowercase())) => continue,
                Ok(_) => Error::new(
                    Code::OrphanToolForm,
                    format!("neither `{name}` nor a variant that extends it lists the tool {}", spec.id),
                )
                .with_help("list it there, or delete this form"),
                Err(_) => Error::from_unknown_name(
                    Code::OrphanToolForm,
                    "variant",
                    name,
                    pack.variants.get_all().iter().map(|header| &header.id),
                ),
            };
            checker.report_error(error.with_span(name.get_span()));
        }
    }
}
