//! A file path as people write it, taken apart around one of its names.

use crate::scan::is_word_char;

/// What a path starts with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lead {
    /// A name.
    Bare,
    /// `./` or `../`.
    Dots,
    /// `/`, `~/` or a drive.
    Absolute,
    /// A variable, an expression or a wildcard.
    Computed,
    Url,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct WrittenPath {
    pub(super) lead: Lead,
    /// Whether a variable stands right before it, as in `${PREFIX}shop/cart.py`.
    pub(super) is_glued: bool,
    /// The folders between the lead and the name, with their `.` and `..`.
    pub(super) folders: Vec<String>,
    /// The rest of the path after the name, with `/` for any separator.
    pub(super) tail: String,
}

const SEPARATORS: [char; 2] = ['/', '\\'];

impl WrittenPath {
    /// The path in which a name stands between `before` and `after`. `None` if the name is only a
    /// part of one of its names, as in `my-shop/`.
    pub(super) fn around(before: &str, after: &str) -> Option<Self> {
        let belongs = |c| is_word_char(c) || ".-/\\".contains(c);
        let mut prefix = before.trim_end_matches(belongs);
        // As in `${ROOT:-src}`.
        if prefix.ends_with(':') && before[prefix.len()..].starts_with('-') {
            prefix = &before[..=prefix.len()];
        }
        let head = &before[prefix.len()..];
        let tail =
            &after[..after.len() - after.trim_start_matches(|c| belongs(c) || c == '*').len()];
        let tail =
            tail.replace("\\\\.", ".").replace("\\.", ".").replace("\\\\", "/").replace('\\', "/");
        if !(head.is_empty() || head.ends_with(SEPARATORS)) || tail.starts_with('-') {
            return None;
        }
        let mut folders: Vec<_> = head.split(SEPARATORS).filter(|it| !it.is_empty()).collect();
        let is_rooted = head.starts_with(SEPARATORS);
        let closes_quote = prefix
            .strip_suffix(['"', '\''])
            .is_some_and(|it| it.ends_with(|c| is_word_char(c) || ")}".contains(c)));
        let is_host = |name: &str| name.trim_start_matches('.').contains('.');
        // As in `$HOST/` and `${BASE_URL}/`.
        let variable = if prefix.ends_with('$') {
            folders.first().copied()
        } else {
            prefix
                .strip_suffix(['}', ')'])
                .and_then(|it| it.trim_end_matches(['}', ' ']).rsplit(|c| !is_word_char(c)).next())
        };
        let is_address = variable.is_some_and(|it| {
            ["host", "url", "uri", "endpoint", "origin", "domain"]
                .iter()
                .any(|end| it.to_lowercase().ends_with(end))
        });
        let lead = match folders.first() {
            _ if is_address => Lead::Url,
            _ if head.starts_with("///") => Lead::Computed,
            // A label of Bazel or Pants counts from the root.
            first
                if head.starts_with("//")
                    && !prefix.ends_with(':')
                    && !first.is_some_and(|it| is_host(it)) =>
            {
                Lead::Computed
            }
            _ if head.starts_with("//") || prefix.ends_with('@') => Lead::Url,
            // The port of `http://host:8000/shop`.
            _ if prefix.rsplit([' ', '"', '\'']).next().is_some_and(|it| it.contains("://")) => {
                Lead::Url
            }
            _ if is_rooted && (closes_quote || prefix.ends_with(['}', ')', '*', '%', '>'])) => {
                Lead::Computed
            }
            _ if is_rooted => Lead::Absolute,
            // As in `$ROOT/` and `%(here)s/`.
            Some(_) if prefix.ends_with(['$', ')', '%']) => {
                folders.remove(0);
                Lead::Computed
            }
            None if prefix.ends_with(['$', '%']) => return None,
            Some(&("." | "..")) => Lead::Dots,
            Some(first) if is_host(first) => Lead::Url,
            _ => Lead::Bare,
        };
        let tail = if tail.ends_with("/.") { &tail } else { tail.trim_end_matches('.') };
        Some(Self {
            lead,
            is_glued: lead == Lead::Bare && prefix.ends_with('}'),
            folders: folders.into_iter().map(str::to_owned).collect(),
            tail: tail.to_owned(),
        })
    }

    /// The path up to and with `name`, without its lead.
    pub(super) fn head(&self, name: &str) -> String {
        self.folders.iter().map(String::as_str).chain([name]).collect::<Vec<_>>().join("/")
    }

    /// How many names, from the last of the head backwards, are those of `stem`.
    pub(super) fn shared_with(&self, stem: &str) -> usize {
        let pairs = self.folders.iter().rev().zip(stem.rsplit('/').skip(1));
        1 + pairs.take_while(|(written, real)| written == real).count()
    }

    /// Whether it is two plain words, as `owner/name` is.
    pub(super) fn is_two_words(&self) -> bool {
        self.lead == Lead::Bare
            && self.folders.len() + self.tail.matches('/').count() == 1
            && !self.tail.contains(['.', '*'])
            && !self.tail.ends_with('/')
    }

    /// The tail as far as it has no wildcard and can be looked up.
    pub(super) fn plain_tail(&self) -> &str {
        let plain = self
            .tail
            .split_once('*')
            .map_or(&*self.tail, |(it, _)| &it[..it.rfind('/').unwrap_or(0)]);
        plain.trim_end_matches("/.").trim_end_matches('/')
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_how_a_path_starts() {
        let read = |text: &str| {
            let (before, after) = text.split_once("shop")?;
            WrittenPath::around(before, after).map(|it| (it.lead, it.head("shop") + &it.tail))
        };
        for (text, lead, path) in [
            ("COPY src/shop/ /app", Lead::Bare, "src/shop/"),
            ("../shop/a.py:3", Lead::Dots, "../shop/a.py"),
            ("\"/srv/shop\"", Lead::Absolute, "srv/shop"),
            ("%(here)s/shop/env", Lead::Computed, "shop/env"),
            ("\"$ROOT\"/shop", Lead::Computed, "shop"),
            ("${A:-src/shop}", Lead::Bare, "src/shop"),
            ("^src\\\\shop\\.py$", Lead::Bare, "src/shop.py"),
            ("http://host:80/shop/", Lead::Url, "80/shop/"),
        ] {
            assert_eq!(read(text), Some((lead, path.to_owned())), "{text}");
        }
        assert_eq!((read("my-shop/a"), read("shop-ui/a")), (None, None));
    }
}
