//! What `render` writes.

use serde_json::json;

use crate::scene::{self, COLOR};
use crate::workshop::{PLAIN, Workshop};

/// The rows of an EXR file.
fn exr(workshop: &Workshop, name: &str) -> Vec<Vec<[f32; 4]>> {
    let image = exr::prelude::read_first_rgba_layer_from_file(
        workshop.path(name),
        |size, _| vec![vec![[0.0; 4]; size.width()]; size.height()],
        |rows, place, pixel: (f32, f32, f32, f32)| rows[place.y()][place.x()] = pixel.into(),
    );
    image.unwrap().layer_data.channel_data.pixels
}

#[test]
fn the_first_picture_is_complete_with_no_display() {
    let Some(workshop) = Workshop::with_adapter() else { return };
    workshop
        .run(&format!("render room.gltf -o out/a.png --size 32x32 --show albedo --set textures.format=plain {PLAIN}"));
    assert_eq!(workshop.list("out"), ["a.png"]);
    // The texture's red grows to the right and its green downwards, over the middle half of the picture.
    let picture = workshop.png("out/a.png");
    for (x, y) in [(10, 10), (21, 10), (16, 16), (10, 21), (21, 21)] {
        let (expected, pixel) = ([x, y].map(|place| (place - 8) * 16 + 8), picture[(x, y)]);
        assert!((0..2).all(|channel| expected[channel].abs_diff(pixel[channel].into()) <= 6), "{x},{y}: {pixel:?}");
    }
}

#[test]
fn exr_holds_radiance_and_alpha_is_coverage() {
    let Some(workshop) = Workshop::with_adapter() else { return };
    workshop.run(&format!("render card.gltf -o a.EXR --size 12x8 --transparent --env sky {PLAIN}"));
    let rows = exr(&workshop, "a.EXR");
    assert_eq!((rows[0].len(), rows.len()), (12, 8));
    for (x, y) in (0..12).flat_map(|x| (0..8).map(move |y| (x, y))) {
        let is_inside = (4..8).contains(&x) && (2..6).contains(&y);
        let expected = if is_inside { [COLOR[0], COLOR[1], COLOR[2], 1.0] } else { [0.0; 4] };
        assert!(rows[y][x].iter().zip(expected).all(|(a, b)| (a - b).abs() <= 0.01 * b), "{x},{y}: {:?}", rows[y][x]);
    }
}

#[test]
fn a_sequence_has_every_frame_and_follows_an_animated_camera() {
    let Some(workshop) = Workshop::with_adapter() else { return };
    workshop.write("out/002.png", "finished earlier");
    let frames = "--frames 0..4 --fps 4 --skip-existing";
    workshop.run(&format!("render card.gltf -o out/###.png --size 32x16 --transparent {frames} {PLAIN}"));
    assert_eq!(workshop.list("out"), ["000.png", "001.png", "002.png", "003.png", "004.png"]);
    assert_eq!(workshop.read("out/002.png"), b"finished earlier");
    for frame in [0, 1, 3, 4] {
        let picture = workshop.png(&format!("out/00{frame}.png"));
        let covered: Vec<_> = (0..32).filter(|&x| picture[(x, 8)][3] == 255).collect();
        assert_eq!(covered, Vec::from_iter(12 - 2 * frame..20 - 2 * frame), "frame {frame}");
    }
}

#[test]
fn a_frame_has_the_same_bytes_alone_again_and_in_a_sequence() {
    let Some(workshop) = Workshop::with_adapter() else { return };
    // Textures, every ray effect and automatic exposure are on. The first run bakes, and the others don't.
    let render = |rest| workshop.run(&format!("render room.gltf --size 48x32 --fps 2 --set still_frames=4 {rest}"));
    render("-o alone.png --time 1");
    render("-o again.png --time 1");
    render("-o out/##.png --frames 0..2");
    assert!(workshop.read("alone.png") == workshop.read("again.png"));
    assert!(workshop.read("alone.png") == workshop.read("out/02.png"));
    assert!(workshop.read("out/01.png") != workshop.read("out/02.png"));
}

#[test]
fn an_animation_that_starts_empty_is_exposed_for_what_comes() {
    let Some(workshop) = Workshop::with_adapter() else { return };
    // A grey card under a strong light, which the camera reaches only in the second half of the clip.
    let mut late = scene::card(COLOR);
    late["materials"] =
        json!([{ "pbrMetallicRoughness": { "baseColorFactor": [0.3, 0.3, 0.3, 1], "metallicFactor": 0 } }]);
    late["extensions"]["KHR_lights_punctual"]["lights"] = json!([{ "type": "directional", "intensity": 50000 }]);
    late["nodes"][0]["translation"] = json!([1.3, 0, 0]);
    workshop.write("late.gltf", late.to_string());
    let plain = PLAIN.replace("--set exposure=1", "--size 16x16 --fov 10");
    for env in ["none", "sky"] {
        workshop.run(&format!("render late.gltf -o timed.png --time 1 --env {env} {plain}"));
        workshop.run(&format!("render late.gltf -o still.png --eye 1,0,2 --target 1,0,0 --env {env} {plain}"));
        let [timed, still] = ["timed.png", "still.png"].map(|name| workshop.png(name)[(12, 8)][1]);
        assert!((80..200).contains(&still) && timed.abs_diff(still) <= 8, "{env}: {timed} and {still}");
    }
}

