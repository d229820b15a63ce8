//! A running host, as every command that runs one drives it.

use std::io::IsTerminal;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use rekindle::extension::count;
use rekindle::{Builder, Diagnostic, Error, Kernel, Notice, SavedWorld};
use rekindle_harness::{Control, Harness, Request};
use serde_json::Value;

use crate::Tool;
use crate::arguments::{Dev, World};
use crate::exit::{Exit, Outcome};
use crate::printer::Printer;

/// How long a loop waits for input before it looks for a finished reload.
pub(crate) const PATIENCE: Duration = Duration::from_millis(5);

pub(crate) struct Session<H> {
    pub kernel: Kernel<H>,
    pub host: H,
    pub control: Control,
    pub printer: Printer,
    stop: Arc<AtomicBool>,
    tick: Duration,
    next_tick: Instant,
}

pub(crate) fn dev<H: 'static>(tool: &Tool<H>, root: &Path, options: Dev) -> Outcome {
    let full_screen = !options.plain && std::io::stdin().is_terminal() && std::io::stdout().is_terminal();
    let (sender, notices) = crossbeam_channel::unbounded();
    tool.printer.divert(full_screen.then_some(sender));
    let start = || -> Outcome<_> {
        let builder = options.poll.into_iter().fold(tool.builder(root), Builder::poll);
        let mut session = Session::start(tool, builder, tool.harness().debug().allow_writes(&options.allow_write))?;
        session.open(&options.world)?;
        let server = options.serve.then(|| serve(&mut session, root, &options)).transpose()?;
        session.announce_ready();
        Ok((session, server))
    };
    let played = start().map(|(mut session, server)| match full_screen {
        true => (crate::screen::show(&mut session, tool.picture, &notices), session, server),
        false => {
            crate::plain::converse(&mut session);
            (Ok(()), session, server)
        }
    });
    tool.printer.divert(None);
    notices.try_iter().for_each(|notice| tool.printer.notice(&notice));
    let (shown, session, _server) = played?;
    session.end()?;
    // Mistakes are part of working, and have all been shown as they were made.
    shown.map(|()| Exit::AllWell).map_err(|error| Exit::Failed.because(format!("the terminal failed: {error}")))
}

#[cfg(feature = "server")]
fn serve<H: 'static>(session: &mut Session<H>, root: &Path, options: &Dev) -> Outcome<rekindle_remote::Server> {
    let web = root.join(options.web.as_deref().unwrap_or("web".as_ref()));
    let has_a_page = web.join("index.html").is_file();
    if options.web.is_some() && !has_a_page {
        return Err(Exit::WrongRequest.because(format!("{} has no index.html", web.display())));
    }
    let name =
        options.name.clone().unwrap_or_else(|| session.kernel.backstage(&mut session.host, |it| it.host().0.into()));
    let server = rekindle_remote::Server::start(session.control.clone(), root, &name);
    let server = server.map_err(|error| Exit::Failed.because(error))?;
    let (id, url) = (server.id(), server.url());
    session.printer.line(format!("serving {name} as {id} on {url}; `ctl dashboard` prints the dashboard's link"));
    if has_a_page {
        let link = server
            .serve_web_build(web, crate::bundle::Served { root: root.to_owned(), printer: session.printer.clone() });
        session.printer.line(format!("the game is at {link}, and reloads there too"));
    }
    Ok(server)
}

#[cfg(not(feature = "server"))]
fn serve<H>(_: &mut Session<H>, _: &Path, _: &Dev) -> Outcome<()> {
    Err(Exit::WrongRequest.because("this host has no server\nhelp: turn on the feature `server` of `rekindle-dev`"))
}

