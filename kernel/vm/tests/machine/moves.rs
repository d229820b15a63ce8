//! Random programs that take values apart and put them back. Under a debugger no read moves its value,
//! and no instruction takes its quick form, so both runs have to print the same.

use fastrand::Rng;

use crate::rig::Rig;

struct Writer {
    dice: Rng,
    is_method: bool,
}

impl Writer {
    fn one_of(&mut self, choices: &[&str]) -> String {
        choices[self.dice.usize(..choices.len())].into()
    }

    /// A record with a list in `p`, in `q` and under `rows`.
    fn record(&mut self) -> String {
        if self.is_method && self.dice.bool() { "this".into() } else { self.one_of(&["a", "a", "b", "all[i]", "held"]) }
    }

    fn list(&mut self) -> String {
        let record = self.record();
        let index =
            self.one_of(&["i", "i", "0", "(i + 1) % 2", "a.at", "-1", &format!("{record}.at"), "3 % a.rows.len()"]);
        match self.dice.u8(..8) {
            0 | 1 => self.one_of(&["x", "y"]),
            2 | 3 => format!("{record}.rows[{index}]"),
            4 => format!("{record}[`${{key}}`]"),
            _ => format!("{record}.{}", self.one_of(&["p", "p", "q"])),
        }
    }

    fn block(&mut self, levels: u8) -> String {
        (0..self.dice.u8(..4)).map(|_| self.statement(levels)).collect()
    }

    fn statement(&mut self, levels: u8) -> String {
        let (list, other, record, number) = (self.list(), self.list(), self.record(), self.dice.u8(..));
        let own = self.one_of(&["x", "y"]);
        match self.dice.u8(..if levels == 0 { 15 } else { 32 }) {
            0 => format!("{list}.push({number});"),
            1 => {
                format!("{list}.{};", self.one_of(&["shift()", "pop()", "insert(0, 7)", "add_one()", "add_or_fail()"]))
            }
            2 => format!("{list} = {other};"),
            3 => format!("{list} = {}({list});", self.one_of(&["grown", "grown", "fails_at_times"])),
            4 => format!("{list} = {list} + [{number}];"),
            5 => format!("{list} = grown({other}) + {list};"),
            6 => format!("print({});", self.one_of(&[&list, &record, "text"])),
            7 => self.one_of(&["i = 1 - i;", "a.at = 1 - a.at;", "key = if key == \"p\" { \"q\" } else { \"p\" };"]),
            8 => format!("{record}.at = 1 - {record}.at;"),
            9 => format!("{record} = {};", self.record()),
            10 if self.is_method => format!("{record}.rows[i].add_one();"),
            10 => format!("{record}.method(a, b);"),
            11 => format!("fails_at_times({list});"),
            12 => self.one_of(&["text = `${text}${i}`;", "text = text + i + key;", "let old = text + 1; print(old);"]),
            13 => self.one_of(&["peek!();", "look.call();", "a.rows.reverse();", "a.rows.push(x);", "note.call(i);"]),
            14 => format!("if {list}.len() % 5 == 0 {{ {} }}", self.one_of(&["return;", "throw 1;"])),
            15 => format!(
                "if {list}.len() % 2 == 0 {{ {} }} else {{ {} }}",
                self.block(levels - 1),
                self.block(levels - 1)
            ),
            16 | 17 => format!("try {{ {} }} catch {{ {} }}", self.block(levels - 1), self.block(levels - 1)),
            18 | 19 => {
                let (before, leave) = (self.block(levels - 1), self.one_of(&["break;", "continue;", ""]));
                format!("for turn in 0..2 {{ {own} = {list}; {before} if turn == i {{ {leave} }} {list} = {own}; }}")
            }
            21 | 22 => {
                let (before, inside) = (self.block(levels - 1), self.block(levels - 1));
                format!("{own} = {list}; {before} if i == 0 {{ {own}.add_one(); {inside} {list} = {own}; }}")
            }
            23 => format!("x = {list}; y = {other}; x.push(1); y.push(2); {} {list} = x; {other} = y;", self.block(0)),
            24 | 25 => {
                let (inside, rows) = (self.block(levels - 1), format!("{record}.rows"));
                let write = self.one_of(&[&format!("row.push(3); {rows}[i] = row;"), &format!("{rows}[i].push(4);")]);
                format!("for (row, i) in {rows} {{ {write} {inside} }}")
            }
            20 => format!("{{ let one = {record}; one.p.push(0); {} {record} = one; }}", self.block(levels - 1)),
            _ => format!("{own} = {list}; {own}.push({number}); {} {list} = {own};", self.block(levels - 1)),
        }
    }
}

fn program(seed: u64) -> String {
    let mut writer = Writer { dice: Rng::with_seed(seed), is_method: true };
    let method = writer.statement(2) + writer.block(2).as_str();
    writer.is_method = false;
    let main = writer.statement(3) + writer.block(3).as_str();
    // Only a write to a large list looks for its other holders.
    let length = if seed.is_multiple_of(2) { 50 } else { 1 };
    let shown = writer.one_of(&["[a, b, all, x, y, text]", "a", "all", "0"]);
    let start = "let i = 0; let key = \"p\"; let x = list(0); let y = grown(x); let all = [record(1), record(2)];
        let text = \"\"; text.pad(300, '.'); let held = record(3); let log = text; let look = || print([held, log]);
        let note = |n| { log = log + n + '/' + 1 / n; log = `${log}${n}` + log.len; };";
    format!(
        "fn grown(list) {{ list.push(list.len()); list }}
        fn fails_at_times(list) {{ list.push(9); if list.len() % 3 == 0 {{ throw 2; }} list }}
        fn add_one() {{ this.push(1); }}
        fn add_or_fail() {{ this = fails_at_times(this); }}
        fn peek() {{ print([a, x]); }}
        fn list(n) {{ let list = []; list.pad({length} + n, n); list }}
        fn record(n) {{ #{{ p: list(n), q: list(n + 1), rows: [list(n + 2), list(n + 3)], at: n % 2 }} }}
        fn method(a, b) {{ {start} {method} }}
        fn main(a, b) {{ {start} {main} print({shown}); }}
        fn outer() {{
            let kept = record(6);
            try {{ kept.method(record(4), record(5)); }} catch {{}}
            print(kept);
            main(record(7), record(8));
        }}
        outer()"
    )
}

#[test]
#[expect(clippy::disallowed_methods, reason = "it is the test that reads this, and not the machine")]
fn moving_a_value_on_its_last_use_changes_nothing_that_a_script_sees() {
    let count = std::env::var("MOVES_COUNT").map_or(600, |count| count.parse().unwrap());
    let (quick, in_full, mut ended_well) = (Rig::plain(), Rig::debugged(), 0);
    for seed in 0..count {
        let program = program(seed);
        let [one, other] = [&quick, &in_full].map(|rig| (rig.show(&program), rig.printed.take()));
        assert_eq!(one, other, "seed {seed}:\n{program}");
        ended_well += u64::from(one.0 == "()");
    }
    assert!(ended_well > count / 2, "only {ended_well} ran to their end");
}
