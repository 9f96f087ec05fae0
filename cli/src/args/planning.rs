//! The commands that plan a request, and the flags that shape and write a plan.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Arg, ArgAction, ArgMatches, Args};
use renym_engine::{Answer, SymbolKind};

use super::values::{Format, LiteralKind, Style, glob, kind, seconds, substitution};

#[derive(Args)]
pub(crate) struct Rename {
    /// Pairs of a target and its new name. A target is a name or a dotted path (total, Cart.total,
    /// shop.cart:Cart.total), FILE:LINE, FILE:LINE:COLUMN or FILE::Class::name
    #[arg(required = true, num_args = 2.., value_names = ["TARGET", "NEW"])]
    pub pairs: Vec<String>,
    /// Also rename the names that are built from the target's words, and tied to it by scope, type or use
    #[arg(long)]
    pub related: bool,
    #[command(flatten)]
    pub request: OneRequest,
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("naming").args(["style", "pattern"]).required(true))]
pub(crate) struct Bulk {
    /// Give the names this style
    #[arg(long)]
    pub style: Option<Style>,
    /// Rename the names in which this regular expression matches
    #[arg(long = "match", value_name = "REGEX", requires = "to")]
    pub pattern: Option<String>,
    /// What replaces each match. $1 or ${name} stands for a group
    #[arg(long, value_name = "TEMPLATE", conflicts_with = "style")]
    pub to: Option<String>,
    /// Rename only these kinds. By default those that the style is for, and for a pattern all but modules
    #[arg(long, value_delimiter = ',', value_parser = kind())]
    pub kind: Vec<SymbolKind>,
    /// Rename only what these files define. Its uses and overrides follow everywhere
    #[arg(long = "in", value_name = "GLOB", value_parser = glob)]
    pub within: Vec<String>,
    #[command(flatten)]
    pub request: OneRequest,
}

#[derive(Args)]
pub(crate) struct Move {
    /// Pairs of what moves and its new dotted path. A module may be given by its file or folder,
    /// and a definition as MODULE:NAME
    #[arg(required = true, num_args = 2.., value_names = ["OLD", "NEW"])]
    pub pairs: Vec<String>,
    /// Make the packages that the destination lacks
    #[arg(long)]
    pub parents: bool,
    /// Move a package's contents into a package that exists
    #[arg(long)]
    pub merge: bool,
    /// Take along the definitions that only the moved code needs
    #[arg(long)]
    pub with_dependencies: bool,
    #[command(flatten)]
    pub request: OneRequest,
}

#[derive(Args)]
pub(crate) struct Sibling {
    /// The function, as MODULE:NAME
    pub donor: String,
    /// The copy, as MODULE:NAME
    pub new: String,
    /// Replace this free name of the function
    #[arg(long, value_name = "OLD=NEW", value_parser = substitution)]
    pub with: Vec<(String, String)>,
    /// Make the packages that the destination lacks
    #[arg(long)]
    pub parents: bool,
    #[command(flatten)]
    pub request: OneRequest,
}

#[derive(Args)]
pub(crate) struct Literal {
    /// How the value is read
    #[arg(long, default_value = "exact")]
    pub kind: LiteralKind,
    /// The value now
    pub old: String,
    /// The value afterwards
    pub new: String,
    #[command(flatten)]
    pub request: OneRequest,
}

// The flags of a request that is typed on the command line.
#[derive(Args)]
pub(crate) struct OneRequest {
    /// Plan again after every change, until Ctrl-C
    #[arg(long, conflicts_with_all = ["apply", "branch", "save", "save_plan", "packet", "emit_pack", "interactive", "second_opinion", "observe"])]
    pub watch: bool,
    /// With --watch, look for changes every second instead of waiting for events
    #[arg(long, requires = "watch")]
    pub poll: bool,
    #[command(flatten)]
    pub planning: Planning,
}

