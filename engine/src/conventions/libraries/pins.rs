//! Writes an old name down, in the style of the code around it.

use std::cell::RefCell;

use ruff_text_size::{TextRange, TextSize};

use super::conditions::Defined;
use crate::db::File;
use crate::facts::{indent, line_around};
use crate::index::{Bound, ImportForm, Index, Kind, NodeId, Parent, ScopeId};
use crate::judge::{Addition, Judge};
use crate::libraries::{Definition, Entry, Pin, catalog, fill};
use crate::names::{NodeRef, ScopeRef, entry_of};
use crate::scan::{Among, files_with};
use crate::workspace::{is_file, paths};

pub(super) struct Writer<'a, 'db> {
    judge: &'a Judge<'db>,
    library: &'static str,
    /// The old name, as the site spells it.
    name: &'a str,
    definition: Option<(&'a Defined<'db>, &'a Entry<Definition>)>,
    /// The call or decorator that takes an `argument`.
    call: Option<NodeRef>,
    class: Option<ScopeRef>,
    written: RefCell<Vec<Addition>>,
}

/// The white space that starts the line of `offset`.
fn margin(index: &Index, offset: TextSize) -> &str {
    let (before, after) = line_around(index, TextRange::empty(offset));
    if before.is_empty() { &after[..indent(after)] } else { &before[..indent(before)] }
}

fn starts_line(index: &Index, offset: TextSize) -> bool {
    line_around(index, TextRange::empty(offset)).0.trim().is_empty()
}

fn line_end(index: &Index, offset: TextSize) -> TextSize {
    let rest = &index.source.text_near(offset)[usize::from(offset)..];
    offset + TextSize::of(rest.split(['\n', '\r']).next().unwrap_or_default())
}

/// Where the last argument or item before the bracket at `closing` ends, with its own parentheses.
fn end_before(index: &Index, mut closing: TextSize) -> TextSize {
    loop {
        closing = TextSize::of(
            index
                .text(TextRange::up_to(closing))
                .trim_end_matches([' ', '\t', '\r', '\n', '\\', ',']),
        );
        match index.comments().iter().find(|it| it.start() < closing && closing <= it.end()) {
            Some(comment) => closing = comment.start(),
            None => return closing,
        }
    }
}

/// What parts the argument or the item at `start` from a new one beside it.
fn gap(index: &Index, start: TextSize) -> String {
    if starts_line(index, start) { format!(",\n{}", margin(index, start)) } else { ", ".to_owned() }
}

impl<'a, 'db> Writer<'a, 'db> {
    pub(super) fn of_definition(
        judge: &'a Judge<'db>,
        defined: &'a Defined<'db>,
        entry: &'a Entry<Definition>,
        call: Option<NodeRef>,
    ) -> Self {
        let class = defined.class(&judge.names);
        Self {
            definition: Some((defined, entry)),
            ..Self::of_use(judge, entry.library, judge.name, call, class)
        }
    }

    pub(super) fn of_use(
        judge: &'a Judge<'db>,
        library: &'static str,
        name: &'a str,
        call: Option<NodeRef>,
        class: Option<ScopeRef>,
    ) -> Self {
        Self { judge, library, name, definition: None, call, class, written: RefCell::default() }
    }

    /// What `pins` add, unless the code has a form that one of them cannot be written into.
    pub(super) fn write(self, pins: &[Pin]) -> Option<Vec<Addition>> {
        for together in pins.chunk_by(|a, b| a.maker.is_some() && a.maker == b.maker) {
            // One call takes the keywords of all that have its maker.
            let more = together[1..]
                .iter()
                .map(|it| Some(format!(", {}={}", it.argument.as_ref()?, it.value)));
            let value = together[0].value.clone() + &more.collect::<Option<String>>()?;
            self.pin(&Pin { value, ..together[0].clone() })?;
        }
        Some(self.written.into_inner())
    }

    fn add(&self, file: File, range: TextRange, text: String) -> Option<()> {
        let (db, source) = (self.judge.db, &self.judge.names.index(file).source);
        let text = if source.text().contains("\r\n") { text.replace('\n', "\r\n") } else { text };
        self.written.borrow_mut().push(Addition {
            path: file.path(db).clone(),
            range: Some(range),
            text,
            rule: self.library,
        });
        // A file's plan is its own, and only a module's terms are the whole plan's.
        (file == self.judge.file || self.definition.is_some_and(|it| it.0.owner.is_none()))
            .then_some(())
    }

    fn insert(&self, file: File, at: TextSize, text: String) -> Option<()> {
        self.add(file, TextRange::empty(at), text)
    }

