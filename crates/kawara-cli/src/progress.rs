//! Progress bars on standard error, which stay away when it isn't a terminal.

use std::sync::{LazyLock, Mutex, PoisonError};

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use kawara::{Progress, Task};

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// A bar that goes when it is dropped.
pub fn bar(label: &'static str, total: u64) -> ProgressBar {
    let style =
        ProgressStyle::with_template("{msg:16} {wide_bar} {percent:>3}% {eta:>4}").expect("the template is valid");
    BARS.add(ProgressBar::new(total).with_style(style).with_message(label).with_finish(ProgressFinish::AndClear))
}

/// Takes the bars off the terminal for good.
pub fn clear() {
    _ = BARS.clear();
    BARS.set_draw_target(ProgressDrawTarget::hidden());
}

/// Shows the renderer's long work.
pub fn reporter() -> impl Fn(Progress) + Send + Sync {
    let current = Mutex::new(None);
    move |Progress { task, done, total }| {
        let mut current = current.lock().unwrap_or_else(PoisonError::into_inner);
        let label = if task == Task::Baking { "Baking textures" } else { "Rendering" };
        current.get_or_insert_with(|| bar(label, total)).set_position(done);
        if done >= total {
            *current = None;
        }
    }
}
