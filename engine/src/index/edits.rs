//! Whether an edit to a file meets anything that the analysis has read or looked for there.

use std::hash::{Hash, Hasher};
use std::mem::discriminant;
use std::time::{Duration, Instant};

use ruff_text_size::TextRange;
use rustc_hash::FxHashSet;
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};
use xxhash_rust::xxh3::Xxh3Default;

use super::model::*;
use super::outline::{Outline, Piece, Role};
use crate::scan::{has_fragments, is_word_char, normalize};
use crate::workspace::{Reads, Sort, Sought, kinds};

/// Past this, the rest of two files counts as changed.
const DIFF_PATIENCE: Duration = Duration::from_millis(20);

/// Each takes a pass over the file, and one of more is sure to matter to ty.
const PIECES_FOR_TY: usize = 16;

/// Fails with the reason if the edit from `old` to `new` may change an answer that made `reads` of
/// `old`. Otherwise it changes none, if no other file that ty reads spells the names returned.
pub(crate) fn unmet_by_edit(
    old: &Outline,
    new: &Outline,
    reads: &Reads,
) -> Result<Vec<String>, &'static str> {
    let (mut before, mut after) = (Side::new(old), Side::new(new));
    let deadline = Some(Instant::now() + DIFF_PATIENCE);
    let steps =
        capture_diff_slices_deadline(Algorithm::Myers, &before.keys(), &after.keys(), deadline);
    let mut first = None;
    for (tag, gone, come) in steps.iter().map(|it| it.as_tag_tuple()) {
        if tag != DiffTag::Equal {
            first.get_or_insert(gone.start);
            let (gone, come) = (&old.pieces[gone], &new.pieces[come]);
            pair(gone, come, &mut before, &mut after)
                .ok_or("it changes a class's head or a docstring")?;
        }
    }
    // A class ends with its last statement, and a member that comes after that moves its end.
    let mut earlier = old.pieces[..first.unwrap_or_default()].iter().rev();
    let is_in_class = before.has_a_member() || after.has_a_member();
    let start = match earlier.find(|it| !is_in_class || it.role != Role::Gap) {
        Some(piece) if is_in_class => piece.range.start(),
        Some(piece) => piece.range.end(),
        None => 0.into(),
    };
    // Only a read of several pieces at once takes in the line break that ends one.
    let is_read_across = old.pieces.iter().any(|it| {
        let end = usize::from(it.range.end());
        old.text(it.range).ends_with(['\n', '\r']) && reads.has_any_of(end - 1..end)
    });
    match () {
        () if reads.has_all(Sort::Anything) || is_read_across => {
            Err("the file was read as a whole")
        }
        () if reads.has_located_from(start) => Err("it moves a place that was located"),
        () if before.ranges.iter().any(|&it| reads.has_any_of(it)) => {
            Err("what it changes was read")
        }
        () if before.text_is_sought(reads) || after.text_is_sought(reads) => {
            Err("it has a word that was sought")
        }
        () if before.survey(reads).is_none_or(|it| after.survey(reads) != Some(it)) => {
            Err("it has code that was sought")
        }
        () if !reads.has_all(Sort::Types) => Ok(Vec::new()),
        () => match (before.names_for_ty(), after.names_for_ty()) {
            (Some(gone), Some(come)) => Ok([gone, come].concat()),
            _ => Err("ty may see it"),
        },
    }
}

/// Sorts changed pieces into functions that keep their heads, and the rest.
fn pair(gone: &[Piece], come: &[Piece], before: &mut Side, after: &mut Side) -> Option<()> {
    let code = |pieces: &[Piece]| -> Vec<Piece> {
        pieces.iter().copied().filter(|it| it.role != Role::Gap).collect()
    };
    let (gone_code, come_code) = (code(gone), code(come));
    let keep_their_heads = gone_code.len() == come_code.len()
        && gone_code.iter().zip(&come_code).all(|(&old, &new)| {
            old.role == new.role
                && before.head(old).is_some()
                && before.head(old) == after.head(new)
        });
    before.add(gone, keep_their_heads)?;
    after.add(come, keep_their_heads)
}

