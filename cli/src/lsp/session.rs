//! The state of a running server, and which handler gets which message.

use anyhow::{Context as _, Result, ensure};
use lsp_server::{ErrorCode, Notification, RequestId};
use lsp_types::notification::{
    DidChangeTextDocument, DidCloseTextDocument, DidOpenTextDocument, DidSaveTextDocument,
    Initialized, Notification as _,
};
use lsp_types::request::{
    CodeActionRequest, PrepareRenameRequest, References, Rename, Request as _, WillRenameFiles,
};
use lsp_types::{DidCloseTextDocumentParams, DidOpenTextDocumentParams, MessageType, Uri};
use renym_engine::watch::{Detection, Watcher};
use renym_lsp::uri;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::capabilities::Client;
use super::context::{Context, OfferedMoves};
use super::diagnostics::Diagnostics;
use super::documents::Documents;
use super::transport::{self, Progress, Transport};
use super::{fault, requests, stale_uses};
use crate::app::project::{self, Project};
use crate::args::{Decisions, Global, Lsp};
use crate::terminal;

pub(super) struct Session<'a> {
    pub client: Client,
    pub diagnostics_are_outdated: bool,
    args: &'a Lsp,
    global: Global,
    transport: &'a Transport,
    /// Opened at the first need, so that `initialize` is answered at once.
    watcher: Option<Watcher>,
    documents: Documents,
    diagnostics: Diagnostics,
    offered: OfferedMoves,
    progress_count: u64,
    /// The last background failure, which is shown only once.
    complaint: Option<String>,
}

impl<'a> Session<'a> {
    pub(super) fn new(
        params: Value,
        args: &'a Lsp,
        global: &Global,
        transport: &'a Transport,
    ) -> Result<Self> {
        let folder = [&params["workspaceFolders"][0]["uri"], &params["rootUri"]]
            .into_iter()
            .find_map(|it| uri::to_path(&it.as_str()?.parse::<Uri>().ok()?));
        let root = match folder.as_ref().filter(|_| global.project.is_none()) {
            Some(folder) => project::root_around(
                &folder
                    .canonicalize()
                    .with_context(|| format!("cannot open `{}`", folder.display()))?,
            ),
            None => project::root(global)?,
        };
        let client = Client::new(&params["capabilities"]);
        Ok(Self {
            client,
            diagnostics_are_outdated: false,
            args,
            global: Global { project: Some(root.clone()), ..global.clone() },
            transport,
            watcher: None,
            documents: Documents::new(root, folder.as_deref(), client.encoding),
            diagnostics: Diagnostics::default(),
            offered: OfferedMoves::default(),
            progress_count: 0,
            complaint: None,
        })
    }

    pub(super) fn answer(&mut self, request: lsp_server::Request) -> Result<Value> {
        match request.method.as_str() {
            PrepareRenameRequest::METHOD => self.handle(request, None, requests::prepare_rename),
            Rename::METHOD => self.handle(request, Some("Planning the rename"), requests::rename),
            References::METHOD => self.handle(request, Some("Finding uses"), requests::references),
            WillRenameFiles::METHOD => {
                let result = self.handle(request, Some("Planning the move"), requests::will_move);
                // Editors tend to swallow this error and move the file regardless.
                result.inspect_err(|error| {
                    transport::show(MessageType::ERROR, &format!("no import was edited: {error:#}"))
                })
            }
            CodeActionRequest::METHOD => self.handle(request, None, stale_uses::quick_fixes),
            method => Err(fault(ErrorCode::MethodNotFound, format!("renym has no `{method}`"))),
        }
    }

    pub(super) fn take_in(&mut self, Notification { method, params }: Notification) {
        let documents = &mut self.documents;
        let changed = match method.as_str() {
            DidOpenTextDocument::METHOD => {
                parse(params).map(|it: DidOpenTextDocumentParams| documents.open(it.text_document))
            }
            DidChangeTextDocument::METHOD => parse(params).map(|it| {
                if let Some(path) = documents.change(it) {
                    self.diagnostics.forget_blocking_in(&path);
                }
            }),
            DidCloseTextDocument::METHOD => parse(params)
                .map(|it: DidCloseTextDocumentParams| documents.close(&it.text_document.uri)),
            Initialized::METHOD | DidSaveTextDocument::METHOD => Ok(()),
            _ => return,
        };
        match changed {
            Ok(()) => self.diagnostics_are_outdated = true,
            Err(error) => terminal::error(&format!("`{method}` is malformed: {error}")),
        }
    }

    pub(super) fn refresh_diagnostics(&mut self) {
        let complaint = match self.with_context(None, stale_uses::find) {
            Err(error) if transport::is_cancellation(&error) => return,
            result => result.err().map(|error| format!("{error:#}")),
        };
        if let Some(message) = complaint.as_ref().filter(|_| complaint != self.complaint) {
            transport::show(MessageType::WARNING, message);
        }
        self.complaint = complaint;
        self.diagnostics_are_outdated = false;
        self.diagnostics.publish(&self.documents);
        self.watcher.iter_mut().for_each(Watcher::trim);
    }

    /// With a `title`, the editor shows that the request is being worked on.
    fn handle<P: DeserializeOwned, R: Serialize>(
        &mut self,
        request: lsp_server::Request,
        title: Option<&str>,
        handler: fn(&mut Context, P) -> Result<R>,
    ) -> Result<Value> {
        let token = request.params.get("workDoneToken").filter(|it| !it.is_null()).cloned();
        let params = parse(request.params)?;
        let _progress = title.and_then(|title| match token {
            Some(token) => Some(Progress::begin(token, title)),
            None => self.progress(title),
        });
        let result = self.with_context(Some(&request.id), |context| handler(context, params));
        self.diagnostics.publish(&self.documents);
        Ok(serde_json::to_value(result?)?)
    }

    fn with_context<T>(
        &mut self,
        request: Option<&RequestId>,
        work: impl FnOnce(&mut Context) -> Result<T>,
    ) -> Result<T> {
        let project = Project::load(&self.global, None)?;
        if let Some(manifest) = project.manifest.as_ref().filter(|_| request.is_some()) {
            // Its entries are kept out of plans by their offsets on disk.
            let name = &manifest.name;
            ensure!(
                !self.documents.is_unsaved(name),
                "`{name}` has unsaved changes; save it first"
            );
        }
        let watcher = match self.watcher.take() {
            Some(watcher) => watcher,
            None => {
                let _progress = self.progress("Reading the project");
                let detection = if self.args.poll { Detection::Polling } else { Detection::Events };
                Watcher::open(&project.options, detection, self.transport.waker())?
            }
        };
        let watcher = self.watcher.insert(watcher);
        watcher.sync(&project.options)?;
        self.documents.lay_over(watcher);

        let rules = project.request(&self.args.rules, &Decisions(Vec::new()))?;
        let entries = project.entries().to_vec();
        let mut context = Context {
            client: self.client,
            workspace: watcher.workspace(),
            documents: &self.documents,
            diagnostics: &mut self.diagnostics,
            offered: &mut self.offered,
            planner: project.planner(),
            rules,
            entries,
        };
        self.transport.cancellable(request, watcher.workspace().canceller(), || work(&mut context))
    }

    fn progress(&mut self, title: &str) -> Option<Progress> {
        self.progress_count += 1;
        let name = format!("renym/{}", self.progress_count);
        self.client.shows_progress.then(|| Progress::create(name, title))
    }
}

fn parse<P: DeserializeOwned>(params: Value) -> Result<P> {
    serde_json::from_value(params).map_err(|error| fault(ErrorCode::InvalidParams, error))
}
