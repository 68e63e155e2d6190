//! The files that the program writes: whole or not at all, even after Ctrl-C.

use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, PoisonError, RwLock};
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};

use crate::failure::Failure;

/// Held to read by whatever must not be cut short, and for good by the thread that ends the program.
static RUNNING: RwLock<()> = RwLock::new(());
/// The number of the signal that has come, or 0.
static SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// From now on, Ctrl-C and `kill` let files that are being written finish, and leave no temporary ones.
pub fn handle_signals() {
    /// A handler may do no more than set a flag, on every system alike, so a thread looks at that.
    const INTERVAL: Duration = Duration::from_millis(50);
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_usize(signal, SIGNAL.clone(), signal as usize).expect("both can be caught");
    }
    std::thread::spawn(|| {
        loop {
            std::thread::sleep(INTERVAL);
            obey_signal();
        }
    });
}

/// Ends the program if a signal has come. Call it before any other way out, which may be quicker than the thread.
pub fn obey_signal() {
    let signal = SIGNAL.load(Ordering::SeqCst);
    if signal != 0 {
        let _stopped = stop();
        // Dying of the signal, and not with a status, is what stops a shell's loop.
        _ = signal_hook::low_level::emulate_default_handler(signal as i32);
    }
}

/// Ends the program with success, whatever its other threads are doing with the driver.
pub fn exit_now() -> ! {
    obey_signal();
    let _stopped = stop();
    signal_hook::low_level::exit(0)
}

/// Waits for the files that are being written, and lets no others start.
fn stop() -> impl Sized {
    let stopped = RUNNING.write();
    kawara::stream::remove_temporary_files();
    crate::progress::clear();
    stopped
}

/// A signal waits for `work`, and `work` never starts after one.
pub fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    let _running = RUNNING.read().unwrap_or_else(PoisonError::into_inner);
    work()
}

pub fn write_text(path: &Path, text: &str) -> Result<(), kawara::Error> {
    uninterrupted(|| kawara::write_whole(path, |file| Ok(file.write_all(text.as_bytes())?)))
}

pub fn write_json(path: &Path, value: &impl serde::Serialize) -> Result<(), Failure> {
    Ok(write_text(path, &(serde_json::to_string_pretty(value)? + "\n"))?)
}
