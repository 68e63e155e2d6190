//! The frame.

use kawara_scene::Camera;
use kawara_stream::{FrameHints, Streamer};

use super::{Frame, Renderer, Samples};
use crate::anti_alias::{self, Memory, Timing};
use crate::graph::Shared;
use crate::plan::Plan;
use crate::rays::RayScene;
use crate::settings::{Mode, Show};
use crate::statistics::COUNTER_BYTES;
use crate::view::View;
use crate::{Error, display, lighting, material, rays, screen_occlusion, shadow_maps, transparency, visibility};

/// How far automatic exposure moves towards its reading in each frame: most of the way in a second at 60 fps.
const EXPOSURE_ADAPTATION: f32 = 0.04;

impl Renderer {
    /// Every pass, in order. Each reads what earlier ones declared, by name.
    fn add_passes(&mut self, view: &View, plan: &Plan, is_still: bool) -> Result<Frame, Error> {
        let memory = self.memory(view, plan, is_still);
        let adaptation = if is_still || plan.starts_afresh { 1.0 } else { EXPOSURE_ADAPTATION };
        let (graph, world, settings) = (&mut self.graph, &self.world, &self.settings);

        visibility::draw(graph, view, world, plan);
        let radiance = material::resolve(graph, view, settings.gbuffer);
        let shaded = if let Some(rules) = &plan.reference {
            // Here the G-buffer serves only the light meter and the host.
            transparency::draw(graph, view, world, plan, settings.show, self.still_frames);
            if self.still_frames > 0 {
                graph.drop_steps();
            }
            rays::trace_reference(graph, view, plan, rules, self.still_frames)
        } else {
            lighting::shade(graph, view, world, plan);
            rays::trace_effects(graph, view, plan, &self.denoiser);
            self.shadow_maps.draw(graph, view, &self.scene, world, plan, &self.streamer)?;
            shadow_maps::receive(graph, view, plan);
            screen_occlusion::estimate(graph, view, plan);
            lighting::compose(graph, view, world, plan);
            transparency::draw(graph, view, world, plan, settings.show, self.still_frames);
            radiance
        };

        let exposure = display::expose(graph, view, settings, &shaded, adaptation);
        let (color, picture) = match settings.show {
            Show::Color => {
                let color = anti_alias::resolve(graph, view, plan.aa, memory, &shaded);
                let picture = display::tone_map(graph, view, settings, &color);
                (color, picture)
            }
            show => display::inspect(graph, view, show),
        };
        Ok(Frame { picture, color, size: view.output_size, samples: self.samples(view, shaded, exposure) })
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
        let _span = tracing::debug_span!("frame").entered();
        let (view, previous) = self.next_view(camera, size, &plan, is_still)?;
        plan.starts_afresh = view.frame == 0;
        self.world.follow(&self.scene, camera.position, plan.starts_afresh);
        self.world.lights.group(&self.scene.lights, &self.world.placement, plan.light_culling, plan.starts_afresh);
        // Only temporal anti-aliasing can carry its mean over to another render scale.
        let is_rescaled = view.size != previous.size && !plan.aa.is_jittered();
        let has_changed =
            plan.starts_afresh || self.world.changes.any() || view.camera != previous.camera || is_rescaled;
        self.still_frames = if has_changed { 0 } else { self.still_frames + 1 };
        if has_changed {
            self.streamer.unsettle();
        }
        let light_change = self.world.share_of_light_changed(&self.scene);
        self.denoiser.begin_frame(&view, &previous, &self.world.changes, light_change, is_still);

        let gpu = self.graph.gpu.clone();
        gpu.poll()?;
        let mut encoder = self.graph.new_encoder();
        self.graph.timer.begin(&mut encoder, "texture_uploads");
        let moving_fast = view.moves_fast(&previous, self.world.placement.radius);
        let hints = FrameHints { every_pixel: is_still, moving_fast };
        tracing::debug_span!("tiles").in_scope(|| self.streamer.begin_frame(&mut encoder, hints))?;
        self.graph.timer.end(&mut encoder);

        self.graph.uniform("view", &view.uniform(&previous, &self.world.placement));
        self.graph.resources.buffer("counters", COUNTER_BYTES);
        let added = self.update_scene(&mut encoder, &plan);
        let added =
            added.and_then(|()| tracing::debug_span!("passes").in_scope(|| self.add_passes(&view, &plan, is_still)));
        if added.is_err() {
            self.graph.drop_steps();
        }
        // A frame that fails is submitted all the same, since `encoder` has the streamer's changes to its page table.
        let encoded = self.graph.encode(&mut encoder, &shared(&self.streamer, self.ray_scene.as_ref()));
        self.graph.timer.begin(&mut encoder, "texture_feedback");
        self.streamer.end_frame(&mut encoder);
        self.graph.timer.end(&mut encoder);
        self.graph.timer.finish_frame(&mut encoder);
        let submitted = self.graph.submit(encoder);
        // History goes with such a frame, which has not declared all its resources.
        let frame = encoded.and(submitted).and(added).inspect_err(|_| self.cut())?;

        self.world.end_frame();
        self.shown_view = Some(view.clone());
        self.last_view = Some(view);
        gpu.check()?;
        Ok(self.frame.insert(frame))
    }

