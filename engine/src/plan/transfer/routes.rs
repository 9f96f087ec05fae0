//! Which module an access must name afterwards.
//!
//! A read gets the same object from any module that has it. A patch works only on the module whose
//! code reads the variable, and that code may be what moves.

use indexmap::IndexMap;
use ruff_python_ast::name::Name;

use super::accesses::{Access, Holder, is_got_by_star, takers};
use super::definition::is_plain_import;
use super::spec::{Cargo, Home};
use crate::db::{Db, File};
use crate::facts::{When, global_uses};
use crate::index::ScopeId;
use crate::names::Names;
use crate::plan::file::Draft;
use crate::plan::job::Job;
use crate::scan::{Among, files_with, prefetch};
use crate::workspace::{Module, paths};

/// A variable of a module that loses code: one that moves, or one that the moved code reads.
/// `None` stands for that module.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Route {
    pub(super) source: Module,
    pub(super) name: Name,
    /// Where it is defined afterwards.
    own: Option<Home>,
    /// Where its import goes, if all its uses go to one module.
    heir: Option<Home>,
    /// Whose variable is read once the modules are imported.
    readers: Vec<Option<Home>>,
    /// Whether the old module goes on having it.
    pub(super) is_kept: bool,
}

pub(super) enum Course<'r> {
    Stays,
    Goes(&'r Home),
    /// It is read in several modules, such as this one.
    Splits(&'r Home),
}

#[salsa::tracked]
pub(super) fn routes<'db>(db: &'db dyn Db, job: Job<'db>) -> Vec<Route> {
    let spec = job.spec(db);
    let (names, mut all) = (Names::new(db, &spec.former), Vec::new());
    for source in spec.sources() {
        let (index, cargo) = (names.index(source.0), Cargo::of(db, spec, source.0));
        let moved = spec.departing().filter(|it| it.source == source);
        let mut users: IndexMap<&str, Vec<_>> = moved.map(|it| (&*it.name, Vec::new())).collect();
        for it in global_uses(db, source.0) {
            let name = index.name_of(it.node).unwrap_or_default();
            users.entry(name).or_default().push((cargo.home_at(it.range.start()), it.when));
        }
        users.retain(|name, users| {
            spec.transfer(source, name).is_some() || users.iter().any(|it| it.0.is_some())
        });
        prefetch(db, &users.keys().map(|it| (*it, Among::Code)).collect::<Vec<_>>());
        for (name, users) in users {
            let transfer = spec.transfer(source, name);
            let own = transfer.map(|it| &it.home);
            let is_read_there = transfer.is_some_and(|it| it.is_read_there());
            let late = users.iter().filter(|it| it.1 == When::Call);
            let mut readers: Vec<_> =
                late.map(|it| it.0.or(own.filter(|_| is_read_there))).collect();
            let reads_late = |(file, all): &(File, &[Access])| {
                let is_late = |it: &Access| match it.holder {
                    Holder::Import(import) => names.index(*file)[import].scope != ScopeId::MODULE,
                    _ => true,
                };
                !paths::is_test(file.path(db)) && all.iter().any(|it| !it.is_write && is_late(it))
            };
            readers.extend(takers(&names, source, name).iter().any(reads_late).then_some(own));
            readers.extend(transfer.is_some_and(|it| it.stays_listed()).then_some(None));
            let is_bound = index.declares(ScopeId::MODULE, name);
            let is_kept = match transfer {
                _ if spec.is_repair => is_bound,
                Some(it) if it.stays_listed() => true,
                Some(it) => {
                    it.name == it.new
                        && users.iter().any(|it| it.0.is_none() && it.1 > When::Typing)
                        && !is_read_there
                }
                None => true,
            };
            if spec.is_repair {
                let is_shim = !is_plain_import(db, source.0, name);
                readers = if is_bound && !is_shim { vec![None] } else { Vec::new() };
            }
            let readers: indexmap::IndexSet<_> = readers.into_iter().collect();
            let heir = users.first().and_then(|it| it.0).filter(|home| {
                is_plain_import(db, source.0, name)
                    && users.iter().all(|it| it.0 == Some(*home))
                    && users.iter().any(|it| it.1 >= When::Call)
            });
            all.push(Route {
                source,
                name: name.into(),
                own: own.cloned(),
                heir: heir.cloned(),
                readers: readers.into_iter().map(|it| it.cloned()).collect(),
                is_kept,
            });
        }
    }
    all
}

impl Route {
    /// The course of `access`, which is one of `all` that the file at `path` has.
    pub(super) fn course(&self, path: &str, access: &Access, all: &[Access]) -> Course<'_> {
        let is_incidental = paths::is_test(path) || matches!(access.holder, Holder::Path(_));
        let usual = self.own.as_ref().or(self.heir.as_ref().filter(|_| is_incidental));
        // A file that replaces the variable also reads it back.
        let home = match (access.holder, &self.readers[..]) {
            (Holder::Import(_), _) => self.own.as_ref(),
            (_, [only]) if all.iter().any(|it| it.is_write) => only.as_ref(),
            (_, several @ [_, _, ..]) if access.is_write => {
                return several.iter().flatten().next().map_or(Course::Stays, Course::Splits);
            }
            _ => usual,
        };
        home.map_or(Course::Stays, Course::Goes)
    }
}

/// Whether anything outside the draft's file still gets the variable `name` from it afterwards.
pub(in crate::plan) fn is_taken_from(draft: &Draft, name: &str) -> bool {
    let (names, db) = (&draft.names, draft.names.db);
    let module = names.layout.module_of(db, draft.file);
    let route = routes(db, draft.job).iter().find(|it| it.source == module && it.name == name);
    let stays = |(file, all): &(File, &[Access])| {
        let goes = |it| {
            route.is_some_and(|route| {
                matches!(route.course(file.path(db), it, all), Course::Goes(_))
            })
        };
        !all.iter().all(goes)
    };
    let is_in_text = |separator: &str| {
        let path = format!("{}{separator}{name}", module.name(db));
        files_with(db, &path, Among::All).iter().any(|it| {
            crate::workspace::source(db, *it).language == crate::workspace::Language::Text
        })
    };
    takers(names, module, name).iter().any(stays)
        || is_got_by_star(names, module, name)
        || [".", ":"].into_iter().any(is_in_text)
}
