//! Whether a mention in running text refers to the target.

use ruff_text_size::{TextRange, TextSize};

use super::dotted::{self, Reading};
use super::path_goal::{Fit, Goal};
use super::written_path::WrittenPath;
use crate::facts::{line_around, widen};
use crate::judge::{Form, Judge, Verdict};
use crate::names::ScopeRef;
use crate::scan::{is_word_char, occurrences};
use crate::workspace::{Language, Module, kinds, paths};

/// The mentions of one name in one file.
pub(crate) struct Mentions<'a, 'db> {
    judge: &'a Judge<'db>,
    /// Whether the file's code, or its references, have the target.
    has_target: bool,
    /// Whether they have something else of that name.
    has_other: bool,
    /// Where the file starts to tell of past releases.
    history: Option<TextSize>,
}

/// Where a changelog's first heading with a version stands, unless it is marked as not yet released.
fn start_of_history(text: &str) -> TextSize {
    let is_release = |line: &str| {
        let title = line.trim_start_matches(['#', ' ', '[', '*']).to_lowercase();
        let title = title
            .trim_start_matches("version ")
            .trim_start_matches("release ")
            .trim_start_matches('v');
        title.starts_with(|c: char| c.is_ascii_digit())
            && !["unreleased", "development", "xx"].iter().any(|it| title.contains(it))
    };
    let is_open =
        text.lines().take(40).any(|it| it.to_lowercase().contains("unreleased") && it.len() < 60);
    text.split_inclusive('\n').take_while(|it| is_open && !is_release(it)).map(TextSize::of).sum()
}

impl<'a, 'db> Mentions<'a, 'db> {
    pub(crate) fn new(judge: &'a Judge<'db>, has_target: bool, has_other: bool) -> Self {
        let source = &judge.index.source;
        let is_history =
            source.language == Language::Prose && kinds::is_history(judge.file.path(judge.db));
        Self {
            judge,
            has_target,
            has_other,
            history: is_history.then(|| start_of_history(source.text())),
        }
    }

    /// How the mention at `word` spells the target, if it refers to that.
    pub(crate) fn of_target(&self, word: TextRange) -> Option<Form> {
        let (judge, index) = (self.judge, self.judge.index);
        let path = widen(index, word, ".");
        let (before, after) = line_around(index, path);
        let is_in_url = before.rsplit([' ', '(', '<']).next().is_some_and(|it| it.contains("://"));
        if is_in_url || self.history.is_some_and(|it| word.start() >= it) {
            return None;
        }
        if let Some(form) = self.as_file(word) {
            return Some(form);
        }
        let is_joined = before.ends_with(['/', '\\', '@', '#', '-'])
            || after.starts_with(['/', '@'])
            || after.strip_prefix('-').is_some_and(|it| it.starts_with(is_word_char));
        let head = index.text(TextRange::new(path.start(), word.start())).trim_start_matches('.');
        let tail = index.text(TextRange::new(word.end(), path.end())).trim_end_matches('.');
        let start = word.start() - TextSize::of(head);
        let is_dotted = !head.is_empty() || !tail.is_empty();
        let is_ticked =
            before.matches('`').count() > 0 && after.contains('`') && is_inside_ticks(before);
        let statement = before.trim_start_matches([' ', '\t', '>']);
        let from =
            statement.strip_prefix("from ").and_then(|it| it.split_once(" import ")).map(|it| it.0);
        let is_module_path = matches!(statement, "from " | "import ") || before.ends_with("-m ");
        let is_code =
            is_dotted || is_ticked || after.starts_with('(') || from.is_some() || is_module_path;
        // As in `git checkout main`.
        let is_argument = is_ticked
            && !is_dotted
            && from.is_none()
            && !is_module_path
            && is_in_command(before, after);
        if is_joined || !is_code || is_argument {
            return None;
        }
        if let Some(module) = from {
            let verdict = dotted::spelled_anywhere(
                judge,
                &format!("{module}.{}", judge.name),
                Reading::Unknown,
            );
            return verdict.filter(Verdict::is_target).map(|_| Form::Word);
        }
        let first = head.split('.').next().filter(|it| !it.is_empty());
        if (is_dotted || is_module_path)
            && let Some(Verdict::Target { form, .. }) =
                dotted::component(judge, TextRange::new(start, word.end()), word, Reading::Unknown)
            && (first.is_some() || self.goes_on_inside(tail))
        {
            return Some(form);
        }
        let is_it = match head.strip_suffix('.') {
            Some(owner) => self.is_owner(owner),
            None if judge.family.modules().next().is_some() => {
                !tail.is_empty() && self.goes_on_inside(tail) && self.is_meant()
            }
            None if !judge.family.functions.is_empty() && !judge.family.is_attribute() => {
                self.is_parameter(word, after)
            }
            None if judge.family.only_in.is_some() => self.is_within(word, judge.family.scopes()),
            None => {
                self.is_meant() && (is_ticked || after.starts_with('(') || judge.family.is_global)
            }
        };
        is_it.then_some(Form::Word)
    }

