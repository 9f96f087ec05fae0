//! A plan as an LSP `WorkspaceEdit`, for `--format workspace-edit` and for `renym lsp`.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use lsp_types::{
    AnnotatedTextEdit, ChangeAnnotation, CreateFile, DeleteFile, DocumentChangeOperation,
    DocumentChanges, OneOf, OptionalVersionedTextDocumentIdentifier, Position, Range, RenameFile,
    ResourceOp, TextDocumentEdit, TextEdit, Uri, WorkspaceEdit,
};
use renym_engine::{Location, Move, Plan};
use renym_lsp::{Encoding, Text, uri};

use super::Patch;

/// The files of a plan, as whoever receives the edit knows them. Paths are relative to the root.
pub(crate) trait Files {
    /// The bytes that were planned against.
    fn bytes(&self, path: &str) -> std::io::Result<Vec<u8>>;
    fn uri(&self, path: &str) -> Option<Uri>;
    /// `None` unless the file is open in an editor.
    fn version(&self, path: &str) -> Option<i32>;
}

pub(super) fn render(root: &Path, plan: &Plan, patch: &Patch) -> Result<Vec<u8>> {
    struct OnDisk<'a>(&'a Path, &'a Patch);
    impl Files for OnDisk<'_> {
        fn bytes(&self, path: &str) -> std::io::Result<Vec<u8>> {
            // After `--apply`, only the patch still has an edited file's old bytes.
            match self.1.before(path).filter(|bytes| !bytes.is_empty()) {
                Some(bytes) => Ok(bytes.to_vec()),
                None => std::fs::read(self.0.join(path)),
            }
        }
        fn uri(&self, path: &str) -> Option<Uri> {
            uri::from_path(&self.0.join(path))
        }
        fn version(&self, _: &str) -> Option<i32> {
            None
        }
    }
    let edit = Translator::new(&OnDisk(root, patch), Encoding::Utf16).workspace_edit(plan)?;
    let mut document = serde_json::to_value(edit)?;
    // The annotations are in a hash map, whose order must not show.
    document.sort_all_objects();
    Ok(format!("{document}\n").into_bytes())
}

/// Turns the engine's locations into the protocol's. It reads each file once.
pub(crate) struct Translator<'a> {
    files: &'a dyn Files,
    encoding: Encoding,
    /// A file's text, or its bytes if they are not UTF-8.
    read: HashMap<Arc<str>, Result<Text, Vec<u8>>>,
}

impl<'a> Translator<'a> {
    pub(crate) fn new(files: &'a dyn Files, encoding: Encoding) -> Self {
        Self { files, encoding, read: HashMap::new() }
    }

    /// The edits and then the moves of `plan`. Each blocking site is an edit that needs
    /// confirmation, and it is an error if one has no edit, so the result is never silently
    /// partial.
    pub(crate) fn workspace_edit(&mut self, plan: &Plan) -> Result<WorkspaceEdit> {
        if let Some(refusal) = &plan.refusal {
            bail!("{refusal}");
        }
        if let Some(link) = plan.links.first() {
            bail!(
                "the symbolic link `{}` needs a new target, which an editor cannot give it; use --apply",
                link.path
            );
        }
        let mut by_file: BTreeMap<&str, Vec<_>> = BTreeMap::new();
        for edit in &plan.edits {
            let text_edit = TextEdit::new(self.range(&edit.at)?, edit.new.to_string());
            by_file.entry(&edit.at.path).or_default().push(OneOf::Left(text_edit));
        }
        let mut annotations = HashMap::new();
        // A withheld file gets no edit at all.
        for item in plan.blocking().filter(|_| plan.withheld.is_empty()) {
            let remedy = item.remedy.as_deref();
            let Some((group, new)) =
                remedy.and_then(|it| Some((&it.group, it.replacement.clone()?)))
            else {
                bail!("{} blocks the rename, and no edit can settle it: {}", item.at, item.detail);
            };
            annotations.entry(group.clone()).or_insert_with(|| ChangeAnnotation {
                label: group.clone(),
                needs_confirmation: Some(true),
                description: Some(item.detail.clone()),
            });
            let text_edit = TextEdit::new(self.range(&item.at)?, new);
            let annotated = AnnotatedTextEdit { text_edit, annotation_id: group.clone() };
            by_file.entry(&item.at.path).or_default().push(OneOf::Right(annotated));
        }

        let mut operations = Vec::new();
        for (path, edits) in by_file {
            let (uri, version) = (self.uri(path)?, self.files.version(path));
            let text_document = OptionalVersionedTextDocumentIdentifier { uri, version };
            operations
                .push(DocumentChangeOperation::Edit(TextDocumentEdit { text_document, edits }));
        }
        for path in &plan.deletes {
            let delete = DeleteFile { uri: self.uri(path)?, options: None };
            operations.push(DocumentChangeOperation::Op(ResourceOp::Delete(delete)));
        }
        for (from, to) in in_sequence(&plan.moves) {
            let (old_uri, new_uri) = (self.uri(&from)?, self.uri(&to)?);
            let rename = RenameFile { old_uri, new_uri, options: None, annotation_id: None };
            operations.push(DocumentChangeOperation::Op(ResourceOp::Rename(rename)));
        }
        for it in &plan.creates {
            let uri = self.uri(&it.path)?;
            let create = CreateFile { uri: uri.clone(), options: None, annotation_id: None };
            let text_document = OptionalVersionedTextDocumentIdentifier { uri, version: None };
            let edits = vec![OneOf::Left(TextEdit::new(Range::default(), it.text.clone()))];
            operations.push(DocumentChangeOperation::Op(ResourceOp::Create(create)));
            operations
                .push(DocumentChangeOperation::Edit(TextDocumentEdit { text_document, edits }));
        }
        Ok(WorkspaceEdit {
            changes: None,
            document_changes: Some(DocumentChanges::Operations(operations)),
            change_annotations: (!annotations.is_empty()).then_some(annotations),
        })
    }

