//! What a recorder must watch to settle a plan's open sites, and to check its proofs.

use std::sync::Arc;

use ruff_text_size::{TextRange, TextSize};

use super::job::{Job, Purpose, Rename, Spec, prepare};
use super::verdicts::{Occurrence, verdicts};
use crate::db::{Db, File};
use crate::family::{Family, family};
use crate::index::{
    Binding, Bound, Ctx, Index, Kind, NodeId, Parent, ScopeId, ScopeKind, file_index,
};
use crate::judge::{Judge, Verdict};
use crate::names::{Names, Symbol};
use crate::observation::{Claim, Probe, ProbeKind, Probes, Watch};
use crate::report::{Plan, Reason, Refusal};
use crate::request::Request;
use crate::workspace::{Language, Locator, Module};

/// `plan` is that of `request`.
pub(crate) fn probes(db: &dyn Db, request: &Request, plan: &Plan) -> Result<Probes, Refusal> {
    let prepared = prepare(db, Arc::new(request.clone()), Purpose::Rename);
    let (spec, _) = prepared.as_ref().map_err(Clone::clone)?;
    let open = plan.edits.iter().map(|it| &it.at).chain(plan.blocking().map(|it| &it.at));
    let mut open: Vec<_> = open.map(|it| (&*it.path, it.start, it.end)).collect();
    open.sort_unstable();
    let mut all = Probes {
        root: db.shared().tree.read().root.clone(),
        watches: spec.renames.iter().map(|it| watch(db, spec, it)).collect(),
        changes: request.changes.clone(),
        ..Probes::default()
    };
    let names = Names::new(db, &spec.former);
    for task in super::concerned(db, Job::new(db, Arc::clone(spec))) {
        let (file, known) = (task.file(db), all.probes.len());
        let (path, index) = (file.path(db), file_index(db, file));
        for &watch in &task.parts(db).renames {
            let rename = &spec.renames[watch as usize];
            let subject = spec.subject(db, rename);
            let words = rename.words.iter().map(|it| it.0.clone()).collect();
            let (family, found) = (family(db, subject), verdicts(db, subject, file, words));
            if family.only_in.is_some() || found.occurrences.is_empty() {
                continue;
            }
            let may_be_edited = |it: &Occurrence| {
                let start = index.source.bytes(it.range).start as u64;
                let before = open.partition_point(|it| (it.0, it.1) <= (path, start));
                open[..before].last().is_some_and(|it| it.0 == &**path && start < it.2)
            };
            let is_code = index.source.language == Language::Python && index.fault.is_none();
            if is_code || found.occurrences.iter().any(may_be_edited) {
                all.files.insert(Arc::clone(path));
            }
            let mut prober = Prober {
                all: &mut all,
                names: &names,
                watch: watch as usize,
                rename,
                family,
                file,
                index,
                locator: Locator::new(path, &index.source),
                takes_keywords: Judge::new(db, subject, file).takes_keywords(),
            };
            for it in &found.occurrences {
                let is_edited = may_be_edited(it);
                if is_edited {
                    prober.note_text(it);
                }
                if is_code {
                    prober.site(it, is_edited);
                }
            }
            if is_code {
                prober.definitions();
            }
        }
        if all.probes.len() > known {
            all.digests.insert(Arc::clone(path), index.source.digest);
        }
    }
    Ok(all)
}

fn watch(db: &dyn Db, spec: &Spec, rename: &Rename) -> Watch {
    let family = family(db, spec.subject(db, rename));
    Watch {
        name: rename.name.to_string(),
        is_attribute: family.is_attribute(),
        modules: family.modules().map(|it| Arc::clone(it.0.path(db))).collect(),
        ..Watch::default()
    }
}

/// Whether `node` is in code that can be given a probe.
pub(super) fn is_run(index: &Index, node: NodeId) -> bool {
    index.source.language == Language::Python
        && !index.in_doctest(index[node].scope)
        && !index.in_comment(node)
        && annotation(index, node).is_none()
}

