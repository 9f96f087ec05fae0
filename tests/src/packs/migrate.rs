use super::{MIGRATE, NEITHER, NEW, OLD, client, migrates, withheld};
use crate::harness::{Output, assert_contains, list};

const CLEAN: &str = "from shop import Cart\n\nCart().total()\n";
const FLAGGED: &str = "from shop import Cart\n\nCart().total()\nCart().clear()\n";

const USES: &[(&str, &str)] = &[
    (
        "symbols.py",
        "from shop import «Cart→Basket»\nfrom shop.cart import Line\n\n\
         def show(cart: \"«Cart→Basket»\"):\n    return cart.«total→subtotal»(«tax→rate»=1), Line(«count→quantity»=2).«count→quantity»\n\n\
         class Gift(«Cart→Basket»):\n    def «total→subtotal»(self):\n        return super().«total→subtotal»()\n\n\
         class Invoice:\n    def total(self, tax):\n        return [tax].count(1)\n\n\
         Gift().«total→subtotal»(), Invoice().total(tax=1)\n",
    ),
    (
        "modules.py",
        "import «shop.util→shop.core.text»\nfrom «shop→shop.core» import «util→text»\nfrom «shop.util→shop.core.text» import tidy\n\n\
         «shop.util→shop.core.text».tidy(«util→text».tidy(tidy('')))\n",
    ),
    (
        "departed.py",
        "from shop.cart import Line«, price→»\n«→from shop.money import price\n»\nprice(Line)\n",
    ),
    ("attribute.py", "import shop.cart\n«→import shop.money\n»\n«shop.cart→shop.money».price(1)\n"),
    (
        "aliased.py",
        "import shop.cart as c\r\n«→import shop.money\r\n»\r\n«c→shop.money».price(c.Line)\r\n",
    ),
    (
        "arrived.py",
        "from shop.money import price\nfrom shop import Basket\n\nprice(Basket().subtotal())\n",
    ),
    (
        "patched.py",
        "from unittest import mock\n\nmock.patch('shop.cart.«Cart→Basket».«total→subtotal»')\nmock.patch('shop.«cart→money».price')\n",
    ),
    (
        "optional.py",
        "try:\n    from shop import «Cart→Basket»\nexcept ImportError:\n    «Cart→Basket» = None\n",
    ),
    (
        "handed_on.py",
        "from symbols import «Cart→Basket»\nfrom departed import price\n\nprice(«Cart→Basket»)\n",
    ),
];

#[test]
fn the_result_is_the_same_with_either_release_or_neither() {
    for release in [OLD, NEW, NEITHER] {
        migrates(client(release, &[]), MIGRATE, USES);
    }
}

#[test]
fn an_installed_release_proves_what_the_pack_alone_cannot() {
    let marked = "from shop.cart import fresh\n\nfresh().«total→subtotal»()\n";
    for release in [OLD, NEW] {
        migrates(client(release, &[]), MIGRATE, &[("main.py", marked)]);
    }
    let project = client(NEITHER, &[("main.py", &super::sides(marked)[0])]);
    assert_eq!(withheld(&project.json(&format!("{MIGRATE} --apply"), 1)), ["main.py by main.py:3"]);
    project.renym(&format!("{MIGRATE} --apply --accept main.py:3"), 0);
    assert_eq!(project.read("main.py"), super::sides(marked)[1]);
}

#[test]
fn what_cannot_be_proved_is_withheld() {
    let doubtful = [
        "import shop\n\nclass Bill:\n    total = 1\n\ndef show(thing): return thing.total\n",
        "from shop.cart import *\n\nprice(1)\n",
        "import shop.cart\n\ngetattr(shop.cart, 'price')\n",
        "from shop import Cart\n\nclass Basket:\n    pass\n",
        "from shop import Cart\nprint 'Python 2'\n",
        "from shop import cart\nshop = 1\ncart.price(shop)\n",
        "try:\n    from shop import Cart\nexcept ImportError:\n    from other import Cart\n",
        "from shop import Cart\n\nclass Own(Cart):\n    def total(self):\n        return self.subtotal()\n",
        "from shop import Cart\n\nclass Own(Cart):\n    def subtotal(self):\n        return self.total()\n",
        "import shop.cart, shop.money\n\nshop.cart.price = shop.money.price\n",
        "from shop.cart import decorate\n\n@decorate\ndef thing(): pass\n\nthing.total()\n",
    ];
    for (release, text) in
        [OLD, NEW, NEITHER].into_iter().flat_map(|it| doubtful.map(|text| (it, text)))
    {
        let project = client(release, &[("clean.py", CLEAN), ("main.py", text)]);
        let report = project.json(&format!("{MIGRATE} --apply"), 1);
        assert_eq!(withheld(&report).len(), 1, "{report}");
        assert_eq!(project.read("main.py"), text);
        assert_contains(&project.read("clean.py"), "Basket().subtotal()");
    }
}

