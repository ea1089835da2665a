//! The productions that each declaration makes valid.

use super::grammar::ScopedProduction;
use super::grammar::Symbol::{
    Boolean, Guarded, Integer, Integers, LoopControl, Map, Number, Optional, Records, Statement, Text, Texts,
};

pub(super) fn get_productions(binding: &str) -> &'static [ScopedProduction] {
    find_local_productions(binding)
        .or_else(|| find_input_productions(binding))
        .or_else(|| find_pack_productions(binding))
        .unwrap_or_else(|| panic!("`{binding}` is not a binding"))
}

fn find_local_productions(binding: &str) -> Option<&'static [ScopedProduction]> {
    Some(match binding {
        "word" => &[(Text, "word"), (Statement, "{% set word = $text %}"), (Statement, "{{ word }}")],
        "line" => &[(Text, "line"), (Statement, "{{ line }}")],
        "total" => &[(Integer, "total"), (Statement, "{% set total = total + 1 %}"), (Statement, "{{ total }}")],
        "record" => &[(Text, "record.name"), (Integer, "record.age"), (Map, "record"), (Guarded, "record.other")],
        "item" => &[(Text, "item"), (Statement, "{{ item }}")],
        "loop" => &[
            (Integer, "loop.length"),
            (Integer, "loop.revindex"),
            (Integer, "loop.revindex0"),
            (Integer, "loop.depth"),
            (Integer, "loop.depth0"),
            (Integer, "loop.index0"),
            (Integer, "loop.index"),
            (Boolean, "loop.changed($text)"),
            (Boolean, "loop.first"),
            (Boolean, "loop.last"),
            (Boolean, "loop.previtem is defined"),
            (Text, "loop.nextitem | default('') | string"),
            (Text, "loop.cycle('a', $text)"),
            (Statement, "{% if not loop.last %}, {% endif %}"),
        ],
        "break" => &[(LoopControl, "{% if $condition %}{% break %}{% endif %}"), (LoopControl, "{% break %}")],
        "continue" => &[(LoopControl, "{% if $condition %}$prose{% continue %}{% endif %}")],
        "namespace" => &[
            (Text, "ns.text"),
            (Integer, "ns.total"),
            (Boolean, "ns.found"),
            (Optional, "ns.other"),
            (Statement, "{% set ns.other = $text %}"),
            (Statement, "{% set ns.text %}$prose{% endset %}"),
            (Statement, "{% set ns.found = $boolean %}"),
            (Statement, "{% set ns.total = ns.total + 1 %}"),
            (Statement, "{% set ns.text = $text %}"),
            (Statement, "{{ ns.text }}{{ ns.total }}"),
        ],
        "describe" => &[
            (Text, "describe('a')"),
            (Text, "describe($text, $integer)"),
            (Text, "describe(total=$integer, word=$text)"),
            (Statement, "{% do describe($text) %}"),
        ],
        "enclose" => &[(Statement, "{% call(word) enclose(line=$text) %}@capture@word$body{% endcall %}")],
        _ => return None,
    })
}

fn find_input_productions(binding: &str) -> Option<&'static [ScopedProduction]> {
    Some(match binding {
        "flag" => &[(Boolean, "flag"), (Boolean, "flag")],
        "urgent" => &[(Boolean, "urgent")],
        "mode" => &[(Text, "mode"), (Boolean, "mode == 'plan'"), (Boolean, "mode in ['act', 'ask']")],
        "level" => &[(Integer, "level"), (Boolean, "level >= 2")],
        "count" => &[(Integer, "count"), (Boolean, "count > 1")],
        "ratio" => &[(Number, "ratio"), (Boolean, "ratio < 1")],
        "title" => &[(Text, "title"), (Text, "title"), (Boolean, "title == 'a'")],
        "ticket" => &[(Text, "ticket")],
        "customer" => &[(Text, "customer"), (Guarded, "customer")],
        "tags" => &[(Texts, "tags"), (Optional, "tags[0]"), (Boolean, "'a' in tags")],
        "scores" => &[(Integers, "scores")],
        "contacts" => &[(Records, "contacts"), (Integer, "contacts | length")],
        "profile" => {
            &[(Text, "profile.name"), (Integer, "profile['age']"), (Map, "profile"), (Guarded, "profile.other")]
        }
        "options" => &[(Map, "options"), (Optional, "options.a"), (Optional, "options['b']"), (Guarded, "options.c")],
        "cwd" => &[(Text, "cwd")],
        "native_tools" => &[(Boolean, "native_tools")],
        "editor" => &[(Optional, "editor.file"), (Integer, "editor.line if editor else 0"), (Map, "editor")],
        "skills" => &[(Texts, "skills | map(attribute='name') | list")],
        "mcp_servers" => &[
            (Integer, "mcp_servers | length"),
            (Texts, "mcp_servers | map(attribute='name') | list"),
            (
                Statement,
                "{% for server in mcp_servers %}{{ server.name }}\
                 {% for entry in server.tools %}{{ entry.name }}$prose{% endfor %}{% endfor %}",
            ),
            (Statement, "{% for server in mcp_servers if server.tools %}@capture@loop$body{% endfor %}"),
        ],
        _ => return None,
    })
}

