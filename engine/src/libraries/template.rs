//! Text with placeholders in braces.

use heck::{ToKebabCase, ToLowerCamelCase, ToSnakeCase, ToTitleCase};

/// The placeholders that spell the name in another way.
fn respelled(key: &str, name: &str) -> Option<String> {
    Some(match key {
        "name" => name.to_owned(),
        "lower" => name.to_lowercase(),
        "upper" => name.to_uppercase(),
        "dashed" => name.replace('_', "-"),
        "kebab" => name.to_kebab_case(),
        "camel" => name.to_lower_camel_case(),
        "snake" => name.to_snake_case(),
        "title" => name.to_title_case(),
        _ => return None,
    })
}

/// The placeholders that depend on more than the name. One with a dot is an option or a path.
const OTHERS: &str = "new rest app class model table module option value imports \
                      helpers dependencies operations";

/// `text` in pieces, each with the placeholder that follows it. Other braces are Python's.
fn pieces(text: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    let is_key = |key: &str| {
        !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "_.:".contains(c))
    };
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let text = rest.take()?;
        let found = text.match_indices('{').find_map(|(open, _)| {
            let (key, after) = text[open + 1..].split_once('}').filter(|(key, _)| is_key(key))?;
            rest = Some(after);
            Some((&text[..open], Some(key)))
        });
        found.or(Some((text, None)))
    })
}

/// Fills `text` for `name`. `{key:lower}` respells what `other` gives for the key, and the result is
/// `None` if that has nothing.
pub(crate) fn fill(
    text: &str,
    name: &str,
    mut other: impl FnMut(&str) -> Option<String>,
) -> Option<String> {
    let mut filled = String::new();
    for (plain, key) in pieces(text) {
        filled += plain;
        filled += &match key.map(|key| (key, key.split_once(':'))) {
            None => break,
            Some((_, Some((key, form)))) => {
                respelled(form, &respelled(key, name).or_else(|| other(key))?)?
            }
            Some((key, None)) => respelled(key, name).or_else(|| other(key))?,
        };
    }
    Some(filled)
}

/// The first placeholder of `text` that means nothing.
pub(super) fn unknown_placeholder(text: &str) -> Option<&str> {
    pieces(text).filter_map(|(_, key)| key).find(|whole| {
        let (key, form) = whole.split_once(':').unwrap_or((whole, "name"));
        let is_other = key.contains('.') || OTHERS.split(' ').any(|it| it == key);
        respelled(form, "").is_none() || !(is_other || respelled(key, "").is_some())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fills_placeholders_and_leaves_other_braces() {
        let other = |key: &str| (key == "new").then(|| "DueOn".to_owned());
        let filled = fill(r#"{"{camel}": {new:lower}, **{}}"#, "due_date", other);
        assert_eq!(filled.unwrap(), r#"{"dueDate": dueon, **{}}"#);
        assert_eq!(fill("{app}", "x", other), None);
        assert_eq!(unknown_placeholder("{name} {new:lower} {a.b} {nmae}"), Some("nmae"));
    }
}
