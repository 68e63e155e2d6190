//! The built program, run as its users run it.

mod failures;
mod manual;
mod pictures;
mod reports;
mod scene;
#[cfg(target_os = "linux")]
mod viewer;
mod workshop;
