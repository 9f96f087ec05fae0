//! Symbols that left their module. Only the code that reaches one through that module changes.
//! `from` imports are rewritten with the other imports.

use ruff_python_ast::name::Name;
use ruff_text_size::TextRange;

use crate::flow::Value;
use crate::index::{Bound, ImportForm, ImportId, Kind, NodeId, ScopeId};
use crate::judge::{Form, Verdict};
use crate::pack::path;
use crate::plan::file::{Draft, Replacement, Site};
use crate::plan::job::{Rename, Spec};
use crate::report::{Evidence, Reason};
use crate::workspace::Module;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(in crate::plan) struct Departure {
    pub(super) name: Name,
    /// The module that had it, in each release that is at hand.
    pub(super) left: Vec<Module>,
    /// `module:name` in the new release.
    pub(super) to: String,
}

impl Departure {
    pub(in crate::plan) fn home(&self) -> &str {
        path::module(&self.to)
    }
}

impl Spec {
    pub(in crate::plan) fn departure(&self, module: Module, name: &str) -> Option<&Departure> {
        self.departures.iter().find(|it| it.name == name && it.left.contains(&module))
    }
}

/// The departure that `site` reaches through the old module itself.
fn departure_at<'db>(draft: &Draft<'db>, site: &Site) -> Option<&'db Departure> {
    draft.spec.departure(module_at(draft, site)?, &site.rename?.name)
}

/// The module that `site` takes its name from, if it says.
pub(super) fn module_at(draft: &Draft, site: &Site) -> Option<Module> {
    let (index, names) = (draft.index, &draft.names);
    let module = match (site.node.map(|node| index[node].kind), &site.verdict) {
        (Some(Kind::ImportMember { import, .. }), _) => names.import_source(draft.file, import)?,
        (Some(Kind::Attr { value, .. }), _) => {
            let owners = draft.seen(value);
            let mut owners = owners.iter().filter(|owner| **owner != Value::None);
            let (Some(&Value::Module(module)), None) = (owners.next(), owners.next()) else {
                return None;
            };
            module
        }
        (_, Verdict::Target { form: Form::Dotted(range), .. }) => {
            names.module_named(draft.file, path::parent(index.text(*range))?)?
        }
        _ => return None,
    };
    Some(module)
}

/// The verdict for a site of a symbol that may have left a module, if that changes it.
pub(super) fn verdict(draft: &Draft, site: &Site, rename: &Rename) -> Option<Verdict> {
    let (index, name) = (draft.index, &rename.name);
    let home = draft
        .spec
        .departures
        .iter()
        .find(|it| it.name == *name && path::last(&it.to) == rename.new)?
        .home();
    if !site.verdict.may_be_target() || index.fault.is_some() {
        return None;
    }
    let kind = site.node.map(|node| index[node].kind);
    if departure_at(draft, site).is_some() {
        return matches!(kind, Some(Kind::ImportMember { .. }))
            .then(|| Verdict::target(Evidence::Binding));
    }
    let review = |how: &str| {
        Some(
            Verdict::unsure(
                Reason::Unresolved,
                format!("`{name}` is now `{home}.{}`, and {how}", rename.new),
            )
            .in_form(None),
        )
    };
    let is_starred = |import: ImportId| {
        let source = (index[import].form == ImportForm::Star)
            .then(|| draft.names.import_source(draft.file, import));
        source.flatten().is_some_and(|module| draft.spec.departure(module, name).is_some())
    };
    let is_bound = index.declares(ScopeId::MODULE, name);
    // Whatever imported the symbol goes on handing it out.
    let follows_its_import = match (kind, &site.verdict) {
        (Some(Kind::Name { .. }), _) if !is_bound && index.import_ids().any(is_starred) => {
            return review("this gets it by a star import of its old module");
        }
        (Some(Kind::Name { .. } | Kind::ImportMember { .. }), _) => true,
        (Some(Kind::Attr { value, .. }), _) => {
            let owners = draft.flow.eval(draft.file.node(value));
            let is_any = |test: &dyn Fn(Module) -> bool| {
                draft
                    .seen(value)
                    .iter()
                    .any(|it| matches!(*it, Value::Module(module) if test(module)))
            };
            match is_any(&|module| draft.spec.departure(module, name).is_some()) {
                // The old module is only a fallback for the new one.
                true => {
                    *name == rename.new && is_any(&|module| module.name(draft.names.db) == home)
                }
                false => !owners.is_open() || site.verdict.is_target() || *name != rename.new,
            }
        }
        (
            _,
            Verdict::Target { form: Form::Dotted(_), .. }
            | Verdict::Target { rule: Some("sphinx" | "prose"), .. },
        ) => true,
        _ => index.exports.iter().flat_map(|it| &it.entries).any(|entry| site.node == Some(*entry)),
    };
    match follows_its_import {
        true => (*name == rename.new).then_some(Verdict::OTHER),
        false => review("this may look for it in its old module"),
    }
}

