//! From a request to edits, moves and residue.
//!
//! Nearly all of the work is in queries of one file. [`plan`] only finds the files and joins
//! their answers, so after an edit it redoes that file and the join.

mod affected;
mod calls;
mod coherence;
mod collisions;
mod decisions;
mod deprecation;
mod explain;
mod extras;
mod file;
mod finish;
mod history;
mod ignored;
mod imports;
mod job;
mod keeping;
mod landed;
mod literals;
mod loading;
mod merge;
pub(crate) mod migration;
mod module_uses;
mod moves;
mod observed;
mod options;
mod pins;
mod probes;
mod prose;
mod replay;
mod rework;
mod risk;
mod scopes;
mod sift;
mod spelling;
mod stars;
mod surroundings;
mod transfer;
mod unparseable;
mod verdicts;

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use ruff_python_ast::name::Name;
use rustc_hash::FxBuildHasher;

pub(crate) use affected::affected_tests;
pub(crate) use explain::explain;
pub(crate) use job::Purpose;
pub(crate) use landed::{Landed, have_landed};
pub(crate) use probes::probes;
pub(crate) use replay::{afterwards, is_plain_substitution, replay, rewrites};
pub(crate) use sift::{refusals, sift};

use crate::db::{Db, File, Place};
use crate::family::family;
use crate::index::{ScopeId, ScopeKind, file_index};
use crate::judge::{exposure, option_spelling};
use crate::names::{Names, Symbol};
use crate::report::{Creation, Evidence, Plan, Refusal, RefusalCode, Warning, WarningCode};
use crate::request::{ChangeKind, Request};
use crate::scan::{Among, files_with, prefetch};
use crate::workspace::{layout, paths};
use extras::Extras;
use file::{Parts, Task, file_plan};
use job::{Job, Spec};
use loading::Loads;

/// How much of the disk a plan looks at.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    /// Leaves out the search of ignored files, which no memo covers. It is for trials.
    Tracked,
    Whole,
}

/// No query: the caller wants a plan of its own, and a memo would be a third copy of every site.
pub(crate) fn plan(db: &dyn Db, request: Arc<Request>, purpose: Purpose) -> Plan {
    plan_to(db, request, purpose, Extent::Whole)
}

fn plan_to(db: &dyn Db, request: Arc<Request>, purpose: Purpose, extent: Extent) -> Plan {
    let (spec, targets) = match job::prepare(db, request.clone(), purpose) {
        Ok(prepared) => prepared,
        Err(refusal) => return Plan::refused(refusal.clone()),
    };
    let job = Job::new(db, Arc::clone(spec));
    db.warm(concerned(db, job), |db, task| _ = file_plan(db, *task));
    let plan = join(db, job, concerned(db, job))
        .and_then(|plan| {
            with_surroundings(db, job, Plan { targets: targets.clone(), ..plan }, extent)
        })
        .and_then(|plan| within_limits(db, &request, plan));
    let mut plan = plan.unwrap_or_else(Plan::refused);
    plan.targets.clone_from(targets);
    if plan.refusal.is_none() {
        let changes = request.changes.iter().filter(|it| it.kind.has_target());
        let mut keeps_its_name = changes.map(|it| it.deprecate || it.kind == ChangeKind::Copy);
        let lost = plan.targets.iter().filter(|_| keeps_its_name.next() != Some(true));
        let public =
            lost.filter(|target| target.public && !target.new.is_empty() && !spec.is_repair);
        let message =
            |name| format!("`{name}` is public, so code outside the workspace may use it");
        plan.warnings.extend(public.map(|target| Warning {
            code: WarningCode::PublicApi,
            at: target.family.first().cloned(),
            message: message(&target.name),
        }));
        plan.warnings.sort();
        plan.warnings.dedup();
    }
    plan
}

