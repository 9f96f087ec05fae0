use std::io::Write;

use super::{NEITHER, NEW, OLD, client, migrates};
use crate::harness::{Project, assert_contains};

const METADATA: (&str, &str) = ("pyproject.toml", "[project]\nname = 'shop'\nversion = '1.4.2'\n");

/// Each entry of a pack on one line: its name, and what it leads to or `!` for a flag.
pub(super) fn entries(pack: &str) -> Vec<String> {
    let entry = |table: &str| {
        let mut values =
            table.lines().skip(1).map(|line| line.split('"').nth(1).unwrap_or_default());
        let name = values.next().unwrap();
        format!("{name} {}", if table.starts_with("flag") { "!" } else { values.next().unwrap() })
    };
    pack.split("\n[[").skip(1).map(entry).collect()
}

#[test]
fn an_emitted_pack_migrates_another_project() {
    let library = Project::new(
        OLD.iter().copied().chain([METADATA, ("shop/_inner.py", "def hidden():\n    pass\n")]),
    );
    let renames = "shop.cart.Cart.total subtotal shop.cart.Cart Basket shop.cart.Line.count quantity shop.util tools \
                   shop.cart.Cart.total.tax rate shop._inner.hidden concealed";
    library.renym(&format!("rename {renames} --apply --emit-pack shop-1.5.toml"), 0);
    let pack = library.read("shop-1.5.toml");
    assert!(
        pack.starts_with("version = 1\ndistribution = \"shop\"\nfrom = \"1.4.2\"\nto = \"1.5\"\n"),
        "{pack}"
    );
    assert!(!pack.contains("hidden"), "{pack}");

    let marked = "from shop import «Cart→Basket», «util→tools»\nfrom shop.cart import Line\n\n\
                  «util→tools».tidy(«Cart→Basket»().«total→subtotal»(«tax→rate»=Line(«count→quantity»=1).«count→quantity»))\n";
    for release in [OLD, NEITHER] {
        let files = [("main.py", marked), ("requirements.txt", "shop«==1.4.2→>=1.5»\n")];
        migrates(client(release, &[]).with("../shop.toml", &pack), super::MIGRATE, &files);
    }
}

#[test]
fn keys_enum_members_and_what_a_private_base_gives_are_emitted() {
    const LIBRARY: super::Files = &[
        ("shop/_base.py", "class _Base:\n    def ping(self, loud=False): pass\n"),
        (
            "shop/__init__.py",
            "import enum, typing\nfrom ._base import _Base\n\nclass Cart(_Base): pass\nclass Size(enum.Enum):\n    BIG = 1\nclass Order(typing.TypedDict):\n    count: int\n",
        ),
    ];
    let library = Project::new(LIBRARY.iter().copied());
    library.renym("rename shop.Cart.ping poke shop.Cart.ping.loud noisy shop.Size.BIG LARGE shop.Order.count quantity --emit-pack ../shop.toml", 0);
    let marked = "from shop import Cart, Order, Size\n\norder: Order = {'«count→quantity»': Size['«BIG→LARGE»']}\n\
                  Cart().«ping→poke»(«loud→noisy»=Order(«count→quantity»=Size.«BIG→LARGE»))\n";
    for release in [LIBRARY, NEITHER] {
        migrates(
            client(release, &[]).with("../shop.toml", library.read("../shop.toml")),
            super::MIGRATE,
            &[("main.py", marked)],
        );
    }
}

#[test]
fn a_swap_is_emitted_as_flags_and_a_blocked_plan_not_at_all() {
    let library = Project::new(OLD.iter().copied());
    library.renym(
        "rename shop.cart.price fresh shop.cart.fresh price --emit-pack ../swap.toml --pack-to 2",
        0,
    );
    assert_eq!(entries(&library.read("../swap.toml")), ["shop.cart:fresh !", "shop.cart:price !"]);

    let before = library.tree();
    let taken = library.renym("move shop.util shop.text --apply --emit-pack ../swap.toml", 2);
    assert_contains(&taken.stderr, "choose another name");
    assert_eq!(library.tree(), before);

    library.write(
        "use.py",
        "class Bill:\n    total = 1\n\ndef show(thing):\n    return thing.total\n",
    );
    library.renym("rename shop.cart.Cart.total sum --emit-pack ../blocked.toml", 1);
    assert!(!library.has("../blocked.toml"));
}

#[test]
fn an_incoherent_pack_is_refused_with_its_line_and_cause() {
    let head = "version = 1\ndistribution = 'shop'\nfrom = '1'\nto = '2'\n";
    let faults = [
        ("[[rename]]\nfrom = 'a:b'\nto = 'class'", 6, "reserved"),
        ("[[rename]]\nfrom = 'a:b'\nto = 'b'", 6, "already has that name"),
        ("[[rename]]\nfrom = 'a:b'\nto = 'c.d'", 6, "make this entry a move"),
        ("[[rename]]\nfrom = 'a.Cart.b'\nto = 'c'", 6, "put `:` after the module"),
        ("[[rename]]\nfrom = 'a:b'\nto = 'c'\nkind = 'field'", 6, "`kind` is for"),
        ("[[rename]]\nfrom = 'a:b'\ntoo = 'c'", 7, "did you mean `to`"),
        (
            "rename = [{ from = 'a:b', to = 'c' },\n{ from = 'a:c', to = 'b' }]",
            5,
            "old code from new",
        ),
        (
            "rename = [{ from = 'a:b', to = 'c' }]\nmove = [{ from = 'a:b', to = 'd:b' }]",
            6,
            "on line 5",
        ),
        ("move = [{ from = 'a', to = 'a.b' }]", 5, "into itself"),
        ("move = [{ from = 'a:B.c', to = 'd:c' }]", 5, "a module's own"),
        ("move = [{ from = 'a', to = 'c' },\n{ from = 'b', to = 'c' }]", 6, "both become"),
        ("flag = [{ name = 'a:b', message = 'Gone.', advice = ' ' }]", 5, "a message and advice"),
        ("[types]\n'a:b()' = 'import os'", 6, "not a Python identifier"),
    ];
    let project = Project::shop();
    let headers = [
        (head.replace("= 1", "= 2") + "later = true", 1, "reads version 1"),
        (head.replace("'2'", "'0.9'"), 4, "a later version"),
        (head.replace("'1'", "'one'"), 3, "not a version"),
    ];
    for (text, line, cause) in faults
        .map(|(body, line, cause)| (format!("{head}{body}"), line, cause))
        .into_iter()
        .chain(headers)
    {
        project.write("pack.toml", format!("\u{feff}{}", text.replace('\n', "\r\n")));
        let said = project.renym("pack validate pack.toml", 2).stderr;
        assert_contains(&said, &format!("pack.toml:{line}: "));
        assert_contains(&said, cause);
    }
    project.renym("pack validate pypdf stdlib", 0);
    assert_contains(&project.renym("migrate pydpf", 2).stderr, "pypdf and stdlib");
}

