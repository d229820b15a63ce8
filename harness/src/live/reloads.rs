//! Those who have asked for a reload, and wait to hear what comes of it.

use rekindle::Notice;
use rekindle::extension::{Backstage, Happening};
use serde_json::json;

use crate::Error;
use crate::control::Reply;

#[derive(Default)]
pub(super) struct Reloads {
    waiting: Vec<Reply>,
}

impl Reloads {
    pub fn start(&mut self, stage: Backstage, force: bool, reply: &mut Option<Reply>) -> Result<(), Error> {
        stage.reload(force);
        if stage.pack_folders().is_empty() {
            return Err(Error::Conflict("there are no packs to reload; any new ones are being looked for".into()));
        }
        self.waiting.extend(reply.take());
        Ok(())
    }

    /// Some packs may go live while others fail, which counts as a failure.
    pub fn hear(&mut self, happenings: &[Happening]) {
        if self.waiting.is_empty() {
            return;
        }
        let mut answer = json!({});
        for happening in happenings {
            let (outcome, key, value) = match happening {
                Happening::Notice(Notice::Reloaded(reload)) => ("reloaded", "reload", crate::json::of(reload)),
                Happening::Notice(Notice::ReloadFailed { problems, .. }) => {
                    ("failed", "problems", crate::json::of(problems))
                }
                Happening::Notice(Notice::ReloadRefused(observers)) => {
                    ("refused", "observers", crate::json::of(observers))
                }
                _ => continue,
            };
            answer[key] = value;
            if answer["outcome"] != "failed" {
                answer["outcome"] = outcome.into();
            }
        }
        if answer.get("outcome").is_some() {
            for reply in self.take_replies() {
                reply(Ok(answer.clone()));
            }
        }
    }

    pub fn take_replies(&mut self) -> Vec<Reply> {
        std::mem::take(&mut self.waiting)
    }
}
