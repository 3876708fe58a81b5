//! Decides when each of an account's requests may be sent, from the count that Huly's replies carry.
//!
//! Huly allows an account 1,500 requests in any 30 seconds, the person's browser included. It counts
//! refused requests too, and bars the account for 150 seconds after 3,000 of them. So requests go at
//! once up to two thirds of the limit, and beyond that ever more slowly.
//!
//! Times are milliseconds since 1970, which mean the same in every process.

use serde::{Deserialize, Serialize};

const WINDOW: i64 = 30_000;
const USUAL_LIMIT: i64 = 1500;
/// The longest time between two requests. Only a reply tells that the count has fallen.
const MAX_SPACING: i64 = 1000;
/// The pause after a refusal. It doubles with each further one in a row, up to the window.
const FIRST_PAUSE: i64 = 250;
const MAX_PAUSE: i64 = 3_600_000;

/// The `rateLimit` of a reply.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RateLimit {
    limit: u32,
    remaining: u32,
    retry_after: Option<f64>,
}

impl RateLimit {
    /// Whether the request was refused. It has then not run, so even a write may be sent again.
    pub(crate) fn is_refusal(&self) -> bool {
        self.remaining == 0 && self.retry_after.is_some()
    }
}

/// A request's number among all that the account's processes have sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RequestNumber(i64);

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Decision {
    Send(RequestNumber),
    /// Ask again at this time at the latest.
    Wait {
        until: i64,
    },
    /// Huly has refused a request, and nothing is sent before this time.
    Paused {
        until: i64,
    },
}

/// What is known of one account's use of its limit.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Pace {
    limit: i64,
    /// The server's latest count, plus the requests sent after the one that it answered.
    used: i64,
    /// The number of the latest request.
    sent: i64,
    /// The number of the request whose reply gave the count.
    counted: i64,
    updated_at: i64,
    /// The first time that no waiting request has reserved.
    next_free: i64,
    paused_until: i64,
    last_pause: i64,
}

impl Default for Pace {
    fn default() -> Self {
        Self {
            limit: USUAL_LIMIT,
            used: 0,
            sent: 0,
            counted: 0,
            updated_at: 0,
            next_free: 0,
            paused_until: 0,
            last_pause: 0,
        }
    }
}

impl Pace {
    /// Decides on one request. `reserved` is its place in the queue, kept between calls.
    pub(super) fn decide(&mut self, now: i64, reserved: &mut Option<i64>) -> Decision {
        self.forget_if_stale(now);
        if now < self.paused_until {
            *reserved = None;
            return Decision::Paused { until: self.paused_until };
        } else if self.used < self.limit * 2 / 3 {
            self.next_free = now;
        } else {
            let until = *reserved.get_or_insert_with(|| self.reserve(now));
            if now < until {
                return Decision::Wait { until };
            }
        }
        self.used += 1;
        self.sent += 1;
        self.updated_at = now;
        Decision::Send(RequestNumber(self.sent))
    }

    /// Spreads what is left below five sixths of the limit over a whole window.
    fn reserve(&mut self, now: i64) -> i64 {
        let time = self.next_free.max(now);
        // The requests that wait ahead of this one will have used their share by then.
        let share = (WINDOW - (time - now)).max(0);
        let room = ((self.limit * 5 / 6 - self.used) * share / WINDOW).max(1);
        self.next_free = time + (WINDOW / room).min(MAX_SPACING);
        time
    }

    /// Takes in the reply to `request`. A server without a limit gives no count.
    pub(super) fn observe(&mut self, now: i64, request: RequestNumber, count: Option<RateLimit>) {
        // Replies overtake each other, and those of requests from before a pause are old news.
        if request.0 <= self.counted || request.0 > self.sent {
            return;
        }
        self.limit = count.map_or(self.limit, |count| count.limit.into());
        let current = count.map_or(0, |count| self.limit - i64::from(count.remaining));
        self.used = current + self.sent - request.0;
        self.counted = request.0;
        self.updated_at = now;
        match count.filter(RateLimit::is_refusal).and_then(|count| count.retry_after) {
            None => self.last_pause = 0,
            Some(retry_after) => {
                self.last_pause = (self.last_pause * 2).clamp(FIRST_PAUSE, WINDOW);
                self.paused_until = now + (retry_after as i64).clamp(self.last_pause, MAX_PAUSE);
                self.next_free = self.paused_until;
                self.counted = self.sent;
            }
        }
    }

