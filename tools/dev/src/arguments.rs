//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};

const EXIT_CODES: &str = "Exit codes: 0 all well; 1 something failed; 2 a wrong request; 3 it could not be measured.";

/// Runs, tests and ships a project of Rhai content packs.
#[derive(Parser)]
#[command(version, after_help = EXIT_CODES)]
pub(crate) struct Arguments {
    /// The project's folder, which holds `packs`
    #[arg(short = 'C', global = true, default_value = ".", value_name = "PROJECT")]
    pub project: PathBuf,
    /// The language of the packs' texts, such as de-AT
    #[arg(long, global = true, value_name = "TAG", value_parser = language)]
    pub language: Option<String>,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run the host, reload on save, and rerun the affected tests
    Dev(Dev),
    /// Run the host as a player would
    Run {
        #[command(flatten)]
        world: World,
        /// Run this many ticks without waiting or reading commands, and end
        #[arg(long, value_name = "N")]
        ticks: Option<u64>,
        /// Write the play to this file, for `replay`; a relative path starts at the project
        #[arg(long, value_name = "FILE")]
        record: Option<PathBuf>,
        #[command(flatten)]
        profile: Profile,
    },
    /// Play a recording again, headless, and say where today's packs differ from it
    Replay(Replay),
    /// Load everything without running the host, and report every problem
    Check {
        /// Also try the migrations, tasks and ids of this saved world, without writing
        #[arg(long, value_name = "NAME")]
        world: Option<String>,
        /// Fail on warnings too
        #[arg(long)]
        strict: bool,
    },
    /// Run tests headless
    Test(Test),
    /// List or run hooks, headless
    Hook(Hook),
    /// Play a scenario, headless
    #[command(subcommand)]
    Scenario(Scenario),
    /// List the installed packs, or switch some on or off
    Packs(Packs),
    /// Check a pack, and write it to dist/ as a zip for players
    Package {
        /// The pack's id
        id: String,
        /// Refuse a pack with warnings too
        #[arg(long)]
        strict: bool,
    },
    /// Check the project, and write its packs to one zip for a web build
    Bundle {
        /// Where, from the project's folder
        #[arg(default_value = "web/project.zip")]
        file: PathBuf,
    },
    /// Install the project in a folder
    Deploy(Deploy),
    /// Start a new host, or add a pack to this project
    New(New),
    /// Write the reference of all that scripts can use, as a site, as Markdown and for editors
    Defs {
        /// Where, from the project's folder
        #[arg(default_value = "definitions")]
        folder: PathBuf,
    },
    /// Control a host that runs with `dev --serve`
    #[cfg(feature = "server")]
    Ctl(crate::ctl::Ctl),
    /// Serve the API, `check`, tests, scenarios and `ctl` to an MCP client, over standard input and output
    #[cfg(feature = "mcp")]
    Mcp {
        /// Do the one job in this file, for the server that has started this process
        #[arg(long, hide = true, value_name = "FILE")]
        job: Option<PathBuf>,
    },
    /// Serve an editor's debugger, over standard input and output
    #[cfg(feature = "editor")]
    Dap,
    /// Serve an editor, by the Language Server Protocol over standard input and output
    #[cfg(feature = "editor")]
    Lsp {
        /// Changes nothing; some editors add it
        #[arg(long, hide = true)]
        stdio: bool,
        /// Changes nothing either: the server ends with its input
        #[arg(long = "clientProcessId", hide = true, value_name = "ID")]
        client_process_id: Option<String>,
    },
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
}

impl Command {
    pub fn conditions(&self) -> Conditions {
        match self {
            Self::Dev(Dev { world, .. })
            | Self::Run { world, .. }
            | Self::Hook(Hook { world, .. })
            | Self::Scenario(Scenario::Run { world, .. }) => world.conditions.clone(),
            Self::Test(test) => test.conditions.clone(),
            _ => Conditions::default(),
        }
    }

    pub fn wants_a_profile(&self) -> bool {
        matches!(self, Self::Run { profile, .. } | Self::Test(Test { profile, .. }) if profile.profile)
    }
}

