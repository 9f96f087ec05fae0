//! What well-known functions, commands and settings take a name for.

/// What a piece of text is to whoever reads it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reader {
    /// A module to import, with an object after a `:` at most.
    Importer,
    /// A name that goes by the tree of modules as far as it spells one: a logger's, or a pattern.
    Hierarchy,
    /// The dotted path of an object.
    Loader,
    /// A file or a folder.
    Files,
    /// A name of another kind that looks like a path: a URL's, an endpoint's, a column's, a task's.
    Namer,
    /// More often such a name than a path: an event's, a permission's, a route's.
    Either,
    /// A word that is no path: the name of a distribution, a command or a user, or a description.
    Label,
}

use Reader::{Either, Files, Hierarchy, Importer, Label, Loader, Namer};

/// Each reader, with its words between spaces.
type Table = &'static [(Reader, &'static str)];

/// By a function's last name, for its first argument.
pub(crate) const FUNCTIONS: Table = &[
    (
        Importer,
        "import_module __import__ find_spec run_module importorskip get_data files \
         resource_filename resource_string resource_stream resource_listdir resource_exists \
         resource_isdir register_assert_rewrite PackageLoader collect_submodules \
         collect_data_files collect_all autodiscover_tasks Extension open_text open_binary \
         read_text read_binary",
    ),
    (Hierarchy, "getLogger get_logger get_task_logger assertLogs assertNoLogs"),
    (
        Loader,
        "patch setattr delattr dict object multiple resolve_name import_string locate include \
         from_object config_from_object run enqueue load load_object",
    ),
    (Files, "open Path glob rglob iglob listdir isdir walk chdir copytree rmtree cythonize"),
    (
        Namer,
        "reverse reverse_lazy redirect resolve_url url_for url_path_for url path re_path route \
         ForeignKey has_perm has_perms permission_required gettext gettext_lazy _ t",
    ),
    (
        Label,
        "version distribution metadata get_distribution require copy_metadata ArgumentParser \
         Blueprint Table",
    ),
];

/// The functions that load whatever object a dotted path names, and that are worth a search.
pub(crate) const LOADERS: &[&str] =
    &["import_string", "resolve_name", "load_object", "symbol_by_name", "enqueue", "send_task"];

/// By the name of a keyword, a key or a variable, in lower case and with `_` for `-`.
pub(crate) const KEYS: Table = &[
    (Importer, "pytest_plugins py_modules module_name hiddenimports flask_app import_names"),
    (
        Hierarchy,
        "installed_apps local_apps source_pkgs known_first_party \
         known_local_folder root_package root_packages source_modules forbidden_modules \
         ignore_imports application_import_names qualname logger logger_name \
         django_settings_module",
    ),
    (Files, "testpaths package_dir only_include omit pythonpath"),
    (Namer, "view_name viewname pattern_name login_view"),
    (
        Label,
        "description summary title keywords authors author maintainers copyright help prog \
         prog_name app_name namespace project site_name repo_name verbose_name __tablename__ \
         dependencies requires install_requires image container_name hostname database \
         htmlhelp_basename latex_documents man_pages texinfo_documents package_name",
    ),
];

/// By the last word of any other key.
pub(crate) const KEY_ENDINGS: Table = &[
    (
        Loader,
        "handler class classes callable factory target backend function func app plugin plugins \
         hook module modules entrypoint controller",
    ),
    (
        Files,
        "path paths context dir dirs directory folder file files src source sources include exclude \
         targets",
    ),
    (
        Either,
        "url endpoint endpoints view route event events topic topics signal channel queue metric \
         permission permissions perm perms scope scopes column columns",
    ),
    (Label, "user username password image db title repo repository host"),
];

/// By the key of a mapping, for the keys inside it.
pub(crate) const MAPPINGS: Table = &[
    (Hierarchy, "loggers package_data exclude_package_data package_dir mypy"),
    (
        Label,
        "scripts gui_scripts console_scripts dependencies sources services volumes networks \
         jobs",
    ),
];

/// By an option of any command, for its value.
pub(crate) const OPTIONS: Table = &[
    (
        Importer,
        "-m --hidden-import --collect-all --collect-data --collect-submodules --include-package \
         --include-package-data --include-module --pyargs --module --settings --ds",
    ),
    (Hierarchy, "--cov --source"),
    (Either, "-Q --queue --queues"),
    (Label, "--name --tag --user --chown --from"),
];

/// By a command and one of its options, for its value. These come before [`OPTIONS`].
pub(crate) const COMMAND_OPTIONS: &[(&[&str], Table)] = &[
    (&["pytest", "py.test", "addopts"], &[(Importer, "-p"), (Label, "-m -k")]),
    (&["mypy"], &[(Importer, "-p --package")]),
    (&["uv"], &[(Label, "--package")]),
    (&["celery", "flask", "faust", "quart"], &[(Importer, "-A --app")]),
    (&["git", "gh", "useradd", "adduser", "docker"], &[(Label, "-m")]),
];

/// The options that take no value in the commands below.
pub(crate) const SWITCHES: &str = "-q -v -vv -x -r -s --check --check-only --diff --fix --strict --quiet --verbose --link --dir --doctest-modules --ignore-missing-imports --";

/// By a command, for its other arguments.
pub(crate) const COMMANDS: Table = &[
    (Loader, "uvicorn gunicorn hypercorn daphne granian waitress-serve"),
    (Hierarchy, "pylint pdoc pydoc stubtest mypy.stubtest unittest"),
    (
        Files,
        "mypy ty pyrefly pyright flake8 ruff black isort pytest py.test bandit pydocstyle pycodestyle \
         pyflakes vulture autoflake autopep8 yapf codespell interrogate radon sphinx-apidoc \
         compileall COPY ADD graft prune include exclude recursive-include recursive-exclude",
    ),
    (
        Label,
        "pip pip3 pipx conda apt-get brew docker docker-compose podman kubectl helm systemctl \
         psql createdb useradd adduser groupadd addgroup echo USER FROM LABEL",
    ),
];

pub(crate) fn reader_in(table: Table, word: &str) -> Option<Reader> {
    // The plain search is far quicker than the split, and rules out nearly every word.
    let has_it = |words: &str| words.contains(word) && words.split(' ').any(|it| it == word);
    table.iter().find(|(_, words)| has_it(words)).map(|(reader, _)| *reader)
}
