//! What a project's own files declare: where imports start, and how its build finds the package.

use configparser::ini::Ini;
use ruff_python_ast::visitor::{Visitor, walk_expr};
use ruff_python_ast::{Expr, PySourceType};
use toml::{Table, Value};

use super::{kinds, paths, source};
use crate::db::{Db, File};

/// Whether the file at `path` can declare source roots.
pub(super) fn may_declare(path: &str) -> bool {
    kinds::is_build_file(path)
        || matches!(paths::name(path), "pytest.ini" | ".pytest.ini" | "pytest.toml" | "tox.ini")
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Declared {
    Root(String),
    /// A top-level package, and its folder of another name.
    Package(String, String),
}

/// Where `file` says that imports start. One that cannot be read says nothing, as for its tools.
#[salsa::tracked]
pub(super) fn by(db: &dyn Db, file: File) -> Vec<Declared> {
    let (path, text) = (file.path(db), source(db, file).text().trim_start_matches('\u{feff}'));
    let written = match paths::extension(path) {
        "toml" => text.parse().map(|table| in_toml(&Value::Table(table))).unwrap_or_default(),
        "py" => in_setup_script(text),
        _ => in_ini(text),
    };
    let placed = |it: &str| paths::cleaned(&paths::join(paths::parent(path), it));
    let place = |it: Declared| match it {
        Declared::Root(root) => Some(Declared::Root(placed(&root)?)),
        Declared::Package(name, folder) => {
            Some(Declared::Package(placed(&name)?, placed(&folder)?))
        }
    };
    written.into_iter().filter_map(place).collect()
}

/// What a dotted `key` leads to. An array stands for each of its items.
fn values<'a>(document: &'a Value, key: &str) -> Vec<&'a Value> {
    key.split('.').fold(vec![document], |found, name| {
        let items = |it: &'a Value| it.as_array().map_or(std::slice::from_ref(it), |it| it);
        found.into_iter().filter_map(|it| it.get(name)).flat_map(items).collect()
    })
}

fn strings<'a>(document: &'a Value, key: &str) -> impl Iterator<Item = &'a str> {
    values(document, key).into_iter().filter_map(Value::as_str)
}

/// What an entry of setuptools' `package_dir` says.
fn package_dir(package: &str, folder: &str) -> Option<Declared> {
    let (package, folder) = (package.trim(), folder.trim().trim_end_matches('/'));
    let root = if package.is_empty() {
        Some(folder)
    } else {
        paths::before_tail(folder, &package.replace('.', "/"))
    };
    match root {
        Some(root) => Some(Declared::Root(root.to_owned())),
        None => (!package.contains(['.', '/']))
            .then(|| Declared::Package(package.to_owned(), folder.to_owned())),
    }
}

fn in_toml(document: &Value) -> Vec<Declared> {
    const ROOTS: &[&str] = &[
        "tool.setuptools.packages.find.where",
        "tool.poetry.packages.from",
        "tool.hatch.build.sources",
        "tool.hatch.build.targets.wheel.sources",
        "tool.pdm.build.package-dir",
        "tool.uv.build-backend.module-root",
        "tool.maturin.python-source",
    ];
    const PACKAGES: &[&str] = &[
        "tool.hatch.build.packages",
        "tool.hatch.build.targets.wheel.packages",
        "tool.scikit-build.wheel.packages",
    ];
    const SEARCH_PATHS: &[&str] =
        &["tool.pytest.ini_options.pythonpath", "tool.pytest.pythonpath", "pytest.pythonpath"];
    let all = |keys: &'static [&str]| keys.iter().flat_map(|key| strings(document, key));
    let entries = |key| {
        let tables = values(document, key).into_iter().filter_map(Value::as_table);
        tables.flat_map(Table::iter).filter_map(|(key, value)| Some((&**key, value.as_str()?)))
    };
    let hatch = entries("tool.hatch.build.sources")
        .chain(entries("tool.hatch.build.targets.wheel.sources"));
    all(ROOTS)
        .chain(all(PACKAGES).map(|it| paths::parent(it.trim_end_matches('/'))))
        .chain(all(SEARCH_PATHS).flat_map(str::split_whitespace))
        .map(|it| Declared::Root(it.to_owned()))
        .chain(entries("tool.setuptools.package-dir").filter_map(|it| package_dir(it.0, it.1)))
        .chain(hatch.filter_map(|(folder, package)| package_dir(package, folder)))
        .collect()
}

