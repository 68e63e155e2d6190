//! The cost of edits, and of the frames that follow them, in a large scene under the default settings.

use std::sync::Arc;
use std::time::Instant;

use kawara::glam::{Affine3A, DAffine3, DVec3, Vec3};
use kawara::scene::{
    Environment, GeneratedImage, ImageSource, Instance, JointInfluences, Light, LightKind, Material, Pose, Region,
    Texture, TextureBinding, TextureSlot,
};
use kawara::{Camera, Error, Gpu, Renderer, Scene, Settings};

use crate::{Result, medians, ripples};

const SIZE: [u32; 2] = [64, 36];
const JOINTS: usize = 64;

#[derive(Debug)]
struct Grey;

impl GeneratedImage for Grey {
    fn key(&self) -> String {
        "grey".into()
    }

    fn size(&self) -> [u32; 2] {
        [1024; 2]
    }

    fn fill(&self, _: Region, texels: &mut [[u8; 4]]) {
        texels.fill([128, 128, 128, 255]);
    }
}

fn spot(index: usize, height: f64) -> DVec3 {
    DVec3::new((index % 320) as f64, height, (index / 320) as f64)
}

fn place(index: usize, round: usize) -> DAffine3 {
    DAffine3::from_translation(spot(index, 0.01 * round as f64))
}

fn lamp(index: usize, round: usize) -> Light {
    let position = spot(index, 1.0 + 0.01 * round as f64);
    Light { kind: LightKind::Point { position, range: Some(1.5) }, intensity: Vec3::ONE }
}

fn textured(texture: usize) -> Material {
    Material { textures: [(TextureSlot::BaseColor, TextureBinding::new(texture))].into(), ..Default::default() }
}

pub fn run(gpu: &Gpu, divisor: usize) -> Result {
    let (instances, lights) = (100_000 / divisor, 65_536 / divisor);
    let source = ImageSource::Generated(Arc::new(Grey));
    let grey = Texture { name: "grey".into(), source, wrap: Default::default(), nearest: false };
    let scene = Scene {
        meshes: vec![ripples(32, 0.0).into()],
        materials: vec![textured(0)],
        textures: vec![grey.clone()],
        instances: (0..instances).map(|index| Instance::new(0, 0, place(index, 0))).collect(),
        lights: (0..lights).map(|index| lamp(index, 0)).collect(),
        ..Default::default()
    };
    let cache = tempfile::tempdir()?;
    let mut settings = Settings::default();
    settings.textures.cache_dir = Some(cache.path().into());
    let mut renderer = Renderer::new(gpu, scene, settings)?;
    let camera = Camera::look_at(DVec3::new(0.0, 5.0, 0.0), DVec3::new(10.0, 0.0, 4.0), Camera::DEFAULT_FOV);

    println!(
        "\n{instances} instances and {lights} lights, in ms: the edit's CPU, the next frame's CPU, its GPU builds"
    );
    let mut row = |name: &str,
                   edit: &mut dyn FnMut(&mut Renderer, usize) -> std::result::Result<(), Error>|
     -> Result {
        let [edit, frame, builds] = medians(15, |round| {
            let start = Instant::now();
            edit(&mut renderer, round + 1)?;
            let edited = start.elapsed();
            renderer.render(&camera, SIZE)?;
            let rendered = start.elapsed() - edited;
            gpu.wait()?;
            let passes = renderer.statistics().passes.into_iter();
            let builds =
                passes.filter(|(pass, _)| ["scene_uploads", "deform", "acceleration_structures"].contains(pass));
            Ok([1e3 * edited.as_secs_f64(), 1e3 * rendered.as_secs_f64(), builds.fold(0.0, |sum, (_, ms)| sum + ms)])
        })?;
        println!("  {name:44}{edit:9.4}{frame:9.3}{builds:9.3}");
        Ok(())
    };

    row("nothing", &mut |_, _| Ok(()))?;
    for (name, step) in [("move one instance", instances), ("move 1% of the instances", 100), ("move all instances", 1)]
    {
        row(name, &mut |renderer, round| {
            (0..instances).step_by(step).try_for_each(|index| renderer.set_transform(index, place(index, round)))
        })?;
    }
    row("move one light", &mut |renderer, round| renderer.set_light(0, lamp(0, round)))?;
    row("move all lights", &mut |renderer, round| {
        renderer
            .edit_lights(|lights| lights.iter_mut().enumerate().for_each(|(index, light)| *light = lamp(index, round)))
    })?;
    row("add a light", &mut |renderer, round| renderer.add_light(lamp(round, 50)).map(drop))?;
    row("remove a light", &mut |renderer, round| renderer.remove_light(round))?;
    row("add an instance", &mut |renderer, round| {
        renderer.add_instance(Instance::new(0, 0, place(round, 50))).map(drop)
    })?;
    row("remove an instance", &mut |renderer, round| renderer.remove_instance(round))?;
    row("change a material", &mut |renderer, round| {
        renderer.set_material(0, Material { roughness: 1.0 / round as f32, ..textured(0) })
    })?;
    let mesh = Arc::new(ripples(10_000, 0.0));
    row("add a mesh of 10,000 triangles, and draw it", &mut |renderer, round| {
        let mesh = renderer.add_mesh(mesh.clone())?;
        renderer.add_instance(Instance::new(mesh, 0, place(round, 99))).map(drop)
    })?;
    row("add a material with a cached 1024² texture", &mut |renderer, _| {
        let texture = renderer.add_texture(grey.clone());
        renderer.add_material(textured(texture)).map(drop)
    })?;

    let mut skin = ripples(1_000_000 / divisor, 0.0);
    let influences = |position: &Vec3| JointInfluences {
        joints: [0, 1, 2, 3].map(|next| (position.x * (JOINTS - 4) as f32) as u16 + next),
        weights: [0.25; 4],
    };
    skin.influences = vec![skin.positions.iter().map(influences).collect()];
    skin.normals = vec![Vec3::Y; skin.positions.len()];
    let (name, skin, mut skinned) =
        (format!("pose a skin of {} triangles", skin.indices.len() / 3), Arc::new(skin), None);
    row(&name, &mut |renderer, round| {
        if skinned.is_none() {
            let mesh = renderer.add_mesh(skin.clone())?;
            skinned = Some(renderer.add_instance(Instance::new(mesh, 0, place(0, 200)))?);
        }
        let joints = (0..JOINTS).map(|joint| Affine3A::from_rotation_x(1e-3 * (joint * round) as f32)).collect();
        skinned.map_or(Ok(()), |skinned| renderer.set_pose(skinned, Pose { joints, morph_weights: Vec::new() }))
    })?;
    let sky = Environment::sky();
    row("replace the environment with the built-in sky", &mut |renderer, _| renderer.set_environment(Some(sky.clone())))
}
