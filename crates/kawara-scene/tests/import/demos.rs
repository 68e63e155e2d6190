//! Are the generated scenes sound, repeatable and free of seams?

use std::collections::BTreeSet;

use kawara_scene::{
    GeneratedImage, ImageSource, LightKind, Region, Scene, Wrap, demo,
    glam::{DVec3, Vec2, Vec3, Vec3Swizzles},
};

fn all() -> [Scene; 3] {
    [demo::courtyard(), demo::lights(50, 1), demo::terrain(5, 1000)]
}

fn images(scene: &Scene) -> Vec<&dyn GeneratedImage> {
    let images = scene.textures.iter().map(|texture| match &texture.source {
        ImageSource::Generated(image) => image.as_ref(),
        _ => panic!("{} is not generated", texture.name),
    });
    images.collect()
}

fn read(image: &dyn GeneratedImage, origin: [u32; 2], size: [u32; 2]) -> Vec<[u8; 4]> {
    let mut texels = vec![[0; 4]; (size[0] * size[1]) as usize];
    image.fill(Region { origin, size }, &mut texels);
    texels
}

/// A whole column (`axis` 0) or row (`axis` 1).
fn line(image: &dyn GeneratedImage, axis: usize, index: u32) -> Vec<[u8; 4]> {
    let (mut origin, mut size) = ([0; 2], image.size());
    (origin[axis], size[axis]) = (index, 1);
    read(image, origin, size)
}

/// Asserts that `second` follows `first` along `axis` with no greater step than either has just inside its edge.
fn assert_joined(first: &dyn GeneratedImage, second: &dyn GeneratedImage, axis: usize) {
    let last = first.size()[axis] - 1;
    let lines = [(first, last - 1), (first, last), (second, 0), (second, 1)].map(|(image, at)| line(image, axis, at));
    let [before, across, after] = [0, 1, 2].map(|at| {
        let pairs = lines[at].as_flattened().iter().zip(lines[at + 1].as_flattened());
        pairs.map(|(a, b)| f32::from(a.abs_diff(*b))).sum::<f32>() / lines[at].len() as f32
    });
    assert!(across <= 1.5 * before.max(after) + 0.5, "{first:?}, axis {axis}: {before}, {across}, {after}");
}

/// The corners of every triangle that is drawn, in the world.
fn triangles(scene: &Scene) -> impl Iterator<Item = [DVec3; 3]> {
    scene.instances.iter().flat_map(|instance| {
        let mesh = &scene.meshes[instance.mesh];
        let corner = |index: u32| instance.transform.transform_point3(mesh.positions[index as usize].as_dvec3());
        mesh.indices.as_chunks().0.iter().map(move |triangle| triangle.map(corner))
    })
}

#[test]
fn scenes_are_valid_and_the_same_every_time() {
    for (first, second) in all().iter().zip(&all()) {
        first.validate().unwrap();
        assert!(first.meshes == second.meshes && first.instances == second.instances);
        assert!(first.materials == second.materials && first.lights == second.lights);
        assert!(first.environment == second.environment && first.camera_path == second.camera_path);
        let keys = |scene| images(scene).iter().map(|image| image.key()).collect::<BTreeSet<_>>();
        assert_eq!(keys(first), keys(second));
        assert_eq!(keys(first).len(), first.textures.len());
    }
}

#[test]
fn winding_agrees_with_normals() {
    for scene in all() {
        for instance in &scene.instances {
            assert!(instance.transform.matrix3.determinant() > 0.0);
        }
        for (index, mesh) in scene.meshes.iter().enumerate() {
            assert!(mesh.normals.iter().all(|normal| normal.is_normalized()), "mesh {index}");
            for triangle in mesh.indices.as_chunks::<3>().0 {
                let [a, b, c] = triangle.map(|corner| mesh.positions[corner as usize]);
                let normal: Vec3 = triangle.iter().map(|&corner| mesh.normals[corner as usize]).sum();
                assert!((b - a).cross(c - a).dot(normal) > 0.0, "mesh {index} at {a}");
            }
        }
    }
}

#[test]
fn a_texel_is_the_same_whichever_region_asks() {
    for scene in all() {
        for image in images(&scene) {
            let corner = image.size().map(|side| side - 70);
            let whole = read(image, corner, [70, 70]);
            for (x, y, width, height) in [(0, 0, 1, 1), (13, 21, 37, 19), (69, 3, 1, 67), (5, 69, 65, 1), (9, 9, 0, 0)]
            {
                let rows = (y..y + height).flat_map(|row| &whole[(row * 70 + x) as usize..][..width as usize]);
                let part = read(image, [corner[0] + x, corner[1] + y], [width, height]);
                assert!(part.iter().eq(rows), "{image:?} at {x}, {y}");
            }
        }
    }
}

#[test]
fn repeating_textures_have_no_seam() {
    let scene = demo::courtyard();
    for (texture, image) in scene.textures.iter().zip(images(&scene)) {
        for axis in (0..2).filter(|&axis| texture.wrap[axis] == Wrap::Repeat) {
            assert_joined(image, image, axis);
        }
    }
}

