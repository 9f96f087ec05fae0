//! What a request moves or copies between modules, and where to.

use ruff_python_ast::name::Name;
use ruff_text_size::{TextRange, TextSize};

use super::deferral::WayBack;
use super::definition::{Definition, definition, is_plain_import};
use crate::db::{Db, File, Place};
use crate::family::{Finder, Named, Problem};
use crate::index::ScopeId;
use crate::judge::Judge;
use crate::names::{Names, Symbol};
use crate::pack::path;
use crate::plan::job::{Rename, Spec};
use crate::plan::moves;
use crate::plan::spelling::Residence;
use crate::report::{Refusal, RefusalCode};
use crate::request::{Change, ChangeKind};
use crate::scan::normalize;
use crate::workspace::{Language, Module, is_generated, layout, paths};

/// A module's variable on its way to another module.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(in crate::plan) struct Transfer {
    pub(in crate::plan) source: Module,
    pub(in crate::plan) name: Name,
    pub(in crate::plan) new: Name,
    pub(in crate::plan) home: Home,
    /// For a copy, its substitutions.
    pub(in crate::plan) copy: Option<Vec<(Name, Name)>>,
    pub(in crate::plan) deprecate: bool,
    pub(in crate::plan) way_back: WayBack,
    pub(super) with_dependencies: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(in crate::plan) struct Home {
    pub(in crate::plan) residence: Residence,
    /// `None` if it is to be made.
    pub(in crate::plan) module: Option<Module>,
}

impl Home {
    pub(in crate::plan) fn of(db: &dyn Db, module: Module) -> Self {
        let (stem, is_package) = (module.stem(db).to_owned(), module.is_package(db));
        Self { residence: Residence { stem, is_package }, module: Some(module) }
    }

    pub(in crate::plan) fn stem(&self) -> &str {
        &self.residence.stem
    }

    /// The path of its source or of its stub, whether or not that exists.
    pub(in crate::plan) fn path(&self, is_stub: bool) -> String {
        let inner = if self.residence.is_package { "/__init__" } else { "" };
        format!("{}{inner}.py{}", self.stem(), if is_stub { "i" } else { "" })
    }

    pub(super) fn file(&self, db: &dyn Db, is_stub: bool) -> Option<File> {
        files_of(db, self.module?).find(|it| is_stub_file(db, *it) == is_stub)
    }
}

pub(super) fn is_stub_file(db: &dyn Db, file: File) -> bool {
    file.path(db).ends_with(".pyi")
}

/// The source of `module`, and its stub.
pub(in crate::plan) fn files_of(db: &dyn Db, module: Module) -> impl Iterator<Item = File> {
    std::iter::once(module.0).chain(layout(db).twin(db, module.0))
}

impl Transfer {
    /// `module:name` afterwards.
    pub(in crate::plan) fn destination(&self, db: &dyn Db) -> String {
        format!("{}:{}", layout(db).dotted(self.home.stem()), self.new)
    }

    /// Whether the code that stays reaches it through its new module, so that the old name is free
    /// for a shim.
    pub(super) fn is_qualified(&self) -> bool {
        self.deprecate && self.name == self.new
    }

    /// Whether the code that stays reads the variable of the new module, and has none of its own.
    pub(super) fn is_read_there(&self) -> bool {
        self.is_qualified() || self.way_back == WayBack::InFunctions
    }

    /// Whether the old module goes on offering it as it did.
    pub(in crate::plan) fn stays_listed(&self) -> bool {
        self.way_back == WayBack::InPlace
    }

    /// The rename that goes with it. A copy has none, nor has an import that is taken along.
    pub(super) fn rename<'s>(&self, spec: &'s Spec) -> Option<&'s Rename> {
        let seed = Symbol::In(self.source.0.scope(ScopeId::MODULE));
        spec.renames
            .iter()
            .find(|it| self.copy.is_none() && it.name == self.name && it.seeds.contains(&seed))
    }

    pub(super) fn judge<'db>(&self, db: &'db dyn Db, spec: &Spec) -> Option<Judge<'db>> {
        Some(Judge::new(db, spec.subject(db, self.rename(spec)?), self.source.0))
    }

    pub(super) fn lines<'db>(&self, db: &'db dyn Db, file: File) -> &'db [TextRange] {
        definition(db, file, self.name.clone()).as_ref().map_or(&[], |it| &it.lines)
    }
}

