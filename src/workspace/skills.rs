//! Lists a project's skills, and loads the requested ones.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use serde::Serialize;

use super::conventions::CONVENTIONS;
use super::files::{get_file_name, get_parent, trim_blank_lines};
use super::front_matter::{FrontMatter, extract_title};
use super::root::WorkspaceRoot;
use super::walk::Listing;
use crate::diagnostic::{Caller, format_suggestion};
use crate::{Code, Error, Result};

const MAX_TITLE_LENGTH: usize = 200;

/// An item of the `skills` input.
#[derive(Serialize)]
pub(super) struct Skill {
    name: String,
    description: String,
    path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
}

struct SkillFile {
    skill: Skill,
    body: String,
    is_user_only: bool,
}

/// Returns the skills sorted by name. Only those in `requested_names` have a `text`.
pub(super) fn scan_skills(
    root: &WorkspaceRoot,
    listing: &Listing,
    requested_names: &[String],
    caller: Caller,
) -> Result<Vec<Skill>> {
    let mut paths = Vec::new();
    for directory in listing.agent_directories.iter().chain(&root.list_ancestors()) {
        for pattern in &CONVENTIONS.skills {
            paths.extend(root.find_files(directory, pattern));
        }
    }
    let mut files: BTreeMap<String, SkillFile> = BTreeMap::new();
    // In descending order of precedence.
    for path in paths.iter().rev().collect::<IndexSet<_>>() {
        let Some(file) = read_skill(root, path)? else { continue };
        match files.get(&file.skill.name.to_lowercase()) {
            Some(kept) if kept.body == file.body => {}
            Some(kept) => root.notes.record_skip(path, format!("`{}` has the same name", kept.skill.path)),
            None => {
                files.insert(file.skill.name.to_lowercase(), file);
            }
        }
    }
    for name in requested_names {
        let Some(file) = files.get_mut(&name.to_lowercase()) else {
            let help = if files.is_empty() {
                "the workspace has no skills, such as `.agents/skills/NAME/SKILL.md`".to_owned()
            } else {
                format_suggestion(name, files.values().map(|file| &file.skill.name))
            };
            return Err(Error::new(Code::Workspace, format!("unknown skill `{name}`")).with_help(help));
        };
        file.skill.text = Some(file.body.clone());
    }
    let mut skills = Vec::new();
    for SkillFile { skill, is_user_only, .. } in files.into_values() {
        if is_user_only && skill.text.is_none() {
            let reason =
                format!("model invocation is disabled; {} with its name loads it", caller.format_option("skill"));
            root.notes.record_skip(&skill.path, &reason);
        } else {
            skills.push(skill);
        }
    }
    Ok(skills)
}

fn read_skill(root: &WorkspaceRoot, path: &str) -> Result<Option<SkillFile>> {
    let Some(text) = root.read_file(path)? else { return Ok(None) };
    let (front_matter, body) = FrontMatter::parse(&text);
    let mut is_user_only = front_matter.get_bool("disable-model-invocation") == Some(true);
    // Codex stores the same setting in a separate file.
    for policy_path in root.find_files(get_parent(path), "agents/openai.yaml") {
        let is_disabling = |line: &str| line.replace(' ', "").starts_with("allow_implicit_invocation:false");
        is_user_only |= root.read_file(&policy_path)?.is_some_and(|policy| policy.lines().any(is_disabling));
    }
    let description = front_matter.get_text("description").or_else(|| extract_title(body, MAX_TITLE_LENGTH));
    let skill = Skill {
        name: front_matter.get_text("name").unwrap_or_else(|| get_file_name(get_parent(path)).to_owned()),
        description: description.unwrap_or_default(),
        path: path.to_owned(),
        text: None,
    };
    Ok(Some(SkillFile { skill, body: trim_blank_lines(body).to_owned(), is_user_only }))
}
