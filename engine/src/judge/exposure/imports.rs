//! Modules, and their variables, that are fetched by a computed path.

use super::Channel;
use super::keys::shapes_of;
use crate::facts::Operation;
use crate::flow::shapes;
use crate::flow::shapes::Shape;
use crate::index::{Index, NodeId, ScopeId};
use crate::judge::{Findings, Judge, Verdict};
use crate::models::readers::LOADERS;
use crate::report::WarningCode;
use crate::workspace::Module;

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

/// The paths of `file` that a loader takes, and that are not written out.
pub(super) fn computed_paths(index: &Index) -> impl Iterator<Item = NodeId> {
    index
        .calls_of(LOADERS)
        .filter_map(|it| index.positional(it, 0))
        .filter(|&it| !index.is_plain(it))
}

/// Blocks on each of those that starts with the path of a module which has the target, and can go
/// on with its name.
///
/// ```python
/// queue.enqueue(f"shop.tasks.{name}")
/// ```
pub(super) fn at_loaders(judge: &Judge, findings: &mut Findings) {
    let holders = judge.family.scopes().filter(|it| it.scope == ScopeId::MODULE);
    let modules: Vec<_> = holders.map(|it| Module(it.file).name(judge.db)).collect();
    let prefixes = || modules.iter().flat_map(|it| [format!("{it}."), format!("{it}:")]);
    for path in computed_paths(judge.index).filter(|_| !modules.is_empty()) {
        let verdict = judge.checked(|| {
            let shapes = shapes_of(judge, path);
            let spells = |prefix: &String| {
                let whole = format!("{prefix}{}", judge.name);
                shapes.iter().any(|it| {
                    it.is_built()
                        && !it.is_reflected()
                        && it.starts_with(prefix)
                        && it.can_spell(&whole)
                })
            };
            let why = format!(
                "this computed path can spell `{}{}`",
                prefixes().find(spells)?,
                judge.name
            );
            Some(Verdict::dynamic(why).by_rule(Channel::Lookup.rule()))
        });
        findings.sites.extend(verdict.map(|it| (judge.index[path].range, it.in_form(None))));
    }
}
