//! Fields that lead from one class to another, and the apps that such classes are labelled by.

use std::sync::Arc;

use ruff_python_ast::name::Name;

use super::denotation::Denoted;
use super::{Former, Names, NodeRef, ScopeRef};
use crate::db::{Db, File, Place};
use crate::index::{Binding, Bound, Container, Kind, NodeId, Op, ScopeId, ScopeKind, facts};
use crate::libraries::{Class, Entry, History, Relation, Words, catalog, fill};
use crate::scan::{Among, Word, files_with, prefetch};
use crate::workspace::{exists, paths, source};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Link {
    /// The class that has the field.
    pub(crate) from: ScopeRef,
    pub(crate) call: NodeRef,
    /// The classes that it leads to, if they are known.
    pub(crate) to: Vec<ScopeRef>,
    pub(crate) relation: Entry<Relation>,
}

/// A name that a [`Link`] gives to the class that it leads to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Reverse {
    pub(crate) name: String,
    /// Whether it is for queries, and no attribute.
    pub(crate) is_query: bool,
    /// Whether it is made of the name of the link's class.
    pub(crate) is_derived: bool,
    pub(crate) link: Link,
}

/// The relations that give a class `name`. Only files that can make it are parsed.
#[salsa::tracked]
fn reverses<'db>(db: &'db dyn Db, name: Word<'db>) -> Vec<Reverse> {
    #[salsa::tracked]
    fn in_file(db: &dyn Db, file: File) -> Vec<(ScopeId, Name, Vec<String>)> {
        let (names, index) = (Names::without_offsets(db, Former::NONE), facts(db, file));
        let fields =
            index.all_bindings().iter().filter(|it| index[it.scope].kind == ScopeKind::Class);
        let given = |field: &Binding| {
            let link = names.unresolved_link(file.scope(field.scope), field)?;
            Some((
                field.scope,
                Name::new(&index[field.name]),
                names.reverses_of(&link).into_iter().map(|it| it.name).collect(),
            ))
        };
        fields.filter_map(given).collect()
    }
    #[salsa::tracked]
    fn in_lower_case(db: &dyn Db, file: File) -> String {
        source(db, file).text().to_lowercase()
    }
    let (names, name) = (Names::without_offsets(db, Former::NONE), name.text(db));
    // A name that is made of a class's starts with that, in lower case.
    let start = name.split('_').next().unwrap_or_default().to_lowercase();
    let is_spelled = |file: &&File| {
        [
            format!("class {start}"),
            format!("{}\"", name.to_lowercase()),
            format!("{}'", name.to_lowercase()),
        ]
        .iter()
        .any(|it| in_lower_case(db, **file).contains(it))
    };
    let fields = files_with_relations(db)
        .iter()
        .filter(is_spelled)
        .flat_map(|&file| in_file(db, file).iter().map(move |it| (file, it)));
    let links = fields
        .filter(|(_, it)| it.2.iter().any(|it| it == name))
        .filter_map(|(file, it)| names.link(file.scope(it.0), &it.1));
    links.flat_map(|it| names.reverses_of(&it)).filter(|it| it.name == *name).collect()
}

#[salsa::tracked]
fn files_with_relations(db: &dyn Db) -> Vec<File> {
    let relations = catalog(db).relations.iter().filter(|it| !it.reverse.is_empty());
    let words: Vec<_> =
        relations.flat_map(|it| it.is.last_names()).map(|it| (it, Among::Code)).collect();
    prefetch(db, &words);
    let mut files: Vec<_> =
        words.iter().flat_map(|it| files_with(db, it.0, it.1)).copied().collect();
    let folders = || catalog(db).histories.iter().map(|it| &it.folder);
    files.retain(|file| folders().all(|it| it != paths::name(paths::parent(file.path(db)))));
    files.sort_by_key(|it| it.path(db));
    files.dedup();
    files
}

/// The history that `file` is a migration of.
pub(crate) fn history_of(db: &dyn Db, file: File) -> Option<&Entry<History>> {
    let (path, mut histories) = (file.path(db), catalog(db).histories.iter());
    let found = histories
        .find(|it| paths::name(paths::parent(path)) == it.folder && paths::is_python(path));
    found.filter(|it| crate::index::interface(db, file).declares(ScopeId::MODULE, &it.class))
}

