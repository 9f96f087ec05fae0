//! Renames by a rule: a naming style, or a pattern.

use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};

use super::words::{capitalized, has_lower, has_upper, separated, words};
use super::{definitions, distinct, files_spelling, is_special};
use crate::db::Db;
use crate::family::{Defined, Finder};
use crate::index::{Bound, Kind};
use crate::names::{Former, Names};
use crate::report::{Proposal, SymbolKind};
use crate::workspace::paths;

/// Which definitions to rename, and how.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rule {
    /// What gives a name its new one.
    pub naming: Naming,
    /// The kinds to rename. If there are none, those that the naming is usually for.
    pub kinds: Vec<SymbolKind>,
    /// Globs of the files whose definitions count. If there are none, all do.
    pub within: Vec<String>,
}

impl Rule {
    /// `naming` for its usual kinds, in every file.
    pub fn new(naming: Naming) -> Self {
        Self { naming, kinds: Vec::new(), within: Vec::new() }
    }

    /// Finds a mistake in its pattern, its template or its globs.
    pub fn check(&self) -> Result<(), RuleError> {
        paths::globs(&self.within).map_err(RuleError)?;
        self.naming.compile().map(drop)
    }
}

/// What is wrong with a [`Rule`].
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct RuleError(String);

/// A way from a name to its new one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Naming {
    /// The same words in this style.
    Style(Style),
    /// A regular expression, and the template that replaces each match in a name. That takes a group
    /// as `$1`, `${name}`, `\1` or `\g<name>`.
    Pattern(String, String),
}

/// A way to write a name's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Style {
    /// `snake_case`
    Snake,
    /// `PascalCase`
    Pascal,
    /// `UPPER_CASE`
    Upper,
}

impl Style {
    fn apply(self, name: &str) -> String {
        let core = name.trim_matches('_');
        match self {
            Self::Snake if has_upper(name) => separated(name).to_lowercase(),
            Self::Upper if has_lower(name) => separated(name).to_uppercase(),
            Self::Pascal if core.contains('_') || core.starts_with(char::is_lowercase) => {
                let word = |it: &str| match has_lower(name) {
                    true => capitalized(it),
                    false => capitalized(&it.to_lowercase()),
                };
                name.replacen(core, &words(core).map(word).collect::<String>(), 1)
            }
            _ => name.to_owned(),
        }
    }

    /// Whether a variable or attribute is named as it is for a reason that the style must respect.
    fn spares(self, finder: &Finder, it: &Defined) -> bool {
        let name = it.named.spelled.trim_start_matches('_');
        let is_data = || match finder.bound(it) {
            Some(Bound::Value(value)) => matches!(
                finder.names().index(it.file)[value].kind,
                Kind::Str { .. }
                    | Kind::Number
                    | Kind::Bool(_)
                    | Kind::Sequence(..)
                    | Kind::Dict(_)
            ),
            _ => false,
        };
        let may_name_a_type = name.starts_with(char::is_uppercase) && !is_data();
        matches!(it.kind, SymbolKind::Variable | SymbolKind::Attribute)
            && match self {
                _ if finder.is_alias(it) => true,
                Self::Snake => !has_lower(name) || may_name_a_type,
                Self::Upper => finder.is_minor(it) || may_name_a_type,
                Self::Pascal => false,
            }
    }
}

type Respell = Box<dyn Fn(&str) -> String + Sync>;

impl Naming {
    fn usual_kinds(&self) -> &'static [SymbolKind] {
        use SymbolKind::{Attribute, Class, Function, Method, Parameter, Variable};
        match self {
            Self::Style(Style::Snake) => &[Function, Method, Attribute, Parameter, Variable],
            Self::Style(Style::Pascal) => &[Class],
            Self::Style(Style::Upper) => &[Variable],
            Self::Pattern(..) => &[Class, Function, Method, Attribute, Parameter, Variable],
        }
    }

    fn compile(&self) -> Result<Respell, RuleError> {
        match self {
            &Self::Style(style) => Ok(Box::new(move |name| style.apply(name))),
            Self::Pattern(pattern, template) => {
                let pattern = Regex::new(pattern).map_err(|it| RuleError(it.to_string()))?;
                let template = braced(&pattern, template)?;
                Ok(Box::new(move |name| pattern.replace_all(name, &template).into_owned()))
            }
        }
    }
}

/// `template` with each group as `${group}`. Left as it is, `$1_id` would silently stand for nothing.
fn braced(pattern: &Regex, template: &str) -> Result<String, RuleError> {
    let reference =
        Regex::new(r"[$\\]([0-9]+)|\$\{(\w+)\}|\\g<(\w+)>|\$(\w+)").expect("it is valid");
    let mut unknown = None;
    let braced = reference.replace_all(template, |found: &Captures| {
        let group = found.iter().skip(1).flatten().next().map_or("", |it| it.as_str());
        let exists = group.parse().is_ok_and(|it: usize| it < pattern.captures_len())
            || pattern.capture_names().any(|it| it == Some(group));
        if !exists {
            unknown = Some(RuleError(format!("the pattern has no group `{group}`")));
        }
        format!("${{{group}}}")
    });
    unknown.map_or(Ok(braced.into_owned()), Err)
}

/// The renames that `rule` asks for, one for each family, by path and position.
pub(crate) fn matching(db: &dyn Db, rule: &Rule) -> Result<Vec<Proposal>, RuleError> {
    let names = Names::new(db, Former::NONE);
    let (finder, respell) = (Finder::new(&names), rule.naming.compile()?);
    let within = paths::globs(&rule.within).map_err(RuleError)?;
    let is_within = |path: &str| rule.within.is_empty() || within.is_match(path);
    let is_idle = |glob: &&String| {
        paths::globs(&[glob])
            .is_ok_and(|glob| !names.layout.sources().any(|it| glob.is_match(&**it)))
    };
    if let Some(glob) = rule.within.iter().find(is_idle) {
        return Err(RuleError(format!("no Python file of the workspace matches `{glob}`")));
    }
    let kinds = if rule.kinds.is_empty() { rule.naming.usual_kinds() } else { &rule.kinds };
    let changes = |name: &str| !is_special(name) && respell(name) != name;
    let mut found = definitions(&finder, &files_spelling(db, is_within, changes), changes);
    found.retain(|it| {
        let is_spared = matches!(rule.naming, Naming::Style(style) if style.spares(&finder, it));
        kinds.contains(&it.kind) && is_within(it.file.path(db)) && !is_spared
    });
    let propose = |it: Defined| Proposal {
        definition: finder.describe(&it),
        new: respell(&it.named.spelled),
        tie: None,
    };
    let mut proposals: Vec<_> = distinct(db, found).into_iter().map(propose).collect();
    proposals.sort_by_cached_key(Proposal::place);
    Ok(proposals)
}