impl Spec {
    /// The transfers that leave their modules.
    pub(in crate::plan) fn departing(&self) -> impl Iterator<Item = &Transfer> + Clone {
        self.transfers.iter().filter(|it| it.copy.is_none())
    }

    pub(in crate::plan) fn transfer(&self, source: Module, name: &str) -> Option<&Transfer> {
        self.departing().find(|it| it.source == source && it.name == name)
    }

    /// The modules that lose a definition.
    pub(super) fn sources(&self) -> Vec<Module> {
        let all: indexmap::IndexSet<_> = self.departing().map(|it| it.source).collect();
        all.into_iter().collect()
    }
}

/// The lines that leave one file, in their order.
#[derive(Default)]
pub(in crate::plan) struct Cargo<'s>(pub(super) Vec<(TextRange, &'s Transfer)>);

impl<'s> Cargo<'s> {
    pub(in crate::plan) fn of(db: &dyn Db, spec: &'s Spec, file: File) -> Self {
        let mut own = spec.departing().filter(|_| !spec.is_repair).peekable();
        let module = own.peek().map(|_| layout(db).module_of(db, file));
        let own = own.filter(|it| Some(it.source) == module);
        let mut all: Vec<_> =
            own.flat_map(|it| it.lines(db, file).iter().map(move |lines| (*lines, it))).collect();
        all.sort_by_key(|(lines, _)| lines.start());
        // Several variables may have one statement.
        all.dedup_by(|later, first| {
            let overlaps = later.0.start() < first.0.end();
            first.0 = if overlaps { first.0.cover(later.0) } else { first.0 };
            overlaps
        });
        Self(all)
    }

    pub(in crate::plan) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Where the code at `offset` goes, unless it stays.
    pub(in crate::plan) fn home_at(&self, offset: TextSize) -> Option<&'s Home> {
        let before = &self.0[..self.0.partition_point(|it| it.0.start() <= offset)];
        before.last().filter(|it| it.0.contains(offset)).map(|it| &it.1.home)
    }
}

pub(super) fn unsupported(message: String) -> Refusal {
    Refusal::new(RefusalCode::UnsupportedTarget, message)
}

/// The transfer that `change` asks for, whose target is `named`.
pub(in crate::plan) fn resolve(
    names: &Names,
    spec: &Spec,
    named: &Named,
    change: &Change,
) -> Result<Transfer, Refusal> {
    let (db, layout, from) = (names.db, names.layout, &change.from);
    let source = match named.symbol {
        // Once it has landed, the old module may import it, and so lead to the new one.
        _ if spec.is_repair => {
            Finder::new(names).find_module(path::parent(from).unwrap_or(from))?
        }
        Symbol::In(it) if it.scope == ScopeId::MODULE && names.in_workspace(it.file) => {
            layout.module_of(db, it.file)
        }
        Symbol::In(it) if names.in_workspace(it.file) => {
            return Err(unsupported(format!("`{from}` is not at the top level of its module")));
        }
        Symbol::Module(_) => {
            return Err(unsupported(format!("`{from}` is a module, not a function")));
        }
        _ => return Err(Problem::External(format!("`{from}` is not part of the workspace")).into()),
    };
    let to = normalize(&change.to);
    let Some((module, new)) = to.rsplit_once([':', '.']) else {
        let message = format!("`{to}` has no module and name; give the destination as MODULE:NAME");
        return Err(Refusal::new(RefusalCode::InvalidName, message));
    };
    let copy = change.with.iter().map(|(old, new)| (normalize(old), normalize(new)));
    let transfer = Transfer {
        source,
        name: named.name.clone(),
        new: new.into(),
        home: home(names, source, module, change)?,
        copy: (change.kind == ChangeKind::Copy).then(|| copy.collect()),
        deprecate: change.deprecate && !spec.is_repair,
        way_back: WayBack::default(),
        with_dependencies: change.with_dependencies,
    };
    if !spec.is_repair {
        check(names, &transfer, from)?;
    }
    Ok(transfer)
}

