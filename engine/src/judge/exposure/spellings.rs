//! The name in a string, a keyword or a data file, which blocks unless it is proved to end where
//! it cannot meet the target.

use ruff_text_size::TextRange;

use super::reach::{reach, with_least_effort};
use super::{Channel, Exposed, callables, exposed_to, printed};
use crate::db::{Db, File};
use crate::facts::{Operation, Owner, line_around, operations, whole_string};
use crate::family::Subject;
use crate::flow::{Effort, Sink, TextSink, Truth, Unknown, Value, trace_keys, trace_text};
use crate::index::{Ctx, Kind, Node, NodeId, Parent, file_index};
use crate::judge::{Judge, Verdict};
use crate::models::Action;
use crate::models::standard::BAGS;
use crate::names::{NodeRef, ScopeRef};
use crate::scan::{Among, files_with, is_word_char};
use crate::workspace::{Module, paths, source};

/// How the name stands in the text around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    /// Among words, as in `"cannot find total"`.
    Sentence,
    /// Between signs, as in `"total=3&n=1"`. It takes a parser to make a name of it.
    Token,
    /// Alone or in a dotted path, as in `"total"` and `"cart.total"`.
    Name,
}

impl Standing {
    fn of(before: &str, after: &str) -> Self {
        let in_path = |c| is_word_char(c) || c == '.' || c == ':';
        let (before, after) = (before.trim_end_matches(in_path), after.trim_start_matches(in_path));
        let is_beside_word = before.trim_end_matches(' ').ends_with(char::is_alphabetic)
            || after.trim_start_matches(' ').starts_with(char::is_alphabetic);
        match (before, after) {
            ("", "") => Self::Name,
            _ if is_beside_word => Self::Sentence,
            _ => Self::Token,
        }
    }
}

/// Whether the name is a field of a template: `{name}`, `%(name)s` or `$name`.
fn is_field(before: &str, after: &str) -> bool {
    let braces = before.len() - before.trim_end_matches('{').len();
    (braces % 2 == 1 && after.starts_with(['}', '!', ':', '.', '[']))
        || (before.ends_with("%(") && after.starts_with(')'))
        || before.ends_with('$')
}

/// Whether the last word of `text` is a module or package on the way to the target.
fn ends_with_holder(judge: &Judge, text: &str) -> bool {
    let word = text.rsplit(|c| !is_word_char(c)).next();
    let packages = judge.family.modules().map(|it| paths::parent(it.stem(judge.db)));
    let mut holders =
        judge.family.scopes().map(|it| Module(it.file).stem(judge.db)).chain(packages);
    holders.any(|stem| stem.split('/').any(|part| Some(part) == word))
}

/// Whether the name, with this text around it, could be the target in Python code.
fn is_code(judge: &Judge, before: &str, after: &str) -> bool {
    let is_keyword = after.starts_with('=')
        && !after.starts_with("==")
        && before.trim_end().ends_with(['(', ',']);
    let is_called = |it: &ScopeRef| {
        judge.names.title(*it).split('.').any(|name| before.contains(&format!("{name}(")))
    };

    match before.strip_suffix('.') {
        Some(owner) if judge.family.classes.is_empty() => {
            judge.family.is_global && ends_with_holder(judge, owner)
        }
        Some(owner) => {
            owner.is_empty() || owner.ends_with(|c| is_word_char(c) || ")]}".contains(c))
        }
        None if is_keyword => callables(judge.db, judge.subject).all.iter().any(is_called),
        None => {
            judge.family.is_global
                && (after.starts_with('(') || before.trim_start().starts_with("import "))
        }
    }
}

/// Whether `operation` runs its text where the name, with this text around it, is the target.
fn is_in_scope(there: &Judge, operation: &Operation, before: &str, after: &str) -> bool {
    let is_bare = !before.trim_end().ends_with('.');
    (is_bare && there.variable_in(there.index[operation.at].scope).may_be_target())
        || if is_bare {
            after.starts_with('=') && there.takes_keywords()
        } else {
            there.family.is_attribute()
        }
}