    /// `text` with its placeholders filled, as Python for `file`.
    fn filled(&self, file: File, text: &str) -> Option<String> {
        let judge = self.judge;
        let filled = fill(text, self.name, |key| match (key, self.definition) {
            ("new", _) => Some(Addition::NEW.to_owned()),
            (path, _) if path.contains('.') => self.spelled(file, path),
            (_, Some((defined, entry))) => defined.placeholder(judge, entry, key, judge.name, None),
            _ => None,
        })?;
        let source = judge.names.index(file).source.text();
        let code = source.split("\"\"\"").step_by(2);
        let (single, double) = code
            .fold((0, 0), |(a, b), it| (a + it.matches('\'').count(), b + it.matches('"').count()));
        Some(if single > double { filled.replace('"', "'") } else { filled })
    }

    /// How `file` spells the library's object at `path`. If it cannot yet, it gets an import.
    fn spelled(&self, file: File, path: &str) -> Option<String> {
        let (names, index) = (&self.judge.names, self.judge.names.index(file));
        let (module, name) = path.rsplit_once('.')?;
        let imports = || {
            index.import_ids().filter(|&it| {
                index[it].scope == ScopeId::MODULE
                    && !index[it].embedded
                    && starts_line(index, index[it].statement.start())
                    && margin(index, index[it].statement.start()).is_empty()
            })
        };
        let by_import = |id| {
            let (source, alias) = (
                names.written_path(file, id, usize::MAX),
                index[id].alias.and_then(|it| index.name_of(it)),
            );
            let (imported, bound) = match index[id].form {
                ImportForm::Member(it) => (
                    format!("{source}.{}", index.name_of(it)?),
                    alias.or(index.name_of(it))?.to_owned(),
                ),
                ImportForm::Module => (source.clone(), alias.map_or(source, str::to_owned)),
                ImportForm::Star => return None,
            };
            let rest = path
                .strip_prefix(&imported)
                .filter(|it| it.is_empty() || *it == format!(".{name}"))?;
            Some(bound + rest)
        };
        if let Some(spelled) = imports().filter_map(by_import).min_by_key(String::len) {
            return Some(spelled);
        }
        (index.name_id(name).is_none()).then_some(())?;
        let is_sibling = |&it: &crate::index::ImportId| {
            matches!(index[it].form, ImportForm::Member(_))
                && names.written_path(file, it, usize::MAX) == module
        };
        let siblings: Vec<_> = imports().filter(is_sibling).map(|it| index[it].entry).collect();
        // Constants come first, as isort has them.
        let order = |name: &'_ str| (name.contains(char::is_lowercase), name.to_owned());
        match (siblings.iter().find(|it| order(index.text(**it)) > order(name)), siblings.last()) {
            (Some(&next), _) => {
                self.insert(file, next.start(), format!("{name}{}", gap(index, next.start())))
            }
            (None, Some(&last)) => {
                self.insert(file, last.end(), format!("{}{name}", gap(index, last.start())))
            }
            (None, None) => {
                let first_class =
                    index.scope_ids().skip(1).map(|it| index[it].range.start()).min()?;
                let last = imports()
                    .map(|it| index[it].statement.end())
                    .filter(|it| *it < first_class)
                    .max()?;
                self.insert(file, line_end(index, last), format!("\nfrom {module} import {name}"))
            }
        }?;
        Some(name.to_owned())
    }

