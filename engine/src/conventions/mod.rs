//! Names that live in strings, or that a framework looks up.
//!
//! Each convention is one file that implements [`Convention`] and has one line in [`ALL`]. A
//! library is recognised by how it is imported, so it need not be installed.

mod attributes;
mod attrs;
mod celery;
mod click;
mod computed;
mod computed_imports;
mod declarations;
mod dispatch;
mod django;
mod docstring_params;
mod dotted;
mod duck_typing;
mod embedded_code;
mod enums;
mod examples;
mod file_paths;
mod flask;
mod installed_copy;
mod keys;
mod lookups;
mod mock;
mod namespaces;
mod own_name;
mod packaging;
mod printed;
mod pydantic;
mod pytest;
mod shapes;
mod sphinx;
mod templates;
mod typed_dict;
mod visitors;

use ruff_text_size::{TextRange, TextSize};

pub(crate) use computed::{files_that_may_compute, triggers};

use crate::index::{Bound, Index, Kind, NodeId, Op, Parent, ScopeId};
use crate::report::{Evidence, Reason, WarningCode};
use crate::resolve::{Judge, ScopeRef, Verdict};

/// The conventions in the order in which they are asked. The first answer holds.
static ALL: &[&dyn Convention] = &[
    &declarations::Declarations,
    &attributes::Attributes,
    &mock::Mock,
    &pytest::Pytest,
    &typed_dict::TypedDict,
    &docstring_params::DocstringParams,
    &sphinx::Sphinx,
    &packaging::Packaging,
    &dotted::Dotted,
    &file_paths::FilePaths,
    &namespaces::Namespaces,
    &click::Click,
    &pydantic::Pydantic,
    &attrs::Attrs,
    &django::Django,
    &flask::Flask,
    &celery::Celery,
    &keys::Keys,
    &templates::Templates,
    &embedded_code::EmbeddedCode,
    &dispatch::Dispatch,
    &computed::Computed,
    &enums::Enums,
    &visitors::Visitors,
    &own_name::OwnName,
    &examples::Examples,
    &duck_typing::DuckTyping,
    &installed_copy::InstalledCopy,
];

/// One way in which a name reaches the target without being an identifier that refers to it.
///
/// A hook answers `None` for what it does not recognise. It gives [`edit`] only with proof, and
/// [`block`] where the name may reach the target and no edit is proven.
trait Convention: Sync {
    /// What reports call it.
    fn rule(&self) -> &'static str;

    /// The name in a string literal that is no docstring.
    fn string(&self, _: &Judge, _: &Literal) -> Option<Verdict> {
        None
    }

    /// The name in a docstring, a comment, or a reStructuredText or Markdown file.
    fn prose(&self, _: &Judge, _: &Prose) -> Option<Verdict> {
        None
    }

    /// The name in any other text file, or in a notebook's magic.
    fn text(&self, _: &Judge, _: TextRange) -> Option<Verdict> {
        None
    }

    /// The name as a keyword argument that fills no parameter of the family.
    fn keyword(&self, _: &Judge, _: NodeId) -> Option<Verdict> {
        None
    }

    /// Why a definition of the target cannot simply take its new name.
    fn contract(&self, _: &Judge, _: &Definition) -> Option<String> {
        None
    }

    /// What the file does with the target without spelling its name.
    fn unspelled(&self, _: &Judge, _: &mut Findings) {}
}

/// An occurrence of the name in a string literal, or in the text of an f-string.
struct Literal<'a> {
    node: NodeId,
    word: TextRange,
    /// The literal's text between its quotes.
    content: TextRange,
    index: &'a Index,
}

/// An occurrence of the name in running text.
pub(crate) struct Prose {
    pub(crate) word: TextRange,
    /// The docstring's text, the comment, or the file.
    pub(crate) content: TextRange,
    /// The scope that it documents or stands in.
    pub(crate) scope: ScopeId,
}

/// A place where the target is defined.
struct Definition<'a> {
    /// The scope that has the name.
    owner: ScopeRef,
    /// The function or class that is defined, if it is one.
    defined: Option<ScopeRef>,
    /// The value that is assigned, if it is a variable.
    value: Option<NodeId>,
    new: &'a str,
}

/// Sites and warnings that are not occurrences of the name.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Findings {
    pub(crate) sites: Vec<(TextRange, Verdict)>,
    pub(crate) warnings: Vec<(TextRange, WarningCode, String)>,
}

