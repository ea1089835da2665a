//! The merged `models.toml` files, and the resolution of a model id.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use super::file::{Exception, Fallback, LineFile, ProviderFile, TableFile};
use super::id::Id;
use super::pattern::Pattern;
use super::{Api, Model, Provider, Settings, Target, Version};
use crate::syntax::{Map, Text};
use crate::{Code, Error, Result};

const MAX_ID: usize = 2048;

struct Host {
    provider: Arc<Provider>,
    aliases: Vec<String>,
    id_prefixes: Vec<String>,
    except: Vec<Exception>,
}

/// A model line of `models.toml`.
pub(crate) struct Line {
    pub name: Arc<str>,
    patterns: Vec<Pattern>,
    pub family: Arc<str>,
    vendor_host: Option<usize>,
    assume: BTreeMap<String, Version>,
    examples: Vec<Text>,
    /// The index of the file that defined it; 0 is the top pack's.
    rank: usize,
}

pub(crate) struct ModelTable {
    hosts: Vec<Host>,
    lines: Vec<Line>,
    vendors: Vec<(Text, Arc<str>)>,
    fallback_family: Arc<str>,
    fallback_host: usize,
    /// The rules of all files, the top pack's last.
    requests: Vec<Settings>,
    /// The last result of `resolve`. A host builds for the same model turn after turn.
    last_resolved: Mutex<Option<(Target, Model)>>,
}

/// A model id that starts with its provider.
#[derive(Clone, Copy)]
struct PrefixedId<'a> {
    host: usize,
    model: &'a str,
    /// The format that `provider:endpoint:model` names.
    api: Option<Api>,
}

/// An occurrence of a line's word in a model name.
struct LineMatch<'a> {
    line: &'a Line,
    start: usize,
    end: usize,
}

impl ModelTable {
    /// Merges `files`, the top pack's first.
    pub fn new(files: Vec<TableFile>) -> Result<Self> {
        let mut providers = Map::<ProviderFile>::default();
        let mut lines = Map::<(usize, LineFile)>::default();
        let mut vendors = Vec::new();
        let mut fallback = Fallback::default();
        let mut requests = Vec::new();
        for (rank, file) in files.into_iter().enumerate() {
            for (id, below) in file.providers.into_entries() {
                let above = providers.entry(id).or_default();
                fill!(above, below: aliases, id_prefixes, api, except, native_tools, local, gateway);
            }
            for (name, below) in file.lines.into_entries() {
                let (_, above) = lines.entry(name).or_insert((rank, LineFile::default()));
                fill!(above, below: pattern, family, provider, assume, examples);
            }
            vendors.extend(file.vendors.into_entries().map(|(vendor, family)| (vendor, Arc::from(&*family))));
            requests.splice(..0, file.requests);
            let below = file.fallback;
            fill!(fallback, below: family, provider);
        }
        let hosts = providers.into_entries().map(|(id, file)| Host::new(&id, file)).collect();
        let fallback_family = fallback.family.unwrap_or_default();
        let mut table = Self {
            hosts,
            lines: Vec::new(),
            vendors,
            fallback_family,
            fallback_host: 0,
            requests,
            last_resolved: Mutex::default(),
        };
        for (name, (rank, file)) in lines.into_entries() {
            let line = table.create_line(&name, rank, file)?;
            table.lines.push(line);
        }
        table.fallback_host = table.resolve_host(fallback.provider)?.unwrap_or(0);
        for rule in &table.requests {
            table.check_names(rule)?;
        }
        Ok(table)
    }

    fn create_line(&self, name: &Text, rank: usize, file: LineFile) -> Result<Line> {
        let words = file.pattern.unwrap_or_else(|| vec![name.to_string()]);
        let patterns = words.iter().map(|word| Pattern::new(word)).collect::<Option<_>>().ok_or_else(|| {
            name.make_error(format!("the `pattern` of `{name}` must list plain words, such as [\"{name}\"]"))
        })?;
        Ok(Line {
            name: Arc::from(&**name),
            patterns,
            family: file.family.unwrap_or_else(|| self.fallback_family.clone()),
            vendor_host: self.resolve_host(file.provider)?,
            assume: file.assume.unwrap_or_default(),
            examples: file.examples.unwrap_or_default(),
            rank,
        })
    }

    /// Returns the index of the provider that a `provider` key names.
    fn resolve_host(&self, id: Option<Text>) -> Result<Option<usize>> {
        let Some(id) = id else { return Ok(None) };
        self.require_host(&id).map(Some).map_err(|error| error.with_span(id.get_span()))
    }

    /// Rejects a rule that names an unknown line or provider, and so could never match.
    fn check_names(&self, rule: &Settings) -> Result<()> {
        let ids = || self.list_providers().map(|provider| &provider.id);
        if let Some(line) = rule.line.as_ref().filter(|line| self.list_lines().all(|known| known != &***line)) {
            return Err(line.make_unknown_name_error("line", self.list_lines()));
        }
        let unknown_id = rule.provider.iter().flatten().find(|id| ids().all(|known| !known.eq_ignore_ascii_case(id)));
        unknown_id.map_or(Ok(()), |unknown_id| Err(unknown_id.make_unknown_name_error("provider", ids())))
    }

