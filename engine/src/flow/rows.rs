//! Queries, managers and relations, as the libraries' models describe them.

use super::{Exactness, Flow, Value, Values};
use crate::index::{Bound, Container, Kind};
use crate::libraries::{Catalog, ClassId, Results, Shape, catalog};
use crate::names::{NodeRef, ScopeRef};
use crate::report::Evidence;

impl<'db> Flow<'db> {
    /// The models, unless `library`'s own code is followed in their place.
    fn modelled(&self, library: &str) -> Option<&'db Catalog> {
        Some(catalog(self.db))
            .filter(|it| !it.is_in_workspace(library) && !self.names.is_following_library())
    }

    /// The `result` that a model of `library` gives, in terms of the classes of `subjects`.
    fn shaped(&self, library: &str, result: &str, subjects: &Values) -> Option<Values> {
        let (shape, is_awaited) = self.modelled(library)?.shape(library, result)?;
        let each = |make: &dyn Fn(ScopeRef, Exactness) -> Value| {
            subjects.then(|it| match *it {
                Value::Class(class, how)
                | Value::Instance(class, how)
                | Value::Rows(_, class, how) => make(class, how).into(),
                Value::None => Values::default(),
                _ => Values::unknown(),
            })
        };
        let values = match shape {
            Shape::One => each(&Value::Instance),
            Shape::Class => each(&Value::Class),
            Shape::List => Values::collection(Container::List, [each(&Value::Instance)]),
            Shape::Pair => {
                Values::collection(Container::Tuple, [each(&Value::Instance), Value::Scalar.into()])
            }
            Shape::Plain => Value::Scalar.into(),
            Shape::Query(kind) => each(&|class, how| Value::Rows(kind, class, how)),
        };
        let values = values.by(Evidence::Type);
        Some(if is_awaited { Values::collection(Container::Iterator, [values]) } else { values })
    }

    /// What the attribute `name` of `receiver` is, or with `is_called` what that method returns.
    pub(super) fn modelled_member(
        &self,
        receiver: &Value,
        name: &str,
        is_called: bool,
    ) -> Option<Values> {
        let listed = |id: ClassId| {
            let class = &catalog(self.db)[id];
            let results: &Results = if is_called { &class.returns } else { &class.gives };
            Some((class.library, &**results.iter().find(|(_, names)| names.has(name))?.0))
        };
        let (class, exactness) = match *receiver {
            Value::Rows(kind, class, _) => {
                let (library, result) =
                    listed(kind).filter(|_| self.custom_owners(class, name).is_empty())?;
                return self.shaped(library, result, &receiver.clone().into());
            }
            Value::Class(class, exactness) | Value::Instance(class, exactness) => {
                (class, exactness)
            }
            Value::Super(class) => (class, Exactness::This),
            _ => return None,
        };
        let described = self.names.described(class);
        let library = described.first()?.1.library;
        self.modelled(library)?;
        let skipped = usize::from(matches!(receiver, Value::Super(_)));
        let ancestry = self.names.ancestry(class);
        let owner = ancestry.order.iter().skip(skipped).find(|&&it| self.names.declares(it, name));
        let own = Values::from(Value::Class(class, exactness));
        if let Some(link) = self.names.link(class, name).filter(|_| !is_called) {
            let result = link.relation.gives.as_deref().filter(|_| !link.to.is_empty())?;
            let to =
                link.to.iter().map(|&it| Value::Class(it, Exactness::OrSubclass).into()).collect();
            return matches!(receiver, Value::Instance(..))
                .then(|| self.shaped(link.relation.library, result, &to))?;
        }
        if let Some(&owner) = owner.filter(|it| self.names.in_workspace(it.file)) {
            let is_record = described.iter().any(|(_, it)| it.record);
            let (kind, _) = self.query_in(owner, name).filter(|_| is_record && !is_called)?;
            return Some(Value::Rows(kind, class, exactness).into());
        }
        if let Some((id, (library, result))) =
            described.iter().find_map(|it| Some((it.0, listed(it.0)?)))
        {
            let subjects = if catalog(self.db)[id].record { own } else { self.subjects(class) };
            return self.shaped(library, result, &subjects);
        }
        let link = &(owner.is_none() && !is_called)
            .then(|| self.names.reverse_if_record(class, name))??
            .link;
        let from = Value::Class(link.from, Exactness::OrSubclass).into();
        self.shaped(link.relation.library, link.relation.reverse_gives.as_deref()?, &from)
    }

    /// The kind of query that the body of `class` makes as `name`, and the workspace's classes
    /// that it makes it of.
    fn query_in(&self, class: ScopeRef, name: &str) -> Option<(ClassId, Vec<ScopeRef>)> {
        let index = self.names.for_scope(class);
        let Bound::Value(value) = index.bindings_named(class.scope, name).last()?.bound else {
            return None;
        };
        let (mut pending, mut parts) = (vec![value], Vec::new());
        // As in `Manager.from_queryset(Shelf)()` and `Shelf.as_manager()`.
        while let Some(node) = pending.pop() {
            match index[node].kind {
                Kind::Call { func, .. } => {
                    pending.extend(index.positional(node, 0).into_iter().chain([func]))
                }
                Kind::Attr { value, .. } => {
                    parts.push(class.file.node(node));
                    pending.push(value);
                }
                Kind::Name { .. } => parts.push(class.file.node(node)),
                _ => {}
            }
        }
        let kinds = || catalog(self.db).classes().filter(|(_, it)| it.name.is_some());
        let kind_of = |&part: &NodeRef| {
            let provenance = self.names.provenance(part);
            kinds().find(|(_, it)| provenance.is_one_of(&it.base)).map(|it| it.0)
        };
        let kind = (index.callee(value) != value).then(|| parts.iter().find_map(kind_of))??;
        let definitions = parts.iter().flat_map(|&it| self.names.definitions(it));
        let classes = definitions.filter_map(|(file, it)| match it.bound {
            Bound::Class(class) if self.names.in_workspace(file) => Some(file.scope(class)),
            _ => None,
        });
        Some((kind, classes.collect()))
    }

    /// The workspace's classes that the queries of `class` are made of.
    fn customs(&self, class: ScopeRef) -> Vec<ScopeRef> {
        #[salsa::tracked]
        fn in_body(
            db: &dyn crate::db::Db,
            file: crate::db::File,
            class: crate::index::ScopeId,
        ) -> Vec<ScopeRef> {
            let (flow, class) =
                (Flow::without_offsets(db, crate::names::Former::NONE), file.scope(class));
            let index = flow.names.for_scope(class);
            let queries = index
                .bindings_in(class.scope)
                .iter()
                .filter_map(|it| flow.query_in(class, &index[it.name]));
            queries.flat_map(|(_, classes)| classes).collect()
        }
        let ancestry = self.names.ancestry(class);
        let ours = ancestry.order.iter().filter(|it| self.names.in_workspace(it.file));
        ours.flat_map(|it| in_body(self.db, it.file, it.scope)).copied().collect()
    }

    /// Those of them that have a `name` which is the workspace's.
    pub(crate) fn custom_owners(&self, class: ScopeRef, name: &str) -> Vec<ScopeRef> {
        let mut customs = self.customs(class);
        customs.retain(|&it| {
            self.names.owners(it, name).first().is_some_and(|it| self.names.in_workspace(it.file))
        });
        customs
    }

    pub(super) fn attribute_of_rows(&self, rows: &Value, class: ScopeRef, name: &str) -> Values {
        self.modelled_member(rows, name, false).unwrap_or_else(|| {
            match self.custom_owners(class, name) {
                customs if customs.is_empty() => Values::unknown(),
                customs => {
                    let objects =
                        customs.into_iter().map(|it| Value::Instance(it, Exactness::Exact).into());
                    self.attribute(&objects.collect(), name)
                }
            }
        })
    }

    pub(super) fn elements_of_rows(&self, rows: &Value, kind: ClassId) -> Values {
        let kind = &catalog(self.db)[kind];
        let result = kind
            .yields
            .as_deref()
            .and_then(|it| self.shaped(kind.library, it, &rows.clone().into()));
        result.unwrap_or_else(Values::unknown)
    }

    /// What a function such as `get_object_or_404` returns.
    pub(super) fn modelled_call(&self, call: NodeRef) -> Option<Values> {
        let index = self.names.for_node(call);
        let (name, first) = (index.callee_name(call.node)?, index.positional(call.node, 0)?);
        let mut calls = catalog(self.db).calls.iter();
        let found =
            calls.find(|it| it.is.may_end_in(name) && self.names.is_one_of(call, &it.is))?;
        let subjects = self.eval(call.file.node(first));
        let is_subject = |it: &Value| matches!(it, Value::Class(..) | Value::Rows(..));
        let is_alone = !found.alone || index.positional(call.node, 1).is_none();
        (is_alone && subjects.known.iter().all(is_subject) && !subjects.known.is_empty())
            .then(|| self.shaped(found.library, &found.returns, &subjects))?
    }

    /// What the annotation `form[argument]` stands for, if `form` is a kind of query or a wrapper.
    pub(super) fn modelled_type(
        &self,
        form: NodeRef,
        argument: impl FnOnce() -> Values,
    ) -> Option<Values> {
        let (name, all) = (self.names.for_node(form).name_of(form.node)?, catalog(self.db));
        let is_it = |words: &crate::libraries::Words| {
            words.may_end_in(name)
                && self.names.qualified(form).is_some_and(|it| words.has_path(&it))
        };
        let (_, kind) = all.classes().find(|(_, it)| it.name.is_some() && is_it(&it.base))?;
        self.shaped(kind.library, kind.name.as_deref()?, &argument())
    }

    /// The argument of `annotation`, if that is a wrapper such as `Mapped[...]`.
    pub(super) fn unwrapped(&self, annotation: NodeRef) -> Option<NodeRef> {
        let Kind::Subscript { value, index: inner, .. } =
            self.names.for_node(annotation)[annotation.node].kind
        else {
            return None;
        };
        let name = self.names.for_node(annotation).name_of(value)?;
        let mut wrappers = catalog(self.db).wrappers.iter().filter(|it| it.may_end_in(name));
        wrappers
            .any(|it| self.modelled(it.library).is_some() && self.names.is_one_of(annotation, it))
            .then(|| annotation.file.node(inner))
    }

    /// Instances of the classes that `values` are, or are queries of.
    pub(crate) fn rows_of(&self, values: &Values) -> Values {
        let is_managers = |path: &str| {
            let mut parts = path.split('(').take(1).flat_map(|it| it.split('.'));
            parts.any(|part| {
                catalog(self.db)
                    .classes()
                    .any(|(_, it)| it.record && it.gives.values().any(|it| it.has(part)))
            })
        };
        values.then(|it| match *it {
            Value::Class(class, how) | Value::Rows(_, class, how) => {
                Value::Instance(class, how).into()
            }
            Value::Instance(class, _) | Value::Super(class)
                if self.names.described(class).iter().any(|(_, it)| it.name.is_some()) =>
            {
                self.subjects(class)
            }
            Value::Super(class) => Value::Instance(class, Exactness::This).into(),
            Value::Collection(..) | Value::Literal(_)
                if self.container(it).is_some() && self.step().is_ok() =>
            {
                self.rows_of(&self.elements(&it.clone().into()))
            }
            // The manager of a library's own class leads to none of the workspace's.
            Value::Unresolved(ref path) if !is_managers(path) => Values::unknown(),
            _ => it.clone().into(),
        })
    }

    /// What the `part` of a path such as `author__name` leads to from `owners`.
    pub(crate) fn along(&self, owners: &Values, part: &str) -> Values {
        owners.then(|owner| {
            let class = match *owner {
                Value::Instance(class, _) => class,
                Value::Unresolved(_) => return Values::unknown(),
                _ => return owner.clone().into(),
            };
            let instance =
                |&it: &ScopeRef| Values::from(Value::Instance(it, Exactness::OrSubclass));
            let ancestry = self.names.ancestry(class);
            let declared = ancestry.order.iter().find(|&&it| self.names.declares(it, part));
            let is_field = declared.is_some_and(|&it| {
                self.names.record(it).is_some()
                    && self.names.option(it, part).is_some_and(|it| {
                        matches!(self.names.for_node(it)[it.node].kind, Kind::Call { .. })
                    })
            });
            match (self.names.link(class, part), declared) {
                (Some(link), _) if link.to.is_empty() => Values::unknown(),
                (Some(link), _) => link.to.iter().map(instance).collect(),
                // What follows a column is a key of its data, or a comparison.
                _ if is_field => Value::Scalar.into(),
                (_, None) if let Some(reverse) = self.names.reverse(class, part, true) => {
                    instance(&reverse.link.from)
                }
                _ => self.rows_of(&self.attribute(&owner.clone().into(), part)),
            }
        })
    }
}