#[test]
fn a_name_that_an_outline_does_not_list_is_not_passed_over() {
    for text in [
        "from shop.extras import Cart\n",
        "import shop.util\nshop.util.Cart\n",
        "from shop import Cart\nCart(total=1)\n",
        "from shop.extras import Gift\nGift().pay(tax=1)\n",
        "from shop.extras import Gift\nclass Own(Gift):\n    def total(self): pass\n",
    ] {
        client(NEITHER, &[("main.py", text)]).renym(MIGRATE, 1);
    }
}

#[test]
fn a_flag_withholds_its_file_until_it_is_rejected() {
    let project = client(NEITHER, &[("clean.py", CLEAN), ("flagged.py", FLAGGED)]);
    let report = project.json(MIGRATE, 1);
    let reasons: Vec<_> =
        list(&report, "residue").iter().map(|it| it["reason"].as_str().unwrap()).collect();
    assert_eq!(reasons, ["withheld", "withheld", "withheld", "withheld", "flagged"]);
    assert_eq!(report["summary"]["candidates"], list(&report, "edits").len() + reasons.len());

    let text = project.renym(&format!("{MIGRATE} --apply"), 1).text();
    assert_contains(&text, "It is gone. Make a new basket.");
    assert_contains(&text, "withheld: flagged.py, by flagged.py:4:8\n");
    assert_eq!(project.read("flagged.py"), FLAGGED);
    project.renym(&format!("{MIGRATE} --apply --reject flagged.py:4"), 0);
    assert_eq!(
        project.read("flagged.py"),
        "from shop import Basket\n\nBasket().subtotal()\nBasket().clear()\n"
    );
}

#[test]
fn files_that_share_a_name_are_withheld_together() {
    let files = [
        (
            "base.py",
            "from shop import Cart\n\nclass Gift(Cart):\n    def total(self):\n        self.clear()\n",
        ),
        ("importer.py", "from base import Cart\n"),
        ("caller.py", "from base import Gift\n\nGift().total()\n"),
        ("free.py", CLEAN),
    ];
    let report = client(OLD, &files).json(MIGRATE, 1);
    assert_eq!(
        withheld(&report),
        ["base.py by base.py:5", "caller.py by base.py:5", "importer.py by base.py:5"]
    );
}

#[test]
fn files_that_share_objects_of_two_releases_are_withheld_together() {
    let files = [
        (
            "maker.py",
            "import PyPDF2\n\ndef read(path):\n    return PyPDF2.PdfFileReader(path, warndest=None)\n",
        ),
        ("user.py", "from maker import read\n\nread('a.pdf').getPage(0).extractText()\n"),
        (
            "catcher.py",
            "import between\nfrom PyPDF2.utils import PdfReadError\n\ntry: between.run()\nexcept PdfReadError: pass\n",
        ),
        ("between.py", "import maker\n\ndef run(): maker.read('a.pdf')\n"),
        ("free.py", "import PyPDF2\n"),
        ("python2.py", "print 'report.pdf'\n"),
    ];
    let report = client(NEITHER, &files).json("migrate pypdf", 1);
    assert_eq!(
        withheld(&report),
        ["catcher.py by maker.py:4", "maker.py by maker.py:4", "user.py by maker.py:4"]
    );
}

