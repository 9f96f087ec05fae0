//! The guard on another program's answers, which nobody vouches for.

use ruff_python_ast::Stmt;
use ruff_text_size::TextRange;

use super::questions::{Question, holds, kind_and_name};
use crate::db::{Db, File, Place};
use crate::flow::{Flow, Value};
use crate::index::{Bound, Ctx, ImportForm, Kind, NodeId, ScopeId, file_index, nests_too_deeply};
use crate::names::{Former, Names, Symbol};
use crate::plan::replay::unbound;
use crate::plan::rework::lines;
use crate::report::{Edit, Evidence, Plan};
use crate::scan::{Among, files_with};
use crate::workspace::source;

impl Question {
    /// Why `answer` cannot stand in this question's place, as far as its own text shows.
    pub(crate) fn fault_of(&self, db: &dyn Db, answer: &str) -> Option<String> {
        // These could make the code read otherwise than it runs.
        let is_hidden = |it: char| {
            (it.is_control() && !"\t\n".contains(it))
                || matches!(it, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
        };
        if answer.len() > self.limit {
            return Some(format!("it is larger than the limit of {} bytes", self.limit));
        }
        if answer.chars().any(|it| is_hidden(it) && !self.source.contains(it)) {
            return Some("it has a control character".to_owned());
        }
        if let Err(encoding) = source(db, db.file(Place::Workspace, &self.at.path)).encode(answer) {
            return Some(format!("it cannot be written in {encoding}"));
        }
        self.fault_in_shape(answer)
    }

    fn fault_in_shape(&self, answer: &str) -> Option<String> {
        let own = indent(&self.source).unwrap_or_default();
        if indent(answer).is_some_and(|it| it != own) {
            return Some("it is not indented as the place is".to_owned());
        }
        let text = format!("{}{answer}\n", if own.is_empty() { "" } else { "if 1:\n" });
        if nests_too_deeply(&text, 100) {
            return Some("it nests too deeply".to_owned());
        }
        let parsed = match ruff_python_parser::parse_module(&text) {
            Ok(parsed) => parsed,
            Err(error) => return Some(format!("it does not parse: {}", error.error)),
        };
        let statements = match &parsed.suite()[..] {
            all if own.is_empty() => all,
            [Stmt::If(block)] if block.elif_else_clauses.is_empty() => &block.body[..],
            _ => &[],
        };
        let kinds = Vec::from_iter(statements.iter().map(kind_and_name));
        let rest = &kinds[kinds.iter().take_while(|it| it.0 == "import").count()..];
        let (fits, wanted) = match self.kind {
            "import" => (rest.is_empty(), "imports".to_owned()),
            "statement" => {
                (matches!(rest, [("statement", _)]), "one statement, after any imports".to_owned())
            }
            kind => (kinds == [(kind, self.name.clone())], format!("the {kind} `{}`", self.name)),
        };
        // A last backslash would take in the line after the place.
        (!fits || answer.ends_with('\\'))
            .then(|| format!("it leaves its place, which is for {wanted} alone"))
    }
}

/// What stands before the first line of code.
fn indent(text: &str) -> Option<&str> {
    let code = text.lines().find(|it| !it.trim().is_empty() && !it.trim().starts_with('#'))?;
    Some(&code[..code.len() - code.trim_start().len()])
}

/// `plan`, with each answer in the place of its question.
pub(crate) fn with_answers(db: &dyn Db, mut plan: Plan, answers: &[(&Question, &str)]) -> Plan {
    for (question, answer) in answers {
        plan.residue.retain(|it| !holds(&question.at, &it.at));
        if question.source == *answer {
            continue;
        }
        let index = file_index(db, db.file(Place::Workspace, &question.at.path));
        let (source, newline) = (&index.source, lines::newline(index));
        let (text, mut at) = (source.text(), question.at.clone());
        plan.edits.retain(|it| !holds(&at, &it.at));
        let [start, mut end] =
            [at.start, at.end].map(|it| source.offset_of_byte(it as usize) as usize);
        let is_followed =
            plan.edits.iter().any(|it| it.at.path == at.path && it.at.start == at.end);
        if answer.is_empty() && text[end..].starts_with(newline) && !is_followed {
            (end, at.end) = (end + newline.len(), at.end + newline.len() as u64);
        }
        let (old, new) = (text[start..end].into(), answer.replace('\n', newline).into());
        plan.edits.push(Edit { at, old, new, evidence: Evidence::Proposed, rule: None });
    }
    super::put_in_order(&mut plan);
    plan
}

/// Why the file at `path` cannot be as it is `after` the proposals in `plan`. Both databases have
/// the new release.
pub(crate) fn faults_of(
    before: &dyn Db,
    after: &dyn Db,
    plan: &Plan,
    path: &str,
) -> Option<String> {
    let (old, flow) = (Names::new(before, Former::NONE), Flow::new(after, Former::NONE));
    let (was, is) = (before.file(Place::Workspace, path), after.file(Place::Workspace, path));
    let (names, index) = (&flow.names, flow.names.index(is));
    if let Some(fault) = &index.fault {
        return Some(format!("the file would not parse: {fault}"));
    }
    let known: Vec<_> = unbound(&old, was).collect();
    if let Some(name) = unbound(names, is).find(|it| !known.contains(it)) {
        return Some(format!("nothing would bind `{name}`"));
    }
    // Other files may import what this one assigns.
    let assigned = old.index(was).bindings_in(ScopeId::MODULE).iter();
    let mut assigned = assigned
        .filter(|it| matches!(it.bound, Bound::Value(_)))
        .map(|it| &old.index(was)[it.name]);
    if let Some(name) = assigned.find(|it| !index.declares(ScopeId::MODULE, it)) {
        return Some(format!("the module would lose `{name}`"));
    }
    let (mut shift, mut proposed) = (0, Vec::new());
    for edit in plan.edits.iter().filter(|it| *it.at.path == *path) {
        let length = index.source.encode(&edit.new).map_or(0, |it| it.len());
        let start = (edit.at.start as i64 + shift) as usize;
        shift += length as i64 - (edit.at.end - edit.at.start) as i64;
        let [start, end] = [start, start + length].map(|it| index.source.offset_of_byte(it).into());
        proposed.extend((edit.evidence == Evidence::Proposed).then(|| TextRange::new(start, end)));
    }
    let is_proposed = |range| proposed.iter().any(|it| it.contains_range(range));
    // A package that is not installed cannot be looked into, so only its old imports pass.
    let earlier = old.index(was).import_ids().filter(|&it| old.import_source(was, it).is_none());
    let earlier: Vec<_> = earlier.flat_map(|it| old.imported(was, it)).collect();
    let import = index.import_ids().filter(|&it| is_proposed(index[it].statement)).find(|&it| {
        let is_made_up = |it: &Symbol| matches!(it, Symbol::Unresolved(_)) && !earlier.contains(it);
        match (index[it].form, names.import_source(is, it)) {
            (ImportForm::Star, _) => true,
            (ImportForm::Member(name), Some(module)) => {
                names.module_member(module, index.name_of(name).unwrap_or_default()).is_empty()
            }
            (_, Some(_)) => false,
            (_, None) => {
                let found = names.imported(is, it);
                found.iter().any(is_made_up)
                    || found.iter().all(|it| matches!(it, Symbol::Module(_)))
            }
        }
    });
    let attribute = || {
        let mut nodes = index.nodes().filter(|(_, it)| is_proposed(it.range));
        nodes.find(|&(node, _)| is_missing(before, &flow, is, node)).map(|(_, it)| it.range)
    };
    let range = import.map(|it| index[it].statement).or_else(attribute)?;
    Some(format!("`{}` does not resolve", index.text(range)))
}

/// Whether `node` reads an attribute that its module or class is seen to lack.
fn is_missing(before: &dyn Db, flow: &Flow, file: File, node: NodeId) -> bool {
    let (names, index) = (&flow.names, flow.names.index(file));
    let Kind::Attr { value, name, ctx: Ctx::Load, .. } = index[node].kind else { return false };
    let name = &index[name];
    // Code may have given an object the attribute from outside.
    let is_known = || !files_with(before, name, Among::Code).is_empty();
    let lacks_it = |owner: &Value| match *owner {
        Value::Module(module) => {
            !name.starts_with("__") && names.module_member(module, name).is_empty()
        }
        Value::Instance(class, _) | Value::Class(class, _) => {
            names.owners(class, name).is_empty()
                && !name.starts_with("__")
                && !names.forwards(class)
                && names.ancestry(class).unresolved.is_empty()
                && names.metaclasses(class).is_empty()
                && !is_known()
        }
        _ => false,
    };
    let owners = flow.eval(file.node(value));
    owners.closed().is_ok_and(|all| !all.is_empty() && all.iter().all(lacks_it))
}
