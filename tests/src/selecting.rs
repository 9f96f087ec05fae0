//! `--related` and `renym bulk`.

use serde_json::Value;

use crate::harness::{Output, Project, assert_contains, list};

const CUSTOMER: &str = "\
MAX_CUSTOMERS = 3


class Customer:
    def __init__(self, customer_id):
        self.customer_id = customer_id


def load():
    return [Customer(customer_id=1)]
";
const ORDERS: &str = "\
from shop.customer import MAX_CUSTOMERS, Customer, load


def greet(customer: Customer, client):
    return customer.customer_id, client


def count():
    for one_customer in load():
        print(one_customer)


def limit():
    customerCount = MAX_CUSTOMERS
    return customerCount
";
const SUPPORT: &str = "\
customer_hotline = 5


class Customer:
    customer_rank = 1


def call(customer: Customer):
    return customer, customer_hotline
";
const TEST: &str = "\
from shop.customer import Customer


class TestCustomer:
    def test_customers_differ(self):
        assert Customer(1) != Customer(2)
";
const RELATED: &str = "rename shop.customer:Customer Client --related";

fn shop() -> Project {
    Project::new([
        ("shop/__init__.py", ""),
        ("shop/customer.py", CUSTOMER),
        ("shop/orders.py", ORDERS),
        ("shop/support.py", SUPPORT),
        ("tests/test_customer.py", TEST),
    ])
}

/// The `name` and another field of each item of a list.
fn pairs(report: &Value, of: &str, field: &str) -> Vec<String> {
    let pair = |it: &Value| format!("{} {}", it["name"], it[field]).replace('"', "");
    list(report, of).iter().map(pair).collect()
}

#[test]
fn related_renames_what_is_tied_to_the_target_in_one_run() {
    let project = shop();
    let before = project.tree();
    let report = project.json(&format!("{RELATED} --apply"), 0);
    assert_eq!(pairs(&report, "skipped", "reason"), ["customer collision"]);
    let renamed = |text: &str| text.replace("ustomer", "lient").replace("USTOMER", "LIENT");
    assert_eq!(project.read("shop/client.py"), renamed(CUSTOMER));
    assert_eq!(project.read("tests/test_client.py"), renamed(TEST));
    let orders = renamed(ORDERS)
        .replace("(client:", "(customer:")
        .replace("client.client_id", "customer.client_id");
    assert_eq!(project.read("shop/orders.py"), orders);
    assert_eq!(
        (project.read("shop/support.py"), &report["untied"]),
        (SUPPORT.to_owned(), &4.into())
    );
    project.renym("undo", 0);
    assert_eq!(project.tree(), before);

    let text = project.renym(RELATED, 0).text();
    assert!(text.starts_with("module    shop.customer -> client"), "{text}");
    assert_contains(&text, "one_customer -> one_client  (holds a `Customer`)");
    assert_contains(&text, "skipped[collision]: shop.orders:greet.customer -> client");
}

#[test]
fn related_is_saved_as_the_renames_that_it_chose() {
    let (direct, saved, planned) = (shop(), shop(), shop());
    direct.renym(&format!("{RELATED} --apply"), 0);
    planned.renym(&format!("{RELATED} --save-plan ../plan.json"), 0);
    planned.renym("apply ../plan.json", 0);
    assert_eq!(planned.tree(), direct.tree());
    saved.renym(&format!("{RELATED} --save"), 0);
    saved.renym("run --apply", 0);
    saved.renym("check", 0);
    let mut tree = saved.tree();
    tree.remove("renym.toml");
    assert_eq!(tree, direct.tree());
    saved.write("late.py", "from shop.client import MAX_CUSTOMERS\n");
    saved.renym("check", 1);
}

#[test]
fn the_user_picks_among_related_names() {
    let project = shop();
    let mut command = project.command(&format!("{RELATED} -i --apply --format json"));
    let output = Output::fed(&mut command, b"y\nb\nn\ny\ne\nq\n").expect(0);
    assert_contains(&output.stderr, "[1/9] module    shop.customer -> client");
    let report = output.json();
    let chosen = ["MAX_CUSTOMERS MAX_CLIENTS", "customer_id client_id", "customer_id client_id"];
    assert_eq!(pairs(&report, "chosen", "new"), chosen);
    assert!(pairs(&report, "skipped", "reason").contains(&"TestCustomer declined".to_owned()));
    assert_contains(&project.read("shop/customer.py"), "Client(client_id=1)");
}

