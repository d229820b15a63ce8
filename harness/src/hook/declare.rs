//! Runs a hook's top level, which declares it.

use std::sync::Arc;

use parking_lot::Mutex;
use rekindle::Diagnostic;
use rekindle::extension::{Backstage, Callback, Cause, Script, type_name, unknown};
use rekindle::rhai::{Array, Dynamic, EvalAltResult, FnPtr, FuncRegistration, Map, Module};

use super::{Hook, Sort, pen};

pub(super) const TOP_LEVEL: &str = "a file's top level only declares; do this inside its closure";
const KEYS: [&str; 4] = ["about", "needs", "needs_not", "writes"];

pub(super) struct Declaration {
    pub about: String,
    /// Each condition, and whether it has to hold.
    conditions: Vec<(String, bool)>,
    pub writes: bool,
    pub body: Callback,
}

impl Declaration {
    fn read(stage: Backstage, sort: Sort, options: &Map, body: &FnPtr) -> Result<Self, String> {
        fn option<T: Clone + 'static>(options: &Map, key: &str, wanted: &str) -> Result<Option<T>, String> {
            let cast = |value: &Dynamic| {
                value.clone().try_cast().ok_or_else(|| format!("`{key}` must be {wanted}, not {}", type_name(value)))
            };
            options.get(key).map(cast).transpose()
        }
        if let Some(key) = options.keys().find(|key| !KEYS.contains(&key.as_str())) {
            return Err(unknown("key", key, KEYS));
        }
        let mut conditions = Vec::new();
        for (key, wanted) in [("needs", true), ("needs_not", false)] {
            for name in option::<Array>(options, key, "an array of strings")?.unwrap_or_default() {
                let name = name.into_string().map_err(|_| format!("`{key}` must be an array of strings"))?;
                stage.condition(&name).map_err(|unknown| unknown.to_string())?;
                conditions.push((name, wanted));
            }
        }
        let writes = option(options, "writes", "true or false")?.unwrap_or(false);
        if writes && sort == Sort::Probe {
            return Err("a probe never writes\nhelp: make it a hook".into());
        }
        let about = option(options, "about", "a string")?.ok_or("`about` is missing\nhelp: say what it measures")?;
        Ok(Self { about, conditions, writes, body: Callback::new(body, 1)? })
    }

    /// Whether it must not go on in another world than the one in which it began.
    pub fn is_bound_to_its_world(&self) -> bool {
        self.writes || self.conditions.iter().any(|(name, wanted)| name == "world" && *wanted)
    }

    /// For each condition that is not as it has to be, the sentence that puts it right.
    pub fn unmet(&self, stage: Backstage) -> Vec<String> {
        let unmet = |(name, wanted): &(String, bool)| match (stage.condition(name), wanted) {
            (Ok((false, remedy)), true) => Some(format!("it needs `{name}`: {remedy}")),
            (Ok((true, _)), false) if name == "world" => {
                Some("it needs `world` not to hold: `world close`, or start with --no-world".into())
            }
            (Ok((true, remedy)), false) => Some(format!("it needs `{name}` not to hold: undo \"{remedy}\"")),
            (Ok(_), _) => None,
            (Err(error), _) => Some(error.to_string()),
        };
        self.conditions.iter().filter_map(unmet).collect()
    }
}

/// All that a hook or a probe can call beyond what a pack can.
pub(crate) fn functions(sort: Sort) -> Arc<Module> {
    declaring_into(sort, Arc::default())
}

fn declaring_into(sort: Sort, declared: Arc<Mutex<Vec<Declaration>>>) -> Arc<Module> {
    let mut module = Module::new();
    pen::install(&mut module, sort);
    let declare = move |options: Map, body: FnPtr| -> Result<(), Box<EvalAltResult>> {
        if !declared.lock().is_empty() {
            return Err(format!("a file declares one {}, which is named after it", sort.name()).into());
        }
        let declaration = Backstage::current(|stage| Ok(Declaration::read(stage, sort, &options, &body)?))?;
        declared.lock().push(declaration);
        Ok(())
    };
    FuncRegistration::new(sort.name()).set_into_module(&mut module, declare);
    module.into()
}

pub(super) fn declare(stage: Backstage, hook: &Hook, cause: &Cause) -> Result<(Declaration, Script), Box<Diagnostic>> {
    let declared = Arc::<Mutex<Vec<Declaration>>>::default();
    let functions = declaring_into(hook.sort, declared.clone());
    let script = stage.because_of(cause, || stage.run(&hook.id, &hook.file, None, &functions))?;
    let sort = hook.sort.name();
    let missing = format!("this file declares no {sort}\nhelp: write `{sort}(#{{ about: \"…\" }}, |h| {{ … }});`");
    let declaration = declared.lock().pop().ok_or_else(|| Diagnostic::error(missing).at(hook.file.place(1, 1)))?;
    Ok((declaration, script))
}
