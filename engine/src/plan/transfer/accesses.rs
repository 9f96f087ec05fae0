//! The places that get a name from one module, or put something there under that name.

use ruff_python_ast::name::Name;
use ruff_text_size::{TextRange, TextSize};
use rustc_hash::FxHashSet;

use crate::db::{Db, File};
use crate::facts::{global_uses, is_fragment, whole_string};
use crate::flow::{Effort, Flow, shapes};
use crate::index::{Ctx, ImportId, Index, Kind, NodeId, Parent, ScopeId};
use crate::names::{Former, Names, Symbol};
use crate::scan::{Among, files_with, occurrences};
use crate::workspace::{Module, paths};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Access {
    /// The name.
    pub(super) range: TextRange,
    pub(super) holder: Holder,
    /// Whether it replaces the module's variable, as an assignment or a patch does.
    pub(super) is_write: bool,
}

/// What stands for the module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Holder {
    Import(ImportId),
    Expression(NodeId),
    /// The dotted path before the name, in a string.
    Path(TextRange),
    /// Something that cannot be rewritten for one name.
    Shared,
}

/// The module that `dotted` leads to in `file`, through submodules and imports.
pub(super) fn module_at_path(names: &Names, file: File, dotted: &str) -> Option<Module> {
    let mut parts = dotted.split(['.', ':']);
    let top = names.top_level(file, parts.next().filter(|it| !it.is_empty())?)?;
    parts.try_fold(top, |module, name| {
        names.submodule(module, name).or_else(|| match names.module_member(module, name)[..] {
            [Symbol::Module(inner)] => Some(inner),
            _ => None,
        })
    })
}

/// Whether the function that `call` calls is taken to replace what it is given the name of.
fn is_patcher(index: &Index, call: NodeId) -> bool {
    let callee = index.text(index[index.callee(call)].range).to_lowercase();
    ["patch", "mock", "setattr", "delattr", "stub", "spy", "replace", "swap"]
        .iter()
        .any(|it| callee.contains(it))
}

#[salsa::tracked]
fn in_file(db: &dyn Db, former: Former, file: File, holder: File, name: Name) -> Vec<Access> {
    let (flow, module) = (Flow::new(db, &former), Module(holder));
    let (names, index) = (&flow.names, flow.names.index(file));
    let as_holder = |node: NodeId| match names.module_denoted(file.node(node)) {
        Some(only) => (only == module).then_some(Holder::Expression(node)),
        None => names.may_denote(file.node(node), module).then_some(Holder::Shared),
    };
    let is_module = |dotted: &str| module_at_path(names, file, dotted) == Some(module);
    let identifier = |node: NodeId| {
        let (holder, is_write) = match index[node].kind {
            Kind::ImportMember { import, .. }
                if names.import_source(file, import) == Some(module) =>
            {
                (Holder::Import(import), false)
            }
            Kind::Attr { value, ctx, .. } => (as_holder(value)?, ctx != Ctx::Load),
            // As in `patch.multiple(module, name=...)`.
            Kind::Keyword { .. } => {
                let call = index.parent(node).filter(|&it| is_patcher(index, it))?;
                let first = index.positional(call, 0)?;
                (as_holder(first).is_some() || index.string(first).is_some_and(is_module))
                    .then_some((Holder::Shared, true))?
            }
            _ => return None,
        };
        Some(Access { range: index[node].focus(), holder, is_write })
    };
    let string = |node: NodeId, range: TextRange| {
        let (content, whole) = (index[node].focus(), whole_string(index, node));
        let call = index.call_taking(whole);
        let is_patch = call.map_or(paths::is_test(file.path(db)), |it| is_patcher(index, it));
        let before = index.text(TextRange::new(content.start(), range.start()));
        let after = index.text(TextRange::new(range.end(), content.end()));
        let (holder, is_write) = match before.strip_suffix(['.', ':']) {
            _ if !after.is_empty() && !after.starts_with('.') => return None,
            _ if is_fragment(index, node) => {
                let found =
                    flow.with_effort(Effort::File(file), || shapes::of(&flow, file.node(whole)));
                let tail = format!(".{name}{after}");
                let mut paths = found.iter().filter_map(shapes::Shape::constant);
                paths
                    .any(|it| it.strip_suffix(&tail).is_some_and(is_module))
                    .then_some((Holder::Shared, is_patch))?
            }
            Some(dotted) if is_module(dotted) => {
                (Holder::Path(TextRange::at(content.start(), TextSize::of(dotted))), is_patch)
            }
            None if range == content => {
                let pair = index.arguments(call?).windows(2).find(|it| it[1] == node)?;
                (
                    as_holder(pair[0])?,
                    !matches!(index.callee_name(call?), Some("getattr" | "hasattr")),
                )
            }
            _ => return None,
        };
        Some(Access { range, holder, is_write: is_write && after.is_empty() })
    };
    let named = index.nodes_named(&name);
    let mut found: Vec<_> = named.iter().copied().filter_map(identifier).collect();
    if index.spells_elsewhere(&name, &named) {
        for (node, it) in index.nodes() {
            if matches!(it.kind, Kind::Str { .. } | Kind::Text) && it.parent != Parent::Docstring {
                let words = occurrences(index.text(it.focus()), &name).take(4);
                found.extend(words.filter_map(|word| string(node, word + it.focus().start())));
            }
        }
    }
    found
}

