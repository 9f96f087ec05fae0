//! One file's uses of what leaves its module. Only those that name that module change.

use ruff_python_ast::name::Name;
use ruff_text_size::TextRange;
use rustc_hash::FxHashSet;

use super::accesses::{Access, Holder, accesses, module_at_path, reads, serves, takers};
use super::routes::{Course, Route, routes};
use super::spec::{Home, Transfer};
use crate::db::{File, Place};
use crate::index::{Bound, Ctx, ImportForm, ImportId, Index, Kind, NodeId, ScopeId};
use crate::judge::{Form, Verdict};
use crate::names::{Names, Symbol, is_aliased};
use crate::pack::path;
use crate::plan::file::{Draft, Site};
use crate::plan::rework::{Wanted, bound_by, lines, serving};
use crate::plan::spelling::{Speller, prefers_relative};
use crate::report::{Evidence, Reason};
use crate::workspace::{Module, paths};

/// What goes with the edit of a module's expression, once it is sure that it is made.
pub(in crate::plan) struct Pending {
    site: TextRange,
    /// The name that the expression started with.
    root: NodeId,
    /// The import that the new one needs, and those that it is to follow unless the file has it.
    import: Option<(Wanted, Vec<ImportId>)>,
}

/// How code in `file` can spell the module at `stem`, and the import that it needs for that.
pub(super) fn spell_module(
    names: &Names,
    file: File,
    (speller, stem): (&Speller, &str),
    prefers_whole: bool,
    is_rival: impl Fn(&str) -> bool,
) -> Option<(String, Wanted)> {
    let (index, dotted, leaf) = (names.index(file), speller.absolute(stem), paths::name(stem));
    (!is_shadowed(names, stem)).then_some(())?;
    let is_free = |name: &str, is_same: &dyn Fn(ImportId) -> bool| {
        let mut bindings =
            index.all_bindings().iter().filter(|it| index[it.name] == *name).peekable();
        let is_unused = || {
            index.nodes_named(name).iter().all(|&it| !matches!(index[it].kind, Kind::Name { .. }))
        };
        (bindings.peek().is_some() || is_unused())
            && bindings.all(|it| matches!(it.bound, Bound::Import(import) if is_same(import)))
    };
    let gives_it = |id: ImportId| matches!(names.imported(file, id)[..], [Symbol::Module(it)] if it.stem(names.db) == stem);
    let is_plain = |id: ImportId| index[id].form == ImportForm::Module && index[id].alias.is_none();
    let by_leaf = speller.package(stem).filter(|_| is_free(leaf, &gives_it) && !is_rival(leaf));
    let by_leaf = by_leaf.map(|it| (leaf.to_owned(), Wanted::own(Some(it), leaf)));
    let whole = is_free(path::top(&dotted), &is_plain)
        .then(|| (dotted.clone(), Wanted::own(None, &dotted)));
    if prefers_whole { whole.or(by_leaf) } else { by_leaf.or(whole) }
}

/// Whether the package of the module at `stem` may have its name for something else.
fn is_shadowed(names: &Names, stem: &str) -> bool {
    let (db, leaf) = (names.db, paths::name(stem));
    let is_other = |it: &Symbol| !matches!(it, Symbol::Module(it) if it.stem(db) == stem);
    // Which of two submodules the name ends up with depends on the order of the imports.
    let gives_its_own = |&(_, it): &(ImportId, Module)| {
        names.star_exports(it, leaf) && names.submodule(it, leaf).is_some()
    };
    let package = names.layout.module_at(db, Place::Workspace, paths::parent(stem));
    package.filter(|it| !it.is_namespace(db)).is_some_and(|it| {
        names.module_member(it, leaf).iter().any(is_other)
            || names.star_imports(it.0).iter().any(gives_its_own)
    })
}

/// The import by which `index` has `wanted` wherever the code `at` runs.
pub(super) fn import_of(index: &Index, wanted: &Wanted, at: TextRange) -> Option<ImportId> {
    index.import_ids().find(|&id| {
        let it = &index[id];
        let path = (it.form != ImportForm::Module).then(|| index.text(it.path));
        path == wanted.path.as_deref()
            && index.text(it.entry) == wanted.entry
            && it.reach.contains_range(at)
    })
}

