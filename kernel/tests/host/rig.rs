//! A project in a temporary folder, with a kernel on it.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use rekindle::{Builder, Kernel, Notice};

#[derive(serde::Deserialize, schemars::JsonSchema)]
pub struct Item {
    pub name: String,
    #[serde(default)]
    pub price: u32,
    pub made_of: Option<rekindle::Ref<Item>>,
}

/// What scripts have passed to `say`.
pub type Said = Vec<String>;

pub struct Project(pub tempfile::TempDir);

pub struct Rig {
    pub kernel: Kernel<Said>,
    pub said: Said,
    notices: Receiver<Notice>,
}

pub fn manifest(id: &str, rest: &str) -> String {
    format!(r#"(id: "{id}", version: "1.0.0", {rest})"#)
}

/// A kernel on the one pack `a`, in memory.
pub fn with(main: &str, declare: impl FnOnce(Builder<Said>) -> Builder<Said>) -> Rig {
    Rig::new(declare(Kernel::in_memory().pack("a", [("pack.ron", &*manifest("a", "")), ("main.rhai", main)])))
}

impl Project {
    /// Each pack is its id, more of its manifest, and its `main.rhai`.
    pub fn new(packs: &[(&str, &str, &str)]) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        std::fs::create_dir(project.path("packs")).unwrap();
        packs.iter().for_each(|(id, rest, main)| project.pack(id, rest, main));
        project
    }

    pub fn path(&self, inside: &str) -> PathBuf {
        self.0.path().join(inside)
    }

    pub fn write(&self, inside: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path(inside);
        std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(path, bytes)).unwrap();
    }

    pub fn read(&self, inside: &str) -> String {
        std::fs::read_to_string(self.path(inside)).unwrap()
    }

    pub fn pack(&self, id: &str, rest: &str, main: &str) {
        self.write(&format!("packs/{id}/main.rhai"), main);
        self.write(&format!("packs/{id}/pack.ron"), manifest(id, rest));
    }

    pub fn start(&self) -> Rig {
        Rig::new(Kernel::builder(self.0.path()))
    }

    pub fn start_in(&self, world: &str) -> Rig {
        let mut rig = self.start();
        rig.kernel.open_world(&mut rig.said, world).unwrap();
        rig
    }
}

impl Rig {
    pub fn new(builder: Builder<Said>) -> Self {
        let (sender, notices) = channel();
        let builder = builder
            .kind::<Item>("item", &["on_use"])
            .function("say", |said: &mut Said, what: rekindle::rhai::Dynamic| said.push(what.to_string()))
            .on_notice(move |notice| drop(sender.send(notice)));
        Self { kernel: builder.build().unwrap(), said: Said::new(), notices }
    }

    /// The notices since this was last called, but for those of slow calls: on a busy machine, any call may be one.
    pub fn log(&self) -> String {
        self.notices.try_iter().map(|notice| format!("{notice}\n")).filter(|it| !it.contains("a slow call")).collect()
    }

    pub fn log_with_slow_calls(&self) -> String {
        self.notices.try_iter().map(|notice| format!("{notice}\n")).collect()
    }

    /// Has the disk looked at, and returns the notices.
    pub fn sync(&mut self) -> String {
        self.kernel.files_changed([Path::new("")]);
        self.kernel.finish_reload(&mut self.said);
        self.log()
    }

    /// All that has been said since the last time, and because of this event.
    pub fn emit(&mut self, event: &str) -> Said {
        self.kernel.packs().emit_named(&mut self.said, event, ()).unwrap();
        std::mem::take(&mut self.said)
    }

    pub fn pass(&mut self, seconds: f64) -> Said {
        self.kernel.update(&mut self.said, Duration::from_secs_f64(seconds));
        std::mem::take(&mut self.said)
    }

    /// Idles until a condition holds.
    #[track_caller]
    pub fn until(&mut self, mut holds: impl FnMut(&mut Self) -> bool) {
        let began = Instant::now();
        while !holds(self) {
            assert!(began.elapsed() < Duration::from_secs(30), "it never happened; the log:\n{}", self.log());
            std::thread::sleep(Duration::from_millis(1));
            self.kernel.idle(&mut self.said);
        }
    }

    /// Idles until a notice holds `text`, and returns all notices up to there.
    pub fn until_logged(&mut self, text: &str) -> String {
        let mut log = String::new();
        self.until(|rig| {
            log += &rig.log();
            log.contains(text)
        });
        log
    }
}

#[track_caller]
pub fn assert_holds(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "{part:?} is not in:\n{text}"));
}
