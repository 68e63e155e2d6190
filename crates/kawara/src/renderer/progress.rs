//! Reports of long work.

/// How far some long work has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// The work.
    pub task: Task,
    /// How much of `total` is done.
    pub done: u64,
    /// All of it, in units of the task's own.
    pub total: u64,
}

/// The work that takes long enough to report on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Task {
    /// Compressing textures into tiles, in texels.
    Baking,
    /// Rendering a still picture, in frames or samples.
    Accumulating,
}

/// Passes on the streamer's reports.
pub fn report_baking(progress: &(impl Fn(Progress) + Sync)) -> impl Fn(kawara_stream::Progress) + Sync {
    |kawara_stream::Progress { done, total }| progress(Progress { task: Task::Baking, done, total })
}
