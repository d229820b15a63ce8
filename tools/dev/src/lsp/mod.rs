//! The command `lsp`: a language server, over standard input and output.
//!
//! A headless kernel loads the project and follows its saves (`host`). What it has loaded, and the
//! editor's unsaved texts, make up the `workspace`, from which each request is answered. All that
//! is known about a script comes from `rekindle-analysis`. Nothing here looks for mistakes.

mod callable;
mod completion;
mod cursor;
mod diagnostics;
mod host;
mod hover;
mod markdown;
mod natives;
mod navigation;
mod paths;
mod protocol;
mod repair;
mod requests;
mod server;
mod strings;
mod symbols;
mod text;
pub(crate) mod uri;
mod workspace;

use std::io::{self, ErrorKind};
use std::path::Path;

use crossbeam_channel::Receiver;
use lsp_server::Message;

use crate::Tool;
use crate::exit::{Exit, Outcome};

pub(crate) fn lsp<H: 'static>(tool: &Tool<H>, root: &Path) -> Outcome {
    tool.printer.keep_stdout_clear();
    crate::unlock::unlock_program();
    let serve = || server::Server::new(tool, root, crate::stdout::reserve()?).run(&read_messages());
    serve().map_err(|error| Exit::Failed.because(format!("cannot reach the editor: {error}")))
}

/// A message that is malformed comes as an error, and those after it are still read.
fn read_messages() -> Receiver<io::Result<Message>> {
    let (sender, messages) = crossbeam_channel::unbounded();
    std::thread::spawn(move || {
        while let Some(message) = Message::read(&mut io::stdin().lock()).transpose() {
            let has_ended = message.as_ref().is_err_and(|error| error.kind() != ErrorKind::InvalidData);
            if has_ended || sender.send(message).is_err() {
                break;
            }
        }
    });
    messages
}
