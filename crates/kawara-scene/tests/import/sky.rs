//! Does the built-in sky light a scene as a clear day does?

use std::f32::consts::{PI, TAU};

use kawara_scene::{Environment, glam::Vec3};

/// Each texel's direction, radiance and solid angle, by the mapping that [`Environment`] documents.
fn texels(sky: &Environment) -> impl Iterator<Item = (Vec3, Vec3, f32)> {
    let [width, height] = sky.size.map(|side| side as f32);
    sky.texels.iter().enumerate().map(move |(index, &radiance)| {
        let azimuth = ((index as f32 % width + 0.5) / width - 0.5) * TAU;
        let zenith = ((index as f32 / width).floor() + 0.5) / height * PI;
        let direction = Vec3::new(azimuth.cos() * zenith.sin(), zenith.cos(), azimuth.sin() * zenith.sin());
        (direction, radiance, zenith.sin() * PI / height * TAU / width)
    })
}

/// The direction and illuminance of the texels that are far brighter than any sky.
fn sun(sky: &Environment) -> (Vec3, Vec3) {
    let disc = texels(sky).filter(|(_, radiance, _)| radiance.x > 20.0);
    let (towards, lux) = disc.fold((Vec3::ZERO, Vec3::ZERO), |(towards, lux), (direction, radiance, size)| {
        (towards + direction * radiance.x * size, lux + radiance * size)
    });
    (towards.normalize(), lux)
}

#[test]
fn a_white_floor_is_white_and_a_little_over_one() {
    let sky = Environment::sky();
    let floor: Vec3 = texels(&sky).map(|(direction, radiance, size)| radiance * size * direction.y.max(0.0) / PI).sum();
    assert!(floor.min_element() > 1.0 && floor.max_element() < 1.5, "{floor}");
    assert!(floor.max_element() / floor.min_element() < 1.1, "{floor}");

    let (towards, _) = sun(&sky);
    assert!((towards.y.asin().to_degrees() - 65.0).abs() < 0.5 && towards.x > 0.0 && towards.z > 0.0, "{towards}");
}

#[test]
fn the_sun_is_where_it_was_asked_for_and_reddens_as_it_sinks() {
    // Straight up, then on the image's seam, then low.
    let suns = [Vec3::Y, Vec3::new(-2.0, 1.0, 0.0), Vec3::new(0.3, 0.1, -1.0)].map(|asked| {
        let (towards, lux) = sun(&Environment::sky_with_sun(asked));
        assert!(towards.distance(asked.normalize()) < 1e-3, "{towards} for {asked}");
        lux
    });
    assert!(suns.is_sorted_by(|high, low| high.x > low.x && high.z / high.x > low.z / low.x), "{suns:?}");
}

#[test]
fn any_direction_gives_radiance_that_fits_a_half_float() {
    for towards in [Vec3::Y, Vec3::X, Vec3::NEG_Y, Vec3::new(1.0, -0.03, 0.0), Vec3::ZERO, Vec3::NAN, Vec3::INFINITY] {
        let sky = Environment::sky_with_sun(towards);
        assert!(sky.texels.iter().flat_map(Vec3::to_array).all(|value| (0.0..65504.0).contains(&value)), "{towards}");
    }
}
