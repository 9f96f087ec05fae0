//! Where the target's owners go, followed forwards from where they are made.

use std::cell::LazyCell;

use ruff_python_ast::name::Name;

use super::reach::definitions;
use super::spelled_paths::{is_spelled_as_path, may_become_a_path};
use crate::db::{Db, File, Place};
use crate::facts::{files_operating, operations};
use crate::family::{Subject, family, uses_of_instances};
use crate::flow::shapes::Shape;
use crate::flow::{Effort, Flow, Sink, Truth, Unknown, shapes};
use crate::index::{Ctx, Kind, Node, NodeId, Parent, ScopeId, ScopeKind, file_index};
use crate::judge::Judge;
use crate::models::Action;
use crate::models::standard::TRANSPARENT;
use crate::names::{Former, Names, NodeRef, ScopeRef};
use crate::scan::{Among, files_with, is_word_char, occurrences, prefetch};
use crate::workspace::{Module, Source, paths, source};

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Travels {
    /// The operations by name that they are seen to reach.
    operations: Vec<NodeRef>,
    /// The calls that hand them to a library.
    pub(super) handed: Vec<NodeRef>,
    /// Why they may go elsewhere too.
    pub(super) rest: Option<Unknown>,
}

impl Travels {
    pub(super) fn reaches(&self, operation: NodeRef) -> Truth {
        Truth::from(self.operations.contains(&operation))
            .or(self.rest.map_or(Truth::No, Truth::Unknown))
    }

    /// Whether no unknown value can be one of them.
    pub(super) fn is_still(&self) -> bool {
        *self == Self::default()
    }

    fn add(&mut self, sinks: impl IntoIterator<Item = Sink>) {
        for sink in sinks {
            if let Sink::Library { at, .. } = sink {
                self.handed.push(at);
            }
            match sink {
                Sink::Reflected(at) => self.operations.push(at),
                Sink::Lost(cause) => self.rest = self.rest.max(Some(cause)),
                Sink::Library { .. } | Sink::Key(_) => {
                    self.rest = self.rest.max(Some(Unknown::Untraced))
                }
                _ => {}
            }
        }
    }

    /// Instances also turn up where no value is seen to go: in `except`, or from `__subclasses__`.
    fn add_class(&mut self, db: &dyn Db, class: ScopeRef) {
        self.add(
            uses_of_class(db, class.file, class.scope)
                .iter()
                .copied()
                .chain([Sink::Lost(Unknown::Untraced)]),
        );
    }
}

#[salsa::tracked]
pub(super) fn uses_of_class(db: &dyn Db, file: File, class: ScopeId) -> Vec<Sink> {
    uses_of_instances(&Flow::without_offsets(db, Former::NONE), file.scope(class))
}

/// The classes, instances and modules that have the target.
#[salsa::tracked]
pub(super) fn of_owners<'db>(db: &'db dyn Db, subject: Subject<'db>) -> Travels {
    let (family, flow) = (family(db, subject), &Flow::without_offsets(db, subject.former(db)));
    let mut travels = Travels::default();
    let is_root = |class: &&ScopeRef| flow.names.introduces(**class, subject.name(db));
    family.classes.iter().filter(is_root).for_each(|&class| travels.add_class(db, class));
    if family.is_global {
        let holders = holders(db, subject);
        for start in holders.iter().flat_map(|it| as_values(db, it.0)) {
            travels.add(flow.with_effort(Effort::Flow, || flow.trace(*start)));
        }
        // An import whose path comes from elsewhere gives a holder only if something spells that.
        let paths: Vec<_> = holders.iter().map(|it| it.name(db)).collect();
        let is_spelled = LazyCell::new(|| {
            prefetch(db, &paths.iter().map(|it| (it.as_str(), Among::All)).collect::<Vec<_>>());
            paths.iter().any(|it| is_spelled_as_path(db, subject, it))
        });
        for (start, path, shapes) in imported_by_key(db) {
            let fits = |shape: &Shape| paths.iter().any(|it| shape.can_spell(it));
            let is_likely = |shape: &Shape| fits(shape) && (shape.has_letters() || *is_spelled);
            if shapes.iter().any(is_likely) {
                let sinks = flow.with_effort(Effort::Flow, || flow.trace(*start));
                // Its callers may show that it imports other modules.
                let is_ruled_out = || {
                    let shapes = flow
                        .checked(|| flow.with_effort(Effort::Flow, || path_shapes(flow, *path)));
                    shapes.is_ok_and(|it| !it.iter().any(fits))
                };
                if !(sinks.iter().any(|it| matches!(it, Sink::Lost(_) | Sink::Library { .. }))
                    && is_ruled_out())
                {
                    travels.add(sinks);
                }
            } else if shapes.iter().any(fits)
                && (family.scopes().next().is_some() || may_become_a_path(db, subject))
            {
                let sinks =
                    flow.with_effort(Effort::File(start.file), || flow.trace(*start)).into_iter();
                travels.add(
                    sinks.filter(|it| {
                        matches!(it, Sink::Reflected(_) | Sink::Lost(Unknown::Limit(_)))
                    }),
                );
            }
        }
    }
    travels
}

