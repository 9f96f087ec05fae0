//! Other definitions that are published under the same name as the target.

use ruff_python_ast::name::Name;

use super::conditions::Defined;
use super::definitions::entries;
use crate::db::Db;
use crate::family::Subject;
use crate::index::{Bound, ScopeKind};
use crate::judge::Judge;
use crate::libraries::{Definition, Entry};
use crate::scan::{Among, files_with};
use crate::workspace::paths_named;

/// Another definition of the name that `entry`'s library publishes as the same kind.
pub(super) fn rival<'db>(judge: &Judge<'db>, entry: &Entry<Definition>) -> Option<&'db str> {
    #[salsa::tracked]
    fn find<'db>(
        db: &'db dyn Db,
        subject: Subject<'db>,
        library: Name,
        kind: Option<String>,
    ) -> Option<String> {
        let judge = &Judge::at_home(db, subject)?;
        let variables = files_with(db, judge.name, Among::Code).iter().flat_map(|&file| {
            let index = judge.names.index(file);
            let named =
                index.bindings_of(&[judge.name]).filter(|it| !matches!(it.bound, Bound::Import(_)));
            // Settings override each other, and are meant to be one name.
            let named = named.filter(move |it| {
                index[it.scope].kind == ScopeKind::Class
                    || matches!(it.bound, Bound::Function(_) | Bound::Class(_))
            });
            named.map(move |it| file.scope(it.scope)).filter(|&it| !judge.family.has_scope(it))
        });
        let stems = paths_named(db, judge.name).iter().map(|it| it.trim_end_matches(".py"));
        let modules = stems
            .filter_map(|it| judge.names.layout.module_at(db, crate::db::Place::Workspace, it));
        let modules = modules.filter(|it| judge.family.modules().all(|ours| ours != *it));
        let mut others = variables
            .map(|it| Defined::within(judge, it))
            .chain(modules.map(|it| Defined { file: it.0, owner: None, binding: None }));
        let is_rival = |it: &Defined<'db>| {
            entries(judge, it, "")
                .iter()
                .any(|it| it.entry.library == library && it.entry.kind == kind)
        };
        others.find(is_rival).map(|it| format!("its namesake in {}", it.file.path(db)))
    }
    find(judge.db, judge.subject, entry.library.into(), entry.kind.clone()).as_deref()
}
