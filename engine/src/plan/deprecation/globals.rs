//! Shims for a module's functions, classes and variables.
//!
//! A plain function gets a wrapper, which warns at each call. All else must stay the same object,
//! so the module's `__getattr__` hands it out.

use ruff_text_size::{TextRange, TextSize};

use super::shims::{counts_frames, warning, wrapper};
use super::{Shimming, Unkept};
use crate::db::{File, Place};
use crate::index::{Binding, Bound, Ctx, Kind, NodeId, Scope, ScopeId, Store};
use crate::names::{Names, Symbol};
use crate::plan::job::Rename;
use crate::plan::rework::{Wanted, exports, lines};
use crate::plan::spelling::{Speller, prefers_relative};
use crate::plan::transfer::{Home, Transfer, end_of_code, is_taken_by_code, stars_of};
use crate::scan::{Among, files_with};
use crate::workspace::{Module, paths};

/// The function `name`, if a wrapper can stand in for it: it has no attributes of its own.
fn plain_function<'db>(names: &Names<'db>, file: File, name: &str) -> Option<&'db Scope> {
    let index = names.index(file);
    let is_bare = |&it: &_| {
        matches!(index.callee_name(it), Some("overload" | "contextmanager" | "asynccontextmanager"))
    };
    let is_given_one =
        |it: &Store| index.receiver(it.target).and_then(|it| index.name_of(it)) == Some(name);
    let plain = |it: &Binding| match it.bound {
        Bound::Function(it)
            if index[index[it].decorators].iter().all(is_bare) && !counts_frames(index, it) =>
        {
            Some(&index[it])
        }
        _ => None,
    };
    let all: Vec<_> =
        index.bindings_named(ScopeId::MODULE, name).iter().map(plain).collect::<Option<_>>()?;
    all.last().copied().filter(|_| !index.stores().iter().any(is_given_one))
}

/// The other files through which outside code can be expected to get `name` of `file`.
fn relays(names: &Names, file: File, name: &str) -> Vec<File> {
    let (db, origin) = (names.db, Symbol::In(file.scope(ScopeId::MODULE)));
    let packages = paths::ancestors(file.path(db)).filter(|it| names.layout.is_package(it));
    let packages =
        packages.filter_map(|it| Some(names.layout.module_at(db, Place::Workspace, it)?.0));
    let all: indexmap::IndexSet<_> =
        files_with(db, name, Among::Code).iter().copied().chain(packages).collect();
    let offers = |&it: &File| {
        let index = names.index(it);
        let is_declared = |it: &Binding| matches!(it.bound, Bound::Import(import) if index[import].alias.is_some());
        Module(it).is_package(db)
            || names.lists_in_all(Module(it), name)
            || index.bindings_named(ScopeId::MODULE, name).iter().any(is_declared)
    };
    let is_code =
        |it: &File| *it != file && it.path(db).ends_with(".py") && !paths::is_test(it.path(db));
    all.into_iter()
        .filter(is_code)
        .filter(|it| names.global(*it, name).contains(&origin) && offers(it))
        .collect()
}

