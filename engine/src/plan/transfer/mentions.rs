//! The spellings of a moved name that are no plain access to its old module.

use ruff_python_ast::name::Name;
use ruff_text_size::{TextRange, TextSize};
use rustc_hash::FxHashSet;

use super::accesses::module_at_path;
use super::routes::routes;
use super::spec::Transfer;
use crate::facts::{line_around, widen};
use crate::flow::{Effort, Value};
use crate::index::{Ctx, Kind, NodeId, Parent};
use crate::judge::exposure::is_doctest_output;
use crate::judge::{Form, Verdict};
use crate::pack::path;
use crate::plan::file::{Draft, Site};
use crate::plan::spelling::Speller;
use crate::report::Reason;
use crate::scan::{is_word_char, occurrences};
use crate::workspace::{Language, paths};

impl<'db> Draft<'db> {
    /// Settles the sites of moved names, other than those at the `accesses`.
    pub(super) fn review_other_sites(&mut self, accesses: &FxHashSet<TextRange>) {
        for position in 0..self.sites.len() {
            let site = &self.sites[position];
            let Some(rename) = site.rename else { continue };
            let transfers = || {
                self.spec
                    .departing()
                    .filter(|it| (&it.name, &it.new) == (&rename.name, &rename.new))
            };
            let is_left = matches!(site.verdict, Verdict::Stays(Reason::KeepPattern))
                || self.shims.iter().any(|it| it.contains_range(site.range));
            if transfers().next().is_none() || is_left {
                continue;
            }
            let is_access = accesses.contains(&site.range);
            if let Some((range, new, verdict)) =
                transfers().filter(|_| !is_access).find_map(|it| self.as_path(site, it))
            {
                let site = &mut self.sites[position];
                (site.range, site.new, site.verdict) = (range, new, verdict);
                continue;
            }
            let doubt = transfers().filter(|_| !is_access).find_map(|it| self.doubt(site, it));
            let is_same = rename.name == rename.new;
            let is_in_prose = self.index.source.language == Language::Prose && site.node.is_none();
            self.sites[position].verdict = match (doubt, &site.verdict) {
                (Some(doubt), _) => doubt,
                (None, Verdict::Target { .. }) if is_same && is_in_prose => {
                    Verdict::Stays(Reason::Text)
                }
                (None, Verdict::Target { .. } | Verdict::Unsure(_)) if is_same => Verdict::OTHER,
                (None, _) => continue,
            };
        }
    }

    /// The whole path, its replacement and its verdict, if `site` follows the path of the old module.
    fn as_path(&self, site: &Site, transfer: &Transfer) -> Option<(TextRange, Name, Verdict)> {
        let (index, names) = (self.index, &self.names);
        (site.is_candidate && site.node.is_none_or(|it| index[it].name().is_none()))
            .then_some(())?;
        let whole = match site.verdict {
            Verdict::Target { form: Form::Dotted(range), .. } => range,
            _ => TextRange::new(widen(index, site.range, ".:").start(), site.range.end()),
        };
        // A label may stand before the path, as in `call:shop.cli:main`.
        let written = index.text(whole);
        let starts = std::iter::once(0).chain(written.match_indices(':').map(|it| it.0 + 1));
        let is_old = |it: &str| {
            module_at_path(names, self.file, it) == Some(transfer.source)
                || it == transfer.source.name(names.db)
        };
        let (start, module) = starts
            .filter_map(|at| Some((at, path::parent(&written[at..])?)))
            .find(|(_, it)| is_old(it))?;
        let is_in_string = site.node.is_some_and(|it| index[it].parent != Parent::Docstring);
        let (is_output, (before, after)) =
            (is_doctest_output(names.db, self.file, site.range), line_around(index, whole));
        let is_written_out = index
            .enclosing(index.scope_at(whole.start()))
            .any(|it| matches!(index.scope_name(it), Some("__repr__" | "__str__")));
        // Python prints these forms itself, with the module that defines the class.
        let is_printed = (is_in_string || is_output)
            && !is_written_out
            && (before.ends_with("<class '")
                || (before.ends_with('<') && after.starts_with(" object at")));
        let verdict = match &site.verdict {
            _ if is_printed => Verdict::target(crate::Evidence::Convention).by_rule("own_name"),
            Verdict::Unsure(_) | Verdict::Target { .. } => {
                site.verdict.clone().in_form(Some(Form::Word))
            }
            _ if self.is_pinned(site) => return None,
            _ if is_in_string || is_output => {
                Verdict::dynamic("this may be output that has the target's module")
                    .by_rule("own_name")
            }
            _ => return None,
        };
        let top = module_at_path(names, self.file, path::top(module));
        let separator = &written[start + module.len()..][..1];
        let new = format!(
            "{}{separator}{}",
            Speller::under(names, top).absolute(transfer.home.stem()),
            transfer.new
        );
        Some((whole.add_start(TextSize::new(start as u32)), new.into(), verdict))
    }

