//! What stands between a request and the fake's market: faults, idempotency keys and the rate limit.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{Seen, State};

const RATE_WINDOW: SignedDuration = SignedDuration::from_secs(60);

/// One way for an exchange to go wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The connection closes before the request takes effect.
    DropBefore,
    /// It takes effect, and the connection closes.
    DropAfter,
    /// It takes effect, and no answer ever comes.
    Silence,
    /// It takes effect, and the body stops halfway.
    StalledBody,
    /// It takes effect, and a proxy answers 500 in place of the venue.
    ErrorAfter,
    /// It takes effect, and the answer is a 500 that `/v1` stores under the idempotency key.
    StoredErrorAfter,
    /// It takes no effect, and the answer is a 500 that `/v1` stores under the idempotency key.
    StoredErrorBefore,
    /// It takes effect, and the venue restarts: the connection closes and every key is forgotten.
    RestartAfter,
    /// The answer is 504, and it takes effect only when the next write arrives or at
    /// [`Fake::finish_late_write`](super::Fake::finish_late_write).
    Late,
    /// It takes no effect, and the answer is 503.
    ErrorBefore,
    /// It takes no effect, and the answer is 429 with `Retry-After: 1`.
    TooManyRequests,
    /// It takes effect, and the answer is a web page with status 200.
    HtmlPage,
    /// It takes effect, and the answer is 9 MiB long.
    HugeBody,
    /// It takes no effect, and the answer is a 307 to another path here.
    Redirect,
    /// It takes no effect, and the answer is 401.
    Unauthorized,
}

/// An HTTP answer.
pub(super) struct Answer {
    pub(super) status: u16,
    pub(super) headers: Vec<(&'static str, String)>,
    pub(super) body: String,
}

impl Answer {
    fn new(status: u16, body: impl ToString) -> Self {
        Self { status, headers: Vec::new(), body: body.to_string() }
    }

    fn error(status: u16, message: &str) -> Self {
        Self::new(status, json!({"error": message}))
    }

    fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }
}

/// The answers that `/v1` has stored, by route and idempotency key.
#[derive(Default)]
pub(super) struct Keys {
    stored: HashMap<(String, String), StoredAnswer>,
    /// Whether nothing is stored, as if the venue restarted after every request.
    pub(super) is_forgetful: bool,
}

struct StoredAnswer {
    request: Value,
    status: u16,
    body: String,
}

impl Keys {
    fn replay(&self, seen: &Seen) -> Option<Answer> {
        let stored = self.stored.get(&(seen.target.clone(), seen.key.clone()?))?;
        Some(if stored.request == seen.body {
            Answer::new(stored.status, &stored.body).header("idempotency-replayed", true)
        } else {
            Answer::error(422, "this key was used with another body")
        })
    }

    fn store(&mut self, seen: &Seen, answer: &Answer) {
        let is_kept = !self.is_forgetful && !matches!(answer.status, 409 | 429 | 503 | 504);
        if let Some(key) = seen.key.clone().filter(|_| is_kept) {
            let Answer { status, body, .. } = answer;
            let stored =
                StoredAnswer { request: seen.body.clone(), status: *status, body: body.clone() };
            self.stored.insert((seen.target.clone(), key), stored);
        }
    }
}

/// A limit on requests, in fixed windows.
pub(super) struct RateLimit {
    limit: u32,
    used: u32,
    resets_at: Timestamp,
}

impl RateLimit {
    pub(super) fn new(limit: u32) -> Self {
        Self { limit, used: 0, resets_at: Timestamp::MIN }
    }

    /// Counts a request. It gives the headers for its answer, with `Retry-After` if it is one too
    /// many.
    fn count(&mut self, now: Timestamp) -> Vec<(&'static str, String)> {
        if now >= self.resets_at {
            self.used = 0;
            self.resets_at = now + RATE_WINDOW;
        }
        self.used += 1;
        let reset = self.resets_at.duration_since(now).as_secs_f64().ceil().to_string();
        let mut headers = vec![
            ("ratelimit-limit", self.limit.to_string()),
            ("ratelimit-remaining", self.limit.saturating_sub(self.used).to_string()),
            ("ratelimit-reset", reset.clone()),
        ];
        headers.extend((self.used > self.limit).then_some(("retry-after", reset)));
        headers
    }
}

