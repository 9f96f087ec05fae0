//! Python source that stands in for a library's new release. It declares what a pack mentions,
//! and is only ever parsed.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::{Action, Changes, Entry, Flag, Only, Role, path};

/// Nothing binds this name, so flow takes its value for unknown.
const UNKNOWN: &str = "_unknown";

/// A module, or a name in one.
#[derive(Default)]
struct Item {
    members: BTreeMap<String, Item>,
    parameters: Vec<String>,
    is_class: bool,
    /// The module and the name of its base.
    base: Option<(&'static str, &'static str)>,
    /// The annotation of its value, or if it `is_called`, of its result.
    annotation: Option<String>,
    is_called: bool,
    /// The module that it is imported from.
    origin: Option<String>,
}

#[derive(Default)]
struct Modules(BTreeMap<String, Item>);

impl Modules {
    fn declare(&mut self, name: &str) -> &mut Item {
        for package in path::lineage(path::module(name)) {
            self.0.entry(package.to_owned()).or_default();
        }
        let module = self.0.entry(path::module(name).to_owned()).or_default();
        path::names(name)
            .fold(module, |holder, name| holder.members.entry(name.to_owned()).or_default())
    }
}

/// The source of each module, by its dotted name. `changes` gains the constructor keywords that
/// the real library would have shown.
pub(crate) fn outline(changes: &mut Changes) -> BTreeMap<String, String> {
    let keywords: Vec<_> =
        changes.entries.iter().filter_map(|(name, entry)| keyword(name, entry)).collect();
    for (name, entry) in keywords {
        changes.entries.entry(name).or_insert(entry);
    }

    let mut modules = Modules::default();
    for (old, entry) in &changes.entries {
        let new = changes.forward(old);
        match path::parent(&new).filter(|_| entry.role == Some(Role::Parameter)) {
            Some(function) => {
                modules.declare(function).parameters.push(path::last(&new).to_owned())
            }
            None => _ = modules.declare(&new),
        }
        let base = match entry.role {
            Some(Role::Key) => Some(("typing", "TypedDict")),
            Some(Role::Member) => Some(("enum", "Enum")),
            _ => None,
        };
        if let Some(((module, _), class)) = base.zip(path::parent(&new)) {
            modules.declare(class).base = base;
            modules.declare(&format!("{}:_{module}", path::module(&new))).origin =
                Some(module.to_owned());
        }
        if !path::is_module(old) {
            modules.declare(&changes.forward(path::module(old)));
        }
    }
    for (name, (annotation, _)) in &changes.types {
        let (class, is_list) = path::element(annotation);
        let class = changes.forward(class);
        modules.declare(&class).is_class = true;
        let alias = format!("_{}", path::module(&class).replace('.', "__"));
        let spelled = format!("{alias}.{}", path::names(&class).collect::<Vec<_>>().join("."));
        let called = name.strip_suffix("()");
        let new = changes.forward(called.unwrap_or(name));
        let item = modules.declare(&new);
        item.annotation = Some(if is_list { format!("list[{spelled}]") } else { spelled });
        item.is_called = called.is_some();
        modules.declare(&format!("{}:{alias}", path::module(&new))).origin =
            Some(path::module(&class).to_owned());
    }
    for (name, (exporters, _)) in &changes.exports {
        let new = changes.forward(name);
        modules.declare(&new);
        for exporter in
            exporters.iter().map(|it| changes.forward(it)).filter(|it| it != path::module(&new))
        {
            modules.declare(&format!("{exporter}:{}", path::last(&new))).origin = Some(new.clone());
        }
    }
    let render = |module: Item| {
        let mut out = String::new();
        module.members.iter().for_each(|(name, item)| write(&mut out, name, item, 0));
        out
    };
    modules.0.into_iter().map(|(name, module)| (name, render(module))).collect()
}

/// The entry for the constructor keyword that the member `name` is, or may be.
fn keyword(name: &str, entry: &Entry) -> Option<(String, Entry)> {
    let (holder, last) =
        (path::parent(name).filter(|holder| !path::is_module(holder))?, path::last(name));
    let action = match entry.role {
        Some(Role::Field) => entry.action.clone(),
        Some(_) => return None,
        None => Action::Flag(Flag {
            message: format!(
                "the pack does not say whether `{last}` of `{holder}` is this keyword"
            ),
            advice: "Give its entry a `kind`, or install the library.".to_owned(),
            only: Some(Only::Proved),
        }),
    };
    Some((format!("{holder}.__init__.{last}"), Entry::new(action, Some(Role::Parameter))))
}

fn write(out: &mut String, name: &str, item: &Item, depth: usize) {
    let (indent, receiver) = ("    ".repeat(depth), if depth == 0 { "" } else { "self, " });
    let returns = item.annotation.as_ref().map(|it| format!(" -> {it}")).unwrap_or_default();
    let mut parameters: Vec<_> =
        item.parameters.iter().map(|name| format!("{name}={UNKNOWN}, ")).collect();
    parameters.sort();
    parameters.dedup();
    _ = match (&item.origin, &item.annotation) {
        (Some(module), _) if path::is_module(module) => writeln!(out, "import {module} as {name}"),
        (Some(symbol), _) => writeln!(out, "from {} import {name}", path::module(symbol)),
        _ if item.is_class || !item.members.is_empty() => {
            let base =
                item.base.map(|(module, base)| format!("(_{module}.{base})")).unwrap_or_default();
            writeln!(out, "{indent}class {name}{base}:\n{indent}    pass")
        }
        _ if item.is_called || !parameters.is_empty() => {
            let parameters = parameters.concat();
            writeln!(
                out,
                "{indent}def {name}({receiver}*_args, {parameters}**_kwargs){returns}: return {UNKNOWN}"
            )
        }
        (_, Some(annotation)) => writeln!(out, "{indent}{name}: {annotation}"),
        _ => writeln!(out, "{indent}{name} = {UNKNOWN}"),
    };
    if item.origin.is_none() {
        item.members.iter().for_each(|(name, member)| write(out, name, member, depth + 1));
    }
}
