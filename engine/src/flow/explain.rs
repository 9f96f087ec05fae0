//! The chain of facts by which a value comes to an expression.

use rustc_hash::{FxHashMap, FxHashSet};

use super::memo::{Key, Question};
use super::{Flow, Loss, Value, Values};
use crate::index::{Container, Kind};
use crate::names::{NodeRef, ScopeRef};

/// Each answer, with the questions that were asked for it.
#[derive(Default)]
pub(super) struct Record(FxHashMap<Key, (Values, Vec<Key>)>);

impl Record {
    pub(super) fn note(&mut self, asker: Option<&Key>, key: Key, values: &Values) {
        if let Some(asker) = asker {
            self.0.entry(asker.clone()).or_default().1.push(key.clone());
        }
        self.0.entry(key).or_default().0 = values.clone();
    }

    /// The shortest way from `start`, through answers that `carry` a value, to one that got it from
    /// no other.
    fn way(&self, start: Key, carries: impl Fn(&Values) -> bool) -> Vec<Question> {
        let (mut steps, mut seen) = (vec![(&start, 0)], FxHashSet::from_iter([&start]));
        let mut last = 0;
        while let Some(&(key, _)) = steps.get(last) {
            let asked = self.0.get(key).into_iter().flat_map(|(_, asked)| asked);
            let mut sources =
                asked.filter(|it| self.0.get(it).is_some_and(|(it, _)| carries(it))).peekable();
            if sources.peek().is_none() {
                break;
            }
            steps.extend(sources.filter(|it| seen.insert(it)).map(|it| (it, last)));
            last += 1;
        }
        let back = std::iter::successors(Some(last.min(steps.len() - 1)), |&at| {
            (at > 0).then(|| steps[at].1)
        });
        let mut way: Vec<_> = back.map(|at| steps[at].0.0.clone()).collect();
        way.reverse();
        way
    }
}

/// One thing that an expression can be, and how it gets there: from the expression backwards.
pub(crate) struct Chain {
    pub(crate) claim: String,
    /// `None` for what is unknown.
    pub(crate) value: Option<Value>,
    pub(crate) steps: Vec<Step>,
}

pub(crate) struct Step {
    pub(crate) at: NodeRef,
    pub(crate) fact: String,
}

/// Whether `values` have `wanted`, also as a class of its instances or inside a container.
fn carries(values: &Values, wanted: &Value) -> bool {
    values.known.iter().any(|value| match (value, wanted) {
        (Value::Instance(class, _), Value::Instance(other, _)) => class == other,
        (Value::Collection(..), Value::Collection(..)) => true,
        (Value::Collection(_, parts), _) => parts.iter().any(|part| carries(part, wanted)),
        _ => {
            value == wanted || value.definition().is_some_and(|it| Some(it) == wanted.definition())
        }
    })
}

/// Whether `values` have what `loss` has lost, also inside a container.
fn has_loss(values: &Values, loss: Loss) -> bool {
    let is_inside = |value: &Value| matches!(value, Value::Collection(_, parts) if parts.iter().any(|it| has_loss(it, loss)));
    (values.is_open()
        && values.loss.cause == loss.cause
        && values.loss.at.is_none_or(|it| Some(it) == loss.at))
        || values.known.iter().any(is_inside)
}

