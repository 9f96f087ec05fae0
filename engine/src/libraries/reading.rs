//! Reads a model, and refuses one whose entries could never apply.

use std::ops::Range;

use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, Deserializer, ValueDeserializer};

use super::format::{Call, Class, Definition, Document, Pin, Use, When};
use super::template::unknown_placeholder;
use super::{Shape, Words};

const VERSION: u32 = 1;
const MAX_BYTES: usize = 1 << 20;

/// What a use can name without any definition's being published as that.
const SYMBOLS: &str = "member parameter class module global patched fixture argname nothing";

type Fault = (Range<usize>, String);

/// The error is a line and what is wrong there.
pub(super) fn read(text: &str) -> Result<Document, (usize, String)> {
    let from_toml = |it: toml::de::Error| (it.span().unwrap_or_default(), it.message().to_owned());
    let checked = || {
        if text.len() > MAX_BYTES {
            return Err((0..0, format!("a model may have at most {MAX_BYTES} bytes")));
        }
        // The version comes first, so that a later format is refused for that and not for its keys.
        let table = DeTable::parse(text).map_err(from_toml)?;
        let head = table
            .get_ref()
            .get("version")
            .cloned()
            .ok_or((0..0, "missing field `version`".to_owned()))?;
        let version =
            Spanned::<u32>::deserialize(ValueDeserializer::from(head)).map_err(from_toml)?;
        if *version.get_ref() != VERSION {
            return Err((version.span(), format!("this renym reads models of version {VERSION}")));
        }
        let document = Document::deserialize(Deserializer::from(table)).map_err(from_toml)?;
        check(&document).map(|()| document)
    };
    checked().map_err(|(span, why): Fault| {
        (1 + text.bytes().take(span.start).filter(|it| *it == b'\n').count(), why)
    })
}

fn require(holds: bool, why: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(why.to_owned()) }
}

fn among<'a>(
    key: &str,
    mut words: impl Iterator<Item = &'a str>,
    known: &str,
) -> Result<(), String> {
    match words.find(|word| known.split(' ').all(|it| it != *word)) {
        Some(word) => Err(format!("`{key}` has `{word}`, which is none of: {known}")),
        None => Ok(()),
    }
}

fn paths(key: &str, words: &Words) -> Result<(), String> {
    match words.iter().find(|it| !it.contains('.') && !it.starts_with('*')) {
        Some(word) => Err(format!("`{key}` has `{word}`, which does not start with its package")),
        None => Ok(()),
    }
}

fn templates<'a>(texts: impl IntoIterator<Item = &'a str>) -> Result<(), String> {
    match texts.into_iter().find_map(unknown_placeholder) {
        Some(key) => Err(format!("`{{{key}}}` is not a placeholder")),
        None => Ok(()),
    }
}

fn each<T>(all: &[Spanned<T>], check: impl Fn(&T) -> Result<(), String>) -> Result<(), Fault> {
    all.iter().try_for_each(|it| check(it.get_ref()).map_err(|why| (it.span(), why)))
}

fn check(document: &Document) -> Result<(), Fault> {
    each(std::slice::from_ref(&document.name), |name| {
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        require(is_plain && !name.is_empty(), "a name has only letters, digits and `_`")
    })?;
    let queries = document.class.iter().filter_map(|it| it.get_ref().name.as_deref());
    let results =
        Vec::from_iter(Shape::PLAIN.iter().map(|it| it.0).chain(queries.clone())).join(" ");
    let result = |text: &str| {
        among(
            "returns",
            [text.trim_start_matches("await ")].into_iter().filter(|it| !it.contains('.')),
            &results,
        )
    };
    each(
        &document.class,
        |Class { base, name, gives, returns, yields, registered_by, .. }| {
            require(!base.is_empty() || name.is_some(), "a class needs a `base` or a `name`")?;
            paths("base", base).and(paths("registered_by", registered_by))?;
            gives.keys().chain(returns.keys()).chain(yields).try_for_each(|it| result(it))
        },
    )?;
    each(&document.call, |Call { is, returns, .. }| {
        require(!is.is_empty(), "a call needs `is`").and(paths("is", is)).and(result(returns))
    })?;
    each(&document.relation, |it| {
        require(!it.is.is_empty(), "a relation needs `is`").and(paths("is", &it.is))?;
        templates(it.reverse.iter().chain(it.reverse_query.iter()))?;
        it.gives.iter().chain(&it.reverse_gives).try_for_each(|it| result(it))
    })?;
    each(&document.definition, |it| definition(it, document.history.is_some()))?;
    let kinds = document.definition.iter().filter_map(|it| it.get_ref().kind.as_deref());
    let mut names = Vec::from_iter(SYMBOLS.split(' ').chain(kinds));
    names.dedup();
    let (names, queries) = (names.join(" "), Vec::from_iter(queries).join(" "));
    each(&document.uses, |it| place(it, &names, &queries))?;
    each(&document.namespace, |it| {
        require(
            !it.spells.is_empty() && !it.what.is_empty(),
            "a namespace needs `spells` and `what`",
        )
    })?;
    each(document.history.as_slice(), |it| {
        require(!it.folder.is_empty(), "a history needs a `folder`")?;
        templates([&*it.template, &it.restate])
    })
}

