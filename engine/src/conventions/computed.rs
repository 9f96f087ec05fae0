//! Names that are computed at run time, which no search for the name can find.

use ruff_python_ast::name::Name;
use rustc_hash::FxHashSet;

use super::computed_imports::{self, IMPORTERS};
use super::lookups::{ACCESSORS, Lookup, files_with_any, lookups};
use super::shapes::{self, Shape};
use super::{Convention, Definition, Findings, Literal, block};
use crate::db::{Db, File, Place};
use crate::index::{Ctx, Kind, NodeId, ScopeId};
use crate::report::WarningCode;
use crate::resolve::{
    Effort, Judge, NodeRef, Resolver, ScopeRef, Subject, Symbol, Value, Verdict, family,
};
use crate::scan::{Among, files_with};
use crate::workspace::{Module, source};

pub(super) struct Computed;

/// The words without which a file cannot compute the name of a module, or of anything else.
pub(crate) fn triggers(is_module: bool) -> &'static [&'static str] {
    if is_module { IMPORTERS } else { ACCESSORS }
}

/// The files that may compute the subject's name without spelling it.
#[salsa::tracked]
pub(crate) fn files_that_may_compute<'db>(db: &'db dyn Db, subject: Subject<'db>) -> Vec<File> {
    let (family, name) = (family(db, subject), subject.name(db));
    if family.modules().next().is_some() {
        return files_with_any(db, IMPORTERS);
    }
    if !family.functions.is_empty() {
        return crate::resolve::exposure(db, subject)
            .unpacked
            .iter()
            .map(|mapping| mapping.file)
            .collect();
    }
    let mut files = if family.is_attribute() { files_with_any(db, ACCESSORS) } else { Vec::new() };
    db.warm(&files, |db, file| {
        has_fragment(db, *file, name.clone());
    });
    files.retain(|file| has_fragment(db, *file, name.clone()));
    files
}

/// Whether a string in `file` can end with a start of `name`, or start with an end of it.
#[salsa::tracked(returns(copy))]
fn has_fragment(db: &dyn Db, file: File, name: Name) -> bool {
    let (text, name) = (source(db, file).text.as_bytes(), name.as_bytes());
    memchr::memchr2_iter(b'"', b'\'', text).any(|quote| {
        let (before, after) = (&text[..quote], &text[quote + 1..]);
        let head = after.iter().zip(name).take_while(|(a, b)| a == b).count();
        let tail = before.iter().rev().zip(name.iter().rev()).take_while(|(a, b)| a == b).count();
        let rest = &before[..before.len() - tail];
        let starts = (1..name.len()).contains(&head)
            && after.get(head).is_some_and(|next| b"{%".contains(next) || *next == text[quote]);
        starts
            || ((1..name.len()).contains(&tail)
                && (rest.ends_with(b"%s")
                    || rest
                        .last()
                        .is_some_and(|last| b"}%".contains(last) || *last == text[quote])))
    })
}

/// A lookup whose key has no constant part.
#[derive(Clone, PartialEq, Eq)]
struct Blind {
    place: String,
    /// The literals that spell the name and are known to reach the key.
    literals: Vec<NodeRef>,
    /// Whether the key may also be other strings, and the receiver is the target's owner.
    takes_any: bool,
    takes_upper_case: bool,
    /// Its file, if it serves the `__getattr__` of that module, which takes the names of a table
    /// there.
    exports_from: Option<File>,
}

/// Past this many files with a lookup, only those near the target are analysed.
const MAX_FILES_ANALYSED: usize = 120;

#[salsa::tracked]
fn blind_lookups<'db>(db: &'db dyn Db, subject: Subject<'db>) -> Vec<Blind> {
    let mut files = files_with_any(db, ACCESSORS);
    if files.len() > MAX_FILES_ANALYSED {
        // Evidence that the receiver is the owner needs the name, or the owner's, in the file.
        let (family, resolver) = (family(db, subject), Resolver::new(db, subject.former(db)));
        let classes: Vec<_> = family
            .classes
            .iter()
            .flat_map(|&class| resolver.ancestry(class).order.clone())
            .filter(|class| resolver.is_ours(class.file))
            .collect();
        let owners = classes.iter().filter_map(|&class| resolver.of(class).scope_name(class.scope));
        let modules = family
            .scopes()
            .filter(|scope| scope.scope == ScopeId::MODULE)
            .map(|scope| crate::workspace::paths::name(Module(scope.file).stem(db)));
        let words: FxHashSet<&str> =
            owners.chain(modules).chain([subject.name(db).as_str()]).collect();
        files.retain(|&file| {
            let text = &source(db, file).text;
            words.iter().any(|word| crate::scan::occurrences(text, word).next().is_some())
        });
    }
    db.warm(&files, |db, file| {
        blind_lookups_in(db, subject, *file);
    });
    files.iter().flat_map(|&file| blind_lookups_in(db, subject, file)).cloned().collect()
}