/// A task for each file that the job concerns, sorted by path.
#[salsa::tracked]
fn concerned<'db>(db: &'db dyn Db, job: Job<'db>) -> Vec<Task<'db>> {
    let spec = job.spec(db);
    let mut files: IndexMap<File, Parts, FxBuildHasher> = IndexMap::default();
    let mut note = |found: &[File], add: &dyn Fn(&mut Parts)| {
        found.iter().for_each(|&file| add(files.entry(file).or_default()))
    };
    for (position, rename) in spec.renames.iter().enumerate() {
        let (subject, position) = (spec.subject(db, rename), position as u32);
        let family = family(db, subject);
        let add = |parts: &mut Parts| {
            if parts.renames.last() != Some(&position) {
                parts.renames.push(position);
            }
        };
        if let Some(file) = family.only_in {
            note(&[file], &add);
            continue;
        }
        rename.words.iter().for_each(|(word, _)| note(files_with(db, word, Among::All), &add));
        if !spec.is_lookup {
            note(files_with(db, &rename.new, Among::Code), &add);
        }
        if !spec.is_lookup && !spec.is_migration() {
            note(&crate::conventions::files_respelling(db, subject, &rename.new), &add);
        }
        if !spec.is_repair {
            note(exposure::files_reaching(db, subject), &add);

            note(
                &rename
                    .relocation
                    .iter()
                    .flat_map(|moved| moves::sources_of(db, moved))
                    .collect::<Vec<_>>(),
                &add,
            );
        }
    }
    note(&transfer::concerned(db, job), &|_| ());
    for (position, literal) in spec.literals.iter().enumerate() {
        note(files_with(db, &literal.from, Among::All), &|parts| {
            parts.literals.push(position as u32)
        });
    }
    sorted_tasks(db, job, files)
}

fn sorted_tasks<'db>(
    db: &'db dyn Db,
    job: Job<'db>,
    mut files: IndexMap<File, Parts, FxBuildHasher>,
) -> Vec<Task<'db>> {
    files.sort_by_cached_key(|file, _| file.path(db));
    files.into_iter().map(|(file, parts)| Task::new(db, job, file, parts)).collect()
}

/// Searches for everything that the job is sure to need, in one pass over the files.
fn search_ahead(db: &dyn Db, spec: &Spec) {
    let mut words: Vec<(&str, Among)> =
        spec.literals.iter().map(|literal| (literal.from.as_str(), Among::All)).collect();
    let mut reflective = Vec::new();
    for rename in spec.renames.iter().filter(|rename| !rename.is_local) {
        words.extend(rename.words.iter().map(|(word, _)| (word.as_str(), Among::All)));
        words.extend((!spec.is_lookup).then_some((rename.new.as_str(), Among::Code)));
        let is_attribute = |seed: &Symbol| match *seed {
            Symbol::In(owner) => {
                Names::new(db, &spec.former).for_scope(owner)[owner.scope].kind
                    != ScopeKind::Function
            }
            _ => true,
        };
        if !spec.is_repair && rename.seeds.iter().any(is_attribute) {
            reflective.extend(exposure::searches(&rename.name));
        }
    }
    // The namesakes of a member are often asked for, and one more word costs less than one more pass.
    let is_inner =
        |seed: &Symbol| matches!(seed, Symbol::In(owner) if owner.scope != ScopeId::MODULE);
    let members = spec.renames.iter().filter(|it| !it.is_local && it.seeds.iter().any(is_inner));
    let options: Vec<_> = members.filter_map(|it| option_spelling(&it.name)).collect();
    words.extend(options.iter().map(|option| (option.as_str(), Among::Code)));
    words.extend(reflective.iter().map(|(word, among)| (word.as_str(), *among)));
    words.sort_by_key(|(word, among)| (*word, *among as u8));
    words.dedup();
    prefetch(db, &words);
    // One parallel run for all the renames keeps the threads busier than one for each does.
    if spec.renames.len() > 1 {
        let names = spec.renames.iter().filter(|it| !it.is_local).map(|it| it.name.clone());
        index_users(db, names.collect(), Among::Code);
    }
}

/// A query of its own, so that its caller does not come to depend on the bodies of these files.
#[salsa::tracked]
fn index_users(db: &dyn Db, names: Vec<Name>, among: Among) {
    let mut files: Vec<File> =
        names.iter().flat_map(|name| files_with(db, name, among)).copied().collect();
    files.sort_by_cached_key(|file| file.path(db));
    files.dedup();
    db.warm(&files, |db, file| {
        file_index(db, *file);
    });
}

