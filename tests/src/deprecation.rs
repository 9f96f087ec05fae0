//! What follows `--deprecate`: `check`, later renames, and the pack for the project's users.

use crate::harness::{Project, assert_contains};

const CART: &str = "\
LIMIT = 3


class Cart:
    def total(self, net=False):
        return LIMIT

    def show(self):
        return self.total()


def add(cart):
    return cart
";

fn shop() -> Project {
    let offered = "from .cart import Cart, add\n\n__all__ = ['Cart', 'add']\n";
    Project::new([("shop/__init__.py", offered), ("shop/cart.py", CART)])
}

/// Checks that `project` is done, that `check` reports `late` code, and that its repair is `fixed`
/// and touches nothing else.
#[track_caller]
fn assert_repairs(project: &Project, late: &str, fixed: &str) {
    assert_eq!(project.json("check", 0)["entries"][0]["state"], "done");
    let mut expected = project.tree();
    expected.insert("late.py".to_owned(), fixed.into());
    project.write("late.py", late);
    assert_eq!(project.json("check", 1)["entries"][0]["state"], "stale_uses", "{late}");
    project.renym("check --fix", 0);
    assert_eq!(project.read("late.py"), fixed);
    assert_eq!(project.tree(), expected);
}

#[test]
fn check_reports_the_callers_of_a_shim() {
    let cart = "from shop.cart import Cart\n\nCart()";
    for (request, late, old, new) in [
        ("rename shop.cart:add put", "from shop import add\n\nadd(1)\n", "add", "put"),
        ("rename shop.cart:Cart Basket", "import shop\n\nshop.Cart()\n", "Cart", "Basket"),
        ("rename shop.cart:LIMIT MOST", "from shop.cart import LIMIT\n", "LIMIT", "MOST"),
        ("rename shop.cart:Cart.total sum", &format!("{cart}.total()\n"), "total", "sum"),
        ("rename shop.cart:Cart.total.net bare", &format!("{cart}.total(net=1)\n"), "net", "bare"),
        ("move shop.cart shop.basket", "from shop.cart import add\n", "cart", "basket"),
        ("move shop.cart shop.basket", "from shop import cart\n\ncart.add(1)\n", "cart", "basket"),
        ("move shop.cart:add shop.ops:add", "from shop.cart import add\n", "cart", "ops"),
        ("move shop.cart:LIMIT shop.ops:LIMIT", "from shop.cart import LIMIT\n", "cart", "ops"),
    ] {
        let project = shop();
        project.renym(&format!("{request} --deprecate --save --apply"), 0);
        assert_repairs(&project, late, &late.replace(old, new));
    }
}

#[test]
fn check_reports_the_callers_of_an_alias_that_was_written_by_hand() {
    let warn = "    warnings.warn('use put', DeprecationWarning)\n";
    for alias in ["add = put\n", &format!("def add(cart):\n{warn}    return put(cart)\n")] {
        let project = Project::new([
            ("cart.py", &*format!("import warnings\n\n\ndef put(cart):\n    pass\n\n\n{alias}")),
            ("renym.toml", "[[rename]]\nfrom = \"cart:add\"\nto = \"put\"\n"),
        ]);
        assert_repairs(&project, "import cart\n\ncart.add(1)\n", "import cart\n\ncart.put(1)\n");
    }
}

#[test]
fn check_reports_the_callers_of_a_shim_that_a_stub_declares() {
    let stub = "LIMIT: int\n\nclass Cart: ...\n\ndef add(cart: Cart) -> Cart: ...\n";
    let project = shop().with("shop/cart.pyi", stub);
    project.renym("rename shop.cart:Cart Basket --deprecate --save --apply", 0);
    assert_repairs(&project, "from shop.cart import Cart\n", "from shop.cart import Basket\n");
}

#[test]
fn a_function_that_does_more_than_pass_its_call_on_is_no_alias() {
    for function in [
        "def add(cart, count): return put(cart, 1)",
        "def add(cart, count): return put(count=cart, cart=count)",
        "def add(cart, count): return not put(cart, count)",
        "def add(cart, count): raise put(cart, count)",
        "def add(cart, count): put(cart, count)",
        "def add(cart, count): return cart.put(count)",
        "def add(cart, count): return other.put(cart, count)",
        "async def add(cart, count): return put(cart, count)",
        "@cached\ndef add(cart, count): return put(cart, count)",
    ] {
        let project = Project::new([
            ("cart.py", &*format!("def put(cart, count):\n    return 1\n\n\n{function}\n")),
            ("renym.toml", "[[rename]]\nfrom = \"cart:add\"\nto = \"put\"\n"),
        ]);
        let report = project.json("check", 1);
        assert_eq!(report["entries"][0]["refusal"]["code"], "collision", "{function}");
    }
}

#[test]
fn a_repair_does_not_withdraw_an_alias_that_a_package_offers() {
    let project = Project::new([
        ("shop/__init__.py", "from .cart import add\n"),
        ("shop/cart.py", "def put(cart):\n    pass\n\n\nadd = put\n"),
        ("renym.toml", "[[rename]]\nfrom = \"shop.cart:add\"\nto = \"put\"\n"),
    ]);
    let before = project.tree();
    assert_contains(&project.renym("check --fix", 1).text(), "import `put` beside it");
    assert_eq!(project.tree(), before);
    project.write("shop/__init__.py", "from .cart import add, put\n");
    project.renym("check", 0);
}

#[test]
fn a_test_that_expects_the_warning_is_no_stale_use() {
    let project = shop();
    project.renym("rename shop.cart:add put --deprecate --save --apply", 0);
    project.write(
        "test_old.py",
        "import pytest, shop\n\nwith pytest.warns(DeprecationWarning):\n    shop.add(1)\n",
    );
    project.renym("check", 0);
}

#[test]
fn a_pack_names_the_distribution_that_has_the_targets() {
    let metadata = |name: &str| format!("[project]\nname = \"{name}\"\nversion = \"1.4\"\n");
    let project = Project::new([("pyproject.toml", metadata("everything"))]);
    for name in ["shop", "bank"] {
        project.write(&format!("libs/{name}/pyproject.toml"), metadata(&format!("acme-{name}")));
        project.write(&format!("libs/{name}/{name}/__init__.py"), "");
        project.write(&format!("libs/{name}/{name}/cart.py"), CART);
    }
    project.renym("move bank.cart:add bank.ops:put --deprecate --emit-pack ../bank.toml", 0);
    let pack = project.read("../bank.toml");
    for part in ["\"acme-bank\"", "\"bank.cart:add\"", "\"bank.ops:put\""] {
        assert_contains(&pack, part);
    }
    let both =
        project.renym("rename bank.cart:add put shop.cart:add put --emit-pack ../both.toml", 2);
    assert_contains(&both.stderr, "`libs/bank/` and `libs/shop/`");
}
