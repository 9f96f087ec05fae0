//! Attributes in templates: `{{ item.total }}` of Jinja and Django, and `{item.total}` of `format`.

use ruff_text_size::TextRange;

use super::{Convention, Literal, block};
use crate::flow::{Effort, Sink};
use crate::index::{Ctx, Kind, NodeId};
use crate::judge::{Judge, Verdict};
use crate::names::NodeRef;
use crate::workspace::paths;

pub(super) struct Templates;

/// Whether what follows `before` is part of a template's own expression, and in no string there.
pub(super) fn is_in_expression(before: &str) -> bool {
    open_tag(before).is_some_and(|tag| !crate::facts::is_quoted(tag))
}

/// The tag that is open at the end of `before`.
fn open_tag(before: &str) -> Option<&str> {
    let last = |marks: [&str; 2]| marks.iter().filter_map(|mark| before.rfind(mark)).max();
    Some(&before[last(["{{", "{%"]).filter(|&open| Some(open) > last(["}}", "%}"]))?..])
}

fn in_template(judge: &Judge, before: &str, after: &str) -> Option<Verdict> {
    let tag = open_tag(before)?;
    let is_attribute =
        (tag.ends_with('.') || tag.ends_with("attribute=\"") || tag.ends_with("attribute='"))
            && !judge.family.classes.is_empty();
    let calls_target = || {
        judge
            .family
            .functions
            .iter()
            .filter_map(|&function| judge.names.for_scope(function).scope_name(function.scope))
            .any(|name| tag.contains(name))
    };
    (is_attribute || (after.starts_with('=') && calls_target()))
        .then(|| block("a template uses this name on an object that is not known"))
}

/// What fills a field of the string `template`, if that goes only to calls of `format` which show it.
/// The field has a `name`, or a `position`.
fn objects_in_field(
    judge: &Judge,
    template: NodeId,
    name: &str,
    position: Option<usize>,
) -> Option<Vec<NodeRef>> {
    let object = |call: NodeRef| {
        let index = judge.names.for_node(call);
        let from_locals = || {
            let is_locals = |&it: &NodeId| {
                let mapping =
                    if let Kind::DoubleStar(mapping) = index[it].kind { mapping } else { it };
                index.callee_name(mapping) == Some("locals")
            };
            index.arguments(call.node).first().filter(|it| is_locals(it))?;
            // From its first binding, a variable has the values of all.
            Some(index.bindings_named(index[call.node].scope, name).first()?.node)
        };
        let written = match position {
            Some(position) => index.positional(call.node, position),
            None => index.keyword(call.node, name).or_else(from_locals),
        };
        Some(call.file.node(written?))
    };
    let filled = |sink: Sink| {
        let Sink::Attribute(method) = sink else { return None };
        let index = judge.names.for_node(method);
        let call = index.call_of(method.node)?;
        matches!(index.name_of(method.node), Some("format" | "format_map"))
            .then(|| object(method.file.node(call)))?
    };
    let sinks = judge.flow.with_effort(Effort::Flow, || judge.flow.trace(judge.here(template)));
    (!sinks.is_empty()).then(|| {
        sinks.into_iter().filter(|it| !matches!(it, Sink::Member { .. })).map(filled).collect()
    })?
}

impl Convention for Templates {
    fn rule(&self) -> &'static str {
        "template"
    }

    fn string(&self, judge: &Judge, site: &Literal) -> Option<Verdict> {
        let index = judge.index;
        in_template(judge, site.before(), site.after()).or_else(|| {
            let path = site.before().rsplit_once('{')?.1.strip_suffix('.').filter(|path| {
                path.chars().all(|c| crate::scan::is_word_char(c) || ".[]".contains(c))
            })?;
            if !site.after().starts_with(['}', '!', ':', '.', '['])
                || index[site.node].kind == Kind::Text
            {
                return None;
            }
            let position = path
                .parse()
                .ok()
                .or((path.is_empty() && site.before().matches('{').count() == 1).then_some(0));
            let may_be_target = |object| judge.attribute_site(object, Ctx::Load).may_be_target();
            let may_reach = match objects_in_field(judge, site.node, path, position) {
                Some(objects) => objects.into_iter().any(may_be_target),
                None => !judge.family.classes.is_empty(),
            };
            may_reach.then(|| block("this format field reads the attribute"))
        })
    }

    fn text(&self, judge: &Judge, word: TextRange) -> Option<Verdict> {
        in_template(
            judge,
            text_before(judge, word)?,
            &judge.index.source.text()[word.end().into()..],
        )
    }
}

/// The text that leads up to `word`, if the judge's file is a template. A tag may span lines.
fn text_before<'db>(judge: &Judge<'db>, word: TextRange) -> Option<&'db str> {
    let path = judge.file.path(judge.db);
    let is_template =
        matches!(
            paths::extension(path),
            "html" | "htm" | "xml" | "jinja" | "jinja2" | "j2" | "tpl" | "tmpl" | "djhtml"
        ) || path.split('/').any(|folder| folder == "templates" || folder == "jinja2");
    let text = is_template.then(|| judge.index.source.text_before(word.start()))?;
    Some(&text[text.floor_char_boundary(text.len().saturating_sub(1000))..])
}

/// Whether a template reads `word` as an attribute.
pub(super) fn reads_attribute(judge: &Judge, word: TextRange) -> bool {
    text_before(judge, word).and_then(open_tag).is_some_and(|tag| tag.ends_with('.'))
}

/// Whether `word` is in a template's tag.
pub(super) fn is_in_a_tag(judge: &Judge, word: TextRange) -> bool {
    text_before(judge, word).and_then(open_tag).is_some()
}
