//! Loads a glTF file and prints what is in it; how long each step took goes to standard error.
//!
//! ```text
//! cargo run -p kawara-scene --example inspect -- SCENE
//! ```

use std::{process::ExitCode, time::Instant};

use kawara_scene::{Scene, SceneError};

fn main() -> ExitCode {
    let Some(path) = std::env::args_os().nth(1) else {
        eprintln!("usage: inspect SCENE");
        return ExitCode::from(2);
    };
    timed("load", || Scene::load(path)).and_then(describe).map_or_else(
        |error| {
            eprintln!("{error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn describe(mut scene: Scene) -> Result<(), SceneError> {
    timed("validate", || scene.validate())?;
    let vertices: usize = scene.meshes.iter().map(|mesh| mesh.positions.len()).sum();
    let indices: usize = scene.meshes.iter().map(|mesh| mesh.indices.len()).sum();
    println!(
        "{} instances of {} meshes with {vertices} vertices and {indices} indices",
        scene.instances.len(),
        scene.meshes.len()
    );
    println!("{} materials with {} textures", scene.materials.len(), scene.textures.len());
    println!("{} lights and {} cameras", scene.lights.len(), scene.cameras.len());
    if let Some(bounds) = timed("bounds", || scene.bounds()) {
        println!("from {:.4} to {:.4}", bounds.min, bounds.max);
    }
    for variant in scene.variants() {
        println!("variant {variant:?}");
    }
    for animation in scene.animations() {
        println!("animation {:?} of {:.3} s", animation.name, animation.duration);
    }
    if let Some(duration) = scene.animations().first().map(|animation| animation.duration) {
        timed("animate", || scene.animate(0, duration / 2.0));
    }
    Ok(())
}

fn timed<T>(step: &str, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    eprintln!("{step}: {:.1?}", start.elapsed());
    result
}
