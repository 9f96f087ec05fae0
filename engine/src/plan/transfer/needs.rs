//! What code needs of its module's variables, and how another module can have the same.

use ruff_python_ast::name::Name;
use ruff_text_size::TextRange;

use super::accesses::unbound_submodule;
use super::definition::is_plain_import;
use super::spec::Transfer;
use crate::db::File;
use crate::facts::{GlobalUse, When, is_typing_only};
use crate::index::{Binding, Bound, ImportForm, ImportId, Index, Kind, NodeId, ScopeId};
use crate::names::{Names, Symbol, is_aliased, is_named_in_code};
use crate::pack::path;
use crate::plan::extras::Edited;
use crate::plan::job::Spec;
use crate::plan::rework::{Section, Wanted, serving};
use crate::plan::spelling::{Residence, Speller};
use crate::workspace::{Module, paths};

/// What a variable holds: each definition with its name there, or a module. Empty for a builtin.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(in crate::plan) struct Identity(Vec<(Symbol, Name)>);

impl Identity {
    pub(in crate::plan) fn of(names: &Names, file: File, name: &str) -> Self {
        let index = names.index(file);
        let named = |symbol: Symbol, name: &str| match symbol {
            Symbol::In(it)
                if let Some(text) = type_variable(names.for_scope(it), it.scope, name)
                    && !is_named_in_code(names.db, "__parameters__") =>
            {
                (Symbol::Unresolved(text.replace('\'', "\"").into()), Name::new(name))
            }
            Symbol::In(it) => {
                let module = names.layout.module_of(names.db, it.file);
                (Symbol::In(module.0.scope(it.scope)), Name::new(name))
            }
            other => (other, Name::empty()),
        };
        let mut all: Vec<_> =
            names.global(file, name).into_iter().map(|it| named(it, name)).collect();
        for binding in index.bindings_named(ScopeId::MODULE, name) {
            if let Bound::Import(import) = binding.bound
                && is_aliased(index, import)
            {
                let member = if let ImportForm::Member(it) = index[import].form {
                    index.name_of(it)
                } else {
                    None
                };
                all.extend(
                    names
                        .imported(file, import)
                        .into_iter()
                        .map(|it| named(it, member.unwrap_or_default())),
                );
            }
        }
        Self(all)
    }

    pub(in crate::plan) fn is_builtin(&self) -> bool {
        self.0.is_empty()
    }

    pub(in crate::plan) fn is_like(&self, other: &Self) -> bool {
        self == other || self.0.iter().any(|it| other.0.contains(it))
    }
}

/// The definition of `name`, if it is a type variable that any with the same text can stand for.
fn type_variable<'a>(index: &'a Index, scope: ScopeId, name: &str) -> Option<&'a str> {
    let [Binding { bound: Bound::Value(call), .. }] = index.bindings_named(scope, name) else {
        return None;
    };
    let is_constant = |&it: &NodeId| match index[it].kind {
        Kind::Keyword { value, .. } => matches!(index[value].kind, Kind::Bool(_)),
        kind => matches!(kind, Kind::Str { .. }),
    };
    let is_one = matches!(index.callee_name(*call), Some("TypeVar" | "ParamSpec" | "TypeVarTuple"));
    (is_one && index.arguments(*call).iter().all(is_constant))
        .then(|| index.text(index[*call].range))
}

/// How a module gets a variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Supply {
    /// It is a builtin, or nothing binds it.
    Nothing,
    /// From the workspace's module at this stem, where it has the same name.
    Module(String),
    /// By the like of these imports.
    Imports(Vec<Wanted>),
}

/// A variable that the code of `file` needs.
#[derive(Clone, Debug)]
pub(super) struct Need {
    pub(super) file: File,
    pub(super) node: NodeId,
    /// Its name afterwards.
    pub(super) name: Name,
    pub(super) identity: Identity,
    pub(super) when: When,
    pub(super) supply: Supply,
    /// What that name takes the place of, if the code has spelled it otherwise.
    pub(super) respelled: Option<TextRange>,
}

