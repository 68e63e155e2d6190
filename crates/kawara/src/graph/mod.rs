//! A frame as a list of steps.
//!
//! Passes add steps that name a shader, and each shader variable is bound to the resource of the same name.
//! Nothing runs until [`Graph::encode`], so that all of a frame's new shaders compile at once, on all cores.

mod bind;
mod encode;
mod kernel;
mod kernels;
mod resources;
mod shaders;
mod submit;

use std::collections::HashMap;
use std::fmt::{Display, Write};

use kawara_gpu::{FrameList, Gpu, Timer};
use kawara_stream::Streamer;

pub use encode::Shared;
pub use kernel::{DRAW_COLOR_FORMAT, DRAW_DEPTH_FORMAT};
use kernel::{KernelKey, Program, STREAM_GROUP};
use kernels::Kernels;
pub use resources::{Resource, Resources, texture_descriptor};

/// Room for a frame's uniforms; each takes at least 256 bytes.
const UNIFORM_BYTES: u64 = 1 << 18;
/// A shader zeroes up to this many bytes. The clear command is quicker for more, but it ends a compute pass.
const MOST_BYTES_CLEARED_BY_SHADER: u64 = 1 << 16;

pub struct Graph {
    pub gpu: Gpu,
    pub resources: Resources,
    pub timer: Timer,
    kernels: Kernels,
    /// What the kernels that stream textures were compiled for.
    stream_layout: Option<wgpu::BindGroupLayout>,
    uniform_buffer: wgpu::Buffer,
    uniform_alignment: usize,
    uniforms: Vec<u8>,
    lists: HashMap<&'static str, FrameList>,
    steps: Vec<Step>,
    /// So many of the first steps can't be [dropped](Self::drop_steps).
    kept_steps: usize,
    /// Recorded, and not yet submitted.
    parts: Vec<wgpu::CommandEncoder>,
    frame: u64,
}

