//! Whether a model's conditions hold of a definition of the target.

use super::takers::{takers, takers_of_result, takers_with_heirs};
use crate::db::{Db, File};
use crate::index::{Binding, Bound, Container, Kind, ScopeId, ScopeKind, file_index};
use crate::judge::{Judge, records};
use crate::libraries::{Entry, History, When, Words, catalog, fill, fits};
use crate::names::{Names, NodeRef, ScopeRef, Symbol};
use crate::scan::{Among, files_with, may_hold, occurrences};
use crate::workspace::{Module, any_file_fits, exists, paths};

/// A place where the target is defined.
#[derive(Clone, Copy)]
pub(crate) struct Defined<'db> {
    pub(crate) file: File,
    /// The scope that has the name. A module has none.
    pub(crate) owner: Option<ScopeId>,
    pub(crate) binding: Option<&'db Binding>,
}

/// Whether the installed `package` has `word`, if it is installed.
fn package_has(db: &dyn Db, package: &str, word: &str) -> Option<bool> {
    let library = &db.shared().library;
    let mut folders = library.environment().site_packages.iter();
    let folder = folders.find(|it| library.listing(it).iter().any(|it| **it == *package))?;
    Some(
        !library
            .words
            .files_with(
                db,
                crate::db::Place::Installed,
                &paths::join(folder, package),
                word,
                |_| true,
            )
            .is_empty(),
    )
}

/// Whether one file has each of the `words`, between `+`, in its code.
fn is_used(db: &dyn Db, words: &str) -> bool {
    let has = |file: File, word: &str| match word.contains('.') {
        true => may_hold(db, file, word, Among::Code),
        false => file_index(db, file).uses_in_code(word),
    };
    let files = files_with(db, words.split('+').next().unwrap_or_default(), Among::Code);
    files.iter().any(|&file| words.split('+').all(|it| has(file, it)))
}

/// Whether a string anywhere has the name as `/{name}` does. An address may be put together of several.
fn is_in_a_path(judge: &Judge) -> bool {
    let fields = ["}", ":"].map(|end| format!("{{{}{end}", judge.name));
    let in_braces = |text: &str| fields.iter().any(|it| text.contains(it));
    let has_field = |text: &str| text.contains('/') && in_braces(text);
    files_with(judge.db, judge.name, Among::Code).iter().any(|&file| {
        let index = judge.names.index(file);
        in_braces(index.source.text_around(judge.name))
            && index.strings_with(judge.name).any(|(id, it)| match it.kind {
                Kind::Text => in_braces(index.text(it.range)),
                _ => index.string(id).is_some_and(has_field),
            })
    })
}

/// Whether `word` is in the body of `class`, of one that derives from it, or of any of their ancestors.
fn kin_has(names: &Names, class: ScopeRef, word: &str) -> bool {
    let has = |it: &ScopeRef| {
        let text = || names.index(it.file).text(names.index(it.file)[it.scope].range);
        names.in_workspace(it.file) && occurrences(text(), word).next().is_some()
    };
    let mut heirs = names.descendants_of(&[class]).into_iter().chain([class]);
    heirs.any(|it| names.ancestry(it).order.iter().any(has))
}

/// Whether `path` ends as `glob` says, in which a `*` stays within one folder.
pub(super) fn is_path(glob: &str, path: &str) -> bool {
    let mut parts = path.rsplit('/');
    glob.rsplit('/').all(|wanted| parts.next().is_some_and(|part| fits(wanted, part)))
}

impl<'db> Defined<'db> {
    /// The definitions of the judge's target in the workspace.
    pub(crate) fn all(judge: &Judge<'db>) -> Vec<Self> {
        let all = judge.family.symbols.iter().filter_map(|symbol| match *symbol {
            Symbol::In(owner) => Some(Self::within(judge, owner)),
            Symbol::Module(module) => Some(Self { file: module.0, owner: None, binding: None }),
            Symbol::Unresolved(_) => None,
        });
        all.filter(|it| judge.names.in_workspace(it.file)).collect()
    }

    pub(crate) fn within(judge: &Judge<'db>, owner: ScopeRef) -> Self {
        let bindings = judge
            .names
            .for_scope(owner)
            .bindings_named(owner.scope, judge.names.current_name(owner, judge.name));
        Self { file: owner.file, owner: Some(owner.scope), binding: bindings.first() }
    }

