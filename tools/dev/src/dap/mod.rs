//! The command `dap`: a debug adapter that launches a test or a scenario, or attaches to `dev --serve`.
//!
//! One thread reads the editor's requests, and another passes the debugger's events on. What is
//! launched runs on the main thread, as its command would.

mod link;
mod wire;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender};
use link::Link;
use parking_lot::Mutex;
use rekindle_harness::Debugger;
use serde::Deserialize;
use serde_json::{Value, json};
use wire::{Output, Request};

use crate::Tool;
use crate::arguments::{Test, World};
use crate::exit::{Exit, Outcome, Stop};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Launch {
    /// A suite or a pack. Empty for all.
    test: Option<String>,
    filter: Option<String>,
    scenario: Option<PathBuf>,
    world: Option<String>,
    #[serde(default)]
    stop_on_entry: bool,
}

/// What the main thread is to do.
enum Order {
    /// Load the project, so that breakpoints can be checked against it.
    Prepare,
    Run(Launch),
}

struct Adapter {
    root: PathBuf,
    output: Output,
    debugger: Debugger,
    orders: Sender<Order>,
    link: Option<Link>,
    /// It starts once the editor has set its breakpoints.
    launch: Option<Launch>,
    /// Held from a request until its response, so that no event which it causes overtakes that.
    turn: Arc<Mutex<()>>,
}

pub(crate) fn dap<H: 'static>(tool: &mut Tool<H>, root: &Path) -> Outcome {
    let out =
        crate::stdout::reserve().map_err(|error| Exit::Failed.because(format!("cannot reach the editor: {error}")))?;
    let output = Output::new(out);
    let debugger = Debugger::default();
    let (orders, inbox) = crossbeam_channel::unbounded();
    let (sender, notices) = crossbeam_channel::unbounded();
    tool.printer.keep_stdout_clear();
    tool.printer.divert(Some(sender));
    tool.debugger = Some(debugger.clone());
    let logging = std::thread::spawn({
        let output = output.clone();
        move || log(&output, &notices)
    });
    let adapter = Adapter {
        root: root.to_owned(),
        output: output.clone(),
        debugger,
        orders,
        link: None,
        launch: None,
        turn: Arc::default(),
    };
    let serving = std::thread::spawn(move || adapter.serve());

    if let Some(launch) = wait_for_launch(tool, root, &inbox) {
        let exit = run(tool, root, launch).unwrap_or_else(|Stop(exit, problem)| {
            tool.printer.notice(&rekindle::Notice::Problem(*problem));
            exit
        });
        tool.printer.divert(None);
        let _ = logging.join();
        output.event("exited", json!({ "exitCode": exit as u8 }));
        output.event("terminated", json!({}));
    }
    let served = serving.join().unwrap_or_else(|_| Err("the debug adapter has panicked".into()));
    tool.printer.divert(None);
    served.map(|()| Exit::AllWell).map_err(|why| Exit::WrongRequest.because(why))
}

/// `None` if the editor has gone without launching anything.
fn wait_for_launch<H: 'static>(tool: &Tool<H>, root: &Path, orders: &Receiver<Order>) -> Option<Launch> {
    loop {
        match orders.recv().ok()? {
            // Whatever is wrong with the project is said when it is loaded again, to be run.
            Order::Prepare => drop(tool.harness().tests(tool.builder(root).on_notice(drop))),
            Order::Run(launch) => return Some(launch),
        }
    }
}

fn run<H: 'static>(tool: &Tool<H>, root: &Path, launch: Launch) -> Outcome {
    if let Some(scenario) = launch.scenario {
        return crate::measure::scenario(tool, root, &scenario, &World { world: launch.world, ..World::default() });
    }
    let suites = Vec::from_iter(launch.test.filter(|name| !name.is_empty()));
    crate::test::test(tool, root, Test { suites, filter: launch.filter, ..Test::default() })
}

