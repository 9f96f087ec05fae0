//! Definitions that move to another module, and functions that are copied.
//!
//! The files' own plans make the users follow, and make any renames inside the moved code. [`carry`]
//! then cuts that code out with those edits, and gives each module the imports that it needs.

mod accesses;
mod arrival;
mod company;
mod copy;
mod deferral;
mod definition;
mod dependencies;
mod early_reads;
mod effects;
mod hazards;
mod landing;
mod meaning;
mod mentions;
mod needs;
mod order;
mod placement;
mod routes;
mod spec;
mod staying;
mod users;
mod variables;

use indexmap::{IndexMap, IndexSet};
use ruff_text_size::TextRange;

pub(super) use accesses::{is_taken_by_code, stars_of};
pub(super) use arrival::stringified;
pub(super) use company::{brought_along, newly_run, unloaded};
pub(super) use copy::{check as check_copy, has_landed as is_copied};
pub(super) use deferral::way_back;
pub(super) use dependencies::taken_along;
pub(super) use hazards::RULE as MOVED_CODE;
pub(super) use needs::Identity;
pub(super) use order::{advice, lost_effects};
pub(super) use placement::end_of_code;
pub(super) use routes::is_taken_from;
pub(super) use spec::{Cargo, Home, Transfer, check_together, files_of, resolve};

use super::extras::{Edited, Extras};
use super::file::Block;
use super::job::{Job, Spec};
use super::rework::lines;
use crate::db::{Db, File};
use crate::facts::{When, global_uses, uses_within};
use crate::index::ScopeId;
use crate::names::{Names, is_named_in_code};
use crate::report::{Plan, Refusal, RefusalCode, WarningCode};
use crate::workspace::Locator;
use landing::{Landing, Piece};
use needs::{Journey, Need, Supply};
use spec::is_stub_file;

struct Context<'a, 'db> {
    names: &'a Names<'db>,
    job: Job<'db>,
    spec: &'a Spec,
    plan: &'a Plan,
}

impl Context<'_, '_> {
    fn place(&self, file: File, range: TextRange) -> String {
        Locator::new(file.path(self.names.db), &self.names.index(file).source)
            .locate(range)
            .to_string()
    }
}

/// The files that the transfers concern although they may not spell a moved name.
pub(super) fn concerned<'db>(db: &'db dyn Db, job: Job<'db>) -> Vec<File> {
    let spec = job.spec(db);
    let names = &Names::new(db, &spec.former);
    let routes = routes::routes(db, job).iter();
    let takers = routes.flat_map(|it| accesses::takers(names, it.source, &it.name)).map(|it| it.0);
    let stars = spec.sources().into_iter().flat_map(|it| stars_of(names, it)).map(|it| it.0);
    takers.chain(stars).collect()
}

#[derive(Default)]
struct Landings<'s>(IndexMap<String, Landing<'s>>);

impl<'s> Landings<'s> {
    fn at(&mut self, names: &Names, home: &Home, is_stub: bool) -> &mut Landing<'s> {
        self.0
            .entry(home.path(is_stub))
            .or_insert_with(|| Landing::new(names, home.clone(), is_stub))
    }

    /// Whether the module at `from` will import the one at `to` for the sake of the transfers.
    fn imports(&self, from: &str, to: &str) -> bool {
        let (mut reached, mut done) = (IndexSet::from([from]), 0);
        while let Some(&stem) = reached.get_index(done) {
            done += 1;
            let own = self.0.values().filter(|it| !it.is_stub && it.home.stem() == stem);
            for need in own.flat_map(|it| &it.needs).filter(|it| it.when > When::Typing) {
                match &need.supply {
                    Supply::Module(next) if next == to => return true,
                    Supply::Module(next) => _ = reached.insert(next),
                    _ => {}
                }
            }
        }
        false
    }

    /// Where annotations alone would close a cycle, lets their imports be for type checkers.
    fn defer_annotations(&mut self) {
        let stems: Vec<_> = self.0.values().map(|it| it.home.stem().to_owned()).collect();
        for (position, own) in stems.iter().enumerate() {
            let supply = Supply::Module(own.clone());
            let names_it = |other: &str| {
                let theirs = self.0.values().filter(|it| it.home.stem() == other);
                theirs.flat_map(|it| &it.needs).any(|it| it.supply == supply)
            };
            let leads_back = |other: &&String| {
                self.imports(other, own) || (!self.imports(own, other) && names_it(other))
            };
            let found: Vec<_> = stems.iter().filter(leads_back).cloned().collect();
            self.0[position].deferred.extend(found);
        }
    }
}