    /// Starts afresh once the window has passed in silence, or if the clock has been set back.
    fn forget_if_stale(&mut self, now: i64) {
        let is_old = now > self.updated_at.max(self.paused_until) + WINDOW;
        if is_old || now < self.updated_at - MAX_SPACING {
            *self =
                Self { limit: self.limit, sent: self.sent, counted: self.sent, ..Self::default() };
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use super::*;

    const START: i64 = 1_800_000_000_000;

    /// The times of the requests in a server's window.
    #[derive(Default)]
    struct Window(VecDeque<i64>);

    impl Window {
        fn count(&mut self, now: i64) -> RateLimit {
            self.0.drain(..self.0.partition_point(|time| *time <= now - WINDOW));
            self.0.push_back(now);
            let remaining = 1500_u32.saturating_sub(self.0.len() as u32);
            RateLimit { limit: 1500, remaining, retry_after: (remaining == 0).then_some(1.0) }
        }
    }

    /// Ten minutes of `callers` that each ask again as soon as they have a reply, beside a browser
    /// that sends a request every `browser_period`. Gives the requests sent and the least remaining.
    fn ten_minutes(callers: usize, browser_period: i64) -> (i64, u32) {
        let mut pace = Pace::default();
        let mut window = Window::default();
        let mut reserved = vec![None; callers];
        let mut least = u32::MAX;
        for now in (START..START + 600_000).step_by(50) {
            if now % browser_period == 0 {
                window.count(now);
            }
            let decisions: Vec<_> = reserved.iter_mut().map(|it| pace.decide(now, it)).collect();
            for (decision, reserved) in decisions.into_iter().zip(&mut reserved) {
                if let Decision::Send(request) = decision {
                    let count = window.count(now);
                    least = least.min(count.remaining);
                    pace.observe(now, request, Some(count));
                    *reserved = None;
                }
            }
        }
        (pace.sent, least)
    }

    #[test]
    fn callers_at_full_speed_use_most_of_the_limit_and_leave_a_fifth() {
        for callers in [4, 16, 200] {
            let (sent, least) = ten_minutes(callers, i64::MAX);
            assert!(least >= 300, "{callers} callers left {least}");
            assert!(sent >= 19_000, "{callers} callers sent {sent}");
        }
    }

    #[test]
    fn a_busy_browser_is_never_refused() {
        let (_, least) = ten_minutes(16, 100);
        assert!(least > 100, "{least}");
    }

    fn send(pace: &mut Pace, now: i64) -> RequestNumber {
        match pace.decide(now, &mut None) {
            Decision::Send(request) => request,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn after_a_refusal_one_request_goes_first_and_each_further_refusal_doubles_the_pause() {
        let refusal = Some(RateLimit { limit: 1500, remaining: 0, retry_after: Some(1.0) });
        let mut pace = Pace::default();
        let burst = [(); 3].map(|()| send(&mut pace, START));
        burst.into_iter().for_each(|request| pace.observe(START, request, refusal));
        assert_eq!(pace.decide(START, &mut None), Decision::Paused { until: START + 250 });

        let trial = send(&mut pace, START + 250);
        assert_eq!(pace.decide(START + 250, &mut None), Decision::Wait { until: START + 1250 });
        pace.observe(START + 250, trial, refusal);
        assert_eq!(pace.decide(START + 250, &mut None), Decision::Paused { until: START + 750 });
    }

    #[test]
    fn a_pause_does_not_outlast_a_clock_that_was_set_back() {
        let mut pace = Pace::default();
        let request = send(&mut pace, START);
        let barred = RateLimit { limit: 1500, remaining: 0, retry_after: Some(150_000.0) };
        pace.observe(START, request, Some(barred));
        let until = START + 150_000;
        assert_eq!(pace.decide(START + 100_000, &mut None), Decision::Paused { until });
        assert!(matches!(pace.decide(START - 60_000, &mut None), Decision::Send(_)));
    }
}
