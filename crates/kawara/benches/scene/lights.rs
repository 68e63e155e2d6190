//! What moving every light costs the CPU and the GPU, beside a plain upload of the same bytes.

use std::time::Instant;

use kawara::glam::{DVec3, Vec3};
use kawara::scene::{Light, LightKind, demo};
use kawara::wgpu::BufferUsages;
use kawara::{Error, Gpu, Renderer, Settings};

use crate::{Result, medians};

const SIZE: [u32; 2] = [16, 9];
const LIGHTS: usize = 65_536;
const LANTERNS: usize = 4096;
const ROUNDS: usize = 31;
/// What a position, a whole point light and a whole spot light upload.
const BYTES: [usize; 3] = [12, 32, 52];

fn drift(light: &mut Light) {
    if let LightKind::Point { position, .. } | LightKind::Spot { position, .. } = &mut light.kind {
        position.y += 1e-3;
    }
}

fn milliseconds<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let start = Instant::now();
    let outcome = work();
    (1e3 * start.elapsed().as_secs_f64(), outcome)
}

/// The medians of the edit's CPU time, the next frame's, and that frame's GPU time in taking in the edit.
fn time_edits(
    gpu: &Gpu,
    renderer: &mut Renderer,
    mut edit: impl FnMut(&mut Renderer, usize) -> std::result::Result<(), Error>,
) -> Result<[f64; 3]> {
    let camera = renderer.scene().cameras[0].clone();
    medians(ROUNDS, |round| {
        let (edited, outcome) = milliseconds(|| edit(renderer, round));
        outcome?;
        let (rendered, outcome) = milliseconds(|| renderer.render(&camera, SIZE).map(drop));
        outcome?;
        gpu.wait()?;
        let passes = renderer.statistics().passes.into_iter();
        Ok([edited, rendered, passes.filter(|(pass, _)| *pass == "scene_uploads").fold(0.0, |sum, (_, ms)| sum + ms)])
    })
}

fn print_row(name: &str, [edit, frame, gpu]: [f64; 3], still: [f64; 3]) {
    println!("  {name:52}{edit:9.3}{:9.3}{gpu:9.3}", frame - still[1]);
}

pub fn run(gpu: &Gpu, _: usize) -> Result {
    println!("\nmoving {LIGHTS} lights, in ms: the edit's CPU, what it adds to the next frame's CPU, and the GPU");
    let mut scene = demo::lights(LIGHTS, 1);
    scene.instances.truncate(1);
    let [changed] = medians(ROUNDS, |_| Ok([milliseconds(|| scene.lights.iter_mut().for_each(drift)).0]))?;
    for bytes in BYTES {
        let data = vec![1; LIGHTS * bytes];
        let buffer = gpu.buffer_with("plain", BufferUsages::STORAGE | BufferUsages::COPY_DST, &data);
        let [uploaded] = medians(ROUNDS, |_| {
            let (time, ()) = milliseconds(|| gpu.upload(&buffer, 0, &data));
            gpu.queue.submit([]);
            gpu.wait()?;
            Ok([time])
        })?;
        println!(
            "  {:52}{changed:9.3}{uploaded:9.3}",
            format!("a plain list, and an upload of {bytes} bytes for each")
        );
    }

    let place = |light: &Light| match light.kind {
        LightKind::Point { position, .. } => position,
        _ => DVec3::ZERO,
    };
    let places = [0.0, 0.01].map(|lift| Vec::from_iter(scene.lights.iter().map(|light| place(light) + lift)));
    let unlimited_point = |position| LightKind::Point { position, range: None };
    let unlimited_spot = |position: DVec3| {
        let direction = Vec3::new((7.0 * position.z).sin() as f32, -1.0, (7.0 * position.x).sin() as f32);
        LightKind::Spot { position, range: None, direction, inner_angle: 0.5, outer_angle: 0.7 }
    };
    type Kind = fn(DVec3) -> LightKind;
    let cases: [(&str, &str, Option<Kind>); 4] = [
        ("points with a range", "auto", None),
        ("points with a range, and shadow maps for rays", "off", None),
        ("points with no range", "auto", Some(unlimited_point)),
        ("spot lights with no range", "auto", Some(unlimited_spot)),
    ];
    for (name, backend, kind) in cases {
        let (mut scene, mut settings) = (scene.clone(), Settings::default());
        settings.set("rays.backend", backend)?;
        for light in &mut scene.lights {
            light.kind = kind.map_or(light.kind, |kind| kind(place(light)));
        }
        let mut renderer = Renderer::new(gpu, scene, settings)?;
        let still = time_edits(gpu, &mut renderer, |_, _| Ok(()))?;
        print_row(
            name,
            time_edits(gpu, &mut renderer, |renderer, round| renderer.move_lights(&places[round % 2]))?,
            still,
        );
        if kind.is_none() && backend == "auto" {
            let edit = |renderer: &mut Renderer, _| renderer.edit_lights(|lights| lights.iter_mut().for_each(drift));
            print_row("the same through `edit_lights`", time_edits(gpu, &mut renderer, edit)?, still);
        }
    }

    let scene = demo::terrain_with_lanterns(1, 4, LANTERNS, 1);
    let cache = tempfile::tempdir()?;
    let mut settings = Settings::default();
    settings.textures.cache_dir = Some(cache.path().into());
    let mut renderer = Renderer::new(gpu, scene, settings)?;
    let still = time_edits(gpu, &mut renderer, |_, _| Ok(()))?;
    let playing = time_edits(gpu, &mut renderer, |renderer, round| renderer.animate(0, round as f64 / 60.0))?;
    print_row(&format!("the terrain's clip of {LANTERNS} lanterns"), playing, still);
    Ok(())
}
