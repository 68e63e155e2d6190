//! `kawara bench`.

use crate::arguments::Bench;
use crate::cuts::{self, Cut};
use crate::failure::Failure;
use crate::outputs::{Format, Outputs};
use crate::setup::{Order, Setup};
use crate::stages::{self, Stages};
use crate::timing::{self, Report};
use crate::{files, print, progress, trace};

/// The rate at which the camera's path and an animation advance, whatever the frames take.
const FRAMES_PER_SECOND: f64 = 60.0;
/// Frames before the timed ones, in which shaders compile and history fills.
const WARM_UP_FRAMES: u32 = 8;

/// The parts of a frame: the passes in each (the last has the rest), its default budget in milliseconds, and what helps.
pub const PARTS: [(&str, &[&str], f64, &str); 3] = [
    ("build", &["deform", "acceleration_structures"], 5.0, "move or deform fewer instances, or set rays.backend=off"),
    (
        "trace",
        &["shadows", "indirect", "reference"],
        10.0,
        "lower scale or rays.bounces, or set effects.gi=false, or effects.reflections=false for mirrors and glass",
    ),
    ("shade", &[], 8.0, "lower scale or textures.anisotropy, or give lights shorter ranges"),
];

/// The pass that traces rays in a frame where any other does, and otherwise only shades.
const TRANSPARENT_PASS: &str = "transparent_lighting";

#[derive(serde::Serialize)]
struct Part {
    name: &'static str,
    ms: f64,
    budget_ms: f64,
    /// Set if it is over its budget.
    advice: Option<&'static str>,
}

#[derive(serde::Serialize)]
struct BenchReport {
    #[serde(flatten)]
    frames: Report,
    parts: Vec<Part>,
    /// From the program's start until the GPU had finished a frame.
    first_frame_ms: f64,
    /// Up to then.
    stages: Stages,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    cuts: Vec<Cut>,
}

pub fn run(arguments: &Bench) -> Result<(), Failure> {
    if let Some(path) = arguments.last_frame.as_ref().filter(|path| Format::of(path) != Some(Format::Png)) {
        return Err(Failure::Usage(format!("{}: the last frame's name must end in .png", path.display())));
    }
    let Bench { scene, shared, size, .. } = arguments;
    let outputs = Outputs::check(arguments.last_frame.iter().chain(&arguments.trace).cloned())?;
    let settings = shared.resolve_settings()?;
    let mut setup = Setup::open(Order { scene, shared, settings, size: *size, is_timed: false, outputs })?;
    let bar = progress::bar("Timing", arguments.frames.into());
    let prepare = |setup: &mut Setup, frame: u32| {
        bar.set_position(frame.into());
        let seconds = f64::from(frame) / FRAMES_PER_SECOND;
        setup.animate(seconds)?;
        let before = frame.checked_sub(1).map(|frame| f64::from(frame) / FRAMES_PER_SECOND);
        if setup.viewpoint.jumps(setup.renderer.scene(), before, Some(seconds)) {
            setup.renderer.cut();
        }
        Ok(setup.camera(Some(seconds)))
    };
    let mut warm_up = |frames| timing::measure(&mut setup, frames, |setup, _| prepare(setup, 0));
    let (first_frame_ms, stages) = (warm_up(1)?.elapsed_ms, stages::so_far());
    warm_up(arguments.frames.min(WARM_UP_FRAMES - 1))?;
    let mut frames = timing::measure(&mut setup, arguments.frames, prepare)?;
    if let Some(path) = &arguments.last_frame {
        let picture = setup.renderer.picture()?;
        files::uninterrupted(|| picture.save_png(path))?;
    }
    if let Some(path) = &arguments.trace {
        files::write_json(path, &trace::events(&frames.statistics.adapter, &frames.each))?;
    }
    let cuts = if arguments.cuts { cuts::measure(&mut setup)? } else { Vec::new() };
    let camera = prepare(&mut setup, arguments.frames)?;
    setup.renderer.count_work(&camera, setup.size)?;
    let counted = setup.renderer.statistics();
    (frames.statistics.lights, frames.statistics.rays) = (counted.lights, counted.rays);
    drop(bar);

    let parts = parts(&frames.statistics.passes, &arguments.budget);
    let report = BenchReport { frames, parts, first_frame_ms, stages, cuts };
    if arguments.json { print(serde_json::to_string_pretty(&report)?) } else { print(table(&report)) }
}