    fn pin(&self, pin: &Pin) -> Option<()> {
        let names = &self.judge.names;
        let defined = self.definition.map(|it| it.0);
        let file = defined.map(|it| it.file).or(self.class.map(|it| it.file))?;
        if let Some(option) = &pin.option {
            let Some(name) = &pin.file else { return self.option(self.class?, option, &pin.value) };
            let path = paths::join(defined?.folder(self.judge.db), name);
            if !is_file(self.judge.db, &path) {
                let entry = self.definition?.1;
                let text = fill(pin.text.as_ref()?, self.judge.name, |key| match key {
                    "new" => Some(Addition::NEW.to_owned()),
                    _ => defined?.placeholder(self.judge, entry, key, self.judge.name, None),
                })?;
                self.written.borrow_mut().push(Addition {
                    path: path.into(),
                    range: None,
                    text,
                    rule: self.library,
                });
                return Some(());
            }
            let classes: Vec<_> = names.classes_in(&path, &pin.of).collect();
            classes.first()?;

            return classes.into_iter().try_for_each(|it| self.option(it, option, &pin.value));
        }
        let index = names.index(file);
        if let Some(keyword) = &pin.class_argument {
            let (class, value) = (self.class?, self.filled(file, &pin.value)?);
            if let Some(given) = names
                .inherited_option(class, keyword)
                .or_else(|| pin.unless.iter().find_map(|it| names.inherited_option(class, it)))
            {
                return (names.text_of(given) == value).then_some(());
            }
            let last = index[*index[index[class.scope].bases]
                .iter()
                .rfind(|&&it| !matches!(index[it].kind, Kind::Keyword { .. }))?]
            .range;
            return self.insert(
                file,
                last.end(),
                format!("{}{keyword}={value}", gap(index, last.start())),
            );
        }
        let value = self.filled(file, &pin.value)?;
        let Some(label) = &pin.argument else {
            return self.add(file, index[defined?.value(self.judge)?.node].range, value);
        };
        let argument =
            if matches!(&**label, "first" | "last") { value } else { format!("{label}={value}") };
        let Some(maker) = &pin.maker else { return self.argument(self.call?, label, &argument) };
        let (defined, is_made) = (defined?, |it: &NodeRef| {
            names.for_node(*it).callee(it.node) != it.node
                && names
                    .qualified(it.file.node(index.callee(it.node)))
                    .is_some_and(|it| paths_agree(&it, maker))
        });
        let annotation = defined.binding?.annotation;
        let inside =
            annotation.map(|it| super::conditions::parts(names, file.node(it))).unwrap_or_default();
        if let Some(call) = defined.value(self.judge).into_iter().chain(inside).find(is_made) {
            return self.argument(call, label, &argument);
        }
        let maker = self.spelled(file, maker)?;
        match (
            defined.value(self.judge).map(|it| index[it.node].range),
            annotation.map(|it| index[it].range),
        ) {
            (_, Some(range)) if pin.annotate => {
                self.insert(
                    file,
                    range.start(),
                    format!("{}[", self.spelled(file, "typing.Annotated")?),
                )?;
                self.insert(file, range.end(), format!(", {maker}({argument})]"))
            }
            (Some(range), _) => {
                // A call may make such a thing itself, and a bare tuple would fall apart.
                let value = defined.value(self.judge)?.node;
                let is_bare = matches!(index[value].kind, Kind::Sequence(..))
                    && !index.text(range).starts_with(['(', '[', '{']);
                (index.callee(value) == value && !is_bare).then_some(())?;
                self.insert(file, range.start(), format!("{maker}(default="))?;
                self.insert(file, range.end(), format!(", {argument})"))
            }
            (None, range) => self.insert(
                file,
                range.filter(|_| !pin.annotate).and(defined.binding)?.reach.start(),
                format!(" = {maker}({argument})"),
            ),
        }
    }

    /// Adds `text` after `last`, the last argument or item of `whole`.
    fn append(&self, whole: NodeRef, last: NodeId, text: &str) -> Option<()> {
        let index = self.judge.names.index(whole.file);
        let end = end_before(index, index[whole.node].range.end() - TextSize::of(')'));
        self.insert(whole.file, end, gap(index, index[last].range.start()) + text)
    }

    fn argument(&self, call: NodeRef, label: &str, text: &str) -> Option<()> {
        let (file, index) = (call.file, self.judge.names.index(call.file));
        let (arguments, end) = (index.arguments(call.node), index[call.node].range.end());
        let is_unpacked =
            |&it: &NodeId| matches!(index[it].kind, Kind::Star(_) | Kind::DoubleStar(_));
        (!arguments.iter().any(is_unpacked) && index.keyword(call.node, label).is_none())
            .then_some(())?;
        let is_keyword = |it: &&NodeId| matches!(index[**it].kind, Kind::Keyword { .. });
        let next = match label {
            "first" => arguments.first(),
            "last" => arguments.iter().find(is_keyword),
            _ => None,
        };
        match (next.map(|&it| index[it].range.start()), arguments.last()) {
            _ if index.callee(call.node) == call.node => {
                matches!(index[call.node].parent, Parent::Decorator(_)).then_some(())?;
                self.insert(file, end, format!("({text})"))
            }
            (_, None) => self.insert(file, end - TextSize::of(')'), text.to_owned()),
            (None, Some(&last)) => self.append(call, last, text),
            (Some(start), _) => {
                // A parenthesis of that argument's own would take the text in.
                let opening =
                    index.text(TextRange::new(index[index.callee(call.node)].range.end(), start));
                (label == "last" || opening.matches('(').count() == 1).then_some(())?;
                self.insert(file, start, format!("{text}{}", gap(index, start)))
            }
        }
    }

