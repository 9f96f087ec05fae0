//! A verdict for a name at a place where a library takes one.

use ruff_text_size::TextRange;

use super::super::dotted::{self, Reading};
use super::super::{Literal, block, edit_if, fixtures, patches, readers};
use super::conditions::{Defined, is_path};
use super::definitions::published;
use super::pins::Writer;
use crate::facts::line_around;
use crate::flow::{Value, Values};
use crate::index::{Ctx, NodeId, Parent, ScopeKind};
use crate::judge::{Judge, Spot, Verdict};
use crate::libraries::{Entry, Pattern, Use, When, catalog, fill};
use crate::report::Evidence;
use crate::scan::is_word_char;

/// Whether a name with this text around it, in a string or a keyword, is what `usage` takes.
pub(super) fn stands(usage: &Use, before: &str, after: &str) -> bool {
    let separator = usage.separator.as_deref().unwrap_or("\0");
    let is_part = |c| is_word_char(c) || separator.contains(c);
    let before =
        if before.ends_with(separator) { before.trim_end_matches(is_part) } else { before };
    let after =
        if after.starts_with(separator) { after.trim_start_matches(is_part) } else { after };
    let fits = |pattern: &Option<Pattern>, text: &str| {
        pattern.as_ref().map_or(text.is_empty(), |it| it.is_match(text))
    };
    fits(&usage.before, before) && fits(&usage.after, after)
}

/// Whether `usage` counts for the judge's target.
pub(super) fn applies<'db>(judge: &Judge<'db>, usage: &Use) -> bool {
    let fits = |it: &Defined<'db>| {
        let meets = |when| it.meets(judge, when, "").is_some();
        meets(&usage.when) && !usage.unless.iter().any(meets)
    };
    (usage.when == When::default() && usage.unless.is_empty())
        || Defined::all(judge).iter().any(fits)
}

/// The verdict for a name that is published as `usage` says, in the `spelling` that is written.
pub(super) fn as_published(judge: &Judge, usage: &Entry<Use>, spelling: &str) -> Option<Verdict> {
    let held = published(judge.db, judge.subject).iter().find(|it| {
        let spelled = || {
            it.defined(judge).fill(
                judge,
                &it.entry,
                it.entry.spelling.as_deref().unwrap_or("{name}"),
                judge.name,
                None,
            )
        };
        it.entry.library == usage.library
            && it.entry.kind.as_ref() == Some(&usage.names)
            && spelled().as_deref() == Some(spelling)
    })?;
    let form = held.form(held.entry.pin.is_some());
    let verdict = match super::rivals::rival(judge, &held.entry) {
        Some(rival) => block(format!("this may name the target, or {rival}")),
        None => Verdict::target(Evidence::Convention),
    };
    Some(verdict.in_form(Some(form)))
}

/// `verdict`, with what `spot` asks of a site that would be edited.
pub(super) fn on_terms(judge: &Judge, spot: &Spot, word: &str, verdict: Verdict) -> Verdict {
    let usage = spot.usage;
    let verdict = match (&usage.why, verdict) {
        (Some(why), Verdict::Target { form, .. }) => {
            let call = (!usage.declares.is_empty()).then_some(spot.at);
            let pin = usage.pin.as_ref().and_then(|it| {
                Writer::of_use(judge, usage.library, word, call, spot.class).write(it)
            });
            // After the rename has landed, the pin is there already.
            let has_landed = usage.pin.is_some() && !judge.subject.former(judge.db).is_empty();
            let pin = if has_landed { Some(Vec::new()) } else { pin };
            block(fill(why, judge.name, |_| None).unwrap_or_else(|| why.clone()))
                .in_form(Some(form))
                .pinned_by(pin)
        }
        (_, verdict) => verdict,
    };
    verdict.by_rule(usage.library)
}

/// The verdict for the name as a keyword of the functions in `callees`.
fn as_parameter(judge: &Judge, spot: &Spot, callees: Values) -> Option<Verdict> {
    let is_known =
        matches!(callees.closed(), Ok([Value::Function(_) | Value::Method(..) | Value::Class(..)]));
    let fills = judge.takes_keywords() && judge.calling_fills_target(spot.at, callees);
    (fills || is_known).then(|| {
        if is_known { edit_if(fills) } else { block("this may be a keyword for the target") }
    })
}