#[test]
fn a_fake_or_a_patch_holds_back_the_code_that_it_is_for() {
    let user = "from shop import Cart\n\ndef show(cart: Cart):\n    return cart.total()\n";
    let tests = [
        "import user\n\nclass Fake:\n    def total(self): pass\n\nuser.show(Fake())\n",
        "from unittest import mock\nimport shop\n\nmock.patch('user.Cart.total'), shop.Cart().clear()\n",
    ];
    for test in tests {
        let report = client(OLD, &[("user.py", user), ("a_test.py", test)]).json(MIGRATE, 1);
        assert_eq!(withheld(&report), ["a_test.py by a_test.py:4", "user.py by a_test.py:4"]);
    }
}

#[test]
fn two_classes_that_become_one_are_not_told_apart_in_silence() {
    let text = "from PyPDF2 import PdfFileMerger, PdfFileWriter\n\nisinstance(PdfFileWriter(), PdfFileMerger)\n";
    assert_eq!(
        withheld(&client(NEITHER, &[("main.py", text)]).json("migrate pypdf", 1)),
        ["main.py by main.py:3"]
    );
}

#[test]
fn a_project_that_does_not_use_the_library_is_left_alone() {
    let project = client(NEITHER, &[("main.py", "def show(thing):\n    return thing.total()\n")]);
    assert_eq!(project.json(MIGRATE, 0)["summary"]["candidates"], 0);
}

#[test]
fn it_writes_as_a_rename_does() {
    let project = client(OLD, &[("clean.py", CLEAN), ("flagged.py", FLAGGED)]).committed();
    let before = project.tree();
    project.renym(&format!("{MIGRATE} --branch upgrade"), 1);
    assert_eq!(project.tree(), before);
    assert_eq!(project.git("diff --name-only main upgrade"), "clean.py\n");

    project.renym(&format!("{MIGRATE} --apply --verify 'git diff --quiet'"), 4);
    assert_eq!(project.tree(), before);

    let diff = project.renym(&format!("{MIGRATE} --format diff"), 1).stdout;
    assert_eq!(project.json(&format!("{MIGRATE} --apply"), 1)["status"], "applied");
    let after = project.tree();
    project.refuses(&format!("{MIGRATE} --apply"), "dirty");
    project.renym(&format!("{MIGRATE} --allow-dirty"), 1);
    project.renym("undo", 0);
    assert_eq!(project.tree(), before);
    Output::fed(project.program("git").arg("apply"), &diff).expect(0);
    assert_eq!(project.tree(), after);

    assert_contains(
        &project.renym(&format!("{MIGRATE} --allow-dirty --format github"), 1).text(),
        "(flagged),file=flagged.py,line=4",
    );
    let edit = project.renym(&format!("{MIGRATE} --allow-dirty --format workspace-edit"), 1).text();
    assert!(!edit.contains("flagged.py"), "{edit}");
}

#[test]
fn packs_that_feed_each_other_are_refused() {
    let head = "version = 1\ndistribution = 'shop'\nfrom = '2.0'\nto = '3.0'\n";
    let project = client(NEITHER, &[("main.py", CLEAN)]);
    for name in ["shop.cart:Basket", "shop.cart:Basket.add", "shop.core", "shop.cart:Cart"] {
        project
            .write("../next.toml", format!("{head}rename = [{{ from = '{name}', to = 'other' }}]"));
        project.refuses(&format!("{MIGRATE} ../next.toml"), "pack_conflict");
        project.refuses("migrate ../next.toml ../shop.toml", "pack_conflict");
    }
    project.write(
        "../next.toml",
        format!("{head}rename = [{{ from = 'shop.cart:fresh', to = 'new' }}]"),
    );
    let marked = "from shop.cart import «Cart→Basket», «fresh→new»\nfrom «collections→collections.abc» import Set\n";
    migrates(project, &format!("{MIGRATE} ../next.toml stdlib"), &[("main.py", marked)]);
}

#[test]
fn the_library_itself_is_not_migrated() {
    assert_contains(&client(NEITHER, OLD).refuses(MIGRATE, "pack_conflict"), "shop/__init__.py");
}

#[test]
fn a_pack_inside_the_project_keeps_its_old_names() {
    let project = client(OLD, &[("main.py", CLEAN)]);
    let pack = project.read("../shop.toml");
    project.write("packs/shop.toml", &pack);
    project.renym("migrate packs/shop.toml --apply", 0);
    assert_eq!(project.read("packs/shop.toml"), pack);
}
