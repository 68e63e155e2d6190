//! The streamer alone: how fast tiles arrive, and what sampling and feedback cost.
//!
//!     cargo bench -p kawara-stream -- [TEXTURE_SIDE] [PICTURE_HEIGHT]

use kawara_gpu::{Gpu, GpuOptions, MemoryOverrides, Timer};
use kawara_stream::{FrameHints, Options, Source, Store, Streamer, TextureDescription, Usage, Wrap};
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

const TEXTURES: u32 = 8;

/// The kinds of view in `streaming.wgsl`.
const SWEEP: u32 = 0;
const FLOOR_WITHOUT_FEEDBACK: u32 = 1;
const FLOOR: u32 = 2;

fn texture(seed: u32, side: u32) -> TextureDescription {
    let fill = move |origin: [u32; 2], size: [u32; 2], texels: &mut [[u8; 4]]| {
        for (index, texel) in (0..).zip(texels) {
            let (x, y) = (origin[0] + index % size[0], origin[1] + index / size[0]);
            let grain = ((x ^ y << 15 ^ seed).wrapping_mul(0x9e37_79b9) >> 27) as u8;
            *texel = [grain + (x >> 7 & 127) as u8, grain + (y >> 7 & 127) as u8, grain + 24 * seed as u8, 255];
        }
    };
    TextureDescription {
        name: format!("noise {seed}"),
        source: Source::Generated { key: format!("noise {seed}"), size: [side; 2], fill: Arc::new(fill) },
        usage: Usage::Color { alpha_cutoff: None },
        wrap: [Wrap::Repeat; 2],
        nearest: false,
    }
}

struct Bench {
    gpu: Gpu,
    streamer: Streamer,
    timer: Timer,
    pipeline: wgpu::ComputePipeline,
    view: wgpu::Buffer,
    group: wgpu::BindGroup,
}

impl Bench {
    fn new(gpu: &Gpu, options: &Options, textures: &[TextureDescription], pixels: u32) -> Outcome<Self> {
        let (streamer, device) = (Streamer::new(gpu, options, textures, &|_| {})?, &gpu.device);
        let buffers = [16, 4 * pixels as usize].map(|bytes| {
            gpu.buffer_with("bench", wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_DST, &vec![0; bytes])
        });
        let entries = &[0, 1].map(|binding| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty: wgpu::BufferBindingType::Storage { read_only: binding == 0 },
                has_dynamic_offset: false,
                min_binding_size: None,
            },
            count: None,
        });
        let layout = &device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries });
        let entries = &[0, 1]
            .map(|binding| wgpu::BindGroupEntry { binding, resource: buffers[binding as usize].as_entire_binding() });
        let group = device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries });
        let bind_group_layouts = &[Some(streamer.bind_group_layout()), Some(layout)];
        let module = wgpu::naga::front::wgsl::parse_str(&(streamer.shader_source(0) + include_str!("streaming.wgsl")))?;
        let pipeline =
            device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: None,
                layout: Some(&device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                    bind_group_layouts,
                    ..Default::default()
                })),
                module: &gpu.shader("bench", module),
                entry_point: None,
                compilation_options: Default::default(),
                cache: None,
            });
        let [view, _] = buffers;
        Ok(Self { gpu: gpu.clone(), streamer, timer: Timer::new(device, &gpu.queue), pipeline, view, group })
    }

    /// Renders a frame and waits for it. It returns the milliseconds of the streamer's calls, of sampling and of ranking.
    fn frame(&mut self, texture: u32, kind: u32, size: [u32; 2]) -> Outcome<[f64; 3]> {
        self.gpu.upload(&self.view, 0, bytemuck::bytes_of(&[texture, kind, size[0], size[1]]));
        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        let start = Instant::now();
        self.streamer.begin_frame(&mut encoder, FrameHints { every_pixel: kind == SWEEP, moving_fast: false })?;
        let mut calls = start.elapsed();
        self.timer.begin(&mut encoder, "sample");
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, self.streamer.bind_group(), &[]);
        pass.set_bind_group(1, &self.group, &[]);
        pass.dispatch_workgroups(size[0] / 8, size[1] / 8, 1);
        drop(pass);
        self.timer.end(&mut encoder);
        self.timer.begin(&mut encoder, "rank");
        let start = Instant::now();
        self.streamer.end_frame(&mut encoder);
        calls += start.elapsed();
        self.timer.end(&mut encoder);
        self.timer.finish_frame(&mut encoder);
        self.gpu.queue.submit([encoder.finish()]);
        self.gpu.wait()?;
        let [sample, rank] =
            [0, 1].map(|pass| self.timer.latest().get(pass).map_or(f64::NAN, |pass| pass.milliseconds));
        Ok([1e3 * calls.as_secs_f64(), sample, rank])
    }

    /// The medians of [`Self::frame`] over a still view.
    fn medians(&mut self, kind: u32, size: [u32; 2]) -> Outcome<[f64; 3]> {
        let mut frames = (0..49).map(|_| self.frame(0, kind, size)).collect::<Outcome<Vec<_>>>()?;
        Ok([0, 1, 2].map(|column| frames.select_nth_unstable_by(24, |a, b| a[column].total_cmp(&b[column])).1[column]))
    }

    /// Tiles a second, from feedback to page table, while each of `textures` in turn is wanted whole.
    fn tile_rate(&mut self, side: u32, textures: Range<u32>) -> Outcome<f64> {
        let (start, before) = (Instant::now(), self.streamer.statistics().tiles_loaded);
        for texture in textures {
            self.streamer.unsettle();
            while !self.streamer.is_settled() {
                self.frame(texture, SWEEP, [(side / 256).max(8); 2])?;
            }
        }
        Ok((self.streamer.statistics().tiles_loaded - before) as f64 / start.elapsed().as_secs_f64())
    }
}

