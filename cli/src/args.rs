//! Every command and flag. The help, the man page, the completions and `docs/commands.md` all
//! come from here.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Arg, ArgAction, ArgMatches, Args, Parser, Subcommand, ValueEnum};
use renym_engine::{Answer, ChangeKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Rename Python symbols and move modules. A rename is complete, or it stops before the first write.
///
/// Every command that plans is a dry run until you add --apply.
#[derive(Parser)]
#[command(name = "renym", version, max_term_width = 100, after_long_help = crate::exit::MEANINGS)]
#[command(after_help = "Example:\n  renym rename shop.cart.Cart.total subtotal --apply")]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Rename symbols or modules, all at once
    #[command(after_help = "Examples:
  renym rename shop.cart.Cart.total subtotal
  renym rename shop/cart.py:12:9 subtotal --apply --verify 'pytest -q'
  renym rename wire.encode decode wire.decode encode --apply")]
    Rename(Rename),

    /// Move modules, packages, functions, classes or variables, and edit everything that names them
    #[command(after_help = "Examples:
  renym move shop.util shop.core.util --apply
  renym move shop.cart:Coupon shop.coupons:Coupon --with-dependencies
  renym move shop.core shop --merge")]
    Move(Move),
    /// Make a sibling of a function, with some of its free names replaced
    #[command(
        after_help = "Example:\n  renym copy shop.io:save_json shop.io:save_yaml --with to_json=to_yaml"
    )]
    Copy(Sibling),
    /// Rewrite the string literals whose whole value is OLD
    #[command(
        after_help = "Example:\n  renym literal --kind path data/prices.csv data/tariffs.csv"
    )]
    Literal(Literal),

    /// List a symbol's definitions and uses, and say whether it can be renamed
    #[command(after_help = "Example:\n  renym refs shop.cart:Cart.total")]
    Refs(Refs),

    /// Show the facts behind one site's verdict, and where an unknown value was lost
    #[command(after_help = "Example:\n  renym why shop.cart:Cart.total shop/report.py:12")]
    Why(Why),

    /// Plan the manifest's pending entries as one transaction
    #[command(after_help = "Example:\n  renym run --apply")]
    Run(Run),

    /// Give the state of each manifest entry, and find code that still uses an old name
    #[command(after_help = "Examples:\n  renym check --format github\n  renym check --fix")]
    Check(Check),

    /// Run `check` again after every change, and answer other commands as the daemon does
    #[command(after_help = "Example:\n  renym watch")]
    Watch(Watch),

    /// Keep the analysis warm in the background, for other commands to use
    #[command(subcommand, after_help = "Example:\n  renym daemon start")]
    Daemon(Daemon),

    /// Serve renames, references and stale uses to an editor, over standard input and output
    #[command(after_help = "Example:\n  renym lsp")]
    Lsp(Lsp),

    /// Derive a saved plan again, and write it if it is the same
    #[command(after_help = "Example:
  renym rename shop.cart.add put --save-plan plan.json
  renym apply plan.json")]
    Apply(Apply),

    /// Restore what a run wrote, unless it has been edited since
    #[command(after_help = "Examples:\n  renym undo\n  renym undo 3")]
    Undo(Undo),

    /// List the runs that have a journal
    #[command(after_help = "Example:\n  renym runs --format json")]
    Runs(Listing),

    /// Follow a library's renames in the code that uses it
    ///
    /// A file migrates wholly or not at all. The exit status is 1 if any file is withheld.
    #[command(
        after_help = "Examples:\n  renym migrate stdlib\n  renym migrate shop-2.0.toml --apply"
    )]
    Migrate(Migrate),

    /// Check, make and print packs, which say what a library renamed
    #[command(subcommand, after_help = "Example:\n  renym pack validate shop-2.0.toml")]
    Pack(Pack),

    /// Print shell completions, the man page, the manifest's schema or a reference page
    #[command(subcommand, after_help = "Example:\n  renym generate completions zsh")]
    Generate(Generate),
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Global options")]
pub(crate) struct Global {
    /// The project's root. By default the enclosing git work tree, else the nearest folder with
    /// renym.toml or pyproject.toml, else the current folder
    #[arg(long, global = true, value_name = "DIR")]
    pub project: Option<PathBuf>,
    /// The interpreter or environment whose packages count. By default VIRTUAL_ENV, conda, .venv or
    /// venv, then the one on PATH
    #[arg(long, global = true, value_name = "PATH")]
    pub python: Option<PathBuf>,
    /// Leave these files out altogether
    #[arg(long, global = true, value_name = "GLOB", value_parser = glob)]
    pub exclude: Vec<String>,
    /// Plan in this process, even if a daemon is running
    #[arg(long, global = true)]
    pub no_daemon: bool,
    /// How many threads to use. By default one for each core
    #[arg(short, long, global = true, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// When to use colour. `auto` honours NO_COLOR
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    pub color: clap::ColorChoice,
    /// Print the time taken and the work done to standard error
    #[arg(long, global = true)]
    pub stats: bool,
    /// Print no progress or notes, and in the full format only what stops the run
    #[arg(short, long, global = true, conflicts_with = "verbose")]
    pub quiet: bool,
    /// In the full format, list every blocking site, warning and occurrence that stays
    #[arg(short, long, global = true)]
    pub verbose: bool,
}