    /// Uploads what changed, deforms what has a new pose, and has the acceleration structures follow both.
    fn update_scene(&mut self, encoder: &mut wgpu::CommandEncoder, plan: &Plan) -> Result<(), Error> {
        let _span = tracing::debug_span!("scene").entered();
        let (graph, scene) = (&mut self.graph, &self.scene);
        let declared = self.world.declare(graph).and_then(|()| self.deformer.deform(graph, scene, &self.world));
        // Uploads that were added before a failure count as done, so they go all the same.
        graph.keep_steps();
        declared?;
        self.world.lights.declare(graph, &scene.lights, &self.world.placement)?;
        if plan.traces_rays() {
            self.ray_scene.get_or_insert_with(|| RayScene::new(&graph.gpu));
        }
        // One that fails halfway is dropped.
        if let Some(mut ray_scene) = self.ray_scene.take() {
            let _span = tracing::debug_span!("ray_scene").entered();
            if !self.world.instances.posed().is_empty() {
                graph.submit_steps(&shared(&self.streamer, None))?;
            }
            ray_scene.update(graph, encoder, scene, &self.world, plan)?;
            self.ray_scene = Some(ray_scene);
        }
        Ok(())
    }

    fn memory(&self, view: &View, plan: &Plan, is_still: bool) -> Memory {
        if is_still {
            return Memory::offline(view, plan.traces_rays());
        }
        // Tiles that arrive change the picture too.
        Memory::live(view, if self.streamer.is_settled() { self.still_frames } else { 0 })
    }

    fn samples(&self, view: &View, color: wgpu::TextureView, exposure: wgpu::Buffer) -> Samples {
        let [depth, motion] = ["depth", "motion"].map(|name| self.graph.resources.declared_texture(name));
        let near = view.near(&self.world.placement);
        Samples { color, depth, motion, exposure, size: view.size, jitter: view.jitter, near, is_cut: view.frame == 0 }
    }

    /// The render scale that textures have room for, and this frame's.
    fn next_scales(&mut self, is_still: bool) -> [f32; 2] {
        let (settings, timer) = (&self.settings, &mut self.graph.timer);
        let is_realtime = settings.mode == Mode::Realtime;
        let highest = if is_realtime { settings.scale } else { 1.0 };
        let target_ms = Some(settings.target_ms).filter(|&target| target > 0.0 && is_realtime && !is_still);
        let milliseconds = timer.latest().iter().map(|pass| pass.milliseconds as f32).sum();
        let timing = Timing { milliseconds, frames_since: timer.frames_in_flight() };
        [highest, self.resolution.next_scale(timing, target_ms, highest)]
    }

    /// This frame's view, and the one that its history was made with.
    fn next_view(
        &mut self,
        camera: &Camera,
        size: [u32; 2],
        plan: &Plan,
        is_still: bool,
    ) -> Result<(View, View), Error> {
        let [highest_scale, scale] = self.next_scales(is_still);
        let scaled = |scale: f32| size.map(|side| (side as f32 * scale).ceil() as u32);
        let previous = self.last_view.as_ref().filter(|previous| previous.output_size == size);
        let frame = previous.map_or(0, |previous| previous.frame.wrapping_add(1));
        // The views of streaming show what the lit picture asks for.
        let sharpens =
            self.settings.aa.is_jittered() && matches!(self.settings.show, Show::Color | Show::Mips | Show::Pool);
        let view = View {
            camera: camera.clone(),
            size: scaled(scale),
            capacity: scaled(highest_scale),
            output_size: size,
            jitter: if plan.aa.is_jittered() { anti_alias::jitter(frame) } else { glam::Vec2::ZERO },
            frame,
            texture_scale: if sharpens { anti_alias::TEXTURE_SCALE * scale } else { 1.0 },
            transparent_background: self.settings.transparent,
            is_repeatable: is_still || plan.reference.is_some(),
        };
        view.validate(&self.graph.gpu)?;
        Ok((view.clone(), previous.cloned().unwrap_or(view)))
    }
}

fn shared<'a>(streamer: &'a Streamer, ray_scene: Option<&'a RayScene>) -> Shared<'a> {
    Shared {
        stream_layout: streamer.bind_group_layout(),
        stream_group: streamer.bind_group(),
        structure: ray_scene.map(RayScene::structure),
    }
}