fn condition(when: &When) -> Result<(), String> {
    among(
        "is",
        when.is.iter(),
        "module package class function attribute instance_attribute variable parameter",
    )?;
    let When { in_class, base, given_to, declared_by, value, annotation, .. } = when;
    let all = [
        ("in_class", in_class),
        ("base", base),
        ("given_to", given_to),
        ("declared_by", declared_by),
        ("value", value),
        ("annotation", annotation),
    ];
    all.into_iter().try_for_each(|(key, words)| paths(key, words))
}

fn pins(all: &Option<Vec<Pin>>) -> Result<(), String> {
    all.iter().flatten().try_for_each(|pin| {
        let places = [&pin.argument, &pin.class_argument, &pin.option].into_iter().flatten();
        require(!pin.value.is_empty(), "a pin needs a `value`")?;
        let is_path = |it: &String| {
            it.matches('[').count() == it.matches(']').count() && !it.contains([' ', '\n'])
        };
        require(
            pin.option.as_ref().is_none_or(is_path),
            "an `option` is a name, with any keys in brackets",
        )?;
        require(places.count() < 2, "a pin goes in one place")?;
        require(
            pin.file.as_ref().is_none_or(|it| !it.contains(['/', '\\'])),
            "`file` is a plain name",
        )?;
        templates(
            [&pin.option, &pin.text].into_iter().flatten().chain([&pin.value]).map(|it| &**it),
        )
    })
}

fn definition(it: &Definition, has_history: bool) -> Result<(), String> {
    require(it.when != When::default(), "a definition needs a condition under `when`")?;
    require(
        it.why.is_some() || it.warning.is_some() || it.kind.is_some() || !it.also.is_empty(),
        "a definition needs `why`, `warning`, `kind` or `also`",
    )?;
    it.unless.iter().chain([&it.when]).try_for_each(condition).and(pins(&it.pin))?;
    let operations = [&it.pinned, &it.migrated, &it.released].into_iter().flatten();
    require(has_history || operations.clone().next().is_none(), "operations need a `[history]`")?;
    let texts = [&it.spelling, &it.why, &it.warning, &it.caveat].into_iter().flatten();
    let derived = it.also.iter().flat_map(|it| it.spelling.iter());
    templates(texts.chain(operations).map(|it| &**it).chain(derived))
}

fn place(it: &Use, names: &str, queries: &str) -> Result<(), String> {
    let in_call = !it.call.is_empty() || !it.methods.is_empty();
    let others = [
        &it.options,
        &it.key_of,
        &it.compared_with,
        &it.attribute_of,
        &it.beside,
        &it.declares,
        &it.implied_by,
        &it.files,
    ];
    require(
        in_call || it.anywhere || others.iter().any(|it| !it.is_empty()),
        "a use needs `call`, `methods`, `options`, `key_of`, `compared_with`, `anywhere`, `attribute_of`, `beside`, `declares`, `implied_by` or `files`",
    )?;
    require(in_call != it.arguments.is_empty(), "`arguments` goes with `call` or `methods`")?;
    require(it.query.is_empty() == it.methods.is_empty(), "`query` goes with `methods`")?;
    require(it.separator.as_deref() != Some(""), "a `separator` cannot be empty")?;
    require(
        !it.of.is_empty()
            || !it.beside.is_empty()
            || !it.files.is_empty()
            || !matches!(&*it.names, "member" | "parameter"),
        "a member or a parameter needs `of`",
    )?;
    among("names", [&*it.names].into_iter(), names).and(among(
        "query",
        it.query.iter(),
        queries,
    ))?;
    among(
        "of",
        it.of.iter(),
        "receiver class subject context argument object related label decorated any",
    )?;
    paths("call", &it.call).and(paths("in_class", &it.in_class))?;
    require(it.why.is_some() || !it.arguments.iter().any(|it| it == "..."), "`...` needs a `why`")?;
    it.unless
        .iter()
        .chain([&it.when])
        .try_for_each(condition)
        .and(pins(&it.pin))
        .and(templates(it.why.as_deref()))
}