#[derive(Args)]
pub(crate) struct Rename {
    /// Pairs of a target and its new name. A target is a dotted path (shop.cart.Cart.total), the
    /// same with a colon after the module, or FILE:LINE:COLUMN
    #[arg(required = true, num_args = 2.., value_names = ["TARGET", "NEW"])]
    pub pairs: Vec<String>,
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

/// The flags of a request that is typed on the command line.
#[derive(Args)]
pub(crate) struct OneRequest {
    /// Plan again after every change, until Ctrl-C
    #[arg(long, conflicts_with_all = ["apply", "branch", "save", "save_plan", "packet", "emit_pack", "interactive", "second_opinion"])]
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
    /// Decide the blocking sites at the terminal, like sites together
    #[arg(short, long)]
    pub interactive: bool,
    /// Ask this language server for the same rename, and hold its answer against the plan. It is
    /// split into words and run in the root, with no shell
    #[arg(long, value_name = "COMMAND")]
    pub second_opinion: Option<String>,
    /// How long that server may take over any one answer
    #[arg(long, value_name = "SECONDS", default_value = "120", requires = "second_opinion", value_parser = seconds)]
    pub server_timeout: Duration,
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
    /// Do not take a name's being unique as evidence
    #[arg(long)]
    pub strict: bool,
    /// Also rewrite the name where comments, docstrings and docs plainly write it as code
    #[arg(long)]
    pub prose: bool,
}

#[derive(Args, Default)]
pub(crate) struct Writing {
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

#[derive(Args)]
pub(crate) struct Refs {
    /// A dotted path, the same with a colon after the module, or FILE:LINE:COLUMN
    pub target: String,
    /// Do not take a name's being unique as evidence
    #[arg(long)]
    pub strict: bool,
    /// What to print
    #[arg(long, default_value = "full")]
    pub format: Format,
}

#[derive(Args)]
pub(crate) struct Why {
    /// A dotted path, the same with a colon after the module, or FILE:LINE:COLUMN
    pub target: String,
    /// FILE:LINE for every site on that line, or FILE:LINE:COLUMN for one
    pub site: String,
    /// Do not take a name's being unique as evidence
    #[arg(long)]
    pub strict: bool,
    /// What to print
    #[arg(long, default_value = "full")]
    pub format: ListFormat,
}

#[derive(Args)]
pub(crate) struct Run {
    /// By default renym.toml in the root, else the root's pyproject.toml
    pub manifest: Option<PathBuf>,
    #[command(flatten)]
    pub planning: Planning,
}

#[derive(Args)]
pub(crate) struct Checking {
    /// By default renym.toml in the root, else the root's pyproject.toml
    pub manifest: Option<PathBuf>,
    /// What to print
    #[arg(long, default_value = "full")]
    pub format: Format,
    #[command(flatten)]
    pub decisions: Decisions,
    #[command(flatten)]
    pub rules: Rules,
}

#[derive(Args)]
pub(crate) struct Check {
    /// Edit the code that still uses an old name
    #[arg(long)]
    pub fix: bool,
    #[command(flatten)]
    pub checking: Checking,
}

#[derive(Args)]
pub(crate) struct Watch {
    /// Look for changes every second instead of waiting for events
    #[arg(long)]
    pub poll: bool,
    #[command(flatten)]
    pub checking: Checking,
}

#[derive(Subcommand)]
pub(crate) enum Daemon {
    /// Start this project's daemon, and return once it serves
    #[command(after_help = "Example:\n  renym daemon start --idle-timeout 600")]
    Start(Serve),
    /// Stop this project's daemon
    #[command(after_help = "Example:\n  renym daemon stop")]
    Stop,
    /// Say whether a daemon serves this project. The exit status is 1 if none does
    #[command(after_help = "Example:\n  renym daemon status --format json")]
    Status(Listing),
    /// Serve in the foreground, for a service manager
    #[command(after_help = "Example:\n  renym daemon serve")]
    Serve(Serve),
}

#[derive(Args)]
pub(crate) struct Serve {
    /// Exit after this long without a question
    #[arg(long, value_name = "SECONDS", default_value = "10800", value_parser = seconds)]
    pub idle_timeout: Duration,
    /// Sweep the tree before each answer instead of waiting for events
    #[arg(long)]
    pub poll: bool,
}

#[derive(Args)]
pub(crate) struct Lsp {
    /// Sweep the tree before each answer instead of waiting for events
    #[arg(long)]
    pub poll: bool,
    /// Some clients add this to every server's command line
    #[arg(long, hide = true)]
    pub stdio: bool,
    #[command(flatten)]
    pub rules: Rules,
}

#[derive(Args)]
pub(crate) struct Apply {
    /// A file from --save-plan, or a review packet's plan.json
    pub plan: PathBuf,
    /// Plan again on today's tree, and go on if the targets are still the same
    #[arg(long)]
    pub rebase: bool,
    /// What to print
    #[arg(long, default_value = "full")]
    pub format: Format,
    #[command(flatten)]
    pub writing: Writing,
}

#[derive(Args)]
pub(crate) struct Migrate {
    /// A pack's file, or a bundled pack: pypdf or stdlib
    #[arg(required = true, value_name = "PACK")]
    pub packs: Vec<String>,
    /// What to print
    #[arg(long, default_value = "full")]
    pub format: Format,
    #[command(flatten)]
    pub decisions: Decisions,
    /// Decide the blocking sites at the terminal, like sites together
    #[arg(short, long)]
    pub interactive: bool,
    #[command(flatten)]
    pub rules: Rules,
    /// Write the files that can migrate
    #[arg(long, help_heading = "Writing")]
    pub apply: bool,
    #[command(flatten)]
    pub writing: Writing,
}

#[derive(Subcommand)]
pub(crate) enum Pack {
    /// Check that packs are coherent. The exit status is 2 if one is not
    #[command(after_help = "Example:\n  renym pack validate shop-2.0.toml")]
    Validate {
        /// A pack's file, or a bundled pack
        #[arg(required = true, value_name = "PACK")]
        packs: Vec<String>,
    },
    /// Make a pack by comparing two releases of a library, without running them
    #[command(
        after_help = "Example:\n  renym pack synth shop-1.4/ shop-2.0-py3-none-any.whl -o shop-2.0.toml"
    )]
    Synth(Synth),
    /// Print a bundled pack
    #[command(after_help = "Example:\n  renym pack show stdlib")]
    Show {
        /// pypdf or stdlib
        name: String,
    },
}

