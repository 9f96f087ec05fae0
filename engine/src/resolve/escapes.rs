//! How far the target's owner travels, which says what an unknown receiver or callee cannot be.

use ruff_python_ast::name::Name;

use super::{Effort, Family, Judge, NodeRef, Resolver, ScopeRef, Sink, Subject, Value, family};
use crate::db::{Db, File};
use crate::index::{Bound, Ctx, Kind, Node, NodeId, Parent, ScopeId};
use crate::scan::{Among, files_with, occurrences};
use crate::workspace::{Module, paths, source};

/// The calls that can fill a parameter or a field by keyword.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Exposure {
    /// The functions and classes that take the keyword or pass it on.
    pub(crate) callables: Vec<ScopeRef>,
    /// Whether one of them is used as a value that cannot be followed.
    pub(super) escapes: bool,
    /// Whether some call of one of them may pass the keyword.
    pub(crate) is_named: bool,
    /// Mappings of unknown keys that are unpacked into one of them.
    pub(crate) unpacked: Vec<NodeRef>,
}

#[salsa::tracked]
pub(crate) fn exposure<'db>(db: &'db dyn Db, subject: Subject<'db>) -> Exposure {
    let (family, resolver) = (family(db, subject), Resolver::new(db, subject.former(db)));
    let records = family.classes.iter().filter(|&&class| resolver.generates_init(class));
    let mut exposure = Exposure {
        callables: family.functions.iter().chain(records).copied().collect(),
        ..Exposure::default()
    };
    let mut visited = 0;
    while let Some(&callable) = exposure.callables.get(visited) {
        visited += 1;
        resolver.with_effort(Effort::Flow, || {
            let (calls, complete) = calls_of(&resolver, callable, family);
            exposure.escapes |= !complete;
            for call in calls {
                let index = resolver.at(call);
                exposure.is_named |= index.keyword(call.node, subject.name(db)).is_some();
                for &argument in index.arguments(call.node) {
                    let Kind::DoubleStar(mapping) = index[argument].kind else { continue };
                    let mut forwarders = Vec::new();
                    if !resolver.has_written_keys(call.file.node(mapping), &mut forwarders)
                        && !exposure.unpacked.contains(&call.file.node(argument))
                    {
                        exposure.unpacked.push(call.file.node(argument));
                    }
                    // One that names the parameter itself keeps the keyword from going further.
                    forwarders.retain(|forwarder| {
                        !exposure.callables.contains(forwarder)
                            && resolver
                                .of(*forwarder)
                                .param(forwarder.scope, subject.name(db))
                                .is_none()
                    });
                    exposure.callables.extend(forwarders);
                }
            }
        });
    }
    exposure
}

/// Whether `file` unpacks a mapping of unknown keys into the target, in a call that the search for
/// callers gave up before finding.
#[salsa::tracked(returns(copy))]
pub(crate) fn unpacks_unseen<'db>(db: &'db dyn Db, subject: Subject<'db>, file: File) -> bool {
    let judge = Judge::new(db, subject, file);
    let index = judge.index;
    let is_unseen = |(_, node): (NodeId, Node)| {
        let (Kind::DoubleStar(mapping), Parent::Node(call)) = (node.kind, node.parent) else {
            return false;
        };
        let is_written = || judge.has_written_keys(file.node(mapping), &mut Vec::new());
        matches!(index[call].kind, Kind::Call { .. })
            && !judge.with_effort(Effort::Flow, is_written)
            && judge
                .calling_fills_target(file.node(call), &judge.eval(file.node(index.callee(call))))
    };
    exposure(db, subject).escapes && index.nodes().any(is_unseen)
}

fn calls_of(resolver: &Resolver, callable: ScopeRef, family: &Family) -> (Vec<NodeRef>, bool) {
    if !family.classes.contains(&callable) {
        let callers = resolver.callers(callable);
        return (callers.calls.iter().map(|site| site.call).collect(), callers.complete);
    }
    let Some(mentions) = resolver.constructors_of(callable, "__init__") else {
        return (Vec::new(), false);
    };
    let sinks = resolver.trace_all(mentions);
    let calls = sinks
        .iter()
        .filter_map(|sink| if let Sink::Called(call) = sink { Some(*call) } else { None });
    (calls.collect(), !sinks.iter().any(|sink| matches!(sink, Sink::Lost | Sink::Library(_))))
}