    pub fn resolve(&self, target: &Target) -> Result<Model> {
        let Ok(mut last) = self.last_resolved.try_lock() else { return self.parse_target(target) };
        if let Some((known, model)) = &*last
            && known == target
        {
            return Ok(model.clone());
        }
        let model = self.parse_target(target)?;
        *last = Some((target.clone(), model.clone()));
        Ok(model)
    }

    fn parse_target(&self, target: &Target) -> Result<Model> {
        let typed = target.model.trim();
        let routed = target.route_as.as_ref().unwrap_or(&target.model).trim();
        if typed.is_empty() || typed.len().max(routed.len()) > MAX_ID || typed.contains(char::is_control) {
            return Err(Error::new(Code::InvalidModel, format!("a model id must be one line of 1 to {MAX_ID} bytes")));
        }
        let lower = self.split_colon_prefix(routed).map_or(routed, |prefixed| prefixed.model).to_lowercase();
        let id = Id::split(&lower, |part| self.find_line(part).is_some());
        let mut name = id.normalize_name();
        let vendor = name.split_once('-').filter(|(vendor, _)| self.get_vendor_family(vendor).is_some());
        if let Some((_, rest)) = vendor.filter(|(_, rest)| self.find_line(rest).is_some()) {
            name = rest.to_owned();
        }
        let line_match = self.find_line(&name);
        let line = line_match.as_ref().map(|found| found.line);
        let version = line_match.and_then(|found| found.line.parse_version(&name, found.end));
        let family = line.map(|line| &line.family).or_else(|| self.get_vendor_family(id.list_vendors().next()?));

        let vendor_host = line.and_then(|line| line.vendor_host);
        let named = target.provider.as_deref().map(|id| self.require_host(id)).transpose()?;
        // With `--provider`, the first segment belongs to the model id unless it repeats the provider.
        let prefixed = self.split_leading_host(typed).filter(|&PrefixedId { host, model, .. }| {
            let has_colon = typed[..typed.len() - model.len()].ends_with(':');
            named.is_none_or(|named| named == host && (model.contains('/') || has_colon || vendor_host == Some(host)))
        });
        let host = named
            .or_else(|| Some(prefixed.or_else(|| self.split_leading_host(routed))?.host))
            .or_else(|| self.find_host_by_id_prefix(typed))
            .or(vendor_host);
        let host = &self.hosts[host.unwrap_or(self.fallback_host)];

        let mut model = Model {
            id: typed.to_owned(),
            wire_id: prefixed.map_or(typed, |prefixed| prefixed.model).to_owned(),
            name,
            line: line.map(|line| line.name.clone()).unwrap_or_default(),
            family: family.unwrap_or(&self.fallback_family).clone(),
            version,
            provider: host.provider.clone(),
            api: host.provider.api,
        };
        model.api =
            host.except.iter().find(|exception| exception.matches_model(&model)).map_or(model.api, |found| found.api);
        if matches!(model.api, Api::OpenaiChat | Api::OpenaiResponses)
            && let Some(PrefixedId { api: Some(api), .. }) = self.split_colon_prefix(typed)
        {
            model.api = api;
        }
        if !Settings::has_function_calling(&self.requests, &model) {
            Arc::make_mut(&mut model.provider).native_tools = false;
        }
        Ok(model)
    }

    pub fn get_settings(&self, model: &Model, api: Api) -> Settings {
        Settings::from_rules(&self.requests, model, api)
    }

    /// Formats the request settings of `model` at its provider on one line.
    pub fn format_settings(&self, model: &Model) -> String {
        self.get_settings(model, model.api).to_string()
    }

    /// Returns the smallest `max_tools` of any rule.
    pub fn get_min_tool_limit(&self) -> Option<usize> {
        self.requests.iter().filter_map(|rule| rule.max_tools).min()
    }

    pub fn list_providers(&self) -> impl Iterator<Item = &Arc<Provider>> {
        self.hosts.iter().map(|host| &host.provider)
    }

    pub fn list_lines(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().map(|line| &*line.name)
    }

    pub fn get_lines(&self) -> &[Line] {
        &self.lines
    }

    /// Lists each vendor with the family of its unknown models. The first entry for a vendor applies.
    pub fn list_vendors(&self) -> impl Iterator<Item = (&str, &str)> {
        self.vendors.iter().map(|(vendor, family)| (&**vendor, &**family))
    }

    pub fn get_fallback_family(&self) -> &str {
        &self.fallback_family
    }

    /// Lists each provider with its `except` rules, of which the first match applies.
    pub fn list_exceptions(&self) -> impl Iterator<Item = (&Arc<Provider>, &[Exception])> {
        self.hosts.iter().map(|host| (&host.provider, &*host.except))
    }

    /// Lists every family that a model can have, with duplicates.
    pub fn list_families(&self) -> impl Iterator<Item = &str> {
        let of_vendors = self.vendors.iter().map(|(_, family)| family);
        self.lines.iter().map(|line| &line.family).chain(of_vendors).chain([&self.fallback_family]).map(|name| &**name)
    }

