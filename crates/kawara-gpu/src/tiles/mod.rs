//! Textures that worker threads fill tile by tile while frames render.

mod reserved;
mod staging;
mod texture;
mod uploader;

pub use reserved::{ReservedTexture, TILE_BYTES, TileAddress, TileHeap, Tiling};
pub use texture::{TileRegion, TileTexture};
pub use uploader::{SentBatch, TileUploader, UploadBatch, UploadStats};
