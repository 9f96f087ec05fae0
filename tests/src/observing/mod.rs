//! `--observe`, with real Python.

mod command;
mod runners;
mod sites;
mod transparency;
mod unspelled;

use serde_json::Value;

use crate::harness::{Output, Project, list};
use crate::witnesses::interpreter;

const TOTAL: &str = "rename shop.cart:Cart.total subtotal";
const CART: &str = "\
class Cart:
    def total(self):
        return 1
";
/// `hide` gives its argument back in a way that no analysis follows.
const HIDE: &str = "\
import gc


def hide(value):
    return gc.get_referents([value])[0]
";
const REPORT: &str = "\
from shop.hidden import hide


def show(thing):
    return hide(thing).total()
";
const IMPORTS: &str = "\
from shop.cart import Cart
from shop.hidden import hide
from shop.invoice import Invoice
from shop.report import show
";

/// A shop whose `report.show` has an unsure site, and a `main.py` that has `code` from line 5 on.
fn shop(code: &str) -> Project {
    Project::new([
        ("shop/__init__.py", ""),
        ("shop/cart.py", CART),
        ("shop/invoice.py", "class Invoice:\n    def total(self):\n        return 2\n"),
        ("shop/hidden.py", HIDE),
        ("shop/report.py", REPORT),
        ("main.py", &format!("{IMPORTS}{code}\n")),
    ])
}

/// The flag that observes `program` with `arguments`.
fn observing(program: &std::path::Path, arguments: &str) -> String {
    let command = format!("{} {arguments}", shlex::try_quote(&program.to_string_lossy()).unwrap());
    format!("--observe {}", shlex::try_quote(&command).unwrap())
}

/// The report on `request` with `main.py` observed.
#[track_caller]
fn observe(project: &Project, request: &str, status: i32) -> Value {
    let report =
        project.json(&format!("{request} {}", observing(&interpreter(), "main.py")), status);
    assert_eq!(report["observe"]["failure"], Value::Null, "{}", project.read("main.py"));
    report
}

#[track_caller]
fn run_main(project: &Project) -> String {
    Output::of(project.program(interpreter()).args(["-B", "main.py"])).expect(0).text()
}

/// Asserts that `request` lands once it is observed, and that `main.py` then prints the same.
#[track_caller]
fn lands(project: &Project, request: &str) -> Value {
    let before = run_main(project);
    let report = observe(project, &format!("{request} --apply"), 0);
    assert_eq!(run_main(project), before);
    report
}

/// Each blocking site, as `path:line: detail`.
fn blocks(report: &Value) -> Vec<String> {
    let blocking = list(report, "residue").iter().filter(|it| it["blocking"] == true);
    let text = |it: &Value| it.as_str().unwrap().to_owned();
    blocking
        .map(|it| format!("{}:{}: {}", text(&it["path"]), it["line"], text(&it["detail"])))
        .collect()
}

/// How many sites the run had edited and left, and how many blocks it added.
fn counts(report: &Value) -> [u64; 3] {
    ["edited", "left", "found"].map(|it| report["observe"][it].as_u64().unwrap())
}
