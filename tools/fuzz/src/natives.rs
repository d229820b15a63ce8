//! Calls to the library's and the kernel's functions, and to operators, with arguments that fit their parameters.
//!
//! The functions are those that the engine lists, so a new one is reached without a change here. An input
//! is turned into a script, which `FUZZ_SHOW` prints.

use std::any::TypeId;
use std::cell::RefCell;
use std::ops::{Range, RangeInclusive};
use std::time::Duration;

use arbitrary::{Result, Unstructured};
use rekindle::{Kernel, SavedWorld};
use rekindle_vm::Type;

use crate::game::{Game, manifest};

type Signature = (String, Vec<Type>);

const MOST_CALLS: usize = 6;
const OPERATORS: &str = "+ - * / % ** << >> & | ^ == != < <= > >= in .. ..= += -= *= /= %= **= <<= >>= &= |= ^= [] []=";
/// One for each type, where any will do.
const TYPES: [Type; 14] = [
    Type::Int,
    Type::Text,
    Type::Array,
    Type::Map,
    Type::Float,
    Type::Char,
    Type::Bool,
    Type::Unit,
    Type::Closure,
    Type::Vec2,
    Type::Vec3,
    Type::Foreign(TypeId::of::<Vec<u8>>()),
    Type::Foreign(TypeId::of::<Range<i64>>()),
    Type::Foreign(TypeId::of::<u8>()),
];
const INTS: &str =
    "0 1 2 3 -1 -2 7 36 63 64 65 -64 255 256 1000 65536 300000 2147483647 2147483648 -2147483649 4294967296
    4611686018427387904 9223372036854775807 -9223372036854775807 (-9223372036854775807-1)";
const FLOATS: &str = "0.0 -0.0 0.5 1.0 -1.5 1e-300 1e9 1e18 1e19 -1e19 1e38 1e308 (1.0/0.0) (-1.0/0.0) (0.0/0.0)";
/// Most of them mean something to one of the kernel's functions.
const WORDS: &str = "k a:e paid tick world.ready pack.init item a:nut nut a:thing thing id name price made_of on_use icon
    tags type fields handlers fallback values min max pattern items of one_of optional required properties enum string int float bool
    array map object ref variants priority about list.ron hello count a main tale twice len F5 ß İ ǆ , \\x20 \\n 12 1e5 [1,{}]";
