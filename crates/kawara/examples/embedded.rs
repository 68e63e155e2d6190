//! A scene built in code, with moving lights, in a host program's window and on its device. A click removes a block.
//!
//! `cargo run --release --example embedded -- [FRAMES]`; with a number, it stops after that many frames.

use std::f64::consts::TAU;
use std::sync::Arc;

use kawara::glam::{DAffine3, DVec3, Vec3, Vec4};
use kawara::scene::{Environment, Instance, Light, LightKind, Material, Mesh};
use kawara::{Camera, Gpu, Renderer, Scene, Settings, wgpu};
use winit::application::ApplicationHandler;
use winit::event::{ElementState, WindowEvent};
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::window::{Window, WindowId};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const COLORS: [Vec3; 3] = [Vec3::new(1.0, 0.3, 0.1), Vec3::new(0.2, 1.0, 0.4), Vec3::new(0.2, 0.4, 1.0)];

/// A cube from -1 to 1. With no normals, it is shaded flat.
fn cube() -> Mesh {
    let corner = |index: u32| Vec3::from([1, 2, 4].map(|bit| if index & bit == 0 { -1.0 } else { 1.0 }));
    let faces = [[0, 4, 6, 2], [1, 3, 7, 5], [0, 1, 5, 4], [2, 6, 7, 3], [0, 2, 3, 1], [4, 5, 7, 6]];
    let indices = faces.into_iter().flat_map(|[a, b, c, d]| [a, b, c, a, c, d]).collect();
    Mesh { positions: (0..8).map(corner).collect(), indices, ..Default::default() }
}

fn lamp(index: usize, frame: u64) -> Light {
    let angle = 0.008 * frame as f64 + TAU * index as f64 / COLORS.len() as f64;
    let position = DVec3::new(3.0 * angle.cos(), 1.8, 3.0 * angle.sin());
    Light { kind: LightKind::Point { position, range: None }, intensity: 40.0 * COLORS[index] }
}

/// Adds a floor with blocks on it, and gives the lights over them.
fn build(renderer: &mut Renderer) -> Result<Vec<usize>> {
    let mesh = renderer.add_mesh(cube())?;
    let plaster = Material { base_color: Vec4::new(0.7, 0.7, 0.7, 1.0), metallic: 0.0, ..Default::default() };
    let material = renderer.add_material(plaster)?;
    let blocks = (0..16)
        .map(|index| ([1.2 * f64::from(index % 4) - 1.8, 0.5, 1.2 * f64::from(index / 4) - 1.8], [0.2, 0.5, 0.2]));
    for (center, half_size) in blocks.chain([([0.0, -0.1, 0.0], [6.0, 0.1, 6.0])]) {
        let transform = DAffine3::from_translation(center.into()) * DAffine3::from_scale(half_size.into());
        renderer.add_instance(Instance::new(mesh, material, transform))?;
    }
    renderer.set_environment(Some(Environment::uniform(Vec3::splat(0.05))))?;
    (0..COLORS.len()).map(|index| Ok(renderer.add_light(lamp(index, 0))?)).collect()
}

struct Host {
    window: Arc<Window>,
    surface: wgpu::Surface<'static>,
    gpu: Gpu,
    renderer: Renderer,
    lights: Vec<usize>,
    /// What the surface was last configured for.
    size: [u32; 2],
    cursor: [u32; 2],
    frames: u64,
}

impl Host {
    fn new(events: &ActiveEventLoop) -> Result<Self> {
        let attributes = Window::default_attributes().with_title("Kawara, embedded");
        let window =
            Arc::new(events.create_window(attributes.with_inner_size(winit::dpi::LogicalSize::new(640, 360)))?);
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        let surface = instance.create_surface(window.clone())?;
        let options = wgpu::RequestAdapterOptions { compatible_surface: Some(&surface), ..Default::default() };
        let adapter = pollster::block_on(instance.request_adapter(&options))?;
        // A host adds the features of its own passes to this.
        let (device, queue) = pollster::block_on(adapter.request_device(&Gpu::device_descriptor(&adapter)))?;
        let gpu = Gpu::from_host(adapter, device, queue);

        let mut renderer = Renderer::new(&gpu, Scene::default(), Settings::default())?;
        let lights = build(&mut renderer)?;
        Ok(Self { window, surface, gpu, renderer, lights, size: [0; 2], cursor: [0; 2], frames: 0 })
    }

    fn draw(&mut self) -> Result {
        let size @ [width, height] = self.window.inner_size().into();
        if width == 0 || height == 0 {
            return Ok(());
        }
        self.window.request_redraw();
        if std::mem::replace(&mut self.size, size) != size {
            let configuration = self.surface.get_default_config(&self.gpu.adapter, width, height);
            self.gpu.configure_surface(&self.surface, &configuration.ok_or("the adapter can't draw to the window")?);
        }
        use wgpu::CurrentSurfaceTexture::{Suboptimal, Success};
        let (Success(target) | Suboptimal(target)) = self.surface.get_current_texture() else {
            self.size = [0; 2];
            return Ok(());
        };

        for (index, &light) in self.lights.iter().enumerate() {
            self.renderer.set_light(light, lamp(index, self.frames))?;
        }
        self.renderer.render(&Camera::look_at(DVec3::new(4.0, 4.0, 6.0), DVec3::ZERO, Camera::DEFAULT_FOV), size)?;
        self.renderer.present(&target.texture.create_view(&Default::default()))?;
        self.gpu.queue.present(target);
        self.frames += 1;
        Ok(())
    }

    fn handle(&mut self, event: WindowEvent) -> Result {
        match event {
            WindowEvent::RedrawRequested => self.draw()?,
            WindowEvent::CursorMoved { position, .. } => self.cursor = position.into(),
            WindowEvent::MouseInput { state: ElementState::Pressed, .. } => {
                if let Ok(Some(hit)) = self.renderer.pick(self.cursor)
                    && self.renderer.scene().instances[hit.instance].is_visible()
                {
                    self.renderer.remove_instance(hit.instance)?;
                }
            }
            _ => (),
        }
        Ok(())
    }
}

struct Application {
    host: Option<Host>,
    most_frames: u64,
    outcome: Result,
}

impl ApplicationHandler for Application {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        self.outcome = Host::new(events).map(|host| self.host = Some(host)).inspect_err(|_| events.exit());
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Some(host) = self.host.as_mut().filter(|_| !events.exiting()) else { return };
        let is_closed = event == WindowEvent::CloseRequested;
        self.outcome = host.handle(event);
        if is_closed || self.outcome.is_err() || host.frames >= self.most_frames {
            events.exit();
        }
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        self.host = None;
    }
}

fn main() -> Result {
    let most_frames = std::env::args().nth(1).map_or(Ok(u64::MAX), |frames| frames.parse())?;
    let mut application = Application { host: None, most_frames, outcome: Ok(()) };
    EventLoop::new()?.run_app(&mut application)?;
    application.outcome
}