/// The functions and classes that are renamed.
#[salsa::tracked]
pub(super) fn of_definitions<'db>(db: &'db dyn Db, subject: Subject<'db>) -> Travels {
    let mut travels = Travels::default();
    let Some(first) = family(db, subject).scopes().next() else { return travels };
    let judge = &Judge::new(db, subject, first.file);
    for &defined in definitions(judge) {
        if matches!(travels.rest, Some(Unknown::Limit(_))) {
            break;
        }
        let index = judge.names.for_scope(defined);
        if index[defined.scope].kind == ScopeKind::Class {
            travels.add_class(db, defined);
            continue;
        }
        let flow = &judge.flow;
        let owner = defined.file.scope(index.owner(defined.scope));
        // What may read an override may read the method that it overrides.
        if index[owner.scope].kind != ScopeKind::Class || judge.names.introduces(owner, judge.name)
        {
            travels.add(
                flow.with_effort(Effort::Flow, || {
                    flow.trace_all(flow.reads_of_definition(defined))
                }),
            );
        }
        let decorators =
            index[index[defined.scope].decorators].iter().map(|&it| defined.file.node(it));
        for decorator in decorators {
            // A decorator's first parameter is the function.
            let (takers, only_ours) =
                flow.with_effort(Effort::Flow, || flow.functions_called(&flow.eval(decorator)));
            let is_plain =
                index.callee_name(decorator.node).is_some_and(|it| TRANSPARENT.contains(&it));
            travels.add((!only_ours && !is_plain).then_some(Sink::Lost(Unknown::Untraced)));
            for (taker, bound) in takers {
                let header = judge.names.for_scope(taker);
                let reads = || {
                    header
                        .params(taker.scope)
                        .get(bound)
                        .map_or(Unknown::Untraced.into(), |it| flow.reads(taker, &header[it.name]))
                };
                travels.add(flow.with_effort(Effort::Flow, || flow.trace_all(reads())));
            }
        }
    }
    travels
}

fn path_shapes(flow: &Flow, path: NodeRef) -> Vec<Shape> {
    let shapes = shapes::of(flow, path);
    // What a relative path starts from is any package.
    match shapes.iter().any(|it| it.starts_with(".")) {
        true => shapes::joined(flow, [vec![Shape::any()], shapes]),
        false => shapes,
    }
}

/// Each import by a computed path, with that path and its shapes.
#[salsa::tracked]
fn imported_by_key(db: &dyn Db) -> Vec<(NodeRef, NodeRef, Vec<Shape>)> {
    let (flow, mut found) = (&Flow::without_offsets(db, Former::NONE), Vec::new());
    for &file in files_operating(db, &[Action::Import]) {
        for import in operations(db, file).iter().filter(|it| it.action == Action::Import) {
            let Some(path) = import.key.filter(|&key| !file_index(db, file).is_plain(key)) else {
                continue;
            };
            let shapes = flow.with_effort(Effort::Local, || path_shapes(flow, file.node(path)));
            found.push((file.node(import.at), file.node(path), shapes));
        }
    }
    found
}