impl Shimming<'_, '_> {
    pub(super) fn global(&mut self, rename: &Rename, file: File) -> Result<(), Unkept> {
        let (names, db, old, new) = (self.names, self.names.db, &*rename.name, &*rename.new);
        let module = names.layout.module_of(db, file);
        let transfer = self.spec.transfer(module, old);
        let home = transfer.map_or(module.name(db), |it| names.layout.dotted(it.home.stem()));
        let function = plain_function(names, module.0, old);
        let (is_function, call) = (function.is_some(), format!("{new}("));
        let relays =
            if old != new && file == module.0 { relays(names, file, old) } else { Vec::new() };
        if !is_function
            && relays.iter().chain([&file]).any(|it| names.submodule(Module(*it), old).is_some())
        {
            return Err(
                "a submodule has the old name too, and its package would give that in place of the shim",
            );
        }
        let is_variable = |it: &Binding| matches!(it.bound, Bound::Value(_));
        if file == module.0
            && names.index(file).bindings_named(ScopeId::MODULE, old).iter().any(is_variable)
        {
            let why = format!("assigning to the deprecated `{old}` will not change `{home}.{new}`");
            self.warn(file.scope(ScopeId::MODULE), old, why);
        }
        let warn = |holder: Module, home: &str| {
            warning(
                &format!("{}.{old}", holder.name(db)),
                &format!("{home}.{new}"),
                if is_function { 1 } else { 2 },
            )
        };
        let import = transfer.map(|it| self.import_from(file, it));
        let shims = self.of(file);
        let defining = shims.defining(ScopeId::MODULE, old);
        let after = defining.map_or(end_of_code(names, file), |it| {
            lines::with_comments(shims.index, it.range).end()
        });
        match import {
            Some(import) if shims.is_stub() => {
                self.extras
                    .rework(file)
                    .wanted
                    .push(Wanted { entry: format!("{new} as {old}"), ..import });
            }
            None if shims.is_stub() => shims.insert(after, None, &format!("{old} = {new}"), (0, 0)),
            _ => {
                let body = warn(module, &home)
                    + &import.map(|it| it.statement() + "\n\n").unwrap_or_default();
                match function {
                    Some(like) => {
                        shims.insert(after, None, &wrapper(like, (old, ""), &body, &call), (2, 2))
                    }
                    None => shims.fall_back(old, &body, new),
                }
            }
        }
        self.keep_listed(file, rename, is_function);
        for relay in relays {
            let (index, holder) = (names.index(relay), Module(relay));
            let body = warn(holder, &holder.name(db));
            let import =
                index.bindings_named(ScopeId::MODULE, old).iter().find_map(|it| match it.bound {
                    Bound::Import(import) => Some(import),
                    _ => None,
                });
            match (function, import) {
                (None, _) => self.of(relay).fall_back(old, &body, new),
                (Some(like), _) if transfer.is_some_and(|it| it.home.module == Some(holder)) => {
                    let text = wrapper(like, (old, ""), &body, &call);
                    self.of(relay).insert(end_of_code(names, relay), None, &text, (2, 2));
                }
                (_, Some(import)) => {
                    let speller =
                        Speller::like(names, relay, import, &Home::of(db, holder).residence);
                    let entry = if names.lists_in_all(holder, old) {
                        old.to_owned()
                    } else {
                        format!("{old} as {old}")
                    };
                    let wanted = Wanted::own(Some(speller.path(module.stem(db))), entry);
                    self.extras.rework(relay).beside.push((import, wanted));
                }
                _ => {}
            }
            self.keep_listed(relay, rename, is_function);
        }
        Ok(())
    }

    /// The import by which `file` gets what `transfer` has taken from it.
    fn import_from(&self, file: File, transfer: &Transfer) -> Wanted {
        let (names, own) = (self.names, Home::of(self.names.db, transfer.source));
        let speller = Speller::towards(
            names,
            file,
            &own.residence,
            prefers_relative(names, file).unwrap_or_default(),
        );
        Wanted::own(Some(speller.path(transfer.home.stem())), transfer.new.as_str())
    }

    /// Leaves the old name in `__all__`, unless the workspace's own code would then warn.
    fn keep_listed(&mut self, file: File, rename: &Rename, is_function: bool) {
        let (names, db, old) = (self.names, self.names.db, &rename.name);
        let module = names.layout.module_of(db, file);
        let is_own = |(it, _): &(File, _)| !paths::is_test(it.path(db));
        let index = names.index(file);
        // It may hold the list against its own definitions, which a shim's `__getattr__` is not.
        let is_read = |&it: &NodeId| {
            matches!(index[it].kind, Kind::Name { ctx: Ctx::Load, .. })
                && index.attributes_on(it).next().is_none()
        };
        let can_list = is_function
            || !(stars_of(names, module).iter().any(is_own)
                || is_taken_by_code(names, module, "__all__")
                || index.nodes_named("__all__").iter().any(is_read));
        if names.lists_in_all(Module(file), old) && can_list && exports::literal(index).is_some() {
            let work = self.extras.rework(file);
            match *old == rename.new {
                true => work.unlisted.retain(|it| it != old),
                false => work.listed.push(old.clone()),
            }
            // Linters do not know that `__getattr__` supplies it.
            let first = index.defined_at(ScopeId::MODULE, "__all__");
            let (rest, end) = (lines::tail(index, first), first.end());
            let note = (TextRange::empty(end + TextSize::of(rest)), "  # noqa: F822".to_owned());
            if !is_function
                && file == module.0
                && !rest.contains(['#', '\\'])
                && !work.replaced.contains(&note)
            {
                work.replaced.push(note);
            }
        } else if !is_function && names.star_exports(module, old) && file == module.0 {
            let why =
                format!("`from {} import *` will not give the deprecated `{old}`", module.name(db));
            self.warn(file.scope(ScopeId::MODULE), old, why);
        }
    }
}
