//! The `kawara` program.

mod arguments;
mod bench;
mod cuts;
mod exposure;
mod failure;
mod files;
mod outputs;
mod progress;
mod render;
mod setup;
mod stages;
mod timing;
mod trace;
mod view;
mod viewpoint;
mod writers;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use arguments::{Bake, Command, Info};
use failure::Failure;

fn main() -> ExitCode {
    let command = Command::parse();
    start_logging();
    files::handle_signals();
    let outcome = match command {
        Command::View(arguments) => view::run(&arguments),
        Command::Render(arguments) => render::run(&arguments),
        Command::Bake(arguments) => bake(&arguments),
        Command::Bench(arguments) => bench::run(&arguments),
        Command::Info(arguments) => info(&arguments),
        Command::Completions { shell } => completions(shell),
    };
    files::obey_signal();
    // The viewer may close while it bakes.
    kawara::stream::remove_temporary_files();
    files::uninterrupted(|| outcome.map_or_else(Failure::report, |()| ExitCode::SUCCESS))
}

/// Only Kawara's own warnings, unless `KAWARA_LOG` names a level: the window library's are no use to a user.
fn start_logging() {
    let filter = match std::env::var("KAWARA_LOG").ok().and_then(|level| level.parse::<Level>().ok()) {
        Some(level) => Targets::new().with_default(level),
        None => Targets::new().with_target("kawara", Level::WARN),
    };
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false).without_time();
    tracing_subscriber::registry().with(lines.with_filter(filter)).with(stages::recorder()).init();
}

fn completions(shell: clap_complete::Shell) -> Result<(), Failure> {
    // The generator panics where it can't write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "kawara", &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}

fn bake(arguments: &Bake) -> Result<(), Failure> {
    let settings = arguments.settings.resolve()?;
    if arguments.clear {
        let bytes = kawara::stream::clear_cache(&settings.textures).map_err(kawara::Error::from)?;
        print(format_args!("Deleted {} of tile packs", indicatif::HumanBytes(bytes)))?;
    }
    if let Some(name) = &arguments.scene {
        let scene = kawara::open_scene_with(name, &arguments.loading.options(), &settings.demo)?;
        let baked = kawara::bake(&scene, &settings.textures, progress::reporter())?;
        let (size, folder) = (indicatif::HumanBytes(baked.bytes), baked.folder.display());
        print(format_args!(
            "Baked {} textures and found {} baked already: {size} in {folder}",
            baked.baked, baked.reused
        ))?;
    }
    Ok(())
}

fn info(arguments: &Info) -> Result<(), Failure> {
    let adapters = kawara::gpu::describe_adapters();
    if adapters.adapters.is_empty() {
        // Opening one fails with the reason.
        kawara::Gpu::open(&Default::default()).map_err(kawara::Error::from)?;
    }
    if arguments.json { print(serde_json::to_string_pretty(&adapters)?) } else { print(adapters) }
}

/// What a thread gave. Its panic goes on in this one.
fn joined<T>(outcome: std::thread::Result<T>) -> T {
    outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Writes a line to standard output, and fails where `println!` would panic.
fn print(text: impl std::fmt::Display) -> Result<(), Failure> {
    Ok(writeln!(std::io::stdout(), "{text}")?)
}

/// Writes a line to standard error. If that is closed, there is nobody left to tell.
fn print_aside(text: impl std::fmt::Display) {
    _ = writeln!(std::io::stderr(), "{text}");
}