    pub(crate) fn location(&mut self, at: &Location) -> Result<lsp_types::Location> {
        Ok(lsp_types::Location::new(self.uri(&at.path)?, self.range(at)?))
    }

    pub(crate) fn range(&mut self, at: &Location) -> Result<Range> {
        let path = &at.path;
        if !self.read.contains_key(path) {
            let bytes = self.files.bytes(path).with_context(|| format!("cannot read `{path}`"))?;
            let text = String::from_utf8(bytes).map(Text::new).map_err(|it| it.into_bytes());
            self.read.insert(path.clone(), text);
        }
        match &self.read[path] {
            Ok(text) => {
                let position = |offset| text.position(offset as usize, self.encoding);
                let (start, end) = position(at.start)
                    .zip(position(at.end))
                    .with_context(|| format!("`{path}` changed after the plan was made"))?;
                Ok(Range::new(start, end))
            }
            Err(bytes) => undecoded_range(bytes, at, self.encoding),
        }
    }

    fn uri(&self, path: &str) -> Result<Uri> {
        self.files.uri(path).with_context(|| format!("`{path}` has no URI"))
    }
}

/// In a legacy encoding the engine's column stands in for the decoded text: there, a character is
/// one UTF-16 unit. It says nothing of the width in UTF-8.
fn undecoded_range(bytes: &[u8], at: &Location, encoding: Encoding) -> Result<Range> {
    let is_plain = |byte: &u8| byte.is_ascii() && !b"\0\r\n".contains(byte);
    let site = bytes.get(at.start as usize..at.end as usize);
    let before = bytes.iter().take(at.start as usize).rev().take_while(|it| !b"\r\n".contains(it));
    ensure!(
        site.is_some_and(|site| site.iter().all(is_plain))
            && (encoding == Encoding::Utf16 || before.into_iter().all(is_plain)),
        "{at} cannot be given as an editor's position, because the file is not UTF-8; \
         use `renym rename --apply`"
    );
    let start = Position::new(at.line.saturating_sub(1), at.column.saturating_sub(1));
    Ok(Range::new(start, Position::new(start.line, start.character + (at.end - at.start) as u32)))
}

/// A plan's moves are simultaneous, and an editor makes them one by one. Moves that touch each
/// other, such as a swap, therefore go by way of spare names in the root.
fn in_sequence(moves: &[Move]) -> Vec<(String, String)> {
    let paths: Vec<&Path> = moves.iter().flat_map(|it| [&it.from, &it.to]).map(Path::new).collect();
    let is_tangled = |path: &&Path| paths.iter().filter(|it| it.starts_with(path)).count() > 1;
    if !paths.iter().any(is_tangled) {
        return moves.iter().map(|it| (it.from.clone(), it.to.clone())).collect();
    }
    let spare = |index| format!(".renym-move-{index}");
    let numbered = || moves.iter().enumerate();
    let mut out: Vec<_> = numbered().map(|(index, it)| (it.from.clone(), spare(index))).collect();
    let mut back: Vec<_> = numbered().map(|(index, it)| (spare(index), it.to.clone())).collect();
    // What lies inside a folder leaves before the folder does, and arrives after it.
    out.sort_by(|a, b| b.0.cmp(&a.0));
    back.sort_by(|a, b| a.1.cmp(&b.1));
    out.into_iter().chain(back).collect()
}
