//! Type comments, which are lowered where an annotation would be.
//!
//! ```python
//! def load(data):
//!     # type: (bytes) -> List[Item]
//!     items = []  # type: List[Item]
//! ```

use ruff_python_ast as ast;
use ruff_text_size::{Ranged, TextRange, TextSize};

use super::build::Builder;
use super::model::*;

/// What follows `# type:`, unless that is `ignore`.
pub(super) fn type_comment(comment: &str) -> Option<&str> {
    let rest = comment.strip_prefix('#')?.trim_start().strip_prefix("type:")?;
    (!rest.trim_start().starts_with("ignore")).then_some(rest)
}

impl Builder<'_> {
    /// The first type comment in `range` that has not been lowered, if it is a `signature` or not.
    fn take_type_comment(&mut self, range: TextRange, signature: bool) -> Option<TextRange> {
        let is_wanted =
            |it: &&TextRange| self.source.text_unnoted()[**it].contains("->") == signature;
        let first = self.type_comments.range(range.start()..).map(|(_, it)| it).next();
        let found = *first
            .filter(|it| self.snippets.is_empty() && it.start() <= range.end())
            .filter(is_wanted)?;
        self.type_comments.remove(&found.start())
    }

    fn lower_type_comment(&mut self, comment: TextRange) -> Option<NodeId> {
        let rest = type_comment(&self.source.text_unnoted()[comment])?;
        // A signature reads as a tuple once its arrow and stars are blanked.
        let code = rest.split('#').next().unwrap_or_default().replace("->", ", ").replace('*', " ");
        let node = self.type_in(&code, comment.end() - TextSize::of(rest))?;
        Some(self.give(node, Parent::Annotation))
    }

    /// The type comment that follows `end` on its line, after at most a comma.
    pub(super) fn type_comment_after(&mut self, end: TextSize) -> Option<NodeId> {
        let rest = self
            .source
            .text_unnoted()
            .get(end.into()..)
            .filter(|_| !self.type_comments.is_empty())?;
        let start =
            end + TextSize::of(rest) - TextSize::of(rest.trim_start_matches([' ', '\t', ',']));
        let comment = self.take_type_comment(TextRange::empty(start), false)?;
        self.lower_type_comment(comment)
    }

    /// The types of the last parameters of `function`, and of its result.
    pub(super) fn signature_comment(
        &mut self,
        function: &ast::StmtFunctionDef,
    ) -> Option<(Vec<NodeId>, NodeId)> {
        let start = function.parameters.end();
        let between = TextRange::new(start, function.body.first()?.start().max(start));
        let comment = self.take_type_comment(between, true)?;
        let signature = self.lower_type_comment(comment)?;
        let Kind::Sequence(_, parts) = self.index[signature].kind else { return None };
        let &[given, result] = &self.index[parts] else { return None };
        let given = match self.index[given].kind {
            Kind::Sequence(Container::Tuple, items) => self.index[items].to_vec(),
            Kind::Ellipsis => Vec::new(),
            _ => vec![given],
        };
        Some((given, result))
    }

    /// Lowers those that annotate nothing, as on a `for` or a `with`, for the names in them.
    pub(super) fn other_type_comments(&mut self) {
        for comment in std::mem::take(&mut self.type_comments).into_values() {
            let scope = self.index.scope_at(comment.start());
            let is_signature = self.source.text_unnoted()[comment].contains("->");
            let scope = if is_signature { self.index[scope].parent } else { scope };
            self.within(scope, |this| this.lower_type_comment(comment));
        }
    }
}
