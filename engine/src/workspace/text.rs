//! A file's text, and the way back from it to the file's own bytes.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use ruff_text_size::TextRange;
use xxhash_rust::xxh3::xxh3_128;

use super::encoding::{Encoding, latin1};
use super::notebook::{self, Notebook};
use super::offsets::OffsetMap;
use super::{kinds, paths};
use crate::db::{Db, File, Place};

/// Larger files are searched, but never held in memory.
pub(crate) const MAX_FILE_SIZE: usize = 16 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Language {
    Python,
    Notebook,
    /// Running text, which may hold doctests and the directives of a docs build.
    Prose,
    Pickle,
    #[default]
    Text,
}

impl Language {
    /// `head` is as much of the file's start as is at hand.
    pub(crate) fn of(path: &str, head: &[u8]) -> Self {
        match paths::extension(path) {
            "py" | "pyi" | "pyw" => Self::Python,
            "ipynb" => Self::Notebook,
            "pkl" | "pickle" => Self::Pickle,
            _ if kinds::is_python_script(path, head) => Self::Python,
            _ if kinds::is_prose(path) => Self::Prose,
            "txt" | "doctest" | "test" if memchr::memmem::find(head, b">>> ").is_some() => {
                Self::Prose
            }
            _ => Self::Text,
        }
    }

    pub(crate) fn is_code(self) -> bool {
        matches!(self, Self::Python | Self::Notebook)
    }
}

/// A decoded file. Every range in the engine is a range of `text`, which keeps any byte order
/// mark and the line endings.
#[derive(Debug, Default)]
pub(crate) struct Source {
    pub(crate) text: String,
    pub(crate) language: Language,
    /// Why the file cannot be analysed. `text` then holds as much as can be searched.
    pub(crate) fault: Option<String>,
    pub(crate) notebook: Option<Notebook>,
    /// The hash of the file's bytes.
    pub(crate) digest: u128,
    encoding: Encoding,
    to_bytes: OffsetMap,
}

impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest && self.fault == other.fault
    }
}

#[salsa::tracked]
pub(crate) fn source(db: &dyn Db, file: File) -> Arc<Source> {
    file.revision(db);
    if let Some(index) = crate::index::kept_index(db, file) {
        return Arc::clone(&index.source);
    }
    let (path, shared) = (file.path(db), db.shared());
    let (bytes, obstacle, is_decoded) = match file.place(db) {
        Place::Workspace => {
            let tree = shared.tree.read();
            (tree.read(path), tree.obstacle(path), tree.is_unsaved(path))
        }
        place => (shared.library.read(place, path), None, false),
    };
    let mut source = match bytes {
        Ok(bytes) => Source::decode(path, bytes, is_decoded),
        Err(error) => Source::unreadable(path, &[], format!("it cannot be read: {error}")),
    };
    source.fault = source.fault.or(obstacle.map(str::to_owned));
    shared.meter.bytes.fetch_add(source.text.len(), Ordering::Relaxed);
    Arc::new(source)
}

/// Whether `file` says that a tool writes it, so that an edit would not last.
#[salsa::tracked(returns(copy))]
pub(crate) fn is_generated(db: &dyn Db, file: File) -> bool {
    !file.path(db).ends_with('/') && kinds::says_generated(&source(db, file).text)
}

impl Source {
    fn unreadable(path: &str, head: &[u8], fault: String) -> Self {
        Self { language: Language::of(path, head), fault: Some(fault), ..Self::default() }
    }

    /// An editor's text `is_decoded` already, whatever its `coding:` comment says.
    pub(crate) fn decode(path: &str, bytes: Vec<u8>, is_decoded: bool) -> Self {
        if bytes.len() > MAX_FILE_SIZE {
            return Self::unreadable(
                path,
                &bytes[..256],
                format!("it is larger than the limit of {} MiB", MAX_FILE_SIZE >> 20),
            );
        }
        let (language, digest) = (Language::of(path, &bytes), xxh3_128(&bytes));
        let mut fault = None;
        let mut encoding = match (Encoding::wide(&bytes), language) {
            (Some(wide), _) => {
                fault = Some("it is saved as UTF-16, which Python does not read".to_owned());
                wide
            }
            (None, Language::Python) if !is_decoded => {
                Encoding::declared(&bytes).unwrap_or_else(|unsupported| {
                    // Whatever the encoding is, it agrees with ASCII on a file that has nothing
                    // else.
                    fault = (!bytes.is_ascii()).then_some(unsupported);
                    Encoding::Ascii
                })
            }
            (None, _) => Encoding::Utf8,
        };
        let (mut text, mut to_bytes) = encoding.decode(bytes).unwrap_or_else(|bytes| {
            fault.get_or_insert(format!("it is not valid {}", encoding.name()));
            encoding = Encoding::Ascii;
            latin1(&bytes)
        });
        let mut notebook = None;
        if language == Language::Notebook && fault.is_none() {
            let (spelled, map) = notebook::unescape(&text);
            match Notebook::read(&text, &spelled, &map) {
                Ok(read) => (notebook, text, to_bytes) = (Some(read), spelled, map),
                Err(error) => fault = Some(format!("it is not a valid notebook: {error}")),
            }
        }
        let fault = fault.filter(|_| language.is_code());
        Self { text, language, fault, notebook, digest, encoding, to_bytes }
    }

    /// The file's own bytes for a range of the text.
    pub(crate) fn bytes(&self, range: TextRange) -> Range<usize> {
        self.to_bytes.forward(range.start().into()) as usize
            ..self.to_bytes.forward(range.end().into()) as usize
    }

    /// The offset in the text of one of the file's bytes.
    pub(crate) fn offset_of_byte(&self, byte: usize) -> u32 {
        self.to_bytes.backward(byte as u32)
    }

    /// How the file spells a range of the text.
    pub(crate) fn spelling(&self, range: TextRange) -> &str {
        self.notebook
            .as_ref()
            .map_or(&self.text[range], |notebook| &notebook.json[self.bytes(range)])
    }

    /// How the file would spell `text`.
    pub(crate) fn spell<'a>(&self, text: &'a str) -> std::borrow::Cow<'a, str> {
        if self.notebook.is_some() { notebook::escape(text).into() } else { text.into() }
    }

    /// `text` in the file's encoding, whose name is the error.
    pub(crate) fn encode(&self, text: &str) -> Result<Vec<u8>, &'static str> {
        self.encoding.encode(text).ok_or(self.encoding.name())
    }
}
