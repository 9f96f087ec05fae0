//! From what the user typed to a symbol.

use ruff_python_ast::name::Name;

use super::{Family, Subject, family};
use crate::db::Place;
use crate::index::{ScopeId, ScopeKind, mangle};
use crate::names::{Former, Names, ScopeRef, Symbol};
use crate::scan::normalize;
use crate::workspace::{Module, paths};

/// A symbol with its name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Named {
    pub(crate) symbol: Symbol,
    /// The name as the compiler sees it, which for a private one is mangled.
    pub(crate) name: Name,
    /// The name as it is written.
    pub(crate) spelled: Name,
}

impl Named {
    pub(crate) fn family<'db>(&self, db: &'db dyn crate::db::Db) -> &'db Family {
        family(db, self.subject(db))
    }

    pub(crate) fn subject<'db>(&self, db: &'db dyn crate::db::Db) -> Subject<'db> {
        Subject::new(db, self.name.clone(), vec![self.symbol.clone()], Former::default(), false)
    }

    /// A module that `target` names. After a move has landed, only the target has its old name.
    pub(crate) fn module(db: &dyn crate::db::Db, module: Module, target: &str) -> Self {
        let is_path = target.contains('/') || target == &**module.0.path(db);
        let name = Name::new(if is_path {
            paths::name(module.stem(db))
        } else {
            target.rsplit('.').next().unwrap_or(target)
        });
        Self { symbol: Symbol::Module(module), spelled: name.clone(), name }
    }
}

#[derive(Debug)]
pub(crate) enum Problem {
    NotFound(String),
    Ambiguous(String),
    External(String),
}

/// Where a walk along a dotted path has got to.
#[derive(Clone, Copy, PartialEq)]
enum Holder {
    Module(Module),
    Scope(ScopeRef),
}

/// Finds what a target names.
pub(crate) struct Finder<'a, 'db> {
    pub(super) db: &'db dyn crate::db::Db,
    pub(super) names: &'a Names<'db>,
}

impl<'a, 'db> Finder<'a, 'db> {
    pub(crate) fn new(names: &'a Names<'db>) -> Self {
        Self { db: names.db, names }
    }

    pub(crate) fn names(&self) -> &'a Names<'db> {
        self.names
    }

    /// What `target` names, which must be given in full. [`Finder::expand`] reads the short forms.
    pub(crate) fn find_target(&self, target: &str) -> Result<Named, Problem> {
        let found = match target.parse() {
            Ok(crate::Site::Position(path, line, column)) => {
                self.at_position(&path, line, column)?
            }
            _ => self.by_path(target)?,
        };
        let describe = |named: &Named| match &named.symbol {
            Symbol::In(scope) => format!(
                "`{}` in {}",
                self.names.target_name(*scope, &named.spelled),
                scope.file.path(self.db)
            ),
            Symbol::Module(module) => format!("the module {}", module.0.path(self.db)),
            Symbol::Unresolved(path) => format!("`{path}`"),
        };
        match &found[..] {
            [only] => Ok(only.clone()),
            _ => Err(Problem::Ambiguous(format!(
                "`{target}` can mean {}; put `:` after the module, or give FILE:LINE:COLUMN",
                found.iter().map(describe).collect::<Vec<_>>().join(" or ")
            ))),
        }
    }

    /// The module that `target` names, by its dotted name or by its path.
    pub(crate) fn find_module(&self, target: &str) -> Result<Module, Problem> {
        let stem = target
            .trim_end_matches('/')
            .trim_end_matches(".pyi")
            .trim_end_matches(".py")
            .trim_end_matches("/__init__");
        let by_path = (target.contains('/') || self.names.layout.has_source(target))
            .then(|| self.names.layout.module_at(self.db, Place::Workspace, stem))
            .flatten();
        match &by_path.map_or_else(|| self.modules_named(target), |module| vec![module])[..] {
            [only] => Ok(*only),
            [] if crate::workspace::Layout::is_standard(
                target.split('.').next().unwrap_or_default(),
            ) =>
            {
                Err(Problem::External(format!("`{target}` is part of the standard library")))
            }
            [] => Err(self.no_module(target)),
            several => {
                let paths: Vec<_> =
                    several.iter().map(|module| &**module.0.path(self.db)).collect();
                Err(Problem::Ambiguous(format!(
                    "`{target}` can mean {}; give the path instead",
                    paths.join(" or ")
                )))
            }
        }
    }

    /// Every definition of a pack's `module` or `module:path`, outside the workspace.
    pub(crate) fn in_library(&self, path: &str) -> Vec<Symbol> {
        let (dotted, rest) = path.split_once(':').unwrap_or((path, ""));
        let Some(module) = self.names.module_named(self.db.file(Place::Installed, ""), dotted)
        else {
            return Vec::new();
        };
        if rest.is_empty() {
            return vec![Symbol::Module(module)];
        }
        let mut found = Vec::new();
        for Named { symbol, name, .. } in self.walk(module, rest).unwrap_or_default() {
            let Symbol::In(scope) = symbol else { continue };
            let has_it = |it: &ScopeRef| *it == scope || self.names.declares(*it, &name);
            for symbol in self.names.siblings(scope).into_iter().filter(has_it).map(Symbol::In) {
                if !found.contains(&symbol) {
                    found.push(symbol);
                }
            }
        }
        found
    }