    fn as_file(&self, word: TextRange) -> Option<Form> {
        let (goal, (before, after)) = (Goal::of(self.judge)?, line_around(self.judge.index, word));
        let path = WrittenPath::around(before, after)
            .filter(|it| !it.folders.is_empty() || it.tail.contains('/'))?;
        matches!(goal.fit(&path, None)?, Fit::Exact | Fit::FromItsRoot)
            .then(|| goal.form(&path, word))
    }

    /// Whether `tail`, which follows the name of a module, is nothing or starts with a member of it.
    fn goes_on_inside(&self, tail: &str) -> bool {
        let mut modules = self.judge.family.modules();
        tail.split('.').nth(1).is_none_or(|name| {
            modules.any(|it| !self.judge.names.module_member(it, name).is_empty())
        })
    }

    /// Whether the name alone means the target: in a file that uses nothing else of that name, or
    /// else if the workspace has nothing else.
    fn is_meant(&self) -> bool {
        !self.has_other && (self.has_target || self.judge.is_alone_in_workspace())
    }

    /// Whether `written`, which stands before the name's dot, is a class or a module that has the
    /// target, or a variable that can hold nothing else with that name.
    fn is_owner(&self, written: &str) -> bool {
        let (judge, db) = (self.judge, self.judge.db);
        let as_path = written.replace('.', "/");
        let packages = judge.family.modules().map(|it| paths::parent(it.stem(db)));
        let modules = judge
            .family
            .scopes()
            .filter(|it| it.scope == crate::index::ScopeId::MODULE)
            .map(|it| Module(it.file).stem(db));
        let last = written.rsplit('.').next().unwrap_or_default();
        let is_class = |&it: &ScopeRef| {
            judge.names.title(it).rsplit('.').next().is_some_and(|it| it.eq_ignore_ascii_case(last))
        };
        let first = written.split('.').next().unwrap_or_default();
        let is_import = || judge.names.top_level(judge.file, first).is_some();
        modules.chain(packages).any(|it| paths::before_tail(it, &as_path).is_some())
            || judge.family.classes.iter().any(is_class)
            || (!judge.family.classes.is_empty() && !is_import() && judge.is_alone_in_workspace())
    }

    /// Whether `word` is in one of the `scopes`, with its header.
    fn is_within(&self, word: TextRange, mut scopes: impl Iterator<Item = ScopeRef>) -> bool {
        scopes.any(|it| {
            it.file == self.judge.file && self.judge.index[it.scope].range.contains_range(word)
        })
    }

    /// Whether `word` is in the parameter's function, or on a line that names that.
    fn is_parameter(&self, word: TextRange, after: &str) -> bool {
        let (judge, before) = (self.judge, line_around(self.judge.index, word).0);
        let is_named = |&it: &ScopeRef| {
            let title = judge.names.title(it);
            let name = title.trim_end_matches(".__init__").rsplit('.').next().unwrap_or_default();
            occurrences(before, name).chain(occurrences(after, name)).next().is_some()
        };
        self.is_within(word, judge.family.functions.iter().copied())
            || judge.family.functions.iter().any(is_named)
    }
}

/// Whether backticks are open at the end of `before`.
fn is_inside_ticks(before: &str) -> bool {
    before.split(|c| c != '`').filter(|it| !it.is_empty()).count() % 2 == 1
}

/// Whether only a space parts the name from a word beside it that is no keyword of Python.
fn is_in_command(before: &str, after: &str) -> bool {
    let is_word = |it: &str| !it.is_empty() && !ruff_python_stdlib::keyword::is_keyword(it);
    let (head, rest) =
        (before.strip_suffix(' ').unwrap_or_default(), after.strip_prefix(' ').unwrap_or_default());
    let is_gap = |c| !is_word_char(c);
    head.rsplit(is_gap).next().is_some_and(is_word)
        || rest.trim_start_matches('-').split(is_gap).next().is_some_and(is_word)
}
