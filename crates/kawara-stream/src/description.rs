//! What a caller says about a texture. Nothing is read until it is baked.

use std::{fmt, path::PathBuf, sync::Arc};

/// An image, what it is for, and how it is sampled.
#[derive(Clone, Debug)]
pub struct TextureDescription {
    /// Names the texture in messages.
    pub name: String,
    /// The texels.
    pub source: Source,
    /// What the texels mean, which decides their format and how mips are made.
    pub usage: Usage,
    /// What lies beyond the edges, across and down.
    pub wrap: [Wrap; 2],
    /// Whether magnified texels show as squares. Such textures are not block-compressed.
    pub nearest: bool,
}

/// Writes the RGBA texels of the rectangle with the given origin and size, row by row.
/// It is called from many threads at once, and must give a texel the same value each time.
pub type Fill = dyn Fn([u32; 2], [u32; 2], &mut [[u8; 4]]) + Send + Sync;

/// Where texels come from.
#[derive(Clone)]
pub enum Source {
    /// A PNG, JPEG, WebP, KTX2 or DDS file, told apart by its contents.
    File(PathBuf),
    /// The contents of such a file.
    Encoded(Arc<[u8]>),
    /// An image that is computed a rectangle at a time.
    Generated {
        /// Names the contents: baked tiles are reused for as long as this stays the same.
        key: String,
        /// Width and height in texels.
        size: [u32; 2],
        /// Computes texels.
        fill: Arc<Fill>,
    },
}

impl fmt::Debug for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => formatter.debug_tuple("File").field(path).finish(),
            Self::Encoded(bytes) => write!(formatter, "Encoded({} bytes)", bytes.len()),
            Self::Generated { key, size, .. } => write!(formatter, "Generated({key:?}, {size:?})"),
        }
    }
}

/// What a texture's channels mean. Shaders always receive linear values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Usage {
    /// sRGB colour with linear alpha.
    Color {
        /// The threshold of an alpha test, if there is one: mips keep the share of texels that pass it.
        /// With any threshold, mips weigh colour by alpha, so a blended texture should have 0.
        alpha_cutoff: Option<f32>,
    },
    /// Four linear channels.
    Data,
    /// A tangent-space normal. Shaders receive x and y in `.rg`, from 0 to 1.
    Normal,
    /// One linear channel of the image, 0 (red) to 3 (alpha). Shaders receive it in `.r`.
    Channel(u8),
}

/// What lies beyond a texture's edge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Wrap {
    /// The texture again.
    #[default]
    Repeat = 0,
    /// Its mirror image.
    Mirror = 1,
    /// The edge texel.
    Clamp = 2,
}
