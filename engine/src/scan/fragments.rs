//! Finds strings that are put together from a start or an end of a name.

/// The literal parts of a text's strings like `"on_" + x`, `f"on_{x}"` and `"%s_open" % x`.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Fragments(pub(super) Box<[u8]>);

/// What stands before each start and each end, which are sorted and have a line each.
const HEAD: u8 = b'<';
const TAIL: u8 = b'>';

impl Fragments {
    pub(super) fn of(text: &[u8]) -> Self {
        // A file's name is searched for too, so more than a word's bytes count.
        let is_part = |it: &&u8| !matches!(it, b'"' | b'\'' | b'{' | b'}' | b'%' | ..=b' ');
        let mut found = Vec::new();
        for at in memchr::memchr2_iter(b'"', b'\'', text) {
            let (before, quote, after) = (&text[..at], text[at], &text[at + 1..]);
            let (head, after) = after.split_at(after.iter().take_while(is_part).count());
            let is_followed = match after {
                [b'{' | b'%', ..] => true,
                [end, rest @ ..] => *end == quote && rest.trim_ascii_start().starts_with(b"+"),
                [] => false,
            };
            found.extend(is_followed.then_some((HEAD, head)));
            let (before, tail) =
                before.split_at(at - before.iter().rev().take_while(is_part).count());
            let is_preceded = match before {
                [.., b'}' | b'%'] => true,
                [rest @ .., start] => *start == quote && rest.trim_ascii_end().ends_with(b"+"),
                [] => false,
            };
            found.extend(is_preceded.then_some((TAIL, tail)));
            let after_hole = tail.strip_prefix(b"s").filter(|_| before.ends_with(b"%"));
            found.extend(after_hole.map(|it| (TAIL, it)));
        }
        found.retain(|(_, part)| part.len() > 1);
        found.sort_unstable();
        found.dedup();
        Self(
            found
                .iter()
                .flat_map(|(end, part)| [end].into_iter().chain(*part).chain(b"\n"))
                .copied()
                .collect(),
        )
    }

    pub(crate) fn has_part_of(&self, name: &str) -> bool {
        let name = name.as_bytes();
        self.0.split(|it| *it == b'\n').any(|line| match line {
            [HEAD, part @ ..] => part.len() < name.len() && name.starts_with(part),
            [TAIL, part @ ..] => part.len() < name.len() && name.ends_with(part),
            _ => false,
        })
    }
}

/// Whether `text` has a string that is joined from a part of any name.
pub(crate) fn has_fragments(text: &str) -> bool {
    !Fragments::of(text.as_bytes()).0.is_empty()
}

#[cfg(test)]
mod tests {
    #[test]
    fn needs_a_part_of_the_name_beside_a_hole() {
        let joins = |code: &str| super::Fragments::of(code.as_bytes()).has_part_of("on_open");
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
