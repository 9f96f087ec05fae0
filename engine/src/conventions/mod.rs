//! Names that live in strings, or that a framework looks up.
//!
//! Each convention is one file that implements [`Convention`] and has one line in [`ALL`]. What
//! one library does is data, which [`libraries`] holds a site against before any convention.

mod attributes;
mod coincidence;
mod declarations;
mod docs_build;
mod docstring_params;
mod dotted;
mod embedded_code;
mod examples;
mod file_paths;
mod fixtures;
mod installed_copy;
mod joined_paths;
mod keys;
mod libraries;
mod located;
mod mentions;
mod mock_keywords;
mod module_names;
mod packaging;
mod patches;
mod path_goal;
mod readers;
mod sphinx;
mod templates;
mod typed_dict;
mod written_path;

pub(crate) use libraries::{
    Defined, Respelled, Terms, files_respelling, in_history, is_published_by_path, on_leaving,
    respelled,
};
pub(crate) use mentions::Mentions;
use ruff_text_size::TextRange;

use crate::facts::text_around;
use crate::index::{Bound, Index, Kind, NodeId, Parent, ScopeId};
use crate::judge::{Findings, Judge, Verdict, exposure};
use crate::names::ScopeRef;
use crate::report::{Evidence, Reason};
use crate::request::Keeping;
use crate::workspace::Module;

/// Every convention is asked, and their verdicts are joined.
static ALL: &[&dyn Convention] = &[
    &declarations::Declarations,
    &attributes::Attributes,
    &patches::Patches,
    &fixtures::Fixtures,
    &typed_dict::TypedDict,
    &docstring_params::DocstringParams,
    &sphinx::Sphinx,
    &docs_build::DocsBuild,
    &packaging::Packaging,
    &dotted::Dotted,
    &file_paths::FilePaths,
    &located::Located,
    &libraries::PublishedPaths,
    &keys::Keys,
    &templates::Templates,
    &embedded_code::EmbeddedCode,
    &examples::Examples,
    &installed_copy::InstalledCopy,
];

/// Asked only about a site that nothing else explains.
static LAST: &dyn Convention = &module_names::ModuleNames;

/// One way in which a name reaches the target without being an identifier that refers to it.
///
/// A hook answers `None` for what it does not recognise, which leaves the site to [`exposure`].
/// It gives [`edit`] only with proof, and
/// [`block`] where the name may reach the target and no edit is proven.
trait Convention: Sync {
    /// What reports call it.
    fn rule(&self) -> &'static str;

    /// The name in a string literal that is no docstring.
    fn string(&self, _: &Judge, _: &Literal) -> Option<Verdict> {
        None
    }

    /// The name in a docstring, a comment, or a file of prose.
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
struct Definition {
    /// The scope that has the name.
    owner: ScopeRef,

    /// The value that is assigned, if it is a variable.
    value: Option<NodeId>,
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
        text_around(self.index, self.content, self.word).0
    }

    fn after(&self) -> &str {
        text_around(self.index, self.content, self.word).1
    }

    /// The call that takes the string, or the list that holds it, and the callee's last name.
    fn call(&self) -> Option<(NodeId, &str)> {
        let call = self.index.call_taking(self.index.or_its_sequence(self.node))?;
        Some((call, self.index.callee_name(call)?))
    }
}

impl Definition {
    /// The class whose member is defined.
    fn class(&self, judge: &Judge) -> Option<ScopeRef> {
        judge.family.classes.contains(&self.owner).then_some(self.owner)
    }
}

/// The workspace's modules that define the target, or that are the target.
fn holders<'a>(judge: &'a Judge) -> impl Iterator<Item = Module> + 'a {
    let all = judge.family.scopes().map(|it| Module(it.file)).chain(judge.family.modules());
    all.filter(|it| judge.names.in_workspace(it.0))
}

fn edit() -> Verdict {
    Verdict::target(Evidence::Convention)
}

/// An edit where `condition` holds, and otherwise a name of something else.
fn edit_if(condition: bool) -> Verdict {
    if condition { edit() } else { Verdict::OTHER }
}

fn block(why: impl Into<String>) -> Verdict {
    Verdict::dynamic(why)
}

/// What the conventions say together. Unless that settles the site, `exposed` has its say too.
fn ask(
    judge: &Judge,
    question: impl Fn(&dyn Convention) -> Option<Verdict>,
    exposed: impl FnOnce() -> Option<Verdict>,
) -> Option<Verdict> {
    let answer = |it: &dyn Convention| Some(judge.checked(|| question(it))?.by_rule(it.rule()));
    match ALL.iter().filter_map(|&it| answer(it)).reduce(Verdict::join) {
        open @ (None | Some(Verdict::Stays(Reason::String))) => {
            judge.checked(exposed).or(open).or_else(|| answer(LAST))
        }
        settled => settled,
    }
}

