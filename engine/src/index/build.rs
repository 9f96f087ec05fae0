//! Parses a file and drives its lowering.

use std::collections::BTreeMap;
use std::sync::Arc;

use ruff_python_ast::name::Name;
use ruff_python_ast::statement_visitor::{StatementVisitor, walk_stmt};
use ruff_python_ast::token::TokenKind;
use ruff_python_ast::{self as ast, PySourceType, Stmt};
use ruff_python_parser::ParseErrorType;
use ruff_text_size::{Ranged, TextRange, TextSize};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use xxhash_rust::xxh3::Xxh3;

use super::limits::{MAX_DEPTH, nests_too_deeply};
use super::model::*;
use super::type_comments::type_comment;
use crate::db::Meter;
use crate::workspace::{Language, Locator, Snippet, Source};

/// A shorter file is cheap to parse however it nests.
const CHECKED_BEFORE_PARSING: usize = 256 << 10;

pub(super) type Nodes = SmallVec<[NodeId; 8]>;

pub(super) fn index(source: Arc<Source>, path: &Arc<str>, meter: &Arc<Meter>) -> Index {
    index_and(source, path, meter, &mut |_| ())
}

/// [`index`], which also lets `look` see a Python file's syntax tree.
pub(super) fn index_and(
    source: Arc<Source>,
    path: &Arc<str>,
    meter: &Arc<Meter>,
    look: &mut dyn FnMut(&[Stmt]),
) -> Index {
    let mut builder = Builder::new(&source, path);
    match source.language {
        _ if source.fault.is_some() => builder.index.fault.clone_from(&source.fault),
        Language::Python => builder.module(look),
        Language::Notebook => source
            .notebook
            .iter()
            .flat_map(|notebook| &notebook.code)
            .for_each(|cell| builder.cell(cell)),
        Language::Prose => builder.doctests(TextRange::up_to(TextSize::of(source.text_unnoted()))),
        Language::Pickle | Language::Text => {}
    }
    builder.finish(meter)
}

pub(super) struct Builder<'a> {
    pub(super) index: Index,
    pub(super) source: &'a Source,
    path: &'a Arc<str>,
    pub(super) scope: ScopeId,
    /// The end of the block that is being lowered.
    pub(super) block_end: TextSize,
    /// The embedded code that is being lowered, innermost last.
    pub(super) snippets: Vec<Snippet>,
    /// The functions whose bodies are left for later, while the interface is being lowered.
    pub(super) deferred: Option<Vec<ScopeId>>,
    /// What the current function returns, and what it yields.
    pub(super) results: [Nodes; 2],
    /// The class whose private names are mangled here.
    pub(super) private_to: Option<Name>,
    /// The local names of what was imported from `typing`.
    pub(super) typing: FxHashMap<Name, Name>,
    /// Docstrings that may hold doctests.
    pub(super) docstrings: Vec<TextRange>,
    /// The type comments that have not been lowered yet, by where they start.
    pub(super) type_comments: BTreeMap<TextSize, TextRange>,
    pub(super) hasher: Xxh3,
    depth: u32,
}

impl<'a> Builder<'a> {
    fn new(source: &'a Arc<Source>, path: &'a Arc<str>) -> Self {
        let whole = TextRange::up_to(TextSize::of(source.text_unnoted()));
        let mut builder = Self {
            index: Index { source: Arc::clone(source), ..Index::default() },
            source,
            path,
            scope: ScopeId::MODULE,
            block_end: whole.end(),
            snippets: Vec::new(),
            deferred: None,
            results: Default::default(),
            private_to: None,
            typing: FxHashMap::default(),
            docstrings: Vec::new(),
            type_comments: BTreeMap::new(),
            hasher: Xxh3::new(),
            depth: 0,
        };
        builder.new_scope(ScopeKind::Module, whole);
        builder
    }

