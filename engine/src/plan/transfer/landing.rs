//! One file's side of the transfers: the code that it gets, and the imports that it then needs.

use indexmap::IndexMap;
use ruff_python_ast::name::Name;
use ruff_text_size::{TextRange, TextSize};

use super::Context;
use super::arrival::has_annotations;
use super::needs::{Identity, Need, Supply};
use super::placement::end_of_code;
use super::spec::{Home, Transfer, files_of, is_stub_file, unsupported};
use super::variables::{Variables, check_stars, clash};
use crate::db::File;
use crate::facts::{When, is_surely_bound, is_typing_only, postpones_annotations, statements};
use crate::index::{Binding, Bound};
use crate::names::Names;
use crate::plan::extras::Extras;
use crate::plan::rework::{Insertion, Wanted, exports, header};
use crate::plan::spelling::{Speller, prefers_relative};
use crate::report::Refusal;
use crate::workspace::Module;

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
    pub(super) fn late_imports(&self) -> impl Iterator<Item = (Option<TextSize>, String)> {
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
    pub(super) fn arrivals(&self, cx: &Context<'s, '_>) -> Vec<(File, &'s Transfer)> {
        let db = cx.names.db;
        let files = |it: &'s Transfer| files_of(db, it.source).map(move |file| (file, it));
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
                let old = cx.names.index(need.file).name_of(need.node).unwrap_or_default();
                let is_for_typing = when == When::Typing
                    && (self.deferred.contains(stem)
                        || is_typing_only(cx.names.db, need.file, old));
                vec![Wanted { is_for_typing, ..Wanted::own(path, need.name.as_str()) }]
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
            let runs = |it: &&&Binding| all.guard_at(index[it.node].range.start()).is_none();
            if let Some(binding) =
                bindings.iter().find(runs).filter(|_| when > When::Typing && need.file != file)
                && !is_surely_bound(cx.names.db, file, index[binding.name].into())
            {
                let place = cx.place(file, index[binding.node].range);
                return Err(unsupported(format!(
                    "the moved code needs `{}`, and the one that is bound at {place} is not there after every run",
                    need.name
                )));
            }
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
        // The redundant alias tells a linter that the import is meant.
        let is_unseen =
            needs.iter().all(|it| cx.names.index(it.file).is_hidden_from_linters(it.node));
        for mut it in wanted {
            if is_unseen && it.entry == need.name {
                it.entry = format!("{0} as {0}", need.name);
            }
            self.want(stem, it);
        }
        Ok(())
    }

    /// The moved code is compiled as it was.
    fn add_futures(&mut self, cx: &Context) {
        let is_postponing = self.file.is_some_and(|it| postpones_annotations(cx.names.index(it)));
        for piece in &self.pieces {
            let index = cx.names.index(piece.file);
            let counts = |feature: &&str| match *feature {
                "annotations" => !is_postponing && has_annotations(index, piece.lines),
                _ => self.file.is_none(),
            };
            let features = index.futures().filter(counts);
            self.wanted.extend(features.map(|it| Wanted::standard(Some("__future__"), it)));
        }
        self.wanted.sort();
        self.wanted.dedup();
    }
}
