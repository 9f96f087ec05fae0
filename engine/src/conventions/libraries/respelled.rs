//! The target in another spelling: as a part of `author__name`, or in a name that is made of it.

use ruff_python_ast::name::Name;
use ruff_text_size::{TextRange, TextSize};

use super::super::{block, edit_if};
use super::definitions::{Held, published};
use super::uses::{applies, as_published, on_terms, stands, uses_in_text};
use crate::db::{Db, File};
use crate::facts::{line_around, text_around};
use crate::family::Subject;
use crate::flow::{Effort, Exactness, Value, Values};
use crate::index::{Index, Kind, NodeId, Parent, ScopeKind, file_index};
use crate::judge::{Judge, Verdict, records};
use crate::libraries::{Derivation, catalog, fill};
use crate::names::{ScopeRef, declared_in_library, declaring_classes};
use crate::report::{Evidence, Reason};
use crate::scan::{Among, files_with, is_word_char, occurrences, prefetch};
use crate::workspace::Language;

#[derive(Clone, Debug, PartialEq, Eq)]
enum How {
    /// It is the name itself, which counts only as a part of a longer word.
    Part,
    /// It is the `also` at this position of an entry.
    Derived(Held, usize),
    /// A relation gives it to another class, for queries or as an attribute.
    Reverse { is_query: bool },
    /// It is what the target is published as.
    Published,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Spelling {
    old: String,
    new: String,
    how: How,
}

/// A site that does not spell the name as a word, and what replaces it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Respelled {
    pub(crate) range: TextRange,
    pub(crate) node: Option<NodeId>,
    pub(crate) verdict: Verdict,
    pub(crate) new: Name,
}

/// What joins the parts of a path into one word, for the libraries whose records have the target.
fn separators<'db>(db: &'db dyn Db, subject: Subject<'db>) -> Vec<&'db str> {
    let uses = catalog(db)
        .uses
        .iter()
        .filter(|it| records(db, subject).iter().any(|(_, library)| *library == it.library));
    let mut all: Vec<_> = uses
        .filter_map(|it| it.separator.as_deref())
        .filter(|it| it.chars().all(is_word_char))
        .collect();
    all.sort_unstable();
    all.dedup();
    all
}

#[salsa::tracked]
fn spellings<'db>(db: &'db dyn Db, subject: Subject<'db>, new: Name) -> Vec<Spelling> {
    let Some(judge) = &Judge::at_home(db, subject) else { return Vec::new() };
    let (name, mut all) = (judge.name, Vec::new());
    if !judge.family.classes.is_empty() && !separators(db, subject).is_empty() {
        all.push(Spelling { old: name.to_owned(), new: new.to_string(), how: How::Part });
    }
    for held in published(db, subject) {
        let defined = held.defined(judge);
        let mut add = |text: &str, how: How| {
            let [old, new] =
                [name, &new].map(|it| defined.fill(judge, &held.entry, text, it, None));
            // A new name without the prefix makes no such name at all.
            all.extend(
                old.filter(|it| occurrences(it, name).next().is_none() && Some(it) != new.as_ref())
                    .map(|old| Spelling { old, new: new.unwrap_or_default(), how }),
            );
        };
        held.entry.spelling.iter().for_each(|it| add(it, How::Published));
        for (position, also) in held.entry.also.iter().enumerate() {
            also.spelling.iter().for_each(|it| add(it, How::Derived(held.clone(), position)));
        }
    }
    for &(_, library) in records(db, subject).iter().filter(|_| judge.family.is_global) {
        for relation in catalog(db).relations.iter().filter(|it| it.library == library) {
            let templates = relation
                .reverse
                .iter()
                .map(|it| (it, false))
                .chain(relation.reverse_query.iter().map(|it| (it, true)));
            for (template, is_query) in templates.filter(|it| it.0.contains('{')) {
                let [Some(old), Some(new)] = [name, &new].map(|it| fill(template, it, |_| None))
                else {
                    continue;
                };
                if old != new
                    && judge
                        .names
                        .reverses(&old, is_query)
                        .iter()
                        .any(|it| it.is_derived && is_ours(judge, it.link.from))
                {
                    all.push(Spelling { old, new, how: How::Reverse { is_query } });
                }
            }
        }
    }
    let mut unique = Vec::new();
    all.into_iter().for_each(|it| {
        if !unique.contains(&it) {
            unique.push(it)
        }
    });
    unique
}