#[test]
fn terrain_textures_join_their_neighbours() {
    let scene = demo::terrain(72, 2048);
    let images = images(&scene);
    // Eight bands of nine patches.
    for patch in [11, 30, 31, 50] {
        assert_joined(images[patch], images[patch + 1], 0);
        assert_joined(images[patch], images[patch + 9], 1);
    }
}

#[test]
fn any_number_of_patches_covers_the_same_island() {
    let land = |count: usize| {
        let mut scene = demo::terrain(count, 1);
        assert_eq!(scene.textures.len(), count.max(1));
        scene.instances.retain(|instance| !scene.materials[instance.material].textures.is_empty());
        let mut triangles: Vec<_> =
            triangles(&scene).map(|corners| corners.map(|at| at.to_array().map(f64::to_bits))).collect();
        triangles.sort_unstable();
        triangles
    };
    let whole = land(0);
    assert!([7, 72].into_iter().all(|count| land(count) == whole));
}

#[test]
fn the_flight_stays_above_the_ground() {
    let scene = demo::terrain(1, 1);
    let path = scene.camera_path.as_ref().unwrap();
    for step in 0..100 {
        let eye = path.at(path.duration() * f64::from(step) / 100.0).position.as_vec3();
        let mut beneath = scene.meshes[0].positions.iter().filter(|point| Vec2::distance(point.xz(), eye.xz()) < 4.0);
        assert!(beneath.all(|point| point.y + 1.0 < eye.y), "{eye}");
    }
}

#[test]
fn lanterns_move_in_every_frame_clear_the_ground_and_come_home() {
    let mut scene = demo::terrain_with_lanterns(1, 1, 40, 7);
    scene.validate().unwrap();
    let duration = scene.camera_path.as_ref().unwrap().duration();
    assert_eq!(scene.animations()[0].duration, duration);
    let (at_rest, land) = (scene.lights.clone(), scene.meshes[0].clone());
    let mut places = |seconds: f64| {
        scene.animate(0, seconds);
        let place = |light: &kawara_scene::Light| match light.kind {
            LightKind::Point { position, .. } => position.as_vec3(),
            other => panic!("{other:?}"),
        };
        scene.lights.iter().map(place).collect::<Vec<_>>()
    };
    for frame in 0..(60.0 * duration) as u32 {
        let [now, next] = [frame, frame + 1].map(|frame| places(f64::from(frame) / 60.0));
        assert!(now.iter().zip(next).all(|(now, next)| (0.01..0.2).contains(&now.distance(next))), "frame {frame}");
    }
    for lantern in [0.5, 13.5, 27.5].into_iter().flat_map(&mut places) {
        let mut beneath = land.positions.iter().filter(|point| point.xz().distance(lantern.xz()) < 1.0);
        assert!(lantern.y > 1.0 && beneath.all(|point| point.y < lantern.y), "{lantern}");
    }
    scene.animate(0, duration);
    assert_eq!((scene.lights.len(), &scene.lights), (40, &at_rest));
}

#[test]
fn paths_start_at_the_first_camera_loop_and_jump_only_at_cuts() {
    const FRAME: f64 = 1.0 / 64.0;
    for scene in all() {
        let path = scene.camera_path.as_ref().unwrap();
        assert_eq!(scene.cameras[0], path.at(0.0));
        let mut cuts = Vec::new();
        for time in (0..).map(|frame| f64::from(frame) * FRAME).take_while(|&time| time < path.duration()) {
            let (before, now) = (path.at(time - FRAME), path.at(time));
            assert_eq!(now, path.at(time + path.duration()));
            let jumps = before.position.distance(now.position) > 1.0
                || before.orientation.angle_between(now.orientation) > 0.02;
            assert_eq!(jumps, path.cuts_between(time - FRAME, time), "at {time} s");
            cuts.extend(jumps.then_some(time));
        }
        assert!(path.cuts().eq(cuts));
        assert!(path.cuts_between(1.0, 1.0 + path.duration()));
    }
}

#[test]
fn the_light_field_has_the_lights_asked_for() {
    for count in [0, 1, 1000] {
        assert_eq!(demo::lights(count, 7).lights.len(), count);
    }
    assert_ne!(demo::lights(9, 1).lights, demo::lights(9, 2).lights);
}

#[test]
fn no_lantern_is_shut_in() {
    let scene = demo::courtyard();
    let triangles: Vec<_> = triangles(&scene).collect();
    for light in &scene.lights {
        let LightKind::Point { position, .. } = light.kind else { panic!("{light:?}") };
        let near: Vec<_> = triangles.iter().filter(|corners| corners[0].distance(position) < 0.7).collect();
        let blocked = |direction: DVec3| {
            near.iter().any(|corners| {
                let [a, b, c] = corners.map(|corner| corner - position);
                let facing = a.cross(b).dot(c);
                [a.cross(b), b.cross(c), c.cross(a)].iter().all(|side| side.dot(direction) * facing > 0.0)
            })
        };
        let bearings = (0..16).map(|step| f64::from(step) * 0.39 + 0.01);
        let open = bearings.filter(|bearing| !blocked(DVec3::new(bearing.cos(), -0.1, bearing.sin()))).count();
        assert!(open >= 8, "{open} of 16 ways are open from {position}");
    }
}