/// Code of one file on its way to one module.
pub(super) struct Journey<'a, 'db> {
    pub(super) names: &'a Names<'db>,
    pub(super) spec: &'a Spec,
    pub(super) file: File,
    pub(super) edited: &'a Edited<'a>,
    pub(super) to: &'a Residence,
    /// Whether the module there has relative imports, if it has a style.
    pub(super) is_relative: Option<bool>,
}

impl Journey<'_, '_> {
    pub(super) fn need(&self, it: &GlobalUse) -> Need {
        let (names, db, index) = (self.names, self.names.db, self.edited.index);
        let (module, old) =
            (names.layout.module_of(db, self.file), index.name_of(it.node).unwrap_or_default());
        let edited = self.edited.text(it.range);
        let name = if edited == index.text(it.range) { old } else { path::top(&edited) };
        let bindings = index.bindings_named(ScopeId::MODULE, old);
        let is_for_typing = is_typing_only(db, self.file, old);
        let mut need = Need {
            file: self.file,
            node: it.node,
            name: name.into(),
            identity: Identity::of(names, self.file, old),
            when: if is_for_typing { When::Typing } else { it.when },
            supply: Supply::Nothing,
            respelled: None,
        };
        need.supply = match self.spec.transfer(module, old) {
            Some(transfer) => return self.of_transfer(need, transfer, it.range),
            None if is_plain_import(db, self.file, old) => {
                if let Some(direct) = self.directly(&need) {
                    return direct;
                }
                let copies = serving(index, it.node).into_iter().map(|it| self.copy_of(it));
                let all = copies.chain(self.submodule_of(it.node));
                Supply::Imports(all.map(|it| Wanted { is_for_typing, ..it }).collect())
            }
            None if !bindings.is_empty() => Supply::Module(module.stem(db).to_owned()),
            None => match self.star_giving(old) {
                Some((_, giver)) if let Some(transfer) = self.spec.transfer(giver, old) => {
                    return self.of_transfer(need, transfer, it.range);
                }
                Some((star, _)) => {
                    Supply::Imports(vec![Wanted { entry: name.to_owned(), ..self.copy_of(star) }])
                }
                None if names.implicit_submodule(self.file, old).is_some() => {
                    Supply::Module(module.stem(db).to_owned())
                }
                None => Supply::Nothing,
            },
        };
        need
    }

    fn of_transfer(&self, need: Need, transfer: &Transfer, range: TextRange) -> Need {
        let identity = Identity::of(self.names, transfer.source.0, &transfer.name);
        let supply = Supply::Module(transfer.home.stem().to_owned());
        Need { name: transfer.new.clone(), identity, supply, respelled: Some(range), ..need }
    }

    /// The need for the variable itself, where the code goes through an alias or a module to one
    /// that moves, or to one of the module that it enters.
    fn directly(&self, need: &Need) -> Option<Need> {
        let (names, index) = (self.names, self.edited.index);
        let by_import = serving(index, need.node).into_iter().find_map(|it| {
            let ImportForm::Member(member) = index[it].form else { return None };
            Some((names.import_source(self.file, it)?, index.name_of(member)?, need.node))
        });
        let attributes = index.attributes_on(need.node).filter_map(|it| {
            Some((
                names.module_denoted(self.file.node(index.receiver(it)?))?,
                index.name_of(it)?,
                it,
            ))
        });
        by_import.into_iter().chain(attributes).find_map(|(module, name, node)| {
            let (need, range) = (need.clone(), index[node].range);
            if let Some(transfer) = self.spec.transfer(module, name) {
                return Some(self.of_transfer(need, transfer, range));
            }
            let is_there = names.in_workspace(module.0)
                && module.stem(names.db) == self.to.stem
                && !module.is_namespace(names.db)
                && names.index(module.0).declares(ScopeId::MODULE, name);
            let final_name = if node == need.node {
                name.into()
            } else {
                self.edited.text(index[node].focus()).into()
            };
            is_there.then(|| Need {
                name: final_name,
                identity: Identity::of(names, module.0, name),
                supply: Supply::Module(self.to.stem.clone()),
                respelled: Some(range),
                ..need
            })
        })
    }

