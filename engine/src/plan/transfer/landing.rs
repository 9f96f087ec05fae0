//! One file's side of the transfers: the code that it gets, and the imports that it then needs.

use indexmap::IndexMap;
use ruff_python_ast::name::Name;
use ruff_text_size::{TextRange, TextSize};
use rustc_hash::FxHashMap;

use super::accesses::{reads, stars_of};
use super::needs::{Identity, Need, Supply};
use super::spec::{Cargo, Home, Transfer, is_stub_file, unsupported};
use crate::db::File;
use crate::facts::{Role, When, global_uses, postpones_annotations, statements};
use crate::index::{Binding, Bound, ScopeId};
use crate::names::Names;
use crate::plan::extras::{Edited, Extras};
use crate::plan::job::Spec;
use crate::plan::rework::{Insertion, Wanted, exports, header, lines};
use crate::plan::spelling::{Speller, prefers_relative};
use crate::report::{Creation, Plan, Refusal, RefusalCode};
use crate::workspace::{Locator, Module};

/// Lines of a `file`, as they are to be written.
pub(super) struct Piece<'s> {
    pub(super) file: File,
    pub(super) lines: TextRange,
    pub(super) text: String,
    pub(super) transfer: &'s Transfer,
}

pub(super) struct Landing<'s> {
    pub(super) home: Home,
    pub(super) is_stub: bool,
    /// `None` if it is to be made.
    pub(super) file: Option<File>,
    pub(super) pieces: Vec<Piece<'s>>,
    pub(super) needs: Vec<Need>,
    /// Imports that are there for no variable of the moved code.
    pub(super) wanted: Vec<Wanted>,
    /// The modules whose names are imported only for type checkers, since they import this one.
    pub(super) deferred: Vec<String>,
    /// The modules that are imported further down: at this offset, or else after all the code.
    pub(super) late: IndexMap<String, (Option<TextSize>, Vec<Wanted>)>,
}

pub(super) struct Context<'a, 'db> {
    pub(super) names: &'a Names<'db>,
    pub(super) job: crate::plan::job::Job<'db>,
    pub(super) spec: &'a Spec,
    pub(super) plan: &'a Plan,
}

impl Context<'_, '_> {
    pub(super) fn place(&self, file: File, range: TextRange) -> String {
        Locator::new(file.path(self.names.db), &self.names.index(file).source)
            .locate(range)
            .to_string()
    }
}

impl<'s> Landing<'s> {
    pub(super) fn new(names: &Names, home: Home, is_stub: bool) -> Self {
        let file = home.file(names.db, is_stub);
        Self {
            home,
            is_stub,
            file,
            pieces: Vec::new(),
            needs: Vec::new(),
            wanted: Vec::new(),
            deferred: Vec::new(),
            late: IndexMap::new(),
        }
    }

    /// Asks for an import of the module at `stem`, or from it.
    pub(super) fn want(&mut self, stem: &str, wanted: Wanted) {
        match self.late.get_mut(stem).filter(|_| !wanted.is_for_typing) {
            Some((_, late)) if late.contains(&wanted) => {}
            Some((_, late)) => late.push(wanted),
            None => self.wanted.push(wanted),
        }
    }

    /// The imports that do not stand at the head, each with its place.
    fn late_imports(&self) -> impl Iterator<Item = (Option<TextSize>, String)> {
        self.late.values().filter(|it| !it.1.is_empty()).map(|(at, wanted)| {
            let text = header::sections(&wanted.iter().collect::<Vec<_>>(), "");
            (*at, text.replacen('\n', "  # noqa: E402\n", 1))
        })
    }

    pub(super) fn prefers_relative(&self, names: &Names) -> Option<bool> {
        prefers_relative(names, self.file?)
    }

