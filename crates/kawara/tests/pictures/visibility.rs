//! Both rasterisers and their culling, against rays cast on the CPU.

use kawara::glam::{DAffine3, DQuat, DVec3, Vec3};
use kawara::scene::{Instance, Material, Mesh, Projection, Topology};
use kawara::{Camera, Renderer, Scene};

use crate::compare::color;
use crate::stage::*;

const RASTERIZERS: [&str; 2] = ["visibility.rasterizer=compute", "visibility.rasterizer=hardware"];

/// The distance along the camera's axis to the nearest side that is drawn; 0 for none.
fn cast(scene: &Scene, camera: &Camera, (origin, direction): (DVec3, DVec3)) -> f64 {
    let forward = direction.dot(camera.orientation * DVec3::NEG_Z);
    let range = f64::from(camera.near.unwrap_or(0.0))..f64::from(camera.far.unwrap_or(f32::MAX));
    let hits = scene.instances.iter().flat_map(|instance| {
        let mesh = &scene.meshes[instance.mesh];
        mesh.indices.as_chunks::<3>().0.iter().filter_map(move |triangle| {
            let [a, b, c] = triangle
                .map(|vertex| instance.transform.transform_point3(mesh.positions[vertex as usize].as_dvec3()) - origin);
            let normal = (b - a).cross(c - a);
            let sides = [a.cross(b), b.cross(c), c.cross(a)].map(|side| side.dot(direction) / normal.dot(direction));
            let is_front = normal.dot(direction) * instance.transform.matrix3.determinant() < 0.0;
            let is_drawn = is_front || scene.materials[instance.material].double_sided;
            (is_drawn && sides.iter().all(|&side| side >= 0.0)).then(|| forward * normal.dot(a) / normal.dot(direction))
        })
    });
    hits.filter(|distance| range.contains(distance)).reduce(f64::min).unwrap_or(0.0)
}

/// Stretched, sheared and mirrored spheres and sheets all round the camera, over a floor that passes behind it.
fn jumble() -> Scene {
    let two_sided = Material { double_sided: true, ..unlit([1.0; 3]) };
    let mut scene =
        scene_of([(floor([0.0, -2.0, 0.0], 300.0), unlit([1.0; 3])), (sphere([0.0; 3], 1.0, 9), two_sided)], []);
    scene.instances.pop();
    scene.meshes.push(floor([0.0; 3], 1.0).into());
    let mut random = random(5);
    let mut vector = || DVec3::from_array([(); 3].map(|()| f64::from(random()) * 2.0 - 1.0));
    for index in 0..24 {
        let scale = if index % 3 == 0 { DVec3::ONE } else { vector() * 1.5 };
        let shear = if index % 5 == 1 { DAffine3::from_rotation_x(0.7) } else { DAffine3::IDENTITY };
        let transform =
            DAffine3::from_scale_rotation_translation(scale, DQuat::from_scaled_axis(vector() * 3.0), vector() * 4.0)
                * shear;
        scene.instances.push(Instance::new(1 + index % 2, index / 2 % 2, transform));
    }
    scene
}

#[test]
fn depth_equals_rays_cast_on_the_cpu() {
    let (gpu, scene, size) = (gpu!(), jumble(), [61, 43]);
    let outside = looking([1.0, 2.0, 11.0], [0.0; 3]);
    let cameras = [
        Camera { near: Some(9.0), far: Some(14.0), ..outside.clone() },
        Camera { projection: Projection::Orthographic { half_height: 5.0 }, ..outside.clone() },
        Camera {
            projection: Projection::Perspective { vertical_fov: 2.0 },
            ..looking([0.3, 0.1, 0.2], [1.0, 0.0, -1.0])
        },
        outside,
    ];
    for camera in &cameras {
        let expected: Vec<_> =
            (0..61 * 43).map(|index| cast(&scene, camera, pixel_ray(camera, size, index % 61, index / 61))).collect();
        // The hardware snaps corners to a grid, which moves a few pixels at edges.
        for (rasterizer, allowed) in RASTERIZERS.into_iter().zip([0, 8]) {
            let depth = render(&gpu, &scene, camera, size, &format!("show=depth {rasterizer}"));
            let wrong = depth
                .pixels
                .iter()
                .zip(&expected)
                .filter(|&(pixel, &expected)| (f64::from(pixel[0]) - expected).abs() > 1e-3 * expected);
            assert!(wrong.clone().count() <= allowed, "{rasterizer}, {camera:?}: {:?}", wrong.collect::<Vec<_>>());
        }
    }
}