/// Where a spelling has been followed to.
#[derive(Default)]
struct Fate {
    /// It goes out of sight.
    is_lost: bool,
    /// It is held against a string that is not known.
    is_compared: bool,
    is_split: bool,
}

fn through(judge: &Judge, channel: Channel, counts: fn(Truth) -> bool) -> Option<Verdict> {
    exposed_to(judge, channel).filter(|it| counts(it.truth)).map(|it| channel.block(&it))
}

/// Where `trace` finds a spelling to go. Evidence that needs no open channel comes from the
/// spelling's own file alone, so that no budget for the rest of the workspace can hide it.
fn sinks_of(judge: &Judge, is_name: bool, trace: impl Fn() -> Vec<TextSink>) -> Vec<TextSink> {
    let mut near = judge.flow.with_effort(Effort::File(judge.file), &trace);
    for sink in &near {
        if let TextSink::Lost(cause) = sink {
            judge.flow.assume_nothing(*cause);
        }
    }
    near.retain(|it| !matches!(it, TextSink::Lost(_)));
    let far =
        judge.flow.with_effort(Effort::Flow, trace).into_iter().filter(|it| !near.contains(it));
    let far: Vec<_> = far
        .filter_map(|sink| match sink {
            TextSink::Named(_) | TextSink::Keyword(_) if is_name => Some(sink),
            TextSink::Compared(_) | TextSink::Lost(_) => Some(sink),
            TextSink::Named(_) | TextSink::Library(_) => Some(TextSink::Lost(Unknown::Untraced)),
            TextSink::Keyword(_) | TextSink::Split(_) => None,
        })
        .collect();
    [near, far].concat()
}

/// Follows `sinks`. `Err` is the block for one at which the spelling is seen to meet the target.
fn follow(
    judge: &Judge,
    sinks: &[TextSink],
    standing: Standing,
    (before, after): (&str, &str),
) -> Result<Fate, Verdict> {
    // Text that is cut up elsewhere is being shown or parsed, and is no list of names.
    let is_split =
        sinks.iter().any(|it| matches!(it, TextSink::Split(at) if at.file == judge.file));
    let mut fate = Fate { is_split, ..Fate::default() };
    let is_name = standing == Standing::Name || fate.is_split;
    let block =
        |channel: Channel, at, truth| Err(channel.block(&Exposed::at(&judge.names, at, truth)));
    for &sink in sinks {
        match sink {
            TextSink::Named(at) => {
                let there = &Judge::new(judge.db, judge.subject, at.file);
                for operation in operations(judge.db, at.file).iter().filter(|it| it.at == at.node)
                {
                    let meets = || match operation.action {
                        Action::Evaluate => is_in_scope(there, operation, before, after).into(),
                        Action::Import => {
                            (is_name && judge.family.modules().next().is_some()).into()
                        }
                        // Whatever stands around the name may be cut off on the way.
                        _ if operation.key.is_some() => reach(there, operation),
                        _ => Truth::No,
                    };
                    let truth = there.flow.checked_truth(meets);
                    if truth.is_possible() {
                        return block(
                            if operation.action == Action::Evaluate {
                                Channel::Code
                            } else {
                                Channel::Lookup
                            },
                            at,
                            truth,
                        );
                    }

                    if is_name
                        && operation.action == Action::Set
                        && sets_on_stand_in(judge, there, operation)
                    {
                        return block(Channel::Lookup, at, Truth::Yes);
                    }
                }
            }
            TextSink::Keyword(call)
                if is_name && judge.takes_keywords() && judge.keyword_of(call).may_be_target() =>
            {
                return block(Channel::Unpacking, call, Truth::Yes);
            }
            TextSink::Library(call) if is_name && is_beside_owner(judge, call) => {
                return Err(Verdict::dynamic(
                    "a library is given this name together with the target's owner",
                )
                .by_rule("library"));
            }
            TextSink::Compared(other) => fate.is_compared |= !is_written_out(judge, other),
            TextSink::Lost(Unknown::Limit(_)) => (fate.is_lost, fate.is_compared) = (true, true),
            TextSink::Library(_) | TextSink::Lost(_) => fate.is_lost = true,
            TextSink::Keyword(_) | TextSink::Split(_) => {}
        }
    }
    Ok(fate)
}

