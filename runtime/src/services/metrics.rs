//! Prometheus metrics. Every label's value comes from the definitions or from our own code.

use std::time::Duration;

use prometheus_client::{
    encoding::text::encode,
    metrics::{counter::Counter, family::Family, gauge::Gauge, histogram::Histogram},
    registry::Registry,
};

use super::turns::Turns;

const SECONDS: [f64; 14] =
    [0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 120.0];

type Labels<const N: usize> = [(&'static str, String); N];
type Counters<const N: usize> = Family<Labels<N>, Counter>;

fn labels<const N: usize>(pairs: [(&'static str, &str); N]) -> Labels<N> {
    pairs.map(|(name, value)| (name, value.to_owned()))
}

fn count<const N: usize>(counters: &Counters<N>, pairs: [(&'static str, &str); N]) {
    counters.get_or_create(&labels(pairs)).inc();
}

pub(crate) struct Metrics {
    registry: Registry,
    calls: Counters<2>,
    durations: Family<Labels<2>, Histogram, fn() -> Histogram>,
    repairs: Counters<2>,
    refusals: Counters<3>,
    denials: Counters<1>,
    running: Gauge,
    waiting: Gauge,
    waits: Histogram,
    #[cfg_attr(not(feature = "integrations"), allow(dead_code))]
    refreshes: Counters<2>,
    #[cfg_attr(not(feature = "rest"), allow(dead_code))]
    requests: Counters<2>,
    reloads: Counters<1>,
}

impl Metrics {
    pub fn new() -> Self {
        let mut registry = Registry::with_prefix("tooldef");
        macro_rules! registered {
            ($name:literal, $help:literal) => {
                registered!($name, $help, Family::default())
            };
            ($name:literal, $help:literal, $metric:expr) => {{
                let metric = $metric;
                registry.register($name, $help, Clone::clone(&metric));
                metric
            }};
        }
        let timed: fn() -> Histogram = || Histogram::new(SECONDS);
        Self {
            calls: registered!("calls", "Calls that have ended"),
            durations: registered!(
                "call_duration_seconds",
                "How long calls took",
                Family::new_with_constructor(timed)
            ),
            repairs: registered!("repairs", "Changes that made a call valid"),
            refusals: registered!("refusals", "Faults in the arguments of refused calls"),
            denials: registered!("denials", "Calls that the policy, a rule or a person denied"),
            running: registered!("calls_running", "Calls that hold a place", Gauge::default()),
            waiting: registered!("calls_waiting", "Calls that wait for a place", Gauge::default()),
            waits: registered!("queue_wait_seconds", "How long queued calls waited", timed()),
            refreshes: registered!("token_refreshes", "Refreshes of users' OAuth tokens"),
            requests: registered!("http_requests", "HTTP requests, refused ones included"),
            reloads: registered!("reloads", "Edits of the definitions that were taken up or not"),
            registry,
        }
    }

    pub fn called(&self, tool: &str, outcome: &str, took: Duration) {
        let both = labels([("tool", tool), ("outcome", outcome)]);
        self.calls.get_or_create(&both).inc();
        self.durations.get_or_create(&both).observe(took.as_secs_f64());
        if outcome == "denied" {
            count(&self.denials, [("tool", tool)]);
        }
    }

    pub fn repaired(&self, tool: &str, argument: &str) {
        count(&self.repairs, [("tool", tool), ("argument", argument)]);
    }

    pub fn refused(&self, tool: &str, argument: &str, code: &str) {
        count(&self.refusals, [("tool", tool), ("argument", argument), ("code", code)]);
    }

    pub fn waited(&self, time: Duration) {
        self.waits.observe(time.as_secs_f64());
    }

    #[cfg(feature = "integrations")]
    pub fn refreshed(&self, provider: &str, succeeded: bool) {
        count(&self.refreshes, [("provider", provider), ("outcome", outcome(succeeded))]);
    }

    #[cfg(feature = "rest")]
    pub fn answered(&self, route: &str, status: &str) {
        count(&self.requests, [("route", route), ("status", status)]);
    }

    pub fn reloaded(&self, succeeded: bool) {
        count(&self.reloads, [("outcome", outcome(succeeded))]);
    }

    pub fn text(&self, turns: &Turns) -> String {
        let (running, waiting) = turns.load();
        self.running.set(running as i64);
        self.waiting.set(waiting as i64);
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = encode(&mut text, &self.registry);
        text
    }
}

fn outcome(succeeded: bool) -> &'static str {
    if succeeded { "ok" } else { "failed" }
}
