//! The cost of loading the corpus, and of reloading it.

use std::time::{Duration, Instant};

use rekindle::{Builder, Kernel};
use rekindle_harness::{Harness, Selection};

use crate::corpus::Corpus;
use crate::host::{declare, edition, files};
use crate::peers::PlainRhai;
use crate::sampling::{medians, ratio, timed};
use crate::{Figure, Target, cold};

const ROUNDS: usize = 15;
const LEAF: &str = "p50";
/// The pause between two updates of the host's, which leaves the other core to the reload.
const FRAME: Duration = Duration::from_micros(200);

fn start(corpus: &Corpus, configure: fn(Builder<i64>) -> Builder<i64>) -> Kernel<i64> {
    let kernel = configure(declare(Kernel::builder(corpus.folder.path()))).build().unwrap();
    assert_eq!(kernel.status().packs.iter().map(|pack| pack.definitions).sum::<usize>(), corpus.definitions());
    kernel
}

/// From being told of the file to the new handler's answer, with the old code freed.
pub fn leaf_reload(corpus: &Corpus) -> impl FnMut() -> Duration {
    let (mut kernel, mut saved) = (start(corpus, |it| it), 0);
    move || {
        saved += 1;
        let path = corpus.edit(LEAF, saved);
        timed(|| {
            kernel.files_changed([path]);
            kernel.finish_reload(&mut 0);
            assert_eq!(edition(&kernel, LEAF), saved);
        })
    }
}

/// Saves a file under the real watcher. Gives the time until it answers, and the longest update.
fn watched(corpus: &Corpus, pack: &str) -> impl FnMut() -> (Duration, Duration) {
    let (mut kernel, mut saved) = (start(corpus, Builder::watch), 0);
    move || {
        saved += 1;
        corpus.edit(pack, saved);
        let (closed, mut longest) = (Instant::now(), Duration::ZERO);
        while edition(&kernel, pack) != saved {
            std::thread::sleep(FRAME);
            longest = longest.max(timed(|| kernel.update(&mut 0, FRAME)));
        }
        let took = closed.elapsed();
        // The old code is freed before anything else is measured.
        kernel.finish_reload(&mut 0);
        (took, longest)
    }
}

pub fn measure() -> Vec<Figure> {
    let [corpus, for_leaf, for_base] = [100; 3].map(Corpus::new);
    let (mut plain, mut leaf_saves, mut base_saves) =
        (PlainRhai::new(), watched(&for_leaf, LEAF), watched(&for_base, "base"));
    let [plain_reload, leaf, to_live, stall, plain_cold, cold] = medians(
        ROUNDS,
        [
            &mut || timed(|| plain.reload(&corpus.scripts)),
            &mut leaf_reload(&corpus),
            &mut || leaf_saves().0,
            &mut || base_saves().1,
            &mut || cold::time("plain", &corpus),
            &mut || cold::time("ours", &corpus),
        ],
    );
    assert_eq!(plain.definitions.len(), corpus.definitions());
    drop((plain, leaf_saves, base_saves));

    let large = Corpus::new(1_000);
    let [among_many, among_few] = medians(101, [&mut leaf_reload(&large), &mut leaf_reload(&corpus)]);
    let plain_reload = ("plain Rhai's reload", plain_reload);
    vec![
        ratio("leaf_reload", Target::AtLeast(50.0), plain_reload, ("ours", leaf)),
        ratio("save_to_live", Target::AtLeast(20.0), plain_reload, ("ours", to_live)),
        ratio("reload_growth", Target::AtMost(1.5), ("1,000 packs", among_many), ("100 packs", among_few)),
        ratio("host_stall", Target::AtLeast(100.0), plain_reload, ("our longest update", stall)),
        ratio("cold_load", Target::AtLeast(1.5), ("plain Rhai", plain_cold), ("ours", cold)),
        small_tests(),
        test_growth(),
    ]
}

fn small_tests() -> Figure {
    let test = |number| {
        format!("test(\"sum {number}\", |t| {{ t.need(\"world\"); emit(\"p0:add\"); t.eq(store::get(\"n\"), 1); }});\n")
    };
    let suites = (0..10).map(|suite| (format!("tests/s{suite}.rhai"), (0..100).map(test).collect()));
    let pack = files(0, r#"on("p0:add", || store::update("n", 0, |n| n + 1));"#.into())
        .map(|(path, text)| (path.to_owned(), text));
    let pack: Vec<(String, String)> = pack.into_iter().chain(suites).collect();
    let run = || {
        let tests = Harness::new(|| 0).tests(declare(Kernel::in_memory()).pack("p0", pack.clone())).unwrap();
        assert_eq!(tests.run(&Selection::default(), |_| {}).unwrap().totals.passed, 1_000);
    };
    let [time] = medians(5, [&mut || timed(run)]);
    let basis = "1,000 tests in 10 suites, each with a fresh world".into();
    Figure { key: "tests_1000_ms", value: time.as_secs_f64() * 1e3, target: Target::None, basis }
}

/// From reading the project to the report. Each pack has a suite, of which one test needs a world.
fn whole_test_run(packs: usize) -> impl FnMut() -> Duration {
    let corpus = Corpus::new(packs);
    for pack in (0..packs).map(|number| format!("p{number}")) {
        let suite = format!(
            r#"test("defines", |t| t.assert(content::has("item", "{pack}:item_0_0")));
               test("saves", |t| {{ t.need("world"); t.eq(store::update("n", 0, |n| n + 1), 1); }});"#
        );
        let folder = corpus.folder.path().join(format!("packs/{pack}/tests"));
        std::fs::create_dir(&folder).and_then(|()| std::fs::write(folder.join("s.rhai"), suite)).unwrap();
    }
    move || {
        timed(|| {
            let tests = Harness::new(|| 0).tests(declare(Kernel::builder(corpus.folder.path()))).unwrap();
            assert_eq!(tests.run(&Selection::default(), |_| {}).unwrap().totals.passed, 2 * packs);
        })
    }
}

fn test_growth() -> Figure {
    let [many, few] = medians(5, [&mut whole_test_run(250), &mut whole_test_run(25)]);
    ratio("test_growth", Target::AtMost(15.0), ("250 packs", many), ("25 packs", few))
}
