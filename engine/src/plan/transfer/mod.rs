//! Definitions that move to another module, and functions that are copied.
//!
//! The files' own plans make the users follow, and make any renames inside the moved code. [`carry`]
//! then cuts that code out with those edits, and gives each module the imports that it needs.

mod accesses;
mod copy;
mod deferral;
mod definition;
mod dependencies;
mod effects;
mod hazards;
mod landing;
mod mentions;
mod needs;
mod order;
mod routes;
mod spec;
mod users;

use indexmap::IndexMap;
use ruff_text_size::TextRange;

pub(super) use accesses::stars_of;
pub(super) use copy::{check as check_copy, has_landed as is_copied};
pub(super) use deferral::way_back;
pub(super) use dependencies::taken_along;
pub(super) use landing::end_of_code;
pub(super) use needs::Identity;
pub(super) use order::{advice, lost_effects};
pub(super) use routes::is_taken_from;
pub(super) use spec::{Cargo, Home, Transfer, check_together, files_of, resolve};

use super::extras::{Edited, Extras};
use super::file::Block;
use super::job::Job;
use super::rework::{Insertion, Wanted, header, lines};
use crate::db::{Db, File};
use crate::facts::{When, global_uses, uses_within};
use crate::index::ScopeId;
use crate::names::{Names, is_named_in_code};
use crate::report::{Plan, Refusal, WarningCode};
use crate::workspace::{Module, paths};
use deferral::WayBack;
use landing::{Context, Landing, Piece};
use needs::{Journey, Need, Supply};
use spec::is_stub_file;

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
    fn imports(&self, from: &str, to: &str, seen: &mut Vec<String>) -> bool {
        seen.push(from.to_owned());
        let own = self.0.values().filter(|it| !it.is_stub && it.home.stem() == from);
        own.flat_map(|it| &it.needs).filter(|it| it.when > When::Typing).any(|need| {
            matches!(&need.supply, Supply::Module(next) if next == to || (!seen.contains(next) && self.imports(next, to, seen)))
        })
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
        import_back(cx, (file, &cargo, &edited), &mut landings, extras)?;
        hazards::check(cx, file, &cargo, extras);
    }
    for transfer in spec.transfers.iter().filter(|it| it.copy.is_some()) {
        for file in files_of(db, transfer.source) {
            for &lines in transfer.lines(db, file) {
                load(cx, (file, lines), transfer, &mut landings, extras)?;
            }
        }
        copy::warn(names, transfer, extras);
    }
    for source in spec.sources() {
        keep_running(cx, source, &mut landings);
    }
    let may_defer = !spec.transfers.is_empty() && !is_named_in_code(db, "get_type_hints");
    let stems: Vec<_> = landings.0.values().map(|it| it.home.stem().to_owned()).collect();
    for (position, own) in stems.iter().enumerate().filter(|_| may_defer) {
        let needs_back = |other: &&String| {
            landings.imports(other, own, &mut Vec::new())
                || !landings.imports(own, other, &mut Vec::new())
                    && landings.0.values().any(|it| {
                        it.home.stem() == *other
                            && it.needs.iter().any(|it| it.supply == Supply::Module(own.clone()))
                    })
        };
        let found: Vec<_> = stems.iter().filter(needs_back).cloned().collect();
        landings.0[position].deferred.extend(found);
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
    hazards::check_arrival(cx, (file, lines), transfer, &needs, extras);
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
    Err(Refusal::new(crate::RefusalCode::Capture, message))
}

