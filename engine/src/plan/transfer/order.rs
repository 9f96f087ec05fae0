//! Whether what the modules do at import still happens, and in the same order.

use ruff_python_ast::name::Name;
use ruff_text_size::{TextRange, TextSize};

use super::accesses::takers;
use super::definition::is_plain_import;
use super::dependencies::{needed, private};
use super::early_reads::early_reads;
use super::effects::{Effect, effects, is_library};
use super::spec::{Cargo, Home, Transfer};
use crate::db::File;
use crate::facts::{GlobalUse, When, global_uses, statements, uses_within};
use crate::index::{Bound, ImportId, ScopeId};
use crate::names::{Names, Symbol};
use crate::plan::file::Block;
use crate::plan::job::Spec;
use crate::plan::loading::Loads;
use crate::workspace::Module;

/// The modules that lose code, each after those of them that it imports.
pub(super) fn sources_in_order(names: &Names, spec: &Spec) -> Vec<Module> {
    let (mut pending, mut sorted) = (spec.sources(), Vec::new());
    while !pending.is_empty() {
        let is_ready = |it: &Module| {
            let mut imported =
                names.index(it.0).import_ids().filter_map(|id| names.import_source(it.0, id));
            imported.all(|other| other == *it || !pending.contains(&other))
        };
        sorted.push(pending.remove(pending.iter().position(is_ready).unwrap_or(0)));
    }
    sorted
}

/// Where the variable is defined afterwards, if it moves.
fn home_of<'s>(spec: &'s Spec, (file, name): &(File, Name)) -> Option<&'s Home> {
    spec.transfer(Module(*file), name).map(|it| &it.home)
}

/// Whether `effect` changes anything that does not go to `home` with it.
fn reaches_out(spec: &Spec, effect: &Effect, home: &Home) -> bool {
    effect
        .touched
        .iter()
        .any(|it| home_of(spec, it) != Some(home) && home.module != Some(Module(it.0)))
}

/// The transfers from `source` whose code changes something elsewhere when it runs.
pub(super) fn registering<'s>(names: &Names, spec: &'s Spec, source: Module) -> Vec<&'s Transfer> {
    let all = effects(names.db, source.0);
    let acts = |(lines, transfer): &(TextRange, &Transfer)| {
        all.iter().any(|it| {
            lines.contains_range(it.range)
                && (reaches_out(spec, it, &transfer.home) || transfer.home.module.is_some())
        })
    };
    Cargo::of(names.db, spec, source.0).0.into_iter().filter(acts).map(|it| it.1).collect()
}

/// What else could move, so that the moved code needs nothing of the module that it leaves.
pub(in crate::plan) fn advice(names: &Names, spec: &Spec) -> String {
    let routes: indexmap::IndexSet<_> = spec.departing().map(|it| (it.source, &it.home)).collect();
    let all = routes.iter().flat_map(|it| needed(names, spec, *it, |_, _| true));
    let all: indexmap::IndexSet<_> = all.map(|(name, _)| format!("`{name}`")).collect();
    let mut shown: Vec<_> = all.iter().take(12).cloned().collect();
    shown.extend((all.len() > shown.len()).then(|| format!("{} more", all.len() - shown.len())));
    match &shown[..] {
        [] => "choose a module that the others do not import first".to_owned(),
        _ if routes.iter().all(|it| private(names, spec, *it, true).is_empty()) => {
            format!("also move {}", shown.join(", "))
        }
        _ => format!(
            "also move {}; --with-dependencies takes those that only the moved code needs",
            shown.join(", ")
        ),
    }
}

pub(super) const RULE: &str = "import_order";

/// Blocks on each effect that would not happen for some importer, or would happen out of turn.
pub(in crate::plan) fn lost_effects(
    names: &Names,
    spec: &Spec,
    loads: &Loads,
) -> Vec<(File, Block)> {
    let mut blocks = Vec::new();
    for source in spec.sources() {
        let (own, cargo) = (Home::of(names.db, source), Cargo::of(names.db, spec, source.0));
        let order = Order { names, spec, loads, source, own, cargo };
        let acts = effects(names.db, source.0)
            .iter()
            .filter_map(|it| Some((it.range, order.fault_of(it)?)));
        let within = acts.chain(order.reads_out_of_turn()).chain(order.before_set_up());
        let all =
            within.map(|(range, why)| (source.0, range, why)).chain(order.no_longer_imported());
        blocks.extend(all.map(|(file, range, why)| (file, Block::new(range, RULE, why))));
    }
    blocks
}