#[test]
fn the_default_camera_frames_all_of_an_animation() {
    let Some(workshop) = Workshop::with_adapter() else { return };
    // The card is far from its rest pose, and moves by its own width.
    let mut away = scene::card(COLOR);
    away["animations"][0]["channels"][0]["target"]["node"] = json!(0);
    away["scenes"][0]["nodes"] = json!([0]);
    workshop.write("away.gltf", away.to_string());
    workshop.run(&format!("render away.gltf -o out/##.png --size 32x32 --frames 0..1 --fps 1 --transparent {PLAIN}"));
    for name in ["out/00.png", "out/01.png"] {
        let picture = workshop.png(name);
        let covered: Vec<_> = picture.enumerate_pixels().filter(|(.., pixel)| pixel[3] > 0).collect();
        assert!(covered.len() > 100, "{name}: {}", covered.len());
        assert!(covered.iter().all(|(x, y, _)| (1..31).contains(x) && (1..31).contains(y)), "{name} is cut off");
    }
}

#[test]
fn a_scene_whose_lights_are_all_off_gets_the_sky() {
    let Some(workshop) = Workshop::with_adapter() else { return };
    let mut dark = scene::card(COLOR);
    dark["extensions"]["KHR_lights_punctual"]["lights"][0]["intensity"] = json!(0);
    workshop.write("dark.gltf", dark.to_string());
    for (name, has_sky) in [("dark", true), ("card", false)] {
        workshop.run(&format!("render {name}.gltf -o a.exr --size 8x8 {PLAIN}"));
        assert_eq!(exr(&workshop, "a.exr")[0][0][2] > 0.0, has_sky, "{name}");
    }
}

#[test]
fn the_environment_turns_and_brightens() {
    let Some(workshop) = Workshop::with_adapter() else { return };
    // Red where Z is negative, and green where it is positive.
    let halves = |x, _| if x < 16 { (1.0f32, 0.0f32, 0.0f32) } else { (0.0, 1.0, 0.0) };
    exr::prelude::write_rgb_file(workshop.path("halves.exr"), 32, 16, halves).unwrap();
    for (options, expected) in [("", [1.0, 0.0]), ("--env-rotation -180 --env-intensity 3", [0.0, 3.0])] {
        workshop.run(&format!("render card.gltf -o a.exr --size 8x8 --env halves.exr {options} {PLAIN}"));
        let [red, green, ..] = exr(&workshop, "a.exr")[0][4];
        assert!((red - expected[0]).abs() + (green - expected[1]).abs() < 0.02, "{options}: {red}, {green}");
    }
}

#[test]
#[cfg(unix)]
fn an_output_keeps_its_link_and_its_permissions() {
    use std::os::unix::fs::PermissionsExt;
    let Some(workshop) = Workshop::with_adapter() else { return };
    workshop.write("out/a.png", "an earlier picture");
    std::fs::set_permissions(workshop.path("out/a.png"), PermissionsExt::from_mode(0o640)).unwrap();
    std::os::unix::fs::symlink("out/a.png", workshop.path("latest.png")).unwrap();
    workshop.run(&format!("render card.gltf -o latest.png --size 8x4 {PLAIN}"));
    assert!(workshop.path("latest.png").is_symlink());
    assert_eq!(workshop.png("out/a.png").dimensions(), (8, 4));
    assert_eq!(workshop.path("out/a.png").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[cfg(unix)]
mod interrupted {
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Child, Command, Stdio};

    use signal_hook::consts::SIGINT;

    use super::*;
    use crate::workshop::{Running, wait_for};

    fn press_ctrl_c(child: &Child) {
        Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    }

    /// Interrupts the program once `is_busy`. Its work must outlast any delay, on any number of cores.
    fn interrupt(workshop: &Workshop, line: &str, is_busy: impl Fn() -> bool) {
        let Running(child) = &mut Running(workshop.command(line).env("RAYON_NUM_THREADS", "1").spawn().unwrap());
        wait_for("the work to start", || (is_busy() || child.try_wait().unwrap().is_some()).then_some(()));
        press_ctrl_c(child);
        assert_eq!(child.wait().unwrap().signal(), Some(SIGINT));
    }

    #[test]
    fn a_signal_in_the_last_moment_is_no_success() {
        let workshop = Workshop::new();
        assert!(Command::new("mkfifo").arg(workshop.path("held.toml")).status().unwrap().success());
        let mut child = workshop.command("bake --clear --config held.toml").stdout(Stdio::null()).spawn().unwrap();
        // The pipe opens when the program reads it, and holds it there until it is closed.
        let pipe = std::fs::File::create(workshop.path("held.toml")).unwrap();
        press_ctrl_c(&child);
        drop(pipe);
        assert_eq!(child.wait().unwrap().signal(), Some(SIGINT));
    }

    #[test]
    fn a_sequence_leaves_only_whole_pictures() {
        let Some(workshop) = Workshop::with_adapter() else { return };
        let line = format!("render card.gltf -o out/####.exr --size 256x256 --frames 0..9999999 {PLAIN}");
        interrupt(&workshop, &line, || workshop.list("out").len() > 1);
        for name in workshop.list("out") {
            assert!(name.strip_suffix(".exr").is_some_and(|number| number.parse::<u32>().is_ok()), "{name}");
            assert_eq!(exr(&workshop, &format!("out/{name}")).len(), 256);
        }
    }

    #[test]
    fn baking_leaves_no_unfinished_pack() {
        let workshop = Workshop::new();
        let is_unfinished = || workshop.list("cache").iter().any(|name| name.ends_with("unfinished"));
        // Hours of work. The size of compressed packs isn't known ahead, so no disk is found too small for them.
        interrupt(
            &workshop,
            "bake demo:terrain --set demo.terrain_textures=1024 --set textures.lz4=true",
            is_unfinished,
        );
        assert!(!is_unfinished());
    }
}
