//! The cache saves work, and changes no answer.

mod edits;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use crate::daemon::Served;
use crate::harness::{BLOCKED, Output, Project, RENAME, UNSURE};

const HELPER: &str = "from shop.cart import add\n\nadd(1)\n\n\ndef helper(a):\n    return a\n";

fn shop() -> Project {
    Project::shop().with("extra.py", HELPER)
}

fn database(project: &Project) -> PathBuf {
    project.outside.join(".cache/renym/renym-cache-1.sqlite")
}

fn run(project: &Project, line: &str) -> Output {
    Output::of(&mut project.command(&format!("{line} --format json --stats")))
}

/// The answer with the cache, which must be the one without.
#[track_caller]
fn checked(project: &Project, line: &str) -> Output {
    let (cached, plain) = (run(project, line), run(project, &format!("{line} --no-cache")));
    assert_eq!((cached.status, cached.text()), (plain.status, plain.text()), "{}", cached.stderr);
    cached
}

/// Whether the plan came whole from the cache.
fn is_recalled(output: &Output) -> bool {
    output.stat("files_resolved") == "0"
}

/// Runs `line` until the files are old enough for their stamps to count.
#[track_caller]
fn settle(project: &Project, line: &str) {
    let is_settled = |it: Output| is_recalled(&it) && it.stat("files_searched") == "0";
    // A new option makes a new answer, which is saved with the stamps that have settled by then.
    let mut attempts = (0..500).map(|it| format!("{line} --exclude none{it}"));
    assert!(attempts.any(|it| (run(project, &it), is_settled(run(project, &it))).1));
    project.renym("cache clear", 0);
    run(project, line);
    assert!(is_settled(run(project, line)));
}

#[test]
fn an_edit_that_meets_nothing_that_was_read_keeps_the_answer() {
    let project = shop();
    settle(&project, RENAME);
    for (edit, is_kept) in [
        (HELPER.replace("return a", "b = [a, 2]\n    return len(b)"), true),
        (format!("{HELPER}\n\ndef another(b):\n    return helper(b)  # new\n"), true),
        (format!("# Every site moves down.\n{HELPER}"), false),
        (HELPER.replace("return a", "return add(a)"), false),
        (HELPER.replace("return a", "return getattr(a, a)"), false),
        (HELPER.replace("return a", "return ("), false),
    ] {
        project.write("extra.py", HELPER);
        run(&project, RENAME);
        project.write("extra.py", &edit);
        assert_eq!(is_recalled(&checked(&project, RENAME)), is_kept, "{edit}");
    }
}

#[test]
fn another_target_reads_and_parses_only_what_it_needs() {
    let project = shop().with("notes.txt", "nothing\n");
    settle(&project, RENAME);
    let other = checked(&project, "rename shop.cart.add insert");
    assert_eq!(other.stat("files_parsed"), "0");
    assert!(other.stat("files_searched").parse::<usize>().unwrap() < project.tree().len());
}

#[test]
fn a_second_checkout_parses_nothing() {
    let project = shop().committed();
    run(&project, RENAME);
    project.git("worktree add -q ../second");
    let second = checked(&project, &format!("{RENAME} --project ../second"));
    assert_eq!(second.stat("files_parsed"), "0");
    assert_ne!(second.stat("files_loaded"), "0");
}

#[test]
fn a_change_outside_the_files_that_were_read_is_seen() {
    let packages = "../environment/lib/python3.11/site-packages";
    let thing = format!("{packages}/things.py");
    let project = shop()
        .with(".gitignore", "/local/\n")
        .with("local/a.py", "pass\n")
        .with("notes.txt", "nothing\n")
        .with("show.py", format!("import things\n\n{UNSURE}\nshow(things.Thing())\n"))
        .with(&thing, "class Thing:\n    def total(self): ...\n")
        .committed();
    for (line, path, text) in [
        (RENAME, "notes.txt", "add\n"),
        (RENAME, "new.py", "from shop.cart import add\n"),
        (RENAME, "local/a.py", "from shop.cart import add\n"),
        (RENAME, "local/b.py", "from shop.cart import add\n"),
        (RENAME, ".git/info/exclude", "/new.py\n"),
        (BLOCKED, &thing, "from shop.cart import Cart as Thing\n"),
    ] {
        settle(&project, line);
        let before = run(&project, line).text();
        project.write(path, text);
        assert_ne!(checked(&project, line).text(), before, "{path}");
    }
}

#[test]
fn an_edit_that_keeps_the_size_and_the_time_is_seen() {
    let project = shop();
    settle(&project, RENAME);
    let (path, before) = (project.root.join("shop/util.py"), run(&project, RENAME).text());
    let time = path.metadata().unwrap().modified().unwrap();
    project.write("shop/util.py", "def tidy(text):\n    return  add\n");
    fs::File::open(path).unwrap().set_modified(time).unwrap();
    assert_ne!(checked(&project, RENAME).text(), before);
}

#[test]
fn a_later_use_from_which_ty_infers_a_list_is_seen() {
    let classes =
        "class C:\n    def total(self): ...\nclass D:\n    def total(self): ...\nclass E(D): ...\n";
    let holder = "from k import *\nimport heapq\nxs = []\nzs = heapq.nsmallest(1, xs, key=id)\n";
    let project = Project::new([("k.py", classes), ("u.py", "import h\nh.zs[0].total()\n")])
        .with("h.py", format!("{holder}ys: list[E] = xs\n"));
    settle(&project, "rename C.total sum");
    checked(&project, "rename C.total sum").expect(0);
    project.write("h.py", holder);
    checked(&project, "rename C.total sum").expect(1);
}

