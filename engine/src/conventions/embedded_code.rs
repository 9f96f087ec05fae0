//! Python that is only text to the parser: for `python -c`, in a generator of code, in a
//! notebook's magic, or in a file of another dialect, such as Cython or a Snakefile.

use ruff_text_size::TextRange;

use super::dotted::{self, Reading};
use super::{Convention, Literal, block, readers};
use crate::db::{Db, File};
use crate::facts::{is_quoted, line_around, widen};
use crate::family::Subject;
use crate::index::{Kind, Node, NodeId, Parent, ScopeId};
use crate::judge::{Judge, Verdict};
use crate::names::{Former, Names};
use crate::workspace::{Module, paths};

pub(super) struct EmbeddedCode;

/// The statement that `text` ends in, as far as it is on the last line.
fn last_statement(text: &str) -> &str {
    let line = text.rsplit(['\n', '\r', '\u{feff}', ';', '"', '\'']).next().unwrap_or_default();
    line.rsplit("\\n").next().unwrap_or_default()
}

/// The words of `statement`, without the mark that a template or a script opens Python with.
fn words(statement: &str) -> impl Iterator<Item = &str> {
    statement
        .split_whitespace()
        .skip_while(|it| matches!(*it, "<%" | "<%!" | "<?python" | "$" | "{%"))
}

/// Blocks if `word`, in `code`, is the target as an import statement there spells it.
fn imported(judge: &Judge, code: &str, word: TextRange) -> Option<Verdict> {
    let index = judge.index;
    let path = judge.family.is_global.then(|| widen(index, word, "."))?;
    let text = index.source.text_before(path.start());
    let end = text.len();
    let above = &text[text.floor_char_boundary(end.saturating_sub(2000))..end];
    // A backslash, or the brackets of an import, carry a statement over several lines.
    let joined = above.replace("\r\n", "\n").replace("\\\n", " ").replace(r"\\\n", " ");
    let opening = joined
        .rsplit_once('(')
        .filter(|(head, list)| head.trim_end().ends_with(" import") && !list.contains(')'))
        .map_or(&*joined, |(head, _)| head);
    let names = |path: &str, reading| dotted::spelled_anywhere(judge, path, reading).is_some();
    let imports = |statement: &str| match words(statement).collect::<Vec<_>>()[..] {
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
    // The backslash may be a shell's, and so the line may be a statement by itself.
    let (line, whole) = (last_statement(above), last_statement(opening));
    (imports(line) || whole != line && imports(whole)).then(|| block(IMPORTS))
}

const IMPORTS: &str = "this text is code that imports the target";

/// Whether a line of `file`, which is not Python, imports from a module that has the subject.
#[salsa::tracked(returns(copy))]
fn imports_target<'db>(db: &'db dyn Db, subject: Subject<'db>, file: File) -> bool {
    let judge = Judge::new(db, subject, file);
    let has_target = |module: Module| {
        judge.family.scopes().any(|it| it.file == module.0)
            || judge.names.module_member(module, judge.name).iter().any(|it| judge.family.has(it))
    };
    let imports = |statement: &str| {
        let mut words = words(statement).map(|it| it.trim_matches([',', '(', ')']));
        let is_import = matches!(words.next(), Some("from" | "import"));
        let module = is_import.then(|| judge.names.module_named(file, words.next()?)).flatten();
        module.is_some_and(|module| {
            has_target(module)
                || words.any(|it| judge.names.submodule(module, it).is_some_and(has_target))
        })
    };
    let lines = judge.index.source.text().lines().filter(|it| it.contains("import "));
    lines.flat_map(|it| it.split(['\u{feff}', ';', '"', '\''])).any(imports)
}

/// Whether `word` may be the target in code that runs in `scope`.
fn is_in_scope(judge: &Judge, word: TextRange, scope: ScopeId) -> bool {
    let (before, after) = line_around(judge.index, word);
    if before.trim_end().ends_with('.') {
        judge.family.is_attribute()
    } else if after.starts_with('=')
        && !after.starts_with("==")
        && (before.trim().is_empty() || before.trim_end().ends_with(['(', ',']))
    {
        judge.takes_keywords()
    } else {
        judge.variable_in(scope).may_be_target()
    }
}

