//! Every [case](crate::case_file) gives its one right result.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::case_file::{self, Case, require};
use crate::harness::{Output, Project, Tree, list, number, whole_words};

#[test]
fn every_case_gives_its_expected_result() {
    case_file::assert_each(Case::run);
}

impl Case {
    fn run(&self) -> Result<(), String> {
        let (before, expect) = (self.before(), &self.header["expect"]);
        let project = Project::new(&before);
        let line = format!("{} --format json", self.header["run"]);
        let dry = Output::of(&mut project.command_with_cache(&line));
        require(project.tree() == before && !project.has(".renym"), "the dry run wrote")?;
        let done = Output::of(project.command_with_cache(&line).arg("--apply"));

        let outcome = match done.status {
            Some(0) => "applied",
            Some(1) => "blocked",
            Some(3) => "refused",
            other => return Err(format!("exit {other:?}: {}{}", done.text(), done.stderr)),
        };
        let report: Value =
            serde_json::from_slice(&done.stdout).map_err(|error| error.to_string())?;
        let (outcomes, code) = expect.split_once(' ').unwrap_or((expect, ""));
        let allowed = outcomes.split("-or-").any(|it| it == outcome);
        require(allowed, format!("{outcome}, expected {expect} ({})", report["refusal"]))?;
        let (mut tree, expected) =
            (project.tree(), if outcome == "applied" { self.after() } else { before });
        for path in self.header.get("creates").iter().flat_map(|it| it.split(", ")) {
            let mut created = report["creates"].as_array().into_iter().flatten();
            let text = created.find(|it| it["path"] == path).and_then(|it| it["text"].as_str());
            require(
                text.is_some() && tree.remove(path).as_deref() == text.map(str::as_bytes),
                format!("{path} is not as reported"),
            )?;
        }
        let differing: BTreeSet<_> = tree
            .keys()
            .chain(expected.keys())
            .filter(|name| tree.get(*name) != expected.get(*name))
            .collect();
        require(differing.is_empty(), format!("wrong bytes in {differing:?}"))?;
        require(dry.status == done.status, format!("the dry run exits {:?}", dry.status))?;

        require(report["status"] == outcome, format!("the status is {}", report["status"]))?;
        if outcome == "refused" {
            return require(
                report["refusal"]["code"] == code,
                format!("refused as {}", report["refusal"]),
            );
        }
        let blocks = list(&report, "residue").iter().any(|item| item["blocking"] == true);
        require(blocks == (outcome == "blocked"), "the blocking residue does not fit the status")?;
        require(
            outcome != "applied" || self.replay(&report) == tree,
            "the reported edits were not the ones written",
        )?;
        let missing = self.unlisted(&report, outcomes == "blocked");
        require(missing.is_empty(), format!("not in the residue: {missing:?}"))
    }

    /// The tree that the report's own edits describe.
    fn replay(&self, report: &Value) -> Tree {
        let replayed = self.results().map(|(name, file)| {
            if file.has("new") {
                let created = list(report, "creates").iter().find(|it| it["path"] == name);
                return (
                    name,
                    created.and_then(|it| it["text"].as_str()).unwrap_or_default().into(),
                );
            }
            let mut bytes = file.bytes(&file.text(None));
            let mut edits: Vec<_> =
                list(report, "edits").iter().filter(|it| it["path"] == file.name).collect();
            edits.sort_by_key(|edit| (number(edit, "start"), number(edit, "end")));
            for edit in edits.into_iter().rev() {
                let new = file.encode(edit["new"].as_str().unwrap());
                bytes.splice(number(edit, "start")..number(edit, "end"), new);
            }
            (name, bytes)
        });
        replayed.collect()
    }

    /// Marked lines that the residue lacks, and lines of edited files where the old name is
    /// neither an edit nor residue.
    fn unlisted(&self, report: &Value, must_block: bool) -> Vec<(&str, usize)> {
        let arguments = self.arguments();
        let old = arguments[1].rsplit(['.', ':']).next().unwrap();
        // A copy leaves the name of its donor alone.
        let is_name = arguments[0] != "copy"
            && old.starts_with(|it: char| !it.is_ascii_digit())
            && old.chars().all(|it| it.is_alphanumeric() || it == '_');
        let is_anywhere = self.header["expect"] == "blocked anywhere";
        let mut missing = Vec::new();
        for file in self.files.iter().filter(|it| !it.has("new")) {
            let of_file = |key| list(report, key).iter().filter(|it| it["path"] == file.name);
            let listed = |line, blocking: bool| {
                of_file("residue")
                    .any(|it| number(it, "line") == line && (!blocking || it["blocking"] == true))
            };
            let text = file.text(None);
            let marked = (1..)
                .zip(text.split('\n'))
                .filter(|(_, line)| line.contains('‹') && !is_anywhere)
                .map(|(at, _)| at);
            missing.extend(
                marked.filter(|&line| !listed(line, must_block)).map(|line| (&*file.name, line)),
            );

            let bytes = file.bytes(&text);
            if is_name
                && bytes.is_ascii()
                && file.name.ends_with(".py")
                && of_file("edits").next().is_some()
            {
                let text = String::from_utf8(bytes).unwrap();
                for at in whole_words(&text, old) {
                    let line = text[..at].replace("\r\n", "\n").split(['\r', '\n']).count();
                    let edited = of_file("edits")
                        .any(|it| (number(it, "start")..number(it, "end")).contains(&at));
                    missing
                        .extend((!edited && !listed(line, false)).then_some((&*file.name, line)));
                }
            }
        }
        missing
    }
}