/// Lets the code that stays in `file` reach what leaves it.
fn import_back<'s>(
    cx: &Context<'s, '_>,
    (file, cargo, edited): (File, &Cargo<'s>, &Edited),
    landings: &mut Landings<'s>,
    extras: &mut Extras,
) -> Result<(), Refusal> {
    let (names, db, index) = (cx.names, cx.names.db, edited.index);
    let (module, is_stub) = (names.layout.module_of(db, file), is_stub_file(db, file));
    let own = Home::of(db, module);
    let journey =
        Journey { names, spec: cx.spec, file, edited, to: &own.residence, is_relative: None };
    let late = cx
        .spec
        .departing()
        .filter(|it| it.source == module && it.way_back == WayBack::FurtherDown && !is_stub);
    for home in late.map(|it| &it.home).collect::<indexmap::IndexSet<_>>() {
        let at = deferral::further_down(names, cx.spec, (module, home));
        landings.at(names, &own, false).late.insert(home.stem().to_owned(), (at, Vec::new()));
        // The new module may be imported first, and must then have its definitions before it asks.
        let there = landings.at(names, home, false);
        let is_early = |it: &needs::Need| {
            let mut uses = global_uses(db, it.file).iter();
            it.supply == Supply::Module(own.stem().to_owned())
                && uses.any(|own| own.node == it.node && deferral::is_early(db, it.file, own))
        };
        if !there.needs.iter().any(is_early) {
            there.late.insert(own.stem().to_owned(), (None, Vec::new()));
        }
    }
    let landing = landings.at(names, &own, is_stub);
    let mut local: IndexMap<TextRange, Vec<Wanted>> = IndexMap::new();
    for it in global_uses(db, file).iter().filter(|it| cargo.home_at(it.range.start()).is_none()) {
        let Some(transfer) = index.name_of(it.node).and_then(|it| cx.spec.transfer(module, it))
        else {
            continue;
        };
        let (mut need, is_deferred) = (journey.need(it), transfer.way_back == WayBack::InFunctions);
        if let Some(first) = is_deferred.then(|| deferral::importer(db, file, it)).flatten() {
            let path = landing.speller(names, file).path(transfer.home.stem());
            local
                .entry(first.range)
                .or_default()
                .push(Wanted::own(Some(path), transfer.new.as_str()));
            continue;
        }
        if is_deferred && !is_stub {
            landing.deferred.push(transfer.home.stem().to_owned());
        }
        if transfer.is_qualified() && !is_stub {
            let (speller, stem) = (landing.speller(names, file), transfer.home.stem());
            let is_rival = |leaf: &str| {
                cx.spec
                    .departing()
                    .any(|it| it.home.stem() != stem && paths::name(it.home.stem()) == leaf)
            };
            let Some((holder, wanted)) =
                users::spell_module(names, file, (&speller, stem), false, is_rival)
            else {
                return Err(spec::unsupported(format!(
                    "{} has the name of `{}` for something else, and needs it beside a shim",
                    file.path(db),
                    speller.absolute(stem)
                )));
            };
            extras.rework(file).replaced.push((it.range, format!("{holder}.{}", transfer.new)));
            extras.rework(file).retained.push(crate::pack::path::top(&holder).into());
            if users::import_of(index, &wanted, it.range).is_none() {
                landing.want(transfer.home.stem(), Wanted { is_for_typing: is_deferred, ..wanted });
            }
            continue;
        }
        need.respelled = None;
        landing.needs.push(need);
    }
    for (first, mut wanted) in local {
        wanted.sort();
        wanted.dedup();
        let text =
            header::sections(&wanted.iter().collect::<Vec<_>>(), lines::margin(index, first));
        let at = lines::with_comments(index, first).start();
        extras.rework(file).insertions.push(Insertion { at, text, gaps: (0, 1) });
    }
    let moved = cx.spec.departing().filter(|it| it.source == module);
    for transfer in moved.clone().filter(|it| it.way_back != WayBack::AtTheHead && !is_stub) {
        let at = index
            .definition(ScopeId::MODULE, &transfer.name)
            .map(|it| index[it].range)
            .unwrap_or_default();
        let (name, old, new) =
            (&transfer.new, module.name(db), names.layout.dotted(transfer.home.stem()));
        let why = format!(
            "`{new}` will import `{old}`, which therefore cannot import `{name}` at its head; to avoid that, {}",
            order::advice(names, cx.spec)
        );
        extras.warn(db, (file, at), WarningCode::LateImport, why);
    }
    extras.rework(file).unlisted.extend(moved.map(|it| it.name.clone()));
    Ok(())
}

/// Lets `source` go on importing code that registers itself, where that makes no cycle.
fn keep_running<'s>(cx: &Context<'s, '_>, source: Module, landings: &mut Landings<'s>) {
    let (names, db) = (cx.names, cx.names.db);
    let own = Home::of(db, source);
    for transfer in order::registering(cx.names, cx.spec, source) {
        let stem = transfer.home.stem();
        if landings.imports(stem, own.stem(), &mut Vec::new())
            || landings.imports(own.stem(), stem, &mut Vec::new())
        {
            continue;
        }
        let landing = landings.at(names, &own, false);
        let speller = landing.speller(names, source.0);
        let (path, name) = match transfer.is_qualified() {
            true => (speller.package(stem), paths::name(stem)),
            false => (Some(speller.path(stem)), transfer.new.as_str()),
        };
        landing.wanted.push(Wanted::own(path, format!("{name} as {name}")));
    }
}
