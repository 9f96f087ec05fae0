//! What a module reads while it is imported.

use ruff_python_ast::name::Name;
use ruff_text_size::TextRange;
use rustc_hash::FxHashSet;

use super::effects::{is_library, variable};
use crate::db::{Db, File};
use crate::facts::{GlobalUse, When, global_uses, statements, uses_within};
use crate::names::{Former, Names, ScopeRef};
use crate::plan::calls::{DEPTH, calls_in, run_by, runs_with};

/// The workspace's variables that `file` reads while it is imported, itself or in the functions
/// that it calls, each with the place where that starts.
#[salsa::tracked]
pub(super) fn early_reads(db: &dyn Db, file: File) -> Vec<(TextRange, (File, Name))> {
    let names = &Names::new(db, Former::NONE);
    let (index, all, mut found) = (names.index(file), statements(db, file), Vec::new());
    let is_run =
        |it: &&GlobalUse| it.when == When::Import && all.guard_at(it.range.start()).is_none();
    for it in
        global_uses(db, file).iter().filter(is_run).filter(|it| index.parent(it.node).is_some())
    {
        let mut read = variable(names, file, it.node);
        let callee = index.attributes_on(it.node).last().unwrap_or(it.node);
        let (mut calls, mut seen) =
            (Vec::from_iter(index.call_of(callee).map(|it| file.node(it))), FxHashSet::default());
        for _ in 0..DEPTH {
            let run = std::mem::take(&mut calls)
                .into_iter()
                .filter_map(|it| run_by(names, it.file, it.node));
            for function @ ScopeRef { file, scope } in run.flatten().filter(|it| seen.insert(*it)) {
                let index = names.index(file);
                let uses = uses_within(global_uses(db, file), index[scope].range).iter();
                read.extend(
                    uses.filter(|it| runs_with(index, scope, it.node))
                        .flat_map(|it| variable(names, file, it.node)),
                );
                calls.extend(calls_in(db, function).map(|it| file.node(it)));
            }
        }
        found
            .extend(read.into_iter().filter(|it| !is_library(db, it)).map(|read| (it.range, read)));
    }
    found
}
