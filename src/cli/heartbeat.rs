//! Without a terminal there is no progress bar, and a silent job looks hung.

use std::io::IsTerminal;
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, WeakProgressBar};

const INTERVAL: Duration = Duration::from_secs(15);

/// The bar that a terminal would show.
static FOLLOWED: Mutex<Option<WeakProgressBar>> = Mutex::new(None);

/// Prints a line now and then, until it is dropped.
pub struct Heartbeat {
    _alive: Sender<()>,
}

impl Heartbeat {
    pub fn start(print: impl Fn(String) + Send + 'static) -> Option<Self> {
        (!std::io::stderr().is_terminal()).then(|| Self::every(INTERVAL, print))
    }

    /// Has the lines say how far this work is, for as long as it lasts.
    pub fn follow(bar: &ProgressBar) {
        if let Ok(mut followed) = FOLLOWED.lock() {
            *followed = Some(bar.downgrade());
        }
    }

    fn every(interval: Duration, print: impl Fn(String) + Send + 'static) -> Self {
        let (start, (alive, dropped)) = (Instant::now(), mpsc::channel());
        std::thread::spawn(move || {
            while dropped.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                let (seconds, progress) = (start.elapsed().as_secs(), progress());
                print(format!("Still at work after {seconds} s.{}", progress.unwrap_or_default()));
            }
        });
        Self { _alive: alive }
    }
}

fn progress() -> Option<String> {
    let bar = FOLLOWED.lock().ok()?.as_ref()?.upgrade()?;
    let total = bar.length().filter(|total| *total > 0)?;
    Some(format!(" {}: {} of {total}.", bar.prefix(), bar.position()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_says_how_far_the_work_is_until_it_is_dropped() {
        let bar = ProgressBar::hidden().with_prefix("Reading GCP").with_position(3);
        bar.set_length(8);
        Heartbeat::follow(&bar);
        let (sender, lines) = mpsc::channel();
        let heartbeat = Heartbeat::every(Duration::from_millis(5), move |it| drop(sender.send(it)));
        assert!(lines.recv().unwrap().ends_with(" s. Reading GCP: 3 of 8."));
        drop(heartbeat);
        // This ends only when the thread has.
        lines.iter().for_each(drop);
    }
}