/// The verdict for the name after the text `before`, or with the label in another argument.
fn as_class(judge: &Judge, spot: &Spot, apart: Option<&str>, before: &str) -> Option<Verdict> {
    let (names, library) = (&judge.names, spot.usage.library);
    let label = before.rsplit(|c| !is_word_char(c) && c != '.').next().unwrap_or_default();
    let label = apart.map_or(label.to_owned(), |it| format!("{it}."));
    let mut classes = names.labelled(judge.file, &format!("{label}{}", judge.name), library);
    // Classes on one base share its registry, in which a label that works has one meaning.
    let bases = spot.class.filter(|_| classes.len() > 1).map(|it| names.ancestry(it).order.clone());
    let bases: Vec<_> = bases
        .into_iter()
        .flatten()
        .filter(|&it| names.in_workspace(it.file) && names.is_record_of(it, library))
        .collect();
    let is_near =
        |class: &crate::names::ScopeRef| bases.iter().any(|&base| names.derives(*class, base));
    if classes.iter().filter(|it| is_near(it)).count() == 1 {
        classes.retain(is_near);
    }
    let is_ours = |it: &crate::names::ScopeRef| {
        judge.family.has_scope(it.file.scope(names.for_scope(*it).owner(it.scope)))
    };
    match (classes.iter().any(is_ours), classes.iter().all(is_ours)) {
        (true, true) => Some(Verdict::target(Evidence::Convention)),
        (false, false) => Some(Verdict::OTHER),
        (true, false) => Some(block("several classes have this label")),
        (false, true) => {
            let mut defined = Defined::all(judge).into_iter().filter_map(|it| it.scope());
            let is_class = defined.any(|it| names.for_scope(it)[it.scope].kind == ScopeKind::Class);
            is_class.then(|| block("no class is known by this label, so it may mean the target"))
        }
    }
}

fn at_spot(judge: &Judge, spot: &Spot, site: Option<&Literal>, before: &str) -> Option<Verdict> {
    let (usage, index) = (spot.usage, judge.index);
    let at_path = |node: NodeId| match index.string(node) {
        Some(path) => judge.flow.value_at_path(judge.file, path),
        None => judge.flow.values(judge.here(node)),
    };
    match &*usage.names {
        "nothing" => Some(Verdict::OTHER),
        "member" if usage.of.has("object") => {
            let object = index.argument(spot.at.node, 0, "target")?;
            judge.family.is_attribute().then(|| match index.string(object) {
                Some(_) => judge.member_of("the object at this path", || at_path(object)),
                None => judge.attribute_site(judge.here(object), Ctx::Load),
            })
        }
        // Whatever has a member of the name will do for such a place.
        "member" if usage.of.has("any") && usage.why.is_some() => {
            (!judge.family.classes.is_empty()).then(|| edit_if(true))
        }
        "member" => (!judge.family.classes.is_empty()).then(|| judge.member_at(spot, before)),
        "parameter" if !usage.beside.is_empty() => as_parameter(judge, spot, at_path(spot.at.node)),
        "parameter" if usage.of.has("decorated") => {
            let Parent::Decorator(function) = index[spot.at.node].parent else { return None };
            judge.family.has_scope(judge.file.scope(function)).then(|| edit_if(true))
        }
        "parameter" => (!judge.family.functions.is_empty())
            .then(|| block("this may reach the target by its name")),
        "class" => {
            // As in `get_model("shop", "Order")`.
            let index = judge.names.for_node(spot.at);
            let first = index.positional(spot.at.node, 0).and_then(|it| index.string(it));
            let apart = first.filter(|it| usage.of.has("argument") && *it != judge.name);
            as_class(judge, spot, apart, before)
        }
        "global" => judge.family.is_global.then(|| edit_if(true)),
        "module" => {
            site.and_then(|it| dotted::component(judge, it.content, it.word, Reading::Module))
        }
        "patched" => site.and_then(|it| patches::target(judge, it)),
        "fixture" => fixtures::requested(judge, spot.at.node),
        "argname" => fixtures::parametrized(judge, spot.at.node),
        _ => as_published(judge, usage, judge.name)
            .or_else(|| as_published(judge, usage, &format!("{before}{}", judge.name))),
    }
}

