//! What a module reads while it is imported.

use ruff_python_ast::name::Name;
use ruff_text_size::TextRange;
use rustc_hash::FxHashSet;

use super::effects::{is_library, variable};
use crate::db::{Db, File};
use crate::facts::{GlobalUse, When, global_uses, statements, uses_within};
use crate::index::{ScopeId, ScopeKind};
use crate::names::{Former, Names, ScopeRef};
use crate::plan::calls::{DEPTH, calls_in, hooks, implied_by, run_by, runs_with};

/// The workspace's variables that `file` reads while it is imported, itself or in the functions
/// that it runs, each with the place where that starts.
#[salsa::tracked]
pub(super) fn early_reads(db: &dyn Db, file: File) -> Vec<(TextRange, (File, Name))> {
    let names = &Names::new(db, Former::NONE);
    let (index, all, mut found) = (names.index(file), statements(db, file), Vec::new());
    let mut note = |range: TextRange, read: Vec<(File, Name)>, run: Vec<ScopeRef>| {
        if all.guard_at(range.start()).is_none() {
            let read = read.into_iter().chain(read_by(names, run));
            found.extend(read.filter(|it| !is_library(db, it)).map(|it| (range, it)));
        }
    };
    let is_read = |it: &&GlobalUse| it.when == When::Import && index.parent(it.node).is_some();
    for it in global_uses(db, file).iter().filter(is_read) {
        let chain: Vec<_> = std::iter::once(it.node).chain(index.attributes_on(it.node)).collect();
        let called = chain.iter().filter_map(|&it| run_by(names, file, index.call_of(it)?));
        let implied = chain.iter().flat_map(|&it| implied_by(names, file, it));
        note(it.range, variable(names, file, it.node), called.flatten().chain(implied).collect());
    }
    let classes = index
        .scope_ids()
        .filter(|&it| index[it].kind == ScopeKind::Class && index.owner(it) == ScopeId::MODULE);
    for (class, name) in classes.filter_map(|it| Some((file.scope(it), index[it].name?))) {
        let mut run = hooks(names, class);
        run.retain(|it| names.in_workspace(it.file));
        // An assignment to a metaclass, or to the owner of a hook, changes how the class is made.
        let owners = run
            .iter()
            .filter_map(|it| Some(it.file.scope(names.for_scope(*it).class_of(it.scope)?)));
        let makers =
            owners.chain(names.metaclasses(class)).filter(|it| names.in_workspace(it.file));
        let read = makers
            .filter_map(|it| Some((it.file, names.for_scope(it).scope_name(it.scope)?.into())));
        note(index[name].range, read.collect(), run);
    }
    found
}

/// The variables that these functions read, and those that they call.
fn read_by(names: &Names, mut functions: Vec<ScopeRef>) -> Vec<(File, Name)> {
    let (mut read, mut seen) = (Vec::new(), FxHashSet::default());
    for _ in 0..DEPTH {
        let run = std::mem::take(&mut functions).into_iter().filter(|it| seen.insert(*it));
        for function @ ScopeRef { file, scope } in run {
            let index = names.index(file);
            let uses = uses_within(global_uses(names.db, file), index[scope].range).iter();
            let uses = uses.filter(|it| runs_with(index, scope, it.node));
            read.extend(uses.flat_map(|it| variable(names, file, it.node)));
            let calls = calls_in(names.db, function);
            functions.extend(calls.filter_map(|it| run_by(names, file, it)).flatten());
        }
    }
    read
}
