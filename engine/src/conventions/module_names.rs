//! A module's name where no other convention can say what it is.
//!
//! A top-level module's name is all of its path, so any tool or library may be given it bare.

use ruff_text_size::TextRange;

use super::dotted::{self, Reading};
use super::path_goal::Goal;
use super::{Convention, Literal, block, coincidence, readers};
use crate::facts::{line_around, whole_string, widen};
use crate::index::{Parent, ScopeKind};
use crate::judge::{Judge, Verdict, exposure};
use crate::models::readers::Reader;
use crate::scan::is_word_char;
use crate::workspace::{kinds, paths, paths_named};

pub(super) struct ModuleNames;

/// Whether a name with this text around it, within its value, is a word of a sentence.
fn is_in_sentence(before: &str, after: &str) -> bool {
    const PARTICLES: &[&str] =
        &["the", "a", "an", "of", "to", "is", "are", "with", "and", "your", "this", "that", "has"];
    // A comment or another command on the line is no part of it.
    let start = before.rsplit(['"', '\'', '>', '=', ';', '&', '|']).next().unwrap_or_default();
    let start = start.rsplit(": ").next().unwrap_or_default().trim_start_matches([' ', '\t', '-']);
    let end = after.split(['"', '\'', '<', '#', ';', '&', '|']).next().unwrap_or_default();
    let mut letters = start.chars();
    let is_capitalised = letters.next().is_some_and(char::is_uppercase)
        && letters.next().is_some_and(char::is_lowercase);
    let has_option = start.split(' ').any(|it| it.len() > 1 && it.starts_with('-'));
    (is_capitalised && start.contains(' ') && !start.contains(" -"))
        || (!start.starts_with("for ")
            && !has_option
            && start.split(' ').chain(end.split(' ')).any(|it| PARTICLES.contains(&it)))
}

/// The block for `word` if it ends a path to the module, with no more than names after it.
fn unexplained(
    judge: &Judge,
    word: TextRange,
    (before, after): (&str, &str),
    reader: Option<Reader>,
    what: &str,
) -> Option<Verdict> {
    let goal = Goal::of(judge).filter(|_| judge.subject.former(judge.db).is_empty())?;
    let path = widen(judge.index, word, ".");
    let (head, whole) =
        (TextRange::new(path.start(), word.end()), judge.index.text(path).trim_end_matches('.'));
    let before = before
        .strip_suffix(judge.index.text(TextRange::new(path.start(), word.start())))
        .unwrap_or(before);
    let is_joined = (before.ends_with(['/', '\\', '-', '@', '$', '#']) && !before.ends_with(":-"))
        || after.starts_with(['/', '-', '@'])
        || before.rsplit(' ').next().is_some_and(|it| it.contains("://"));
    let is_requirement = after.starts_with(['[', '>', '<', '~']) || after.starts_with("==");
    let has_more = after.starts_with('.') && !after.starts_with(". ") && after != ".";
    let is_file_name = has_more
        && !matches!(reader, Some(Reader::Importer | Reader::Hierarchy))
        && (coincidence::has_suffix(whole)
            || paths_named(judge.db, judge.name).iter().any(|it| paths::name(it) == whole));
    // Django labels an app after its package, and names models and permissions after that.
    let is_app_label = has_more
        && paths_named(judge.db, "migrations")
            .iter()
            .any(|it| paths::name(paths::parent(it)) == judge.name);
    let is_other = match reader {
        Some(Reader::Namer) => !is_app_label,
        Some(Reader::Label) => !has_more,
        _ => false,
    };
    let is_bare = head == word && !has_more && !after.starts_with(':');
    let is_declared = has_more && coincidence::given_to(judge, whole).is_some();
    if is_joined
        || is_declared
        || is_requirement
        || is_file_name
        || is_other
        || is_in_sentence(before, after)
        || (head == word && !goal.is_top_level() && is_bare)
    {
        return None;
    }
    let Verdict::Target { form, .. } = dotted::component(judge, head, word, Reading::Module)?
    else {
        return None;
    };
    let why = match has_more {
        true => "this starts with the module's path, but the rest names nothing in it".to_owned(),
        false => format!("{what} may mean the module `{}`", judge.index.text(head)),
    };
    Some(block(why).in_form(Some(form)))
}

impl Convention for ModuleNames {
    fn rule(&self) -> &'static str {
        "module_name"
    }

    fn string(&self, judge: &Judge, site: &Literal) -> Option<Verdict> {
        let (index, (before, after)) = (judge.index, (site.before(), site.after()));
        let is_path = |text: &str| text.chars().all(|c| is_word_char(c) || ".:*{}%".contains(c));
        let is_alone = is_path(before) && is_path(after) && !before.ends_with(['{', '%']);
        (judge.family.modules().next().is_some() && is_alone).then_some(())?;
        let verdict = unexplained(
            judge,
            site.word,
            (before, after),
            readers::of_string(judge, site),
            "this string",
        )?;
        // A framework reads the variables of a module or a class that no code mentions.
        let outermost =
            std::iter::successors(Some(whole_string(index, site.node)), |&it| index.parent(it))
                .last()?;
        let is_declared = index[outermost].parent == Parent::Assigned
            && index[index[site.node].scope].kind != ScopeKind::Function;
        (is_declared || exposure::goes_out_of_sight(judge, site.node)).then_some(verdict)
    }

    fn text(&self, judge: &Judge, word: TextRange) -> Option<Verdict> {
        let (before, after) = line_around(judge.index, word);
        (judge.family.modules().next().is_some() && readers::is_read(judge, word)).then_some(())?;
        let file = judge.file.path(judge.db);
        let is_foreign = kinds::has_own_expressions(file);
        if !readers::is_literal(judge, word)
            || super::templates::is_in_expression(before)
            || kinds::is_pattern_list(file) && after.starts_with('.')
        {
            return None;
        }
        let is_after_variable = before.ends_with(").") || before.ends_with("}.");
        let takes_modules = || {
            matches!(
                readers::of_text(judge, word),
                Some(Reader::Importer | Reader::Hierarchy | Reader::Loader)
            )
        };
        if is_after_variable && Goal::of(judge).is_some() && takes_modules() {
            return Some(block("this path starts with a variable, and may lead to the module"));
        }
        let setting = readers::setting(judge, word);
        let words = readers::command_before(judge.index, word);
        let is_argument = words.iter().any(|it| it.starts_with('-') && it.len() > 1)
            || words.len() > usize::from(!setting.key().is_empty());
        let what = match () {
            _ if is_foreign => "this string of another language",
            _ if setting.is_key => "this key",
            _ if is_argument => "this argument",
            _ => "this value",
        };
        unexplained(judge, word, (before, after), readers::of_text(judge, word), what)
    }
}