/// The verdict of the first use that has one for `node`, which is no docstring.
pub(in crate::conventions) fn in_code(
    judge: &Judge,
    node: NodeId,
    site: Option<&Literal>,
) -> Option<Verdict> {
    let (before, after) = site.map_or(("", ""), |it| (it.before(), it.after()));
    let is_exact = site.is_none() || !crate::facts::is_fragment(judge.index, node);
    judge
        .spots(node)
        .iter()
        .find_map(|spot| {
            let usage = spot.usage;
            let is_whole_path = matches!(&*usage.names, "module" | "patched");
            ((is_whole_path || stands(usage, before, after)) && applies(judge, usage))
                .then_some(())?;
            let verdict = match at_spot(judge, spot, site, before)? {
                Verdict::Target { form, .. } if !is_exact && usage.names != "patched" => {
                    block("this may name the target, but is not written as one plain string")
                        .in_form(Some(form))
                }
                verdict => verdict,
            };
            Some(on_terms(judge, spot, judge.name, verdict))
        })
        .or_else(|| {
            // As `"-added"` in a table of orders, which may reach a query out of sight.
            let is_of_target =
                |it: &&Entry<Use>| it.names == "member" && judge.is_in_record_of(it.library);
            let mut uses = catalog(judge.db)
                .uses
                .iter()
                .filter(|it| !it.query.is_empty() && !before.is_empty())
                .filter(is_of_target);
            let usage =
                uses.find(|it| !judge.family.classes.is_empty() && stands(it, before, after))?;
            Some(block("this may name the target to a query").by_rule(usage.library))
        })
}

/// The verdict for a string that nothing else takes for the target, if a library may.
pub(in crate::conventions) fn anywhere(judge: &Judge, site: &Literal) -> Option<Verdict> {
    let spots = judge.spots_anywhere(site.node);
    let mut fitting = spots
        .iter()
        .filter(|it| stands(it.usage, site.before(), site.after()) && applies(judge, it.usage));
    fitting.find_map(|spot| match at_spot(judge, spot, Some(site), site.before())? {
        verdict @ Verdict::Target { .. } => Some(on_terms(judge, spot, judge.name, verdict)),
        _ => None,
    })
}

/// The uses that take `word`, in a file that is not Python.
pub(super) fn uses_in_text<'db>(judge: &Judge<'db>, word: TextRange) -> Vec<&'db Entry<Use>> {
    let (path, (before, after)) = (judge.file.path(judge.db), line_around(judge.index, word));
    let takes = |usage: &&Entry<Use>| {
        usage.files.iter().any(|it| is_path(it, path))
            && usage.before.as_ref().is_none_or(|it| it.is_match(before))
            && usage.after.as_ref().is_none_or(|it| it.is_match(after))
            && (usage.setting.is_empty() || usage.setting.has(readers::setting(judge, word).key()))
            && applies(judge, usage)
    };
    catalog(judge.db).uses.iter().filter(takes).filter(|_| readers::is_read(judge, word)).collect()
}

pub(crate) fn in_text(judge: &Judge, word: TextRange) -> Option<Verdict> {
    uses_in_text(judge, word).into_iter().find_map(|usage| {
        let spot = Spot { usage, at: judge.here(NodeId::FIRST), class: None, is_guess: false };
        let why = || usage.why.clone().unwrap_or_else(|| "this may name the target".to_owned());
        let verdict = match &*usage.names {
            "nothing" => Verdict::OTHER,
            "member" => (!judge.family.classes.is_empty()).then(|| block(why()))?,
            "class" => {
                let before = line_around(judge.index, word).0;
                (as_class(judge, &spot, None, before)? == edit_if(true)).then(|| block(why()))?
            }
            "fixture" => fixtures::for_every_test(judge)?,
            "parameter" if !usage.beside.is_empty() => {
                let path = crate::facts::value_beside(
                    judge.db,
                    judge.file,
                    word,
                    &usage.beside,
                    !usage.setting.is_empty(),
                )?;
                let callees = judge.flow.value_at_path(judge.file, path);
                let is_ours = |it: &Value| match *it {
                    Value::Class(class, _) => {
                        judge
                            .names
                            .nearest_definitions(class, "__init__")
                            .iter()
                            .any(|&it| judge.family.has_scope(it))
                            || (judge.takes_keywords() && judge.is_member_of(class))
                    }
                    _ => it.definition().is_some_and(|it| judge.family.has_scope(it)),
                };
                callees
                    .any(is_ours)
                    .is_seen()
                    .then(|| if callees.is_open() { block(why()) } else { edit_if(true) })?
            }
            "parameter" => (!judge.family.functions.is_empty()).then(|| block(why()))?,
            _ => on_terms(judge, &spot, judge.name, as_published(judge, usage, judge.name)?),
        };
        Some(verdict.by_rule(usage.library))
    })
}
