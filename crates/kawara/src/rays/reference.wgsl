// The reference: one more path from the camera for each pixel, averaged with all before it.
// Constant: ANTI_ALIASED, whether paths start all over the pixel or at its centre.

#import rays/path

const SHARP_TEXTURES = true;

var<uniform> rules: PathRules;
var reference_out: texture_storage_2d<rgba32float, read_write>;
var<uniform> samples_before: u32;

fn known_radiance(path: Path, hit: Hit, rules: PathRules) -> vec4f {
    return vec4(0.0);
}

fn ray_main(item: u32) {
    let pixel = pixel_of_item(item);
    if outside_view(pixel) {
        return;
    }
    var random = random_for(pixel, samples_before, PURPOSE_REFERENCE);
    let ray = screen_ray(vec2f(pixel) + select(vec2(0.5), random_pair(&random), ANTI_ALIASED));
    let cone = Cone(pixel, view.pixel_height * view.texture_scale, view.pixel_spread * view.texture_scale);
    var path = start_path(Ray(ray.origin, normalize(ray.direction)), cone);
    follow_path(&path, Vertex(), true, vec2(view.near, min(view.far, HUGE)) * length(ray.direction), rules, &random);

    let sample = select(background(normalize(ray.direction)), vec4(path.radiance, 1.0), path.is_covered);
    let mean = textureLoad(reference_out, pixel);
    textureStore(reference_out, pixel, select(mean + (sample - mean) / f32(samples_before + 1u), sample, samples_before == 0u));
}
