//! Python that is only text to the parser: for `eval`, for `python -c`, in a notebook's magic, in
//! Cython.

use ruff_text_size::TextRange;

use super::dotted::{self, Reading};
use super::{Convention, Literal, block, line_around, shapes, widen};
use crate::index::{NodeId, ScopeId};
use crate::resolve::{Effort, Judge, Sink, Verdict};

const EVALUATORS: &[&str] =
    &["eval", "exec", "timeit", "repeat", "Timer", "run", "runctx", "skipif", "xfail"];

pub(super) struct EmbeddedCode;

/// Blocks if `word`, in `code`, is the target as an import statement there spells it.
fn imported(judge: &Judge, code: &str, word: TextRange) -> Option<Verdict> {
    let index = judge.index;
    let path = judge.family.is_global.then(|| widen(index, word, "."))?;
    let statement =
        line_around(index, path).0.rsplit([';', '"', '\'']).next()?.rsplit("\\n").next()?;
    let names = |path: &str, reading| dotted::spelled_anywhere(judge, path, reading).is_some();
    let is_imported = match statement.split_whitespace().collect::<Vec<_>>()[..] {
        ["from"] => {
            line_around(index, path).1.contains("import")
                && names(index.text(path), Reading::Module)
        }
        ["import" | "cimport", ..] => names(index.text(path), Reading::Module),
        ["from", module, "import" | "cimport", ..] => {
            names(&format!("{module}.{}", judge.name), Reading::Patch)
        }
        // As in `import shop; shop.main()`.
        _ => {
            index
                .text(path)
                .split_once('.')
                .is_some_and(|(top, _)| code.contains(&format!("import {top}")))
                && names(index.text(path), Reading::Patch)
        }
    };
    is_imported.then(|| block("this text is code that imports the target"))
}

/// Whether `word` may be the target in code that runs in `scope`.
fn is_in_scope(judge: &Judge, word: TextRange, scope: ScopeId) -> bool {
    let (before, after) = line_around(judge.index, word);
    if before.trim_end().ends_with('.') {
        judge.family.is_attribute()
    } else if after.starts_with('=')
        && !after.starts_with("==")
        && before.trim_end().ends_with(['(', ','])
    {
        judge.takes_keywords()
    } else {
        judge.variable_in(scope).may_be_target()
    }
}

impl Convention for EmbeddedCode {
    fn rule(&self) -> &'static str {
        "embedded_code"
    }

    fn string(&self, judge: &Judge, site: &Literal) -> Option<Verdict> {
        let index = judge.index;
        imported(judge, index.text(site.content), site.word).or_else(|| {
            let is_evaluator = |call: &NodeId| {
                let callee = judge.qualified(judge.here(index.callee(*call))).unwrap_or_default();
                ["builtins.", "timeit.", "cProfile.", "pdb.", "pytest.mark."]
                    .iter()
                    .any(|module| callee.starts_with(module))
            };
            let whole = shapes::whole_string(index, site.node);
            let runs_it = |call: &NodeId| {
                let flows_in = || {
                    index.call_taking(whole) != Some(*call)
                        && judge
                            .with_effort(Effort::Flow, || judge.trace(judge.here(whole)))
                            .contains(&Sink::Library(judge.here(*call)))
                };
                index.positional(*call, 0) == Some(whole) || flows_in()
            };
            index
                .calls_of(EVALUATORS)
                .filter(is_evaluator)
                .filter(runs_it)
                .any(|call| is_in_scope(judge, site.word, index[call].scope))
                .then(|| block("this text is run as code"))
        })
    }

    fn text(&self, judge: &Judge, word: TextRange) -> Option<Verdict> {
        let source = &judge.index.source;
        if source.language.is_code() && is_in_scope(judge, word, ScopeId::MODULE) {
            return Some(block("this magic may run the name as code"));
        }
        dotted::is_configuration(judge, word).then(|| imported(judge, &source.text, word))?
    }
}
