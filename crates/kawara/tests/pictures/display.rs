//! Tone curves, bloom and automatic exposure.

use kawara::glam::{DMat3, DVec3, Vec3};
use kawara::scene::{Material, Mesh};
use kawara::{Camera, Picture, Renderer};

use crate::stage::{exact, floor, from_above, gpu, looking, matte, point_light, random, scene_of, sphere};

fn glowing(mesh: Mesh, emissive: Vec3) -> (Mesh, Material) {
    (mesh, Material { emissive, ..matte([0.0; 3]) })
}

/// IEC 61966-2-1.
fn encoded(linear: f64) -> f64 {
    255.0
        * if linear <= 0.003_130_8 { 12.92 * linear.max(0.0) } else { 1.055 * linear.min(1.0).powf(1.0 / 2.4) - 0.055 }
}

/// The Khronos PBR Neutral specification.
fn neutral(light: DVec3) -> DVec3 {
    let (f90, start, desaturation) = (0.04, 0.8 - 0.04, 0.15);
    let x = light.min_element();
    let offset = light - if x <= 2.0 * f90 { x - x * x / (4.0 * f90) } else { f90 };
    let peak = offset.max_element();
    if peak <= start {
        return offset;
    }
    let new_peak = 1.0 - (1.0 - start) * (1.0 - start) / (peak + 1.0 - 2.0 * start);
    let g = 1.0 / (desaturation * (peak - new_peak) + 1.0);
    offset * (new_peak / peak) * g + DVec3::splat(new_peak) * (1.0 - g)
}

fn by_rows(rows: [[f64; 3]; 3]) -> DMat3 {
    DMat3::from_cols_array_2d(&rows).transpose()
}

/// Hill's fit, as the glTF sample viewer exposes it.
fn aces(light: DVec3) -> DVec3 {
    let input = by_rows([[0.59719, 0.35458, 0.04823], [0.07600, 0.90834, 0.01566], [0.02840, 0.13383, 0.83777]]);
    let output = by_rows([[1.60475, -0.53108, -0.07367], [-0.10208, 1.10813, -0.00605], [-0.00327, -0.07276, 1.07602]]);
    let fit = |v: f64| (v * (v + 0.024_578_6) - 0.000_090_537) / (v * (0.983_729 * v + 0.432_951) + 0.238_081);
    output * (input * light / 0.6).map(fit)
}

/// Wrensch's "Minimal AgX", whose range is 10 stops below middle grey and 6.5 above.
fn agx(light: DVec3) -> DVec3 {
    let inset = by_rows([
        [0.842_479_06, 0.078_433_6, 0.079_223_75],
        [0.042_328_24, 0.878_468_64, 0.079_166_13],
        [0.042_375_65, 0.078_433_6, 0.879_142_97],
    ]);
    let contrast = |value: f64| {
        let x = (((value / 0.18).log2() + 10.0) / 16.5).clamp(0.0, 1.0);
        (0..).zip([-0.00232, 0.1191, 0.4298, -6.868, 31.96, -40.14, 15.5]).map(|(power, by)| by * x.powi(power)).sum()
    };
    (inset.inverse() * (inset * light).map(contrast)).max(DVec3::ZERO).powf(2.2)
}

#[test]
fn tone_curves_follow_their_published_formulas() {
    let gpu = gpu!();
    let mut random = random(7);
    let colors: Vec<_> =
        (0..64).map(|index| Vec3::new(random(), random(), random()) * (index as f32 / 4.0 - 9.0).exp2()).collect();
    let patch = |index: usize| floor([(index % 8) as f32 / 4.0 - 0.875, 0.0, (index / 8) as f32 / 4.0 - 0.875], 0.125);
    let scene = scene_of(colors.iter().enumerate().map(|(index, &color)| glowing(patch(index), color)), []);
    let mut renderer = Renderer::new(&gpu, scene, exact("")).unwrap();
    for (name, curve) in [("neutral", neutral as fn(DVec3) -> DVec3), ("aces", aces), ("agx", agx)] {
        renderer.set_settings(exact(&format!("tonemap={name} exposure=2 bloom=0"))).unwrap();
        for (pixel, color) in renderer.capture(&from_above(), [8, 8]).unwrap().pixels.iter().zip(&colors) {
            let expected = curve(2.0 * color.as_dvec3()).map(encoded);
            let actual = DVec3::new(pixel[0].into(), pixel[1].into(), pixel[2].into());
            assert!(actual.abs_diff_eq(expected, 0.7), "{name} makes {color} {actual}, not {expected}");
        }
    }
}

