//! The text of the files, as it is written and as people edit it.

use std::sync::Arc;
use std::time::Duration;

use rekindle_saves::{
    Booking, Change, Code, DEEPEST, Goal, Header, PackSave, Place, Problem, Record, Slot, Task, TaskCall, Text,
    Unreadable, Value, read_pack, read_pack_version, read_record, tokens, write_pack, write_record,
};
use rekindle_sorted::SortedMap;

use crate::rig::{Word, assert_holds, commit, open, write};
use crate::simulated_disk::SimulatedDisk;

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(transparent)]
struct Any(ron::Value);

impl Value for Any {
    fn needs_format_3(&self) -> bool {
        false
    }

    fn check_tasks(_: &SortedMap<Arc<str>, Task<Self>>) -> Result<(), (Arc<str>, String)> {
        Ok(())
    }
}

fn file(text: &str) -> Text {
    Text::new("f.ron", text.as_bytes())
}

/// A pack's file, whose second line is `rest`.
fn pack(rest: &str) -> Text {
    file(&format!("PackFile(format: 2, pack_version: \"1.2.3\", state_version: 1, initialised: true,\n{rest})"))
}

#[track_caller]
fn damage(file: &Text) -> (String, Place) {
    let Err(Unreadable::Damaged(Problem { message, place, .. })) = read_pack::<Any>(file) else {
        panic!("it is sound")
    };
    (message, *place.unwrap())
}

fn with_everything() -> PackSave<Word> {
    let word = || Word("w".into());
    let call = TaskCall {
        file: "bank:main.rhai".into(),
        function: "walk".into(),
        line: 3,
        code: Arc::new(Code { name: "c1".into(), lines: vec!["wait".into()], called: vec!["pay".into()] }),
        statement: 0,
        call: 1,
        variables: vec![("kept".into(), Some(word())), ("lost".into(), None)],
        pending: vec![("loop".into(), word())],
    };
    let until = Some(Duration::new(40_000_000, 1));
    let task = Task {
        function: "walk".into(),
        turn: 2,
        until,
        event: Some("a:x".into()),
        any_of: Vec::new(),
        calls: vec![call],
    };
    let booking = Booking { key: Some("k".into()), event: "a:x".into(), payload: word() };
    PackSave {
        header: Header { state_version: 1, init_failed_in: Some(9), task_turns: 5, ..Header::default() },
        data: [("a".into(), word())].into(),
        scheduled: [(Slot { at: Duration::from_millis(1500), turn: 4 }, booking)].into(),
        tasks: [("t".into(), task)].into(),
    }
}

fn change_to(save: &PackSave<Word>) -> Change<Word> {
    let mut change = Change::new(save.header.clone(), true);
    change.data.extend(save.data.clone().into_iter().map(|(key, it)| (key, Some(it))));
    change.scheduled.extend(save.scheduled.clone().into_iter().map(|(slot, it)| (slot, Some(it))));
    change.tasks.extend(save.tasks.clone().into_iter().map(|(key, it)| (key, Some(it))));
    change
}

#[test]
fn all_of_a_save_comes_back_from_its_file_and_from_the_journal() {
    let save = with_everything();
    let text = write_pack(&save).unwrap();
    assert_holds(&text, &["format: 3,", "at: 1.5,", "40000000.000000001"]);
    assert_eq!(read_pack::<Word>(&file(&text)).unwrap(), save);

    let disk = SimulatedDisk::default();
    write(&mut open(&disk), Some(commit(1, [("bank", change_to(&save))])), Goal::Commit);
    assert_eq!(open(&disk).load(&"bank".into(), &mut Vec::new()).unwrap(), Some(save));
}

