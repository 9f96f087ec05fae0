//! An editor's side of the protocol. It shares no position arithmetic with the server.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use serde_json::{Value, json};
use url::Url;

use crate::harness::{Project, list, number};

pub(super) struct Editor<'a> {
    project: &'a Project,
    server: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    last_id: u64,
    utf8: bool,
    /// The version and text of each open file.
    pub buffers: BTreeMap<String, (u64, String)>,
    /// Every message so far that was not an awaited response.
    pub heard: Vec<Value>,
}

/// What a client that can version edits and move files announces.
pub(super) fn capable() -> Value {
    let edit = json!({ "documentChanges": true, "resourceOperations": ["rename"] });
    json!({ "workspace": { "workspaceEdit": edit } })
}

impl<'a> Editor<'a> {
    pub(super) fn spawn(project: &'a Project) -> Self {
        let mut command = project.program(crate::harness::binary());
        // The root must come from `initialize`, and not from the current folder.
        command.arg("lsp").current_dir(&project.outside);
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (input, output) = (server.stdin.take().unwrap(), server.stdout.take().unwrap());
        let (output, buffers, heard) = (BufReader::new(output), BTreeMap::new(), Vec::new());
        Self { project, server, input, output, last_id: 0, utf8: false, buffers, heard }
    }

    pub(super) fn start(project: &'a Project, capabilities: Value) -> Self {
        let mut editor = Self::spawn(project);
        let hello = json!({ "rootUri": editor.uri(""), "capabilities": capabilities });
        let greeting = editor.request("initialize", hello).unwrap();
        editor.utf8 = greeting["capabilities"]["positionEncoding"] == "utf-8";
        editor.notify("initialized", json!({}));
        editor
    }

    pub(super) fn uri(&self, path: &str) -> String {
        Url::from_file_path(self.project.root.join(path)).unwrap().into()
    }

    pub(super) fn write(&mut self, bytes: &[u8]) {
        self.input.write_all(bytes).unwrap();
    }

    pub(super) fn send(&mut self, body: impl ToString) {
        let body = body.to_string();
        self.write(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes());
    }

