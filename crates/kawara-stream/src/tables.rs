//! The buffers that sampling reads: the frame's state, a record of each texture, and the page table.
//! `shaders/tables.wgsl` has the other side.

use crate::Ranking;
use crate::bindings::{Program, bind_group, dispatch, pipelines, storage};
use crate::catalog::TileId;
use crate::feedback::Phase;
use crate::library::Library;
use crate::store::MAX_IMAGES;
use bytemuck::{Pod, Zeroable, bytes_of, cast_slice};
use kawara_gpu::{FrameList, Gpu};
use std::collections::BTreeMap;
use wgpu::BufferUsages;

#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
struct Frame {
    phase: [u32; 2],
    pixel_mask: u32,
    mip_bias: u32,
    weights: [f32; 3],
    image_count: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
struct Record {
    size: [u32; 2],
    bits: u32,
    first_tile: [u32; 18],
    feedback_map: u32,
}

const CHANGES: &str = "page table changes";

const RECORDS_OFFSET: usize = size_of::<Frame>() + MAX_IMAGES as usize * size_of::<[f32; 2]>();

/// WGSL rounds the size of `StreamState` with one record up to 16 bytes.
const LEAST_STATE_BYTES: usize = (RECORDS_OFFSET + size_of::<Record>()).next_multiple_of(16);

#[derive(Debug)]
pub struct Tables {
    pub state: wgpu::Buffer,
    pub pages: wgpu::Buffer,
    frame: Frame,
    /// Words of the page table that the GPU has yet to get.
    changes: BTreeMap<TileId, u32>,
    publisher: Option<Publisher>,
}

#[derive(Debug)]
struct Publisher {
    pipeline: wgpu::ComputePipeline,
    layout: wgpu::BindGroupLayout,
    changes: FrameList,
}

impl Tables {
    /// What changes the page table.
    pub fn program(device: &wgpu::Device) -> Program<1> {
        pipelines(device, CHANGES, include_str!("shaders/publish.wgsl"), &[true, false].map(storage), ["publish"])
    }

    /// `pages` is the first page table. It never changes without the [`program`](Self::program).
    pub fn new(
        gpu: &Gpu,
        library: &Library,
        first_pinned_mips: impl Iterator<Item = u32>,
        pages: &[u32],
        ranking: Ranking,
        program: Option<&Program<1>>,
    ) -> Self {
        let catalog = &library.catalog;
        let (mut state, mut feedback_map) = (vec![0; RECORDS_OFFSET], 0);
        for (number, (layout, first_pinned)) in catalog.layouts.iter().zip(first_pinned_mips).enumerate() {
            let [shift_x, shift_y] = layout.format.encoding.tile_size().map(u32::ilog2);
            let [wrap_x, wrap_y] = library.description(number).wrap.map(|wrap| wrap as u32);
            let (nearest, last_mip) = (u32::from(library.description(number).nearest), layout.mip_count() - 1);
            let bits = shift_x
                | shift_y << 4
                | wrap_x << 8
                | wrap_y << 12
                | nearest << 16
                | last_mip << 17
                | first_pinned << 22;
            let first_tile = std::array::from_fn(|mip| catalog.id(number, layout.first_tile(last_mip.min(mip as u32))));
            state.extend(bytes_of(&Record { size: layout.size, bits, first_tile, feedback_map }));
            feedback_map += u32::from(first_pinned > 0);
        }
        state.resize(state.len().max(LEAST_STATE_BYTES), 0);
        let state = gpu.buffer_with("virtual texture state", BufferUsages::STORAGE | BufferUsages::COPY_DST, &state);
        let pages = gpu.buffer_with("page table", BufferUsages::STORAGE, cast_slice(pages));

        let publisher = program.map(|(layout, [pipeline])| Publisher {
            pipeline: pipeline.clone(),
            layout: layout.clone(),
            changes: FrameList::new(CHANGES),
        });
        let weights = match ranking {
            Ranking::Balanced => [0.5, 0.3, 0.2],
            Ranking::Travel => [0.7, 0.2, 0.1],
            Ranking::Inspection => [0.2, 0.6, 0.2],
        };
        Self { state, pages, frame: Frame { weights, ..Zeroable::zeroed() }, changes: BTreeMap::new(), publisher }
    }

    pub fn set_page(&mut self, tile: TileId, word: u32) {
        self.changes.insert(tile, word);
    }

    pub fn set_images(&mut self, gpu: &Gpu, views: &[Option<wgpu::TextureView>]) {
        self.frame.image_count = views.iter().rposition(Option::is_some).map_or(0, |last| last as u32 + 1);
        let scale =
            |view: &wgpu::TextureView| [view.texture().width(), view.texture().height()].map(|side| 1.0 / side as f32);
        let scales: Vec<_> =
            views.iter().take(MAX_IMAGES as usize).map(|view| view.as_ref().map_or([0.0; 2], scale)).collect();
        gpu.upload(&self.state, size_of::<Frame>() as u64, cast_slice(&scales));
    }

    /// Makes the changes so far, and the frame's own values, what the passes after this in `encoder` see.
    pub fn publish(&mut self, gpu: &Gpu, encoder: &mut wgpu::CommandEncoder, phase: Phase, mip_bias: u32) {
        self.frame = Frame { phase: phase.pixel, pixel_mask: phase.period - 1, mip_bias, ..self.frame };
        gpu.upload(&self.state, 0, bytes_of(&self.frame));
        let Some(publisher) = self.publisher.as_mut().filter(|_| !self.changes.is_empty()) else { return };
        let count = self.changes.len() as u32;
        let changes = std::mem::take(&mut self.changes).into_iter().map(<[u32; 2]>::from);
        let changes: Vec<_> = std::iter::once([count, 0]).chain(changes).collect();
        let buffers = [&publisher.changes.write(gpu, cast_slice(&changes)), &self.pages];
        let group = bind_group(&gpu.device, CHANGES, &publisher.layout, buffers.map(wgpu::Buffer::as_entire_binding));
        dispatch(encoder, "publish tiles", &group, &[(&publisher.pipeline, count)]);
    }
}
