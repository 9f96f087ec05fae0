//! The values that pytest passes to tests and fixtures.

use super::{Flow, Unknown, Value, Values};
use crate::names::ScopeRef;

impl Flow<'_> {
    /// The fixtures called `name` that take the nearest one's place when `function` serves a
    /// subclass or another module.
    fn overriding_fixtures(
        &self,
        function: ScopeRef,
        name: &str,
    ) -> Result<Vec<ScopeRef>, Unknown> {
        let class = self
            .names
            .for_scope(function)
            .class_of(function.scope)
            .map(|it| function.file.scope(it));
        if class.is_none() && self.names.is_test(function) {
            return Ok(Vec::new());
        }

        let nearest = |place: ScopeRef| {
            self.names
                .fixture_functions(place, name)
                .into_iter()
                .find(|fixture| *fixture != function)
        };
        if let Some(class) = class {
            return Ok(self.subclasses(class)?.iter().copied().filter_map(nearest).collect());
        }
        // A fixture that requests its own name gets the one further out, never a nearer one.
        let Some(own) = self.names.fixture_name(function).filter(|own| *own != name) else {
            return Ok(Vec::new());
        };
        let feeds_it = |fixture: &ScopeRef| {
            self.names.fixture_name(*fixture) == Some(name)
                && self.names.fixture_functions(*fixture, own).contains(&function)
        };
        let files = self.search(name)?.into_iter();
        let scopes =
            files.flat_map(|file| self.names.index(file).scope_ids().map(move |it| file.scope(it)));
        Ok(scopes.filter(feeds_it).collect())
    }

    /// What pytest passes for the parameter `name`, if it is pytest that calls `function`.
    pub(super) fn injected(&self, function: ScopeRef, name: &str) -> Option<Values> {
        if self.names.requests_fixture(function, name) {
            let nearest = self
                .names
                .fixture_functions(function, name)
                .into_iter()
                .find(|fixture| *fixture != function);
            let given = |fixture: ScopeRef| {
                let result = self.result(fixture);
                if self.names.index(fixture.file)[fixture.scope].is_generator
                    || self.names.for_scope(fixture)[fixture.scope].is_async
                {
                    self.elements(&result)
                } else {
                    result
                }
            };
            let overriding = match self.overriding_fixtures(function, name) {
                Ok(fixtures) => fixtures.into_iter().map(given).collect(),
                Err(cause) => cause.into(),
            };
            return Some(nearest.map_or_else(Values::unknown, given).with(overriding));
        }
        let (mark, position) =
            self.names.is_test(function).then(|| self.names.parametrized(function, name))??;
        let rows = self.elements(&self.eval(mark.file.node(self.names.for_node(mark).argument(
            mark.node,
            1,
            "argvalues",
        )?)));
        Some(match position {
            Some(position) => rows.then(|row: &Value| self.item(row, position)),
            // With one name, a row is the value itself, unless `pytest.param` wraps it.
            None => rows.then(|row| match row {
                Value::Collection(crate::index::Container::Tuple, parts) if parts.len() == 1 => {
                    parts[0].clone()
                }
                _ => row.clone().into(),
            }),
        })
    }
}
