//! `kawara view`.
//!
//! The window's thread only ever decides what is to be seen, a [`Shot`](shot::Shot), and draws the interface over the
//! newest picture. Files are read by the threads of [`loading`], and shots are drawn by the thread of [`studio`].

mod interface;
mod loading;
mod navigation;
mod pacing;
mod painter;
mod screen;
mod settings_file;
mod shot;
mod studio;
mod viewer;

use std::sync::Arc;
use std::thread::ScopedJoinHandle;
use std::time::Instant;

use kawara::{Gpu, Settings};
use winit::application::ApplicationHandler;
use winit::dpi::{LogicalSize, PhysicalSize, Size};
use winit::event::{StartCause, WindowEvent};
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::window::{Fullscreen, Window, WindowId};

use crate::arguments::{View, WindowDevice};
use crate::failure::Failure;
use interface::{Interface, Request};
use loading::Files;
use screen::Screen;
use viewer::Viewer;

const DEFAULT_SIZE: LogicalSize<u32> = LogicalSize::new(1280, 720);

/// Tells the window's thread that another has news for it.
type Waker = Arc<dyn Fn() + Send + Sync>;

pub fn run(arguments: &View) -> Result<(), Failure> {
    let settings = arguments.shared.resolve_settings()?;
    let events = EventLoop::new().map_err(Failure::NoDisplay)?;
    let proxy = events.create_proxy();
    let waker: Waker = Arc::new(move || _ = proxy.send_event(()));
    // The driver, the files and the window all start side by side.
    std::thread::scope(|threads| {
        let gpu = threads.spawn(|| arguments.shared.open_gpu(&settings));
        let start =
            Start { arguments, settings: &settings, files: Files::open(arguments, &settings, &waker), gpu, waker };
        let mut application = Application { start: Some(start), open: None, failure: None };
        events.run_app(&mut application).map_err(Failure::window)?;
        application.failure.map_or(Ok(()), Err)
    })
}

struct Application<'a> {
    start: Option<Start<'a>>,
    open: Option<OpenWindow>,
    failure: Option<Failure>,
}

/// What is under way before there is a window.
struct Start<'a> {
    arguments: &'a View,
    settings: &'a Settings,
    files: Files,
    gpu: ScopedJoinHandle<'a, Result<Gpu, Failure>>,
    waker: Waker,
}

struct OpenWindow {
    window: Arc<Window>,
    screen: Screen,
    shares_device: bool,
    input: egui_winit::State,
    viewer: Viewer,
    interface: Interface,
    is_occluded: bool,
}

impl Start<'_> {
    fn open_window(self, events: &ActiveEventLoop) -> Result<OpenWindow, Failure> {
        let size = self.arguments.size.map_or(Size::from(DEFAULT_SIZE), |size| PhysicalSize::<u32>::from(size).into());
        let attributes = Window::default_attributes().with_title("Kawara").with_inner_size(size);
        let window = Arc::new(events.create_window(attributes).map_err(Failure::window)?);

        let gpu = crate::joined(self.gpu.join())?;
        let shared = match self.arguments.window_device {
            WindowDevice::Shared => Some(Screen::new(&gpu, &window)?),
            // Behind frames that take seconds, the interface would take as long.
            WindowDevice::Auto if !gpu.is_software() => Screen::new(&gpu, &window).ok(),
            WindowDevice::Auto | WindowDevice::Separate => None,
        };
        let shares_device = shared.is_some();
        let screen = shared.map_or_else(|| separate_screen(&window), Ok)?;

        let interface = Interface::new(self.arguments.shared.settings.config.as_deref());
        let (context, scale) = (interface::context(), Some(window.scale_factor() as f32));
        let input = egui_winit::State::new(context, egui::ViewportId::ROOT, &window, scale, None, None);
        let viewer = Viewer::new(self.arguments, self.settings.clone(), self.files, gpu, shares_device, self.waker);
        Ok(OpenWindow { window, screen, shares_device, input, viewer, interface, is_occluded: false })
    }
}

impl Application<'_> {
    fn fail(&mut self, events: &ActiveEventLoop, failure: Failure) {
        self.failure.get_or_insert(failure);
        events.exit();
    }

    fn request_redraw(&self) {
        self.open.iter().for_each(|open| open.window.request_redraw());
    }
}

