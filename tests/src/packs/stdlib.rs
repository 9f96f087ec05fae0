use super::{NEITHER, client, migrates, withheld};
use crate::harness::fixtures;

#[test]
fn the_standard_library_s_old_names_follow() {
    let files = [
        (
            "test_it.py",
            "import unittest\n\nclass Checks:\n    def check(self):\n        self.«failUnless→assertTrue»(1)\n\n\
             class Test(Checks, unittest.IsolatedAsyncioTestCase):\n    def test(self):\n        self.«assertEquals→assertEqual»(1, 1)\n        self.assertEqual(1, 1)\n",
        ),
        (
            "logs.py",
            "import logging, threading, warnings\n\nlog = logging.getLogger(__name__)\nlog.«warn→warning»('a')\nlogging.«warn→warning»('b')\nwarnings.warn('c')\n\
             threading.«currentThread→current_thread»().«isAlive→is_alive»()\nthreading.Event().«isSet→is_set»()\n",
        ),
        (
            "kinds.py",
            "import collections\n«→import collections.abc\n»from typing import Sequence\nfrom collections import (\n«    Mapping,  # read-only\n→»    deque,\n)\n«→from collections.abc import Mapping  # read-only\n»\n\
             class Table(Mapping, collections«→.abc».Sized):\n    rows: Sequence = deque()\n",
        ),
        (
            "both.py",
            "try:\n    from collections.abc import Set\nexcept ImportError:\n    from collections«→.abc» import Set\nimport collections.abc\n\nprint(Set, collections«→.abc».Callable)\n",
        ),
        (
            "fallback.py",
            "try:\n    import collections.abc as abc\nexcept ImportError:\n    import collections as abc\n\nabc.Set\n",
        ),
        (
            "inner.py",
            "def check(x):\n    import collections\n«→    import collections.abc\n»    return isinstance(x, collections«→.abc».Iterable)\n",
        ),
    ];
    migrates(client(NEITHER, &[]), "migrate stdlib", &files);
}

#[test]
fn an_alias_that_a_class_defines_itself_is_not_merged_with_the_real_method() {
    let own = "import unittest\n\nclass Base(unittest.TestCase):\n    def assertEquals(self, a, b):\n        assert a == b\n";
    let user = "from base import Base\n\nclass Test(Base):\n    def test(self):\n        self.assertEquals(1, 1)\n";
    let report =
        client(NEITHER, &[("base.py", own), ("test_it.py", user)]).json("migrate stdlib", 1);
    assert_eq!(withheld(&report), ["base.py by base.py:4", "test_it.py by base.py:4"]);
}

#[test]
fn a_unique_name_counts_unless_the_run_is_strict() {
    let marked = "def check(case):\n    case.«assertEquals→assertEqual»(1, 1)\n";
    let project = client(NEITHER, &[("main.py", &super::sides(marked)[0])]);
    project.renym("migrate stdlib --strict", 1);
    assert_eq!(project.json("migrate stdlib", 0)["edits"][0]["evidence"], "unique_name");
    migrates(project, "migrate stdlib", &[("main.py", marked)]);
}

/// A name that the stubs lack would refuse the run, in the first project to spell it.
#[test]
fn every_entry_is_found_in_the_bundled_stubs() {
    let project = client(NEITHER, &[]);
    project.write("names.md", project.renym("pack show stdlib", 0).stdout);
    project.renym("migrate stdlib", 0);
}

#[test]
fn a_pypdf2_program_is_held_back_by_its_flagged_sites_alone() {
    let folder = fixtures().join("pdf-tool");
    let project = crate::harness::Project::new(
        crate::harness::walk(&folder)
            .into_iter()
            .map(|(name, path)| (name, std::fs::read(path).unwrap())),
    );
    let report = project.json("migrate pypdf", 1);
    let blocking =
        crate::harness::list(&report, "residue").iter().filter(|it| it["blocking"] == true);
    let found: Vec<_> =
        blocking.map(|it| format!("{} {}", it["reason"], it["line"]).replace('"', "")).collect();
    assert_eq!(found, ["flagged 21", "flagged 27", "flagged 17"]);
}
