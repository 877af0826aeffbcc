//! The live view. Readings and keys come from threads of their own, so a node that is slow to
//! answer never holds up a key.

use crate::options::Options;
use crate::report::{self, Order, Report};
use crate::snapshot::Snapshot;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Paragraph, Wrap};
use ratatui::{DefaultTerminal, Frame};
use std::sync::mpsc::{self, Receiver};
use std::{io, thread};

enum News {
    Reading(Result<Snapshot, String>),
    Terminal(io::Result<Event>),
}

struct View {
    address: String,
    order: Order,
    /// The latest reading, or why there is none.
    now: Result<Snapshot, String>,
    before: Option<Snapshot>,
    first_row: usize,
}

pub fn run(Options { endpoint, order, interval, .. }: Options) -> io::Result<()> {
    let address = endpoint.address.clone();
    let view = View { address, order, now: Err("Waiting for an answer".into()), before: None, first_row: 0 };
    let terminal = ratatui::try_init()?;
    let (readings, news) = mpsc::channel();
    let keys = readings.clone();
    thread::spawn(move || {
        while readings.send(News::Reading(endpoint.read())).is_ok() {
            thread::sleep(interval);
        }
    });
    thread::spawn(move || while keys.send(News::Terminal(event::read())).is_ok() {});
    let shown = view.show(terminal, news);
    ratatui::try_restore().and(shown)
}

fn quits(key: KeyEvent) -> bool {
    match key.code {
        KeyCode::Char('c') => key.modifiers.contains(KeyModifiers::CONTROL),
        code => matches!(code, KeyCode::Char('q') | KeyCode::Esc),
    }
}

impl View {
    fn show(mut self, mut terminal: DefaultTerminal, news: Receiver<News>) -> io::Result<()> {
        loop {
            terminal.draw(|frame| self.draw(frame))?;
            match news.recv().map_err(io::Error::other)? {
                News::Reading(reading) => self.before = std::mem::replace(&mut self.now, reading).ok(),
                News::Terminal(event) => match event? {
                    Event::Key(key) if quits(key) => return Ok(()),
                    Event::Key(key) => self.press(key.code),
                    _ => {}
                },
            }
        }
    }

    fn press(&mut self, key: KeyCode) {
        match key {
            KeyCode::Down => self.first_row += 1,
            KeyCode::Up => self.first_row = self.first_row.saturating_sub(1),
            KeyCode::Char(letter) => {
                if let Some(order) = Order::ALL.into_iter().find(|order| order.name().starts_with(letter)) {
                    (self.order, self.first_row) = (order, 0);
                }
            }
            _ => {}
        }
    }

    fn draw(&mut self, frame: &mut Frame) {
        let [title, body, keys] =
            Layout::vertical([Constraint::Length(1), Constraint::Fill(1), Constraint::Length(1)])
                .areas(frame.area());
        frame.render_widget(format!("skynet-top  {}", self.address).bold(), title);
        frame.render_widget(self.keys(), keys);
        match &self.now {
            Ok(now) => self.draw_report(Report::new(now, self.before.as_ref(), self.order), frame, body),
            Err(problem) => {
                frame.render_widget(Paragraph::new(problem.as_str()).yellow().wrap(Wrap::default()), body)
            }
        }
    }

    fn draw_report(&mut self, report: Report, frame: &mut Frame, area: Rect) {
        let with_gap = report.summary.len() as u16 + 1;
        let [summary, heading, table] =
            Layout::vertical([Constraint::Length(with_gap), Constraint::Length(1), Constraint::Fill(1)])
                .areas(area);
        frame.render_widget(Paragraph::new(report.summary.join("\n")), summary);
        frame.render_widget(Paragraph::new(report::heading()).reversed(), heading);
        self.first_row = self.first_row.min(report.services.len().saturating_sub(table.height.into()));
        for (row, place) in report.services.into_iter().skip(self.first_row).zip(table.rows()) {
            let line = Line::from(row.text);
            frame.render_widget(if row.stuck { line.red().bold() } else { line }, place);
        }
    }

    fn keys(&self) -> Line<'static> {
        let mut line = Line::from("Sort:");
        for order in Order::ALL {
            let (key, rest) = order.name().split_at(1);
            let label = format!(" [{key}]{rest} ");
            line.push_span(if order == self.order { label.reversed() } else { label.into() });
        }
        line.push_span("  [q]uit");
        line
    }
}
