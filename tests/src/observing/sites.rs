//! What becomes of a site, by what it met.

use super::*;
use crate::harness::assert_contains;

#[test]
fn a_site_that_met_only_the_target_is_edited_and_counted_apart() {
    let project = shop("print(show(Cart()))");
    let blocked = project.renym(TOTAL, 1).text();
    assert_contains(blocked.lines().last().unwrap(), "--observe");
    let text =
        project.renym(&format!("{TOTAL} {}", observing(&interpreter(), "main.py")), 0).text();
    assert_contains(&text, "evidence: 1 binding\n");
    assert_contains(&text, "observed: 1 site edited and 0 left");
    assert_eq!(lands(&project, TOTAL)["summary"]["evidence"]["observed"], 1);
    assert_contains(&project.read("shop/report.py"), ".subtotal()");
}

#[test]
fn a_site_that_met_only_others_is_left() {
    let project = shop("print(show(Invoice()))");
    let report = lands(&project, TOTAL);
    assert_eq!((counts(&report), project.read("shop/report.py")), ([0, 1, 0], REPORT.to_owned()));
    assert!(list(&report, "residue").iter().any(|it| it["reason"] == "observed"));
}

#[test]
fn a_site_that_met_both_blocks_with_a_command_that_works() {
    let project = shop("print(show(Cart()), show(Invoice()))");
    let text =
        project.renym(&format!("{TOTAL} {}", observing(&interpreter(), "main.py")), 1).text();
    assert_contains(&text, "met both the target and `Invoice`");
    let (_, command) = text.split_once("to rename the namesakes too: renym ").unwrap();
    project.renym(&format!("{} --apply", command.lines().next().unwrap()), 0);
    assert_eq!(run_main(&project), "1 2\n");
    assert_contains(&project.read("shop/invoice.py"), "subtotal");
}

#[test]
fn what_does_not_settle_a_site_is_named() {
    let double = "class Fake:\n    def total(self): return 0\n";
    for (code, flags, why) in [
        ("", "", "it never ran while observed"),
        ("show(Cart())", "--strict", "--strict does not take as proof"),
        ("show(Invoice())", "--strict", "--strict does not take as proof"),
        (
            "from unittest.mock import Mock\nshow(Cart()), show(Mock())",
            "",
            "the target, and a mock",
        ),
        ("from tests.test_it import Fake\nshow(Fake())", "", "may stand for the target"),
        (
            "import types\nshow(types.SimpleNamespace(**{'latot'[::-1]: int}))",
            "",
            "does not declare the name",
        ),
        (
            "show(type('Made', (), {'__module__': 'nowhere', 'latot'[::-1]: int})())",
            "",
            "does not declare the name",
        ),
        ("try: show(None)\nexcept AttributeError: pass", "", "nothing that has the name"),
    ] {
        let project = shop(code).with("tests/test_it.py", double);
        let found = blocks(&observe(&project, &format!("{TOTAL} {flags}"), 1));
        assert_eq!(found.len(), 1, "{found:?}");
        assert_contains(&found[0], "shop/report.py:5");
        assert_contains(&found[0], why);
    }
}

#[test]
fn the_target_is_known_behind_what_stands_for_it() {
    for code in [
        "class Big(Cart): pass\nshow(Big())",
        "show(type('Made', (Cart,), {})())",
        "import weakref\ncart = Cart()\nshow(weakref.proxy(cart))",
        "from unittest.mock import Mock\nshow(Mock(spec=Cart))",
        "class Big(Cart):\n    def go(self): return show(super())\nBig().go()",
        "class Proxy:\n    def __getattr__(self, key): return getattr(hide(Cart()), key)\nshow(Proxy())",
        "import types\nhide(types.GenericAlias(Cart, int)).total, show(Cart())",
        "Cart.__module__ = Cart.__qualname__ = 'elsewhere'\nshow(Cart())",
    ] {
        let sites = 1 + code.matches(".total").count() as u64;
        assert_eq!(counts(&lands(&shop(code), TOTAL)), [sites, 0, 0], "{code}");
    }
}

