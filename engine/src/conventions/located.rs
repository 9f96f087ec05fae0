//! A name whose module is given apart from it: by a file path before it, elsewhere in the same file,
//! or by the name of that file.

use ruff_text_size::TextRange;

use super::written_path::{Lead, WrittenPath};
use super::{Convention, Literal, block, file_paths, holders, readers};
use crate::db::{Db, File};
use crate::facts::line_around;
use crate::flow::{Value, Values};
use crate::index::ScopeId;
use crate::judge::{Judge, Verdict};
use crate::scan::{is_word_char, occurrences};
use crate::workspace::{Module, paths, source};

pub(super) struct Located;

/// The verdict for the name after `before`, if that ends with a module's file and the way inside it.
///
/// ```text
/// tests/test_cart.py::TestCart::test_total    app/main.py:create    functions/orders.create
/// ```
fn after_file(judge: &Judge, before: &str, after: &str) -> Option<Verdict> {
    let token = before.rsplit(|c| !is_word_char(c) && !"./\\-:".contains(c)).next()?;
    let (file, inside) = match token.rsplit_once(".py:") {
        Some((stem, inside)) => (stem, inside),
        None if after.starts_with(['/', '.', '-']) || judge.name == "py" => return None,
        None => (token.strip_suffix('.').filter(|it| it.contains('/'))?, ""),
    };
    let (folder, name) = file.split_at(file.rfind(['/', '\\', ':']).map_or(0, |it| it + 1));
    let path = WrittenPath::around(&[&before[..before.len() - token.len()], folder].concat(), "")?;
    let module = file_paths::module_at(judge, &format!("{}.py", path.head(name)))
        .filter(|_| path.lead != Lead::Url)?;
    let names = inside.split([':', '.']).filter(|it| !it.is_empty());
    let owners = names.fold(Values::from(Value::Module(module)), |owners, name| {
        judge.flow.attribute(&owners, name)
    });
    let has_it = owners.any(|it| judge.has_member(it)).is_seen();
    has_it.then(|| judge.member_of("the start of the path", || owners.clone()))
}

/// Whether the target is a test, a class of tests or a module of them.
fn is_test(judge: &Judge) -> bool {
    judge.name.to_lowercase().starts_with("test")
        && holders(judge).any(|it| paths::is_test(it.0.path(judge.db)))
}

const LISTS_TESTS: &str = "this may select a test by its name";

/// Whether a name with this text around it is an entry of its own, or a part of a test's id.
fn is_listed(before: &str, after: &str) -> bool {
    (before.ends_with("::") || before.trim_matches([' ', '\t', '-', '"', '\'']).is_empty())
        && after.trim_end().chars().next().is_none_or(|c| ":[\"',".contains(c))
}

/// Whether only punctuation stands between the dotted path of a module that has the target and
/// the name after `before`, as in `shop.cart#Cart` and `["shop.cart", "Cart"]`.
fn follows_its_module(judge: &Judge, before: &str) -> bool {
    let head = before.trim_end_matches(|c| " :#@|,\"'".contains(c));
    let path = head.rsplit(|c| !is_word_char(c) && c != '.').next().unwrap_or_default();
    let has_it = |module| judge.has_member(&Value::Module(module)).is_seen();
    before[head.len()..].contains(|c| c != ' ')
        && path.contains('.')
        && judge.family.modules().next().is_none()
        && judge.names.module_named(judge.file, path).is_some_and(has_it)
        && &before[head.len()..] != ":"
}

/// Whether `file` has the `dotted` name of a module as a whole value.
#[salsa::tracked(returns(copy))]
fn gives_module(db: &dyn Db, file: File, dotted: String) -> bool {
    let text = source(db, file).text_around(&dotted);
    occurrences(text, &dotted).any(|it| {
        let (before, after) = (&text[..it.start().into()], &text[it.end().into()..]);
        let is_value = before.trim_end_matches(' ').ends_with([':', '=']) && dotted.contains('.');
        (is_value || before.ends_with(['"', '\''])) && !after.starts_with(|c| "./:-".contains(c))
    })
}

impl Convention for Located {
    fn rule(&self) -> &'static str {
        "located_name"
    }

    fn string(&self, judge: &Judge, site: &Literal) -> Option<Verdict> {
        let (path, index) = (judge.file.path(judge.db), judge.index);
        if paths::name(path) == "conftest.py"
            && is_test(judge)
            && judge.family.modules().next().is_none()
            && index.is_plain(site.node)
            && !site.before().contains(".py:")
            && is_listed(site.before(), site.after())
        {
            return Some(block(LISTS_TESTS));
        }
        let verdict = site
            .before()
            .contains(".py:")
            .then(|| after_file(judge, site.before(), site.after()))??;
        // A message may quote the place, and one of a file that a test writes at that.
        let is_plain = judge.index.is_plain(site.node) && !site.before().contains(' ');
        Some(if is_plain || !verdict.is_target() {
            verdict
        } else {
            block("this text names the target in its file")
        })
    }

    fn text(&self, judge: &Judge, word: TextRange) -> Option<Verdict> {
        let (db, path) = (judge.db, judge.file.path(judge.db));
        let (before, after) =
            judge.family.is_attribute().then(|| line_around(judge.index, word))?;
        let stem = path.strip_suffix(paths::extension(path)).unwrap_or(path).trim_end_matches('.');
        let is_snapshot = || {
            holders(judge).any(|it| stem.split('/').any(|part| part == paths::name(it.stem(db))))
        };
        if is_test(judge) && judge.family.modules().next().is_none() && is_snapshot() {
            return Some(block("this file keeps data under the names of tests"));
        }
        if !readers::is_read(judge, word) {
            return None;
        }
        if let Some(verdict) = after_file(judge, before, after) {
            return Some(verdict);
        }
        let is_in_path = before.ends_with(['/', '.']) || after.starts_with(['/', '.']);
        if is_test(judge) && !is_in_path {
            if readers::command_before(judge.index, word).contains(&"-k") {
                return Some(block("`-k` selects tests by this name"));
            }
            if judge.family.modules().next().is_none() && is_listed(before, after) {
                return Some(block(LISTS_TESTS));
            }
        }
        if follows_its_module(judge, before) {
            return Some(block("this name follows the path of the target's module"));
        }
        let defines = || judge.family.scopes().filter(|it| judge.names.in_workspace(it.file));
        if matches!(paths::extension(path), "pxd" | "pyx")
            && defines().any(|it| Module(it.file).stem(db) == stem)
        {
            return Some(block("this file declares the names of the module beside it"));
        }
        let is_value = before.trim_end_matches(' ').ends_with([':', '=', '"', '\''])
            && after.trim_start_matches(' ').chars().next().is_none_or(|c| "\"',}]".contains(c));
        let is_given = |it: crate::names::ScopeRef| {
            it.scope == ScopeId::MODULE && gives_module(db, judge.file, Module(it.file).name(db))
        };
        (is_value && !paths::is_for_people_or_tools(path) && defines().any(is_given))
            .then(|| block("this file names the target's module, and may look this name up in it"))
    }
}
