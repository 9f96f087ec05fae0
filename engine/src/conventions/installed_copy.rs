//! An installed copy of the project's own package, which imports find in its place because its
//! folder is no source root.

use super::{Convention, block};
use crate::db::{Db, Place};
use crate::family::{Subject, family};
use crate::judge::{Findings, Judge};
use crate::workspace::{Module, layout, paths};

pub(super) struct InstalledCopy;

/// For each of the family's modules that no root leads to, the folder above its outermost package
/// and its dotted name from there.
#[salsa::tracked]
fn out_of_reach<'db>(db: &'db dyn Db, subject: Subject<'db>) -> Vec<(String, String)> {
    let (family, layout) = (family(db, subject), layout(db));
    let modules = family.scopes().map(|scope| Module(scope.file)).chain(family.modules());
    let split = |module: Module| {
        let stem = (module.0.place(db) == Place::Workspace).then(|| module.stem(db))?;
        let folder = layout.above_packages(stem);
        let dotted = paths::below(stem, folder).filter(|_| !layout.is_root(folder))?;
        Some((folder.to_owned(), dotted.replace('/', ".")))
    };
    modules.filter(|_| family.only_in.is_none()).filter_map(split).collect()
}

impl Convention for InstalledCopy {
    fn rule(&self) -> &'static str {
        "installed_copy"
    }

    fn unspelled(&self, judge: &Judge, findings: &mut Findings) {
        let index = judge.index;
        let site = |(folder, dotted): &(String, String)| {
            let top = dotted.split('.').next()?;
            let mut absolute = index.imports.iter().filter(|import| import.level == 0);
            let import = absolute.find_map(|import| {
                index[import.parts].first().copied().filter(|&it| index.name_of(it) == Some(top))
            })?;
            let found = judge.names.module_named(judge.file, dotted)?;
            (found.0.place(judge.db) == Place::Installed).then(|| {
                let why = format!(
                    "this finds an installed `{top}`; if that is a copy of the one in `{folder}`, \
                     add that folder to `roots`"
                );
                (index[import].range, block(why).in_form(None))
            })
        };
        findings.sites.extend(out_of_reach(judge.db, judge.subject).iter().find_map(site));
    }
}