/// Whether `class` is the target.
fn is_ours(judge: &Judge, class: ScopeRef) -> bool {
    records(judge.db, judge.subject).iter().any(|it| it.0 == class)
}

/// The files that may have the subject in another spelling, or take it without any.
pub(crate) fn files_respelling<'db>(
    db: &'db dyn Db,
    subject: Subject<'db>,
    new: &Name,
) -> Vec<File> {
    let joins = !separators(db, subject).is_empty();
    let words = spellings(db, subject, new.clone()).iter().flat_map(|it| {
        let whole = (it.how != How::Part).then_some((&*it.old, Among::All));
        let is_member = matches!(it.how, How::Part | How::Reverse { is_query: true })
            || it.derivation() == Some(Derivation::Member);
        whole.into_iter().chain((joins && is_member).then_some((&*it.old, Among::Parts)))
    });
    let classes = records(db, subject).iter().filter(|_| !published(db, subject).is_empty());
    let titles = classes.filter_map(|(it, _)| file_index(db, it.file).scope_name(it.scope));
    let callees = Judge::at_home(db, subject).map(|it| super::implied::callees(&it));
    let titles = titles.chain(callees.into_iter().flatten());
    let words: Vec<_> = words.chain(titles.map(|it| (it, Among::Code))).collect();
    prefetch(db, &words);
    words.iter().flat_map(|it| files_with(db, it.0, it.1)).copied().collect()
}

impl Spelling {
    fn derivation(&self) -> Option<Derivation> {
        if let How::Derived(held, position) = &self.how {
            Some(held.entry.also[*position].is)
        } else {
            None
        }
    }
}

/// Where `text` has `word` beside a `separator`, in a longer word.
fn parts<'a>(
    text: &'a str,
    word: &'a str,
    separator: &'a str,
) -> impl Iterator<Item = TextRange> + 'a {
    let is_part = move |&(at, _): &(usize, _)| {
        let (before, after) = (&text[..at], &text[at + word.len()..]);
        // Each `Some` is a side that may end a part, and says whether another part is there.
        let left = match before.strip_suffix(separator) {
            Some(rest) => rest.ends_with(|c| is_word_char(c) || c == '}').then_some(true),
            None => (!before.ends_with(is_word_char)).then_some(false),
        };
        let right = match after.strip_prefix(separator) {
            Some(_) => Some(true),
            None => (!after.starts_with(is_word_char)).then_some(false),
        };
        left.zip(right).is_some_and(|(left, right)| left || right)
    };
    text.match_indices(word)
        .filter(is_part)
        .map(move |(at, _)| TextRange::at(TextSize::new(at as u32), TextSize::of(word)))
}

/// The identifier or the string that holds `range`.
fn leaf_at(index: &Index, leaves: &[(TextRange, NodeId)], range: TextRange) -> Option<NodeId> {
    let (whole, node) =
        *leaves[..leaves.partition_point(|it| it.0.start() <= range.start())].last()?;
    (whole.contains_range(range) && index[node].parent != Parent::Docstring).then_some(node)
}

/// The sites of the judge's file that have the target in another spelling.
pub(crate) fn respelled(judge: &Judge, new: &Name) -> Vec<Respelled> {
    let (db, index, text) = (judge.db, judge.index, judge.index.source.text_unnoted());
    let mut found = super::implied::sites(judge);
    let mut leaves = None;
    for spelling in spellings(db, judge.subject, new.clone()) {
        index.source.reads.note_part(&spelling.old);
        let whole = occurrences(text, &spelling.old).filter(|_| spelling.how != How::Part);
        let separators = separators(db, judge.subject).into_iter();
        for range in whole.chain(separators.flat_map(|it| parts(text, &spelling.old, it))) {
            let node = leaf_at(index, leaves.get_or_insert_with(|| index.sorted_leaves()), range);
            let verdict = judge.checked(|| match node {
                Some(node) => in_code(judge, spelling, node, range),
                None => (index.source.language == Language::Text)
                    .then(|| in_text(judge, spelling, range))?,
            });
            let Some(verdict) =
                verdict.map(|it| super::in_history(judge, it)).filter(Verdict::may_be_target)
            else {
                continue;
            };
            let verdict = if spelling.new.is_empty() {
                block("the new name makes no such name").in_form(None)
            } else {
                verdict
            };
            found.push(Respelled { range, node, verdict, new: Name::new(&spelling.new) });
        }
    }
    found
}

