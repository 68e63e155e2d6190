//! The courtyard's surfaces, each a function over the unit square.

use std::f32::consts::TAU;

use glam::{FloatExt, Vec2, Vec3, vec2, vec3};

use super::pattern::{Pattern, Sample};
use crate::demo::noise::Noise;

pub const STONE: Pattern = Pattern::repeating("stone", 1024, 2.0, stone);
pub const PLASTER: Pattern = Pattern::repeating("plaster", 1024, 2.5, plaster);
pub const WOOD: Pattern = Pattern::repeating("wood", 512, 1.2, wood);
pub const CLAY: Pattern = Pattern::repeating("clay", 512, 1.0, clay);
pub const BRONZE: Pattern = Pattern::repeating("bronze", 512, 1.0, bronze);
pub const GLAZE: Pattern = Pattern::repeating("glaze", 512, 1.0, glaze);
pub const MOSS: Pattern = Pattern::repeating("moss", 512, 2.0, moss);
pub const BARK: Pattern = Pattern::repeating("bark", 256, 0.5, bark);
pub const RIPPLES: Pattern = Pattern::repeating("ripples", 512, 5.0, ripples);
pub const LEAF: Pattern = Pattern::single("leaf", 128, single_leaf);
pub const SPRIG: Pattern = Pattern::single("sprig", 512, sprig);
pub const LANTERN: Pattern = Pattern::single("lantern", 256, lantern);
pub const SCREEN: Pattern = Pattern::single("screen", 256, screen);

/// Worn granite, stained and pitted.
fn stone(point: Vec2) -> Sample {
    let stain = Noise(1).fractal(point, [4, 4], 5);
    let wear = Noise(2).fractal(point, [14, 14], 4);
    let grain = Noise(3).fractal(point, [190, 190], 2);
    let pits = (Noise(4).smooth(point, [85, 85]) + 0.8 * wear).smoothstep(0.6, 0.95);
    let color = vec3(152.0, 150.0, 146.0).lerp(vec3(192.0, 182.0, 164.0), (0.55 + 0.8 * stain).saturate());
    Sample {
        color: color * (1.0 + 0.16 * grain + 0.09 * wear - 0.22 * pits),
        height: 4.0 * stain + 2.2 * wear + 0.45 * grain - 1.2 * pits,
        roughness: 0.66 - 0.25 * stain + 0.12 * grain + 0.25 * pits,
        ..Sample::PLAIN
    }
}

/// Limewash over a trowelled wall, streaked by rain.
fn plaster(point: Vec2) -> Sample {
    let patches = Noise(5).fractal(point, [4, 4], 6);
    let streaks = Noise(6).fractal(point, [26, 2], 3);
    let sand = Noise(7).smooth(point, [300, 300]);
    let dirt = (0.7 * streaks + patches).smoothstep(-0.2, 0.9);
    Sample {
        color: vec3(232.0, 223.0, 205.0).lerp(vec3(194.0, 180.0, 156.0), 0.7 * dirt) * (1.0 + 0.02 * sand),
        height: 3.5 * patches + 0.2 * sand,
        ..Sample::PLAIN
    }
}

/// Pale timber, for materials to stain. The grain runs across.
fn wood(point: Vec2) -> Sample {
    let figure = Noise(8).fractal(point, [2, 9], 2);
    let rings = (0.5 + 0.5 * (TAU * (46.0 * point.y + 3.5 * figure)).sin()).powi(3);
    let fibres = Noise(9).fractal(point, [7, 110], 2);
    Sample {
        color: vec3(226.0, 214.0, 200.0) * (0.96 - 0.17 * rings + 0.16 * fibres + 0.12 * figure),
        height: 0.35 * fibres + 0.2 * rings,
        roughness: 0.58 + 0.15 * rings + 0.2 * fibres,
        ..Sample::PLAIN
    }
}

/// Smoked roof tile, silver where the carbon is whole and dull under lichen.
fn clay(point: Vec2) -> Sample {
    let smoke = Noise(10).fractal(point, [5, 5], 5);
    let grain = Noise(11).fractal(point, [60, 60], 2);
    let lichen = (Noise(12).fractal(point, [9, 9], 3) + 0.4 * grain).smoothstep(0.36, 0.55);
    Sample {
        color: (vec3(138.0, 141.0, 148.0) * (1.0 + 0.28 * smoke)).lerp(vec3(168.0, 168.0, 140.0), 0.7 * lichen),
        height: 1.2 * smoke + 0.25 * grain + 0.3 * lichen,
        roughness: (0.42 - 0.2 * smoke + 0.1 * grain).lerp(0.9, lichen),
        ..Sample::PLAIN
    }
}

/// Hammered bronze, with verdigris running down it.
fn bronze(point: Vec2) -> Sample {
    let dents = Noise(13).cell(point, [30, 30]).offset.length_squared();
    let tarnish = Noise(14).fractal(point, [10, 4], 5);
    let verdigris = (tarnish - 0.3 * dents).smoothstep(0.12, 0.5);
    Sample {
        color: (vec3(214.0, 168.0, 104.0) * (0.94 - 0.25 * tarnish)).lerp(vec3(84.0, 134.0, 118.0), verdigris),
        height: 1.3 * dents + 0.3 * verdigris,
        roughness: (0.33 + 0.15 * tarnish).lerp(0.85, verdigris),
        metallic: 1.0 - verdigris,
        ..Sample::PLAIN
    }
}

