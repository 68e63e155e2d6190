//! Does a renderer that has been through random flight, cuts, resizes, settings and edits hold no more memory than
//! it did, and still draw what a new one does?
//!
//! `KAWARA_STRESS_FRAMES` and `KAWARA_STRESS_SEED` make a longer or another run.

use kawara::glam::{DAffine3, DVec3};
use kawara::scene::{AlphaMode, Environment, Instance, Light, Material, Mesh};
use kawara::{Camera, Error, Gpu, Renderer};

use crate::compare::assert_pixels_match;
use crate::deform::{pose, puppet};
use crate::edits::{at, textured};
use crate::stage::*;

const FRAMES: u64 = 240;
/// The most props, and the most lights, at any time.
const MOST_ITEMS: usize = 24;
const SETTINGS: [&str; 5] = [
    "effects.shadows=true effects.gi=true aa=taa still_frames=2",
    "effects.shadows=true effects.gi=true aa=taa scale=0.5",
    "effects.shadows=true visibility.rasterizer=hardware",
    "rays.backend=off environment.rotation=90",
    "effects.shadows=true visibility.occlusion_culling=false",
];

/// An instance with a mesh, a material and perhaps a texture of its own, and others that share them.
struct Prop {
    instances: Vec<usize>,
    mesh: usize,
    material: usize,
    texture: Option<usize>,
}

struct Monkey {
    renderer: Renderer,
    random: Box<dyn FnMut() -> f32>,
    props: Vec<Prop>,
    lights: Vec<usize>,
    camera: Camera,
    size: [u32; 2],
}

impl Monkey {
    fn below(&mut self, count: usize) -> usize {
        ((self.random)() * count as f32) as usize
    }

    fn point(&mut self) -> [f64; 3] {
        [-0.5, 0.1, -0.5].map(|lowest| 4.0 * (lowest + f64::from((self.random)())))
    }

    fn place(&mut self) -> DAffine3 {
        let [x, y, z] = self.point();
        // Some are hidden, and some mirrored.
        at(x, y / 2.0, z) * DAffine3::from_scale(DVec3::splat([0.0, -1.0, 0.5, 1.0, 1.5][self.below(5)]))
    }

    fn light(&mut self) -> Light {
        match self.below(8) {
            0 => sun([(self.random)(), -1.0, 0.2], 0.3),
            _ => point_light(self.point(), (self.random)(), Some(4.0)),
        }
    }

    fn ball(&mut self) -> Mesh {
        sphere([0.0; 3], 0.3, 3 + self.below(14) as u32)
    }

    fn material(&mut self, texture: Option<usize>) -> Material {
        let plain = texture.map_or_else(|| matte([0.8, (self.random)(), 0.3]), textured);
        match self.below(6) {
            0 => Material { emissive: [2.0, 1.0, 0.0].into(), ..plain },
            1 => Material { alpha: AlphaMode::Mask { cutoff: 0.5 }, double_sided: true, ..plain },
            2 => Material { transmission: 0.9, ..plain },
            _ => plain,
        }
    }

    fn add_prop(&mut self) -> Result<(), Error> {
        let shade = 60 * self.below(4) as u8;
        let texture = (self.below(8) == 0).then(|| self.renderer.add_texture(texture(8, |_, _| [shade, 200, 99, 255])));
        let deforms = self.below(4) == 0;
        let (mesh, material) = (if deforms { puppet() } else { self.ball() }, self.material(texture));
        let (mesh, material) = (self.renderer.add_mesh(mesh)?, self.renderer.add_material(material)?);
        // Instances that start in one place share a ray-tracing structure until they part.
        let instance = Instance { pose: deforms.then(|| pose(0.0)), ..Instance::new(mesh, material, self.place()) };
        let instances = (0..=self.below(3)).map(|_| self.renderer.add_instance(instance.clone()));
        self.props.push(Prop { instances: instances.collect::<Result<_, _>>()?, mesh, material, texture });
        Ok(())
    }

