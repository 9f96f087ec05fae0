//! Collisions that no one file shows: in a class hierarchy, a package, or between two entries.

use ruff_python_ast::name::Name;

use super::job::{Job, Rename, Spec, private_to};
use crate::budget::Limit;
use crate::db::Db;
use crate::facts::outside_stores;
use crate::family::family;
use crate::flow::{Effort, Flow};
use crate::index::{ScopeId, mangle};
use crate::judge::exposure::callables;
use crate::names::{ScopeRef, declaring_classes};
use crate::report::{Refusal, RefusalCode};
use crate::scan::{Among, files_with};
use crate::workspace::Locator;

#[salsa::tracked]
pub(super) fn check<'db>(db: &'db dyn Db, job: Job<'db>) -> Option<Refusal> {
    let spec = job.spec(db);
    let flow = Flow::new(db, &spec.former);
    let renames = spec.renames.iter().filter(|rename| {
        !spec.is_lookup && !spec.is_repair && !rename.is_local && rename.name != rename.new
    });
    let checked = flow.checked(|| {
        let message = renames
            .clone()
            .find_map(|rename| flow.with_effort(Effort::Flow, || collision(&flow, spec, rename)));
        let advice = "choose another name, or rename both at once";
        let collision =
            message.map(|it| Refusal::new(RefusalCode::Collision, format!("{it}; {advice}")));
        collision.or_else(|| {
            renames.clone().find_map(|it| flow.with_effort(Effort::Flow, || probe(&flow, spec, it)))
        })
    });
    checked.unwrap_or_else(|limit| Some(out_of_budget(limit)))
}

/// The refusal where no one site can block for a limit.
pub(super) fn out_of_budget(limit: Limit) -> Refusal {
    let message = format!(
        "checking the new name passed the budget `{limit}`; raise it with `RENYM_BUDGET={limit}=N`, or choose a rarer name"
    );
    Refusal::new(RefusalCode::LimitExceeded, message)
}

/// A `hasattr` or `getattr` that asks the target's class for the new name, and today gets nothing.
fn probe(flow: &Flow, spec: &Spec, rename: &Rename) -> Option<Refusal> {
    let (db, ours) = (flow.db, family(flow.db, spec.subject(flow.db, rename)));
    let files =
        if ours.classes.is_empty() || spec.renames.iter().any(|other| other.name == rename.new) {
            &[]
        } else {
            files_with(db, &rename.new, Among::Code)
        };
    files.iter().find_map(|&file| {
        let index = flow.names.index(file);
        let asks_ours = |&call: &_| {
            index.positional(call, 1).and_then(|key| index.string(key)) == Some(&rename.new)
                && index.positional(call, 0).is_some_and(|object| {
                    flow.seen_classes(flow.eval(file.node(object)))
                        .any(|class| ours.classes.iter().any(|&own| flow.names.derives(class, own)))
                })
        };
        let at = Locator::new(file.path(db), &index.source)
            .locate(index[index.calls_of(&["hasattr", "getattr"]).find(asks_ours)?].range);
        Some(Refusal::new(
            RefusalCode::Capture,
            format!(
                "the test for `{}` at {at} would find the renamed `{}`; choose another name",
                rename.new, rename.name
            ),
        ))
    })
}

fn place(flow: &Flow, scope: ScopeRef, name: &str) -> String {
    let index = flow.names.index(scope.file);
    match index.definition(scope.scope, name).filter(|_| flow.names.in_workspace(scope.file)) {
        Some(node) => format!(
            "`{name}` at {}",
            Locator::new(scope.file.path(flow.db), &index.source).locate(index[node].focus())
        ),
        None => format!("`{}`", flow.names.target_name(scope, name)),
    }
}

