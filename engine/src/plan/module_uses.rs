//! What replaces a use of a module that moves, outside its import statements.

use ruff_text_size::TextRange;

use super::file::{Draft, Site};
use super::moves::Relocation;
use crate::flow::Value;
use crate::index::{Bound, Ctx, ImportForm, ImportId, Kind, NodeId, ScopeId};
use crate::judge::{Form, Verdict};
use crate::names::Symbol;
use crate::report::{Reason, Refusal, RefusalCode};
use crate::workspace::{Module, paths};

/// A range and its new text, nothing if the import's rewrite covers it, or why the site blocks.
type Outcome = Result<Option<(TextRange, String)>, String>;

impl Draft<'_> {
    /// The dotted name that `module` gets, for a file that now spells it with these `parts`.
    pub(super) fn final_name(&self, module: Module, parts: &[&str]) -> String {
        let (db, layout) = (self.names.db, self.names.layout);
        let stem = self.spec.final_stem(db, module);
        if !self.names.in_workspace(module.0) {
            // A library's relocations are of dotted names, since it has no place in the workspace.
            let moves = self.spec.relocations().filter(|_| self.spec.is_migration());
            let name = module.name(db);
            let moved = paths::after_moves(
                &name.replace('.', "/"),
                moves.map(|moved| (&*moved.from, &*moved.to)),
            );
            return moved.map_or(name, |moved| moved.replace('/', "."));
        }
        // The file's own way to the module, such as a script's folder, is kept while it still leads
        // there.
        let before = self
            .spec
            .relocations()
            .filter(|_| self.spec.is_repair && !self.spec.is_migration())
            .map(|moved| (&*moved.to, &*moved.from));
        // In a repair, the file may have the new path already.
        let is_spelled = |stem: &str| paths::before_tail(stem, &parts.join("/")).is_some();
        let before = paths::after_moves(module.stem(db), before)
            .filter(|it| is_spelled(it) || !is_spelled(module.stem(db)))
            .unwrap_or_else(|| module.stem(db).to_owned());
        let top = layout.mapped_package(&stem).map_or(layout.root_of(&stem), |(_, folder)| folder);
        let own = paths::ancestors(&before)
            .nth(parts.len().saturating_sub(1))
            .filter(|own| !parts.is_empty() && own.len() >= top.len());
        own.and_then(|own| paths::below(&stem, own))
            .map_or_else(|| layout.dotted(&stem), |rest| rest.replace('/', "."))
    }

    /// The `import a.b` statements, without an alias, that bind the name `node`.
    fn plain_imports(&self, node: NodeId) -> Vec<ImportId> {
        let index = self.index;
        let Kind::Name { name, .. } = index[node].kind else { return Vec::new() };
        let plain = |bound| match bound {
            Bound::Import(import) => {
                index[import].form == ImportForm::Module && index[import].alias.is_none()
            }
            _ => false,
        };
        let bindings = index
            .bindings(index.lookup(index[node].scope, name), name)
            .iter()
            .filter(|binding| plain(binding.bound));
        bindings
            .filter_map(
                |binding| {
                    if let Bound::Import(import) = binding.bound { Some(import) } else { None }
                },
            )
            .collect()
    }
}

/// What replaces `written`, the end of the module's path, from the folder where that starts.
fn new_path(written: &str, moved: &Relocation) -> Result<String, String> {
    let separator = ["\\\\", "\\"].into_iter().find(|it| written.contains(it)).unwrap_or("/");
    let start = paths::before_tail(&moved.from, &written.replace(separator, "/"));
    let rest = start.and_then(|it| paths::below(&moved.to, it));
    rest.map(|it| it.replace('/', separator))
        .ok_or_else(|| "the module leaves the folder that this path starts in".to_owned())
}

