//! Resolves a request's targets, and refuses what no plan could do.

use std::sync::Arc;

use ruff_python_ast::name::Name;

use super::migration::{self, Departure};
use super::moves::{self, Relocation};
use super::transfer::{self, Transfer};
use crate::db::Db;
use crate::family::{Family, Finder, Named, Problem, Subject, family};
use crate::index::{ScopeId, ScopeKind, mangle};
use crate::names::{Former, Names, Record, ScopeRef, Symbol};
use crate::observation::Observations;
use crate::pack::{Changes, Flag};
use crate::report::{Location, Refusal, RefusalCode, Target};
use crate::request::{Change, ChangeKind, Decision, Keeping, Request, check_name};
use crate::scan::normalize;
use crate::workspace::{Locator, paths};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Purpose {
    Rename,
    /// Find the uses, and give them no new name.
    Lookup,
    /// The changes are among these, which have landed. Repair what still uses their old names.
    Repair(Arc<super::Landed>),
    /// A library has made these changes. Repair what uses it, except in the files that are `held`.
    Migrate {
        changes: Arc<Changes>,
        held: Vec<Arc<str>>,
    },
}

/// A request with its targets resolved. It holds no offsets, so edits seldom change it.
#[salsa::interned(debug)]
pub(super) struct Job<'db> {
    pub(super) spec: Arc<Spec>,
}

#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Spec {
    pub(super) renames: Vec<Rename>,
    pub(super) literals: Vec<Change>,
    pub(super) decisions: Vec<Decision>,
    pub(super) observations: Option<Arc<Observations>>,
    pub(super) keep: Vec<String>,
    pub(super) former: Former,
    pub(super) strict: bool,
    pub(super) prose: bool,
    pub(super) is_lookup: bool,
    pub(super) is_repair: bool,
    pub(super) departures: Vec<Departure>,
    pub(super) transfers: Vec<Transfer>,
    /// The folders of the packages to make.
    pub(super) packages: Vec<String>,
    /// The files that a migration leaves as they are. Sorted.
    pub(super) held: Vec<Arc<str>>,
}

/// The symbols of one old name that take one new name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Rename {
    /// The old name as the compiler sees it.
    pub(super) name: Name,
    /// The new name as it is written.
    pub(super) new: Name,
    pub(super) seeds: Vec<Symbol>,
    /// Each spelling of the old name, and what replaces it.
    pub(super) words: Vec<(Name, Name)>,
    pub(super) relocation: Option<Relocation>,
    /// Whether it is known, before any search, that one file alone can mention it.
    pub(super) is_local: bool,
    /// Why its uses need a person's eye, in place of a new name.
    pub(super) flag: Option<Flag>,
    /// The pack's entries for it, if it is flagged.
    pub(super) entries: Vec<String>,
    /// The keyword of its first parameter, if under the new name it keeps a copy of that argument.
    pub(super) copies: Option<Name>,
    /// Whether its library has had both names at once.
    pub(super) is_alias: bool,
    /// A word that any file which must change for it has to spell.
    pub(super) needs: Option<Name>,
    pub(super) keeping: Keeping,
    pub(super) strict: bool,
}

impl Rename {
    pub(super) fn new(name: Name, new: Name, seed: Symbol) -> Self {
        Self {
            words: vec![(name.clone(), new.clone())],
            name,
            new,
            seeds: vec![seed],
            relocation: None,
            is_local: false,
            flag: None,
            entries: Vec::new(),
            copies: None,
            is_alias: false,
            needs: None,
            keeping: Keeping::default(),
            strict: false,
        }
    }
}

impl Spec {
    /// Adds `next`, as part of an earlier rename if that does the same to the same name.
    pub(super) fn add(&mut self, next: Rename) {
        let is_same = |known: &&mut Rename| {
            (&known.name, &known.new, &known.relocation, &known.flag)
                == (&next.name, &next.new, &next.relocation, &next.flag)
        };
        let Some(known) = self.renames.iter_mut().find(is_same) else {
            return self.renames.push(next);
        };
        known.is_local &= next.is_local;
        known.copies = known.copies.take().or(next.copies);
        known.entries.extend(next.entries);
        known.entries.dedup();
        known.is_alias |= next.is_alias;
        known.strict |= next.strict;
        known.keeping.pin |= next.keeping.pin;
        known.keeping.migration |= next.keeping.migration;
        known.keeping.deprecate |= next.keeping.deprecate;
        known.needs.take_if(|word| next.needs.as_ref() != Some(word));
        for seed in next.seeds {
            if !known.seeds.contains(&seed) {
                known.seeds.push(seed);
            }
        }
    }