/// The block on a name that a library makes of the target's.
fn derived(judge: &Judge, held: &Held, position: usize) -> Verdict {
    let also = &held.entry.also[position];
    let why = also
        .why
        .clone()
        .unwrap_or_else(|| format!("this may be a name that is made of `{}`", judge.name));
    let verdict = block(why).by_rule(held.entry.library);
    if also.pinned { verdict.in_form(Some(held.form(true))) } else { verdict }
}

fn in_text(judge: &Judge, spelling: &Spelling, range: TextRange) -> Option<Verdict> {
    let is_template = || super::super::templates::reads_attribute(judge, range);
    match &spelling.how {
        How::Published => uses_in_text(judge, range).into_iter().find_map(|usage| {
            let verdict = as_published(judge, usage, &spelling.old)?;
            let Verdict::Target { form, .. } = verdict else { return Some(verdict) };
            Some(
                usage
                    .why
                    .as_ref()
                    .map_or(verdict, |why| block(why).in_form(Some(form)))
                    .by_rule(usage.library),
            )
        }),
        How::Derived(held, position) => match spelling.derivation()? {
            Derivation::Word => super::super::readers::is_read(judge, range),
            Derivation::Member => {
                is_template() || uses_in_text(judge, range).iter().any(|it| it.names == "member")
            }
            Derivation::Hook => false,
        }
        .then(|| derived(judge, held, *position)),
        How::Reverse { is_query: false } => is_template()
            .then(|| block("a template may follow the relation by this name").by_rule("template")),
        How::Part | How::Reverse { .. } => {
            let (before, after) = line_around(judge.index, range);
            let is_joined = before.ends_with('_') || after.starts_with('_');
            (is_joined && super::super::templates::is_in_a_tag(judge, range)).then(|| {
                block("a query may make this key of the target's name").by_rule("template")
            })
        }
    }
}

fn in_code(judge: &Judge, spelling: &Spelling, node: NodeId, range: TextRange) -> Option<Verdict> {
    let (index, word) = (judge.index, &*spelling.old);
    let (before, after) = text_around(index, index[node].focus().cover(range), range);
    let is_string = matches!(index[node].kind, Kind::Str { .. } | Kind::Text);
    let is_whole = before.is_empty() && after.is_empty();
    let spots = || {
        judge
            .spots(node)
            .into_iter()
            .filter(|it| stands(it.usage, before, after) && applies(judge, it.usage))
    };
    match (&spelling.how, spelling.derivation()) {
        (How::Published, _) => {
            return spots().find_map(|it| {
                Some(on_terms(judge, &it, word, as_published(judge, it.usage, word)?))
            });
        }
        (How::Derived(held, position), Some(Derivation::Word)) => {
            return (is_string
                && !before.ends_with(is_word_char)
                && !after.starts_with(is_word_char))
            .then(|| derived(judge, held, *position));
        }
        (How::Derived(held, position), Some(Derivation::Hook)) => {
            let class = judge.file.scope(index[node].scope);
            (is_whole
                && index[class.scope].kind == ScopeKind::Class
                && index.definition(class.scope, word) == Some(node))
            .then_some(())?;
            let is_about = || {
                let is_described =
                    judge.names.described(class).iter().any(|(_, it)| !it.subject.is_empty());
                is_described
                    && judge
                        .flow
                        .subjects(class)
                        .any(|it| it.class().is_some_and(|it| judge.is_member_of(it)))
                        .is_seen()
            };
            return (judge.is_member_of(class) || is_about())
                .then(|| derived(judge, held, *position));
        }
        _ => {}
    }
    if let Some(spot) = spots().find(|it| matches!(&*it.usage.names, "member" | "nothing")) {
        let verdict = match () {
            () if spot.usage.names == "nothing" => Verdict::OTHER,
            () if spelling.how == How::Part => judge.member_at(&spot, before),
            () => {
                on_owners(judge, spelling, !spot.is_guess, &|| judge.owners_at(&spot, before, word))
            }
        };
        return Some(on_terms(judge, &spot, word, verdict));
    }
    let is_query = spelling.how == How::Reverse { is_query: true };
    let callees = || {
        index
            .parent(node)
            .map_or_else(Values::unknown, |it| judge.flow.values(judge.here(index.callee(it))))
    };
    let unplaced = || {
        Some(Verdict::unsure(
            Reason::Unresolved,
            format!("this may name the target as `{word}`, on a class that is not known"),
        ))
    };
    match index[node].kind {
        Kind::Attr { value, .. } if is_whole && !is_query => {
            Some(on_owners(judge, spelling, true, &|| judge.flow.values(judge.here(value))))
        }
        Kind::Keyword { .. } if !(is_whole && is_query) => {
            let name = index.name_of(node)?;
            let takes = |it: &Value| matches!(*it, Value::Function(it) | Value::Method(it, ..) if judge.names.for_scope(it).takes_keyword(it.scope, name));
            let known = judge.flow.with_effort(Effort::Flow, callees);
            match known.closed() {
                Ok(all @ [_, ..]) if all.iter().all(takes) => None,
                Ok(all @ [_, ..])
                    if is_whole && all.iter().all(|it| matches!(it, Value::Class(..))) =>
                {
                    Some(on_owners(judge, spelling, false, &callees))
                }
                _ => unplaced(),
            }
        }
        Kind::Attr { .. } if !is_whole => unplaced(),
        _ if is_string && !(is_whole && is_query) => {
            let is_path =
                |text: &str| text.chars().all(|c| is_word_char(c) || "-^=@$?&".contains(c));
            let is_joined = before.ends_with('_') || after.starts_with('_');
            (is_path(before) && is_path(after) && (is_joined || !is_query)).then(unplaced)?
        }
        _ => None,
    }
}

