//! Keys of mappings that are unpacked into the renamed parameter or field.

use ruff_text_size::TextRange;

use super::{Convention, Findings, Literal, block, line_around};
use crate::index::{Index, Kind, NodeId, Op};
use crate::resolve::{Effort, Judge, Sink, Value, Verdict, exposure};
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

fn is_called_with_unknown_keys(judge: &Judge) -> bool {
    !exposure(judge.db, judge.subject).unpacked.is_empty()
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
        let is_lost =
            values.open || sinks.iter().any(|sink| matches!(sink, Sink::Lost | Sink::Library(_)));
        judge.unpacks_into_target(&sinks) || (is_lost && is_called_with_unknown_keys(judge))
    });
    reaches.then(|| judge.unpacked_key())
}

impl Convention for Keys {
    fn rule(&self) -> &'static str {
        "unpacked_key"
    }

    fn string(&self, judge: &Judge, site: &Literal) -> Option<Verdict> {
        // Serialised data, such as JSON, quotes its keys.
        let is_quoted_key = site.before().ends_with(['"', '\''])
            && site.after().trim_start_matches(['\\', '"', '\'']).starts_with(':');
        match mapping_with_key(judge.index, site.node) {
            _ if !judge.takes_keywords() => None,
            Some(mapping) if site.is_whole() => key_of(judge, mapping),
            _ => ((site.is_whole() || is_quoted_key) && is_called_with_unknown_keys(judge))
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
        for reflection in ["vars", "__dict__", "asdict", "_asdict", "model_dump"]
            .into_iter()
            .flat_map(|name| index.nodes_named(name))
        {
            let mapping = index.call_of(reflection).unwrap_or(reflection);
            let Some(object) = index.positional(mapping, 0).or(index.receiver(reflection)) else {
                continue;
            };
            let breaks = judge.with_effort(Effort::Flow, || {
                let objects = judge.eval(judge.here(object));
                let is_owner = judge.is_owned_by(&objects);
                let may_have_it = (objects.open && judge.family.classes.is_empty()) || objects.classes().any(|class| !judge.owners(class, judge.name).is_empty() || judge.forwards(class));
                let is_tied = |sink: &Sink| matches!(*sink, Sink::Unpacked(call) if !matches!(judge.at(call).callee_name(call.node), Some("format" | "dict")) && is_owner != (judge.takes_keywords() && judge.keyword_of(call).is_target()));
                may_have_it && judge.trace(judge.here(mapping)).iter().any(is_tied)
            });
            if breaks {
                let why = format!(
                    "these attributes are unpacked as keywords, which ties an attribute `{0}` to a parameter `{0}`",
                    judge.name
                );
                findings.sites.push((index[mapping].range, block(why).in_form(None)));
            }
        }
    }
}
