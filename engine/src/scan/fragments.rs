//! Finds strings that are put together from a start or an end of a name.

/// Whether `text` has a string like `"on_" + x`, `f"on_{x}"` or `"%s_open" % x`, for `on_open`.
pub(crate) fn joins_a_part(text: &[u8], name: &[u8]) -> bool {
    let is_part = |length: usize| (2..name.len()).contains(&length);
    memchr::memchr2_iter(b'"', b'\'', text).any(|at| {
        let (before, quote, after) = (&text[..at], text[at], &text[at + 1..]);
        let head = after.iter().zip(name).take_while(|(a, b)| a == b).count();
        let tail = before.iter().rev().zip(name.iter().rev()).take_while(|(a, b)| a == b).count();
        let is_followed = || match &after[head..] {
            [b'{' | b'%', ..] => true,
            [end, rest @ ..] => *end == quote && rest.trim_ascii_start().starts_with(b"+"),
            [] => false,
        };
        let is_preceded = || match &before[..at - tail] {
            [.., b'}' | b'%'] | [.., b'%', b's'] => true,
            [rest @ .., start] => *start == quote && rest.trim_ascii_end().ends_with(b"+"),
            [] => false,
        };
        (is_part(head) && is_followed()) || (is_part(tail) && is_preceded())
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn needs_a_part_of_the_name_beside_a_hole() {
        let joins = |code: &str| super::joins_a_part(code.as_bytes(), b"on_open");
        for code in
            ["'on_' + x", "f'on_{x}'", "'on_%s' % x", "x + '_open'", "'%s_open' % x", "'{}_open'"]
        {
            assert!(joins(code), "{code}");
        }
        for code in ["'on_'", "f('open')", "'off_' + x", "'on_open' + x", "'"] {
            assert!(!joins(code), "{code}");
        }
    }
}