    /// Sets `path`, such as `Meta.extra_kwargs[a][b]`, in the body of `class`.
    fn option(&self, class: ScopeRef, path: &str, value: &str) -> Option<()> {
        let (names, file, index) =
            (&self.judge.names, class.file, self.judge.names.index(class.file));
        let (path, value) = (fill(path, self.name, |_| None)?, self.filled(file, value)?);
        let (inner, rest) =
            path.split_once('.').map_or((None, &*path), |(inner, rest)| (Some(inner), rest));
        let mut keys = rest.split('[').map(|it| it.trim_end_matches(']'));
        let (name, keys) = (keys.next()?, keys.collect::<Vec<_>>());
        let pair = |keys: &[&str]| {
            keys.iter().rev().try_fold(value.clone(), |inner, key| {
                Some(format!("{{{}: {inner}}}", self.filled(file, &format!("\"{key}\""))?))
            })
        };
        // Another class that takes over its options would not get this one with them.
        let is_shared = |inner| {
            !files_with(
                self.judge.db,
                &format!("{}.{inner}", index.scope_name(class.scope).unwrap_or_default()),
                Among::Code,
            )
            .is_empty()
        };
        (!inner.is_some_and(is_shared)).then_some(())?;
        let holder =
            match inner.map(|it| index.bindings_named(class.scope, it).last().map(|it| it.bound)) {
                None => class,
                Some(Some(Bound::Class(it))) => file.scope(it),
                Some(Some(_)) => return None,
                Some(None) => {
                    let (inner, step) = (inner?, self.step(class)?);
                    return self.statement(
                        class,
                        &format!(
                            "class {inner}{}:\n{step}{name} = {}",
                            self.lender(class, inner)?,
                            pair(&keys)?
                        ),
                        true,
                    );
                }
            };
        let Some(mut mapping) = names.option(holder, name).map(|it| it.node) else {
            let is_inherited =
                names.inherited_option(holder, name).is_some_and(|it| names.in_workspace(it.file));
            return (!is_inherited)
                .then(|| self.statement(holder, &format!("{name} = {}", pair(&keys)?), false))?;
        };
        for (depth, key) in keys.iter().enumerate() {
            let Kind::Dict(items) = index[mapping].kind else { return None };
            let Some(value) = entry_of(index, mapping, key) else {
                let text = pair(&keys[depth..])?;
                return match index[items].last() {
                    Some(&last) => self.append(file.node(mapping), last, &text[1..text.len() - 1]),
                    None => self.add(file, index[mapping].range, text),
                };
            };

            mapping = value;
        }
        None
    }

    /// The bases that a new inner class needs, so that it keeps the options which `class` inherits.
    fn lender(&self, class: ScopeRef, inner: &str) -> Option<String> {
        let (names, index) = (&self.judge.names, self.judge.names.index(class.file));
        let Some(history) = catalog(self.judge.db).history(self.library) else {
            return Some(String::new());
        };
        for base in names.bases(class) {
            let (at, written) = (class.file.node(base), index.text(index[base].range));
            match names.definitions(at)[..] {
                [(file, crate::index::Binding { bound: Bound::Class(it), .. })] => {
                    if names.inherited_option(file.scope(*it), inner).is_some()
                        && names.option(file.scope(*it), &history.lends).is_some()
                    {
                        return Some(format!("({written}.{inner})"));
                    }
                }
                // Only a class whose members a model lists is known to lend nothing.
                _ => _ = names.qualified(at).filter(|it| names.listed_members(it).is_some())?,
            }
        }
        Some(String::new())
    }

    /// What the body of `class` is indented by, beyond its header.
    fn step(&self, class: ScopeRef) -> Option<&'db str> {
        let index = self.judge.names.index(class.file);
        let (header, end) =
            (index[index[class.scope].name?].range.start(), index[class.scope].range.end());
        let bases =
            index[index[class.scope].bases].last().map_or(header, |&it| index[it].range.end());
        let body = index.text(TextRange::new(line_end(index, bases).min(end), end));
        let first = body
            .lines()
            .find(|it| !it.trim().is_empty() && !it.trim_start().starts_with([')', '#']))?;
        first[..indent(first)].strip_prefix(margin(index, header)).filter(|it| !it.is_empty())
    }

    /// Adds `text` to the body of `class`: after its last variable, or with `is_apart` at its end.
    fn statement(&self, class: ScopeRef, text: &str, is_apart: bool) -> Option<()> {
        let index = self.judge.names.index(class.file);
        let margin =
            [margin(index, index[index[class.scope].name?].range.start()), self.step(class)?]
                .concat();
        let variables = index.bindings_in(class.scope).iter().filter(|it| {
            matches!(it.bound, Bound::Value(_)) && index.is_unconditional(class.scope, it.reach)
        });
        let after = variables.map(|it| it.reach.start()).max().filter(|_| !is_apart);
        let lines = format!("\n{text}").replace('\n', &format!("\n{margin}"));
        let at = line_end(index, after.unwrap_or(index[class.scope].range.end()));
        self.insert(class.file, at, if after.is_some() { lines } else { format!("\n{lines}") })
    }
}

/// Whether two paths name one object, which a library may offer in several of its modules.
fn paths_agree(a: &str, b: &str) -> bool {
    a.split('.').next() == b.split('.').next() && a.rsplit('.').next() == b.rsplit('.').next()
}
