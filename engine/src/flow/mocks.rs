//! What a mock stands for. Its attributes must follow those of the thing that it replaces.

use super::{Exactness, Flow, Value, Values};
use crate::db::File;
use crate::names::{NodeRef, ScopeRef};

impl Flow<'_> {
    /// What the `patch(...)` or `patch.object(...)` call `at` replaces, if it puts a mock there.
    pub(crate) fn patched(&self, at: NodeRef) -> Option<Values> {
        let index = self.names.for_node(at);
        let callee = index.callee(at.node);
        let replaced = match index.name_of(callee)? {
            "patch" if index.argument(at.node, 1, "new").is_none() => index
                .string(index.argument(at.node, 0, "target")?)
                .map(|path| self.value_at_path(at.file, path)),
            "object"
                if index.argument(at.node, 2, "new").is_none()
                    && index.text(index[callee].range).ends_with("patch.object") =>
            {
                let owner = self.eval(at.file.node(index.argument(at.node, 0, "target")?));
                index
                    .string(index.argument(at.node, 1, "attribute")?)
                    .map(|name| self.attribute(&owner, name))
            }
            _ => return None,
        };
        let is_mock = self
            .names
            .qualified(at.file.node(callee))
            .is_none_or(|name| name.starts_with("unittest.mock."));
        is_mock.then(|| replaced.unwrap_or_else(Values::unknown))
    }

    /// What the mock that a `@patch` decorator passes at `position` of `function` replaces.
    pub(crate) fn patched_argument(&self, function: ScopeRef, position: u32) -> Option<Values> {
        let index = self.names.for_scope(function);
        let class = index.class_of(function.scope);
        let scopes =
            std::iter::once(function.scope).chain(class.filter(|_| self.names.is_test(function)));
        // The innermost decorator passes its mock first.
        let decorators = scopes.flat_map(|scope| index[index[scope].decorators].iter().rev());
        decorators
            .filter_map(|&decorator| self.patched(function.file.node(decorator)))
            .nth((position as usize).checked_sub(usize::from(class.is_some()))?)
    }

    /// What calling `mocked` gives, which its mock calls `return_value`.
    pub(super) fn return_value(&self, mocked: &Value) -> Values {
        match *mocked {
            Value::Class(class, _) => Value::Instance(class, Exactness::Exact).into(),
            _ => self.invoke(mocked, None),
        }
    }

    pub(crate) fn value_at_path(&self, file: File, path: &str) -> Values {
        let mut names = path.split('.');
        let Some(top) = names.next().and_then(|name| self.names.top_level(file, name)) else {
            return Value::Unresolved(path.into()).into();
        };
        names.fold(Value::Module(top).into(), |owner, name| self.step_into(&owner, name))
    }

    /// The next step of a dotted path, in which a submodule comes before a variable of its name.
    pub(crate) fn step_into(&self, owners: &Values, name: &str) -> Values {
        owners.then(|owner| match owner {
            Value::Module(package) if let Some(module) = self.names.submodule(*package, name) => {
                Value::Module(module).into()
            }
            _ => self.attribute(&owner.clone().into(), name),
        })
    }
}
