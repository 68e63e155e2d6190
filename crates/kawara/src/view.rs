//! The camera of one frame, as shaders see it.

use bytemuck::{Pod, Zeroable};
use glam::{DVec3, Mat4, UVec2, Vec2, Vec3, Vec4};
use kawara_gpu::Gpu;
use kawara_scene::{Camera, Projection};

use crate::world::{Placement, UNLIMITED, binding_limit};
use crate::{Error, visibility};

/// The near plane where a camera names none, in scene radii. Depth keeps its precision however small this is.
const NEAR_PER_RADIUS: f64 = 1e-6;

/// What one frame looks at, and how finely.
#[derive(Clone, Debug, PartialEq)]
pub struct View {
    pub camera: Camera,
    /// Pixels that are shaded.
    pub size: [u32; 2],
    /// The size of textures that hold those pixels, which stays the same while `size` follows the load.
    pub capacity: [u32; 2],
    pub output_size: [u32; 2],
    /// In pixels, from a pixel's centre to the point that it samples.
    pub jitter: Vec2,
    /// Frames since history was dropped.
    pub frame: u32,
    /// Scales texture footprints.
    pub texture_scale: f32,
    pub transparent_background: bool,
    /// Whether the frame must come out the same every time.
    pub is_repeatable: bool,
}

/// `View` in `view.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct ViewUniform {
    screen_from_world: Mat4,
    previous_screen_from_world: Mat4,
    eye: Vec3,
    near: f32,
    previous_eye: Vec3,
    far: f32,
    right: Vec3,
    pixel_spread: f32,
    up: Vec3,
    pixel_height: f32,
    forward: Vec3,
    scene_radius: f32,
    size: [u32; 2],
    previous_size: [u32; 2],
    output_size: [u32; 2],
    jitter: Vec2,
    frame: u32,
    texture_scale: f32,
    transparent_background: u32,
    is_light: u32,
    is_repeatable: u32,
    padding: [u32; 3],
}

/// How far a step of one pixel moves a ray: `height + spread * distance` along `up`, and likewise along `right`.
struct Lens {
    right: Vec3,
    up: Vec3,
    forward: Vec3,
    spread: f32,
    height: f32,
    center: Vec2,
}

impl Lens {
    fn new(camera: &Camera, size: [u32; 2], output_size: [u32; 2]) -> Self {
        let size = UVec2::from(size).as_vec2();
        let stretch = UVec2::from(output_size).as_vec2() / size;
        let axis = |axis: DVec3| (camera.orientation.normalize() * axis).as_vec3();
        let (spread, height) = match camera.projection {
            Projection::Perspective { vertical_fov } => (2.0 * (vertical_fov / 2.0).tan() / size.y, 0.0),
            Projection::Orthographic { half_height } => (0.0, 2.0 * half_height / size.y),
        };
        let right = axis(DVec3::X) * (stretch.x / stretch.y);
        Self { right, up: axis(DVec3::Y), forward: axis(DVec3::NEG_Z), spread, height, center: size / 2.0 }
    }

    fn screen_from_world(&self, jitter: Vec2) -> Mat4 {
        let distance = self.forward.extend(0.0);
        let w = if self.spread > 0.0 { distance } else { Vec4::W };
        let (center, pixel) = (self.center - jitter, self.spread + self.height);
        let x = (self.right / (self.right.length_squared() * pixel)).extend(0.0) + w * center.x;
        let y = (-self.up / pixel).extend(0.0) + w * center.y;
        Mat4::from_cols(x, y, distance, w).transpose()
    }
}