    /// The last star import that gives `name`, and its module.
    fn star_giving(&self, name: &str) -> Option<(ImportId, Module)> {
        let gives = |(_, module): &(ImportId, Module)| {
            self.names.star_exports(*module, name) && !self.names.export(module.0, name).is_empty()
        };
        self.names.star_imports(self.file).iter().copied().rfind(gives)
    }

    /// With `import a` alone, `a.b.x` counts on another import to load `a.b`.
    fn submodule_of(&self, root: NodeId) -> Option<Wanted> {
        let (names, index) = (self.names, self.edited.index);
        let is_plain =
            |it: &ImportId| index[*it].form == ImportForm::Module && index[*it].alias.is_none();
        let import = serving(index, root).into_iter().find(is_plain)?;
        let is_loaded_here = |submodule: Module| {
            index.import_ids().any(|it| {
                let mut depths = 1..=index[index[it].parts].len();
                depths.any(|depth| names.import_prefix(self.file, it, depth) == Some(submodule))
                    || names.imported(self.file, it).contains(&Symbol::Module(submodule))
            })
        };
        let counts =
            |&node: &NodeId| unbound_submodule(names, self.file, node).is_some_and(is_loaded_here);
        let beyond = index.attributes_on(root).skip(index[index[import].parts].len() - 1);
        let deepest = beyond.filter(counts).last()?;
        Some(Wanted { entry: self.edited.text(index[deepest].range), ..self.copy_of(import) })
    }

    /// The like of `id` for the module that the code enters.
    fn copy_of(&self, id: ImportId) -> Wanted {
        let (names, db, index) = (self.names, self.names.db, self.edited.index);
        let (import, mut speller) = (&index[id], Speller::like(names, self.file, id, self.to));
        speller.is_relative = self.is_relative.unwrap_or(speller.is_relative);
        let alias = import.alias.filter(|_| is_aliased(index, id));
        let alias = alias
            .map(|it| format!(" as {}", self.edited.text(index[it].range)))
            .unwrap_or_default();
        let (section, written) =
            (Section::of(names, self.file, id), names.written_path(self.file, id, usize::MAX));
        let source = names.import_source(self.file, id).filter(|it| names.in_workspace(it.0));
        let stem = source.map(|it| self.spec.final_stem(db, it)).or_else(|| {
            // A compiled module has no source to resolve to.
            let folder =
                paths::ancestors(self.file.path(db)).nth(import.level.checked_sub(1)? as usize)?;
            Some(paths::join(folder, &written.trim_start_matches('.').replace('.', "/")))
        });
        let member = match import.form {
            ImportForm::Module => {
                let path = stem.map_or(written, |it| speller.absolute(&it));
                return Wanted { is_for_typing: false, section, path: None, entry: path + &alias };
            }
            ImportForm::Member(member) => Some(member),
            ImportForm::Star => None,
        };
        let submodule = member.and_then(|it| names.submodule(source?, index.name_of(it)?));
        if let Some(moved) = submodule.filter(|it| self.spec.relocation(*it).is_some()) {
            let stem = self.spec.final_stem(db, moved);
            return Wanted::own(speller.package(&stem), format!("{}{alias}", paths::name(&stem)));
        }
        let entry = member.map_or("*".to_owned(), |it| self.edited.text(index[it].range)) + &alias;
        match stem {
            Some(stem) => Wanted::own(Some(speller.path(&stem)), entry),
            None => Wanted { is_for_typing: false, section, path: Some(written), entry },
        }
    }
}
