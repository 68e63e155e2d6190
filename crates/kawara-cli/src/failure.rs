//! How the program fails.

use std::process::ExitCode;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The command line is wrong.
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    Renderer(#[from] kawara::Error),
    #[error(transparent)]
    Scene(#[from] kawara::scene::SceneError),
    #[error(transparent)]
    Gpu(#[from] kawara::gpu::GpuError),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error("there is no display to open a window on; `kawara render SCENE -o picture.png` needs none ({})", last_part(.0))]
    NoDisplay(winit::error::EventLoopError),
    #[error("can't run the viewer: {0}")]
    Window(String),
    #[error("standard output: {0}")]
    Output(#[from] std::io::Error),
}

impl Failure {
    pub fn window(cause: impl ToString) -> Self {
        Self::Window(cause.to_string())
    }

    /// Prints the one message, and gives the exit status.
    pub fn report(self) -> ExitCode {
        // Whoever closed the pipe has read all that they wanted.
        if matches!(&self, Self::Output(error) if error.kind() == std::io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        crate::print_aside(format_args!("error: {}", printable(&self.to_string())));
        ExitCode::from(if matches!(self, Self::Usage(_)) { 2 } else { 1 })
    }
}

/// Messages quote names from files, which must not get to steer the terminal.
pub fn printable(text: &str) -> String {
    text.replace(|letter: char| letter.is_control() && letter != '\n', "\u{fffd}")
}

/// winit puts a place in its own source before the cause.
fn last_part(error: &impl ToString) -> String {
    error.to_string().splitn(2, ": ").last().unwrap_or_default().trim_end_matches('.').into()
}