/// Three tours of the same textures with and without the second cache, in turn so that other load hits both alike.
fn compare_second_caches(gpu: &Gpu, options: &Options, textures: &[TextureDescription], side: u32) -> Outcome<()> {
    const RUNS: usize = 15;
    let mut caches = [("off", 0), ("on", 2048)].map(|cache| (cache, vec![]));
    for _ in 0..RUNS {
        for ((_, mib), rates) in &mut caches {
            let options = Options { system_cache_mib: *mib, ..options.clone() };
            let mut bench = Bench::new(gpu, &options, textures, (side / 256).max(8).pow(2))?;
            bench.tile_rate(side, 0..2)?;
            rates.push([bench.tile_rate(side, 2..5)?, bench.tile_rate(side, 2..5)?, bench.tile_rate(side, 2..5)?]);
        }
    }
    for ((name, _), mut rates) in caches {
        let [first, second, third] =
            [0, 1, 2].map(|tour| rates.select_nth_unstable_by(RUNS / 2, |a, b| a[tour].total_cmp(&b[tour])).1[tour]);
        println!("second cache {name}: {first:.0} tiles a second on the first tour, then {second:.0} and {third:.0}");
    }
    Ok(())
}

fn main() -> Outcome<()> {
    let mut numbers = std::env::args().filter_map(|argument| argument.parse::<u32>().ok());
    let (side, height) = (numbers.next().unwrap_or(16384), numbers.next().unwrap_or(2160));
    let size = [height * 16 / 9, height];
    let memory = MemoryOverrides { system_tile_cache: Some(true), ..Default::default() };
    let (gpu, cache) = (Gpu::open(&GpuOptions { memory, ..Default::default() })?, tempfile::TempDir::new()?);
    let textures: Vec<_> = (0..TEXTURES).map(|seed| texture(seed, side)).collect();
    // Room for one texture and a half.
    let budget_mib = Some(((2 * side * side) >> 20).max(4));
    let options = Options {
        cache_dir: Some(cache.path().into()),
        budget_mib,
        system_cache_mib: 0,
        uploads_per_frame: 1024,
        ..Default::default()
    };

    let start = Instant::now();
    let baked = kawara_stream::bake(&textures, &options, &|_| {})?;
    println!("{}\nbaked {} MB in {:.1?}", gpu.description().name, baked.bytes / 1_000_000, start.elapsed());
    for store in [Store::Atlas, Store::Reserved, Store::Resident] {
        let mut bench = match Bench::new(&gpu, &Options { store, ..options.clone() }, &textures, size[0] * size[1]) {
            Ok(bench) => bench,
            Err(error) => {
                println!("{store:?}: {error}");
                continue;
            }
        };
        // An idle GPU takes a while to raise its clock.
        let start = Instant::now();
        while !bench.streamer.is_settled() || start.elapsed().as_millis() < 1000 {
            bench.frame(0, FLOOR, size)?;
        }
        let [calls, sample, rank] = bench.medians(FLOOR, size)?;
        let needed = bench.streamer.statistics().needed_bytes >> 20;
        let marking = sample - bench.medians(FLOOR_WITHOUT_FEEDBACK, size)?[1];
        println!("{store:?}: a floor at {size:?} needs {needed} MiB and samples in {sample:.3} ms");
        if store != Store::Resident {
            println!("  feedback: marking {marking:.3} ms, ranking {rank:.3} ms, render thread {calls:.3} ms");
            let growing = bench.tile_rate(side, 1..2)?;
            bench.tile_rate(side, 2..3)?;
            let full = bench.tile_rate(side, 3..TEXTURES)?;
            println!("  tiles a second: {growing:.0} while memory is being allocated, {full:.0} into a full pool");
        }
    }
    compare_second_caches(&gpu, &options, &textures, side)
}
