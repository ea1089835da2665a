//! The text format of an [`Explanation`].

use std::fmt;

use super::{Candidate, Explanation, Item, RuleFile};
use crate::tokenizer::ESTIMATE_NOTE;

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let model = &self.model;
        let line = if model.line.is_empty() { "no known line".to_owned() } else { format!("line {}", model.line) };
        let version = model.version.map(|version| format!(", version {version}")).unwrap_or_default();
        writeln!(f, "Model     {}: read as {}, {line}{version}, family {}", model.id, model.name, model.family)?;
        writeln!(
            f,
            "Provider  {} ({}); {} request, sent as {}",
            model.provider, model.provider_reason, model.api, model.sent_as
        )?;
        let parents: String = self.extends.iter().map(|parent| format!(", extends {parent}")).collect();
        writeln!(f, "Prompt    {}", self.prompt)?;
        writeln!(f, "Variant   {}{parents}", self.variant)?;
        writeln!(f, "Calls     {}: {}", if self.native_tools { "native" } else { "XML" }, self.native_reason)?;

        writeln!(f, "\nVariants, the highest priority first")?;
        let width = self.candidates.iter().map(|candidate| candidate.variant.len()).max().unwrap_or(0);
        for Candidate { variant, priority, chosen, reason } in &self.candidates {
            let marker = if *chosen { '>' } else { ' ' };
            let priority = priority.map(|priority| priority.to_string()).unwrap_or_default();
            writeln!(f, "{marker} {variant:width$} {priority:>4}  {reason}")?;
        }
        write_table(f, "Sections", &self.sections)?;
        let make_item = |rule: &RuleFile| Item {
            id: rule.path.clone(),
            source: String::new(),
            origin: String::new(),
            tokens: rule.tokens,
            absent: None,
        };
        write_table(f, "Rule files", &self.rules.iter().map(make_item).collect::<Vec<_>>())?;
        write_table(
            f,
            if self.native_tools { "Tools, sent in the request" } else { "Tools, described in a section above" },
            &self.tools,
        )?;
        write_table(f, "Messages", &self.messages)?;

        writeln!(f, "\n{} tokens in the system prompt and the pack's tools ({ESTIMATE_NOTE}).", self.tokens)?;
        match &self.cache_ends_before {
            Some((section, input)) => writeln!(
                f,
                "The cached prefix ends after {} of them, before {section}, which reads the volatile input `{input}`.",
                self.cached_tokens
            ),
            None => writeln!(f, "The cached prefix is all of it: no section reads a volatile input."),
        }
    }
}

fn write_table(f: &mut fmt::Formatter<'_>, title: &str, items: &[Item]) -> fmt::Result {
    const BAR_WIDTH: usize = 12;
    // `format!` panics on a width above 65,535.
    const MAX_ID_WIDTH: usize = 1000;
    let width = items.iter().map(|item| item.id.chars().count()).max().unwrap_or(0).min(MAX_ID_WIDTH);
    let max_tokens = items.iter().map(|item| item.tokens).max().unwrap_or(0).max(1);
    if !items.is_empty() {
        writeln!(f, "\n{title}")?;
    }
    for Item { id, source, origin, tokens, absent } in items {
        let eighths = (tokens * BAR_WIDTH * 8).div_ceil(max_tokens);
        let bar = "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8];
        match absent {
            Some(reason) => writeln!(f, "  {id:width$} {:>6} {bar:BAR_WIDTH$}  omitted: {reason}", "-")?,
            None if origin.is_empty() => writeln!(f, "  {id:width$} {tokens:>6} {bar:BAR_WIDTH$}  {source}")?,
            None => writeln!(f, "  {id:width$} {tokens:>6} {bar:BAR_WIDTH$}  {source} ({origin})")?,
        }
    }
    Ok(())
}
