//! What a file's name or head says of who reads it.
//!
//! The lists here only excuse a file. One that is on none of them may be read by a machine.

use super::paths::{extension, name};

/// The notes that a project keeps for people, by their names without an extension.
const NOTES: &[&str] = &[
    "readme",
    "authors",
    "contributors",
    "contributing",
    "copying",
    "copyright",
    "credits",
    "licence",
    "license",
    "maintainers",
    "notice",
    "thanks",
    "todo",
];
const HISTORIES: &[&str] =
    &["changelog", "changes", "history", "news", "releases", "release-notes", "release_notes"];

fn is_one_of(word: &str, words: &[&str]) -> bool {
    words.iter().any(|it| word.eq_ignore_ascii_case(it))
}

fn stem(path: &str) -> &str {
    name(path).split('.').next().unwrap_or_default()
}

pub(crate) fn is_in_docs(path: &str) -> bool {
    path.split('/').any(|folder| matches!(folder, "doc" | "docs"))
}

/// Whether `path` is running text: markup, a note such as `README`, or a page of the manual.
pub(crate) fn is_prose(path: &str) -> bool {
    let is_note = || is_one_of(stem(path), NOTES) || is_one_of(stem(path), HISTORIES);
    match extension(path) {
        "" => is_note() && !stem(path).starts_with(char::is_lowercase),
        "txt" => is_note() || (is_in_docs(path) && !is_requirements(path)),
        other => is_one_of(other, &["md", "rst", "rest", "markdown", "mdx", "qmd", "adoc"]),
    }
}

/// Whether `path` tells of releases, or lies in a folder of such pages.
pub(crate) fn is_history(path: &str) -> bool {
    path.split('/').any(|part| is_one_of(stem(part), HISTORIES) || stem(part) == "whatsnew")
}

/// Whether `path` lists distributions to install.
pub(crate) fn is_requirements(path: &str) -> bool {
    matches!(extension(path), "txt" | "in")
        && (path.contains("requirements") || name(path).starts_with("constraints"))
}

/// Whether `path` records what a tool or a translator made of the project, or styles a page.
pub(crate) fn is_record(path: &str) -> bool {
    matches!(extension(path), "lock" | "po" | "pot" | "css" | "scss" | "svg" | "map" | "log")
        || name(path).contains("-lock.")
        || (extension(path) == "html" && is_in_docs(path) && !path.contains("templates/"))
        // `git mv` keeps `.gitmodules`, and refuses if that is edited.
        || matches!(name(path), "PKG-INFO" | ".gitmodules")
        || path.contains(".egg-info/")
}

/// Whether `path` is in a language whose own expressions look like dotted paths.
pub(crate) fn has_own_expressions(path: &str) -> bool {
    const LANGUAGES: &[&str] = &[
        "js", "mjs", "cjs", "jsx", "ts", "tsx", "vue", "svelte", "c", "h", "cc", "cpp", "hpp",
        "rs", "go", "java", "kt", "cs", "rb", "php", "swift", "lua", "tf", "sql", "html", "htm",
        "proto",
    ];
    is_one_of(extension(path), LANGUAGES)
}

/// Whether `path` holds patterns as `.gitignore` does, in which a leading `/` is its own folder.
pub(crate) fn is_pattern_list(path: &str) -> bool {
    let name = name(path);
    name.ends_with("ignore") || matches!(name, ".gitattributes" | "CODEOWNERS")
}

/// Whether `path` says how a project is built and installed.
pub(crate) fn is_build_file(path: &str) -> bool {
    matches!(name(path), "pyproject.toml" | "setup.cfg" | "setup.py")
}

/// Whether `path` is Python that is run, and never imported. `head` is the start of the file.
pub(super) fn is_python_script(path: &str, head: &[u8]) -> bool {
    match extension(path) {
        "" if matches!(name(path), "SConstruct" | "SConscript" | "wscript") => true,
        // RPM's files have the same extension as PyInstaller's.
        "spec" => memchr::memmem::find(head, b"Analysis(").is_some(),
        other if is_one_of(other, &["py", "pyw", "wsgi", "asgi", "tac"]) => true,
        _ => {
            head.starts_with(b"#!") && {
                let line = head.split(|&it| it == b'\n' || it == b'\r').next().unwrap_or_default();
                let is_python =
                    |it: &str| it.starts_with("python") || it.starts_with("pypy") || it == "uv";
                String::from_utf8_lossy(line).split_whitespace().map(name).any(is_python)
            }
        }
    }
}

/// Whether its name allows `path` to be Python or a notebook.
pub(super) fn may_be_code(path: &str) -> bool {
    matches!(
        extension(path),
        "py" | "pyi"
            | "pyw"
            | "ipynb"
            | ""
            | "cgi"
            | "fcgi"
            | "wsgi"
            | "asgi"
            | "tac"
            | "spec"
            | "PY"
    )
}

/// Whether the comments or the docstring that `text` opens with say that a tool wrote it, and that
/// edits would be lost.
pub(crate) fn says_generated(text: &str) -> bool {
    let head = text[..text.floor_char_boundary(2000)].trim_start_matches('\u{feff}');
    let mut is_in_docstring = false;
    let is_comment = |line: &&str| {
        let quotes = line.matches("\"\"\"").count();
        let is_inside = is_in_docstring || line.starts_with("\"\"\"");
        is_in_docstring ^= is_inside && quotes % 2 == 1;
        is_inside || !line.starts_with(|c: char| c.is_alphanumeric() || "_[{@".contains(c))
    };
    let lines: Vec<_> = head.lines().map(str::trim).take_while(is_comment).collect();
    let head = lines.join(" ").to_lowercase();
    let forbids = |verb: &&str| {
        ["do not ", "don't ", "never "].iter().any(|not| head.contains(&format!("{not}{verb}")))
    };
    let says_so = [
        "generated by",
        "generated from",
        "generated with",
        "generated using",
        "generated file",
        "generated code",
        "is generated",
        "was generated",
        "autogenerated",
        "auto-generated",
        "automatically generated",
    ];
    head.contains("@generated")
        || (says_so.iter().any(|it| head.contains(it))
            && ["edit", "modify", "change"].iter().any(forbids))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_head_of_a_file_says_that_it_is_generated() {
        assert!(says_generated("# Generated by the protocol buffer compiler.  DO NOT EDIT!\n"));
        assert!(says_generated("\"\"\"\n@generated by mypy-protobuf.\n\"\"\"\nimport a\n"));
        assert!(!says_generated("# Generated by Django 5.0 on 2024-01-01\nimport a\n"));
        assert!(!says_generated("# Helpers for generated IDs. Never change an ID.\n"));
        assert!(!says_generated("HEADER = '# Generated. Do not edit.'\n"));
    }
}
