//! The extension point, used directly and not through the harness.

use std::sync::Arc;
use std::time::Duration;

use rekindle::extension::{Backstage, Extension, Happening, Script, SourceFile};
use rekindle::rhai::{Dynamic, FnPtr, FuncRegistration, Module, NativeCallContext};
use rekindle::{Diagnostic, Error, Kernel, SavedWorld};

use crate::failures::impatient;
use crate::rig::{Project, Rig, Said, assert_holds, with};

fn run_with(stage: Backstage, text: &str, functions: Module) -> Result<Script, Box<Diagnostic>> {
    stage.run("script", &Arc::new(SourceFile::new("script.rhai", text)), Some("a"), &functions.into())
}

fn run(stage: Backstage, text: &str) -> Result<Script, Box<Diagnostic>> {
    run_with(stage, text, Module::new())
}

fn in_a_world(main: &str) -> Rig {
    let mut rig = with(main, impatient);
    rig.kernel.restore_world(&mut rig.said, SavedWorld::default()).unwrap();
    rig
}

/// Writes down what it is told.
#[derive(Default)]
struct Recorder(Vec<String>);

impl Extension for Recorder {
    fn folders(&self) -> Vec<String> {
        vec!["notes".into()]
    }

    fn is_live(&self) -> bool {
        true
    }

    fn actions(&self) -> Vec<(String, String)> {
        vec![("note".into(), "Takes a note".into())]
    }

    fn keys(&self) -> Vec<(String, String)> {
        vec![("f2".into(), "note from a key".into())]
    }

    fn attend(&mut self, _: Backstage, happenings: Vec<Happening>, tick: Option<Duration>) {
        for happening in happenings {
            match happening {
                Happening::Notice(notice) => self.0.push(notice.to_string()),
                other => self.0.push(format!("{other:?}")),
            }
        }
        self.0.extend(tick.map(|dt| format!("{dt:?}")));
    }

    fn perform(&mut self, _: Backstage, action: &str, rest: &str) -> Result<(), Error> {
        self.0.push(format!("{action}: {rest}"));
        Ok(())
    }
}