pub(super) fn replacement(
    draft: &Draft,
    site: &Site,
    moved: &Relocation,
    form: Form,
) -> Result<Outcome, Refusal> {
    let (index, names, db) = (draft.index, &draft.names, draft.names.db);
    let leaf = Ok(Some((site.range, site.new.to_string())));
    let node = site.node.filter(|&node| index[node].name().is_some());
    if let Some(Kind::ImportMember { .. } | Kind::Attr { .. }) = node.map(|node| index[node].kind)
        && let Some(package) = names
            .layout
            .module_at(db, crate::db::Place::Workspace, paths::parent(&moved.to))
            .filter(|package| !package.is_namespace(db))
        && names.global(package.0, &site.new).iter().any(|origin| matches!(origin, Symbol::In(_)))
        && draft.spec.renames.iter().all(|rename| rename.name != site.new)
    {
        let message = format!(
            "{} would get the `{}` that {} binds, not the module; choose another name",
            draft.place(site.range),
            site.new,
            package.0.path(db)
        );
        return Err(Refusal::new(RefusalCode::Capture, message));
    }
    if let Some(Kind::ImportPart { import, .. }) = node.map(|node| index[node].kind)
        && moved.module.is_namespace(db)
        && super::imports::has_outside_portion(draft, index[import].statement)
    {
        return Ok(Err("this imports a portion of the namespace package that is not in the \
                       workspace, and that keeps the old name"
            .to_owned()));
    }
    if !draft.spec.changes_parent(moved) {
        return Ok(leaf);
    }
    let whole = |range: TextRange| {
        Ok(Some((
            range,
            draft.final_name(
                moved.module,
                &index.text(range).split('.').map(str::trim).collect::<Vec<_>>(),
            ),
        )))
    };
    // Another module may hand this one on. If that imports it by `import name`, the name goes away.
    let through = |owner: Module| {
        let holder = (!owner.is_namespace(db)).then(|| names.interface(owner.0));
        let bindings = holder.map_or(&[][..], |holder| {
            holder.bindings_named(ScopeId::MODULE, index.text(site.range))
        });
        let is_kept = |bound| match (bound, holder) {
            (Bound::Import(import), Some(holder)) => {
                holder[import].form != ImportForm::Module
                    || !draft.final_name(moved.module, &[index.text(site.range)]).contains('.')
            }
            _ => false,
        };
        if !bindings.is_empty() && bindings.iter().all(|binding| is_kept(binding.bound)) {
            leaf.clone()
        } else {
            Err(format!(
                "`{}` will no longer have this module; import it here by its own path",
                owner.name(db)
            ))
        }
    };
    Ok(match (form, node.map(|node| (node, index[node].kind))) {
        (Form::Dotted(range), _) => whole(range),
        (Form::Path(range), _) => new_path(index.text(range), moved).map(|it| Some((range, it))),
        (_, Some((_, Kind::ImportPart { .. }))) => Ok(None),
        (_, Some((_, Kind::ImportMember { import, .. }))) => {
            match names.import_source(draft.file, import) {
                Some(owner)
                    if names.submodule(owner, index.text(site.range)) != Some(moved.module) =>
                {
                    through(owner)
                }
                _ => leaf,
            }
        }
        (_, Some((node, Kind::Attr { value, .. }))) => {
            let root = std::iter::successors(Some(node), |&node| index.receiver(node))
                .last()
                .unwrap_or(node);
            let passes_through = |&import: &ImportId| {
                (1..=index[index[import].parts].len()).any(|depth| {
                    names.import_prefix(draft.file, import, depth) == Some(moved.module)
                })
            };
            match *draft.seen(value) {
                [Value::Module(owner)]
                    if names.submodule(owner, index.text(site.range)) == Some(moved.module)
                        && draft.plain_imports(root).iter().any(passes_through) =>
                {
                    whole(index[node].range)
                }
                [Value::Module(owner)] => through(owner),
                _ => Err("the module leaves its package, and this does not reach it by an import \
                          that could follow"
                    .to_owned()),
            }
        }
        (_, Some((node, Kind::Name { ctx, .. }))) if !draft.plain_imports(node).is_empty() => {
            match whole(site.range) {
                Ok(Some((_, dotted))) if ctx != Ctx::Load && dotted.contains('.') => Err(format!(
                    "this binds the module's name, which becomes `{dotted}`; import it under an \
                     alias first"
                )),
                replaced => replaced,
            }
        }
        (_, Some((node, Kind::Name { name, .. })))
            if index.bindings(index.lookup(index[node].scope, name), name).is_empty()
                && !index.imports.iter().any(|import| import.form == ImportForm::Star) =>
        {
            Err("the module leaves this package, which does not import it by name".to_owned())
        }
        (_, Some(_)) => leaf,
        // An entry of `__all__`, or a relative reference, follows a name that the file binds.
        _ if index.declares(ScopeId::MODULE, index.text(site.range))
            || matches!(
                site.verdict,
                Verdict::Target { rule: Some("sphinx" | "docs_build" | "prose"), .. }
            ) =>
        {
            leaf
        }
        _ => Err("this names the module within a package that it leaves".to_owned()),
    })
}

