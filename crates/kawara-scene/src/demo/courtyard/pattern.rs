//! Turns a function that describes a surface into a material's images.

use glam::{IVec2, UVec2, Vec2, Vec3};

use crate::{GeneratedImage, Region, demo::image_key};

/// A square of surface.
#[derive(Clone, Copy, Debug)]
pub struct Pattern {
    pub name: &'static str,
    /// Along each side.
    pub texels: u32,
    /// Along each side.
    pub metres: f32,
    /// Whether it is laid side by side, or covers its shape once.
    pub repeats: bool,
    /// The surface at a point of the unit square.
    pub sample: fn(Vec2) -> Sample,
}

impl Pattern {
    pub const fn repeating(name: &'static str, texels: u32, metres: f32, sample: fn(Vec2) -> Sample) -> Self {
        Self { name, texels, metres, repeats: true, sample }
    }

    /// For shapes whose texture coordinates span the unit square.
    pub const fn single(name: &'static str, texels: u32, sample: fn(Vec2) -> Sample) -> Self {
        Self { name, texels, metres: 1.0, repeats: false, sample }
    }
}

/// One point of a surface.
pub struct Sample {
    /// sRGB, from 0 to 255.
    pub color: Vec3,
    pub alpha: f32,
    /// In millimetres.
    pub height: f32,
    pub roughness: f32,
    pub metallic: f32,
}

impl Sample {
    /// Solid, flat, rough and white.
    pub const PLAIN: Self = Self { color: Vec3::splat(255.0), alpha: 1.0, height: 0.0, roughness: 1.0, metallic: 0.0 };
}

/// What an image holds of a pattern.
#[derive(Clone, Copy, Debug)]
pub enum Map {
    Color,
    Normal,
    MetallicRoughness,
}

#[derive(Debug)]
pub struct PatternImage(pub Pattern, pub Map);

impl PatternImage {
    pub fn name(&self) -> String {
        format!("{} {:?}", self.0.name, self.1)
    }

    /// The samples of a rectangle, row by row. It may reach over the image's edges.
    fn samples(&self, origin: IVec2, size: IVec2) -> impl Iterator<Item = Sample> {
        let Pattern { texels, sample, .. } = self.0;
        let point = move |texel: IVec2| (texel.rem_euclid(IVec2::splat(texels as i32)).as_vec2() + 0.5) / texels as f32;
        (0..size.y).flat_map(move |y| (0..size.x).map(move |x| sample(point(origin + IVec2::new(x, y)))))
    }

    fn normals(&self, origin: IVec2, size: IVec2) -> impl Iterator<Item = Vec3> {
        let heights: Vec<_> = self.samples(origin - 1, size + 2).map(|sample| sample.height).collect();
        let two_texels = 2000.0 * self.0.metres / self.0.texels as f32;
        let (width, stride) = (size.x as usize, size.x as usize + 2);
        (0..size.element_product() as usize).map(move |index| {
            let at = (index / width + 1) * stride + index % width + 1;
            // Rows count downwards, and green points up.
            let (right, up) = (heights[at + 1] - heights[at - 1], heights[at - stride] - heights[at + stride]);
            Vec3::new(-right, -up, two_texels).normalize()
        })
    }
}

impl GeneratedImage for PatternImage {
    fn key(&self) -> String {
        image_key(&self.name(), self)
    }

    fn size(&self) -> [u32; 2] {
        [self.0.texels; 2]
    }

    fn fill(&self, region: Region, texels: &mut [[u8; 4]]) {
        let [origin, size] = [region.origin, region.size].map(|pair| UVec2::from(pair).as_ivec2());
        let mut write = |values: &mut dyn Iterator<Item = (Vec3, f32)>| {
            for (texel, (rgb, alpha)) in texels.iter_mut().zip(values) {
                *texel = rgb.extend(alpha * 255.0).to_array().map(|value| (value + 0.5) as u8);
            }
        };
        let samples = self.samples(origin, size);
        match self.1 {
            Map::Color => write(&mut samples.map(|sample| (sample.color, sample.alpha))),
            Map::Normal => write(&mut self.normals(origin, size).map(|normal| ((normal + 1.0) * 127.5, 1.0))),
            Map::MetallicRoughness => {
                write(&mut samples.map(|sample| (Vec3::new(1.0, sample.roughness, sample.metallic) * 255.0, 1.0)));
            }
        }
    }
}