#[salsa::tracked]
fn blind_lookups_in<'db>(db: &'db dyn Db, subject: Subject<'db>, file: File) -> Vec<Blind> {
    let judge = &Judge::new(db, subject, file);
    let blind = |lookup: Lookup| {
        let mut shapes = shapes::of(judge, lookup.key);
        shapes.retain(|shape| {
            !shape.is_composed() && !shape.is_reflected() && shape.can_spell(judge.name)
        });
        shapes.first()?;
        let keys = judge.with_effort(judge.speculative_effort(), || judge.eval(lookup.key));
        let spelled = |key: &Value| {
            if let Value::Literal(string) = key {
                Some(*string)
                    .filter(|string| judge.at(*string).string(string.node) == Some(judge.name))
            } else {
                None
            }
        };
        let may_be_owner = || {
            lookup.receiver.map_or_else(
                || lookup.is_on_owner(judge),
                |receiver| judge.attribute_site(receiver, Ctx::Load).may_be_target(),
            )
        };
        let literals = Some(keys.known.iter().filter_map(spelled).collect::<Vec<_>>())
            .filter(|literals| !literals.is_empty() && may_be_owner())
            .unwrap_or_default();
        let takes_any = (keys.open || keys.known.contains(&Value::Scalar))
            && lookup.is_on_owner(judge)
            && !lookup.only_imports_target(judge);
        let exports_from = lookup.is_lazy_export(judge).then_some(file);
        (takes_any || exports_from.is_some() || !literals.is_empty()).then(|| Blind {
            place: lookup.place(judge),
            literals,
            takes_any,
            exports_from,
            takes_upper_case: takes_any && shapes.iter().any(Shape::is_upper_case),
        })
    };
    lookups(judge.index, file).into_iter().filter_map(blind).collect()
}

/// Whether a lookup on its owner may fetch a function that takes the target, by any name.
#[salsa::tracked(returns(copy))]
pub(super) fn is_dispatched_to<'db>(db: &'db dyn Db, subject: Subject<'db>) -> bool {
    let resolver = Resolver::new(db, subject.former(db));
    let is_fetched = |function: &ScopeRef| {
        let index = resolver.of(*function);
        let Some(name) = index.scope_name(function.scope) else { return false };
        let owner = vec![Symbol::In(function.file.scope(index.owner(function.scope)))];
        let callee = Subject::new(db, Name::new(name), owner, subject.former(db).clone(), false);
        !name.starts_with('_')
            && family(db, callee).is_attribute()
            && blind_lookups(db, callee).iter().any(|lookup| lookup.takes_any)
    };
    resolver.speculative_effort() == Effort::Flow
        && family(db, subject).functions.iter().take(8).any(is_fetched)
}

/// Whether `name` comes straight after the module or class that has the target, in a call of a
/// library, as for a spy or a wrapper.
fn follows_owner(judge: &Judge, name: NodeId) -> bool {
    let index = judge.index;
    let Some(call) = index.call_taking(name) else { return false };
    let Some(&[owner, _]) = index.arguments(call).windows(2).find(|pair| pair[1] == name) else {
        return false;
    };
    let owners = judge.eval(judge.here(owner));
    owners.known.iter().all(|owner| matches!(owner, Value::Module(_) | Value::Class(..)))
        && judge.is_owned_by(&owners)
        && !judge
            .eval(judge.here(index.callee(call)))
            .known
            .iter()
            .filter_map(Value::definition)
            .any(|callee| judge.is_ours(callee.file))
}

/// Whether the target's own class passes `name` to one of its methods, which may keep it.
fn is_passed_by_owner(judge: &Judge, name: NodeId) -> bool {
    let index = judge.index;
    let class = index
        .call_taking(name)
        .and_then(|call| index.class_of_receiver(index.receiver(index.callee(call))?));
    class.is_some_and(|class| judge.is_member_of(judge.file.scope(class)))
}