    fn remove_prop(&mut self, prop: usize) -> Result<(), Error> {
        let Prop { instances, mesh, material, texture } = self.props.swap_remove(prop);
        instances.into_iter().try_for_each(|instance| self.renderer.remove_instance(instance))?;
        self.renderer.remove_mesh(mesh)?;
        self.renderer.remove_material(material)?;
        texture.map_or(Ok(()), |texture| self.renderer.remove_texture(texture))
    }

    fn edit(&mut self) -> Result<(), Error> {
        let (prop, light) = (self.below(MOST_ITEMS), self.below(MOST_ITEMS));
        let (place, new_light, time) = (self.place(), self.light(), (self.random)());
        let Some(&Prop { ref instances, mesh, material, texture }) = self.props.get(prop) else {
            return self.add_prop();
        };
        let Some(&lit) = self.lights.get(light) else {
            self.lights.push(self.renderer.add_light(new_light)?);
            return Ok(());
        };
        let instance = instances[light % instances.len()];
        let deforms = self.renderer.scene().instances[instance].pose.is_some();
        match self.below(32) {
            0..3 => self.remove_prop(prop),
            3 => self.renderer.remove_light(self.lights.swap_remove(light)),
            4 => self.renderer.edit_lights(|lights| lights[lit] = new_light),
            5..9 => self.renderer.set_light(lit, new_light),
            9 | 10 => {
                let new = self.material(texture);
                self.renderer.set_material(material, new)
            }
            11 if !deforms => {
                let new = self.ball();
                self.renderer.set_mesh(mesh, new)
            }
            12..24 if deforms => self.renderer.set_pose(instance, pose(time)),
            _ => self.renderer.set_transform(instance, place),
        }
    }

    fn frame(&mut self) -> Result<(), Error> {
        (0..self.below(8)).try_for_each(|_| self.edit())?;
        self.camera.position = self.camera.position.lerp(self.point().into(), 0.02);
        match self.below(64) {
            0 | 1 => {
                // From far enough away that the anchor of all positions moves.
                let distance = [1.0, 300.0][self.below(2)];
                self.camera = looking(self.point().map(|axis| axis * distance), [0.0; 3]);
            }
            2 => self.renderer.cut(),
            3 | 4 => self.size = [1 + self.below(48) as u32, 1 + self.below(32) as u32],
            5 | 6 => {
                let changes = SETTINGS[self.below(SETTINGS.len())];
                self.renderer.set_settings(exact(changes))?;
            }
            7 => self.renderer.set_environment(Some(Environment::uniform([0.1, 0.2, (self.random)()].into())))?,
            _ => (),
        }
        self.renderer.render(&self.camera, self.size).map(drop)
    }

    /// Runs some frames and compares with a new renderer. Then gives the bytes held with the props gone.
    fn round(&mut self, gpu: &Gpu, frames: u64) -> u64 {
        for frame in 0..frames {
            self.frame().unwrap();
            // As a window's surface would, this keeps few frames in flight.
            if frame % 3 == 0 {
                gpu.wait().unwrap();
            }
            if (frame + 1) % 5000 == 0 {
                println!(
                    "frame {} of {frames}: {} GPU bytes, {:?} KiB resident",
                    frame + 1,
                    gpu_bytes(gpu),
                    resident_kib()
                );
            }
        }
        let (camera, size) = (looking([3.0, 4.0, 4.0], [0.0; 3]), [48, 32]);
        self.renderer.set_settings(exact(SETTINGS[0])).unwrap();
        self.renderer.settle(&camera, size).unwrap();
        let fresh = render(gpu, self.renderer.scene(), &camera, size, SETTINGS[0]);
        assert_pixels_match(&self.renderer.radiance().unwrap(), &fresh, 1e-3);

        (0..self.props.len()).for_each(|_| self.remove_prop(0).unwrap());
        (0..3).for_each(|_| self.renderer.settle(&camera, size).unwrap());
        gpu_bytes(gpu)
    }
}

