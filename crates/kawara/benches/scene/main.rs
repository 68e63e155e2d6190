//! What acceleration structures, scene edits and moving lights cost, and how dynamic resolution follows a load.
//!
//! `cargo bench -p kawara --bench scene -- [structures] [edits] [lights] [resolution]` runs those parts, or all. It
//! needs no files. A software adapter gets less work.

mod edits;
mod lights;
mod resolution;
mod structures;

use kawara::Gpu;
use kawara::glam::Vec3;
use kawara::scene::Mesh;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// It is told by how much to divide its work.
type Part = fn(&Gpu, usize) -> Result;

const PARTS: [(&str, Part); 4] =
    [("structures", structures::run), ("edits", edits::run), ("lights", lights::run), ("resolution", resolution::run)];

fn main() -> Result {
    let gpu = Gpu::open(&Default::default())?;
    let adapter = gpu.adapter.get_info();
    let divisor = if gpu.is_software() { 64 } else { 1 };
    println!("{}; times are medians", adapter.name);
    let chosen: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    for (name, run) in PARTS {
        if chosen.is_empty() || chosen.iter().any(|part| part == name) {
            run(&gpu, divisor)?;
        }
    }
    Ok(())
}

/// The median of each of the figures that `measure` gives for each round. Two more rounds before them warm up.
fn medians<const COUNT: usize>(
    rounds: usize,
    measure: impl FnMut(usize) -> Result<[f64; COUNT]>,
) -> Result<[f64; COUNT]> {
    let mut samples = (0..rounds + 2).map(measure).collect::<Result<Vec<_>>>()?.split_off(2);
    Ok(std::array::from_fn(|figure| {
        samples.sort_by(|a, b| a[figure].total_cmp(&b[figure]));
        samples[rounds / 2][figure]
    }))
}

/// A rippled square from 0 to 1 in X and Z, of about this many triangles.
fn ripples(triangles: usize, phase: f32) -> Mesh {
    let cells = (triangles / 2).isqrt() as u32;
    let corner = |index: u32| {
        let [x, z] = [index % (cells + 1), index / (cells + 1)].map(|step| step as f32 / cells as f32);
        Vec3::new(x, 0.05 * (40.0 * x + phase).sin() * (30.0 * z).cos(), z)
    };
    let cell = |index: u32| [0, cells + 1, 1, 1, cells + 1, cells + 2].map(|offset| index + index / cells + offset);
    Mesh {
        positions: (0..(cells + 1).pow(2)).map(corner).collect(),
        indices: (0..cells * cells).flat_map(cell).collect(),
        ..Default::default()
    }
}