/// The workspace's modules that `file` imports in text, which makes it a generator of code.
#[salsa::tracked]
fn imported_in_text(db: &dyn Db, file: File) -> Vec<File> {
    let names = Names::new(db, Former::NONE);
    let index = names.index(file);
    let module = |(_, node): (NodeId, Node)| {
        let is_text = matches!(node.kind, Kind::Str { .. } | Kind::Text);
        let text =
            (is_text && node.parent != Parent::Docstring).then(|| index.text(node.focus()))?;
        let imported = |line: &str| {
            let path = match line.trim_start_matches([' ', '\\']).split_once(' ')? {
                ("from", rest) => rest.split_once(" import ")?.0,
                ("import", rest) => rest.split(" as ").next()?.trim_end(),
                _ => return None,
            };
            Some(names.module_named(file, path)?.0).filter(|&it| names.in_workspace(it))
        };
        text.split(['\n', ';']).find_map(imported)
    };
    index.strings_with("import").filter_map(module).collect()
}

/// Whether `site` may be the target in a piece of the code that its file generates.
fn is_generated(judge: &Judge, site: &Literal) -> bool {
    let (before, after) = (site.before(), site.after());
    let is_exported = |module: &File| {
        judge.names.global(*module, judge.name).iter().any(|origin| judge.family.has(origin))
    };
    let is_code = before.ends_with('.') || after.starts_with(['(', '=']) || site.is_whole();
    let modules = Some(judge.file)
        .filter(|file| {
            is_code && (!paths::is_test(file.path(judge.db)) || site.before().contains("import "))
        })
        .map_or(&[][..], |file| imported_in_text(judge.db, file));
    let is_other = || {
        dotted::component(judge, widen(judge.index, site.word, "."), site.word, Reading::Module)
            == Some(Verdict::OTHER)
    };
    !modules.is_empty()
        && !is_other()
        && (modules.iter().any(is_exported)
            || if site.is_whole() {
                // It is kept to be put after a dot.
                judge.index[site.node].parent == Parent::Assigned && judge.family.is_attribute()
            } else {
                is_in_scope(judge, site.word, ScopeId::MODULE)
            })
}

impl Convention for EmbeddedCode {
    fn rule(&self) -> &'static str {
        "embedded_code"
    }

    fn string(&self, judge: &Judge, site: &Literal) -> Option<Verdict> {
        imported(judge, judge.index.text(site.content), site.word).or_else(|| {
            is_generated(judge, site)
                .then(|| block("this file generates code that imports from the workspace"))
        })
    }

    fn text(&self, judge: &Judge, word: TextRange) -> Option<Verdict> {
        let source = &judge.index.source;
        if source.language.is_code() && is_in_scope(judge, word, ScopeId::MODULE) {
            return Some(block("this magic may run the name as code"));
        }
        readers::is_read(judge, word).then_some(())?;
        imported(judge, line_around(judge.index, word).0, word).or_else(|| {
            let is_imported =
                !source.language.is_code() && imports_target(judge.db, judge.subject, judge.file);
            let (before, after) = line_around(judge.index, word);
            // A path from the top level is `dotted_path`'s to judge.
            let is_path = || dotted::in_text(judge, word).is_some();
            let is_use = match before.ends_with('.') {
                true => {
                    judge.family.is_attribute()
                        && judge.family.modules().next().is_none()
                        && !is_path()
                }
                false if after.starts_with('=') => judge.takes_keywords(),
                false => {
                    judge.family.is_global
                        && judge.family.modules().next().is_none()
                        && (!is_quoted(before) || before.contains("import "))
                }
            };
            (is_imported && is_use).then(|| block(IMPORTS))
        })
    }
}
