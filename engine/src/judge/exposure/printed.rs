//! Where Python itself prints the target's name: in a `repr`, an error, or a class's path.

use ruff_text_size::{TextRange, TextSize};

use super::reach::definitions;
use super::{Channel, exposed_to, strongest};
use crate::db::{Db, File};
use crate::facts::{Operation, line_around, widen};
use crate::flow::{Truth, Value};
use crate::index::{NodeId, ScopeKind};
use crate::judge::{Findings, Form, Judge, Verdict};
use crate::models::Action;
use crate::names::ScopeRef;
use crate::report::WarningCode;
use crate::scan::{is_word_char, occurrences};
use crate::workspace::{Module, paths, source};

/// Whether the `__repr__` of `class` has the class's name written out, and so will not change.
fn spells_own_name(judge: &Judge, class: ScopeRef) -> bool {
    judge.names.nearest_definitions(class, "__repr__").into_iter().any(|method| {
        let index = judge.names.index(method.file);
        occurrences(index.text(index[method.scope].range), judge.name).next().is_some()
    })
}

/// Blocks if the string `node` spells the target in a `__repr__`, while some user of that class runs
/// a `repr` as code or holds one against a `__name__`.
pub(super) fn is_in_checked_repr(
    judge: &Judge,
    node: NodeId,
    before: &str,
    after: &str,
) -> Option<Verdict> {
    let index = judge.index;
    let method = index
        .enclosing_function(index[node].scope)
        .filter(|&it| index.scope_name(it) == Some("__repr__"))?;
    let class = judge.file.scope(index.class_of(method)?);
    let is_class = definitions(judge).contains(&class);
    let is_spelled = is_class
        || (before.ends_with('.') && judge.is_member_of(class))
        || (after.starts_with('=') && judge.takes_keywords());
    let by_own_name = || {
        exposed_to(judge, Channel::OwnName)
            .filter(|it| is_class && it.truth.is_seen())
            .map(|it| Channel::OwnName.block(&it))
    };
    let runs_a_repr = |there: &Judge, it: &Operation| {
        Truth::from(it.key.is_some_and(|key| {
            there.index.nodes_named_in("repr", there.index[key].range).next().is_some()
        }))
    };
    let by_code = || {
        strongest(judge.db, judge.subject, &[Action::Evaluate], runs_a_repr)
            .map(|it| Channel::Code.block(&it))
    };
    is_spelled.then(|| by_code().or_else(by_own_name))?
}

/// Blocks if the text around `word` is what Python prints for the target.
pub(super) fn by_python(
    judge: &Judge,
    word: TextRange,
    before: &str,
    after: &str,
    is_doctest: bool,
) -> Option<Verdict> {
    let as_printed = || {
        is_printed_form(judge, before, after)
            .then(|| Verdict::dynamic("this may be output that has the target's name"))
    };
    Some(
        printed_module(judge, word, is_doctest)
            .or_else(|| logged_module(judge, word))
            .or_else(as_printed)?
            .by_rule(Channel::OwnName.rule()),
    )
}

/// What follows each line that starts an example, up to the next blank line or example.
#[salsa::tracked]
fn doctest_outputs(db: &dyn Db, file: File) -> Vec<TextRange> {
    let (mut outputs, mut end, mut is_open) = (Vec::<TextRange>::new(), TextSize::default(), false);
    for line in source(db, file).text_unnoted().split_inclusive('\n') {
        end += TextSize::of(line);
        let text = line.trim().trim_start_matches(['r', '"', '\'']).trim_start();
        if text.starts_with(">>>") {
            outputs.push(TextRange::empty(end));
        } else if let Some(last) = outputs.last_mut().filter(|_| is_open) {
            *last = last.cover_offset(end);
        }
        is_open = text.starts_with(">>>") || (is_open && !line.trim().is_empty());
    }
    outputs
}

/// The expected output that `word` is in.
fn doctest_output(db: &dyn Db, file: File, word: TextRange) -> Option<TextRange> {
    // Nothing after the word's line has a bearing on it.
    source(db, file).reads.note_located(word.end());
    let outputs = doctest_outputs(db, file);
    let before = &outputs[..outputs.partition_point(|it| it.start() <= word.start())];
    before.last().copied().filter(|it| it.contains_range(word))
}

/// Whether `word` is in what a doctest expects.
pub(crate) fn is_doctest_output(db: &dyn Db, file: File, word: TextRange) -> bool {
    doctest_output(db, file, word).is_some()
}

/// The verdict for `word` in the prose `content`, where it may be a doctest's expected output.
pub(crate) fn in_docstring(judge: &Judge, word: TextRange, content: TextRange) -> Option<Verdict> {
    let (before, after) = line_around(judge.index, word);
    let output = doctest_output(judge.db, judge.file, word);
    let is_output =
        !before.contains(">>>") && output.is_some_and(|it| it.start() > content.start());
    // As `state` is in "cannot leave state idle". A program quotes such a name when it shows one.
    let is_english = judge.name.chars().all(|c| c.is_ascii_lowercase())
        && before.ends_with(' ')
        && after.starts_with(' ');
    // A test may keep the text that it expects in its docstring.
    let is_expected =
        paths::is_test(judge.file.path(judge.db)) && judge.index.name_id("__doc__").is_some();
    let seen = |channel: Channel| {
        exposed_to(judge, channel).filter(|it| it.truth.is_seen()).map(|it| channel.block(&it))
    };
    is_output.then(|| by_python(judge, word, before, after, true)).flatten().or_else(|| {
        ((is_output && !is_english) || is_expected)
            .then(|| seen(Channel::OwnName).or_else(|| seen(Channel::Listing)))?
    })
}

