//! How soon dynamic resolution holds its target again when lights double the frame's time, and when they go.

use kawara::scene::{Light, demo};
use kawara::settings::Effects;
use kawara::{Gpu, Renderer, Settings};

use crate::{Result, medians};

/// The scale at which the lighter load takes the target's time.
const SCALE: f32 = 0.95;
const FRAMES: usize = 90;
const TOLERANCE: f64 = 0.1;

struct Bench<'a> {
    gpu: &'a Gpu,
    renderer: Renderer,
    size: [u32; 2],
    /// A load is so many of these.
    lights: Vec<Light>,
}

impl Bench<'_> {
    fn load(&mut self, count: usize) -> Result {
        Ok(self.renderer.edit_lights(|lights| self.lights[..count].clone_into(lights))?)
    }

    /// The GPU's time, which is what `target_ms` holds, and the scale.
    fn frame(&mut self) -> Result<(f64, f64)> {
        let camera = self.renderer.scene().cameras[0].clone();
        let scale = f64::from(self.renderer.render(&camera, self.size)?.samples.size[1]) / f64::from(self.size[1]);
        self.gpu.wait()?;
        Ok((self.renderer.statistics().passes.iter().map(|(_, milliseconds)| milliseconds).sum(), scale))
    }

    fn steady_time(&mut self, count: usize) -> Result<f64> {
        self.load(count)?;
        Ok(medians(31, |_| Ok([self.frame()?.0]))?[0])
    }
}

pub fn run(gpu: &Gpu, divisor: usize) -> Result {
    let (size, few) = if divisor > 1 { ([480, 270], 8192) } else { ([3840, 2160], 32_768) };
    let scene = demo::lights(8 * few, 1);
    let settings = Settings { effects: Effects::NONE, scale: SCALE, ..Default::default() };
    let lights = scene.lights.clone();
    let mut bench = Bench { gpu, renderer: Renderer::new(gpu, scene, settings.clone())?, size, lights };

    // A frame's time grows about linearly with its lights.
    let [with_twice, target] = [bench.steady_time(2 * few)?, bench.steady_time(few)?];
    let many = (few as f64 * (1.0 + target / (with_twice - target))).clamp(2.0 * few as f64, 8.0 * few as f64) as usize;
    let factor = bench.steady_time(many)? / target;
    println!(
        "\ndynamic resolution at {size:?} holds {target:.2} ms; {many} lights take {factor:.2} times as long as {few}"
    );

    bench.renderer.set_settings(Settings { scale: 1.0, target_ms: target as f32, ..settings })?;
    for (name, count) in [("start", few), ("more lights", many), ("fewer again", few)] {
        bench.load(count)?;
        let frames = (0..FRAMES).map(|_| bench.frame()).collect::<Result<Vec<_>>>()?;
        let is_off = |&(time, _): &(f64, f64)| (time / target - 1.0).abs() > TOLERANCE;
        let Some(back) = frames.iter().position(|frame| !is_off(frame)) else {
            println!("  {name}: not within 10% in {FRAMES} frames, and ends at {:.2} ms", frames[FRAMES - 1].0);
            continue;
        };
        let strays = frames[back..].iter().filter(|frame| is_off(frame)).count();
        let [(first, _), (last, scale)] = [frames[0], frames[FRAMES - 1]];
        println!(
            "  {name}: {first:.2} ms at first, within 10% after {back} frames, and outside it in {strays} of the next \
             {}; ends at {last:.2} ms and a scale of {scale:.2}",
            FRAMES - back
        );
    }
    Ok(())
}
