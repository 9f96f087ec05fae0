//! A file's text, and the way back from it to the file's own bytes.

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use ruff_text_size::{TextRange, TextSize};
use xxhash_rust::xxh3::xxh3_128;

use super::encoding::{Encoding, latin1};
use super::notebook::{self, Notebook};
use super::offsets::OffsetMap;
use super::{Reads, Sort, Sought, Tree, kinds, paths};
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
    text: String,
    /// What has been read of the text, and of its index.
    pub(crate) reads: Arc<Reads>,
    pub(crate) language: Language,
    /// Why the file cannot be analysed. `text` then holds as much as can be searched.
    pub(crate) fault: Option<String>,
    pub(crate) notebook: Option<Notebook>,
    /// The hash of the file's bytes.
    pub(crate) digest: u128,
    /// Whether another read could give something else, with no change that the tree would show.
    pub(super) is_in_doubt: bool,
    /// Whether its fault is only that it cannot be edited.
    pub(super) is_only_obstructed: bool,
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
    let (path, shared) = (file.path(db), db.shared());
    let source = match file.place(db) {
        Place::Workspace => shared.ledger.enter(path, Source::listed(&shared.tree.read(), path)),
        place => Arc::new(Source::read(path, shared.library.read(place, path), false)),
    };
    if crate::index::kept_index(db, file).is_none() {
        shared.meter.bytes.fetch_add(source.text.len(), Ordering::Relaxed);
    }
    source
}

/// Whether `file` says that a tool writes it, so that an edit would not last.
#[salsa::tracked(returns(copy))]
pub(crate) fn is_generated(db: &dyn Db, file: File) -> bool {
    // No read is noted, since this is asked again of every edit.
    !file.path(db).ends_with('/') && kinds::says_generated(&source(db, file).text)
}

impl Source {
    /// The workspace's file at `path`, as it is now, with its reads noted if it is Python.
    pub(crate) fn listed(tree: &Tree, path: &str) -> Arc<Self> {
        // A kept index notes its reads in its own source, so no other may stand for the file.
        if let Some(kept) = tree.files.get(path).and_then(|it| it.kept_source()) {
            return Arc::clone(kept);
        }
        let bytes = tree.read_listed(path);
        let is_in_doubt = match bytes.as_ref().map_err(io::Error::kind) {
            Err(io::ErrorKind::PermissionDenied) => false,
            outcome => outcome.is_ok() != tree.files.contains_key(path),
        };
        let mut source = Self { is_in_doubt, ..Self::read(path, bytes, tree.is_unsaved(path)) };
        let obstacle = tree.obstacle(path).filter(|_| source.fault.is_none());
        source.is_only_obstructed = obstacle.is_some();
        source.fault = source.fault.or(obstacle.map(str::to_owned));
        if source.language == Language::Python {
            source.reads = Arc::new(Reads::new(source.text.len()));
        }
        Arc::new(source)
    }

    fn read(path: &str, bytes: io::Result<Vec<u8>>, is_decoded: bool) -> Self {
        match bytes {
            Ok(bytes) => Self::decode(path, bytes, is_decoded),
            Err(error) => Self::unreadable(path, &[], format!("it cannot be read: {error}")),
        }
    }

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
        Self { text, language, fault, notebook, digest, encoding, to_bytes, ..Self::default() }
    }

    /// The whole text. Any edit to the file then counts as a change to what the caller has learned.
    #[track_caller]
    pub(crate) fn text(&self) -> &str {
        self.text_for(Sort::Anything)
    }

    /// The text, for a caller that learns only from what is of this `sort` in it.
    #[track_caller]
    pub(crate) fn text_for(&self, sort: Sort) -> &str {
        self.reads.note_all(sort);
        &self.text
    }

    /// The text, for a caller that learns only from the statements and comments that spell `phrase`.
    pub(crate) fn text_around(&self, phrase: &str) -> &str {
        match phrase.split(|it| !crate::scan::is_word_char(it)).max_by_key(|it| it.len()) {
            None | Some("") => self.reads.note_all(Sort::Anything),
            Some(word) => self.reads.note_sought(Sought::Word(word)),
        }
        &self.text
    }

    /// The text, for a caller that learns only from the statement or comment at `offset`.
    pub(crate) fn text_near(&self, offset: TextSize) -> &str {
        self.reads.note_at(offset);
        &self.text
    }

    /// The text up to `offset`.
    pub(crate) fn text_before(&self, offset: TextSize) -> &str {
        self.reads.note_located(offset);
        &self.text[..offset.into()]
    }

    /// The text, for a caller that notes its own reads, or on which no answer rests.
    pub(crate) fn text_unnoted(&self) -> &str {
        &self.text
    }

    pub(crate) fn into_text(self) -> String {
        self.text
    }

    /// Whether the text is the file's very bytes, and can be analysed.
    pub(crate) fn is_verbatim(&self) -> bool {
        self.fault.is_none() && self.notebook.is_none() && self.encoding == Encoding::Utf8
    }

    /// An editor's text and a file with the same bytes can differ, by a `coding:` comment.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        self == other && self.encoding == other.encoding
    }

    pub(super) fn inherit_reads(&self, earlier: &Self) {
        self.reads.inherit(&earlier.reads, earlier.text.as_bytes(), self.text.as_bytes());
    }

    /// The file's own bytes for a range of the text.
    pub(crate) fn bytes(&self, range: TextRange) -> Range<usize> {
        self.reads.note_located(range.end());
        self.to_bytes.forward(range.start().into()) as usize
            ..self.to_bytes.forward(range.end().into()) as usize
    }

    /// The offset in the text of one of the file's bytes.
    pub(crate) fn offset_of_byte(&self, byte: usize) -> u32 {
        let offset = self.to_bytes.backward(byte as u32);
        self.reads.note_located(offset.into());
        offset
    }

    /// How the file spells a range of the text.
    pub(crate) fn spelling(&self, range: TextRange) -> &str {
        self.reads.note_range(range);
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
