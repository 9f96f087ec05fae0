//! Whether a written path leads to a module.

use ruff_text_size::{TextRange, TextSize};

use super::block;
use super::written_path::{Lead, WrittenPath};
use crate::facts::line_around;
use crate::judge::{Form, Judge, Verdict};
use crate::models::readers::Reader;
use crate::workspace::{Module, any_file_fits, exists, is_file, kinds, paths, paths_named};

/// What a written path has to do with the module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fit {
    /// It leads there from the file's folder or one above.
    Exact,
    /// It has the module's whole path from its source root, after a start that is not known.
    FromItsRoot,
    /// It may lead there.
    Possible,
    Other,
}

/// A module of the workspace, where a path looks for it.
pub(super) struct Goal<'a, 'db> {
    pub(super) judge: &'a Judge<'db>,
    pub(super) module: Module,
    /// Its path without an extension, under its old name.
    pub(super) stem: String,
}

impl<'a, 'db> Goal<'a, 'db> {
    pub(super) fn of(judge: &'a Judge<'db>) -> Option<Self> {
        let db = judge.db;
        let module = judge.family.modules().find(|module| judge.names.in_workspace(module.0))?;
        let former =
            judge.subject.former(db).modules().iter().find(|former| former.module == module);
        let stem = former.map_or(module.stem(db).to_owned(), |former| {
            paths::join(judge.names.layout.root_of(module.stem(db)), &former.old.replace('.', "/"))
        });
        Some(Self { judge, module, stem })
    }

    /// Whether it is in no package, so that its name alone is its path.
    pub(super) fn is_top_level(&self) -> bool {
        self.judge.names.layout.is_root(paths::parent(&self.stem))
            && !self.judge.names.layout.is_package(paths::parent(&self.stem))
    }

    /// Whether `path` goes on, after the name, as the path of this module or of something in it.
    fn takes_tail(&self, path: &WrittenPath) -> bool {
        const ENDINGS: &[&str] = &[".py", ".pyi", ".pyw", ".pyx", ".pxd", ".py*", ".*"];
        if self.module.is_package(self.judge.db) {
            return path.tail.is_empty() || path.tail.starts_with(['/', '*']);
        }
        // A function's handler is written as `functions/orders.create`.
        let member = path.tail.strip_prefix('.').filter(|_| !path.folders.is_empty());
        ENDINGS.contains(&&*path.tail)
            || member.is_some_and(|it| !self.judge.names.module_member(self.module, it).is_empty())
    }

    /// Whether the module is a package with something at `tail`.
    pub(super) fn has(&self, tail: &str) -> bool {
        let db = self.judge.db;
        self.module.is_package(db)
            && !tail.is_empty()
            && exists(db, &format!("{}{tail}", self.module.stem(db)))
    }

    /// What a build makes is not there yet, but its folder is.
    pub(super) fn leads_to(&self, tail: &str) -> bool {
        self.has(tail) || self.has(paths::parent(tail))
    }

