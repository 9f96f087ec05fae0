//! Finds strings that are put together from a start or an end of a name.

/// The literal parts of a text's strings like `"on_" + x`, `f"on_{x}"` and `"%s_open" % x`.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Fragments {
    heads: Vec<Box<[u8]>>,
    tails: Vec<Box<[u8]>>,
}

impl Fragments {
    pub(super) fn of(text: &[u8]) -> Self {
        // A file's name is searched for too, so more than a word's bytes count.
        let is_part = |it: &&u8| !matches!(it, b'"' | b'\'' | b'{' | b'}' | b'%' | ..=b' ');
        let mut found = Self::default();
        for at in memchr::memchr2_iter(b'"', b'\'', text) {
            let (before, quote, after) = (&text[..at], text[at], &text[at + 1..]);
            let (head, after) = after.split_at(after.iter().take_while(is_part).count());
            let is_followed = match after {
                [b'{' | b'%', ..] => true,
                [end, rest @ ..] => *end == quote && rest.trim_ascii_start().starts_with(b"+"),
                [] => false,
            };
            found.heads.extend(is_followed.then(|| head.into()));
            let (before, tail) =
                before.split_at(at - before.iter().rev().take_while(is_part).count());
            let is_preceded = match before {
                [.., b'}' | b'%'] => true,
                [rest @ .., start] => *start == quote && rest.trim_ascii_end().ends_with(b"+"),
                [] => false,
            };
            found.tails.extend(is_preceded.then(|| tail.into()));
            found
                .tails
                .extend(tail.strip_prefix(b"s").filter(|_| before.ends_with(b"%")).map(Box::from));
        }
        found.heads.retain(|it| it.len() > 1);
        found.tails.retain(|it| it.len() > 1);
        found
    }

    pub(crate) fn has_part_of(&self, name: &str) -> bool {
        let name = name.as_bytes();
        self.heads.iter().any(|it| it.len() < name.len() && name.starts_with(it))
            || self.tails.iter().any(|it| it.len() < name.len() && name.ends_with(it))
    }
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
