//! The operations by name of one file: each use of a [`Primitive`], with its owner and its key.

use super::mapping_with_key;
use crate::db::{Db, File};
use crate::index::{
    Bound, Ctx, ImportForm, Index, Kind, NodeId, Op, Parent, ScopeId, ScopeKind, file_index,
};
use crate::models::standard::CALLS_ITS_ARGUMENT;
use crate::models::{Action, PRIMITIVES, Primitive, Syntax, words_for};
use crate::scan::{Among, files_with, prefetch};
use crate::workspace::Sort;

/// Whose names an operation works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Owner {
    /// The value of this expression.
    Object(NodeId),
    /// The variables of this scope, or for a class the attributes of its instances.
    Scope(ScopeId),
    /// It is not written here, as for `attrgetter(key)`.
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Operation {
    pub(crate) action: Action,
    /// The call, attribute or subscript.
    pub(crate) at: NodeId,
    pub(crate) owner: Owner,
    /// The name, path or code; or a mapping whose keys are names, as in `vars(x).update(key)`.
    pub(crate) key: Option<NodeId>,
    /// What a [`Action::Set`] stores.
    pub(crate) value: Option<NodeId>,
}

impl Operation {
    /// The key with which it reaches a member, unless that is one plain string.
    pub(crate) fn computed_key(&self, index: &Index) -> Option<NodeId> {
        self.key.filter(|&key| Action::KEYED.contains(&self.action) && !index.is_plain(key))
    }
}

/// The files of the workspace that may have an operation with one of these `actions`, by path.
pub(crate) fn files_operating<'db>(db: &'db dyn Db, actions: &[Action]) -> &'db [File] {
    #[salsa::tracked]
    fn files(db: &dyn Db, actions: Vec<Action>, among: Among) -> Vec<File> {
        prefetch(db, &words_for(&actions).map(|word| (word, among)).collect::<Vec<_>>());
        let mut files: Vec<File> =
            words_for(&actions).flat_map(|word| files_with(db, word, among)).copied().collect();
        files.sort_by_cached_key(|file| file.path(db));
        files.dedup();
        files
    }
    files(db, actions.to_vec(), Among::Code)
}

#[salsa::tracked]
pub(crate) fn operations(db: &dyn Db, file: File) -> Vec<Operation> {
    operations_in(file_index(db, file))
}

/// The operations that lie in the function or class `scope` of `file`.
pub(crate) fn operations_within(
    db: &dyn Db,
    file: File,
    scope: ScopeId,
) -> impl Iterator<Item = &Operation> {
    let index = file_index(db, file);
    operations(db, file)
        .iter()
        .filter(move |it| index[scope].range.contains_range(index[it.at].range))
}

fn operations_in(index: &Index) -> Vec<Operation> {
    let mut found = Vec::new();
    for primitive in PRIMITIVES {
        match primitive.syntax {
            Syntax::Operator => found.extend(unpackings(index)),
            Syntax::Hook => found.extend(hooks(index, primitive)),
            _ => found.extend(
                mentions(index, primitive).into_iter().flat_map(|it| read(index, primitive, it)),
            ),
        }
    }
    let namespaces = found.iter().filter(|it| it.action == Action::Namespace);
    let keyed: Vec<_> = namespaces.flat_map(|namespace| keyed_uses(index, namespace)).collect();
    found.extend(keyed);
    found.sort_by_key(|it| index[it.at].range.start());
    found
}

/// The nodes that mean `primitive`, also under an alias such as `get = getattr`.
fn mentions(index: &Index, primitive: &Primitive) -> Vec<NodeId> {
    let mut found = Vec::new();
    for node in index.nodes_named(primitive.name()) {
        let aliases: Vec<_> = match index[node].kind {
            Kind::ImportMember { import, .. } => index[import].alias.into_iter().collect(),
            _ if !is_primitive(index, primitive, node) => continue,
            _ if matches!(primitive.syntax, Syntax::Attribute | Syntax::Method) => Vec::new(),
            _ => index.bindings_of_value(node).map(|binding| binding.node).collect(),
        };
        found.push(node);
        let aliases = aliases.into_iter().filter_map(|alias| index.name_of(alias));
        found.extend(
            aliases
                .filter(|alias| *alias != primitive.name())
                .flat_map(|alias| index.nodes_named(alias)),
        );
    }
    found
}