/// Whether the text around the name is what Python itself prints for the target.
fn is_printed_form(judge: &Judge, before: &str, after: &str) -> bool {
    let as_class = definitions(judge)
        .iter()
        .copied()
        .filter(|class| judge.names.for_scope(*class)[class.scope].kind == ScopeKind::Class)
        .any(|class| {
            // A pattern may offer several classes, as in `(A|B) object at`.
            let past_others = after.trim_start_matches(|c| is_word_char(c) || "|)".contains(c));
            let is_type =
                before.rsplit_once("<class '").is_some_and(|(_, module)| !module.contains(' '))
                    || after.starts_with("' object")
                    || past_others.starts_with(" object at");
            let is_repr = after.starts_with(['(', ':'])
                || after.starts_with("\\(")
                || before.ends_with('<')
                || (after.starts_with('.') && judge.names.is_enum(class));
            let has_own_repr = judge
                .names
                .owners(class, "__repr__")
                .first()
                .is_some_and(|owner| judge.names.in_workspace(owner.file));
            let generates_repr = || {
                judge.names.record(class).is_some()
                    || judge.names.is_enum(class)
                    || judge
                        .names
                        .derives_from_library(class, |_, base| base.ends_with("Exception"))
            };
            is_type
                || (is_repr
                    && if has_own_repr { !spells_own_name(judge, class) } else { generates_repr() })
        });
    let as_member = judge.family.classes.iter().any(|&class| {
        let title = judge.names.for_scope(class).scope_name(class.scope).unwrap_or_default();
        (before.ends_with(&format!("{title}.")) && judge.names.is_enum(class))
            || (after.starts_with('=')
                && before.contains(&format!("{title}("))
                && judge.names.record(class).is_some())
    });
    let as_parameter = !judge.family.functions.is_empty()
        && before.contains("argument")
        && before.ends_with('\'')
        && (before.contains("required") || before.contains("multiple values"));
    as_class || as_member || as_parameter
}

/// Blocks if `word` ends a moved module's path in the printed name of one of its classes, as in
/// `<class 'shop.cart.Cart'>` or, in a doctest's output, `shop.cart.Empty: no items`.
fn printed_module(judge: &Judge, word: TextRange, is_output: bool) -> Option<Verdict> {
    let (before, after) = line_around(judge.index, word);
    // In a regular expression the dots are escaped.
    let lead = before.trim_end_matches(|c| is_word_char(c) || c == '.' || c == '\\');
    let packages = &before[lead.len()..];
    let path = format!("{}{}", packages.replace('\\', ""), judge.name);
    let is_shown = |module: Module| {
        is_output
            || lead.ends_with('<')
            || lead.ends_with("<class '")
            || (!module.is_namespace(judge.db)
                && judge.names.index(module.0).name_id("__module__").is_some())
    };
    let member = after.trim_start_matches('\\').strip_prefix('.')?;
    let member = member.split(|c| !is_word_char(c)).next()?;
    judge.family.modules().find_map(|module| {
        let name = module.name(judge.db);
        let is_whole = name == path;
        let is_printed = (is_whole && is_shown(module))
            || ((is_whole || name.ends_with(&format!(".{path}")))
                && reads_own_module(judge, module, member));
        let form = Form::Dotted(word.sub_start(TextSize::of(packages)));
        is_printed.then(|| {
            Verdict::dynamic("this expects a class to be printed with the path of its module")
                .in_form((is_whole && !packages.contains('\\')).then_some(form))
        })
    })
}

/// Blocks if `word` ends the path of a module that reads its own `__name__`, as for its logger.
fn logged_module(judge: &Judge, word: TextRange) -> Option<Verdict> {
    let path = TextRange::new(widen(judge.index, word, ".").start(), word.end());
    let is_whole = |it: &Module| {
        it.name(judge.db) == judge.index.text(path) && path != word && !it.is_namespace(judge.db)
    };
    let index = judge.names.index(judge.family.modules().find(is_whole)?.0);
    let is_kept = |it: NodeId| index.receiver(it).is_none() && index.call_taking(it).is_some();
    index.nodes_named("__name__").into_iter().any(is_kept).then(|| {
        Verdict::dynamic("this may be output that has the module's `__name__`")
            .in_form(Some(Form::Dotted(path)))
    })
}

/// Whether the class `name` of `module`, or an ancestor, reads `__module__` in its body.
fn reads_own_module(judge: &Judge, module: Module, name: &str) -> bool {
    let classes = judge.flow.attribute(&Value::Module(module).into(), name);
    judge.flow.seen_classes(classes).any(|class| {
        judge.names.ancestry(class).order.iter().filter(|it| judge.names.in_workspace(it.file)).any(
            |ancestor| {
                let index = judge.names.index(ancestor.file);
                index.nodes_named_in("__module__", index[ancestor.scope].range).next().is_some()
            },
        )
    })
}

/// Warns of a member whose name a generated `repr` shows.
pub(super) fn warn(judge: &Judge, findings: &mut Findings) {
    let (index, name) = (judge.index, judge.name);
    for &class in judge.family.classes.iter().filter(|class| {
        class.file == judge.file && judge.names.defined_in(**class, name).is_empty()
    }) {
        let shown_by = if judge.names.is_enum(class) {
            "`.name` and `repr`"
        } else if judge.names.record(class).is_some() {
            "`repr` and any conversion to a dict"
        } else {
            continue;
        };
        let range = index.definition(class.scope, name).map(|node| index[node].focus());
        findings.warnings.extend(range.map(|range| {
            (
                range,
                WarningCode::ObservableName,
                format!("{shown_by} of `{}` will show the new name", judge.names.title(class)),
            )
        }));
    }
}