impl Literal<'_> {
    /// Whether the name is the string's whole value.
    fn is_whole(&self) -> bool {
        self.word == self.content && self.index.is_plain(self.node)
    }

    /// Whether the string is split into words, as in `"a b c".split()`.
    fn is_word_list(&self) -> bool {
        self.index
            .parent(self.node)
            .is_some_and(|parent| self.index.name_of(parent) == Some("split"))
    }

    fn before(&self) -> &str {
        self.index.text(TextRange::new(self.content.start(), self.word.start()))
    }

    fn after(&self) -> &str {
        self.index.text(TextRange::new(self.word.end(), self.content.end()))
    }

    /// The call that takes the string, or the list that holds it, and the callee's last name.
    fn call(&self) -> Option<(NodeId, &str)> {
        let call = self.index.call_taking(self.index.or_its_sequence(self.node))?;
        Some((call, self.index.callee_name(call)?))
    }
}

impl Definition<'_> {
    /// The decorators of what is defined, each with its last name.
    fn decorators<'db>(&self, judge: &Judge<'db>) -> Vec<(NodeId, &'db str)> {
        let index = judge.index;
        let decorators =
            self.defined.iter().flat_map(|defined| &index[index[defined.scope].decorators]);
        decorators
            .filter_map(|&decorator| Some((decorator, index.callee_name(decorator)?)))
            .collect()
    }

    /// The class whose member is defined.
    fn class(&self, judge: &Judge) -> Option<ScopeRef> {
        judge.family.classes.contains(&self.owner).then_some(self.owner)
    }
}

fn edit() -> Verdict {
    Verdict::target(Evidence::Convention)
}

fn block(why: impl Into<String>) -> Verdict {
    Verdict::unsure(Reason::Dynamic, why)
}

/// An edit where `condition` holds, and otherwise a name of something else.
fn edit_if(condition: bool) -> Verdict {
    if condition { edit() } else { Verdict::OTHER }
}

/// The text of the line that holds `word`, before it and after it. Very long lines are cut.
pub(crate) fn line_around(index: &Index, word: TextRange) -> (&str, &str) {
    let text = &index.source.text;
    let (start, end) = (usize::from(word.start()), usize::from(word.end()));
    let before = &text[text.floor_char_boundary(start.saturating_sub(400))..start];
    let after = &text[end..text.ceil_char_boundary(end + 400)];
    (
        before.rsplit(['\n', '\r']).next().unwrap_or_default(),
        after.split(['\n', '\r']).next().unwrap_or_default(),
    )
}

