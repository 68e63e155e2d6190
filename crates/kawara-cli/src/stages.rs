//! Where the program's wall time goes, from the spans that it and the library enter.

use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use tracing::{Subscriber, span};
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::LookupSpan;

static START: LazyLock<Instant> = LazyLock::new(Instant::now);
static STAGES: Mutex<Stages> = Mutex::new(BTreeMap::new());

pub type Stages = BTreeMap<&'static str, Stage>;

/// All the spans of one name.
#[derive(Clone, Default, serde::Serialize)]
pub struct Stage {
    /// When the first began, from the program's start.
    start_ms: f64,
    /// For how long any thread was in one.
    ms: f64,
    /// The same, summed over the threads.
    thread_ms: f64,
    #[serde(skip)]
    threads: u32,
    #[serde(skip)]
    counted_until_ms: f64,
}

/// Since the program's start.
pub fn elapsed_ms() -> f64 {
    1e3 * START.elapsed().as_secs_f64()
}

pub fn so_far() -> Stages {
    lock().clone()
}

/// The milliseconds that have been spent in each stage since `earlier`.
pub fn since(earlier: &Stages) -> impl Iterator<Item = (&'static str, f64)> {
    let added = so_far().into_iter().map(|(name, now)| (name, now.ms - earlier.get(name).map_or(0.0, |then| then.ms)));
    added.filter(|&(_, ms)| ms > 0.0)
}

/// The layer that keeps the account. The clock starts now.
pub fn recorder<S: Subscriber + for<'a> LookupSpan<'a>>() -> impl Layer<S> {
    LazyLock::force(&START);
    Recorder.with_filter(filter_fn(|metadata| metadata.is_span() && metadata.target().starts_with("kawara")))
}

struct Recorder;

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Recorder {
    fn on_enter(&self, id: &span::Id, context: Context<'_, S>) {
        context.metadata(id).into_iter().for_each(|span| count(span.name(), 1));
    }

    fn on_exit(&self, id: &span::Id, context: Context<'_, S>) {
        context.metadata(id).into_iter().for_each(|span| count(span.name(), -1));
    }
}

/// Brings a stage up to now, and changes how many threads are in it.
fn count(name: &'static str, change: i32) {
    let (mut stages, now_ms) = (lock(), elapsed_ms());
    let stage = stages.entry(name).or_insert(Stage { start_ms: now_ms, ..Stage::default() });
    let passed_ms = now_ms - std::mem::replace(&mut stage.counted_until_ms, now_ms);
    stage.ms += passed_ms * f64::from(stage.threads.min(1));
    stage.thread_ms += passed_ms * f64::from(stage.threads);
    stage.threads = stage.threads.saturating_add_signed(change);
}

fn lock() -> MutexGuard<'static, Stages> {
    STAGES.lock().unwrap_or_else(PoisonError::into_inner)
}
