//! The name in a string or a keyword, which blocks unless it is proved to end where
//! it cannot meet the target.

use ruff_text_size::TextRange;

use super::fate::{Fate, follow, sinks_of, trace_name};
use super::reach::definitions;
use super::standing::{Standing, ends_with_holder, is_code, is_field};
use super::{Channel, callables, exposed_to, printed};
use crate::db::Db;
use crate::facts::{Operation, operations, text_around, whole_string};
use crate::family::Subject;
use crate::flow::{Effort, Sink, TextSink, Truth, Unknown, trace_keys, trace_text};
use crate::index::{Ctx, NodeId};
use crate::judge::{Judge, Verdict};
use crate::models::standard::BAGS;
use crate::names::NodeRef;
use crate::scan::{Among, files_with};
use crate::workspace::paths;

pub(super) fn through(
    judge: &Judge,
    channel: Channel,
    counts: fn(Truth) -> bool,
) -> Option<Verdict> {
    exposed_to(judge, channel).filter(|it| counts(it.truth)).map(|it| channel.block(&it))
}

/// The block for a spelling that is a name by itself, if any channel is open to it.
fn as_name(judge: &Judge, fate: &Fate) -> Option<Verdict> {
    let lost = [Channel::Lookup, Channel::Unpacking].into_iter().filter(|_| fate.is_lost);
    let compared = [Channel::Listing, Channel::OwnName]
        .into_iter()
        .filter(|_| fate.is_lost || fate.is_compared);
    lost.chain(compared).find_map(|channel| through(judge, channel, Truth::is_possible))
}

/// The verdict for `word` in the string `node`, which no convention has explained.
pub(crate) fn in_string(judge: &Judge, node: NodeId, word: TextRange) -> Option<Verdict> {
    let (index, content) = (judge.index, judge.index[node].focus());
    let (before, after) = text_around(index, content, word);
    // The `n` of `\n` is no word.
    if (before.len() - before.trim_end_matches('\\').len()) % 2 == 1 && judge.name.len() == 1 {
        return None;
    }
    let whole = whole_string(index, node);
    let is_path = |text: &str| text.len() < 200 && !text.contains(' ');
    let standing = match Standing::of(before, after) {
        Standing::Name
            if whole != node && !is_path(&index.text(index[whole].range).replace(" + ", "")) =>
        {
            Standing::Token
        }
        // The `pdf` of `"report.pdf"` is no module.
        Standing::Name
            if judge.family.is_global
                && judge.family.classes.is_empty()
                && before
                    .strip_suffix('.')
                    .is_some_and(|it| !it.is_empty() && !ends_with_holder(judge, it)) =>
        {
            Standing::Token
        }
        // A path that starts at a module or a variable has been looked up as such.
        Standing::Name
            if !after.is_empty() && judge.family.classes.is_empty() && !judge.takes_keywords() =>
        {
            Standing::Token
        }
        standing => standing,
    };
    let sinks =
        sinks_of(judge, standing == Standing::Name, || trace_name(judge, judge.here(whole)));
    let fate = match follow(judge, &sinks, standing, (before, after)) {
        Ok(fate) => fate,
        Err(verdict) => return Some(verdict),
    };
    let is_expected =
        fate.is_compared || (fate.is_lost && paths::is_test(judge.file.path(judge.db)));
    let is_name = standing == Standing::Name || fate.is_split;
    let method = index.enclosing_function(index[node].scope).and_then(|it| index.scope_name(it));
    let is_shown = matches!(method, Some("__repr__" | "__str__"));
    let is_filled_here = || {
        let call = index.parent(node).and_then(|method| index.call_of(method));
        call.is_some_and(|call| index.keyword(call, judge.name).is_some())
    };
    None.or_else(|| is_name.then(|| as_name(judge, &fate))?)
        .or_else(|| {
            (standing == Standing::Token && fate.is_lost).then(|| as_data(judge, Truth::is_seen))?
        })
        .or_else(|| {
            (is_field(before, after) && !is_filled_here())
                .then(|| through(judge, Channel::Listing, Truth::is_seen))?
        })
        .or_else(|| {
            let with_earlier_parts = text_around(index, index[whole].range, word).0;
            let leads = [before, with_earlier_parts];
            (fate.is_lost && !is_shown && leads.iter().any(|it| is_code(judge, it, after)))
                .then(|| through(judge, Channel::Code, Truth::is_possible))?
        })
        .or_else(|| is_expected.then(|| as_output(judge, word, before, after))?)
        .or_else(|| printed::is_in_checked_repr(judge, node, before, after))
        .or_else(|| (is_name && sinks.is_empty()).then(|| in_own_message(judge, node))?)
}

/// Whether the string `node` may be handed to a library, or go where it cannot be followed.
pub(crate) fn goes_out_of_sight(judge: &Judge, node: NodeId) -> bool {
    let whole = judge.here(whole_string(judge.index, node));
    let sinks = sinks_of(judge, true, || trace_name(judge, whole));
    follow(judge, &sinks, Standing::Name, ("", "")).map_or(true, |it| it.is_lost || it.is_compared)
}

