//! `renym generate`: text that is derived from the command and manifest definitions.

use std::fmt::{self, Write};

use clap::{Arg, Command, CommandFactory};
use serde_json::Value;

use crate::app::manifest::Settings;
use crate::args::{Cli, Generate};
use crate::exit::{self, Exit};
use crate::terminal;

pub(super) fn run(what: &Generate) -> anyhow::Result<Exit> {
    let mut command = Cli::command();
    let schema = || schemars::schema_for!(Settings).to_value();
    let (mut bytes, mut text) = (Vec::new(), String::new());
    match what {
        Generate::Completions { shell } => {
            clap_complete::generate(*shell, &mut command, "renym", &mut bytes)
        }
        Generate::Man => clap_mangen::Man::new(command).render(&mut bytes)?,
        Generate::Schema => writeln!(text, "{:#}", schema())?,
        Generate::Commands => write_commands(&mut text, command)?,
        Generate::LibrarySchema => text = renym_engine::model_schema(),
        Generate::Configuration => {
            write_keys(&mut text, include_str!("configuration.md"), &schema())?
        }
        Generate::Vocabulary => write_keys(
            &mut text,
            include_str!("vocabulary.md"),
            &serde_json::from_str(&renym_engine::model_schema())?,
        )?,
    }
    bytes.extend(text.into_bytes());
    terminal::print(&bytes).map(|_| Exit::Success)
}

fn write_commands(out: &mut String, command: Command) -> fmt::Result {
    let mut command = command.disable_help_subcommand(true);
    command.build();
    writeln!(
        out,
        "# Commands\n\n<!-- Made by `renym generate commands` from cli/src/args/. -->\n"
    )?;
    writeln!(out, "Every command that plans is a dry run until you add `--apply` or `--branch`.")?;
    writeln!(out, "Results go to standard output, and progress and logs to standard error.")?;
    writeln!(
        out,
        "A file in a target or a site may be absolute, or relative to the current folder or the root."
    )?;
    writeln!(
        out,
        "Globs are relative to the root.\n\n```text\n{}\n```\n\n## Global options",
        exit::MEANINGS
    )?;
    write_arguments(out, command.get_arguments().filter(|it| it.is_global_set()))?;
    command.get_subcommands().try_for_each(|it| write_command(out, it))
}

fn write_command(out: &mut String, command: &Command) -> fmt::Result {
    if command.is_hide_set() {
        return Ok(());
    }
    writeln!(out, "\n## `{}`\n", command.get_bin_name().unwrap_or_default())?;
    writeln!(out, "{}.\n", command.get_about().unwrap_or_default())?;
    let usage = command.clone().render_usage();
    writeln!(out, "```text\n{usage}\n\n{}\n```", command.get_after_help().unwrap_or_default())?;
    write_arguments(
        out,
        command.get_arguments().filter(|it| !it.is_global_set() && it.get_id() != "help"),
    )?;
    command.get_subcommands().try_for_each(|it| write_command(out, it))
}

fn write_arguments<'a>(out: &mut String, arguments: impl Iterator<Item = &'a Arg>) -> fmt::Result {
    for (index, argument) in arguments.enumerate() {
        if index == 0 {
            writeln!(out, "\n| Argument | Meaning |\n| --- | --- |")?;
        }
        let short = argument.get_short().map(|short| format!("`-{short}`, ")).unwrap_or_default();
        write!(out, "| {short}`{argument}` | {}.", argument.get_help().unwrap_or_default())?;
        if argument.get_action().takes_values() {
            let values = argument.get_possible_values();
            if !values.is_empty() {
                let names: Vec<&str> = values.iter().map(|value| value.get_name()).collect();
                write!(out, " One of `{}`.", names.join("`, `"))?;
            }
            for default in argument.get_default_values() {
                write!(out, " By default `{}`.", default.display())?;
            }
        }
        writeln!(out, " |")?;
    }
    Ok(())
}

fn write_keys(out: &mut String, preface: &str, schema: &Value) -> fmt::Result {
    out.push_str(preface);
    let definitions = schema["$defs"].as_object().into_iter().flat_map(|all| all.values());
    let definitions = definitions.filter(|it| it["properties"].is_object());
    for table in std::iter::once(schema).chain(definitions) {
        let about = table["description"].as_str().unwrap_or_default();
        let title =
            if table == schema { "Top level" } else { about.split(". ").next().unwrap_or(about) };
        writeln!(
            out,
            "\n## {}\n\n| Key | Type | Meaning |\n| --- | --- | --- |",
            title.trim_end_matches('.')
        )?;
        for (key, property) in table["properties"].as_object().into_iter().flatten() {
            let required =
                table["required"].as_array().is_some_and(|keys| keys.iter().any(|it| it == key));
            let kind = match property["type"].as_str().or(property["type"][0].as_str()) {
                Some("array") if property["items"]["type"] == "string" => "list of strings",
                Some("array") => "list of tables",
                Some("object") => "table",
                None if property.to_string().contains("$defs/When")
                    || property.to_string().contains("$defs/History") =>
                {
                    "table"
                }
                other => other.unwrap_or("string"),
            };
            let meaning = property["description"].as_str().unwrap_or_default().replace('\n', " ");
            writeln!(
                out,
                "| `{key}` | {kind}{} | {meaning} |",
                if required { ", required" } else { "" }
            )?;
        }
    }
    Ok(())
}
