//! Which decision holds, and which ones cannot be taken together.

use crate::harness::{BLOCKED, Output, Project, UNSURE, assert_contains, list};

fn is_edited(project: &Project, line: &str, path: &str) -> bool {
    list(&project.json(line, 0), "edits").iter().any(|edit| edit["path"] == path)
}

#[test]
fn the_narrower_decision_holds_in_either_order() {
    for path in ["app/report.py", "app/[id].py"] {
        let project = Project::shop().with(path, UNSURE);
        let widening = [format!("{path}:2:18"), format!("{path}:2"), path.into(), "app/**".into()];
        for (rank, narrow) in widening.iter().enumerate() {
            for wide in &widening[rank..] {
                for (answer, opposite) in [("accept", "reject"), ("reject", "accept")] {
                    let (ours, other) =
                        (format!("--{answer} '{narrow}'"), format!("--{opposite} '{wide}'"));
                    let holds = |flags: String| {
                        let edited = is_edited(&project, &format!("{BLOCKED} {flags}"), path);
                        edited == (answer == "accept")
                    };
                    assert!(holds(format!("{other} {ours}")), "{other} {ours}");
                    assert_eq!(holds(format!("{ours} {other}")), narrow != wide, "{ours} {other}");
                }
            }
        }
    }
}

#[test]
fn a_narrow_accept_in_the_manifest_holds_against_wide_rejects() {
    let manifest = "[[rename]]\nfrom = 'shop.cart:Cart.total'\nto = 'subtotal'\n\
        accept = [{ file = 'a.py', scope = 'show', expression = 'thing.total' }, { file = 'b.py' }]\n\
        reject = [{ file = '*.py' }]\n";
    let project = Project::shop().with("renym.toml", manifest);
    let project = project.with("a.py", UNSURE).with("b.py", UNSURE).with("c.py", UNSURE);
    let edited = |line| ["a.py", "b.py", "c.py"].map(|path| is_edited(&project, line, path));
    assert_eq!(edited("run"), [true, true, false]);
    assert_eq!(edited("run --reject '**'"), [true, true, false]);
    assert_eq!(edited("run --reject a.py --reject b.py --accept '**'"), [true, false, true]);
}

/// The field is part of the model's data, so its definition blocks.
const MODEL: &str = "from pydantic import BaseModel\n\n\nclass Order(BaseModel):\n    total: int\n\n\n\
    def due(order: Order):\n    return order.total\n";
const FIELD: &str = "rename shapes.Order.total amount";

#[test]
fn a_definition_cannot_be_left_behind_by_its_uses() {
    let project = Project::new([("shapes.py", MODEL)]);
    for flags in ["--reject shapes.py:5:5", "--reject '**'", "--reject shapes.py --apply"] {
        let message = project.refuses(&format!("{FIELD} {flags}"), "replay_failed");
        assert_contains(&message, "shapes.py:5:5");
        assert_contains(&message, "accept that site");
    }
    project.renym(&format!("{FIELD} --accept shapes.py:5:5 --reject '**'"), 0);
}

#[test]
fn the_edits_of_another_rename_do_not_hold_a_definition() {
    let project = Project::new([("shapes.py", MODEL.replace("order.total", "order"))]);
    let report = project.json(&format!("{FIELD} shapes.due owed --reject shapes.py:5:5"), 0);
    assert_eq!(list(&report, "edits").len(), 1);
}

#[test]
fn leaving_a_definition_is_not_offered() {
    let project = Project::new([("shapes.py", MODEL)]);
    let advice = project.renym(FIELD, 1).text();
    assert_contains(&advice, "--accept shapes.py:5:5");
    assert!(!advice.contains("--reject"), "{advice}");

    let asked = Output::fed(&mut project.command(&format!("{FIELD} -i --apply")), b"n\nl\ny\n");
    let questions = asked.expect(0).stderr;
    assert!(!questions.contains("[n]o") && !questions.contains("[l]eave"), "{questions}");
    assert_eq!(project.read("shapes.py"), MODEL.replace("total", "amount"));
}

#[test]
fn a_look_alike_s_definition_can_be_left() {
    let other = "from shop.cart import Cart\n\n\ndef build(base):\n    class Other(base):\n        \
        def total(self):\n            return 3\n\n    return Other\n";
    let project = Project::shop().with("other.py", other);
    assert_contains(&project.renym(BLOCKED, 1).text(), "to leave: --reject other.py:6:13");
    assert!(is_edited(&project, &format!("{BLOCKED} --reject other.py:6:13"), "shop/cart.py"));
}
