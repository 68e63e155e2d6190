//! Do published models look as they do in other renderers?
//!
//! `golden/scenarios.json` in the assets lists views from Khronos' glTF-Render-Fidelity, each with pictures by up to
//! four renderers. The comparison leaves a contact sheet, `golden.png`, in Cargo's `target/tmp`.

use std::path::{Path, PathBuf};

use image::{Rgba32FImage, RgbaImage, imageops};
use kawara::glam::{DVec3, Vec4};
use kawara::gpu::testing::assets;
use kawara::scene::Environment;
use kawara::{Camera, Gpu, Renderer, Scene};
use serde::Deserialize;

use crate::stage::*;

/// Our pictures' longer side, and that of the grid of cells in which pictures are compared.
const SIDE: u32 = 192;
const CELLS: u32 = 24;
const SETTINGS: &str =
    "aa=taa still_frames=4 tonemap=aces effects.shadows=true effects.reflections=true effects.gi=true";
/// What lossy compression and our few samples add to a distance, however well the others agree.
const NOISE: Distance = Distance { typical: 0.004, worst: 0.03 };

#[derive(Deserialize)]
struct Scenario {
    name: String,
    model: PathBuf,
    environment: PathBuf,
    skybox: bool,
    aspect: f32,
    vertical_fov_deg: f32,
    eye: [f64; 3],
    forward: [f64; 3],
    renderers: Vec<String>,
}

impl Scenario {
    fn size(&self, longer_side: u32) -> [u32; 2] {
        [self.aspect.min(1.0), self.aspect.recip().min(1.0)].map(|share| (longer_side as f32 * share).round() as u32)
    }

    fn render(&self, gpu: &Gpu, assets: &Path) -> RgbaImage {
        let mut scene = Scene::load(assets.join(&self.model)).unwrap();
        scene.environment = Some(Environment::load(assets.join(&self.environment)).unwrap());
        let eye = DVec3::from(self.eye);
        let camera = Camera::look_at(eye, eye + DVec3::from(self.forward), self.vertical_fov_deg.to_radians());
        let mut renderer =
            Renderer::new(gpu, scene, exact(&format!("{SETTINGS} transparent={}", !self.skybox))).unwrap();
        let picture = renderer.capture(&camera, self.size(SIDE)).unwrap();
        RgbaImage::from_raw(picture.size[0], picture.size[1], picture.pixels.into_flattened()).unwrap()
    }
}

/// Between two pictures' cells, in display values from 0 to 1: the root mean square, and the largest.
#[derive(Clone, Copy, Debug)]
struct Distance {
    typical: f32,
    worst: f32,
}

fn distance(a: &Rgba32FImage, b: &Rgba32FImage) -> Distance {
    let errors: Vec<_> = a.pixels().zip(b.pixels()).map(|(a, b)| Vec4::from(a.0).distance(b.0.into()) / 2.0).collect();
    let typical = (errors.iter().map(|error| error * error).sum::<f32>() / errors.len() as f32).sqrt();
    Distance { typical, worst: errors.into_iter().fold(0.0, f32::max) }
}

/// With colour multiplied by alpha.
fn shrunk(picture: &RgbaImage, [width, height]: [u32; 2]) -> Rgba32FImage {
    let covered = Rgba32FImage::from_fn(picture.width(), picture.height(), |x, y| {
        let color = Vec4::from(picture[(x, y)].0.map(f32::from)) / 255.0;
        (color.with_w(1.0) * color.w).to_array().into()
    });
    imageops::resize(&covered, width, height, imageops::FilterType::Triangle)
}

#[test]
fn every_view_is_as_near_to_one_other_renderer_as_they_are_to_each_other() {
    let (gpu, Some(assets)) = (gpu!(), assets()) else { return };
    let scenarios: Vec<Scenario> =
        serde_json::from_slice(&std::fs::read(assets.join("golden/scenarios.json")).unwrap()).unwrap();
    // Three views to a row, each ours and then up to four others.
    let mut sheet =
        RgbaImage::from_pixel(15 * SIDE, scenarios.len().div_ceil(3) as u32 * SIDE, [70, 80, 100, 255].into());
    let mut failures = Vec::new();
    for (index, scenario) in (0..).zip(&scenarios) {
        let open = |renderer| image::open(assets.join(format!("golden/{}/{renderer}.webp", scenario.name))).unwrap();
        let theirs = scenario.renderers.iter().map(|renderer| open(renderer).into_rgba8());
        let pictures: Vec<_> = [scenario.render(&gpu, &assets)].into_iter().chain(theirs).collect();
        for (column, picture) in (index % 3 * 5..).zip(&pictures) {
            let [width, height] = scenario.size(SIDE);
            let small = imageops::thumbnail(picture, width, height);
            imageops::overlay(&mut sheet, &small, (column * SIDE).into(), (index / 3 * SIDE).into());
        }

        let cells: Vec<_> = pictures.iter().map(|picture| shrunk(picture, scenario.size(CELLS))).collect();
        let (ours, theirs) = cells.split_first().unwrap();
        let pairs =
            theirs.iter().enumerate().flat_map(|(index, a)| theirs[..index].iter().map(move |b| distance(a, b)));
        let mean = |part: fn(Distance) -> f32| pairs.clone().map(part).sum::<f32>() / pairs.clone().count() as f32;
        let apart = Distance { typical: mean(|pair| pair.typical), worst: mean(|pair| pair.worst) };
        let distances: Vec<_> = theirs.iter().map(|other| distance(ours, other)).collect();
        let report = format!("{}: they are {apart:.3?} apart, and from us {distances:.3?}", scenario.name);
        println!("{report}");
        let is_near =
            |ours: &Distance| ours.typical <= apart.typical + NOISE.typical && ours.worst <= apart.worst + NOISE.worst;
        if !distances.iter().any(is_near) {
            failures.push(report);
        }
    }
    sheet.save(Path::new(env!("CARGO_TARGET_TMPDIR")).join("golden.png")).unwrap();
    assert!(!scenarios.is_empty() && failures.is_empty(), "{}", failures.join("\n"));
}

fn models_under(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let is_model = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "gltf" || extension == "glb");
    paths.flat_map(|path| if path.is_dir() { models_under(&path) } else { vec![path] }).filter(is_model).collect()
}

#[test]
fn every_model_shows_lit_in_the_view_that_frames_it() {
    let (gpu, Some(assets)) = (gpu!(), assets()) else { return };
    let models = models_under(&assets);
    assert!(!models.is_empty());
    for model in models {
        let mut scene = Scene::load(&model).unwrap();
        scene.environment = Some(Environment::uniform(kawara::glam::Vec3::ONE));
        let camera = kawara::framing_camera(scene.bounds(), Camera::DEFAULT_FOV, [48, 48]);
        let picture = render(&gpu, &scene, &camera, [48, 48], "transparent=true");
        assert!(picture.pixels.as_flattened().iter().all(|value| value.is_finite()), "{}", model.display());
        let lit = picture.pixels.iter().filter(|pixel| pixel[3] > 0.0 && pixel[..3].iter().sum::<f32>() > 0.03);
        assert!(lit.count() >= 20, "{} hardly shows", model.display());
    }
}
