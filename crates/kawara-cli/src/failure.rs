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
    #[error("standard output: {0}")]
    Output(#[from] std::io::Error),
}

impl Failure {
    /// Prints the one message, and gives the exit status.
    pub fn report(self) -> ExitCode {
        // Whoever closed the pipe has read all that they wanted.
        if matches!(&self, Self::Output(error) if error.kind() == std::io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        // Messages quote names from files, which must not get to steer the terminal.
        let message = self.to_string().replace(|letter: char| letter.is_control() && letter != '\n', "\u{fffd}");
        eprintln!("error: {message}");
        ExitCode::from(if matches!(self, Self::Usage(_)) { 2 } else { 1 })
    }
}