    /// How it spells the module of `file`, and those near that.
    pub(super) fn speller<'db>(&self, names: &Names<'db>, file: File) -> Speller<'db> {
        let is_relative = self.prefers_relative(names).or_else(|| prefers_relative(names, file));
        Speller::towards(names, file, &self.home.residence, is_relative.unwrap_or_default())
    }

    /// The transfers whose definitions it gets.
    fn arrivals(&self, cx: &Context<'s, '_>) -> Vec<(File, &'s Transfer)> {
        let db = cx.names.db;
        let files =
            |it: &'s Transfer| super::spec::files_of(db, it.source).map(move |file| (file, it));
        let own = cx.spec.transfers.iter().filter(|it| it.home == self.home).flat_map(files);
        own.filter(|(file, it)| {
            is_stub_file(db, *file) == self.is_stub && !it.lines(db, *file).is_empty()
        })
        .collect()
    }

    /// Writes the code and its imports, unless a name would then mean something else.
    pub(super) fn settle(
        mut self,
        cx: &Context<'s, '_>,
        extras: &mut Extras,
    ) -> Result<(), Refusal> {
        let own = Variables::of(cx, self.file);
        let mut gained: IndexMap<Name, (Identity, String)> = IndexMap::new();
        for (file, transfer) in self.arrivals(cx) {
            let identity = match transfer.copy {
                Some(_) => None,
                None => Some(Identity::of(cx.names, file, &transfer.name)),
            };
            let what = format!("the new `{}`", transfer.destination(cx.names.db));
            own.admit(cx, &transfer.new, identity.as_ref(), &what)?;
            self.require_no_submodule(cx, &transfer.new)?;
            gained.insert(transfer.new.clone(), (identity.unwrap_or_default(), what));
        }
        let arriving = gained.len();
        let at = own.file.map(|it| self.position(cx, it)).transpose()?;
        let mut by_name: IndexMap<Name, Vec<Need>> = IndexMap::new();
        std::mem::take(&mut self.needs)
            .into_iter()
            .for_each(|it| by_name.entry(it.name.clone()).or_default().push(it));
        for (name, needs) in &by_name {
            for need in needs {
                let what = || {
                    format!(
                        "the `{name}` that {} needs",
                        cx.place(need.file, cx.names.index(need.file)[need.node].range)
                    )
                };
                if gained.get(name).is_some_and(|it| it.0.is_like(&need.identity)) {
                    continue;
                }
                if let Some((_, other)) = gained.get(name) {
                    return Err(clash(format!(
                        "{} would meet {other} in {}",
                        what(),
                        self.home.path(self.is_stub)
                    )));
                }
                own.admit(cx, name, Some(&need.identity), &what())?;
                gained.insert(name.clone(), (need.identity.clone(), what()));
            }
            if gained.get_index_of(name).is_some_and(|it| it >= arriving) {
                self.supply(cx, &own, needs, at, extras)?;
            }
        }
        self.add_futures(cx);
        let listed: Vec<_> = (self.arrivals(cx).into_iter())
            .filter(|(file, it)| cx.names.lists_in_all(Module(*file), &it.name))
            .map(|(_, it)| it.new.clone())
            .collect();
        let Some((file, at)) = self.file.zip(at) else {
            extras.creates.push(self.creation(cx, &listed));
            return Ok(());
        };
        for (name, (identity, what)) in gained.iter().filter(|it| !own.binds(it.0)) {
            let is_passed = listed.contains(name) || cx.names.star_exports(Module(file), name);
            if is_passed && !by_name.get(name).is_some_and(|it| it[0].supply == Supply::Nothing) {
                check_stars(cx, file, name, identity, what)?;
            }
        }
        let (index, text) = (cx.names.index(file), self.body(cx));
        let work = extras.rework(file);
        let first_use =
            by_name.values().flatten().filter(|it| it.file == file && it.when == When::Import);
        let limits = first_use.map(|it| index[it.node].range.start());
        work.imports_before = limits.chain((!text.is_empty()).then_some(at)).min();
        work.wanted.append(&mut self.wanted);
        work.retained.extend(by_name.into_keys());
        work.listed.extend(listed.into_iter().filter(|it| {
            !cx.names.lists_in_all(Module(file), it) && exports::literal(index).is_some()
        }));
        let gap = if self.is_stub { 1 } else { 2 };
        work.insertions.extend((!text.is_empty()).then_some(Insertion {
            at,
            text,
            gaps: (gap, gap),
        }));
        let end = end_of_code(cx.names, file);
        work.insertions.extend(self.late_imports().map(|(at, text)| Insertion {
            at: at.unwrap_or(end),
            text,
            gaps: (2, 2),
        }));
        Ok(())
    }

    fn require_no_submodule(&self, cx: &Context, name: &str) -> Result<(), Refusal> {
        let module = self.home.module.and_then(|it| cx.names.submodule(it, name));
        module.map_or(Ok(()), |it| {
            Err(clash(format!("`{name}` is the submodule {}", it.0.path(cx.names.db))))
        })
    }

    /// Adds the imports for `needs`, which are those of one name.
    fn supply(
        &mut self,
        cx: &Context,
        own: &Variables,
        needs: &[Need],
        at: Option<TextSize>,
        extras: &mut Extras,
    ) -> Result<(), Refusal> {
        let (need, when) =
            (&needs[0], needs.iter().map(|it| it.when).max().unwrap_or(When::Import));
        let mut wanted: Vec<_> = match &need.supply {
            Supply::Nothing => Vec::new(),
            Supply::Module(stem) if *stem == self.home.stem() => Vec::new(),
            Supply::Module(stem) => {
                let path = Some(self.speller(cx.names, need.file).path(stem));
                let is_unused = needs.iter().all(|it| it.when == When::Doctest);
                let entry = if is_unused {
                    format!("{0} as {0}", need.name)
                } else {
                    need.name.to_string()
                };
                let is_for_typing =
                    when == When::Typing && (self.deferred.contains(stem) || is_guarded(cx, need));
                vec![Wanted { is_for_typing, ..Wanted::own(path, entry) }]
            }
            Supply::Imports(_) => {
                let all = needs.iter().flat_map(|it| {
                    if let Supply::Imports(all) = &it.supply { &all[..] } else { &[] }
                });
                all.cloned().collect()
            }
        };
        if let Some((file, bindings)) = own.file.zip(own.bindings.get(&need.name)) {
            let (index, all) = (cx.names.index(file), statements(cx.names.db, file));
            let runs = |it: &&&Binding| {
                all.innermost(index[it.node].range.start()).is_some_and(|it| it.guard.is_none())
            };
            let is_in_time = |it: &&&Binding| {
                when < When::Import
                    || need.file == file
                    || at.is_none_or(|at| it.reach.start() <= at)
            };
            if when == When::Typing || bindings.iter().filter(runs).any(|it| is_in_time(&it)) {
                // `import a.b` binds the same name as `import a.c`, and loads another module.
                let is_missing = |it: &Wanted| {
                    it.path.is_none()
                        && it.entry.contains('.')
                        && index.imports.iter().all(|known| index.text(known.entry) != it.entry)
                };
                wanted.retain(is_missing);
            } else if wanted.is_empty() {
                return Err(unsupported(format!(
                    "{} needs `{}` as soon as it is imported, and {} uses that code before it defines `{1}`",
                    cx.place(need.file, cx.names.index(need.file)[need.node].range),
                    need.name,
                    file.path(cx.names.db),
                )));
            } else {
                let imports = bindings.iter().filter_map(|it| {
                    if let Bound::Import(id) = it.bound { Some(id) } else { None }
                });
                extras
                    .rework(file)
                    .dropped
                    .extend(imports.filter(|_| need.supply != Supply::Nothing));
            }
        }
        let stem = if let Supply::Module(stem) = &need.supply { stem } else { "" };
        wanted.into_iter().for_each(|it| self.want(stem, it));
        Ok(())
    }

    /// The moved code is compiled as it was.
    fn add_futures(&mut self, cx: &Context) {
        let is_postponing = self.file.is_some_and(|it| postpones_annotations(cx.names.index(it)));
        for piece in &self.pieces {
            let index = cx.names.index(piece.file);
            let futures = index.imports.iter().filter(|it| index.text(it.path) == "__future__");
            let counts = |feature: &&str| match *feature {
                "annotations" => {
                    !is_postponing && super::hazards::has_annotations(index, piece.lines)
                }
                _ => self.file.is_none(),
            };
            let features = futures.map(|it| index.text(it.entry)).filter(counts);
            self.wanted.extend(features.map(|it| Wanted::standard(Some("__future__"), it)));
        }
        self.wanted.sort();
        self.wanted.dedup();
    }

    /// Where the code goes in `file`: after its donor, before its first use, or else at the end.
    fn position(&self, cx: &Context, file: File) -> Result<TextSize, Refusal> {
        let (db, index) = (cx.names.db, cx.names.index(file));
        let (all, cargo) = (statements(db, file), Cargo::of(db, cx.spec, file));
        let end = end_of_code(cx.names, file);
        if let [Piece { file: donor, lines, transfer, .. }] = &self.pieces[..]
            && transfer.copy.is_some()
        {
            return Ok(if *donor == file { lines.end() } else { end });
        }
        let mut arriving = self.arrivals(cx).into_iter().filter(|it| it.1.copy.is_none());
        let first = arriving.by_ref().filter_map(|(_, it)| {
            let aliases = index
                .imports
                .iter()
                .filter(|import| index.text(import.entry).starts_with(it.name.as_str()));
            let spellings =
                aliases.filter_map(|it| index.name_of(it.alias?)).chain([it.name.as_str()]);
            let statement =
                |node: crate::index::NodeId| all.around(index[node].range.start()).last();
            let is_code = |it: &&crate::facts::Statement| {
                !matches!(it.role, Role::Import | Role::Text | Role::TypingGuard)
                    && cargo.home_at(it.range.start()).is_none()
            };
            spellings
                .flat_map(|it| index.nodes_named(it))
                .filter_map(statement)
                .filter(is_code)
                .map(|it| it.range.start())
                .min()
        });
        let Some(first) = first.min() else { return Ok(end) };
        // What it needs of this module comes first, unless code that runs in between may need it.
        let eager = self.needs.iter().filter(|it| it.when == When::Import && it.file != file);
        let bound = eager.filter_map(|it| index.bindings_named(ScopeId::MODULE, &it.name).first());
        let ready = bound
            .filter_map(|it| all.around(index[it.node].range.start()).last())
            .map(|it| it.range.end())
            .max();
        let runs_early = |until: TextSize| {
            let between =
                crate::facts::uses_within(global_uses(db, file), TextRange::new(first, until));
            let is_own = |it: &crate::facts::GlobalUse| {
                index.call_of(it.node).is_some()
                    || self
                        .pieces
                        .iter()
                        .any(|piece| index.name_of(it.node) == Some(&piece.transfer.name))
            };
            between.iter().any(|it| it.when == When::Import && is_own(it))
        };
        Ok(match ready.filter(|it| *it > first && !runs_early(*it)) {
            Some(ready) => lines::around(index, TextRange::empty(ready)).end(),
            None => {
                all.innermost(first).map_or(end, |it| lines::with_comments(index, it.range).start())
            }
        })
    }

    /// The pieces, as far apart as they were if they were neighbours.
    fn body(&self, cx: &Context) -> String {
        let mut text = String::new();
        for (position, piece) in self.pieces.iter().enumerate() {
            if let Some(previous) = position.checked_sub(1).map(|it| &self.pieces[it]) {
                let index = cx.names.index(piece.file);
                let is_next = previous.file == piece.file
                    && previous.lines.end() <= piece.lines.start()
                    && index
                        .text(TextRange::new(previous.lines.end(), piece.lines.start()))
                        .trim()
                        .is_empty();
                let is_short = [previous, piece].iter().all(|it| it.text.lines().count() == 1);
                let gap = match () {
                    () if is_next => lines::gap_above(index, piece.lines.start()),
                    () if is_short => 0,
                    () if self.is_stub => 1,
                    () => 2,
                };
                text += &"\n".repeat(gap);
            }
            text += &piece.text;
        }
        text
    }

    fn creation(&self, cx: &Context, listed: &[Name]) -> Creation {
        let entries: Vec<_> = listed.iter().map(|it| format!("\"{it}\"")).collect();
        let all = match format!("__all__ = [{}]\n", entries.join(", ")) {
            _ if entries.is_empty() => String::new(),
            line if line.len() <= header::WIDTH => line,
            _ => format!("__all__ = [\n    {},\n]\n", entries.join(",\n    ")),
        };
        let head: Vec<_> = [header::of_new_file(&self.wanted), all]
            .into_iter()
            .filter(|it| !it.is_empty())
            .collect();
        let first = self.pieces.first();
        let is_definition = first.is_some_and(|it| {
            statements(cx.names.db, it.file)
                .within(it.lines)
                .first()
                .is_some_and(|it| it.role == Role::Definition)
        });
        let gap = if head.is_empty() {
            ""
        } else if is_definition && !self.is_stub {
            "\n\n"
        } else {
            "\n"
        };
        let late: String = self.late_imports().map(|(_, text)| format!("\n\n{text}")).collect();
        let newline = first.map_or("\n", |it| lines::newline(cx.names.index(it.file)));
        let text =
            format!("{}{gap}{}{late}", head.join("\n"), self.body(cx)).replace('\n', newline);
        Creation { path: self.home.path(self.is_stub), text }
    }
}

