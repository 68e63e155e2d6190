//! From a path to a picture: `cargo run --release --example headless -- SCENE OUT.png [HEIGHT]`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let argument = |index, default: &str| std::env::args().nth(index).unwrap_or(default.into());
    let height: u32 = argument(3, "720").parse()?;
    let size = [height.saturating_mul(16) / 9, height];
    let scene = kawara::open_scene(argument(1, "demo:courtyard"))?;
    let camera = kawara::default_camera(&scene, size);
    let gpu = kawara::Gpu::open(&Default::default())?;
    let mut renderer = kawara::Renderer::new(&gpu, scene, Default::default())?;
    Ok(renderer.capture(&camera, size)?.save_png(argument(2, "headless.png"))?)
}