    pub(super) fn is_migration(&self) -> bool {
        self.former.is_in_library()
    }

    pub(super) fn subject<'db>(&self, db: &'db dyn Db, rename: &Rename) -> Subject<'db> {
        Subject::new(
            db,
            rename.name.clone(),
            rename.seeds.clone(),
            self.former.clone(),
            self.strict || rename.strict,
        )
    }

    pub(super) fn relocations(&self) -> impl Iterator<Item = &Relocation> {
        self.renames.iter().filter_map(|rename| rename.relocation.as_ref())
    }
}

impl From<Problem> for Refusal {
    fn from(problem: Problem) -> Self {
        match problem {
            Problem::NotFound(message) => Self::new(RefusalCode::TargetNotFound, message),
            Problem::Ambiguous(message) => Self::new(RefusalCode::AmbiguousTarget, message),
            Problem::External(message) => Self::new(
                RefusalCode::ExternalSymbol,
                format!("{message}, so it cannot be renamed here"),
            ),
        }
    }
}

#[salsa::tracked]
pub(super) fn prepare(
    db: &dyn Db,
    request: Arc<Request>,
    purpose: Purpose,
) -> Result<(Arc<Spec>, Vec<Target>), Refusal> {
    let former = if let Purpose::Repair(landed) = &purpose {
        super::landed::former(db, Arc::clone(landed))
    } else {
        Former::default()
    };
    if let Some(fault) = &crate::libraries::catalog(db).fault {
        return Err(Refusal::new(RefusalCode::InvalidModel, fault.to_string()));
    }
    let names = Names::new(db, &former);
    let (literals, mut changes): (Vec<_>, Vec<_>) =
        request.changes.iter().cloned().partition(|change| !change.kind.has_target());
    // A part of a request has other renames than those that were watched.
    let observations = request.observations.clone().filter(|it| it.changes == request.changes);
    observations.iter().try_for_each(|it| super::observed::check_pins(db, it))?;
    let mut spec = Spec {
        literals,
        observations: observations.filter(|_| purpose == Purpose::Rename),
        decisions: request.decisions.clone(),
        keep: request.keep.clone(),
        former: former.clone(),
        strict: request.strict,
        prose: request.prose,
        is_lookup: purpose == Purpose::Lookup,
        is_repair: matches!(purpose, Purpose::Repair(_) | Purpose::Migrate { .. }),
        ..Spec::default()
    };
    let mut refusals: Vec<_> = spec
        .literals
        .iter()
        .filter_map(|literal| super::literals::validate(literal).err())
        .collect();
    refusals.extend(
        paths::globs(&spec.keep)
            .err()
            .map(|message| Refusal::new(RefusalCode::InvalidName, message)),
    );
    let mut entries = Vec::new();
    if !spec.is_repair {
        changes.retain_mut(|it| expand(&names, &spec, it).map_err(|it| refusals.push(it)).is_ok());
    }
    for change in &changes {
        // Where the old name is in real use again, as after a swap, no use of it is stale.
        if spec.is_repair && !super::landed::can_be_stale(db, change, &former) {
            continue;
        }
        let found = entry(&names, &spec, change).and_then(|named| {
            let is_transfer = change.kind == ChangeKind::Copy
                || (change.kind == ChangeKind::Move && !matches!(named.symbol, Symbol::Module(_)));
            let transfer = is_transfer.then(|| transfer::resolve(&names, &spec, &named, change));
            Ok((transfer.transpose()?, named))
        });
        match found {
            Ok((transfer, found)) => {
                spec.transfers.extend(transfer);
                let portions = portions(&names, &spec, &found);
                entries.push((found, change));
                entries.extend(portions.into_iter().map(|it| (it, change)));
            }
            Err(refusal) => refusals.push(refusal),
        }
    }
    if let Some(refusal) = refusals.into_iter().min_by_key(|refusal| refusal.code) {
        return Err(refusal);
    }

    if let Purpose::Migrate { changes, held } = purpose {
        return Ok((
            Arc::new(migration::prepare(db, &changes, Spec { held, ..spec })?),
            Vec::new(),
        ));
    }

    let mut relocations = moves::relocations(&names, &spec, &entries)?.into_iter();
    let planned: Vec<_> = entries
        .iter()
        .map(|(named, change)| {
            rename(
                &names,
                &spec,
                named,
                change,
                matches!(named.symbol, Symbol::Module(_)).then(|| relocations.next()).flatten(),
            )
        })
        .collect();
    let renaming =
        entries.iter().zip(&planned).filter(|((_, change), _)| change.kind != ChangeKind::Copy);
    renaming.for_each(|(_, rename)| spec.add(rename.clone()));
    let along = complete_transfers(&names, &mut spec)?;
    follow_private_names(&names, &mut spec);
    super::search_ahead(db, &spec);
    let external = spec
        .renames
        .iter()
        .filter(|it| {
            !spec.is_repair && (spec.is_lookup || it.name != it.new || it.relocation.is_some())
        })
        .find_map(|rename| family(db, spec.subject(db, rename)).external.clone());
    if let Some(why) = external {
        return Err(Problem::External(why).into());
    }
    let mut transfers = spec.transfers.iter();
    let described = entries.iter().zip(&planned).map(|((named, change), rename)| {
        let target = describe(&names, &spec, named, rename);
        let is_transfer = change.kind != ChangeKind::Rename && rename.relocation.is_none();
        let new = is_transfer.then(|| transfers.next()).flatten().map(|it| it.destination(db));
        (*change, Target { new: new.unwrap_or(target.new), ..target })
    });
    let mut targets: Vec<_> = described.collect();
    // The portions of a namespace package are one target.
    targets.dedup_by(|(change, portion), (first, target)| {
        let is_portion = std::ptr::eq(*change, *first);
        target.family.extend(portion.family.iter().filter(|_| is_portion).cloned());
        is_portion
    });
    let along = along.into_iter().map(|(transfer, rename)| {
        let (name, symbol) = (transfer.name.clone(), rename.seeds[0].clone());
        let named = Named { symbol, spelled: name.clone(), name };
        Target { new: transfer.destination(db), ..describe(&names, &spec, &named, &rename) }
    });
    let targets = targets.into_iter().map(|(_, target)| target).chain(along).collect();
    Ok((Arc::new(spec), targets))
}