#[test]
fn a_file_that_ty_reads_first_keeps_its_reads_after_the_analysis_is_forgotten() {
    let helper = "def noop(): ...\ndef make(p, q):\n    return p\n";
    let classes = |a, b, name| {
        format!("class {a}:\n    def {name}(self): ...\nclass {b}:\n    def {name}(self): ...\n")
    };
    let typed =
        "def f(o: list[C]):\n    helper.noop()\n    heapq.nsmallest(1, o, key=id)[0].total()\n";
    let project = Project::new([("helper.py", helper)])
        .with("things.py", classes("A", "B", "size"))
        .with("use.py", "import helper\nfrom things import A, B\nhelper.make(A(), B()).size()\n")
        .with("other.py", format!("import heapq, helper\n{}{typed}", classes("C", "D", "total")));
    let served = Served::new(project, "");
    served.ask("rename C.total sum1");
    served.0.write("../environment/lib/python3.11/site-packages/new.py", "");
    served.ask("rename C.total sum2");
    let before = served.ask("rename A.size big").text();
    served.0.write("helper.py", helper.replace("return p", "return q"));
    assert_ne!(served.ask("rename A.size big").text(), before);
}

#[test]
fn a_write_reads_every_file() {
    let project = shop();
    settle(&project, RENAME);
    let written = run(&project, &format!("{RENAME} --apply")).expect(0);
    assert_eq!(written.stat("recalled"), "0");
    assert!(written.stat("files_searched").parse::<usize>().unwrap() >= project.tree().len());
}

#[test]
fn damage_costs_only_time_and_heals() {
    let project = shop();
    settle(&project, RENAME);
    let (path, mut rng) = (database(&project), fastrand::Rng::with_seed(1));
    let (whole, answer) = (fs::read(&path).unwrap(), run(&project, RENAME).text());
    let mut damaged =
        vec![Vec::new(), b"not a database".repeat(99), whole[..whole.len() / 2].to_vec()];
    let names = crate::harness::whole_words(
        &String::from_utf8(whole.iter().map(|it| it & 127).collect()).unwrap(),
        "put",
    );
    assert!(!names.is_empty());
    for spots in
        (0..12).map(|_| Vec::from_iter((0..40).map(|_| rng.usize(..whole.len())))).chain([names])
    {
        damaged.push(whole.clone());
        spots.into_iter().for_each(|at| damaged.last_mut().unwrap()[at] ^= 1);
    }
    for (position, bytes) in damaged.into_iter().enumerate() {
        fs::write(&path, bytes).unwrap();
        assert_eq!(run(&project, RENAME).expect(0).text(), answer, "{position}");
        assert!(is_recalled(&run(&project, RENAME)), "{position}");
    }
}

#[test]
fn a_cache_that_cannot_be_written_is_done_without() {
    let project = shop().with("../.cache", "a file in the folder's place");
    assert!(!is_recalled(&checked(&project, RENAME)) && !is_recalled(&checked(&project, RENAME)));
}

#[test]
fn racing_processes_agree() {
    let project = shop();
    let lines = [RENAME, BLOCKED, "refs shop.util.tidy"];
    let answers = lines.map(|it| run(&project, &format!("{it} --no-cache")).text());
    std::thread::scope(|scope| {
        for (line, answer) in lines.iter().zip(&answers).cycle().take(6) {
            let project = &project;
            scope
                .spawn(move || (0..4).for_each(|_| assert_eq!(&run(project, line).text(), answer)));
        }
        (0..6).for_each(|_| drop(project.renym("cache clear", 0)));
    });
}

#[test]
fn a_cache_inside_the_project_is_no_part_of_it() {
    let project = shop();
    let inside =
        || Output::of(project.command(RENAME).env("XDG_CACHE_HOME", project.root.join("tmp")));
    let first = inside().text();
    assert!(project.has("tmp/renym"));
    assert_eq!(inside().text(), first);
}

#[test]
fn it_keeps_to_its_limit_and_can_be_cleared_or_turned_off() {
    let project = shop();
    run(&project, &format!("{RENAME} --no-cache"));
    Output::of(project.command(RENAME).env("RENYM_NO_CACHE", "1")).expect(0);
    assert!(!database(&project).exists());

    let limited =
        |line: &str, limit: &str| Output::of(project.command(line).env("RENYM_CACHE_MB", limit));
    let size = || limited("cache status --format json", "1").json()["bytes"].as_u64().unwrap();
    for round in 0..8 {
        project.write("extra.py", format!("{HELPER}# {}\n", round.to_string().repeat(200_000)));
        limited(RENAME, "1").expect(0);
        assert!((200_000..=1 << 20).contains(&size()), "{}", size());
    }
    assert_eq!(database(&project).metadata().unwrap().permissions().mode() & 0o077, 0);
    assert!(limited(RENAME, "lots").expect(2).stderr.contains("RENYM_CACHE_MB is `lots`"));
    assert!(project.renym("cache clear", 0).text().starts_with("cleared 1 MB"));
    assert_eq!(size(), 0);
}