/// The annotation that `node` is a part of.
fn annotation(index: &Index, node: NodeId) -> Option<NodeId> {
    let outermost = std::iter::successors(Some(node), |&it| index.parent(it)).last()?;
    (index[outermost].parent == Parent::Annotation).then_some(outermost)
}

/// Adds the probes of one rename in one file.
struct Prober<'a, 'db> {
    all: &'a mut Probes,
    names: &'a Names<'db>,
    watch: usize,
    rename: &'db Rename,
    family: &'db Family,
    file: File,
    index: &'db Index,
    locator: Locator<'db>,
    takes_keywords: bool,
}

impl Prober<'_, '_> {
    fn add(&mut self, kind: ProbeKind, at: TextSize, verdict: Claim) -> &mut Probe {
        let before = &self.index.source.text()[..usize::from(at)];
        let column = before.rsplit(['\n', '\r']).next().unwrap_or_default();
        self.all.probes.push_mut(Probe {
            watch: self.watch,
            kind,
            path: Arc::clone(self.file.path(self.names.db)),
            line: self.locator.locate(TextRange::empty(at)).line,
            column: column.trim_start_matches('\u{feff}').len() as u32,
            verdict,
            scope: String::new(),
            offset: None,
            names: Default::default(),
        })
    }

    fn callee_taking(&self, node: NodeId) -> Option<&str> {
        self.index.callee_name(self.index.call_taking(node)?)
    }

    /// Notes the text around a site that may be edited, if code can cut the name from it.
    fn note_text(&mut self, site: &Occurrence) {
        let index = self.index;
        let text = match site.node {
            Some(node) if let Some(annotation) = annotation(index, node) => {
                index.text(index[annotation].focus()).to_owned()
            }
            Some(node)
                if index[node].name().is_none() && index[node].parent != Parent::Docstring =>
            {
                let is_getter =
                    matches!(self.callee_taking(node), Some("attrgetter" | "methodcaller"));
                self.all.watches[self.watch].has_getter |= is_getter;
                index.text(index[node].focus()).to_owned()
            }
            None if index.source.language == Language::Text => self.locator.line_text(site.range),
            _ => return,
        };
        if text != self.rename.name.as_str() {
            self.all.watches[self.watch].texts.insert(text);
        }
    }

    fn site(&mut self, site: &Occurrence, may_be_edited: bool) {
        let index = self.index;
        let Some(id) = site.node.filter(|&it| is_run(index, it)) else { return };
        let (node, name) = (index[id], self.rename.name.as_str());
        let claim = match &site.verdict {
            Verdict::Target { .. } => Some(Claim::Target),
            Verdict::Stays(Reason::OtherSymbol) => Some(Claim::Other),
            Verdict::Unsure(doubt) if doubt.is_of_a_value => Some(Claim::Open),
            _ => None,
        };
        let is_lookup =
            matches!(self.callee_taking(id), Some("getattr" | "hasattr" | "setattr" | "delattr"));
        if !may_be_edited && node.name().is_some_and(|it| &index[it] == name) {
            self.keeps_its_name(id);
        }
        let mut module = "";
        let (kind, at, claim) = match (node.kind, claim) {
            (Kind::Attr { name: it, .. }, Some(claim))
                if self.family.is_attribute() && &index[it] == name =>
            {
                (ProbeKind::Attribute, node.range.end(), claim)
            }
            (Kind::Keyword { .. }, Some(claim))
                if self.takes_keywords && index.parent(id).is_some() =>
            {
                (ProbeKind::Keyword, node.range.start(), claim)
            }
            (Kind::Name { ctx: Ctx::Load, .. }, Some(Claim::Open)) => {
                (ProbeKind::Variable, node.range.start(), Claim::Open)
            }
            (Kind::ImportPart { import, .. }, Some(Claim::Open)) => {
                module = index.text(TextRange::new(index[import].path.start(), node.range.end()));
                (ProbeKind::Module, index[import].statement.start(), Claim::Open)
            }
            (Kind::ImportMember { import, .. }, Some(Claim::Open)) => {
                module = index.text(index[import].path);
                (ProbeKind::Member, index[import].statement.start(), Claim::Open)
            }
            (Kind::Str { .. }, _) if index.string(id) == Some(name) => match claim {
                _ if node.parent == Parent::Docstring => return,
                _ if !may_be_edited => (ProbeKind::String, node.range.start(), Claim::Other),
                Some(claim) if is_lookup => (ProbeKind::Lookup, node.range.start(), claim),
                _ => return,
            },
            _ => return,
        };
        let probe = self.add(kind, at, claim);
        probe.scope = module.replace(|it: char| it.is_whitespace() || it == '\\', "");
        probe.offset = (kind != ProbeKind::String).then(|| site.range.start().into());
    }