/// A function that gives its own name for a message, which a test may build from a key.
///
/// ```python
/// def defer(self): self.refuse("defer")
/// for name in ("defer", "only"): assert name in error_of(getattr(query, name))
/// ```
fn in_own_message(judge: &Judge, string: NodeId) -> Option<Verdict> {
    let (db, index) = (judge.db, judge.index);
    let function = judge.file.scope(index.enclosing_function(index[string].scope)?);
    (index.call_taking(string).is_some() && definitions(judge).contains(&function)).then_some(())?;
    let tests =
        files_with(db, judge.name, Among::Code).iter().filter(|it| paths::is_test(it.path(db)));
    let key = tests.copied().find_map(|file| {
        let there = &Judge::new(db, judge.subject, file);
        let is_key = |&it: &NodeId| {
            let sinks = there.flow.with_effort(Effort::File(file), || {
                trace_text(&there.flow, there.here(it), judge.name)
            });
            sinks
                .iter()
                .any(|it| matches!(it, TextSink::Named(_) | TextSink::Lost(Unknown::Limit(_))))
        };
        let mut listed = there.index.strings_equal_to(judge.name).into_iter();
        listed
            .find(|it| there.index.call_taking(*it).is_none() && is_key(it))
            .map(|it| file.node(it))
    })?;
    let why =
        format!("the target shows its own name, and {} may expect that", judge.names.place(key));
    Some(Verdict::dynamic(why).by_rule(Channel::OwnName.rule()))
}

/// The block for a spelling that must be parsed out of other text before it is a name.
pub(super) fn as_data(judge: &Judge, counts: fn(Truth) -> bool) -> Option<Verdict> {
    [Channel::Lookup, Channel::Unpacking]
        .into_iter()
        .find_map(|channel| through(judge, channel, counts))
}

/// The block for a spelling in text that the program is expected to produce.
pub(super) fn as_output(
    judge: &Judge,
    word: TextRange,
    before: &str,
    after: &str,
) -> Option<Verdict> {
    printed::by_python(judge, word, before, after, false)
        .or_else(|| through(judge, Channel::OwnName, Truth::is_possible))
        .or_else(|| through(judge, Channel::Listing, Truth::is_seen))
}

/// The verdict for the keyword `node`, which fills no parameter of the family. `**kwargs` makes a
/// string of it.
pub(crate) fn in_keyword(judge: &Judge, node: NodeId) -> Option<Verdict> {
    let call = judge.here(judge.index.parent(node)?);
    let is_key =
        matches!(judge.index.callee_name(call.node), Some("dict" | "OrderedDict" | "update"));
    if !judge.family.is_attribute() && !is_key {
        return None;
    }
    let mut sinks = sinks_of(judge, is_key, || trace_keys(&judge.flow, call, judge.name));
    sinks.retain(|sink| {
        is_key && *sink != TextSink::Keyword(call) || !matches!(sink, TextSink::Keyword(_))
    });
    let is_bag = |sink: &TextSink| {
        let TextSink::Library(call) = sink else { return false };
        judge.names.for_node(*call).callee_name(call.node).is_some_and(|it| BAGS.contains(&it))
            && may_stand_in(judge, *call)
    };
    if sinks.iter().any(is_bag) {
        return Some(
            Verdict::dynamic(
                "this namespace may reach code that reads the target, and stand in for its class",
            )
            .by_rule("attribute_string"),
        );
    }
    // `vars(owner).update(name=...)` has no string, and is its own key.
    let updates = operations(judge.db, judge.file).iter().filter(|it| it.key == Some(call.node));
    sinks.extend(updates.map(|it| TextSink::Named(judge.here(it.at))));
    match follow(judge, &sinks, Standing::Name, ("", "")) {
        Err(verdict) => Some(verdict),
        Ok(fate) if is_key => as_name(judge, &fate),
        // Nearly every callee that is unknown has a parameter of that name.
        Ok(fate) => fate.is_lost.then(|| through(judge, Channel::Lookup, Truth::is_seen))?,
    }
}

/// Whether the object that `made` makes may reach a site that is judged to be the target.
fn may_stand_in(judge: &Judge, made: NodeRef) -> bool {
    let reads_target = |sink: Sink| match sink {
        Sink::Attribute(at) if judge.names.for_node(at).name_of(at.node) == Some(judge.name) => {
            let receiver = judge.names.for_node(at).receiver(at.node);
            receiver.is_some_and(|it| judge.attribute_site(at.file.node(it), Ctx::Load).is_target())
        }
        Sink::Lost(_) => true,
        _ => false,
    };
    !judge.family.classes.is_empty()
        && judge
            .flow
            .with_effort(Effort::Flow, || judge.flow.trace(made))
            .into_iter()
            .any(reads_target)
}

/// Blocks on a mapping of unknown keys that is unpacked into the target, while a string spells
/// the name and may have become one of them.
pub(super) fn at_unpacking(judge: &Judge, operation: &Operation) -> Option<Verdict> {
    #[salsa::tracked(returns(copy))]
    fn is_spelled_as_key<'db>(db: &'db dyn Db, subject: Subject<'db>) -> bool {
        files_with(db, subject.name(db), Among::Code).iter().any(|&file| {
            let judge = &Judge::new(db, subject, file);
            let blocks = |node: NodeId| {
                judge.checked(|| in_string(judge, node, judge.index[node].focus())).is_some()
            };
            judge.index.strings_equal_to(judge.name).into_iter().any(blocks)
        })
    }
    let is_into_target = judge.takes_keywords()
        && callables(judge.db, judge.subject).unpacked.contains(&judge.here(operation.at));
    (is_into_target
        && !judge.has_members_as_keys(operation.at)
        && is_spelled_as_key(judge.db, judge.subject))
    .then(|| {
        Verdict::dynamic(format!(
            "this mapping's keys are not known, and a string elsewhere spells `{}`",
            judge.name
        ))
        .by_rule(Channel::Unpacking.rule())
    })
}