/// Blocks what a move would break without any import showing it.
pub(super) fn check_leftovers(draft: &mut Draft) {
    let (index, db) = (draft.index, draft.names.db);
    let mut open = Vec::new();
    // `import a.b` also binds `a`, which `a.other` may have relied on.
    for binding in index.all_bindings() {
        let Kind::ImportPart { .. } = index[binding.node].kind else { continue };
        let is_replaced = |node: NodeId| {
            draft.replacements.iter().any(|edit| {
                edit.range.contains_range(index[node].range)
                    && edit.text.split('.').next() != Some(&index[binding.name])
            })
        };
        let bindings = index.bindings(binding.scope, binding.name);
        if bindings[0].node == binding.node
            && bindings.iter().all(|binding| is_replaced(binding.node))
        {
            let uses = index.nodes_named(&index[binding.name]).into_iter().filter(|&node| {
                matches!(index[node].kind, Kind::Name { .. })
                    && index.lookup(index[node].scope, binding.name) == binding.scope
            });
            let why = format!(
                "only the import of the moved module binds `{0}` here; add `import {0}` first",
                &index[binding.name]
            );
            open.extend(
                uses.filter(|&node| {
                    !is_replaced(node) && draft.sites.iter().all(|site| site.node != Some(node))
                })
                .map(|node| (index[node].range, Reason::Unresolved, why.clone())),
            );
        }
    }

    let path = draft.file.path(db);
    let holds_it = |moved: &&Relocation| {
        !draft.spec.is_repair && paths::below(Module(draft.file).stem(db), &moved.from).is_some()
    };
    if let Some(moved) =
        draft.spec.relocations().filter(holds_it).max_by_key(|moved| moved.from.len())
    {
        let depth =
            paths::below(path, &moved.from).map_or(0, |inside| inside.matches('/').count() + 1);
        for node in
            index.nodes_named("__file__").into_iter().filter(|_| draft.spec.changes_parent(moved))
        {
            let outermost = index.outermost(node);
            let text = index.text(index[outermost].range);
            let counted = text
                .split_once("parents[")
                .and_then(|(_, rest)| rest.split(']').next()?.parse::<usize>().ok())
                .map_or(0, |level| level + 1);
            let steps_up: usize = ["dirname", "parent", "pardir", "with_name", "split"]
                .iter()
                .map(|step| crate::scan::occurrences(text, step).count())
                .sum();
            if counted + steps_up + text.matches("..").count() > depth {
                open.push((
                    index[node].range,
                    Reason::Dynamic,
                    "this finds files from where the module is, and they do not move with it"
                        .to_owned(),
                ));
            }
        }
        let is_anchor = |&node: &NodeId| {
            index.call_taking(node).is_some_and(|call| {
                (depth == 0 || index.text(index[call].range).contains(".."))
                    && !matches!(
                        index.callee_name(call),
                        Some("getLogger" | "print" | "get_logger" | "version")
                    )
            })
        };
        let anchors = index
            .nodes_named("__package__")
            .into_iter()
            .filter(|_| draft.spec.changes_parent(moved))
            .filter(is_anchor);
        open.extend(anchors.map(|node| {
            (
                index[node].range,
                Reason::Dynamic,
                "this counts from the package that the module leaves".to_owned(),
            )
        }));
        let is_collected =
            |stem: &str| paths::name(stem) == "conftest" || paths::is_test(&format!("{stem}.py"));
        if moved.module.0 == draft.file
            && !moved.module.is_package(db)
            && (paths::name(&moved.from).starts_with("__")
                || (is_collected(&moved.from)
                    && !is_collected(&moved.to)
                    && index
                        .names()
                        .any(|name| name.starts_with("test") || name.starts_with("pytest"))))
        {
            open.push((
                TextRange::empty(
                    index.scope_ids().next().map_or(0.into(), |module| index[module].range.start()),
                ),
                Reason::Dynamic,
                "Python or the test runner finds this module by its name".to_owned(),
            ));
        }
    }
    open.into_iter().for_each(|(range, reason, why)| draft.block(range, reason, why));
}
