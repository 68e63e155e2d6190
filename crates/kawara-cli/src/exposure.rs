//! One automatic exposure for all of an animation.

use kawara::Settings;
use kawara::settings::Auto;

use crate::failure::Failure;
use crate::setup::Setup;
use crate::viewpoint::sample_times;

/// The reading is a mean over the picture, which a few small frames give well enough.
const FRAMES: u32 = 8;
const SHORTER_SIDE: u32 = 96;

/// Replaces `auto` by the median of the readings at fixed times, so that it is the same whichever part is rendered.
pub fn fix(setup: &mut Setup, duration: f64) -> Result<(), Failure> {
    let settings = setup.renderer.settings().clone();
    if settings.exposure != Auto::Auto {
        return Ok(());
    }
    let _span = tracing::debug_span!("meter").entered();
    let mut quick = Settings { still_frames: Auto::Value(FRAMES), ..settings.clone() };
    quick.reference.samples = quick.reference.samples.min(4 * FRAMES);
    let shrinkage = (setup.size[0].min(setup.size[1]) as f32 / SHORTER_SIDE as f32).max(1.0);
    let size = setup.size.map(|side| (side as f32 / shrinkage).round() as u32);

    let (mut of_surfaces, mut of_nothing) = (Vec::new(), Vec::new());
    for seconds in sample_times(duration) {
        setup.animate(seconds)?;
        let (camera, renderer) = (setup.camera(Some(seconds)), &mut setup.renderer);
        renderer.set_settings(quick.clone())?;
        renderer.settle(&camera, size)?;
        let reading = renderer.exposure()?;
        // A view of the background alone, or of darkness, says nothing of the light on what is yet to be seen.
        renderer.set_settings(Settings { transparent: true, ..quick.clone() })?;
        renderer.render(&camera, size)?;
        let is_empty = renderer.radiance()?.pixels.iter().all(|pixel| pixel[..3] == [0.0; 3]);
        if is_empty { &mut of_nothing } else { &mut of_surfaces }.push(reading);
    }
    let mut readings = if of_surfaces.is_empty() { of_nothing } else { of_surfaces };
    readings.sort_by(f32::total_cmp);
    // Of two in the middle, the darker, since what is burnt out is lost.
    let exposure = Auto::Value(readings[(readings.len() - 1) / 2]);
    Ok(setup.renderer.set_settings(Settings { exposure, ..settings })?)
}