/// Spells each departed symbol that is read off its old module by its new path, and imports that.
pub(in crate::plan) fn replace_departed(draft: &mut Draft) {
    let (index, mut needed) = (draft.index, Vec::<(ImportId, &str)>::new());
    for position in 0..draft.sites.len() {
        let site = &draft.sites[position];
        let Verdict::Target { evidence, rule, form } = site.verdict else { continue };
        let Some(departure) = departure_at(draft, site) else { continue };
        let (range, text) = match (site.node.map(|node| (node, index[node].kind)), form) {
            (Some((node, Kind::Attr { .. })), _) => {
                match importers(draft, node, departure.home()) {
                    Ok(imports) => {
                        needed.extend(imports.into_iter().map(|import| (import, departure.home())));
                        (index[node].range, departure.to.replace(':', "."))
                    }
                    Err(why) => {
                        let why = format!(
                            "`{}` is now in `{}`, and {why}",
                            departure.name,
                            departure.home()
                        );
                        draft.sites[position].verdict =
                            Verdict::unsure(Reason::Unresolved, why).in_form(None);
                        continue;
                    }
                }
            }
            (_, Form::Dotted(range)) if index.text(range).contains(':') => {
                (range, departure.to.clone())
            }
            (_, Form::Dotted(range)) => (range, departure.to.replace(':', ".")),
            _ => continue,
        };
        draft.replacements.retain(|word| !range.contains_range(word.range));
        draft.replacements.push(Replacement { range, text, evidence, rule });
    }
    needed.sort_by_key(|&(import, home)| (index[import].statement.start(), home));
    needed.dedup_by_key(|(import, home)| (index[*import].statement, *home));
    for added in needed.chunk_by(|a, b| index[a.0].statement == index[b.0].statement) {
        let statements: Vec<_> =
            added.iter().map(|(_, home)| (format!("import {home}"), "")).collect();
        let (range, text) = crate::plan::imports::insertion(draft, &index[added[0].0], &statements);
        draft.replacements.push(Replacement {
            range,
            text,
            evidence: Evidence::Binding,
            rule: None,
        });
    }
}

/// The imports that `import home` must follow, for the attribute `node` to be spelled from `home`.
fn importers(draft: &Draft, node: NodeId, home: &str) -> Result<Vec<ImportId>, String> {
    let index = draft.index;
    let root =
        std::iter::successors(Some(node), |&node| index.receiver(node)).last().unwrap_or(node);
    let bindings = |name| index.bindings(index.lookup(index[node].scope, name), name);
    let import = |bound| if let Bound::Import(import) = bound { Some(import) } else { None };
    let is_plain = |id: ImportId| index[id].form == ImportForm::Module && index[id].alias.is_none();
    let unreachable = || "this does not reach the old module by a plain import".to_owned();
    let Kind::Name { name, .. } = index[root].kind else { return Err(unreachable()) };
    let imports: Vec<_> =
        bindings(name).iter().filter_map(|binding| import(binding.bound)).collect();
    if imports.is_empty() || index.text(index[node].range).contains(['#', '(']) {
        return Err(unreachable());
    }

    let top = path::top(home);
    let namesakes = index.name_id(top).map(bindings).unwrap_or_default();
    let is_placeholder =
        |bound| matches!(bound, Bound::Value(value) if index[value].kind == Kind::None);
    if let Some(taken) = namesakes
        .iter()
        .find(|it| !import(it.bound).is_some_and(is_plain) && !is_placeholder(it.bound))
    {
        return Err(format!(
            "`{top}` is bound to something else at {}",
            draft.place(index[taken.node].range)
        ));
    }
    let gives_home = |id: ImportId| {
        let module = draft.names.import_source(draft.file, id).filter(|_| is_plain(id));
        let name = module.map_or_else(
            || draft.names.written_path(draft.file, id, usize::MAX),
            |it| draft.final_name(it, &[]),
        );
        is_plain(id) && path::lineage(&name).any(|it| it == home)
    };
    // An import in one branch does not serve another.
    let is_sure = |id: ImportId, use_: TextRange| {
        index.is_unconditional(index[id].scope, index[id].reach)
            || index[id].reach.contains_range(use_)
    };
    let in_sight =
        imports.iter().copied().chain(namesakes.iter().filter_map(|it| import(it.bound)));
    if in_sight.filter(|&id| gives_home(id)).any(|id| is_sure(id, index[node].range)) {
        return Ok(Vec::new());
    }
    let sure = imports.iter().copied().find(|&id| is_sure(id, index[node].range));
    Ok(sure
        .map_or_else(|| imports.into_iter().filter(|&id| !gives_home(id)).collect(), |id| vec![id]))
}
