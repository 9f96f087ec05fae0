//! `--format brief`, and `renym mcp` on the wire. `.ci/agent.py` drives it with the official client.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::harness::{BLOCKED, Project, UNSURE, assert_contains, list};

#[test]
fn a_brief_report_has_what_settles_a_block() {
    let project = Project::shop().with("report.py", UNSURE);
    let report = project.renym(&format!("{BLOCKED} --format brief"), 1).json();
    let group = &report["groups"]["first"][0];
    assert_eq!(group["examples"][0]["site"], "report.py:2:18");
    assert_eq!(report["files"]["first"], json!([{ "path": "shop/cart.py", "edits": 1 }]));
    let id = group["id"].as_str().unwrap();
    let report =
        project.renym(&format!("{BLOCKED} --accept {id} --apply --format brief"), 0).json();
    assert_eq!((&report["status"], &report["run"]), (&json!("applied"), &json!(1)));
}

#[test]
fn a_brief_report_is_small_whatever_the_plan() {
    let project = Project::shop();
    let folder = vec!["\u{1}é".repeat(60); 5].join("/");
    for number in 0..60 {
        let name = format!("thing_{number}_{}", "x".repeat(300));
        let code = format!(
            "from shop.cart import Cart\nCart().total()\ndef f({name}):\n    {name}.total()\n"
        );
        project.write(&format!("{folder}/m{number}.py"), code);
    }
    let refused: String = (0..200).map(|it| format!(" gone{it}{} x", "y".repeat(200))).collect();
    for (line, status, list, count) in [
        (BLOCKED.to_owned(), 1, "groups", 60),
        ("refs Cart.total".to_owned(), 1, "files", 61),
        (format!("rename{refused}"), 3, "refusals", 200),
    ] {
        let output = project.renym(&format!("{line} --format brief"), status);
        assert!(output.stdout.len() <= 4000, "{}", output.stdout.len());
        assert_eq!(output.json()[list]["count"], count);
    }
}

struct Agent {
    server: Child,
    replies: BufReader<ChildStdout>,
}

impl Agent {
    fn new(project: &Project) -> Self {
        let mut server =
            project.command("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut agent = Self { replies: BufReader::new(server.stdout.take().unwrap()), server };
        let client = json!({ "name": "tests", "version": "1" });
        agent.ask(
            "initialize",
            json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client }),
        );
        agent.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        agent
    }

    fn send(&mut self, message: Value) {
        writeln!(self.server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }));
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    #[track_caller]
    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let reply = self.ask("tools/call", json!({ "name": tool, "arguments": arguments }));
        assert_eq!(reply["result"]["isError"], false, "{reply}");
        reply["result"]["structuredContent"].clone()
    }

    /// The whole reply to a call that must fail.
    #[track_caller]
    fn fails(&mut self, tool: &str, arguments: Value) -> String {
        let reply = self.ask("tools/call", json!({ "name": tool, "arguments": arguments }));
        assert!(reply["result"]["isError"] == true || reply["error"].is_object(), "{reply}");
        reply.to_string()
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        // This closes its input.
        let status = self.server.wait().unwrap();
        assert!(status.success() || std::thread::panicking());
    }
}

#[test]
fn a_plan_is_applied_only_as_it_was_shown() {
    let project = Project::shop();
    let mut agent = Agent::new(&project);
    let rename = json!({ "target": "add", "new": "put" });
    for (path, text) in [
        ("late.py", "from shop.cart import add\n".to_owned()),
        ("main.py", project.read("main.py") + "# more\n"),
    ] {
        let plan = agent.call("rename", rename.clone())["plan"].clone();
        project.write(path, text);
        let before = project.tree();
        for tool in ["apply", "decide"] {
            assert_contains(&agent.fails(tool, json!({ "plan": plan })), "stale_plan");
        }
        assert_eq!(project.tree(), before);
    }
    project.write("late.py", "from shop.cart import add\n__all__ = ['add']\n");
    let plan = agent.call("rename", rename.clone())["plan"].clone();
    project.write("renym.toml", "keep = [\"late.py\"]\n");
    assert_contains(&agent.fails("apply", json!({ "plan": plan })), "stale_plan");
    project.write("renym.toml", "");
    assert_contains(&agent.fails("apply", json!({ "plan": "0123" })), "plan again");
    assert_contains(&agent.fails("undo", json!({})), "applied nothing");

    let plan = agent.call("rename", rename)["plan"].clone();
    project.write("other.py", "x = 1\n");
    assert_eq!(agent.call("apply", json!({ "plan": plan }))["status"], "applied");
    assert_eq!(project.read("late.py"), "from shop.cart import put\n__all__ = ['put']\n");
    agent.fails("apply", json!({ "plan": plan }));
}

