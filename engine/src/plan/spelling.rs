//! How a file spells the path of a workspace module in an import that it does not have yet.

use crate::db::{Db, File};
use crate::index::{ImportId, ScopeId};
use crate::names::{Former, Names};
use crate::scan::{Among, files_with};
use crate::workspace::{Layout, Module, paths};

/// Where code stands once the plan is done.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Residence {
    pub(super) stem: String,
    pub(super) is_package: bool,
}

impl Residence {
    /// The folder that one dot means there.
    pub(super) fn folder(&self) -> &str {
        if self.is_package { &self.stem } else { paths::parent(&self.stem) }
    }
}

pub(super) struct Speller<'db> {
    layout: &'db Layout,
    folder: String,
    pub(super) is_relative: bool,
    /// The stem of a top-level module, by which the search path is known.
    top: Option<String>,
}

/// The stem of the top-level module that an absolute `import` starts with, if it is the workspace's.
fn top_of(names: &Names, file: File, import: ImportId) -> Option<String> {
    let top = names.import_prefix(file, import, 1).filter(|it| names.in_workspace(it.0))?;
    (names.interface(file)[import].level == 0).then(|| top.stem(names.db).to_owned())
}

/// The top-level module through which the workspace reaches the module of `file`.
#[salsa::tracked]
fn usual_top(db: &dyn Db, file: File) -> String {
    let (names, stem) = (&Names::new(db, Former::NONE), Module(file).stem(db));
    let importers = files_with(db, paths::name(stem), Among::Code).iter().chain([&file]);
    let mut tops = importers
        .flat_map(|&it| names.index(it).import_ids().filter_map(move |id| top_of(names, it, id)));
    tops.find(|top| paths::below(stem, top).is_some()).unwrap_or_else(|| {
        let base = names.layout.above_packages(file.path(db));
        let rest = paths::below(stem, base).unwrap_or(stem);
        paths::join(base, rest.split('/').next().unwrap_or(rest))
    })
}

/// Whether most of the imports that `file` has of its own package are relative, if it has any.
pub(super) fn prefers_relative(names: &Names, file: File) -> Option<bool> {
    let (index, path) = (names.index(file), file.path(names.db));
    let is_own = |it: &ImportId| {
        index[*it].scope == ScopeId::MODULE
            && (index[*it].level > 0
                || top_of(names, file, *it).is_some_and(|top| paths::below(path, &top).is_some()))
    };
    let (relative, absolute): (Vec<_>, Vec<_>) =
        index.import_ids().filter(is_own).partition(|&it| index[it].level > 0);
    (relative.len() + absolute.len() > 0).then_some(relative.len() > absolute.len())
}

impl<'db> Speller<'db> {
    /// For code at `residence`, in the manner of an `import` of `file`.
    pub(super) fn like(
        names: &Names<'db>,
        file: File,
        import: ImportId,
        residence: &Residence,
    ) -> Self {
        let is_relative = names.interface(file)[import].level > 0;
        let top = top_of(names, file, import);
        Self { layout: names.layout, folder: residence.folder().to_owned(), is_relative, top }
    }

    /// For code at `residence` that imports the module of `file`, or one near it.
    pub(super) fn towards(
        names: &Names<'db>,
        file: File,
        residence: &Residence,
        is_relative: bool,
    ) -> Self {
        let top = usual_top(names.db, file);
        let top = paths::below(&residence.stem, paths::parent(top)).map(|_| top.clone());
        Self { layout: names.layout, folder: residence.folder().to_owned(), is_relative, top }
    }

    /// For a dotted path that starts as one does which leads through the module `top`.
    pub(super) fn under(names: &Names<'db>, top: Option<Module>) -> Self {
        let top = top.map(|it| it.stem(names.db).to_owned());
        Self { layout: names.layout, folder: String::new(), is_relative: false, top }
    }

    pub(super) fn absolute(&self, stem: &str) -> String {
        let is_through = |top: &&String| {
            self.layout.mapped_package(stem).is_none()
                && (paths::below(stem, top).is_some()
                    || paths::parent(top).len() >= self.layout.root_of(stem).len())
        };
        let rest = self
            .top
            .as_ref()
            .filter(is_through)
            .and_then(|it| paths::below(stem, paths::parent(it)));
        rest.map_or_else(|| self.layout.dotted(stem), |it| it.replace('/', "."))
    }

    /// What stands after `from` for the module at `stem`.
    pub(super) fn path(&self, stem: &str) -> String {
        let folders = std::iter::once(&*self.folder).chain(paths::ancestors(&self.folder));
        let shared =
            folders.enumerate().find_map(|(up, it)| Some((up, it, paths::below(stem, it)?)));
        let is_package = |folder: &str| {
            self.layout.is_package(folder) || folder.len() > self.layout.root_of(stem).len()
        };
        match shared.filter(|(_, folder, _)| self.is_relative && is_package(folder)) {
            Some((up, _, rest)) => ".".repeat(up + 1) + &rest.replace('/', "."),
            None => self.absolute(stem),
        }
    }

    /// What stands after `from` where the module at `stem` is imported by its last name. `None` for
    /// one at the top level.
    pub(super) fn package(&self, stem: &str) -> Option<String> {
        let path = self.path(stem);
        let dots = path.len() - path.trim_start_matches('.').len();
        match path[dots..].rsplit_once('.') {
            Some((package, _)) => Some(format!("{}{package}", &path[..dots])),
            None if dots > 0 && dots < path.len() => Some(path[..dots].to_owned()),
            None => Some(self.absolute(stem).rsplit_once('.')?.0.to_owned()),
        }
    }
}
