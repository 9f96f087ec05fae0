//! Lowers expressions.

use ruff_python_ast::{self as ast, CmpOp, Expr, ExprContext, Operator, StringFlags};
use ruff_text_size::{Ranged, TextRange};

use super::build::{Builder, Nodes};
use super::model::*;

/// The longest value that is kept of a string with escapes or in several parts.
const MAX_COOKED: usize = 512;

fn context(ctx: ExprContext) -> Ctx {
    match ctx {
        ExprContext::Store => Ctx::Store,
        ExprContext::Del => Ctx::Delete,
        ExprContext::Load | ExprContext::Invalid => Ctx::Load,
    }
}

impl Builder<'_> {
    pub(super) fn expression(&mut self, expr: &Expr) -> NodeId {
        self.lower(expr, false)
    }

    pub(super) fn given(&mut self, expr: &Expr, parent: Parent) -> NodeId {
        let node = self.expression(expr);
        self.give(node, parent)
    }

    pub(super) fn annotation(&mut self, expr: &Expr) -> NodeId {
        let node = self.lower(expr, true);
        self.give(node, Parent::Annotation)
    }

    /// In a type, a string is code.
    pub(super) fn lower(&mut self, expr: &Expr, is_type: bool) -> NodeId {
        self.nested(|this| this.lower_within_limit(expr, is_type))
            .unwrap_or_else(|| self.leaf(expr.range(), Kind::Opaque))
    }

    fn lower_within_limit(&mut self, expr: &Expr, is_type: bool) -> NodeId {
        let range = expr.range();
        match expr {
            Expr::Name(name) => {
                let kind = Kind::Name { name: self.identifier(&name.id), ctx: context(name.ctx) };
                self.leaf(range, kind)
            }
            Expr::Attribute(attribute) => {
                let (value, name) =
                    (self.expression(&attribute.value), self.identifier(&attribute.attr.id));
                let length = attribute.attr.range.len().into();
                self.node(
                    range,
                    Kind::Attr { value, name, ctx: context(attribute.ctx), length },
                    &[value],
                )
            }
            Expr::Call(call) => {
                let func = self.expression(&call.func);
                let typing = self.typing_name(&call.func).map(str::to_owned);
                let mut children = self.arguments(&call.arguments, typing.as_deref());
                let args = self.list(&children);
                children.push(func);
                self.node(range, Kind::Call { func, args }, &children)
            }
            Expr::StringLiteral(string) => is_type
                .then(|| self.quoted_annotation(string))
                .flatten()
                .unwrap_or_else(|| self.string(string)),
            Expr::FString(string) => {
                let mut parts = Nodes::new();
                for part in &string.value {
                    match part {
                        ast::FStringPart::Literal(literal) => {
                            parts.push(self.leaf(literal.content_range(), Kind::Text))
                        }
                        ast::FStringPart::FString(string) => {
                            self.interpolated(&string.elements, &mut parts)
                        }
                    }
                }
                self.parent_of(range, &parts, Kind::Formatted)
            }
            Expr::TString(string) => {
                let mut parts = Nodes::new();
                string
                    .value
                    .iter()
                    .for_each(|string| self.interpolated(&string.elements, &mut parts));
                self.parent_of(range, &parts, Kind::Formatted)
            }
            Expr::List(list) => self.sequence(range, Container::List, &list.elts, is_type),
            Expr::Tuple(tuple) => self.sequence(range, Container::Tuple, &tuple.elts, is_type),
            Expr::Set(set) => self.sequence(range, Container::Set, &set.elts, false),
            Expr::Dict(dict) => {
                let items: Nodes = dict
                    .items
                    .iter()
                    .map(|item| self.pair(item.key.as_ref(), &item.value, is_type))
                    .collect();
                self.parent_of(range, &items, Kind::Dict)
            }
            Expr::ListComp(list) => {
                self.comprehension(range, Container::List, &list.generators, |this| {
                    this.expression(&list.elt)
                })
            }
            Expr::SetComp(set) => {
                self.comprehension(range, Container::Set, &set.generators, |this| {
                    this.expression(&set.elt)
                })
            }
            Expr::Generator(lazy) => {
                self.comprehension(range, Container::Iterator, &lazy.generators, |this| {
                    this.expression(&lazy.elt)
                })
            }
            Expr::DictComp(dict) => {
                self.comprehension(range, Container::Dict, &dict.generators, |this| {
                    this.pair(dict.key.as_deref(), &dict.value, false)
                })
            }
            Expr::Subscript(subscript) => {
                let value = self.expression(&subscript.value);
                let index = self.subscript_index(subscript, is_type);
                self.node(
                    range,
                    Kind::Subscript { value, index, ctx: context(subscript.ctx) },
                    &[value, index],
                )
            }
            Expr::Slice(slice) => {
                [&slice.lower, &slice.upper, &slice.step]
                    .into_iter()
                    .flatten()
                    .for_each(|bound| _ = self.expression(bound));
                self.leaf(range, Kind::Slice)
            }
            Expr::BinOp(binary) => {
                let op = match binary.op {
                    Operator::Add => Op::Add,
                    Operator::Mod => Op::Modulo,
                    Operator::BitOr => Op::Union,
                    _ => Op::Other,
                };
                let [left, right] = [&binary.left, &binary.right]
                    .map(|operand| self.lower(operand, is_type && op == Op::Union));
                self.node(range, Kind::Binary { op, left, right }, &[left, right])
            }
            Expr::Compare(compare) => {
                let left = self.expression(&compare.left);
                let rights: Nodes =
                    compare.comparators.iter().map(|right| self.expression(right)).collect();
                let (op, &[right]) = (compare.ops.first(), &rights[..]) else {
                    return self.leaf(range, Kind::Opaque);
                };
                let op = match op {
                    Some(CmpOp::Eq | CmpOp::Is) => Op::Equal,
                    Some(CmpOp::NotEq | CmpOp::IsNot) => Op::NotEqual,
                    Some(CmpOp::In | CmpOp::NotIn) => Op::Contains,
                    _ => Op::Other,
                };
                self.node(range, Kind::Binary { op, left, right }, &[left, right])
            }
            Expr::BoolOp(chain) => {
                let is_and = chain.op == ast::BoolOp::And;
                let mut operands = Nodes::new();
                for operand in &chain.values {
                    let node = self.expression(operand);
                    self.guard(
                        node,
                        is_and,
                        Some(TextRange::new(operand.end().min(range.end()), range.end())),
                    );
                    operands.push(node);
                }
                self.parent_of(range, &operands, |list| {
                    Kind::Either(if is_and { Op::And } else { Op::Or }, list)
                })
            }
            Expr::If(choice) => {
                let [test, body, orelse] =
                    [&choice.test, &choice.body, &choice.orelse].map(|part| self.expression(part));
                self.guard(test, true, Some(choice.body.range()));
                self.guard(test, false, Some(choice.orelse.range()));
                self.parent_of(range, &[body, orelse], |list| Kind::Either(Op::Other, list))
            }
            Expr::UnaryOp(unary) => {
                let operand = self.expression(&unary.operand);
                let is_number = self.index[operand].kind == Kind::Number;
                if unary.op == ast::UnaryOp::Invert && !is_number {
                    // A condition such as `~Q(...)` goes on to where its operand would.
                    let right = self.leaf(TextRange::empty(range.end()), Kind::Number);
                    return self.node(
                        range,
                        Kind::Binary { op: Op::Other, left: operand, right },
                        &[operand, right],
                    );
                }
                self.leaf(
                    range,
                    if unary.op == ast::UnaryOp::Not {
                        Kind::Not(operand)
                    } else if is_number {
                        Kind::Number
                    } else {
                        Kind::Opaque
                    },
                )
            }
            Expr::Named(named) => self.walrus(named),
            Expr::Lambda(lambda) => {
                let scope = self.new_scope(ScopeKind::Function, range);
                lambda
                    .parameters
                    .iter()
                    .for_each(|parameters| self.parameters(scope, parameters, &[]));
                self.collect_results(scope, |this| {
                    let result = this.given(&lambda.body, Parent::Returned);
                    this.results[0].push(result);
                });
                let node = self.leaf(range, Kind::Lambda(scope));
                self.scope_mut(scope).lambda = Some(node);
                node
            }
            Expr::Await(ast::ExprAwait { value, .. }) => self.wrapper(range, value, Kind::Await),
            Expr::Starred(ast::ExprStarred { value, .. }) => self.wrapper(range, value, Kind::Star),
            Expr::Yield(ast::ExprYield { value, .. }) => {
                let value = value
                    .as_ref()
                    .map(|value| self.given(value, Parent::Lost))
                    .unwrap_or_else(|| self.leaf(range, Kind::None));
                self.results[1].push(value);
                self.leaf(range, Kind::Opaque)
            }
            Expr::YieldFrom(ast::ExprYieldFrom { value, .. }) => {
                let element = self.wrapper(range, value, Kind::Element);
                self.give(element, Parent::Lost);
                self.results[1].push(element);
                self.leaf(range, Kind::Opaque)
            }
            Expr::IpyEscapeCommand(_) => {
                self.magic(range);
                self.leaf(range, Kind::Opaque)
            }
            Expr::BytesLiteral(_) => self.leaf(range, Kind::Bytes),
            Expr::NumberLiteral(_) => self.leaf(range, Kind::Number),
            Expr::BooleanLiteral(boolean) => self.leaf(range, Kind::Bool(boolean.value)),
            Expr::NoneLiteral(_) => self.leaf(range, Kind::None),
            Expr::EllipsisLiteral(_) => self.leaf(range, Kind::Ellipsis),
        }
    }

    fn wrapper(&mut self, range: TextRange, inner: &Expr, kind: fn(NodeId) -> Kind) -> NodeId {
        let inner = self.expression(inner);
        self.node(range, kind(inner), &[inner])
    }

    pub(super) fn parent_of(
        &mut self,
        range: TextRange,
        children: &[NodeId],
        kind: impl FnOnce(List) -> Kind,
    ) -> NodeId {
        let list = self.list(children);
        self.node(range, kind(list), children)
    }

    fn sequence(
        &mut self,
        range: TextRange,
        container: Container,
        items: &[Expr],
        is_type: bool,
    ) -> NodeId {
        let items: Nodes = items.iter().map(|item| self.lower(item, is_type)).collect();
        self.parent_of(range, &items, |list| Kind::Sequence(container, list))
    }

    fn pair(&mut self, key: Option<&Expr>, value: &Expr, is_type: bool) -> NodeId {
        let Some(key) = key else { return self.wrapper(value.range(), value, Kind::DoubleStar) };
        let range = key.range().cover(value.range());
        let (key, value) = (self.expression(key), self.lower(value, is_type));
        self.node(range, Kind::Pair { key, value }, &[key, value])
    }

    /// `typing` is the callee's name if it comes from that module, whose functions take types.
    pub(super) fn arguments(&mut self, arguments: &ast::Arguments, typing: Option<&str>) -> Nodes {
        let mut nodes = Nodes::new();
        for (position, argument) in arguments.args.iter().enumerate() {
            let is_type = match typing {
                Some("cast") => position == 0,
                Some("TypeVar" | "NewType" | "assert_type" | "TypeAliasType" | "TypedDict") => {
                    position > 0
                }
                Some("ForwardRef") => true,
                _ => false,
            };
            nodes.push(self.lower(argument, is_type));
        }
        for keyword in &arguments.keywords {
            nodes.push(match &keyword.arg {
                None => self.wrapper(keyword.range, &keyword.value, Kind::DoubleStar),
                Some(label) => {
                    let is_type = matches!(
                        (typing, label.as_str()),
                        (Some("TypeVar" | "ParamSpec"), "bound" | "default")
                            | (Some("cast"), "typ")
                    );
                    let (value, name) =
                        (self.lower(&keyword.value, is_type), self.intern(&label.id));
                    self.node(label.range, Kind::Keyword { name, value }, &[value])
                }
            });
        }
        nodes
    }

    fn string(&mut self, string: &ast::ExprStringLiteral) -> NodeId {
        let parts = string.value.as_slice();
        let open = parts.first().map_or(0, |part| u32::from(part.flags.opener_len())) as u8;
        let close = parts.last().map_or(0, |part| u32::from(part.flags.closer_len())) as u8;
        let plain = match parts {
            [only] => self.index.text(self.place(only.content_range())) == only.as_str(),
            _ => false,
        };
        let node = self.leaf(string.range, Kind::Str { open, close, plain });
        if !plain && string.value.len() <= MAX_COOKED {
            self.index.cooked.insert(node, string.value.to_str().into());
        }
        node
    }

    fn interpolated(&mut self, elements: &ast::InterpolatedStringElements, parts: &mut Nodes) {
        for element in elements {
            match element {
                ast::InterpolatedStringElement::Literal(text) => {
                    parts.push(self.leaf(text.range, Kind::Text))
                }
                ast::InterpolatedStringElement::Interpolation(field) => {
                    let value = self.expression(&field.expression);
                    parts.push(if field.debug_text.is_some() {
                        self.node(field.range, Kind::Echo(value), &[value])
                    } else {
                        value
                    });
                    if let Some(spec) = &field.format_spec {
                        self.nested(|this| this.interpolated(&spec.elements, &mut Nodes::new()));
                    }
                }
            }
        }
    }

    fn comprehension(
        &mut self,
        range: TextRange,
        container: Container,
        clauses: &[ast::Comprehension],
        element: impl FnOnce(&mut Self) -> NodeId,
    ) -> NodeId {
        // The first iterable alone is evaluated outside the comprehension.
        let mut first = clauses.first().map(|clause| self.expression(&clause.iter));
        let scope = self.new_scope(ScopeKind::Comprehension, range);
        let element = self.within(scope, |this| {
            for clause in clauses {
                let iterable = first.take().unwrap_or_else(|| this.expression(&clause.iter));
                let item = this.derived(iterable, Kind::Element(iterable));
                this.give(item, Parent::Assigned);
                this.assign(&clause.target, Bound::Value(item), None, range.start());
                for test in &clause.ifs {
                    let node = this.expression(test);
                    this.guard(
                        node,
                        true,
                        clauses.first().map(|first| {
                            TextRange::new(range.start(), first.start().max(range.start()))
                        }),
                    );
                    this.guard(
                        node,
                        true,
                        Some(TextRange::new(test.end().min(range.end()), range.end())),
                    );
                }
            }
            element(this)
        });
        self.node(range, Kind::Comprehension { container, element }, &[element])
    }

    fn walrus(&mut self, named: &ast::ExprNamed) -> NodeId {
        let (value, target) = (self.expression(&named.value), self.expression(&named.target));
        let owner = self
            .index
            .enclosing(self.scope)
            .find(|&scope| self.index[scope].kind != ScopeKind::Comprehension);
        let inner = std::mem::replace(&mut self.scope, owner.unwrap_or(ScopeId::MODULE));
        // It may stand in an operand that is skipped, so nothing after it can rely on it.
        let block_end = std::mem::take(&mut self.block_end);
        self.bind(target, Bound::Value(value), None, named.end());
        (self.scope, self.block_end) = (inner, block_end);
        self.node(named.range, Kind::Same(value), &[value])
    }
}