#[test]
fn a_move_is_shown_applied_and_undone() {
    let project = Project::shop().committed();
    let (before, mut agent) = (project.tree(), Agent::new(&project));
    let plan = agent.call(
        "move",
        json!({ "target": "shop/util.py", "new": "shop.text.util", "parents": true }),
    )["plan"]
        .clone();
    let diff = agent.call("show", json!({ "plan": plan, "list": "diff" }));
    assert!(list(&diff, "items").contains(&json!("+from shop.text.util import tidy")), "{diff}");
    agent.call("apply", json!({ "plan": plan }));
    assert_eq!(
        agent.call("find", json!({ "text": "tidy" }))["items"][0]["target"],
        "shop.text.util:tidy"
    );
    agent.call("undo", json!({}));
    assert_eq!(project.tree(), before);
}

#[test]
fn pages_add_up_to_the_whole_list() {
    let project = Project::shop()
        .with("many.py", format!("from shop.cart import add\n{}", "add(1)\n".repeat(56)));
    let mut agent = Agent::new(&project);
    let (mut sites, mut offset, mut pages) = (std::collections::BTreeSet::new(), json!(0), 0);
    while !offset.is_null() {
        let page = agent.call("uses", json!({ "target": "add", "offset": offset }));
        sites.extend(list(&page, "items").iter().map(|it| it["site"].to_string()));
        (offset, pages) = (page["next_offset"].clone(), pages + 1);
    }
    assert_eq!((sites.len(), pages), (60, 3));
    assert_eq!(
        agent.call("uses", json!({ "target": "add", "offset": u64::MAX }))["items"],
        json!([])
    );
}

#[test]
fn a_related_name_can_be_left_out_and_check_finds_stale_uses() {
    let project =
        Project::shop().with("more.py", "from shop.cart import Cart\n\nempty_cart = Cart()\n");
    let mut agent = Agent::new(&project);
    let plan = agent.call("rename", json!({ "target": "Cart", "new": "Basket", "related": true }))
        ["plan"]
        .clone();
    assert_eq!(agent.call("show", json!({ "plan": plan, "list": "chosen" }))["total"], 2);
    let plan =
        agent.call("decide", json!({ "plan": plan, "leave_out": ["shop.cart"] }))["plan"].clone();
    agent.call("apply", json!({ "plan": plan }));
    assert_eq!(
        project.read("more.py"),
        "from shop.cart import Basket\n\nempty_basket = Basket()\n"
    );

    project.write(
        "renym.toml",
        "version = 1\n[[rename]]\nfrom = \"shop.cart.Cart\"\nto = \"Basket\"\ndone = true\n",
    );
    project.write("late.py", "from shop.cart import Cart\n");
    assert_eq!(agent.call("check", json!({}))["findings"]["items"][0]["site"], "late.py:1:23");
}

#[test]
fn nothing_leaves_the_root_and_no_tool_takes_a_command() {
    let project = Project::shop().with("../secret.py", "def add(hidden_name): ...\n");
    #[cfg(unix)]
    project.link("link.py", "../secret.py");
    let mut agent = Agent::new(&project);
    for path in ["../secret.py", project.outside.join("secret.py").to_str().unwrap(), "link.py"] {
        let replies = [
            agent.fails("rename", json!({ "target": format!("{path}:1"), "new": "x" })),
            agent.fails("uses", json!({ "target": format!("{path}::add") })),
            agent.fails("move", json!({ "target": path, "new": "shop.x" })),
            agent.fails(
                "explain",
                json!({ "target": "shop.cart.add", "site": format!("{path}:1") }),
            ),
        ];
        assert!(!replies.concat().contains("hidden_name"));
    }
    agent.fails("move", json!({ "target": "shop.util", "new": "../util" }));
    assert_eq!(agent.call("find", json!({ "text": "hidden_name" }))["total"], 0);
    let plan =
        agent.call("rename", json!({ "target": "shop.cart.add", "new": "put" }))["plan"].clone();
    for key in ["verify", "then"] {
        assert_contains(
            &agent.fails("apply", json!({ "plan": plan, key: "touch ran" })),
            "unknown field",
        );
    }
}