fn is_primitive(index: &Index, primitive: &Primitive, node: NodeId) -> bool {
    let module = index.receiver(node).map(|module| index.name_of(module).unwrap_or_default());
    let bindings = match index[node].kind {
        Kind::Name { name, ctx: Ctx::Load } => {
            index.bindings(index.lookup(index[node].scope, name), name)
        }
        Kind::Attr { .. } => &[],
        _ => return false,
    };
    let is_imported_from = |modules: &[&str]| {
        bindings.iter().any(|binding| match binding.bound {
            Bound::Import(import) if index[import].form != ImportForm::Module => {
                modules.contains(&index.text(index[import].path))
            }
            _ => false,
        })
    };
    match (primitive.syntax, module) {
        (Syntax::Builtin, None) => bindings.iter().all(|it| matches!(it.bound, Bound::Import(_))),
        (Syntax::Builtin, Some(module)) => module == "builtins",
        (Syntax::Function([]) | Syntax::Getter | Syntax::Loader, _) => true,
        (Syntax::Function(modules), None) => is_imported_from(modules),
        (Syntax::Function(modules), Some(module)) => modules.contains(&module),
        (Syntax::Attribute, None) => primitive.name() == "__slots__",
        (Syntax::Table, module) => module == Some("sys"),
        (_, module) => module.is_some(),
    }
}

fn read(index: &Index, primitive: &Primitive, mention: NodeId) -> Vec<Operation> {
    let unknown =
        |at, key| Operation { action: primitive.action, at, owner: Owner::Any, key, value: None };
    let is_function = matches!(primitive.syntax, Syntax::Builtin | Syntax::Function(_));
    match (primitive.syntax, index.call_of(mention)) {
        (_, None)
            if is_function
                && primitive.name() != "object"
                && let Some(call) = index.call_taking(mention) =>
        {
            // `partial(getattr, owner)` passes its arguments on. In `reduce(getattr, path, root)`
            // neither owner nor key is in sight.
            let passes_on = CALLS_ITS_ARGUMENT.iter().find(|(name, at)| {
                index.callee_name(call) == Some(name)
                    && index.positional(call, *at) == Some(mention)
            });
            let argument =
                |position| passes_on.and_then(|(_, at)| index.positional(call, at + position));
            vec![Operation {
                owner: argument(1).map_or(Owner::Any, Owner::Object),
                ..unknown(mention, argument(2))
            }]
        }
        (Syntax::Loader, Some(call)) => vec![unknown(call, None)],
        (Syntax::Getter, Some(call)) => {
            let keys = index.arguments(call).iter().take(if primitive.name() == "attrgetter" {
                usize::MAX
            } else {
                1
            });
            keys.map(|&key| unknown(call, Some(key))).collect()
        }
        _ => read_arguments(index, primitive, mention).into_iter().collect(),
    }
}

