//! Which decision holds, and which ones cannot be taken together.

use crate::harness::{BLOCKED, Project, UNSURE, list};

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
