//! Lowers statements.

use ruff_python_ast::{self as ast, Expr, Pattern, Stmt};
use ruff_text_size::{Ranged, TextRange, TextSize};

use super::build::{Builder, Nodes};
use super::model::*;

fn span(block: &[Stmt]) -> Option<TextRange> {
    Some(block.first()?.range().cover(block.last()?.range()))
}

impl Builder<'_> {
    /// Lowers the statements of the current scope itself.
    pub(super) fn body(&mut self, body: &[Stmt]) {
        for (position, stmt) in body.iter().enumerate() {
            match stmt {
                // A string on its own documents the scope, or the assignment before it.
                Stmt::Expr(ast::StmtExpr { value, .. }) if value.is_string_literal_expr() => {
                    let node = self.given(value, Parent::Docstring);
                    if position == 0 {
                        self.scope_mut(self.scope).docstring = Some(node);
                    }
                    let text = self.index[node].focus();
                    if self.snippets.is_empty()
                        && memchr::memmem::find(self.index.text(text).as_bytes(), b">>>").is_some()
                    {
                        self.docstrings.push(text);
                    }
                }
                _ => _ = self.nested(|this| this.statement(stmt)),
            }
        }
    }

    /// Lowers a block that may not run. `enter` binds what its header does.
    fn block(&mut self, block: &[Stmt], enter: impl FnOnce(&mut Self)) {
        let outer = self.block_end;
        // One short, so that a block at the very end still differs from its scope's body.
        self.block_end = span(block).map_or(outer, |range| {
            self.place(range).end().checked_sub(1.into()).unwrap_or_default()
        });
        enter(self);
        for stmt in block {
            self.nested(|this| this.statement(stmt));
        }
        self.block_end = outer;
    }

    pub(super) fn statement(&mut self, stmt: &Stmt) {
        let end = stmt.end();
        match stmt {
            Stmt::FunctionDef(function) => self.function(function),
            Stmt::ClassDef(class) => self.class(class),
            Stmt::Return(ast::StmtReturn { value: Some(value), .. }) => {
                let node = self.given(value, Parent::Returned);
                self.results[0].push(node);
            }
            Stmt::Delete(delete) => delete
                .targets
                .iter()
                .for_each(|target| self.assign(target, Bound::Nothing, None, end)),
            Stmt::TypeAlias(alias) => {
                let scope = self.type_params(alias.type_params.as_deref(), stmt.range());
                let value = self.within(scope, |this| this.annotation(&alias.value));
                self.assign(&alias.name, Bound::Value(value), None, stmt.start());
            }
            Stmt::Assign(assign) => {
                let value = self.given(&assign.value, Parent::Assigned);
                // In a class's body an annotation would make a field of a record.
                let is_variable = self.index[self.scope].kind != ScopeKind::Class;
                let annotation = is_variable.then(|| self.type_comment_after(end)).flatten();
                for target in &assign.targets {
                    self.assign(target, Bound::Value(value), annotation, end);
                }
            }
            Stmt::AugAssign(assign) => {
                let value = self.given(&assign.value, Parent::Assigned);
                self.assign(&assign.target, Bound::Augmented(value), None, end);
            }
            // In parentheses, an annotated name without a value is not declared.
            Stmt::AnnAssign(assign)
                if !assign.simple && assign.value.is_none() && assign.target.is_name_expr() =>
            {
                self.annotation(&assign.annotation);
                self.expression(&assign.target);
            }
            Stmt::AnnAssign(assign) => {
                let annotation = self.annotation(&assign.annotation);
                let is_alias = self.typing_name(&assign.annotation) == Some("TypeAlias");
                let value = assign.value.as_ref().map(|value| {
                    if is_alias {
                        self.annotation(value)
                    } else {
                        self.given(value, Parent::Assigned)
                    }
                });
                self.assign(
                    &assign.target,
                    value.map_or(Bound::Nothing, Bound::Value),
                    Some(annotation).filter(|_| !is_alias),
                    end,
                );
            }
            Stmt::For(stmt) => {
                let iterable = self.expression(&stmt.iter);
                let element = self.derived(iterable, Kind::Element(iterable));
                self.give(element, Parent::Assigned);
                self.index.loops.push(self.place(TextRange::new(stmt.iter.end(), end)));
                self.block(&stmt.body, |this| {
                    this.assign(&stmt.target, Bound::Value(element), None, stmt.iter.end())
                });
                self.block(&stmt.orelse, |_| ());
            }
            Stmt::While(stmt) => {
                let test = self.expression(&stmt.test);
                self.guard(test, true, span(&stmt.body));
                self.index.loops.push(self.place(stmt.range));
                self.block(&stmt.body, |_| ());
                self.block(&stmt.orelse, |_| ());
            }
            Stmt::If(stmt) => self.branches(stmt),
            Stmt::With(stmt) => {
                for item in &stmt.items {
                    let manager = self.expression(&item.context_expr);
                    if let Some(target) = &item.optional_vars {
                        let entered = self.derived(manager, Kind::Entered(manager));
                        self.give(entered, Parent::Assigned);
                        self.assign(target, Bound::Value(entered), None, item.end());
                    }
                }
                stmt.body.iter().for_each(|stmt| _ = self.nested(|this| this.statement(stmt)));
            }
            Stmt::Match(stmt) => {
                let subject = self.given(&stmt.subject, Parent::Lost);
                for case in &stmt.cases {
                    self.block(&case.body, |this| {
                        if let Some(classes) = this.pattern(&case.pattern, Some(subject)) {
                            this.index.guards.push(Guard {
                                subject,
                                variable: None,
                                classes,
                                held: true,
                                range: this.place(case.range),
                            });
                        }
                        let test = case.guard.as_ref().map(|test| this.expression(test));
                        test.into_iter().for_each(|test| this.guard(test, true, span(&case.body)));
                    });
                }
            }
            Stmt::Raise(raise) => {
                raise.exc.iter().chain(&raise.cause).for_each(|value| _ = self.expression(value))
            }
            Stmt::Try(stmt) => {
                self.block(&stmt.body, |_| ());
                for ast::ExceptHandler::ExceptHandler(handler) in &stmt.handlers {
                    let classes = handler.type_.as_ref().map(|classes| self.expression(classes));
                    self.block(&handler.body, |this| {
                        if let (Some(classes), Some(name)) = (classes, &handler.name) {
                            let caught = this.derived(
                                classes,
                                if stmt.is_star { Kind::Opaque } else { Kind::InstanceOf(classes) },
                            );
                            this.bind_identifier(name, Bound::Value(caught), name.end());
                        }
                    });
                }
                self.block(&stmt.orelse, |_| ());
                self.block(&stmt.finalbody, |_| ());
            }
            Stmt::Assert(assert) => {
                let test = self.expression(&assert.test);
                self.narrow(test, true, self.reach(end));
                assert.msg.iter().for_each(|message| _ = self.expression(message));
            }
            Stmt::Import(import) => {
                import.names.iter().for_each(|alias| self.import_module(import, alias))
            }
            Stmt::ImportFrom(import) => self.import_from(import),
            Stmt::Global(global) => self.declare(&global.names, Declaration::Global),
            Stmt::Nonlocal(nonlocal) => self.declare(&nonlocal.names, Declaration::Nonlocal),
            Stmt::Expr(stmt) => _ = self.expression(&stmt.value),
            Stmt::IpyEscapeCommand(magic) => self.magic(magic.range),
            Stmt::Return(_) | Stmt::Pass(_) | Stmt::Break(_) | Stmt::Continue(_) => {}
        }
    }

    fn branches(&mut self, stmt: &ast::StmtIf) {
        let later =
            stmt.elif_else_clauses.iter().map(|clause| (clause.test.as_ref(), &clause.body));
        // Whether every branch so far leaves the block, so that its test is false afterwards.
        let mut all_leave = true;
        for (test, body) in std::iter::once((Some(&*stmt.test), &stmt.body)).chain(later) {
            all_leave &= matches!(
                body.last(),
                Some(Stmt::Return(_) | Stmt::Raise(_) | Stmt::Continue(_) | Stmt::Break(_))
            );
            if let (Some(test), Some(range)) = (test, span(body)) {
                let test = self.expression(test);
                self.guard(test, true, Some(range));
                let rest = if all_leave {
                    self.reach(range.end())
                } else {
                    self.place(TextRange::new(range.end(), stmt.end().max(range.end())))
                };
                self.narrow(test, false, rest);
            }
            self.block(body, |_| ());
        }
    }

    pub(super) fn guard(&mut self, test: NodeId, held: bool, range: Option<TextRange>) {
        if let Some(range) = range {
            self.narrow(test, held, self.place(range));
        }
    }

    /// Records what follows for `range` of the file from `test` having `held` or not.
    fn narrow(&mut self, test: NodeId, held: bool, range: TextRange) {
        let index = &self.index;
        let calls = |node: NodeId, function: &str| match index[node].kind {
            Kind::Call { func, .. } => index.name_of(func) == Some(function),
            _ => false,
        };
        let tested = match index[test].kind {
            Kind::Not(inner) => return self.narrow(inner, !held, range),
            Kind::Either(op, operands) if op == if held { Op::And } else { Op::Or } => {
                return Nodes::from_slice(&index[operands])
                    .into_iter()
                    .for_each(|operand| self.narrow(operand, held, range));
            }
            Kind::Call { .. } if calls(test, "isinstance") => {
                index.positional(test, 0).zip(index.positional(test, 1)).map(|pair| (pair, held))
            }
            Kind::Binary { op, left, right }
                if op == if held { Op::Equal } else { Op::NotEqual } && calls(left, "type") =>
            {
                index.positional(left, 0).map(|subject| ((subject, right), true))
            }
            _ => None,
        };
        if let Some(((subject, classes), held)) = tested {
            self.index.guards.push(Guard { subject, variable: None, classes, held, range });
        }
    }

    pub(super) fn assign(
        &mut self,
        target: &Expr,
        bound: Bound,
        annotation: Option<NodeId>,
        at: TextSize,
    ) {
        let value = match bound {
            Bound::Value(value) => Some(value),
            _ => None,
        };
        match target {
            Expr::Tuple(ast::ExprTuple { elts, .. }) | Expr::List(ast::ExprList { elts, .. }) => {
                let mut after_star = false;
                for (position, part) in elts.iter().enumerate() {
                    let bound = value.map_or(bound, |of| {
                        let kind = match part {
                            Expr::Starred(_) => Kind::Opaque,
                            _ if after_star => Kind::Element(of),
                            _ => Kind::Item { of, index: position as u32 },
                        };
                        let item = self.derived(of, kind);
                        Bound::Value(self.give(item, Parent::Assigned))
                    });
                    after_star |= part.is_starred_expr();
                    self.nested(|this| this.assign(part, bound, None, at));
                }
            }
            Expr::Starred(starred) => self.assign(&starred.value, bound, None, at),
            Expr::Name(_) => {
                let node = self.expression(target);
                self.bind(node, bound, annotation, at);
            }
            _ => {
                let target = self.expression(target);
                let added = if let Bound::Augmented(more) = bound { Some(more) } else { None };
                let (value, is_augmented) = (value.or(added), added.is_some());
                if value.is_some() || annotation.is_some() {
                    self.index.stores.push(Store { target, is_augmented, value, annotation });
                }
            }
        }
    }

    /// Returns the class that the pattern tests for.
    fn pattern(&mut self, pattern: &Pattern, subject: Option<NodeId>) -> Option<NodeId> {
        let capture = |this: &mut Self, name: &Option<ast::Identifier>, value: Option<NodeId>| {
            if let Some(name) = name {
                let value = value.unwrap_or_else(|| this.leaf(name.range, Kind::Opaque));
                this.bind_identifier(name, Bound::Value(value), name.end());
            }
        };
        let inner = |this: &mut Self, pattern: &Pattern, subject| {
            this.nested(|this| this.pattern(pattern, subject)).flatten()
        };
        match pattern {
            Pattern::MatchValue(pattern) => _ = self.expression(&pattern.value),
            Pattern::MatchSingleton(_) => {}
            Pattern::MatchSequence(ast::PatternMatchSequence { patterns, .. })
            | Pattern::MatchOr(ast::PatternMatchOr { patterns, .. }) => {
                patterns.iter().for_each(|pattern| _ = inner(self, pattern, None));
            }
            Pattern::MatchMapping(mapping) => {
                for key in &mapping.keys {
                    let index = self.expression(key);
                    let value = subject.unwrap_or_else(|| self.leaf(key.range(), Kind::Opaque));
                    self.node(
                        key.range(),
                        Kind::Subscript { value, index, ctx: Ctx::Load },
                        &[index],
                    );
                }
                mapping.patterns.iter().for_each(|pattern| _ = inner(self, pattern, None));
                capture(self, &mapping.rest, None);
            }
            Pattern::MatchClass(pattern) => {
                let class = self.expression(&pattern.cls);
                pattern
                    .arguments
                    .patterns
                    .iter()
                    .for_each(|pattern| _ = inner(self, pattern, None));
                for keyword in &pattern.arguments.keywords {
                    let name = self.intern(&keyword.attr.id);
                    let label = self.leaf(keyword.attr.range, Kind::PatternKeyword { class, name });
                    inner(self, &keyword.pattern, Some(label));
                }
                return Some(class);
            }
            Pattern::MatchStar(star) => capture(self, &star.name, None),
            Pattern::MatchAs(named) => {
                let class =
                    named.pattern.as_ref().and_then(|pattern| inner(self, pattern, subject));
                let value = class.map(|class| self.derived(class, Kind::InstanceOf(class)));
                capture(self, &named.name, value.or(subject));
                return class;
            }
        }
        None
    }

    fn declare(&mut self, names: &[ast::Identifier], declaration: Declaration) {
        for identifier in names {
            let name = self.identifier(&identifier.id);
            self.leaf(identifier.range, Kind::Name { name, ctx: Ctx::Declare });
            if self.scope != ScopeId::MODULE {
                self.index.declarations.insert((self.scope, name), declaration);
            }
        }
    }
}
