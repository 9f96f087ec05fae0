//! `--propose`, with small programs that answer well and badly.

use serde_json::Value;

use super::{Scene, TESTS, TRIAL, each};
use crate::harness::assert_contains;

const APP: &str = "import shop\r\nfrom shop import add_up, label\r\n\r\n\r\nclass Till:\r\n    SECRET = 1\r\n\r\n    \
    @staticmethod\r\n    def show():\r\n        return label(add_up([1, 2]))\r\n\r\n    def other(self):\r\n        pass\r\n\r\n\r\ndef bill():\r\n    return 3\r\n";
const SHOW: &str = "\n    def test_show(self):\n        self.assertEqual(app.Till.show(), '$3')\n";
const GOOD: &str =
    "    @staticmethod\n    def show():\n        return shop.describe(total([1, 2]), '$')";

/// Notes each question. It mends the import, and for the method prints the file `../answer`.
const PROGRAM: &str = "import json, sys\nsent = sys.stdin.read()\nopen('../sent', 'a').write(sent)\nquestion = json.loads(sent)\n\
    if question['kind'] == 'import':\n    print(json.dumps({'replacement': question['source'].replace(', label', '')}))\n\
    else:\n    sys.stdout.buffer.write(open('../answer', 'rb').read())\n";

fn scene() -> Scene {
    let scene = Scene::new(&[("app.py", APP), ("test_app.py", &format!("{TESTS}{SHOW}"))]);
    scene.project.write("../program.py", PROGRAM);
    scene
}

fn line(program: &str, trial: &str) -> String {
    format!("upgrade shop --installer uv --propose '{program}' {trial} --branch next")
}

fn propose(scene: &Scene, answer: &[u8], trial: &str, status: i32) -> Value {
    scene.project.write("../answer", answer);
    scene.json(&line("python ../program.py", trial), status)
}

#[test]
fn a_good_answer_is_committed_and_marked() {
    let scene = scene();
    let shown =
        scene.run(&format!("{} --show-questions", line("python ../program.py", TRIAL)), 0).text();
    assert!(!scene.project.has("../sent") && !shown.contains("SECRET"), "{shown}");
    assert_contains(
        &shown,
        r#""source":"    @staticmethod\n    def show():\n        return label(total([1, 2]))""#,
    );

    let report = propose(&scene, format!("```python\n{GOOD}\n```\n").as_bytes(), TRIAL, 0);
    assert_eq!(scene.project.read("../sent"), shown);
    assert_eq!(each(&report["edits"], "evidence"), ["proposed", "proposed", "convention"]);
    let expected = APP
        .replace("add_up, label", "total")
        .replace("label(add_up([1, 2]))", "shop.describe(total([1, 2]), '$')");
    assert_eq!(scene.project.git("show next:app.py"), expected);
    assert_contains(&scene.project.git("log -1 next"), "Proposed: app.py:8");
    assert_eq!(scene.project.read("app.py"), APP);
}

#[test]
fn an_answer_that_fails_the_trial_is_not_kept() {
    let scene = scene();
    let report = propose(&scene, GOOD.replace('$', "£").as_bytes(), TRIAL, 3);
    assert_eq!(report["refusal"]["code"], "trial_failed");
    assert_eq!(scene.project.git("branch"), "* main\n");
}

#[test]
fn the_guard_drops_bad_answers() {
    let scene = scene();
    let with =
        |body: &str| GOOD.replace("return shop.describe(total([1, 2]), '$')", body).into_bytes();
    let answers = [
        (with("return ("), "does not parse"),
        (with("return 1 + \\"), "does not parse"),
        (with("return '''"), "does not parse"),
        (with("return 1\n    def more(self): pass"), "leaves its place"),
        (with("return 1\nimport os"), "leaves its place"),
        (with("return 1\nelse:\n    pass"), "leaves its place"),
        (GOOD.replace("show", "display").into(), "leaves its place"),
        (b"def show():\n    return 1".to_vec(), "not indented"),
        (with(&format!("return 1  # {}", "x".repeat(2000))), "larger than the limit"),
        (with("return 1  # \u{202e}"), "control character"),
        (with("return made_up(3)"), "nothing would bind `made_up`"),
        (with("return shop.label(3)"), "`shop.label` does not resolve"),
        (with("return Till().made_up"), "`Till().made_up` does not resolve"),
        (with("from shop import made_up"), "does not resolve"),
        (with("import made_up"), "does not resolve"),
        (with("import os.made_up"), "does not resolve"),
        (br#"{"replacement": "", "path": "other.py"}"#.to_vec(), "unknown field `path`"),
        (vec![0xff], "not UTF-8"),
        (Vec::new(), "no answer"),
    ];
    for (answer, cause) in answers {
        // No test runs, so the report comes without the wait for a second environment.
        let report = propose(&scene, &answer, "--trial true", 3);
        assert_contains(each(&report["upgrade"]["proposals"], "dropped")[1], cause);
        assert_eq!(each(&report["withheld"], "path"), ["app.py"]);
    }
    for (program, cause) in [("yes", "printed more than"), ("false", "failed")] {
        let report = scene.json(&line(program, "--trial true"), 3);
        assert_contains(each(&report["upgrade"]["proposals"], "dropped")[0], cause);
    }
}

#[test]
fn a_statement_keeps_its_names_and_loses_its_flags() {
    let scene =
        Scene::new(&[("prices.py", "import shop\n\nTAG = shop.label(1) + str(shop.rate())\n")]);
    let pack = "version = 1\ndistribution = 'shop'\nfrom = '1'\nto = '2.0'\nflag = [\n\
        { name = 'shop:label', message = 'Gone.', advice = 'Describe.' },\n{ name = 'shop:rate', message = 'Doubled.', advice = 'Halve.' }]\n";
    scene.project.write("../shop.toml", pack);
    scene.project.write("../program.py", PROGRAM);
    let answers = [
        ("OTHER = 1", "would lose `TAG`"),
        ("TAG = shop.rate()", "still be flagged"),
        ("TAG = 1\nMORE = 2", "leaves its place"),
    ];
    for (answer, cause) in answers {
        let report = propose(&scene, answer.as_bytes(), "--trial true --pack ../shop.toml", 3);
        assert_contains(each(&report["upgrade"]["proposals"], "dropped")[0], cause);
    }
}

#[test]
fn proposals_need_a_trial_and_a_branch() {
    let scene = scene();
    for flags in [format!("{TRIAL} --apply"), "--branch next".to_owned()] {
        let said = scene.run(&format!("upgrade shop --propose cat {flags}"), 2).stderr;
        assert_contains(&said, "--propose needs --trial and --branch");
    }
}

#[test]
fn a_mistake_in_the_flags_is_found_before_anything_is_sent() {
    let scene = scene();
    assert_contains(&scene.run(&line("no-such-program", TRIAL), 2).stderr, "no such program");
    scene.project.git("branch next");
    scene.refuses(&line("python ../program.py", TRIAL), "branch_unavailable");
    assert!(!scene.project.has("../sent"));
}
