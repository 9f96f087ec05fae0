use super::{MIGRATE, NEITHER, client, migrates, sides};
use crate::harness::assert_contains;

const SHOP: (&str, &str) = ("main.py", "from shop import «Cart→Basket»\n");
const PDF: (&str, &str) = ("main.py", "import «PyPDF2→pypdf»\n");

#[test]
fn a_requirement_is_raised_in_place() {
    let files = [
        SHOP,
        (
            "requirements.txt",
            "\u{feff}Shop[fast]« == 1.4→>=2.0» ; os_name != 'nt'  # ours\r\nshopping==1\r\n",
        ),
        ("requirements-dev.txt", "shop«→>=2.0»"),
        ("requirements/ci.txt", "shop«>=1,!=1.5,<3→>=2.0,<3»\n"),
        ("requirements-new.txt", "shop==2.1\n"),
        (
            "pyproject.toml",
            "[project]\nname = 'app'\ndependencies = ['a', \"shop«~=1.4→~=2.0»\"]\n[dependency-groups]\ndev = [\n  'shop«<2→>=2.0,<3»',  # why\n]\n\
             [tool.poetry.dependencies]\nshop = { version = '«^1.4→^2.0»', extras = ['fast'] }\n",
        ),
        ("other/pyproject.toml", "[project]\ndependencies = ['shop==1.4']\n"),
        ("requirements-old.txt", "shop («>=1.4,<2→>=2.0,<3»)\n"),
        ("other/tool.py", "import shop\n"),
    ];
    migrates(client(NEITHER, &[]), MIGRATE, &files);
}

#[test]
fn nothing_is_raised_until_something_migrates() {
    let project = client(
        NEITHER,
        &[
            ("requirements.txt", "shop==1.4\n"),
            ("main.py", "from shop import Cart\nCart().clear()\n"),
        ],
    );
    assert_eq!(project.json(MIGRATE, 1)["summary"]["edits"], 0);
}

#[test]
fn the_old_distribution_goes_only_when_nothing_needs_it() {
    let lists = [
        (
            "requirements.txt",
            [
                "a\npypdf2==1.26.0  # PDFs\nb\n",
                "a\npypdf>=7.0\npypdf2==1.26.0  # PDFs\nb\n",
                "a\npypdf>=7.0\nb\n",
            ],
        ),
        (
            "pyproject.toml",
            [
                "[project]\ndependencies = [\n    \"PyPDF2\"\n]\noptional-dependencies.pdf = ['a', 'PyPDF2<2']\n",
                "[project]\ndependencies = [\n    \"pypdf>=7.0\",\n    \"PyPDF2\"\n]\noptional-dependencies.pdf = ['a', 'pypdf>=7.0,<8', 'PyPDF2<2']\n",
                "[project]\ndependencies = [\n    \"pypdf>=7.0\",\n]\noptional-dependencies.pdf = ['a', 'pypdf>=7.0,<8']\n",
            ],
        ),
    ];
    let project = client(NEITHER, &lists.map(|(path, stages)| (path, stages[0])))
        .with(PDF.0, &sides(PDF.1)[0]);
    let is_at = |stage: usize| {
        lists.iter().for_each(|(path, stages)| assert_eq!(project.read(path), stages[stage]))
    };
    project.write("late.py", "import PyPDF2\nPyPDF2.PdfFileReader('a').numPages\n");
    for _ in 0..2 {
        project.renym("migrate pypdf --apply", 1);
        is_at(1);
    }
    project.write("late.py", "import pypdf\n");
    project.renym("migrate pypdf --apply", 0);
    is_at(2);
}

#[test]
fn a_requirement_for_another_platform_does_not_stand_in() {
    let list = "«PyPDF2→pypdf>=7.0»; os_name == 'nt'\npypdf«→>=7.0»; os_name != 'nt'\n";
    migrates(client(NEITHER, &[]), "migrate pypdf", &[PDF, ("requirements.txt", list)]);
}

#[test]
fn a_list_that_cannot_be_rewritten_gets_a_note() {
    let lists = [
        ("requirements.txt", "PyPDF2==1.26.0 \\\n    --hash=sha256:00\n"),
        ("requirements-git.txt", "-e git+file:///fork#egg=PyPDF2\n"),
        ("setup.py", "setup(install_requires=['PyPDF2'])\n"),
        ("pyproject.toml", "[project]\ndependencies = ['PyPDF2 @ file:///wheel']\n"),
    ];
    let project = client(NEITHER, &lists).with(PDF.0, &sides(PDF.1)[0]);
    let text = project.renym("migrate pypdf --apply", 0).text();
    for (path, before) in lists {
        assert_eq!(project.read(path), before);
        assert_contains(&text, &format!("note: {path} names `PyPDF2`"));
    }
}

#[test]
fn a_requirement_that_cannot_be_raised_is_not_passed_over() {
    let lists = [
        ("pyproject.toml", "[tool.poetry.dependencies]\nshop = '^1 || ^4'\n"),
        (
            "requirements.txt",
            "shop==1.0; python_version < '3.7'\nshop«>=1.4,<2→>=2.0,<3»,; python_version >= '3.7'\n",
        ),
    ];
    let project =
        client(NEITHER, &lists.map(|(path, _)| (path, ""))).with(SHOP.0, &sides(SHOP.1)[0]);
    lists.iter().for_each(|(path, marked)| project.write(path, &sides(marked)[0]));
    assert_contains(
        &project.renym(&format!("{MIGRATE} --apply"), 0).text(),
        "pyproject.toml names `shop`",
    );
    lists.iter().for_each(|(path, marked)| assert_eq!(project.read(path), sides(marked)[1]));
}
