//! What `pack synth` takes for proof, and which sites its flags keep to.

use super::authoring::entries;
use super::{client, withheld};
use crate::harness::{Project, assert_contains, list};

type Files<'a> = &'a [(&'a str, &'a str)];

fn synthesized(old: Files, new: Files) -> String {
    let under = |folder: &str, files: Files| {
        Vec::from_iter(
            files.iter().map(|(path, text)| (format!("{folder}/{path}"), text.to_string())),
        )
    };
    let project = Project::new([under("old", old), under("new", new)].concat());
    project.renym("pack synth old new --distribution shop --from 1 --to 2", 0).text()
}

#[test]
fn the_old_release_s_notices_count_where_the_old_name_only_passes_its_call_on() {
    let shim = |name: &str, parameters: &str, successor: &str, body: &str| {
        format!(
            "def {name}({parameters}):\n    warnings.warn('{name}() is deprecated in favor of {successor}().', RemovedWarning)\n    {body}\n"
        )
    };
    let kept = "from functools import partial\ndef to_str(value, strict=False): ...\nlazy_str = lazy(to_str)\n";
    let routes = "from functools import partial\ndef _route(path, view, kind=None): ...\nroute = partial(_route, kind=1)\n";
    let old = [
        format!("{kept}from urllib.parse import quote\nfrom .routes import route\nas_text = to_str\n"),
        shim("to_text", "value, strict=False", "to_str", "return to_str(value, strict)"),
        shim("lazy_text", "value", "shop.text.lazy_str", "return lazy_str(value)"),
        shim("url", "regex, view", "shop.routes.route", "return route(regex, view)"),
        shim("other_default", "value, strict=True", "to_str", "return to_str(value, strict)"),
        shim("other_order", "strict, value", "to_str", "return to_str(value, strict)"),
        shim("other_result", "value", "to_str", "return to_str(value).strip()"),
        shim("other_argument", "value", "to_str", "value = value or ''\n    return to_str(value)"),
        "@cached\n".to_owned() + &shim("wrapped", "value", "to_str", "return to_str(value)"),
        shim("url_quote", "value", "urllib.parse.quote", "return quote(value)"),
        "class Box:\n    @property\n    def width(self): ...\n    def getWidth(self):\n        deprecate('getWidth', 'width')\n        return self.width\n    \
         @property\n    def breadth(self):\n        deprecate('breadth', 'width')\n        return self.width\n".to_owned(),
    ];
    let new = format!("{kept}class Box:\n    @property\n    def width(self): ...\n");
    let release =
        |text| [("shop/__init__.py", ""), ("shop/routes.py", routes), ("shop/text.py", text)];
    let pack = synthesized(&release(&old.concat()), &release(&new));
    let expected = [
        "shop.text:Box.breadth width",
        "shop.text:as_text to_str",
        "shop.text:lazy_text lazy_str",
        "shop.text:to_text to_str",
        "shop.text:url shop.routes:route",
        "shop.text:Box.getWidth !",
        "shop.text:other_argument !",
        "shop.text:other_default !",
        "shop.text:other_order !",
        "shop.text:other_result !",
        "shop.text:url.regex !",
        "shop.text:url_quote !",
        "shop.text:wrapped !",
    ];
    assert_eq!(entries(&pack), expected);
    assert_contains(&pack, "in favor of urllib.parse.quote()");
}

#[test]
fn advice_with_a_condition_or_a_choice_is_no_rename() {
    let old = "class Base: ...\nclass Model:\n    def load(self, row): ...\n    @property\n    def both(self): ...\n";
    let new = "class Settings(dict): ...\n@deprecated('Use Settings instead.')\nclass Base: ...\n\
        class Model:\n    first = second = 1\n    def check(self, row): ...\n    @deprecated('Use check instead.')\n    def load(self, row):\n        \
        if not self.is_set_up:\n            raise TypeError\n        return self.check(row)\n    \
        @property\n    @deprecated('Use first, or second.')\n    def both(self): ...\n";
    let pack = synthesized(&[("shop/__init__.py", old)], &[("shop/__init__.py", new)]);
    assert_eq!(entries(&pack), ["shop:Base !", "shop:Model.both !", "shop:Model.load !"]);
}

#[test]
fn a_namesake_or_a_copy_of_the_old_release_is_no_new_home() {
    let (model, helper) =
        ("class Model:\n    def old(self): ...\n", "def helper(text):\n    return text.strip()\n");
    let old = [
        ("shop/__init__.py", model),
        ("shop/tools.py", helper),
        (
            "shop/crypto.py",
            "MISSING = object()\ndef main():\n    salt = os.urandom(SIZE)\n    print(encode(salt))\n",
        ),
    ];
    let new = [
        ("shop/__init__.py", "class Model: ...\n"),
        ("shop/tools.py", ""),
        ("shop/crypto.py", ""),
        ("shop/sums.py", "MISSING = object()\ndef main():\n    return 0\n"),
        ("shop/v1/__init__.py", model),
        ("shop/v1/tools.py", helper),
    ];
    let pack = synthesized(&old, &new);
    let expected =
        ["shop.crypto:MISSING !", "shop.crypto:main !", "shop.tools:helper !", "shop:Model.old !"];
    assert_eq!(entries(&pack), expected);
    assert_contains(&pack, "`shop.v1.tools` has it in a copy of the old release");
}