/// The package of some classes, and the label that others know it by.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct App {
    pub(crate) folder: Arc<str>,
    pub(crate) label: String,
}

impl<'db> Names<'db> {
    /// The relation that `class` has, or inherits, under `name`.
    pub(crate) fn link(&self, class: ScopeRef, name: &str) -> Option<Link> {
        let ancestry = self.ancestry(class);
        let owner = *ancestry.order.iter().find(|&&it| self.declares(it, name))?;
        let bindings =
            self.for_scope(owner).bindings_named(owner.scope, self.current_name(owner, name));
        self.link_of(owner, bindings.last()?)
    }

    /// The relation that `binding` makes, without the classes that it leads to.
    fn unresolved_link(&self, from: ScopeRef, binding: &Binding) -> Option<Link> {
        let (index, file) = (self.for_scope(from), from.file);
        let Bound::Value(call) = binding.bound else { return None };
        let made = (index.callee(call) != call).then(|| self.provenance(file.node(call)))?;
        let relation = catalog(self.db).relations.iter().find(|it| made.is_one_of(&it.is))?.clone();
        Some(Link { from, call: file.node(call), to: Vec::new(), relation })
    }

    pub(crate) fn link_of(&self, from: ScopeRef, binding: &Binding) -> Option<Link> {
        let (link, index) = (self.unresolved_link(from, binding)?, self.for_scope(from));
        let (call, relation) = (link.call.node, &link.relation);
        let argument = |it: &str| {
            it.parse().map_or_else(|_| index.keyword(call, it), |it| index.positional(call, it))
        };
        let target = relation.target.iter().find_map(argument).or(binding.annotation);
        let to =
            target.map(|it| self.classes_spelled(from, it, relation.library)).unwrap_or_default();
        Some(Link { to, ..link })
    }

    /// The classes that `node`, in the body of `class`, names directly or in a string.
    fn classes_spelled(&self, class: ScopeRef, node: NodeId, library: &str) -> Vec<ScopeRef> {
        let index = self.for_scope(class);
        let inner = |node| self.classes_spelled(class, node, library);
        match (index[node].kind, index.string(node)) {
            (_, Some("self")) => vec![class],
            (_, Some(label)) => self.labelled(class.file, label, library),
            (Kind::Same(value) | Kind::Subscript { index: value, .. }, _) => inner(value),
            (Kind::Binary { op: Op::Union, left, right }, _) => {
                [inner(left), inner(right)].concat()
            }
            (Kind::Sequence(Container::Tuple, items), _) => {
                index[items].iter().flat_map(|&it| inner(it)).collect()
            }
            _ => {
                let denoted = self.denoted(class.file.node(node)).into_iter();
                denoted
                    .filter_map(|it| if let Denoted::Class(it) = it { Some(it) } else { None })
                    .collect()
            }
        }
    }

    pub(crate) fn is_record_of(&self, class: ScopeRef, library: &str) -> bool {
        self.described(class).iter().any(|(_, it)| it.library == library && it.record)
    }

    /// The classes of `library` that `Name` or `label.Name` can mean in `file`.
    pub(crate) fn labelled(&self, file: File, text: &str, library: &str) -> Vec<ScopeRef> {
        let (label, name) = text.rsplit_once('.').unwrap_or(("", text));
        let files = files_with(self.db, name, Among::Code).iter();
        let mut all: Vec<_> =
            files.flat_map(|it| self.defined_in(it.scope(ScopeId::MODULE), name)).collect();
        all.retain(|&it| self.is_record_of(it, library));
        let Some(history) = catalog(self.db).history(library) else {
            all.retain(|&it| format!(".{}", self.dotted_name(it)).ends_with(&format!(".{text}")));
            return all;
        };
        let app = |file| self.app_of(file, history).label;
        let label = if label.is_empty() { app(file) } else { label.to_owned() };
        let own =
            |class| self.option(class, &history.class_label).map(|it| self.text_of(it).to_owned());
        all.retain(|&it| own(it).unwrap_or_else(|| app(it.file)) == label);
        all
    }