/// The verdict for a derived name as a member of `owners`.
fn on_owners(
    judge: &Judge,
    spelling: &Spelling,
    may_be_unique: bool,
    owners: &dyn Fn() -> Values,
) -> Verdict {
    let (db, names, word) = (judge.db, &judge.names, &*spelling.old);
    let has_it = |class: ScopeRef| match spelling.how {
        _ if !names.owners(class, word).is_empty() => false,
        // A query follows a relation by either of its names.
        How::Reverse { is_query } => names
            .reverse(class, word, is_query)
            .is_some_and(|it| it.is_derived && is_ours(judge, it.link.from)),
        _ => judge.is_member_of(class),
    };
    for effort in [Effort::Local, Effort::Flow, Effort::FlowWithTypes] {
        let values = judge.flow.with_effort(effort, owners);
        let Ok(all) = values.closed() else { continue };
        let answer = |it: &Value| match *it {
            Value::Instance(class, Exactness::This)
                if !has_it(class)
                    && names.owners(class, word).is_empty()
                    && names.described(class).is_empty() =>
            {
                None
            }
            Value::Unresolved(_) | Value::Mock(_) => None,
            _ => Some(it.class().is_some_and(has_it)),
        };
        let answers: Option<Vec<_>> =
            all.iter().filter(|it| **it != Value::None).map(answer).collect();
        match answers.as_deref() {
            Some([first, rest @ ..]) if rest.iter().all(|it| it == first) => {
                return edit_if(*first);
            }
            Some([_, ..]) => {
                return Verdict::unsure(
                    Reason::Unresolved,
                    format!("`{word}` can reach both the target and something else"),
                );
            }
            _ => break,
        }
    }
    let is_declared = files_with(db, word, Among::Code)
        .iter()
        .any(|&it| !declaring_classes(db, it, word.into()).is_empty());
    let is_alone = match spelling.how {
        How::Reverse { is_query } => {
            !is_query
                && names
                    .reverses(word, false)
                    .iter()
                    .all(|it| it.is_derived && is_ours(judge, it.link.from))
        }
        _ => judge.is_alone_in_workspace(),
    };
    match may_be_unique
        && is_alone
        && !is_declared
        && !judge.subject.strict(db)
        && declared_in_library(db, word.into(), false).is_none()
    {
        true => Verdict::target(Evidence::UniqueName),
        false => Verdict::unsure(
            Reason::Unresolved,
            format!("`{word}` is made of the target's name, and its owner could not be traced"),
        ),
    }
}