#[test]
fn a_target_that_blocks_or_is_refused_stops_its_related_names_too() {
    let project =
        shop().with("late.py", "import shop.customer as m\n\ngetattr(m, 'Cust' + input())\n");
    let report = project.json(&format!("{RELATED} --apply"), 1);
    assert!(list(&report, "chosen").len() > 5 && project.has("shop/customer.py"));
    project.refuses("rename shop.customer:Customer load --related", "collision");
    project.refuses("rename Customer Client --related", "ambiguous_target");
}

#[test]
fn a_name_that_two_targets_share_takes_both() {
    let code = "class Cat: ...\nclass Dog: ...\ndef cat_to_dog(): return Cat, Dog\n";
    let report = Project::new([("m.py", code)]).json("rename Cat Dog Dog Cat --related", 0);
    assert_eq!(pairs(&report, "chosen", "new"), ["cat_to_dog dog_to_cat"]);
}

#[test]
fn a_published_name_is_left_unless_it_is_pinned() {
    let code = "import click\n\n\nclass Customer: ...\n\n\n@click.command()\ndef add_customer():\n    Customer()\n";
    let project = Project::new([("m.py", code)]);
    let report = project.json("rename Customer Client --related", 0);
    assert_eq!(pairs(&report, "skipped", "reason"), ["add_customer published"]);
    let report = project.json("rename Customer Client --related --pin", 0);
    assert_eq!(pairs(&report, "chosen", "new"), ["add_customer add_client"]);
}

#[test]
fn only_public_names_are_deprecated() {
    let project = shop();
    project.renym(&format!("{RELATED} --deprecate --apply"), 0);
    assert_contains(&project.read("shop/client.py"), "MAX_CUSTOMERS");
    assert!(!project.read("tests/test_client.py").contains("Customer"));
}

const CAMEL: &str = "\
import unittest

maxSize = LIMIT = 2
Alias = dict


class my_HTTP_reader:
    def readAll(self, byteCount):
        return byteCount

    def getURL(self):
        pass

    def getUrl(self):
        pass

    def closeNow(self):
        pass


class Sub(my_HTTP_reader):
    def readAll(self, byteCount):
        lastIDs = byteCount
        return lastIDs


class Case(unittest.TestCase):
    def setUp(self):
        getattr(Sub(), 'close' + input())
";

#[test]
fn bulk_lands_what_it_can_and_says_why_not_the_rest() {
    let project = Project::new([("m.py", CAMEL)]);
    let report = project.json("bulk --style snake_case --apply", 0);
    let chosen = [
        "maxSize max_size",
        "readAll read_all",
        "byteCount byte_count",
        "getURL get_url",
        "lastIDs last_ids",
    ];
    assert_eq!(pairs(&report, "chosen", "new"), chosen);
    assert_eq!(
        pairs(&report, "skipped", "reason"),
        ["getUrl collision", "closeNow dynamic", "setUp external_symbol"]
    );
    let expected = chosen
        .iter()
        .filter_map(|it| it.split_once(' '))
        .fold(CAMEL.to_owned(), |text, (old, new)| text.replace(old, new));
    assert_eq!(project.read("m.py"), expected);
}

#[test]
fn a_rule_selects_by_style_pattern_kind_and_file() {
    let project =
        Project::new([("m.py", CAMEL), ("sub/n.py", "import os as readOs\ndef readOne(): ...\n")]);
    let chosen = |flags: &str| pairs(&project.json(&format!("bulk {flags}"), 0), "chosen", "new");
    assert_eq!(chosen("--style PascalCase"), ["my_HTTP_reader MyHTTPReader"]);
    assert_eq!(chosen("--style UPPER_CASE"), ["maxSize MAX_SIZE"]);
    assert_eq!(
        chosen("--style snake_case --kind function,parameter"),
        ["byteCount byte_count", "readOne read_one"]
    );
    assert_eq!(chosen("--style snake_case --in sub"), ["readOne read_one"]);
    for template in ["$1_now", "\\1_now", "${rest}_now", "\\g<rest>_now"] {
        let flags = format!("--match '^read(?P<rest>.*)' --to '{template}' --kind method");
        assert_eq!(chosen(&flags), ["readAll All_now"], "{template}");
    }
    assert_eq!(chosen("--match zebra --to x"), [""; 0]);
    for wrong in [
        "",
        "--match '(' --to x",
        "--match a --to '$2'",
        "--match a",
        "--style snake_case --to x",
        "--style snake_case --kind cat",
    ] {
        project.renym(&format!("bulk {wrong}"), 2);
    }
}