/// Cobalt glaze that has run and crazed.
fn glaze(point: Vec2) -> Sample {
    let runs = Noise(15).fractal(point, [18, 2], 5);
    let crazing = Noise(16).cell(point, [36, 36]).border.smoothstep(0.0, 0.08);
    let color = vec3(16.0, 44.0, 104.0).lerp(vec3(64.0, 138.0, 156.0), runs.smoothstep(-0.3, 0.7));
    Sample { color: color * (0.8 + 0.2 * crazing), ..Sample::PLAIN }
}

fn moss(point: Vec2) -> Sample {
    let patches = Noise(17).fractal(point, [4, 4], 4);
    let cushions = Noise(18).fractal(point, [22, 22], 2);
    let shoots = Noise(19).smooth(point, [170, 170]);
    let color =
        vec3(46.0, 68.0, 34.0).lerp(vec3(112.0, 124.0, 58.0), (0.45 + 0.9 * patches + 0.8 * cushions).saturate());
    Sample { color: color * (1.0 + 0.25 * shoots), height: 16.0 * cushions + 2.5 * shoots, ..Sample::PLAIN }
}

fn bark(point: Vec2) -> Sample {
    let furrows = Noise(20).fractal(point, [16, 3], 4).abs().smoothstep(0.0, 0.4);
    let bloom = Noise(21).fractal(point, [3, 3], 4);
    let color = vec3(58.0, 46.0, 38.0).lerp(vec3(104.0, 94.0, 80.0), furrows) * (1.0 + 0.35 * bloom);
    Sample { color, height: 3.0 * furrows, ..Sample::PLAIN }
}

/// Much steeper than the water is, to make use of all eight bits. The material flattens it.
fn ripples(point: Vec2) -> Sample {
    Sample { height: 60.0 * Noise(22).fractal(point, [6, 11], 2), ..Sample::PLAIN }
}

/// A pale maple leaf for materials to colour. `point` is from the stalk, and the middle lobe ends at (0, 1).
fn leaf(point: Vec2) -> Sample {
    const LOBE_ANGLE: f32 = 0.66;
    const LOBE_LENGTHS: [f32; 4] = [1.0, 0.92, 0.72, 0.45];
    let angle = point.x.abs().atan2(point.y);
    let lobe = ((angle / LOBE_ANGLE + 0.5) as usize).min(3);
    let [along, across] = (Vec2::from_angle(angle - lobe as f32 * LOBE_ANGLE) * point.length()).into();
    let share = along / LOBE_LENGTHS[lobe];
    let half_width = 0.52 * LOBE_LENGTHS[lobe] * (share + 0.12) * (1.0 - share);
    let vein = 1.0 - across.abs().smoothstep(0.0, 0.03);
    Sample {
        color: vec3(250.0, 250.0 - 50.0 * share.saturate(), 225.0) * (1.0 - 0.2 * vein),
        alpha: (half_width - across.abs()).smoothstep(-0.015, 0.015),
        ..Sample::PLAIN
    }
}

fn single_leaf(point: Vec2) -> Sample {
    leaf((point - vec2(0.5, 0.35)) * 1.9)
}

/// Leaves that fan out from the middle, in a spiral like a sunflower's seeds.
fn sprig(point: Vec2) -> Sample {
    const GOLDEN_ANGLE: f32 = 2.399_963;
    const LEAF_SIZE: f32 = 0.16;
    let leaves = (0..16_u8).map(f32::from).filter_map(|index| {
        let from_stalk = point - 0.5 - Vec2::from_angle(index * GOLDEN_ANGLE) * 0.086 * (index + 0.3).sqrt();
        (from_stalk.length() < LEAF_SIZE).then(|| {
            let sample =
                leaf(Vec2::from_angle(1.6 - index * GOLDEN_ANGLE + 0.5 * index.sin()).rotate(from_stalk) / LEAF_SIZE);
            Sample { color: sample.color * (0.9 + 0.1 * (index * 5.0).sin()), ..sample }
        })
    });
    let gap = Sample { color: vec3(225.0, 200.0, 200.0), alpha: 0.0, ..Sample::PLAIN };
    leaves.fold(gap, |top, next| if next.alpha > top.alpha { next } else { top })
}

/// Mulberry paper with a flame behind it, at a `glow` from 0 to 1.
fn lit_paper(point: Vec2, glow: f32) -> Sample {
    let fibres = Noise(23).fractal(point, [24, 24], 3);
    let color: Vec3 = vec3(140.0, 80.0, 20.0).lerp(vec3(250.0, 214.0, 112.0), glow);
    Sample { color: color * (0.97 + 0.06 * fibres), ..Sample::PLAIN }
}

/// Paper over bamboo hoops.
fn lantern(point: Vec2) -> Sample {
    let hoops = (TAU * 17.0 * point.y).cos().smoothstep(0.5, 1.0);
    lit_paper(point, (1.0 - (point.y - 0.55).abs().smoothstep(0.0, 0.55)) * (1.0 - 0.45 * hoops))
}

/// A paper window with a lamp low in the room behind.
fn screen(point: Vec2) -> Sample {
    lit_paper(point, 1.0 - point.distance(vec2(0.5, 0.7)).smoothstep(0.0, 0.95))
}