/// `plan` with the code that it moves and writes, and with what it does to the build, to tests' data
/// and to ignored files.
fn with_surroundings<'db>(
    db: &'db dyn Db,
    job: Job<'db>,
    plan: Plan,
    extent: Extent,
) -> Result<Plan, Refusal> {
    let spec = job.spec(db);
    if spec.is_lookup || spec.is_repair {
        return Ok(Plan { successions: successions(db, spec), ..plan });
    }
    let mut remarks =
        Plan { warnings: surroundings::reinstalls(db, spec, &plan), ..Plan::default() };
    let mut extras = keeping::kept(db, spec, &plan);
    transfer::carry(db, job, &plan, &mut extras)?;
    merge::join(db, spec, &plan, &mut extras)?;
    deprecation::leave_shims(db, spec, &plan, &mut extras)?;
    let packages = spec.packages.iter().map(|it| paths::join(it, "__init__.py"));
    extras.creates.extend(packages.map(|path| Creation { path, text: String::new() }));
    extras.creates.sort_by(|a, b| a.path.cmp(&b.path));
    let blocks = [
        surroundings::lost_by_the_build(db, spec),
        surroundings::named_after_tests(db, spec),
        observed::unspelled(db, spec),
        ignored::changes_of_status(db, spec, &plan),
        if extent == Extent::Whole { ignored::users(db, spec, &mut remarks) } else { Vec::new() },
    ];
    blocks.into_iter().flatten().for_each(|(file, block)| extras.of(file).blocks.push(block));
    let mut plan = with_extras(db, job, plan, &extras)?;
    let blocks = check_loading(db, spec, &plan)?;
    if !blocks.is_empty() {
        blocks.into_iter().for_each(|(file, block)| extras.block(file, block));
        plan = with_extras(db, job, plan, &extras)?;
    }
    plan.warnings.append(&mut extras.warnings);
    plan.warnings.append(&mut remarks.warnings);
    plan.notes.append(&mut remarks.notes);
    plan.notes.extend(observed::note(spec));
    Ok(plan)
}

fn with_extras<'db>(
    db: &'db dyn Db,
    job: Job<'db>,
    mut plan: Plan,
    extras: &Extras,
) -> Result<Plan, Refusal> {
    if !extras.files.is_empty() {
        let mut files = extras.files.clone();
        for task in concerned(db, job) {
            let (parts, own) = (files.entry(task.file(db)).or_default(), task.parts(db));
            (parts.renames, parts.literals) = (own.renames.clone(), own.literals.clone());
        }
        plan = join(db, job, &sorted_tasks(db, job, files))?;
    }
    let (creates, deletes) = (extras.creates.clone(), extras.deletes.clone());
    Ok(Plan { creates, deletes, successions: successions(db, job.spec(db)), ..plan })
}

/// See [`Plan::successions`].
fn successions(db: &dyn Db, spec: &Spec) -> Vec<(String, String)> {
    let merged =
        spec.relocations().filter(|it| it.is_merge).map(|it| (it.from.clone(), it.to.clone()));
    let transferred = spec.transfers.iter().flat_map(|it| {
        let paths = transfer::files_of(db, it.source).map(|file| file.path(db));
        paths.map(|path| (path.to_string(), it.home.path(path.ends_with(".pyi"))))
    });
    let stood_in = spec.former.modules().iter().filter_map(|it| {
        Some((it.stand_in?.0.path(db).to_string(), it.module.0.path(db).to_string()))
    });
    let all: IndexSet<_> = merged.chain(transferred).chain(stood_in).collect();
    all.into_iter().collect()
}

/// Refuses a plan after which an import fails, and blocks on what then no longer runs at import.
fn check_loading(db: &dyn Db, spec: &Spec, plan: &Plan) -> Result<surroundings::Blocks, Refusal> {
    if plan.successions.is_empty() {
        return Ok(Vec::new());
    }
    let later = replay::afterwards(db, plan, &rewrites(db, plan)?);
    let (names, before, after) = (Names::new(db, &spec.former), Loads::new(db), Loads::new(&later));
    let package = |it: &str| {
        if paths::is_python(it) { it.to_owned() } else { paths::join(it, "__init__.py") }
    };
    let pairs = plan.successions.iter().map(|(old, new)| (package(old), package(new)));
    let changed: Vec<_> =
        pairs.flat_map(|(old, new)| [(old.clone(), old.clone()), (new, old)]).collect();
    let certain = (&Loads::certain(db), &Loads::certain(&later));
    match after.new_failure(&before, plan, &changed) {
        Some(failure) => Err(Refusal::new(
            RefusalCode::ImportCycle,
            format!("{failure}; {}", transfer::advice(&names, spec)),
        )),
        None => Ok([
            transfer::lost_effects(&names, spec, &after),
            transfer::newly_run(&names, spec, (&before, &after)),
            transfer::newly_run(&names, spec, certain),
            transfer::brought_along(&names, spec, certain),
            transfer::unloaded(&names, spec, plan, (&before, &after)),
        ]
        .into_iter()
        .flatten()
        .collect()),
    }
}

