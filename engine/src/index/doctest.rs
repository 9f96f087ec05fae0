//! Finds the code of doctest examples.

use crate::workspace::Snippet;

/// Each example in `text`, which stands at `offset` in its file, without its prompts.
pub(super) fn examples(text: &str, offset: usize) -> Vec<Snippet> {
    let mut examples: Vec<Snippet> = Vec::new();
    let (mut end, mut open) = (offset, false);
    for line in text.split_inclusive('\n') {
        end += line.len();
        let trimmed = line.trim_start_matches([' ', '\t', '\u{feff}']);
        let after = |prompt| {
            trimmed.strip_prefix(prompt).and_then(|rest: &str| {
                rest.strip_prefix(' ').or(rest.trim().is_empty().then_some(rest))
            })
        };
        if let Some(code) = after(">>>") {
            examples.push(Snippet::default());
            open = true;
            examples
                .last_mut()
                .into_iter()
                .for_each(|example| example.push(code, end - code.len()));
        } else if let (Some(code), Some(example), true) = (after("..."), examples.last_mut(), open)
        {
            example.push(code, end - code.len());
        } else {
            open = false;
        }
    }
    examples
}
