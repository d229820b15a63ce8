//! Measures Rekindle beside plain Rhai and Lua 5.4, interleaved in one run.
//!
//! Every measurement checks that the work was really done: each side has to arrive at the same sum.

mod cold;
mod corpus;
mod dispatch;
mod heap;
mod host;
mod loading;
mod memory;
mod peers;
mod sampling;
mod soak;

use clap::Parser;

/// Measures Rekindle beside plain Rhai and Lua. Run it with --release.
#[derive(Parser)]
struct Options {
    /// Print one JSON object, in place of the table
    #[arg(long)]
    json: bool,
    /// Only the measurements of this part
    #[arg(long, value_parser = ["loading", "dispatch", "memory"])]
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
    let options = Options::parse();
    if let Some(saves) = options.soak {
        return soak::run(saves);
    } else if let Some(side) = options.cold {
        return cold::run(side);
    }
    let parts =
        [("loading", loading::measure as fn() -> _), ("dispatch", dispatch::measure), ("memory", memory::measure)];
    let wanted = parts.into_iter().filter(|(name, _)| options.only.as_deref().is_none_or(|only| only == *name));
    let figures: Vec<Figure> = wanted.flat_map(|(_, measure)| measure()).collect();
    if options.json {
        let entries = figures.iter().map(|figure| (figure.key.to_owned(), figure.value.into()));
        return println!("{:#}", serde_json::Value::Object(entries.collect()));
    }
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