fn read_arguments(index: &Index, primitive: &Primitive, mention: NodeId) -> Option<Operation> {
    let action = primitive.action;
    let operation = |at, owner, key, value| Some(Operation { action, at, owner, key, value });
    match primitive.syntax {
        Syntax::Attribute => {
            // A bare `__slots__` is in its owner's own file, which needs no search.
            let own = || {
                Owner::Scope(
                    index[mention]
                        .name()
                        .map_or(ScopeId::MODULE, |it| index.lookup(index[mention].scope, it)),
                )
            };
            return operation(
                mention,
                index.receiver(mention).map_or_else(own, Owner::Object),
                None,
                None,
            );
        }
        Syntax::Table => {
            let (at, key) = key_in(index, mention)?;
            return operation(at, Owner::Any, Some(key), None);
        }
        _ => {}
    }
    let call = index.call_of(mention)?;
    let argument = |position| index.positional(call, position);
    if matches!(action, Action::Import | Action::Evaluate) {
        let key = match index.arguments(call).first().map(|&first| (first, index[first].kind))? {
            (_, Kind::Keyword { value, .. }) => value,
            (first, _) => first,
        };
        return operation(call, Owner::Any, Some(key), None);
    }
    let is_keyed = Action::KEYED.contains(&action);
    let wanted = 1 + usize::from(is_keyed) + usize::from(action == Action::Set);
    let is_bound = primitive.syntax == Syntax::Method && argument(wanted - 1).is_none();
    let owner = match if is_bound { index.receiver(mention) } else { argument(0) } {
        Some(object) => Owner::Object(object),
        None if primitive.name() == "globals" => Owner::Scope(ScopeId::MODULE),
        None if index.arguments(call).is_empty() => Owner::Scope(index[call].scope),
        None => Owner::Any,
    };
    let first = usize::from(!is_bound);
    let key = if is_keyed {
        Some(argument(first).or_else(|| index.arguments(call).last().copied())?)
    } else {
        None
    };
    if action == Action::Get
        && matches!(key.and_then(|it| index.string(it)), Some("__name__" | "__qualname__"))
    {
        return Some(Operation {
            action: Action::OwnName,
            at: call,
            owner,
            key: None,
            value: None,
        });
    }
    operation(call, owner, key, argument(first + 1).filter(|_| action == Action::Set))
}

/// The use of `mapping` that has a key, and that key.
fn key_in(index: &Index, mapping: NodeId) -> Option<(NodeId, NodeId)> {
    let parent = index.parent(mapping)?;
    let (at, key) = match index[parent].kind {
        Kind::Subscript { index: key, .. } | Kind::Binary { op: Op::Contains, left: key, .. } => {
            (parent, key)
        }
        _ => index.call_of(parent).and_then(|call| Some((call, index.positional(call, 0)?)))?,
    };
    (mapping_with_key(index, key) == Some(mapping)).then_some((at, key))
}

/// `vars(x)[key]` and `vars(x).update(keys)`, also through a variable.
fn keyed_uses(index: &Index, namespace: &Operation) -> Vec<Operation> {
    let reads = index.bindings_of_value(namespace.at).flat_map(|variable| {
        index.nodes_named_in(&index[variable.name], index[variable.scope].range)
    });
    let used = |mapping: NodeId| {
        let update =
            index.parent(mapping).filter(|&method| index.name_of(method) == Some("update"));
        // `x.__dict__ = keys` and `x.__dict__ |= keys`.
        let assigned = index.store_to(mapping).and_then(|it| it.value);
        let (action, at, key) = match update.and_then(|method| index.call_of(method)) {
            None if let Some(keys) = assigned => (Action::Set, mapping, keys),
            Some(call) => (Action::Set, call, index.positional(call, 0).unwrap_or(call)),
            None => {
                let (at, key) = key_in(index, mapping)?;
                let is_stored = matches!(index[at].kind, Kind::Subscript { ctx: Ctx::Store, .. })
                    || index.callee_name(at) == Some("setdefault");
                (if is_stored { Action::Set } else { Action::Get }, at, key)
            }
        };
        Some(Operation { action, at, owner: namespace.owner, key: Some(key), value: None })
    };
    std::iter::once(namespace.at).chain(reads).filter_map(used).collect()
}

fn unpackings(index: &Index) -> Vec<Operation> {
    if !index.source.text_for(Sort::Unpacking).contains("**") {
        return Vec::new();
    }
    let unpacking = |(at, node): (NodeId, crate::index::Node)| {
        let (Kind::DoubleStar(key), Parent::Node(call)) = (node.kind, node.parent) else {
            return None;
        };
        let Kind::Call { func, .. } = index[call].kind else { return None };
        Some(Operation {
            action: Action::Unpack,
            at,
            owner: Owner::Object(func),
            key: Some(key),
            value: None,
        })
    };
    index.nodes_of(Sort::Unpacking).filter_map(unpacking).collect()
}

