//! Measures Rekindle beside plain Rhai and Lua 5.4, interleaved in one run.
//!
//! Every measurement checks that the work was really done: each side has to arrive at the same sum.

mod cold;
mod compute;
mod corpus;
mod dispatch;
mod editing;
mod entities;
mod heap;
mod host;
mod idioms;
mod loading;
mod memory;
mod overruns;
mod patching;
mod peers;
mod replays;
mod sampling;
mod saving;
mod snapshots;
mod soak;
mod tasks;

use clap::Parser;

/// Measures Rekindle beside plain Rhai and Lua. Run it with --release.
#[derive(Parser)]
struct Options {
    /// Print one JSON object, in place of the table
    #[arg(long)]
    json: bool,
    /// Only the measurements of this part
    #[arg(long, value_parser = ["loading", "editing", "patching", "dispatch", "compute", "idioms", "tasks", "saving", "snapshots", "replays", "budgets", "memory"])]
    only: Option<String>,
    /// Instead: save a file this often under the real watcher, with events flowing
    #[arg(long, value_name = "SAVES", conflicts_with_all = ["json", "only"])]
    soak: Option<usize>,
    /// What the measurement of cold loads starts this program with
    #[arg(long, hide = true)]
    cold: Option<cold::Side>,
}

#[derive(Clone, Copy)]
enum Target {
    AtLeast(f64),
    AtMost(f64),
    None,
}

struct Figure {
    key: &'static str,
    value: f64,
    target: Target,
    /// What the value was worked out from.
    basis: String,
}

fn main() {
    if std::env::args_os().nth(1).is_some_and(|first| first == "lsp") {
        return editing::serve();
    }
    let options = Options::parse();
    if let Some(saves) = options.soak {
        return soak::run(saves);
    } else if let Some(side) = options.cold {
        return cold::run(side);
    }
    let wanted = |part: &str| options.only.as_deref().is_none_or(|only| only == part);
    let mut figures = Vec::new();
    let mut workloads = Vec::new();
    if wanted("loading") {
        figures.extend(loading::measure());
    }
    if wanted("editing") {
        figures.push(editing::measure());
    }
    if wanted("patching") {
        figures.extend(patching::measure());
    }
    if wanted("dispatch") {
        figures.extend(dispatch::measure());
        figures.extend(entities::measure());
    }
    if wanted("compute") {
        workloads = compute::time_workloads();
        figures.extend(compute::figures(&workloads));
    }
    if wanted("idioms") {
        figures.extend(idioms::measure());
    }
    if wanted("tasks") {
        figures.extend(tasks::measure());
    }
    if wanted("saving") {
        figures.extend(saving::measure());
    }
    if wanted("snapshots") {
        figures.extend(snapshots::measure());
    }
    if wanted("replays") {
        figures.extend(replays::measure());
    }
    if wanted("budgets") {
        figures.push(overruns::measure());
    }
    // Last, because it leaves the allocator counting.
    if wanted("memory") {
        figures.extend(memory::measure());
        figures.push(tasks::measure_memory());
        figures.push(replays::measure_memory());
    }

    if options.json {
        return print_json(&figures, &workloads);
    }
    print_table(figures);
    if !workloads.is_empty() {
        println!();
        compute::print_table(&workloads);
    }
}

/// One number for each key. A workload's ratio has the key `compute.NAME`.
fn print_json(figures: &[Figure], workloads: &[compute::Timing]) {
    let figures = figures.iter().map(|figure| (figure.key.to_owned(), figure.value.into()));
    let workloads = workloads.iter().map(|timing| (format!("compute.{}", timing.name), timing.over_lua().into()));
    println!("{:#}", serde_json::Value::Object(figures.chain(workloads).collect()));
}

fn print_table(figures: Vec<Figure>) {
    println!("{:<20} {:>9}  {:<8} {:<7} from", "key", "measured", "target", "");
    for Figure { key, value, target, basis } in figures {
        let verdict = |met| if met { "met" } else { "MISSED" };
        let (target, verdict) = match target {
            Target::AtLeast(least) => (format!(">= {least}"), verdict(value >= least)),
            Target::AtMost(most) => (format!("<= {most}"), verdict(value <= most)),
            Target::None => (String::new(), ""),
        };
        println!("{key:<20} {value:>9.2}  {target:<8} {verdict:<7} {basis}");
    }
}
