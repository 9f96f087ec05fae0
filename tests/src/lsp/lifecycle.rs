//! Starting, cancelling, progress, malformed input and stopping.

use serde_json::{Value, json};

use super::editor::{Editor, capable};
use crate::harness::{Project, assert_contains};

#[track_caller]
fn code(error: Result<Value, Value>) -> i64 {
    error.unwrap_err()["code"].as_i64().unwrap()
}

#[test]
fn the_exit_status_says_whether_shutdown_came_first() {
    let project = Project::shop();
    let mut editor = Editor::start(&project, capable());
    assert_eq!(editor.request("shutdown", Value::Null), Ok(Value::Null));
    assert_eq!(code(editor.rename("main.py", "add", "put")), -32600);
    assert_eq!(editor.exit(), Some(0));

    let mut editor = Editor::spawn(&project);
    assert_eq!(code(editor.rename("main.py", "add", "put")), -32002);
    assert_eq!(editor.exit(), Some(1));
}

#[test]
fn malformed_messages_do_not_end_the_server() {
    let project = Project::shop();
    let mut editor = Editor::start(&project, capable());
    editor.send("{ not json");
    assert_eq!(code(editor.response(Value::Null)), -32700);
    editor.send(json!({ "id": "odd", "method": 7 }));
    assert_eq!(code(editor.response("odd".into())), -32600);
    editor.write(b"\xff rubbish\r\nContent-Length: many\r\n\r\nno line break");
    editor.notify("textDocument/didChange", json!({ "textDocument": 1 }));
    assert_eq!(code(editor.request("textDocument/rename", json!([]))), -32602);
    assert_eq!(code(editor.request("textDocument/hover", json!({}))), -32601);

    let mut params = editor.at("main.py", "add");
    params["position"] = json!({ "line": u32::MAX, "character": u32::MAX });
    assert_eq!(editor.request("textDocument/prepareRename", params), Ok(Value::Null));
    assert!(editor.rename("main.py", "add", "put").is_ok());
}

#[test]
fn a_broken_manifest_is_reported_until_it_is_mended() {
    let project = Project::shop().with("renym.toml", "nonsense = 1\n");
    let mut editor = Editor::start(&project, capable());
    let shown = editor.until(|it| it["method"] == "window/showMessage");
    assert_contains(&shown.to_string(), "nonsense");
    assert_contains(&editor.rename("main.py", "add", "put").unwrap_err().to_string(), "nonsense");
    project.write("renym.toml", "");
    assert!(editor.rename("main.py", "add", "put").is_ok());
}

#[test]
fn a_cancelled_request_is_answered_as_such_and_the_next_one_runs() {
    let project = Project::shop();
    let mut editor = Editor::start(&project, capable());
    // Both messages are larger than a pipe. The answer to the first holds the server up until it
    // is read, and the second cannot be sent until the cancellation before it has been taken in.
    let large = "x".repeat(4 << 20);
    editor.ask(&large, json!({}));
    let mut params = editor.at("main.py", "add");
    params["newName"] = "put".into();
    let id = editor.ask("textDocument/rename", params);
    editor.notify("$/cancelRequest", json!({ "id": id }));
    editor.notify(&large, json!({}));
    assert_eq!(code(editor.response(id)), -32800);
    assert!(editor.rename("main.py", "add", "put").is_ok());
}

#[test]
fn progress_begins_and_ends() {
    let project = Project::shop();
    let mut editor = Editor::start(&project, json!({ "window": { "workDoneProgress": true } }));
    let mut params = editor.at("main.py", "add");
    (params["newName"], params["workDoneToken"]) = ("put".into(), "mine".into());
    editor.request("textDocument/rename", params).unwrap();
    let created = editor.until(|it| it["method"] == "window/workDoneProgress/create");
    for token in [&json!("mine"), &created["params"]["token"]] {
        let reports = editor.heard.iter().filter(|it| it["params"]["token"] == *token);
        let kinds: Vec<&Value> = reports.map(|it| &it["params"]["value"]["kind"]).collect();
        assert_eq!(kinds, ["begin", "end"]);
    }
}

#[test]
fn rename_options_go_only_to_a_client_that_prepares_renames() {
    let project = Project::shop();
    for prepares in [false, true] {
        let mut editor = Editor::spawn(&project);
        let capabilities = json!({ "textDocument": { "rename": { "prepareSupport": prepares } } });
        let hello = json!({ "rootUri": editor.uri(""), "capabilities": capabilities });
        let provider =
            &editor.request("initialize", hello).unwrap()["capabilities"]["renameProvider"];
        assert_eq!((provider.is_object(), provider == true), (prepares, !prepares));
    }
}
