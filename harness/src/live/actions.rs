//! The names of the harness's own actions, with their help and their completions.

use rekindle::extension::Backstage;

use super::tables::headed;
use crate::hook::Sort;

/// Each with its arguments, and what it does.
pub(super) const ACTIONS: [(&str, &str, &str); 29] = [
    ("help", "", "Lists the actions"),
    ("status", "", "Shows the packs, their problems, and where the time goes"),
    ("reload", "[--force]", "Rebuilds every pack; --force cancels the observers first"),
    ("observers", "", "Lists what holds reloads back"),
    ("test", "[SUITE…] [--filter TEXT] [--list]", "Runs tests in the live world"),
    ("hooks", "", "Lists the hooks, with the state of their gates"),
    ("hook", "ID… | --all [--json]", "Runs hooks"),
    ("probes", "", "Lists the probes"),
    ("probe", "ID… [--json]", "Runs probes"),
    ("catalog", "[KIND | ID]", "Dumps the definitions, or the history of each field of one"),
    ("keys", "[KEY…]", "Shows what keys do"),
    ("world", "open [NAME] | close", "Opens a saved or a throwaway world, or closes it"),
    ("pause", "", "Stops the host's clock"),
    ("resume", "", "Starts the host's clock again"),
    ("step", "[N]", "Lets one tick pass, or N, also while paused"),
    ("advance", "SECONDS", "Lets that much time pass at once, tick by tick"),
    ("input", "NAME VALUE", "Gives the host an input that it has declared, written in RON"),
    ("rewind", "SECONDS | to TICK", "Puts the game back that far"),
    ("replay", "SECONDS | from TICK", "Goes back, and plays the same inputs again on today's code"),
    ("record", "FILE", "Writes the play since the world opened, as today's code plays it"),
    ("tasks", "", "Lists the waiting tasks, with their places and what they wait for"),
    ("scheduled", "", "Lists the scheduled events"),
    ("values", "", "Lists the live values"),
    ("value", "NAME [JSON]", "Reads or sets a live value"),
    ("scenario", "NAME | FILE", "Plays a scenario of harness/scenarios/, or a file"),
    ("trace", "PATTERN… | off", "Logs events that fit, with their handlers and store writes"),
    ("profile", "[SECONDS]", "Times each script function for a while, and writes a flame graph"),
    ("eval", "CODE | in [PACK[:FILE]] [CODE]", "Runs Rhai code, keeping its variables; `in` enters or leaves a pack"),
    ("quit", "", "Saves, and ends the program"),
];

pub(super) fn help(stage: Backstage) -> String {
    let row = |action: rekindle::extension::ActionInfo| match ACTIONS
        .iter()
        .find(|(name, ..)| *name == action.name && action.owner == "extension")
    {
        Some((name, takes, about)) => vec![format!("{name} {takes}"), about.to_string()],
        None => vec![action.name, format!("{} ({})", action.about, action.owner)],
    };
    headed("actions:".into(), &Vec::from_iter(stage.actions().into_iter().map(row)))
}

/// The words that can follow `head` on a console's line. With an empty `head`, they are the actions.
pub fn completions(stage: Backstage, head: &str) -> Vec<String> {
    let ids = |sort: Sort| sort.discover(stage).into_iter().map(|hook| hook.id);
    match head.split_whitespace().next() {
        None => stage.actions().into_iter().map(|action| action.name).collect(),
        Some("test") => crate::suite::discover(stage).into_iter().map(|suite| suite.name).collect(),
        Some("hook") => ids(Sort::Hook).chain(["--all".into()]).collect(),
        Some("probe") => ids(Sort::Probe).collect(),
        Some("scenario") => stage.root().map(crate::scenario::scenario_names).unwrap_or_default(),
        Some("catalog") => {
            let ids = stage.catalog(None).unwrap_or_default().into_iter().map(|(origin, _)| origin.id);
            stage.reference().kinds.into_iter().map(|kind| kind.name).chain(ids).collect()
        }
        Some("value") => stage.values().into_iter().map(|value| value.name).collect(),
        Some("world") => vec!["close".into(), "open".into()],
        Some("rewind") => vec!["to".into()],
        Some("replay") => vec!["from".into()],
        Some("record") => vec!["harness/replays/".into()],
        Some("reload") => vec!["--force".into()],
        // Most actions of hosts and packs take an id.
        Some(_) => stage.catalog(None).unwrap_or_default().into_iter().map(|(origin, _)| origin.id).collect(),
    }
}
