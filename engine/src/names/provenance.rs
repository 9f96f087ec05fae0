//! Which library an object comes from, through variables, calls and subclasses.
//!
//! ```python
//! app = FastAPI()
//! app.get        # fastapi.FastAPI.get
//! ```

use super::ancestry::Ancestry;
use super::{Names, NodeRef, ScopeRef};
use crate::index::{Binding, Bound, Kind, Op};
use crate::libraries::{Class, ClassId, Entry, Words, catalog};

/// How many variables and calls may lie between an object and its library.
const DEPTH: u8 = 8;

struct Walk<'n, 'db> {
    names: &'n Names<'db>,
    /// Whether a class of the workspace stands for its ancestors, which an ancestry cannot ask.
    inherits: bool,
    /// The variables that have been followed.
    seen: Vec<NodeRef>,
}

impl Walk<'_, '_> {
    fn node(&mut self, at: NodeRef, depth: u8) -> Vec<String> {
        let (names, index) = (self.names, self.names.for_node(at));
        let Some(depth) = depth.checked_sub(1) else { return Vec::new() };
        let mut inner = |node| self.node(at.file.node(node), depth);
        let mut paths = match index[at.node].kind {
            Kind::Call { func: value, .. } | Kind::Subscript { value, .. } | Kind::Same(value) => {
                return inner(value);
            }
            Kind::Binary { op: Op::Union, left, right } => {
                return [inner(left), inner(right)].concat();
            }
            Kind::Attr { value, name, .. } => {
                inner(value).into_iter().map(|it| format!("{it}.{}", &index[name])).collect()
            }
            Kind::Name { .. } => Vec::new(),
            _ => return Vec::new(),
        };
        paths.extend(names.qualified(at));
        for (file, binding) in names.definitions(at) {
            if names.in_workspace(file) && !self.seen.contains(&file.node(binding.node)) {
                self.seen.push(file.node(binding.node));
                paths.extend(self.binding(file.node(binding.node), binding, depth));
            }
        }
        paths
    }

    fn binding(&mut self, at: NodeRef, binding: &Binding, depth: u8) -> Vec<String> {
        let (names, index, file) = (self.names, self.names.for_node(at), at.file);
        let (own, more) = match binding.bound {
            Bound::Class(class) if self.inherits => {
                let ancestry = names.ancestry(file.scope(class));
                let ours = ancestry.order.iter().map(|&it| names.dotted_name(it));
                return ours.chain(ancestry.imported.iter().map(|it| it.to_string())).collect();
            }
            // A decorator may put a group of commands or a task in its place.
            Bound::Function(it) => (Some(file.scope(it)), index[index[it].decorators].to_vec()),
            Bound::Value(value) => (None, vec![value]),
            _ => (None, Vec::new()),
        };
        let more = more.into_iter().chain(binding.annotation);
        let more = more.flat_map(|it| self.node(file.node(it), depth));
        more.chain(own.map(|it| names.dotted_name(it))).collect()
    }
}

impl<'db> Names<'db> {
    pub(super) fn dotted_name(&self, scope: ScopeRef) -> String {
        self.target_name(scope, "").replace(':', ".").trim_end_matches('.').to_owned()
    }

    /// The paths of a base such as `db.Model`, which is held in a variable.
    pub(super) fn provenance_of_base(&self, base: NodeRef) -> Vec<String> {
        Walk { names: self, inherits: false, seen: Vec::new() }.node(base, DEPTH)
    }

    /// What an expression is known as, for holding it against several [`Words`].
    pub(crate) fn provenance(&self, at: NodeRef) -> Provenance<'db> {
        let index = self.for_node(at);
        Provenance {
            paths: Walk { names: self, inherits: true, seen: Vec::new() }.node(at, DEPTH),
            written: index.text(index[index.callee(at.node)].range),
        }
    }

    /// Whether `at` is one of the objects that `words` name, or the result of calling one.
    pub(crate) fn is_one_of(&self, at: NodeRef, words: &Words) -> bool {
        !words.is_empty() && self.provenance(at).is_one_of(words)
    }

    /// Whether `class` derives from one of the classes that `words` name, installed or not.
    pub(crate) fn has_base(&self, class: ScopeRef, words: &Words) -> bool {
        let ancestry = self.ancestry(class);
        self.lists_base(&ancestry, &ancestry.order[1..], words)
    }

    pub(super) fn lists_base(
        &self,
        ancestry: &Ancestry,
        bases: &[ScopeRef],
        words: &Words,
    ) -> bool {
        let is_ours = |&base: &ScopeRef| {
            self.in_workspace(base.file)
                && words.may_end_in(self.for_scope(base).scope_name(base.scope).unwrap_or_default())
                && words.has_path(&self.dotted_name(base))
        };
        ancestry.imported.iter().any(|it| words.has_path(it))
            || ancestry.unresolved.iter().any(|it| words.has_spelling(it))
            || bases.iter().any(is_ours)
    }

    /// What the models say of the bases of `class`.
    pub(crate) fn described(&self, class: ScopeRef) -> Vec<(ClassId, &'db Entry<Class>)> {
        self.ancestry(class).described.iter().map(|&it| (it, &catalog(self.db)[it])).collect()
    }

    /// The members of the unresolved `base`, if a model lists them.
    pub(crate) fn listed_members(&self, base: &str) -> Option<&'db Words> {
        let mut listed = catalog(self.db).classes().filter(|(_, it)| !it.members.is_empty());
        listed.find(|(_, it)| it.base.has_path(base)).map(|(_, it)| &it.members)
    }

    /// Whether the public `name` is known to be none of them.
    pub(crate) fn base_lacks(&self, base: &str, name: &str) -> bool {
        !name.starts_with('_') && self.listed_members(base).is_some_and(|it| !it.has(name))
    }
}

pub(crate) struct Provenance<'db> {
    paths: Vec<String>,
    written: &'db str,
}

impl Provenance<'_> {
    pub(crate) fn is_one_of(&self, words: &Words) -> bool {
        words.has_spelling(self.written) || self.paths.iter().any(|it| words.has_path(it))
    }
}