/// Adds what the transfers take along and the packages that are missing, and checks them all.
/// Returns the definitions among what is taken along.
fn complete_transfers(names: &Names, spec: &mut Spec) -> Result<Vec<(Transfer, Rename)>, Refusal> {
    let mut definitions = Vec::new();
    for (transfer, is_import) in transfer::taken_along(names, spec) {
        let seed = Symbol::In(transfer.source.0.scope(ScopeId::MODULE));
        let mut rename = Rename::new(transfer.name.clone(), transfer.name.clone(), seed);
        rename.keeping.deprecate = transfer.deprecate;
        if !is_import {
            spec.add(rename.clone());
            definitions.push((transfer.clone(), rename));
        }
        spec.transfers.push(transfer);
    }
    transfer::check_together(names, spec)?;
    spec.transfers.iter().try_for_each(|it| transfer::check_copy(names, it))?;
    for position in (0..spec.transfers.len()).filter(|_| !spec.is_repair).collect::<Vec<_>>() {
        spec.transfers[position].way_back =
            transfer::way_back(names, spec, &spec.transfers[position]);
    }
    spec.packages = moves::missing_packages(names, spec)?;
    Ok(definitions)
}

/// The other portions of the namespace package that `named` is, which must take the new name with it.
fn portions(names: &Names, spec: &Spec, named: &Named) -> Vec<Named> {
    let (Symbol::Module(module), false) = (&named.symbol, spec.is_repair) else {
        return Vec::new();
    };
    let others = names.other_portions(*module).into_iter();
    others.map(|it| Named { symbol: Symbol::Module(it), ..named.clone() }).collect()
}