#[test]
fn every_kind_of_access_is_a_site() {
    let cart = "class Cart:\n    def __init__(self):\n        self.total = 1\n";
    let code = "\
cart = Cart()
hide(cart).total = 2
hide(cart).total += 1
print(f'é {hide(cart).total}', getattr(hide(cart), 'total'), [hide(cart).total for _ in 'ab'])
del hide(cart).total
print(hasattr(hide(cart), 'total'), hide(Invoice()).total.__name__)";
    let project = shop(code).with("shop/cart.py", cart).with("shop/report.py", "show = None\n");
    assert_eq!(counts(&lands(&project, TOTAL)), [7, 1, 0]);
}

#[test]
fn a_keyword_is_followed_to_its_parameter() {
    let price = "\
def price(amount=0): return amount
def fee(amount=0): return -amount
def logged(function): return lambda **options: function(**options)
";
    let code = "\
from functools import partial
from shop.price import fee, logged, price
print(hide(price)(amount=1), hide(logged(price))(amount=2), hide(partial(price))(amount=3))
print(hide(fee)(amount=4), hide(logged(hide(fee)))(amount=5))";
    let project = shop(code).with("shop/price.py", price);
    assert_eq!(counts(&lands(&project, "rename shop.price:price.amount sum")), [3, 2, 0]);

    let project = shop("from shop.price import *\nhide(price), hide(fee), hide(dict)(amount=1)")
        .with("shop/price.py", price);
    let report = observe(&project, "rename shop.price:price.amount sum", 1);
    assert_contains(&blocks(&report)[0], "reaches no parameter");

    // A key that is read is another symbol only if something spells it.
    for (key, status) in [("'amount'", 0), ("bytes(reversed(b'tnuoma')).decode()", 1)] {
        let code = format!(
            "from shop.price import *\nhide(price), hide(fee)\nhide(lambda **it: it[{key}])(amount=1)"
        );
        let project = shop(&code).with("shop/price.py", price);
        let report = observe(&project, "rename shop.price:price.amount sum", status);
        assert_eq!(counts(&report), [0, 1 - status as u64, 0]);
    }
}

#[test]
fn a_module_or_an_import_is_a_site() {
    let code = "\
import sys
sys.path.insert(0, hide('x' + 'shop')[1:])
from rules import check
import shop.rules, shop.other
print(hide(shop.other).check(), hide(shop.rules).check(), check())";
    let project = shop(code)
        .with("shop/rules.py", "def check(): return 1\n")
        .with("shop/other.py", "def check(): return 2\n");
    assert_eq!(counts(&lands(&project, "rename shop.rules:check verify")), [3, 1, 0]);
}

#[test]
fn two_renames_of_one_name_each_get_their_own_sites() {
    let project = shop("print(show(Invoice()), hide(Cart()).total())");
    lands(&project, &format!("{TOTAL} shop.invoice:Invoice.total due"));
    assert_contains(&project.read("shop/report.py"), ".due()");
}

#[test]
fn a_decision_for_a_line_outranks_the_run() {
    let project = shop("show(Cart())");
    let report = observe(&project, &format!("{TOTAL} --reject shop/report.py:5"), 0);
    assert_eq!((counts(&report), list(&report, "edits").len()), ([0, 0, 0], 1));
}

#[test]
fn a_run_that_contradicts_a_proof_blocks() {
    for (annotation, arrives, met) in
        [("Cart", "Invoice", "`Invoice`"), ("Invoice", "Cart", "the target")]
    {
        let code =
            format!("def pay(it: {annotation}): return it.total()\nhide(pay)(hide({arrives})())");
        let project = shop(&code).with("shop/report.py", "show = None\n");
        project.renym(TOTAL, 0);
        let found = blocks(&observe(&project, TOTAL, 1)).concat();
        assert_contains(&found, "main.py:5: renym took this for");
        assert_contains(&found, &format!("met {met} here, which is worth a bug report"));

        // Without the run, that site takes no decision.
        let answer = if arrives == "Cart" { "--accept" } else { "--reject" };
        let decided = format!("{TOTAL} {answer} main.py:5");
        let flag = observing(&interpreter(), "main.py");
        project.refuses(&format!("{decided} {flag} --save"), "incomplete");
        project.refuses(&format!("{decided} {flag} --save-plan ../plan.json"), "incomplete");
    }
}