#[test]
fn a_file_and_a_line_have_format_3_only_if_something_in_them_needs_it() {
    fn task(save: &mut PackSave<Word>) -> &mut Task<Word> {
        save.tasks.get_mut("t").unwrap()
    }
    fn new() -> Word {
        Word("newfangled".into())
    }
    let changes: [fn(&mut PackSave<Word>); 6] = [
        |_| {},
        |save| (task(save).event, task(save).any_of) = (None, vec!["a:yes".into(), "a:no".into()]),
        |save| drop(save.data.insert("b".into(), new())),
        |save| save.scheduled.values_mut().for_each(|booking| booking.payload = new()),
        |save| task(save).calls[0].variables[0].1 = Some(new()),
        |save| task(save).calls[0].pending[0].1 = new(),
    ];
    for (change, format) in changes.into_iter().zip([2, 3, 3, 3, 3, 3]) {
        let mut save = with_everything();
        save.header.init_failed_in = None;
        change(&mut save);
        let text = write_pack(&save).unwrap();
        assert_holds(&text, &[&format!("format: {format},"), r#""c1": ["wait"]"#, r#""c1 calls": ["pay"]"#]);
        assert_eq!(text.contains("any_of"), !task(&mut save).any_of.is_empty());
        assert_eq!(read_pack::<Word>(&file(&text)).unwrap(), save);

        let disk = SimulatedDisk::default();
        write(&mut open(&disk), Some(commit(1, [("bank", change_to(&save))])), Goal::Commit);
        assert_holds(&crate::rig::text(&disk, crate::rig::JOURNAL), &[&format!("format:{format},")]);
    }
}

#[test]
fn code_that_calls_no_function_is_one_entry() {
    let mut save = with_everything();
    let call = &mut save.tasks.get_mut("t").unwrap().calls[0];
    call.code = Arc::new(Code { name: "c1".into(), lines: vec!["wait".into()], called: Vec::new() });
    let text = write_pack(&save).unwrap();
    assert_eq!((text.contains("c1 calls"), read_pack::<Word>(&file(&text)).unwrap()), (false, save));
}

#[test]
fn a_plain_file_has_the_oldest_format_and_one_line_for_each_value() {
    let save = read_pack::<Any>(&pack(r#"data: {"a": ['\n', [1]]}"#)).unwrap();
    let expected = "(\n    format: 2,\n    pack_version: \"1.2.3\",\n    state_version: 1,\n    initialised: true,\n    \
        data: {\n        \"a\": ['\\n', [1]],\n    },\n)\n";
    assert_eq!(write_pack(&save).unwrap(), expected);
    assert_eq!(write_record(&Record::default()).unwrap(), "(\n    format: 2,\n    clock: 0.0,\n    ticks: 0,\n)\n");
    assert_eq!(read_pack_version(&pack("data: oops")).unwrap(), "1.2.3");
}

#[test]
fn an_event_replaces_only_the_one_with_its_key() {
    let event = |at, key: &str| format!("(at: {at}, key: {key}, event: \"a:x\", payload: ())");
    let events = [event("1", "Some(\"k\")"), event("1.0", "Some(\"other\")"), event("1e0", "None")].join(", ");
    let mut save = read_pack::<Any>(&pack(&format!("scheduled: [{events}], data: {{}}"))).unwrap();
    let (slot, first) =
        (|at, turn| Slot { at: Duration::from_secs(at), turn }, save.scheduled.values().next().cloned());
    save.apply(Change { scheduled: [(slot(2, 0), first)].into(), ..Change::new(Header::default(), true) });
    assert_eq!(Vec::from_iter(save.scheduled.into_keys()), [slot(1, 1), slot(1, 2), slot(2, 0)]);
}

#[test]
fn a_slip_is_named_with_its_place() {
    let event = r#"(at: 1, key: Some("k"), event: "a:x", payload: ())"#;
    let task = |key, turn| format!("{key:?}: (function: \"f\", turn: {turn}, calls: [])");
    let slips = [
        (r#"data: {"é": True}"#.to_owned(), "`True` is no value", Some(13)),
        (r#"data: {"a": 1, "a": 2}"#.into(), "the key \"a\" is given twice", None),
        ("data: 3".into(), "a map", None),
        (format!("scheduled: [{event}, {event}], data: {{}}"), "two scheduled events have the key \"k\"", Some(31)),
        (format!("scheduled: [{}], data: {{}}", event.replace('1', "-1")), "-1 is not a time", None),
        (format!("tasks: {{{}}}, data: {{}}", task("t", 0)), "a `turn` of its own", Some(9)),
        (format!("tasks: {{{}, {}}}, data: {{}}", task("t", 1), task("u", 1)), "the task \"u\"", None),
    ];
    for (rest, says, column) in slips {
        let (message, place) = damage(&pack(&rest));
        assert_holds(&message, &[says]);
        assert_eq!((place.line, place.text, place.column), (2, rest + ")", column.unwrap_or(place.column)));
    }
    let unversioned = "(format: 2, pack_version: \"\", state_version: 0, initialised: true, data: {})";
    assert_eq!(damage(&file(unversioned)).0, "`state_version` is 0");
    assert_eq!(damage(&pack(&format!("data: {:3000} True", ""))).1.text, "");
    let (message, place) = damage(&Text::new("f.ron", b"(\n\n\xe9)"));
    assert_eq!((message.lines().next(), place.line), (Some("this line is not valid UTF-8"), 3));
}

#[test]
fn only_a_later_format_is_foreign() {
    assert!(read_record(&file("(format: 3, clock: 0)")).is_ok());
    for later in ["(format: 4, clock: 0)", "(format: 4, calendar: 0)"] {
        assert!(matches!(read_record(&file(later)), Err(Unreadable::Foreign(_))));
    }
}

#[test]
fn the_deepest_value_is_read_on_a_small_stack_and_a_far_deeper_one_is_damage() {
    let nested = |depth| pack(&format!("data: {{\"a\": {}1{}}}", "{\"a\": ".repeat(depth), "}".repeat(depth)));
    let read = move || [DEEPEST, 8 * DEEPEST].map(|depth| read_pack::<Any>(&nested(depth)).is_ok());
    assert_eq!(std::thread::Builder::new().stack_size(128 << 10).spawn(read).unwrap().join().unwrap(), [true, false]);
}

#[test]
fn quotes_and_comments_hide_what_is_in_them() {
    let text = r###"#![enable(x)] (a: /* b /* c */ d */ ["e\"(", r#"f"g"#, b"\\", '\'', ''', 'é', -1.5e3], // h
        i:Né, /*/ j*//*/**/*/ "", r"", r"\", 'k', _l)"###;
    let found: Vec<_> = tokens(text).map(|token| token.text).collect();
    let expected = r###"( a : [ "e\"(" , r#"f"g"# , b"\\" , '\'' , ''' , 'é' , -1.5e3 ] , i : Né , "" , r"" , r"\" , 'k' , _l )"###;
    assert_eq!(found.join(" "), expected);
    assert!(tokens(text).all(|token| text[token.offset..].starts_with(token.text)));
    let words: Vec<_> = tokens(text).filter(|token| token.is_word()).map(|token| token.text).collect();
    assert_eq!(words, ["a", "i", "Né", "_l"]);
}
