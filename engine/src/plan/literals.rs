//! String literals that are rewritten for their whole value.

use ruff_python_ast::name::Name;

use super::file::{Draft, Site};
use crate::facts::is_fragment;
use crate::index::{Kind, Parent};
use crate::judge::{Form, Verdict};
use crate::report::{Evidence, Reason, Refusal, RefusalCode};
use crate::request::{Change, ChangeKind};
use crate::scan::candidates;
use crate::scan::is_word_char;

const MAX_LITERAL_BYTES: usize = 4096;

pub(super) fn validate(literal: &Change) -> Result<(), Refusal> {
    let is_dotted = |text: &str| {
        text.split(['.', ':']).all(|part| !part.is_empty() && part.chars().all(is_word_char))
    };
    let invalid = |message: String| Err(Refusal::new(RefusalCode::InvalidName, message));
    match [&literal.from, &literal.to]
        .into_iter()
        .find(|text| literal.kind == ChangeKind::DottedLiteral && !is_dotted(text))
    {
        Some(text) => {
            invalid(format!("`{text}` is not a dotted path; use the kind `exact` for other text"))
        }
        None if literal.from.is_empty() || literal.from.len() > MAX_LITERAL_BYTES => {
            invalid(format!("the old value must have between 1 and {MAX_LITERAL_BYTES} bytes"))
        }
        None if literal.from == literal.to => Err(Refusal::new(
            RefusalCode::SameName,
            format!("the old and the new value are both `{}`", literal.to),
        )),
        None => Ok(()),
    }
}

/// `value` as it is written between the quotes that `opener` starts, unless it cannot be.
fn written(value: &str, opener: &str) -> Option<String> {
    let quote = opener.chars().next_back()?;
    if opener.contains(['r', 'R']) {
        return (!value.contains([quote, '\n', '\r']) && !value.ends_with('\\'))
            .then(|| value.to_owned());
    }
    Some(
        value
            .replace('\\', "\\\\")
            .replace(quote, &format!("\\{quote}"))
            .replace('\n', "\\n")
            .replace('\r', "\\r"),
    )
}

pub(super) fn gather<'a>(
    draft: &mut Draft,
    literals: impl Iterator<Item = &'a Change>,
) -> Result<(), Refusal> {
    let (db, index, renamed) = (draft.names.db, draft.index, draft.sites.len());
    let mut literals = literals.peekable();
    let mut strings: Vec<_> = literals
        .peek()
        .into_iter()
        .flat_map(|_| index.node_ids())
        .filter(|&node| matches!(index[node].kind, Kind::Str { .. } | Kind::Text | Kind::Bytes))
        .collect();
    strings.sort_by_key(|&node| index[node].range.start());
    for literal in literals {
        for &range in candidates(db, draft.file, Name::new(&literal.from)) {
            let node = strings
                [..strings.partition_point(|&node| index[node].range.start() <= range.start())]
                .last()
                .copied()
                .filter(|&node| index[node].range.contains_range(range));
            let is_whole = |node| {
                index.string(node).is_some_and(|value| {
                    value == literal.from
                        || (literal.kind == ChangeKind::PathLiteral
                            && value.strip_prefix("./") == Some(&literal.from))
                })
            };
            let mut new = literal.to.clone();
            let verdict = match (node, &index.fault) {
                (_, Some(fault)) => Verdict::unsure(
                    Reason::Unparseable,
                    format!("the file holds the value and cannot be analysed: {fault}"),
                )
                .in_form(None),
                (Some(node), _) if index[node].parent == Parent::Docstring => {
                    Verdict::Stays(Reason::Docstring)
                }
                (Some(node), _) if is_whole(node) && !is_fragment(index, node) => {
                    let opener = index.text(ruff_text_size::TextRange::new(
                        index[node].range.start(),
                        index[node].focus().start(),
                    ));
                    new = written(&literal.to, opener).ok_or_else(|| {
                        Refusal::new(
                            RefusalCode::InvalidName,
                            format!(
                                "the new value cannot be written in the raw string at {}",
                                draft.place(range)
                            ),
                        )
                    })?;
                    Verdict::Target {
                        evidence: Evidence::Convention,
                        rule: Some("literal"),
                        form: Form::Word,
                    }
                }
                (Some(_), _) => Verdict::Stays(Reason::String),
                _ if index.comments().iter().any(|comment| comment.contains_range(range)) => {
                    Verdict::Stays(Reason::Comment)
                }
                _ => Verdict::Stays(if index.source.language.is_code() {
                    Reason::OtherSymbol
                } else {
                    Reason::Text
                }),
            };
            draft.sites.push(Site {
                range,
                node,
                verdict,
                rename: None,
                new: Name::new(new),
                is_candidate: true,
            });
        }
    }
    // A string that two entries would both rewrite is left alone. That breaks a rename, so it
    // blocks.
    let rewritten: Vec<_> = draft
        .sites
        .iter()
        .enumerate()
        .filter(|(_, site)| site.verdict.is_target() && draft.sites.len() > renamed)
        .map(|(position, site)| (site.node, position))
        .collect();
    let mut by_string = rustc_hash::FxHashMap::<_, Vec<usize>>::default();
    rewritten
        .into_iter()
        .for_each(|(node, position)| by_string.entry(node).or_default().push(position));
    for positions in by_string.values().filter(|positions| {
        positions.len() > 1 && positions.iter().any(|&position| position >= renamed)
    }) {
        for &position in positions {
            draft.sites[position].verdict = if position < renamed {
                Verdict::unsure(
                    Reason::Dynamic,
                    "a literal of the request would rewrite this string too",
                )
            } else {
                Verdict::Stays(Reason::String)
            };
        }
    }
    Ok(())
}