// What a run plays under, beside the project's files.
#[derive(Args, Clone, Default)]
pub(crate) struct Conditions {
    /// Seed `random::`; otherwise a new saved world gets a fresh seed, and all else 0
    #[arg(long, global = true, value_name = "N")]
    pub seed: Option<u64>,
    /// Change a setting for this run only; may be repeated
    #[arg(long, global = true, value_name = "PACK:NAME=VALUE", value_parser = setting)]
    pub set: Vec<(String, String)>,
}

#[derive(Args, Default)]
pub(crate) struct Profile {
    /// Time the scripts' functions, and print the profile at the end
    #[arg(long)]
    pub profile: bool,
}

#[derive(Args, Default)]
pub(crate) struct World {
    /// Open or start this saved world, instead of a throwaway one
    #[arg(long, global = true, value_name = "NAME")]
    pub world: Option<String>,
    /// Open no world
    #[arg(long, global = true, conflicts_with = "world")]
    pub no_world: bool,
    #[command(flatten)]
    pub conditions: Conditions,
}

#[derive(Args, Default)]
pub(crate) struct Replay {
    /// The recording; a relative path starts at the project
    pub file: PathBuf,
    /// Accept today's result, and write it into the file
    #[arg(long, conflicts_with_all = ["until", "world", "restarts"])]
    pub update: bool,
    /// Stop after this tick, as `time::ticks()` counts
    #[arg(long, value_name = "TICK")]
    pub until: Option<u64>,
    /// Keep the game as a new saved world
    #[arg(long, value_name = "NAME")]
    pub world: Option<String>,
    /// Also save and reopen the world at many ticks, and name what that changes
    #[arg(long)]
    pub restarts: bool,
    /// Run its `eval` lines, hooks and tools, also if it is not in harness/replays/
    #[arg(long)]
    pub allow_eval: bool,
    /// Log the events and store keys that fit, as the console's `trace` does; may be repeated
    #[arg(long, value_name = "PATTERN")]
    pub trace: Vec<String>,
    #[command(flatten)]
    pub profile: Profile,
}

#[derive(Args)]
pub(crate) struct Dev {
    #[command(flatten)]
    pub world: World,
    /// Let this hook change the save; may be repeated
    #[arg(long, value_name = "ID")]
    pub allow_write: Vec<String>,
    /// Print plain lines on a terminal too
    #[arg(long)]
    pub plain: bool,
    /// Look for changes at an interval, for drives that raise no file events
    #[arg(long, value_name = "SECONDS", num_args = 0..=1, default_missing_value = "0.25", value_parser = seconds)]
    pub poll: Option<Duration>,
    /// Serve the control API and the dashboard on this machine
    #[arg(long)]
    pub serve: bool,
    /// The name that `ctl --host` finds this host by
    #[arg(long, requires = "serve")]
    pub name: Option<String>,
    /// The folder of the game's web build, which is served with the packs as they are saved [default: web]
    #[arg(long, value_name = "FOLDER", requires = "serve")]
    pub web: Option<PathBuf>,
}

#[derive(Args, Default)]
pub(crate) struct Test {
    /// Suites, or packs for all of theirs; none means all
    #[arg(value_name = "SUITE")]
    pub suites: Vec<String>,
    /// Only tests whose name holds this text
    #[arg(long, value_name = "TEXT")]
    pub filter: Option<String>,
    /// Leave out this pack, and those that need it; may be repeated
    #[arg(long, value_name = "PACK")]
    pub without: Vec<String>,
    /// List the tests, and run none
    #[arg(long, conflicts_with_all = ["junit", "coverage", "profile"])]
    pub list: bool,
    /// Stop after the pass without a world
    #[arg(long)]
    pub no_world: bool,
    #[command(flatten)]
    pub conditions: Conditions,
    #[command(flatten)]
    pub profile: Profile,
    /// Stay, and rerun the suites that each save affects
    #[arg(long, conflicts_with_all = ["list", "json", "junit", "coverage", "shard", "profile"])]
    pub watch: bool,
    /// Print the report as JSON
    #[arg(long)]
    pub json: bool,
    /// Write the report as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Write the packs' line coverage as LCOV
    #[arg(long, value_name = "FILE")]
    pub coverage: Option<PathBuf>,
    /// Run part I of N; a suite is never split
    #[arg(long, value_name = "I/N", value_parser = shard)]
    pub shard: Option<(usize, usize)>,
}