fn home(names: &Names, source: Module, dotted: &str, change: &Change) -> Result<Home, Refusal> {
    let (db, layout) = (names.db, names.layout);
    let beside = paths::join(layout.root_of(source.stem(db)), &dotted.replace('.', "/"));
    let found = layout.module_at(db, Place::Workspace, &beside);
    match found.ok_or(()).or_else(|()| Finder::new(names).find_module(dotted)) {
        Ok(module) if module.is_namespace(db) => Err(unsupported(format!(
            "the package `{dotted}` has no `__init__.py` to hold a definition; name a module in it"
        ))),
        Ok(module) => Ok(Home::of(db, module)),
        Err(problem @ Problem::Ambiguous(_)) => Err(problem.into()),
        Err(_) => {
            let path = source.0.path(db);
            let stem = moves::destination(layout, path, dotted, &[], change.parents)?;
            moves::require_free_name(names, &stem, None, false)?;
            Ok(Home { residence: Residence { stem, is_package: false }, module: None })
        }
    }
}

fn check(names: &Names, transfer: &Transfer, from: &str) -> Result<(), Refusal> {
    let (db, Transfer { source, name, home, .. }) = (names.db, transfer);
    if home.module == Some(*source) && transfer.copy.is_none() {
        let advice = if *name == transfer.new { "" } else { "; use `renym rename`" };
        let message = format!("`{from}` is in that module already{advice}");
        return Err(Refusal::new(RefusalCode::SameName, message));
    }
    for file in [Some(*source), home.module].into_iter().flatten().flat_map(|it| files_of(db, it)) {
        let (index, path) = (names.index(file), file.path(db));
        if let Some(fault) = &index.fault {
            return Err(unsupported(format!("{path} cannot be analysed: {fault}")));
        }
        if index.source.language != Language::Python || is_generated(db, file) {
            return Err(unsupported(format!("{path} is generated, or is no plain Python file")));
        }
    }
    let why = match definition(db, source.0, name.clone()) {
        Err(why) => why,
        Ok(_) if is_plain_import(db, source.0, name) => "its module only imports it",
        Ok(Definition { lines, .. }) if lines.is_empty() => "no statement of its module defines it",
        Ok(_) if name.starts_with("__") && name.ends_with("__") => "it describes its module",
        Ok(_) => return Ok(()),
    };
    Err(unsupported(format!("`{from}` cannot be taken from its module, because {why}")))
}

/// Refuses transfers that do not fit each other, or the request's moves of modules.
pub(in crate::plan) fn check_together(names: &Names, spec: &Spec) -> Result<(), Refusal> {
    let db = names.db;
    for (position, transfer) in spec.transfers.iter().enumerate().filter(|_| !spec.is_repair) {
        let Transfer { source, name, home, .. } = transfer;
        let title = format!("{}:{name}", source.name(db));
        let is_moved = |stem: &str| {
            spec.relocations().any(|it| paths::below(stem, &it.from).is_some() || stem == it.to)
        };
        if is_moved(source.stem(db)) || is_moved(home.stem()) {
            return Err(unsupported(format!(
                "the request also moves a module that `{title}` leaves or enters; make the two in \
                 separate runs"
            )));
        }
        let clashes = |other: &&Transfer| {
            let is_same = (other.source, &other.name) == (*source, name);
            (&other.home, &other.new) == (home, &transfer.new)
                || (is_same && other.copy.is_none() && transfer.copy.is_none())
        };
        if let Some(other) = spec.transfers[..position].iter().find(clashes) {
            let message = format!(
                "the request makes `{}` of `{title}`, and `{}` of `{}:{}`",
                transfer.destination(db),
                other.destination(db),
                other.source.name(db),
                other.name
            );
            return Err(Refusal::new(RefusalCode::Collision, message));
        }
        let bound =
            files_of(db, *source).filter_map(|it| definition(db, it, name.clone()).as_ref().ok());
        let goes_too = |other: &Name| {
            transfer.copy.is_none()
                && spec.transfer(*source, other).is_some_and(|it| it.home == *home)
        };
        if let Some(other) = bound.flat_map(|it| &it.others).find(|it| !goes_too(it)) {
            return Err(unsupported(format!(
                "the statement that defines `{title}` also binds `{other}`; move both to one \
                 module, or give each a statement of its own"
            )));
        }
    }
    Ok(())
}