fn validate_name(name: &str) -> Result<(), Refusal> {
    check_name(name).map_err(|why| {
        Refusal::new(RefusalCode::InvalidName, format!("{why}; choose another name"))
    })
}

/// Writes out a target that is given in a short form.
fn expand(names: &Names, spec: &Spec, change: &mut Change) -> Result<(), Refusal> {
    let finder = Finder::new(names);
    if change.kind == ChangeKind::Rename && !spec.is_lookup {
        validate_name(&change.to)?;
    } else if change.kind != ChangeKind::Rename && finder.find_module(&change.from).is_ok() {
        return Ok(());
    }
    if let Some(target) = finder.expand(&change.from)? {
        change.from = target;
    }
    Ok(())
}

/// What `change` names, unless that alone refuses it.
pub(super) fn target_of(db: &dyn Db, change: &Change) -> Result<Named, Refusal> {
    let (names, spec, mut change) = (Names::new(db, Former::NONE), Spec::default(), change.clone());
    expand(&names, &spec, &mut change)?;
    entry(&names, &spec, &change)
}

fn entry(names: &Names, spec: &Spec, change: &Change) -> Result<Named, Refusal> {
    let named = match change.kind {
        ChangeKind::Move | ChangeKind::Copy => {
            change.to.splitn(2, ':').flat_map(|it| it.split('.')).try_for_each(validate_name)?;
            movable(names, change)?
        }
        _ if spec.is_lookup => Finder::new(names).find_target(&change.from)?,
        _ => validate_name(&change.to)
            .and_then(|()| Ok(Finder::new(names).find_target(&change.from)?))?,
    };
    if change.kind == ChangeKind::Rename && normalize(&change.to) == named.spelled {
        return Err(Refusal::new(
            RefusalCode::SameName,
            format!("`{}` already has that name", change.from),
        ));
    }
    match &named.symbol {
        Symbol::In(class)
            if change.to.starts_with('_')
                && names.for_scope(*class)[class.scope].kind == ScopeKind::Class
                && names.record(*class) == Some(Record::NamedTuple)
                && names.defined_in(*class, &named.name).is_empty() =>
        {
            Err(Refusal::new(
                RefusalCode::InvalidName,
                "a named tuple's field cannot start with an underscore; choose another name",
            ))
        }
        Symbol::Module(module) if !names.in_workspace(module.0) && !spec.is_repair => {
            Err(Problem::External(format!(
                "the module `{}` is not part of the workspace",
                module.name(names.db)
            ))
            .into())
        }
        _ => Ok(named),
    }
}

/// The module that a move starts from, or else the definition.
fn movable(names: &Names, change: &Change) -> Result<Named, Refusal> {
    let (finder, from) = (Finder::new(names), &change.from);
    match finder.find_module(from) {
        Ok(_) if change.to.contains(':') && change.kind == ChangeKind::Move => {
            let message = format!("`{from}` is a module, so its destination has no `:`");
            Err(Refusal::new(RefusalCode::InvalidName, message))
        }
        Ok(module) => Ok(Named::module(names.db, module, from)),
        Err(Problem::NotFound(message)) => {
            let holder = crate::pack::path::parent(from).and_then(|it| finder.find_module(it).ok());
            let is_meant = from.contains(':') || holder.is_some_and(|it| !it.is_package(names.db));
            finder
                .find_target(from)
                .map_err(|it| if is_meant { it } else { Problem::NotFound(message) }.into())
        }
        Err(problem) => Err(problem.into()),
    }
}

/// The name of the class to which the names in `scope` are private.
pub(super) fn private_to<'db>(names: &Names<'db>, scope: ScopeRef) -> Option<&'db str> {
    let index = names.for_scope(scope);
    index.scope_name(index.enclosing_class(scope.scope)?)
}

