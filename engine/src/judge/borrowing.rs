//! Methods that run on a class which does not inherit them, as by `Other.method(self)`.

use ruff_python_ast::name::Name;

use super::Judge;
use crate::budget::Limit;
use crate::db::{Db, File};
use crate::family::Subject;
use crate::flow::{Effort, Exactness, Flow, Unknown, Value, Values};
use crate::index::{Index, Kind, NodeId, ScopeId};
use crate::names::{Former, NodeRef, ScopeRef, declaring_classes};
use crate::scan::{Among, files_with};

#[derive(Clone, Copy, PartialEq, Eq)]
struct Borrowing {
    method: ScopeRef,
    borrower: ScopeRef,
}

/// The attributes of a plain name that `class` calls with `self` first.
fn candidates(index: &Index, class: ScopeId) -> Vec<NodeId> {
    let callee = |first: NodeId| {
        let call = index.parent(first).filter(|&call| index.positional(call, 0) == Some(first))?;
        let lender = index.receiver(index.callee(call))?;
        (matches!(index[lender].kind, Kind::Name { .. } | Kind::Attr { .. })
            && index.class_of_receiver(lender).is_none()
            && index.class_of_receiver(first) == Some(class))
        .then(|| index.callee(call))
    };
    index.nodes_named_in("self", index[class].range).filter_map(callee).collect()
}

/// What the classes of `file` that declare `name` borrow.
#[salsa::tracked]
fn borrowings_in(db: &dyn Db, file: File, name: Name) -> Result<Vec<Borrowing>, Limit> {
    let (flow, mut borrowings) = (Flow::without_offsets(db, Former::NONE), Vec::new());
    let found = flow.checked(|| {
        for &class in declaring_classes(db, file, name) {
            let (index, borrower) = (flow.names.index(file), file.scope(class));
            for node in candidates(index, class) {
                for value in
                    flow.seen(flow.with_effort(Effort::Local, || flow.eval(file.node(node))))
                {
                    if let Value::Function(method) = value
                        && flow.names.in_workspace(method.file)
                        && let Some(lender) = flow.names.for_scope(method).class_of(method.scope)
                        && !flow.names.derives(borrower, method.file.scope(lender))
                    {
                        borrowings.push(Borrowing { method, borrower });
                    }
                }
            }
        }
    });
    found.map(|()| borrowings)
}

#[salsa::tracked]
fn borrowings<'db>(db: &'db dyn Db, subject: Subject<'db>) -> Result<Vec<Borrowing>, Limit> {
    let name = subject.name(db);
    let files = files_with(db, name, Among::Code).iter();
    let declaring = files.filter(|&&file| !declaring_classes(db, file, name.clone()).is_empty());
    let each: Result<Vec<_>, _> =
        declaring.map(|&file| borrowings_in(db, file, name.clone()).clone()).collect();
    Ok(each?.concat())
}

impl Judge<'_> {
    /// The unrelated classes that `receiver` can be, if it is the `self` of a borrowed method.
    pub(super) fn borrowers(&self, receiver: NodeRef) -> Values {
        let index = self.names.for_node(receiver);
        let Kind::Name { name, .. } = index[receiver.node].kind else { return Values::default() };
        if self.family.classes.is_empty() || index.class_of_receiver(receiver.node).is_none() {
            return Values::default();
        }
        let method = receiver.file.scope(index.lookup(index[receiver.node].scope, name));
        let borrowings = match borrowings(self.db, self.subject) {
            Ok(borrowings) => borrowings.iter().filter(|borrowing| borrowing.method == method),
            Err(limit) => return Unknown::Limit(*limit).into(),
        };
        borrowings
            .map(|borrowing| Values::from(Value::Instance(borrowing.borrower, Exactness::This)))
            .collect()
    }
}
