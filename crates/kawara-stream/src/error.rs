//! What can go wrong.

use std::path::PathBuf;

/// Why baking or streaming failed. Each message is complete: it names the texture or file, and the cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A source image can't be read or decoded.
    #[error("texture {name}: {cause}")]
    Image {
        /// The texture's name.
        name: String,
        /// What is wrong with it.
        cause: String,
    },
    /// A tile pack or its folder can't be written or read.
    #[error("tile cache {}: {cause}", path.display())]
    Cache {
        /// The file or folder.
        path: PathBuf,
        /// What the system or the checksum says.
        cause: std::io::Error,
    },
    /// An option is out of range, or asks for what the device lacks.
    #[error("textures.{key}: {cause}")]
    Option {
        /// The field of [`Options`](crate::Options).
        key: &'static str,
        /// Why it can't be honoured.
        cause: String,
    },
    /// The textures are too large together.
    #[error("the textures have {tiles} tiles; the limit is {limit}")]
    TooManyTiles {
        /// How many they have.
        tiles: u64,
        /// How many there may be.
        limit: u64,
    },
    /// A thread that loads tiles could not be started.
    #[error("can't start the threads that load tiles: {0}")]
    Thread(std::io::Error),
    /// The device failed, or ran out of memory.
    #[error(transparent)]
    Gpu(#[from] kawara_gpu::GpuError),
}
