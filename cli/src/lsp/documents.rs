//! The editor's open files, and its spelling of paths.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use lsp_types::{DidChangeTextDocumentParams, TextDocumentItem, TextDocumentPositionParams, Uri};
use renym_engine::watch::Watcher;
use renym_lsp::{Encoding, Text, uri};

use crate::app::paths;
use crate::output::workspace_edit::{Files, Translator};

pub(super) struct Documents {
    root: PathBuf,
    /// The root as the editor spells it, which may be through a symbolic link.
    editor_root: PathBuf,
    encoding: Encoding,
    /// By path under the root.
    open: BTreeMap<String, Document>,
    /// Paths whose buffer has changed since the workspace last saw it.
    unsynced: BTreeSet<String>,
}

struct Document {
    uri: Uri,
    version: i32,
    text: Text,
}

impl Documents {
    pub(super) fn new(root: PathBuf, editor_folder: Option<&Path>, encoding: Encoding) -> Self {
        let mut spellings = editor_folder.into_iter().flat_map(Path::ancestors);
        let spelled = spellings.find(|it| it.canonicalize().is_ok_and(|real| real == root));
        let editor_root = spelled.unwrap_or(&root).to_owned();
        Self { root, editor_root, encoding, open: BTreeMap::new(), unsynced: BTreeSet::new() }
    }

    /// The path under the root of a file or folder, which need not exist.
    pub(super) fn path(&self, uri: &Uri) -> Result<String> {
        let inside = uri::to_path(uri).and_then(|path| {
            let existing = path.ancestors().find(|it| it.exists())?;
            let mut parts = vec![paths::relative(&self.root, existing)?];
            for part in path.strip_prefix(existing).ok()? {
                parts.push(part.to_str().filter(|part| *part != "..")?.to_owned());
            }
            parts.retain(|part| !part.is_empty());
            Some(parts.join("/"))
        });
        inside.with_context(|| {
            format!("`{}` is outside the project `{}`", uri.as_str(), self.root.display())
        })
    }

    pub(super) fn open(&mut self, item: TextDocumentItem) {
        let Ok(path) = self.path(&item.uri) else { return };
        let document =
            Document { uri: item.uri, version: item.version, text: Text::new(item.text) };
        self.open.insert(path.clone(), document);
        self.unsynced.insert(path);
    }

    /// Gives the file's path, unless it is no concern of the project's.
    pub(super) fn change(&mut self, params: DidChangeTextDocumentParams) -> Option<String> {
        let path = self.opened_as(&params.text_document.uri)?;
        let document = self.open.get_mut(&path)?;
        document.version = params.text_document.version;
        for change in params.content_changes {
            let mut text = document.text.as_str().to_owned();
            let span = change.range.map_or(0..text.len(), |range| {
                let [a, b] =
                    [range.start, range.end].map(|it| document.text.offset(it, self.encoding));
                a.min(b)..a.max(b)
            });
            text.replace_range(span, &change.text);
            document.text = Text::new(text);
        }
        self.unsynced.insert(path.clone());
        Some(path)
    }

    pub(super) fn close(&mut self, uri: &Uri) {
        if let Some(path) = self.opened_as(uri) {
            self.open.remove(&path);
            self.unsynced.insert(path);
        }
    }

    /// The URI is tried first, because the file's folder may have moved since it was opened.
    fn opened_as(&self, uri: &Uri) -> Option<String> {
        let exact = self.open.iter().find(|(_, document)| document.uri == *uri);
        exact.map(|(path, _)| path.clone()).or_else(|| self.path(uri).ok())
    }

    pub(super) fn lay_over(&mut self, watcher: &mut Watcher) {
        for path in std::mem::take(&mut self.unsynced) {
            watcher.set_buffer(&path, self.open.get(&path).map(|it| it.text.as_str().to_owned()));
        }
    }

    pub(super) fn is_unsaved(&self, path: &str) -> bool {
        self.open.get(path).is_some_and(|document| {
            let saved = std::fs::read_to_string(self.root.join(path)).ok();
            saved.as_deref() != Some(document.text.as_str())
        })
    }

    /// The path, line and column of `params`, as the engine counts them.
    pub(super) fn place(&self, params: &TextDocumentPositionParams) -> Result<(String, u32, u32)> {
        let path = self.path(&params.text_document.uri)?;
        let bytes = self.bytes(&path).with_context(|| format!("cannot read `{path}`"))?;
        let text = String::from_utf8(bytes).map(Text::new);
        let text = text.with_context(|| format!("`{path}` is not UTF-8; open it first"))?;
        let offset = text.offset(params.position, self.encoding);
        let (line, column) = text.line_and_column(offset).context("the file is too large")?;
        Ok((path, line, column))
    }

    pub(super) fn translator(&self) -> Translator<'_> {
        Translator::new(self, self.encoding)
    }
}

impl Files for Documents {
    fn bytes(&self, path: &str) -> std::io::Result<Vec<u8>> {
        match self.open.get(path) {
            Some(document) => Ok(document.text.as_str().into()),
            None => std::fs::read(self.root.join(path)),
        }
    }

    fn uri(&self, path: &str) -> Option<Uri> {
        let opened = self.open.get(path).map(|document| document.uri.clone());
        opened.or_else(|| uri::from_path(&self.editor_root.join(path)))
    }

    fn version(&self, path: &str) -> Option<i32> {
        self.open.get(path).map(|document| document.version)
    }
}
