//! The thread that holds the renderers, so that no upload, compilation or frame stalls the interface.

use std::path::PathBuf;
use std::sync::mpsc;
use std::thread::JoinHandle;
use std::time::Instant;

use kawara::glam::DVec3;
use kawara::settings::{Auto, Mode, RayBackend, Show};
use kawara::{Camera, Error, Gpu, Renderer, Statistics, wgpu};

use super::Waker;
use super::painter::{Image, create_texture};
use super::shot::{Document, Shot};
use crate::files::uninterrupted;
use crate::setup::dress;

/// One frame to draw.
#[derive(Clone)]
pub struct Job {
    pub shot: Shot,
    pub size: [u32; 2],
    /// Leaves out all rays, whose shaders can take longer to compile than a scene to load and bake.
    pub is_sketch: bool,
    /// A place to look for a surface under, from 0 to 1 across and down.
    pub probe: Option<[f32; 2]>,
    /// Where to save the picture.
    pub screenshot: Option<PathBuf>,
    /// Whether it is saved only if its textures have settled.
    pub awaits_textures: bool,
}

pub struct Drawn {
    /// The picture, then the reference if the shot compares them.
    pub images: Vec<Image>,
    pub camera: Camera,
    pub statistics: Statistics,
    /// Wall time until the GPU was drained.
    pub milliseconds: f64,
    pub textures_are_settled: bool,
    /// The factor that automatic exposure chose.
    pub metered: Option<f32>,
    /// What the probe found.
    pub surface: Option<DVec3>,
    /// How saving the screenshot went, if this frame was saved.
    pub saved: Option<Result<PathBuf, Error>>,
}

pub struct Studio {
    jobs: Option<mpsc::Sender<Job>>,
    results: mpsc::Receiver<Result<Drawn, Error>>,
    thread: Option<JoinHandle<()>>,
    /// The job that is out. The thread leaves the device alone while there is none.
    pub job: Option<Job>,
}

impl Studio {
    /// Pictures stay on the GPU if the window `shares_device`, and are read back if not.
    pub fn new(gpu: Gpu, shares_device: bool, waker: Waker) -> Self {
        let ((jobs, incoming), (outgoing, results)) = (mpsc::channel::<Job>(), mpsc::channel());
        let thread = std::thread::spawn(move || {
            let mut easels = Vec::new();
            for job in incoming {
                _ = outgoing.send(draw(&gpu, &mut easels, &job, shares_device));
                waker();
            }
        });
        Self { jobs: Some(jobs), results, thread: Some(thread), job: None }
    }

    pub fn start(&mut self, job: Job) {
        self.jobs.iter().for_each(|jobs| _ = jobs.send(job.clone()));
        self.job = Some(job);
    }

    /// The job that was out and what came of it, once it is done.
    pub fn receive(&mut self) -> Option<(Job, Result<Drawn, Error>)> {
        let result = match self.results.try_recv() {
            Err(mpsc::TryRecvError::Disconnected) => std::panic::resume_unwind(self.thread.take()?.join().err()?),
            result => result.ok()?,
        };
        Some((self.job.take()?, result))
    }
}

impl Drop for Studio {
    /// A driver that is unloaded under a running thread crashes.
    fn drop(&mut self) {
        self.jobs = None;
        _ = self.thread.take().map(JoinHandle::join);
    }
}

/// A renderer, and the shot that it is set up for.
struct Easel {
    renderer: Renderer,
    shot: Shot,
    target: Option<wgpu::Texture>,
}