fn parts(passes: &[(&str, f64)], budgets: &[(String, f64)]) -> Vec<Part> {
    let listed_in = |pass: &str| PARTS.iter().find(|(_, passes, ..)| passes.contains(&pass)).map(|&(part, ..)| part);
    let traces = passes.iter().any(|(pass, _)| listed_in(pass) == Some("trace"));
    let part_of = |pass| listed_in(pass).unwrap_or(if traces && pass == TRANSPARENT_PASS { "trace" } else { "shade" });
    let parts = PARTS.into_iter().map(|(name, _, budget_ms, advice)| {
        let ms = passes.iter().filter(|(pass, _)| part_of(pass) == name).fold(0.0, |sum, (_, ms)| sum + ms);
        let budget_ms = budgets.iter().rfind(|(part, _)| part == name).map_or(budget_ms, |&(_, given)| given);
        Part { name, ms, budget_ms, advice: (ms > budget_ms).then_some(advice) }
    });
    parts.collect()
}

fn table(BenchReport { frames: report, parts, cuts, .. }: &BenchReport) -> String {
    let Report { size: [width, height], frames, frame_ms, frame_ms_p99, cpu_ms, statistics, .. } = report;
    let mut lines = vec![
        format!(
            "{}, {width}x{height}, {} triangles, median of {frames} frames",
            statistics.adapter, statistics.triangles
        ),
        format!("{:26}{frame_ms:9.3} ms (99th percentile {frame_ms_p99:.3}, render thread {cpu_ms:.3})", "frame"),
    ];
    lines.extend(statistics.passes.iter().map(|(name, milliseconds)| format!("  {name:24}{milliseconds:9.3} ms")));
    lines.extend(parts.iter().map(|Part { name, ms, budget_ms, advice }| {
        let verdict = advice.map(|advice| format!(", over its budget of {budget_ms} ms: {advice}"));
        format!("{name:26}{ms:9.3} ms{}", verdict.unwrap_or_default())
    }));
    let (lights, textures) = (statistics.lights, &statistics.textures);
    let [evaluated, contributing, rays] =
        [lights.evaluated_per_pixel, lights.contributing_per_pixel, statistics.rays.per_pixel]
            .map(Option::unwrap_or_default);
    let [resident, pool, all] =
        [textures.resident_bytes, textures.pool_bytes, textures.virtual_bytes].map(indicatif::HumanBytes);
    lines.extend([
        format!("lights: {}; a pixel evaluates {evaluated:.1}, of which {contributing:.1} contribute", lights.count),
        format!("rays: {rays:.2} a pixel"),
        format!("textures: {resident} resident in a pool of {pool}, of {all}"),
    ]);
    lines.extend(cuts.iter().map(|Cut { sharp_ms, settled_ms, tiles_loaded, worst_frame_ms, .. }| {
        let settled = settled_ms.map_or("never settled".into(), |ms| format!("settled in {ms:.0} ms"));
        format!("cut: {tiles_loaded} tiles, sharp in {sharp_ms:.0} ms, {settled}, worst frame {worst_frame_ms:.3} ms")
    }));
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn glass_counts_as_tracing_only_where_rays_are_traced() {
        let times = |passes| parts(passes, &[]).iter().map(|part| part.ms).collect::<Vec<_>>();
        let passes = [("deform", 1.0), ("lighting", 2.0), ("transparent_lighting", 4.0), ("shadows", 8.0)];
        assert_eq!(times(&passes), [1.0, 12.0, 2.0]);
        assert_eq!(times(&passes[..3]), [1.0, 0.0, 6.0]);
    }
}
