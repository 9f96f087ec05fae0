//! `renym why`, and the places and groups that blocks give.

use serde_json::Value;

use crate::harness::{Project, assert_contains, list};

fn project() -> Project {
    let shop = "class Cart:\n    def total(self): ...\nclass Invoice:\n    def total(self): ...\n";
    let user = "\
import pickle
from shop import Cart
def show(item):
    return item.total()
def load(data):
    return pickle.loads(data)
def report(data):
    first = load(data)
    first.total()
    return load(data).total(), Cart().total()
show(Cart())
";
    Project::new([("shop.py", shop), ("user.py", user)])
}

/// Each chain of the one site, as its claim and the lines of its facts.
fn chains(report: &Value) -> Vec<(&str, Vec<u64>)> {
    let [site] = list(report, "sites") else { panic!("{report}") };
    let lines = |chain: &Value| {
        let mut lines: Vec<_> =
            list(chain, "facts").iter().map(|it| it["line"].as_u64().unwrap()).collect();
        lines.dedup();
        lines
    };
    list(site, "chains").iter().map(|it| (it["claim"].as_str().unwrap(), lines(it))).collect()
}

#[test]
fn an_edit_is_traced_to_where_its_receiver_is_made() {
    let report = project().json("why shop.Cart.total user.py:4", 0);
    assert_eq!(report["sites"][0]["evidence"], "flow");
    assert_eq!(
        chains(&report),
        [("`item` is a `Cart`, whose `total` is the target", vec![4, 3, 11])]
    );
}

#[test]
fn an_unknown_is_traced_to_where_it_was_lost() {
    let project = project();
    let report = project.json("why shop.Cart.total user.py:9", 0);
    assert_eq!(chains(&report), [("`first` can be something unknown", vec![9, 8, 5, 6])]);
    let text = project.renym("why shop.Cart.total user.py:9", 0).text();
    assert_contains(&text, "blocked[unresolved]");
    assert_contains(&text, "user.py:6  return pickle.loads(data)");
}

#[test]
fn a_column_picks_one_site_of_a_line() {
    let project = project();
    assert_eq!(list(&project.json("why shop.Cart.total user.py:10", 0), "sites").len(), 2);
    let reason = |column| {
        project.json(&format!("why shop.Cart.total user.py:10:{column}"), 0)["sites"][0]["reason"]
            .clone()
    };
    assert_eq!((reason(25), reason(39)), ("unresolved".into(), Value::Null));
}

#[test]
fn a_name_is_traced_through_its_import() {
    let report = project().json("why shop.Cart user.py:11", 0);
    assert_eq!(chains(&report), [("`Cart` is `shop:Cart`, the target", vec![2, 1])]);
}

#[test]
fn a_wrong_site_or_target_gets_a_message() {
    let project = project();
    for (site, part) in [
        ("user.py", "not FILE:LINE"),
        ("no.py:1", "no file"),
        ("user.py:99", "nothing on line 99"),
        ("user.py:4:1", "has sites at 17"),
    ] {
        assert_contains(&project.renym(&format!("why shop.Cart.total {site}"), 2).stderr, part);
    }
    project.refuses("why shop.Cart.missing user.py:4", "target_not_found");
}

#[test]
fn blocks_with_one_cause_name_its_place_and_form_one_group() {
    let report = project().json("rename shop.Cart.total amount", 1);
    let blocks: Vec<_> =
        list(&report, "residue").iter().filter(|it| it["blocking"] == true).collect();
    assert_eq!(blocks.len(), 2);
    assert_eq!(blocks[0]["remedy"]["group"], blocks[1]["remedy"]["group"]);
    blocks
        .iter()
        .for_each(|it| assert_contains(it["detail"].as_str().unwrap(), "lost at user.py:6"));
}

#[test]
fn a_missing_library_is_named_as_it_is_installed() {
    let project = project().with("conf.py", "import bs4\nbs4.parse().total()\n");
    assert_contains(
        &project.renym("rename shop.Cart.total amount", 1).text(),
        "install `beautifulsoup4`",
    );
}