    fn no_module(&self, dotted: &str) -> Problem {
        let names = self.names.layout.sources().map(|path| {
            self.names.layout.dotted(
                path.rsplit_once('.')
                    .map_or(&**path, |(stem, _)| stem)
                    .trim_end_matches("/__init__"),
            )
        });
        Problem::NotFound(format!(
            "the workspace has no module `{dotted}`{}",
            close_matches(dotted, names, "")
        ))
    }

    /// The workspace modules with this dotted name: under a source root, or failing that, under
    /// any folder that is no package.
    fn modules_named(&self, dotted: &str) -> Vec<Module> {
        let mut names = dotted.split('.');
        let Some(top) = names.next().filter(|top| !top.is_empty()) else { return Vec::new() };
        let tops = self
            .names
            .layout
            .all_named(self.db, top)
            .into_iter()
            .map(|it| self.names.past_stand_in(it))
            .chain(self.names.former_module(None, top));
        let mut found: Vec<_> = tops
            .filter_map(|top| {
                names.clone().try_fold(top, |package, name| self.names.submodule(package, name))
            })
            .collect();
        if found.iter().any(|module| !module.is_namespace(self.db)) {
            found.retain(|module| !module.is_namespace(self.db));
        }
        if found.is_empty() {
            let tail = format!("/{}", dotted.replace('.', "/"));
            let stems =
                self.names.layout.sources().filter_map(|path| {
                    path.strip_suffix("/__init__.py").or(path.strip_suffix(".py"))
                });
            let mut stems: Vec<_> = stems
                .filter(|stem| {
                    stem.strip_suffix(&tail)
                        .is_some_and(|folder| !self.names.layout.is_package(folder))
                })
                .collect();
            stems.sort_unstable();
            found.extend(
                stems.into_iter().filter_map(|stem| {
                    self.names.layout.module_at(self.db, Place::Workspace, stem)
                }),
            );
        }
        found.dedup();
        if let Some(&first) = found.first() {
            let portions = self.names.other_portions(first);
            found.retain(|it| !portions.contains(it));
        }
        found
    }

    fn by_path(&self, target: &str) -> Result<Vec<Named>, Problem> {
        let target = normalize(target);
        let module = |module: Module| Named::module(self.db, module, &target);
        if !target.contains(':') && (target.contains('/') || self.names.layout.has_source(&target))
        {
            return Ok(vec![module(self.find_module(&target)?)]);
        }
        let splits: Vec<(&str, &str)> = match target.split_once(':') {
            Some(split) => vec![split],
            None => target
                .rmatch_indices('.')
                .map(|(at, _)| (&target[..at], &target[at + 1..]))
                .collect(),
        };
        let mut found: Vec<_> = if target.contains(':') {
            Vec::new()
        } else {
            self.modules_named(&target).into_iter().map(module).collect()
        };
        let mut miss = None;
        for (dotted, rest) in splits {
            let modules = if dotted.contains('/')
                || dotted.ends_with(".py") && self.names.layout.has_source(dotted)
            {
                self.find_module(dotted).into_iter().collect()
            } else {
                self.modules_named(dotted)
            };
            for start in modules {
                match self.walk(start, rest) {
                    Ok(all) => {
                        // The definitions of one variable are one target. The family finds the
                        // others.
                        let is_ours = |named: &&Named| match named.symbol {
                            Symbol::In(scope) => self.names.in_workspace(scope.file),
                            _ => false,
                        };
                        let named = all.iter().find(is_ours).or(all.first());
                        found.extend(named.filter(|named| !found.contains(named)).cloned());
                    }
                    Err(problem) => _ = miss.get_or_insert(problem),
                }
            }
        }
        let top = target.split(['.', ':']).next().unwrap_or_default();
        let is_library = || {
            self.names.layout.all_named(self.db, top).is_empty()
                && self
                    .names
                    .layout
                    .top_level(self.db, self.db.file(Place::Installed, ""), top)
                    .is_some()
        };
        match miss {
            _ if !found.is_empty() => Ok(found),
            Some(problem) => Err(problem),
            None if is_library() => {
                Err(Problem::External(format!("`{top}` is not part of the workspace")))
            }
            None => Err(self.no_module(
                target
                    .rsplit_once(if target.contains(':') { ':' } else { '.' })
                    .map_or(&target, |(module, _)| module),
            )),
        }
    }

