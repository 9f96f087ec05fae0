//! Modules that are fetched by a computed path.

use super::Channel;
use super::keys::shapes_of;
use crate::facts::Operation;
use crate::flow::shapes;
use crate::flow::shapes::Shape;
use crate::judge::{Findings, Judge, Verdict};
use crate::report::WarningCode;

/// Blocks if the path that `operation` imports is built, and can spell a module that is renamed.
///
/// ```python
/// import_module(f"shop.backends.{name}")
/// ```
pub(super) fn at_operation(
    judge: &Judge,
    operation: &Operation,
    findings: &mut Findings,
) -> Option<Verdict> {
    let (index, call) = (judge.index, operation.at);
    let dotted = judge.family.modules().next()?.name(judge.db);
    let path = operation.key.filter(|&path| !index.is_plain(path))?;
    let mut shapes = shapes_of(judge, path);
    if let Some(package) =
        index.argument(call, 1, "package").filter(|_| shapes.iter().all(|it| it.starts_with(".")))
    {
        shapes = shapes::joined(&judge.flow, [shapes_of(judge, package), shapes]);
    }
    // One that starts with `__name__` or `__package__` moves along with its file.
    let is_inside = |shape: &Shape| {
        shape.starts_with(&format!("{dotted}.")) && index.text(index[call].range).contains(&dotted)
    };
    shapes.retain(|shape| shape.is_built() && (is_inside(shape) || shape.can_spell(&dotted)));
    if shapes.iter().any(|shape| !shape.is_reflected() || is_inside(shape)) {
        return Some(
            Verdict::dynamic(format!("this computed path can spell `{dotted}`"))
                .by_rule(Channel::Lookup.rule()),
        );
    }
    if !shapes.is_empty() {
        let why = format!("this finds `{dotted}` by listing its package");
        findings.warnings.push((index[path].range, WarningCode::ComputedName, why));
    }
    None
}
