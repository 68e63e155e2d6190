//! The built-in environment: a clear sky with a sun.
//!
//! Sunlight is scattered once by air and haze and absorbed by ozone, with the coefficients of Bruneton,
//! "A Qualitative and Quantitative Evaluation of 8 Clear Sky Models" (2017). Distances are in kilometres.
//! Taking the sun to stand equally high all along a line of sight leaves only the phase functions to vary round
//! the horizon, so the atmosphere is integrated once for each row of the image.

use std::{
    f32::consts::{PI, TAU},
    sync::Arc,
};

use glam::{FloatExt, Vec2, Vec3};

use crate::Environment;

const WIDTH: usize = 1024;
const HEIGHT: usize = 512;

/// Lux above the atmosphere. Far below the real sun's, so that white in sunlight is a little over 1 cd/m², as in
/// most HDR files, and materials that emit 1 cd/m² look right beside it.
const SOLAR_ILLUMINANCE: Vec3 = Vec3::new(4.3, 4.4, 4.6);
/// Radians. Twice the real sun's, so that it covers several texels and their radiance fits a half float.
const SUN_RADIUS: f32 = 0.0095;

const PLANET_RADIUS: f32 = 6360.0;
const ATMOSPHERE_DEPTH: f32 = 60.0;
const AIR_SCATTERING: Vec3 = Vec3::new(5.8e-3, 13.5e-3, 33.1e-3);
const OZONE_ABSORPTION: Vec3 = Vec3::new(1.6e-3, 1.7e-3, 0.085e-3);
/// A summer's day in the lowlands, which whitens the skylight.
const HAZE_SCATTERING: f32 = 0.06;
const HAZE_ASYMMETRY: f32 = 0.7;
/// Light that was scattered before, taken to come evenly from all round: its radiance for each lux of sunlight.
const DIFFUSE_SHARE: f32 = 0.07;
const GROUND_ALBEDO: Vec3 = Vec3::new(0.21, 0.2, 0.185);

impl Environment {
    /// A clear day, with the sun 65° high on the side of +X and +Z. White that faces it is about 1.3 cd/m².
    pub fn sky() -> Self {
        Self::sky_with_sun(Vec3::new(0.37, 0.906, 0.204))
    }

    /// A clear sky over grey ground, with the sun in the direction `towards_sun`. A low sun is dimmer and redder.
    pub fn sky_with_sun(towards_sun: Vec3) -> Self {
        Sky::new(towards_sun).environment(|_, clear| clear)
    }
}

/// The atmosphere under one position of the sun.
pub(crate) struct Sky {
    /// A unit vector.
    pub towards_sun: Vec3,
    /// Lux on a surface at ground level that faces the sun.
    pub sunlight: Vec3,
}

/// The light that gathers along a line of sight.
#[derive(Default)]
struct Scattered {
    /// By air, before its phase function.
    air: Vec3,
    /// By haze, before its phase function.
    haze: Vec3,
    /// The same in every direction.
    diffuse: Vec3,
}

impl Sky {
    pub fn new(towards_sun: Vec3) -> Self {
        let towards_sun = towards_sun.normalize_or(Vec3::Y);
        Self { towards_sun, sunlight: sunlight_at(0.0, towards_sun.y) }
    }

    /// Draws the sky. `weather` turns a direction and the clear sky's radiance there into what is seen.
    pub fn environment(&self, weather: impl Fn(Vec3, Vec3) -> Vec3) -> Environment {
        let mut image: Arc<[Vec3]> = std::iter::repeat_n(Vec3::ZERO, WIDTH * HEIGHT).collect();
        let texels = Arc::make_mut(&mut image);
        let (above, below) = texels.split_at_mut(WIDTH * HEIGHT / 2);
        let bearings: Vec<_> = (0..WIDTH).map(bearing).collect();

        let mut on_ground = self.sunlight * self.towards_sun.y.max(0.0);
        for (row, texels) in above.chunks_exact_mut(WIDTH).enumerate() {
            let zenith = zenith(row);
            let scattered = self.scattered(zenith.x);
            for (texel, &bearing) in texels.iter_mut().zip(&bearings) {
                let direction = direction(zenith, bearing);
                *texel = weather(direction, scattered.radiance(direction.dot(self.towards_sun)));
            }
            on_ground += texels.iter().sum::<Vec3>() * zenith.x * solid_angle(row);
        }

        // The ground fades into the horizon's colour with distance.
        let (ground, horizon) = (on_ground * GROUND_ALBEDO / PI, &above[above.len() - WIDTH..]);
        for (row, texels) in below.chunks_exact_mut(WIDTH).enumerate() {
            let mist = (-(row as f32) / 7.0).exp();
            for (texel, &horizon) in texels.iter_mut().zip(horizon) {
                *texel = ground.lerp(horizon, mist);
            }
        }

        self.draw_sun(texels);
        Environment { size: [WIDTH as u32, HEIGHT as u32], texels: image }
    }

