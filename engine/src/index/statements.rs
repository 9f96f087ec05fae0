//! Lowers statements.

use ruff_python_ast::name::Name;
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
                assign
                    .targets
                    .iter()
                    .for_each(|target| self.assign(target, Bound::Value(value), None, end));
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
        let calls = |node: NodeId, function: &str| matches!(index[node].kind, Kind::Call { func, .. } if index.name_of(func) == Some(function));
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
            self.index.guards.push(Guard { subject, classes, held, range });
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
                if value.is_some() || annotation.is_some() {
                    self.index.stores.push(Store { target, value, annotation });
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

    /// Binds any type parameters in a scope of their own, and returns the scope to go on in.
    fn type_params(&mut self, params: Option<&ast::TypeParams>, range: TextRange) -> ScopeId {
        let Some(params) = params else { return self.scope };
        let scope = self.new_scope(ScopeKind::TypeParams, range);
        self.within(scope, |this| {
            for param in &params.type_params {
                let value = this.leaf(param.range(), Kind::Opaque);
                this.bind_identifier(param.name(), Bound::Value(value), range.start());
                let bound = param.as_type_var().and_then(|variable| variable.bound.as_deref());
                bound
                    .into_iter()
                    .chain(param.default())
                    .for_each(|annotation| _ = this.annotation(annotation));
            }
        });
        scope
    }

    /// Opens the scope of a `def` or `class`, and binds its name.
    fn definition(
        &mut self,
        kind: ScopeKind,
        range: TextRange,
        name: &ast::Identifier,
        decorators: &[ast::Decorator],
        type_params: Option<&ast::TypeParams>,
    ) -> ScopeId {
        let header = self.type_params(type_params, range);
        let scope = self.within(header, |this| this.new_scope(kind, range));
        let decorators: Nodes = decorators
            .iter()
            .map(|decorator| self.given(&decorator.expression, Parent::Decorator(scope)))
            .collect();
        let bound =
            if kind == ScopeKind::Class { Bound::Class(scope) } else { Bound::Function(scope) };
        self.scope_mut(scope).decorators = self.list(&decorators);
        self.scope_mut(scope).name = Some(self.bind_identifier(name, bound, range.end()));
        scope
    }

    fn function(&mut self, function: &ast::StmtFunctionDef) {
        let scope = self.definition(
            ScopeKind::Function,
            function.range,
            &function.name,
            &function.decorator_list,
            function.type_params.as_deref(),
        );
        self.scope_mut(scope).is_async = function.is_async;
        self.parameters(scope, &function.parameters);
        let header = self.index[scope].parent;
        self.scope_mut(scope).returns = function
            .returns
            .as_ref()
            .map(|returns| self.within(header, |this| this.annotation(returns)));
        match &mut self.deferred {
            Some(deferred) => deferred.push(scope),
            None => self.function_body(scope, function),
        }
    }

    pub(super) fn function_body(&mut self, scope: ScopeId, function: &ast::StmtFunctionDef) {
        self.collect_results(scope, |this| this.body(&function.body));
    }

    pub(super) fn collect_results(&mut self, function: ScopeId, lower: impl FnOnce(&mut Self)) {
        let outer = std::mem::take(&mut self.results);
        self.within(function, lower);
        let [returned, yielded] = std::mem::replace(&mut self.results, outer);
        self.scope_mut(function).is_generator = !yielded.is_empty();
        self.scope_mut(function).results =
            self.list(if yielded.is_empty() { &returned } else { &yielded });
    }

    pub(super) fn parameters(&mut self, function: ScopeId, parameters: &ast::Parameters) {
        fn named(
            list: &[ast::ParameterWithDefault],
            kind: ParamKind,
        ) -> impl Iterator<Item = (&ast::Parameter, Option<&Expr>, ParamKind)> {
            list.iter().map(move |named| (&named.parameter, named.default.as_deref(), kind))
        }
        let all = named(&parameters.posonlyargs, ParamKind::PositionalOnly)
            .chain(named(&parameters.args, ParamKind::Either))
            .chain(parameters.vararg.as_deref().map(|args| (args, None, ParamKind::Args)))
            .chain(named(&parameters.kwonlyargs, ParamKind::KeywordOnly))
            .chain(parameters.kwarg.as_deref().map(|kwargs| (kwargs, None, ParamKind::Kwargs)));
        let header = self.index[function].parent;
        let mut params = smallvec::SmallVec::<[Param; 8]>::new();
        for (position, (parameter, default, kind)) in all.enumerate() {
            let default = default.map(|default| self.given(default, Parent::Default(function)));
            let annotation = parameter
                .annotation
                .as_ref()
                .map(|annotation| self.within(header, |this| this.annotation(annotation)));
            let name = self.identifier(&parameter.name.id);
            let node = self.within(function, |this| {
                let node = this.leaf(parameter.name.range, Kind::Name { name, ctx: Ctx::Store });
                this.bind(node, Bound::Param(position as u32), annotation, parameter.end());
                node
            });
            params.push(Param { name, node, kind, annotation, default });
        }
        let start = self.index.params.len() as u32;
        self.index.params.extend(params);
        self.scope_mut(function).params = start..self.index.params.len() as u32;
    }

    fn class(&mut self, class: &ast::StmtClassDef) {
        let scope = self.definition(
            ScopeKind::Class,
            class.range,
            &class.name,
            &class.decorator_list,
            class.type_params.as_deref(),
        );
        if let Some(arguments) = &class.arguments {
            let bases =
                self.within(self.index[scope].parent, |this| this.arguments(arguments, None));
            bases.iter().for_each(|&base| _ = self.give(base, Parent::Base(scope)));
            self.scope_mut(scope).bases = self.list(&bases);
        }
        let outer = self.private_to.replace(class.name.id.clone());
        self.within(scope, |this| this.body(&class.body));
        self.private_to = outer;
    }

    /// A node for each component of a dotted module name, which may have spaces around its dots.
    fn import_path(&mut self, dotted: &ast::Identifier) -> List {
        let import = ImportId(self.index.imports.len() as u32);
        let (mut parts, mut start) = (Nodes::new(), dotted.start());
        for (depth, name) in dotted.id.split('.').enumerate() {
            let rest = self
                .parsed_text()
                .get(usize::from(start)..usize::from(dotted.end()))
                .unwrap_or_default();
            let word = rest.trim_start_matches(|c| !crate::scan::is_word_char(c));
            let length = word.find(|c| !crate::scan::is_word_char(c)).unwrap_or(word.len());
            let range = TextRange::at(
                start + TextSize::of(rest) - TextSize::of(word),
                TextSize::new(length as u32),
            );
            let name = if dotted.id.contains('.') {
                self.intern(&Name::new(name))
            } else {
                self.identifier(&dotted.id)
            };
            parts.push(self.leaf(range, Kind::ImportPart { import, name, depth: depth as u32 }));
            start = range.end();
        }
        self.list(&parts)
    }

    /// Records one name of an import statement, and binds `unaliased` unless it has an alias.
    fn import(
        &mut self,
        statement: TextRange,
        alias: &ast::Alias,
        (path, level, parts): (TextRange, u32, List),
        form: ImportForm,
        unaliased: Option<NodeId>,
    ) {
        let bound = Bound::Import(ImportId(self.index.imports.len() as u32));
        let asname = alias
            .asname
            .as_ref()
            .map(|asname| self.bind_identifier(asname, bound, statement.end()));
        if let (None, Some(node)) = (asname, unaliased) {
            self.bind(node, bound, None, statement.end());
        }
        self.index.imports.push(Import {
            statement: self.place(statement),
            entry: self.place(alias.range),
            path: self.place(path),
            level,
            parts,
            form,
            alias: asname,
            scope: self.scope,
            reach: self.reach(statement.end()),
            embedded: !self.snippets.is_empty(),
        });
    }

    fn import_module(&mut self, import: &ast::StmtImport, alias: &ast::Alias) {
        let parts = self.import_path(&alias.name);
        if matches!(alias.name.as_str(), "typing" | "typing_extensions") {
            self.typing
                .insert(alias.asname.as_ref().unwrap_or(&alias.name).id.clone(), Name::empty());
        }
        self.import(
            import.range,
            alias,
            (alias.name.range, 0, parts),
            ImportForm::Module,
            self.index[parts].first().copied(),
        );
    }

    fn import_from(&mut self, import: &ast::StmtImportFrom) {
        let parts =
            import.module.as_ref().map_or(List::default(), |module| self.import_path(module));
        let text = self
            .parsed_text()
            .get(std::ops::Range::<usize>::from(import.range))
            .unwrap_or_default();
        let dot = |nth: u32| {
            import.start()
                + TextSize::new(
                    text.match_indices('.').nth(nth as usize).map_or(0, |(at, _)| at) as u32
                )
        };
        let dots = import
            .level
            .checked_sub(1)
            .map(|last| TextRange::new(dot(0), dot(last).max(dot(0)) + TextSize::new(1)));
        let path = dots
            .into_iter()
            .chain(import.module.as_ref().map(Ranged::range))
            .reduce(TextRange::cover)
            .unwrap_or(import.range);
        let module = import.module.as_ref().map_or("", |module| module.as_str());
        for alias in &import.names {
            if matches!(module, "typing" | "typing_extensions" | "collections.abc") {
                self.typing.insert(
                    alias.asname.as_ref().unwrap_or(&alias.name).id.clone(),
                    alias.name.id.clone(),
                );
            }
            let member = (alias.name.as_str() != "*").then(|| {
                let (import, name) =
                    (ImportId(self.index.imports.len() as u32), self.identifier(&alias.name.id));
                self.leaf(alias.name.range, Kind::ImportMember { import, name })
            });
            self.import(
                import.range,
                alias,
                (path, import.level, parts),
                member.map_or(ImportForm::Star, ImportForm::Member),
                member,
            );
        }
    }
}
