//! `kawara render`.

use std::ops::RangeInclusive;
use std::path::Path;
use std::time::Instant;

use kawara::settings::{Mode, ReferenceSettings};

use crate::arguments::Render;
use crate::failure::Failure;
use crate::outputs::{Format, Outputs, first_and_existing, numbered};
use crate::setup::{Order, Setup};
use crate::stages::{self, Stages};
use crate::writers::Writers;
use crate::{exposure, files, progress, timing};

/// How many frames `--stats` times after the picture is made.
const TIMED_FRAMES: u32 = 9;

/// What `--stats` writes. A frame of the reference is one sample for each pixel.
#[derive(serde::Serialize)]
struct Stats {
    mode: Mode,
    #[serde(skip_serializing_if = "Option::is_none")]
    reference: Option<ReferenceSettings>,
    /// Wall time of the last picture, with its streaming and all its frames; `None` if every one was skipped.
    picture_ms: Option<f64>,
    /// Up to the last picture's writing.
    stages: Stages,
    #[serde(flatten)]
    frames: timing::Report,
}

pub fn run(arguments: &Render) -> Result<(), Failure> {
    let Render { scene, shared, size, .. } = arguments;
    let only_frame = (arguments.time.unwrap_or(0.0) * arguments.fps).round() as u32;
    let frames = arguments.frames.clone().unwrap_or(only_frame..=only_frame);
    let (format, outputs) = check_outputs(arguments, &frames)?;
    let mut settings = shared.resolve_settings()?;
    settings.transparent |= arguments.transparent;
    let is_timed = arguments.frames.is_some() || arguments.time.is_some() || shared.animation.is_some();
    let mut setup = Setup::open(Order { scene, shared, settings, size: *size, is_timed, outputs })?;
    if let Some(duration) = setup.duration().filter(|_| is_timed && format == Format::Png) {
        exposure::fix(&mut setup, duration)?;
    }

    let count = u64::from(frames.end() - frames.start()) + 1;
    let bar = (count > 1).then(|| progress::bar("Frames", count));
    let (mut writers, mut seconds, mut picture_ms) = (Writers::default(), None, None);
    for frame in frames {
        let path = numbered(&arguments.output, frame);
        if !(arguments.skip_existing && path.is_file()) {
            seconds = is_timed.then(|| arguments.time.unwrap_or(f64::from(frame) / arguments.fps));
            let start = Instant::now();
            settle_at(&mut setup, seconds)?;
            picture_ms = Some(1e3 * start.elapsed().as_secs_f64());
            writers.start(&setup.renderer, format, path)?;
        }
        bar.iter().for_each(|bar| bar.inc(1));
    }

    let Some(path) = &arguments.stats else {
        // The device closes while the last picture is encoded.
        drop(setup);
        return Ok(writers.finish()?);
    };
    writers.finish()?;
    write_stats(path, &mut setup, seconds, picture_ms)
}

fn check_outputs(arguments: &Render, frames: &RangeInclusive<u32>) -> Result<(Format, Outputs), Failure> {
    let output = &arguments.output;
    let usage = |problem: &str| Failure::Usage(format!("{}: {problem}", output.display()));
    let format = Format::of(output).ok_or_else(|| usage("the output must end in .png or .exr"))?;
    if frames.start() != frames.end() && numbered(output, 0) == *output {
        return Err(usage("a sequence needs #### in its name for the frame number"));
    }
    Ok((format, Outputs::check(first_and_existing(output, frames).into_iter().chain(arguments.stats.clone()))?))
}

fn settle_at(setup: &mut Setup, seconds: Option<f64>) -> Result<(), Failure> {
    let _span = tracing::debug_span!("picture").entered();
    if let Some(seconds) = seconds {
        setup.animate(seconds)?;
    }
    let camera = setup.camera(seconds);
    Ok(setup.renderer.settle(&camera, setup.size)?)
}

fn write_stats(path: &Path, setup: &mut Setup, seconds: Option<f64>, picture_ms: Option<f64>) -> Result<(), Failure> {
    let (stages, camera) = (stages::so_far(), setup.camera(seconds));
    let frames = timing::measure(setup, TIMED_FRAMES, |_, _| Ok(camera.clone()))?;
    let (mode, reference) = (setup.renderer.settings().mode, setup.renderer.settings().reference);
    let reference = (mode == Mode::Reference).then_some(reference);
    files::write_json(path, &Stats { mode, reference, picture_ms, stages, frames })
}
