// The camera and the frame.
//
// Shaders work in world axes with the camera at the origin. Buffers hold positions relative to an anchor near the
// camera, and `view.eye` is the camera in those terms. A "distance" is measured along `view.forward`.

#import common/math

struct View {
    // To (x w, y w, distance, w), with x and y in jittered pixels from the top left.
    screen_from_world: mat4x4f,
    // The same for the last frame, without jitter, at this frame's size.
    previous_screen_from_world: mat4x4f,
    eye: vec3f,
    near: f32,
    previous_eye: vec3f,
    far: f32,
    // Its length is a pixel's width over its height.
    right: vec3f,
    // A pixel is `pixel_height + pixel_spread * distance` metres high; one of the two is zero.
    pixel_spread: f32,
    up: vec3f,
    pixel_height: f32,
    forward: vec3f,
    scene_radius: f32,
    // Pixels that are shaded. Textures may be larger.
    size: vec2u,
    previous_size: vec2u,
    output_size: vec2u,
    // From a pixel's centre to the point that it samples.
    jitter: vec2f,
    // Frames since history was dropped.
    frame: u32,
    // Scales texture footprints: below 1 where frames are accumulated.
    texture_scale: f32,
    transparent_background: u32,
    // Whether it is a shadow map's, which sees the backs of triangles too, and no lines or points.
    is_light: u32,
    // Whether the frame must come out the same every time.
    is_repeatable: u32,
}

var<uniform> view: View;

fn outside_view(pixel: vec2u) -> bool {
    return any(pixel >= view.size);
}

fn pixel_size(distance: f32) -> f32 {
    return view.pixel_height + view.pixel_spread * distance;
}

// The ray through a point of the screen. Its direction advances the distance by one.
fn screen_ray(point: vec2f) -> Ray {
    let offset = point + view.jitter - 0.5 * vec2f(view.size);
    let across = view.right * offset.x - view.up * offset.y;
    return Ray(across * view.pixel_height, view.forward + across * view.pixel_spread);
}

fn pixel_ray(pixel: vec2u) -> Ray {
    return screen_ray(vec2f(pixel) + 0.5);
}

// Reversed Z with no far plane: 1 at the near plane, 0 for the background. The function is its own inverse.
fn depth_from_distance(distance: f32) -> f32 {
    return view.near / distance;
}

fn distance_from_depth(depth: f32) -> f32 {
    return view.near / max(depth, TINY);
}

// Lists the pixels in 8x4 blocks, so that neighbouring threads take neighbouring pixels. Some lie outside the view.
fn pixel_of_item(item: u32) -> vec2u {
    let blocks_across = (view.size.x + 7u) / 8u;
    let block = item / 32u;
    return vec2(block % blocks_across * 8u + item % 8u, block / blocks_across * 4u + item / 8u % 4u);
}

fn pixel_item_count() -> u32 {
    return (view.size.x + 7u) / 8u * ((view.size.y + 3u) / 4u) * 32u;
}
