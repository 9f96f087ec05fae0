//! The calls, decorators, annotations and tables that a function or a class is given to.

use crate::db::{Db, File};
use crate::index::{Binding, Bound, Ctx, Index, Kind, NodeId, Op, Parent, ScopeId};
use crate::names::{Former, Names, NodeRef, ScopeRef, all_subclasses};
use crate::scan::{Among, files_with};

/// What takes the function or the class itself.
#[salsa::tracked]
pub(super) fn takers(db: &dyn Db, file: File, scope: ScopeId) -> Vec<NodeRef> {
    let names = &Names::without_offsets(db, Former::NONE);
    let index = names.index(file);
    let decorators = index[index[scope].decorators].iter().map(|&it| file.node(it));
    if index.class_of(scope).is_some() {
        return decorators.chain(takers_of_member(names, file.scope(scope))).collect();
    }
    let reads = reads_of_scope(names, file.scope(scope));
    let is_returned = |it: &NodeRef| index[it.node].parent == Parent::Returned;
    // What a factory returns goes wherever its result does.
    let factory = index.owner(scope);
    let is_made = factory != ScopeId::MODULE && reads.iter().any(is_returned);
    let later = if is_made { &takers_of_result(db, file, factory)[..] } else { &[] };
    let direct = reads.iter().flat_map(|&it| takers_at(names, it));
    decorators.chain(direct).chain(later.iter().copied()).collect()
}

/// What takes the class, or one that derives from it.
#[salsa::tracked]
pub(super) fn takers_with_heirs(db: &dyn Db, file: File, class: ScopeId) -> Vec<NodeRef> {
    let all = all_subclasses(db, file, class).iter().copied().chain([file.scope(class)]);
    all.flat_map(|it| takers(db, it.file, it.scope)).copied().collect()
}

/// What takes an attribute of the member's name, unless that is known to be another.
fn takers_of_member(names: &Names, ScopeRef { file, scope }: ScopeRef) -> Vec<NodeRef> {
    let index = names.index(file);
    let is_value = index.is_property(scope);
    let Some(name) = index.scope_name(scope).filter(|it| !is_value && !it.starts_with("__")) else {
        return Vec::new();
    };
    let is_it = |(home, it): &(File, &Binding)| *home == file && it.scope == index.owner(scope);
    let mut found = Vec::new();
    for &user in files_with(names.db, name, Among::Code) {
        let there = names.index(user);
        let reads = there
            .nodes_named(name)
            .into_iter()
            .filter(|&it| matches!(there[it].kind, Kind::Attr { .. }));
        for (read, call) in reads.filter_map(|it| Some((it, there.call_taking(it)?))) {
            let known = names.definitions(user.node(read));
            found.extend((known.is_empty() || known.iter().any(is_it)).then(|| user.node(call)));
        }
    }
    found
}

/// What takes an instance of the class, or a result of the function: at once, or from a variable.
#[salsa::tracked]
pub(super) fn takers_of_result(db: &dyn Db, file: File, scope: ScopeId) -> Vec<NodeRef> {
    let names = &Names::without_offsets(db, Former::NONE);
    let mut found = Vec::new();
    for read in reads_of_scope(names, file.scope(scope)) {
        let index = names.for_node(read);
        let Some(call) = index.call_of(read.node) else { continue };
        let kept = index.bindings_of_value(call).flat_map(|it| reads(names, read.file, it));
        let all = kept.chain([read.file.node(call)]);
        found.extend(all.flat_map(|it| takers_at(names, it)));
    }
    found
}

fn reads_of_scope(names: &Names, ScopeRef { file, scope }: ScopeRef) -> Vec<NodeRef> {
    let index = names.index(file);
    let name = index.scope_name(scope).filter(|_| index.class_of(scope).is_none());
    let bindings = name.map_or(&[][..], |name| index.bindings_named(index.owner(scope), name));
    let is_it =
        |it: &&Binding| matches!(it.bound, Bound::Function(it) | Bound::Class(it) if it == scope);
    bindings.iter().find(is_it).map(|it| reads(names, file, it)).unwrap_or_default()
}

/// The places that read `binding` of `file` by its name.
fn reads(names: &Names, file: File, binding: &Binding) -> Vec<NodeRef> {
    let name = &names.index(file)[binding.name];
    let users = match binding.scope {
        ScopeId::MODULE => files_with(names.db, name, Among::Code),
        _ => std::slice::from_ref(&file),
    };
    let is_it = |(home, it): &(File, &Binding)| *home == file && it.node == binding.node;
    let in_file = |&user: &File| {
        let index = names.index(user);
        let is_read = move |&it: &NodeId| {
            matches!(index[it].kind, Kind::Name { ctx: Ctx::Load, .. } | Kind::Attr { .. })
        };
        index.nodes_named(name).into_iter().filter(is_read).map(move |it| user.node(it))
    };
    users.iter().flat_map(in_file).filter(|&it| names.definitions(it).iter().any(is_it)).collect()
}

fn takers_at(names: &Names, read: NodeRef) -> Vec<NodeRef> {
    let index = names.for_node(read);
    let all = index.call_taking(read.node).map_or_else(|| around(index, read.node), |it| vec![it]);
    let tables = index
        .stores_of(read.node)
        .map(|it| it.target)
        .filter(|&it| matches!(index[it].kind, Kind::Subscript { .. }));
    all.into_iter().chain(tables).map(|it| read.file.node(it)).collect()
}

/// What takes `node` as a part of a type: `Mapped[Kind]`, or a call that it stands in for the
/// argument of, as in `Annotated[Paging, Depends()]` and `paging: Paging = Depends()`.
fn around(index: &Index, node: NodeId) -> Vec<NodeId> {
    let is_bare = |&it: &NodeId| index.callee(it) != it && index.positional(it, 0).is_none();
    let (mut inner, mut found) = (node, Vec::new());
    while let Some(outer) = index.parent(inner) {
        match index[outer].kind {
            Kind::Subscript { index: inside, .. } if inside == inner => {
                if let Kind::Sequence(_, items) = index[inner].kind {
                    found.extend(index[items].iter().copied().filter(is_bare));
                }
                found.push(outer);
            }
            Kind::Sequence(..) | Kind::Same(_) | Kind::Binary { op: Op::Union, .. } => {}
            _ => break,
        }
        inner = outer;
    }
    if index[inner].parent == Parent::Annotation {
        let mut params = index.scopes_around(inner).flat_map(|it| index.params(it));
        let param = params.find(|it| it.annotation == Some(inner));
        found.extend(param.and_then(|it| it.default).filter(is_bare));
    }
    found
}