#[test]
fn a_file_is_probed_however_it_was_saved() {
    let report =
        "def show(thing):\n    return 'é', hide(thing).total()\nfrom shop.hidden import hide\n";
    let latin1 = format!("# coding: latin-1\n{report}").chars().map(|it| it as u8).collect();
    let first_line = "\u{feff}show = lambda it: hide(it).total()\nfrom shop.hidden import hide\n";
    for bytes in [
        report.replace('\n', "\r\n").into_bytes(),
        report.replace('\n', "\r").into_bytes(),
        format!("\x0c\n{}", report.replace("    ", "\t").replace(".total", " . total"))
            .into_bytes(),
        first_line.into(),
        latin1,
    ] {
        let project = shop("show(Cart())").with("shop/report.py", bytes);
        assert_eq!(counts(&lands(&project, TOTAL)), [1, 0, 0]);
    }
}

#[test]
fn a_second_opinion_does_not_outrank_the_run() {
    let weigh = |text: &str| text.replace("total", "weigh_parcel");
    let project = shop("show(Cart()), show(Invoice())");
    for path in ["shop/cart.py", "shop/invoice.py", "shop/report.py"] {
        project.write(path, weigh(&project.read(path)));
    }
    // With no `Invoice` in sight, the server takes the name to be unique.
    let binary = crate::harness::binary();
    let server = shlex::try_join([binary.to_str().unwrap(), "lsp", "--exclude", "shop/invoice.py"]);
    let line = format!(
        "{} --second-opinion {}",
        weigh(TOTAL),
        shlex::try_quote(&server.unwrap()).unwrap()
    );
    assert_eq!(project.json(&line, 0)["summary"]["evidence"]["server"], 1);
    assert_contains(&blocks(&observe(&project, &line, 1))[0], "met both");
}

#[test]
fn a_proxy_is_not_taken_for_another_symbol() {
    let flag = observing(&crate::witnesses::with_libraries(), "main.py");
    let classes = "\
from typing import Generic, TypeVar
class User:
    def __init__(self): self.name = 'ann'
class Team:
    def __init__(self): self.name = 'red'
class Proxy(Generic[TypeVar('T')]):
    def __getattr__(self, key): return getattr(User(), key)
";
    for (proxy, expected) in [
        ("Proxy()", [1, 0, 0]),
        ("__import__('werkzeug.local').local.LocalProxy(User)", [1, 0, 0]),
        (
            "__import__('django.utils.functional').utils.functional.SimpleLazyObject(User)",
            [1, 0, 0],
        ),
        // A library's own field.
        ("__import__('logging').Logger('log')", [0, 1, 0]),
    ] {
        let code = format!("from shop.people import *\nhide({proxy}).name");
        let project = shop(&code).with("shop/people.py", classes);
        let report = project.json(&format!("rename shop.people:User.name label {flag}"), 0);
        assert_eq!(counts(&report), expected, "{proxy}");
    }
}

#[test]
fn tests_that_never_use_the_target_do_not_overrule_flow() {
    let code = "import sys\nthing = Cart() if sys.argv[1:] else Invoice()\nthing.total()";
    let project = |more| shop(&format!("{code}\n{more}")).with("shop/report.py", "show = None\n");
    assert_contains(&blocks(&observe(&project(""), TOTAL, 1))[0], "it used the target nowhere");
    assert_eq!(counts(&observe(&project("Cart().total()"), TOTAL, 0)), [0, 1, 0]);
}

#[test]
fn a_glob_or_a_group_takes_only_what_the_run_leaves_open() {
    let project = shop("print(hide(Invoice()).total())");
    let report = observe(&project, TOTAL, 1);
    let open = list(&report, "residue").iter().find(|it| it["blocking"] == true).unwrap();
    let group = renym_engine::Site::group(open["remedy"]["group"].as_str().unwrap());
    for rest in ["'**'", &group] {
        let line = format!("{TOTAL} --accept {rest}");
        assert_eq!(project.json(&line, 0)["summary"]["evidence"]["decision"], 2);
        let report = observe(&project, &line, 0);
        assert_eq!(
            (counts(&report), &report["summary"]["evidence"]["decision"]),
            ([0, 1, 0], &1.into())
        );
    }
}

#[test]
fn a_generated_file_is_not_edited() {
    let project = shop("show(Cart())").with("shop/report.py", format!("# @generated\n{REPORT}"));
    assert_contains(&blocks(&observe(&project, TOTAL, 1))[0], "the file is generated");
}