#[test]
fn synthesized_flags_hold_back_only_the_files_that_use_what_is_gone() {
    const OLD: super::Files = &[
        ("shop/__init__.py", "from .errors import Invalid\nclass Url(str): ...\n"),
        ("shop/errors.py", "class Invalid(Exception):\n    def __init__(self, errors): ...\n"),
        (
            "shop/query.py",
            "class Query:\n    def exists(self, using): ...\n    def stream(self): ...\nclass Page:\n    def copy(self): ...\n",
        ),
    ];
    let new = [
        ("shop/__init__.py", "class Invalid(Exception): ...\nclass Url: ...\n"),
        ("shop/errors.py", ""),
        ("shop/query.py", "class Query:\n    def exists(self): ...\nclass Page: ...\n"),
    ];
    let files = [
        (
            "fine.py",
            "from shop import Invalid, Url\nclass Own:\n    stream = 1\n\ndef f(thing, options):\n    thing.send(using=1), thing.stream\n    return 'A'.lower(), Url('a').lower(), getattr(thing, options['using'])\n",
        ),
        ("imports.py", "from shop.errors import Invalid\n"),
        ("keyword.py", "def f(thing):\n    thing.exists(using=1)\n"),
        ("member.py", "from shop.query import Page\n\ndef f(thing):\n    thing.copy()\n"),
    ];
    let report =
        client(OLD, &files).with("../shop.toml", synthesized(OLD, &new)).json(super::MIGRATE, 1);
    assert_eq!(
        withheld(&report),
        ["imports.py by imports.py:1", "keyword.py by keyword.py:2", "member.py by member.py:4"]
    );
    assert!(
        list(&report, "residue")
            .iter()
            .any(|it| it["reason"] == "unlikely" && it["path"] == "fine.py")
    );
}

#[test]
fn a_new_shim_must_do_just_what_its_successor_does() {
    let shims = [
        ("swapped(a, b)", "return join(a=b, b=a)"),
        ("dropped(a, verbose=None)", "return join(a)"),
        ("added(a, b=0)", "return join(a, b) + 1"),
        ("prepared(a, b=0)", "set_up()\n    return join(a, b)"),
        ("labelled(first, b=0)", "return join(a=first, b=b)"),
        ("repeated(a, b=0)", "return a + b"),
    ];
    let old: String = shims.iter().map(|(head, _)| format!("def {head}: ...\n")).collect();
    let shims = shims
        .map(|(head, body)| format!("@deprecated('Use join instead.')\ndef {head}:\n    {body}\n"));
    let new = format!("def join(a, b=0):\n    return a + b\n{}", shims.concat());
    let pack = synthesized(
        &[("shop/test.py", &old), ("shop/__init__.py", "")],
        &[("shop/test.py", &new), ("shop/__init__.py", "")],
    );
    let renamed = [
        "labelled join",
        "repeated join",
        "added !",
        "dropped !",
        "labelled.first !",
        "prepared !",
        "swapped !",
    ];
    assert_eq!(entries(&pack), renamed.map(|it| format!("shop.test:{it}")));
}

#[test]
fn a_name_that_still_works_gets_no_entry() {
    let old = "LIMIT = 1\ndef plot(): ...\ndef solve(x): ...\ndef lazy(): ...\n\
        class Base:\n    def append(self): ...\n    def as_sqlite(self): ...\n    def as_oracle(self): ...\nclass Tag(Base): ...\n";
    let new = "DEFAULT = 1\nLIMIT = DEFAULT\n@_copy_docstring_and_deprecators\ndef plot(): ...\n\
        def solve(x):\n    \"\"\"Solves.\n\n    .. deprecated:: 2\n       Passing a set is deprecated.\n    \"\"\"\n\
        def __getattr__(name):\n    if name == 'lazy':\n        return load(name)\n\
        class Base:\n    def piped(self): ...\n    as_sqlite = piped\n    def as_oracle(self): ...\nclass Tag(Base):\n    def append(self): ...\n";
    let pack = synthesized(&[("shop/__init__.py", old)], &[("shop/__init__.py", new)]);
    assert_eq!(entries(&pack), [""; 0]);
}

#[test]
fn a_file_with_both_spellings_of_a_moved_name_migrates() {
    const OLD: super::Files = &[
        ("shop/__init__.py", ""),
        ("shop/routes.py", "def route(path): ...\n"),
        (
            "shop/urls.py",
            "from .routes import route\n@deprecated('Use shop.routes.route instead.')\ndef url(path):\n    return route(path)\n",
        ),
    ];
    let pack = synthesized(OLD, &[OLD[0], OLD[1], ("shop/urls.py", "")]);
    let marked = "from shop.«urls import url→routes import route»\nfrom shop.routes import route\n\n«url→route»(1), route(2)\n";
    super::migrates(
        client(OLD, &[]).with("../shop.toml", pack),
        super::MIGRATE,
        &[("main.py", marked)],
    );
}

#[test]
fn a_class_that_the_outline_leaves_out_may_inherit_what_is_gone() {
    let pack = "version = 1\ndistribution = 'Django'\nfrom = '4.2'\nto = '5.2'\nflag = [\n\
        { name = 'django.test:TransactionTestCase.assertQuerysetEqual', message = 'Gone.', advice = 'Ask.', only = 'tied' },\n\
        { name = 'django.forms:Field.__init__.missing', kind = 'parameter', message = 'Gone.', advice = 'Ask.', only = 'tied' }]\n";
    let files = [
        (
            "derived.py",
            "from django.test import TestCase\nclass T(TestCase):\n    def test(self):\n        self.assertQuerysetEqual()\n",
        ),
        ("keyword.py", "from django import forms\nforms.CharField(missing=1)\n"),
        ("made.py", "from django.test import TestCase\nTestCase().assertQuerysetEqual()\n"),
    ];
    let report = client(super::NEITHER, &files).with("../shop.toml", pack).json(super::MIGRATE, 1);
    assert_eq!(withheld(&report).len(), files.len(), "{report}");
}