    /// Whether `--pin` has left `site`, as the name that the target stays published under.
    fn is_pinned(&self, site: &Site) -> bool {
        site.verdict == Verdict::OTHER && site.rename.is_some_and(|it| it.keeping.pin)
    }

    /// The block for a site that may look for the name in its old module.
    fn doubt(&self, site: &Site, transfer: &Transfer) -> Option<Verdict> {
        let (index, db) = (self.index, self.names.db);
        let Transfer { source, name, .. } = transfer;
        let route = routes(db, self.job).iter().find(|it| it.source == *source && it.name == *name);
        let kind = site.node.map(|it| index[it].kind);
        let is_write = matches!(kind, Some(Kind::Attr { ctx: Ctx::Store | Ctx::Delete, .. }));
        let block = |how: &str| {
            let why = format!("`{name}` leaves `{}`, and {how}", source.name(db));
            Some(Verdict::unsure(Reason::Unresolved, why).in_form(None))
        };
        let (before, _) = line_around(index, site.range);
        let leaf = paths::name(source.stem(db));
        let is_in_string = site
            .node
            .is_some_and(|it| index[it].name().is_none() && index[it].parent != Parent::Docstring);
        let is_after = |module: &str| {
            before_its_group(&before.replace('\\', "")).strip_suffix('.').is_some_and(|it| {
                occurrences(it, module).any(|at| usize::from(at.end()) == it.len())
            })
        };
        if is_in_string && is_after(&source.name(db)) && !self.is_pinned(site) {
            return block("this has its old path");
        }
        // What is in doubt is settled now, as for a rename, or `check` would report it later.
        let is_shimmed = transfer.deprecate && !matches!(site.verdict, Verdict::Unsure(_));
        if (route.is_some_and(|it| it.is_kept) || is_shimmed)
            && !is_write
            && transfer.name == transfer.new
        {
            return None;
        }
        let may_be_source = |node: NodeId| {
            let values =
                self.flow.with_effort(Effort::Flow, || self.flow.eval(self.file.node(node)));
            values
                .any(|it| matches!(it, Value::AnyModule) || *it == Value::Module(*source))
                .is_possible()
        };
        let is_near = occurrences(before, leaf).next().is_some();
        let is_in_source = self.names.layout.module_of(db, self.file) == *source;
        let is_listed =
            || index.exports.iter().flat_map(|it| &it.entries).any(|it| site.node == Some(*it));
        match (&site.verdict, kind) {
            (Verdict::Unsure(doubt), _) if doubt.rule == Some("own_name") => None,
            (Verdict::Unsure(_), Some(Kind::Name { ctx: Ctx::Store, .. }))
                if name == &transfer.new =>
            {
                None
            }
            (Verdict::Unsure(_), Some(Kind::Name { ctx: Ctx::Store, .. })) => {
                Some(site.verdict.clone())
            }
            (Verdict::Unsure(_), _) if name == &transfer.new => {
                Some(site.verdict.clone().in_form(None))
            }
            (Verdict::Unsure(_), _) => None,
            (Verdict::Stays(Reason::String), _) if is_in_string => {
                let is_import = is_near && before.contains("import ");
                (is_import || is_after(leaf))
                    .then(|| block("this may be code that looks for it there"))?
            }
            (Verdict::Stays(_), _) => None,
            (_, Some(Kind::Attr { value, .. })) => may_be_source(value)
                .then(|| block("this may get it there without an import that could follow"))?,
            (_, Some(Kind::Name { .. } | Kind::ImportMember { .. } | Kind::Keyword { .. })) => None,
            (Verdict::Target { rule: Some("sphinx" | "prose" | "fixtures"), .. }, _) => None,
            (Verdict::Target { rule: Some("declaration"), .. }, _)
                if is_listed() || self.cargo.home_at(site.range.start()).is_some() =>
            {
                None
            }
            (Verdict::Target { form: Form::Dotted(_), .. }, _) => None,
            _ if index.source.language == Language::Prose => None,
            _ => {
                let call = site.node.and_then(|it| index.call_taking(it));
                let owner =
                    call.and_then(|it| index.positional(it, 0)).filter(|it| Some(*it) != site.node);
                owner
                    .map_or(is_near || is_in_source || site.node.is_some(), may_be_source)
                    .then(|| block("this may look for it there"))?
            }
        }
    }
}

/// `before` without the start of a pattern's group of names that it ends in, as `(Other|` is.
fn before_its_group(before: &str) -> &str {
    let rest = before.trim_end_matches(|it| is_word_char(it) || it == '|');
    rest.strip_suffix('(').or_else(|| rest.strip_suffix("(?:")).unwrap_or(before)
}