fn gpu_bytes(gpu: &Gpu) -> u64 {
    gpu.wait().unwrap();
    gpu.device.generate_allocator_report().expect("the back end reports its memory").total_allocated_bytes
}

/// The process's resident memory, on Linux.
fn resident_kib() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next()?.parse().ok())
}

#[test]
fn adding_and_removing_the_same_things_takes_no_more_memory() {
    let gpu = gpu!();
    let scene = scene_of([(floor([0.0; 3], 1.0), matte([0.5; 3]))], [sun([0.0, -1.0, 0.0], 1.0)]);
    let mut renderer = Renderer::new(&gpu, scene, exact("effects.shadows=true")).unwrap();
    let mut churn = |rounds| -> Result<u64, Error> {
        for _ in 0..rounds {
            let mesh = renderer.add_mesh(puppet())?;
            let rigid = renderer.add_instance(Instance::new(mesh, 0, DAffine3::IDENTITY))?;
            let posed = renderer.add_instance(Instance::new(mesh, 0, DAffine3::IDENTITY))?;
            renderer.set_pose(posed, pose(0.0))?;
            let light = renderer.add_light(point_light([0.0, 1.0, 0.0], 1.0, None))?;
            renderer.render(&from_above(), [8, 8])?;
            // How many frames overlap would otherwise decide how many buffers the timer has.
            gpu.wait()?;
            [rigid, posed].into_iter().try_for_each(|instance| renderer.remove_instance(instance))?;
            renderer.remove_mesh(mesh)?;
            renderer.remove_light(light)?;
            renderer.render(&from_above(), [8, 8])?;
            gpu.wait()?;
        }
        // A frame's lists stay for two more, and the allocator counts the padding before them, which varies.
        for _ in 0..2 {
            renderer.render(&from_above(), [8, 8])?;
            gpu.wait()?;
        }
        Ok(gpu_bytes(&gpu))
    };
    assert_eq!(churn(4).unwrap(), churn(20).unwrap());
}

#[test]
fn random_use_leaves_no_trace() {
    let number = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let (gpu, frames) = (gpu!(), number("KAWARA_STRESS_FRAMES", FRAMES));
    // One of each kind stays, so that shaders aren't compiled again for every cut.
    let glowing = Material { emissive: [1.0; 3].into(), transmission: 0.9, ..textured(0) };
    let mut scene = scene_of([(floor([0.0; 3], 4.0), textured(0)), (sphere([0.0; 3], 0.2, 4), glowing)], []);
    scene.textures.push(texture(512, |x, y| [(x ^ y) as u8, 128, 128, 255]));
    let mut monkey = Monkey {
        renderer: Renderer::new(&gpu, scene, exact(SETTINGS[0])).unwrap(),
        random: Box::new(random(number("KAWARA_STRESS_SEED", 1))),
        props: Vec::new(),
        lights: Vec::new(),
        camera: looking([0.0, 2.0, 4.0], [0.0; 3]),
        size: [32, 24],
    };
    let (early, early_kib) = (monkey.round(&gpu, frames / 3), resident_kib());
    let (late, late_kib) = (monkey.round(&gpu, frames - frames / 3), resident_kib());
    println!("GPU bytes: {early}, then {late}; resident KiB: {early_kib:?}, then {late_kib:?}");
    // A short run shares the process with other tests, and is still compiling shaders. lavapipe's own heap grows.
    assert!(frames < 10_000 || gpu.is_software() || late_kib <= early_kib.map(|kib| kib + kib / 10));
    // Lists and the geometry pool keep the most room that they have needed, and a longer run sets a higher record.
    assert!(late <= early + (1 << 20), "the GPU's memory grew from {early} to {late} bytes");
    let scene = monkey.renderer.scene();
    let lengths = [scene.meshes.len(), scene.materials.len(), scene.textures.len(), scene.lights.len()];
    assert!(lengths.iter().all(|&length| length <= MOST_ITEMS + 2) && scene.instances.len() <= 3 * MOST_ITEMS + 2);
}
