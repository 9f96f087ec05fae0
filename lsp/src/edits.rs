//! A server's `WorkspaceEdit`, in one shape.

use std::collections::BTreeMap;
use std::path::PathBuf;

use lsp_types::{
    DocumentChangeOperation, DocumentChanges, OneOf, ResourceOp, TextEdit, Uri, WorkspaceEdit,
};

use crate::{Error, uri};

/// Text edits, and then moves. Paths are absolute, and are those before any move.
#[derive(Debug, Default)]
pub struct Edits {
    /// The edits of each file that has any.
    pub files: BTreeMap<PathBuf, Vec<TextEdit>>,
    /// Each move's source and destination, in order.
    pub moves: Vec<(PathBuf, PathBuf)>,
}

impl Edits {
    /// How many text edits there are.
    pub fn count(&self) -> usize {
        self.files.values().map(Vec::len).sum()
    }

    fn add(&mut self, uri: &Uri, edits: Vec<TextEdit>) -> Result<(), Error> {
        let mut path = path(uri)?;
        for (from, to) in self.moves.iter().rev() {
            if let Ok(rest) = path.strip_prefix(to) {
                path = from.components().chain(rest.components()).collect();
            }
        }
        if !edits.is_empty() {
            self.files.entry(path).or_default().extend(edits);
        }
        Ok(())
    }
}

impl TryFrom<WorkspaceEdit> for Edits {
    type Error = Error;

    fn try_from(edit: WorkspaceEdit) -> Result<Self, Error> {
        let mut all = Self::default();
        let operations = match edit.document_changes {
            Some(DocumentChanges::Operations(operations)) => operations,
            Some(DocumentChanges::Edits(edits)) => {
                edits.into_iter().map(DocumentChangeOperation::Edit).collect()
            }
            None => {
                for (uri, edits) in edit.changes.into_iter().flatten() {
                    all.add(&uri, edits)?;
                }
                Vec::new()
            }
        };
        for operation in operations {
            match operation {
                DocumentChangeOperation::Edit(document) => {
                    let edits = document.edits.into_iter().map(|edit| match edit {
                        OneOf::Left(plain) => plain,
                        OneOf::Right(annotated) => annotated.text_edit,
                    });
                    all.add(&document.text_document.uri, edits.collect())?;
                }
                DocumentChangeOperation::Op(ResourceOp::Rename(it)) => {
                    all.moves.push((path(&it.old_uri)?, path(&it.new_uri)?));
                }
                DocumentChangeOperation::Op(_) => {
                    return Err(Error::Protocol("its rename creates or deletes a file".to_owned()));
                }
            }
        }
        Ok(all)
    }
}

fn path(uri: &Uri) -> Result<PathBuf, Error> {
    uri::to_path(uri).ok_or_else(|| Error::Protocol(format!("`{}` is not a file", uri.as_str())))
}