impl Resolver<'_> {
    /// Whether each key of `mapping` is written where the mapping is made, or is a keyword given to
    /// one of the `forwarders`.
    fn has_written_keys(&self, mapping: NodeRef, forwarders: &mut Vec<ScopeRef>) -> bool {
        let values = self.eval(mapping);
        let mut written = !values.open && self.step();
        for value in &values.known {
            written &= match *value {
                Value::Kwargs(function) => {
                    forwarders.push(function);
                    true
                }
                Value::Literal(display) if written => {
                    let index = self.at(display);
                    let (Kind::Dict(items) | Kind::Call { args: items, .. }) =
                        index[display.node].kind
                    else {
                        return false;
                    };
                    let computed_key = |sink: &Sink| match *sink {
                        Sink::Subscripted(at) => match self.at(at)[at.node].kind {
                            Kind::Subscript { index: key, ctx: Ctx::Store, .. } => {
                                self.at(at).string(key).is_none()
                            }
                            _ => false,
                        },
                        Sink::Attribute(at) => {
                            self.at(at).name_of(at.node) == Some("update")
                                && self
                                    .at(at)
                                    .call_of(at.node)
                                    .is_some_and(|call| self.at(at).positional(call, 0).is_some())
                        }
                        _ => false,
                    };
                    let item_is_written = |&item: &NodeId| match index[item].kind {
                        Kind::Pair { key, .. } => index.string(key).is_some(),
                        Kind::Keyword { .. } => true,
                        Kind::DoubleStar(inner) => {
                            self.has_written_keys(display.file.node(inner), forwarders)
                        }
                        _ => false,
                    };
                    index[items].iter().all(item_is_written)
                        && !self.trace(display).iter().any(computed_key)
                }
                Value::None => true,
                _ => false,
            };
        }
        written
    }
}

/// Whether a module that holds the family is ever used as a value, rather than only before a dot.
#[salsa::tracked(returns(copy))]
pub(super) fn module_escapes<'db>(db: &'db dyn Db, subject: Subject<'db>) -> bool {
    let (family, name) = (family(db, subject), subject.name(db));
    let resolver = Resolver::new(db, subject.former(db));
    let packages = files_with(db, name, Among::Code).iter().filter(|file| {
        Module(**file).is_package(db)
            && resolver.global(**file, name).iter().any(|origin| family.has(origin))
    });
    let parents = family
        .modules()
        .filter_map(|module| {
            resolver.layout.module_at(
                db,
                crate::db::Place::Workspace,
                paths::parent(module.stem(db)),
            )
        })
        .map(|parent| parent.0);
    let mut holders = family
        .scopes()
        .filter(|scope| scope.scope == ScopeId::MODULE)
        .map(|scope| scope.file)
        .chain(packages.copied())
        .chain(parents);
    holders.any(|file| {
        resolver.with_effort(Effort::Flow, || {
            resolver.is_used_as_value(resolver.layout.module_of(db, file))
        })
    })
}

impl Resolver<'_> {
    fn is_used_as_value(&self, module: Module) -> bool {
        let leaf = paths::name(module.stem(self.db));
        // Most mentions of a module go on with a dot or an import, and those files need no parsing.
        let ends_there = |file: &File| {
            let text = &source(self.db, *file).text;
            occurrences(text, leaf).any(|word| {
                !text[word.end().into()..].starts_with('.')
                    && !text[word.end().into()..].starts_with(" import")
            })
        };
        let files: Vec<_> =
            files_with(self.db, leaf, Among::Code).iter().copied().filter(ends_there).collect();
        if files.len() > 4 * super::MAX_FILES_FOLLOWED {
            return true;
        }
        let is_it = |at: NodeRef| {
            self.with_effort(Effort::Local, || self.eval(at)).known.contains(&Value::Module(module))
        };
        let is_lost = |at: NodeRef| {
            let before_dot = self
                .at(at)
                .parent(at.node)
                .is_some_and(|parent| matches!(self.at(at)[parent].kind, Kind::Attr { .. }));
            let call = self
                .at(at)
                .call_taking(at.node)
                .and_then(|call| self.at(at).name_of(self.at(at).callee(call)));
            !before_dot
                && !matches!(
                    call,
                    Some(
                        "object" | "setattr" | "getattr" | "hasattr" | "delattr" | "reload" | "dir"
                    )
                )
                && self.at(at)[at.node].parent != Parent::Consumed
        };
        files.iter().any(|&file| {
            let index = self.index(file);
            let aliases = index.all_bindings().iter().filter(|binding| match binding.bound {
                Bound::Import(import) => {
                    index[import].alias.is_some() && index.text(index[import].entry).contains(leaf)
                }
                _ => false,
            });
            let names: Vec<Name> = aliases
                .map(|binding| Name::new(&index[binding.name]))
                .chain([Name::new(leaf)])
                .collect();
            let reads = names.iter().flat_map(|name| index.nodes_named(name)).filter(|&node| {
                matches!(
                    index[node].kind,
                    Kind::Name { ctx: Ctx::Load, .. } | Kind::Attr { ctx: Ctx::Load, .. }
                )
            });
            // A string that names the module lets it be imported, or mocked, out of sight.
            let spelled = |node| {
                index.string(node).is_some_and(|text| {
                    text.rsplit('.').next() == Some(leaf)
                        && text.contains('.')
                        && index.call_taking(node).is_some_and(|call| {
                            index.callee_name(call).is_some_and(|name| {
                                name.contains("patch")
                                    || name.contains("import")
                                    || name == "setattr"
                            })
                        })
                })
            };
            reads.map(|node| file.node(node)).any(|at| is_lost(at) && is_it(at))
                || index.node_ids().any(spelled)
        })
    }
}
