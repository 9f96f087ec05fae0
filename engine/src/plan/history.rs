//! The migrations that record a rename. Those that exist are never edited.

use std::collections::{BTreeMap, BTreeSet};

use ruff_text_size::TextRange;

use super::file::Block;
use super::job::Spec;
use super::surroundings::Blocks;
use crate::conventions::Defined;
use crate::db::{Db, File, Place};
use crate::index::{Bound, Container, Kind, ScopeId, ScopeKind};
use crate::judge::Judge;
use crate::libraries::{Definition, Entry, History, catalog, fill};
use crate::names::{App, Former, Names, NodeRef, ScopeRef, history_of};
use crate::report::{Creation, Plan, SymbolKind};
use crate::scan::{Among, files_with};
use crate::workspace::paths;

/// When an operation runs. Options that spell a field are restated while its column stands still.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Pinned,
    Restated,
    Released,
    RestatedAgain,
    Members,
    Classes,
    Renamed,
}

#[derive(Default)]
struct Migration {
    operations: Vec<(Phase, String)>,
    imports: BTreeSet<String>,
    /// Each old name with its new one.
    renames: Vec<(String, String)>,
}

pub(super) struct Recorder<'a, 'db> {
    names: Names<'db>,
    plan: &'a Plan,
    migrations: BTreeMap<(&'static str, App), Migration>,
    blocks: Blocks,
}

impl<'a, 'db> Recorder<'a, 'db> {
    pub(super) fn new(db: &'db dyn Db, plan: &'a Plan) -> Self {
        Self {
            names: Names::new(db, Former::NONE),
            plan,
            migrations: BTreeMap::new(),
            blocks: Vec::new(),
        }
    }

    fn block(&mut self, at: NodeRef, why: &str) {
        let range = self.names.index(at.file)[at.node].range;
        self.blocks.push((at.file, Block::new(TextRange::empty(range.start()), "history", why)));
    }

    /// The migrations of `app`, sorted.
    fn files(&self, app: &App, history: &History) -> Vec<File> {
        let (db, folder) = (self.names.db, paths::join(&app.folder, &history.folder));
        let inside = self.names.layout.sources().filter(|it| paths::parent(it) == folder);
        let mut files: Vec<_> = inside
            .map(|it| db.file(Place::Workspace, it))
            .filter(|&it| history_of(db, it).is_some())
            .collect();
        files.sort_by_key(|it| it.path(db));
        files
    }

    /// `class`, or if it only lends what it has, the classes that take that into their own tables.
    fn takers(&self, class: ScopeRef, history: &History) -> Vec<ScopeRef> {
        let names = &self.names;
        let lends = |it: ScopeRef| names.option(it, &history.lends).is_some();
        let takes = |&it: &ScopeRef| {
            let ancestry = names.ancestry(it);
            !lends(it)
                && ancestry.order[1..]
                    .iter()
                    .all(|&base| lends(base) || !names.derives(base, class))
        };
        if lends(class) {
            names.descendants_of(&[class]).into_iter().filter(takes).collect()
        } else {
            vec![class]
        }
    }

    /// The options of `class` that the plan edits, each with its name.
    fn edited_options<'h>(&self, class: ScopeRef, history: &'h History) -> Vec<(&'h str, NodeRef)> {
        let options = history
            .options
            .iter()
            .filter_map(|it| Some((it, self.names.inherited_option(class, it)?)));
        options.filter(|(_, at)| self.edited(*at) != self.names.text_of(*at)).collect()
    }

    /// The text of `at` as the plan leaves it.
    fn edited(&self, at: NodeRef) -> String {
        let (index, path) = (self.names.index(at.file), at.file.path(self.names.db));
        let range =
            if index.is_plain(at.node) { index[at.node].focus() } else { index[at.node].range };
        let (mut text, mut done) = (String::new(), range.start());
        for edit in self
            .plan
            .edits
            .iter()
            .filter(|it| it.at.path == *path && self.names.in_workspace(at.file))
        {
            let [start, end] = [edit.at.start, edit.at.end]
                .map(|it| index.source.offset_of_byte(it as usize).into());
            if range.start() <= start && start < end && end <= range.end() {
                text += index.text(TextRange::new(done, start));
                text += &edit.new;
                done = end;
            }
        }
        text + index.text(TextRange::new(done, range.end()))
    }

