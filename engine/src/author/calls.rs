//! Whether one definition takes the calls of another, to the same effect.

use super::surface::{Definition, Parameter, Shape, Surface, public};
use crate::index::ParamKind;

fn positional(definition: &Definition) -> Vec<&Parameter> {
    definition.parameters.iter().filter(|it| it.kind.takes_position()).collect()
}

/// Whether `new` can be written wherever `old` was.
pub(super) fn stands_in(old: &Definition, new: &Definition) -> bool {
    let (was, is) = (positional(old), positional(new));
    let is_open = |it: &Definition| it.parameters.iter().any(|it| it.kind == ParamKind::Args);
    // A place may have a new name, but not the name that another place had.
    let keeps_place = |(was_here, is_here): (&&Parameter, &&Parameter)| {
        was_here.name == is_here.name || was.iter().all(|it| it.name != is_here.name)
    };
    let required = |all: &[&Parameter]| all.iter().filter(|it| it.default.is_none()).count();
    let needs_more = !is_open(old) && required(&is) > required(&was);
    let takes_fewer = !is_open(new) && is.len() < required(&was);
    (old.shape, old.is_async) == (new.shape, new.is_async)
        && (old.shape != Shape::Function
            || (!needs_more && !takes_fewer && was.iter().zip(&is).all(keeps_place)))
}

/// Whether the deprecated `shim` does just what the definition `heir` does, which is called `name`.
/// "Use x instead" alone may mean anything.
pub(super) fn is_only_a_name_for(
    surface: &Surface,
    shim: &Definition,
    name: &str,
    heir: usize,
) -> bool {
    let other = &surface.definitions[heir];
    match shim.shape {
        Shape::Class => {
            let init = shim.members.get("__init__").filter(|it| it.is_offered);
            shim.base == Some(heir)
                && public(&shim.members).next().is_none()
                && init.is_none_or(|it| !surface.definitions[it.definition].body.sets_up_otherwise)
        }
        _ if shim.body.forwards_to(name) => {
            other.shape == Shape::Value || passes_alike(shim, other)
        }
        // A shim that only fails has nothing to hold against the library's word.
        _ => {
            shim.body.work.is_none_or(|it| Some(it) == other.body.work)
                && shim.parameters == other.parameters
        }
    }
}

/// Whether each argument of `shim` reaches the parameter of `heir` that it would reach directly, and
/// has the same default there.
fn passes_alike(shim: &Definition, heir: &Definition) -> bool {
    let (places, passed) = (positional(heir), shim.body.forward.iter().flat_map(|it| &it.passed));
    let named = |name: &str| heir.parameters.iter().find(|it| it.name == name);
    let mut own = shim
        .parameters
        .iter()
        .enumerate()
        .filter(|(_, it)| !matches!(it.kind, ParamKind::Args | ParamKind::Kwargs));
    own.all(|(place, own)| {
        let by_place = places.get(place).copied().filter(|_| own.kind.takes_position());
        let reached = match passed.clone().find(|(name, _)| *name == own.name) {
            Some((_, Some(keyword))) => named(keyword),
            Some((_, None)) => by_place,
            // What it drops must not land in another parameter.
            None => return by_place.is_none_or(|it| it.name == own.name),
        };
        let is_reached = |direct: &Parameter| reached.is_some_and(|it| it.name == direct.name);
        by_place.is_none_or(is_reached)
            && named(&own.name).is_none_or(is_reached)
            && (own.default.is_none() || reached.is_none_or(|it| it.default == own.default))
    })
}