    /// The other folders whose paths end as `path` does up to the name.
    fn rivals(&self, path: &WrittenPath) -> Vec<&'db str> {
        let head = path.head(self.judge.name);
        let written = head.trim_start_matches("../").trim_start_matches("./");
        let all = paths_named(self.judge.db, self.judge.name).iter().map(|it| &**it);
        all.filter(|it| {
            *it != self.stem
                && paths::before_tail(it, written).is_some()
                && !is_file(self.judge.db, it)
        })
        .collect()
    }

    /// Whether `path` ends with a wildcard that something in `folder` fits.
    fn has_matches(&self, folder: &str, path: &WrittenPath) -> bool {
        let glob = path.tail.strip_prefix('/').filter(|it| it.contains('*'));
        glob.is_some_and(|it| any_file_fits(self.judge.db, folder.to_owned(), it.to_owned()))
    }

    /// [`Goal::fit_alone`], unless a folder of the same name may be meant, as `templates/shop` may.
    pub(super) fn fit(&self, path: &WrittenPath, reader: Option<Reader>) -> Option<Fit> {
        let fit = self.fit_alone(path, reader)?;
        if fit == Fit::Other || !self.module.is_package(self.judge.db) {
            return Some(fit);
        }
        let (rivals, tail) = (self.rivals(path), path.plain_tail());
        let named = path.folders.iter().filter(|it| !it.starts_with('.')).count();
        let is_wanted_there = rivals.iter().any(|it| self.has_matches(it, path));
        let is_wanted_here = self.has_matches(&self.stem, path);
        // Where Python joins a path to a folder, that folder has been checked.
        let may_start_anywhere = match self.judge.index.source.language.is_code() {
            true => path.lead == Lead::Bare && !path.folders.is_empty(),
            false => path.lead == Lead::Computed,
        };
        Some(match () {
            () if rivals.is_empty() || !tail.is_empty() => fit,
            () if fit != Fit::Exact && path.shared_with(&self.stem) <= named => Fit::Other,
            () if is_wanted_there && !is_wanted_here => Fit::Possible,
            () if is_wanted_there == is_wanted_here && may_start_anywhere => Fit::Possible,
            () => fit,
        })
    }

    fn fit_alone(&self, path: &WrittenPath, reader: Option<Reader>) -> Option<Fit> {
        let (db, stem) = (self.judge.db, &*self.stem);
        let (file, head) = (self.judge.file.path(db), path.head(self.judge.name));
        if !self.takes_tail(path) {
            return None;
        }
        if path.lead == Lead::Url || reader == Some(Reader::Namer) {
            return Some(Fit::Other);
        }
        let (is_package, tail) = (self.module.is_package(db), path.plain_tail());
        let (is_code, is_pattern) =
            (self.judge.index.source.language.is_code(), kinds::is_pattern_list(file));
        let is_rooted = path.lead == Lead::Absolute && !is_pattern;
        let has_file_name = paths::name(tail).contains('.');
        let (is_inside, leads_inside) = (self.has(tail), self.leads_to(tail));

        let starts = paths::ancestors(file).filter(|_| !is_rooted);
        let mut places = starts.filter_map(|folder| paths::cleaned(&paths::join(folder, &head)));
        let is_other = |place: &str| place != stem && exists(db, &format!("{place}{tail}"));
        let place = places
            .find(|it| it == stem || is_other(it) && (!tail.is_empty() || head.contains('/')));
        let written = head.trim_start_matches("../").trim_start_matches("./");
        let namesakes = || {
            let all = paths_named(db, self.judge.name)
                .iter()
                .map(|it| it.strip_suffix(".py").unwrap_or(it));
            all.filter(|it| {
                !tail.is_empty() && paths::before_tail(it, written).is_some() && is_other(it)
            })
        };
        // As the first `shop` of `/opt/shop/manage.py`, and that of the template `shop/index.html`.
        let is_checkout = is_package
            && place.is_none()
            && exists(db, tail.trim_start_matches('/'))
            && !tail.is_empty();
        // Templates and static files have folders of their own, named after their app.
        let is_asset = (is_code || (kinds::has_own_expressions(file) && !path.folders.is_empty()))
            && path.lead == Lead::Bare
            && matches!(paths::extension(tail), "html" | "jinja" | "j2" | "css" | "js");
        let is_repository = path.lead == Lead::Bare
            && path.folders.len() == 1
            && path.tail.is_empty()
            && place.is_none()
            && reader != Some(Reader::Files)
            && path.shared_with(stem) == 1;
        if place.as_ref().is_some_and(|it| it != stem)
            || (is_package && !leads_inside && is_asset && path.folders.is_empty())
            || (is_package && !leads_inside && is_repository)
            || (is_package && !is_inside && is_checkout && path.shared_with(stem) == 1)
            || (is_package && !is_inside && namesakes().next().is_some())
        {
            return Some(Fit::Other);
        }
        // A loader may look for it in folders of its own, as a template's does.
        let may_be_looked_up = is_package
            && path.lead == Lead::Bare
            && !paths::is_python(tail)
            && ((is_asset && !leads_inside) || (is_code && namesakes().next().is_some()));

        let shared = path.shared_with(stem);
        let is_for_files = reader == Some(Reader::Files) || is_pattern;
        // In Python, `shop/` and `shop/cart/` are more often a part of a URL.
        let is_surely_a_path = !is_package
            || (leads_inside
                && (has_file_name || !(is_code || is_rooted && path.folders.is_empty())))
            || paths::is_python(tail)
            || path.tail.contains('*')
            || (shared > 1 && (!is_code || !path.tail.ends_with('/')))
            || (!is_rooted
                && (is_for_files || path.lead == Lead::Dots || (path.tail == "/" && !is_code)));
        let depth = self.judge.names.layout.dotted(stem).split('.').count();
        let is_all_shared = shared == written.split('/').count();
        Some(match place {
            // Such a pattern holds in every folder, so the check of what git ignores judges it.
            _ if is_pattern
                && path.lead == Lead::Bare
                && head == self.judge.name
                && is_package
                && matches!(&*path.tail, "" | "/")
                && paths::name(file) == ".gitignore" =>
            {
                Fit::Other
            }
            Some(_) if is_surely_a_path && !path.is_glued && !may_be_looked_up => Fit::Exact,
            Some(_) => Fit::Possible,
            None if shared >= depth && may_be_looked_up => Fit::Possible,
            None if shared >= depth && is_surely_a_path && namesakes().next().is_none() => {
                let has_own_start = path.is_glued
                    || (!is_all_shared && matches!(path.lead, Lead::Bare | Lead::Dots));
                // A server may offer the package's files at such an address.
                let is_address =
                    is_rooted && is_all_shared && is_package && !paths::is_python(tail);
                if has_own_start || is_address || (is_code && !is_all_shared) {
                    Fit::Possible
                } else {
                    Fit::FromItsRoot
                }
            }
            None if shared >= depth => Fit::Possible,
            // Part of the way there, or a copy without its packages.
            None if (is_all_shared || (is_rooted && !is_package))
                && (!is_package
                    || is_inside
                    || self.has_matches(stem, path)
                    || (is_for_files && path.lead == Lead::Computed))
                && namesakes().next().is_none() =>
            {
                Fit::Possible
            }
            None => Fit::Other,
        })
    }

    /// The end of the path at `word` that a move rewrites: all that it shares with the module's.
    pub(super) fn form(&self, path: &WrittenPath, word: TextRange) -> Form {
        let mut before = line_around(self.judge.index, word).0;
        let whole = TextSize::of(before);
        for folder in path.folders.iter().rev().take(path.shared_with(&self.stem) - 1) {
            before = before.trim_end_matches(['/', '\\']).strip_suffix(&**folder).unwrap_or(before);
        }
        Form::Path(word.sub_start(whole - TextSize::of(before)))
    }

    /// A block on a path that may lead to the module. After the move nothing can tell, and it stays.
    pub(super) fn doubt(&self, why: &str, form: Form) -> Option<Verdict> {
        self.judge.subject.former(self.judge.db).is_empty().then(|| block(why).in_form(Some(form)))
    }

    /// Whether `before` opens a choice of names in the module's folder, as `shop/{` and `shop/(a|` do.
    pub(super) fn is_among_choices(&self, before: &str) -> bool {
        let mut depth = 0;
        let opens = |c: char| {
            depth += i32::from("})".contains(c)) - i32::from("{(".contains(c));
            depth < 0
        };
        let folder = before.rfind(opens).and_then(|at| before[..at].strip_suffix('/'));
        before.ends_with(['{', '(', ',', '|', ':'])
            && folder.is_some_and(|it| self.ends_with_parent(it))
    }

    fn ends_with_parent(&self, path: &str) -> bool {
        let last = path.rsplit(|c| !crate::scan::is_word_char(c)).next();
        last.is_some_and(|it| !it.is_empty() && it == paths::name(paths::parent(&self.stem)))
    }

    /// Whether the last change of folder before `word` enters the module's package.
    pub(super) fn is_in_working_folder(&self, word: TextRange) -> bool {
        const CHANGES: &[&str] = &["cd", "pushd", "WORKDIR", "working-directory:", "changedir"];
        let (text, end) =
            (self.judge.index.source.text_before(word.start()), usize::from(word.start()));
        let above = &text[text.floor_char_boundary(end.saturating_sub(1000))..end];
        let words = above.split(|c: char| c.is_whitespace() || ";&(=\"'".contains(c));
        let words: Vec<_> = words.filter(|it| !it.is_empty()).collect();
        let change = words.windows(2).rfind(|it| CHANGES.contains(&it[0]));
        change.is_some_and(|it| self.ends_with_parent(it[1].trim_end_matches('/')))
    }

    /// Whether `path` is where the same line copies or mounts the module, under its own name.
    ///
    /// ```dockerfile
    /// COPY ./shop /app/shop
    /// ```
    pub(super) fn is_destination(&self, path: &WrittenPath, before: &str) -> bool {
        // A mount has both of its paths in one word.
        let mount = before.rsplit([' ', '"', '\'', ',']).next().filter(|it| it.contains(":/"));
        let Some(before) = is_copy_line(before).then_some(before).or(mount) else { return false };
        let is_source = |word: TextRange| {
            let (head, rest) = (&before[..word.start().into()], &before[word.end().into()..]);
            let is_option = ["--chown=", "--from="]
                .iter()
                .any(|option| head.rsplit(' ').next().is_some_and(|it| it.starts_with(option)));
            let source = WrittenPath::around(head, rest).filter(|_| !is_option);
            source.is_some_and(|it| {
                it.plain_tail().is_empty() && self.fit(&it, Some(Reader::Files)) == Some(Fit::Exact)
            })
        };
        path.plain_tail().is_empty()
            && crate::scan::occurrences(before, self.judge.name).any(is_source)
    }
}

pub(super) fn is_copy_line(line: &str) -> bool {
    ["COPY ", "ADD "].iter().any(|it| line.trim_start().starts_with(it))
}