fn in_ini(text: &str) -> Vec<Declared> {
    let mut ini = Ini::new();
    ini.set_multiline(true);
    if ini.read(text.to_owned()).is_err() {
        return Vec::new();
    }
    let lists = [
        ("options.packages.find", "where"),
        ("pytest", "pythonpath"),
        ("tool:pytest", "pythonpath"),
    ];
    let listed =
        lists.iter().filter_map(|(section, key)| ini.get(section, key)).collect::<Vec<_>>();
    let mapped = ini.get("options", "package_dir").unwrap_or_default();
    let pairs = mapped.split(['\n', ',']).filter_map(|entry| entry.split_once('='));
    (listed.iter().flat_map(|it| it.split_whitespace()).map(|it| Declared::Root(it.to_owned())))
        .chain(pairs.filter_map(|(package, folder)| package_dir(package, folder)))
        .collect()
}

fn in_setup_script(text: &str) -> Vec<Declared> {
    struct Roots(Vec<Declared>);

    fn string(expr: &Expr) -> Option<&str> {
        Some(expr.as_string_literal_expr()?.value.to_str())
    }

    impl Visitor<'_> for Roots {
        fn visit_expr(&mut self, expr: &Expr) {
            let keyword =
                expr.as_call_expr().and_then(|it| it.arguments.find_keyword("package_dir"));
            let items = keyword.and_then(|it| it.value.as_dict_expr()).into_iter().flatten();
            self.0.extend(
                items.filter_map(|it| package_dir(string(it.key.as_ref()?)?, string(&it.value)?)),
            );
            walk_expr(self, expr);
        }
    }

    let mut roots = Roots(Vec::new());
    if text.contains("package_dir") && !crate::index::nests_too_deeply(text, 100) {
        let parsed = ruff_python_parser::parse_unchecked_source(text, PySourceType::Python);
        roots.visit_body(parsed.suite());
    }
    roots.0
}

/// A build that is told of no package, and so ships the one that is named as the project is.
pub(crate) struct ImplicitPackage {
    /// The project's name as it is written.
    pub(crate) project: String,
    /// The setting that would name the package.
    pub(crate) setting: &'static str,
}

impl ImplicitPackage {
    /// Each backend that does so, with the settings that tell it otherwise. The first is advised.
    const BACKENDS: &[(&str, &[&str])] = &[
        (
            "hatchling",
            &[
                "tool.hatch.build.targets.wheel.packages",
                "tool.hatch.build.targets.wheel.include",
                "tool.hatch.build.targets.wheel.only-include",
                "tool.hatch.build.targets.wheel.bypass-selection",
                "tool.hatch.build.packages",
                "tool.hatch.build.include",
                "tool.hatch.build.only-include",
            ],
        ),
        ("flit", &["tool.flit.module.name"]),
        ("poetry", &["tool.poetry.packages", "tool.poetry.package-mode"]),
        ("uv_build", &["tool.uv.build-backend.module-name"]),
        ("maturin", &["tool.maturin.module-name"]),
        ("scikit_build_core", &["tool.scikit-build.wheel.packages"]),
        ("whey", &["tool.whey.package"]),
    ];

    pub(crate) fn of(pyproject: &str) -> Option<Self> {
        let document = &Value::Table(pyproject.trim_start_matches('\u{feff}').parse().ok()?);
        let has_poetry = !values(document, "tool.poetry").is_empty();
        let backend = strings(document, "build-system.build-backend")
            .next()
            .or(has_poetry.then_some("poetry"))?;
        let (_, settings) = Self::BACKENDS.iter().find(|(name, _)| backend.starts_with(name))?;
        let is_told = |key: &&str| {
            values(document, key)
                .iter()
                .any(|it| it.as_bool() != Some(true) || !key.ends_with("mode"))
        };
        let project = strings(document, "project.name")
            .chain(strings(document, "tool.poetry.name"))
            .next()?;
        (!settings.iter().any(is_told))
            .then(|| Self { project: project.to_owned(), setting: settings[0] })
    }

    /// Whether the build takes the top-level `package` for the project's own.
    pub(crate) fn finds(&self, package: &str) -> bool {
        self.project.replace(['-', '.'], "_").eq_ignore_ascii_case(package)
    }
}