    /// Follows `path` from `module` through classes and functions.
    fn walk(&self, module: Module, path: &str) -> Result<Vec<Named>, Problem> {
        let mut holders = vec![Holder::Module(module)];
        let mut names = path.split('.').peekable();
        while let Some(spelled) = names.next() {
            let found: Vec<_> =
                holders.iter().flat_map(|&holder| self.named_in(holder, spelled)).collect();
            if found.is_empty() {
                return Err(self.not_in(holders[0], spelled));
            }
            if names.peek().is_none() {
                return Ok(found);
            }
            let inner = |named: &Named| match named.symbol {
                Symbol::In(owner) => self.names.defined_in(owner, &named.name),
                _ => Vec::new(),
            };
            holders = found.iter().flat_map(inner).map(Holder::Scope).collect();
            if holders.is_empty() {
                return Err(Problem::NotFound(format!(
                    "`{spelled}` is not a class or a function, so it has no `{}`",
                    names.next().unwrap_or_default()
                )));
            }
        }
        Ok(Vec::new())
    }

    fn named_in(&self, holder: Holder, spelled: &str) -> Vec<Named> {
        let named = |symbol, name: &str| Named {
            symbol,
            name: Name::new(name),
            spelled: Name::new(spelled),
        };
        let scope = match holder {
            Holder::Module(module) => {
                return self
                    .names
                    .module_member(module, spelled)
                    .into_iter()
                    .map(|symbol| named(symbol, spelled))
                    .collect();
            }
            Holder::Scope(scope) => scope,
        };
        let index = self.names.index(scope.file);
        let mangled = index
            .enclosing_class(scope.scope)
            .and_then(|class| mangle(index.scope_name(class)?, spelled));
        let name = mangled.as_deref().unwrap_or(spelled);
        let scopes = match index[scope.scope].kind {
            ScopeKind::Class => self.names.owners(scope, name),
            // A function's own variable comes first, and then its type parameters and
            // comprehensions.
            _ => {
                let inner = index.scope_ids().filter(|&inner| {
                    index[inner].kind == ScopeKind::Comprehension
                        && index.enclosing_function(inner) == Some(scope.scope)
                });
                let header = Some(index[scope.scope].parent)
                    .filter(|&header| index[header].kind == ScopeKind::TypeParams);
                std::iter::once(scope.scope)
                    .chain(header)
                    .chain(inner)
                    .map(|inner| scope.file.scope(inner))
                    .filter(|&inner| self.names.declares(inner, name))
                    .collect()
            }
        };
        scopes.into_iter().take(1).map(|scope| named(Symbol::In(scope), name)).collect()
    }

    fn not_in(&self, holder: Holder, name: &str) -> Problem {
        let (scope, submodules) = match holder {
            Holder::Scope(scope) => (Some(scope), None),
            Holder::Module(module) => (
                (!module.is_namespace(self.db)).then(|| module.0.scope(ScopeId::MODULE)),
                Some(module.stem(self.db)),
            ),
        };
        let (mut names, mut fault) = (Vec::new(), String::new());
        if let Some(scope) = scope {
            let index = self.names.index(scope.file);
            let declared = index
                .bindings_in(scope.scope)
                .iter()
                .map(|binding| binding.name)
                .chain(index.fields_in(scope.scope).iter().map(|field| field.name));
            names.extend(declared.map(|name| index[name].to_owned()));
            fault = index
                .fault
                .as_ref()
                .map(|fault| format!(" ({} cannot be analysed: {fault})", scope.file.path(self.db)))
                .unwrap_or_default();
        }
        let children = self
            .names
            .layout
            .sources()
            .filter_map(|path| paths::below(path, submodules?)?.split(['/', '.']).next());
        names.extend(children.map(str::to_owned));
        let title = match holder {
            Holder::Module(module) => module.name(self.db),
            Holder::Scope(scope) => {
                self.names.target_name(scope, "").trim_end_matches('.').to_owned()
            }
        };
        Problem::NotFound(format!(
            "`{title}` has no `{name}`{fault}{}",
            close_matches(name, names.into_iter(), &format!("{title}."))
        ))
    }
}

/// The end of a message that offers the names most like `typed`.
pub(super) fn close_matches(
    typed: &str,
    names: impl Iterator<Item = String>,
    prefix: &str,
) -> String {
    let likeness = |name: &str| {
        if name.ends_with(&format!(".{typed}")) {
            0.95
        } else {
            strsim::normalized_damerau_levenshtein(&typed.to_lowercase(), &name.to_lowercase())
        }
    };
    let mut close: Vec<_> = names
        .filter(|_| typed.len() < 512)
        .map(|name| (likeness(&name), name))
        .filter(|(likeness, _)| *likeness >= 0.6)
        .collect();
    close.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(&b.1)));
    close.dedup();
    let close: Vec<_> = close.iter().take(3).map(|(_, name)| format!("`{prefix}{name}`")).collect();
    if close.is_empty() { String::new() } else { format!("; did you mean {}?", close.join(" or ")) }
}