#[test]
fn a_closed_mesh_has_no_cracks() {
    let gpu = gpu!();
    let two_sided = Material { double_sided: true, ..unlit([1.0; 3]) };
    // Seen from just inside its wall, its triangles are of every size and some cross the near plane.
    let scene = scene_of([(sphere([0.0; 3], 1.0, 160), two_sided)], []);
    for target in [[0.0, 0.0, -1.0], [1.0, 0.2, 0.9], [0.0, 1.0, 0.97]] {
        let picture = render(&gpu, &scene, &looking([0.0, 0.0, 0.97], target), [512, 512], "");
        assert_eq!(picture.pixels.iter().filter(|pixel| pixel[0] != 1.0).count(), 0);
    }
}

#[test]
fn nothing_pops_in_when_the_camera_jumps() {
    let gpu = gpu!();
    for rasterizer in RASTERIZERS {
        let settings = |culls: bool| exact(&format!("show=depth {rasterizer} visibility.occlusion_culling={culls}"));
        let mut renderers = [true, false].map(|culls| Renderer::new(&gpu, jumble(), settings(culls)).unwrap());
        for step in 0..8 {
            let (sine, cosine) = f64::from(step * step).sin_cos();
            let camera = looking([9.0 * sine, 1.0, 9.0 * cosine], [0.0; 3]);
            let [culled, all] = renderers.each_mut().map(|renderer| {
                renderer.render(&camera, [160, 120]).unwrap();
                renderer.radiance().unwrap()
            });
            assert!(culled == all, "{rasterizer}, step {step}");
        }
    }
}

#[test]
fn more_large_triangles_than_the_queue_holds_are_all_drawn() {
    // Each layer is nearer and narrower than the last, and queues 128 slices of the 12,288 that fit before the reserve.
    let layers = (0..400)
        .map(|index| (floor([index as f32 / 512.0, index as f32 / 200.0, 0.0], 1.0), unlit([index as f32 / 400.0; 3])));
    let picture = render(&gpu!(), &scene_of(layers, []), &from_above(), [256, 256], "");
    for (x, y) in (0..256).flat_map(|x| [(x, 0), (x, 131), (x, 255)]) {
        assert_eq!(color(&picture, x, y).x, (4 * x + 2).min(399) as f32 / 400.0, "at {x}, {y}");
    }
}

#[test]
fn a_hundred_thousand_instances_keep_their_own_ids() {
    let mut scene = scene_of([(floor([0.0; 3], 0.9 / 320.0), unlit([1.0, 0.0, 0.0]))], []);
    scene.materials.push(unlit([0.0, 1.0, 0.0]));
    let material = |x: u32, y: u32| (x * 7 + y * y) % 5 / 4;
    let place = |x: u32, y: u32| {
        DAffine3::from_translation(DVec3::new(f64::from(x) + 0.5, 160.0, f64::from(y) + 0.5) / 160.0 - 1.0)
    };
    scene.instances = (0..320 * 320)
        .map(|index| Instance::new(0, material(index % 320, index / 320) as usize, place(index % 320, index / 320)))
        .collect();
    let picture = render(&gpu!(), &scene, &from_above(), [320, 320], "");
    assert!(
        (0..320 * 320)
            .all(|index| picture.pixel(index % 320, index / 320)[material(index % 320, index / 320) as usize] == 1.0)
    );
}

#[test]
fn lines_and_points_are_one_pixel_wide() {
    let gpu = gpu!();
    let thin = |topology, positions: Vec<Vec3>| Mesh {
        topology,
        indices: (0..positions.len() as u32).collect(),
        positions,
        ..Default::default()
    };
    let line = thin(Topology::Lines, vec![Vec3::new(-0.5, 0.0, -0.9), Vec3::new(0.5, 0.0, -0.37)]);
    let points = thin(Topology::Points, (0..5).map(|index| Vec3::new(index as f32 * 0.31 - 0.6, 0.0, 0.53)).collect());
    let scene = scene_of([(line, matte([1.0, 0.0, 0.0])), (points, matte([0.0, 1.0, 0.0]))], []);
    for rasterizer in RASTERIZERS {
        let picture = render(&gpu, &scene, &from_above(), [32, 32], rasterizer);
        let count = |channel: usize| picture.pixels.iter().filter(|pixel| pixel[channel] == 1.0).count();
        assert_eq!([count(0), count(1)], [16, 5], "{rasterizer}");
    }
}

#[test]
fn an_empty_scene_is_its_background() {
    let scene =
        Scene { environment: Some(kawara::scene::Environment::uniform(Vec3::splat(3.0))), ..Default::default() };
    let gpu = gpu!();
    let everything = "effects.shadows=true effects.gi=true effects.reflections=true still_frames=2";
    assert_eq!(render(&gpu, &scene, &from_above(), [5, 5], everything).pixel(2, 2), [3.0, 3.0, 3.0, 1.0]);
    assert_eq!(render(&gpu, &scene, &from_above(), [5, 5], "transparent=true").pixel(2, 2), [0.0; 4]);
}
