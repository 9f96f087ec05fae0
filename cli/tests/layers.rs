//! The modules of `cli/src` import one way.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// Each may import only from those before it.
const LAYERS: &[&str] = &[
    "exit",
    "text",
    "args",
    "terminal",
    "logging",
    "progress",
    "app::cache",
    "app::paths",
    "app::manifest",
    "app::observe",
    "app::packs",
    "app::installer",
    "app::standing",
    "app::step",
    "app::outdated",
    "app::trial",
    "app::proposals",
    "app::report",
    "app::planner",
    "app::check",
    "app::selection",
    "app::job",
    "app::project",
    "app::second_opinion",
    "output",
    "interactive",
    "daemon",
    "lsp",
    "commands",
];

/// Source text by the path of its module, as in `app::job`.
type Sources = BTreeMap<String, String>;

#[test]
fn imports_run_one_way() {
    let mut sources = Sources::new();
    read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), "", &mut sources);
    // These two only list their modules.
    sources.retain(|module, _| module != "main" && module != "app");
    assert!(sources.len() > LAYERS.len());
    assert_eq!(faults(&sources), Vec::<String>::new());
}

#[test]
fn every_spelling_of_an_import_is_seen() {
    let faults_of = |files: &[(&str, &str)]| {
        faults(&files.iter().map(|(name, text)| (name.to_string(), text.to_string())).collect())
    };
    for text in [
        "use crate::output;",
        "use crate::output::View as V;",
        "use crate::{exit, output};",
        "use crate::{\n    app::{paths, report::Report},\n    output::{self, View},\n};",
        "fn f() { crate::output::describe(change) }",
        "use super::super::output::*;",
        "use super::project::Project;",
        "use super::{check, project};",
        "use crate::*;",
    ] {
        assert!(!faults_of(&[("app::job", text)]).is_empty(), "{text}");
    }
    let downwards = "use crate::{exit, app::{check, paths::relative}};\n// crate::output\n\
        pub(crate) fn f() { super::report::Report::new() }";
    assert_eq!(faults_of(&[("app::job", downwards)]), Vec::<String>::new());
    assert_eq!(faults_of(&[("stranger", "")]), ["stranger has no layer"]);
    let cycle = [("lsp::a", "use super::b::B;"), ("lsp::b", "use crate::lsp::{a, c};")];
    assert_eq!(faults_of(&cycle).len(), 2);
}

fn read(folder: &Path, module: &str, sources: &mut Sources) {
    for path in std::fs::read_dir(folder).unwrap().map(|child| child.unwrap().path()) {
        let inner = match path.file_stem().unwrap().to_str().unwrap() {
            "mod" => module.to_owned(),
            name => join(module, name),
        };
        if path.is_dir() {
            read(&path, &inner, sources);
        } else if path.extension().is_some_and(|it| it == "rs") {
            sources.insert(inner, std::fs::read_to_string(path).unwrap());
        }
    }
}

fn faults(sources: &Sources) -> Vec<String> {
    let layer = |path: &str| LAYERS.iter().position(|layer| is_within(path, layer));
    let mut faults = Vec::new();
    let mut graph: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for (module, text) in sources {
        let Some(own) = layer(module) else {
            faults.push(format!("{module} has no layer"));
            continue;
        };
        for path in imports(module, text) {
            if layer(&path).is_none_or(|other| other > own) {
                faults.push(format!("{module} uses {path}"));
            }
            // A module may use what its parent defines.
            let file = sources.keys().rfind(|file| is_within(&path, file));
            let other = file.filter(|file| !is_within(module, file));
            graph.entry(module).or_default().extend(other.map(String::as_str));
        }
    }
    for (module, direct) in &graph {
        let (mut reached, mut pending) = (BTreeSet::new(), Vec::from_iter(direct));
        while let Some(next) = pending.pop() {
            if reached.insert(next) {
                pending.extend(graph.get(next).into_iter().flatten());
            }
        }
        faults.extend(reached.contains(module).then(|| format!("{module} is in a cycle")));
    }
    faults
}

/// Every path in `text` that starts with `crate` or `super`, from the crate's root.
fn imports(module: &str, text: &str) -> Vec<String> {
    let code: Vec<&str> = text.lines().filter(|it| !it.trim_start().starts_with("//")).collect();
    let mut spaced = String::new();
    for character in code.join("\n").chars() {
        match character {
            word if word.is_alphanumeric() || word == '_' => spaced.push(word),
            mark => spaced.extend([' ', mark, ' ']),
        }
    }
    let spaced = spaced.replace(":  :", "::");
    let tokens: Vec<&str> = spaced.split_whitespace().collect();
    let (mut rest, mut found) = (tokens.as_slice(), Vec::new());
    while let [first, later @ ..] = rest {
        rest = match (*first, later) {
            ("crate" | "super", ["::", ..]) => tree(rest, module.to_owned(), &mut found),
            _ => later,
        };
    }
    found
}

/// Reads one path or `use` tree that goes on from `path`, and returns the tokens after it.
fn tree<'a>(mut tokens: &'a [&'a str], path: String, found: &mut Vec<String>) -> &'a [&'a str] {
    if tokens[0] == "{" {
        while tokens[0] != "}" && tokens[1] != "}" {
            tokens = tree(&tokens[1..], path.clone(), found);
        }
        return &tokens[if tokens[0] == "}" { 1 } else { 2 }..];
    }
    let path = match tokens[0] {
        "crate" => String::new(),
        "super" => path.rsplit_once("::").map_or("", |(parent, _)| parent).to_owned(),
        "self" => path,
        name => join(&path, name),
    };
    match &tokens[1..] {
        ["::", rest @ ..] => tree(rest, path, found),
        ["as", _, rest @ ..] | rest => {
            found.push(path);
            rest
        }
    }
}

fn join(module: &str, name: &str) -> String {
    if module.is_empty() { name.to_owned() } else { format!("{module}::{name}") }
}

fn is_within(path: &str, module: &str) -> bool {
    path.strip_prefix(module).is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
}
