//! The one table of named commands, which keys, consoles and scripts of commands all look in.
//! A name of the host's hides a pack's, and either hides the extension's.

use std::sync::Arc;

use rekindle_sorted::SortedMap;
use rekindle_vm::Value;
use rekindle_vm::diagnostic::{unknown, with_help};
use serde::Serialize;

use super::blame::blame;
use super::{Duty, Runtime, with_host};
use crate::event::{Action, Registration, split_line};
use crate::input::Input;
use crate::{Diagnostic, Error, Notice};

/// An action that can be performed by name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ActionInfo {
    /// The name that reaches it: `pack:name` if another has the plain one.
    pub name: String,
    /// What it does.
    pub about: String,
    /// `host`, `extension`, or the pack or script that declared it.
    pub owner: String,
}

/// Who has carried out a command line, or has yet to.
pub(crate) enum Performer<'a> {
    Kernel,
    /// With the action's name, and the rest of the line as it was typed.
    Extension(&'a str, &'a str),
}

impl Runtime {
    fn script_actions(&self) -> Vec<Arc<Action>> {
        let action = |control| if let Registration::Action(action) = control { Some(action) } else { None };
        self.controls().into_iter().filter_map(action).collect()
    }

    fn is_taken(&self, name: &str) -> bool {
        self.host.actions.contains_key(name)
    }

    /// By name.
    pub fn actions(&self) -> Vec<ActionInfo> {
        let mut table = SortedMap::new();
        let mut add = |name: String, about: &str, owner: &str| {
            table
                .entry(name.clone())
                .or_insert_with(|| ActionInfo { name, about: about.into(), owner: owner.into() })
                .owner
                == owner
        };
        for (name, action) in &self.host.actions {
            add(name.clone(), &action.about, "host");
        }
        for action in self.script_actions().iter().rev() {
            if !add(action.name.clone(), &action.about, &action.owner.name) {
                add(format!("{}:{}", action.owner.name, action.name), &action.about, &action.owner.name);
            }
        }
        for (name, about) in &self.attached.role.actions {
            add(name.clone(), about, "extension");
        }
        table.into_values().collect()
    }

    /// Carries out `name arguments…`. A key that `pack` bound means that pack's own action first.
    pub fn perform<'a>(&self, line: &'a str, pack: Option<&str>) -> Result<Performer<'a>, Error> {
        let (name, rest) = line.trim().split_once(char::is_whitespace).unwrap_or((line.trim(), ""));
        let words = || split_line(rest).map_err(Error::Value);
        let actions = self.script_actions();
        let of = |pack: Option<&str>, name: &str| {
            actions.iter().rfind(|it| it.name == name && pack.is_none_or(|pack| *it.owner.name == *pack))
        };
        let named =
            name.rsplit_once(':').or(pack.map(|pack| (pack, name))).and_then(|(pack, name)| of(Some(pack), name));
        let input =
            |is_a_tools| Some(Input::Perform { line: line.trim().into(), pack: pack.map(Into::into), is_a_tools });
        if let Some(action) = named.or_else(|| of(None, name).filter(|_| !self.is_taken(name))) {
            let arguments = Value::Array(words()?.into_iter().map(Value::from).collect());
            let call = || self.call_handler(&action.handler, Duty::Requested, &arguments, |_| Ok(()));
            self.as_input(|| input(!self.is_a_packs(&action.owner)), call).map_err(Error::Script)?;
        } else if let Some(action) = self.host.actions.get(name) {
            let words = words()?;
            let result = self.as_input(|| input(false), || with_host(|host| (action.perform)(host, self, &words)));
            result.and_then(|result| result).map_err(|why| Error::Action(format!("{name}: {why}")))?;
        } else if self.attached.role.actions.contains_key(name) {
            return Ok(Performer::Extension(name, rest.trim()));
        } else {
            return Err(Error::Unknown(unknown(
                "action",
                name,
                self.actions().iter().map(|action| action.name.as_str()),
            )));
        }
        Ok(Performer::Kernel)
    }

    pub(super) fn warn_of_action_clashes(&self, is_new: impl Fn(&Arc<Action>) -> bool) {
        let mut holders: SortedMap<String, Arc<Action>> = SortedMap::new();
        for action in self.script_actions() {
            let earlier = holders.insert(action.name.clone(), action.clone());
            if let Some(first) = earlier.as_ref().filter(|it| Arc::ptr_eq(&it.owner, &action.owner)) {
                if is_new(&action) {
                    self.notify(Notice::Problem(declared_twice(first, &action)));
                }
                continue;
            }
            let (loser, winner) = match &earlier {
                _ if self.is_taken(&action.name) && is_new(&action) => (&action, "the host"),
                Some(earlier) if is_new(earlier) || is_new(&action) => (earlier, &*action.owner.name),
                _ => continue,
            };
            let (name, pack) = (&action.name, &loser.owner.name);
            let message = format!("both `{pack}` and {winner} have an action `{name}`; the name means {winner}'s");
            let mut warning = Diagnostic::warning(with_help(message, format!("reach the other as `{pack}:{name}`")));
            warning.place = action.handler.callback.place().map(Box::new);
            self.notify(Notice::Problem(warning.in_pack(&action.owner.name)));
        }
    }
}

fn declared_twice(first: &Action, second: &Action) -> Diagnostic {
    let message = format!("the action `{}` is declared twice, and only this one can be performed", second.name);
    let help = match first.handler.callback.place() {
        Some(place) => format!("rename or remove the other, at {place}"),
        None => "rename or remove the other".to_owned(),
    };
    blame(&second.handler.callback, Diagnostic::warning(with_help(message, help)).in_pack(&second.owner.name))
}
