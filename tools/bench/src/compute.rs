//! Ordinary game code. Each `NAME.rhai` in `workloads/` has a function `work()`, and so has `NAME.lua`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rekindle::Budgets;
use rekindle::rhai::{AST, CallFnOptions, Engine, Module, Scope};

use crate::host::with_packs;
use crate::peers::{LUA, against_lua};
use crate::sampling::{medians, timed};
use crate::{Figure, Target};

const ROUNDS: usize = 31;
/// Plain Rhai takes up to a second for one round, and no target depends on it.
const PLAIN_ROUNDS: usize = 3;

/// The time for one call of `work()`.
pub struct Timing {
    pub name: String,
    ours: Duration,
    plain: Duration,
    lua: Duration,
}

impl Timing {
    pub fn over_lua(&self) -> f64 {
        self.ours.as_secs_f64() / self.lua.as_secs_f64()
    }
}

pub fn time_workloads() -> Vec<Timing> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("workloads");
    let mut scripts: Vec<PathBuf> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    scripts.retain(|path| path.extension().is_some_and(|ending| ending == "rhai"));
    scripts.sort();
    scripts.iter().map(|script| time_workload(script)).collect()
}

fn time_workload(script: &Path) -> Timing {
    let name = script.file_stem().unwrap().to_string_lossy().into_owned();
    let text = std::fs::read_to_string(script).unwrap();

    let lua = mlua::Lua::new();
    lua.load(std::fs::read_to_string(script.with_extension("lua")).unwrap()).exec().unwrap();
    let lua_work: mlua::Function = lua.globals().get("work").unwrap();
    let in_lua = || lua_work.call::<i64>(()).unwrap();

    let kernel = with_packs([format!("{text}\non(\"p0:work\", || record(work()));")]).build().unwrap();
    let in_a_pack = || {
        let mut answer = 0;
        kernel.packs().emit_named(&mut answer, "p0:work", ()).unwrap();
        answer
    };

    let (engine, ast) = plain_rhai(&text);
    let in_plain_rhai = || {
        let options = CallFnOptions::new().eval_ast(false);
        engine.call_fn_with_options::<i64>(options, &mut Scope::new(), &ast, "work", ()).unwrap()
    };

    let answer = in_lua();
    let checked = |side: &str, work: &dyn Fn() -> i64| timed(|| assert_eq!(work(), answer, "{name} in {side}"));
    let [ours, lua] = medians(ROUNDS, [&mut || checked("a pack", &in_a_pack), &mut || checked(LUA, &in_lua)]);
    let [plain] = medians(PLAIN_ROUNDS, [&mut || checked("plain Rhai", &in_plain_rhai)]);
    Timing { name, ours, plain, lua }
}

/// A default engine, with the file's constants made global so that its functions see them.
fn plain_rhai(text: &str) -> (Engine, AST) {
    let mut engine = Engine::new();
    // A debug build of Rhai has lower limits than the workloads need.
    engine.set_max_expr_depths(0, 0).set_max_call_levels(Budgets::default().call_depth);
    let ast = engine.compile(text).unwrap();
    let mut scope = Scope::new();
    engine.run_ast_with_scope(&mut scope, &ast).unwrap();
    let mut constants = Module::new();
    for (name, _, value) in scope.iter() {
        constants.set_var(name, value);
    }
    engine.register_global_module(constants.into());
    (engine, ast)
}

pub fn figures(timings: &[Timing]) -> Vec<Figure> {
    let mean_logarithm = timings.iter().map(|timing| timing.over_lua().ln()).sum::<f64>() / timings.len() as f64;
    let worst = timings.iter().max_by(|a, b| a.over_lua().total_cmp(&b.over_lua())).unwrap();
    vec![
        Figure {
            key: "compute",
            value: mean_logarithm.exp(),
            target: against_lua(Target::AtMost(1.0)),
            basis: format!("ours / {LUA}, geometric mean of {} workloads", timings.len()),
        },
        Figure {
            key: "compute_worst",
            value: worst.over_lua(),
            target: against_lua(Target::AtMost(1.5)),
            basis: format!("{}: ours {:.2?} / {LUA} {:.2?}", worst.name, worst.ours, worst.lua),
        },
    ]
}

pub fn print_table(timings: &[Timing]) {
    println!("{:<12} {:>10} {:>12} {LUA:>10} {:>15}", "workload", "ours", "plain Rhai", format!("ours / {LUA}"));
    for timing in timings {
        let [ours, plain, lua] = [timing.ours, timing.plain, timing.lua].map(|time| time.as_secs_f64() * 1e3);
        println!("{:<12} {ours:>7.2} ms {plain:>9.2} ms {lua:>7.2} ms {:>15.2}", timing.name, timing.over_lua());
    }
}
