//! From `FILE:LINE:COLUMN` to a symbol.

use ruff_python_ast::name::Name;

use super::targets::close_matches;
use super::{Finder, Named, Problem};
use crate::db::{File, Place};
use crate::flow::{Effort, Flow, Value, Values};
use crate::index::{Bound, ImportForm, Kind, Node, NodeId, ScopeId};
use crate::names::{NodeRef, Symbol, declaring_classes, is_builtin};
use crate::scan::normalize;
use crate::workspace::{Locator, is_file};

impl Finder<'_, '_> {
    /// The identifier at a position. The place just after one counts too.
    pub(crate) fn identifier_at(&self, file: File, line: u32, column: u32) -> Option<NodeId> {
        let index = self.names.index(file);
        let offset = Locator::new(file.path(self.db), &index.source).offset(line, column)?;
        let is_there = |it: &Node| it.name().is_some() && it.focus().contains_inclusive(offset);
        let names = index.nodes_until(offset).filter(|(_, it)| is_there(it));
        names.max_by_key(|(_, it)| it.focus().start()).map(|(id, _)| id)
    }

    pub(super) fn at_position(
        &self,
        path: &str,
        line: u32,
        column: u32,
    ) -> Result<Vec<Named>, Problem> {
        if !is_file(self.db, path) {
            return Err(self.no_file(path));
        }
        let file = self.db.file(Place::Workspace, path);
        let index = self.names.index(file);
        let node = self.identifier_at(file, line, column).ok_or_else(|| match &index.fault {
            Some(fault) => Problem::NotFound(format!("{path} cannot be analysed: {fault}")),
            None => Problem::NotFound(format!("there is no name at {path}:{line}:{column}")),
        })?;
        self.at_node(file, node)
    }

    pub(super) fn no_file(&self, path: &str) -> Problem {
        let close = close_matches(path, self.names.layout.sources().map(|it| it.to_string()), "");
        Problem::NotFound(format!("the workspace has no file {path}{close}"))
    }

    /// What the identifier `node` may refer to.
    pub(super) fn at_node(&self, file: File, node: NodeId) -> Result<Vec<Named>, Problem> {
        let index = self.names.index(file);
        let (name, spelled) =
            (index.name_of(node).unwrap_or_default(), normalize(index.text(index[node].focus())));
        let flow = &Flow::new(self.db, self.names.former());
        let efforts = [Effort::Local, Effort::Flow, Effort::Types, Effort::FlowWithTypes];
        let symbols = flow.checked(|| {
            let mut found = efforts
                .into_iter()
                .map(|effort| flow.with_effort(effort, || self.referents(flow, file.node(node))));
            found.find(|symbols| !symbols.is_empty()).unwrap_or_default()
        });
        let mut symbols = symbols.map_err(|limit| {
            Problem::NotFound(format!(
                "the search for the definition of `{spelled}` passed the budget `{limit}`; give its definition as the target"
            ))
        })?;
        if symbols.is_empty() && matches!(index[node].kind, Kind::Attr { .. }) {
            // With one class to choose from, an unknown receiver leaves no doubt about what is
            // meant.
            let files = crate::scan::files_with(self.db, name, crate::scan::Among::Code).iter();
            let classes: Vec<_> = files
                .flat_map(|&file| {
                    declaring_classes(self.db, file, name.into())
                        .iter()
                        .map(move |&class| file.scope(class))
                })
                .collect();
            symbols.extend(
                classes
                    .iter()
                    .filter(|&&class| self.names.introduces(class, name))
                    .map(|&class| Symbol::In(class)),
            );
        }
        if symbols.is_empty() {
            return Err(match index[node].kind {
                Kind::Name { .. } if is_builtin(name) => {
                    Problem::External(format!("`{name}` is a builtin"))
                }
                _ => Problem::NotFound(format!(
                    "no definition of `{spelled}` was found from {}; give its definition as the target",
                    Locator::new(file.path(self.db), &index.source).locate(index[node].focus())
                )),
            });
        }
        // `_Class__name` is a spelling of `__name`.
        let private = |symbol: &Symbol| {
            let Symbol::In(scope) = symbol else { return None };
            let class = self
                .names
                .for_scope(*scope)
                .scope_name(self.names.for_scope(*scope).enclosing_class(scope.scope)?)?
                .trim_start_matches('_');
            name.strip_prefix('_')?
                .strip_prefix(class)
                .filter(|rest| rest.starts_with("__"))
                .map(Name::new)
        };
        Ok(symbols
            .into_iter()
            .map(|symbol| Named {
                spelled: private(&symbol).unwrap_or(spelled.clone()),
                name: name.into(),
                symbol,
            })
            .collect())
    }

    /// One symbol for each family that an identifier may refer to.
    pub(crate) fn referents(&self, flow: &Flow, at: NodeRef) -> Vec<Symbol> {
        let index = self.names.for_node(at);
        let name = index.name_of(at.node).unwrap_or_default();
        let members = |owners: Values| {
            let each = flow.seen(owners).filter_map(|owner| match &owner {
                Value::Module(module) => self.names.module_member(*module, name).into_iter().next(),
                Value::Instance(class, _) | Value::Class(class, _) | Value::Super(class) => {
                    self.names.owners(*class, name).last().copied().map(Symbol::In)
                }
                Value::Unresolved(path) => Some(Symbol::Unresolved(path.clone())),
                Value::Literal(_) | Value::Collection(..) | Value::Scalar => {
                    Some(Symbol::Unresolved("builtins".into()))
                }
                _ => None,
            });
            each.collect::<Vec<_>>()
        };
        let mut symbols = match index[at.node].kind {
            Kind::Attr { value, .. } => members(flow.values(at.file.node(value))),
            Kind::PatternKeyword { class, .. } => members(flow.values(at.file.node(class))),
            Kind::ImportPart { import, depth, .. } => {
                vec![self.names.module_symbol(at.file, import, depth as usize + 1)]
            }
            Kind::ImportMember { import, .. } => {
                self.names.imported(at.file, import).into_iter().take(1).collect()
            }
            Kind::Keyword { .. } => {
                let callees = index
                    .parent(at.node)
                    .map(|call| flow.values(at.file.node(index.callee(call))))
                    .unwrap_or_default();
                let functions = flow.seen(callees.clone()).flat_map(|callee| match callee {
                    Value::Function(function) | Value::Method(function, ..) => vec![function],
                    _ => flow
                        .functions_called(&callee.clone().into())
                        .0
                        .into_iter()
                        .map(|(function, _)| function)
                        .collect(),
                });
                let taker = functions.into_iter().find(|function| {
                    self.names.for_scope(*function).param(function.scope, name).is_some()
                });
                taker
                    .map_or_else(|| members(callees.clone()), |function| vec![Symbol::In(function)])
            }
            _ => {
                let origins = self.names.name_origins(at);
                // The alias in `import a.b as b` is not the module.
                let is_alias = |binding: &crate::index::Binding| match binding.bound {
                    Bound::Import(import) => {
                        index[import].form == ImportForm::Module && index[import].alias.is_some()
                    }
                    _ => false,
                };
                let own = at.file.scope(
                    index[at.node]
                        .name()
                        .map_or(ScopeId::MODULE, |name| index.lookup(index[at.node].scope, name)),
                );
                if index.bindings_named(own.scope, name).iter().any(is_alias) {
                    vec![Symbol::In(own)]
                } else {
                    origins.into_iter().take(1).collect()
                }
            }
        };
        let mut seen = rustc_hash::FxHashSet::default();
        symbols.retain(|symbol| seen.insert(symbol.clone()));
        symbols
    }
}