    fn module(&mut self, look: &mut dyn FnMut(&[Stmt])) {
        let text = self.source.text_unnoted();
        if text.len() > CHECKED_BEFORE_PARSING && nests_too_deeply(text, MAX_DEPTH) {
            return self.too_deep();
        }
        let parsed = ruff_python_parser::parse_unchecked_source(text, PySourceType::Python);
        if let Some(error) = parsed.errors().first() {
            self.syntax_error(error);
            self.index.is_recovered = parsed.errors().iter().all(|error| {
                let before = text[..error.location.start().into()].trim_end_matches([' ', '\t']);
                error.error == ParseErrorType::SimpleStatementsOnSameLine
                    && before
                        .strip_suffix("print")
                        .is_some_and(|it| !it.ends_with(crate::scan::is_word_char))
            });
        }
        look(parsed.suite());
        self.index.nodes.reserve(parsed.tokens().len() / 2);
        self.index.names.reserve(parsed.tokens().len() / 12);
        let comments = parsed.tokens().iter().filter(|token| token.kind() == TokenKind::Comment);
        self.index.comments = comments.map(Ranged::range).collect();
        let typed = self.index.comments.iter().filter(|&&it| type_comment(&text[it]).is_some());
        self.type_comments = typed.map(|it| (it.start(), *it)).collect();

        self.deferred = Some(Vec::new());
        self.body(parsed.suite());
        self.index.interface = (self.index.nodes.len(), self.index.scopes.len() as u32);
        let scopes = self.deferred.take().unwrap_or_default();
        let mut functions = OuterFunctions(Vec::new());
        functions.visit_body(parsed.suite());
        let mut hashed = TextSize::default();
        for (scope, function) in scopes.into_iter().zip(functions.0) {
            let body = function.body.first().map_or(function.end(), Ranged::start).max(hashed);
            self.hasher.update(text[TextRange::new(hashed, body)].as_bytes());
            hashed = function.end().max(body);
            self.private_to = self
                .index
                .enclosing_class(scope)
                .and_then(|class| self.index[class].name)
                .map(|name| crate::scan::normalize(self.index.text(self.index[name].range)));
            self.function_body(scope, function);
        }
        self.hasher.update(&text.as_bytes()[usize::from(hashed)..]);

        self.private_to = None;
        self.other_type_comments();
        for docstring in std::mem::take(&mut self.docstrings) {
            self.doctests(docstring);
        }
    }

    pub(super) fn syntax_error(&mut self, error: &ruff_python_parser::ParseError) {
        let line = Locator::new(self.path, self.source).locate(self.place(error.location)).line;
        self.index
            .fault
            .get_or_insert(format!("it has a syntax error on line {line}: {}", error.error));
    }

    fn too_deep(&mut self) {
        self.index.is_recovered = false;
        self.index.fault = Some(format!("it nests deeper than the limit of {MAX_DEPTH} levels"));
    }

