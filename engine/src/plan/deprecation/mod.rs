//! `--deprecate`: the code that keeps an old name working for callers outside the workspace.

mod aliases;
mod deliberate;
mod globals;
mod keywords;
mod members;
mod modules;
mod shims;

use indexmap::IndexMap;
use ruff_text_size::TextRange;

pub(super) use aliases::{forwards, stands_in};
pub(super) use deliberate::{deliberate, hold_offers};

use super::extras::{Edited, Extras};
use super::file::Block;
use super::job::{Rename, Spec};
use super::transfer::Cargo;
use crate::db::{Db, File};
use crate::family::family;
use crate::index::ScopeKind;
use crate::names::{Names, ScopeRef, Symbol};
use crate::report::{Plan, Refusal, RefusalCode, WarningCode};
use crate::workspace::paths;
use shims::Shims;

/// What of an old name no shim keeps.
type Unkept = &'static str;

const RULE: &str = "deprecation";

struct Shimming<'a, 'db> {
    names: &'a Names<'db>,
    spec: &'a Spec,
    plan: &'a Plan,
    extras: &'a mut Extras,
    files: IndexMap<File, Shims<'a, 'db>>,
}

impl<'a, 'db> Shimming<'a, 'db> {
    fn of(&mut self, file: File) -> &mut Shims<'a, 'db> {
        self.files.entry(file).or_insert_with(|| Shims::new(self.names, file))
    }

    /// Says what the shim for `name` of `owner` does not do.
    fn warn(&mut self, owner: ScopeRef, name: &str, why: String) {
        let at = self.names.index(owner.file).defined_at(owner.scope, name);
        self.extras.warn(self.names.db, (owner.file, at), WarningCode::PublicApi, why);
    }
}

pub(super) fn leave_shims(
    db: &dyn Db,
    spec: &Spec,
    plan: &Plan,
    extras: &mut Extras,
) -> Result<(), Refusal> {
    let names = &Names::new(db, &spec.former);
    let mut all = Shimming { names, spec, plan, extras, files: IndexMap::new() };
    for rename in spec.renames.iter().filter(|it| it.keeping.deprecate) {
        if let Some(moved) = &rename.relocation {
            all.module(moved);
            continue;
        }
        // A test's own overrides have no callers outside.
        let is_offered = |it: &ScopeRef| {
            let is_seed = rename.seeds.contains(&Symbol::In(*it));
            names.in_workspace(it.file) && (is_seed || !paths::is_test(it.file.path(db)))
        };
        for owner in family(db, spec.subject(db, rename)).scopes().filter(is_offered) {
            let (index, name) = (names.index(owner.file), &rename.name);
            let Some(at) = index.definition(owner.scope, name).map(|it| index[it].focus()) else {
                continue;
            };
            let takes_its_name = |it: &Rename| {
                it.new == *name
                    && it.name != *name
                    && family(db, spec.subject(db, it)).has_scope(owner)
            };
            if spec.renames.iter().any(takes_its_name) {
                let message = format!(
                    "the request gives `{name}` to something else, so no shim can have that name"
                );
                return Err(Refusal::new(RefusalCode::Collision, message));
            }
            let is_moving = Cargo::of(db, spec, owner.file).home_at(at.start()).is_some();
            let module = names.layout.module_of(db, owner.file);
            let kept = match index[owner.scope].kind {
                ScopeKind::Module
                    if *name == rename.new
                        && !spec.transfer(module, name).is_some_and(|it| it.deprecate) =>
                {
                    Ok(())
                }
                ScopeKind::Module => all.global(rename, owner.file),
                _ if is_moving => {
                    Err("this gets no shim, since its code moves; deprecate it in a run of its own")
                }
                ScopeKind::Class => all.member(rename, owner),
                _ => all.keyword(rename, owner),
            };
            if let Err(why) = kept {
                all.extras.block(owner.file, Block::new(TextRange::empty(at.start()), RULE, why));
            }
        }
    }
    for (file, mut shims) in all.files {
        let members = shims
            .finish_hooks()
            .and(shims.finish_keywords(&Edited::new(db, plan, file), all.extras));
        if members.and(shims.finish(all.extras)).is_none() {
            let why = "a shim belongs in this file's `__getattr__` or `__init_subclass__`, which has no plain block to take it";
            all.extras.block(file, Block::new(TextRange::default(), RULE, why));
        }
    }
    Ok(())
}
