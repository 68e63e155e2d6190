//! `kawara render`.

use std::path::{Path, PathBuf};
use std::thread::JoinHandle;
use std::time::Instant;

use kawara::settings::{Auto, Mode, ReferenceSettings};

use crate::arguments::Render;
use crate::failure::Failure;
use crate::setup::Setup;
use crate::{files, progress, timing};

/// How many frames `--stats` times after the picture is made.
const TIMED_FRAMES: u32 = 9;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Png,
    Exr,
}

impl Format {
    pub fn of(path: &Path) -> Option<Self> {
        let has = |wanted| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted));
        [("png", Self::Png), ("exr", Self::Exr)].into_iter().find(|&(name, _)| has(name)).map(|(_, format)| format)
    }
}

/// What `--stats` writes. A frame of the reference is one sample for each pixel.
#[derive(serde::Serialize)]
struct Stats {
    mode: Mode,
    #[serde(skip_serializing_if = "Option::is_none")]
    reference: Option<ReferenceSettings>,
    /// Wall time of the last picture, with its streaming and all its frames; `None` if every one was skipped.
    picture_ms: Option<f64>,
    #[serde(flatten)]
    frames: timing::Report,
}

pub fn run(arguments: &Render) -> Result<(), Failure> {
    let format = check_output(arguments)?;
    let mut settings = arguments.shared.resolve_settings()?;
    settings.transparent |= arguments.transparent;
    let mut setup = Setup::open(&arguments.scene, &arguments.shared, settings, arguments.size)?;

    let is_timed = arguments.frames.is_some() || arguments.time.is_some() || arguments.shared.animation.is_some();
    let is_moving = !setup.renderer.scene().animations().is_empty() || setup.path_duration().is_some();
    if is_timed && is_moving && format == Format::Png {
        fix_exposure(&mut setup)?;
    }
    let only_frame = (arguments.time.unwrap_or(0.0) * arguments.fps).round() as u32;
    let frames = arguments.frames.clone().unwrap_or(only_frame..=only_frame);
    let count = u64::from(frames.end() - frames.start()) + 1;
    let bar = (count > 1).then(|| progress::bar("Frames", count));
    let (mut seconds, mut picture_ms) = (None, None);
    // Each file is encoded while the next frame renders.
    let mut writing = None;
    for frame in frames {
        let path = numbered(&arguments.output, frame);
        if !(arguments.skip_existing && path.is_file()) {
            seconds = is_timed.then(|| arguments.time.unwrap_or(f64::from(frame) / arguments.fps));
            let start = Instant::now();
            let rendered = settle_at(&mut setup, seconds);
            picture_ms = Some(1e3 * start.elapsed().as_secs_f64());
            finish(writing.take())?;
            rendered?;
            writing = Some(start_writing(&setup, format, path)?);
        }
        bar.iter().for_each(|bar| bar.inc(1));
    }
    finish(writing)?;

    if let Some(path) = &arguments.stats {
        let camera = setup.camera(seconds);
        let frames = timing::measure(&mut setup, TIMED_FRAMES, |_, _| Ok(camera.clone()))?;
        let (mode, reference) = (setup.renderer.settings().mode, setup.renderer.settings().reference);
        let reference = (mode == Mode::Reference).then_some(reference);
        files::write_json(path, &Stats { mode, reference, picture_ms, frames })?;
    }
    Ok(())
}

/// Finds what would stop the files from being written before any time is spent on them.
fn check_output(arguments: &Render) -> Result<Format, Failure> {
    let output = &arguments.output;
    let usage = |problem: &str| Failure::Usage(format!("{}: {problem}", output.display()));
    let format = Format::of(output).ok_or_else(|| usage("the output must end in .png or .exr"))?;
    if arguments.frames.as_ref().is_some_and(|frames| frames.start() != frames.end()) && numbered(output, 0) == *output
    {
        return Err(usage("a sequence needs #### in its name for the frame number"));
    }
    files::check_writable([output.as_path()].into_iter().chain(arguments.stats.as_deref()))?;
    Ok(format)
}

/// The path with the last run of two or more `#` in its file name replaced by the frame number, padded to that length.
fn numbered(pattern: &Path, frame: u32) -> PathBuf {
    let name = pattern.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let Some(end) = name.rfind("##").map(|start| start + 2) else { return pattern.to_owned() };
    let before = name[..end].trim_end_matches('#');
    pattern.with_file_name(format!("{before}{frame:0width$}{}", &name[end..], width = end - before.len()))
}

fn settle_at(setup: &mut Setup, seconds: Option<f64>) -> Result<(), Failure> {
    if let Some(seconds) = seconds {
        setup.animate(seconds)?;
    }
    let camera = setup.camera(seconds);
    Ok(setup.renderer.settle(&camera, setup.size)?)
}

/// Meters the animation's first moment, so that every frame gets one exposure whichever part is rendered.
fn fix_exposure(setup: &mut Setup) -> Result<(), Failure> {
    /// The reading is a mean over the picture, which a few frames give well enough.
    const METERED_FRAMES: u32 = 8;
    let mut settings = setup.renderer.settings().clone();
    if settings.exposure == Auto::Auto {
        let mut quick = settings.clone();
        quick.still_frames = Auto::Value(METERED_FRAMES);
        quick.reference.samples = quick.reference.samples.min(4 * METERED_FRAMES);
        setup.renderer.set_settings(quick)?;
        settle_at(setup, Some(0.0))?;
        settings.exposure = Auto::Value(setup.renderer.exposure()?);
        setup.renderer.set_settings(settings)?;
    }
    Ok(())
}

type Writing = JoinHandle<Result<(), kawara::Error>>;

fn start_writing(setup: &Setup, format: Format, path: PathBuf) -> Result<Writing, Failure> {
    Ok(match format {
        Format::Png => {
            let picture = setup.renderer.picture()?;
            std::thread::spawn(move || files::uninterrupted(|| picture.save_png(path)))
        }
        Format::Exr => {
            let radiance = setup.renderer.radiance()?;
            std::thread::spawn(move || files::uninterrupted(|| radiance.save_exr(path)))
        }
    })
}

fn finish(writing: Option<Writing>) -> Result<(), Failure> {
    Ok(writing.map_or(Ok(()), |thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))?)
}