impl State {
    /// Answers a request, and gives the fault that the connection is to suffer, if any.
    pub(super) fn answer(&mut self, mut seen: Seen) -> (Answer, Option<Fault>) {
        let now = Timestamp::now() + self.clock_offset;
        let headers = self.rate_limit.as_mut().map(|it| it.count(now)).unwrap_or_default();
        let is_over_limit = headers.iter().any(|(name, _)| *name == "retry-after");
        let fault = if is_over_limit { None } else { self.fault_for(&seen) };
        let mut answer = if is_over_limit {
            Answer::error(429, "too many requests for this account")
        } else {
            self.answer_under(fault, &mut seen)
        };
        answer.headers.extend(headers);
        seen.status = answer.status;
        self.seen.push(seen);
        (answer, fault)
    }

    fn fault_for(&mut self, seen: &Seen) -> Option<Fault> {
        if seen.is_write {
            let is_meant = seen.target.contains(self.faulty_target);
            return is_meant.then(|| self.write_faults.pop_front()).flatten();
        }
        self.read_fault
            .as_ref()
            .filter(|(prefix, _)| seen.target.starts_with(prefix))
            .map(|(_, fault)| *fault)
    }

    fn answer_under(&mut self, fault: Option<Fault>, seen: &mut Seen) -> Answer {
        if seen.is_write {
            self.finish_late_write();
        }
        match fault {
            Some(Fault::DropBefore | Fault::ErrorBefore) => Answer::error(503, "unavailable"),
            Some(Fault::TooManyRequests) => {
                Answer::error(429, "slow down").header("retry-after", 1)
            }
            Some(Fault::Redirect) => Answer::new(307, "").header("location", "/v1/elsewhere"),
            Some(Fault::Unauthorized) => {
                let credential = seen.authorization.as_deref().unwrap_or_default();
                Answer::error(401, &format!("refused {credential}"))
            }
            Some(Fault::Late) => {
                self.late_write = Some(self.seen.len());
                Answer::error(504, "gateway timeout")
            }
            Some(Fault::StoredErrorBefore | Fault::StoredErrorAfter) => {
                if fault == Some(Fault::StoredErrorAfter) {
                    self.run(seen);
                }
                let answer = Answer::error(500, "internal");
                self.keys.store(seen, &answer);
                answer
            }
            _ => match (self.run(seen), fault) {
                (_, Some(Fault::ErrorAfter)) => Answer::error(500, "internal"),
                (_, Some(Fault::HtmlPage)) => {
                    Answer::new(200, "<html>Checking your browser</html>")
                }
                (_, Some(Fault::HugeBody)) => Answer::new(200, " ".repeat(9 << 20)),
                (answer, Some(Fault::RestartAfter)) => {
                    self.keys.stored.clear();
                    answer
                }
                (answer, _) => answer,
            },
        }
    }

    /// Has the market answer, unless an answer is stored under the request's key.
    fn run(&mut self, seen: &mut Seen) -> Answer {
        if let Some(replay) = self.keys.replay(seen) {
            return replay;
        }
        let given = self.responder.as_ref().and_then(|respond| respond(seen));
        let (status, reply) = given.map_or_else(|| self.serve(seen), |reply| (200, reply));
        seen.took_effect = seen.is_write && status < 300 && reply["errors"].is_null();
        let answer = Answer::new(status, reply);
        self.keys.store(seen, &answer);
        answer
    }

    pub(super) fn finish_late_write(&mut self) {
        if let Some(index) = self.late_write.take() {
            let mut seen = self.seen[index].clone();
            self.run(&mut seen);
            self.seen[index] = seen;
        }
    }
}
