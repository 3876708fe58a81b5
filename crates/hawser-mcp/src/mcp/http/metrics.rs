//! Counts for `/metrics`, in Prometheus's text format. Labels come from fixed sets, never from a
//! request, so they need no escaping and cannot grow without bound.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::time::Duration;

use axum::http::StatusCode;
use parking_lot::Mutex;

/// The upper bounds of the histogram's buckets, in seconds.
const BUCKETS: [f64; 10] = [0.001, 0.005, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 30.0, 120.0];

#[derive(Default)]
pub(super) struct Metrics {
    responses: Mutex<BTreeMap<u16, u64>>,
    tools: Mutex<BTreeMap<String, Calls>>,
}

#[derive(Default)]
struct Calls {
    by_outcome: BTreeMap<String, u64>,
    /// How many calls took no longer than each bound.
    buckets: [u64; BUCKETS.len()],
    time: Duration,
}

impl Metrics {
    pub(super) fn count_response(&self, status: StatusCode) {
        *self.responses.lock().entry(status.as_u16()).or_default() += 1;
    }

    pub(super) fn count_call(&self, tool: &str, outcome: &str, time: Duration) {
        let mut tools = self.tools.lock();
        let calls = tools.entry(tool.to_owned()).or_default();
        *calls.by_outcome.entry(outcome.to_owned()).or_default() += 1;
        calls.time += time;
        for (count, bound) in calls.buckets.iter_mut().zip(BUCKETS) {
            *count += u64::from(time.as_secs_f64() <= bound);
        }
    }

    pub(super) fn render(&self) -> String {
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = self.write(&mut text);
        text
    }

    fn write(&self, out: &mut String) -> std::fmt::Result {
        let declare = |out: &mut String, name, kind, help| {
            writeln!(out, "# HELP {name} {help}\n# TYPE {name} {kind}")
        };
        let name = "hawser_http_responses_total";
        declare(out, name, "counter", "HTTP responses by status.")?;
        for (status, count) in self.responses.lock().iter() {
            writeln!(out, "{name}{{status=\"{status}\"}} {count}")?;
        }
        let tools = self.tools.lock();
        let name = "hawser_tool_calls_total";
        declare(out, name, "counter", "Calls by tool and outcome.")?;
        for (tool, calls) in tools.iter() {
            for (outcome, count) in &calls.by_outcome {
                writeln!(out, "{name}{{tool=\"{tool}\",outcome=\"{outcome}\"}} {count}")?;
            }
        }
        let name = "hawser_tool_duration_seconds";
        declare(out, name, "histogram", "How long calls took, by tool.")?;
        for (tool, calls) in tools.iter() {
            let all: u64 = calls.by_outcome.values().sum();
            for (bound, count) in BUCKETS.iter().zip(calls.buckets) {
                writeln!(out, "{name}_bucket{{tool=\"{tool}\",le=\"{bound}\"}} {count}")?;
            }
            writeln!(out, "{name}_bucket{{tool=\"{tool}\",le=\"+Inf\"}} {all}")?;
            writeln!(out, "{name}_sum{{tool=\"{tool}\"}} {}", calls.time.as_secs_f64())?;
            writeln!(out, "{name}_count{{tool=\"{tool}\"}} {all}")?;
        }
        Ok(())
    }
}
