//! The layout, and each of its parts.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Paragraph};
use rekindle::Status;
use rekindle::extension::{Backstage, count};
use rekindle_harness::{Outcome, Report};

use super::{Canvas, Picture, Screen};
use crate::session::Session;

const WORLD_HEIGHT: u16 = 13;
const WORLD_WIDTH: u16 = 58;
/// With less room beside the world, the log's frame shows the tests' totals instead.
const TESTS_WIDTH: u16 = 20;
/// Below this there is room for the log, the console and the status line alone.
const SMALL: (u16, u16) = (40, 14);

fn wrap(text: &str, width: u16, style: Style) -> Vec<Line<'static>> {
    let text = String::from_iter(text.chars().filter(|letter| !letter.is_control()).take(4_000));
    let options = textwrap::Options::new(width.into()).word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(&text, options).into_iter().map(|line| Line::styled(line.into_owned(), style)).collect()
}

fn framed(frame: &mut Frame, area: Rect, block: Block) -> Rect {
    let inner = block.inner(area);
    frame.render_widget(block, area);
    inner
}

impl Screen {
    pub(super) fn draw<H: 'static>(
        &mut self,
        frame: &mut Frame,
        session: &mut Session<H>,
        picture: Option<Picture<H>>,
    ) {
        let (area, status, tests) = (frame.area(), session.kernel.status(), session.control.last_tests());
        let is_small = area.width < SMALL.0 || area.height < SMALL.1;
        let problems = problem_lines(&status, area.width.saturating_sub(2));
        let of_problems =
            if problems.is_empty() || is_small { 0 } else { (problems.len().min(99) as u16 + 2).min(area.height / 3) };
        let of_top = match picture {
            _ if is_small => 0,
            Some(_) => WORLD_HEIGHT.min((area.height - of_problems) / 2 + 1),
            None => 5,
        };
        let rows = [Length(of_top), Length(of_problems), Fill(1), Length(1), Length(1)];
        let [top, trouble, log, console, bar] = Layout::vertical(rows).areas(area);
        let is_narrow = picture.is_some() && area.width < WORLD_WIDTH + TESTS_WIDTH;
        let of_world = if is_narrow { area.width } else { picture.map_or(0, |_| WORLD_WIDTH) };
        let [world, summary] = Layout::horizontal([Length(of_world), Fill(1)]).areas(top);

        let title = if self.is_playing { " World: playing (Esc for the console) " } else { " World (Esc to play) " };
        let mut block =
            Block::bordered().title(title).border_style(if self.is_playing { Color::Cyan } else { Color::Reset });
        if let Some((text, _)) = &self.announcement {
            block = block.title_bottom(format!(" {} ", text.replace(char::is_control, " ")).yellow());
        }
        self.world_area = framed(frame, world, block);
        if let Some(picture) = picture {
            (picture.draw)(
                &session.host,
                session.kernel.packs(),
                &mut Canvas { buffer: frame.buffer_mut(), area: self.world_area },
            );
        }
        let summary = framed(frame, summary, Block::bordered().title(" Tests (F1) "));
        frame.render_widget(Paragraph::new(test_lines(tests.as_deref(), summary.width)), summary);
        let title = if status.stale.is_empty() { " Left out " } else { " Reload FAILED: the old code is running " };
        let trouble = framed(frame, trouble, Block::bordered().title(title).border_style(Color::Red));
        frame.render_widget(Paragraph::new(problems), trouble);

        let title = if self.scrolled > 0 {
            format!(" Log ({} below) ", count(self.scrolled, "line"))
        } else {
            " Log (PgUp) ".into()
        };
        let mut block = Block::bordered().title(title);
        if let Some(position) = session.kernel.backstage(&mut session.host, position_in_the_play) {
            block = block.title(Line::raw(position).right_aligned());
        }
        if let Some((text, style)) = tests.as_deref().filter(|_| is_narrow).map(headline) {
            block = block.title_bottom(Line::styled(format!(" {text} "), style));
        }
        self.log_area = if is_small { log } else { framed(frame, log, block) };
        self.draw_log(frame);
        self.draw_console(frame, console);
        frame.render_widget(status_line(&status), bar);
    }

    fn draw_log(&self, frame: &mut Frame) {
        let Rect { width, height, .. } = self.log_area;
        let newest_first = self
            .log
            .iter()
            .rev()
            .skip(self.scrolled)
            .flat_map(|(text, style)| wrap(text, width, *style).into_iter().rev());
        let mut lines = Vec::from_iter(newest_first.take(height.into()));
        lines.reverse();
        frame.render_widget(Paragraph::new(lines), self.log_area);
    }

    fn draw_console(&self, frame: &mut Frame, area: Rect) {
        let (before, after) = (Span::raw(format!("> {}", self.console.before)), Span::raw(&self.console.after));
        let cursor = u16::try_from(before.width()).unwrap_or(u16::MAX / 2).min(u16::MAX / 2);
        let hidden = (cursor + 1).saturating_sub(area.width);
        let hint = if cursor == 2 && after.content.is_empty() { "help lists the actions; Tab completes" } else { "" };
        frame.render_widget(Paragraph::new(before + after + hint.dark_gray()).scroll((0, hidden)), area);
        if !self.is_playing && !area.is_empty() {
            frame.set_cursor_position((area.x + cursor - hidden, area.y));
        }
    }
}

