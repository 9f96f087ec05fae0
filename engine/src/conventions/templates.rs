//! Attributes in templates: `{{ item.total }}` of Jinja and Django, and `{item.total}` of `format`.

use ruff_text_size::TextRange;

use super::{Convention, Literal, block};
use crate::index::{Ctx, Kind};
use crate::judge::{Judge, Verdict};
use crate::workspace::paths;

pub(super) struct Templates;

fn in_template(judge: &Judge, before: &str, after: &str) -> Option<Verdict> {
    let last = |marks: [&str; 2]| marks.iter().filter_map(|mark| before.rfind(mark)).max();
    let tag = &before[last(["{{", "{%"]).filter(|&open| Some(open) > last(["}}", "%}"]))?..];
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
            let call = index
                .parent(site.node)
                .filter(|&method| index.name_of(method) == Some("format"))
                .and_then(|method| index.call_of(method));
            let position = path
                .parse()
                .ok()
                .or((path.is_empty() && site.before().matches('{').count() == 1).then_some(0));
            let argument = call.and_then(|call| {
                position.map_or_else(
                    || index.keyword(call, path),
                    |position| index.positional(call, position),
                )
            });
            let may_reach = argument.map_or(!judge.family.classes.is_empty(), |argument| {
                judge.attribute_site(judge.here(argument), Ctx::Load).may_be_target()
            });
            may_reach.then(|| block("this format field reads the attribute"))
        })
    }

    fn text(&self, judge: &Judge, word: TextRange) -> Option<Verdict> {
        let (path, text) = (judge.file.path(judge.db), &judge.index.source.text);
        let is_template =
            matches!(
                paths::extension(path),
                "html" | "htm" | "xml" | "jinja" | "jinja2" | "j2" | "tpl" | "tmpl" | "djhtml"
            ) || path.split('/').any(|folder| folder == "templates" || folder == "jinja2");
        // A tag may span lines.
        let before = &text[text.floor_char_boundary(usize::from(word.start()).saturating_sub(1000))
            ..word.start().into()];
        is_template.then(|| in_template(judge, before, &text[word.end().into()..]))?
    }
}
