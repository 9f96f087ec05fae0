//! `renym lsp` over its standard streams, and `--format workspace-edit`.

mod editor;
mod lifecycle;

use serde_json::{Value, json};

use crate::harness::{BLOCKED, MIXED, Project, RENAME, UNSURE, assert_contains, list};
use editor::{Editor, capable};

const EMOJI: &str = "from shop.cart import add\r\n\r\nprint('🐍é', add(1), '🐍', add(2))\r\n";

#[track_caller]
fn message(error: Result<Value, Value>) -> String {
    error.unwrap_err()["message"].as_str().unwrap().to_owned()
}

#[test]
fn positions_are_right_after_emoji_and_crlf_in_either_encoding() {
    for (encoding, character) in [("utf-16", 13), ("utf-8", 16)] {
        let marked = format!("\u{feff}{EMOJI}");
        let project = Project::shop().with("emoji.py", EMOJI).with("marked.py", &marked);
        let mut capabilities = capable();
        capabilities["general"] = json!({ "positionEncodings": ["utf-32", encoding] });
        let mut editor = Editor::start(&project, capabilities);

        let prepared =
            editor.request("textDocument/prepareRename", editor.at("emoji.py", "add(1)"));
        let [start, end] =
            [character, character + 3].map(|it| json!({ "line": 2, "character": it }));
        assert_eq!(
            prepared,
            Ok(json!({ "range": { "start": start, "end": end }, "placeholder": "add" }))
        );

        let edit = editor.rename("emoji.py", "add(2)", "insert").unwrap();
        editor.apply(&edit);
        assert_eq!(project.read("emoji.py"), EMOJI.replace("add", "insert"));
        assert_eq!(project.read("marked.py"), marked.replace("add", "insert"));
        assert_contains(&project.read("shop/cart.py"), "def insert(item)");
    }
}

#[test]
fn unsaved_buffers_count_until_they_are_closed() {
    let project = Project::shop();
    let mut editor = Editor::start(&project, capable());
    editor.open("main.py", 7, EMOJI);
    editor.retype("main.py", "add(2)", "add(add(3))");
    editor.open("never_saved.py", 1, "import shop.cart\nshop.cart.add(4)\n");
    let uses = |editor: &mut Editor, declaration: bool| {
        let mut params = editor.at("shop/cart.py", "add");
        params["context"] = json!({ "includeDeclaration": declaration });
        editor.request("textDocument/references", params).unwrap().as_array().unwrap().len()
    };
    assert_eq!([uses(&mut editor, true), uses(&mut editor, false)], [6, 5]);
    let edit = editor.rename("main.py", "add(3)", "put").unwrap();

    for path in ["main.py", "never_saved.py"] {
        editor.notify(
            "textDocument/didClose",
            json!({ "textDocument": { "uri": editor.uri(path) } }),
        );
    }
    assert_eq!(uses(&mut editor, true), 3);

    editor.apply(&edit);
    assert_contains(&editor.text("main.py"), "put(1), '🐍', put(put(3)))\r\n");
    assert_contains(&editor.text("never_saved.py"), "shop.cart.put(4)");
    assert_contains(&project.read("main.py"), "add(1)");
}

#[test]
fn a_buffer_is_already_decoded_whatever_its_coding_comment_says() {
    let text = "# coding: latin-1\nfrom shop.cart import add\nprint('éééééé', add(1))\n";
    let bytes: Vec<u8> = text.chars().map(|it| it as u8).collect();
    let project = Project::shop().with("legacy.py", bytes);
    let mut editor = Editor::start(&project, capable());
    let edit = editor.rename("main.py", "add(1)", "put").unwrap();
    let closed = &list(&edit, "documentChanges")[0]["edits"][1]["range"];
    assert_eq!(closed["start"], json!({ "line": 2, "character": 16 }));

    editor.open("legacy.py", 1, text);
    let edit = editor.rename("legacy.py", "add(1)", "put").unwrap();
    editor.apply(&edit);
    assert_eq!(editor.text("legacy.py"), text.replace("add", "put"));
}

