//! What covers the island, down to about a hand's breadth.

use glam::{FloatExt, Vec2, Vec3};

use super::land::{Land, SIDE, Site};
use crate::demo::noise::Noise;

/// Plants growing over minerals. Colours are sRGB, from 0 to 255.
pub struct Ground {
    pub mineral: Vec3,
    pub plants: Vec3,
    /// How much of the mineral the plants hide, from 0 to 1.
    pub cover: f32,
    /// 0 where the mineral is gravel, and 1 where it is solid rock.
    pub rock: f32,
}

const SAND: Vec3 = Vec3::new(196.0, 180.0, 146.0);
const EARTH: Vec3 = Vec3::new(128.0, 108.0, 84.0);
const SCREE: Vec3 = Vec3::new(146.0, 140.0, 130.0);
const DARK_ROCK: Vec3 = Vec3::new(92.0, 88.0, 86.0);
const PALE_ROCK: Vec3 = Vec3::new(150.0, 138.0, 122.0);
const LUSH_GRASS: Vec3 = Vec3::new(82.0, 104.0, 54.0);
const DRY_GRASS: Vec3 = Vec3::new(142.0, 136.0, 84.0);
const HEATHER: Vec3 = Vec3::new(112.0, 78.0, 62.0);
const SCRUB: Vec3 = Vec3::new(54.0, 72.0, 46.0);

impl Ground {
    /// The ground at an X and Z.
    pub fn at(land: &Land, place: Vec2) -> Self {
        let Site { height, slope, hollow } = land.site(place);
        let point = place / SIDE + 0.5;
        // Blotches of about 80 m, 10 m and 1 m.
        let broad = Noise(20).fractal(point, [14, 14], 3);
        let middling = Noise(21).fractal(point, [110, 110], 3);
        let fine = Noise(22).fractal(point, [900, 900], 3);

        let steepness = slope + height / 330.0 - 0.1 * hollow + 0.22 * middling + 0.14 * fine;
        // Boulders break through the turf in drifts, larger and closer on slopes. `depth` is positive inside one.
        let boulder = Noise(24).cell(point, [380, 380]);
        let size = 0.45 * (slope + 0.8 * middling) - 1.1 * boulder.id + 0.08;
        let depth = (size - boulder.offset.length()).min(boulder.border - 0.08) + 0.14 * fine;
        let rock = steepness.smoothstep(0.85, 1.05).max(depth.smoothstep(-0.05, 0.0));
        let rim = 1.0 - 0.22 * (1.0 - depth.abs().smoothstep(0.0, 0.08));
        let beach = 1.0 - (height + 1.2 * middling + 0.5 * fine).smoothstep(1.2, 3.2);
        let bare = (middling - 0.5 * broad + 0.6 * fine).smoothstep(0.35, 0.9);

        let strata = Noise(23).fractal(Vec2::new(point.x, (height + 1.5 * middling) / 256.0), [20, 70], 3);
        let loose = EARTH.lerp(SCREE, steepness.smoothstep(0.5, 0.9)).lerp(SAND, beach);
        let solid = DARK_ROCK.lerp(PALE_ROCK, (0.5 + 0.7 * strata + 0.4 * broad).saturate());
        let wet = 0.6.lerp(1.0, height.smoothstep(0.1, 0.7));

        let dryness = 0.3 + height / 260.0 - 0.35 * hollow + 0.7 * broad + 0.35 * middling + 0.3 * fine;
        let plants = LUSH_GRASS
            .lerp(DRY_GRASS, dryness.saturate())
            .lerp(HEATHER, 0.75 * (0.8 * broad - middling + 0.5 * fine + height / 400.0).smoothstep(0.35, 0.7))
            .lerp(SCRUB, 0.8 * (0.3 * hollow - broad - 0.8 * middling - 0.6 * fine).smoothstep(0.4, 0.6));

        Self {
            mineral: loose.lerp(solid, rock) * wet * rim * (1.0 + 0.16 * fine),
            plants: plants * rim * (1.0 + 0.12 * fine),
            cover: (1.0 - steepness.smoothstep(0.65, 1.1).max(depth.smoothstep(-0.05, 0.05)))
                * (1.0 - beach)
                * (1.0 - 0.75 * bare),
            rock,
        }
    }
}
