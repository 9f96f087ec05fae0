//! Asking a Python language server for renames.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use lsp_server::{ErrorCode, Message, Notification, Request, RequestId, Response};
use lsp_types::{Position, Uri, WorkspaceEdit};
use serde_json::{Value, json};

use crate::connection::Connection;
use crate::{Edits, Error, uri};

/// With these a server says that it was busy indexing, and that the request may be sent again.
const TRY_AGAIN: [ErrorCode; 3] =
    [ErrorCode::RequestCanceled, ErrorCode::ContentModified, ErrorCode::ServerCancelled];
const RETRY_PAUSE: Duration = Duration::from_millis(50);
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(1);

/// What a [`Client`] tells its server, and how long it waits.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The project's folder, absolute. The server runs there.
    pub root: PathBuf,
    /// The interpreter whose packages count.
    pub python: Option<PathBuf>,
    /// How long any one answer may take.
    pub timeout: Duration,
    /// Set it, from a signal handler for instance, to stop waiting.
    pub interrupt: Arc<AtomicBool>,
}

impl Settings {
    /// Settings with no interpreter and no interrupt.
    pub fn new(root: impl Into<PathBuf>, timeout: Duration) -> Self {
        Self { root: root.into(), python: None, timeout, interrupt: Arc::default() }
    }
}

/// A running server. Positions are in UTF-16. Dropping the client kills the server.
pub struct Client {
    connection: Connection,
    settings: Settings,
    last_id: i32,
    /// The tokens of the work that the server has begun and not ended.
    working: HashSet<String>,
    renames_files: bool,
}

impl Client {
    /// Starts `command` and completes the handshake.
    pub fn start(mut command: Command, settings: Settings) -> Result<Self, Error> {
        command.current_dir(&settings.root);
        let root = file_uri(&settings.root)?;
        let connection =
            Connection::open(&mut command, settings.interrupt.clone()).map_err(Error::Start)?;
        let mut client = Self {
            connection,
            settings,
            last_id: 0,
            working: HashSet::new(),
            renames_files: false,
        };
        let hello = json!({
            "processId": std::process::id(),
            "clientInfo": { "name": "renym" },
            "rootUri": root,
            "workspaceFolders": [{ "uri": root, "name": "project" }],
            "capabilities": {
                "workspace": {
                    "configuration": true,
                    "workspaceFolders": true,
                    "workspaceEdit": { "documentChanges": true, "resourceOperations": ["rename"] },
                    "fileOperations": { "willRename": true },
                },
                // A server that expects diagnostics to be pulled does not check files unasked.
                "textDocument": { "rename": {}, "diagnostic": { "dynamicRegistration": true } },
                "window": { "workDoneProgress": true },
            },
        });
        let answer = client.request("initialize", &hello)?;
        client.renames_files =
            answer["capabilities"]["workspace"]["fileOperations"]["willRename"].is_object();
        client.notify("initialized", json!({}));
        Ok(client)
    }

    /// The server's process, which on Unix leads a process group.
    pub fn process_id(&self) -> u32 {
        self.connection.process_id()
    }