fn find_pack_productions(binding: &str) -> Option<&'static [ScopedProduction]> {
    Some(match binding {
        "model" => &[
            (Text, "model.id"),
            (Text, "model.name"),
            (Text, "model.line"),
            (Text, "model.family"),
            (Text, "model.version"),
            (Statement, "{{ model }}"),
            (Boolean, "'gpt' in model.name"),
            (Boolean, "model.line == 'claude'"),
            (Boolean, "model['family'] != 'acme'"),
            (Boolean, "model.at_least('4.5')"),
            (Boolean, "model.at_least(5)"),
        ],
        "provider" => &[
            (Text, "provider.id"),
            (Text, "provider.api"),
            (Statement, "{{ provider }}"),
            (Boolean, "provider.native_tools"),
            (Boolean, "provider.local"),
            (Boolean, "provider.gateway"),
            (Boolean, "provider.id == 'openai'"),
        ],
        "read_only" => &[(Boolean, "read_only")],
        "greeting" => &[(Text, "greeting")],
        "parallel_tool_calls" => &[(Boolean, "parallel_tool_calls")],
        "variant" => &[
            (Text, "variant"),
            (Boolean, "variant == 'generic'"),
            (Boolean, "native"),
            (Optional, "config.detail"),
            (Map, "config"),
        ],
        "standard_placeholders" => &[(Text, "CWD"), (Text, "MODEL_FAMILY")],
        "placeholder" => &[(Text, "TONE"), (Statement, "{{TONE}}")],
        "read_file" => &[
            (Boolean, "'read_file' in tools"),
            (Boolean, "'READ_FILE' not in tools"),
            (Text, "tools.read_file.description if 'read_file' in tools else ''"),
        ],
        "write_file" => &[(Boolean, "'FILE_NEW' in tools"), (Boolean, "'write_file' in tools")],
        "call_server" => &[(Boolean, "'call_server' in tools")],
        "tools" => &[
            (Integer, "tools | length"),
            (Texts, "tools | map(attribute='name') | list"),
            (Text, "TOOL_DEFINITIONS"),
            (Statement, "{% if tools %}$body{% endif %}"),
            (Statement, "{% for tool in tools if @tool$condition %}{{ tool.name }}{% else %}$prose{% endfor %}"),
            (Statement, "{% for tool in tools %}@capture@tool@break$body{% endfor %}"),
            (Statement, "{% for tool in tools %}@capture@loop@tool$body{% endfor %}"),
            (Statement, "{{ TOOL_DEFINITIONS }}"),
        ],
        "tool" => &[
            (Text, "tool.schema | tojson"),
            (Text, "tool.id"),
            (Text, "tool.description"),
            (Text, "tool.name"),
            (Integer, "tool.parameters | length"),
            (Boolean, "tool.name == 'read_file'"),
            (Statement, "{% for parameter in tool.parameters %}@capture@loop@parameter$body{% endfor %}"),
            (Statement, "{% for parameter in tool.parameters %}@parameter{{ $text }}{% endfor %}"),
        ],
        "parameter" => &[
            (Boolean, "parameter.required"),
            (Text, "parameter.schema | tojson"),
            (Text, "parameter.type"),
            (Text, "parameter.usage"),
            (Text, "parameter.instruction"),
            (Text, "parameter.name"),
        ],
        "mcp_tool" => &[
            (Text, "tool.name"),
            (Text, "server.name"),
            (Boolean, "tool.name.startswith('find')"),
            (Boolean, "tool.annotations.readOnlyHint | default(false)"),
            (Boolean, "server.name == 'tracker'"),
        ],
        "result" => &[(Text, "result.name"), (Text, "result.content"), (Boolean, "result.is_error")],
        "inherited" => &[(Text, "inherited"), (Statement, "{{ inherited }}"), (Statement, "{{ inherited }}\n")],
        "notes_section" => &[(Text, "NOTES_SECTION"), (Statement, "{{NOTES_SECTION}}")],
        "include" => &[
            (Statement, "{% include 'parts/note.md' %}"),
            (Statement, "{% with word = $text %}{% include 'parts/note.md' %}{% endwith %}"),
            (Statement, "{% include ['parts/absent.md', 'parts/note.md'] %}"),
            (Statement, "{% include 'parts/note.md' if $condition else 'parts/absent.md' ignore missing %}"),
        ],
        "import" => &[
            (Statement, "{% import 'parts/library.md' as library %}{{ library.describe($text) }}{{ library.line }}"),
            (Statement, "{% from 'parts/library.md' import describe, line as word %}&describe&word{{ $text }}"),
        ],
        _ => return None,
    })
}
