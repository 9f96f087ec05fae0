//! Jupyter notebooks, read so that an edit changes the JSON only where it stands.

use std::ops::Range;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::offsets::{OffsetMap, Snippet};

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Notebook {
    /// The file as it is, in which lines and columns count.
    pub(super) json: String,
    /// Each cell's bytes in `json`.
    pub(super) cells: Vec<Range<usize>>,
    /// The Python cells.
    pub(crate) code: Vec<Snippet>,
}

#[derive(Deserialize)]
struct Document<'a> {
    #[serde(borrow)]
    cells: Vec<&'a RawValue>,
    #[serde(default)]
    metadata: serde_json::Value,
}

#[derive(Deserialize)]
struct Cell<'a> {
    cell_type: String,
    #[serde(borrow)]
    source: &'a RawValue,
}

impl Notebook {
    /// Reads `json`, of which `text` and `map` are the [`unescape`]d form.
    pub(super) fn read(json: &str, text: &str, map: &OffsetMap) -> serde_json::Result<Self> {
        let span = |value: &RawValue| {
            let start = value.get().as_ptr() as usize - json.as_ptr() as usize;
            start..start + value.get().len()
        };
        let document: Document = serde_json::from_str(json.trim_start_matches('\u{feff}'))?;
        let metadata = &document.metadata;
        let language = metadata["language_info"]["name"]
            .as_str()
            .or(metadata["kernelspec"]["language"].as_str());
        let mut code = Vec::new();
        for cell in &document.cells {
            let cell: Cell = serde_json::from_str(cell.get())?;
            if cell.cell_type != "code"
                || language.is_some_and(|name| !name.to_lowercase().contains("python"))
            {
                continue;
            }
            let lines: Vec<&RawValue> = if cell.source.get().starts_with('"') {
                vec![cell.source]
            } else {
                serde_json::from_str(cell.source.get())?
            };
            let mut snippet = Snippet::default();
            for line in lines {
                serde_json::from_str::<String>(line.get())?;
                let quoted = span(line);
                let start = map.backward(quoted.start as u32 + 1) as usize;
                snippet.push(
                    text.get(start..map.backward(quoted.end as u32 - 1) as usize)
                        .unwrap_or_default(),
                    start,
                );
            }
            code.push(snippet);
        }
        Ok(Self {
            json: json.to_owned(),
            cells: document.cells.into_iter().map(span).collect(),
            code,
        })
    }
}

/// `json` with its escapes spelled out, so that a name after `\n` is a word, and the map back.
pub(super) fn unescape(json: &str) -> (String, OffsetMap) {
    let (mut text, mut map) = (String::with_capacity(json.len()), OffsetMap::default());
    let mut at = 0;
    while let Some(found) = json[at..].find('\\') {
        text.push_str(&json[at..at + found]);
        at += found;
        // An escape is two bytes, `\uXXXX`, or a surrogate pair of those.
        let escape = [2, 6, 12].into_iter().find_map(|length| {
            let spelled: String =
                serde_json::from_str(&format!("\"{}\"", json.get(at..at + length)?)).ok()?;
            Some((spelled, length))
        });
        let (spelled, length) = escape.unwrap_or(("\\".to_owned(), 1));
        text.push_str(&spelled);
        at += length;
        map.mark(text.len(), at);
    }
    text.push_str(&json[at..]);
    (text, map)
}

/// `text` as it is written inside a JSON string.
pub(super) fn escape(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}
