//! Every way in which Python reaches a name through a string, or turns a name into one.
//!
//! The search for files and the query of a file's operations both read this table, so the search
//! is never the narrower.

use Action::*;
use Syntax::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Action {
    /// `getattr(owner, key)`
    Get,
    /// `setattr(owner, key, value)`
    Set,
    /// `hasattr(owner, key)`
    Test,
    /// `delattr(owner, key)`
    Delete,
    /// `vars(owner)`: a mapping from its names, which a key can then get or set.
    Namespace,
    /// `dir(owner)`: its names, as strings.
    List,
    /// `inspect.signature(owner)`: the names of its parameters.
    Signature,
    /// `owner.__name__`
    OwnName,
    /// `function(**key)`
    Unpack,
    /// `import_module(key)`
    Import,
    /// `eval(key)`
    Evaluate,
}

impl Action {
    /// The actions that reach one member by a key.
    pub(crate) const KEYED: &[Self] = &[Get, Set, Test, Delete];
    /// The actions that give the names of an owner's members.
    pub(crate) const LISTING: &[Self] = &[Namespace, List];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Syntax {
    /// `name(owner, key)`, unless the file binds the name itself.
    Builtin,
    /// `module.name(owner, key)` for one of these modules, or for any if none is given.
    Function(&'static [&'static str]),
    /// `owner.name(key)`, or `object.name(owner, key)`.
    Method,
    /// `owner.name`
    Attribute,
    /// `name(key)`, which gives a function that takes the owner.
    Getter,
    /// `name(path)`, whose owner is whatever it finds there.
    Loader,
    /// `sys.modules[key]`
    Table,
    /// `def name(self, ...)`, which Python calls with the owner's state, or for a key.
    Hook,
    /// `f(**key)`
    Operator,
}

#[derive(Debug)]
pub(crate) struct Primitive {
    /// Text without which a file cannot use it. It ends with the primitive's name.
    word: &'static str,
    pub(crate) syntax: Syntax,
    pub(crate) action: Action,
}

impl Primitive {
    pub(crate) fn name(&self) -> &'static str {
        self.word.rsplit('.').next().unwrap_or(self.word)
    }
}

const fn row(word: &'static str, syntax: Syntax, action: Action) -> Primitive {
    Primitive { word, syntax, action }
}

const ANY: Syntax = Function(&[]);
const RECORDS: Syntax = Function(&["dataclasses", "attr", "attrs"]);
const INSPECT: Syntax = Function(&["inspect"]);

pub(crate) const PRIMITIVES: &[Primitive] = &[
    row("getattr", ANY, Get),
    row("getattr_static", ANY, Get),
    row("__getattribute__", Method, Get),
    row("attrgetter", Getter, Get),
    row("methodcaller", Getter, Get),
    row("__reduce__", Hook, Get),
    row("setattr", ANY, Set),
    row("__setattr__", Method, Set),
    row("patch.object", Function(&["patch"]), Set),
    row("hasattr", ANY, Test),
    row("delattr", ANY, Delete),
    row("__delattr__", Method, Delete),
    row("vars", Builtin, Namespace),
    row("globals", Builtin, Namespace),
    row("locals", Builtin, Namespace),
    row(".__dict__", Attribute, Namespace),
    row(".__members__", Attribute, Namespace),
    row(".f_globals", Attribute, Namespace),
    row("asdict", ANY, Namespace),
    row("._asdict", Method, Namespace),
    row(".model_dump", Method, Namespace),
    row("dir", Builtin, List),
    row("getmembers", ANY, List),
    row("get_type_hints", ANY, List),
    row("fields", RECORDS, List),
    row("fields_dict", RECORDS, List),
    row(".__all__", Attribute, List),
    row(".__slots__", Attribute, List),
    row("._fields", Attribute, List),
    row(".__annotations__", Attribute, List),
    row(".__dataclass_fields__", Attribute, List),
    row("__setstate__", Hook, List),
    row("__new__", Hook, List),
    row("iter_modules", Loader, List),
    row("walk_packages", Loader, List),
    row("run_path", Loader, Namespace),
    row("run_module", Loader, Namespace),
    row("signature", INSPECT, Signature),
    row("getfullargspec", ANY, Signature),
    row("getargspec", ANY, Signature),
    row("getcallargs", ANY, Signature),
    row(".co_varnames", Attribute, Signature),
    row(".__kwdefaults__", Attribute, Signature),
    row(".__annotations__", Attribute, Signature),
    row(".call_args", Attribute, Signature),
    row(".call_args_list", Attribute, Signature),
    row(".__name__", Attribute, OwnName),
    row(".__qualname__", Attribute, OwnName),
    row("**", Operator, Unpack),
    row("import_module", ANY, Import),
    row("__import__", ANY, Import),
    row("import_string", ANY, Import),
    row("sys.modules", Table, Import),
    row("eval", Builtin, Evaluate),
    row("exec", Builtin, Evaluate),
    row("compile", Builtin, Evaluate),
    row("timeit", Function(&["timeit"]), Evaluate),
    row("timeit.repeat", Function(&["timeit"]), Evaluate),
    row("Timer", Function(&["timeit"]), Evaluate),
    row("cProfile.run", Function(&["cProfile"]), Evaluate),
    row("pdb.run", Function(&["pdb"]), Evaluate),
    row("runctx", ANY, Evaluate),
    row("skipif", Function(&["mark"]), Evaluate),
    row("xfail", Function(&["mark"]), Evaluate),
];

/// The words without which a file has no operation with one of these `actions`.
pub(crate) fn words_for(actions: &[Action]) -> impl Iterator<Item = &'static str> {
    // `vars(owner)[key]` gets, sets, tests or deletes, and `getattr(owner, "__name__")` reads a name.
    let is_keyed = actions.iter().any(|action| Action::KEYED.contains(action));
    let is_wanted = move |it: &&Primitive| {
        actions.contains(&it.action)
            || (is_keyed && it.action == Namespace)
            || (it.word == "getattr" && actions.contains(&OwnName))
    };
    PRIMITIVES.iter().filter(is_wanted).map(|it| it.word)
}