fn draw(gpu: &Gpu, easels: &mut Vec<Easel>, job: &Job, shares_device: bool) -> Result<Drawn, Error> {
    let mut shots = vec![job.shot.clone()];
    if job.shot.compares {
        let mut reference = job.shot.clone();
        (shots[0].settings.mode, reference.settings.mode) = (Mode::Realtime, Mode::Reference);
        reference.settings.show = Show::Color;
        shots.push(reference);
    }
    easels.truncate(shots.len());
    for (index, mut shot) in shots.into_iter().enumerate() {
        if job.is_sketch {
            (shot.settings.mode, shot.settings.rays.backend) = (Mode::Realtime, RayBackend::Off);
        }
        match easels.get_mut(index) {
            Some(easel) => easel.follow(gpu, shot)?,
            None => easels.push(Easel::new(gpu, shot)?),
        }
    }

    let start = Instant::now();
    let Job { shot, size, .. } = job;
    let camera = shot.viewpoint.camera(easels[0].renderer.scene(), shot.seconds, shot.fov, *size);
    let images = easels.iter_mut().map(|easel| easel.draw(gpu, &camera, *size, shares_device));
    let images = images.collect::<Result<_, _>>()?;
    gpu.wait()?;
    let milliseconds = 1e3 * start.elapsed().as_secs_f64();

    let renderer = &mut easels[0].renderer;
    let pixel = |place: [f32; 2]| [0, 1].map(|axis| ((place[axis] * size[axis] as f32) as u32).min(size[axis] - 1));
    let surface = job.probe.map(|place| renderer.pick(pixel(place))).transpose()?.flatten().map(|hit| hit.position);
    let (statistics, textures_are_settled) = (renderer.statistics(), renderer.textures_are_settled());
    let saved = job.screenshot.clone().filter(|_| textures_are_settled || !job.awaits_textures).map(|path| {
        let picture = renderer.picture()?;
        uninterrupted(|| picture.save_png(&path)).map(|()| path)
    });
    let is_metered = shot.settings.exposure == Auto::Auto && shot.settings.show == Show::Color;
    let metered = is_metered.then(|| renderer.exposure()).transpose()?;
    Ok(Drawn { images, camera, statistics, milliseconds, textures_are_settled, metered, surface, saved })
}

impl Easel {
    fn new(gpu: &Gpu, shot: Shot) -> Result<Self, Error> {
        let mut scene = shot.document.as_deref().map(|Document { scene, .. }| scene.clone()).unwrap_or_default();
        dress(&mut scene, shot.variant.as_deref(), shot.backdrop.as_deref())?;
        let renderer = Renderer::new(gpu, scene, shot.settings.clone())?;
        let mut easel = Self { renderer, shot: Shot { animation: None, ..shot.clone() }, target: None };
        easel.follow(gpu, shot)?;
        Ok(easel)
    }

    /// Changes only what differs. After an error, `self.shot` still says what the renderer has.
    fn follow(&mut self, gpu: &Gpu, shot: Shot) -> Result<(), Error> {
        if shot.document != self.shot.document || (shot.variant.is_none() && self.shot.variant.is_some()) {
            *self = Self::new(gpu, shot)?;
            return Ok(());
        }
        let (renderer, old) = (&mut self.renderer, &mut self.shot);
        if shot.settings != old.settings {
            renderer.set_settings(shot.settings.clone())?;
            old.settings = shot.settings.clone();
        }
        if shot.backdrop != old.backdrop {
            let own = || shot.document.as_ref()?.scene.environment.clone();
            renderer
                .set_environment(shot.backdrop.as_ref().map_or_else(own, |backdrop| backdrop.environment.clone()))?;
            old.backdrop = shot.backdrop.clone();
            // Exposure would take long to adapt to a sky that is thousands of times as bright.
            renderer.cut();
        }
        if let Some(variant) = shot.variant.as_ref().filter(|_| shot.variant != old.variant) {
            renderer.select_variant(variant)?;
        }
        match shot.animation {
            Some(animation) if (shot.animation, shot.seconds) != (old.animation, old.seconds) => {
                renderer.animate(animation, shot.seconds.unwrap_or_default())?;
            }
            None if old.animation.is_some() => renderer.rest_pose()?,
            _ => {}
        }
        if shot.take != old.take || shot.viewpoint.jumps(renderer.scene(), old.seconds, shot.seconds) {
            renderer.cut();
        }
        self.shot = shot;
        Ok(())
    }

    fn draw(&mut self, gpu: &Gpu, camera: &Camera, size: [u32; 2], shares_device: bool) -> Result<Image, Error> {
        self.renderer.render(camera, size)?;
        if !shares_device {
            return Ok(Image::Pixels(self.renderer.picture()?));
        }
        self.target.take_if(|target| [target.width(), target.height()] != size);
        let target = self.target.get_or_insert_with(|| create_texture(gpu, size));
        self.renderer.present(&target.create_view(&Default::default()))?;
        Ok(Image::Texture(target.clone()))
    }
}