    /// The function or class that it is.
    pub(crate) fn scope(&self) -> Option<ScopeRef> {
        match self.binding?.bound {
            Bound::Function(it) | Bound::Class(it) => Some(self.file.scope(it)),
            _ => None,
        }
    }

    /// The class that it is, or else the one that has it or its function.
    pub(crate) fn class(&self, names: &Names) -> Option<ScopeRef> {
        match self.binding.map(|it| it.bound) {
            Some(Bound::Class(it)) => Some(self.file.scope(it)),
            _ => self.holder(names),
        }
    }

    fn holder(&self, names: &Names) -> Option<ScopeRef> {
        let (owner, index) = (self.owner?, names.for_scope(self.file.scope(self.owner?)));
        let is_param = matches!(self.binding.map(|it| it.bound), Some(Bound::Param(_)));
        let class = if is_param { index.class_of(owner)? } else { owner };
        (index[class].kind == ScopeKind::Class).then(|| self.file.scope(class))
    }

    fn kind(&self, names: &Names) -> &'static str {
        match (self.owner, self.binding.map(|it| it.bound)) {
            (None, _)
                if Module(self.file).is_package(names.db)
                    || Module(self.file).is_namespace(names.db) =>
            {
                "package"
            }
            (None, _) => "module",
            (_, Some(Bound::Class(_))) => "class",
            (_, Some(Bound::Function(_))) => "function",
            (_, Some(Bound::Param(_))) => "parameter",
            (Some(ScopeId::MODULE), _) => "variable",
            (_, Some(_)) if self.holder(names).is_some() => "attribute",
            _ if self.holder(names).is_some() => "instance_attribute",
            _ => "local",
        }
    }

    /// Its value, or a parameter's default.
    pub(crate) fn value(&self, judge: &Judge) -> Option<NodeRef> {
        let index = judge.names.for_scope(self.file.scope(self.owner?));
        let value = match self.binding.map(|it| it.bound) {
            Some(Bound::Value(value)) => value,
            Some(Bound::Param(position)) => index.params(self.owner?)[position as usize].default?,
            Some(_) => return None,
            None => {
                judge.names.index(self.file).fields(self.owner?, judge.name).first()?.store.value?
            }
        };
        Some(self.file.node(value))
    }

    /// The folder of the package that it is, or of its file.
    pub(crate) fn folder(&self, db: &'db dyn Db) -> &'db str {
        let module = Module(self.file);
        if self.owner.is_none() && (module.is_package(db) || module.is_namespace(db)) {
            module.stem(db)
        } else {
            paths::parent(self.file.path(db))
        }
    }

    /// If `when` holds: the calls and decorators that it is about, if any.
    pub(crate) fn meets(&self, judge: &Judge<'db>, when: &When, new: &str) -> Option<Vec<NodeRef>> {
        (self.is_named(judge, when, new) && self.is_in_its_class(judge, when)).then_some(())?;
        let calls = self.calls(judge, when)?;
        self.is_in_its_file(judge, when).then_some(calls)
    }

    fn is_named(&self, judge: &Judge<'db>, when: &When, new: &str) -> bool {
        let (kind, path) = (self.kind(&judge.names), self.file.path(judge.db));
        let within = || {
            let owner = self.owner.unwrap_or(ScopeId::MODULE);
            (owner != ScopeId::MODULE)
                .then(|| judge.names.for_scope(self.file.scope(owner)).scope_name(owner))
                .flatten()
                .unwrap_or("<module>")
        };
        let position = |wanted: &str| matches!(self.binding.map(|it| it.bound), Some(Bound::Param(it)) if wanted.parse() == Ok(it));
        let is_tuple = |it: NodeRef| {
            matches!(judge.names.for_node(it)[it.node].kind, Kind::Sequence(Container::Tuple, _))
        };
        let stem = || format!("{}.py", Module(self.file).stem(judge.db));
        kind != "local"
            && when.is.allows(|it| it == kind)
            && when.name.allows(|it| fits(it, judge.name))
            && when.new.allows(|it| fits(it, new))
            && when.within.allows(|it| fits(it, within()))
            && when.position.allows(position)
            && !(when.capitals && judge.name.contains(char::is_lowercase))
            && (!when.has_default || self.value(judge).is_some())
            && (!when.is_tuple || self.value(judge).is_some_and(is_tuple))
            && when.takes.allows(|name| {
                self.owner.is_some_and(|it| {
                    judge.names.for_scope(self.file.scope(it)).param(it, name).is_some()
                })
            })
            && when
                .file
                .allows(|it| is_path(it, path) || (self.owner.is_none() && is_path(it, &stem())))
    }

    fn is_in_its_class(&self, judge: &Judge<'db>, when: &When) -> bool {
        let names = &judge.names;
        let (holder, class) = (self.holder(names), self.class(names));
        let is_within = |holder: ScopeRef| {
            let mut hosts = records(judge.db, judge.subject).iter().map(|it| it.0);
            names.has_base(holder, &when.in_class)
                || (self.kind(names) == "attribute"
                    && hosts
                        .any(|it| names.derives(it, holder) && names.has_base(it, &when.in_class)))
        };
        let rest = when.name.rest_of(judge.name).unwrap_or_default();
        let declares = |word: &str| {
            holder.is_some_and(|it| !names.owners(it, &word.replace("{rest}", rest)).is_empty())
        };
        (when.in_class.is_empty() || holder.is_some_and(is_within))
            && (when.base.is_empty()
                || self
                    .scope()
                    .is_some_and(|it| class == Some(it) && names.has_base(it, &when.base)))
            && when.sets.allows(|it| class.is_some_and(|class| names.option(class, it).is_some()))
            && when
                .inherits
                .allows(|it| class.is_some_and(|class| names.inherited_option(class, it).is_some()))
            && when.declares.allows(declares)
            && (when.class_given_to.is_empty()
                || holder.is_some_and(|class| {
                    let all = takers(judge.db, class.file, class.scope);
                    all.iter().any(|&it| names.is_one_of(it, &when.class_given_to))
                }))
            && when.kin_has.allows(|word| class.is_some_and(|it| kin_has(names, it, word)))
    }

    fn is_in_its_file(&self, judge: &Judge<'db>, when: &When) -> bool {
        let (db, module) = (judge.db, Module(self.file));
        let index = || (!module.is_namespace(db)).then(|| judge.names.index(self.file));
        let lacks = |it: &str| {
            it.split_once(':').and_then(|(package, word)| package_has(db, package, word))
                == Some(false)
        };
        let is_mentioned = |glob: &str| {
            any_file_fits(db, String::new(), format!("**/{glob}"))
                && files_with(db, paths::name(module.stem(db)), Among::All)
                    .iter()
                    .any(|it| is_path(glob, it.path(db)))
        };
        let is_unnamed = |template: &str| {
            fill(template, judge.name, |_| None).is_some_and(|glob| {
                let name = paths::name(&glob);
                any_file_fits(db, String::new(), format!("**/{glob}"))
                    && (name.contains('*') || files_with(db, name, Among::Code).is_empty())
            })
        };
        let is_passed = |template: &str| {
            let keyword = template
                .replace("{name}", judge.name)
                .replace("{rest}", when.name.rest_of(judge.name).unwrap_or_default());
            let mut indexes =
                files_with(db, &keyword, Among::Code).iter().map(|&it| judge.names.index(it));
            indexes.any(|index| {
                index
                    .nodes_named(&keyword)
                    .into_iter()
                    .any(|it| matches!(index[it].kind, Kind::Keyword { .. }))
            })
        };
        let is_labelled =
            |it: &Entry<History>| judge.names.explicit_label(self.folder(db), it).is_some();
        (!when.in_a_path || is_in_a_path(judge))
            && (!when.labelled || catalog(db).histories.iter().any(is_labelled))
            && when.passed.allows(is_passed)
            && when
                .beside
                .allows(|name| index().is_some_and(|it| it.declares(ScopeId::MODULE, name)))
            && when.imports.allows(|package| index().is_some_and(|it| it.imports_package(package)))
            && when.spells.allows(|word| {
                index().is_some_and(|it| {
                    occurrences(it.source.text_around(word), word).next().is_some()
                })
            })
            && when.folder_has.allows(|it| exists(db, &paths::join(self.folder(db), it)))
            && when.used.allows(|it| is_used(db, it))
            && when.mentioned_in.allows(is_mentioned)
            && when.unnamed_file.allows(is_unnamed)
            && when.lacks.allows(lacks)
    }

    /// The calls that the conditions on calls are about, if they hold.
    fn calls(&self, judge: &Judge<'db>, when: &When) -> Option<Vec<NodeRef>> {
        let names = &judge.names;
        let mut found = None;
        let mut narrow = |words: &Words, candidates: &dyn Fn() -> Vec<NodeRef>| {
            if !words.is_empty() {
                found = Some(
                    candidates()
                        .into_iter()
                        .filter(|&it| names.is_one_of(it, words))
                        .collect::<Vec<_>>(),
                );
            }
            found.as_ref().is_none_or(|it| !it.is_empty()).then_some(())
        };
        narrow(&when.given_to, &|| self.takers(judge))?;
        narrow(&when.declared_by, &|| {
            self.takers(judge).into_iter().filter(|&it| declares(judge, it)).collect()
        })?;
        narrow(&when.annotation, &|| {
            self.binding
                .and_then(|it| it.annotation)
                .map(|it| parts(names, self.file.node(it)))
                .unwrap_or_default()
        })?;
        narrow(&when.value, &|| {
            let is_call = |it: &NodeRef| names.for_node(*it).callee(it.node) != it.node;
            // As in `deferred(Column(Text))`.
            let inner =
                |it: &NodeRef| Some(it.file.node(names.for_node(*it).positional(it.node, 0)?));
            std::iter::successors(self.value(judge), inner).take_while(is_call).collect()
        })?;
        let Some(mut calls) = found else { return Some(Vec::new()) };
        calls.retain(|&call| {
            when.with.allows(|it| names.given(call, &it.replace("{name}", judge.name)).is_some())
        });
        // Only decorators can be several, each of which publishes the name.
        calls.truncate(if when.value.is_empty() && when.annotation.is_empty() {
            usize::MAX
        } else {
            1
        });
        (!calls.is_empty()).then_some(calls)
    }

    /// The calls and decorators that it is given to, or for a parameter that its function is.
    fn takers(&self, judge: &Judge<'db>) -> Vec<NodeRef> {
        let names = &judge.names;
        let function =
            self.owner.filter(|_| self.kind(names) == "parameter").map(|it| self.file.scope(it));
        let class_if = |method: &str| {
            function
                .filter(|it| names.for_scope(*it).scope_name(it.scope) == Some(method))
                .and(self.holder(names))
        };
        let scopes = self.scope().or(function).into_iter();
        let of_classes = class_if("__init__")
            .into_iter()
            .flat_map(|it| takers_with_heirs(judge.db, it.file, it.scope));
        let of_instances = class_if("__call__")
            .into_iter()
            .flat_map(|it| takers_of_result(judge.db, it.file, it.scope));
        // A decorator may be kept in a variable.
        let made = |&at: &NodeRef| match names.definitions(at)[..] {
            [(file, Binding { bound: Bound::Value(value), .. })]
                if names.in_workspace(file)
                    && names.for_node(file.node(*value)).callee(*value) != *value =>
            {
                file.node(*value)
            }
            _ => at,
        };
        // In `app.command(name="x")(function)`, the first call has the options.
        let first = |at: NodeRef| {
            let index = names.for_node(at);
            let callee = index.callee(at.node);
            if index.callee(callee) == callee { at } else { at.file.node(callee) }
        };
        scopes
            .flat_map(|it| takers(judge.db, it.file, it.scope))
            .chain(of_classes)
            .chain(of_instances)
            .map(made)
            .map(first)
            .collect()
    }
}

/// Whether one of the strings of `call`, such as `--dry-run/--no-dry-run`, stands for the name.
fn declares(judge: &Judge, call: NodeRef) -> bool {
    let index = judge.names.for_node(call);
    let mut strings = index.arguments(call.node).iter().filter_map(|&it| index.string(it));
    strings.any(|it| {
        let first = it.split('/').next().unwrap_or_default();
        first.trim().trim_start_matches('-').replace('-', "_").eq_ignore_ascii_case(judge.name)
    })
}

/// The calls and names in an annotation, calls first.
pub(super) fn parts(names: &Names, annotation: NodeRef) -> Vec<NodeRef> {
    let index = names.for_node(annotation);
    let (mut pending, mut found) = (vec![annotation.node], Vec::new());
    while let Some(node) = pending.pop() {
        match index[node].kind {
            Kind::Subscript { value, index: inner, .. } => pending.extend([inner, value]),
            Kind::Binary { left, right, .. } => pending.extend([right, left]),
            Kind::Sequence(_, items) => pending.extend(&index[items]),
            Kind::Same(inner) => pending.push(inner),
            _ => found.push(annotation.file.node(node)),
        }
    }
    found.sort_by_key(|it| index.callee(it.node) == it.node);
    found
}
