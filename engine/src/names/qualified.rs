//! Recognises a library's objects by how they are imported.

use super::{Names, NodeRef, ScopeRef, Symbol, is_builtin};
use crate::db::Place;
use crate::index::{Binding, Bound, ImportForm, Kind, Resolution, ScopeId};
use crate::workspace::Module;

impl Names<'_> {
    /// The dotted name of the library object that `at` refers to, by how it is imported, so that
    /// the library need not be installed. Builtins are in `builtins`.
    pub(crate) fn qualified(&self, at: NodeRef) -> Option<String> {
        let name = self.qualified_within(at, &mut Vec::new())?;
        let (package, rest) = name.split_once('.').unwrap_or((&name, ""));
        let package = match package {
            "mock" => "unittest.mock",
            "typing_extensions" => "typing",
            "attr" => "attrs",
            "pytest_asyncio" => "pytest",
            "rich_click" | "asyncclick" => "click",
            _ => return Some(name),
        };
        Some(if rest.is_empty() { package.to_owned() } else { format!("{package}.{rest}") })
    }

    /// Whether `at` refers to one of these library objects.
    pub(crate) fn refers_to(&self, at: NodeRef, names: &[&str]) -> bool {
        self.qualified(at).is_some_and(|name| names.contains(&name.as_str()))
    }

    fn qualified_within(&self, at: NodeRef, trail: &mut Vec<(ScopeRef, String)>) -> Option<String> {
        let index = self.for_node(at);
        match index[at.node].kind {
            Kind::Attr { value, name, .. } => Some(format!(
                "{}.{}",
                self.qualified_within(at.file.node(value), trail)?,
                &index[name]
            )),
            Kind::Name { name, .. } => {
                let (Resolution::In(scope) | Resolution::ClassOrModule(scope)) =
                    index.resolve(at.node);
                self.qualified_variable(at.file.scope(scope), &index[name], trail)
            }
            _ => None,
        }
    }

    /// `trail` holds the variables that have led here, which ends a cycle such as `a = b; b = a`.
    fn qualified_variable(
        &self,
        scope: ScopeRef,
        name: &str,
        trail: &mut Vec<(ScopeRef, String)>,
    ) -> Option<String> {
        if trail.iter().any(|(seen, known)| *seen == scope && known == name) {
            return None;
        }
        let (index, file) = (self.for_scope(scope), scope.file);
        let bindings = index.bindings_named(scope.scope, name);
        if let [Binding { bound: Bound::Param(_), .. }] = bindings {
            return None;
        }
        trail.push((scope, name.to_owned()));
        if bindings.is_empty() {
            return match self.global(file, name).first() {
                Some(Symbol::In(origin)) => {
                    Some(format!("{}.{name}", Module(origin.file).name(self.db)))
                }
                Some(Symbol::Module(module)) => Some(module.name(self.db)),
                Some(Symbol::Unresolved(path)) => Some(path.to_string()),
                None => is_builtin(name).then(|| format!("builtins.{name}")),
            };
        }
        let by_import = bindings.iter().find_map(|binding| {
            let Bound::Import(id) = binding.bound else { return None };
            let ImportForm::Member(member) = index[id].form else {
                return Some(self.written_path(
                    file,
                    id,
                    if index[id].alias.is_some() { usize::MAX } else { 1 },
                ));
            };
            let member = index.name_of(member)?;
            let source =
                self.import_source(file, id).filter(|module| !module.is_namespace(self.db));
            // A workspace module may only hand on a library's name.
            let through = source.filter(|module| {
                self.in_workspace(module.0)
                    && !self.interface(module.0).bindings_named(ScopeId::MODULE, member).is_empty()
            });
            through
                .and_then(|module| {
                    self.qualified_variable(module.0.scope(ScopeId::MODULE), member, trail)
                })
                .or_else(|| {
                    let package = if index[id].level == 0 {
                        self.written_path(file, id, usize::MAX)
                    } else {
                        source?.name(self.db)
                    };
                    Some(format!("{package}.{member}"))
                })
        });
        by_import.or_else(|| match bindings {
            _ if file.place(self.db) != Place::Workspace && scope.scope == ScopeId::MODULE => {
                Some(format!("{}.{name}", Module(file).name(self.db)))
            }
            [Binding { bound: Bound::Value(value), .. }] => {
                self.qualified_within(file.node(*value), trail)
            }
            _ => None,
        })
    }
}