impl<H: 'static> Session<H> {
    /// Ctrl-C, SIGTERM and a closed terminal end it in good order.
    pub fn start(tool: &Tool<H>, builder: Builder<H>, harness: Harness<H>) -> Outcome<Self> {
        let session = Self::without_signals(tool, builder, harness)?;
        let (stop, debugger) = (session.stop.clone(), session.control.debugger());
        let end = move || {
            stop.store(true, Relaxed);
            debugger.disconnect();
        };
        if let Err(error) = rekindle_signals::on_stop(end) {
            log::warn!("Ctrl-C will end the program without saving: {error}");
        }
        Ok(session)
    }

    pub fn without_signals(tool: &Tool<H>, builder: Builder<H>, harness: Harness<H>) -> Outcome<Self> {
        let (control, printer) = (harness.control(), tool.printer.clone());
        let (kernel, mut host) = (harness.attach(builder).build()?, (tool.fresh)());
        if tool.profiles {
            kernel.backstage(&mut host, |stage| stage.start_profile());
        }
        let tick = kernel.backstage(&mut host, |stage| stage.tick_length());
        Ok(Self { kernel, host, control, printer, stop: Arc::default(), tick, next_tick: Instant::now() })
    }

    pub fn open(&mut self, options: &World) -> Result<(), Error> {
        match &options.world {
            Some(name) => self.kernel.open_world(&mut self.host, name)?,
            None if options.no_world => self.kernel.idle(&mut self.host),
            None => self.kernel.restore_world(&mut self.host, SavedWorld::default())?,
        }
        let seed = self.kernel.backstage(&mut self.host, |stage| stage.seed());
        if options.conditions.seed.is_some_and(|wanted| wanted != seed) {
            let warning = format!("`--seed` is for new worlds: this one goes on with its own seed, {seed}");
            self.printer.notice(&Notice::Problem(Diagnostic::warning(warning)));
        }
        self.next_tick = Instant::now();
        Ok(())
    }

    pub fn announce_ready(&self) {
        let packs = self.kernel.status().packs;
        let definitions = packs.iter().map(|pack| pack.definitions).sum();
        self.printer.line(format!("ready: {}, {}", count(packs.len(), "pack"), count(definitions, "definition")));
    }

    pub fn stop(&self) {
        self.stop.store(true, Relaxed);
    }

    pub fn is_over(&self) -> bool {
        self.stop.load(Relaxed) || self.control.wants_to_quit()
    }

    /// Ticks if it is time, and says whether it was. Time that a slow tick has cost is not made up.
    pub fn keep_time(&mut self) -> bool {
        let is_due = Instant::now() >= self.next_tick;
        if is_due {
            self.next_tick = (self.next_tick + self.tick).max(Instant::now());
            self.kernel.update(&mut self.host, self.tick);
        } else {
            self.kernel.idle(&mut self.host);
        }
        is_due
    }

    /// Carries out a line that was typed at the console.
    pub fn perform(&mut self, line: &str) {
        match line.trim() {
            "" => {}
            "quit" => self.stop(),
            line => match self.kernel.perform(&mut self.host, line) {
                // A script's failure has been reported where it happened.
                Ok(()) | Err(Error::Script(_)) => {}
                Err(Error::Unreadable(problem)) => self.printer.notice(&Notice::Problem(*problem)),
                Err(error) => self.printer.notice(&Notice::Problem(Diagnostic::error(error.to_string()))),
            },
        }
    }

    /// Asks the harness, and runs the host without waiting until it answers.
    pub fn ask(&mut self, request: Value) -> Outcome<Value> {
        let request: Request = serde_json::from_value(request).map_err(|error| Exit::WrongRequest.because(error))?;
        let (sender, answers) = crossbeam_channel::bounded(1);
        self.control.request(request, move |answer| drop(sender.send(answer)));
        self.kernel.idle(&mut self.host);
        loop {
            match answers.try_recv() {
                Ok(answer) => return Ok(answer?),
                Err(_) => self.hurry(),
            }
        }
    }

    /// One tick, at once. After Ctrl-C, it cancels whatever is waiting instead.
    pub fn hurry(&mut self) {
        if self.is_over() {
            self.wind_up();
        }
        self.kernel.update(&mut self.host, self.tick);
    }

    fn wind_up(&mut self) {
        let actions = self.kernel.backstage(&mut self.host, |stage| stage.actions());
        if actions.iter().any(|action| action.name == "quit" && action.owner == "extension") {
            let _ = self.kernel.perform(&mut self.host, "quit");
        }
    }

    /// That of `--profile`, if it was given.
    pub fn print_profile(&mut self) {
        let told = self.kernel.backstage(&mut self.host, |stage| {
            stage.finish_profile().map(|profile| rekindle_harness::publish_profile(&profile, None, stage.root()))
        });
        told.iter().flatten().for_each(|notice| self.printer.notice(notice));
    }

    /// Saves and closes the world, and says whether a pack or a handler has failed.
    pub fn end(mut self) -> Outcome {
        self.wind_up();
        self.kernel.close_world(&mut self.host)?;
        self.print_profile();
        Ok(Exit::failed_if(self.printer.errors() > 0))
    }
}
