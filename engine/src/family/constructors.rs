//! The other constructors that must rename a parameter with the family's. An override alone is no
//! reason, since a call names the class that it makes.

use ruff_python_ast::name::Name;

use super::Growth;
use crate::budget::Limit;
use crate::db::{Db, File};
use crate::facts::statements;
use crate::flow::{Exactness, Flow, Value};
use crate::index::{Kind, file_index};
use crate::names::{Former, Names, ScopeRef, Symbol};
use crate::workspace::paths;

impl Growth<'_, '_> {
    /// Joins the constructors that one `cls(name=...)` call can reach, and those that describe each other.
    pub(super) fn join_constructors(&mut self) {
        let (flow, db, name) = (self.flow, self.flow.db, self.name);
        let is_constructor = |function: &ScopeRef| {
            flow.names.for_scope(*function).scope_name(function.scope) == Some("__init__")
        };
        if !self.family.functions.iter().any(is_constructor) {
            return;
        }
        db.warm(self.files(), |db, file| {
            constructing_themselves(db, *file, name.clone());
            only_declared(db, *file, name.clone());
        });
        for &declared in self.files().iter().flat_map(|&it| only_declared(db, it, name.clone())) {
            let pair: Vec<_> =
                inherited(&flow.names, declared, name).into_iter().chain([declared]).collect();
            if pair.iter().any(|&it| self.family.has_scope(it)) {
                pair.into_iter().for_each(|it| self.join(Symbol::In(it)));
            }
        }
        let class_of = |function: &ScopeRef| {
            Some(function.file.scope(flow.names.for_scope(*function).class_of(function.scope)?))
        };
        let classes: Vec<_> = self.family.functions.iter().filter_map(class_of).collect();
        for class in self
            .files()
            .iter()
            .flat_map(|&file| flow.found(constructing_themselves(db, file, name.clone()).clone()))
        {
            if !classes
                .iter()
                .any(|&ours| flow.names.derives(ours, class) || flow.names.derives(class, ours))
            {
                continue;
            }
            let subclasses = flow.names.descendants_of(&[class]);
            let inits = subclasses
                .iter()
                .chain([&class])
                .flat_map(|&subclass| flow.names.nearest_definitions(subclass, "__init__"));
            let reached: Vec<_> = inits
                .filter(|init| flow.names.for_scope(*init).takes_keyword(init.scope, name))
                .collect();
            if reached.iter().any(|&init| self.family.has_scope(init)) {
                reached.into_iter().for_each(|init| self.join(Symbol::In(init)));
            }
        }
    }
}

/// The classes whose methods pass the keyword `name` to `cls(...)` or `type(self)(...)`.
#[salsa::tracked]
fn constructing_themselves(db: &dyn Db, file: File, name: Name) -> Result<Vec<ScopeRef>, Limit> {
    let (index, flow) = (file_index(db, file), Flow::new(db, Former::NONE));
    let calls = index
        .nodes_named(&name)
        .into_iter()
        .filter(|&node| matches!(index[node].kind, Kind::Keyword { .. }))
        .filter_map(|node| index.parent(node));
    let callees = calls.flat_map(|call| flow.seen(flow.eval(file.node(index.callee(call)))));
    flow.checked(|| {
        callees
            .filter_map(|callee| {
                if let Value::Class(class, Exactness::This | Exactness::OrSubclass) = callee {
                    Some(class)
                } else {
                    None
                }
            })
            .collect()
    })
}

/// The constructors with the keyword `name` that only a type checker sees.
#[salsa::tracked]
fn only_declared(db: &dyn Db, file: File, name: Name) -> Vec<ScopeRef> {
    let (index, names) = (file_index(db, file), Names::new(db, Former::NONE));
    let constructors = index.scopes_named("__init__");
    let takers = constructors.filter(|&it| index.takes_keyword(it, &name)).map(|it| file.scope(it));
    takers.filter(|&it| is_only_declared(&names, it)).collect()
}

/// Whether only a type checker sees `method`, so that a call runs an inherited one.
pub(crate) fn is_only_declared(names: &Names, method: ScopeRef) -> bool {
    let db = names.db;
    let never_runs = |it: &ScopeRef| {
        // A stub with no source is of compiled code, which may well have the method.
        if paths::extension(it.file.path(db)) == "pyi" {
            return names.layout.twin(db, it.file).is_some();
        }
        let index = names.for_scope(*it);
        let class = index[index.owner(it.scope)].range;
        index.has_decorator(it.scope, "overload")
            || (index.nodes_named_in("TYPE_CHECKING", class).next().is_some()
                && statements(db, it.file).is_for_typing(index[it.scope].range.start()))
    };
    names.in_workspace(method.file)
        && never_runs(&method)
        && names.siblings(method).iter().all(never_runs)
}

/// The nearest constructor above `declared` that has the keyword `name`.
fn inherited(names: &Names, declared: ScopeRef, name: &str) -> Option<ScopeRef> {
    let class = declared.file.scope(names.for_scope(declared).class_of(declared.scope)?);
    let ancestry = names.ancestry(class);
    let mut above = ancestry.order.iter().skip(1).flat_map(|&it| names.defined_in(it, "__init__"));
    above.find(|it| names.for_scope(*it).takes_keyword(it.scope, name))
}