enum Step {
    Pass(&'static str),
    Clear(wgpu::Buffer, u64),
    Run { key: KernelKey, bindings: Vec<(&'static str, Resource)>, work: Work },
}

enum Work {
    Threads([u32; 3]),
    Items(u32),
    Indirect(wgpu::Buffer, u64),
    Draw(Draw),
}

/// An indirect draw into ids and depth.
pub struct Draw {
    pub ids: wgpu::TextureView,
    pub depth: wgpu::TextureView,
    /// The part of them to draw to, from the top left.
    pub size: [u32; 2],
    pub clear: bool,
    pub arguments: wgpu::Buffer,
    pub offset: u64,
}

impl Graph {
    pub fn new(gpu: &Gpu) -> Self {
        let mut kernels = Kernels::default();
        kernels.generate("generated/adapter", &format!("const IS_SOFTWARE = {};", gpu.is_software()));
        Self {
            gpu: gpu.clone(),
            resources: Resources::new(&gpu.device),
            timer: Timer::new(&gpu.device, &gpu.queue),
            kernels,
            stream_layout: None,
            uniform_buffer: gpu.device.create_buffer(&wgpu::BufferDescriptor {
                label: Some("uniforms"),
                size: UNIFORM_BYTES,
                usage: wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST,
                mapped_at_creation: false,
            }),
            uniform_alignment: gpu.device.limits().min_uniform_buffer_offset_alignment as usize,
            uniforms: Vec::new(),
            lists: HashMap::new(),
            steps: Vec::new(),
            kept_steps: 0,
            parts: Vec::new(),
            frame: 0,
        }
    }

    /// Sets the text of a file that shaders import from `generated/`. A change recompiles those that do.
    pub fn generate(&mut self, name: &'static str, text: &str) {
        self.kernels.generate(name, text);
    }

    /// Sets `generated/stream`. The layout of the streamer's bind group may differ even where that text doesn't.
    pub fn follow_streamer(&mut self, streamer: &Streamer) {
        const NAME: &str = "generated/stream";
        self.generate(NAME, &streamer.shader_source(STREAM_GROUP));
        let layout = streamer.bind_group_layout();
        if self.stream_layout.replace(layout.clone()).as_ref() != Some(layout) {
            self.kernels.forget(NAME);
        }
    }

    /// Starts the pass under whose name the following steps are timed and marked.
    pub fn pass(&mut self, name: &'static str) {
        self.steps.push(Step::Pass(name));
    }

    /// Takes back the steps so far, whose results are still there from the last frame. Their resources stay declared.
    pub fn drop_steps(&mut self) {
        self.steps.truncate(self.kept_steps);
    }

    /// Has the steps so far run even if the rest of the frame's are dropped.
    pub fn keep_steps(&mut self) {
        self.kept_steps = self.steps.len();
    }

    /// Declares a uniform for the whole frame.
    pub fn uniform(&mut self, name: &'static str, value: &impl bytemuck::NoUninit) {
        let range = self.push_uniform(value);
        self.resources.set(name, range);
    }

    /// A list that `write` fills for this frame's steps to [bind](Run::bind). A frame has at most one of each name.
    pub fn list(&mut self, name: &'static str, bytes: usize, write: impl FnOnce(wgpu::WriteOnly<[u8]>)) -> Resource {
        let list = self.lists.entry(name).or_insert_with(|| FrameList::new(name));
        Resource::BufferStart(list.write_with(&self.gpu, bytes as u64, write), bytes as u64)
    }

    /// Zeroes a buffer.
    pub fn clear(&mut self, buffer: &wgpu::Buffer) {
        self.clear_start(buffer, buffer.size());
    }

    /// Zeroes a buffer's first bytes.
    pub fn clear_start(&mut self, buffer: &wgpu::Buffer, bytes: u64) {
        if bytes > MOST_BYTES_CLEARED_BY_SHADER {
            return self.steps.push(Step::Clear(buffer.clone(), bytes));
        }
        let words = Resource::BufferStart(buffer.clone(), bytes);
        self.compute("graph/clear", "clear").bind("words_out", words).items((bytes / 4) as u32);
    }

    /// Begins a step that runs a compute entry point.
    pub fn compute(&mut self, file: &'static str, entry: &'static str) -> Run<'_> {
        self.run(file, Program::Compute(entry))
    }

    /// Begins a step that calls the file's `ray_main` for each of a number of [items](Run::items).
    pub fn rays(&mut self, file: &'static str) -> Run<'_> {
        self.run(file, Program::Rays)
    }

    /// Begins a step that [draws](Run::draw) with the file's `vertex` and `fragment`.
    pub fn raster(&mut self, file: &'static str) -> Run<'_> {
        self.run(file, Program::Draw)
    }

    fn run(&mut self, file: &'static str, program: Program) -> Run<'_> {
        Run { graph: self, key: KernelKey { file, program, constants: String::new() }, bindings: Vec::new() }
    }

    /// Gives a uniform that any number of this frame's steps can [bind](Run::bind).
    pub fn push_uniform(&mut self, value: &impl bytemuck::NoUninit) -> Resource {
        let offset = self.uniforms.len();
        self.uniforms.extend(bytemuck::bytes_of(value));
        self.uniforms.resize(self.uniforms.len().next_multiple_of(self.uniform_alignment), 0);
        Resource::Uniform { offset: offset as u64, size: (self.uniforms.len() - offset) as u64 }
    }
}

/// A step that still needs its amount of work.
#[must_use]
pub struct Run<'a> {
    graph: &'a mut Graph,
    key: KernelKey,
    bindings: Vec<(&'static str, Resource)>,
}

impl Run<'_> {
    /// Declares a WGSL constant. Each set of values is a pipeline of its own.
    pub fn constant(mut self, name: &str, value: impl Display) -> Self {
        _ = writeln!(self.key.constants, "const {name} = {value};");
        self
    }

    /// Binds a variable for this step alone.
    pub fn bind(mut self, name: &'static str, resource: impl Into<Resource>) -> Self {
        self.bindings.push((name, resource.into()));
        self
    }

    /// Binds a uniform for this step alone.
    pub fn uniform(self, name: &'static str, value: &impl bytemuck::NoUninit) -> Self {
        let range = self.graph.push_uniform(value);
        self.bind(name, range)
    }

    /// Runs at least one thread for each pixel.
    pub fn pixels(self, [width, height]: [u32; 2]) {
        self.threads([width, height, 1]);
    }

    /// Runs at least this many threads along each axis.
    pub fn threads(self, threads: [u32; 3]) {
        self.finish(Work::Threads(threads));
    }

    /// Runs at least one thread for each item of a list of any length; see `item_index` in `common/items.wgsl`.
    pub fn items(self, count: u32) {
        self.finish(Work::Items(count));
    }

    /// Runs as many workgroups as the buffer says at `offset`.
    pub fn indirect(self, arguments: &wgpu::Buffer, offset: u64) {
        self.finish(Work::Indirect(arguments.clone(), offset));
    }

    pub fn draw(self, draw: Draw) {
        self.finish(Work::Draw(draw));
    }

    fn finish(self, work: Work) {
        self.graph.steps.push(Step::Run { key: self.key, bindings: self.bindings, work });
    }
}
