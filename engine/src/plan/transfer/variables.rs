//! Whether a module can take a new variable, with each name meaning what it did.

use ruff_python_ast::name::Name;
use rustc_hash::FxHashMap;

use super::Context;
use super::accesses::{reads, stars_of};
use super::needs::Identity;
use super::spec::Cargo;
use crate::db::File;
use crate::facts::global_uses;
use crate::index::{Binding, ScopeId};
use crate::plan::extras::Edited;
use crate::report::{Refusal, RefusalCode};
use crate::scan::normalize;

pub(super) fn clash(what: String) -> Refusal {
    Refusal::new(
        RefusalCode::Collision,
        format!("{what}; rename one of them first, or choose another destination"),
    )
}

fn capture(what: String) -> Refusal {
    Refusal { code: RefusalCode::Capture, ..clash(what) }
}

/// Refuses if a star import of `file` would hide another file's own `name`.
pub(super) fn check_stars(
    cx: &Context,
    file: File,
    name: &str,
    identity: &Identity,
    what: &str,
) -> Result<(), Refusal> {
    for (user, star) in stars_of(cx.names, cx.names.layout.module_of(cx.names.db, file)) {
        let index = cx.names.index(user);
        let is_later = |it: &Binding| it.reach.start() > index[star].reach.start();
        let known = Identity::of(cx.names, user, name);
        let is_in_use = reads(cx.names, user, name) || !known.is_builtin();
        if is_in_use
            && !known.is_like(identity)
            && !index.bindings_named(ScopeId::MODULE, name).iter().any(is_later)
        {
            return Err(capture(format!(
                "the star import at {} would put {what} in the place of that file's `{name}`",
                cx.place(user, index[star].statement)
            )));
        }
    }
    Ok(())
}

/// The variables that stay in a file, by the names that they have afterwards.
pub(super) struct Variables<'db> {
    pub(super) file: Option<File>,
    pub(super) bindings: FxHashMap<Name, Vec<&'db Binding>>,
}

impl<'db> Variables<'db> {
    pub(super) fn of(cx: &Context<'_, 'db>, file: Option<File>) -> Self {
        let mut bindings: FxHashMap<Name, Vec<_>> = FxHashMap::default();
        if let Some(file) = file {
            let (db, index) = (cx.names.db, cx.names.index(file));
            let (edited, cargo) = (Edited::new(db, cx.plan, file), Cargo::of(db, cx.spec, file));
            for binding in index.bindings_in(ScopeId::MODULE) {
                let range = index[binding.node].range;
                if cargo.home_at(range.start()).is_none() {
                    bindings.entry(normalize(&edited.text(range))).or_default().push(binding);
                }
            }
        }
        Self { file, bindings }
    }

    pub(super) fn binds(&self, name: &str) -> bool {
        self.bindings.contains_key(name)
    }

    /// Refuses unless `name` is free, or has this `identity` already. A copy has none.
    pub(super) fn admit(
        &self,
        cx: &Context,
        name: &str,
        identity: Option<&Identity>,
        what: &str,
    ) -> Result<(), Refusal> {
        let Some(file) = self.file else { return Ok(()) };
        let (db, index) = (cx.names.db, cx.names.index(file));
        let is_other =
            |old: &str| identity.is_none_or(|it| !it.is_like(&Identity::of(cx.names, file, old)));
        if let Some(binding) = self.bindings.get(name).map(|it| it[0]) {
            let place = cx.place(file, index[binding.node].range);
            return match is_other(&index[binding.name]) {
                true if identity.is_some_and(Identity::is_builtin) => {
                    Err(capture(format!("{what} would be the one that is bound at {place}")))
                }
                true => {
                    Err(clash(format!("{what} would meet the `{name}` that is bound at {place}")))
                }
                false => Ok(()),
            };
        }
        let cargo = Cargo::of(db, cx.spec, file);
        let mut uses =
            global_uses(db, file).iter().filter(|it| index.name_of(it.node) == Some(name));
        let has_left = index.declares(ScopeId::MODULE, name);
        let is_starred = !has_left && !Identity::of(cx.names, file, name).is_builtin();
        let hidden = uses.find(|it| !has_left && cargo.home_at(it.range.start()).is_none());
        match hidden {
            Some(it) if is_other(name) => {
                Err(capture(format!("`{name}` at {} would mean {what}", cx.place(file, it.range))))
            }
            None if is_starred && is_other(name) => Err(capture(format!(
                "{what} would meet the `{name}` that a star import gives {}",
                file.path(db)
            ))),
            _ => Ok(()),
        }
    }
}
