//! Analyzes another version of a pack, and evaluates only what the edits can affect.

use std::rc::Rc;

use foldhash::HashSet;

use super::evaluator::{Dependency, Fact};
use super::{Analysis, Context, Program, Routing, Solver};
use crate::Pack;
use crate::pack::PackContents;

/// The files whose text differs between two packs of the same structure.
struct Edits<'a> {
    pack: &'a PackContents,
    paths: HashSet<String>,
    /// Whether one of them defines a variant or a prompt, which any program may depend on.
    has_definitions: bool,
}

impl Analysis<'_> {
    /// Like [`Analysis::new`], except that the coverage of the result lacks what was reused.
    pub fn analyze_version(&self, pack: &Pack) -> Self {
        let Some(edits) = Edits::new(self, pack) else { return Self::new(self.arena, pack) };
        let context = Context::new(self.arena, pack);
        context.coverage.borrow_mut().named_conditions = self.context.coverage.borrow().named_conditions.clone();
        // A result that depends on an edit only through other queries is kept, since each use checks those.
        for (&query, results) in self.context.query_results.borrow().iter() {
            let unedited = results
                .iter()
                .filter(|result| !result.dependencies.iter().any(|dependency| edits.is_edited(dependency)));
            context.query_results.borrow_mut().insert(query, unedited.cloned().collect());
        }
        let routing = Routing::new(&context);
        let programs = if edits.has_definitions {
            pack.0.list_prompt_variants().map(|variant| Rc::new(Program::new(&context, variant))).collect()
        } else {
            let update = |(program, (prompt, variant)): (&Rc<Program>, _)| {
                if edits.affects_program(program) {
                    Rc::new(Program::new(&context, pack.0.resolve_prompt(prompt, variant)))
                } else {
                    program.clone()
                }
            };
            self.programs.iter().zip(pack.0.list_prompt_indices()).map(update).collect()
        };
        Self { arena: self.arena, context, routing, programs, solver: Solver::default() }
    }

    /// Lists the indices of the programs that may differ in another `version` of the pack.
    pub fn list_edited_programs(&self, version: Option<&Pack>) -> impl Iterator<Item = usize> {
        let edits = version.and_then(|pack| Edits::new(self, pack)).filter(|edits| !edits.has_definitions);
        let is_edited =
            move |&index: &usize| edits.as_ref().is_none_or(|edits| edits.affects_program(&self.programs[index]));
        (0..self.programs.len()).filter(is_edited)
    }
}

impl<'a> Edits<'a> {
    fn new(analysis: &Analysis, Pack(pack): &'a Pack) -> Option<Self> {
        let paths = analysis.context.get_contents().list_content_edits(pack)?;
        Some(Self { pack, has_definitions: pack.list_definition_paths().any(|path| paths.contains(path)), paths })
    }

    fn is_edited(&self, dependency: &Dependency) -> bool {
        match dependency {
            Dependency::Fact(Fact::Definitions(component), _) => self
                .pack
                .components
                .get_definitions(*component)
                .iter()
                .any(|definition| self.paths.contains(&*definition.file)),
            Dependency::Fact(Fact::Form(tool), _) => {
                self.pack.tools.specs[*tool].files.iter().any(|(file, _)| self.paths.contains(&file.path))
            }
            Dependency::Include(file) => self.paths.contains(&file.path),
            Dependency::Failure => true,
            Dependency::Fact(..) | Dependency::Query(..) | Dependency::Source(_) => false,
        }
    }

    fn affects_program(&self, program: &Program) -> bool {
        program.dependencies.iter().any(|dependency| match dependency {
            Dependency::Query(_, result) => result.dependencies.iter().any(|inner| self.is_edited(inner)),
            _ => self.is_edited(dependency),
        })
    }
}
