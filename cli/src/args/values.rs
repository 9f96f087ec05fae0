//! The values that flags take.

use std::time::Duration;

use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use renym_engine::{ChangeKind, SymbolKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Deserialize, JsonSchema, ValueEnum)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub(crate) enum LiteralKind {
    /// Any text
    Exact,
    /// A file's path
    Path,
    /// A dotted path
    Dotted,
}

impl From<LiteralKind> for ChangeKind {
    fn from(kind: LiteralKind) -> Self {
        match kind {
            LiteralKind::Exact => Self::ExactLiteral,
            LiteralKind::Path => Self::PathLiteral,
            LiteralKind::Dotted => Self::DottedLiteral,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
pub(crate) enum Format {
    /// The changes, each blocking site with advice, and the counts
    Full,
    /// The counts alone
    Summary,
    /// A patch for `git apply`, if the plan is complete
    Diff,
    /// The whole report
    Json,
    /// JSON of at most 4,000 bytes: counts, files, and groups of blocking sites with examples
    Brief,
    /// An LSP WorkspaceEdit, in which blocking sites are edits that need confirmation
    WorkspaceEdit,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// Annotations for GitHub Actions
    Github,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Style {
    #[value(name = "snake_case")]
    Snake,
    #[value(name = "PascalCase")]
    Pascal,
    #[value(name = "UPPER_CASE")]
    Upper,
}

impl From<Style> for renym_engine::Style {
    fn from(style: Style) -> Self {
        match style {
            Style::Snake => Self::Snake,
            Style::Pascal => Self::Pascal,
            Style::Upper => Self::Upper,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum ListFormat {
    Full,
    Json,
}

pub(super) fn substitution(text: &str) -> Result<(String, String), &'static str> {
    let (old, new) = text.split_once('=').ok_or("expected OLD=NEW")?;
    Ok((old.to_owned(), new.to_owned()))
}

pub(super) fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|it| Duration::try_from_secs_f64(it).ok());
    duration.filter(|it| !it.is_zero()).ok_or("expected a positive number of seconds")
}

pub(crate) fn glob(text: &str) -> Result<String, globset::Error> {
    globset::Glob::new(text).map(|_| text.to_owned())
}

pub(super) fn kind() -> impl TypedValueParser<Value = SymbolKind> {
    PossibleValuesParser::new(SymbolKind::ALL.iter().map(|it| it.as_str()))
        .try_map(|it| kind_named(&it))
}

pub(crate) fn kind_named(word: &str) -> Result<SymbolKind, String> {
    let kind = SymbolKind::ALL.iter().find(|it| it.as_str() == word);
    kind.copied().ok_or_else(|| format!("`{word}` is no kind of symbol"))
}