#[derive(Args)]
pub(crate) struct Synth {
    /// The old release: a source folder or a wheel
    pub old: PathBuf,
    /// The new release: a source folder or a wheel
    pub new: PathBuf,
    /// Write the pack to this file instead of printing it
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// The distribution's name. By default the one in the old release's metadata
    #[arg(long, value_name = "NAME")]
    pub distribution: Option<String>,
    /// The old release's version. By default the one in its metadata
    #[arg(long, value_name = "VERSION")]
    pub from: Option<String>,
    /// The new release's version. By default the one in its metadata
    #[arg(long, value_name = "VERSION")]
    pub to: Option<String>,
}

#[derive(Args)]
pub(crate) struct Undo {
    /// A number from `renym runs`. By default the newest applied run
    pub run: Option<u64>,
    /// Restore files that changed after the run too, and keep their later contents in the run's folder
    #[arg(long)]
    pub force: bool,
    #[command(flatten)]
    pub listing: Listing,
}

#[derive(Args)]
pub(crate) struct Listing {
    /// What to print
    #[arg(long, default_value = "full")]
    pub format: ListFormat,
}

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
    /// An LSP WorkspaceEdit, in which blocking sites are edits that need confirmation
    WorkspaceEdit,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// Annotations for GitHub Actions
    Github,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum ListFormat {
    Full,
    Json,
}

#[derive(Subcommand)]
pub(crate) enum Generate {
    /// Completions for a shell
    #[command(after_help = "Example:\n  renym generate completions bash")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// The man page
    #[command(after_help = "Example:\n  renym generate man > renym.1")]
    Man,
    /// The JSON schema of renym.toml
    #[command(after_help = "Example:\n  renym generate schema")]
    Schema,
    /// The JSON schema of a library model
    #[command(after_help = "Example:\n  renym generate library-schema")]
    LibrarySchema,
    /// The command reference, in Markdown
    #[command(hide = true)]
    Commands,
    /// The manifest reference, in Markdown
    #[command(hide = true)]
    Configuration,
    /// The reference of library models, in Markdown
    #[command(hide = true)]
    Vocabulary,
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

fn substitution(text: &str) -> Result<(String, String), &'static str> {
    let (old, new) = text.split_once('=').ok_or("expected OLD=NEW")?;
    Ok((old.to_owned(), new.to_owned()))
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|it| Duration::try_from_secs_f64(it).ok());
    duration.filter(|it| !it.is_zero()).ok_or("expected a positive number of seconds")
}

pub(crate) fn glob(text: &str) -> Result<String, globset::Error> {
    globset::Glob::new(text).map(|_| text.to_owned())
}
