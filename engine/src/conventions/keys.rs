//! Keys of mappings that are unpacked into the renamed parameter or field.

use ruff_text_size::TextRange;

use super::computed::is_dispatched_to;
use super::{Convention, Findings, Literal, block, line_around};
use crate::db::Db;
use crate::index::{Index, Kind, NodeId, Op, Parent};
use crate::resolve::{Effort, Judge, Sink, Subject, Value, Verdict, exposure, unpacks_unseen};
use crate::scan::{Among, files_with, occurrences};
use crate::workspace::paths;

pub(super) struct Keys;

/// The mapping in which `key` is written, read, set or looked for.
pub(super) fn mapping_with_key(index: &Index, key: NodeId) -> Option<NodeId> {
    let parent = index.parent(key)?;
    match index[parent].kind {
        Kind::Pair { key: written, .. } if written == key => index.parent(parent),
        Kind::Subscript { value, index: written, .. } if written == key => Some(value),
        Kind::Binary { op: Op::Contains, left, right } if left == key => Some(right),
        Kind::Call { func, .. }
            if index.positional(parent, 0) == Some(key)
                && matches!(index.name_of(func), Some("get" | "pop" | "setdefault")) =>
        {
            index.receiver(func)
        }
        _ => None,
    }
}

/// Whether a name with this text around it in a string can become a key: it is the whole string,
/// a key of serialised data, or a named group of a regular expression.
fn could_be_key(before: &str, after: &str) -> bool {
    let is_quoted_key = before.ends_with(['"', '\''])
        && after.trim_start_matches(['\\', '"', '\'']).starts_with(':');
    (before.is_empty() && after.is_empty()) || is_quoted_key || before.ends_with("(?P<")
}

fn is_called_with_unknown_keys(judge: &Judge) -> bool {
    !exposure(judge.db, judge.subject).unpacked.is_empty()
        || unpacks_unseen(judge.db, judge.subject, judge.file)
}

/// Whether the target's function stands in the display `mapping`, or beside it in a tuple, for
/// whoever reads them to call the one with the other.
fn travels_with_function(judge: &Judge, mapping: NodeId) -> bool {
    let index = judge.index;
    let Kind::Dict(items) = index[mapping].kind else { return false };
    let inside = index[items].iter().filter_map(|&item| match index[item].kind {
        Kind::Pair { value, .. } => Some(value),
        _ => None,
    });
    let beside = match index[index.or_its_sequence(mapping)].kind {
        Kind::Sequence(_, items) => &index[items],
        _ => &[],
    };
    inside
        .chain(beside.iter().copied())
        .filter(|&node| matches!(index[node].kind, Kind::Name { .. } | Kind::Attr { .. }))
        .any(|node| judge.calling_fills_target(judge.here(node), &judge.eval(judge.here(node))))
}

/// The verdict for `key`, if `mapping` is the `**kwargs` of a function that gets the keyword in the
/// target's place.
fn key_of_kwargs(judge: &Judge, mapping: NodeId, key: NodeId) -> Option<Verdict> {
    let values = judge.eval(judge.here(mapping));
    let (&[Value::Kwargs(function)], false) = (&values.known[..], values.open) else { return None };
    if judge.implements_overload(function)
        || judge.reads_forwarded_keyword(function, judge.here(key))
    {
        return Some(super::edit());
    }
    judge.stands_in_for_method(function).then(|| {
        block("this method can be called in place of the target's, and reads the keyword as a key")
    })
}

/// Blocks if the mapping that `mapping` holds, from wherever it is made, may reach the target.
fn key_of(judge: &Judge, mapping: NodeId) -> Option<Verdict> {
    let index = judge.index;
    let reaches = judge.with_effort(Effort::Flow, || {
        let (values, mut sinks) =
            (judge.eval(judge.here(mapping)), judge.trace(judge.here(mapping)));
        for value in &values.known {
            match *value {
                Value::Literal(display) => sinks.extend(judge.trace(display)),
                Value::Kwargs(function) => {
                    sinks.extend(judge.uses_of_kwargs(function).unwrap_or_default())
                }
                _ => {}
            }
        }
        if let Kind::Name { name, .. } = index[mapping].kind {
            sinks.extend(
                judge.trace_all(
                    judge
                        .reads(
                            judge.file.scope(index.lookup(index[mapping].scope, name)),
                            &index[name],
                        )
                        .unwrap_or_default(),
                ),
            );
        }
        let is_lost = values.open
            || values.known.iter().any(|value| matches!(value, Value::Collection(..)))
            || sinks.iter().any(|sink| matches!(sink, Sink::Lost | Sink::Library(_)));
        judge.unpacks_into_target(&sinks)
            || travels_with_function(judge, mapping)
            || (is_lost
                && (is_called_with_unknown_keys(judge)
                    || is_dispatched_to(judge.db, judge.subject)))
    });
    reaches.then(|| judge.unpacked_key())
}

