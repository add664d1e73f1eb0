//! The time of day, and the time that an invocation has left.

use std::time::{Duration, Instant};

/// What a function needs at its end, to record what it did and to reply.
const RESERVE: Duration = Duration::from_secs(15);

/// Seconds since 1970.
pub fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

/// The time that one invocation of a function has.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// When the invocation began.
    pub started: Instant,
    /// When Lambda ends it.
    pub deadline: Instant,
}

impl Budget {
    /// All the time that it had at its start.
    pub fn total(&self) -> Duration {
        self.deadline - self.started
    }

    /// The deadline, in seconds since 1970.
    pub(crate) fn last_second(&self) -> i64 {
        now() + self.deadline.saturating_duration_since(Instant::now()).as_secs() as i64
    }

    /// Whether it is too late to begin anything more.
    pub fn is_nearly_spent(&self) -> bool {
        Instant::now() + RESERVE.min(self.total() / 10) > self.deadline
    }
}
