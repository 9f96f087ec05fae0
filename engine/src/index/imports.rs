//! Lowers import statements.

use ruff_python_ast as ast;
use ruff_python_ast::name::Name;
use ruff_text_size::{Ranged, TextRange, TextSize};

use super::build::{Builder, Nodes};
use super::model::*;

impl Builder<'_> {
    /// A node for each component of a dotted module name, which may have spaces around its dots.
    fn import_path(&mut self, dotted: &ast::Identifier) -> List {
        let import = ImportId(self.index.imports.len() as u32);
        let (mut parts, mut start) = (Nodes::new(), dotted.start());
        for (depth, name) in dotted.id.split('.').enumerate() {
            let rest = self
                .parsed_text()
                .get(usize::from(start)..usize::from(dotted.end()))
                .unwrap_or_default();
            let word = rest.trim_start_matches(|c| !crate::scan::is_word_char(c));
            let length = word.find(|c| !crate::scan::is_word_char(c)).unwrap_or(word.len());
            let range = TextRange::at(
                start + TextSize::of(rest) - TextSize::of(word),
                TextSize::new(length as u32),
            );
            let name = if dotted.id.contains('.') {
                self.intern(name)
            } else {
                self.identifier(&dotted.id)
            };
            parts.push(self.leaf(range, Kind::ImportPart { import, name, depth: depth as u32 }));
            start = range.end();
        }
        self.list(&parts)
    }

    /// Records one name of an import statement, and binds `unaliased` unless it has an alias.
    fn import(
        &mut self,
        statement: TextRange,
        alias: &ast::Alias,
        (path, level, parts): (TextRange, u32, List),
        form: ImportForm,
        unaliased: Option<NodeId>,
    ) {
        let bound = Bound::Import(ImportId(self.index.imports.len() as u32));
        let asname = alias
            .asname
            .as_ref()
            .map(|asname| self.bind_identifier(asname, bound, statement.end()));
        if let (None, Some(node)) = (asname, unaliased) {
            self.bind(node, bound, None, statement.end());
        }
        self.index.imports.push(Import {
            statement: self.place(statement),
            entry: self.place(alias.range),
            path: self.place(path),
            level,
            parts,
            form,
            alias: asname,
            scope: self.scope,
            reach: self.reach(statement.end()),
            embedded: !self.snippets.is_empty(),
        });
    }

    pub(super) fn import_module(&mut self, import: &ast::StmtImport, alias: &ast::Alias) {
        let parts = self.import_path(&alias.name);
        if matches!(alias.name.as_str(), "typing" | "typing_extensions") {
            self.typing
                .insert(alias.asname.as_ref().unwrap_or(&alias.name).id.clone(), Name::empty());
        }
        self.import(
            import.range,
            alias,
            (alias.name.range, 0, parts),
            ImportForm::Module,
            self.index[parts].first().copied(),
        );
    }

    pub(super) fn import_from(&mut self, import: &ast::StmtImportFrom) {
        // A statement that the parser gave up on may have no names, and so no import for its path.
        if import.names.is_empty() {
            return;
        }
        let parts =
            import.module.as_ref().map_or(List::default(), |module| self.import_path(module));
        let text = self
            .parsed_text()
            .get(std::ops::Range::<usize>::from(import.range))
            .unwrap_or_default();
        let dot = |nth: u32| {
            import.start()
                + TextSize::new(
                    text.match_indices('.').nth(nth as usize).map_or(0, |(at, _)| at) as u32
                )
        };
        let dots = import
            .level
            .checked_sub(1)
            .map(|last| TextRange::new(dot(0), dot(last).max(dot(0)) + TextSize::new(1)));
        let path = dots
            .into_iter()
            .chain(import.module.as_ref().map(Ranged::range))
            .reduce(TextRange::cover)
            .unwrap_or(import.range);
        let module = import.module.as_ref().map_or("", |module| module.as_str());
        for alias in &import.names {
            if matches!(module, "typing" | "typing_extensions" | "collections.abc") {
                self.typing.insert(
                    alias.asname.as_ref().unwrap_or(&alias.name).id.clone(),
                    alias.name.id.clone(),
                );
            }
            let member = (alias.name.as_str() != "*").then(|| {
                let (import, name) =
                    (ImportId(self.index.imports.len() as u32), self.identifier(&alias.name.id));
                self.leaf(alias.name.range, Kind::ImportMember { import, name })
            });
            self.import(
                import.range,
                alias,
                (path, import.level, parts),
                member.map_or(ImportForm::Star, ImportForm::Member),
                member,
            );
        }
    }
}
