//! Lowers functions, classes and their parameters.

use ruff_python_ast::{self as ast, Expr};
use ruff_text_size::{Ranged, TextRange};

use super::build::{Builder, Nodes};
use super::model::*;

impl Builder<'_> {
    /// Binds any type parameters in a scope of their own, and returns the scope to go on in.
    pub(super) fn type_params(
        &mut self,
        params: Option<&ast::TypeParams>,
        range: TextRange,
    ) -> ScopeId {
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

    pub(super) fn function(&mut self, function: &ast::StmtFunctionDef) {
        let scope = self.definition(
            ScopeKind::Function,
            function.range,
            &function.name,
            &function.decorator_list,
            function.type_params.as_deref(),
        );
        self.scope_mut(scope).is_async = function.is_async;
        let header = self.index[scope].parent;
        let (given, result) = self.within(header, |this| this.signature_comment(function)).unzip();
        self.parameters(scope, &function.parameters, &given.unwrap_or_default());
        self.scope_mut(scope).returns = function
            .returns
            .as_ref()
            .map(|returns| self.within(header, |this| this.annotation(returns)))
            .or(result);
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

    /// `commented` are the types that a signature's comment gives, which may leave out `self`.
    pub(super) fn parameters(
        &mut self,
        function: ScopeId,
        parameters: &ast::Parameters,
        commented: &[NodeId],
    ) {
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
        let left_out = parameters.len().checked_sub(commented.len()).filter(|count| *count <= 1);
        let mut params = smallvec::SmallVec::<[Param; 8]>::new();
        for (position, (parameter, default, kind)) in all.enumerate() {
            let end = default.map_or(parameter.end(), Ranged::end);
            let default = default.map(|default| self.given(default, Parent::Default(function)));
            let annotation = parameter
                .annotation
                .as_ref()
                .map(|annotation| self.within(header, |this| this.annotation(annotation)))
                .or_else(|| commented.get(position.checked_sub(left_out?)?).copied())
                .or_else(|| self.within(header, |this| this.type_comment_after(end)));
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

    pub(super) fn class(&mut self, class: &ast::StmtClassDef) {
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
}