pub(crate) fn in_string(judge: &Judge, node: NodeId, word: TextRange) -> Verdict {
    let (index, content) = (judge.index, judge.index[node].focus());
    let exposed = || exposure::in_string(judge, node, word);
    let verdict = match (index[node].kind, index[node].parent) {
        // A prefix such as the `r` of `r"..."` can spell a name too.
        _ if !content.contains_range(word) => None,
        (Kind::Bytes, _) => judge.checked(exposed),
        (_, Parent::Docstring) => {
            let prose = Prose { word, content, scope: index[node].scope };
            return in_prose(judge, &prose).unwrap_or(Verdict::Stays(Reason::Docstring));
        }
        _ => {
            let site = Literal { node, word, content, index };
            let modelled = judge.checked(|| libraries::in_code(judge, node, Some(&site)));
            modelled.or_else(|| match ask(judge, |it| it.string(judge, &site), exposed) {
                Some(verdict) if verdict.may_be_target() => Some(verdict),
                stays => judge.checked(|| libraries::anywhere(judge, &site)).or(stays),
            })
        }
    };
    verdict.unwrap_or(Verdict::Stays(Reason::String))
}

pub(crate) fn in_prose(judge: &Judge, prose: &Prose) -> Option<Verdict> {
    ask(
        judge,
        |it| it.prose(judge, prose),
        || exposure::in_docstring(judge, prose.word, prose.content),
    )
}

pub(crate) fn in_text(judge: &Judge, word: TextRange) -> Option<Verdict> {
    let modelled = judge.checked(|| libraries::in_text(judge, word));
    modelled.or_else(|| ask(judge, |it| it.text(judge, word), || exposure::in_text(judge, word)))
}

/// The verdict for the identifier `node`, which a library may take for a name of another kind.
pub(crate) fn identifier(judge: &Judge, node: NodeId) -> Verdict {
    let modelled = || judge.checked(|| libraries::in_code(judge, node, None));
    let plain = || judge.checked(|| Some(judge.identifier(node))).unwrap_or(Verdict::OTHER);
    match judge.index[node].kind {
        Kind::Keyword { .. } => modelled().unwrap_or_else(|| match plain() {
            Verdict::OTHER => {
                ask(judge, |it| it.keyword(judge, node), || exposure::in_keyword(judge, node))
                    .unwrap_or(Verdict::OTHER)
            }
            verdict => verdict,
        }),
        Kind::Attr { .. } => modelled().unwrap_or_else(plain),
        _ => match plain() {
            Verdict::OTHER => modelled().unwrap_or(Verdict::OTHER),
            verdict => verdict,
        },
    }
}

/// What each definition in the judge's file needs before it can take the `new` name.
pub(crate) fn contracts(judge: &Judge, new: &str, keeping: Keeping) -> Vec<(TextRange, Terms)> {
    let index = judge.index;
    let contract = |owner: ScopeRef| {
        let node = index.definition(owner.scope, judge.name)?;
        let defined = Defined::within(judge, owner);
        let value = match defined.binding.map(|it| it.bound) {
            Some(Bound::Value(value)) => Some(value),
            _ => None,
        };
        let mut terms = defined.terms(judge, new, keeping);
        terms.block = terms.block.take().or_else(|| {
            ask(
                judge,
                |it| it.contract(judge, &Definition { owner, value }).map(block),
                || exposure::at_definition(judge, owner, new, terms.is_described),
            )
        });
        Some((index[node].focus(), terms))
    };
    judge.family.scopes().filter(|owner| owner.file == judge.file).filter_map(contract).collect()
}

/// What the judge's file does with the target without spelling its name, given the `new` one.
pub(crate) fn unspelled(judge: &Judge, new: &str) -> Findings {
    let mut all = Findings::default();
    exposure::unspelled(judge, new, &mut all);
    for &convention in ALL {
        let mut found = Findings::default();
        if let Err(limit) = judge.flow.checked(|| convention.unspelled(judge, &mut found)) {
            found.sites.push((TextRange::default(), Verdict::cut_short(limit).in_form(None)));
        }
        all.sites.extend(
            found.sites.into_iter().map(|(range, it)| (range, it.by_rule(convention.rule()))),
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
            sorted(super::ALL.iter().chain([&super::LAST]).map(|convention| convention.rule()))
        );
        assert_eq!(listed("evidence", "Evidence"), sorted(Evidence::ALL));
        assert_eq!(
            listed("evidence", "Budgets"),
            sorted(crate::budget::LIMITS.map(|(name, _)| name))
        );
        assert_eq!(listed("reports", "Residue"), sorted(Reason::ALL));
        assert_eq!(listed("reports", "Risks"), sorted(crate::Risk::ALL));
        assert_eq!(listed("reports", "Warnings"), sorted(WarningCode::ALL));
        assert_eq!(listed("reports", "Refusals"), sorted(RefusalCode::ALL));
    }
}
