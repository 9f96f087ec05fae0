//! Flow is solved once, for every site and target.

use renym_engine::{Change, Options, Request, Workspace};

use crate::harness::Project;

const SHOP: &str = "\
class Cart:
    def total(self): ...
    def clear(self): ...
class Invoice:
    def total(self): ...
    def clear(self): ...
";
const HOLDER: &str = "\
class Holder:
    def __init__(self, item):
        self.item = item
def wrap(item):
    return Holder(item)
";
const USER: &str = "\
from holder import wrap
from shop import Cart
def use(holder):
    holder.item.total()
    holder.item.clear()
use(wrap(Cart()))
";

fn open() -> (Project, Workspace) {
    let project = Project::new([("shop.py", SHOP), ("holder.py", HOLDER), ("user.py", USER)]);
    let workspace = Workspace::open(&Options::new(&project.root)).unwrap();
    (project, workspace)
}

/// How many questions flow solves to plan a rename of `target`, and the line of each edit.
fn plan(workspace: &Workspace, target: &str) -> (u64, Vec<u32>) {
    let before = workspace.stats().solved;
    let plan = workspace.plan(&Request::new([Change::rename(target, "renamed")])).unwrap();
    assert!(plan.is_complete());
    (workspace.stats().solved - before, plan.edits.iter().map(|edit| edit.at.line).collect())
}

#[test]
fn a_second_target_reuses_what_the_first_has_solved() {
    let ((_first, warm), (_second, cold)) = (open(), open());
    plan(&warm, "shop.Cart.total");
    let ((again, edits), (afresh, expected)) =
        (plan(&warm, "shop.Cart.clear"), plan(&cold, "shop.Cart.clear"));
    assert_eq!((edits, &expected), (expected.clone(), &vec![3, 5]));
    assert!(afresh >= 8 && again * 4 <= afresh, "{again} of {afresh} were solved again");
}

#[test]
fn an_edit_that_leaves_the_facts_alone_solves_nothing_again() {
    let (_project, mut workspace) = open();
    plan(&workspace, "shop.Cart.total");
    for (path, text) in [("shop.py", SHOP), ("holder.py", HOLDER), ("user.py", USER)] {
        workspace.set_buffer(
            path,
            Some(format!("# Moved down.\n\n{}", text.replace(":\n", ":  # why\n"))),
        );
    }
    assert_eq!(plan(&workspace, "shop.Cart.total"), (0, vec![4, 6]));

    workspace.set_buffer("user.py", Some(USER.replace("Cart", "Invoice")));
    let (solved, edits) = plan(&workspace, "shop.Cart.total");
    assert!(solved > 0);
    assert_eq!(edits, [4]);
}

#[test]
fn a_late_binding_reaches_only_the_reads_after_it() {
    let round = "    if k:\n        it = Cart()\n    it.total()\n";
    let user = format!(
        "from shop import *\ndef use(k):\n    it = Cart()\n{}    if k:\n        it = Invoice()\n    it.total()\n",
        round.repeat(50)
    );
    let project = Project::new([("shop.py", SHOP), ("user.py", &user)]);
    let workspace = Workspace::open(&Options::new(&project.root)).unwrap();
    let plan = workspace.plan(&Request::new([Change::rename("shop.Cart.total", "sum")])).unwrap();
    assert_eq!(plan.edits.len(), 51);
    assert_eq!(Vec::from_iter(plan.blocking().map(|it| it.at.line)), [156]);
}