fn position_in_the_play(stage: Backstage) -> Option<String> {
    let play = stage.play_so_far()?;
    let (seconds, paused) = (play.seconds as u64, if stage.is_paused() { ", paused" } else { "" });
    Some(format!(" {}:{:02}, tick {}{paused} (F7 rewinds, F8 replays) ", seconds / 60, seconds % 60, play.tick))
}

fn problem_lines(status: &Status, width: u16) -> Vec<Line<'static>> {
    let texts = status.problems.iter().take(5).map(|problem| crate::render::diagnostic(problem, false));
    texts.flat_map(|text| Vec::from_iter(text.lines().flat_map(|line| wrap(line, width, Style::new())))).collect()
}

fn headline(report: &Report) -> (String, Style) {
    let totals = report.totals;
    let colour = match report.outcome {
        Outcome::Passed => Color::Green,
        Outcome::NotMeasured => Color::Yellow,
        _ => Color::Red,
    };
    let text = format!("{} passed, {} failed, {} skipped", totals.passed, totals.failed, totals.skipped);
    (text, Style::new().fg(colour).bold())
}

fn test_lines(report: Option<&Report>, width: u16) -> Vec<Line<'static>> {
    let Some(report) = report else { return wrap("None have run yet.", width, Style::new().dim()) };
    let (headline, style) = headline(report);
    let failures = report.tests().filter(|test| test.failure().is_some()).map(ToString::to_string);
    let troubles = failures.chain(report.problems.iter().map(ToString::to_string)).take(WORLD_HEIGHT.into());
    let mut lines = wrap(&headline, width, style);
    lines.extend(troubles.flat_map(|text| wrap(text.lines().next().unwrap_or_default(), width, Style::new().red())));
    let suites = Vec::from_iter(report.suites.iter().map(|suite| suite.name.as_str())).join(", ");
    lines.extend(wrap(&format!("generation {}: {suites}", report.provenance.generation), width, Style::new().dim()));
    lines
}

/// What matters most comes first, so that a narrow window still shows it.
fn status_line(status: &Status) -> Paragraph<'static> {
    let mut parts =
        Vec::from_iter((!status.stale.is_empty()).then(|| "STALE: the running code is older than the disk".into()));
    parts.push(format!("generation {}", status.generation));
    parts.push(match &status.observers[..] {
        [] => "no observers".into(),
        [first, ..] => format!("{}: {} {:?}", count(status.observers.len(), "observer"), first.holder, first.name),
    });
    parts.push(
        status
            .last_reload
            .as_ref()
            .map_or("F9 reloads".into(), |it| format!("last reload {:.1} ms", it.took.as_secs_f64() * 1e3)),
    );
    parts.push(count(status.packs.len(), "pack"));
    parts.extend((!status.left_out.is_empty()).then(|| format!("{} left out", status.left_out.len())));
    let style = if status.stale.is_empty() { Style::new().reversed() } else { Style::new().white().on_red().bold() };
    Paragraph::new(format!(" {}", parts.join(" | "))).style(style)
}
