//! The command `dap`: a debug adapter that launches a test, a scenario or a replay, or attaches to `dev --serve`.
//!
//! One thread reads the editor's requests, and another passes the debugger's events on. What is
//! launched runs on the main thread, as its command would.

mod dialect;
mod link;
mod wire;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crossbeam_channel::{Receiver, Sender};
use dialect::Dialect;
use link::Link;
use parking_lot::Mutex;
use rekindle_harness::Debugger;
use serde::Deserialize;
use serde_json::{Value, json};
use wire::{Output, Request};

use crate::Tool;
use crate::arguments::{Replay, Test, World};
use crate::exit::{Exit, Outcome, Stop};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Launch {
    /// A suite or a pack. Empty for all.
    test: Option<String>,
    filter: Option<String>,
    scenario: Option<PathBuf>,
    replay: Option<PathBuf>,
    #[serde(default)]
    allow_eval: bool,
    world: Option<String>,
    #[serde(default)]
    stop_on_entry: bool,
    #[serde(default)]
    no_debug: bool,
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
    dialect: Dialect,
    link: Option<Link>,
    /// It starts once the editor has set its breakpoints.
    launch: Option<Launch>,
    /// From then until it has ended.
    is_running: Arc<AtomicBool>,
    /// Held from a request until its response, so that no event which it causes overtakes that.
    turn: Arc<Mutex<()>>,
}

pub(crate) fn dap<H: 'static>(tool: &mut Tool<H>, root: &Path) -> Outcome {
    let out =
        crate::stdout::reserve().map_err(|error| Exit::Failed.because(format!("cannot reach the editor: {error}")))?;
    let output = Output::new(out);
    let (debugger, is_running) = (Debugger::default(), Arc::new(AtomicBool::new(false)));
    let (orders, inbox) = crossbeam_channel::unbounded();
    let (sender, notices) = crossbeam_channel::unbounded();
    tool.printer.keep_stdout_clear();
    crate::unlock::unlock_program();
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
        dialect: Dialect::default(),
        link: None,
        launch: None,
        is_running: is_running.clone(),
        turn: Arc::default(),
    };
    let serving = std::thread::spawn(move || adapter.serve());

    if let Some(launch) = wait_for_launch(tool, root, &inbox) {
        let exit = run(tool, root, launch).unwrap_or_else(|Stop(exit, problem)| {
            tool.printer.notice(&rekindle::Notice::Problem(*problem));
            exit
        });
        is_running.store(false, Relaxed);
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
    } else if let Some(file) = launch.replay {
        return crate::replay::replay(tool, root, Replay { file, allow_eval: launch.allow_eval, ..Replay::default() });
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
    /// Returns when the editor has gone, unless it ends the process: see [`stop`](Self::stop).
    fn serve(mut self) -> Result<(), String> {
        let (mut input, turn) = (std::io::stdin().lock(), self.turn.clone());
        let mut may_run_on = false;
        let ended = loop {
            let request = match wire::read(&mut input) {
                Ok(Some(request)) => request,
                other => break other.map(drop),
            };
            let _turn = turn.lock();
            let answer = self.answer(&request);
            let is_connected = answer.is_ok() && matches!(&*request.command, "launch" | "attach");
            if request.command == "disconnect" {
                may_run_on = request.arguments["terminateDebuggee"] == false;
                // An editor listens only until it has its response.
                if self.is_running.load(Relaxed) && !may_run_on {
                    self.tell_of_the_stop();
                }
            }
            self.output.respond(&request, answer);
            if is_connected {
                self.output.event("initialized", json!({}));
            } else if request.command == "disconnect" {
                break Ok(());
            }
        };
        if self.is_running.load(Relaxed) && !may_run_on {
            self.stop();
        }
        if let Some(link) = &self.link {
            let _ = link.request("disconnect", Value::Null);
        }
        ended
    }

    /// Otherwise the lines so far, with no failure among them, would read as a pass.
    fn tell_of_the_stop(&self) {
        let told = "the run was STOPPED before its end, and has no verdict\n";
        self.output.event("output", json!({ "category": "stderr", "output": told }));
        self.output.event("exited", json!({ "exitCode": Exit::NotMeasured as u8 }));
    }

    /// What was launched runs in this process, and may stand in the middle of a handler. To let it
    /// unwind would run more of the game, and save that. Saves are made to survive such an end.
    fn stop(&self) -> ! {
        self.output.event("terminated", json!({}));
        std::process::exit(Exit::AllWell as i32)
    }

    fn answer(&mut self, Request { command, arguments, .. }: &Request) -> Result<Value, String> {
        match (command.as_str(), &self.link) {
            ("initialize", _) => {
                self.dialect = Dialect::of(arguments);
                return Ok(capabilities());
            }
            ("launch" | "attach", Some(_)) => return Err("this adapter is debugging something already".into()),
            ("launch", None) => {
                let launch: Launch = serde_json::from_value(arguments.clone()).map_err(|error| error.to_string())?;
                let given = [launch.test.is_some(), launch.scenario.is_some(), launch.replay.is_some()];
                if given.iter().filter(|is_given| **is_given).count() != 1 {
                    return Err(
                        "give either `test`, which is a suite, a pack or \"\" for all, or `scenario`, or `replay`"
                            .into(),
                    );
                }
                if launch.no_debug {
                    self.link = Some(Link::nowhere());
                } else {
                    self.connect(Link::here(self.debugger.clone())?);
                    let _ = self.orders.send(Order::Prepare);
                }
                self.launch = Some(launch);
            }
            ("attach", None) => self.connect(Link::served(&self.root, arguments["host"].as_str().map(str::to_owned))?),
            ("configurationDone", Some(link)) => {
                if let Some(launch) = self.launch.take() {
                    if launch.stop_on_entry {
                        link.request("pause", json!({ "onEntry": true }))?;
                    }
                    self.is_running.store(true, Relaxed);
                    let _ = self.orders.send(Order::Run(launch));
                }
            }
            ("disconnect", _) => {}
            (_, Some(link)) => {
                let body = link.request(command, self.dialect.for_the_debugger(arguments.clone()))?;
                return Ok(self.dialect.for_the_editor(body));
            }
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
        "supportsLoadedSourcesRequest": true,
        "exceptionBreakpointFilters": [
            { "filter": "uncaught", "label": "Uncaught errors", "default": true },
            { "filter": "caught", "label": "Errors that a `try` catches", "default": false },
        ],
    })
}
