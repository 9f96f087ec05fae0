//! Methods that run on a class which does not inherit them, as by `Other.method(self)`.

use ruff_python_ast::name::Name;

use super::{Exactness, Judge, NodeRef, Resolver, ScopeRef, Subject, Value, Values};
use crate::db::{Db, File};
use crate::index::{Index, Kind, NodeId, ScopeId};
use crate::scan::{Among, files_with};

#[derive(Clone, Copy, PartialEq, Eq)]
struct Loan {
    method: ScopeRef,
    borrower: ScopeRef,
}

/// The attributes of a plain name that `class` calls with `self` first.
fn candidates(index: &Index, class: ScopeId) -> Vec<NodeId> {
    // The text finds these calls without unpacking the whole class.
    let range = index[class].range;
    let text = index.text(range);
    let called = memchr::memmem::find_iter(text.as_bytes(), "(self").flat_map(|at| {
        let head = text[..at].trim_end_matches(crate::scan::is_word_char);
        let method = head.ends_with('.').then(|| &text[head.len()..at]);
        method.into_iter().flat_map(move |method| index.nodes_named_in(method, range))
    });
    let passes_self = |&callee: &NodeId| {
        let first = index.call_of(callee).and_then(|call| index.positional(call, 0));
        first.and_then(|first| index.class_of_receiver(first)) == Some(class)
    };
    let mut found: Vec<_> = called.filter(passes_self).collect();
    found.retain(|&node| {
        index.receiver(node).is_some_and(|lender| {
            matches!(index[lender].kind, Kind::Name { .. } | Kind::Attr { .. })
                && index.class_of_receiver(lender).is_none()
        })
    });
    found.sort_unstable();
    found.dedup();
    found
}

/// What the classes of `file` that declare `name` borrow.
#[salsa::tracked]
fn loans_in(db: &dyn Db, file: File, name: Name) -> Vec<Loan> {
    let (resolver, mut loans) = (Resolver::new(db, super::Former::NONE), Vec::new());
    for &class in super::declaring_classes(db, file, name) {
        let (index, borrower) = (resolver.index(file), file.scope(class));
        for node in candidates(index, class) {
            for value in resolver.eval(file.node(node)).known {
                if let Value::Function(method) = value
                    && resolver.is_ours(method.file)
                    && let Some(lender) = resolver.of(method).class_of(method.scope)
                    && !resolver.derives(borrower, method.file.scope(lender))
                {
                    loans.push(Loan { method, borrower });
                }
            }
        }
    }
    loans
}

#[salsa::tracked]
fn loans<'db>(db: &'db dyn Db, subject: Subject<'db>) -> Vec<Loan> {
    let name = subject.name(db);
    let files = files_with(db, name, Among::Code).iter();
    let declaring =
        files.filter(|&&file| !super::declaring_classes(db, file, name.clone()).is_empty());
    declaring.flat_map(|&file| loans_in(db, file, name.clone())).copied().collect()
}

impl Judge<'_> {
    /// The strangers that `receiver` can be, if it is the `self` of a borrowed method.
    pub(super) fn borrowers(&self, receiver: NodeRef) -> Values {
        let index = self.at(receiver);
        let Kind::Name { name, .. } = index[receiver.node].kind else { return Values::default() };
        if self.family.classes.is_empty() || index.class_of_receiver(receiver.node).is_none() {
            return Values::default();
        }
        let method = receiver.file.scope(index.lookup(index[receiver.node].scope, name));
        let loans = loans(self.db, self.subject).iter().filter(|loan| loan.method == method);
        loans.map(|loan| Values::from(Value::Instance(loan.borrower, Exactness::This))).collect()
    }
}