#[derive(Args)]
pub(crate) struct Hook {
    #[command(subcommand)]
    pub command: HookCommand,
    #[command(flatten)]
    pub world: World,
    /// Let this hook change the save; may be repeated
    #[arg(long, global = true, value_name = "ID")]
    pub allow_write: Vec<String>,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub(crate) enum HookCommand {
    /// List the hooks, with the state of their gates
    List,
    /// Run hooks, until their observers have ended
    Run {
        #[arg(value_name = "ID", required_unless_present = "all", conflicts_with = "all")]
        ids: Vec<String>,
        /// Every hook whose gates are open, the read-only ones first
        #[arg(long)]
        all: bool,
    },
}

#[derive(Subcommand)]
pub(crate) enum Scenario {
    /// Play one, and save its evidence in .rekindle/results/
    Run {
        /// A scenario, a run's test-context.json, or the name of one in harness/scenarios/
        file: PathBuf,
        #[command(flatten)]
        world: World,
    },
    /// Print the JSON Schema of a scenario file
    Schema,
}

#[derive(Args)]
pub(crate) struct Packs {
    #[command(subcommand)]
    pub command: Option<PacksCommand>,
    /// Print the list as JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub(crate) enum PacksCommand {
    /// Switch packs on, in packs.ron
    Enable {
        #[arg(value_name = "ID", required = true)]
        ids: Vec<String>,
    },
    /// Switch packs off, in packs.ron
    Disable {
        #[arg(value_name = "ID", required = true)]
        ids: Vec<String>,
    },
    /// Grant a permission that a pack asks for, in packs.ron
    Allow { id: String, name: String },
    /// Take a permission away, in packs.ron
    Deny { id: String, name: String },
}

#[derive(Args)]
pub(crate) struct Deploy {
    /// A new or empty folder, or an earlier install; a relative path starts at the project
    pub dest: PathBuf,
    /// Leave out the harness, the hooks, the tests and dev.ron
    #[arg(long)]
    pub release: bool,
    /// Let every writing hook change the save
    #[arg(long, conflicts_with = "release")]
    pub writes: bool,
    /// Install the host's binary too
    #[arg(long, value_name = "FILE")]
    pub bin: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct New {
    /// The new host's folder
    #[arg(required_unless_present = "pack", conflicts_with = "pack")]
    pub dir: Option<PathBuf>,
    /// Add a pack with this id to the project
    #[arg(long, value_name = "ID")]
    pub pack: Option<String>,
    /// Make the host a Bevy game, whose packs read and write its components
    #[arg(long, conflicts_with = "pack")]
    pub bevy: bool,
    /// Take the Rekindle crates from this checkout
    #[arg(long, value_name = "FOLDER", conflicts_with_all = ["git", "pack"])]
    pub path: Option<PathBuf>,
    /// Take the Rekindle crates from this git repository
    #[arg(long, value_name = "URL", conflicts_with = "pack")]
    pub git: Option<String>,
}

fn language(text: &str) -> Result<String, &'static str> {
    rekindle::extension::language_tag(text).map_err(|_| "write a tag such as en, de or pt-BR")
}

fn setting(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write a setting and its value, such as guild:difficulty=hard")?;
    Ok((name.trim().into(), value.into()))
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).ok_or("write seconds, such as 0.5")
}

fn shard(text: &str) -> Result<(usize, usize), &'static str> {
    let numbers = text.split_once('/').and_then(|(part, parts)| part.parse().ok().zip(parts.parse().ok()));
    numbers.filter(|(part, parts)| (1..=*parts).contains(part)).ok_or("write I/N with I from 1 to N, such as 2/4")
}