/// Whether `operation` sets the name on an object that has whatever it is given, and so may pass
/// for the target's owner.
///
/// ```python
/// class Bag:
///     def __init__(self, **values): self.__dict__.update(values)
/// ```
fn sets_on_stand_in(judge: &Judge, there: &Judge, operation: &Operation) -> bool {
    let Owner::Object(object) = operation.owner else { return false };
    let class = there.index.class_of_receiver(object).map(|it| there.file.scope(it));
    !judge.family.classes.is_empty()
        && class.is_some_and(|class| judge.names.owners(class, judge.name).is_empty())
}

/// Whether the library's `call` also has the target's owner, as its receiver or as an argument.
fn is_beside_owner(judge: &Judge, call: NodeRef) -> bool {
    let index = judge.names.for_node(call);
    let callee = index.callee(call.node);
    let is_owner = |node: NodeId| {
        let values = judge
            .flow
            .with_effort(Effort::File(call.file), || judge.flow.eval(call.file.node(node)));
        let fills = || {
            judge.takes_keywords()
                && judge.calling_fills_target(call.file.node(callee), values.clone())
        };
        values.any(|it| judge.has_member(it)).is_seen() || fills()
    };
    // The `self` of a test that calls `self.subTest(name)` is not handed over for its members.
    let receiver = index.receiver(callee).filter(|&it| {
        index.class_of_receiver(it).is_none() || !paths::is_test(call.file.path(judge.db))
    });
    let mut pending: Vec<_> =
        index.arguments(call.node).iter().copied().chain(receiver).chain([callee]).collect();
    while let Some(node) = pending.pop().filter(|_| callee != call.node) {
        match index[node].kind {
            Kind::Sequence(_, items) | Kind::Dict(items) => pending.extend(&index[items]),
            Kind::Pair { value, .. } | Kind::Keyword { value, .. } => pending.push(value),
            _ if is_owner(node) => return true,
            _ => {}
        }
    }
    false
}

/// Whether `other` can only be, or hold, strings that the source spells and the rename leaves.
fn is_written_out(judge: &Judge, other: NodeRef) -> bool {
    let may_change = |value: &Value| match *value {
        Value::Literal(at) if judge.flow.container(value).is_none() => {
            let index = judge.names.for_node(at);
            index.exports.as_ref().is_some_and(|it| it.entries.contains(&at.node))
                || index
                    .fields(index[at.node].scope, judge.name)
                    .iter()
                    .any(|it| it.store.target == at.node)
        }
        _ => *value != Value::None,
    };
    let may_hold_a_name = |value: &Value| match judge.flow.container(value) {
        Some(_) => judge.flow.elements(&value.clone().into()).any(may_change),
        None => may_change(value).into(),
    };
    with_least_effort(judge, other, |values| values.any(may_hold_a_name)) == Truth::No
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
    let before = index.text(TextRange::new(content.start(), word.start()));
    let after = index.text(TextRange::new(word.end(), content.end()));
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
    let sinks = sinks_of(judge, standing == Standing::Name, || {
        trace_text(&judge.flow, judge.here(whole), judge.name)
    });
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
            (fate.is_lost && !is_shown && is_code(judge, before, after))
                .then(|| through(judge, Channel::Code, Truth::is_possible))?
        })
        .or_else(|| is_expected.then(|| as_output(judge, word, before, after))?)
        .or_else(|| printed::is_in_checked_repr(judge, node, before, after))
}