    /// Records that `defined` takes the name `new`. If it `follows`, the database does too.
    pub(super) fn record(
        &mut self,
        judge: &Judge<'db>,
        defined: &Defined<'db>,
        entry: &Entry<Definition>,
        new: &str,
        follows: bool,
    ) {
        let db = self.names.db;
        let (Some(history), Some(class), Some(binding)) =
            (catalog(db).history(entry.library), defined.class(&self.names), defined.binding)
        else {
            return;
        };
        let (at, is_class) = (defined.file.node(binding.node), defined.scope() == Some(class));
        for class in if is_class { vec![class] } else { self.takers(class, history) } {
            let app = self.names.app_of(class.file, history);
            let files = self.files(&app, history);
            let title = self.names.for_scope(class).scope_name(class.scope).unwrap_or_default();
            let has = |word| {
                files.iter().any(|&it| !self.names.index(it).strings_equal_to(word).is_empty())
            };
            let is_recorded = has(judge.name) && has(title);
            if files.is_empty() && follows {
                self.block(
                    at,
                    "this app has no migrations, so its database cannot follow; use `--pin`",
                );
            }
            if !is_recorded {
                continue;
            }
            if let Some(why) = is_class.then(|| self.obstacle(class, new, history)).flatten() {
                self.block(at, why);
                continue;
            }
            let is_spelled = !is_class && !self.edited_options(class, history).is_empty();
            let steps = match (is_class, is_spelled, follows) {
                (true, _, _) => {
                    vec![(Phase::Classes, if follows { &entry.migrated } else { &entry.pinned })]
                }
                (_, true, true) => {
                    vec![(Phase::Pinned, &entry.pinned), (Phase::Released, &entry.released)]
                }
                (_, _, false) => vec![(Phase::Pinned, &entry.pinned)],
                (_, false, true) => vec![(Phase::Members, &entry.migrated)],
            };
            let filled = |text: &String| {
                fill(text, judge.name, |key| match key {
                    "new" => Some(new.to_owned()),
                    _ => defined.placeholder(judge, entry, key, judge.name, Some(class)),
                })
            };
            let migration = self.migrations.entry((entry.library, app)).or_default();
            let is_swap =
                migration.renames.iter().any(|(old, taken)| old == new || taken == judge.name);
            migration.renames.push((judge.name.to_owned(), new.to_owned()));
            for (phase, operations) in steps {
                migration
                    .operations
                    .extend(operations.iter().filter_map(filled).map(|it| (phase, it)));
            }
            let unnamed = history.named_after_table.iter().filter(|_| is_class && follows);
            for (option, at) in unnamed
                .filter_map(|it| Some((it, self.names.inherited_option(class, it)?)))
                .collect::<Vec<_>>()
            {
                let index = self.names.index(at.file);
                let items = if let Kind::Sequence(_, items) = index[at.node].kind {
                    &index[items]
                } else {
                    &[at.node][..]
                };
                if items.iter().any(|&it| index.keyword(it, "name").is_none()) {
                    self.restate_option(class, option, at, history, Some(new));
                }
            }
            if is_swap {
                self.block(
                    at,
                    "one migration cannot give a name that it also takes away; rename in two runs",
                );
            }
        }
    }

