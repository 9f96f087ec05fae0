//! A module's path that Python code puts together from parts.

use ruff_text_size::TextRange;

use super::path_goal::{Fit, Goal};
use super::written_path::WrittenPath;
use super::{Literal, edit};
use crate::facts::line_around;
use crate::index::{Binding, Bound, Index, Kind, NodeId, Op, ScopeId};
use crate::judge::{Form, Verdict};
use crate::models::readers::Reader;
use crate::report::Reason;
use crate::workspace::paths;

/// The parts of a path that `join`, `Path` or `/` puts together, if `part` is among them.
pub(super) fn joined_parts(index: &Index, part: NodeId) -> Option<Vec<NodeId>> {
    let divides = |node: NodeId| match index[node].kind {
        Kind::Binary { op: Op::Other, left, right } => {
            let between = TextRange::new(
                index[left].range.end(),
                index[right].range.start().max(index[left].range.end()),
            );
            index.text(between).contains('/').then_some((left, right))
        }
        _ => None,
    };
    let outer = std::iter::successors(index.parent(part), |&it| index.parent(it));
    if let Some(whole) = outer.take_while(|&it| divides(it).is_some()).last() {
        let lefts: Vec<_> =
            std::iter::successors(Some(whole), |&it| Some(divides(it)?.0)).collect();
        return Some(lefts.into_iter().rev().map(|it| divides(it).map_or(it, |it| it.1)).collect());
    }
    let call = index.call_taking(part)?;
    let receiver = match index.callee_name(call)? {
        "joinpath" => index.receiver(index.callee(call)),
        "join" | "pjoin" | "Path" | "PurePath" => None,
        _ => return None,
    };
    Some(receiver.into_iter().chain(index.arguments(call).iter().copied()).collect())
}

pub(super) fn is_part(index: &Index, string: NodeId) -> bool {
    joined_parts(index, string).is_some()
}

/// Whether `node` is worked out from `__file__`, through no more than `steps` of the module's
/// variables, and enters no folder that is off the way to the module.
fn starts_at_own_file(goal: &Goal, node: NodeId, steps: usize) -> bool {
    let index = goal.judge.index;
    let text = index.text(index[node].range);
    let from_variable = |word: &str| match index.bindings_named(ScopeId::MODULE, word) {
        [Binding { bound: Bound::Value(value), .. }] => starts_at_own_file(goal, *value, steps - 1),
        _ => false,
    };
    let mut folders = text.split(['"', '\'']).skip(1).step_by(2).flat_map(|it| it.split('/'));
    let is_on_the_way = |folder: &str| {
        matches!(folder, "" | "." | "..")
            || paths::parent(&goal.stem).split('/').any(|it| it == folder)
    };
    let mut words = text.split(|c| !crate::scan::is_word_char(c)).take(16);
    folders.all(is_on_the_way)
        && (text.contains("__file__") || (steps > 0 && words.any(from_variable)))
}

pub(super) const IN_PARTS: &str = "this may be a part of the module's path";

/// The verdict for `site` as one of the `parts` of a path.
pub(super) fn in_parts(goal: &Goal, site: &Literal, parts: &[NodeId]) -> Option<Verdict> {
    let index = goal.judge.index;
    let (earlier, later) = parts.split_at(parts.iter().position(|&it| it == site.node)?);
    let constant = |it: &NodeId| index.string(*it);
    let mut folders: Vec<_> = earlier.iter().rev().map_while(constant).collect();
    let anchor = earlier.len().checked_sub(folders.len() + 1).map(|it| earlier[it]);
    folders.extend(anchor.map(|_| "*"));
    let before: String =
        folders.iter().rev().flat_map(|it| [it, "/"]).chain([site.before()]).collect();
    let after: String = [site.after()]
        .into_iter()
        .chain(later[1..].iter().map_while(constant).flat_map(|it| ["/", it]))
        .collect();
    let path = WrittenPath::around(&before, &after)?;
    let is_ours = anchor.is_none_or(|it| starts_at_own_file(goal, it, 3));
    let is_whole = !path.plain_tail().is_empty() || !path.folders.is_empty();
    let form =
        WrittenPath::around(site.before(), site.after()).filter(|_| site.before().contains('/'));
    let form = form.map_or(Form::Word, |it| goal.form(&it, site.word));
    // A folder that the program fills may be meant to stay where it is.
    let is_there = !path.plain_tail().starts_with('/') || goal.leads_to(path.plain_tail());
    let is_its_package = |anchor: NodeId| {
        let (text, parent) = (index.text(index[anchor].range), paths::parent(&goal.stem));
        !goal.is_top_level() && crate::scan::occurrences(text, paths::name(parent)).next().is_some()
    };
    match goal.fit(&path, is_whole.then_some(Reader::Files))? {
        Fit::Exact | Fit::FromItsRoot if is_ours && is_there => Some(edit().in_form(Some(form))),
        // As in `files("shop") / "cart"`.
        Fit::Other if path.folders.is_empty() && anchor.is_some_and(is_its_package) => {
            goal.doubt(IN_PARTS, form)
        }
        Fit::Other => Some(Verdict::Stays(Reason::String)),
        // One file's name, after a folder that may be any.
        _ if !is_ours
            && path.folders.is_empty()
            && !goal.is_top_level()
            && !names_parent(goal, site) =>
        {
            None
        }
        _ => goal.doubt(IN_PARTS, form),
    }
}

/// Whether the module's folder is named on the line of `site`, or by a string of its file.
pub(super) fn names_parent(goal: &Goal, site: &Literal) -> bool {
    let (index, parent) = (goal.judge.index, paths::name(paths::parent(&goal.stem)));
    crate::scan::occurrences(line_around(index, site.word).0, parent).next().is_some()
        || !index.strings_equal_to(parent).is_empty()
}
