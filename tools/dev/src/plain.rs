//! The host in real time on plain lines, and the command `run`.

use std::io::BufRead;
use std::path::{Path, PathBuf};

use crossbeam_channel::RecvTimeoutError;
use rekindle::Builder;
use rekindle::extension::SourceFile;

use crate::Tool;
use crate::arguments::World;
use crate::exit::Outcome;
use crate::session::{PATIENCE, Session};

pub(crate) fn run<H: 'static>(
    tool: &Tool<H>,
    root: &Path,
    world: &World,
    ticks: Option<u64>,
    record: Option<PathBuf>,
) -> Outcome {
    let builder = record.into_iter().fold(tool.builder(root), Builder::record);
    let mut session = Session::start(tool, builder, tool.harness())?;
    session.open(world)?;
    session.announce_ready();
    match ticks {
        None => converse(&mut session),
        Some(mut ticks) => {
            while ticks > 0 && !session.is_over() {
                session.hurry();
                ticks -= 1;
            }
        }
    }
    session.end()
}

/// Runs until `quit` or a signal. The end of the input is neither: a server may have none.
pub(crate) fn converse<H: 'static>(session: &mut Session<H>) {
    let mut lines = input();
    while !session.is_over() {
        session.keep_time();
        match lines.recv_timeout(PATIENCE).as_ref().map(SourceFile::text) {
            Ok(Ok(line)) => {
                session.perform(line);
                // Whoever sends the next line expects it to meet the new code.
                if line.split_whitespace().next() == Some("reload") {
                    session.kernel.finish_reload(&mut session.host);
                }
            }
            Ok(Err(problem)) => session.printer.notice(&rekindle::Notice::Problem(*problem)),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => lines = crossbeam_channel::never(),
        }
    }
}

/// The lines of standard input, as they come.
pub(crate) fn input() -> crossbeam_channel::Receiver<SourceFile> {
    let (sender, lines) = crossbeam_channel::bounded(64);
    std::thread::spawn(move || {
        let lines = std::io::stdin().lock().split(b'\n').map_while(Result::ok);
        lines.map(|bytes| SourceFile::decode("console".into(), &bytes)).try_for_each(|line| sender.send(line))
    });
    lines
}
