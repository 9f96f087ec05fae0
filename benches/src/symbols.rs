//! The symbols that a project defines. They are found without the engine, which is what is on
//! trial.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use renym_benches::monorepo::name_of;
use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{Expr, Identifier, Keyword, Stmt};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Function,
    Class,
    Method,
    Attribute,
    Parameter,
    Variable,
    Module,
}

#[derive(Clone)]
pub(crate) struct Symbol {
    pub kind: Kind,
    pub file: String,
    module: String,
    /// Dotted, within the module. Empty for the module itself.
    qualified: String,
    /// Where its first definition spells its name.
    pub offset: usize,
}

impl Symbol {
    pub(crate) fn target(&self) -> String {
        match self.kind {
            Kind::Module => self.module.clone(),
            _ => format!("{}:{}", self.module, self.qualified),
        }
    }

    pub(crate) fn name(&self) -> &str {
        name_of(if self.kind == Kind::Module { &self.module } else { &self.qualified })
    }

    pub(crate) fn new_name(&self) -> String {
        crate::renym::new_name(self.name())
    }

    /// Where a module's file is once it has the new name.
    pub(crate) fn new_file(&self) -> String {
        format!(
            "{}{}.py",
            &self.file[..self.file.len() - self.name().len() - ".py".len()],
            self.new_name()
        )
    }

    /// Whether the new name is defined in its place, and the old one no longer is.
    pub(crate) fn is_renamed(&self, root: &Path) -> bool {
        if self.kind == Kind::Module {
            return root.join(self.new_file()).exists() && !root.join(&self.file).exists();
        }
        let found = definitions(&fs::read_to_string(root.join(&self.file)).unwrap_or_default());
        let has = |name: &str| found.iter().any(|(_, qualified, _)| qualified == name);
        let owner = &self.qualified[..self.qualified.len() - self.name().len()];
        has(&(owner.to_owned() + &self.new_name())) && !has(&self.qualified)
    }
}

/// Each symbol once, from the files under `source_root` that are not tests.
pub(crate) fn of_project(root: &Path, source_root: &str, files: &[String]) -> Vec<Symbol> {
    let (mut symbols, mut keywords) = (Vec::new(), Keywords::default());
    for file in files {
        let text = fs::read_to_string(root.join(file)).unwrap_or_default();
        if let Ok(parsed) = ruff_python_parser::parse_module(&text) {
            keywords.visit_body(parsed.suite());
        }
        let Some(module) = module_of(file, source_root) else { continue };
        let mut found = definitions(&text);
        if !file.ends_with("__init__.py") {
            found.push((Kind::Module, String::new(), 0));
        }
        let mut seen = BTreeSet::new();
        for (kind, qualified, offset) in found {
            let symbol =
                Symbol { kind, file: file.clone(), module: module.clone(), qualified, offset };
            let name = symbol.name();
            let is_pythons = name.ends_with("__") || matches!(name, "self" | "cls");
            if name.is_ascii() && !is_pythons && seen.insert(symbol.qualified.clone()) {
                symbols.push(symbol);
            }
        }
    }
    // A parameter that no call names is renamed within its function, which tests nothing.
    symbols.retain(|it| it.kind != Kind::Parameter || keywords.0.contains(it.name()));
    symbols
}

#[derive(Default)]
struct Keywords(BTreeSet<String>);

impl Visitor<'_> for Keywords {
    fn visit_keyword(&mut self, keyword: &Keyword) {
        self.0.extend(keyword.arg.as_ref().map(ToString::to_string));
        visitor::walk_keyword(self, keyword);
    }
}

