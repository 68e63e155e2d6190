//! Image-based light: the background, blurred copies for rough surfaces, and a distribution to aim rays by.

mod sun;

use bytemuck::{Pod, Zeroable};
use glam::{Quat, Vec2, Vec3};
use half::f16;
use kawara_gpu::Gpu;
use kawara_scene::{Environment, Light, LightKind};
use rayon::prelude::*;
use wgpu::util::DeviceExt;

use crate::color::luminance;
use crate::graph::{Graph, Resource, texture_descriptor};
use crate::settings::EnvironmentSettings;
use sun::{Sun, texel_cone};

/// The copy without the sun that blurring and sampling start from; `LIGHT_SIZE` in `sampling.wgsl`.
const LIGHT_SIZE: [u32; 2] = [256, 128];
/// One layer for each of five roughnesses and one for diffuse light; see `environment.wgsl`.
const BLURRED_SIZE: [u32; 3] = [128, 64, 6];
/// The brightest texel is stored as this, near the top of half precision, which leaves 29 stops below it.
const STORED_PEAK: f32 = 32768.0;

/// `Environment` in `environment.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct EnvironmentUniform {
    sun_axis: Vec3,
    sun_cosine: f32,
    sky_behind_sun: Vec3,
    scale: f32,
    turn: Vec2,
    is_sampled: u32,
    padding: u32,
}

pub struct EnvironmentLight {
    /// From stored texels to cd/m².
    scale: f32,
    sun: Option<Sun>,
    /// Of the rest, in cd/m².
    mean_radiance: Vec3,
    background: wgpu::TextureView,
    light: wgpu::TextureView,
    blurred: wgpu::TextureView,
    distribution: wgpu::Buffer,
    is_sampled: bool,
    sampler: wgpu::Sampler,
}

impl EnvironmentLight {
    pub fn new(gpu: &Gpu, environment: Option<&Environment>) -> Self {
        let black = Environment::uniform(Vec3::ZERO);
        let environment = environment.unwrap_or(&black);
        let scale =
            environment.texels.par_iter().map(|texel| texel.max_element()).reduce(|| 0.0, f32::max) / STORED_PEAK;
        let sun = sun::find(environment);
        let light = resample(environment, LIGHT_SIZE, sun.as_ref());
        let distribution = distribution(&light);
        let halve =
            |finer: &Environment| (finer.size[1] > 1).then(|| resample(finer, finer.size.map(|side| side / 2), None));
        let mips: Vec<_> = std::iter::successors(Some(light), halve).collect();
        let fitting = environment.size.map(|side| side.min(gpu.device.limits().max_texture_dimension_2d));
        let background =
            if fitting == environment.size { environment.clone() } else { resample(environment, fitting, None) };

        let [width, height, depth_or_array_layers] = BLURRED_SIZE;
        let size = wgpu::Extent3d { width, height, depth_or_array_layers };
        let blurred = texture_descriptor(
            "blurred environment",
            wgpu::TextureFormat::Rgba16Float,
            size,
            wgpu::TextureUsages::STORAGE_BINDING,
        );
        Self {
            scale,
            sun,
            mean_radiance: resample(&mips[mips.len() - 1], [1, 1], None).texels[0],
            background: upload(gpu, "environment", &[background], scale),
            light: upload(gpu, "environment without its sun", &mips, scale),
            blurred: gpu.device.create_texture(&blurred).create_view(&Default::default()),
            is_sampled: distribution.is_some(),
            distribution: gpu.buffer_with(
                "environment distribution",
                wgpu::BufferUsages::STORAGE,
                bytemuck::cast_slice(distribution.as_deref().unwrap_or(&[1.0])),
            ),
            sampler: gpu.device.create_sampler(&wgpu::SamplerDescriptor {
                address_mode_u: wgpu::AddressMode::Repeat,
                mag_filter: wgpu::FilterMode::Linear,
                min_filter: wgpu::FilterMode::Linear,
                mipmap_filter: wgpu::MipmapFilterMode::Linear,
                ..Default::default()
            }),
        }
    }

    pub fn is_black(&self, settings: &EnvironmentSettings) -> bool {
        self.scale * settings.intensity == 0.0
    }

    /// Over all directions, without the sun.
    pub fn mean_radiance(&self, settings: &EnvironmentSettings) -> Vec3 {
        self.mean_radiance * settings.intensity
    }

    /// The light that stands in for the environment's sun, if it has one.
    pub fn sun(&self, settings: &EnvironmentSettings) -> Option<Light> {
        self.sun.map(|sun| Light {
            kind: LightKind::Directional {
                direction: Quat::from_rotation_y(settings.rotation.to_radians()) * -sun.toward,
                angular_radius: sun.angular_radius,
            },
            intensity: sun.illuminance * settings.intensity,
        })
    }