    pub(super) fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({ "jsonrpc": "2.0", "method": method, "params": params }));
    }

    /// Sends a request without waiting, and gives its id.
    pub(super) fn ask(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        self.send(
            json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params }),
        );
        self.last_id.into()
    }

    pub(super) fn response(&mut self, id: Value) -> Result<Value, Value> {
        let mut reply = self.until(|it| it.get("id") == Some(&id) && it.get("method").is_none());
        reply.get("error").cloned().map_or_else(|| Ok(reply["result"].take()), Err)
    }

    pub(super) fn request(&mut self, method: &str, params: Value) -> Result<Value, Value> {
        let id = self.ask(method, params);
        self.response(id)
    }

    /// Takes the first message that `wanted` accepts, whether it came earlier or is yet to come.
    pub(super) fn until(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(index) = self.heard.iter().position(&wanted) {
                return self.heard.remove(index);
            }
            let mut header = String::new();
            while !header.ends_with("\r\n\r\n") {
                assert_ne!(self.output.read_line(&mut header).unwrap(), 0, "the server ended");
            }
            let mut body = vec![0; header["Content-Length:".len()..].trim().parse().unwrap()];
            self.output.read_exact(&mut body).unwrap();
            self.heard.push(serde_json::from_slice(&body).unwrap());
        }
    }

    /// The next diagnostics that are published for `path`.
    pub(super) fn diagnostics(&mut self, path: &str) -> Vec<Value> {
        let uri = self.uri(path);
        list(&self.until(|it| it["params"]["uri"] == uri)["params"], "diagnostics").to_vec()
    }

    pub(super) fn open(&mut self, path: &str, version: u64, text: &str) {
        self.buffers.insert(path.to_owned(), (version, text.to_owned()));
        let item = json!({ "uri": self.uri(path), "languageId": "python", "version": version, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": item }));
    }

    /// Types `new` over the first `old` in an open file.
    pub(super) fn retype(&mut self, path: &str, old: &str, new: &str) {
        let (version, text) = self.buffers[path].clone();
        let start = text.find(old).unwrap();
        let range = json!({ "start": self.position(&text, start), "end": self.position(&text, start + old.len()) });
        self.buffers.insert(path.to_owned(), (version + 1, text.replacen(old, new, 1)));
        let document = json!({ "uri": self.uri(path), "version": version + 1 });
        let changes = json!([{ "range": range, "text": new }]);
        self.notify(
            "textDocument/didChange",
            json!({ "textDocument": document, "contentChanges": changes }),
        );
    }

    pub(super) fn text(&self, path: &str) -> String {
        self.buffers.get(path).map_or_else(|| self.project.read(path), |(_, text)| text.clone())
    }

    /// Parameters that point at the start of the first `needle` in `path`.
    pub(super) fn at(&self, path: &str, needle: &str) -> Value {
        let text = self.text(path);
        let position = self.position(&text, text.find(needle).unwrap());
        json!({ "textDocument": { "uri": self.uri(path) }, "position": position })
    }

    pub(super) fn rename(&mut self, path: &str, needle: &str, new: &str) -> Result<Value, Value> {
        let mut params = self.at(path, needle);
        params["newName"] = new.into();
        self.request("textDocument/rename", params)
    }

    pub(super) fn will_move(&mut self, from: &str, to: &str) -> Result<Value, Value> {
        let files = json!([{ "oldUri": self.uri(from), "newUri": self.uri(to) }]);
        self.request("workspace/willRenameFiles", json!({ "files": files }))
    }

    fn position(&self, text: &str, offset: usize) -> Value {
        let line = text[..offset].rsplit('\n').next().unwrap();
        let character = if self.utf8 { line.len() } else { line.encode_utf16().count() };
        json!({ "line": text[..offset].matches('\n').count(), "character": character })
    }

    /// Applies `edit` to the buffers and to the files that are not open, and checks its versions.
    pub(super) fn apply(&mut self, edit: &Value) {
        let changes = list(edit, "documentChanges");
        for change in changes {
            let path = self
                .project
                .path_of(change.get("oldUri").unwrap_or(&change["textDocument"]["uri"]));
            match self.buffers.get_mut(&path).filter(|_| change["kind"] != "rename") {
                Some((version, text)) => {
                    assert_eq!(change["textDocument"]["version"], *version);
                    *text = edited(text, list(change, "edits"), self.utf8);
                }
                None => self.project.apply_change(change, self.utf8),
            }
        }
    }

    pub(super) fn exit(mut self) -> Option<i32> {
        self.notify("exit", Value::Null);
        self.server.wait().unwrap().code()
    }
}

impl Drop for Editor<'_> {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

impl Project {
    fn path_of(&self, uri: &Value) -> String {
        let path = Url::parse(uri.as_str().unwrap()).unwrap().to_file_path().unwrap();
        let root = Url::from_file_path(&self.root).unwrap().to_file_path().unwrap();
        path.strip_prefix(root).unwrap().to_str().unwrap().replace('\\', "/")
    }

    /// Makes one of a `WorkspaceEdit`'s `documentChanges` on disk.
    pub(super) fn apply_change(&self, change: &Value, utf8: bool) {
        if change["kind"] == "rename" {
            let [from, to] =
                ["oldUri", "newUri"].map(|it| self.root.join(self.path_of(&change[it])));
            assert!(!to.exists(), "{change}");
            fs::rename(from, to).unwrap();
        } else {
            assert_eq!(change["textDocument"]["version"], Value::Null);
            let path = self.path_of(&change["textDocument"]["uri"]);
            self.write(&path, edited(&self.read(&path), list(change, "edits"), utf8));
        }
    }
}

fn edited(text: &str, edits: &[Value], utf8: bool) -> String {
    let mark = if text.starts_with('\u{feff}') { 3 } else { 0 };
    let offset = |position: &Value| {
        let lines = text[mark..].split_inclusive('\n').take(number(position, "line"));
        let start = mark + lines.map(str::len).sum::<usize>();
        let character = number(position, "character");
        let units: Vec<u16> = text[start..].encode_utf16().take(character).collect();
        start + if utf8 { character } else { String::from_utf16(&units).unwrap().len() }
    };
    let span = |edit: &Value| offset(&edit["range"]["start"])..offset(&edit["range"]["end"]);
    let mut edits: Vec<&Value> = edits.iter().collect();
    edits.sort_by_key(|edit| span(edit).start);
    let mut result = text.to_owned();
    for edit in edits.into_iter().rev() {
        result.replace_range(span(edit), edit["newText"].as_str().unwrap());
    }
    result
}
