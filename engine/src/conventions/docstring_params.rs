//! A parameter's entry in a Sphinx, Google or NumPy docstring.

use ruff_text_size::TextRange;

use super::{Convention, Prose, edit_if};
use crate::facts::{indent, line_around};
use crate::index::ScopeKind;
use crate::judge::{Judge, Verdict};

const FIELDS: &[&str] = &[
    ":param",
    ":parameter",
    ":arg",
    ":argument",
    ":key",
    ":keyword",
    ":type",
    ":paramtype",
    ":kwtype",
    "@param",
    "@type",
];
const SECTIONS: &[&str] = &[
    "Args",
    "Arguments",
    "Parameters",
    "Params",
    "Keyword Args",
    "Keyword Arguments",
    "Other Parameters",
];

pub(super) struct DocstringParams;

impl Convention for DocstringParams {
    fn rule(&self) -> &'static str {
        "docstring_parameter"
    }

    fn prose(&self, judge: &Judge, site: &Prose) -> Option<Verdict> {
        let (index, scope) = (judge.index, judge.file.scope(site.scope));
        index[site.scope]
            .docstring
            .filter(|&docstring| index[docstring].range.contains_range(site.word))?;
        // A class's docstring describes its constructor.
        let functions = if index[site.scope].kind == ScopeKind::Class {
            ["__init__", "__new__"]
                .iter()
                .flat_map(|special| judge.names.defined_in(scope, special))
                .collect()
        } else {
            vec![scope]
        };
        let function = functions
            .into_iter()
            .find(|function| index.param(function.scope, judge.name).is_some())?;
        is_entry(judge, site).then(|| {
            edit_if(
                judge
                    .names
                    .origins(function, judge.name)
                    .iter()
                    .any(|origin| judge.family.has(origin)),
            )
        })
    }
}

fn is_entry(judge: &Judge, site: &Prose) -> bool {
    let (line, after) = line_around(judge.index, site.word);
    let before = line.trim_end_matches(['*', '\\']);
    let field = before.trim_start().trim_start_matches(['"', '\'']).split_once(' ');
    if field.is_some_and(|(field, kind)| FIELDS.contains(&field) && !kind.contains(':')) {
        return after.trim_start().starts_with(':');
    }
    // NumPy lists several names on a line, as in `x, y : int`.
    let is_listed =
        before.split(',').all(|name| name.trim().chars().all(crate::scan::is_word_char))
            && before.rsplit(',').next().is_some_and(|rest| rest.trim().is_empty());
    if !is_listed || !(after.trim().is_empty() || after.trim_start().starts_with([':', '(', ','])) {
        return false;
    }
    let above = judge.index.text(TextRange::new(site.content.start(), site.word.start()));
    let mut above = above.split(['\n', '\r']).rev().skip(1).filter(|line| !line.trim().is_empty());
    while let Some(earlier) = above.next() {
        if earlier.trim().starts_with("---") {
            return indent(earlier) == indent(line)
                && above.next().is_some_and(|title| SECTIONS.contains(&title.trim()));
        }
        if indent(earlier) < indent(line) {
            return earlier.trim().strip_suffix(':').is_some_and(|title| SECTIONS.contains(&title));
        }
    }
    false
}