/// Whether some string that is not proved to be something else could be the name as a key.
#[salsa::tracked(returns(copy))]
fn is_spelled_as_key<'db>(db: &'db dyn Db, subject: Subject<'db>) -> bool {
    files_with(db, subject.name(db), Among::Code).iter().any(|&file| {
        let judge = &Judge::new(db, subject, file);
        let index = judge.index;
        let mut strings = index.node_ids().filter(|&node| {
            matches!(index[node].kind, Kind::Str { .. }) && index[node].parent != Parent::Docstring
        });
        strings.any(|node| {
            let content = index[node].focus();
            let mut words =
                occurrences(index.text(content), judge.name).map(|word| word + content.start());
            words.any(|word| {
                matches!(
                    Keys.string(judge, &Literal { node, word, content, index }),
                    Some(Verdict::Unsure(_))
                )
            })
        })
    })
}

impl Convention for Keys {
    fn rule(&self) -> &'static str {
        "unpacked_key"
    }

    fn string(&self, judge: &Judge, site: &Literal) -> Option<Verdict> {
        match mapping_with_key(judge.index, site.node) {
            _ if !judge.takes_keywords() => None,
            Some(mapping) if site.is_whole() => {
                key_of_kwargs(judge, mapping, site.node).or_else(|| key_of(judge, mapping))
            }
            _ => (could_be_key(site.before(), site.after()) && is_called_with_unknown_keys(judge))
                .then(|| judge.unpacked_key()),
        }
    }

    fn keyword(&self, judge: &Judge, node: NodeId) -> Option<Verdict> {
        let index = judge.index;
        let call = index.parent(node).filter(|_| judge.takes_keywords())?;
        match index.callee_name(call)? {
            "dict" | "OrderedDict" => key_of(judge, call),
            "update" => key_of(judge, index.receiver(index.callee(call))?),
            _ => None,
        }
    }

    fn text(&self, judge: &Judge, word: TextRange) -> Option<Verdict> {
        let path = judge.file.path(judge.db);
        let is_tool_settings = path.starts_with('.')
            || matches!(paths::name(path), "pyproject.toml" | "setup.cfg" | "tox.ini");
        let is_data =
            matches!(paths::extension(path), "json" | "yaml" | "yml" | "toml" | "ini" | "cfg")
                && !is_tool_settings;
        let (before, after) = line_around(judge.index, word);
        let is_key = before
            .trim_end_matches(['"', '\''])
            .trim_end()
            .chars()
            .next_back()
            .is_none_or(|c| "{,-".contains(c))
            && after.trim_start_matches(['"', '\'', ' ']).starts_with([':', '=']);
        (is_data && is_key && judge.takes_keywords() && is_called_with_unknown_keys(judge))
            .then(|| judge.unpacked_key())
    }

    /// An object's attributes, unpacked as keywords, tie each attribute to a parameter.
    fn unspelled(&self, judge: &Judge, findings: &mut Findings) {
        let index = judge.index;
        if !judge.takes_keywords() && judge.family.classes.is_empty() {
            return;
        }
        if judge.takes_keywords()
            && index.node_ids().any(|node| matches!(index[node].kind, Kind::DoubleStar(_)))
        {
            let unpacked = exposure(judge.db, judge.subject).unpacked.iter().filter(|mapping| {
                mapping.file == judge.file && is_spelled_as_key(judge.db, judge.subject)
            });
            let why = format!(
                "this mapping's keys are not known, and a string elsewhere spells `{}`",
                judge.name
            );
            findings.sites.extend(
                unpacked.map(|mapping| (index[mapping.node].range, block(&why).in_form(None))),
            );
        }
        for reflection in ["vars", "__dict__", "asdict", "_asdict", "model_dump"]
            .into_iter()
            .flat_map(|name| index.nodes_named(name))
        {
            let mapping = index.call_of(reflection).unwrap_or(reflection);
            let Some(object) = index.positional(mapping, 0).or(index.receiver(reflection)) else {
                continue;
            };
            let breaks = judge.with_effort(judge.speculative_effort(), || {
                let objects = judge.eval(judge.here(object));
                let is_owner = judge.is_owned_by(&objects);
                let may_have_it = (objects.open && judge.family.classes.is_empty())
                    || objects.classes().any(|class| {
                        !judge.owners(class, judge.name).is_empty() || judge.forwards(class)
                    });
                let is_tied = |sink: &Sink| match *sink {
                    Sink::Unpacked(call) => {
                        !matches!(judge.at(call).callee_name(call.node), Some("format" | "dict"))
                            && is_owner
                                != (judge.takes_keywords() && judge.keyword_of(call).is_target())
                    }
                    _ => false,
                };
                may_have_it && judge.trace(judge.here(mapping)).iter().any(is_tied)
            });
            if breaks {
                let why = format!(
                    "these attributes are unpacked as keywords, which ties an attribute `{0}` to \
                     a parameter `{0}`",
                    judge.name
                );
                findings.sites.push((index[mapping].range, block(why).in_form(None)));
            }
        }
    }
}