    /// Integrates along a line of sight from the ground whose direction has the vertical component `rise`.
    fn scattered(&self, rise: f32) -> Scattered {
        let mut sum = Scattered::default();
        let mut transmittance = Vec3::ONE;
        for (altitude, length) in steps(0.0, rise, 16) {
            let medium = Medium::at(altitude);
            let extinction = medium.extinction();
            let through = (-extinction * length).exp();
            let seen = transmittance * (1.0 - through) / extinction;
            let sunlight = sunlight_at(altitude, self.towards_sun.y);
            sum.air += seen * sunlight * medium.air;
            sum.haze += seen * sunlight * medium.haze;
            sum.diffuse += seen * (medium.air + medium.haze);
            transmittance *= through;
        }
        // Most diffuse light was first scattered high up, where even a low sun is still white.
        sum.diffuse *= sunlight_at(12.0, self.towards_sun.y) * DIFFUSE_SHARE;
        sum
    }

    /// Adds a soft-edged disc that gives exactly `sunlight`, wherever it falls among the texels.
    fn draw_sun(&self, texels: &mut [Vec3]) {
        let sun_zenith = Vec2::new(self.towards_sun.y, self.towards_sun.with_y(0.0).length());
        let rows = (0..HEIGHT).filter(|&row| zenith(row).distance(sun_zenith) < 2.0 * SUN_RADIUS);
        let disc: Vec<_> = rows
            .flat_map(|row| (0..WIDTH).map(move |column| (row, column)))
            .map(|(row, column)| {
                let angle = direction(zenith(row), bearing(column)).distance(self.towards_sun);
                (row, column, 1.0 - (angle / SUN_RADIUS).smoothstep(0.7, 1.3))
            })
            .collect();
        let covered: f32 = disc.iter().map(|&(row, _, coverage)| coverage * solid_angle(row)).sum();
        for (row, column, coverage) in disc {
            texels[row * WIDTH + column] += self.sunlight * coverage / covered;
        }
    }
}

impl Scattered {
    /// What is seen at an angle from the sun with this cosine, by Rayleigh's and Henyey and Greenstein's phases.
    fn radiance(&self, cosine: f32) -> Vec3 {
        const G: f32 = HAZE_ASYMMETRY;
        let air_phase = 3.0 / (16.0 * PI) * (1.0 + cosine * cosine);
        let spread = 1.0 + G * G - 2.0 * G * cosine;
        let haze_phase = (1.0 - G * G) / (4.0 * PI * spread * spread.sqrt());
        self.air * air_phase + self.haze * haze_phase + self.diffuse
    }
}

/// The share of light that each part of the atmosphere takes in a kilometre.
struct Medium {
    air: Vec3,
    haze: f32,
    ozone: Vec3,
}

impl Medium {
    fn at(altitude: f32) -> Self {
        Self {
            air: AIR_SCATTERING * (-altitude / 8.0).exp(),
            haze: HAZE_SCATTERING * (-altitude / 1.2).exp(),
            ozone: OZONE_ABSORPTION * (1.0 - (altitude - 25.0).abs() / 15.0).max(0.0),
        }
    }

    fn extinction(&self) -> Vec3 {
        self.air + self.haze + self.ozone
    }
}

/// Lux from a sun whose direction has the vertical component `rise`.
fn sunlight_at(altitude: f32, rise: f32) -> Vec3 {
    let horizon = -(2.0 * altitude / PLANET_RADIUS).sqrt();
    if rise < horizon {
        return Vec3::ZERO;
    }
    let depth: Vec3 = steps(altitude, rise, 8).map(|(altitude, step)| Medium::at(altitude).extinction() * step).sum();
    SOLAR_ILLUMINANCE * (-depth).exp()
}

/// The altitude and length of each step of a ray out to space. Steps grow as the air thins.
fn steps(altitude: f32, rise: f32, count: u16) -> impl Iterator<Item = (f32, f32)> {
    let (start, top) = (PLANET_RADIUS + altitude, PLANET_RADIUS + ATMOSPHERE_DEPTH);
    let length = ((start * rise).powi(2) + (top - start) * (top + start)).sqrt() - start * rise;
    (0..count).map(move |step| {
        let middle = (f32::from(step) + 0.5) / f32::from(count);
        let distance = length * middle * middle;
        let radius = (start * start + distance * (distance + 2.0 * start * rise)).sqrt();
        ((radius - PLANET_RADIUS).max(0.0), 2.0 * length * middle / f32::from(count))
    })
}

/// The cosine and sine of a row's angle from straight up.
fn zenith(row: usize) -> Vec2 {
    Vec2::from_angle((row as f32 + 0.5) / HEIGHT as f32 * PI)
}

/// The x and z of a column's direction on the horizon.
fn bearing(column: usize) -> Vec2 {
    Vec2::from_angle(((column as f32 + 0.5) / WIDTH as f32 - 0.5) * TAU)
}

fn direction(zenith: Vec2, bearing: Vec2) -> Vec3 {
    Vec3::new(bearing.x * zenith.y, zenith.x, bearing.y * zenith.y)
}

/// Steradians of one texel in a row.
fn solid_angle(row: usize) -> f32 {
    zenith(row).y * (PI / HEIGHT as f32) * (TAU / WIDTH as f32)
}