/// Where new definitions go in `file`: at its end, but before what it does as a script.
pub(in crate::plan) fn end_of_code(names: &Names, file: File) -> TextSize {
    let index = names.index(file);
    let guard = statements(names.db, file).top().rfind(|it| it.role == Role::MainGuard);
    guard.map_or(lines::end_of_text(index), |it| lines::with_comments(index, it.range).start())
}

/// Whether the variable of `need` exists only for type checkers.
fn is_guarded(cx: &Context, need: &Need) -> bool {
    let index = cx.names.index(need.file);
    let bindings =
        index.bindings_named(ScopeId::MODULE, index.name_of(need.node).unwrap_or_default());
    let all = statements(cx.names.db, need.file);
    !bindings.is_empty()
        && bindings.iter().all(|it| {
            all.innermost(index[it.node].range.start()).is_some_and(|it| it.is_for_typing())
        })
}

fn clash(what: String) -> Refusal {
    Refusal::new(
        RefusalCode::Collision,
        format!("{what}; rename one of them first, or choose another destination"),
    )
}

fn capture(what: String) -> Refusal {
    Refusal { code: RefusalCode::Capture, ..clash(what) }
}

/// Refuses if a star import of `file` would hide another file's own `name`.
fn check_stars(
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
struct Variables<'db> {
    file: Option<File>,
    bindings: FxHashMap<Name, Vec<&'db Binding>>,
}

impl<'db> Variables<'db> {
    fn of(cx: &Context<'_, 'db>, file: Option<File>) -> Self {
        let mut bindings: FxHashMap<Name, Vec<_>> = FxHashMap::default();
        if let Some(file) = file {
            let (db, index) = (cx.names.db, cx.names.index(file));
            let (edited, cargo) = (Edited::new(db, cx.plan, file), Cargo::of(db, cx.spec, file));
            for binding in index.bindings_in(ScopeId::MODULE) {
                let range = index[binding.node].range;
                if cargo.home_at(range.start()).is_none() {
                    bindings
                        .entry(crate::scan::normalize(&edited.text(range)))
                        .or_default()
                        .push(binding);
                }
            }
        }
        Self { file, bindings }
    }

    fn binds(&self, name: &str) -> bool {
        self.bindings.contains_key(name)
    }

    /// Refuses unless `name` is free, or has this `identity` already. A copy has none.
    fn admit(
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
