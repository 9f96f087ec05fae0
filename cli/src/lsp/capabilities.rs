//! What the client can do, and what the server offers.

use anyhow::{Result, ensure};
use lsp_types::{
    DocumentChangeOperation, DocumentChanges, OneOf, PositionEncodingKind, WorkspaceEdit,
};
use renym_lsp::Encoding;
use serde_json::{Value, json};

#[derive(Clone, Copy)]
pub(super) struct Client {
    pub encoding: Encoding,
    pub shows_progress: bool,
    /// Whether it asks the user before it makes an edit that needs confirmation.
    pub confirms_edits: bool,
    prepares_renames: bool,
    versions_edits: bool,
    moves_files: bool,
}

impl Client {
    /// Reads only what matters here, so that an odd value elsewhere cannot fail the handshake.
    pub(super) fn new(capabilities: &Value) -> Self {
        let edit = &capabilities["workspace"]["workspaceEdit"];
        let encodings: Vec<PositionEncodingKind> =
            serde_json::from_value(capabilities["general"]["positionEncodings"].clone())
                .unwrap_or_default();
        let operations = edit["resourceOperations"].as_array();
        let moves_files = operations.is_some_and(|it| it.contains(&json!("rename")));
        // Resource operations exist only in `documentChanges`, so they imply it.
        let versions_edits = moves_files || edit["documentChanges"] == true;
        Self {
            encoding: Encoding::negotiate(&encodings),
            shows_progress: capabilities["window"]["workDoneProgress"] == true,
            confirms_edits: versions_edits
                && edit["changeAnnotationSupport"].is_object()
                && capabilities["textDocument"]["rename"]["honorsChangeAnnotations"] == true,
            prepares_renames: capabilities["textDocument"]["rename"]["prepareSupport"] == true,
            versions_edits,
            moves_files,
        }
    }

    /// The result of `initialize`.
    pub(super) fn greeting(self) -> Value {
        let filter =
            |glob, kind| json!({ "scheme": "file", "pattern": { "glob": glob, "matches": kind } });
        // The protocol allows the options only to a client that states `prepareSupport`.
        let rename = match self.prepares_renames {
            true => json!({ "prepareProvider": true, "workDoneProgress": true }),
            false => json!(true),
        };
        json!({
            "serverInfo": { "name": "renym", "version": env!("CARGO_PKG_VERSION") },
            "capabilities": {
                "positionEncoding": self.encoding.kind(),
                "textDocumentSync": {
                    "openClose": true,
                    "change": lsp_types::TextDocumentSyncKind::INCREMENTAL,
                    "save": true,
                },
                "renameProvider": rename,
                "referencesProvider": { "workDoneProgress": true },
                "codeActionProvider": { "codeActionKinds": ["quickfix"] },
                "workspace": { "fileOperations": { "willRename": {
                    "filters": [filter("**/*.{py,pyi}", "file"), filter("**", "folder")],
                } } },
            },
        })
    }

    /// `edit` in a form that this client applies in full, or else an error.
    pub(super) fn fit(self, edit: WorkspaceEdit) -> Result<WorkspaceEdit> {
        let Some(DocumentChanges::Operations(operations)) = &edit.document_changes else {
            return Ok(edit);
        };
        ensure!(
            self.moves_files
                || operations.iter().all(|it| matches!(it, DocumentChangeOperation::Edit(_))),
            "this rename moves files, which the editor cannot do; use `renym rename --apply`"
        );
        if self.versions_edits {
            return Ok(edit);
        }
        let changes = operations.iter().filter_map(|operation| {
            let DocumentChangeOperation::Edit(document) = operation else { return None };
            let edits = document.edits.iter().map(|edit| match edit {
                OneOf::Left(plain) => plain.clone(),
                OneOf::Right(annotated) => annotated.text_edit.clone(),
            });
            Some((document.text_document.uri.clone(), edits.collect()))
        });
        Ok(WorkspaceEdit::new(changes.collect()))
    }
}
