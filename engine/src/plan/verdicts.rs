//! A verdict for each candidate of one file: where the scanner's answer meets the judge's.

use std::sync::atomic::Ordering;

use ruff_python_ast::name::Name;
use ruff_text_size::TextRange;

use crate::conventions::{self, Prose, Respelled};
use crate::db::{Db, File, catch_panic};
use crate::family::Subject;
use crate::index::{Index, Kind, NodeId, ScopeId, file_index};
use crate::judge::{Findings, Judge, Verdict};
use crate::report::{Reason, WarningCode};
use crate::scan::{Among, candidates, may_hold};
use crate::workspace::{Language, paths};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Occurrence {
    pub(super) range: TextRange,
    /// Which of the spellings it is.
    pub(super) word: usize,
    /// The identifier that it is, or the string that it is in.
    pub(super) node: Option<NodeId>,
    pub(super) verdict: Verdict,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Verdicts {
    pub(super) occurrences: Vec<Occurrence>,
    pub(super) warnings: Vec<(TextRange, WarningCode, String)>,
}

#[salsa::tracked]
pub(super) fn verdicts<'db>(
    db: &'db dyn Db,
    subject: Subject<'db>,
    file: File,
    words: Vec<Name>,
) -> Verdicts {
    db.shared().meter.resolved.fetch_add(1, Ordering::Relaxed);
    let found = words.iter().enumerate().flat_map(|(word, spelled)| {
        candidates(db, file, spelled.clone()).iter().map(move |&range| (word, range))
    });
    let mut found: Vec<_> = found.collect();
    found.sort_by_key(|(_, range)| range.start());
    db.shared().meter.bytes.fetch_add(1024 + 256 * found.len(), Ordering::Relaxed);
    let all = |found: &[(usize, TextRange)], verdict: Verdict| Verdicts {
        occurrences: found
            .iter()
            .map(|&(word, range)| Occurrence { range, word, node: None, verdict: verdict.clone() })
            .collect(),
        warnings: Vec::new(),
    };
    let unparseable = |fault: &str| {
        Verdict::unsure(
            Reason::Unparseable,
            format!("the file holds the name and cannot be analysed: {fault}"),
        )
        .in_form(None)
    };
    let judged = catch_panic(db, || {
        let index = file_index(db, file);
        let Some(fault) = &index.fault else {
            return judge_file(&Judge::new(db, subject, file), &found);
        };
        // With no text to point into, one item stands for the whole file.
        let holds_name = || words.iter().any(|word| may_hold(db, file, word, Among::All));
        let whole =
            (index.source.text().is_empty() && holds_name()).then_some((0, TextRange::default()));
        let verdict = if index.source.language.is_code() {
            unparseable(fault)
        } else {
            Verdict::Stays(Reason::Text)
        };
        let mut verdicts = all(&found.iter().copied().chain(whole).collect::<Vec<_>>(), verdict);
        if whole.is_none() && index.source.language.is_code() {
            super::unparseable::release(db, subject, file, &mut verdicts.occurrences);
        }
        verdicts
    });
    judged.unwrap_or_else(|panic| {
        all(
            &found,
            unparseable(&format!("renym failed on it ({panic}), which is worth a bug report")),
        )
    })
}

/// What `file` does with the subject without spelling its name. It is a query of its own, since
/// the verdicts serve any `new` name.
#[salsa::tracked]
pub(super) fn unspelled<'db>(
    db: &'db dyn Db,
    subject: Subject<'db>,
    file: File,
    new: Name,
) -> Findings {
    if !subject.former(db).is_empty() || file_index(db, file).fault.is_some() {
        return Findings::default();
    }
    catch_panic(db, || conventions::unspelled(&Judge::new(db, subject, file), &new)).unwrap_or_else(
        |panic| {
            let why = format!("renym failed on this file ({panic}), which is worth a bug report");
            let site =
                (TextRange::default(), Verdict::unsure(Reason::Unparseable, why).in_form(None));
            Findings { sites: vec![site], ..Findings::default() }
        },
    )
}

