//! Callees that flow cannot trace, judged by what they cannot be.

use ruff_python_ast::name::Name;

use super::Delivery;
use crate::db::File;
use crate::family::Subject;
use crate::flow::{Effort, Unknown, Value};
use crate::index::{Bound, Kind, ParamKind};
use crate::judge::Judge;
use crate::judge::exposure::{callables, is_set_as};
use crate::judge::namesakes::{keyword_namesake, member_namesakes};
use crate::judge::verdict::Gap;
use crate::names::{Former, Names, NodeRef, ScopeRef, Symbol};
use crate::report::Evidence;
use crate::scan::occurrences;

impl Delivery<'_, '_> {
    /// Decides about a callee of unknown value by what it cannot be. `written` is the callee, or
    /// the call if there is no expression for it.
    pub(super) fn by_elimination(&mut self, written: NodeRef) {
        let (judge, db) = (self.judge, self.judge.db);
        if !judge.flow.effort().searches() {
            return self.tally.gap(Gap::Untraced);
        }
        let (index, callables) = (judge.names.for_node(written), callables(db, judge.subject));
        if let Some(Unknown::Limit(limit)) = callables.escape {
            return self.tally.gap(Gap::Limit(limit));
        }
        // Followed forwards, the target comes to this very call.
        let call = index.call_of(written.node).unwrap_or(written.node);
        let is_reached = callables.calls.contains(&written.file.node(call));
        let may_be_target = callables.escape.is_some() || is_reached;
        let named = |callable: &ScopeRef| called_as(&judge.names, *callable);
        let attribute = matches!(index[written.node].kind, Kind::Attr { .. })
            .then(|| index.name_of(written.node))
            .flatten();
        let owners: Vec<_> = callables
            .all
            .iter()
            .filter_map(named)
            .filter(|(name, _)| Some(*name) == attribute)
            .map(|(_, owner)| Symbol::In(owner))
            .collect();
        let may_guess = !judge.subject.strict(db)
            && self.tally.others.is_empty()
            && judge.flow.effort() == Effort::FlowWithTypes;
        let is_unique = match attribute {
            Some(name) if !owners.is_empty() => {
                may_guess
                    && (member_namesakes(
                        db,
                        Subject::new(db, Name::new(name), owners, Former::default(), false),
                    )
                    .is_empty()
                        || (keyword_namesake(db, judge.subject).is_none()
                            && !judge.takes_any_keyword(name, &callables.all)))
            }
            // Under another name, it can only be the target if the target was stored there.
            Some(name) => {
                let holds = if may_be_target { judge.may_hold_a_function(name) } else { Ok(false) };
                return match holds {
                    Ok(false) if !(may_be_target && is_set_as(judge, name)) => {
                        self.tally.other(None)
                    }
                    Ok(_) => self.tally.gap(Gap::Untraced),
                    Err(cause) => self.tally.gap(cause.into()),
                };
            }
            None if index.callee_name(written.node) == Some("call")
                || index.name_of(written.node).is_some_and(|name| name.contains("mock")) =>
            {
                let mentions = |(name, _): (&str, ScopeRef)| {
                    occurrences(index.source.text_around(name), name).next().is_some()
                };
                if !callables.all.iter().filter_map(named).any(mentions) {
                    return self.tally.other(None);
                }
                may_guess && keyword_namesake(db, judge.subject).is_none()
            }
            None if !may_be_target => return self.tally.other(None),
            _ => may_guess && keyword_namesake(db, judge.subject).is_none(),
        };
        if is_unique {
            self.tally.target = true;
            self.tally.rests_on(Evidence::UniqueName);
        } else {
            self.tally.gap(Gap::Untraced);
        }
    }
}

impl Judge<'_> {
    /// Whether the callee at `path`, which does not resolve, may be one that takes the target.
    pub(super) fn may_be_ours(&self, path: &str) -> bool {
        let callables = callables(self.db, self.subject).all.iter();
        let mut names = callables.filter_map(|&it| Some(called_as(&self.names, it)?.0));
        !self.names.is_following_library()
            && names.any(|name| path.rsplit('.').next() == Some(name))
    }

    /// Whether the workspace gives an attribute called `name` a value that may be a function,
    /// other than by `def` or `class`.
    fn may_hold_a_function(&self, name: &str) -> Result<bool, Unknown> {
        let holds = |file: File| {
            let index = self.names.index(file);
            let may_be_called = |value| {
                let values =
                    self.flow.with_effort(Effort::Local, || self.flow.eval(file.node(value)));
                values
                    .any(|it| {
                        it.definition().is_some()
                            || matches!(it, Value::Partial(_) | Value::Instance(..))
                    })
                    .is_possible()
            };
            let mut shared = index
                .bindings_of(&[name])
                .filter(|binding| index.enclosing_function(binding.scope) != Some(binding.scope));
            let is_bound = shared.any(|binding| match binding.bound {
                Bound::Function(it) => index.is_property(it),
                Bound::Class(_) | Bound::Import(_) => false,
                Bound::Value(value) => may_be_called(value),
                _ => true,
            });
            let mut stores = index.stores_named(name);
            is_bound || stores.any(|store| store.value.is_none_or(may_be_called))
        };
        Ok(self.flow.search(name)?.into_iter().any(holds))
    }

    /// Whether a function called `name`, other than `known`, or a library's, may take any keyword.
    fn takes_any_keyword(&self, name: &str, known: &[ScopeRef]) -> bool {
        let takes = |file: File| {
            let index = self.names.index(file);
            index.scopes_named(name).any(|scope| {
                !known.contains(&file.scope(scope))
                    && index.params(scope).iter().any(|param| param.kind == ParamKind::Kwargs)
            })
        };
        matches!(name, "format" | "update" | "render")
            || self.flow.search(name).map_or(true, |files| files.into_iter().any(takes))
    }
}

/// The name by which `callable` is called, which for a constructor is its class's, and the scope
/// that has that name.
fn called_as<'db>(names: &Names<'db>, callable: ScopeRef) -> Option<(&'db str, ScopeRef)> {
    let header = names.for_scope(callable);
    let is_special = header.scope_name(callable.scope).is_some_and(|name| name.starts_with("__"));
    let scope = header.class_of(callable.scope).filter(|_| is_special).unwrap_or(callable.scope);
    Some((header.scope_name(scope)?, callable.file.scope(header.owner(scope))))
}
