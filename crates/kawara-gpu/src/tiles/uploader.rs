//! Carries tiles from worker threads into textures, on the path that the memory policy chose.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::Serialize;

use super::reserved::{Remap, ReservedTexture, TileAddress, TileHeap};
use super::staging::{Chunk, StagingPool};
use super::texture::{TileRegion, TileTexture};
use crate::native::TileCopy;
use crate::{Gpu, GpuError, UploadPath};

/// Uploads tiles without holding up the render thread. Clones share its staging memory.
///
/// Any thread fills a [batch](TileUploader::batch) and [sends](UploadBatch::send) it; the render thread then
/// [submits](TileUploader::submit) it, and work submitted after that sees the tiles. Staging memory grows to what is
/// in flight, which the caller bounds.
///
/// ```no_run
/// # use kawara_gpu::*;
/// # fn load(gpu: &Gpu, atlas: &TileTexture, texels: &[u8]) -> Result<(), GpuError> {
/// let uploader = TileUploader::new(gpu);
/// let mut batch = uploader.batch();
/// batch.write(atlas, TileRegion { origin: [512, 0], size: [256, 256], ..Default::default() }, texels)?;
/// let sent = batch.send()?;
/// uploader.submit([sent])
/// # }
/// ```
#[derive(Clone, Debug)]
pub struct TileUploader {
    gpu: Gpu,
    staging: Arc<StagingPool>,
    counters: Arc<Counters>,
}

#[derive(Debug, Default)]
struct Counters {
    written_bytes: AtomicU64,
    copied_bytes: AtomicU64,
}

/// What a [`TileUploader`] has done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct UploadStats {
    /// Tile data written by the CPU.
    pub written_bytes: u64,
    /// Bytes copied again by the GPU, on either queue.
    pub copied_bytes: u64,
    /// Staging memory held now.
    pub staging_bytes: u64,
}

/// Changes to textures, gathered by one thread. Its mappings take effect before its writes.
///
/// A change may take effect at any time from its call until the batch is submitted. So for all that time no frame in
/// flight may read the texels or heap slots that it touches, and no other batch may touch them.
#[derive(Debug)]
pub struct UploadBatch {
    uploader: TileUploader,
    remaps: Vec<Remap>,
    chunks: Vec<Chunk>,
    copies: Vec<TileCopy>,
}

/// A batch that waits for [`TileUploader::submit`].
#[derive(Debug)]
#[must_use = "its tiles arrive only when it is submitted"]
pub struct SentBatch(UploadBatch);

impl TileUploader {
    /// An uploader with no staging memory yet.
    pub fn new(gpu: &Gpu) -> Self {
        Self { gpu: gpu.clone(), staging: Arc::default(), counters: Arc::default() }
    }

    /// An empty batch.
    pub fn batch(&self) -> UploadBatch {
        UploadBatch { uploader: self.clone(), remaps: Vec::new(), chunks: Vec::new(), copies: Vec::new() }
    }

    /// Submits the last step of `batches` to wgpu's queue, without waiting.
    ///
    /// Call it on the thread that submits and presents frames: an adapter with a single queue maps tiles on it here.
    pub fn submit(&self, batches: impl IntoIterator<Item = SentBatch>) -> Result<(), GpuError> {
        let mut batches: Vec<_> = batches.into_iter().map(|sent| sent.0).collect();
        if batches.iter().any(|batch| batch.uploader.gpu.device != self.gpu.device) {
            return Err(GpuError::Validation("a batch of tiles belongs to another device".into()));
        }
        batches.retain(|batch| !batch.remaps.is_empty() || !batch.copies.is_empty());
        if batches.is_empty() {
            return Ok(());
        }
        // What has started must be kept until it ends, so an error waits until the end.
        let started = batches.iter_mut().try_for_each(|batch| batch.start(true));
        let copies: Vec<_> = batches.iter_mut().flat_map(|batch| batch.copies.drain(..)).collect();
        let Gpu { device, queue, .. } = &self.gpu;
        queue.submit(match self.gpu.native() {
            _ if started.is_err() => Vec::new(),
            Some(native) => native.copy_tiles(copies),
            None => vec![copy_one_by_one(device, &copies)],
        });
        for UploadBatch { uploader, remaps, chunks, .. } in batches {
            chunks.into_iter().for_each(|chunk| uploader.staging.recycle(chunk, queue));
            queue.on_submitted_work_done(move || drop(remaps));
        }
        started
    }

    /// Gives back the staging memory that is not in use.
    pub fn trim(&self) {
        self.staging.trim();
    }

    /// Totals since it was made.
    pub fn stats(&self) -> UploadStats {
        UploadStats {
            written_bytes: self.counters.written_bytes.load(Ordering::Relaxed),
            copied_bytes: self.counters.copied_bytes.load(Ordering::Relaxed),
            staging_bytes: self.staging.allocated_bytes(),
        }
    }
}