fn join<'db>(db: &'db dyn Db, job: Job<'db>, files: &[Task<'db>]) -> Result<Plan, Refusal> {
    let spec = job.spec(db);
    let first = |refusals: &mut dyn Iterator<Item = &Refusal>| {
        refusals.min_by_key(|refusal| refusal.code).cloned()
    };
    let parts: Vec<_> = files.iter().map(|task| file_plan(db, *task)).collect();
    if let Some(refusal) = first(
        &mut collisions::check(db, job)
            .iter()
            .chain(parts.iter().filter_map(|part| part.refusal.as_ref())),
    ) {
        return Err(refusal);
    }
    coherence::check(spec, parts.iter().flat_map(|part| &part.shares))?;

    let mut plan = Plan {
        edits: Vec::with_capacity(parts.iter().map(|part| part.edits.len()).sum()),
        residue: Vec::with_capacity(parts.iter().map(|part| part.residue.len()).sum()),
        moves: moves::files(db, spec),
        ..Plan::default()
    };
    let (mut used, mut by_evidence) = (vec![false; spec.decisions.len()], [0; Evidence::ALL.len()]);
    for part in parts {
        plan.edits.extend_from_slice(&part.edits);
        plan.residue.extend_from_slice(&part.residue);
        plan.warnings.extend_from_slice(&part.warnings);
        plan.summary.candidates += part.candidates;
        plan.summary.files += usize::from(!part.edits.is_empty());
        part.edits.iter().for_each(|edit| by_evidence[edit.evidence as usize] += 1);
        part.decisions.iter().for_each(|&decision| used[decision] = true);
    }
    plan.summary.edits = plan.edits.len();
    plan.summary.blocking = plan.blocking().count();
    plan.summary.evidence =
        Evidence::ALL.iter().copied().zip(by_evidence).filter(|(_, count)| *count > 0).collect();
    plan.notes.extend(
        spec.decisions
            .iter()
            .zip(used)
            .filter(|(_, used)| !used)
            .filter_map(|(decision, _)| decisions::unmatched(decision)),
    );
    Ok(plan)
}

fn within_limits(db: &dyn Db, request: &Request, plan: Plan) -> Result<Plan, Refusal> {
    let exceeded = |what: String| {
        Refusal::new(RefusalCode::LimitExceeded, format!("{what}; raise the limit or ask for less"))
    };
    if let Some(limit) = request.max_edits.filter(|&limit| plan.edits.len() as u64 > limit) {
        return Err(exceeded(format!(
            "the plan has {} edits, and the limit is {limit}",
            plan.edits.len()
        )));
    }
    if let Some(limit) = request.max_bytes {
        let encoded = |edit: &crate::Edit| {
            crate::workspace::source(db, db.file(Place::Workspace, &edit.at.path))
                .encode(&edit.new)
                .map_or(0, |bytes| bytes.len() as u64)
        };
        let edits = || plan.edits.iter().filter(|edit| paths::is_python(&edit.at.path));
        let (added, removed) = (
            edits().map(encoded).sum::<u64>(),
            edits().map(|edit| edit.at.end - edit.at.start).sum::<u64>(),
        );
        let sources = layout(db).sources();
        let tree = db.shared().tree.read();
        let total = (sources.map(|it| tree.size(it)).sum::<u64>() + added).saturating_sub(removed);
        if total > limit {
            return Err(exceeded(format!(
                "the Python sources would take {total} bytes, and the limit is {limit}"
            )));
        }
    }
    Ok(plan)
}
