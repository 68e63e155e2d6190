//! The frame.

use kawara_scene::Camera;
use kawara_stream::FrameHints;

use super::{Frame, Renderer};
use crate::graph::Shared;
use crate::plan::Plan;
use crate::rays::RayScene;
use crate::settings::Show;
use crate::statistics::COUNTER_BYTES;
use crate::view::View;
use crate::{Error, display, lighting, material, rays, visibility};

/// How far automatic exposure moves towards its reading in each frame: most of the way in a second at 60 fps.
const EXPOSURE_ADAPTATION: f32 = 0.04;

impl Renderer {
    /// Every pass, in order. Each reads what earlier ones declared, by name.
    fn add_passes(&mut self, view: &View, plan: &Plan, adaptation: f32) -> Frame {
        let (graph, world, settings) = (&mut self.graph, &self.world, &self.settings);

        visibility::draw(graph, view, world, plan);
        let radiance = material::resolve(graph, view);
        let color = if let Some(rules) = &plan.reference {
            rays::trace_reference(graph, view, plan, rules, self.still_frames)
        } else {
            lighting::shade(graph, view, world, plan);
            rays::trace_effects(graph, view, plan, &self.denoiser);
            lighting::compose(graph, view, world, plan);
            radiance
        };

        display::expose(graph, view, settings, &color, adaptation);
        let (color, picture) = match settings.show {
            Show::Color => (color.clone(), display::tone_map(graph, view, settings.tonemap, &color)),
            show => display::inspect(graph, view, show),
        };
        Frame { picture, color, size: view.output_size }
    }

    /// Brings the scene on the GPU up to date, and submits one frame. `is_still` is for offline pictures, which
    /// wait for nothing to adapt.
    pub(super) fn submit_frame(
        &mut self,
        camera: &Camera,
        size: [u32; 2],
        mut plan: Plan,
        is_still: bool,
    ) -> Result<&Frame, Error> {
        let (view, previous) = self.next_view(camera, size)?;
        plan.starts_afresh = view.frame == 0;
        self.world.follow(&self.scene, camera.position, plan.starts_afresh);
        let has_changed = plan.starts_afresh || self.world.changes.any() || view.camera != previous.camera;
        self.still_frames = if has_changed { 0 } else { self.still_frames + 1 };
        if has_changed {
            self.streamer.unsettle();
        }
        self.denoiser.begin_frame(&view, &previous, &self.world.changes);

        let gpu = self.graph.gpu.clone();
        gpu.poll()?;
        let mut encoder = gpu.device.create_command_encoder(&wgpu::CommandEncoderDescriptor { label: Some("frame") });
        self.graph.timer.begin(&mut encoder, "texture_uploads");
        let moving_fast = view.moves_fast(&previous, self.world.placement.radius);
        self.streamer.begin_frame(&mut encoder, FrameHints { every_pixel: is_still, moving_fast })?;
        self.graph.timer.end(&mut encoder);

        self.graph.uniform("view", &view.uniform(&previous, &self.world.placement));
        self.world.declare(&mut self.graph)?;
        if plan.traces_rays() {
            self.ray_scene.get_or_insert_with(|| RayScene::new(&gpu));
        }
        if let Some(ray_scene) = &mut self.ray_scene {
            ray_scene.update(&mut self.graph, &mut encoder, &self.scene, &self.world, &plan)?;
        }
        self.graph.resources.buffer("counters", COUNTER_BYTES);
        let frame =
            self.add_passes(&view, &plan, if is_still || plan.starts_afresh { 1.0 } else { EXPOSURE_ADAPTATION });

        let shared = Shared {
            stream_layout: self.streamer.bind_group_layout(),
            stream_group: self.streamer.bind_group(),
            structure: self.ray_scene.as_ref().map(RayScene::structure),
        };
        self.graph.encode(&mut encoder, &shared)?;
        self.graph.timer.begin(&mut encoder, "texture_feedback");
        self.streamer.end_frame(&mut encoder);
        self.graph.timer.end(&mut encoder);
        self.graph.timer.finish_frame(&mut encoder);
        gpu.queue.submit([encoder.finish()]);

        self.world.end_frame();
        self.last_view = Some(view);
        gpu.check()?;
        Ok(self.frame.insert(frame))
    }

    /// This frame's view, and the one that its history was made with.
    fn next_view(&self, camera: &Camera, size: [u32; 2]) -> Result<(View, View), Error> {
        let previous = self.last_view.as_ref().filter(|previous| previous.output_size == size);
        let view = View {
            camera: camera.clone(),
            size,
            capacity: size,
            output_size: size,
            jitter: glam::Vec2::ZERO,
            frame: previous.map_or(0, |previous| previous.frame.wrapping_add(1)),
            texture_scale: 1.0,
            transparent_background: self.settings.transparent,
        };
        view.validate(&self.graph.gpu)?;
        Ok((view.clone(), previous.cloned().unwrap_or(view)))
    }
}
