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

impl ModelTable {
    /// Merges `files`, the top pack's first.
    pub fn new(files: Vec<TableFile>) -> Result<Self> {
        let (mut providers, mut lines) = (Map::<ProviderFile>::default(), Map::<(usize, LineFile)>::default());
        let (mut vendors, mut fallback, mut requests) = (Vec::new(), Fallback::default(), Vec::new());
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
        let host = |id: Option<Text>| {
            id.map(|id| table.require_host(&id).map_err(|error| error.with_span(id.get_span()))).transpose()
        };
        let line = |(name, (rank, file)): (Text, (usize, LineFile))| {
            let words = file.pattern.unwrap_or_else(|| vec![name.to_string()]);
            let patterns = words.iter().map(|word| Pattern::new(word)).collect::<Option<_>>().ok_or_else(|| {
                name.make_error(format!("the `pattern` of `{name}` must list plain words, such as [\"{name}\"]"))
            })?;
            Ok(Line {
                name: Arc::from(&*name),
                patterns,
                family: file.family.unwrap_or_else(|| table.fallback_family.clone()),
                vendor_host: host(file.provider)?,
                assume: file.assume.unwrap_or_default(),
                examples: file.examples.unwrap_or_default(),
                rank,
            })
        };
        let lines = lines.into_entries().map(line).collect::<Result<_>>()?;
        (table.fallback_host, table.lines) = (host(fallback.provider)?.unwrap_or(0), lines);
        table.requests.iter().try_for_each(|rule| table.check_names(rule))?;
        Ok(table)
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
        match &*last {
            Some((known, model)) if known == target => Ok(model.clone()),
            _ => Ok(last.insert((target.clone(), self.parse_target(target)?)).1.clone()),
        }
    }

    fn parse_target(&self, target: &Target) -> Result<Model> {
        let (typed, routed) = (target.model.trim(), target.route_as.as_ref().unwrap_or(&target.model).trim());
        if typed.is_empty() || typed.len().max(routed.len()) > MAX_ID || typed.contains(char::is_control) {
            return Err(Error::new(Code::InvalidModel, format!("a model id must be one line of 1 to {MAX_ID} bytes")));
        }
        let lower = self.split_colon_prefix(routed).map_or(routed, |(_, rest, _)| rest).to_lowercase();
        let id = Id::split(&lower, |part| self.find_line(part).is_some());
        let mut name = id.normalize_name();
        let vendor = name.split_once('-').filter(|(vendor, _)| self.get_vendor_family(vendor).is_some());
        if let Some((_, rest)) = vendor.filter(|(_, rest)| self.find_line(rest).is_some()) {
            name = rest.to_owned();
        }
        let (line, version) = self.find_line(&name).map(|(line, end)| (line, line.parse_version(&name, end))).unzip();
        let family = line.map(|line| &line.family).or_else(|| self.get_vendor_family(id.list_vendors().next()?));

        let vendor_host = line.and_then(|line| line.vendor_host);
        let named = target.provider.as_deref().map(|id| self.require_host(id)).transpose()?;
        // With `--provider`, the first segment belongs to the model id unless it repeats the provider.
        let segment = self.split_leading_host(typed).filter(|&(host, rest)| {
            named.is_none_or(|named| {
                named == host
                    && (rest.contains('/')
                        || typed[..typed.len() - rest.len()].ends_with(':')
                        || vendor_host == Some(host))
            })
        });
        let host = named
            .or_else(|| Some(segment.or_else(|| self.split_leading_host(routed))?.0))
            .or_else(|| self.find_host_by_id_prefix(typed))
            .or(vendor_host);
        let host = &self.hosts[host.unwrap_or(self.fallback_host)];

        let mut model = Model {
            id: typed.to_owned(),
            wire_id: segment.map_or(typed, |(_, rest)| rest).to_owned(),
            name,
            line: line.map(|line| line.name.clone()).unwrap_or_default(),
            family: family.unwrap_or(&self.fallback_family).clone(),
            version: version.flatten(),
            provider: host.provider.clone(),
            api: host.provider.api,
        };
        model.api =
            host.except.iter().find(|exception| exception.matches_model(&model)).map_or(model.api, |found| found.api);
        let is_openai_format = matches!(model.api, Api::OpenaiChat | Api::OpenaiResponses);
        let named_api = self.split_colon_prefix(typed).and_then(|(.., api)| api).filter(|_| is_openai_format);
        model.api = named_api.unwrap_or(model.api);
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

    fn split_leading_host<'a>(&self, id: &'a str) -> Option<(usize, &'a str)> {
        let by_slash = id
            .split_once('/')
            .filter(|(_, rest)| !rest.is_empty())
            .and_then(|(segment, rest)| Some((self.find_host(segment)?, rest)));
        by_slash.or_else(|| self.split_colon_prefix(id).map(|(host, rest, _)| (host, rest)))
    }

    /// Splits `provider:model` or `provider:endpoint:model` into the host, the model and the endpoint's format.
    fn split_colon_prefix<'a>(&self, id: &'a str) -> Option<(usize, &'a str, Option<Api>)> {
        let (prefix, rest) = id.split_once(':').filter(|(_, rest)| !rest.is_empty())?;
        let host = self.find_host(prefix)?;
        // In Ollama's `mistral:7b` the prefix is the model.
        let has_line = |text: &str| text.to_lowercase().split([':', '/']).any(|part| self.find_line(part).is_some());
        if has_line(prefix) && !has_line(rest) {
            return None;
        }
        Some(match rest.split_once(':').filter(|(_, model)| !model.is_empty()) {
            Some(("chat", model)) => (host, model, Some(Api::OpenaiChat)),
            Some(("responses", model)) => (host, model, Some(Api::OpenaiResponses)),
            Some(("messages" | "converse", model)) => (host, model, None),
            _ => (host, rest, None),
        })
    }

    fn find_host_by_id_prefix(&self, id: &str) -> Option<usize> {
        let id = id.to_ascii_lowercase();
        self.hosts.iter().position(|host| host.id_prefixes.iter().any(|prefix| id.starts_with(prefix)))
    }

    fn get_vendor_family(&self, vendor: &str) -> Option<&Arc<str>> {
        self.vendors.iter().find(|(name, _)| name.eq_ignore_ascii_case(vendor)).map(|(_, family)| family)
    }

    /// Returns the line whose word is first in `name`, and the word's end offset. The longer word breaks a tie.
    fn find_line(&self, name: &str) -> Option<(&Line, usize)> {
        let starts = [0].into_iter().chain(memchr::memchr_iter(b'-', name.as_bytes()).map(|dash| dash + 1));
        let mut best: Option<(&Line, usize, usize)> = None;
        let order = |&(line, start, end): &(&Line, usize, usize)| (line.rank, start, std::cmp::Reverse(end));
        for start in starts {
            let ends = self.lines.iter().flat_map(|line| line.patterns.iter().map(move |word| (line, word)));
            let here = ends.filter_map(|(line, word)| Some((line, start, word.find_end(name.as_bytes(), start)?)));
            best = here.chain(best).min_by_key(order);
            // Only a higher pack's line takes precedence over an earlier word.
            if best.is_some_and(|(line, ..)| line.rank == self.lines[0].rank) {
                break;
            }
        }
        best.map(|(line, _, end)| (line, end))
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
        let (aliases, except) = (file.aliases.unwrap_or_default(), file.except.unwrap_or_default());
        Self { provider: Arc::new(provider), aliases, id_prefixes: file.id_prefixes.unwrap_or_default(), except }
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
