//! The productions of statements and of literal text, and the variation of whitespace around tags.

use fastrand::Rng;

use super::Draw;
use super::grammar::Productions;

pub(super) const STATEMENT: Productions = Productions {
    leaves: &["$prose", "$prose", "{{ $text }}", "{{ $text }}$prose", "$prose{{ $any }}"],
    common: &[
        "{% if $condition %}$body{% endif %}",
        "{% if $condition %}$body{% endif %}",
        "{% if $condition %}$body{% else %}$body{% endif %}",
        "{% if $condition %}$body{% elif $condition %}$body{% else %}$prose{% endif %}",
        "{% for word in $texts %}@capture@loop@word$body{% endfor %}",
        "{% for word in $texts %}@capture@loop@word@break@continue$body{% endfor %}",
        "{% for word in $texts if @word$condition %}@capture@loop$body{% endfor %}",
        "{% for record in $records %}@capture@loop@record$body{% endfor %}",
        "{% set word = $text %}&word$body",
        "{% set line %}@capture$body{% endset %}&line{{ $text }}",
        "{% set ns = namespace(text=$text, total=0, found=false) %}&namespace$body",
        "{% macro describe(word, total=2) %}@capture@word@total$body{% endmacro %}&describe{{ describe(cwd) }}",
        "{{ $text }}",
        "{{ $any }}",
    ],
    rare: &[
        "{% for word in $texts %}@capture{{ word }}$prose{% else %}$body{% endfor %}",
        "{% for word in $texts if word %}@capture@loop@word@continue$body{% else %}$prose{% endfor %}",
        "{% for total in $integers %}@capture@loop@total@break$body{% endfor %}",
        "{% for word in $text %}@capture@loop@word$body{% endfor %}",
        "{% for word in $map %}@capture@loop@word$body{% endfor %}",
        "{% for word, value in $map.items() %}@capture@loop@word{{ value }}$body{% endfor %}",
        "{% for word, value in $map | items if value %}@capture@loop@word$body{% endfor %}",
        "{% for word, total in $texts | zip($integers) %}@capture@loop@word@total$body{% endfor %}",
        "{% set ns = namespace(text='', total=0, found=false) %}&namespace\
         {% for word in $texts %}@capture@loop@word@break{% set ns.text = ns.text ~ $text %}$body{% endfor %}\
         {{ ns.text }}",
        "{% set ns = namespace(text='', total=0, found=false) %}&namespace{% for record in $records %}@capture@record\
         {% if $condition %}{% set ns.found = true %}{% set ns.total = ns.total + $integer %}{% endif %}{% endfor %}\
         {% if ns.found %}{{ ns.total }}{% endif %}",
        "{% set total = $integer %}&total$body",
        "{% set flag = $boolean %}&flag$body",
        "{% set tags = $texts %}&tags$body",
        "{% set title = $text %}&title$body",
        "{% set word, total = $text, $integer %}&word&total$body",
        "{% set (word, total), line = [[$text, $integer], $text] %}&word&total&line$body",
        "{% set unused = $any %}",
        "{% set optional = $optional %}{{ optional | default($text) }}",
        "{% if $condition %}{% set word = $text %}{% else %}{% set word = $text %}{% endif %}&word{{ word }}",
        "{% if $condition %}{% set word = $text %}{% endif %}{{ word | default($text) }}",
        "{% if $condition %}{% set cwd = $text %}{% endif %}{{ cwd }}",
        "{% set line | trim | upper %}@capture$body{% endset %}&line{{ line }}",
        "{% with word = $text, total = $integer %}@capture@word@total$body{% endwith %}",
        "{% with word = $text, line = word %}@capture@word@line$body{% endwith %}",
        "{% with %}@capture$body{% endwith %}",
        "{% filter upper %}@capture$body{% endfilter %}",
        "{% filter trim | indent(2) %}@capture$body{% endfilter %}",
        "{% filter replace('a', $text) %}@capture$body{% endfilter %}",
        "{% macro show(line=$text) %}@capture@line$body{% endmacro %}{{ show() }}{{ show(line=cwd) }}",
        "{% set word = $text %}&word{% macro show() %}{{ word }}{% endmacro %}{% set word = $text %}{{ show() }}",
        "{% macro enclose(line) %}@capture$body{{ caller(line ~ $text) }}{% endmacro %}&enclose\
         {% call(word) enclose($text) %}@word$body{% endcall %}",
        "{% macro repeat() %}{% if $condition %}{{ caller() }}{% endif %}{{ caller() | trim }}{% endmacro %}\
         {% call repeat() %}@capture$body{% endcall %}",
        "{% do range($integer) %}",
        "{% raw %}{{ raw }}{% endraw %}",
        "{# comment #}\n",
        "{% include 'parts/absent.md' ignore missing %}",
    ],
    fallible: &[
        "{{ $optional }}",
        "{% if $condition %}{{ $guarded }}{% endif %}",
        "{% if $condition %}{% set word = $text %}{% endif %}{{ word }}",
        "{% if $condition %}{% include 'parts/absent.md' %}{% endif %}",
        "{% for value in $any %}{{ value }}{% endfor %}",
        "{% set word, line = ($texts | list + ['a'])[:2] %}&word&line",
        "{% set unused = 1 // $integer %}",
        "{% if 1 // $integer %}{% endif %}",
        "{% do $optional.upper() %}",
        "{% macro show(word) %}{% if $condition %}{{ word }}{% endif %}{% endmacro %}{{ show() }}",
        "{% macro show() %}$prose{% endmacro %}{% if $condition %}{{ show(1) }}{% endif %}",
        "{% macro show() %}$prose{% endmacro %}{% if $condition %}{% call show() %}{% endcall %}{% endif %}",
        "{% if $condition %}{% macro show() %}$prose{% endmacro %}{% endif %}{{ show() }}",
    ],
    opaque: &[
        "{% autoescape true %}@capture$body{{ '<' }}{% endautoescape %}",
        "{% set ns = namespace({'text': $text, 'total': 1, 'found': true}) %}&namespace$body{{ ns.text }}",
        "{% autoescape $boolean %}@capture$body{% endautoescape %}",
        "{% for node in [$texts, $text] recursive %}\
         {% if node is string %}{{ node }}{% elif node is iterable %}{{ loop(node) }}{% endif %}{% endfor %}",
        "{% set comma = joiner(', ') %}{% for word in $texts %}{{ comma() }}{{ word }}{% endfor %}",
        "{% set parity = cycler(['odd', 'even']) %}{% if $condition %}{{ parity.next() }}{% endif %}{{ parity.next() }}",
        "{% macro count_down(total) %}{{ total }}{% if total > 0 %}{{ count_down(total - 1) }}{% endif %}{% endmacro %}\
         {{ count_down($integer % 3) }}",
        "{% macro show(word, line='') %}{{ word }}{{ line }}{% endmacro %}{{ show(*[$text], **{'line': $text}) }}",
        "{% include $text ~ '.absent' ignore missing %}",
    ],
};

