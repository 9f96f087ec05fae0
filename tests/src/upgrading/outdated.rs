use super::{Scene, each};
use crate::harness::assert_contains;

#[test]
fn every_kind_of_list_and_lock_file_is_read() {
    let lock = |name: &str| format!("[[package]]\nname = '{name}'\nversion = '1.0'\n");
    let scene = Scene::new(&[
        (
            "requirements.txt",
            "\u{feff}Shop == 1.4 \\\r\n    --hash=sha256:00\r\n-r more.txt\r\nnewest\r\nfork @ file:///fork\r\n",
        ),
        ("more.txt", "included<2  # why\n"),
        ("setup.py", "NEEDS = ['script>=1,<1.1']\nsetup(install_requires=NEEDS)\n"),
        ("setup.cfg", "[options]\ninstall_requires =\n    settings~=1.0.0\n"),
        (
            "pyproject.toml",
            "[project]\ndependencies = ['uv_locked>=1']\n[tool.poetry.dependencies]\npython = '^3.9'\ncaret = '^1.0'\n",
        ),
        ("poetry.lock", &(lock("caret") + &lock("indirect"))),
        ("uv.lock", &(lock("uv-locked") + "source = { registry = 'file:///elsewhere' }\n")),
        ("Pipfile.lock", r#"{"default": {"piped": {"version": "==1.0"}}}"#),
    ]);
    for name in ["included", "script", "settings", "caret", "indirect", "piped", "newest", "fork"] {
        ["1.0", "1.5", "2.0"]
            .iter()
            .for_each(|version| _ = scene.index.wheel(name, version, "", &[]));
    }
    let report = scene.json("outdated", 0);
    let behind = &report["dependencies"];
    assert_eq!(
        each(behind, "name"),
        ["caret", "included", "indirect", "piped", "script", "settings", "shop"]
    );
    assert_eq!(each(behind, "current"), ["1.0", "1.5", "1.0", "1.0", "1.0", "1.0", "1.4"]);
    assert_eq!(
        (&behind[0]["sources"][0], &behind[2]["direct"]),
        (&"poetry.lock".into(), &false.into())
    );
    assert_contains(&report["notes"].to_string(), "no release of uv-locked");
}

#[test]
fn withdrawn_releases_and_known_packs_are_shown() {
    let pack = "version = 1\ndistribution = 'shop'\nfrom = '1.0'\nto = '2.0'\n";
    let scene = Scene::new(&[
        ("requirements.txt", "shop==1.4\nPyPDF2==1.26.0\n"),
        ("packs/shop.toml", pack),
    ]);
    scene.index.wheel("PyPDF2", "1.26.0", "", &[]);
    scene.index.wheel("shop", "2.1", "", &[]);
    scene.index.wheel("shop", "3.0b1", "", &[]);
    scene.index.withdraw("shop", "1.4", "It loses orders.");
    scene.index.withdraw("shop", "2.1", "");
    let table = "\
dependency  current  latest  pack                  from
pypdf2      1.26.0   1.26.0  pypdf (to pypdf 7.0)  requirements.txt
shop        1.4      2.0     packs/shop.toml       requirements.txt

withdrawn: shop 1.4, which is in use: It loses orders.
";
    let end = "behind: 2 of 2 checked; `renym upgrade NAME` plans one\n";
    assert_eq!(scene.run("outdated", 0).text(), format!("{table}withdrawn: shop 2.1\n{end}"));
    assert_eq!(scene.run("outdated --installer uv", 0).text(), format!("{table}{end}"));

    scene.index.wheel("shop", "2.2", "", &[]);
    assert_contains(&scene.run("outdated", 0).text(), "packs/shop.toml (only to 2.0)");
}

#[test]
fn with_no_index_it_says_so() {
    let scene = Scene::new(&[]);
    for command in ["outdated", "upgrade shop"] {
        let said = scene.run_with(command, &[("PIP_NO_INDEX", "1")], 3).text();
        assert_contains(&said, "error[index_unavailable]");
    }
    let said = scene.run_with("outdated", &[("PATH", "")], 3).text();
    assert_contains(&said, "neither pip nor uv");
}
