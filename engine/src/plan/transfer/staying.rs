//! How the code that stays in a module reaches what leaves it.

use indexmap::{IndexMap, IndexSet};
use ruff_text_size::TextRange;

use super::deferral::{self, WayBack};
use super::landing::Landing;
use super::needs::{Journey, Need, Supply};
use super::spec::{Cargo, Home, Transfer, is_stub_file, unsupported};
use super::{Context, Landings, order, users};
use crate::db::File;
use crate::facts::{When, global_uses};
use crate::index::ScopeId;
use crate::pack::path;
use crate::plan::extras::{Edited, Extras};
use crate::plan::rework::{Insertion, Wanted, header, lines};
use crate::report::{Refusal, WarningCode};
use crate::workspace::{Module, paths};

/// Lets the code that stays in `file` reach what leaves it.
pub(super) fn import_back<'s>(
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
    if !is_stub {
        import_further_down(cx, module, landings);
    }
    let landing = landings.at(names, &own, is_stub);
    let mut seen = IndexMap::new();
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
            let home = transfer.home.stem();
            let is_seen =
                *seen.entry(home).or_insert_with(|| is_seen_by_linters(cx, file, &transfer.home));
            qualify(cx, (file, it.range), (transfer, is_seen), landing, extras)?;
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
        let at = index.defined_at(ScopeId::MODULE, &transfer.name);
        let (name, old, new) =
            (&transfer.new, module.name(db), names.layout.dotted(transfer.home.stem()));
        let why = match transfer.stays_listed() {
            true => {
                format!("code lists `{old}`, which therefore imports `{name}` where it defined it")
            }
            false => format!(
                "`{new}` will import `{old}`, which therefore cannot import `{name}` at its head; to avoid that, {}",
                order::advice(names, cx.spec)
            ),
        };
        extras.warn(db, (file, at), WarningCode::LateImport, why);
    }
    for Transfer { name, home, .. } in
        moved.clone().filter(|it| it.stays_listed() && index.declares(ScopeId::MODULE, &it.name))
    {
        let is_used = landing.needs.iter().any(|it| it.name == *name && it.when > When::Doctest);
        let is_plain = !is_stub && (is_used || names.lists_in_all(module, name));
        let entry = if is_plain { name.to_string() } else { format!("{name} as {name}") };
        landing.needs.retain(|it| it.name != *name || it.file != file);
        landing.want(
            home.stem(),
            Wanted::own(Some(landing.speller(names, file).path(home.stem())), entry),
        );
    }
    extras
        .rework(file)
        .unlisted
        .extend(moved.filter(|it| !it.stays_listed()).map(|it| it.name.clone()));
    Ok(())
}

/// Notes where `module`, and the new modules that need it, import each other late.
fn import_further_down(cx: &Context, module: Module, landings: &mut Landings) {
    let (names, db, own) = (cx.names, cx.names.db, Home::of(cx.names.db, module));
    let late = cx.spec.departing().filter(|it| {
        it.source == module && matches!(it.way_back, WayBack::FurtherDown | WayBack::InPlace)
    });
    for home in late.map(|it| &it.home).collect::<IndexSet<_>>() {
        let at = deferral::further_down(names, cx.spec, (module, home));
        landings.at(names, &own, false).late.insert(home.stem().to_owned(), (at, Vec::new()));
        // The new module may be imported first, and must then have its definitions before it asks.
        let there = landings.at(names, home, false);
        let is_early = |it: &Need| {
            let mut uses = global_uses(db, it.file).iter();
            it.supply == Supply::Module(own.stem().to_owned())
                && uses.any(|own| own.node == it.node && deferral::is_early(db, it.file, own))
        };
        if !there.needs.iter().any(is_early) {
            there.late.insert(own.stem().to_owned(), (None, Vec::new()));
        }
    }
}

/// Makes the use at `range` go through the new module, which leaves its name free for a shim.
fn qualify(
    cx: &Context,
    (file, range): (File, TextRange),
    (transfer, is_seen): (&Transfer, bool),
    landing: &mut Landing,
    extras: &mut Extras,
) -> Result<(), Refusal> {
    let (names, db, index) = (cx.names, cx.names.db, cx.names.index(file));
    let (speller, stem) = (landing.speller(names, file), transfer.home.stem());
    let is_rival = |leaf: &str| {
        cx.spec.departing().any(|it| it.home.stem() != stem && paths::name(it.home.stem()) == leaf)
    };
    let Some((holder, mut wanted)) =
        users::spell_module(names, file, (&speller, stem), false, is_rival)
    else {
        return Err(unsupported(format!(
            "{} needs `{}` beside a shim, and that module's name stands for something else",
            file.path(db),
            speller.absolute(stem)
        )));
    };
    extras.rework(file).replaced.push((range, format!("{holder}.{}", transfer.new)));
    extras.rework(file).retained.push(path::top(&holder).into());
    if users::import_of(index, &wanted, range).is_none() {
        // The redundant alias tells a linter that the import is meant.
        if wanted.path.is_some() && !is_seen {
            wanted.entry = format!("{holder} as {holder}");
        }
        landing.want(
            transfer.home.stem(),
            Wanted { is_for_typing: transfer.way_back == WayBack::InFunctions, ..wanted },
        );
    }
    Ok(())
}

/// Whether a linter sees the code that stays in `file` use anything through the module at `home`.
fn is_seen_by_linters(cx: &Context, file: File, home: &Home) -> bool {
    let (db, index) = (cx.names.db, cx.names.index(file));
    let cargo = Cargo::of(db, cx.spec, file);
    global_uses(db, file).iter().any(|it| {
        let transfer = index.name_of(it.node).and_then(|it| cx.spec.transfer(Module(file), it));
        transfer.is_some_and(|it| it.is_qualified() && it.home == *home)
            && cargo.home_at(it.range.start()).is_none()
            && !index.is_hidden_from_linters(it.node)
    })
}

/// Lets `source` go on importing code that registers itself, where that makes no cycle.
pub(super) fn keep_running<'s>(cx: &Context<'s, '_>, source: Module, landings: &mut Landings<'s>) {
    let (names, db) = (cx.names, cx.names.db);
    let own = Home::of(db, source);
    for transfer in order::registering(cx.names, cx.spec, source) {
        let stem = transfer.home.stem();
        if transfer.stays_listed()
            || landings.imports(stem, own.stem())
            || landings.imports(own.stem(), stem)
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