    /// Runs `lower` one level deeper, unless that is past the limit.
    pub(super) fn nested<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth >= MAX_DEPTH {
            self.too_deep();
            return None;
        }
        self.depth += 1;
        let lowered = lower(self);
        self.depth -= 1;
        Some(lowered)
    }

    /// Where a range of the syntax tree at hand is in the file.
    pub(super) fn place(&self, range: TextRange) -> TextRange {
        self.snippets.last().map_or(range, |snippet| snippet.place(range))
    }

    /// The text that the syntax tree at hand was parsed from.
    pub(super) fn parsed_text(&self) -> &str {
        self.snippets.last().map_or(self.source.text_unnoted(), |snippet| &snippet.text)
    }

    pub(super) fn intern(&mut self, name: &str) -> NameId {
        self.index.names.intern(name)
    }

    /// Interns `name` as the compiler sees it, which in a class mangles a private one.
    pub(super) fn identifier(&mut self, name: &Name) -> NameId {
        match self
            .private_to
            .as_ref()
            .filter(|_| name.starts_with("__"))
            .and_then(|class| mangle(class, name))
        {
            Some(mangled) => self.intern(&mangled),
            None => self.intern(name),
        }
    }

    /// Adds a node that has no children.
    pub(super) fn leaf(&mut self, range: TextRange, kind: Kind) -> NodeId {
        let range = self.place(range);
        self.index.nodes.push(Node { range, scope: self.scope, parent: Parent::Consumed, kind })
    }

    pub(super) fn node(&mut self, range: TextRange, kind: Kind, children: &[NodeId]) -> NodeId {
        let id = self.leaf(range, kind);
        for &child in children {
            self.give(child, Parent::Node(id));
        }
        id
    }

    /// Adds a node that stands for something done with `of`, and has no text of its own.
    pub(super) fn derived(&mut self, of: NodeId, kind: Kind) -> NodeId {
        let id = self.node(TextRange::default(), kind, &[of]);
        self.index.nodes.get_mut(id).range = self.index[of].range;
        id
    }

    pub(super) fn give(&mut self, node: NodeId, parent: Parent) -> NodeId {
        self.index.nodes.get_mut(node).parent = parent;
        node
    }

    pub(super) fn list(&mut self, nodes: &[NodeId]) -> List {
        let start = self.index.lists.len() as u32;
        self.index.lists.extend_from_slice(nodes);
        List(start, self.index.lists.len() as u32)
    }

    pub(super) fn new_scope(&mut self, kind: ScopeKind, range: TextRange) -> ScopeId {
        self.index.scopes.push(Scope {
            kind,
            parent: self.scope,
            range: self.place(range),
            name: None,
            lambda: None,
            decorators: List::default(),
            bases: List::default(),
            params: 0..0,
            bindings: 0..0,
            returns: None,
            results: List::default(),
            is_async: false,
            is_generator: false,
            docstring: None,
        });
        ScopeId(self.index.scopes.len() as u32 - 1)
    }

    pub(super) fn scope_mut(&mut self, scope: ScopeId) -> &mut Scope {
        &mut self.index.scopes[scope.0 as usize]
    }

    pub(super) fn within<T>(&mut self, scope: ScopeId, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = (self.scope, self.block_end);
        (self.scope, self.block_end) = (scope, self.index[scope].range.end());
        let lowered = lower(self);
        (self.scope, self.block_end) = outer;
        lowered
    }

    /// From `at`, an offset of the syntax tree at hand, to the end of the block.
    pub(super) fn reach(&self, at: TextSize) -> TextRange {
        let start = self.place(TextRange::up_to(at)).end();
        TextRange::new(start, self.block_end.max(start))
    }

    /// Records that the name `node` is bound from `at` onwards.
    pub(super) fn bind(
        &mut self,
        node: NodeId,
        bound: Bound,
        annotation: Option<NodeId>,
        at: TextSize,
    ) {
        if let Some(name) = self.index[node].name() {
            self.index.bindings.push(Binding {
                scope: self.scope,
                name,
                node,
                bound,
                annotation,
                reach: self.reach(at),
            });
        }
    }

    pub(super) fn bind_identifier(
        &mut self,
        identifier: &ast::Identifier,
        bound: Bound,
        at: TextSize,
    ) -> NodeId {
        let name = self.identifier(&identifier.id);
        let node = self.leaf(identifier.range, Kind::Name { name, ctx: Ctx::Store });
        self.bind(node, bound, None, at);
        node
    }
}

/// How `name` is spelled outside `class`, if it is private to it.
pub(crate) fn mangle(class: &str, name: &str) -> Option<String> {
    let class = class.trim_start_matches('_');
    (name.starts_with("__") && !name.ends_with("__") && !class.is_empty())
        .then(|| format!("_{class}{name}"))
}

/// The functions that stand in no other function, in source order.
struct OuterFunctions<'ast>(Vec<&'ast ast::StmtFunctionDef>);

impl<'ast> StatementVisitor<'ast> for OuterFunctions<'ast> {
    fn visit_stmt(&mut self, stmt: &'ast Stmt) {
        match stmt {
            Stmt::FunctionDef(function) => self.0.push(function),
            _ => walk_stmt(self, stmt),
        }
    }
}
