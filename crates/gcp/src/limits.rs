//! What ends a read that would not end by itself. `docs/live.md` states each limit.

use std::time::Duration;

use super::failure::Failure;

/// Of one page or one resource. A state may be as large as a file.
pub const LARGEST_ANSWER: u64 = 64 << 20;
const LARGEST_LIST: u64 = 2 << 30;
/// A page of the inventory or of a bucket holds up to 1,000.
const MOST_PAGES: usize = 10_000;
/// An API may give empty pages before the end: <https://google.aip.dev/158>.
const MOST_EMPTY_PAGES_IN_A_ROW: usize = 500;

/// Times are in units of `--gcp-timeout`, so that one flag serves a slow network.
const FIRST_ALLOWANCE: u32 = 2;
const LONGEST_REQUEST: u32 = 20;
const LONGEST_LIST: u32 = 120;
const BYTES_FOR_A_SECOND_MORE: u64 = 100_000;

/// How long a request may take in all, once so many bytes have come.
pub fn allowance(timeout: Duration, received: usize) -> Duration {
    let earned = Duration::from_secs(received as u64 / BYTES_FOR_A_SECOND_MORE);
    (timeout * FIRST_ALLOWANCE + earned).min(timeout * LONGEST_REQUEST)
}

/// The pages of one list so far.
#[derive(Default)]
pub struct PageCount {
    pages: usize,
    empty_in_a_row: usize,
    bytes: u64,
}

impl PageCount {
    pub fn add(&mut self, bytes: usize, is_empty: bool) {
        self.pages += 1;
        self.empty_in_a_row = if is_empty { self.empty_in_a_row + 1 } else { 0 };
        self.bytes += bytes as u64;
    }

    /// Fails if no further page may be asked for.
    pub fn check(&self, host: &str, taken: Duration, timeout: Duration) -> Result<(), Failure> {
        let limit = if self.empty_in_a_row >= MOST_EMPTY_PAGES_IN_A_ROW {
            format!("{MOST_EMPTY_PAGES_IN_A_ROW} empty pages in a row")
        } else if self.pages >= MOST_PAGES {
            format!("{MOST_PAGES} pages")
        } else if self.bytes >= LARGEST_LIST {
            format!("{} GiB", LARGEST_LIST >> 30)
        } else if taken >= timeout * LONGEST_LIST {
            format!("{} s", (timeout * LONGEST_LIST).as_secs())
        } else {
            return Ok(());
        };
        Err(Failure::past_a_limit(
            format!("the list of {host} has not ended at the limit of {limit}"),
            "check any proxy or --endpoint on the way, or name smaller scopes or prefixes",
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TIMEOUT: Duration = Duration::from_secs(30);

    #[test]
    fn an_answer_earns_time_by_arriving_up_to_a_limit() {
        let seconds = [0, 5_000_000, 1 << 30].map(|bytes| allowance(TIMEOUT, bytes).as_secs());
        assert_eq!(seconds, [60, 110, 600]);
    }

    #[test]
    fn each_limit_ends_a_list() {
        for (bytes, every_other_is_empty, seconds_a_page, pages, words) in [
            (10, true, 0, 10_000, "10000 pages"),
            (64 << 20, false, 0, 32, "2 GiB"),
            (10, false, 10, 360, "3600 s"),
        ] {
            let mut count = PageCount::default();
            let end = (1..).find_map(|page: u64| {
                count.add(bytes, every_other_is_empty && page.is_multiple_of(2));
                let taken = Duration::from_secs(page * seconds_a_page);
                count.check("host", taken, TIMEOUT).err().map(|failure| (page, failure.message))
            });
            assert!(end.is_some_and(|(page, message)| page == pages && message.ends_with(words)));
        }
    }
}
