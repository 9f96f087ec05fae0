//! The program does the same with the recorder as without it.

use super::*;

/// Prints what a program can learn about itself, to `../seen`.
const PROGRAM: &str = r#"from __future__ import annotations
import abc, copy, gc, inspect, pickle, sys, traceback, warnings, weakref
from dataclasses import dataclass
from unittest import mock
import shop.cart
from shop.cart import Cart, Slim
from shop.hidden import hide

seen, order = [], []
def step(value):
    order.append(len(order))
    return value
def annotated(it: shop.cart.rate): "The docstring."
def failure(action):
    try:
        action()
    except Exception as error:
        last = traceback.extract_tb(error.__traceback__)[0]
        return type(error), str(error), last.lineno

cart = Cart()
step(hide(cart)).weight += step(2)
seen += [order, cart.weight, vars(cart), annotated.__annotations__, annotated.__doc__, Cart.total.__doc__]
seen += [sorted(vars(Cart)), dir(Cart), dir(cart), list(vars(shop.cart)), type(vars(Cart)["total"])]
seen += [hasattr(Cart, "weight"), failure(lambda: Cart.__new__(Cart).weight), failure(lambda: Slim().size)]
seen += [str(inspect.signature(Cart.total)), inspect.getsource(Cart.total), inspect.isfunction(Cart.__dict__["total"])]
seen += [vars(pickle.loads(pickle.dumps(cart))), vars(copy.deepcopy(cart)), cart.total(extra=1), shop.cart.rate]
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    cart.old, getattr(cart, "old")
seen += [(it.filename.rpartition("/")[2], it.lineno) for it in caught]
with mock.patch.object(Cart, "total", autospec=True, return_value=9), mock.patch.object(cart, "weight", 5):
    seen += [cart.total(), cart.weight]
seen += [cart.total(), cart.weight, dir(mock.create_autospec(Cart))]
class Heavy:
    weight = 70
class Both(Cart, Heavy):
    def __init__(self): pass
seen += [Both().weight, Both.weight]
def short_lived():
    class Brief(Cart): pass
    hide(Brief()).total()
    return weakref.ref(Brief)
reference = short_lived()
gc.collect()
seen += [reference(), __name__, sys.argv, sys.path, sorted(vars())]
print(*seen, sep="\n", file=open("../seen", "w"))
"#;
const CLASSES: &str = r#""""The shop's cart."""
from __future__ import annotations
import warnings

rate = 3


class Cart:
    def __init__(self):
        self.weight = 1

    def total(self, extra=0):
        "What it costs."
        return self.weight * rate + extra

    @property
    def old(self):
        warnings.warn("it is old", stacklevel=2)


class Slim:
    __slots__ = ("size",)
"#;

#[test]
fn a_program_sees_no_difference() {
    let project = shop("").with("main.py", PROGRAM).with("shop/cart.py", CLASSES);
    run_main(&project);
    let (plain, tree) = (project.read("../seen"), project.tree());
    let flag = observing(&interpreter(), "main.py");
    for target in
        ["Cart.total", "Cart.weight", "Cart.old", "Cart.total.extra", "Slim.size", "rate", "Cart"]
    {
        project.write("../seen", "");
        let line = format!("rename shop.cart:{target} other {flag} --format json");
        let report = Output::of(&mut project.command(&line)).json();
        assert_eq!(report["observe"]["failure"], Value::Null, "{target}: {report}");
        assert_eq!(
            (project.read("../seen"), project.tree()),
            (plain.clone(), tree.clone()),
            "{target}"
        );
    }
}

#[test]
fn the_environment_keeps_its_own_path_and_sitecustomize() {
    let project =
        shop("import sys, sitecustomize\nassert sys.greeting == sitecustomize.text\nshow(Cart())")
            .with("../own/sitecustomize.py", "import sys\ntext = sys.greeting = 'hello'\n");
    let mut command = project.command(&format!("{TOTAL} {}", observing(&interpreter(), "main.py")));
    Output::of(command.env("PYTHONPATH", project.outside.join("own"))).expect(0);
}

#[test]
fn a_long_chain_of_operators_is_no_obstacle() {
    let project =
        shop(&format!("print({} + hide(Cart()).total(), show(Cart()))", ["1"; 300].join(" + ")));
    assert_eq!(counts(&lands(&project, TOTAL)), [2, 0, 0]);
}
