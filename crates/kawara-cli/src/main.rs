//! The `kawara` program.

mod arguments;
mod bench;
mod cuts;
mod failure;
mod progress;
mod render;
mod session;
mod timing;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;

use arguments::{Bake, Command, Info};
use failure::Failure;

fn main() -> ExitCode {
    let command = Command::parse();
    let level = std::env::var("KAWARA_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(tracing::Level::WARN);
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_max_level(level)
        .with_target(false)
        .without_time()
        .init();
    let outcome = match command {
        Command::Render(arguments) => render::run(&arguments),
        Command::Bake(arguments) => bake(&arguments),
        Command::Bench(arguments) => bench::run(&arguments),
        Command::Info(arguments) => info(&arguments),
    };
    outcome.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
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

/// Writes a line to standard output, and fails where `println!` would panic.
fn print(text: impl std::fmt::Display) -> Result<(), Failure> {
    Ok(writeln!(std::io::stdout(), "{text}")?)
}