/// When the statements of one module run, once some of them have left it.
struct Order<'a, 'db, 'later> {
    names: &'a Names<'db>,
    spec: &'a Spec,
    loads: &'a Loads<'later>,
    source: Module,
    own: Home,
    cargo: Cargo<'a>,
}

impl Order<'_, '_, '_> {
    /// A module that is imported runs before the one that imports it.
    fn runs(&self, importer: &Home, module: &Home) -> bool {
        self.loads.runs(&importer.path(false), &module.path(false))
    }

    fn place(&self, range: TextRange) -> &Home {
        self.cargo.home_at(range.start()).unwrap_or(&self.own)
    }

    fn title(&self, home: &Home) -> String {
        self.names.layout.dotted(home.stem())
    }

    fn line(&self, effect: &Effect) -> usize {
        self.names
            .index(self.source.0)
            .line(self.source.0.path(self.names.db), effect.range.start())
    }

    fn fault_of(&self, effect: &Effect) -> Option<String> {
        let (spec, own, home) = (self.spec, &self.own, self.place(effect.range));
        if home != own
            && !self.runs(own, home)
            && (reaches_out(spec, effect, home) || home.module.is_some())
        {
            let own = self.title(own);
            return Some(format!(
                "this acts when it is imported, and importing `{own}` will no longer run it"
            ));
        }
        let mut homes = effect.touched.iter().filter_map(|it| Some((&it.1, home_of(spec, it)?)));
        if let Some((name, there)) = homes.find(|it| !self.runs(it.1, home)) {
            let there = self.title(there);
            return Some(format!(
                "this changes `{name}` at import, and importing `{there}` will not run it"
            ));
        }
        let is_overtaken = |other: &&Effect| {
            other.is_ordered
                && other.touched.iter().any(|it| effect.touched.contains(it))
                && self.place(other.range) != home
                && other.range.start() < effect.range.start()
                && !self.runs(home, self.place(other.range))
        };
        let other = effects(self.names.db, self.source.0).iter().find(is_overtaken);
        let line = self.line(other.filter(|_| effect.is_ordered)?);
        Some(format!(
            "this acts when it is imported, and may then run before line {line}, which does too"
        ))
    }

    fn out_of_turn(&self, effect: &Effect, is_after: bool) -> String {
        let (when, line) = (if is_after { "after" } else { "before" }, self.line(effect));
        format!("this would then run {when} line {line}, which may change what it gets")
    }

    /// The reads at import that come to the other side of a change of their variable.
    fn reads_out_of_turn(&self) -> Vec<(TextRange, String)> {
        let (db, file) = (self.names.db, self.source.0);
        let all: Vec<_> = effects(db, file).iter().filter(|it| it.is_ordered).collect();
        let passed = |(range, variable): &(TextRange, (File, Name))| {
            let (home, mut changes) =
                (self.place(*range), all.iter().filter(|it| it.touched.contains(variable)));
            // The order among the changes themselves is checked apart.
            changes.clone().all(|it| !it.range.contains_range(*range)).then_some(())?;
            changes.find_map(|effect| {
                let there = Some(self.place(effect.range)).filter(|it| *it != home)?;
                let is_after = self.runs(home, there);
                (is_after != (effect.range.start() < range.start()))
                    .then(|| (*range, self.out_of_turn(effect, is_after)))
            })
        };
        if all.is_empty() {
            Vec::new()
        } else {
            early_reads(db, file).iter().filter_map(passed).collect()
        }
    }

    /// The uses of libraries by moved code that come before a statement which sets a library up.
    fn before_set_up(&self) -> Vec<(TextRange, String)> {
        let (db, file, index) = (self.names.db, self.source.0, self.names.index(self.source.0));
        let sets_up = |it: &&Effect| {
            *self.place(it.range) == self.own
                && !it.registers
                && it.touched.iter().any(|it| is_library(db, it) && it.1 != "print")
        };
        let depends = |it: &GlobalUse, effect: &Effect| {
            let name = index.name_of(it.node).unwrap_or_default();
            let is_imported_after = index.bindings_named(ScopeId::MODULE, name).iter().any(|it| {
                matches!(it.bound, Bound::Import(_)) && it.reach.start() > effect.range.start()
            });
            let is_read = it.when == When::Import
                && index.parent(it.node).is_some()
                && !index.is_annotation(it.node);
            (is_read && is_plain_import(db, file, name)) || is_imported_after
        };
        let first = |&(lines, transfer): &(TextRange, &Transfer)| {
            let is_later =
                self.runs(&transfer.home, &self.own) && !self.runs(&self.own, &transfer.home);
            let mut passed = effects(db, file)
                .iter()
                .filter(|it| !is_later && it.range.start() < lines.start())
                .filter(sets_up);
            passed.find_map(|effect| {
                let found = uses_within(global_uses(db, file), lines)
                    .iter()
                    .find(|it| depends(it, effect))?;
                Some((found.range, self.out_of_turn(effect, false)))
            })
        };
        self.cargo.0.iter().filter_map(first).collect()
    }

    /// The effects of the module and of its imports that it, or a user of its moved code, loses.
    fn no_longer_imported(&self) -> Vec<(File, TextRange, String)> {
        let (names, db, source, loads) = (self.names, self.names.db, self.source, self.loads);
        let lost = |(module, effect): (Module, &Effect)| {
            let path = module.0.path(db);
            let loses = |it: &&Transfer| {
                let mut users = takers(names, source, &it.name).into_iter().map(|it| it.0.path(db));
                it.source == source
                    && !loads.runs(&it.home.path(false), path)
                    && users.any(|it| !loads.runs(it, path))
            };
            let loser =
                self.spec.departing().find(loses).map(|it| format!("the users of `{}`", it.name));
            let itself = (!loads.runs(source.0.path(db), path))
                .then(|| format!("`{}`", self.title(&self.own)));
            let who = itself.or(loser)?;
            Some((
                module.0,
                effect.range,
                format!("this acts when it is imported, and {who} will no longer import it"),
            ))
        };
        outward_effects(names, source, &self.cargo).into_iter().filter_map(lost).collect()
    }
}