const CLOSURES: [&str; 12] = [
    "|| 1",
    "|x| true",
    "|x| x",
    "|x, y| x",
    "|x, y| -1",
    "|x, y| random::int(-1, 1)",
    "|x, y, z| [x, y]",
    "|| this",
    "|| { this = [this, this]; 1 }",
    "|x| throw x",
    "tale",
    "Fn(\"twice\")",
];
const PRELUDE: &str = r#"
fn tale(x) { task::wait(0); task::wait_for("paid"); x }
fn twice(x) { [x, x] }
fn grown(x, n) { for i in 0..n { x += x; } x }
fn nested(x, n) { for i in 0..n { x = [x]; } x }
fn doubled(x, n) { for i in 0..n { x = [x, x]; } x }
fn keys(n) { let m = #{}; for i in 0..n { m[`k${i}`] = i; } m }
define("item", #{ id: "nut", name: "Nut", on_use: || 1 });
"#;

thread_local! {
    static GAME: RefCell<Game> = {
        // With the clock, since there are no timestamps without it.
        let mut budgets = crate::bounds::small_budgets();
        (budgets.call_time, budgets.load_time) = (Duration::from_millis(30), Duration::from_millis(60));
        Game::with_budgets(Kernel::in_memory(), budgets).into()
    };
    static SIGNATURES: Vec<Signature> = GAME.with_borrow_mut(signatures);
}

fn signatures(game: &mut Game) -> Vec<Signature> {
    let engine = game.kernel.backstage(&mut game.host, |stage| stage.loaded().engine());
    let overloads =
        |name: &str| Vec::from_iter(engine.overloads(name).map(|(params, _)| (name.into(), params.to_vec())));
    let mut all: Vec<Signature> = engine.native_names().flat_map(overloads).collect();
    all.extend(OPERATORS.split(' ').map(|name| (name.into(), vec![Type::Any; if name == "[]=" { 3 } else { 2 }])));
    all.sort_by_cached_key(|signature| format!("{signature:?}"));
    all
}

fn word(input: &mut Unstructured, words: &'static str) -> Result<&'static str> {
    input.choose(&Vec::from_iter(words.split_whitespace())).copied()
}

fn several(input: &mut Unstructured, mut one: impl FnMut(&mut Unstructured) -> Result<String>) -> Result<String> {
    Ok((0..input.int_in_range(0..=4)?).map(|_| one(input)).collect::<Result<Vec<_>>>()?.join(", "))
}

/// An expression, which is mostly of the type `wanted`. `v0` to `v2` hold what earlier calls have left.
fn value(input: &mut Unstructured, wanted: Type, levels: usize) -> Result<String> {
    let form: u8 = input.arbitrary()?;
    let any = |input: &mut Unstructured| if levels == 0 { Ok("1".into()) } else { value(input, Type::Any, levels - 1) };
    let int = |input: &mut Unstructured| word(input, INTS);
    let float = |input: &mut Unstructured| word(input, FLOATS);
    let doublings = |input: &mut Unstructured| input.int_in_range(0..=18);
    let is = |id| wanted == Type::Foreign(id);
    Ok(match (wanted, form % 4) {
        _ if form >= 232 => format!("v{}", form % 3),
        (Type::Any, _) => value(input, TYPES[usize::from(form) % TYPES.len()], levels)?,
        (Type::Unit, _) => "()".into(),
        (Type::Bool, _) => form.is_multiple_of(2).to_string(),
        (Type::Int, 0) => input.arbitrary::<i8>()?.to_string(),
        (Type::Int, _) => int(input)?.into(),
        (Type::Float, _) => float(input)?.into(),
        (Type::Char, 0) => format!("'\\U{:08x}'", u32::from(input.arbitrary::<char>()?)),
        (Type::Char, _) => word(input, "'a' ',' 'ß' 'İ' '\\x20' '\\n' '😀'")?.into(),
        (Type::Vec2, _) => format!("vec2({}, {})", float(input)?, float(input)?),
        (Type::Vec3, _) => format!("vec3({}, {}, {})", float(input)?, float(input)?, float(input)?),
        (Type::Text, 0) => {
            let length = input.int_in_range(0..=16)?.min(input.len());
            let text = String::from_utf8_lossy(input.bytes(length)?);
            format!("\"{}\"", String::from_iter(text.chars().map(|letter| format!("\\U{:08x}", u32::from(letter)))))
        }
        (Type::Text, 1) => format!("grown(\"{}\", {})", word(input, WORDS)?, doublings(input)?),
        (Type::Text, _) => format!("\"{}\"", word(input, WORDS)?),
        (Type::Array, 0) => format!("grown([{}], {})", several(input, any)?, doublings(input)?),
        (Type::Array, 1) => {
            format!("{}({}, {})", word(input, "nested doubled")?, any(input)?, input.arbitrary::<u8>()?)
        }
        (Type::Array, _) => format!("[{}]", several(input, any)?),
        (Type::Map, 0) if form < 40 => format!("keys({})", 10 * usize::from(input.arbitrary::<u8>()?)),
        (Type::Map, _) => {
            let entries = several(input, |input| Ok(format!("#{{ \"{}\": {} }}", word(input, WORDS)?, any(input)?)))?;
            format!("[{entries}].reduce(|all, one| all + one, #{{}})")
        }
        (Type::Closure, _) => format!("({})", input.choose(&CLOSURES)?),
        (_, 0) if is(TypeId::of::<Vec<u8>>()) => format!("blob({}, {})", int(input)?, int(input)?),
        _ if is(TypeId::of::<Vec<u8>>()) => format!("blob({}, 200)", form / 8),
        _ if is(TypeId::of::<Range<i64>>()) => format!("({}..{})", int(input)?, int(input)?),
        _ if is(TypeId::of::<RangeInclusive<i64>>()) => format!("({}..={})", int(input)?, int(input)?),
        _ if is(TypeId::of::<u8>()) => "{ let byte; for it in blob(1, 200) { byte = it; } byte }".into(),
        _ => (*input.choose(&OTHER_TYPES)?).into(),
    })
}

/// Those that only the library and the kernel can name.
const OTHER_TYPES: [&str; 8] = [
    "timestamp()",
    "after(1, || 1)",
    "entity(1)",
    "range(0, 9, 2)",
    "range(0.0, 1.0, 0.1)",
    "\"aß\".chars()",
    "5.bits()",
    "blob(2)",
];

fn call(input: &mut Unstructured, signatures: &[Signature]) -> Result<String> {
    let (name, params) = &signatures[usize::from(u16::from_le_bytes(input.arbitrary()?)) % signatures.len()];
    let form: u8 = input.arbitrary()?;
    let mut script = String::new();
    for (index, param) in params.iter().enumerate() {
        script += &format!("let p{index} = {}; ", value(input, *param, 3)?);
    }
    let from = |first| Vec::from_iter((first..params.len()).map(|index| format!("p{index}"))).join(", ");
    let is_a_word = name.starts_with(char::is_alphabetic) && name != "in";
    let expression = match (name.split_once('$'), params.len()) {
        (Some(("get", field)), _) => format!("p0.{field}"),
        (Some(("set", field)), _) => format!("p0.{field} = p1; p0"),
        _ if name == "[]" || name.starts_with("index$get") => "p0[p1]".into(),
        _ if name == "[]=" || name.starts_with("index$set") => "p0[p1] = p2; p0".into(),
        (_, 1) if !is_a_word => format!("{name} p0"),
        _ if !is_a_word => format!("p0 {name} p1"),
        (_, 1..) if form & 1 == 1 && !name.contains("::") => format!("p0.{name}({})", from(1)),
        _ => format!("{name}({})", from(0)),
    };
    script += &format!("v0 = {{ {expression} }}; ");
    script += match form >> 1 & 7 {
        1 if !params.is_empty() => "v1 = p0;",
        2 => "v2 = v0;",
        3 => "for item in v0 { v1 = item; }",
        4 => "v1 = `${v0}`;",
        5 => "store::set(\"k\", v0);",
        _ => "",
    };
    Ok(format!("try {{ {script} }} catch (error) {{ v2 = error; }}\n"))
}

fn script(input: &[u8], signatures: &[Signature]) -> Result<String> {
    let (mut input, mut calls) = (Unstructured::new(input), String::new());
    let place: u8 = input.arbitrary()?;
    for _ in 0..MOST_CALLS {
        if !input.is_empty() {
            calls += &call(&mut input, signatures)?;
        }
    }
    let body = format!("let v0; let v1; let v2;\n{calls}");
    Ok(match place % 3 {
        0 => format!("{PRELUDE}{body}"),
        1 => format!("{PRELUDE}on(\"pack.init\", || {{ {body} }});"),
        _ => format!("{PRELUDE}fn all() {{ {body} }} on(\"pack.init\", || task::start(\"all\", all));"),
    })
}

pub fn run(input: &[u8]) {
    let Ok(script) = SIGNATURES.with(|signatures| script(input, signatures)) else { return };
    if std::env::var_os("FUZZ_SHOW").is_some() {
        eprintln!("{script}");
    }
    GAME.with_borrow_mut(|game| {
        let texts = "hello = { $count ->\n [one] { $name }\n *[other] { NUMBER($count) } { $id }\n}\n";
        let files = [("main.rhai", &*script), ("list.ron", "[1, (a: 2.0)]"), ("locale/en.ftl", texts)];
        game.kernel.set_pack("a", files.into_iter().chain([("pack.ron", &*manifest("a"))]));
        game.finish_reload();
        if game.open(SavedWorld::default()) {
            game.play(1);
            game.save_and_reopen();
        }
        game.clear();
    });
}

/// One call of each function, in each of the three places.
pub fn seeds() -> Vec<Vec<u8>> {
    GAME.with_borrow_mut(|game| {
        game.load(PRELUDE);
        assert!(game.has_a_running_pack(), "no script would load");
        game.clear();
    });
    let count = SIGNATURES.with(Vec::len) as u16;
    let seed = |index: u16, place: u8| [&[place][..], &index.to_le_bytes(), &[0], &[2 + place; 8]].concat();
    (0..count).flat_map(|index| [0, 1, 2].map(|place| seed(index, place))).collect()
}