/// Where the module of `file` is seen to go, from where it is used as a value or is imported by a
/// computed path that is partly its own. Only a search that was cut short leaves a rest.
#[salsa::tracked]
pub(super) fn of_module(db: &dyn Db, file: File) -> Travels {
    let (flow, path) = (&Flow::without_offsets(db, Former::NONE), Module(file).name(db));
    let fits = |it: &Shape| (it.has_letters() || it.is_reflected()) && it.can_spell(&path);
    let imports = imported_by_key(db).iter().filter(|it| it.2.iter().any(fits)).map(|it| &it.0);
    let mut travels = Travels::default();
    for start in as_values(db, file).iter().chain(imports) {
        travels.add(flow.with_effort(Effort::Flow, || flow.trace(*start)));
    }
    travels.rest = travels.rest.filter(|it| matches!(it, Unknown::Limit(_)));
    travels
}

/// Whether a scan of its package may import the module at the dotted `path`, which need not exist.
pub(crate) fn may_be_scanned(db: &dyn Db, path: &str) -> bool {
    let fits = |it: &Shape| it.has_letters() && it.can_spell(path);
    imported_by_key(db).iter().any(|it| it.2.iter().any(fits))
}

/// Whether a module that holds the family is ever used as a value, other than by a lookup.
#[salsa::tracked(returns(copy))]
pub(crate) fn module_escapes<'db>(db: &'db dyn Db, subject: Subject<'db>) -> bool {
    let is_looked_into = |at: &NodeRef| {
        let index = file_index(db, at.file);
        let callee = index.call_taking(at.node).and_then(|call| index.callee_name(call));
        matches!(
            callee,
            Some("object" | "setattr" | "getattr" | "hasattr" | "delattr" | "reload" | "dir")
        )
    };
    !holders(db, subject).iter().flat_map(|it| as_values(db, it.0)).all(is_looked_into)
}

/// The modules that define the family, and the packages that hand it on.
#[salsa::tracked]
fn holders<'db>(db: &'db dyn Db, subject: Subject<'db>) -> Vec<Module> {
    let (family, name) = (family(db, subject), subject.name(db));
    let names = Names::new(db, subject.former(db));
    let packages = files_with(db, name, Among::Code).iter().filter(|file| {
        Module(**file).is_package(db)
            && names.global(**file, name).iter().any(|origin| family.has(origin))
    });
    let parents = family.modules().filter_map(|module| {
        names.layout.module_at(db, Place::Workspace, paths::parent(module.stem(db)))
    });
    let own =
        family.scopes().filter(|scope| scope.scope == ScopeId::MODULE).map(|scope| scope.file);
    let holders = own.chain(packages.copied()).chain(parents.map(|parent| parent.0));
    let holders: Vec<_> = holders.map(|file| names.layout.module_of(db, file)).collect();
    // Each one's uses are looked for next, and a thousand packages may import one class.
    let leaves = holders.iter().map(|it| (paths::name(it.stem(db)), Among::Code));
    prefetch(db, &leaves.collect::<Vec<_>>());
    holders
}