/// Adds to `extras` the cutting and writing of the definitions, given the `plan` of their users.
pub(super) fn carry<'db>(
    db: &'db dyn Db,
    job: Job<'db>,
    plan: &Plan,
    extras: &mut Extras,
) -> Result<(), Refusal> {
    let spec = job.spec(db);
    let names = &Names::new(db, &spec.former);
    let (cx, mut landings) = (&Context { names, job, spec, plan }, Landings::default());
    for file in order::sources_in_order(names, spec).into_iter().flat_map(|it| files_of(db, it)) {
        let (cargo, edited) = (Cargo::of(db, spec, file), Edited::new(db, plan, file));
        for &(lines, transfer) in &cargo.0 {
            extras.rework(file).removals.push(lines);
            load(cx, (file, lines), transfer, &mut landings, extras)?;
        }
        staying::import_back(cx, (file, &cargo, &edited), &mut landings, extras)?;
        hazards::check(cx, file, &cargo, extras);
    }
    for transfer in spec.transfers.iter().filter(|it| it.copy.is_some()) {
        for file in files_of(db, transfer.source) {
            for &lines in transfer.lines(db, file) {
                load(cx, (file, lines), transfer, &mut landings, extras)?;
            }
        }
        copy::block(names, transfer, extras);
        copy::warn(names, transfer, extras);
    }
    for source in spec.sources() {
        staying::keep_running(cx, source, &mut landings);
    }
    if !spec.transfers.is_empty() && !is_named_in_code(db, "get_type_hints") {
        landings.defer_annotations();
    }
    let mut landings =
        landings.0.into_values().filter(|it| it.file.is_some() || !it.pieces.is_empty());
    landings.try_for_each(|it| it.settle(cx, extras))
}

/// Hands `lines` of `file` to the module that they go to.
fn load<'s>(
    cx: &Context<'s, '_>,
    (file, lines): (File, TextRange),
    transfer: &'s Transfer,
    landings: &mut Landings<'s>,
    extras: &mut Extras,
) -> Result<(), Refusal> {
    let (names, db, home) = (cx.names, cx.names.db, &transfer.home);
    let (is_stub, index) = (is_stub_file(db, file), names.index(file));
    let name =
        index.definition(ScopeId::MODULE, &transfer.name).map_or(lines, |it| index[it].range);
    let dotted = names.layout.dotted(home.stem());
    if is_stub && home.module.is_some() && home.file(db, true).is_none() {
        let why = format!("`{dotted}` has no stub, so this declaration would be lost");
        extras.block(file, Block::new(TextRange::empty(name.start()), "moved_code", why));
        return Ok(());
    }
    let is_undeclared = files_of(db, transfer.source)
        .all(|it| !is_stub_file(db, it) || transfer.lines(db, it).is_empty());
    if is_undeclared && home.file(db, true).is_some() {
        let why = format!("the stub of `{dotted}` will not declare `{}`", transfer.new);
        extras.warn(db, (file, name), WarningCode::PublicApi, why);
    }
    let (mut edited, landing) = (Edited::new(db, cx.plan, file), landings.at(names, home, is_stub));
    let is_relative = landing.prefers_relative(names);
    let journey =
        Journey { names, spec: cx.spec, file, edited: &edited, to: &home.residence, is_relative };
    let uses = uses_within(global_uses(db, file), lines).iter();
    let needs: Vec<_> = uses
        .map(|it| copy::substituted(names, transfer, file, it).unwrap_or_else(|| journey.need(it)))
        .collect();
    arrival::check(cx, (file, lines), transfer, &needs, extras);
    for need in &needs {
        if let Some(range) = need.respelled.filter(|it| edited.text(*it) != need.name) {
            require_visible(cx, need)?;
            edited.replace(range, &need.name);
        }
    }
    let defining =
        index.bindings_named(ScopeId::MODULE, &transfer.name).iter().map(|it| index[it.node].range);
    defining.filter(|_| transfer.copy.is_some()).for_each(|it| edited.replace(it, &transfer.new));
    let text = lines::normalized(&edited.text(lines));
    landing.pieces.push(Piece { file, lines, text, transfer });
    landing.needs.extend(needs.iter().cloned());
    let own = Supply::Module(transfer.source.stem(db).to_owned());
    let shared = needs.iter().filter(|it| it.supply == own && transfer.copy.is_none());
    shared.for_each(|it| {
        extras.rework(file).handed_on.extend(index.name_of(it.node).map(Into::into))
    });
    Ok(())
}

/// Refuses if a local variable would hide the name that `need` is now spelled by.
fn require_visible(cx: &Context, need: &Need) -> Result<(), Refusal> {
    let index = cx.names.index(need.file);
    let scope = index.name_id(&need.name).map(|it| index.lookup(index[need.node].scope, it));
    if scope.is_none_or(|it| it == ScopeId::MODULE) {
        return Ok(());
    }
    let place = cx.place(need.file, index[need.node].range);
    let message = format!(
        "{place} would become `{}`, which is a local variable there; rename that first",
        need.name
    );
    Err(Refusal::new(RefusalCode::Capture, message))
}