/// The sites of `file` that have the subject in another spelling.
#[salsa::tracked]
pub(super) fn respelled<'db>(
    db: &'db dyn Db,
    subject: Subject<'db>,
    file: File,
    new: Name,
) -> Vec<Respelled> {
    match file_index(db, file).fault {
        None => conventions::respelled(&Judge::new(db, subject, file), &new),
        Some(_) => Vec::new(),
    }
}

pub(super) fn judge_file(judge: &Judge, found: &[(usize, TextRange)]) -> Verdicts {
    let index = judge.index;
    let mut named: Vec<_> = index
        .nodes_named(judge.name)
        .into_iter()
        .map(|node| (index[node].focus().start(), node))
        .collect();
    named.sort_unstable();
    let mut leaves = None;
    let mut warnings = Vec::new();
    let mut judge_one = |range: TextRange| {
        if let Ok(position) = named.binary_search_by_key(&range.start(), |(start, _)| *start) {
            let node = named[position].1;
            let verdict = conventions::identifier(judge, node);
            if verdict.is_target()
                && std::iter::successors(Some(node), |&node| index.parent(node))
                    .any(|node| matches!(index[node].kind, Kind::Echo(_)))
            {
                warnings.push((
                    range,
                    WarningCode::ObservableName,
                    "this f-string prints the name itself".to_owned(),
                ));
            }
            return (Some(node), verdict);
        }
        match innermost(index, leaves.get_or_insert_with(|| index.sorted_leaves()), range) {
            Some(node) if index[node].name().is_some() => (Some(node), Verdict::OTHER),
            Some(node) => (Some(node), conventions::in_string(judge, node, range)),
            None => (None, outside_code(judge, range)),
        }
    };
    let occurrences: Vec<_> = (found.iter())
        .map(|&(word, range)| {
            let (node, verdict) = judge_one(range);
            let verdict = conventions::in_history(judge, verdict);
            tracing::debug!(path = %judge.file.path(judge.db), ?range, ?verdict, "judged a site");
            Occurrence { range, word, node, verdict }
        })
        .collect();
    let path = judge.file.path(judge.db);
    if let Some(first) = occurrences.first().filter(|_| {
        index.source.language == Language::Pickle
            || (paths::parent(path).ends_with("migrations")
                && occurrences.iter().any(|site| site.verdict.is_target()))
    }) {
        warnings.push((
            first.range,
            WarningCode::StoredData,
            format!("this file records `{}` as it was when the data was stored", judge.name),
        ));
    }
    Verdicts { occurrences, warnings }
}

fn innermost(index: &Index, leaves: &[(TextRange, NodeId)], word: TextRange) -> Option<NodeId> {
    // Leaves nest only where a docstring holds a doctest, so the walk back ends outside one.
    for &(range, node) in
        leaves[..leaves.partition_point(|(range, _)| range.start() <= word.start())].iter().rev()
    {
        if range.contains_range(word) {
            return Some(node);
        }
        if !index.in_doctest(index[node].scope) || !index.source.language.is_code() {
            break;
        }
    }
    None
}

fn outside_code(judge: &Judge, word: TextRange) -> Verdict {
    let index = judge.index;
    let comment = index.comment_around(word);
    let whole = || TextRange::up_to(ruff_text_size::TextSize::of(index.source.text()));
    let (verdict, otherwise) = match (comment, index.source.language) {
        (Some(content), _) => (
            index
                .text(content)
                .contains('`')
                .then(|| {
                    conventions::in_prose(
                        judge,
                        &Prose { word, content, scope: index.scope_at(word.start()) },
                    )
                })
                .flatten(),
            Reason::Comment,
        ),
        (_, Language::Prose) => (
            conventions::in_prose(judge, &Prose { word, content: whole(), scope: ScopeId::MODULE }),
            Reason::Text,
        ),
        (_, Language::Text) => (conventions::in_text(judge, word), Reason::Text),
        (_, Language::Notebook) if index.magics.iter().any(|magic| magic.contains_range(word)) => {
            (conventions::in_text(judge, word), Reason::Text)
        }
        // What is left of Python is a string's prefix, a conversion such as `!r`, or a soft
        // keyword.
        (_, Language::Python) => (None, Reason::String),
        _ => (None, Reason::Text),
    };
    verdict.unwrap_or(Verdict::Stays(otherwise))
}
