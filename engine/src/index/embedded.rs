//! Lowers code that stands inside strings, comments and notebooks.

use ruff_python_ast::token::TokenKind;
use ruff_python_ast::{self as ast, Expr, Mod};
use ruff_python_parser::{Mode, Parsed, parse_unchecked};
use ruff_text_size::{Ranged, TextRange, TextSize};

use super::build::{Builder, Nodes};
use super::limits::{MAX_DEPTH, nests_too_deeply};
use super::model::*;
use crate::workspace::Snippet;

/// Magics that run the rest of their line, or of their cell, as Python.
const CODE_MAGICS: &[&str] = &["time", "timeit", "prun", "capture", "debug", "memit"];

fn parse(snippet: &Snippet, mode: Mode) -> Option<Parsed<Mod>> {
    (snippet.text.len() < 4096 || !nests_too_deeply(&snippet.text, MAX_DEPTH))
        .then(|| parse_unchecked(&snippet.text, mode.into()))
}

impl Builder<'_> {
    /// The name in `typing` of what `expr` refers to, if it comes from there.
    pub(super) fn typing_name<'e>(&'e self, expr: &'e Expr) -> Option<&'e str> {
        match expr {
            Expr::Name(name) => self.typing.get(&name.id).map(|name| name.as_str()),
            Expr::Attribute(attribute) => self
                .typing_name(&attribute.value)
                .filter(|module| module.is_empty())
                .map(|_| attribute.attr.as_str()),
            _ => None,
        }
    }

    pub(super) fn subscript_index(
        &mut self,
        subscript: &ast::ExprSubscript,
        in_type: bool,
    ) -> NodeId {
        let written = match &*subscript.value {
            Expr::Name(name) => name.id.as_str(),
            Expr::Attribute(attribute) => attribute.attr.as_str(),
            _ => "",
        };
        let from_typing = self.typing_name(&subscript.value);
        // Inside a function, `dict["key"]` is far more often a variable that hides the builtin.
        let is_alias =
            subscript.ctx.is_load() && self.index.enclosing_function(self.scope).is_none();
        let is_generic = in_type
            || from_typing.is_some()
            || (is_alias
                && matches!(written, "list" | "dict" | "set" | "frozenset" | "tuple" | "type"));
        match (from_typing.unwrap_or(written), &*subscript.slice) {
            ("Literal", values) => self.expression(values),
            ("Annotated", Expr::Tuple(tuple)) => {
                let items: Nodes = tuple
                    .elts
                    .iter()
                    .enumerate()
                    .map(|(position, item)| self.lower(item, position == 0))
                    .collect();
                self.parent_of(tuple.range, &items, |list| Kind::Sequence(Container::Tuple, list))
            }
            (_, index) => self.lower(index, is_generic),
        }
    }

    pub(super) fn quoted_annotation(&mut self, string: &ast::ExprStringLiteral) -> Option<NodeId> {
        let [only] = string.value.as_slice() else { return None };
        let content = self.place(only.content_range());
        let inner = (self.index.text(content) == only.as_str())
            .then(|| self.type_in(only.as_str(), content.start()))??;
        Some(self.node(string.range, Kind::Same(inner), &[inner]))
    }

    /// Lowers `text`, which stands at `start` in the file, if it is an expression.
    pub(super) fn type_in(&mut self, text: &str, start: TextSize) -> Option<NodeId> {
        let mut snippet = Snippet::default();
        snippet.push(text, start.into());
        let parsed =
            parse(&snippet, Mode::ParenthesizedExpression).filter(Parsed::has_valid_syntax)?;
        let expression = parsed.syntax().as_expression()?;
        self.snippets.push(snippet);
        let node = self.lower(&expression.body, true);
        self.snippets.pop();
        Some(node)
    }

    pub(super) fn doctests(&mut self, range: TextRange) {
        let examples = super::doctest::examples(self.index.text(range), range.start().into());
        if examples.is_empty() {
            return;
        }
        let scope = self.new_scope(ScopeKind::Doctest, range);
        for example in examples {
            // An example that does not parse cannot run either, so it is prose.
            if let Some(parsed) = parse(&example, Mode::Module).filter(Parsed::has_valid_syntax) {
                self.within(scope, |this| this.statements_in(example, &parsed));
            }
        }
    }

    pub(super) fn cell(&mut self, cell: &Snippet) {
        let first = cell.text.trim_start();
        if let Some(magic) = first.strip_prefix("%%")
            && !magic.split_whitespace().next().is_some_and(|name| CODE_MAGICS.contains(&name))
        {
            return self.index.magics.push(cell.place(TextRange::up_to(TextSize::of(&cell.text))));
        }
        match parse(cell, Mode::Ipython) {
            Some(parsed) => self.statements_in(cell.clone(), &parsed),
            None => self.index.fault = Some("a cell nests too deeply".to_owned()),
        }
    }

    fn statements_in(&mut self, snippet: Snippet, parsed: &Parsed<Mod>) {
        let comments = parsed.tokens().iter().filter(|token| token.kind() == TokenKind::Comment);
        self.index.comments.extend(comments.map(|comment| snippet.place(comment.range())));
        self.snippets.push(snippet);
        if let Some(error) = parsed.errors().first() {
            self.syntax_error(error);
        }
        for stmt in parsed.syntax().as_module().into_iter().flat_map(|module| &module.body) {
            self.nested(|this| this.statement(stmt));
        }
        self.snippets.pop();
    }

    pub(super) fn magic(&mut self, range: TextRange) {
        let range = self.place(range);
        let line = self.index.text(range);
        let call = line
            .strip_prefix('%')
            .and_then(|rest| rest.split_once(' '))
            .filter(|(name, _)| CODE_MAGICS.contains(name));
        if let Some(code) =
            call.map(|(_, code)| code.trim_start()).filter(|code| !code.starts_with('-'))
        {
            let mut snippet = Snippet::default();
            snippet.push(code, usize::from(range.end()) - code.len());
            if let Some(parsed) = parse(&snippet, Mode::Module).filter(Parsed::has_valid_syntax) {
                return self.statements_in(snippet, &parsed);
            }
        }
        self.index.magics.push(range);
    }
}