fn module_of(file: &str, source_root: &str) -> Option<String> {
    let source_root = Path::new(source_root);
    let inside =
        Path::new(file).strip_prefix(source_root.strip_prefix(".").unwrap_or(source_root)).ok()?;
    let dotted = inside.to_str()?.strip_suffix(".py")?;
    let parts: Vec<&str> = dotted.split('/').filter(|part| *part != "__init__").collect();
    let is_library = |part: &&str| {
        part.chars().all(|it| it == '_' || it.is_ascii_alphanumeric())
            && !part.starts_with("test_")
            && !matches!(*part, "test" | "tests" | "conftest" | "setup" | "docs" | "examples")
    };
    (!parts.is_empty() && parts.iter().all(is_library)).then(|| parts.join("."))
}

/// The kind, dotted name and offset of each definition that has a dotted name.
fn definitions(text: &str) -> Vec<(Kind, String, usize)> {
    let mut finder = Finder::default();
    if let Ok(parsed) = ruff_python_parser::parse_module(text) {
        finder.visit_body(parsed.suite());
    }
    finder.found
}

#[derive(Default)]
struct Finder {
    /// The enclosing classes, each followed by a dot.
    owner: String,
    in_function: bool,
    found: Vec<(Kind, String, usize)>,
}

impl Finder {
    fn add(&mut self, kind: Kind, prefix: &str, name: &Identifier) {
        self.found.push((kind, format!("{}{prefix}{name}", self.owner), name.range.start().into()));
    }

    fn assigned(&mut self, target: &Expr) {
        let in_class = !self.owner.is_empty();
        match target {
            Expr::Name(it) if !self.in_function => {
                let kind = if in_class { Kind::Attribute } else { Kind::Variable };
                self.add(kind, "", &Identifier::new(it.id.clone(), it.range));
            }
            Expr::Attribute(it)
                if in_class && it.value.as_name_expr().is_some_and(|it| it.id == "self") =>
            {
                self.add(Kind::Attribute, "", &it.attr);
            }
            _ => {}
        }
    }
}

impl Visitor<'_> for Finder {
    fn visit_stmt(&mut self, statement: &Stmt) {
        match statement {
            Stmt::ClassDef(_) | Stmt::FunctionDef(_) if self.in_function => {}
            Stmt::ClassDef(class) => {
                self.add(Kind::Class, "", &class.name);
                let outer = self.owner.len();
                self.owner += &format!("{}.", class.name);
                self.visit_body(&class.body);
                self.owner.truncate(outer);
            }
            Stmt::FunctionDef(function) => {
                let kind = if self.owner.is_empty() { Kind::Function } else { Kind::Method };
                self.add(kind, "", &function.name);
                for it in function.parameters.args.iter().chain(&function.parameters.kwonlyargs) {
                    self.add(Kind::Parameter, &format!("{}.", function.name), &it.parameter.name);
                }
                self.in_function = true;
                self.visit_body(&function.body);
                self.in_function = false;
            }
            Stmt::Assign(it) => it.targets.iter().for_each(|target| self.assigned(target)),
            Stmt::AnnAssign(it) => self.assigned(&it.target),
            _ => visitor::walk_stmt(self, statement),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Kind, definitions, module_of};

    #[test]
    fn only_definitions_with_a_dotted_name_are_found() {
        let text = "if 1:\n  A = 1\nclass B:\n  def c(self, *, d):\n    self.e = f = d\n    def g(): ...\n";
        let found = definitions(text);
        let found: Vec<_> =
            found.iter().map(|(kind, name, at)| (*kind, name.as_str(), &text[*at..=*at])).collect();
        let expected = [
            (Kind::Variable, "A", "A"),
            (Kind::Class, "B", "B"),
            (Kind::Method, "B.c", "c"),
            (Kind::Parameter, "B.c.self", "s"),
            (Kind::Parameter, "B.c.d", "d"),
            (Kind::Attribute, "B.e", "e"),
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn tests_and_files_outside_the_source_root_are_not_drawn_from() {
        assert_eq!(module_of("src/a/__init__.py", "./src").as_deref(), Some("a"));
        assert_eq!(module_of("a/b.py", ".").as_deref(), Some("a.b"));
        assert_eq!(module_of("a/tests/b.py", ".").or(module_of("a/b.py", "src")), None);
    }
}