#[derive(Args)]
pub(crate) struct Planning {
    /// What to print
    #[arg(long, default_value = "full")]
    pub format: Format,
    #[command(flatten)]
    pub decisions: Decisions,
    /// Decide at the terminal: which of the names that --related or bulk found, and the blocking sites
    #[arg(short, long)]
    pub interactive: bool,
    /// Ask this language server for the same rename, and hold its answer against the plan. It is
    /// split into words and run in the root, with no shell
    #[arg(long, value_name = "COMMAND")]
    pub second_opinion: Option<String>,
    /// How long that server may take over any one answer
    #[arg(long, value_name = "SECONDS", default_value = "120", requires = "second_opinion", value_parser = seconds)]
    pub server_timeout: Duration,
    /// Run these tests once, and take what the unsure sites meet as evidence. It is split into words
    /// and run in the root, with no shell
    #[arg(long, value_name = "COMMAND")]
    pub observe: Option<String>,
    /// Kill that command and its children after this long
    #[arg(long, value_name = "SECONDS", requires = "observe", value_parser = seconds)]
    pub observe_timeout: Option<Duration>,
    #[command(flatten)]
    pub rules: Rules,
    /// Keep the name that the outside sees, such as a column, a JSON key or a command, by writing it down
    #[arg(long)]
    pub pin: bool,
    /// Let a Django table or column follow the rename, and write the migration
    #[arg(long)]
    pub migration: bool,
    /// Leave the old name working for outside callers, with a DeprecationWarning
    #[arg(long)]
    pub deprecate: bool,
    /// Refuse a plan with more edits than this
    #[arg(long, value_name = "N")]
    pub max_edits: Option<u64>,
    /// Refuse a plan after which the Python sources, untouched ones included, are larger than this
    #[arg(long, value_name = "N")]
    pub max_bytes: Option<u64>,
    /// Write the plan
    #[arg(long, help_heading = "Writing")]
    pub apply: bool,
    /// Record the request and its decisions in the manifest
    #[arg(long, help_heading = "Writing", conflicts_with_all = ["save_plan", "packet"])]
    pub save: bool,
    /// Store the plan for `renym apply`, and change nothing else
    #[arg(long, help_heading = "Writing", value_name = "FILE", conflicts_with_all = ["apply", "branch"])]
    pub save_plan: Option<PathBuf>,
    /// Write a review packet to this new folder outside the project, and change nothing else
    #[arg(long, help_heading = "Writing", value_name = "DIR", conflicts_with_all = ["apply", "branch"])]
    pub packet: Option<PathBuf>,
    /// Write the public renames and moves as a pack, for the project's users to migrate with
    #[arg(long, help_heading = "Writing", value_name = "FILE")]
    pub emit_pack: Option<PathBuf>,
    /// The version that the pack leads to. By default the project's next minor version
    #[arg(long, help_heading = "Writing", value_name = "VERSION", requires = "emit_pack")]
    pub pack_to: Option<String>,
    #[command(flatten)]
    pub writing: Writing,
}

#[derive(Args)]
pub(crate) struct Rules {
    /// Rewrite no string in these files
    #[arg(long, value_name = "GLOB", value_parser = glob)]
    pub keep: Vec<String>,
    /// Take neither a name's being unique nor an observed run as evidence
    #[arg(long)]
    pub strict: bool,
    /// Also rewrite the name where comments, docstrings and docs plainly write it as code
    #[arg(long)]
    pub prose: bool,
}

#[derive(Args, Default)]
pub(crate) struct Writing {
    /// Run this formatter or import sorter on the changed Python files, as a part of the write. It is
    /// split into words and run in the root, with no shell. Several run in turn
    #[arg(long, help_heading = "Writing", value_name = "COMMAND", conflicts_with = "branch")]
    pub then: Vec<String>,
    /// Kill such a command and its children after this long
    #[arg(long, help_heading = "Writing", value_name = "SECONDS", requires = "then", value_parser = seconds)]
    pub then_timeout: Option<Duration>,
    /// Run this before and after the write, and roll back if it then fails. It is split into words
    /// and run in the root, with no shell
    #[arg(long, help_heading = "Writing", value_name = "COMMAND", conflicts_with = "branch")]
    pub verify: Option<String>,
    /// Kill the verifying command and its children after this long
    #[arg(long, help_heading = "Writing", value_name = "SECONDS", requires = "verify", value_parser = seconds)]
    pub verify_timeout: Option<Duration>,
    /// Commit the result to this new branch, and leave the work tree and the index alone
    #[arg(long, help_heading = "Writing", value_name = "NAME")]
    pub branch: Option<String>,
    /// Move or migrate files although there are uncommitted changes
    #[arg(long, help_heading = "Writing")]
    pub allow_dirty: bool,
}

impl Writing {
    pub(crate) fn require_write(&self, writes: bool) -> anyhow::Result<()> {
        let flag = self.command_flag().filter(|_| !writes);
        flag.map_or(Ok(()), |flag| Err(anyhow::anyhow!("{flag} needs --apply")))
    }

    /// A flag that was given, and that means nothing without a write.
    pub(crate) fn command_flag(&self) -> Option<&'static str> {
        self.verify.as_ref().map(|_| "--verify").or(self.then.first().map(|_| "--then"))
    }
}

/// `--accept` and `--reject` in the order typed, since the last of equally narrow ones holds.
pub(crate) struct Decisions(pub Vec<(Answer, String)>);

impl Decisions {
    const FLAGS: [(&str, Answer, &str); 2] = [
        (
            "accept",
            Answer::Accept,
            "Edit these blocking sites: a glob, FILE:LINE, FILE:LINE:COLUMN or a group's @ID",
        ),
        ("reject", Answer::Reject, "Leave these blocking sites as they are, and go on"),
    ];
}

impl Args for Decisions {
    fn augment_args(command: clap::Command) -> clap::Command {
        command.args(Self::FLAGS.map(|(name, _, help)| {
            Arg::new(name).long(name).value_name("SITE").action(ArgAction::Append).help(help)
        }))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Decisions {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut typed = Vec::new();
        for (name, answer, _) in Self::FLAGS {
            let sites = matches.get_many::<String>(name).into_iter().flatten();
            let places = matches.indices_of(name).into_iter().flatten();
            typed.extend(places.zip(sites.map(|site| (answer, site.clone()))));
        }
        typed.sort_by_key(|(place, _)| *place);
        Ok(Self(typed.into_iter().map(|(_, decision)| decision).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|decisions| *self = decisions)
    }
}