/// A device of the window's own, on the first adapter that can draw to it.
fn separate_screen(window: &Arc<Window>) -> Result<Screen, Failure> {
    let open = |index: usize| {
        let gpu = Gpu::open(&kawara::GpuOptions { adapter: Some(index.to_string()), ..Default::default() })?;
        Screen::new(&gpu, window)
    };
    open(0).or_else(|failure| {
        (1..kawara::gpu::describe_adapters().adapters.len()).find_map(|index| open(index).ok()).ok_or(failure)
    })
}

impl ApplicationHandler for Application<'_> {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        if let Some(start) = self.start.take() {
            match start.open_window(events) {
                Ok(open) => self.open = Some(open),
                Err(failure) => self.fail(events, failure),
            }
            self.request_redraw();
        }
    }

    fn new_events(&mut self, events: &ActiveEventLoop, cause: StartCause) {
        if matches!(cause, StartCause::ResumeTimeReached { .. }) {
            events.set_control_flow(ControlFlow::Wait);
            self.request_redraw();
        }
    }

    fn user_event(&mut self, _: &ActiveEventLoop, (): ()) {
        self.request_redraw();
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Some(open) = &mut self.open else { return };
        match &event {
            WindowEvent::CloseRequested | WindowEvent::Destroyed => return events.exit(),
            WindowEvent::RedrawRequested => {
                return open.redraw(events).unwrap_or_else(|failure| self.fail(events, failure));
            }
            WindowEvent::Occluded(is_occluded) => open.is_occluded = *is_occluded,
            WindowEvent::DroppedFile(path) => open.viewer.open(path.clone()),
            _ => {}
        }
        if open.input.on_window_event(&open.window, &event).repaint {
            open.window.request_redraw();
        }
    }

    /// A surface must go before the connection to the display does.
    fn exiting(&mut self, _: &ActiveEventLoop) {
        // Waiting for a slow adapter's frame could take minutes.
        if self.failure.is_none() && self.open.as_ref().is_some_and(|open| open.viewer.is_drawing()) {
            crate::files::exit_now();
        }
        self.open = None;
    }
}

impl OpenWindow {
    fn redraw(&mut self, events: &ActiveEventLoop) -> Result<(), Failure> {
        let size: [u32; 2] = self.window.inner_size().into();
        if size.contains(&0) || self.is_occluded || self.window.is_minimized() == Some(true) {
            return Ok(());
        }
        let title = self.viewer.title();
        self.viewer.receive()?;
        if self.viewer.title() != title {
            self.window.set_title(&self.viewer.title());
        }
        // The studio wakes this thread when it is done with the device.
        if self.shares_device && self.viewer.needs_device_alone(self.screen.needs_configuring(size)) {
            return Ok(());
        }
        for (index, image) in self.viewer.take_images().into_iter().enumerate() {
            self.screen.painter.set_image(interface::picture_id(index), image);
        }

        let context = self.input.egui_ctx().clone();
        let output =
            context.run_ui(self.input.take_egui_input(&self.window), |ui| self.interface.show(ui, &mut self.viewer));
        self.input.handle_platform_output(&self.window, output.platform_output);
        let meshes = context.tessellate(output.shapes, output.pixels_per_point);
        if !self.screen.draw(size, meshes, output.textures_delta, output.pixels_per_point)? {
            self.window.request_redraw();
        }
        let announced = self.viewer.work();
        self.viewer.request_frame();
        if self.viewer.work() != announced {
            self.window.request_redraw();
        }

        for viewport in output.viewport_output.values() {
            let due = Instant::now().checked_add(viewport.repaint_delay);
            events.set_control_flow(due.map_or(ControlFlow::Wait, ControlFlow::WaitUntil));
        }
        match self.interface.request.take() {
            Some(Request::Quit) => events.exit(),
            Some(Request::ToggleFullscreen) => {
                self.window.set_fullscreen(self.window.fullscreen().is_none().then_some(Fullscreen::Borderless(None)));
            }
            None => {}
        }
        Ok(())
    }
}
