// The reference: one more path from the camera for each pixel, averaged with all before it.
// Constant: ANTI_ALIASED, whether paths start all over the pixel or at its centre.

#import rays/workers

var<uniform> rules: PathRules;
var reference_out: texture_storage_2d<rgba32float, read_write>;
var<uniform> samples_before: u32;

fn path_count() -> u32 {
    return pixel_item_count();
}

fn begin_path(item: u32, path: ptr<function, Path>, vertex: ptr<function, Vertex>) {
    let pixel = min(pixel_of_item(item), view.size - 1u);
    var random = random_for(pixel, samples_before, PURPOSE_REFERENCE);
    let ray = screen_ray(vec2f(pixel) + select(vec2(0.5), random_pair(&random), ANTI_ALIASED));
    // Hits read one texel of a sharp mip, and the many paths through a pixel do the filtering.
    let narrowing = 0.5 * view.texture_scale;
    let cone = Cone(pixel, view.pixel_height * narrowing, view.pixel_spread * narrowing);
    let range = vec2(view.near, min(view.far, HUGE)) * length(ray.direction);
    *path = path_from_camera(Ray(ray.origin, normalize(ray.direction)), range, cone, rules, random);
}

fn ends_at(path: ptr<function, Path>, vertex: ptr<function, Vertex>, hit: Hit) -> bool {
    return false;
}

fn end_path(path: Path) {
    let pixel = pixel_of_item(path.item);
    if outside_view(pixel) {
        return;
    }
    let sample = select(background(path.ray.direction), vec4(path.radiance, 1.0), path.first.distance < HUGE);
    let mean = textureLoad(reference_out, pixel);
    textureStore(
        reference_out,
        pixel,
        select(mean + (sample - mean) / f32(samples_before + 1u), sample, samples_before == 0u),
    );
}