impl Convention for Computed {
    fn rule(&self) -> &'static str {
        "computed_name"
    }

    /// The name in a table, from which a lookup may take its key.
    fn string(&self, judge: &Judge, site: &Literal) -> Option<Verdict> {
        let index = judge.index;
        if !(site.is_whole() || site.is_word_list()) || !judge.family.is_attribute() {
            return None;
        }
        if follows_owner(judge, site.node) {
            return Some(block("a library is given the target's owner together with this name"));
        }
        let is_in_table = site.is_word_list()
            || index.parent(site.node).is_some_and(|parent| {
                matches!(index[parent].kind, Kind::Sequence(..) | Kind::Pair { .. })
            });
        let is_handed_on = is_passed_by_owner(judge, site.node);
        let lookup = blind_lookups(judge.db, judge.subject).iter().find(|lookup| {
            lookup.literals.contains(&judge.here(site.node))
                || (is_handed_on && lookup.takes_any)
                || (is_in_table && (lookup.takes_any || lookup.exports_from == Some(judge.file)))
        })?;
        Some(block(format!(
            "the lookup at {} may take this string as the name of an attribute",
            lookup.place
        )))
    }

    fn contract(&self, judge: &Judge, definition: &Definition) -> Option<String> {
        let name = judge.family.is_attribute().then_some(judge.name)?;
        // An installed base may find its subclasses' methods by a prefix.
        let ancestry =
            definition.class(judge).map(|class| judge.ancestry(class)).unwrap_or_default();
        for &base in
            ancestry.order.iter().filter(|base| base.file.place(judge.db) == Place::Installed)
        {
            let index = judge.index(base.file);
            let on_self = |lookup: &Lookup| {
                lookup.receiver.is_some_and(|receiver| {
                    index.class_of_receiver(receiver.node) == Some(base.scope)
                })
            };
            if lookups(index, base.file).into_iter().filter(on_self).any(|lookup| {
                shapes::of(judge, lookup.key)
                    .iter()
                    .any(|shape| shape.has_text() && shape.is_composed() && shape.can_spell(name))
            }) {
                return Some(format!(
                    "`{}` finds this member by a computed name",
                    judge.title(base)
                ));
            }
        }
        // A function that nothing mentions is there for a lookup that spells no name at all.
        let is_upper_case = !name.contains(char::is_lowercase) && definition.class(judge).is_some();
        let is_read = |file: &File| {
            let index = judge.index(*file);
            let reads = |node: NodeId| {
                matches!(
                    index[node].kind,
                    Kind::Attr { ctx: Ctx::Load, .. } | Kind::ImportMember { .. }
                ) || (judge.family.is_global
                    && matches!(index[node].kind, Kind::Name { ctx: Ctx::Load, .. }))
            };
            let there = Judge::new(judge.db, judge.subject, *file);
            let mut reads = index.nodes_named(name).into_iter().filter(|&node| reads(node));
            reads.any(|node| there.identifier(node).may_be_target())
        };
        let is_callable = definition.defined.is_some()
            || definition.value.is_some_and(|value| {
                matches!(judge.index[value].kind, Kind::Name { .. } | Kind::Lambda(_))
            });
        let is_unused = is_callable
            && !name.starts_with('_')
            && !files_with(judge.db, name, Among::Code).iter().any(is_read);
        let mut lookups =
            (is_unused || is_upper_case).then(|| blind_lookups(judge.db, judge.subject))?.iter();
        let lookup =
            lookups.find(|lookup| lookup.takes_upper_case || (lookup.takes_any && is_unused))?;
        Some(format!(
            "the lookup at {} computes the whole name of what it finds here, and can spell \
             `{name}`",
            lookup.place
        ))
    }

    fn unspelled(&self, judge: &Judge, findings: &mut Findings) {
        let (index, name) = (judge.index, judge.name);
        for lookup in lookups(index, judge.file).into_iter().filter(|_| judge.family.is_attribute())
        {
            let range = index[lookup.key.node].range;
            let mut shapes = shapes::of(judge, lookup.key);
            shapes.retain(|shape| {
                // A name that is read from the program follows a rename. One built on it does not.
                (!shape.is_reflected() || shape.has_text())
                    && shape.can_spell(name)
                    && (shape.is_composed() || shape.constant().is_none())
            });
            let has_text = shapes.iter().any(Shape::has_text);
            if has_text && lookup.is_on_owner(judge) {
                findings.sites.push((
                    range,
                    block(format!(
                        "this computed name can spell `{name}`, and is looked up on the target's \
                         owner"
                    ))
                    .in_form(None),
                ));
            } else if (has_text && lookup.receivers(judge, judge.speculative_effort()).open)
                || (!shapes.is_empty()
                    && judge.is_owned_by(&lookup.receivers(judge, Effort::Local)))
            {
                findings.warnings.push((
                    range,
                    WarningCode::ComputedName,
                    format!("this computed name could be `{name}`"),
                ));
            }
        }
        judge.family.modules().for_each(|module| computed_imports::find(judge, module, findings));
    }
}