    /// Why no migration can rename `class`.
    fn obstacle(&self, class: ScopeRef, new: &str, history: &History) -> Option<&'static str> {
        let names = &self.names;
        let has_placeholder = |it: &ScopeRef| {
            let index = names.index(it.file);
            names.in_workspace(it.file)
                && history
                    .placeholders
                    .iter()
                    .any(|word| index.text(index[it.scope].range).contains(word))
        };
        Some(match () {
            () if names.title(class).to_lowercase() == new.to_lowercase() => {
                "a change of case needs no migration; accept the definition, without the flag"
            }
            () if !names.descendants_of(&[class]).is_empty() => {
                "the migrations record other models as deriving from this one, which a rename does not follow; write this migration by hand"
            }
            () if names.ancestry(class).order.iter().any(has_placeholder) => {
                "this model makes other names of its own by a placeholder; write those out first"
            }
            () => return None,
        })
    }

    /// Blocks on each edit inside a field of `class` that names another, since the history has that too.
    fn hold_fields(&mut self, class: ScopeRef, history: &Entry<History>) {
        let (index, path) = (self.names.index(class.file), class.file.path(self.names.db));
        let is_member = |old: &str| {
            self.plan.targets.iter().any(|it| {
                it.kind != SymbolKind::Class
                    && it.kind != SymbolKind::Module
                    && it.name.ends_with(&format!(".{old}"))
            })
        };
        let edits = self.plan.edits.iter().filter(|it| {
            it.at.path == *path && it.rule.as_deref() == Some(history.library) && is_member(&it.old)
        });
        let starts: Vec<_> =
            edits.map(|it| index.source.offset_of_byte(it.at.start as usize)).collect();
        let has_history = !self.files(&self.names.app_of(class.file, history), history).is_empty();
        for binding in index.bindings_in(class.scope).iter().filter(|_| has_history) {
            if let Bound::Value(value) = binding.bound
                && index.callee(value) != value
                && starts.iter().any(|&it| index[value].range.contains(it.into()))
            {
                self.block(class.file.node(value), "this field names the target, which the migration cannot restate; leave it, and make a migration for it afterwards");
            }
        }
    }

    /// Records the options that the plan edits, such as an `ordering`.
    fn restate(&mut self, history: &Entry<History>) {
        let db = self.names.db;
        let edited =
            self.plan.edits.chunk_by(|a, b| a.at.path == b.at.path).map(|it| &it[0].at.path);
        let files: Vec<_> = edited
            .filter(|it| paths::is_python(it))
            .map(|it| db.file(Place::Workspace, it))
            .collect();
        for file in files {
            let index = self.names.index(file);
            let classes = index
                .scope_ids()
                .filter(|&it| index[it].kind == ScopeKind::Class)
                .map(|it| file.scope(it));
            let is_record = |&it: &ScopeRef| {
                self.names
                    .described(it)
                    .iter()
                    .any(|(_, it)| it.record && it.library == history.library)
            };
            let records: Vec<_> = classes.filter(is_record).collect();
            records.iter().for_each(|&it| self.hold_fields(it, history));
            let takers: Vec<_> = records.iter().flat_map(|&it| self.takers(it, history)).collect();
            for class in takers {
                for (option, at) in self.edited_options(class, history) {
                    self.restate_option(class, option, at, history, None);
                }
            }
        }
    }

    /// With a `new` name, it is restated after its class has taken that.
    fn restate_option(
        &mut self,
        class: ScopeRef,
        option: &str,
        at: NodeRef,
        history: &Entry<History>,
        new: Option<&str>,
    ) {
        if self.restate_one(class, option, at, history, new).is_none() {
            self.block(at, "the migration cannot restate this option; leave it, and make a migration for it afterwards");
        }
    }

    fn restate_one(
        &mut self,
        class: ScopeRef,
        option: &str,
        at: NodeRef,
        history: &Entry<History>,
        new: Option<&str>,
    ) -> Option<()> {
        let (index, app) = (self.names.index(at.file), self.names.app_of(class.file, history));
        let inside = index.node_ids().filter(|&it| {
            matches!(index[it].kind, Kind::Name { .. })
                && index[at.node].range.contains_range(index[it].range)
        });
        let import = |node| {
            let path = self
                .names
                .qualified(at.file.node(node))
                .filter(|it| it.starts_with(&history.values_from))?;
            let ((module, name), bound) = (path.rsplit_once('.')?, index.name_of(node)?);
            Some(format!(
                "from {module} import {name}{}\n",
                if name == bound { String::new() } else { format!(" as {bound}") }
            ))
        };
        let imports: Vec<_> = inside.map(import).collect::<Option<_>>()?;
        // Such a placeholder is filled in for each class.
        let value = Some(self.edited(at)).filter(|it| !it.contains("%("))?;
        let value =
            if index.is_plain(at.node) { format!("\"{value}\"") } else { value.replace('\r', "") };
        let title = new.or(self.names.for_scope(class).scope_name(class.scope))?;
        let operation = fill(&history.restate, title, |key| match key {
            "option" => option.rsplit('.').next().map(str::to_owned),
            "value" => Some(value.clone()),
            _ => None,
        })?;
        if self.files(&app, history).is_empty() {
            return Some(());
        }
        let migration = self.migrations.entry((history.library, app)).or_default();
        let is_released = migration.operations.iter().any(|it| it.0 == Phase::Released);
        let first = if new.is_some() { Phase::Renamed } else { Phase::Restated };
        let phases = [first]
            .into_iter()
            .chain((is_released && new.is_none()).then_some(Phase::RestatedAgain));
        for next in phases.map(|it| (it, operation.clone())) {
            if !migration.operations.contains(&next) {
                migration.operations.push(next);
            }
        }
        migration.imports.extend(imports);
        Some(())
    }

    /// The migrations of `app` that no other of them comes after, or stands in for.
    fn leaves(&self, app: &App, history: &History) -> Vec<&'db str> {
        let (names, files) = (&self.names, self.files(app, history));
        let stem = |file: File| paths::name(file.path(names.db)).trim_end_matches(".py");
        let listed = |file: File, option: &str| -> Vec<&'db str> {
            let index = names.index(file);
            let classes = names.defined_in(file.scope(ScopeId::MODULE), &history.class);
            let lists = classes
                .into_iter()
                .filter_map(|it| names.option(it, option))
                .map(|it| index[it.node].kind);
            let pairs = lists
                .flat_map(|it| if let Kind::Sequence(_, items) = it { &index[items] } else { &[] });
            let named = |&pair: &crate::index::NodeId| match index[pair].kind {
                Kind::Sequence(Container::Tuple | Container::List, items) => match index[items] {
                    [label, name] if index.string(label) == Some(&app.label) => index.string(name),
                    _ => None,
                },
                _ => None,
            };
            pairs.filter_map(named).collect()
        };
        let earlier: Vec<_> =
            files.iter().flat_map(|&it| listed(it, &history.dependencies)).collect();
        let replaced: Vec<_> = files.iter().flat_map(|&it| listed(it, &history.replaces)).collect();
        // One that stands in for others is passed if a migration outside it follows its last.
        let is_passed = |file: File| {
            let own = listed(file, &history.replaces);
            let others = files.iter().filter(|&&it| it != file && !own.contains(&stem(it)));
            others.flat_map(|&it| listed(it, &history.dependencies)).any(|it| own.contains(&it))
        };
        let is_leaf = |&it: &File| {
            !earlier.contains(&stem(it))
                && !replaced.contains(&stem(it))
                && (listed(it, &history.replaces).is_empty() || !is_passed(it))
        };
        files.iter().copied().filter(is_leaf).map(stem).collect()
    }

    fn write(&self, app: &App, history: &History, mut migration: Migration) -> Option<Creation> {
        let db = self.names.db;
        // Another app's migration that uses an old name must have run by then.
        let words = migration.renames.iter().flat_map(|(old, _)| [old.clone(), old.to_lowercase()]);
        let users = words
            .flat_map(|it| files_with(db, &it, Among::Code))
            .filter(|&&it| history_of(db, it).is_some());
        let users = users.filter(|it| files_with(db, &app.label, Among::Code).contains(it));
        let mut apps: BTreeSet<_> = users.map(|&it| self.names.app_of(it, history)).collect();
        apps.insert(app.clone());
        let pairs = apps.iter().flat_map(|app| {
            self.leaves(app, history).into_iter().map(|it| format!("(\"{}\", \"{it}\")", app.label))
        });
        let listed = |items: &mut dyn Iterator<Item = String>| {
            items.map(|it| format!("        {it},\n")).collect::<String>()
        };
        migration.operations.sort_by_key(|it| it.0);
        let (dependencies, operations) =
            (listed(&mut { pairs }), listed(&mut migration.operations.into_iter().map(|it| it.1)));
        let helpers = history.helpers.iter().filter(|(name, _)| operations.contains(&**name));
        let helpers: String = helpers.map(|(_, text)| format!("{text}\n\n")).collect();
        let text = fill(&history.template, "", |key| match key {
            "imports" => Some(migration.imports.iter().cloned().collect()),
            "helpers" => Some(helpers.clone()),
            "dependencies" => Some(dependencies.clone()),
            "operations" => Some(operations.clone()),
            _ => None,
        })?;
        let number = |it: &File| paths::name(it.path(db)).split('_').next()?.parse::<u32>().ok();
        let next =
            self.files(app, history).iter().filter_map(number).max().unwrap_or(0).saturating_add(1);
        let title = migration.renames.first().map_or("options".to_owned(), |(old, new)| {
            format!("rename_{old}_{new}").to_lowercase()
        });
        Some(Creation {
            path: paths::join(&app.folder, &format!("{}/{next:04}_{title}.py", history.folder)),
            text,
        })
    }

    pub(super) fn finish(mut self, spec: &Spec) -> (Vec<Creation>, Blocks) {
        let all = catalog(self.names.db);
        for history in all
            .histories
            .iter()
            .filter(|_| spec.renames.iter().any(|it| it.keeping.pin || it.keeping.migration))
        {
            self.restate(history);
        }
        let migrations = std::mem::take(&mut self.migrations).into_iter();
        let files = migrations
            .filter_map(|((library, app), it)| self.write(&app, all.history(library)?, it))
            .collect();
        (files, self.blocks)
    }
}
