//! A small host, which each target keeps from one input to the next, since starting one takes longer than most inputs.

use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use rekindle::rhai::Dynamic;
use rekindle::{Asset, Budgets, Builder, Kernel, Opaque, Packs, Ref, SavedWorld};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

pub const TICK: Duration = Duration::from_millis(700);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Host {
    gold: i64,
    notes: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[expect(dead_code, reason = "scripts read the fields")]
struct Item {
    name: String,
    #[serde(default)]
    price: u32,
    made_of: Option<Ref<Item>>,
    icon: Option<Asset>,
    #[serde(default)]
    tags: BTreeMap<String, Vec<f32>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Paid {
    pub amount: i64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Entity(u64);

pub struct Game {
    pub kernel: Kernel<Host>,
    pub host: Host,
    notices: Receiver<String>,
}

pub fn manifest(id: &str) -> String {
    let depends = if id == "b" { r#"depends: { "a": "*" }"# } else { "" };
    format!(r#"(id: "{id}", version: "1.0.0", {depends})"#)
}

/// In memory if the system has such a place, since each commit waits for the disk.
pub fn scratch_folder() -> TempDir {
    tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap()
}

impl Game {
    /// Its budgets count steps, so that an input does the same each time.
    pub fn new(builder: Builder<Host>) -> Self {
        Self::with_budgets(builder.deterministic(), crate::bounds::small_budgets())
    }

    pub fn with_budgets(builder: Builder<Host>, budgets: Budgets) -> Self {
        let (sender, notices) = channel();
        let pay = |host: &mut Host, packs: Packs<Host>, amount: i64| {
            host.gold = host.gold.wrapping_add(amount);
            packs.emit(host, &Paid { amount })
        };
        let builder = builder
            .host("fuzz", "0.1.0")
            .budgets(budgets)
            .autosave(None)
            .kind::<Item>("item", &["on_use"])
            .event::<Paid>("paid")
            .function("pay", pay)
            .function("gold", |host: &mut Host| host.gold)
            .function("say", |_: &mut Host, _: Dynamic| ())
            .function("use_item", |host: &mut Host, packs: Packs<Host>, id: &str| {
                packs.call::<Item, i64>(host, id, "on_use", ())
            })
            .saved_opaque::<Entity>("Entity")
            .pure("entity", |number: i64| Opaque(Entity(number as u64)))
            .input("tip", move |host, packs, Paid { amount }| drop(pay(host, packs, amount)))
            .expose_mut("gold", |host| host.gold, |host, gold| host.gold = gold)
            .saved_state(Host::clone, |host, saved| *host = saved.unwrap_or_default())
            .on_notice(move |notice| {
                let text = notice.to_string();
                if std::env::var_os("FUZZ_SHOW").is_some() {
                    eprintln!("{text}");
                }
                if let rekindle::Notice::Problem(problem) = notice {
                    drop(sender.send(problem.message));
                }
            });
        Self { kernel: builder.build().unwrap(), host: Host::default(), notices }
    }

    /// Makes this the only script of the pack `a`.
    pub fn load(&mut self, main: &str) {
        self.kernel.set_pack("a", [("pack.ron", &*manifest("a")), ("main.rhai", main)]);
        self.finish_reload();
    }

    pub fn finish_reload(&mut self) {
        self.kernel.finish_reload(&mut self.host);
    }

    pub fn has_a_running_pack(&self) -> bool {
        self.kernel.installed_packs().iter().any(|pack| pack.state == rekindle::PackState::Running)
    }

    pub fn open(&mut self, world: SavedWorld) -> bool {
        self.kernel.restore_world(&mut self.host, world).is_ok()
    }

    pub fn play(&mut self, ticks: usize) {
        for _ in 0..ticks {
            self.kernel.update(&mut self.host, TICK);
            drop(self.kernel.emit(&mut self.host, &Paid { amount: 1 }));
            self.kernel.take_announcements();
        }
    }

    /// The problems that were reported since the last call.
    pub fn problems(&self) -> Vec<String> {
        self.notices.try_iter().collect()
    }

    /// Whatever the packs have done, their world has to be saved, and to open again.
    pub fn save_and_reopen(&mut self) {
        let saved = self.kernel.export_world(&mut self.host).expect("the world cannot be saved");
        self.close();
        self.kernel.restore_world(&mut self.host, saved).expect("the world does not open again");
        self.assert_nothing_was_damaged();
    }

    pub fn assert_nothing_was_damaged(&self) {
        let is_about_a_save = |message: &&String| message.starts_with("saved world/") || message.starts_with("saves/");
        let problems = self.problems();
        let damage = problems.iter().filter(is_about_a_save).find(|message| message.contains(" is damaged"));
        assert_eq!(damage, None, "what was just written does not read back");
    }

    pub fn close(&mut self) {
        drop(self.kernel.close_world(&mut self.host));
        self.problems();
    }

    /// So that an input which fails does so by itself, too.
    pub fn clear(&mut self) {
        self.close();
        self.kernel.remove_pack("b");
        self.kernel.remove_pack("a");
        self.finish_reload();
    }
}
