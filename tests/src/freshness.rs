//! No answer is stale, from the daemon or from the cache of a cold run.

use std::fs;

use fastrand::Rng;

use crate::daemon::Served;
use crate::generator;
use crate::harness::{Output, Project, RENAME, list, walk};

const PACKAGES: &str = "../environment/lib/python3.11/site-packages";
/// Refused once `dep.Base` has the method too.
const METHOD: &str = "rename sub.Sub.run go";
const SUB: &str = "from dep.base import Base\n\n\nclass Sub(Base):\n    def run(self): pass\n";

fn base(method: &str) -> String {
    format!("class Base:\n    def {method}(self): pass\n")
}

fn change_a_module(project: &Project, random: &mut Rng, step: usize) {
    let mut modules = walk(&project.root);
    modules.retain(|(name, _)| name.contains("/module"));
    let fresh = format!("folder{}/deep{}/module{step}.py", random.u8(..4), random.u8(..2));
    let Some((name, path)) = random.choice(modules) else {
        return project.write(&fresh, generator::module(random));
    };
    match random.u8(..8) {
        0 | 1 => project.write(&name, generator::module(random)),
        2 | 3 => project.write(&fresh, generator::module(random)),
        4 => fs::remove_file(path).unwrap(),
        5 => fs::rename(path.parent().unwrap(), project.root.join(format!("moved{step}"))).unwrap(),
        6 => {
            project.write("saving.tmp", generator::module(random));
            fs::rename(project.root.join("saving.tmp"), path).unwrap();
        }
        _ => {
            fs::remove_dir_all(path.parent().unwrap()).unwrap();
            project.write(&name, generator::module(random));
        }
    }
}

fn change_a_link(project: &Project, random: &mut Rng) {
    let (outside, number) = (format!("../outside{}.py", random.u8(..2)), random.u8(..2));
    match random.u8(..6) {
        0 => project.link(&format!("soft{number}.py"), outside),
        1 => project.link("alias", format!("folder{}", random.u8(..4))),
        2 => {
            // A link to a link, of which only the one outside changes from then on.
            project.link("../hop.py", &outside[3..]);
            if !project.root.join("far.py").is_symlink() {
                project.link("far.py", "../hop.py");
            }
        }
        3 => {
            let path = project.root.join(format!("hard{number}.py"));
            let _ = fs::remove_file(&path);
            fs::hard_link(project.root.join(outside), path).unwrap();
        }
        _ => project.write(&outside, generator::module(random)),
    }
}

fn change_the_environment(project: &Project, random: &mut Rng) {
    let method = *random.choice(&["run", "fly"]).unwrap();
    match random.u8(..6) {
        0 | 1 => project.write(&format!("{PACKAGES}/dep/base.py"), base(method)),
        2 => project.write("../editable/dep/base.py", base(method)),
        3 => drop(fs::remove_dir_all(project.root.join(PACKAGES).join("dep"))),
        4 => project.write(
            &format!("{PACKAGES}/dep.pth"),
            project.outside.join(["editable", "nowhere"][random.usize(..2)]).to_str().unwrap(),
        ),
        _ => toggle(project, &format!("folder{}/pyvenv.cfg", random.u8(..4))),
    }
}

fn change_an_ignore_file(project: &Project, random: &mut Rng) {
    let file = [".gitignore", "folder0/.gitignore", ".git/info/exclude"][random.usize(..3)];
    let pattern = ["folder1/", "module*", "!module*", "deep0/", "soft*", ""][random.usize(..6)];
    match pattern {
        "" => toggle(project, file),
        _ => project.write(file, pattern),
    }
}

fn toggle(project: &Project, path: &str) {
    if fs::remove_file(project.root.join(path)).is_err() {
        project.write(path, "");
    }
}

/// Asserts that the daemon answers as a cold run does, and returns that answer.
#[track_caller]
fn agreed(served: &Served, line: &str, context: &str) -> Output {
    let mut cold = served.0.command_with_cache(&format!("{line} --format json --no-daemon"));
    let warm = served.ask(line);
    assert_eq!(warm.text(), Output::of(&mut cold).text(), "{context}");
    warm
}

