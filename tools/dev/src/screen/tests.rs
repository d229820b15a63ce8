use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::crossterm::event::{Event, KeyCode, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use rekindle::{Kernel, Packs};

use super::*;
use crate::Tool;
use crate::arguments::World;

#[derive(Default)]
struct Pond(Vec<String>);

impl View for Pond {
    fn draw(&self, _: Packs<Self>, canvas: &mut Canvas) {
        canvas.panel(1, 0, 30, 3, "Pond");
        canvas.text(2, 1, &self.0.join(" "), Tint::Blue);
        canvas.text(u16::MAX, u16::MAX, "outside", Tint::Red);
    }

    fn key(&mut self, _: Packs<Self>, key: &str) {
        self.0.push(key.into());
    }

    fn click(&mut self, _: Packs<Self>, x: u16, y: u16) {
        self.0.push(format!("{x},{y}"));
    }
}

struct Rig {
    session: Session<Pond>,
    screen: Screen,
    notices: Receiver<Notice>,
}

fn files(main: &str) -> [(&str, &str); 3] {
    let tests = "test(\"holds\", |t| t.eq(1, 1));\ntest(\"breaks\", |t| t.eq(2, 3));";
    [("pack.ron", "(id: \"pond\", version: \"1.0.0\")"), ("main.rhai", main), ("tests/sums.rhai", tests)]
}

impl Rig {
    fn new() -> Self {
        let (tool, (sender, notices)) = (Tool::new(|builder| builder, Pond::default), crossbeam_channel::unbounded());
        tool.printer.divert(Some(sender));
        let main = r#"action("ripple", "", || print("\x1b[2Jsplash")); action("rise", "", || 1); bind("K", "ripple");"#;
        let printer = tool.printer.clone();
        let builder = Kernel::in_memory().pack("pond", files(main)).on_notice(move |notice| printer.notice(&notice));
        let mut session = Session::without_signals(&tool, builder, tool.harness().debug()).unwrap();
        session.open(&World::default()).unwrap();
        Self { session, screen: Screen::default(), notices }
    }

    fn send(&mut self, event: Event) {
        self.screen.take(event, &mut self.session, Some(Picture::of()));
    }

    fn press(&mut self, keys: impl IntoIterator<Item = KeyCode>) {
        keys.into_iter().for_each(|key| self.send(Event::Key(key.into())));
    }

    fn write(&mut self, text: &str) {
        self.press(text.chars().map(|letter| match letter {
            '\t' => KeyCode::Tab,
            '\n' => KeyCode::Enter,
            letter => KeyCode::Char(letter),
        }));
    }

    fn look(&mut self, width: u16, height: u16) -> String {
        // On a busy machine, any call may be slow.
        let notices = self.notices.try_iter().filter(|notice| !notice.to_string().contains("a slow call"));
        notices.for_each(|notice| self.screen.hear(&notice));
        let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
        terminal.draw(|frame| self.screen.draw(frame, &mut self.session, Some(Picture::of()))).unwrap();
        terminal.backend().to_string()
    }
}

#[test]
fn f1_runs_the_tests_and_the_screen_shows_their_summary() {
    let mut rig = Rig::new();
    rig.press([KeyCode::F(1)]);
    insta::assert_snapshot!(rig.look(100, 24));
    let narrow = rig.look(60, 16);
    assert!(narrow.contains("└ 1 passed, 1 failed, 0 skipped ─") && !narrow.contains("┌┐"), "{narrow}");
}

#[test]
fn a_failed_reload_stays_in_sight_until_it_is_fixed() {
    let mut rig = Rig::new();
    rig.session.kernel.set_pack("pond", files("let depth = ;"));
    rig.session.kernel.finish_reload(&mut rig.session.host);
    rig.look(100, 30);
    rig.screen.write(&"later\n".repeat(50), Style::new());
    insta::assert_snapshot!(rig.look(100, 30));
    insta::assert_snapshot!("tiny", rig.look(30, 4));

    rig.session.kernel.set_pack("pond", files("let depth = 2;"));
    rig.session.kernel.finish_reload(&mut rig.session.host);
    let fixed = rig.look(100, 30);
    assert!(!fixed.contains("STALE") && !fixed.contains("FAILED") && fixed.contains("generation 2"), "{fixed}");
}

#[test]
fn the_console_is_drawn_in_a_window_of_any_size() {
    let mut rig = Rig::new();
    rig.write(&format!("help\n{}", "人参".repeat(40)));
    rig.session.kernel.set_pack("pond", files("let = ;"));
    rig.session.kernel.finish_reload(&mut rig.session.host);
    for (width, height) in
        [1, 2, 3, 13, 14, 39, 40, 59, 200].into_iter().flat_map(|one| [0, 1, 2, 5, 14, 60].map(|other| (one, other)))
    {
        let picture = rig.look(width, height);
        assert!(width < 13 || height < 2 || picture.contains('参'), "{picture}");
    }
}

#[test]
fn the_console_completes_and_remembers() {
    let mut rig = Rig::new();
    rig.write("ri\t");
    assert!(rig.look(80, 24).contains("ripple  rise"));
    rig.write("p\t\ntest p\t");
    assert_eq!(rig.screen.console.before, "test pond/sums ");
    assert!(rig.look(80, 24).contains(r"[pond] \u{1b}[2Jsplash"));
    rig.press([KeyCode::Up]);
    assert_eq!(rig.screen.console.before, "ripple ");
    rig.press([KeyCode::Down, KeyCode::Home, KeyCode::Delete, KeyCode::Char('b'), KeyCode::End, KeyCode::Backspace]);
    assert_eq!(rig.screen.console.before, "best pond/sums");
}

#[test]
fn the_log_scrolls_and_holds_still_while_lines_arrive() {
    let mut rig = Rig::new();
    rig.look(80, 24);
    (0..100).for_each(|number| rig.screen.write(&format!("line {number}."), Style::new()));
    rig.press([KeyCode::PageUp; 10]);
    rig.screen.write("newest", Style::new());
    let picture = rig.look(80, 24);
    assert!(
        picture.contains("line 69.") && !picture.contains("line 70.") && picture.contains("31 lines below"),
        "{picture}"
    );
}

#[test]
fn in_play_a_bound_key_goes_to_its_action_and_the_rest_to_the_host() {
    let mut rig = Rig::new();
    rig.look(80, 24);
    rig.press([KeyCode::Esc, KeyCode::Char('k'), KeyCode::Char('j'), KeyCode::Left]);
    let kind = MouseEventKind::Down(MouseButton::Left);
    rig.send(Event::Mouse(MouseEvent { kind, column: 5, row: 3, modifiers: KeyModifiers::NONE }));
    assert_eq!(rig.session.host.0, ["J", "Left", "4,2"]);
    assert!(rig.look(80, 24).contains("splash"));
}

#[test]
fn f7_rewinds_and_f8_replays_unless_a_pack_has_the_key() {
    let mut rig = Rig::new();
    rig.write("pause\nadvance 70\n");
    assert!(rig.look(100, 24).contains("1:10, tick 1400, paused"));
    rig.press([KeyCode::F(7), KeyCode::F(8)]);
    let shown = rig.look(100, 24);
    assert!(
        shown.contains("1:05, tick 1300, paused") && shown.contains("replayed 30 s and 0 inputs from tick 700"),
        "{shown}"
    );

    rig.write("eval bind(\"F7\", \"rise\")\n");
    rig.press([KeyCode::F(7)]);
    assert!(rig.look(100, 24).contains("tick 1300"));
}