/// The first effect on another module, of `source` and of each module that it imports.
fn outward_effects<'db>(
    names: &Names<'db>,
    source: Module,
    cargo: &Cargo,
) -> Vec<(Module, &'db Effect)> {
    let db = names.db;
    let modules: indexmap::IndexSet<_> =
        imported_modules(names, source.0).map(|it| it.1).chain([source]).collect();
    let first = |module: Module| {
        let counts = |it: &&Effect| {
            it.is_outward(db, module.0)
                && (module != source || cargo.home_at(it.range.start()).is_none())
        };
        Some((module, effects(db, module.0).iter().find(counts)?))
    };
    modules.into_iter().filter_map(first).collect()
}

/// The workspace's modules that `file` imports while it is imported, each after where it does so.
pub(super) fn imported_modules(
    names: &Names,
    file: File,
) -> impl Iterator<Item = (TextSize, Module)> {
    let (index, all) = (names.index(file), statements(names.db, file));
    let runs = move |it: &ImportId| {
        index[*it].scope == ScopeId::MODULE && all.guard_at(index[*it].statement.start()).is_none()
    };
    let imported = index.import_ids().filter(runs).flat_map(move |it| {
        let members = names.imported(file, it).into_iter();
        let members =
            members.filter_map(|it| if let Symbol::Module(it) = it { Some(it) } else { None });
        members
            .chain(names.import_source(file, it))
            .map(move |module| (index[it].statement.start(), module))
    });
    imported.filter(|(_, it)| names.in_workspace(it.0) && !it.is_namespace(names.db))
}
