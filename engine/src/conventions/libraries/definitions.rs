//! Definitions that a library finds, or publishes, by their names.

use super::conditions::{Defined, is_path};
use super::pins::Writer;
use crate::db::Db;
use crate::family::Subject;
use crate::judge::{Addition, Form, Judge, Verdict};
use crate::libraries::{Definition, Entry, When, catalog, fill};
use crate::names::{NodeRef, ScopeRef, history_of};
use crate::request::Keeping;
use crate::workspace::{Module, paths};

/// An entry that holds of a definition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Held {
    pub(crate) entry: Entry<Definition>,
    /// The position of the definition among [`Defined::all`].
    position: usize,
    calls: Vec<NodeRef>,
}

/// What one definition needs before it can take its new name.
#[derive(Debug, Default)]
pub(crate) struct Terms {
    pub(crate) block: Option<Verdict>,
    /// What is written so that the outside sees no change.
    pub(crate) additions: Vec<Addition>,
    pub(crate) warnings: Vec<String>,
    /// Whether a model speaks for all that its library does with the name.
    pub(crate) is_described: bool,
    /// The entries whose migrations are to be written, and whether the database follows.
    pub(crate) migrations: Vec<(Entry<Definition>, bool)>,
}

/// What is left of an entry's `calls` after `unless`, which has `met` these. `None` rules it out.
fn without(
    mut calls: Vec<NodeRef>,
    unless: &When,
    met: Option<Vec<NodeRef>>,
) -> Option<Vec<NodeRef>> {
    let Some(met) = met else { return Some(calls) };
    calls.retain(|it| !unless.given_to.is_empty() && !unless.with.is_empty() && !met.contains(it));
    (!calls.is_empty()).then_some(calls)
}

/// The entries that hold of `defined`. Of those of one kind, that is the first.
pub(super) fn entries<'db>(judge: &Judge<'db>, defined: &Defined<'db>, new: &str) -> Vec<Held> {
    let mut held: Vec<Held> = Vec::new();
    for entry in &catalog(judge.db).definitions {
        let is_rival = |it: &Held| it.entry.kind == entry.kind && it.entry.library == entry.library;
        if (entry.kind.is_none() || !held.iter().any(is_rival))
            && let Some(calls) = defined.meets(judge, &entry.when, new)
            && let Some(calls) = entry
                .unless
                .iter()
                .try_fold(calls, |calls, it| without(calls, it, defined.meets(judge, it, new)))
        {
            held.push(Held { entry: entry.clone(), position: 0, calls });
        }
    }
    held
}

/// The entries that publish the target, or make other names of it.
#[salsa::tracked]
pub(crate) fn published<'db>(db: &'db dyn Db, subject: Subject<'db>) -> Vec<Held> {
    let Some(judge) = &Judge::at_home(db, subject) else { return Vec::new() };
    let of_one = |(position, defined)| {
        entries(judge, &defined, "").into_iter().map(move |it| Held { position, ..it })
    };
    let all = Defined::all(judge).into_iter().enumerate().flat_map(of_one);
    all.filter(|it| it.entry.kind.is_some() || !it.entry.also.is_empty()).collect()
}

impl Held {
    /// The form of a site that spells what it publishes, if `--pin` keeps that.
    pub(super) fn form(&self, can_stay: bool) -> Form {
        Form::Published { can_stay, follows: !self.entry.migrated.is_empty() }
    }

    pub(crate) fn defined<'db>(&self, judge: &Judge<'db>) -> Defined<'db> {
        Defined::all(judge)[self.position]
    }
}

impl<'db> Defined<'db> {
    /// `text` for a definition with this `name`. `class` stands in for its own class.
    pub(crate) fn fill(
        &self,
        judge: &Judge<'db>,
        entry: &Entry<Definition>,
        text: &str,
        name: &str,
        class: Option<ScopeRef>,
    ) -> Option<String> {
        fill(text, name, |key| self.placeholder(judge, entry, key, name, class))
    }

    pub(crate) fn placeholder(
        &self,
        judge: &Judge<'db>,
        entry: &Entry<Definition>,
        key: &str,
        name: &str,
        class: Option<ScopeRef>,
    ) -> Option<String> {
        let (names, history) = (&judge.names, catalog(judge.db).history(entry.library));
        let class = class.or_else(|| self.class(names));
        let class_name = || match class? {
            class if Some(class) == self.scope() => Some(name),
            class => names.for_scope(class).scope_name(class.scope),
        };
        let option = |path: &str| Some(names.text_of(names.option(class?, path)?).to_owned());
        let app = || {
            let history = history?;
            let found = match class {
                Some(class) => names.app_of(class.file, history),
                None => names.app_at(self.folder(judge.db), history),
            };
            option(&history.class_label).or(Some(found.label))
        };
        match key {
            "rest" => entry.when.name.rest_of(name).map(str::to_owned),
            "module" => {
                // Below a folder that is no package, it is not known where the path starts.
                let name = Module(self.file).name(judge.db);
                let mut folders = paths::ancestors(Module(self.file).stem(judge.db))
                    .take(name.matches('.').count());
                folders.all(|it| names.layout.is_package(it)).then_some(name)
            }
            "class" => class_name().map(str::to_owned),
            "model" => class_name().map(str::to_lowercase),
            "app" => app(),
            "table" => history?.table.iter().find_map(|it| match it.contains('{') {
                true => fill(it, class_name()?, |_| app()),
                false => option(it),
            }),
            _ => None,
        }
    }

