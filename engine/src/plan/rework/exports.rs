//! Takes entries out of `__all__`, and adds others.

use ruff_text_size::{TextRange, TextSize};

use super::lines::{self, Insertion};
use crate::facts::statements;
use crate::index::{Bound, Container, Index, Kind, NodeId, ScopeId};
use crate::plan::file::Draft;

/// The list or tuple that `__all__` starts as.
pub(in crate::plan) fn literal(index: &Index) -> Option<NodeId> {
    let Bound::Value(value) = index.bindings_named(ScopeId::MODULE, "__all__").first()?.bound
    else {
        return None;
    };
    let leftmost = std::iter::successors(Some(value), |&it| match index[it].kind {
        Kind::Binary { left, .. } => Some(left),
        _ => None,
    });
    leftmost.last().filter(|&it| matches!(index[it].kind, Kind::Sequence(..)))
}

pub(super) fn edit(draft: &mut Draft) {
    let (index, unlisted) = (draft.index, std::mem::take(&mut draft.rework.unlisted));
    let mut listed = std::mem::take(&mut draft.rework.listed);
    let goes =
        |it: &NodeId| index.string(*it).is_some_and(|it| unlisted.iter().any(|name| name == it));
    let entries = index.exports.iter().flat_map(|it| &it.entries).copied();
    let first = literal(index).filter(|_| !listed.is_empty());
    let mut holders: Vec<_> =
        entries.filter(goes).filter_map(|it| index.parent(it)).chain(first).collect();
    holders.sort();
    holders.dedup();
    for holder in holders {
        let range = index[holder].range;
        let Kind::Sequence(container, items) = index[holder].kind else {
            // As in `__all__.append("name")`.
            match statements(draft.names.db, draft.file).innermost(range.start()) {
                Some(it) if it.is_top() && lines::is_alone(index, it.range) => {
                    draft.rework.removals.push(lines::around(index, it.range));
                }
                _ => draft.write(range, "pass".to_owned()),
            }
            continue;
        };
        let added = if first == Some(holder) { std::mem::take(&mut listed) } else { Vec::new() };
        let is_single =
            index[items].first().is_some_and(|&it| index.text(index[it].range).ends_with('\''));
        let quote = if is_single { '\'' } else { '"' };
        let added: Vec<_> = added.iter().map(|it| format!("{quote}{it}{quote}")).collect();
        let items: Vec<_> = index[items].iter().map(|it| (index[*it].range, goes(it))).collect();
        let has_comma = |it: TextRange| lines::tail(index, it).trim_start().starts_with(',');
        let is_column = items.iter().all(|(it, _)| lines::is_alone(index, *it));
        match items.last().filter(|_| is_column) {
            Some(&(last, _)) if has_comma(last) => {
                let gone = items.iter().filter(|it| it.1).map(|it| lines::around(index, it.0));
                draft.rework.removals.extend(gone);
                let (at, indent) = (lines::around(index, last).end(), lines::margin(index, last));
                let text: String = added.iter().map(|it| format!("{indent}{it},\n")).collect();
                draft.rework.insertions.extend((!text.is_empty()).then_some(Insertion {
                    at,
                    text,
                    gaps: (0, 0),
                }));
            }
            _ => in_a_row(draft, range, container == Container::Tuple, &items, &added),
        }
    }
}

/// Edits a sequence whose items may share lines. Each comes with whether it goes.
fn in_a_row(
    draft: &mut Draft,
    whole: TextRange,
    is_tuple: bool,
    items: &[(TextRange, bool)],
    added: &[String],
) {
    let index = draft.index;
    let inside = whole.start() + TextSize::new(1);
    let end = items.last().map_or(inside, |it| it.0.end());
    let closing = index.text(TextRange::new(end, whole.end().max(end)));
    let comma = closing.trim_start().starts_with(',').then(|| closing.find(',')).flatten();
    let last_kept = items.iter().rposition(|it| !it.1);
    for pair in items[..last_kept.map_or(0, |it| it + 1)].windows(2).filter(|it| it[0].1) {
        draft.write(TextRange::new(pair[0].0.start(), pair[1].0.start()), String::new());
    }
    let remaining = items.iter().filter(|it| !it.1).count() + added.len();
    let first = items.first().map_or(end, |it| it.0.start());
    let mut range = TextRange::new(last_kept.map_or(first, |it| items[it].0.end()), end);
    let mut text = last_kept
        .map(|_| "")
        .into_iter()
        .chain(added.iter().map(String::as_str))
        .collect::<Vec<_>>()
        .join(", ");
    match (remaining, comma) {
        (0, _) if !index.text(whole).ends_with([')', ']', '}']) => {
            (range, text) = (whole, "()".to_owned())
        }
        (0, Some(at)) => range = range.add_end(TextSize::new(at as u32 + 1)),
        (1, None) if is_tuple => text.push(','),
        _ => {}
    }
    draft.write(range, text);
}
