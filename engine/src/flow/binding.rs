//! Which argument of a call fills which parameter.

use crate::index::{Index, Kind, NodeId, Param, ParamKind};
use crate::models::standard::CALLS_ITS_ARGUMENT;
use crate::names::{Names, NodeRef, ScopeRef};

/// A call, held against one function that it may run.
#[derive(Clone, Copy)]
pub(crate) struct Call<'db> {
    at: NodeRef,
    index: &'db Index,
    header: &'db Index,
    params: &'db [Param],
    /// How many leading parameters the call does not pass, such as a bound `self`.
    bound: usize,
    /// How many leading arguments are not for the function.
    skipped: usize,
}

/// Where a parameter can get its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Given {
    /// This argument, or if it has a `*` one of its elements.
    Value(NodeRef),
    /// An entry of this mapping, which has `**`.
    Entry(NodeRef),
}

impl<'db> Call<'db> {
    pub(crate) fn new(names: &Names<'db>, at: NodeRef, function: ScopeRef, bound: usize) -> Self {
        let (index, header) = (names.for_node(at), names.for_scope(function));
        Self { at, index, header, params: header.params(function.scope), bound, skipped: 0 }
    }

    /// The call that a library makes of this one, as of `assertRaises(Error, function, 1)`.
    pub(super) fn relayed(self) -> Self {
        let callee = self.index.callee_name(self.at.node);
        let relay = CALLS_ITS_ARGUMENT.iter().find(|(name, _)| Some(*name) == callee);
        Self { skipped: relay.map_or(0, |(_, position)| position + 1), ..self }
    }

    /// The arguments without a keyword, those with a `*` among them.
    fn positional(self) -> impl Iterator<Item = NodeId> {
        self.index.arguments(self.at.node).iter().copied().skip(self.skipped).filter(move |&it| {
            !matches!(self.index[it].kind, Kind::Keyword { .. } | Kind::DoubleStar(_))
        })
    }

    fn is_starred(self, argument: NodeId) -> bool {
        matches!(self.index[argument].kind, Kind::Star(_))
    }

    fn packing(self, kind: ParamKind) -> Option<&'db Param> {
        self.params.iter().find(|param| param.kind == kind)
    }

    /// The parameter that `argument`, a positional one or a keyword, fills. It may be `*args` or
    /// `**kwargs`.
    pub(crate) fn parameter_for(self, argument: NodeId) -> Option<&'db Param> {
        if let Kind::Keyword { name, .. } = self.index[argument].kind {
            let is_it =
                |it: &&Param| it.kind.takes_keyword() && self.header[it.name] == self.index[name];
            return self.params.iter().find(is_it).or_else(|| self.packing(ParamKind::Kwargs));
        }
        let mut counted = self.positional().take_while(|&it| !self.is_starred(it));
        let own = self.params.get(counted.position(|it| it == argument)? + self.bound);
        own.filter(|param| param.kind.takes_position()).or_else(|| self.packing(ParamKind::Args))
    }

    /// The argument that is written for the parameter at `position`.
    pub(crate) fn argument_for(self, position: usize) -> Option<NodeRef> {
        let (param, place) = (self.params.get(position)?, position.checked_sub(self.bound)?);
        let by_place = param
            .kind
            .takes_position()
            .then(|| self.index.positional(self.at.node, place + self.skipped));
        let by_keyword = || {
            param
                .kind
                .takes_keyword()
                .then(|| self.index.keyword(self.at.node, &self.header[param.name]))?
        };
        Some(self.at.file.node(by_place.flatten().or_else(by_keyword)?))
    }

    /// All that may fill the parameter at `position`, apart from its default.
    pub(super) fn given(self, position: usize) -> Vec<Given> {
        if let Some(argument) = self.argument_for(position) {
            return vec![Given::Value(argument)];
        }
        let (kind, file) = (self.params[position].kind, self.at.file);
        let place = position.saturating_sub(self.bound);
        // From the first `*` on, any argument may stand at any later position.
        let first_star = self.positional().position(|it| self.is_starred(it));
        let first = match kind {
            ParamKind::Args => Some(first_star.map_or(place, |star| star.min(place))),
            _ => first_star.filter(|_| kind.takes_position()),
        };
        let values = self.positional().skip(first.unwrap_or(usize::MAX));
        let entries =
            self.index.arguments(self.at.node).iter().filter_map(|&it| match self.index[it].kind {
                Kind::DoubleStar(mapping) if kind.takes_keyword() => {
                    Some(Given::Entry(file.node(mapping)))
                }
                _ => None,
            });
        values.map(|it| Given::Value(file.node(it))).chain(entries).collect()
    }

    /// Whether it has an argument that no parameter takes.
    pub(crate) fn has_extra(self) -> bool {
        let is_extra = |&it: &NodeId| match self.index[it].kind {
            Kind::Keyword { .. } => self.parameter_for(it).is_none(),
            Kind::Star(_) | Kind::DoubleStar(_) => false,
            _ => {
                self.parameter_for(it).is_none() && !self.positional().any(|it| self.is_starred(it))
            }
        };
        self.index.arguments(self.at.node).iter().any(is_extra)
    }

    /// Whether it is sure to raise `TypeError`, for an argument too many or too few.
    pub(crate) fn fails(self) -> bool {
        let is_missing = |(position, param): (usize, &Param)| {
            !matches!(param.kind, ParamKind::Args | ParamKind::Kwargs)
                && param.default.is_none()
                && self.given(position).is_empty()
        };
        self.has_extra() || self.params.iter().enumerate().skip(self.bound).any(is_missing)
    }
}
