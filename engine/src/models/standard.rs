//! What the standard library does with the values that it is handed, where its stubs do not say.

/// Builtins that only look at their arguments.
pub(crate) const LOOKING_BUILTINS: &[&str] = &[
    "isinstance",
    "issubclass",
    "len",
    "repr",
    "str",
    "bool",
    "id",
    "hash",
    "callable",
    "hasattr",
    "type",
    "super",
    "any",
    "all",
    "sum",
    "format",
    "dir",
    "vars",
    "int",
    "float",
    "range",
    "open",
];

/// Functions and methods, by their last name, that only show or compare their arguments.
pub(crate) const LOOKING_METHODS: &[&str] = &[
    "join",
    "format",
    "raises",
    "warns",
    "debug",
    "info",
    "warn",
    "warning",
    "error",
    "exception",
    "critical",
    "startswith",
    "endswith",
    "count",
    "index",
    "remove",
    "discard",
];

/// Functions whose result has their first argument's elements.
pub(crate) const COPYING: &[&str] = &[
    "list",
    "tuple",
    "set",
    "frozenset",
    "sorted",
    "reversed",
    "iter",
    "dict",
    "copy",
    "deepcopy",
    "OrderedDict",
];

/// Methods of a string whose result may be all of it, or a part.
pub(crate) const TEXT_KEEPING: &[&str] = &[
    "strip",
    "lstrip",
    "rstrip",
    "lower",
    "replace",
    "removeprefix",
    "removesuffix",
    "format",
    "encode",
    "decode",
    "substitute",
];

/// Methods of a string that give a sequence of its parts.
pub(crate) const SPLITTING: &[&str] = &["split", "rsplit", "splitlines", "partition", "rpartition"];

/// The types of a parameter through which a function may add to a container.
pub(crate) const MUTABLE_TYPES: &[&str] =
    &["Any", "list", "dict", "set", "deque", "MutableSequence", "MutableMapping", "MutableSet"];

/// Classes whose instances have whatever attributes they are given.
pub(crate) const BAGS: &[&str] = &["SimpleNamespace", "Namespace", "Values", "local", "_local"];

/// What makes a mock, which gets an attribute for each keyword that it has no other use for.
pub(crate) const MOCK_MAKERS: &[&str] =
    &["Mock", "MagicMock", "AsyncMock", "NonCallableMock", "create_autospec"];

/// Functions, by their last name, that keep an object or hand it back, and use none of its members.
pub(crate) const KEEPING: &[&str] = &[
    "dumps",
    "copy",
    "deepcopy",
    "partial",
    "ref",
    "proxy",
    "object",
    "patch",
    "Mock",
    "MagicMock",
    "append",
    "add",
    "put",
    "next",
    "enter_context",
    "parametrize",
    "param",
    "fixture",
    "setattr",
    "setdefault",
    "insert",
    "get",
    "pop",
];

/// What the standard library asks of files, mappings, loaders and locks, also in its C code.
pub(crate) const PROTOCOL_MEMBERS: &[&str] = &[
    "read",
    "read1",
    "readinto",
    "readline",
    "readlines",
    "write",
    "writelines",
    "flush",
    "close",
    "aclose",
    "closed",
    "seek",
    "tell",
    "truncate",
    "fileno",
    "isatty",
    "readable",
    "writable",
    "seekable",
    "encoding",
    "buffer",
    "keys",
    "items",
    "filter",
    "format",
    "find_spec",
    "create_module",
    "exec_module",
    "load_module",
    "acquire",
    "release",
    "put",
    "put_nowait",
];

/// Decorators, by their last name, after which a call still runs the function and gives its result.
pub(crate) const TRANSPARENT: &[&str] = &[
    "staticmethod",
    "classmethod",
    "abstractmethod",
    "property",
    "cached_property",
    "abstractproperty",
    "classproperty",
    "setter",
    "getter",
    "deleter",
    "overload",
    "override",
    "final",
    "wraps",
    "lru_cache",
    "cache",
    "contextmanager",
    "asynccontextmanager",
    "deprecated",
    "no_type_check",
    "type_check_only",
];

/// Library functions, by their last name, that call their argument at this position with the
/// keywords that they do not know.
pub(crate) const CALLS_ITS_ARGUMENT: &[(&str, usize)] = &[
    ("partial", 0),
    ("partialmethod", 0),
    ("submit", 0),
    ("to_thread", 0),
    ("addCleanup", 0),
    ("addClassCleanup", 0),
    ("callback", 0),
    ("push_async_callback", 0),
    ("register", 0),
    ("runcall", 0),
    ("invoke", 0),
    ("run", 0),
    ("assertRaises", 1),
    ("assertWarns", 1),
    ("raises", 1),
    ("warns", 1),
    ("deprecated_call", 0),
    ("assertRaisesRegex", 2),
    ("assertWarnsRegex", 2),
    ("finalize", 1),
];

/// Those of [`CALLS_ITS_ARGUMENT`] that pass it exactly the arguments after it, and drop its result.
pub(crate) const RELAYS: &[&str] = &[
    "addCleanup",
    "addClassCleanup",
    "assertRaises",
    "assertRaisesRegex",
    "assertWarns",
    "assertWarnsRegex",
    "deprecated_call",
    "raises",
    "warns",
];

pub(crate) const MOCK_ASSERTIONS: &[&str] = &[
    "assert_called_with",
    "assert_called_once_with",
    "assert_any_call",
    "assert_awaited_with",
    "assert_awaited_once_with",
    "assert_any_await",
];

/// Packages that pass a test's values back to the test, and use no member of them.
pub(crate) const TEST_TOOLS: &[&str] =
    &["pytest", "_pytest", "mock", "pytest_mock", "unittest", "typing_extensions"];

/// Methods of a string that give a part of it, or another spelling.
pub(crate) const RESHAPING: &[&str] = &[
    "upper",
    "lower",
    "casefold",
    "replace",
    "removeprefix",
    "removesuffix",
    "strip",
    "lstrip",
    "rstrip",
    "split",
    "rsplit",
    "partition",
    "rpartition",
];

/// The last names of the functions that put a stand-in in something's place.
pub(crate) const PATCHERS: &[&str] = &["patch", "object", "setattr"];

/// Methods that put something in the object that they are called on.
pub(crate) const MUTATORS: &[&str] =
    &["add", "append", "connect", "extend", "insert", "setdefault", "subscribe", "update"];

/// Words in the names of modules, and of their folders, that a server or a tool runs for their variables.
pub(crate) const SETTINGS_MODULES: &[&str] = &["conf", "settings", "wsgi", "asgi", "gunicorn"];
