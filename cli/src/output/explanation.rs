//! What `renym why` prints.

use renym_engine::{Chain, Evidence, Explanation};

use super::{Verbosity, View};
use crate::text::{self, Clean, Lines};

/// How many chains of a site, and how many facts of a chain, are shown without `--verbose`.
const SHOWN: usize = 12;

pub(crate) fn render(view: &View, sites: &[Explanation]) -> String {
    let mut out = Lines::new(view.color);
    let shown = if view.verbosity == Verbosity::Verbose { usize::MAX } else { SHOWN };
    for site in sites {
        verdict(&mut out, site);
        out.styled(text::GUTTER, "  --> ").plain(Clean(&site.at.to_string())).end();
        out.styled(text::GUTTER, "   |  ").plain(Clean(&site.text)).end();
        if !site.detail.is_empty() {
            out.styled(text::GUTTER, "   =  ").plain(Clean(&site.detail)).end();
        }
        abridged(&mut out, &site.chains, shown, |out, it| chain(out, it, shown));
        out.blank();
    }
    out.finish()
}

fn verdict(out: &mut Lines, site: &Explanation) {
    let (style, label, meaning) = match (site.evidence, site.reason) {
        (Some(evidence @ Evidence::UniqueName), _) => {
            (text::GOOD, format!("edited[{evidence}]"), "nothing else that has this name fits here")
        }
        (Some(evidence), _) => (text::GOOD, format!("edited[{evidence}]"), "this is the target"),
        (_, Some(reason)) if reason.blocks() => {
            (text::ERROR, format!("blocked[{reason}]"), "this may be the target")
        }
        (_, reason) => {
            let reason = reason.map(|it| it.to_string()).unwrap_or_default();
            (text::NOTE, format!("left[{reason}]"), "this keeps its spelling")
        }
    };
    out.styled(style, label).styled(text::STRONG, format_args!(": {meaning}"));
    if let Some(rule) = &site.rule {
        out.plain(format_args!(" (rule `{rule}`)"));
    }
    out.end();
}

fn chain(out: &mut Lines, chain: &Chain, shown: usize) {
    out.blank();
    out.styled(text::STRONG, Clean(&chain.claim)).end();
    let mut last = None;
    abridged(out, &chain.facts, shown, |out, fact| {
        // Facts on one line share its heading.
        if last.replace((&fact.at.path, fact.at.line)) != Some((&fact.at.path, fact.at.line)) {
            let place = format!("{}:{}", fact.at.path, fact.at.line);
            out.plain("  ").styled(text::GUTTER, Clean(&place));
            out.plain("  ").styled(text::FAINT, Clean(&fact.text)).end();
        }
        out.plain("      ").plain(Clean(&fact.fact)).end();
    });
}

/// Writes the first of `items`, and the last, which says how the matter ends.
fn abridged<'a, T>(
    out: &mut Lines,
    items: &'a [T],
    shown: usize,
    mut write: impl FnMut(&mut Lines, &'a T),
) {
    let Some((last, first)) = items.split_last() else { return };
    first.iter().take(shown).for_each(|item| write(out, item));
    out.more(first.len(), shown);
    write(out, last);
}
