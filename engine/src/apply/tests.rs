//! Stops a mixed transaction at every one of its steps, on real files and real git.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use super::git::Git;
use super::journal::Journal;
use super::restore::{LaterWork, Restore};
use super::store::Store;
use super::transaction::{Checkpoint, FileWrite, Transaction};
use super::*;
use crate::{Move, MoveMode};

type Snapshot = (BTreeMap<PathBuf, (u32, Option<Vec<u8>>)>, Vec<u8>);

const FILES: &[&str] = &[
    "main.py",
    "a.py",
    "b.py",
    "Case.py",
    "pkg/__init__.py",
    "pkg/inner.py",
    "lonely/only.py",
    "lonely/__pycache__/only.cpython-312.pyc",
    "untracked.py",
];

const MOVES: &[(&str, &str)] = &[
    ("a.py", "b.py"),
    ("b.py", "a.py"),
    ("Case.py", "case.py"),
    ("pkg", "deep/er/pkg"),
    ("pkg/inner.py", "inner.py"),
    ("lonely/only.py", "deep/er/pkg/only.py"),
    ("untracked.py", "loose.py"),
];

struct Project {
    folder: tempfile::TempDir,
    plan: Plan,
    files: Vec<FileWrite>,
}

impl Project {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path();
        for path in FILES {
            fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
            fs::write(root.join(path), path).unwrap();
        }
        platform::set_mode(&root.join("main.py"), 0o750).unwrap();
        let git = Git::new(root);
        git.run(&["init", "-q"]).unwrap();
        git.run(&[&["add", "-f"], &FILES[..7]].concat()).unwrap();

        let to_move = |&(from, to): &(&str, &str)| Move {
            from: from.to_owned(),
            to: to.to_owned(),
            mode: MoveMode::Filesystem,
        };
        let mut plan = Plan { moves: MOVES.iter().map(to_move).collect(), ..Plan::default() };
        inspect_moves(root, &mut plan, true);
        let edit = |path: &str| FileWrite {
            path: path.to_owned(),
            before: fs::read(root.join(path)).ok(),
            after: format!("{path} edited").into_bytes(),
        };
        let files = ["main.py", "a.py", "pkg/inner.py", "created.toml"].map(edit).into();
        Self { folder, plan, files }
    }

    fn root(&self) -> &Path {
        self.folder.path()
    }

    fn transact<T>(&self, checkpoint: Checkpoint, act: impl FnOnce(Transaction) -> T) -> T {
        let store = Store::lock(self.root()).unwrap();
        let Self { plan, files, .. } = self;
        act(Transaction {
            store: &store,
            plan,
            files,
            checkpoint,
            confirm: &|| Ok(()),
            follow_up: None,
        })
    }

    /// Undoes the newest run.
    fn restore(&self, checkpoint: Checkpoint) -> Result<Vec<String>, ApplyError> {
        let store = Store::lock(self.root()).unwrap();
        let id = runs(self.root()).unwrap()[0].id;
        let folder = self.root().join(format!("{}/{id}", store::RUNS));
        let journal = &mut Journal::load(id, folder).unwrap();
        Restore { checkpoint, ..Restore::new(&store, journal, LaterWork::Refuse) }.run()
    }

    fn snapshot(&self) -> Snapshot {
        let mut tree = BTreeMap::new();
        let mut pending = vec![self.root().to_owned()];
        while let Some(folder) = pending.pop() {
            for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
                if !path.ends_with(".git") && !path.ends_with(".renym") {
                    let mode = platform::mode(&path.metadata().unwrap());
                    tree.insert(path.clone(), (mode, fs::read(&path).ok()));
                    pending.extend(path.is_dir().then_some(path));
                }
            }
        }
        (tree, Git::new(self.root()).run(&["ls-files", "--stage"]).unwrap())
    }
}

/// A checkpoint that passes `steps` times.
fn fail_after(steps: usize) -> impl Fn() -> Result<(), Refusal> + Sync {
    let seen = AtomicUsize::new(0);
    move || match seen.fetch_add(1, Ordering::Relaxed) < steps {
        true => Ok(()),
        false => Err(Refusal::new(RefusalCode::WriteFailed, "stopped")),
    }
}