#[test]
fn an_extension_is_told_everything_in_order() {
    let project = Project::new(&[("a", "", r#"print("loading"); on("world.ready", || print("ready"));"#)]);
    project.write("notes/old.txt", "");
    let mut rig = Rig::new(Kernel::builder(project.path("")).extension(Recorder::default()));
    rig.kernel.open_world(&mut rig.said, "w").unwrap();
    rig.pass(0.5);
    assert!(rig.kernel.press(&mut rig.said, "F2"));
    project.write("notes/new.txt", "");
    project.write("packs/a/tests/t.rhai", "");
    rig.sync();
    rig.kernel.close_world(&mut rig.said).unwrap();
    let told = rig.kernel.with_extension(&mut rig.said, |recorder: &mut Recorder, _| recorder.0.clone()).unwrap();
    let files = r#"FilesChanged(["notes/new.txt", "packs/a/tests/t.rhai"])"#;
    assert_eq!(
        told,
        ["[a] loading", "WorldIsWanted", "[a] ready", "WorldOpened", "500ms", "note: from a key", files, "WorldClosed"]
    );
}

#[test]
fn a_rehearsal_is_put_back_with_all_that_it_set_off() {
    let mut rig = in_a_world(r#"on("a:go", || every(1, || say(store::update("n", 0, |n| n + 1))));"#);
    rig.emit("a:go");
    let cause = rig.kernel.backstage(&mut rig.said, |stage| {
        stage.rehearse().unwrap();
        let cause = stage.test_cause(None);
        let text = r#"store::set("n", 10); define("item", #{ id: "x", name: "X" }); emit("a:go");"#;
        stage.because_of(&cause, || run(stage, text)).unwrap();
        cause
    });
    assert_eq!(rig.pass(1.0), ["11", "12"]);
    rig.kernel.backstage(&mut rig.said, |stage| {
        stage.release(&cause);
        stage.end_rehearsal();
    });
    assert_eq!(rig.pass(1.0), ["1"]);
    assert!(rig.kernel.packs().origin("item", "test:x").is_none());
}

#[test]
fn a_refusal_outlives_its_cause_and_failures_go_to_the_host_only_afterwards() {
    let mut rig = in_a_world(r#"on("a:go", || every(1, || store::set("n", 1)));"#);
    rig.kernel.backstage(&mut rig.said, |stage| {
        let cause = stage.cause(Some("it only reads".into()));
        stage.because_of(&cause, || stage.emit("a:go", ().into())).unwrap();
        for _ in 0..10 {
            stage.advance(Duration::from_secs(1));
        }
        assert_eq!(cause.take_failures().len(), 10, "none of them counts against the handler");
        stage.release(&cause);
    });
    assert_eq!(rig.log(), "");
    rig.pass(1.0);
    assert_holds(&rig.log(), &["is refused: it only reads"]);
}

#[test]
fn a_storm_from_a_script_is_not_held_against_the_next_handler_that_fails() {
    let mut rig = in_a_world(r#"on("a:once", || { say("ran"); throw "no"; });"#);
    let storm = rig.kernel.backstage(&mut rig.said, |stage| run(stage, r#"loop { emit("a:x"); }"#).err());
    assert_holds(&storm.unwrap().message, &["event storm"]);
    assert_eq!([rig.emit("a:once"), rig.emit("a:once")].concat(), ["ran", "ran"]);
}

#[test]
fn a_getter_is_switched_off_for_an_endless_loop_but_not_for_an_error() {
    let mut rig = in_a_world(r#"expose("stuck", || { say("stuck"); loop { } }); expose("unset", || throw "not yet");"#);
    let (stuck, unset) = rig.kernel.backstage(&mut rig.said, |stage| {
        let read = |name| {
            stage.advance(Duration::ZERO);
            stage.value(name).unwrap_err().to_string()
        };
        (0..8).map(|_| (read("a.stuck"), read("a.unset"))).collect::<Vec<_>>().pop().unwrap()
    });
    assert_eq!((rig.said.len(), &*unset), (1, "not yet"));
    assert_holds(&stuck, &["switched off"]);
}

#[test]
fn a_function_can_call_closures_and_the_library_through_its_context() {
    let mut functions = Module::new();
    FuncRegistration::new("measure").set_into_module(&mut functions, |context: NativeCallContext, make: FnPtr| {
        let made: Dynamic = make.call_within_context(&context, ("ab".to_owned(),))?;
        context.call_native_fn::<i64>("len", (made,))
    });
    let mut rig = in_a_world("");
    let script = "let n = 3; measure((|first, text| [first, text, n]).curry(1))";
    let length = rig.kernel.backstage(&mut rig.said, |stage| run_with(stage, script, functions));
    assert_eq!(length.unwrap().value.as_int(), Ok(3));
}

#[test]
fn a_script_can_run_another() {
    let mut functions = Module::new();
    FuncRegistration::new("nested").set_into_module(&mut functions, |text: &str| {
        Backstage::current(|stage| Ok(run(stage, text).map_err(|problem| problem.message)?.value.clone()))
    });
    let mut rig = in_a_world("");
    let sum = rig.kernel.backstage(&mut rig.said, |stage| run_with(stage, r#"nested("40") + 2"#, functions));
    assert_eq!(sum.unwrap().value.as_int(), Ok(42));
}

#[test]
fn a_twin_touches_nothing_of_its_kernel_and_can_start_over() {
    let main = r#"let n = 0; let timer = every(1, || say(`timer ${n}`));
                  on("a:go", || { n += 1; timer.cancel(); say(n) });"#;
    let mut rig = in_a_world(main);
    let mut twin = rig.kernel.backstage(&mut rig.said, |stage| stage.blueprint()).start(drop);
    let play = |twin: &rekindle::extension::Twin| {
        let mut said = Said::new();
        twin.enter(&mut said, |stage| {
            assert!(stage.world().is_none() && !stage.condition("live").unwrap().0);
            stage.advance(Duration::from_secs(1));
            stage.emit("a:go", ().into()).unwrap();
            stage.open_world(None).unwrap();
            stage.advance(Duration::from_secs(1));
        });
        said
    };
    assert_eq!(play(&twin), ["timer 0", "1"]);
    twin.rewind();
    assert_eq!(play(&twin), ["timer 1", "2"]);
    twin.reset();
    assert_eq!(play(&twin), ["timer 0", "1"]);
    twin.load_afresh();
    assert_eq!(play(&twin), ["timer 0", "1"]);
    assert_eq!(rig.pass(1.0), ["timer 0"]);
}

#[test]
fn a_new_world_in_a_twin_is_the_one_that_a_kernel_would_open() {
    let init = |id: &str| format!(r#"on("pack.init", || {{ say("{id}"); store::set("n", 1); }});"#);
    let later = r#"migrate(2, |data| data); on("world.ready", || store::set("n", store::get("n", 5)));"#;
    let packs =
        [("a", r#"depends: { "b": "*" }"#, &*init("a")), ("b", "", &init("b")), ("c", "", later), ("d", "", "")];
    let project = Project::new(&packs);
    let mut rig = project.start();
    let open = |stage: Backstage| {
        stage.open_world(None).unwrap();
        let new = stage.export_world().unwrap();
        stage.restore_world(new.clone()).unwrap();
        (new, stage.export_world().unwrap(), stage.value("store/d/unused").unwrap().is_unit())
    };
    let (twin, mut said) = (rig.kernel.backstage(&mut rig.said, |stage| stage.blueprint()).start(drop), Said::new());
    assert_eq!(twin.enter(&mut said, open), rig.kernel.backstage(&mut rig.said, open));
    assert_eq!([said, rig.said], [["b", "a"], ["b", "a"]]);
}