    /// Lists each example id with its line.
    pub fn list_examples(&self) -> impl Iterator<Item = (&Text, &str)> {
        self.lines.iter().flat_map(|line| line.examples.iter().map(|example| (example, &*line.name)))
    }

    fn require_host(&self, id: &str) -> Result<usize> {
        self.find_host(id).ok_or_else(|| {
            Error::from_unknown_name(
                Code::InvalidModel,
                "provider",
                id,
                self.list_providers().map(|provider| &provider.id),
            )
        })
    }

    fn find_host(&self, id: &str) -> Option<usize> {
        let matches_id = |name: &str| name.eq_ignore_ascii_case(id);
        self.hosts
            .iter()
            .position(|host| matches_id(&host.provider.id) || host.aliases.iter().any(|alias| matches_id(alias)))
    }

    fn split_leading_host<'a>(&self, id: &'a str) -> Option<PrefixedId<'a>> {
        if let Some((prefix, model)) = id.split_once('/')
            && !model.is_empty()
            && let Some(host) = self.find_host(prefix)
        {
            return Some(PrefixedId { host, model, api: None });
        }
        self.split_colon_prefix(id)
    }

    /// Splits `provider:model` or `provider:endpoint:model` into the host, the model and the endpoint's format.
    fn split_colon_prefix<'a>(&self, id: &'a str) -> Option<PrefixedId<'a>> {
        let (prefix, rest) = id.split_once(':').filter(|(_, rest)| !rest.is_empty())?;
        let host = self.find_host(prefix)?;
        // In Ollama's `mistral:7b` the prefix is the model.
        let has_line = |text: &str| text.to_lowercase().split([':', '/']).any(|part| self.find_line(part).is_some());
        if has_line(prefix) && !has_line(rest) {
            return None;
        }
        let (model, api) = match rest.split_once(':').filter(|(_, model)| !model.is_empty()) {
            Some(("chat", model)) => (model, Some(Api::OpenaiChat)),
            Some(("responses", model)) => (model, Some(Api::OpenaiResponses)),
            Some(("messages" | "converse", model)) => (model, None),
            _ => (rest, None),
        };
        Some(PrefixedId { host, model, api })
    }

    fn find_host_by_id_prefix(&self, id: &str) -> Option<usize> {
        let id = id.to_ascii_lowercase();
        self.hosts.iter().position(|host| host.id_prefixes.iter().any(|prefix| id.starts_with(prefix)))
    }

    fn get_vendor_family(&self, vendor: &str) -> Option<&Arc<str>> {
        self.vendors.iter().find(|(name, _)| name.eq_ignore_ascii_case(vendor)).map(|(_, family)| family)
    }

    /// Returns the line whose word is first in `name`. The longer word breaks a tie.
    fn find_line(&self, name: &str) -> Option<LineMatch<'_>> {
        let starts = [0].into_iter().chain(memchr::memchr_iter(b'-', name.as_bytes()).map(|dash| dash + 1));
        let get_order = |found: &LineMatch| (found.line.rank, found.start, std::cmp::Reverse(found.end));
        let mut best: Option<LineMatch> = None;
        for start in starts {
            for line in &self.lines {
                for end in line.patterns.iter().filter_map(|pattern| pattern.find_end(name.as_bytes(), start)) {
                    let found = LineMatch { line, start, end };
                    if best.as_ref().is_none_or(|best| get_order(&found) < get_order(best)) {
                        best = Some(found);
                    }
                }
            }
            // Only a higher pack's line takes precedence over an earlier word.
            if best.as_ref().is_some_and(|best| best.line.rank == self.lines[0].rank) {
                break;
            }
        }
        best
    }
}

impl Host {
    fn new(id: &str, file: ProviderFile) -> Self {
        let provider = Provider {
            id: id.into(),
            api: file.api.unwrap_or_default(),
            native_tools: file.native_tools.unwrap_or(false),
            local: file.local.unwrap_or(false),
            gateway: file.gateway.unwrap_or(false),
        };
        Self {
            provider: Arc::new(provider),
            aliases: file.aliases.unwrap_or_default(),
            id_prefixes: file.id_prefixes.unwrap_or_default(),
            except: file.except.unwrap_or_default(),
        }
    }
}

impl Exception {
    fn matches_model(&self, model: &Model) -> bool {
        self.line.as_deref().is_none_or(|line| line == &*model.line)
            && self.since <= model.version
            && self.name.as_deref().is_none_or(|part| model.name.contains(part))
    }
}

impl Line {
    /// Lists a matching model name for each pattern: `claude` for `claude`, `o1` for `^o#`.
    pub fn list_pattern_words(&self) -> impl Iterator<Item = String> {
        self.patterns.iter().map(Pattern::format_word)
    }

    fn parse_version(&self, name: &str, word_end: usize) -> Option<Version> {
        let assumed = || self.assume.iter().find(|(part, _)| name.contains(*part)).map(|(_, version)| *version);
        Version::find_in_name(&name[word_end..]).or_else(assumed)
    }
}
