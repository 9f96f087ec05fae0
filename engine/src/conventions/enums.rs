//! Members of an enum that are fetched by a computed key, as in `Unit[text.upper()]`.

use super::shapes::{self, Shape};
use super::{Convention, Definition, Literal, block};
use crate::db::Db;
use crate::index::{Kind, NodeId};
use crate::resolve::{Judge, Resolver, ScopeRef, Subject, Value, Verdict, family};
use crate::scan::{Among, files_with};

pub(super) struct Enums;

/// The shapes of the computed keys that can fetch the target from its enum.
#[salsa::tracked]
fn computed_keys<'db>(db: &'db dyn Db, subject: Subject<'db>) -> Vec<Shape> {
    let resolver = Resolver::new(db, subject.former(db));
    let enums = family(db, subject).classes.iter().filter(|&&class| resolver.is_enum(class));
    let mut keys = Vec::new();
    for &class in enums {
        let Some(title) = resolver.of(class).scope_name(class.scope) else { continue };
        let subscript = format!("{title}[");
        let users = files_with(db, title, Among::Code).iter().filter(|&&file| {
            file == class.file || crate::workspace::source(db, file).text.contains(&subscript)
        });
        for &file in users {
            let judge = &Judge::new(db, subject, file);
            let mentions = [title, "cls"].into_iter().flat_map(|it| judge.index.nodes_named(it));
            let found = mentions.filter_map(|mention| key_of(judge, mention, class));
            keys.extend(found.flat_map(|key| shapes::of(judge, judge.here(key))));
        }
    }
    keys.retain(|key| !key.is_reflected() && key.can_spell(subject.name(db)));
    keys
}

/// The computed key with which `mention` is subscripted, if it is `class`.
fn key_of(judge: &Judge, mention: NodeId, class: ScopeRef) -> Option<NodeId> {
    let index = judge.index;
    let Kind::Subscript { value, index: key, .. } = index[index.parent(mention)?].kind else {
        return None;
    };
    let is_it = |value: &Value| matches!(*value, Value::Class(it, _) if it == class);
    (value == mention
        && !index.is_plain(key)
        && judge.eval(judge.here(value)).known.iter().any(is_it))
    .then_some(key)
}

impl Convention for Enums {
    fn rule(&self) -> &'static str {
        "enum_key"
    }

    fn string(&self, judge: &Judge, site: &Literal) -> Option<Verdict> {
        let class = judge.file.scope(judge.index[site.node].scope);
        if site.is_whole()
            && judge.family.classes.contains(&class)
            && judge.is_enum(class)
            && judge.owners(class, "name").first().is_some_and(|owner| judge.is_ours(owner.file))
        {
            return Some(block("the enum has a `name` of its own, which this string may supply"));
        }
        (site.is_whole() && !computed_keys(judge.db, judge.subject).is_empty())
            .then(|| block("the enum is subscripted with a computed key, which may be this string"))
    }

    fn contract(&self, judge: &Judge, definition: &Definition) -> Option<String> {
        definition.value?;
        let is_built = |key: &Shape| key.is_upper_case() || key.is_composed();
        computed_keys(judge.db, judge.subject).iter().any(is_built).then(|| {
            format!(
                "the enum is subscripted with a key that is built, and can spell `{}`",
                judge.name
            )
        })
    }
}