/// `word` with the word characters, and those of `extra`, on either side of it.
fn widen(index: &Index, word: TextRange, extra: &str) -> TextRange {
    let belongs = |c| crate::scan::is_word_char(c) || extra.contains(c);
    let (before, after) = line_around(index, word);
    let grown = |whole: &str, rest: &str| TextSize::of(whole) - TextSize::of(rest);
    word.sub_start(grown(before, before.trim_end_matches(belongs)))
        .add_end(grown(after, after.trim_start_matches(belongs)))
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// Whether the file imports `package` or something from it.
fn imports(index: &Index, package: &str) -> bool {
    index.imports.iter().any(|import| {
        import.level == 0
            && index[import.parts].first().and_then(|&top| index.name_of(top)) == Some(package)
    })
}

/// Whether `node` is only part of a string: it is concatenated, formatted or an f-string's text.
pub(crate) fn is_fragment(index: &Index, node: NodeId) -> bool {
    !index.is_plain(node)
        || index.parent(node).is_some_and(|parent| match index[parent].kind {
            Kind::Binary { op: Op::Add, .. } | Kind::Formatted(_) => true,
            Kind::Binary { op: Op::Modulo, left, .. } => left == node,
            Kind::Attr { name, .. } => matches!(&index[name], "format" | "format_map"),
            _ => false,
        })
}

fn signed(convention: &dyn Convention, mut verdict: Verdict) -> Verdict {
    match &mut verdict {
        Verdict::Target { evidence, rule, .. } => {
            *rule = Some(convention.rule());
            // Closed-world evidence is counted apart, wherever it is used.
            if *evidence != Evidence::UniqueName {
                *evidence = Evidence::Convention;
            }
        }
        Verdict::Unsure(doubt) => doubt.rule = Some(convention.rule()),
        Verdict::Stays(_) => {}
    }
    verdict
}

fn ask(question: impl Fn(&dyn Convention) -> Option<Verdict>) -> Option<Verdict> {
    ALL.iter().find_map(|&convention| Some(signed(convention, question(convention)?)))
}

pub(crate) fn in_string(judge: &Judge, node: NodeId, word: TextRange) -> Verdict {
    let (index, content) = (judge.index, judge.index[node].focus());
    match (index[node].kind, index[node].parent) {
        (Kind::Bytes, _) => printed::printed_module(judge, word, false)
            .map_or(Verdict::Stays(Reason::String), |it| signed(&own_name::OwnName, it)),
        // A prefix such as the `r` of `r"..."` can spell a name too.
        _ if !content.contains_range(word) => Verdict::Stays(Reason::String),
        (_, Parent::Docstring) => {
            in_prose(judge, &Prose { word, content, scope: index[node].scope })
                .unwrap_or(Verdict::Stays(Reason::Docstring))
        }
        _ => ask(|convention| convention.string(judge, &Literal { node, word, content, index }))
            .unwrap_or(Verdict::Stays(Reason::String)),
    }
}

pub(crate) fn in_prose(judge: &Judge, prose: &Prose) -> Option<Verdict> {
    ask(|convention| convention.prose(judge, prose))
}

pub(crate) fn in_text(judge: &Judge, word: TextRange) -> Option<Verdict> {
    ask(|convention| convention.text(judge, word))
}

pub(crate) fn as_keyword(judge: &Judge, node: NodeId) -> Option<Verdict> {
    ask(|convention| convention.keyword(judge, node))
}

/// The definitions in the judge's file that are bound by a contract, given the `new` name.
pub(crate) fn contracts(judge: &Judge, new: &str) -> Vec<(TextRange, Verdict)> {
    let index = judge.index;
    let contract = |owner: ScopeRef| {
        let node = index.definition(owner.scope, judge.name)?;
        let bound =
            index.bindings_named(owner.scope, judge.name).first().map(|binding| binding.bound);
        let defined = if let Some(Bound::Function(scope) | Bound::Class(scope)) = bound {
            Some(judge.file.scope(scope))
        } else {
            None
        };
        let value = if let Some(Bound::Value(value)) = bound { Some(value) } else { None };
        let verdict = ask(|convention| {
            convention.contract(judge, &Definition { owner, defined, value, new }).map(block)
        })?;
        Some((index[node].focus(), verdict))
    };
    judge.family.scopes().filter(|owner| owner.file == judge.file).filter_map(contract).collect()
}

pub(crate) fn unspelled(judge: &Judge) -> Findings {
    let mut all = Findings::default();
    for &convention in ALL {
        let mut found = Findings::default();
        convention.unspelled(judge, &mut found);
        all.sites.extend(
            found.sites.into_iter().map(|(range, verdict)| (range, signed(convention, verdict))),
        );
        all.warnings.append(&mut found.warnings);
    }
    all
}

#[cfg(test)]
mod tests {
    use crate::{Evidence, Reason, RefusalCode, WarningCode};

    /// The words in backticks that start the rows of the table under `heading`.
    fn listed(page: &str, heading: &str) -> Vec<String> {
        let page =
            std::fs::read_to_string(format!("{}/../docs/{page}.md", env!("CARGO_MANIFEST_DIR")))
                .unwrap();
        let section = page.split("\n## ").find(|section| section.starts_with(heading)).unwrap();
        sorted(section.lines().filter_map(|row| row.strip_prefix("| `")?.split('`').next()))
    }

    fn sorted(words: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
        let mut words: Vec<_> = words.into_iter().map(|word| word.to_string()).collect();
        words.sort();
        words
    }

    #[test]
    fn the_manual_lists_what_the_code_has() {
        assert_eq!(
            listed("conventions", "Rules"),
            sorted(super::ALL.iter().map(|convention| convention.rule()))
        );
        assert_eq!(listed("evidence", "The ladder"), sorted(Evidence::ALL));
        assert_eq!(listed("reports", "Residue"), sorted(Reason::ALL));
        assert_eq!(listed("reports", "Warnings"), sorted(WarningCode::ALL));
        assert_eq!(listed("reports", "Refusals"), sorted(RefusalCode::ALL));
    }
}