#[test]
fn a_change_on_disk_counts_in_the_next_answer() {
    let project = Project::shop();
    let mut editor = Editor::start(&project, capable());
    editor.rename("main.py", "add(1)", "put").unwrap();
    project.write("late.py", "from shop.cart import add\n");
    let edit = editor.rename("main.py", "add(1)", "put").unwrap();
    editor.apply(&edit);
    assert_eq!(project.read("late.py"), "from shop.cart import put\n");
}

#[test]
fn renaming_a_module_moves_its_file_and_edits_its_imports_once() {
    let project = Project::shop();
    let mut editor = Editor::start(&project, capable());
    let edit = editor.rename("main.py", "util", "tools").unwrap();
    // The user may turn that edit down, and then move the file by hand.
    assert!(editor.will_move("shop/util.py", "shop/tools.py").unwrap().is_object());
    assert_eq!(editor.rename("main.py", "util", "tools").unwrap(), edit);

    let [imports, file] = list(&edit, "documentChanges") else { panic!("{edit}") };
    project.apply_change(imports, false);
    assert_eq!(editor.will_move("shop/util.py", "shop/tools.py"), Ok(Value::Null));
    project.apply_change(file, false);
    assert!(project.has("shop/tools.py") && !project.has("shop/util.py"));
    assert_contains(&project.read("main.py"), "from shop.tools import tidy");
}

#[test]
fn moving_a_folder_edits_the_imports_and_leaves_the_move_to_the_editor() {
    let project = Project::shop().with("apps/__init__.py", "").with("assets/logo.txt", "");
    let mut editor = Editor::start(&project, capable());
    assert_eq!(editor.will_move("assets", "images"), Ok(Value::Null));
    assert_contains(&message(editor.will_move("shop", "my-shop")), "my-shop");

    let edit = editor.will_move("shop", "apps/store").unwrap();
    editor.apply(&edit);
    assert_contains(
        &project.read("main.py"),
        "from apps.store.cart import add\nfrom apps.store.util",
    );
    assert!(project.has("shop/cart.py"));
}

#[test]
fn a_stub_follows_the_module_that_the_editor_moves() {
    let project = Project::shop().with("shop/util.pyi", "def tidy(text: str) -> str: ...\n");
    let mut editor = Editor::start(&project, capable());
    let edit = editor.will_move("shop/util.py", "shop/tools.py").unwrap();
    editor.apply(&edit);
    assert!(project.has("shop/tools.pyi") && project.has("shop/util.py"));
}

#[test]
fn a_plain_client_gets_plain_edits_and_never_half_a_move() {
    let project = Project::shop();
    let mut editor = Editor::start(&project, json!({}));
    let edit = editor.rename("main.py", "add(1)", "put").unwrap();
    assert_eq!(list(&edit["changes"], &editor.uri("main.py")).len(), 2);
    assert_contains(&message(editor.rename("main.py", "util", "tools")), "moves files");
}

#[test]
fn a_refusal_is_an_error_with_the_same_message() {
    let project = Project::shop();
    let mut editor = Editor::start(&project, capable());
    let expected = project.refuses("rename shop.cart.add Cart", "collision");
    assert_eq!(message(editor.rename("shop/cart.py", "add", "Cart")), expected);
    let builtin = editor.request("textDocument/prepareRename", editor.at("main.py", "print"));
    assert_contains(&message(builtin), "print");
    let keyword = editor.request("textDocument/prepareRename", editor.at("main.py", "from"));
    assert_eq!(keyword, Ok(Value::Null));
}