/// `__setstate__` is given the attributes of its class by name, and the `__new__` of a metaclass
/// those of a new class. A string that `__reduce__` returns
/// names a variable of its module.
fn hooks(index: &Index, primitive: &Primitive) -> Vec<Operation> {
    let mut found = Vec::new();
    let action = primitive.action;
    for function in index.scopes_named(primitive.name()) {
        let (scope, class) = (&index[function], index.owner(function));
        let Some(at) = scope.name else {
            continue;
        };
        if action == Action::Get {
            let keys = index[scope.results]
                .iter()
                .filter(|&&it| !matches!(index[it].kind, Kind::Sequence(..) | Kind::Call { .. }));
            let owner = Owner::Scope(ScopeId::MODULE);
            found.extend(keys.map(|&key| Operation {
                action,
                at: key,
                owner,
                key: Some(key),
                value: None,
            }));
        } else if index[class].kind == ScopeKind::Class
            && (primitive.name() != "__new__" || is_metaclass(index, class))
        {
            found.push(Operation {
                action,
                at,
                owner: Owner::Scope(class),
                key: None,
                value: None,
            });
        }
    }
    found
}

fn is_metaclass(index: &Index, class: ScopeId) -> bool {
    let mut bases = index[index[class].bases].iter().filter_map(|&base| index.name_of(base));
    bases.any(|base| base == "type" || base.contains("Meta") || base.ends_with("Type"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each operation of `code`, as its action, owner and key.
    fn found(code: &str) -> Vec<String> {
        let index = crate::index::index_of(code);
        let text = |node: NodeId| index.text(index[node].range).to_owned();
        let describe = |it: &Operation| {
            let owner = match it.owner {
                Owner::Object(object) => text(object),
                Owner::Scope(scope) => format!("<{}>", index.qualified_name(scope)),
                Owner::Any => "?".to_owned(),
            };
            assert!(
                words_for(&[it.action]).any(|word| code.contains(word)),
                "no search finds {code}"
            );
            format!("{:?} {owner} {}", it.action, it.key.map(text).unwrap_or_default())
                .trim()
                .to_owned()
        };
        operations_in(&index).iter().map(describe).collect()
    }

    #[test]
    fn finds_the_owner_and_the_key_in_each_syntax() {
        assert_eq!(found("hasattr(a, k)"), ["Test a k"]);
        assert_eq!(found("a.__setattr__(k, v)"), ["Set a k"]);
        assert_eq!(found("object.__setattr__(a, k, v)"), ["Set a k"]);
        assert_eq!(found("operator.methodcaller(k, 1)"), ["Get ? k"]);
        assert_eq!(found("sys.modules.get(k)"), ["Import ? k"]);
        assert_eq!(found("reduce(getattr, path, a)"), ["Get ?"]);
        assert_eq!(found("getattr(f, '__name__')"), ["OwnName f"]);
        assert_eq!(found("f(1, **k)"), ["Unpack f k"]);
        assert_eq!(found("def f():\n    return locals()"), ["Namespace <f>"]);
    }

    #[test]
    fn follows_aliases_and_variables() {
        assert_eq!(found("get = getattr\nget(a, k)"), ["Get a k"]);
        assert_eq!(found("from inspect import signature as s\ns(f)"), ["Signature f"]);
        assert_eq!(found("d = a.__dict__\nd[k] = 1"), ["Namespace a", "Set a k"]);
    }

    #[test]
    fn leaves_a_namesake_of_a_primitive() {
        assert!(found("def dir(x): ...\ndir(a)\nform.fields(a)\nre.compile(a)").is_empty());
    }
}
