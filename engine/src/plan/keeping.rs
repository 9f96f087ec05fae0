//! What the libraries' models ask of a plan as a whole: its modules' terms, and its new files.

use ruff_text_size::TextRange;

use super::extras::Extras;
use super::file::Block;
use super::history::Recorder;
use super::job::Spec;
use crate::conventions::Defined;
use crate::db::{Db, File, Place};
use crate::judge::{Judge, Verdict};
use crate::report::{Creation, Plan, Warning, WarningCode};
use crate::workspace::{Module, layout, paths};

/// The file that stands for `module` in a report.
fn first_file(db: &dyn Db, module: Module) -> Option<File> {
    if !module.is_namespace(db) {
        return Some(module.0);
    }
    let inside = layout(db).sources().filter(|it| paths::below(it, module.stem(db)).is_some());
    Some(db.file(Place::Workspace, inside.min()?))
}

pub(super) fn kept(db: &dyn Db, spec: &Spec, plan: &Plan) -> Extras {
    let (mut kept, mut recorder) = (Extras::default(), Recorder::new(db, plan));
    let concerned = spec
        .renames
        .iter()
        .filter(|it| it.relocation.is_some() || it.keeping.pin || it.keeping.migration);
    for rename in concerned {
        let Some(home) = Judge::at_home(db, spec.subject(db, rename)) else { continue };
        for defined in Defined::all(&home) {
            let own = defined.owner.map(|_| Judge::new(db, home.subject, defined.file));
            let judge = own.as_ref().unwrap_or(&home);
            let terms = defined.terms(judge, &rename.new, rename.keeping);
            for (entry, follows) in &terms.migrations {
                recorder.record(judge, &defined, entry, &rename.new, *follows);
            }
            // The plan of its file has the terms of any other definition.
            let Some(file) =
                defined.owner.is_none().then(|| first_file(db, Module(defined.file))).flatten()
            else {
                continue;
            };
            if let Some(Verdict::Unsure(doubt)) = terms.block {
                let block =
                    Block::new(TextRange::default(), doubt.rule.unwrap_or_default(), &doubt.detail);
                kept.of(file).blocks.push(Block { flags: doubt.flags, ..block });
            }
            let warning =
                |message| Warning { code: WarningCode::ObservableName, at: None, message };
            kept.warnings.extend(terms.warnings.into_iter().map(warning));
            let dotted =
                rename.relocation.as_ref().map(|it| layout(db).dotted(&it.to)).unwrap_or_default();
            for addition in terms.additions {
                let addition = addition.for_name(&dotted);
                match addition.range {
                    Some(_) => {
                        kept.of(db.file(Place::Workspace, &addition.path)).additions.push(addition)
                    }
                    None => kept
                        .creates
                        .push(Creation { path: addition.path.to_string(), text: addition.text }),
                }
            }
        }
    }
    let (migrations, blocks) = recorder.finish(spec);
    kept.creates.extend(migrations);
    blocks.into_iter().for_each(|(file, block)| kept.of(file).blocks.push(block));
    let moves = || plan.moves.iter().map(|it| (&*it.from, &*it.to));
    for Creation { path, .. } in &mut kept.creates {
        *path = paths::after_moves(path, moves()).unwrap_or_else(|| path.clone());
    }

    kept
}
