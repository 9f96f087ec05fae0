//! The generated pages match their sources.
//!
//! Having a test here also makes `cargo test --workspace` build the binary that `tests/` drives.

use std::path::Path;
use std::process::Command;

fn renym(arguments: &[&str]) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_renym")).args(arguments).output().unwrap();
    assert!(output.status.success(), "{arguments:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn generated_pages_are_current() {
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs");
    let pages = [
        ("commands", "commands.md"),
        ("configuration", "configuration.md"),
        ("schema", "renym.schema.json"),
        ("library-schema", "library.schema.json"),
        ("vocabulary", "vocabulary.md"),
    ];
    for (what, file) in pages {
        let committed = std::fs::read_to_string(docs.join(file)).unwrap();
        let current = renym(&["generate", what]).lines().eq(committed.lines());
        assert!(current, "run `cargo run -- generate {what} > docs/{file}`");
    }
}

#[test]
fn every_command_has_an_example_in_its_help() {
    let reference = renym(&["generate", "commands"]);
    let commands: Vec<&str> =
        reference.lines().filter_map(|line| line.strip_prefix("## `renym ")).collect();
    assert!(commands.len() > 10);
    for command in commands {
        let words: Vec<&str> = command.trim_end_matches('`').split(' ').chain(["--help"]).collect();
        assert!(renym(&words).contains("\nExample"), "{command}");
    }
}

#[test]
fn completions_and_the_man_page_come_from_the_definitions() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(renym(&["generate", "completions", shell]).contains("verify-timeout"), "{shell}");
    }
    assert!(renym(&["generate", "man"]).contains(".TH renym 1"));
}