    /// Opens a file, as version 1.
    pub fn open(&self, path: &Path, text: &str) -> Result<(), Error> {
        let document =
            json!({ "uri": file_uri(path)?, "languageId": "python", "version": 1, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": document }));
        Ok(())
    }

    /// Replaces the text of an open file.
    pub fn change(&self, path: &Path, version: i32, text: &str) -> Result<(), Error> {
        let document = json!({ "uri": file_uri(path)?, "version": version });
        let change = json!({ "textDocument": document, "contentChanges": [{ "text": text }] });
        self.notify("textDocument/didChange", change);
        Ok(())
    }

    /// The server's edits for a rename. They are empty if it finds nothing to rename there.
    pub fn rename(&mut self, path: &Path, at: Position, new_name: &str) -> Result<Edits, Error> {
        let document = json!({ "uri": file_uri(path)? });
        let params = json!({ "textDocument": document, "position": at, "newName": new_name });
        self.edits("textDocument/rename", &params)
    }

    /// The edits that go with moving a file. They are empty if the server does not offer any.
    pub fn will_move(&mut self, from: &Path, to: &Path) -> Result<Edits, Error> {
        if !self.renames_files {
            return Ok(Edits::default());
        }
        let files = json!([{ "oldUri": file_uri(from)?, "newUri": file_uri(to)? }]);
        self.edits("workspace/willRenameFiles", &json!({ "files": files }))
    }

    /// Waits until the server has reported no work under way, and been silent, for `quiet`.
    pub fn settle(&mut self, quiet: Duration) -> Result<(), Error> {
        let started = Instant::now();
        while started.elapsed() < self.settings.timeout {
            match self.connection.receive(Instant::now(), quiet)? {
                Some(message) => self.attend(message),
                None if self.working.is_empty() => return Ok(()),
                None => {}
            }
        }
        Err(Error::TimedOut(self.settings.timeout))
    }

    /// Waits until the server logs a message that has `phrase`.
    pub fn await_log(&mut self, phrase: &str) -> Result<(), Error> {
        let (started, timeout) = (Instant::now(), self.settings.timeout);
        loop {
            match self.connection.receive(started, timeout)?.ok_or(Error::TimedOut(timeout))? {
                Message::Notification(Notification { method, params })
                    if method == "window/logMessage"
                        && params["message"].as_str().is_some_and(|it| it.contains(phrase)) =>
                {
                    return Ok(());
                }
                other => self.attend(other),
            }
        }
    }

    /// Gives the server a moment to end by itself, and so to remove its temporary files.
    pub fn shut_down(mut self) {
        self.settings.timeout = SHUTDOWN_TIMEOUT;
        if self.request("shutdown", &Value::Null).is_ok() {
            self.notify("exit", Value::Null);
            let started = Instant::now();
            while let Ok(Some(_)) = self.connection.receive(started, SHUTDOWN_TIMEOUT) {}
        }
    }

    fn edits(&mut self, method: &str, params: &Value) -> Result<Edits, Error> {
        let edit: Option<WorkspaceEdit> = serde_json::from_value(self.request(method, params)?)
            .map_err(|error| Error::Protocol(error.to_string()))?;
        edit.unwrap_or_default().try_into()
    }

    fn notify(&self, method: &str, params: Value) {
        self.connection.send(Notification { method: method.to_owned(), params });
    }

    fn request(&mut self, method: &str, params: &Value) -> Result<Value, Error> {
        let (started, timeout) = (Instant::now(), self.settings.timeout);
        loop {
            self.last_id += 1;
            let id = RequestId::from(self.last_id);
            self.connection.send(Request::new(id.clone(), method.to_owned(), params));
            let result = loop {
                match self.connection.receive(started, timeout)? {
                    Some(Message::Response(it)) if it.id == id => break it.response_result,
                    Some(other) => self.attend(other),
                    None => return Err(Error::TimedOut(timeout)),
                }
            };
            match result {
                Err(error) if TRY_AGAIN.iter().any(|&code| code as i32 == error.code) => {
                    std::thread::sleep(RETRY_PAUSE);
                }
                result => return result.map_err(|error| Error::Declined(error.message)),
            }
        }
    }

    /// Deals with a message that is not the awaited answer.
    fn attend(&mut self, message: Message) {
        match message {
            Message::Request(Request { id, method, params }) => {
                let result = match method.as_str() {
                    "workspace/configuration" => {
                        let items = params["items"].as_array().into_iter().flatten();
                        items.map(|item| self.configuration(item["section"].as_str())).collect()
                    }
                    "workspace/applyEdit" => json!({ "applied": false }),
                    _ => Value::Null,
                };
                self.connection.send(Response::new_ok(id, result));
            }
            Message::Notification(Notification { method, params }) if method == "$/progress" => {
                let token = params["token"].to_string();
                match params["value"]["kind"] == "end" {
                    true => self.working.remove(&token),
                    false => self.working.insert(token),
                };
            }
            Message::Notification(_) | Message::Response(_) => {}
        }
    }

    fn configuration(&self, section: Option<&str>) -> Value {
        match (section, self.settings.python.as_deref().and_then(Path::to_str)) {
            (Some("python"), Some(python)) => json!({ "pythonPath": python }),
            _ => Value::Null,
        }
    }
}

fn file_uri(path: &Path) -> Result<Uri, Error> {
    uri::from_path(path).ok_or_else(|| Error::Protocol(format!("`{}` has no URI", path.display())))
}