    /// What the models ask of it, given its `new` name.
    pub(crate) fn terms(&self, judge: &Judge<'db>, new: &str, keeping: Keeping) -> Terms {
        let mut terms = Terms::default();
        for Held { entry, calls, .. } in entries(judge, self, new) {
            let worded = |text: &String| {
                self.fill(judge, &entry, text, judge.name, None).unwrap_or_else(|| text.clone())
            };
            terms.is_described |= entry.kind.is_some() && entry.warning.is_none();
            if new == judge.name && entry.pin.is_some() {
                continue;
            }
            let has_migration = !entry.migrated.is_empty();
            let pins = || {
                let each = calls.iter().copied().map(Some).chain(calls.is_empty().then_some(None));
                let written = each.map(|it| {
                    Writer::of_definition(judge, self, &entry, it).write(entry.pin.as_ref()?)
                });
                Some(written.collect::<Option<Vec<_>>>()?.concat())
            };
            let mut why = entry.why.as_ref().map(worded);
            match () {
                () if keeping.migration && has_migration => {
                    terms.migrations.push((entry.clone(), true));
                    why = None;
                }
                () if keeping.pin
                    && let Some(additions) = pins() =>
                {
                    terms.additions.extend(additions);
                    terms
                        .migrations
                        .extend((!entry.pinned.is_empty()).then(|| (entry.clone(), false)));
                    why = entry.caveat.as_ref().map(worded);
                }
                () => {
                    terms.warnings.extend(entry.warning.as_ref().map(worded));
                    let flags = [("--pin", pins().is_some()), ("--migration", has_migration)];
                    let flags = flags.into_iter().filter(|it| it.1).map(|it| it.0).collect();
                    let unwritten = if keeping.pin && entry.pin.is_some() {
                        "; `--pin` cannot be written into this form of code"
                    } else {
                        ""
                    };
                    let block =
                        why.take().map(|it| Verdict::dynamic(it + unwritten).offering(flags));
                    terms.block = terms.block.or(block.map(|it| it.by_rule(entry.library)));
                }
            }
            terms.block = terms.block.or(why.map(|it| Verdict::dynamic(it).by_rule(entry.library)));
        }
        terms
    }
}

/// The block for the judge's definition if a library finds or names it by the file that it leaves
/// for the one at `path`.
pub(crate) fn on_leaving(judge: &Judge, path: &str, pin: bool) -> Option<Verdict> {
    let defined = Defined::within(judge, judge.file.scope(crate::index::ScopeId::MODULE));
    let objection = |Held { entry, .. }: Held| {
        let (when, what) = (&entry.when, entry.kind.as_deref().unwrap_or("definition"));
        let history =
            catalog(judge.db).history(entry.library).filter(|_| !entry.migrated.is_empty());
        let verdict = match () {
            () if entry.why.is_none() => return None,
            () if super::paths::has_module(&entry) => {
                defined.terms(judge, "", Keeping { pin, ..Keeping::default() }).block?
            }
            () if let Some(history) = history => {
                let app = judge.names.app_of(judge.file, history);
                paths::below(path, &app.folder).is_none().then_some(())?;
                Verdict::dynamic(format!(
                    "this {what} would leave the app `{}`, which names its table",
                    app.label
                ))
            }
            // What is found by a prefix is found in any file of its kind.
            () if entry.unless.iter().any(|it| !it.new.is_empty()) => {
                (!when.file.allows(|it| is_path(it, path))).then_some(())?;
                Verdict::dynamic(format!(
                    "{} does not look for this {what} in {path}",
                    entry.library
                ))
            }
            () if when.file.is_empty() && (when.name.is_empty() || !when.given_to.is_empty()) => {
                return None;
            }
            () => {
                Verdict::dynamic(format!("{} looks for this {what} in this module", entry.library))
            }
        };
        Some(verdict.by_rule(entry.library))
    };
    entries(judge, &defined, "").into_iter().find_map(objection)
}

/// What becomes of the `verdict` on a site if the judge's file is an old migration, which names
/// classes and fields as they were.
pub(crate) fn in_history(judge: &Judge, verdict: Verdict) -> Verdict {
    use crate::report::Evidence::{Binding, Flow, Hierarchy, Type};
    let is_frozen =
        history_of(judge.db, judge.file).is_some_and(|it| judge.is_in_record_of(it.library));
    let is_member = |it: &Held| it.entry.kind.is_some();
    match verdict {
        _ if !is_frozen || !published(judge.db, judge.subject).iter().any(is_member) => verdict,
        Verdict::Target { evidence: Binding | Hierarchy | Type | Flow, .. } => {
            Verdict::dynamic("this old migration uses today's class, and not its own version of it")
                .by_rule("history")
        }
        Verdict::Target { .. } | Verdict::Unsure(_) => Verdict::OTHER,
        stays => stays,
    }
}