#[test]
fn warm_equals_cold_after_any_change() {
    for (seed, flags) in [(1, ""), (2, ""), (3, "--poll")] {
        let random = &mut Rng::with_seed(seed);
        let project = generator::project(random).with("sub.py", SUB);
        let project = project.with("../outside0.py", "").with("../outside1.py", "").committed();
        let served = Served::new(project, flags);
        let mut statuses = std::collections::BTreeSet::new();
        for step in 0..80 {
            match random.u8(..5) {
                0 => change_a_link(&served.0, random),
                1 => change_the_environment(&served.0, random),
                2 => change_an_ignore_file(&served.0, random),
                _ => change_a_module(&served.0, random, step),
            }
            for line in ["rename core.target goal", METHOD] {
                statuses.insert(agreed(&served, line, &format!("seed {seed}, step {step}")).status);
            }
        }
        assert!(statuses.len() > 1, "the changes of seed {seed} never mattered");
    }
}

#[test]
fn an_answer_sees_the_write_just_before_it() {
    let served = Served::new(Project::shop(), "");
    for round in 0..1000 {
        // Every version has the same size, and many share a timestamp.
        let (before, after) = ("\n".repeat(round % 7), "\n".repeat(7 - round % 7));
        served.0.write("a.py", format!("{before}from shop.cart import add{after}"));
        assert_eq!(served.ask(RENAME).json()["edits"][0]["line"], round % 7 + 1, "round {round}");
    }
}

#[test]
fn an_edit_to_an_installed_or_editable_library_counts() {
    for home in [PACKAGES, "../editable"] {
        let path = format!("{home}/dep/base.py");
        let project = Project::new([("sub.py", SUB)]).with(&path, base("fly"));
        project.write(
            &format!("{PACKAGES}/dep.pth"),
            project.outside.join("editable").to_str().unwrap(),
        );
        let served = Served::new(project, "");
        served.ask(METHOD).expect(0);
        served.0.write(&path, base("run"));
        agreed(&served, METHOD, home).expect(3);
    }
}

#[test]
fn the_word_cache_notices_an_edit_inside_a_package() {
    let path = format!("{PACKAGES}/dep/base.py");
    let project = Project::new([
        ("own.py", "class Own:\n    def frob(self): pass\n"),
        ("use.py", "import dep.base\n\n\ndef use(thing):\n    return thing.frob()\n"),
    ]);
    project.write(&format!("{PACKAGES}/dep/__init__.py"), "");
    project.write(&path, base("brof"));
    // The second run finds the package settled, and so caches it for good.
    for _ in 0..2 {
        project.renym("rename own.Own.frob other", 0);
    }
    project.write(&path, base("frob"));
    project.renym("rename own.Own.frob other", 1);
}

#[test]
fn an_environment_may_appear_and_go() {
    let project =
        Project::new([("sub.py", SUB)]).with(&format!("{PACKAGES}/dep/base.py"), base("run"));
    let (environment, away) = (project.outside.join("environment"), project.outside.join("away"));
    fs::rename(&environment, &away).unwrap();
    let served = Served::new(project, "");
    let without = agreed(&served, METHOD, "before").text();
    fs::rename(&away, &environment).unwrap();
    assert_ne!(agreed(&served, METHOD, "with").expect(3).text(), without);
    fs::remove_dir_all(&environment).unwrap();
    assert_eq!(agreed(&served, METHOD, "after").text(), without);
}

#[test]
fn a_write_through_a_new_hard_link_counts() {
    let served = Served::new(Project::shop().with("late.py", ""), "");
    served.ask(RENAME).expect(0);
    fs::hard_link(served.0.root.join("late.py"), served.0.outside.join("other")).unwrap();
    served.0.write("../other", "from shop.cart import add\n");
    assert_eq!(list(&served.ask(RENAME).json(), "edits").len(), 4);
}

#[test]
fn a_folder_above_the_root_may_be_replaced() {
    let mut project = Project::new([("app/m.py", "X = 1\n")]);
    let parent = project.root.clone();
    project.root.push("app");
    let served = Served::new(project, "");
    served.ask("rename m.X Y").expect(0);
    fs::rename(&parent, served.0.outside.join("old")).unwrap();
    for (text, edits) in [("X = 1\nX\n", 2), ("X = 1\nX\nX\n", 3)] {
        served.0.write("m.py", text);
        assert_eq!(list(&served.ask("rename m.X Y").json(), "edits").len(), edits);
    }
}