    /// The app that `file` is in: the nearest package with a history or settings, or else the
    /// one that has the module of its classes.
    pub(crate) fn app_of(&self, file: File, history: &History) -> App {
        let path = file.path(self.db);
        let has = |folder: &&str, names: &Words| {
            names.iter().any(|it| exists(self.db, &paths::join(folder, it)))
        };
        let folder = paths::ancestors(path).find(|it| !it.is_empty() && has(it, &history.marks));
        self.app_at(folder.unwrap_or(paths::parent(path)), history)
    }

    pub(crate) fn app_at(&self, folder: &str, history: &History) -> App {
        let label = self.explicit_label(folder, history).unwrap_or(paths::name(folder));
        App { folder: folder.into(), label: label.to_owned() }
    }

    pub(crate) fn explicit_label(&self, folder: &str, history: &History) -> Option<&'db str> {
        let mut configs =
            self.classes_in(&paths::join(folder, &history.config_file), &history.config);
        configs.find_map(|it| self.inherited_option(it, &history.label)).map(|it| self.text_of(it))
    }

    /// The classes with one of `bases` in the file at `path`, if there is one.
    pub(crate) fn classes_in<'a>(
        &'a self,
        path: &str,
        bases: &'a Words,
    ) -> impl Iterator<Item = ScopeRef> + use<'a, 'db> {
        let file = self.layout.has_source(path).then(|| self.db.file(Place::Workspace, path));
        let classes = file.into_iter().flat_map(|file| {
            let index = self.index(file);
            index
                .scope_ids()
                .filter(|&it| index[it].kind == ScopeKind::Class)
                .map(move |it| file.scope(it))
        });
        classes.filter(|&it| self.has_base(it, bases))
    }

    fn reverses_of(&self, link: &Link) -> Vec<Reverse> {
        let index = self.for_node(link.call);
        let class = index.scope_name(link.from.scope).unwrap_or_default();
        let reverse = |words: &Words, is_query| {
            let named = |word: &str| match word.contains('{') {
                true => Some((fill(word, class, |_| None)?, true)),
                false => {
                    // As in `backref("name", lazy="joined")`.
                    let given = index.keyword(link.call.node, word)?;
                    Some((
                        index.string(index.positional(given, 0).unwrap_or(given))?.to_owned(),
                        false,
                    ))
                }
            };
            let (name, is_derived) = words.iter().find_map(named)?;
            Some(Reverse { name, is_query, is_derived, link: link.clone() })
        };
        let Relation { reverse: attribute, reverse_query, .. } = &*link.relation;
        [reverse(attribute, false), reverse(reverse_query, true)].into_iter().flatten().collect()
    }

    /// The relations that give the `name` of an attribute, or with `is_query` of a query, to any class.
    pub(crate) fn reverses(&self, name: &str, is_query: bool) -> Vec<&'db Reverse> {
        reverses(self.db, Word::new(self.db, Name::new(name)))
            .iter()
            .filter(|it| it.is_query == is_query)
            .collect()
    }

    /// The one that gives `class` an attribute, without a search if `class` is no library's record.
    pub(crate) fn reverse_if_record(&self, class: ScopeRef, name: &str) -> Option<&'db Reverse> {
        let has_relations = |library| {
            catalog(self.db)
                .relations
                .iter()
                .any(|it| it.library == library && !it.reverse.is_empty())
        };
        let may_get_it =
            |it: &Entry<Class>| it.record && has_relations(it.library) && !it.members.has(name);
        (!name.starts_with('_') && self.described(class).iter().any(|(_, it)| may_get_it(it)))
            .then(|| self.reverse(class, name, false))?
    }

    /// The one of those that gives it to `class`.
    pub(crate) fn reverse(
        &self,
        class: ScopeRef,
        name: &str,
        is_query: bool,
    ) -> Option<&'db Reverse> {
        let leads_here = |it: &&Reverse| it.link.to.iter().any(|&to| self.derives(class, to));
        self.reverses(name, is_query).into_iter().find(leads_here)
    }
}