/// One version of the file, with what the other version lacks.
struct Side<'a> {
    outline: &'a Outline,
    /// In order.
    ranges: Vec<TextRange>,
    /// The pieces of code that have changed, each with whether its head has not.
    pieces: Vec<(Piece, bool)>,
}

impl<'a> Side<'a> {
    fn new(outline: &'a Outline) -> Self {
        Self { outline, ranges: Vec::new(), pieces: Vec::new() }
    }

    fn keys(&self) -> Vec<(&'a str, Role)> {
        self.outline.pieces.iter().map(|it| (self.outline.text(it.range), it.role)).collect()
    }

    fn head(&self, piece: Piece) -> Option<&'a str> {
        let Role::Function { body, .. } = piece.role else { return None };
        Some(self.outline.text(TextRange::at(piece.range.start(), body)))
    }

    fn add(&mut self, pieces: &[Piece], keep_their_heads: bool) -> Option<()> {
        for &piece in pieces {
            self.ranges.push(match piece.role {
                Role::Frame { .. } => return None,
                Role::Function { body, .. } if keep_their_heads => piece.range.add_start(body),
                _ => piece.range,
            });
            self.pieces.extend((piece.role != Role::Gap).then_some((piece, keep_their_heads)));
        }
        Some(())
    }

    /// Whether a whole member of a class comes or goes.
    fn has_a_member(&self) -> bool {
        let is_indented = |it: &Piece| self.outline.text(it.range).starts_with(char::is_whitespace);
        self.pieces.iter().any(|(piece, keeps_its_head)| !keeps_its_head && is_indented(piece))
    }

    fn has(&self, range: TextRange) -> bool {
        let later = self.ranges.partition_point(|it| it.end() <= range.start());
        self.ranges.get(later).is_some_and(|it| it.start() <= range.start())
    }

    fn words(&self, range: TextRange) -> impl Iterator<Item = &'a str> + use<'a> {
        self.outline.text(range).split(|it| !is_word_char(it)).filter(|it| !it.is_empty())
    }

    fn text_is_sought(&self, reads: &Reads) -> bool {
        // The index sums these up for the whole file, and does not note who reads the sums.
        let is_summed_up = |word| matches!(word, "__all__" | "global" | "nonlocal");
        self.ranges.iter().any(|&range| {
            reads.has_all(Sort::Fragment) && has_fragments(self.outline.text(range))
                || self.words(range).any(|word| {
                    is_summed_up(word)
                        || reads.has_sought_word(word)
                        || reads.has_sought_word(&normalize(word))
                })
        })
    }

    /// `None` if a reader would have found something of what has changed. Otherwise a hash of the
    /// rest, which shows whether the change has altered how that is lowered.
    fn survey(&self, reads: &Reads) -> Option<u64> {
        let index = &self.outline.index;
        let is_new = |node: NodeId| self.has(index[node].range);
        let is_outer = |scope: ScopeId| index.is_shared_scope(scope);
        let is_sought = |name: NameId| reads.has_sought(Sought::Variable(&index[name]));
        let name_is_sought = |name: NameId| reads.has_sought_word(&index[name]);
        let mut rest = Xxh3Default::new();
        (index.has_guards(), kinds::says_generated(index.source.text_unnoted())).hash(&mut rest);
        for (id, node) in index.nodes() {
            if !self.has(node.range) {
                let shape =
                    (node.range.len(), discriminant(&node.kind), discriminant(&node.parent));
                (shape, node.name().map(|it| &index[it])).hash(&mut rest);
            } else if node.name().is_some_and(name_is_sought)
                || node.kind.sort().is_some_and(|it| reads.has_all(it))
                || index.may_escape(node) && reads.has_all(Sort::Escape)
                || index.string(id).is_some_and(|it| reads.has_sought(Sought::Word(it)))
            {
                return None;
            }
        }
        // These are sorted by their names' ids, which any earlier spelling of a name can change.
        if [Sort::Member, Sort::Alias].into_iter().any(|it| reads.has_all(it)) {
            let kept = index.bindings.iter().filter(|it| is_outer(it.scope) && !is_new(it.node));
            kept.for_each(|it| index[it.name].hash(&mut rest));
        }
        if reads.has_all(Sort::Field) {
            index.fields.iter().for_each(|it| index[it.name].hash(&mut rest));
        }
        let mut scopes = index.scopes.iter().skip(1).filter(|it| self.has(it.range));
        let mut bindings = index.bindings.iter().filter(|it| is_outer(it.scope) && is_new(it.node));
        let mut fields = index.fields.iter().filter(|it| is_new(it.store.target));
        let mut guards = index.guards.iter().filter(|it| is_new(it.subject));
        let is_met = index.imports.iter().any(|it| self.has(it.statement))
            || reads.has_all(Sort::Store) && index.stores.iter().any(|it| is_new(it.target))
            || reads.has_all(Sort::Comment) && index.comments.iter().any(|&it| self.has(it))
            || scopes.any(|it| {
                reads.has_all(Sort::Scope)
                    || reads.has_all(Sort::Class) && it.kind == ScopeKind::Class
            })
            || fields.any(|it| {
                reads.has_all(Sort::Field) || is_sought(it.name) || name_is_sought(it.name)
            })
            || guards.any(|it| it.variable.is_some_and(|it| is_outer(it.0) && is_sought(it.1)))
            || bindings.any(|it| {
                is_sought(it.name)
                    || reads.has_all(Sort::Member) && it.scope != ScopeId::MODULE
                    || reads.has_all(Sort::Alias) && index.aliased(it).is_some()
            });
        (!is_met).then(|| rest.finish())
    }

    /// The names by which alone ty could come upon the change, or `None` if it could without one.
    ///
    /// From a body, ty takes only the attributes that it sets, and whether it yields or is a stub.
    /// A module's `def`, or an assignment that calls nothing, has no bearing on the code around it,
    /// unless it uses a variable of the module: ty infers `items = []` from such later uses.
    fn names_for_ty(&self) -> Option<Vec<String>> {
        let index = &self.outline.index;
        let mut names = FxHashSet::default();
        (self.pieces.len() <= PIECES_FOR_TY).then_some(())?;
        for &(piece, keeps_its_head) in &self.pieces {
            let is_inside = |node: NodeId| piece.range.contains_range(index[node].range);
            let mut words = self.words(piece.range);
            let is_unseen = match piece.role {
                Role::Function { is_stub, .. } if keeps_its_head => {
                    !is_stub && !words.any(|it| it == "yield")
                }
                _ if self.outline.text(piece.range).starts_with(char::is_whitespace) => false,
                Role::Function { .. } => true,
                Role::Assignment => !self.outline.text(piece.range).contains('('),
                _ => false,
            };
            let has_bearing = index.nodes().any(|(id, node)| {
                let is_set = |ctx| ctx != Ctx::Load && is_inside(id);
                match node.kind {
                    Kind::Attr { ctx, .. } => is_set(ctx),
                    Kind::Subscript { ctx, .. } => piece.role == Role::Assignment && is_set(ctx),
                    Kind::Name { name, ctx: Ctx::Load } if !keeps_its_head && is_inside(id) => {
                        let is_variable = |it: &Binding| {
                            matches!(it.bound, Bound::Value(_) | Bound::Augmented(_))
                        };
                        index.enclosing_function(node.scope).is_none()
                            && index.bindings(ScopeId::MODULE, name).iter().any(is_variable)
                    }
                    _ => false,
                }
            });
            (is_unseen && !has_bearing).then_some(())?;
            let bound = index.bindings_in(ScopeId::MODULE).iter();
            let bound = bound.filter(|it| !keeps_its_head && is_inside(it.node));
            names.extend(bound.map(|it| &index[it.name]));
        }
        let is_elsewhere = |name: &&str| {
            let mut spellings = crate::scan::occurrences(index.source.text_unnoted(), name);
            name.starts_with("__") || !name.is_ascii() || spellings.any(|it| !self.has(it))
        };
        (!names.iter().any(is_elsewhere)).then(|| names.into_iter().map(str::to_owned).collect())
    }
}