impl<'db> Draft<'db> {
    /// Adds the sites that name the old module, and settles those of the moved names.
    pub(in crate::plan) fn review_transfers(&mut self) -> Vec<Pending> {
        let (db, mut pending) = (self.names.db, Vec::new());
        if self.spec.transfers.is_empty() {
            return pending;
        }
        let (path, mut settled) = (self.file.path(db), FxHashSet::default());
        for route in routes(db, self.job).iter().filter(|_| self.index.fault.is_none()) {
            let is_in_sight =
                crate::scan::may_hold(db, self.file, &route.name, crate::scan::Among::Code);
            let all = if is_in_sight {
                accesses(&self.names, self.file, route.source, &route.name)
            } else {
                &[]
            };
            for access in all {
                if self.is_exempt(access.range) {
                    continue;
                }
                settled.insert(access.range);
                match route.course(path, access, all) {
                    Course::Stays => {}
                    Course::Goes(home) => self.redirect(route, access, home, false, &mut pending),
                    Course::Splits(home) => self.redirect(route, access, home, true, &mut pending),
                }
            }
        }
        self.review_other_sites(&settled);
        self.sites.sort_by_key(|it| (it.range.start(), it.range.end()));
        pending
    }

    fn is_exempt(&self, range: TextRange) -> bool {
        self.shims.iter().any(|it| it.contains_range(range))
            || self
                .sites
                .iter()
                .any(|it| it.range == range && it.verdict == Verdict::Stays(Reason::KeepPattern))
    }

    fn redirect(
        &mut self,
        route: &Route,
        access: &Access,
        home: &Home,
        splits: bool,
        pending: &mut Vec<Pending>,
    ) {
        let (db, index) = (self.names.db, self.index);
        let (name, old, new) =
            (&route.name, route.source.name(db), self.names.layout.dotted(home.stem()));
        let own = self.sites.iter().position(|it| it.range == access.range && it.rename.is_some());
        let spelled = match access.holder {
            Holder::Import(import) => return self.redirect_import(import, route, home),
            Holder::Path(range) => {
                let top = module_at_path(&self.names, self.file, path::top(index.text(range)));
                Ok((range, Speller::under(&self.names, top).absolute(home.stem())))
            }
            Holder::Expression(node) => match self.respell(access, node, home, pending) {
                Ok(None) => return,
                Ok(Some(spelled)) => Ok(spelled),
                Err(why) => Err(why),
            },
            Holder::Shared => Err("this cannot be given that module in a way that is sure"),
        };
        let doubted = own.map(|it| &self.sites[it].verdict).filter(|it| {
            matches!((it, access.holder), (Verdict::Unsure(_), Holder::Path(_))) && !access.is_write
        });
        let (range, new, verdict) = match spelled {
            Err(_) if route.is_kept && !access.is_write => return,
            Err(why) => {
                let why = format!("`{name}` is read in `{new}` afterwards, and {why}");
                (access.range, String::new(), Verdict::dynamic(why).in_form(None))
            }
            Ok((range, text)) if splits => {
                let why = format!(
                    "this replaces `{name}` in `{old}`, whose readers end up in several modules; \
                     editing it aims it at the code in `{new}`"
                );
                (range, text, Verdict::dynamic(why).by_rule("moved_patch"))
            }
            Ok((range, text)) => match (doubted, access.holder) {
                (Some(doubt), _) => (range, text, doubt.clone().in_form(Some(Form::Word))),
                (None, Holder::Path(_)) => {
                    (range, text, Verdict::target(Evidence::Binding).by_rule("dotted_path"))
                }
                (None, _) => (range, text, Verdict::target(Evidence::Binding)),
            },
        };
        if let Some(own) = own.map(|it| &mut self.sites[it]).filter(|it| it.new == *name) {
            own.verdict = Verdict::OTHER;
        }
        let (new, node, rename) = (Name::new(new), None, None);
        self.sites.push(Site { range, node, verdict, rename, new, is_candidate: false });
    }

