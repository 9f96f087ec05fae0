//! Uses of the target that no source spells.

use super::*;
use crate::harness::assert_contains;

const FIELDS: &str = "\
from dataclasses import dataclass


class Cart:
    def __init__(self):
        self.weight = 1

    def total(self, extra=0):
        return 1 + extra


@dataclass
class Line:
    amount: int = 0


def tidy():
    return 1
";
const LIBRARY: &str = "\
def call(it): return it.total()
def look(it): return getattr(it, 'weight')
def give(it): return it(extra=1)
def like(function, it): return getattr(it, function.__name__)()
def fill(it, **values): [setattr(it, key, value) for key, value in values.items()]
";
const WEIGHT: &str = "rename shop.cart:Cart.weight mass";
const TIDY: &str = "rename shop.cart:tidy clean";
const EXTRA: &str = "rename shop.cart:Cart.total.extra more";
const MODULE: &str = "rename shop.tools kit";

/// `code` starts on line 7. It can spell a name backwards, with `back`, and use a library that
/// analysis does not know of.
fn project(code: &str) -> Project {
    let start = "import sys, shop.cart; sys.path.append(hide('../outside')); import library\n\
                 back = lambda text: bytes(reversed(text.encode())).decode()\n";
    shop(&format!("{start}{code}"))
        .with("shop/cart.py", FIELDS)
        .with("shop/tools.py", "size = 1\n")
        .with("shop/report.py", "show = None\n")
        .with("../outside/library.py", LIBRARY)
}

#[test]
fn each_blocks_a_plan_that_analysis_found_complete() {
    let computed = "this line reached";
    for (request, code, caller) in [
        (TOTAL, "getattr(hide(Cart()), back('latot'))()", computed),
        (TOTAL, "import operator; operator.methodcaller(back('latot'))(hide(Cart()))", computed),
        (TOTAL, "exec(back(')(latot.ti'), {'it': hide(Cart())})", "<string>:1 reached"),
        (TOTAL, "hide(library).call(hide(Cart()))", "library.py:1 reached `total` by its name"),
        (TOTAL, "hide(library).like(hide(Invoice.total), hide(Cart()))", "library.py:4 reached"),
        (WEIGHT, "hide(library).fill(hide(Cart()), weight=2)", "library.py:5 reached"),
        (WEIGHT, "setattr(hide(Cart()), back('thgiew'), 2)", computed),
        (WEIGHT, "back('}thgiew.0{').format(hide(Cart()))", computed),
        (WEIGHT, "hide(library).look(hide(Cart()))", "library.py:2 reached `weight` by its name"),
        (TIDY, "getattr(hide(shop.cart), back('ydit'))()", computed),
        (TIDY, "vars(hide(shop.cart))[back('ydit')]()", computed),
        (TIDY, "exec(back('ydit tropmi trac.pohs morf'))", "<string>:1 reached"),
        (EXTRA, "given = {back('artxe'): 1}; Cart().total(**given)", computed),
        (EXTRA, "hide(library).give(hide(Cart()).total)", "library.py:3 reached `extra`"),
        (
            "rename shop.cart:Line.amount sum",
            "given = {back('tnuoma'): 1}; shop.cart.Line(**given)",
            computed,
        ),
        (MODULE, "import importlib; importlib.import_module(back('sloot.pohs'))", computed),
        (MODULE, "exec(back('sloot.pohs tropmi'))", "<string>:1 reached"),
    ] {
        let project = project(code);
        project.renym(request, 0);
        let before = project.tree();
        let found = blocks(&observe(&project, &format!("{request} --apply"), 1));
        assert_eq!((found.len(), project.tree()), (1, before), "{code}: {found:?}");
        assert_contains(&found[0], "main.py:7: in the observed run");
        assert_contains(&found[0], caller);
        observe(&project, &format!("{request} --reject main.py:7"), 0);
    }
}

#[test]
fn a_lookup_that_follows_the_rename_does_not_block() {
    let listing = "[getattr(it, key) for it in [hide(Cart())] for key in dir(it)]";
    for (request, code) in [
        (TOTAL, listing),
        (WEIGHT, listing),
        (TOTAL, "print(getattr(Cart(), 'total')())"),
        (TOTAL, "import operator; print(operator.methodcaller('total')(Cart()))"),
        (TOTAL, "import pickle; print(pickle.loads(pickle.dumps(Cart().total))())"),
        (
            TOTAL,
            "from unittest import mock\nwith mock.patch('shop.cart.Cart.total'): Cart().total()",
        ),
        (TOTAL, "print(getattr(Invoice(), back('latot'))())"),
        (WEIGHT, "import copy; print(copy.deepcopy(Cart()).weight)"),
        (TIDY, "import pickle; print(pickle.loads(pickle.dumps(shop.cart.tidy))())"),
        (TIDY, "from unittest import mock\nwith mock.patch('shop.cart.tidy'): shop.cart.tidy()"),
        (TIDY, "from shop.cart import *; print(tidy())"),
        (EXTRA, "print(hide(Cart()).total(1), Cart().total(extra=2))"),
        (
            "rename shop.cart:Line.amount sum",
            "import dataclasses as d; it = shop.cart.Line(1); print(it == d.replace(it), d.astuple(it))",
        ),
        (
            "rename shop.cart:Line Row",
            "import typing\ndef f(it: 'shop.cart.Line'): pass\nprint(len(typing.get_type_hints(f)))",
        ),
        (MODULE, "import importlib; print(importlib.import_module('shop.tools').size)"),
        (MODULE, "import importlib, shop.tools; importlib.import_module(shop.tools.__name__)"),
        (
            MODULE,
            "import importlib, pkgutil\nfor it in pkgutil.iter_modules(shop.__path__): importlib.import_module(f'shop.{it.name}')",
        ),
    ] {
        assert_eq!(counts(&lands(&project(code), request))[2], 0, "{code}");
    }
}

#[test]
fn each_template_blocks_at_its_own_line() {
    let flag = observing(&crate::witnesses::with_libraries(), "main.py");
    for render in [
        "import jinja2 as j; j.Environment(loader=j.FileSystemLoader('pages')).get_template(page).render(it=cart)",
        "import django.template as t; t.Engine(['pages']).render_to_string(page, {'it': cart})",
    ] {
        let settings = "import django.conf; django.conf.settings.configure(); django.setup()";
        let code = format!(
            "{settings}\ncart = hide(Cart())\nfor page in 'a.html', 'b.html':\n    {render}"
        );
        let project = project(&code)
            .with("pages/a.html", "{{ it.weight }}\n")
            .with("pages/b.html", "<p>\n\n{{ it.weight }}\n");
        let found = blocks(&project.json(&format!("{WEIGHT} --keep 'pages/*' {flag}"), 1));
        assert_eq!(found.len(), 2, "{found:?}");
        assert_contains(&found[0], "pages/a.html:1: in the observed run");
        assert_contains(&found[1], "pages/b.html:3: in the observed run");
        // An edited template asks for the new name.
        project.json(&format!("{WEIGHT} --accept 'pages/*' {flag}"), 0);
    }
}