/// The block for a spelling that must be parsed out of other text before it is a name.
fn as_data(judge: &Judge, counts: fn(Truth) -> bool) -> Option<Verdict> {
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

/// The verdict for `word` in a file that is not Python, which the program may read.
pub(crate) fn in_text(judge: &Judge, word: TextRange) -> Option<Verdict> {
    let (before, after) = line_around(judge.index, word);
    let is_comment = before.trim_start().starts_with(['#', ';']) || before.contains(" # ");
    // A dot file at the top is more often a tool's than the program's.
    let is_dot_file = judge.file.path(judge.db).starts_with('.')
        && paths::parent(judge.file.path(judge.db)).is_empty();
    let is_read = may_be_read(judge.db, judge.file);
    if is_comment || !(is_read || is_dot_file) {
        return None;
    }
    let owner =
        before.strip_suffix('.').map(|it| it.trim_end_matches(|c| is_word_char(c) || c == '.'));
    if is_read
        && !judge.family.classes.is_empty()
        && owner.is_some_and(|it| is_field(it, after) && it.ends_with('{') && !it.ends_with("${"))
    {
        return Some(
            Verdict::dynamic("this may be a format field that reads the attribute")
                .by_rule("template"),
        );
    }
    // As in `name: 1`, `"name",` and `hook = name`.
    let is_cell = before
        .trim_end_matches([' ', '\t', '"', '\'', '-'])
        .chars()
        .next_back()
        .is_none_or(|c| ":=,[{".contains(c))
        && after
            .trim_start_matches([' ', '\t', '"', '\''])
            .chars()
            .next()
            .is_none_or(|c| ":=,]}".contains(c));
    let is_in_tag = ["${", "<%", "{{", "{%"].iter().any(|it| before.contains(it))
        || before.trim_start().starts_with('%');
    None.or_else(|| {
        is_cell.then(|| {
            as_data(judge, if is_read { Truth::is_possible } else { Truth::is_seen })
                .or_else(|| through(judge, Channel::Listing, Truth::is_seen))
        })?
    })
    .or_else(|| {
        (is_read && Standing::of(before, after) > Standing::Sentence)
            .then(|| as_data(judge, Truth::is_seen))?
    })
    .or_else(|| {
        is_field(before, after).then(|| through(judge, Channel::Listing, Truth::is_seen))?
    })
    .or_else(|| {
        (is_in_tag && is_code(judge, before, after))
            .then(|| through(judge, Channel::Code, Truth::is_possible))?
    })
}

/// Whether the program may read `file`. One that is for people or tools counts if code names it.
#[salsa::tracked(returns(copy))]
pub(super) fn may_be_read(db: &dyn Db, file: File) -> bool {
    let (path, source) = (file.path(db), source(db, file));
    let name = paths::name(path);
    // `index.html` alone is the name of too many files.
    let is_its_path = |text: &str| {
        let text = text.trim_start_matches("./").trim_start_matches("../");
        **path == *text || (text.contains('/') && path.ends_with(text))
    };
    let names_it = |user: &File| {
        let index = file_index(db, *user);
        let is_path = |it: Node| {
            matches!(it.kind, Kind::Str { .. })
                && it.parent != Parent::Docstring
                && is_its_path(index.text(it.focus()))
        };
        !paths::is_packaging(user.path(db)) && index.nodes().any(|(_, it)| is_path(it))
    };
    name != "renym.toml"
        && !(paths::extension(path) == "toml" && crate::pack::is_pack(&source.text))
        && (!paths::is_for_people_or_tools(path)
            || files_with(db, name, Among::Code).iter().any(names_it))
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
    (is_into_target && is_spelled_as_key(judge.db, judge.subject)).then(|| {
        Verdict::dynamic(format!(
            "this mapping's keys are not known, and a string elsewhere spells `{}`",
            judge.name
        ))
        .by_rule(Channel::Unpacking.rule())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_a_name_from_a_token_and_from_a_word_of_a_sentence() {
        let standing = |text: &str| {
            text.split_once("total").map(|(before, after)| Standing::of(before, after)).unwrap()
        };
        for (wanted, texts) in [
            (Standing::Name, &["total", "cart.total", "shop:total.x"][..]),
            (Standing::Token, &["total=3", "{\"total\": 1}", "a, total", "(?P<total>.)"]),
            (Standing::Sentence, &["the total", "total is wrong", "no cart.total here"]),
        ] {
            texts.iter().for_each(|text| assert_eq!(standing(text), wanted, "{text}"));
        }
    }

    #[test]
    fn an_escaped_brace_opens_no_field() {
        assert!(is_field("a {", "!r}") && is_field("%(", ")s") && !is_field("{{", "}}"));
    }
}