    /// What replaces the module's expression `node`. `None` if that is left to the code's arrival.
    fn respell(
        &self,
        access: &Access,
        node: NodeId,
        home: &Home,
        pending: &mut Vec<Pending>,
    ) -> Result<Option<(TextRange, String)>, &'static str> {
        let (index, names, range) = (self.index, &self.names, self.index[node].range);
        let root =
            std::iter::successors(Some(node), |&it| index.receiver(it)).last().unwrap_or(node);
        let is_name = matches!(index[root].kind, Kind::Name { .. });
        let imports = if is_name { serving(index, root) } else { Vec::new() };
        let &first = imports.first().ok_or("this does not reach the old module by an import")?;
        let member = index
            .parent(node)
            .filter(|&it| matches!(index[it].kind, Kind::Attr { ctx: Ctx::Load, .. }));
        if self.cargo.home_at(range.start()).is_some() && index[first].scope == ScopeId::MODULE {
            return member.map(|_| None).ok_or("this code moves as well");
        }
        let residence = self.residence(range.start());
        let transfer = self
            .spec
            .departing()
            .find(|it| it.home == *home && it.name == index.text(access.range));
        let is_global = |name: &str| {
            index
                .name_id(name)
                .is_none_or(|it| index.lookup(index[node].scope, it) == ScopeId::MODULE)
        };
        if member.is_some()
            && residence == home.residence
            && transfer.is_some_and(|it| is_global(&it.new))
        {
            let site = TextRange::new(range.start(), access.range.start());
            if !index.text(site).contains(')') {
                pending.push(Pending { site, root, import: None });
                return Ok(Some((site, String::new())));
            }
        }
        let speller = Speller::like(names, self.file, first, &residence);
        let is_whole = index[first].form == ImportForm::Module && index[first].alias.is_none();
        let is_rival = |leaf: &str| {
            self.spec.departing().any(|it| it.home != *home && paths::name(it.home.stem()) == leaf)
        };
        let (text, wanted) =
            spell_module(names, self.file, (&speller, home.stem()), is_whole, is_rival)
                .ok_or("that module's name stands for something else, here or in its package")?;
        pending.push(Pending { site: range, root, import: Some((wanted, imports)) });
        Ok(Some((range, text)))
    }

    fn redirect_import(&mut self, id: ImportId, route: &Route, home: &Home) {
        let (index, import) = (self.index, &self.index[id]);
        let residence = self.residence(import.statement.start());
        if residence != home.residence || import.embedded {
            let path = Speller::like(&self.names, self.file, id, &residence).path(home.stem());
            if !self.has_neighbour(id, &path) || lines::tail(index, import.entry).contains('#') {
                return self.rework.leaving.push((id, path));
            }
            let new =
                self.spec.transfer(route.source, &route.name).map_or(&route.name, |it| &it.new);
            let entry = match import.alias.and_then(|it| index.name_of(it)) {
                Some(alias) if is_aliased(index, id) => format!("{new} as {alias}"),
                Some(_) => format!("{new} as {new}"),
                None => new.to_string(),
            };
            self.rework.dropped.push(id);
            // In a repair, the new name may be there already.
            let wanted = Wanted::own(Some(path), entry);
            let is_there = import_of(index, &wanted, TextRange::empty(lines::end(index))).is_some();
            return self.rework.wanted.extend((!is_there).then_some(wanted));
        }
        self.rework.dropped.push(id);
        let new = self.spec.transfer(route.source, &route.name).map_or(&route.name, |it| &it.new);
        let Some(alias) =
            import.alias.filter(|_| is_aliased(index, id)).and_then(|it| index.name_of(it))
        else {
            return;
        };
        for node in index.nodes_named(alias).into_iter().filter(|&it| serving(index, it) == [id]) {
            let is_hidden = index
                .name_id(new)
                .is_some_and(|it| index.lookup(index[node].scope, it) != ScopeId::MODULE);
            match index[node].kind {
                Kind::Name { ctx: Ctx::Load, .. } if is_hidden => {
                    let why = format!(
                        "this alias goes with its import, and `{new}` means something else here"
                    );
                    self.block(index[node].range, Reason::Unresolved, why);
                }
                Kind::Name { ctx: Ctx::Load, .. } => {
                    self.rework.replaced.push((index[node].range, new.to_string()))
                }
                _ => {}
            }
        }
        let module = self.names.layout.module_of(self.names.db, self.file);
        if self.names.lists_in_all(module, alias) || !takers(&self.names, module, alias).is_empty()
        {
            let why = "other files get this alias here, and its import goes".to_owned();
            self.block(import.entry, Reason::Unresolved, why);
        }
    }

    /// Gives the file the imports that go with its edited sites, and those that it now lacks.
    pub(in crate::plan) fn follow_transfers(&mut self, pending: Vec<Pending>) {
        let index = self.index;
        for Pending { site, root, import } in pending {
            if self
                .sites
                .iter()
                .any(|it| it.range == site && it.rename.is_none() && it.verdict.is_target())
            {
                self.rework.released.push(root);
                if let Some((wanted, after)) = import {
                    match import_of(index, &wanted, site) {
                        Some(known) => self.rework.needed.push(known),
                        None => self
                            .rework
                            .beside
                            .extend(after.into_iter().map(|it| (it, wanted.clone()))),
                    }
                }
                self.hold_patched(root);
            }
        }
        for transfer in self.spec.departing().filter(|_| index.fault.is_none()) {
            let module = self.names.layout.module_of(self.names.db, self.file);
            let Transfer { source, name, new, home, .. } = transfer;
            if home.module == Some(module) {
                // It may have come here through a package that hands it on.
                let origin = Symbol::In(source.0.scope(ScopeId::MODULE));
                let is_it = |id: &ImportId| {
                    index[*id].scope == ScopeId::MODULE
                        && bound_by(index, *id).and_then(|it| index.name_of(it)) == Some(name)
                        && self.names.imported(self.file, *id).contains(&origin)
                };
                let found: Vec<_> = index.import_ids().filter(is_it).collect();
                self.rework.dropped.extend(found);
                continue;
            }
            if !transfer.stays_listed() {
                self.follow_stars(transfer);
            }
            let is_stale = |it: &Site| {
                it.node.is_some_and(|it| matches!(index[it].kind, Kind::Name { .. }))
                    && index.text(it.range) == name
                    && !self.shims.iter().any(|shim| shim.contains_range(it.range))
            };
            let is_missing =
                !index.declares(ScopeId::MODULE, new) && reads(&self.names, self.file, name);
            if self.spec.is_repair
                && *source == module
                && is_missing
                && self.sites.iter().any(is_stale)
            {
                let is_relative = prefers_relative(&self.names, self.file).unwrap_or_default();
                let speller = Speller::towards(
                    &self.names,
                    self.file,
                    &self.residence(0.into()),
                    is_relative,
                );
                self.rework.wanted.push(Wanted::own(Some(speller.path(home.stem())), new.as_str()));
            }
        }
    }

    /// Blocks if another file replaces the module that `root` stood for.
    fn hold_patched(&mut self, root: NodeId) {
        let (db, name) = (self.names.db, self.index.name_of(root).unwrap_or_default());
        let all = takers(&self.names, self.names.layout.module_of(db, self.file), name);
        if let Some((patcher, _)) = all.iter().find(|it| it.1.iter().any(|it| it.is_write)) {
            let why = format!(
                "{} replaces `{name}` here, which this will no longer read",
                patcher.path(db)
            );
            let attribute = self.index.parent(root).unwrap_or(root);
            self.block(self.index[attribute].range, Reason::Dynamic, why);
        }
    }

    /// Imports by its name what a star import of its old module gave.
    fn follow_stars(&mut self, Transfer { source, name, new, home, .. }: &Transfer) {
        let (names, index, db) = (std::rc::Rc::clone(&self.names), self.index, self.names.db);
        let stars = names.star_imports(self.file);
        let is_listed = names.lists_in_all(*source, name);
        let comes_anyway = stars.iter().any(|(_, it)| {
            home.module == Some(*it)
                && (names.star_exports(*it, new) || (is_listed && !self.spec.is_repair))
        });
        for &(star, _) in
            stars.iter().filter(|it| it.1 == *source && names.star_exports(it.1, name))
        {
            let is_read = reads(&names, self.file, name) || index[star].embedded;
            let is_needed = match self.spec.is_repair {
                true => {
                    is_read
                        && !index.declares(ScopeId::MODULE, name)
                        && !index.declares(ScopeId::MODULE, new)
                }
                false => {
                    (Module(self.file).is_package(db) && !index.declares(ScopeId::MODULE, name))
                        || serves(&names, self.file, name, &mut FxHashSet::default())
                }
            };
            if is_listed && index.exports.as_ref().is_some_and(|it| it.open) && !self.spec.is_repair
            {
                let why =
                    format!("this file's `__all__` may be made of the one that `{name}` leaves");
                self.block(index[star].entry, Reason::Dynamic, why);
            }
            if is_needed && !comes_anyway {
                let residence = self.residence(index[star].statement.start());
                let path = Speller::like(&names, self.file, star, &residence).path(home.stem());
                let entry = if is_read { new.to_string() } else { format!("{new} as {new}") };
                self.rework.beside.push((star, Wanted::own(Some(path), entry)));
            }
        }
    }
}
