//! The short forms of a target, `renym find`, and the refusals of a request with many targets.

use serde_json::Value;

use crate::harness::{Output, Project, assert_contains, list};

const TESTS: &str = "\
from shop.cart import Cart


class Big(Cart):
    pass


class TestCart:
    def test_sum(self):
        add = Big().total()
        assert add
";

fn shop() -> Project {
    Project::shop().with("tests/test_cart.py", TESTS)
}

fn target_of(project: &Project, line: &str) -> Value {
    project.json(line, 0)["targets"][0]["name"].clone()
}

#[test]
fn a_short_form_that_means_one_symbol_is_that_symbol() {
    let project = shop();
    for (typed, name) in [
        ("Cart", "shop.cart:Cart"),
        ("util", "shop.util"),
        ("Cart.total", "shop.cart:Cart.total"),
        ("cart:Cart.total", "shop.cart:Cart.total"),
        ("Big.total", "shop.cart:Cart.total"),
        // A definition goes before a local, which is found if nothing else is.
        ("add", "shop.cart:add"),
        ("test_sum.add", "tests.test_cart:TestCart.test_sum.add"),
        ("item", "shop.cart:add.item"),
        ("shop/cart.py:6", "shop.cart:add"),
        ("shop/cart.py:7", "shop.cart:add.item"),
        ("tests/test_cart.py:10", "tests.test_cart:TestCart.test_sum.add"),
        ("'tests/test_cart.py::TestCart::test_sum[a::b/c.d]'", "tests.test_cart:TestCart.test_sum"),
    ] {
        assert_eq!(target_of(&project, &format!("rename {typed} test_x")), name, "{typed}");
        assert_eq!(target_of(&project, &format!("refs {typed}")), name, "{typed}");
    }
    assert_eq!(target_of(&project, "move tidy shop.cart:tidy"), "shop.util:tidy");
    assert_eq!(target_of(&project, "move util helpers"), "shop.util");
    let mut inside = project.command("refs cart.py::Cart::total --format json");
    let report = Output::of(inside.current_dir(project.root.join("shop"))).expect(0).json();
    assert_eq!(report["targets"][0]["name"], "shop.cart:Cart.total");
}

#[test]
fn each_choice_of_an_ambiguous_name_can_be_pasted() {
    let overriding = "from shop.cart import Cart\n\n\nclass Gift(Cart):\n    def total(self):\n        return 0\n";
    let project =
        shop().with("shop/gift.py", overriding).with("old v1.0.py", "def total():\n    pass\n");
    let message = project.refuses("rename total sum_up", "ambiguous_target");
    let choices: Vec<_> =
        message.lines().skip(1).map(|it| shlex::split(it).unwrap().concat()).collect();
    assert_eq!(choices, ["old v1.0.py:1:5", "shop.cart:Cart.total", "shop.invoice:Invoice.total"]);
    for choice in choices {
        project.renym(&format!("rename '{choice}' sum_up"), 0);
    }
    assert_contains(&project.refuses("refs main.py:4", "ambiguous_target"), "shop.util:tidy");
}

#[test]
fn a_full_path_that_is_out_of_date_is_not_taken_for_a_suffix() {
    let project = shop()
        .with("vendor/__init__.py", "")
        .with("vendor/shop/__init__.py", "def gone():\n    pass\n");
    assert_contains(&project.refuses("rename shop.gone x", "target_not_found"), "vendor.shop:gone");
    assert_contains(&project.refuses("rename Cart.totl x", "target_not_found"), "Cart.total");
    assert_contains(&project.refuses("rename nothing x", "target_not_found"), "renym find");
    for typed in
        ["shop/cart.py:4", "shop/cart.py:99", "shop/none.py:1", "shop/cart.py::", "::", ".", "''"]
    {
        project.refuses(&format!("rename {typed} x"), "target_not_found");
    }
}

#[test]
fn the_manifest_gets_the_full_name_so_that_check_finds_stale_uses() {
    let by_hand = "version = 1\n\n[[rename]]\nfrom = \"add\"\nto = \"put\"\n";
    for (project, line) in [
        (Project::shop(), "rename add put --save --apply"),
        (Project::shop(), "rename shop/cart.py:6 put --save --apply"),
        (Project::shop().with("renym.toml", by_hand), "run --apply"),
    ] {
        project.renym(line, 0);
        assert_contains(&project.read("renym.toml"), "from = \"shop.cart:add\"");
        project.write("late.py", "from shop.cart import add\n");
        assert_eq!(project.json("check", 1)["entries"][0]["state"], "stale_uses");
    }
}

#[test]
fn find_lists_the_best_match_first() {
    let code = "class SubTotal:\n    totals = 1\n\n\ndef to_tally(total):\n    pass\n";
    let project = Project::shop().with("sums.py", code);
    let found = |line: &str| {
        let report = project.json(&format!("find {line}"), 0);
        list(&report, "symbols")
            .iter()
            .map(|it| it["target"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    let methods = ["shop.cart:Cart.total", "shop.invoice:Invoice.total"];
    let rest = ["sums:SubTotal", "sums:SubTotal.totals", "sums:to_tally", "sums:to_tally.total"];
    assert_eq!(found("total"), [&methods[..], &rest].concat());
    assert_eq!(found("total --kind method"), methods);
    assert_eq!(found("inv.tot"), [methods[1]]);
    assert_eq!(found("sbtl"), ["sums:SubTotal"]);
    assert_eq!(found("'sub total'"), ["sums:SubTotal"]);
    assert_eq!(found("Invoise"), ["shop.invoice", "shop.invoice:Invoice"]);
    assert_eq!(found("zebra"), [""; 0]);
    let report = project.json("find Cart --kind class --limit 1", 0);
    let first = &report["symbols"][0];
    assert_eq!(
        (&first["kind"], &first["path"], &first["line"]),
        (&"class".into(), &"shop/cart.py".into(), &1.into())
    );
    assert_contains(&project.renym("find total --limit 2", 0).text(), "and 4 more");
}

#[test]
fn a_request_reports_every_refusal_and_no_other() {
    let code = "import unittest\n\n\nclass T(unittest.TestCase):\n    def setUp(self):\n        pass\n\n\n\
                a = b = c = d = e = f = 1\n";
    let project = Project::shop().with("m.py", code);
    let line = "rename m.a b m.b a m.T.setUp x m.c d m.e f m.gone y tidy 1x add put";
    let report = project.json(line, 3);
    let refusals: Vec<_> = list(&report, "refusals")
        .iter()
        .map(|it| format!("{} {}", it["target"], it["code"]).replace('"', ""))
        .collect();
    assert_eq!(
        refusals,
        [
            "m.T.setUp external_symbol",
            "m.c collision",
            "m.e collision",
            "m.gone target_not_found",
            "tidy invalid_name"
        ]
    );
    assert_eq!(report["refusal"]["code"], "invalid_name");
    assert_eq!(project.renym(line, 3).text().matches("error[").count(), 5);
}
