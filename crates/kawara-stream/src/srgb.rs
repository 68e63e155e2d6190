//! Between 8-bit texels and linear values, by table (IEC 61966-2-1).

use crate::layout::Texel;
use glam::Vec4;
use std::sync::LazyLock;

/// The darkest step of sRGB is 1/3295, so this many even steps resolve it five times over.
const STEPS: usize = 1 << 14;

struct Tables {
    to_linear: [f32; 256],
    to_srgb: Vec<u8>,
}

static TABLES: LazyLock<Tables> = LazyLock::new(|| {
    let decode = |value: f32| if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) };
    let thresholds: Vec<_> = (0..255).map(|value| decode((value as f32 + 0.5) / 255.0)).collect();
    let encode = |step| thresholds.partition_point(|&threshold| threshold < step as f32 / STEPS as f32) as u8;
    Tables {
        to_linear: std::array::from_fn(|value| decode(value as f32 / 255.0)),
        to_srgb: (0..=STEPS).map(encode).collect(),
    }
});

/// A texel's values from 0 to 1. Alpha is always linear.
#[inline]
pub fn from_texel(texel: Texel, srgb: bool) -> Vec4 {
    if !srgb {
        return Vec4::from_array(texel.map(f32::from)) * (1.0 / 255.0);
    }
    let table = &TABLES.to_linear;
    let [red, green, blue, _] = texel.map(|value| table[usize::from(value)]);
    Vec4::new(red, green, blue, f32::from(texel[3]) * (1.0 / 255.0))
}

/// The texel nearest to `values`, which are clamped.
#[inline]
pub fn to_texel(values: Vec4, srgb: bool) -> Texel {
    let mut texel = (values * 255.0 + 0.5).to_array().map(|value| value as u8);
    if srgb {
        let table = &TABLES.to_srgb;
        let steps = values * STEPS as f32 + 0.5;
        (0..3).for_each(|channel| texel[channel] = table[(steps[channel] as u32 as usize).min(STEPS)]);
    }
    texel
}