#[test]
fn bloom_leaves_flat_areas_dim_pictures_and_radiance_alone() {
    let gpu = gpu!();
    let lamp = |floor_light: f32, lamp_light: f32| {
        let parts = [(floor([0.0; 3], 9.0), floor_light), (floor([0.0, 1.0, 0.0], 0.2), lamp_light)];
        scene_of(parts.map(|(mesh, light)| glowing(mesh, Vec3::new(1.0, 0.5, 0.1) * light)), [])
    };
    for (scene, glows) in [(lamp(3.0, 3.0), false), (lamp(0.0, 1.0), false), (lamp(0.0, 9.0), true)] {
        let mut renderer = Renderer::new(&gpu, scene, exact("")).unwrap();
        let [off, on] = ["bloom=0", "bloom=0.5"].map(|changes| {
            renderer.set_settings(exact(changes)).unwrap();
            (renderer.capture(&from_above(), [45, 33]).unwrap(), renderer.radiance().unwrap())
        });
        assert_eq!(off.1, on.1);
        let changes = off.0.pixels.as_flattened().iter().zip(on.0.pixels.as_flattened()).map(|(a, b)| a.abs_diff(*b));
        assert_eq!(changes.max() > Some(1), glows);
    }
}

/// The red light on a picture's pixels outside a lamp. Dim pure red passes the neutral curve unchanged.
fn glow_around(picture: &Picture<u8>) -> f64 {
    let decoded = |value: f64| if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) };
    picture.pixels.iter().filter(|pixel| pixel[0] < 230).map(|pixel| decoded(f64::from(pixel[0]) / 255.0)).sum()
}

#[test]
fn a_lamp_glows_with_the_light_that_it_loses_wherever_it_lies_on_the_pixels() {
    let gpu = gpu!();
    // The lamp covers 2x2 pixels.
    let scene = scene_of([glowing(floor([0.0; 3], 1.0 / 64.0), Vec3::X * 9.0)], []);
    let mut renderer = Renderer::new(&gpu, scene, exact("bloom=0.5")).unwrap();
    let excess = 8.0 * 8.0 / 8.5;
    let lost = 4.0 * 0.5 * excess / (1.0 + excess / 64.0);
    for pixels in 0..8 {
        let position = from_above().position + DVec3::new(1.0, 0.0, 1.0) * f64::from(pixels) / 64.0;
        let share = glow_around(&renderer.capture(&Camera { position, ..from_above() }, [128, 128]).unwrap()) / lost;
        println!("{share}");
        // The rest falls on the lamp itself, or is too faint for eight bits.
        assert!((0.8..1.02).contains(&share), "{share} of the light is in the glow, {pixels} pixels on");
    }
}

#[test]
fn automatic_exposure_is_steady_while_lamps_pass_through_the_picture() {
    let gpu = gpu!();
    let places = || (-8..=8).map(|index| [index as f32 * 1.5, 0.6, -1.0]);
    let lamps = places().map(|place| glowing(sphere(place, 0.1, 6), Vec3::splat(1e4)));
    let lights = places().map(|place| point_light(place.map(f64::from), 50.0, Some(6.0)));
    let scene = scene_of(lamps.chain([(floor([0.0; 3], 40.0), matte([0.5; 3]))]), lights);
    let mut renderer = Renderer::new(&gpu, scene, exact("aa=taa exposure=auto")).unwrap();
    let stops: Vec<_> = (0..40)
        .map(|frame| {
            let x = 0.05 * f64::from(frame);
            renderer.render(&looking([x, 1.5, 3.0], [x, 0.0, 0.0]), [64, 48]).unwrap();
            renderer.exposure().unwrap().log2()
        })
        .collect();
    let largest_step = stops.windows(2).map(|pair| (pair[1] - pair[0]).abs()).fold(0.0, f32::max);
    println!("{largest_step} stops");
    assert!(largest_step < 0.01 && (stops[39] - stops[0]).abs() < 0.1, "{stops:?}");
}