    fn keeps_its_name(&mut self, id: NodeId) {
        let (index, at) = (self.index, self.index[id].range.start());
        let defines = |it: &Binding| it.node == id && matches!(it.bound, Bound::Function(_));
        match index[id].kind {
            Kind::Keyword { .. } if index.parent(id).is_some() => {
                self.add(ProbeKind::Label, at, Claim::Other);
            }
            Kind::Name { name, .. }
                if index.bindings(index[id].scope, name).iter().any(defines) =>
            {
                self.add(ProbeKind::Namesake, at, Claim::Other).column = 0;
            }
            _ => {}
        }
    }

    /// The classes, functions and the module that have the name, whether of the family or not.
    fn definitions(&mut self) {
        let (index, names, name) = (self.index, self.names, self.rename.name.as_str());
        let is_attribute = self.family.is_attribute();
        for id in index.scope_ids().filter(|&it| !index.in_doctest(it)) {
            let scope = self.file.scope(id);
            let kind = match index[id].kind {
                ScopeKind::Class
                    if (is_attribute || self.takes_keywords) && index.declares(id, name) =>
                {
                    ProbeKind::Class
                }
                ScopeKind::Function if self.takes_keywords && index.takes_keyword(id, name) => {
                    ProbeKind::Function
                }
                _ => continue,
            };
            // A class may only pass a module's function on.
            let is_ours = self.family.has_scope(scope)
                || (self.family.is_global
                    && names.origins(scope, name).iter().any(|it| self.family.has(it)));
            if let Some(label) = index[id].name {
                let target = Some(names.target_name(scope, name));
                self.define(kind, id, index[label].range.start(), is_ours, target);
            }
        }
        let symbols = names.module_member(Module(self.file), name);
        if is_attribute && symbols.iter().any(|it| !matches!(it, Symbol::Unresolved(_))) {
            let is_ours = symbols.iter().any(|it| self.family.has(it));
            let target = match symbols[..] {
                [Symbol::In(it)] if names.in_workspace(it.file) => {
                    Some(names.target_name(it, name))
                }
                _ => None,
            };
            for binding in index.bindings_named(ScopeId::MODULE, name) {
                let at = index[binding.node].range.start();
                self.define(ProbeKind::Global, ScopeId::MODULE, at, is_ours, target.clone());
            }
            self.define(ProbeKind::Global, ScopeId::MODULE, 0.into(), is_ours, target).line = 0;
        }
    }

    fn define(
        &mut self,
        kind: ProbeKind,
        id: ScopeId,
        at: TextSize,
        is_ours: bool,
        target: Option<String>,
    ) -> &mut Probe {
        let (scope, title) = (self.index.qualified_name(id), self.names.title(self.file.scope(id)));
        let probe = self.add(kind, at, if is_ours { Claim::Target } else { Claim::Other });
        (probe.column, probe.scope, probe.names) = (0, scope, (title, target));
        probe
    }
}