impl Flow<'_> {
    /// A chain for each thing that `at` can be, and last one for what is unknown. The flow must be
    /// [retracing](Flow::retracing).
    pub(crate) fn chains(&self, at: NodeRef) -> Vec<Chain> {
        let (values, subject) = (self.values(at), self.names.quoted(at));
        let Some(record) = &self.record else { return Vec::new() };
        let steps = |carries: &dyn Fn(&Values) -> bool| -> Vec<Step> {
            let way = record.borrow().way((Question::Value(at), self.level()), carries);
            way.iter().filter_map(|question| self.step_for(question)).collect()
        };
        let verb = if values.known.len() == 1 && !values.is_open() { "is" } else { "can be" };
        let mut described = FxHashSet::default();
        let mut chains = Vec::new();
        // Beside other values, `None` has no bearing on a verdict.
        let matters = |it: &&Value| **it != Value::None || values.known.len() == 1;
        for value in
            values.known.iter().filter(matters).filter(|it| described.insert(self.describe(it)))
        {
            let is_inferred = !carries(&self.eval(at), value);
            let steps = match is_inferred {
                true => vec![Step { at, fact: "ty infers this".to_owned() }],
                false => steps(&|it| carries(it, value)),
            };
            chains.push(Chain {
                claim: format!("{subject} {verb} {}", self.describe(value)),
                value: Some(value.clone()),
                steps,
            });
        }
        if let Some((place, reason)) = values.loss.at.zip(values.loss.reason(&self.names)) {
            let mut steps = steps(&|it| has_loss(it, values.loss));
            steps.retain(|step| step.at != place);
            steps.push(Step { at: place, fact: format!("it is lost here: {reason}") });
            chains.push(Chain {
                claim: format!("{subject} can be something unknown"),
                value: None,
                steps,
            });
        }
        chains
    }

    fn describe(&self, value: &Value) -> String {
        let title = |scope: ScopeRef| self.names.title(scope);
        match (value, self.container(value)) {
            (_, Some(Container::Dict)) => "a dict".to_owned(),
            (_, Some(Container::Tuple)) => "a tuple".to_owned(),
            (_, Some(Container::Set)) => "a set".to_owned(),
            (_, Some(_)) => "a list or another iterable".to_owned(),
            (Value::Module(module), _) => format!("the module `{}`", module.name(self.db)),
            (Value::AnyModule, _) => "a module that is imported by a computed name".to_owned(),
            (Value::Class(class, _), _) => format!("the class `{}`", title(*class)),
            (Value::Instance(class, _) | Value::Super(class), _) => {
                format!("a `{}`", title(*class))
            }
            (Value::Function(it) | Value::Method(it, ..), _) => {
                format!("the function `{}`", title(*it))
            }
            (Value::Partial(inner), _) => format!("a `partial` of {}", self.describe(inner)),
            (Value::Rows(_, class, _), _) => format!("a query for `{}`", title(*class)),
            (Value::Mock(_), _) => "a mock".to_owned(),
            (Value::None, _) => "`None`".to_owned(),
            (Value::Unresolved(path), _) => {
                format!("`{path}`, from an import that does not resolve")
            }
            (Value::Literal(_), _) => "a string".to_owned(),
            _ => "a number or a string".to_owned(),
        }
    }

    fn step_for(&self, question: &Question) -> Option<Step> {
        let names = &self.names;
        let named =
            |scope: ScopeRef| Some(scope.file.node(names.for_scope(scope)[scope.scope].name?));
        let member = |scope: ScopeRef, name: &str| {
            Some(scope.file.node(names.index(scope.file).definition(scope.scope, name)?))
        };
        let (at, fact) = match *question {
            Question::Value(at) => {
                let text = names.quoted(at);
                (
                    at,
                    match names.for_node(at)[at.node].kind {
                        Kind::Call { .. } => format!("{text} gives it"),
                        Kind::Element(_) | Kind::Star(_) => format!("it is an element of {text}"),
                        Kind::Item { .. } => format!("it is unpacked from {text}"),
                        Kind::Entered(_) => format!("entering {text} gives it"),
                        Kind::InstanceOf(_) => format!("it is an instance of {text}"),
                        Kind::Keyword { .. } | Kind::Same(_) => return None,
                        _ => format!("it is the value of {text}"),
                    },
                )
            }
            Question::Declared(at) => (at, format!("the annotation {} says so", names.quoted(at))),
            Question::Elements(at) => (at, "this container holds it".to_owned()),
            Question::Argument(function, position) => {
                let param = names.for_scope(function).params(function.scope)[position as usize];
                let at = function.file.node(param.node);
                (at, format!("it is passed to `{}` as {}", names.title(function), names.quoted(at)))
            }
            Question::Keyword(function, ref name) => (
                named(function)?,
                format!("it is passed to `{}` as `{name}`", names.title(function)),
            ),
            Question::Subjects(class) => (
                class.file.node(names.for_scope(class)[class.scope].name?),
                "this class is about it".to_owned(),
            ),
            Question::Result(function) => {
                (named(function)?, format!("`{}` returns it", names.title(function)))
            }
            Question::Variable(scope, ref name) => {
                (member(scope, name)?, format!("the variable `{name}` holds it"))
            }
            Question::Attribute(ref owner, ref name) => {
                let owner = *names.owners(owner.class()?, name).first()?;
                (member(owner, name)?, format!("`{}.{name}` holds it", names.title(owner)))
            }
        };
        Some(Step { at, fact })
    }
}
