//! What the program prints, and the shapes of its JSON.

use serde_json::Value;

use crate::workshop::{PLAIN, Workshop};

fn assert_describes_frames(report: &Value) {
    assert!(report["adapter"].is_string() && report["rays"]["backend"].is_string(), "{report:#}");
    assert!(report["frame_ms"].as_f64().unwrap() > 0.0);
    assert!(report["passes"].as_object().unwrap().values().all(|time| time.as_f64().unwrap() >= 0.0));
    assert!((1..=16).contains(&report["gbuffer_bytes_per_pixel"].as_u64().unwrap()));
    assert_eq!(report["textures"]["store"], "atlas");
    let [all, resident, pool, loaded, evicted] =
        ["virtual_bytes", "resident_bytes", "pool_bytes", "tiles_loaded", "tiles_evicted"]
            .map(|key| report["textures"][key].as_u64().unwrap());
    assert!(all > 0 && (1..=pool).contains(&resident) && evicted <= loaded, "{report:#}");
}

#[test]
fn the_statistics_of_a_reference_render_give_its_samples() {
    let Some(workshop) = Workshop::with_adapter() else { return };
    workshop.run("render room.gltf -o a.exr --size 16x8 --stats a.json --set mode=reference --set reference.samples=3");
    let report = workshop.json("a.json");
    assert_describes_frames(&report);
    assert_eq!((&report["mode"], &report["reference"]["samples"]), (&"reference".into(), &3.into()));
    assert_eq!(report["size"], serde_json::json!([16, 8]));
    assert!(report["picture_ms"].as_f64().unwrap() > 0.0);
    assert_ne!(report["rays"]["backend"], "off");

    let stage = |name: &str| ["start_ms", "ms", "thread_ms"].map(|key| report["stages"][name][key].as_f64().unwrap());
    let (mut last_start_ms, mut end_ms) = (-1.0, 0.0);
    for name in ["import", "upload", "open_textures", "picture", "read_back", "write"] {
        let [start_ms, ms, thread_ms] = stage(name);
        assert!(start_ms > last_start_ms && ms > 0.0 && thread_ms == ms, "{name}: {:#}", report["stages"]);
        (last_start_ms, end_ms) = (start_ms, start_ms + ms);
    }
    assert!(end_ms < report["elapsed_ms"].as_f64().unwrap());
}

#[test]
fn bench_keeps_to_given_budgets_and_traces_every_frame() {
    let Some(workshop) = Workshop::with_adapter() else { return };
    let options = "--frames 3 --json --budget shade=1e-9 --budget build=70 --trace trace.json --last-frame last.png";
    let report =
        serde_json::from_str(&workshop.run(&format!("bench room.gltf --size 16x8 {options} {PLAIN}"))).unwrap();
    assert_describes_frames(&report);
    assert_eq!(workshop.png("last.png").dimensions(), (16, 8));
    let passes = report["passes"].as_object().unwrap();
    let parts = report["parts"].as_array().unwrap().iter();
    let budgets: Vec<_> = parts.map(|part| (part["budget_ms"].as_f64().unwrap(), part["advice"].is_string())).collect();
    assert_eq!(budgets, [(70.0, false), (10.0, false), (1e-9, !passes.is_empty())]);

    let trace = workshop.json("trace.json");
    let slices = |name: &str| -> Vec<[i64; 2]> {
        let events = trace["traceEvents"].as_array().unwrap().iter();
        let named = events.filter(|event| event["ph"] == "X" && event["name"] == name);
        named.map(|event| ["ts", "dur"].map(|key| event[key].as_i64().unwrap())).collect()
    };
    let frames = slices("frame");
    assert!(frames.len() == 3 && frames.is_sorted_by(|[start, length], [next, _]| start + length <= *next));
    for pass in passes.keys() {
        let is_in_a_frame =
            |[at, _]: &[i64; 2]| frames.iter().any(|&[start, length]| (start..=start + length).contains(at));
        assert!(!slices(pass).is_empty() && slices(pass).iter().all(is_in_a_frame), "{pass}");
    }
}

#[test]
fn bench_moves_the_lanterns_of_the_terrain() {
    let Some(workshop) = Workshop::with_adapter() else { return };
    let terrain =
        "demo:terrain --set demo.terrain_textures=1 --set demo.terrain_size=16 --set demo.terrain_lights=4096";
    let view = format!("{terrain} --eye 0,400,1 --target 0,0,0 --size 32x32 --env none {PLAIN}");
    let unshadowed = "--set effects.shadows=false --set effects.ao=false";
    for frames in [1, 9] {
        workshop.run(&format!("bench {view} {unshadowed} --frames {frames} --last-frame {frames}.png"));
    }
    assert!(workshop.png("1.png") != workshop.png("9.png"));
}

#[test]
fn info_describes_each_adapter() {
    let Some(workshop) = Workshop::with_adapter() else { return };
    let (report, table): (Value, _) =
        (serde_json::from_str(&workshop.run("info --json")).unwrap(), workshop.run("info"));
    for adapter in report["adapters"].as_array().filter(|adapters| !adapters.is_empty()).unwrap() {
        assert!(table.contains(adapter["name"].as_str().unwrap()), "{table}");
        assert!(adapter["backend"].is_string() && adapter["features"].is_array() && adapter["budgets"].is_array());
        for key in ["node_index", "tile_based", "uma", "cache_coherent_uma", "isolated_mmu"] {
            assert!(adapter["architecture"].get(key).is_some(), "{key}: {adapter:#}");
        }
    }
}

#[test]
fn a_scene_is_baked_once() {
    let workshop = Workshop::new();
    assert!(workshop.run("bake room.gltf").starts_with("Baked 1 textures and found 0"));
    assert!(workshop.run("bake room.gltf").starts_with("Baked 0 textures and found 1"));
    workshop.run("bake --clear");
    assert!(workshop.list("cache").is_empty());
}

#[test]
fn completions_know_the_options_and_their_words() {
    let workshop = Workshop::new();
    for shell in ["bash", "zsh", "fish"] {
        let script = workshop.run(&format!("completions {shell}"));
        assert!(script.contains("env-rotation") && script.contains("albedo"), "{shell}");
    }
}