#[test]
fn namesakes_that_need_each_other_land_together() {
    let code = "class A:\n    def doIt(self): ...\nclass B:\n    def doIt(self): ...\n\
                class C:\n    def doIt(self, x): ...\n    def do_it(self): ...\n\
                for it in (A(), B()):\n    it.doIt()\n";
    let report = Project::new([("m.py", code)]).json("bulk --style snake_case", 0);
    assert_eq!(pairs(&report, "chosen", "target"), ["doIt m:A.doIt", "doIt m:B.doIt"]);
    assert_eq!(pairs(&report, "skipped", "target"), ["doIt m:C.doIt"]);
}

#[test]
fn bulk_leaves_the_methods_that_a_dispatcher_serves() {
    let methods = |names: &str| {
        names.split(' ').map(|it| format!("    def {it}(self): ...\n")).collect::<String>()
    };
    let service = format!(
        "class Service:\n{}\n\nclass Plain:\n{}\n\nService().sendEvent()\nPlain().openAll()\n",
        methods("getState getPid stopAll sendEvent _logIt"),
        methods("openAll")
    );
    let untraced =
        "def serve(factory, name):\n    method = getattr(factory(), name)\n    return method()\n";
    let client = "CALLS = ['rpc.getState', 'rpc.getPid', 'rpc.stopAll']\n";
    let factory = "def make():\n    return Service()\n";
    let seen = "def serve():\n    getattr(Service(), input())()\n";
    for server in
        [format!("{factory}{untraced}{client}serve(eval(input()), input())\n"), seen.to_owned()]
    {
        let report = Project::new([("m.py", format!("{service}{server}"))])
            .json("bulk --style snake_case", 0);
        assert_eq!(pairs(&report, "chosen", "new"), ["_logIt _log_it", "openAll open_all"]);
        assert!(pairs(&report, "skipped", "reason").contains(&"sendEvent published".to_owned()));
    }
}

#[test]
fn what_the_outside_may_know_is_left_and_nothing_beside_it() {
    let code = "\
import json, sys

maxSize = 1


class Row:
    def __init__(self):
        self.rowId = 1

    def dump(self):
        return json.dumps(vars(self))


class Bag:
    def __init__(self):
        self.bagSize = 1

    def openBag(self): ...


class Plain:
    def __init__(self):
        self.plainSize = 1


def connect(hostName): ...
def showJob(): ...


Bag().openBag()
print(getattr(Bag(), sys.argv[1]), connect(**json.load(sys.stdin)))
";
    let project = Project::new([
        ("m.py", code),
        ("app/__init__.py", "from django import conf\n"),
        ("docs/conf.py", "htmlTheme = 'plain'\n"),
        ("test_m.py", "import m\n\nassert 'Job(do=showJob, args=())' in repr(m)\n"),
    ]);
    let report = project.json("bulk --style snake_case", 0);
    assert_eq!(
        pairs(&report, "chosen", "new"),
        ["maxSize max_size", "openBag open_bag", "plainSize plain_size"]
    );
    let published =
        ["htmlTheme", "rowId", "bagSize", "hostName"].map(|it| format!("{it} published"));
    assert_eq!(
        pairs(&report, "skipped", "reason"),
        [&published[..], &["showJob string".to_owned()]].concat()
    );
    assert_contains(
        &project.renym("bulk --style snake_case --format github", 0).text(),
        "`rowId` does not become",
    );
    project.refuses("bulk --style snake_case --in nowhere", "target_not_found");
}

#[test]
fn a_warning_about_the_target_does_not_excuse_a_related_name() {
    let code = "class S:\n    def __init__(self):\n        self.user = self.user_name = 1\n\n\nprint(getattr(S(), input()))\n";
    let report = Project::new([("m.py", code)]).json("rename S.user member --related", 0);
    assert_eq!(pairs(&report, "skipped", "reason"), ["user_name published"]);
}

#[test]
fn a_module_and_its_package_are_deprecated_together() {
    let project = Project::new([
        (
            "shop/__init__.py",
            "from shop.carts.cart import Cart\n\n__all__ = ['Cart']\nassert __all__ == [Cart.__name__]\n",
        ),
        ("shop/carts/__init__.py", ""),
        ("shop/carts/cart.py", "class Cart: ...\n"),
    ]);
    project.renym("rename Cart Basket --related --deprecate --apply --accept shop", 0);
    assert_contains(&project.read("shop/carts/cart.py"), "shop.baskets.basket");
    assert_contains(&project.read("shop/__init__.py"), "__all__ = ['Basket']\n");
}