#[test]
fn a_blocked_rename_is_an_error_with_diagnostics() {
    let project = Project::shop().with("show.py", UNSURE);
    let mut editor = Editor::start(&project, capable());
    editor.open("show.py", 1, UNSURE);
    assert_contains(&message(editor.rename("shop/cart.py", "total", "subtotal")), "show.py:2:18");
    let found = editor.diagnostics("show.py");
    assert_eq!(found[0]["code"], "unresolved");
    assert_eq!(found[0]["range"]["start"], json!({ "line": 1, "character": 17 }));

    editor.retype(
        "show.py",
        "def show(thing)",
        "from shop.cart import Cart\ndef show(thing: Cart)",
    );
    assert!(editor.diagnostics("show.py").is_empty());
    let edit = editor.rename("shop/cart.py", "total", "subtotal").unwrap();
    editor.apply(&edit);
    assert_contains(&editor.text("show.py"), "thing.subtotal()");
}

#[test]
fn a_client_with_annotations_confirms_the_unsure_sites() {
    let project = Project::shop().with("show.py", UNSURE);
    let mut capabilities = capable();
    capabilities["workspace"]["workspaceEdit"]["changeAnnotationSupport"] = json!({});
    let mut unpromising = Editor::start(&project, capabilities.clone());
    assert_contains(&message(unpromising.rename("shop/cart.py", "total", "sum")), "show.py:2:18");

    capabilities["textDocument"] = json!({ "rename": { "honorsChangeAnnotations": true } });
    let mut editor = Editor::start(&project, capabilities);
    let edit = editor.rename("shop/cart.py", "total", "subtotal").unwrap();
    let [proved, unsure] = list(&edit, "documentChanges") else { panic!("{edit}") };
    assert_eq!(proved["edits"][0].get("annotationId"), None);
    assert_eq!(unsure["edits"][0]["newText"], "subtotal");
    let annotation = unsure["edits"][0]["annotationId"].as_str().unwrap();
    assert_eq!(edit["changeAnnotations"][annotation]["needsConfirmation"], true);

    project.write("broken.py", "def total(:\n");
    assert_contains(&message(editor.rename("shop/cart.py", "total", "subtotal")), "broken.py");
}

#[test]
fn a_stale_use_is_a_diagnostic_with_a_quick_fix() {
    let project = Project::shop();
    project.renym(&format!("{RENAME} --save --apply"), 0);
    let mut editor = Editor::start(&project, capable());
    project.write("old.py", "from shop.cart import add\n\nadd(1)\n");
    let found = editor.diagnostics("old.py");
    assert_eq!(found.len(), 2);
    assert_eq!(found[1]["message"], "`add` was renamed to `put`");

    let document = json!({ "uri": editor.uri("old.py") });
    let params = json!({ "textDocument": document, "range": found[1]["range"], "context": { "diagnostics": [] } });
    let actions = editor.request("textDocument/codeAction", params).unwrap();
    editor.apply(&actions[0]["edit"]);
    assert_eq!(project.read("old.py"), "from shop.cart import put\n\nput(1)\n");
    while !editor.diagnostics("old.py").is_empty() {}
}

#[test]
fn a_printed_workspace_edit_does_what_apply_does() {
    for line in
        [MIXED, "rename shop.cart invoice shop.invoice cart", "rename shop store shop.util tools"]
    {
        let [printed, applied] = [(); 2].map(|()| Project::shop().with("emoji.py", EMOJI));
        let edit = printed.renym(&format!("{line} --format workspace-edit"), 0).json();
        list(&edit, "documentChanges").iter().for_each(|it| printed.apply_change(it, false));
        applied.renym(&format!("{line} --apply"), 0);
        assert_eq!(printed.tree(), applied.tree(), "{line}");
    }
}

#[test]
fn a_printed_workspace_edit_is_never_silently_partial() {
    let project = Project::shop().with("show.py", UNSURE);
    let blocked = project.renym(&format!("{BLOCKED} --format workspace-edit"), 1);
    assert_contains(&blocked.text(), "\"needsConfirmation\":true");
    let refused = project.renym("rename shop.cart.add Cart --format workspace-edit", 3);
    assert_eq!(refused.text(), "");
    assert_contains(&refused.stderr, "collision");
}