#[test]
fn entangled_moves_land_and_undo() {
    let project = Project::new();
    let before = project.snapshot();
    project.transact(&|| Ok(()), |it| it.run("test", &|| Ok(()))).unwrap();

    let read = |path: &str| fs::read_to_string(project.root().join(path)).unwrap();
    assert_eq!(read("b.py"), "a.py edited");
    assert_eq!(read("a.py"), "b.py");
    assert_eq!(read("inner.py"), "pkg/inner.py edited");
    assert_eq!(read("loose.py"), "untracked.py");
    assert!(!project.root().join("lonely").exists());
    assert_eq!(
        Git::new(project.root()).line(&["ls-files"]).unwrap().replace('\n', " "),
        "a.py b.py case.py deep/er/pkg/__init__.py deep/er/pkg/only.py inner.py main.py"
    );

    undo(project.root(), None).unwrap();
    assert_eq!(project.snapshot(), before);
}

#[test]
fn a_failure_at_any_step_restores_everything() {
    let project = Project::new();
    let before = project.snapshot();
    let steps = (0..).find(|&steps| {
        match project.transact(&fail_after(steps), |it| it.run("test", &|| Ok(()))) {
            Ok(_) => return true,
            Err(error) => assert!(matches!(error, ApplyError::RolledBack(_)), "{steps}: {error}"),
        }
        assert_eq!(project.snapshot(), before, "after {steps} steps");
        false
    });
    assert!(steps > Some(30), "only {steps:?} steps were tried");
}

#[test]
fn a_run_abandoned_at_any_step_is_recovered_from_its_journal() {
    let project = Project::new();
    let before = project.snapshot();
    for steps in 1.. {
        let finished = project
            .transact(&fail_after(steps), |it| it.write(&mut it.begin("test").unwrap()).is_ok());
        assert_eq!(recover(project.root()).unwrap().len(), 1);
        assert_eq!(project.snapshot(), before, "after {steps} steps");
        if finished {
            break;
        }
    }
}

#[test]
fn a_file_saved_between_staging_and_replacing_is_kept() {
    let project = Project::new();
    let (path, seen) = (project.root().join("a.py"), AtomicUsize::new(0));
    let mut expected = project.snapshot();
    expected.0.get_mut(&path).unwrap().1 = Some(b"saved".to_vec());
    let save_once_staged = || {
        if seen.fetch_add(1, Ordering::Relaxed) == 1 + project.files.len() {
            fs::write(&path, "saved").unwrap();
        }
        Ok(())
    };
    let error = project.transact(&save_once_staged, |it| it.run("test", &|| Ok(()))).unwrap_err();
    assert!(
        matches!(&error, ApplyError::Refused(it) if it.code == RefusalCode::StalePlan),
        "{error}"
    );
    assert_eq!(project.snapshot(), expected);
}

#[test]
fn a_file_saved_during_an_undo_is_kept_and_nothing_is_restored() {
    let project = Project::new();
    project.transact(&|| Ok(()), |it| it.run("test", &|| Ok(()))).unwrap();
    let (path, once) = (project.root().join("main.py"), std::sync::Once::new());
    let mut expected = project.snapshot();
    expected.0.get_mut(&path).unwrap().1 = Some(b"saved".to_vec());
    let save = || {
        once.call_once(|| fs::write(&path, "saved").unwrap());
        Ok(())
    };
    let error = project.restore(&save).unwrap_err();
    assert!(matches!(error, ApplyError::Refused(it) if it.code == RefusalCode::ModifiedSince));
    assert_eq!(project.snapshot(), expected);
    assert_eq!(runs(project.root()).unwrap()[0].state, RunState::Applied);
}

#[test]
fn an_undo_abandoned_at_any_step_is_finished_from_its_journal() {
    let project = Project::new();
    let before = project.snapshot();
    let steps = (0..).find(|&steps| {
        project.transact(&|| Ok(()), |it| it.run("test", &|| Ok(()))).unwrap();
        let finished = project.restore(&fail_after(steps)).is_ok();
        assert_eq!(recover(project.root()).unwrap().is_empty(), finished);
        assert_eq!(project.snapshot(), before, "after {steps} steps");
        finished
    });
    assert!(steps > Some(30), "only {steps:?} steps were tried");
}
