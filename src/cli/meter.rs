//! Shows how far long work has come.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use tf2kcc_core::progress::Meter;

use super::heartbeat::Heartbeat;

/// It shows on a terminal only, and is gone when it is dropped.
pub struct TerminalMeter {
    bar: ProgressBar,
}

impl TerminalMeter {
    pub fn new(work: &'static str, is_quiet: bool) -> Self {
        let target =
            if is_quiet { ProgressDrawTarget::hidden() } else { ProgressDrawTarget::stderr() };
        let style = ProgressStyle::with_template("{prefix} {wide_bar} {pos}/{len}, {elapsed}");
        let bar = ProgressBar::with_draw_target(Some(0), target)
            .with_style(style.expect("a valid template"))
            .with_prefix(work)
            .with_finish(ProgressFinish::AndClear);
        bar.enable_steady_tick(Duration::from_millis(200));
        Heartbeat::follow(&bar);
        Self { bar }
    }

    /// Keeps the bar out of what `print` writes.
    pub fn suspend(&self, print: impl FnOnce()) {
        self.bar.suspend(print);
    }
}

impl Meter for TerminalMeter {
    fn expect(&self, more: usize) {
        self.bar.inc_length(more as u64);
    }

    fn advance(&self) {
        self.bar.inc(1);
    }
}
