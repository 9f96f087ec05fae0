//! Modules that are fetched by a computed path.

use super::keys::mapping_with_key;
use super::shapes::{self, Shape};
use super::{Findings, block};
use crate::index::{Index, Kind, NodeId};
use crate::report::WarningCode;
use crate::resolve::Judge;
use crate::workspace::Module;

/// The words without which a file fetches no module by its path.
pub(super) const IMPORTERS: &[&str] =
    &["import_module", "__import__", "import_string", "sys.modules"];

/// Each expression that fetches a module, with the path that it is given.
fn fetches(index: &Index) -> impl Iterator<Item = (NodeId, NodeId)> {
    let calls =
        index.calls_of(IMPORTERS).filter_map(|call| Some((call, index.argument(call, 0, "name")?)));
    let loaded = index.nodes_named("modules").into_iter().filter_map(|table| {
        index.receiver(table).filter(|&module| index.name_of(module) == Some("sys"))?;
        let parent = index.parent(table)?;
        let key = match index[parent].kind {
            Kind::Subscript { index: key, .. } => key,
            _ => index.positional(index.call_of(parent)?, 0)?,
        };
        (mapping_with_key(index, key) == Some(table)).then_some((parent, key))
    });
    calls.chain(loaded).filter(|&(_, path)| !index.is_plain(path))
}

pub(super) fn find(judge: &Judge, module: Module, findings: &mut Findings) {
    let (index, dotted) = (judge.index, module.name(judge.db));
    for (call, path) in fetches(index) {
        let mut shapes = shapes::of(judge, judge.here(path));
        if let Some(package) = index
            .argument(call, 1, "package")
            .filter(|_| shapes.iter().all(|shape| shape.starts_with(".")))
        {
            shapes = shapes::joined([shapes::of(judge, judge.here(package)), shapes]);
        }
        // One that starts with `__name__` or `__package__` moves along with its file.
        let is_inside = |shape: &Shape| {
            shape.starts_with(&format!("{dotted}."))
                && index.text(index[call].range).contains(&dotted)
        };
        shapes.retain(|shape| {
            (shape.is_composed() || shape.constant().is_none())
                && (is_inside(shape) || shape.can_spell(&dotted))
        });
        shapes.retain(Shape::has_text);
        if shapes.iter().any(|shape| !shape.is_reflected() || is_inside(shape)) {
            findings.sites.push((
                index[path].range,
                block(format!("this computed path can spell `{dotted}`")).in_form(None),
            ));
        } else if !shapes.is_empty() {
            findings.warnings.push((
                index[path].range,
                WarningCode::ComputedName,
                format!("this finds `{dotted}` by listing its package"),
            ));
        }
    }
}
