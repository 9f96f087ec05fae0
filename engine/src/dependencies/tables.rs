//! The requirements of `pyproject.toml` and `Pipfile`.

use ruff_text_size::{TextRange, TextSize};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::lines::{Line, range, requirement, row};
use super::{normalize, raise};

type Node<'i> = Spanned<DeValue<'i>>;

const ARRAYS: &[&str] = &[
    "project.dependencies",
    "project.optional-dependencies.*",
    "dependency-groups.*",
    "tool.uv.dev-dependencies",
    "tool.pdm.dev-dependencies.*",
];
/// These install nothing.
const LIMITS: &[&str] = &["tool.uv.constraint-dependencies", "tool.uv.override-dependencies"];
const TABLES: &[&str] = &[
    "tool.poetry.dependencies",
    "tool.poetry.dev-dependencies",
    "tool.poetry.group.*.dependencies",
    "packages",
    "dev-packages",
];

pub(super) fn lines(text: &str) -> Option<Vec<Line>> {
    let body = text.strip_prefix('\u{feff}').unwrap_or(text);
    let start = text.len() - body.len();
    let document = DeTable::parse(body).ok()?;
    let document = Spanned::new(document.span(), DeValue::Table(document.into_inner()));
    let sourced = select(&document, "tool.uv.sources.*");
    let sourced = sourced.iter().filter(|(_, it)| is_from_elsewhere(it)).map(|(key, _)| *key);
    // An extra may name the project itself, for its other extras.
    let own =
        select(&document, "project.name").into_iter().filter_map(|it| it.1.get_ref().as_str());
    let local: Vec<_> = sourced.chain(own).map(normalize).collect();
    let mut lines = Vec::new();
    let limits = LIMITS.iter().flat_map(|keys| select(&document, keys)).map(|it| ("limits", it.1));
    for (group, array) in ARRAYS.iter().flat_map(|keys| select(&document, keys)).chain(limits) {
        let items = array.get_ref().as_array().into_iter().flatten();
        let wholes = items.filter(|it| it.get_ref().is_str()).map(|it| range(start, it.span()));
        lines.extend(wholes.filter_map(|whole| {
            let mut line = requirement(text, unquoted(text, whole))?;
            line.clauses.take_if(|_| local.contains(&normalize(&text[line.name])));
            Some(Line {
                list: array.span().start,
                group: group.to_owned(),
                whole,
                in_array: true,
                ..line
            })
        }));
    }
    for (group, table) in TABLES.iter().flat_map(|keys| select(&document, keys)) {
        let entries = table.get_ref().as_table().into_iter().flatten();
        for (key, value) in entries.filter(|(key, _)| key.get_ref() != "python") {
            let name = range(start, key.span());
            let whole = name.cover(range(start, value.span()));
            let is_bare = text[name] == **key.get_ref();
            let versions = value.get_ref().get("version").unwrap_or(value);
            let is_plain = is_bare
                && row(text, name).contains_range(whole)
                && text[row(text, name)].trim_start().starts_with(&text[name]);
            let is_optional = field(value, "optional").and_then(DeValue::as_bool) == Some(true);
            let extras = field(value, "extras").and_then(DeValue::as_array).into_iter().flatten();
            let clauses = raise::standard(versions.get_ref().as_str().unwrap_or_default());
            lines.push(Line {
                list: table.span().start,
                name: if is_bare { name } else { unquoted(text, name) },
                versions: (versions.get_ref().is_str() && clauses.is_some())
                    .then(|| unquoted(text, range(start, versions.span()))),
                group: if is_optional { "optional" } else { group }.to_owned(),
                extras: Vec::from_iter(extras.filter_map(|it| it.get_ref().as_str())).join(","),
                clauses: (!is_from_elsewhere(value)).then(|| clauses.unwrap_or_default()),
                condition: condition(value),
                whole,
                in_array: false,
                is_spread: !is_plain,
            });
        }
    }
    lines.sort_by_key(|it| it.name.start());
    Some(lines)
}

fn field<'a, 'i>(table: &'a Node<'i>, key: &str) -> Option<&'a DeValue<'i>> {
    table.get_ref().get(key).map(Spanned::get_ref)
}

fn is_from_elsewhere(table: &Node) -> bool {
    ["git", "path", "url", "file", "workspace"].iter().any(|it| field(table, it).is_some())
}

/// The markers of a table, with Poetry's limits on Python among them.
fn condition(table: &Node) -> String {
    let text = |key| field(table, key).and_then(DeValue::as_str);
    let pythons = text("python").and_then(raise::parsed);
    let limits = pythons.iter().flat_map(|it| it.iter());
    let limits = limits.map(|it| format!("python_version {} '{}'", it.operator(), it.version()));
    Vec::from_iter(text("markers").map(|it| format!("({it})")).into_iter().chain(limits))
        .join(" and ")
}

fn unquoted(text: &str, string: TextRange) -> TextRange {
    let is_triple = ["'''", "\"\"\""].iter().any(|quotes| text[string].starts_with(quotes));
    let quotes = TextSize::new(if is_triple { 3 } else { 1 });
    string.add_start(quotes).sub_end(quotes)
}

/// The values under dotted `keys`, each with the key that a `*` among them stood for.
fn select<'a, 'i>(root: &'a Node<'i>, keys: &str) -> Vec<(&'a str, &'a Node<'i>)> {
    keys.split('.').fold(vec![("", root)], |values, wanted| {
        let children = |(star, value): (&'a str, &'a Node<'i>)| {
            let entries = value.get_ref().as_table().into_iter().flatten();
            entries.filter_map(move |(key, value)| match &**key.get_ref() {
                key if wanted == "*" => Some((key, value)),
                key => (key == wanted).then_some((star, value)),
            })
        };
        values.into_iter().flat_map(children).collect()
    })
}
