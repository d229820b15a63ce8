//! `setting`, `settings::get`, `allowed` and `tr`: what a player's choices make of a pack.

use std::sync::Arc;

use rekindle_vm::diagnostic::{unknown, with_help};
use rekindle_vm::{Cost, Outcome, Value};

use super::{ApiCall, Effect, KernelFunction, Phase};
use crate::content::{Catalog, Name, Setting};
use crate::pack::{PackId, is_pack_id};
use crate::reload::{Generation, Load, Mention};
use crate::texts::{Flaw, MOST_FLAWS_TOLD, shortened};
use crate::{Diagnostic, Notice};

const BYTES_TRANSLATED_A_STEP: usize = 16;

pub(super) const FUNCTIONS: &[KernelFunction] = &[
    KernelFunction {
        signature: "setting(name: string, declaration: map)",
        returns: "()",
        effect: Effect::Declares,
        cost: Cost::Walks,
        run: declare,
    },
    KernelFunction {
        signature: "settings::get(name: string)",
        returns: "?",
        effect: Effect::Anywhere,
        cost: Cost::Reads,
        run: get,
    },
    KernelFunction {
        signature: "allowed(permission: string)",
        returns: "bool",
        effect: Effect::Anywhere,
        cost: Cost::Reads,
        run: allowed,
    },
    KernelFunction {
        signature: "tr(key: string)",
        returns: "string",
        effect: Effect::Anywhere,
        cost: Cost::Walks,
        run: translate,
    },
    KernelFunction {
        signature: "tr(key: string, variables: map)",
        returns: "string",
        effect: Effect::Anywhere,
        cost: Cost::Walks,
        run: translate,
    },
];

/// The first argument as today's id of a pack, and a name. Without a pack, it is that of the calling file.
pub(super) fn pack_and_name<'a>(call: &ApiCall<'a>) -> Result<(PackId, &'a str), String> {
    match call.text(0).split_once(':') {
        Some((pack, name)) => Ok((call.phase.plan().todays_id(pack).into(), name)),
        None if call.file.pack.is_empty() => {
            let message = format!("this script is part of no pack, so `{}` needs one", call.name);
            Err(with_help(message, format!("write \"pack:{}\"", call.text(0))))
        }
        None => Ok((call.file.pack.clone(), call.text(0))),
    }
}

fn declare(call: &ApiCall) -> Outcome {
    let (load, declaration) = (call.phase.loading(call.name)?, call.map(1));
    let (namespace, declaration) = super::define::admit_declaration(call, &declaration)?;
    let name = super::define::qualify("a setting's name", call.text(0), &namespace)?;
    let by = format!("setting `{name}`");
    let (setting, mentions) = Setting::declare(name.clone(), &load.manifest.replaces, &declaration.into())
        .map_err(|why| format!("{by}: {why}"))?;
    let mut draft = load.draft(call.name)?;
    if draft.settings.contains_key(&name) {
        return Err(format!("the {by} is declared twice").into());
    }
    draft.settings.insert(name, Arc::new(setting));
    draft.mentions.push(Mention { by, trail: call.trail(), kinds: mentions.kinds, references: mentions.references });
    Ok(Value::Unit)
}

fn get(call: &ApiCall) -> Outcome {
    let (pack, name) = pack_and_name(call)?;
    let name = format!("{pack}:{name}");
    Ok(match call.phase {
        Phase::Running(runtime) => runtime.setting(&name)?,
        Phase::Loading(load) => get_while_loading(load, &pack, name.into())?,
    })
}

fn get_while_loading(load: &Load, pack: &str, name: Name) -> Result<Value, String> {
    let setting = load.with_settings_of(pack, |settings| {
        settings.get(&name).cloned().ok_or_else(|| match settings.is_empty() && *pack == *load.manifest.id {
            true => with_help(format!("unknown setting `{name}`"), "declare it with `setting` before it is read"),
            false => load.explain_absence(&name, unknown("setting", &name, settings.keys().map(|name| &**name))),
        })
    })?;
    load.uses.lock().settings.extend(setting.names().cloned());
    Ok(setting.value(&load.around.preferences.settings.values, &|kind, id| load.get(kind, id).is_some()))
}

fn allowed(call: &ApiCall) -> Outcome {
    let refusal =
        |generation: &Generation| generation.refusal_of_permission(call.phase.declared(), call.file, call.text(0));
    let refusal = match call.phase {
        Phase::Running(runtime) => refusal(&runtime.generation()),
        Phase::Loading(load) => {
            load.uses.lock().permissions.insert(call.file.pack.clone());
            refusal(&load.around)
        }
    };
    Ok(refusal.is_none().into())
}

/// A text that is missing or broken is a warning, and never fails the script.
fn translate(call: &ApiCall) -> Outcome {
    let ((pack, key), variables) = (pack_and_name(call)?, call.map(1));
    let (preferences, of_a_test) = match call.phase {
        Phase::Running(runtime) => (runtime.generation().preferences.clone(), runtime.language_of_a_test()),
        Phase::Loading(load) => {
            load.uses.lock().texts.extend(is_pack_id(&pack).then(|| pack.clone()));
            (load.around.preferences.clone(), None)
        }
    };
    let language = of_a_test.as_deref().unwrap_or(preferences.language());
    let translated = preferences.texts.translate(language, &pack, key, &variables);
    call.phase.meter().work(translated.work / BYTES_TRANSLATED_A_STEP)?;
    let is_news = |_: &Flaw| {
        let name = format!("{}:{}", shortened(&pack), shortened(key));
        match call.phase {
            Phase::Running(runtime) => runtime.is_first_miss_of(&pack, &name),
            Phase::Loading(load) => {
                let told = &mut load.uses.lock().flawed_texts;
                told.len() < MOST_FLAWS_TOLD && told.insert(name)
            }
        }
    };
    if let Some(flaw) = translated.flaw.filter(is_news) {
        let warning = Diagnostic::warning(preferences.texts.describe(&flaw, &pack, key));
        let warning = Notice::Problem(warning.in_pack(&call.file.pack).at(call.trail().site()?.place()));
        match call.phase {
            Phase::Running(runtime) => runtime.notify(warning),
            Phase::Loading(load) => load.said.borrow_mut().push(warning),
        }
    }
    Ok(translated.text.into())
}
