//! Packs: migrating with them, checking them and making them.

mod authoring;
mod copying;
mod migrate;
mod requirements;
mod stdlib;
mod synthesis;

use crate::harness::{Project, fixtures};

type Files = &'static [(&'static str, &'static str)];

/// The two releases that `pack-v1.toml` lies between.
const OLD: Files = &[
    ("shop/__init__.py", "from .cart import Cart\n"),
    (
        "shop/cart.py",
        "from dataclasses import dataclass\n\nclass Cart:\n    def total(self, tax=0):\n        return tax\n    def clear(self):\n        pass\n\n\
         @dataclass\nclass Line:\n    count: int\n\ndef price(item):\n    return 1\n\ndef fresh() -> Cart:\n    return Cart()\n",
    ),
    ("shop/util.py", "def tidy(text):\n    return text\n"),
];
const NEW: Files = &[
    ("shop/__init__.py", "from .cart import Basket\n"),
    (
        "shop/cart.py",
        "from dataclasses import dataclass\n\nclass Basket:\n    def subtotal(self, rate=0):\n        return rate\n    def clear(self):\n        raise TypeError\n\n\
         @dataclass\nclass Line:\n    quantity: int\n\ndef fresh() -> Basket:\n    return Basket()\n",
    ),
    ("shop/money.py", "def price(item):\n    return 1\n"),
    ("shop/core/__init__.py", ""),
    ("shop/core/text.py", "def tidy(text):\n    return text\n"),
];
const NEITHER: Files = &[];

const MIGRATE: &str = "migrate ../shop.toml";

/// A project with `release` in its environment, and the stored pack beside it.
fn client(release: Files, files: &[(&str, &str)]) -> Project {
    let project = Project::new(files.iter().copied());
    for (path, text) in release {
        for packages in ["lib/python3.11/site-packages", "Lib/site-packages"] {
            project.write(&format!("../environment/{packages}/{path}"), text);
        }
    }
    project.with("../shop.toml", std::fs::read(fixtures().join("formats/pack-v1.toml")).unwrap())
}

/// The text before and after, from one in which each change is written `«old→new»`.
fn sides(marked: &str) -> [String; 2] {
    [0, 1].map(|side| {
        let pieces = marked.split(['«', '»']).enumerate();
        pieces
            .map(
                |(at, piece)| {
                    if at % 2 == 0 { piece } else { piece.split('→').nth(side).unwrap() }
                },
            )
            .collect()
    })
}

/// Asserts that `command` turns each marked file from its old side into its new one, and that it
/// then has nothing left to do.
#[track_caller]
fn migrates(project: Project, command: &str, files: &[(&str, &str)]) {
    files.iter().for_each(|(path, marked)| project.write(path, &sides(marked)[0]));
    project.renym(&format!("{command} --apply"), 0);
    files
        .iter()
        .for_each(|(path, marked)| assert_eq!(project.read(path), sides(marked)[1], "{path}"));
    assert_eq!(project.json(command, 0)["summary"]["edits"], 0);
}

/// The withheld files of `report`, each with the first site that holds it back.
fn withheld(report: &serde_json::Value) -> Vec<String> {
    let line = |file: &serde_json::Value| {
        let site = &file["held_by"][0];
        format!("{} by {}:{}", file["path"], site["path"], site["line"]).replace('"', "")
    };
    crate::harness::list(report, "withheld").iter().map(line).collect()
}
