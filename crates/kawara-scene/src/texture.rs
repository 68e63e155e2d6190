//! Where a texture's texels come from. They are not read until the texture is baked.

use std::{fmt, path::PathBuf, sync::Arc};

/// An image and how it is sampled.
#[derive(Clone, Debug)]
pub struct Texture {
    /// For messages: the file's name, or the place in the scene file.
    pub name: String,
    /// The texels.
    pub source: ImageSource,
    /// What lies beyond the edges, across and down.
    pub wrap: [Wrap; 2],
    /// Whether magnified texels show as squares.
    pub nearest: bool,
}

/// An image that has not been decoded.
#[derive(Clone, Debug)]
pub enum ImageSource {
    /// A PNG, JPEG, WebP, KTX2 or DDS file.
    File(PathBuf),
    /// The contents of such a file.
    Encoded(Arc<[u8]>),
    /// Texels computed on demand.
    Generated(Arc<dyn GeneratedImage>),
}

/// An image that is computed a region at a time, so that it never has to fit in memory.
pub trait GeneratedImage: fmt::Debug + Send + Sync {
    /// Names the contents: baked tiles are reused for as long as this stays the same.
    fn key(&self) -> String;

    /// Width and height in texels.
    fn size(&self) -> [u32; 2];

    /// Writes the RGBA texels of `region`, row by row. Called from many threads at once.
    fn fill(&self, region: Region, texels: &mut [[u8; 4]]);
}

/// A rectangle of texels inside an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    /// Column and row of the top left texel.
    pub origin: [u32; 2],
    /// Width and height.
    pub size: [u32; 2],
}

/// What lies beyond a texture's edge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Wrap {
    /// The texture again.
    #[default]
    Repeat,
    /// Its mirror image.
    Mirror,
    /// The edge texel.
    Clamp,
}
