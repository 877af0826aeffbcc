//! The measured part of a run, which follows a warm-up.

use crate::settings::Settings;
use anyhow::Result;
use std::time::{Duration, Instant};

/// Only a hang should reach this, even on a loaded machine.
pub const PATIENCE: Duration = Duration::from_secs(30);

pub struct Window {
    pub warm_up: Duration,
    pub length: Duration,
    created: Instant,
    opened: Option<(Instant, usize)>,
    rate: Option<f64>,
}

impl Window {
    pub fn new(settings: &Settings) -> Result<Self> {
        Ok(Self {
            warm_up: settings.milliseconds("warm_up_ms")?,
            length: settings.milliseconds("window_ms")?,
            created: Instant::now(),
            opened: None,
            rate: None,
        })
    }

    /// Takes the work done so far. An empty window stays open until there is some.
    pub fn observe(&mut self, total: usize) {
        let now = Instant::now();
        match self.opened {
            None if now - self.created >= self.warm_up => self.opened = Some((now, total)),
            Some((opened, before)) if self.running() && now - opened >= self.length && total > before => {
                self.rate = Some((total - before) as f64 / (now - opened).as_secs_f64());
            }
            _ => {}
        }
    }

    pub fn running(&self) -> bool {
        self.rate.is_none()
    }

    pub fn report(&self) {
        println!("result rate={}", self.rate.expect("the window has closed"));
    }
}