fn log(output: &Output, notices: &Receiver<rekindle::Notice>) {
    for notice in notices {
        let category = if notice.level() <= log::Level::Warn { "stderr" } else { "stdout" };
        output.event("output", json!({ "category": category, "output": crate::render::notice(&notice, false) + "\n" }));
    }
}

impl Adapter {
    /// Returns when the editor has gone. What was launched then runs to its end, without halts.
    fn serve(mut self) -> Result<(), String> {
        let (mut input, turn) = (std::io::stdin().lock(), self.turn.clone());
        let ended = loop {
            let request = match wire::read(&mut input) {
                Ok(Some(request)) => request,
                other => break other.map(drop),
            };
            let _turn = turn.lock();
            let answer = self.answer(&request);
            let is_connected = answer.is_ok() && matches!(&*request.command, "launch" | "attach");
            self.output.respond(&request, answer);
            if is_connected {
                self.output.event("initialized", json!({}));
            } else if request.command == "disconnect" {
                break Ok(());
            }
        };
        if let Some(link) = &self.link {
            let _ = link.request("disconnect", Value::Null);
        }
        ended
    }

    fn answer(&mut self, Request { command, arguments, .. }: &Request) -> Result<Value, String> {
        match (command.as_str(), &self.link) {
            ("initialize", _) if arguments["linesStartAt1"] == false || arguments["pathFormat"] == "uri" => {
                return Err("this adapter counts lines from 1, and takes paths and not URIs".into());
            }
            ("initialize", _) => return Ok(capabilities()),
            ("launch" | "attach", Some(_)) => return Err("this adapter is debugging something already".into()),
            ("launch", None) => {
                let launch: Launch = serde_json::from_value(arguments.clone()).map_err(|error| error.to_string())?;
                if launch.test.is_some() == launch.scenario.is_some() {
                    return Err("give either `test`, which is a suite, a pack or \"\" for all, or `scenario`".into());
                }
                self.connect(Link::here(self.debugger.clone())?);
                let _ = self.orders.send(Order::Prepare);
                self.launch = Some(launch);
            }
            ("attach", None) => self.connect(Link::served(&self.root, arguments["host"].as_str().map(str::to_owned))?),
            ("configurationDone", Some(link)) => {
                if let Some(launch) = self.launch.take() {
                    if launch.stop_on_entry {
                        link.request("pause", json!({ "onEntry": true }))?;
                    }
                    let _ = self.orders.send(Order::Run(launch));
                }
            }
            ("disconnect", _) => {}
            (_, Some(link)) => return link.request(command, arguments.clone()),
            (_, None) => return Err(format!("`{command}` has to come after `launch` or `attach`")),
        }
        Ok(json!({}))
    }

    fn connect(&mut self, link: Link) {
        let (events, output, turn) = (link.clone(), self.output.clone(), self.turn.clone());
        let (sender, waiting) = crossbeam_channel::unbounded();
        // Asking for events is what tells the host that this client is there, so it never waits for a turn.
        std::thread::spawn(move || {
            std::iter::from_fn(|| events.events()).flatten().try_for_each(|event| sender.send(event))?;
            sender.send(json!({ "event": "terminated", "body": {} }))
        });
        std::thread::spawn(move || {
            for mut event in waiting {
                let _turn = turn.lock();
                let body = event["body"].take();
                output.event(event["event"].as_str().unwrap_or_default(), body);
            }
        });
        self.link = Some(link);
    }
}

fn capabilities() -> Value {
    json!({
        "supportsConfigurationDoneRequest": true,
        "supportsConditionalBreakpoints": true,
        "supportsLogPoints": true,
        "supportsEvaluateForHovers": true,
        "supportsExceptionInfoRequest": true,
        "exceptionBreakpointFilters": [
            { "filter": "uncaught", "label": "Uncaught errors", "default": true },
            { "filter": "caught", "label": "Errors that a `try` catches", "default": false },
        ],
    })
}