fn rename(
    names: &Names,
    spec: &Spec,
    named: &Named,
    change: &Change,
    relocation: Option<Relocation>,
) -> Rename {
    let new = if spec.is_lookup {
        named.spelled.clone()
    } else {
        normalize(crate::pack::path::last(&change.to))
    };
    let mut words = vec![(named.spelled.clone(), new.clone())];
    let mut is_local = false;
    if let Symbol::In(scope) = named.symbol {
        if named.name != named.spelled {
            words.push((
                named.name.clone(),
                private_to(names, scope)
                    .and_then(|class| mangle(class, &new))
                    .map_or(new.clone(), Name::new),
            ));
        }
        let index = names.for_scope(scope);
        is_local = !matches!(index[scope.scope].kind, ScopeKind::Module | ScopeKind::Class)
            && index.param(scope.scope, &named.name).is_none();
    }
    let keeping =
        Keeping { pin: change.pin, migration: change.migration, deprecate: change.deprecate };
    Rename {
        words,
        relocation,
        is_local,
        keeping,
        ..Rename::new(named.name.clone(), new, named.symbol.clone())
    }
}

/// A renamed class changes how its private members are spelled outside it.
fn follow_private_names(names: &Names, spec: &mut Spec) {
    for renamed in spec.renames.clone() {
        let owners = renamed
            .seeds
            .iter()
            .filter_map(|seed| if let Symbol::In(owner) = seed { Some(*owner) } else { None });
        for class in owners
            .flat_map(|owner| names.defined_in(owner, &renamed.name))
            .filter(|class| names.for_scope(*class)[class.scope].kind == ScopeKind::Class)
        {
            let (index, prefix) =
                (names.for_scope(class), format!("_{}", renamed.name.trim_start_matches('_')));
            let is_private = |name: &&str| {
                name.strip_prefix(&prefix).is_some_and(|rest| rest.starts_with("__"))
                    && index.declares(class.scope, name)
            };
            let mut private: Vec<_> = index.names_with(&prefix[1..]).filter(is_private).collect();
            private.sort_unstable();
            for name in private {
                let position = spec
                    .renames
                    .iter()
                    .position(|known| {
                        known.name == name && known.seeds.contains(&Symbol::In(class))
                    })
                    .unwrap_or_else(|| {
                        spec.renames.push(Rename::new(
                            name.into(),
                            name[prefix.len()..].into(),
                            Symbol::In(class),
                        ));
                        spec.renames.len() - 1
                    });
                let member = &mut spec.renames[position];
                member.words.retain(|(word, _)| word != name);
                member.words.push((
                    name.into(),
                    mangle(&renamed.new, &member.new).map_or(member.new.clone(), Name::new),
                ));
            }
        }
    }
}

fn describe(names: &Names, spec: &Spec, named: &Named, rename: &Rename) -> Target {
    let db = names.db;
    let mut family = definitions(names, family(db, spec.subject(db, rename)), &named.name);
    family.sort();
    let finder = Finder::new(names);
    let (name, kind) = (finder.full_name(named), finder.kind_of(named));
    let public = finder.is_public(named);
    let new = match &rename.relocation {
        _ if spec.is_lookup => String::new(),
        Some(moved) => names.layout.dotted(&moved.to),
        None => rename.new.to_string(),
    };
    Target { name, new, kind, public, family }
}

/// Where the workspace defines the members of `family`.
fn definitions(names: &Names, family: &Family, name: &str) -> Vec<Location> {
    let db = names.db;
    let range = |scope: ScopeRef| {
        let index = names.index(scope.file);
        Some((scope.file, index[index.definition(scope.scope, name)?].focus()))
    };
    let mut ranges: Vec<_> =
        family.scopes().filter(|it| names.in_workspace(it.file)).filter_map(range).collect();
    ranges.sort_by_key(|(file, range)| (file.path(db), range.start()));
    let in_files = ranges.chunk_by(|a, b| a.0 == b.0).flat_map(|ranges| {
        let mut locator = Locator::new(ranges[0].0.path(db), &names.index(ranges[0].0).source);
        ranges.iter().map(move |(_, range)| locator.locate(*range))
    });
    let modules = family.modules().map(|module| Location {
        path: module.0.path(db).trim_end_matches('/').into(),
        line: 1,
        column: 1,
        ..Location::default()
    });
    in_files.chain(modules).collect()
}