#[test]
fn synthesis_renames_only_on_the_library_s_own_word() {
    let old = "class Reader:\n    def getPage(self, n): ...\n    def getSize(self): ...\n    def turnLeft(self, angle): ...\n    def read(self, path): ...\n    def shut(self): ...\n\n\
               def loadAll(): ...\ndef dumpAll(): ...\ndef parse(text): ...\ndef tidy(text): ...\ndef check(value): ...\ndef oldest(): ...\ndef run(*args): ...\ndef scan(value): ...\ndef test(value): ...\nLIMIT = 1\n";
    let new = "import warnings\nraise SystemExit\n\nclass Reader:\n    def get_page(self, n): ...\n    def turn(self, angle): ...\n    def close(self): ...\n\
               \x20   @property\n    def size(self): ...\n\
               \x20   def getPage(self, n):\n        warnings.warn('getPage is deprecated; use get_page() instead.', DeprecationWarning)\n        return self.get_page(n)\n\
               \x20   def getSize(self):\n        deprecate('getSize', 'size')\n\
               \x20   def turnLeft(self, angle):\n        deprecate('turnLeft', 'turn')\n        return self.turn(-angle)\n\
               \x20   def read(self, source, path=None):\n        if path:\n            warnings.warn('Use source instead.', DeprecationWarning)\n\n\
               def load_all(): ...\nloadAll = load_all\ndef dump_all(): ...\ndef verify(value): ...\n\n@deprecated('Renamed to `verify`.')\ndef check(value): ...\n\
               @deprecated('Use verify instead.')\ndef run(*args): ...\n@deprecated('Use other.verify instead.')\ndef scan(value): ...\n\
               @deprecated('Do not use verify instead.')\ndef test(value): ...\n\
               def newest(): ...\ndef __getattr__(name):\n    if name == 'oldest':\n        warnings.warn('oldest: use newest instead', FutureWarning)\nLIMIT = 2\n";
    let project = Project::new([
        ("old/lib/__init__.py", old),
        ("old/lib/maths.py", "def add(a, b): ...\n"),
        ("old/PKG-INFO", "Metadata-Version: 2.1\nName: lib\nVersion: 1.0\n"),
        ("old/tests/test_lib.py", "def test_it(): ...\n"),
    ]);
    let mut wheel =
        zip::ZipWriter::new(std::fs::File::create(project.root.join("new.whl")).unwrap());
    for (name, text) in [
        ("lib/__init__.py", new),
        ("lib/text.py", "def parse(text): ...\ndef tidy(text, width): ...\n"),
        ("lib/numbers.py", "def add(a, b): ...\n"),
        ("lib-2.0.dist-info/METADATA", "Name: lib\nVersion: 2.0\n"),
        ("../escaped.py", ""),
    ] {
        wheel.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        wheel.write_all(text.as_bytes()).unwrap();
    }
    wheel.finish().unwrap();

    project.renym("pack synth old new.whl -o pack.toml", 0);
    project.renym("pack validate pack.toml", 0);
    let expected = [
        "lib:Reader.getPage get_page",
        "lib:check verify",
        "lib:loadAll load_all",
        "lib:oldest newest",
        "lib.maths lib.numbers",
        "lib:parse lib.text:parse",
        "lib:Reader.getSize !",
        "lib:Reader.shut !",
        "lib:Reader.turnLeft !",
        "lib:dumpAll !",
        "lib:run !",
        "lib:scan !",
        "lib:test !",
        "lib:tidy !",
    ];
    assert_eq!(entries(&project.read("pack.toml")), expected);
    assert!(!project.has("../escaped.py"));
    assert_contains(
        &project.renym("pack synth old pack.toml", 2).stderr,
        "neither a folder nor a wheel",
    );
}

#[test]
fn synthesis_takes_a_package_s_own_folder_and_asks_for_what_it_lacks() {
    let files = |folder: &'static str, release: super::Files| {
        release.iter().map(move |(path, text)| (format!("{folder}/{path}"), *text))
    };
    let project = Project::new(files("old", OLD).chain(files("new", NEW)));
    assert_contains(&project.renym("pack synth old/shop new/shop", 2).stderr, "must be given");
    let pack =
        project.renym("pack synth old/shop new/shop --distribution shop --from 1 --to 2", 0).text();
    let expected = [
        "shop.cart:price shop.money:price",
        "shop.util shop.core.text",
        "shop.cart:Cart !",
        "shop.cart:Line.count !",
        "shop:Cart !",
    ];
    assert_eq!(entries(&pack), expected);
}