    /// Declares the environment for the frame, and blurs it in the first.
    pub fn declare(&self, graph: &mut Graph, settings: &EnvironmentSettings) {
        let no_sun = (Vec3::ZERO, 1.0, Vec3::ZERO);
        let (sun_axis, sun_cosine, sky) = self.sun.map_or(no_sun, |sun| (sun.cone_axis, sun.cone_cosine, sun.sky));
        let uniform = EnvironmentUniform {
            sun_axis,
            sun_cosine,
            sky_behind_sun: sky * settings.intensity,
            scale: self.scale * settings.intensity,
            turn: Vec2::from_angle(settings.rotation.to_radians()),
            is_sampled: self.is_sampled.into(),
            padding: 0,
        };
        graph.uniform("environment", &uniform);
        graph.resources.set("environment_map", &self.background);
        graph.resources.set("environment_blurred_map", &self.blurred);
        graph.resources.set("environment_distribution", &self.distribution);
        graph.resources.set("environment_sampler", Resource::Sampler(self.sampler.clone()));
        if graph.resources.is_new("environment_blurred_map") && self.scale > 0.0 {
            graph.pass("environment");
            graph.compute("environment/blur", "blur").bind("source_map", &self.light).threads(BLURRED_SIZE);
        }
    }
}

/// Averages by solid angle into another size, with the sun taken out if one is given.
fn resample(source: &Environment, size: [u32; 2], sun: Option<&Sun>) -> Environment {
    // The source texels under one target texel, each with the length of their overlap.
    let overlaps = |axis: usize, target: u32| {
        let ratio = f64::from(source.size[axis]) / f64::from(size[axis]);
        let (start, end) = (f64::from(target) * ratio, f64::from(target + 1) * ratio);
        let under = start as u32..(end.ceil() as u32).min(source.size[axis]);
        under.map(move |texel| (texel, (end.min(f64::from(texel + 1)) - start.max(f64::from(texel))) as f32))
    };
    let average = |index: u32| {
        let (mut sum, mut total) = (Vec3::ZERO, 0.0);
        for (row, height) in overlaps(1, index / size[0]) {
            let (row_direction, solid_angle) = texel_cone(source.size, 0, row);
            let sun = sun.filter(|sun| (row_direction.y - sun.cone_axis.y).abs() < sun.cone_cosine.acos());
            for (column, width) in overlaps(0, index % size[0]) {
                let sun = sun.filter(|sun| texel_cone(source.size, column, row).0.dot(sun.cone_axis) > sun.cone_cosine);
                let weight = width * height * solid_angle;
                sum += weight * sun.map_or(source.texels[(row * source.size[0] + column) as usize], |sun| sun.sky);
                total += weight;
            }
        }
        sum / total
    };
    Environment { size, texels: (0..size[0] * size[1]).into_par_iter().map(average).collect() }
}

/// The running share of each texel's light above the mean, or `None` if the environment is nearly even.
///
/// Rays drawn from the BRDF find the rest well enough. Karlík et al. 2019, "MIS Compensation: Optimizing Sampling
/// Techniques in Multiple Importance Sampling".
fn distribution(light: &Environment) -> Option<Vec<f32>> {
    /// Below this share of the light, aiming at it doesn't repay its rays.
    const SMALLEST_SHARE: f64 = 0.3;
    let solid_angle = |index: u32| f64::from(texel_cone(light.size, 0, index / light.size[0]).1);
    let texels: Vec<_> =
        (0..).zip(&*light.texels).map(|(index, &texel)| (f64::from(luminance(texel)), solid_angle(index))).collect();
    let total: f64 = texels.iter().map(|(radiance, solid_angle)| radiance * solid_angle).sum();
    let mean = total / (4.0 * std::f64::consts::PI);
    let running = texels.iter().scan(0.0, |sum, (radiance, solid_angle)| {
        *sum += (radiance - mean).max(0.0) * solid_angle;
        Some(*sum)
    });
    let running: Vec<f64> = running.collect();
    let excess = running.last().copied().filter(|&excess| excess > SMALLEST_SHARE * total)?;
    Some(running.iter().map(|sum| (sum / excess) as f32).collect())
}

fn upload(gpu: &Gpu, label: &str, mips: &[Environment], scale: f32) -> wgpu::TextureView {
    let store = |texel: &Vec3| (*texel / scale.max(f32::MIN_POSITIVE)).extend(1.0).to_array().map(f16::from_f32);
    let texels: Vec<_> = mips.par_iter().flat_map(|mip| mip.texels.par_iter().map(store)).collect();
    let size = wgpu::Extent3d { width: mips[0].size[0], height: mips[0].size[1], depth_or_array_layers: 1 };
    let descriptor = wgpu::TextureDescriptor {
        mip_level_count: mips.len() as u32,
        ..texture_descriptor(label, wgpu::TextureFormat::Rgba16Float, size, wgpu::TextureUsages::COPY_DST)
    };
    let texture =
        gpu.device.create_texture_with_data(&gpu.queue, &descriptor, Default::default(), bytemuck::cast_slice(&texels));
    texture.create_view(&Default::default())
}