fn collision(flow: &Flow, spec: &Spec, rename: &Rename) -> Option<String> {
    let db = flow.db;
    let family_of = |rename| family(db, spec.subject(db, rename));
    let ours = family_of(rename);
    let first = ours.scopes().next()?;
    let new = Name::new(
        private_to(&flow.names, first)
            .and_then(|class| mangle(class, &rename.new))
            .as_deref()
            .unwrap_or(&rename.new),
    );
    let clash = |own, other, name: &str| {
        Some(format!(
            "{} cannot become `{}`, because of {}",
            place(flow, own, &rename.name),
            rename.new,
            place(flow, other, name)
        ))
    };
    let stays = |scope: &ScopeRef| {
        !spec.renames.iter().any(|other| other.name == new && family_of(other).has_scope(*scope))
    };
    if let Some(other) = spec.renames.iter().find(|other| {
        other.name == rename.name && other.new != rename.new && family_of(other).has_scope(first)
    }) {
        return Some(format!(
            "{} is given two names, `{}` and `{}`",
            place(flow, first, &rename.name),
            rename.new,
            other.new
        ));
    }

    let files = if ours.classes.is_empty() { &[] } else { files_with(db, &new, Among::Code) };
    db.warm(files, |db, file| {
        declaring_classes(db, *file, new.clone());
    });
    let declarers = files.iter().flat_map(|&file| {
        declaring_classes(db, file, new.clone()).iter().map(move |&class| file.scope(class))
    });
    let inherited = ours.classes.iter().flat_map(|&class| flow.names.owners(class, &new));
    let taken = inherited.chain(declarers).filter(stays).map(|class| (class, new.as_str()));
    let merging = spec
        .renames
        .iter()
        .filter(|other| other.new == rename.new && other.name != rename.name)
        .flat_map(|other| {
            family_of(other).classes.iter().map(|&class| (class, other.name.as_str()))
        });
    for (other, name) in taken.chain(merging) {
        // Searching from the other class, which seldom has many subclasses, keeps this cheap.
        let meets = |class: &&ScopeRef| {
            flow.names.derives(**class, other)
                || (flow.names.in_workspace(other.file) && flow.may_meet(other, **class))
        };
        if let Some(&own) = ours.classes.iter().find(meets) {
            return clash(own, other, name);
        }
    }
    for &file in files {
        let index = flow.names.index(file);
        for store in outside_stores(db, file, new.clone())
            .iter()
            .map(|store| store.target)
            .filter(|_| spec.renames.iter().all(|other| other.name != new))
        {
            let objects = index
                .receiver(store)
                .map(|object| flow.seen_classes(flow.eval(file.node(object))).collect::<Vec<_>>())
                .unwrap_or_default();
            if let Some(&own) = ours
                .classes
                .iter()
                .find(|&&own| objects.iter().any(|&class| flow.names.derives(class, own)))
            {
                return Some(format!(
                    "{} cannot become `{new}`, which is set at {}",
                    place(flow, own, &rename.name),
                    Locator::new(file.path(db), &index.source).locate(index[store].focus())
                ));
            }
        }
    }

    for own in ours.scopes().filter(|scope| scope.scope == ScopeId::MODULE) {
        let submodule = flow
            .names
            .submodule(flow.names.layout.module_of(db, own.file), &new)
            .filter(|module| spec.relocation(*module).is_none());
        if let Some(module) =
            submodule.filter(|module| !ours.scopes().any(|scope| scope.file == module.0))
        {
            return Some(format!(
                "{} cannot become `{new}`, which is the submodule {}",
                place(flow, own, &rename.name),
                module.0.path(db)
            ));
        }
    }
    // A function that hands its `**kwargs` on would keep the new keyword for itself.
    let own = *ours.functions.first().filter(|_| !files_with(db, &new, Among::Code).is_empty())?;
    let keeps = |forwarder: &&ScopeRef| {
        flow.names.for_scope(**forwarder).takes_keyword(forwarder.scope, &new)
            && !ours.has_scope(**forwarder)
            && stays(forwarder)
    };
    clash(own, *callables(db, spec.subject(db, rename)).all.iter().find(keeps)?, &new)
}
