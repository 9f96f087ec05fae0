//! The short ways to give a target: a bare name, a dotted suffix, `FILE:LINE` and a test's node id.
//!
//! What a short form means changes as the code does, so nothing that has landed is looked up by one.

use super::targets::close_matches;
use super::{Defined, Finder, Problem};
use crate::db::Place;
use crate::report::SymbolKind;
use crate::request::Site;
use crate::scan::{Among, files_with, normalize};
use crate::workspace::is_file;

/// How many choices a refusal lists.
const CHOICES: usize = 20;

impl Finder<'_, '_> {
    /// The target that `typed` is short for. `None` if it is no short form, or stands for nothing.
    pub(crate) fn expand(&self, typed: &str) -> Result<Option<String>, Problem> {
        if let Some((path, rest)) = typed.split_once("::") {
            // The brackets hold the id of one parameter set.
            let names = rest.split('[').next().unwrap_or(rest).replace("::", ".");
            let target = format!("{path}:{names}");
            let defined = self.definition_of(self.find_target(&target)?);
            return Ok(Some(defined.map_or(target, |it| self.describe(&it).target)));
        }
        match typed.parse() {
            Ok(Site::Line(path, line)) => self.only(typed, self.on_line(&path, line)?).map(Some),
            Ok(Site::Position(..)) => Ok(None),
            _ if typed.contains('/') => Ok(None),
            _ => self.by_suffix(typed),
        }
    }

    fn by_suffix(&self, typed: &str) -> Result<Option<String>, Problem> {
        let Err(problem @ (Problem::NotFound(_) | Problem::External(_))) = self.find_target(typed)
        else {
            return Ok(None);
        };
        let dotted = normalize(&typed.replace(':', "."));
        let found = self.ending_with(&dotted);
        let Some((parent, last)) = dotted.rsplit_once('.') else {
            return match problem {
                _ if !found.is_empty() => self.only(typed, found).map(Some),
                Problem::NotFound(_) => Err(self.no_such_name(&dotted)),
                _ => Ok(None),
            };
        };
        // A path that starts at a real module is meant in full, and is most likely out of date.
        let top = crate::pack::path::top(&dotted);
        if matches!(problem, Problem::External(_)) || self.find_module(top).is_ok() {
            return match problem {
                Problem::NotFound(message) if !found.is_empty() => Err(Problem::NotFound(format!(
                    "{message}\nthese end like it:{}",
                    self.list(&found)
                ))),
                _ => Ok(None),
            };
        }
        if !found.is_empty() {
            return self.only(typed, found).map(Some);
        }
        // The member may be inherited, or else the miss is best told of the class.
        let holders = self.ending_with(parent);
        let members = holders.iter().map(|it| {
            let separator = if it.kind == SymbolKind::Module { ':' } else { '.' };
            self.find_target(&format!("{}{separator}{last}", self.full_name(&it.named)))
        });
        let (members, misses): (Vec<_>, Vec<_>) = members.partition(Result::is_ok);
        let members = members.into_iter().flatten().map(|it| (self.full_name(&it), it));
        let (names, members): (Vec<_>, Vec<_>) = members.unzip();
        let ours: Vec<_> = members.into_iter().filter_map(|it| self.definition_of(it)).collect();
        match (names.first(), misses.into_iter().next()) {
            _ if !ours.is_empty() => self.only(typed, ours).map(Some),
            (Some(name), _) => {
                Err(Problem::External(format!("`{name}` is defined outside the workspace")))
            }
            (None, Some(Err(miss))) => Err(miss),
            _ => Ok(None),
        }
    }

    /// The definitions whose full name ends with `dotted`. The minor ones count only if no other does.
    fn ending_with(&self, dotted: &str) -> Vec<Defined> {
        let (last, tail) = (crate::pack::path::last(dotted), format!(".{dotted}"));
        let mut found = self.modules(|it| it == last);
        let files = if last.is_empty() { &[] } else { files_with(self.db, last, Among::Code) };
        self.db.warm(files, |db, file| _ = crate::index::file_index(db, *file));
        found.extend(files.iter().flat_map(|&file| self.defined_as(file, last)));
        found.retain(|it| {
            format!(".{}", self.full_name(&it.named).replace(':', ".")).ends_with(&tail)
        });
        if !found.iter().all(|it| self.is_minor(it)) {
            found.retain(|it| !self.is_minor(it));
        }
        found
    }

    fn no_such_name(&self, name: &str) -> Problem {
        let modules = self.modules(|_| true).into_iter().map(|it| it.named.spelled.to_string());
        let close = close_matches(name, modules, "");
        let advice =
            if close.is_empty() { "; `renym find` looks for names like it" } else { &close };
        Problem::NotFound(format!("nothing in the workspace is named `{name}`{advice}"))
    }

    /// The function or class whose name is on a line, else what else it defines, else what it uses.
    fn on_line(&self, path: &str, line: u32) -> Result<Vec<Defined>, Problem> {
        if !is_file(self.db, path) {
            return Err(self.no_file(path));
        }
        let file = self.db.file(Place::Workspace, path);
        let index = self.names.index(file);
        let is_on_line = |node: crate::index::NodeId| {
            index.line(file.path(self.db), index[node].focus().start()) == line as usize
        };
        let mut found = self.defined_in(file, |_| true);
        found.retain(|it| it.node.is_some_and(is_on_line));
        let mut nodes: Vec<_> =
            index.node_ids().filter(|&it| index[it].name().is_some() && is_on_line(it)).collect();
        // A property's setter is not the first definition of its name.
        let headers: Vec<_> = index
            .scope_ids()
            .filter_map(|it| index[it].name)
            .filter(|&it| is_on_line(it))
            .collect();
        if !headers.is_empty() {
            (nodes, found) = (headers, Vec::new());
        }
        if found.is_empty() {
            nodes.sort_by_key(|&it| index[it].focus().start());
            let meant = nodes.into_iter().flat_map(|it| self.at_node(file, it).unwrap_or_default());
            found.extend(meant.filter_map(|it| self.definition_of(it)));
        }
        match &index.fault {
            _ if !found.is_empty() => Ok(found),
            Some(fault) => Err(Problem::NotFound(format!("{path} cannot be analysed: {fault}"))),
            None => Err(Problem::NotFound(format!(
                "{path}:{line} has no name that the workspace defines"
            ))),
        }
    }

    /// The target for `found`, if they are one family.
    fn only(&self, typed: &str, found: Vec<Defined>) -> Result<String, Problem> {
        let families: Vec<_> = self.one_of_each_family(found).take(CHOICES + 1).collect();
        match &families[..] {
            [only] => Ok(self.describe(only).target),
            _ => Err(Problem::Ambiguous(format!(
                "`{typed}` can mean several things; give one of these:{}",
                self.list(&families)
            ))),
        }
    }

    fn list(&self, found: &[Defined]) -> String {
        let line = |it: &Defined| {
            let it = self.describe(it);
            let word = shlex::try_quote(&it.target).map_or_else(|_| it.target.clone(), Into::into);
            format!("\n{word}  # {} at {}:{}", it.kind, it.path, it.line)
        };
        let more =
            if found.len() > CHOICES { "\n... and more, which `renym find` lists" } else { "" };
        found.iter().take(CHOICES).map(line).collect::<String>() + more
    }
}
