//! Shims for keywords: a decorator that passes the old one on.

use ruff_text_size::TextRange;

use super::shims::{ASYNC_KEYWORDS, FUNCTION_TYPE, KEYWORDS, Shims, counts_frames};
use super::{Shimming, Unkept};
use crate::index::{Index, Kind, NodeId, ScopeKind};
use crate::models::standard::TRANSPARENT;
use crate::names::{Record, ScopeRef};
use crate::plan::extras::{Edited, Extras};
use crate::plan::job::Rename;
use crate::plan::rework::lines;

fn is_manager(index: &Index, decorator: NodeId) -> bool {
    index.callee_name(decorator).is_some_and(|it| it.ends_with("contextmanager"))
}

impl Shimming<'_, '_> {
    pub(super) fn keyword(&mut self, rename: &Rename, function: ScopeRef) -> Result<(), Unkept> {
        let (index, scope) = (self.names.index(function.file), function.scope);
        let is_declaration =
            self.of(function.file).is_stub() || index.has_decorator(scope, "overload");
        if is_declaration || !index.takes_keyword(scope, &rename.name) {
            return Ok(());
        }
        let name =
            index.scope_name(scope).ok_or("a lambda takes no decorator to keep its keyword")?;
        self.keep_keyword(rename, function);
        if index.class_of(scope).is_some() && !name.starts_with("__") {
            let why = format!(
                "an override outside that keeps `{}` fails if it is called with `{}=`",
                rename.name, rename.new
            );
            self.warn(function, &rename.name, why);
        }
        let is_known = |&it: &NodeId| {
            let is_listed = |name| {
                TRANSPARENT.contains(&name) || [KEYWORDS.0, ASYNC_KEYWORDS.0].contains(&name)
            };
            index.callee_name(it).is_some_and(is_listed) || is_manager(index, it)
        };
        match () {
            () if counts_frames(index, scope) => {
                Err("this function counts its callers' frames, and the shim adds one")
            }
            () if !index[index[scope].decorators].iter().all(is_known) => Err(
                "a decorator may read the old keyword, and would be warned in place of the caller",
            ),
            () => Ok(()),
        }
    }

    /// `taker` is a function, or a class whose constructor is made from its fields.
    pub(super) fn keep_keyword(&mut self, rename: &Rename, taker: ScopeRef) {
        let pair = format!("{}=\"{}\"", rename.name, rename.new);
        self.of(taker.file).keywords.entry(taker.scope).or_default().push(pair);
    }
}

impl Shims<'_, '_> {
    /// Writes one decorator for all the renames of a function.
    pub(super) fn finish_keywords(&mut self, edited: &Edited, extras: &mut Extras) -> Option<()> {
        let (index, all) = (self.index, self.statements);
        for (scope, pairs) in std::mem::take(&mut self.keywords) {
            let (statement, pairs) = (all.innermost(index[scope].range.start())?, pairs.join(", "));
            let is_awaited = index[scope].is_async && !index[scope].is_generator;
            self.helper(FUNCTION_TYPE);
            let helper = self.helper(if is_awaited { ASYNC_KEYWORDS } else { KEYWORDS });
            let decorators = &index[index[scope].decorators];
            if index[scope].kind == ScopeKind::Class {
                let is_tuple =
                    self.names.record(self.file.scope(scope)) == Some(Record::NamedTuple);
                let (class, method) = (
                    edited.text(index[index[scope].name?].range),
                    if is_tuple { "__new__" } else { "__init__" },
                );
                let text = format!(
                    "{class}.{method} = {helper}({pairs})({class}.{method})  # type: ignore[method-assign]"
                );
                let gap = if statement.is_top() { 2 } else { 1 };
                self.append(statement, &text, (gap, gap));
            } else if let Some(&known) = decorators.iter().find(|&&it| {
                index.callee_name(it) == Some(helper) && matches!(index[it].kind, Kind::Call { .. })
            }) {
                let first = TextRange::empty(index[*index.arguments(known).first()?].range.start());
                extras.rework(self.file).replaced.push((first, format!("{pairs}, ")));
            } else {
                // The warning skips one frame, so nothing that wraps the function should come after it.
                let below = decorators
                    .iter()
                    .rev()
                    .take_while(|it| is_manager(index, **it))
                    .last()
                    .copied()
                    .or(index[scope].name)?;
                self.insert(
                    lines::around(index, index[below].range).start(),
                    Some(statement),
                    &format!("@{helper}({pairs})"),
                    (0, 0),
                );
            }
        }
        Some(())
    }
}
