//! `check` and `diff`.

use super::{Compiler, Noted, Selection};
use crate::check::{Finding, check_pack};
use crate::diagnostic::Caller;
use crate::diff::{Diff, DiffOptions, OldPack, diff_packs, diff_prompts};
use crate::{Code, Error, Pack, Result, Target};

impl Compiler {
    /// Returns every finding of the pack.
    pub fn check(&self) -> Result<Vec<Finding>> {
        check_pack(self.get_pack())
    }

    /// Compares `old` with this pack: for every model and input, or for one build if `selection` names a model.
    pub fn diff(&self, old: OldPack, selection: Selection, options: DiffOptions) -> Result<Noted<Diff>> {
        if selection.target.model.is_none() && selection.target.variant.is_none() {
            if !selection.inputs.is_empty() || selection.target.prompt.is_some() {
                let model = self.get_caller().format_option("model");
                let noun = match self.get_caller() {
                    Caller::Command => "flag",
                    Caller::Library => "option",
                };
                let message = format!(
                    "without {model}, diff covers every prompt and input, so it takes no {noun} that selects one"
                );
                return Err(Error::new(Code::Usage, message));
            }
            let value = diff_packs(old.as_ref().map(Option::as_ref), self.get_pack(), options)?;
            return Ok(Noted { value, notes: Vec::new() });
        }
        let name = selection.target.get_prompt_name();
        let target = selection.target.resolve_target_for(self.get_caller(), self.get_pack())?;
        let Noted { value: inputs, mut notes } = self.resolve_inputs(selection.inputs)?;
        let build_old = |old: Pack| old.build_prompt(name, &target, &inputs.copy_to_pack(&old));
        let old = old.and_then(|old| old.map(build_old).transpose()).unwrap_or_else(|error| {
            notes.push(format!("the old side does not build, so all of the prompt is new: {}", error.message));
            None
        });
        let new = self.get_pack().build_prompt(name, &target, &inputs)?;
        Ok(Noted { value: diff_prompts(old.as_ref(), &new), notes })
    }

    /// Compares the build of `selection` with one for `other_model`, with each of `assignments` (`NAME[=VALUE]`) set.
    pub fn diff_builds(
        &self,
        selection: Selection,
        other_model: Option<&str>,
        assignments: &[String],
    ) -> Result<Noted<Diff>> {
        let pack = self.get_pack();
        let name = selection.target.get_prompt_name();
        let target = selection.target.resolve_target_for(self.get_caller(), pack)?;
        let Noted { value: inputs, notes } = self.resolve_inputs(selection.inputs)?;
        let mut other_inputs = inputs.clone();
        for assignment in assignments {
            other_inputs.apply_assignment(assignment)?;
        }
        let other_target = match other_model {
            Some(model) => Target { provider: target.provider.clone(), ..Target::new(model) },
            None => target.clone(),
        };
        let prompt = pack.build_prompt(name, &target, &inputs)?;
        let other_prompt = pack.build_prompt(name, &other_target, &other_inputs)?;
        Ok(Noted { value: diff_prompts(Some(&prompt), &other_prompt), notes })
    }
}