impl View {
    /// Fails if the camera is no camera, or the picture is larger than the adapter can draw.
    pub fn validate(&self, gpu: &Gpu) -> Result<(), Error> {
        let [width, height] = self.output_size;
        let longest = gpu.device.limits().max_texture_dimension_2d;
        if width.min(height) == 0 || width.max(height) > longest {
            return Err(Error::Argument(format!(
                "a picture's sides are from 1 to {longest} pixels on this adapter, not {width}x{height}"
            )));
        }
        let (bytes, limit) = (visibility::BYTES_PER_PIXEL * self.pixel_capacity(), binding_limit(gpu));
        // The queue of paths is as large, and has its length in front.
        if bytes >= limit {
            return Err(Error::TooLarge {
                what: format!("the visibility buffer of a {width}x{height} picture"),
                bytes,
                limit,
            });
        }
        let has_lens = match self.camera.projection {
            Projection::Perspective { vertical_fov } => vertical_fov > 0.0 && vertical_fov < std::f32::consts::PI,
            Projection::Orthographic { half_height } => half_height.is_normal(),
        };
        if !(has_lens && self.camera.position.is_finite() && self.camera.orientation.length().is_normal()) {
            return Err(Error::Argument(
                "the camera needs a finite position, an orientation and a field of view under 180 degrees".into(),
            ));
        }
        Ok(())
    }

    /// Whether so much of the picture is new that fine detail would be gone before it could be loaded.
    pub fn moves_fast(&self, previous: &Self, scene_radius: f64) -> bool {
        /// In radians, or in scene radii, for each frame.
        const FAST: f64 = 0.02;
        let (now, before) = (&self.camera, &previous.camera);
        now.orientation.angle_between(before.orientation).max(now.position.distance(before.position) / scene_radius)
            > FAST
    }

    /// Output pixels for each shaded one, along a side.
    pub fn enlargement(&self) -> f32 {
        self.output_size[1] as f32 / self.size[1] as f32
    }

    /// How many items cover the view in the order of `pixel_of_item`.
    pub fn pixel_items(&self) -> u32 {
        self.size[0].next_multiple_of(8) * self.size[1].next_multiple_of(4)
    }

    /// How many pixels the frame's textures have room for.
    pub fn pixel_capacity(&self) -> u64 {
        u64::from(self.capacity[0]) * u64::from(self.capacity[1])
    }

    /// The distance to the near plane.
    pub fn near(&self, placement: &Placement) -> f32 {
        self.camera.near.filter(|&near| near > 0.0).unwrap_or((placement.radius * NEAR_PER_RADIUS) as f32)
    }

    /// Where in the world a point of the screen is, at a distance; `screen_ray` in `view.wgsl`.
    pub fn point_at(&self, point: Vec2, distance: f32) -> DVec3 {
        let lens = Lens::new(&self.camera, self.size, self.output_size);
        let offset = (point + self.jitter - lens.center) * (lens.height + lens.spread * distance);
        self.camera.position + (lens.right * offset.x - lens.up * offset.y + lens.forward * distance).as_dvec3()
    }

    pub fn uniform(&self, previous: &Self, placement: &Placement) -> ViewUniform {
        let lens = Lens::new(&self.camera, self.size, self.output_size);
        let previous_lens = Lens::new(&previous.camera, self.size, previous.output_size);
        ViewUniform {
            screen_from_world: lens.screen_from_world(self.jitter),
            previous_screen_from_world: previous_lens.screen_from_world(Vec2::ZERO),
            eye: placement.stored(self.camera.position),
            near: self.near(placement),
            previous_eye: placement.stored(previous.camera.position),
            far: self.camera.far.unwrap_or(f32::MAX),
            right: lens.right,
            pixel_spread: lens.spread,
            up: lens.up,
            pixel_height: lens.height,
            forward: lens.forward,
            scene_radius: placement.radius as f32,
            size: self.size,
            previous_size: previous.size,
            output_size: self.output_size,
            jitter: self.jitter,
            frame: self.frame,
            texture_scale: self.texture_scale,
            transparent_background: self.transparent_background.into(),
            is_light: 0,
            is_repeatable: self.is_repeatable.into(),
            padding: [0; 3],
        }
    }

    /// The view of a square shadow map. With no near plane, the camera sees what is behind it too.
    pub fn from_light(camera: &Camera, side: u32, placement: &Placement) -> ViewUniform {
        let size = [side; 2];
        let view = Self {
            camera: camera.clone(),
            size,
            capacity: size,
            output_size: size,
            jitter: Vec2::ZERO,
            frame: 0,
            texture_scale: 1.0,
            transparent_background: false,
            is_repeatable: false,
        };
        ViewUniform { near: camera.near.unwrap_or(-UNLIMITED), is_light: 1, ..view.uniform(&view, placement) }
    }
}
