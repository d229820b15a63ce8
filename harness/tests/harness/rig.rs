//! A project in a temporary folder, and a host with a purse and a few buttons.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use rekindle::{Builder, Function, Kernel, Notice, Packs, SavedWorld};
use rekindle_harness::{Control, Element, Error, Harness, Report, Selection, Ui};
use serde_json::Value;

#[derive(Default)]
pub struct Game {
    pub gold: i64,
    pressed: Vec<String>,
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Item {}

impl Ui for Game {
    fn elements(&self, _: Packs<Self>) -> Vec<Element> {
        let names = ["buy", "hidden", "disabled", "covered", "lid", "stuck"]
            .into_iter()
            .zip([0.0, 10.0, 20.0, 30.0, 30.0, 40.0]);
        let element = |(name, x)| {
            let mut element = Element::new(format!("shop/{name}"), "button", [x, 0.0], [10.0, 10.0]);
            (element.visible, element.enabled, element.z) =
                (name != "hidden", name != "disabled", i32::from(name == "lid"));
            element
        };
        names.map(element).collect()
    }

    fn click(&mut self, packs: Packs<Self>, x: f64, _: f64) {
        let under = self.elements(packs).into_iter().rfind(|it| it.visible && it.position[0] + 5.0 == x);
        self.pressed.extend(under.filter(|it| it.enabled && it.name != "shop/stuck").map(|it| it.name));
        self.gold -= i64::from(x == 5.0);
    }

    fn take_activations(&mut self) -> Vec<String> {
        std::mem::take(&mut self.pressed)
    }
}

pub struct Project(pub Arc<tempfile::TempDir>);

pub struct Live {
    pub kernel: Kernel<Game>,
    pub game: Game,
    pub control: Control,
    notices: Receiver<Notice>,
    /// The folder has to outlast the watcher, since on Windows that keeps it from being removed.
    _folder: Arc<tempfile::TempDir>,
}

pub fn harness() -> Harness<Game> {
    Harness::new(Game::default)
}

impl Project {
    /// It has the pack `a`, and any other whose `main.rhai` is given.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::tempdir().unwrap().into());
        for (path, text) in [("packs/a/main.rhai", "")].iter().chain(files) {
            project.write(path, text);
            if let Some(id) = path.strip_prefix("packs/").and_then(|rest| rest.strip_suffix("/main.rhai")) {
                project.write(&format!("packs/{id}/pack.ron"), &format!(r#"(id: "{id}", version: "1.0.0")"#));
            }
        }
        project
    }

    pub fn write(&self, inside: &str, text: &str) {
        let path = self.0.path().join(inside);
        std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(path, text)).unwrap();
    }

    pub fn builder(&self) -> Builder<Game> {
        Kernel::<Game>::builder(self.0.path())
            .host("purse", "1.2.3")
            .kind::<Item>("item", &["on_use"])
            .function("use_item", |game: &mut Game, packs: Packs<Game>, id: &str| {
                packs.call::<Item, ()>(game, id, "on_use", ()).map(drop)
            })
            .function("sell", |game: &mut Game, packs: Packs<Game>, id: &str| {
                let _ = packs.call::<Item, ()>(game, id, "on_use", ());
                Err::<(), _>("the shop is shut")
            })
            .function(Function::new("pay").needs("world").writes(), |game: &mut Game, amount: i64| game.gold += amount)
            .function("gold", |game: &mut Game| game.gold)
            .condition("rich", "earn 100 gold", |game| game.gold >= 100)
            .expose_mut("gold", |game| game.gold, |game, gold| game.gold = gold)
            .expose("debts", |_| 0)
    }

    pub fn run(&self, change: impl FnOnce(&mut Selection)) -> Result<Report, Error> {
        let mut selection = Selection::default();
        change(&mut selection);
        harness().tests(self.builder())?.run(&selection, |_| {})
    }

    /// Everything is on, and a throwaway world is open.
    pub fn live(&self) -> Live {
        self.live_with(harness().debug().with_ui())
    }

    pub fn live_with(&self, harness: Harness<Game>) -> Live {
        self.live_on(self.builder(), harness)
    }

    pub fn live_on(&self, builder: Builder<Game>, harness: Harness<Game>) -> Live {
        let (control, (sender, notices)) = (harness.control(), channel());
        let builder = builder.on_notice(move |notice| drop(sender.send(notice)));
        let mut live = Live {
            kernel: harness.attach(builder).build().unwrap(),
            game: Game::default(),
            control,
            notices,
            _folder: self.0.clone(),
        };
        live.kernel.restore_world(&mut live.game, SavedWorld::default()).unwrap();
        live
    }
}

impl Live {
    /// The notices since this was last called, without the analysis's findings and slow calls, which come at any time.
    pub fn log(&self) -> String {
        let notices = self.notices.try_iter().map(|notice| format!("{notice}\n"));
        notices.filter(|it| !it.contains("`// allow(") && !it.contains("a slow call")).collect()
    }

    /// What a console would show for this line.
    pub fn send(&mut self, line: &str) -> String {
        self.log();
        let refusal = self.kernel.perform(&mut self.game, line).err().map(|error| error.to_string());
        self.log() + refusal.unwrap_or_default().as_str()
    }

    /// What of that a console would show in red.
    pub fn send_for_errors(&mut self, line: &str) -> String {
        self.log();
        self.kernel.perform(&mut self.game, line).unwrap();
        self.take_errors()
    }

    pub fn take_errors(&self) -> String {
        self.notices.try_iter().filter(|it| it.level() == log::Level::Error).map(|it| format!("{it}\n")).collect()
    }

    pub fn ticks(&mut self, count: usize) -> String {
        (0..count).for_each(|_| self.kernel.update(&mut self.game, Duration::from_millis(100)));
        self.log()
    }

    /// Waits, with the host's clock standing still, and returns all notices up to this one.
    pub fn until(&mut self, text: &str) -> String {
        let (began, mut log) = (Instant::now(), self.log());
        while !log.contains(text) {
            assert!(began.elapsed() < Duration::from_secs(30), "{text:?} never came, only:\n{log}");
            std::thread::sleep(Duration::from_millis(1));
            self.kernel.idle(&mut self.game);
            log += &self.log();
        }
        log
    }

    /// For an answer that takes ticks to come.
    pub fn request(&mut self, request: Value) -> Receiver<Result<Value, Error>> {
        let (sender, answers) = channel();
        self.control.request(serde_json::from_value(request).unwrap(), move |answer| drop(sender.send(answer)));
        self.kernel.idle(&mut self.game);
        answers
    }

    pub fn ask(&mut self, request: Value) -> Result<Value, Error> {
        let answers = self.request(request);
        loop {
            if let Ok(answer) = answers.try_recv() {
                return answer;
            }
            self.kernel.idle(&mut self.game);
        }
    }
}

/// The parts have to come in this order.
#[track_caller]
pub fn assert_says(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("{part:?} is missing, or too early, in:\n{text}")).1;
    }
}