impl UploadBatch {
    /// Fills `region` of `texture` with `bytes`: rows of blocks, tightly packed.
    pub fn write(&mut self, texture: &TileTexture, region: TileRegion, bytes: &[u8]) -> Result<(), GpuError> {
        self.check_device(texture)?;
        let row_bytes = texture.row_bytes(&region, bytes.len())?;
        let TileUploader { gpu, staging, counters } = &self.uploader;
        counters.written_bytes.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        if let Some(direct) = &texture.direct {
            return direct.write(&region, bytes, row_bytes);
        }

        let pitch = row_bytes.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT as usize);
        let staged_bytes = (bytes.len() / row_bytes * pitch) as u64;
        let chunk = match self.chunks.pop_if(|chunk| chunk.has_room(staged_bytes)) {
            Some(chunk) => chunk,
            None => staging.take(gpu, staged_bytes)?,
        };
        let chunk = self.chunks.push_mut(chunk);
        let offset = chunk.append(bytes, row_bytes, pitch)?;
        let across_the_bus = if gpu.policy().tiles.path == UploadPath::CopyQueue { staged_bytes } else { 0 };
        counters.copied_bytes.fetch_add(across_the_bus + bytes.len() as u64, Ordering::Relaxed);
        let layout = wgpu::TexelCopyBufferLayout { offset, bytes_per_row: Some(pitch as u32), rows_per_image: None };
        self.copies.push(TileCopy { buffer: chunk.buffer.clone(), layout, texture: texture.texture.clone(), region });
        Ok(())
    }

    /// Backs `tile` with `slot` of `heap`. Its texels are undefined until they are written.
    pub fn map(
        &mut self,
        texture: &ReservedTexture,
        tile: TileAddress,
        heap: &TileHeap,
        slot: u32,
    ) -> Result<(), GpuError> {
        self.check_device(texture)?;
        self.remaps.push(Remap::new(texture, tile, Some((heap, slot)))?);
        Ok(())
    }

    /// Takes the memory of `tile` away.
    pub fn unmap(&mut self, texture: &ReservedTexture, tile: TileAddress) -> Result<(), GpuError> {
        self.check_device(texture)?;
        self.remaps.push(Remap::new(texture, tile, None)?);
        Ok(())
    }

    /// Maps the tiles and carries the bytes across the bus, as far as the adapter has queues for that beside wgpu's.
    ///
    /// It blocks until they are done, so call it on a worker thread.
    pub fn send(mut self) -> Result<SentBatch, GpuError> {
        self.chunks.iter().filter(|chunk| chunk.lane.is_none()).for_each(|chunk| chunk.buffer.unmap());
        self.start(false)?;
        Ok(SentBatch(self))
    }

    /// Starts either the steps that run on wgpu's own queue or those that don't.
    fn start(&mut self, on_wgpu_queue: bool) -> Result<(), GpuError> {
        let gpu = &self.uploader.gpu;
        let Some(native) = gpu.native() else { return Ok(()) };
        if !self.remaps.is_empty() && native.binds_on_wgpu_queue() == on_wgpu_queue {
            Remap::apply(&mut self.remaps, native, &gpu.queue)?;
            // Off wgpu's queue they are done by now, so a heap that this frees costs the render thread nothing.
            self.remaps.iter_mut().filter(|_| !on_wgpu_queue).for_each(Remap::finish);
        }
        let lanes: Vec<_> =
            self.chunks.iter().filter_map(|chunk| Some((chunk.lane.as_deref()?, chunk.used_bytes))).collect();
        if !lanes.is_empty() && native.copies_on_wgpu_queue() == on_wgpu_queue {
            native.carry(&lanes, &gpu.queue)?;
        }
        Ok(())
    }

    fn check_device(&self, texture: &TileTexture) -> Result<(), GpuError> {
        if texture.device != self.uploader.gpu.device {
            return Err(GpuError::Validation("the tile texture belongs to another device".into()));
        }
        Ok(())
    }
}

fn copy_one_by_one(device: &wgpu::Device, copies: &[TileCopy]) -> wgpu::CommandBuffer {
    let mut encoder = device.create_command_encoder(&wgpu::CommandEncoderDescriptor { label: Some("tile uploads") });
    for TileCopy { buffer, layout, texture, region } in copies {
        let TileRegion { mip, layer, origin: [x, y], size: [width, height] } = *region;
        let (origin, aspect) = (wgpu::Origin3d { x, y, z: layer }, wgpu::TextureAspect::All);
        encoder.copy_buffer_to_texture(
            wgpu::TexelCopyBufferInfo { buffer, layout: *layout },
            wgpu::TexelCopyTextureInfo { texture, mip_level: mip, origin, aspect },
            wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
        );
    }
    encoder.finish()
}
