//! A folder to run the program in.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use image::RgbaImage;
use serde_json::Value;

/// Settings that leave little to compile.
pub const PLAIN: &str = "--set rays.backend=off --set aa=none --set exposure=1 --set bloom=0";

pub struct Workshop(tempfile::TempDir);

impl Workshop {
    /// It holds [`crate::scene`]'s files.
    pub fn new() -> Self {
        let workshop = Self(tempfile::tempdir().unwrap());
        std::fs::create_dir(workshop.path("out")).unwrap();
        crate::scene::write(workshop.0.path());
        workshop
    }

    /// `None` after saying that the test is skipped.
    pub fn with_adapter() -> Option<Self> {
        static HAS_ADAPTER: LazyLock<bool> = LazyLock::new(|| !kawara::gpu::describe_adapters().adapters.is_empty());
        if !*HAS_ADAPTER {
            kawara::gpu::testing::skip("there is no adapter");
        }
        HAS_ADAPTER.then(Self::new)
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    /// The program with no display, and with a cache in this folder if it bakes.
    pub fn command(&self, line: &str) -> Command {
        let words = shlex::split(line).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_kawara"));
        command.args(&words).current_dir(self.0.path()).env_remove("DISPLAY").env_remove("KAWARA_LOG");
        // Without either folder, Mesa complains on standard error, where tests expect only the program's own words.
        let shader_cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("shaders");
        command.env("XDG_RUNTIME_DIR", self.0.path()).env("MESA_SHADER_CACHE_DIR", shader_cache);
        command.env_remove("WAYLAND_DISPLAY");
        if words.first().is_some_and(|verb| ["view", "render", "bake", "bench"].contains(&verb.as_str())) {
            command.args(["--cache-dir", "cache"]);
        }
        command
    }

    /// Standard output of a command that must succeed, and say nothing else when piped.
    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        let Output { status, stdout, stderr } = self.command(line).output().unwrap();
        let stderr = String::from_utf8_lossy(&stderr);
        assert!(status.success() && stderr.is_empty(), "kawara {line}: {status}\n{stderr}");
        String::from_utf8(stdout).unwrap()
    }

    /// Checks that a command ends with this status and one message that has all these words, and writes nothing.
    #[track_caller]
    pub fn assert_fails(&self, mut command: Command, status: i32, words: &[&str]) {
        let before = self.list("out");
        let output = command.output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(status), "{command:?}: {message}");
        assert!(message.starts_with("error: ") && message.matches("error: ").count() == 1, "{command:?}: {message}");
        assert!(words.iter().all(|word| message.contains(word)), "{command:?}: {message}");
        assert!(output.stdout.is_empty());
        assert_eq!(self.list("out"), before);
    }

    /// The sorted names in a folder, hidden ones too.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.path(folder)).into_iter().flatten();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    #[track_caller]
    pub fn png(&self, name: &str) -> RgbaImage {
        image::load_from_memory_with_format(&self.read(name), image::ImageFormat::Png).unwrap().into_rgba8()
    }

    #[track_caller]
    pub fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&self.read(name)).unwrap()
    }
}

/// What `look` finds, once it does. The limit only ends a test that hangs.
#[cfg(unix)]
#[track_caller]
pub fn wait_for<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    use std::time::{Duration, Instant};
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < Duration::from_secs(240), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A process that ends with the test, however that ends.
#[cfg(unix)]
pub struct Running(pub std::process::Child);

#[cfg(unix)]
impl Drop for Running {
    fn drop(&mut self) {
        // Xvfb removes its socket only if it is asked to stop.
        if let Ok(None) = self.0.try_wait() {
            _ = Command::new("sh").args(["-c", &format!("kill {}", self.0.id())]).status();
        }
        _ = self.0.wait();
    }
}