pub(super) const PROSE: Productions = Productions {
    leaves: &[
        "a",
        "b ",
        "Rule.\n",
        "- item\n",
        "\nText",
        "\n",
        "\n\n",
        " ",
        "  \n",
        "\t",
        "One\n\nTwo\n",
        "é\n",
        "====",
        "\n====\n",
        "",
    ],
    common: &[],
    rare: &[],
    fallible: &[],
    opaque: &[],
};

/// Adds whitespace control to some tags of `pattern`, and moves some to a line of their own.
pub(super) fn vary_whitespace(random: &mut Rng, pattern: &str) -> String {
    let mut varied = String::new();
    let mut rest = pattern;
    while let Some(character) = rest.chars().next() {
        let (delimiter, alternatives, percentage): (&str, &[&str], u8) = match rest.get(..3) {
            Some("{% ") => ("{% ", &["\n{% ", "\n{% ", "\n  {% ", "{%- ", "\n{%- ", "{%+ "], 30),
            Some(" %}") => (" %}", &[" %}\n", " %}\n", " %}\n", " %} \n", " -%}", " -%}\n", " +%}\n"], 40),
            Some("{{ ") => ("{{ ", &["{{- ", "\n{{ "], 15),
            Some(" }}") => (" }}", &[" -}}", " }}\n", " }}\n"], 30),
            _ => (&rest[..character.len_utf8()], &[], 0),
        };
        let is_varied = !alternatives.is_empty() && random.draw_percent(percentage);
        varied += if is_varied { random.draw_item(alternatives) } else { delimiter };
        rest = &rest[delimiter.len()..];
    }
    varied
}