/// Whether the module `leaf` of the package `parent` can be a value in `text`: it is imported by
/// that name, or reached through its package. Most files need no parsing to rule that out.
fn may_have_as_value(source: &Source, parent: &str, leaf: &str) -> bool {
    let text = source.text_around(leaf);
    let is_imported = |before: &str| {
        let lines = before.rsplit('\n').map(|line| line.split('#').next().unwrap_or(line));
        let is_list = |line: &str| {
            let items = line.trim_start().trim_start_matches('(');
            items.chars().all(|c| is_word_char(c) || c.is_whitespace() || ",\\".contains(c))
        };
        for (above, line) in lines.enumerate() {
            if let Some(keyword) = occurrences(line, "import").last() {
                // An import on an earlier line counts only if its statement goes on.
                let rest = line[keyword.end().into()..].trim();
                return above == 0
                    || is_list(rest) && (rest.starts_with('(') || rest.ends_with('\\'));
            }
            if !is_list(line) {
                break;
            }
        }
        false
    };
    occurrences(text, leaf).any(|word| {
        let (before, after) = (&text[..word.start().into()], &text[word.end().into()..]);
        !after.starts_with('.')
            && !after.starts_with(" import")
            && match before.strip_suffix('.') {
                Some(owner) => {
                    owner.ends_with(parent)
                        || owner.ends_with(['"', '\''])
                        || occurrences(source.text_around(parent), &format!("{parent} as "))
                            .next()
                            .is_some()
                }
                None => is_imported(before),
            }
    })
}

/// Where the module of `file` stands other than before a dot.
#[salsa::tracked]
fn as_values(db: &dyn Db, file: File) -> Vec<NodeRef> {
    let (names, module) = (&Names::new(db, Former::NONE), Module(file));
    let (parent, leaf) =
        (paths::name(paths::parent(module.stem(db))), paths::name(module.stem(db)));
    #[salsa::tracked(returns(copy))]
    fn may_have(db: &dyn Db, file: File, parent: Name, leaf: Name) -> bool {
        may_have_as_value(source(db, file), &parent, &leaf)
    }
    let mut files = files_with(db, leaf, Among::Code).to_vec();
    db.warm(&files, |db, file| _ = may_have(db, *file, parent.into(), leaf.into()));
    files.retain(|&file| may_have(db, file, parent.into(), leaf.into()));
    db.warm(&files, |db, file| _ = file_index(db, *file));
    let mut found = Vec::new();
    for file in files {
        let index = names.index(file);
        let aliases = index.imports.iter().filter(|it| index.text(it.entry).contains(leaf));
        let spellings = aliases.filter_map(|it| index.name_of(it.alias?)).chain([leaf]);
        let is_value = |&node: &NodeId| {
            matches!(
                index[node].kind,
                Kind::Name { ctx: Ctx::Load, .. } | Kind::Attr { ctx: Ctx::Load, .. }
            ) && index[node].parent != Parent::Consumed
                && index.parent(node).is_none_or(|parent| index.receiver(parent).is_none())
                && names.may_denote(file.node(node), module)
        };
        found.extend(
            spellings.flat_map(|it| index.nodes_named(it)).filter(is_value).map(|it| file.node(it)),
        );
        // A string that names the module lets it be imported, or mocked, out of sight.
        let fetching = |(node, it): (NodeId, Node)| {
            let text = matches!(it.kind, Kind::Str { .. }).then(|| index.text(it.focus()))?;
            let call = text
                .strip_suffix(leaf)
                .filter(|it| it.ends_with('.'))
                .and_then(|_| index.call_taking(node))?;
            let callee = index.callee_name(call)?;
            (callee.contains("patch") || callee.contains("import") || callee == "setattr")
                .then(|| file.node(call))
        };
        found.extend(index.strings_with(leaf).filter_map(fetching));
    }
    found
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_module_is_a_value_only_where_it_is_imported_or_reached() {
        let may = |code: &str| {
            super::may_have_as_value(&crate::index::index_of(code).source, "shop", "cart")
        };
        assert!(may("from shop import (\n    tax,  # (x)\n    cart,\n)") && may("f(shop.cart)"));
        assert!(may("from shop import (importer,\n    a as important,\n    cart)"));
        assert!(may("from shop import \\\n    (tax,\n    cart)") && !may("import os\ncart"));
        assert!(may("import shop as s\nf(s.cart)") && may("import shop.cart as c"));
        assert!(!may("from shop.cart import x\nf(\n    cart,\n    order.cart)"));
    }
}