/// What `file` does with the variable `name` of `module`.
pub(super) fn accesses<'db>(
    names: &Names<'db>,
    file: File,
    module: Module,
    name: &str,
) -> &'db [Access] {
    in_file(names.db, names.former().clone(), file, module.0, name.into())
}

/// The same for all files that spell the module's last name, or lie in it.
pub(super) fn takers<'db>(
    names: &Names<'db>,
    module: Module,
    name: &str,
) -> Vec<(File, &'db [Access])> {
    let (db, stem) = (names.db, module.stem(names.db));
    let near: FxHashSet<_> = files_with(db, paths::name(stem), Among::Code).iter().collect();
    let is_near = |it: &&File| near.contains(it) || paths::below(it.path(db), stem).is_some();
    let files = files_with(db, name, Among::Code).iter().filter(is_near);
    files.map(|&it| (it, accesses(names, it, module, name))).filter(|it| !it.1.is_empty()).collect()
}

/// Each `from module import *` of the workspace.
pub(in crate::plan) fn stars_of(names: &Names, module: Module) -> Vec<(File, ImportId)> {
    let own = |&file: &File| {
        let all = names.star_imports(file).iter();
        all.filter(move |(_, it)| *it == module).map(move |(id, _)| (file, *id))
    };
    let (db, stem) = (names.db, module.stem(names.db));
    let spelling = files_with(db, paths::name(stem), Among::Code).iter();
    let inside = module.is_package(db).then(|| files_with(db, "import *", Among::Code));
    let inside =
        inside.into_iter().flatten().filter(|it| paths::below(it.path(db), stem).is_some());
    let files: indexmap::IndexSet<_> = spelling.chain(inside).collect();
    let has_star = |it: &&File| crate::workspace::source(db, **it).text().contains('*');
    files.into_iter().filter(has_star).flat_map(own).collect()
}

/// Whether the code of `file` reads its variable `name`, or lists it in `__all__`.
pub(super) fn reads(names: &Names, file: File, name: &str) -> bool {
    let index = names.index(file);
    let is_read =
        || global_uses(names.db, file).iter().any(|it| index.name_of(it.node) == Some(name));
    (index.name_id(name).is_some() && is_read()) || names.lists_in_all(Module(file), name)
}

/// Whether `file` has `name` for some code's sake: its own, or that of a file which gets it there.
pub(super) fn serves(names: &Names, file: File, name: &str, seen: &mut FxHashSet<File>) -> bool {
    let module = names.layout.module_of(names.db, file);
    let onwards = |seen: &mut FxHashSet<File>| {
        names.star_exports(module, name)
            && stars_of(names, module).iter().any(|it| serves(names, it.0, name, seen))
    };
    seen.insert(file)
        && !names.index(file).bindings_named(ScopeId::MODULE, name).iter().any(|it| {
            names.index(file).is_unconditional(ScopeId::MODULE, it.reach)
                && names
                    .star_imports(file)
                    .iter()
                    .all(|(id, _)| names.index(file)[*id].reach.start() < it.reach.start())
        })
        && (reads(names, file, name) || !takers(names, module, name).is_empty() || onwards(seen))
}

/// Whether any code gets `name` from `module` by a star import.
pub(super) fn is_got_by_star(names: &Names, module: Module, name: &str) -> bool {
    let mut seen = FxHashSet::default();
    names.star_exports(module, name)
        && stars_of(names, module).iter().any(|it| serves(names, it.0, name, &mut seen))
}

/// Whether any code but tests gets `name` from `module`.
pub(in crate::plan) fn is_taken_by_code(names: &Names, module: Module, name: &str) -> bool {
    takers(names, module, name).iter().any(|(file, _)| !paths::is_test(file.path(names.db)))
}

/// The submodule that the attribute `node` reads, which is there only if some import has loaded it.
pub(super) fn unbound_submodule(names: &Names, file: File, node: NodeId) -> Option<Module> {
    let index = names.index(file);
    let (package, name) =
        (names.module_denoted(file.node(index.receiver(node)?))?, index.name_of(node)?);
    let is_bound = !package.is_namespace(names.db)
        && names.interface(package.0).declares(ScopeId::MODULE, name);
    names.submodule(package, name).filter(|_| !is_bound)
}
