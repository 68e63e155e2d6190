// The one BRDF: Lambert under GGX, under sheen, under a clear coat.
//
// Each layer takes away from those below it exactly the light that it reflects towards this viewer, so that a white
// surface in a white furnace vanishes at every angle and roughness.

#import material/iridescence
#import material/surface

var albedo_map: texture_2d<f32>;
var clamp_sampler: sampler;

// A surface as seen from one direction, with all that doesn't depend on the light worked out.
struct Brdf {
    normal: vec3f,
    toward_viewer: vec3f,
    n_dot_v: f32,
    roughness: f32,
    // The albedos of the lobes; those of layers are zero without them.
    diffuse: vec3f,
    specular: vec3f,
    sheen: vec3f,
    clearcoat: f32,
    transmitted: vec3f,
    // The specular lobe's reflectance head on and at grazing.
    head_on: vec3f,
    grazing: vec3f,

    layered: bool,
    // GGX's alpha along `tangent` and across it.
    alpha: vec2f,
    tangent: vec3f,
    sheen_scale: vec3f,
    sheen_roughness: f32,
    clearcoat_scale: f32,
    clearcoat_roughness: f32,
    clearcoat_normal: vec3f,
}

fn lobe_albedos(n_dot_v: f32, roughness: f32) -> vec3f {
    let size = vec2f(textureDimensions(albedo_map));
    let uv = (vec2(sqrt(n_dot_v), roughness) * (size - 1.0) + 0.5) / size;
    return textureSampleLevel(albedo_map, clamp_sampler, uv, 0.0).rgb;
}

// The head-on reflectance with which Schlick's curve passes through the film's at this angle.
fn under_film(head_on: vec3f, surface: Surface, n_dot_v: f32) -> vec3f {
    let film = thin_film_reflectance(head_on, surface.iridescence_ior, surface.iridescence_thickness, n_dot_v);
    let grazing = min(fresnel_weight(n_dot_v), 0.99);
    return mix(head_on, saturate((film - grazing) / (1.0 - grazing)), surface.iridescence);
}

// What stretching leaves of a round lobe's albedo. It roughens one of the two axes, and the viewer counts only as it
// leans along that one. This is within 2% of the integral on average, and 7% up to 70 degrees from the normal.
fn stretched_albedo_ratio(brdf: Brdf) -> f32 {
    let cosine = normalize(vec2(brdf.n_dot_v, dot(brdf.tangent, brdf.toward_viewer))).x;
    let rough = lobe_albedos(cosine, sqrt(brdf.alpha.x));
    let unstretched = lobe_albedos(cosine, brdf.roughness);
    return sqrt((rough.x + rough.y) / (unstretched.x + unstretched.y));
}

fn brdf_of(surface: Surface, toward_viewer: vec3f) -> Brdf {
    var brdf: Brdf;
    brdf.normal = surface.normal;
    brdf.toward_viewer = toward_viewer;
    brdf.n_dot_v = clamp(dot(surface.normal, toward_viewer), 1e-3, 1.0);
    brdf.roughness = surface.roughness;
    brdf.alpha = vec2(alpha_of(surface.roughness));
    brdf.layered = HAS_LAYERS && surface.layered;

    var dielectric = surface.reflectance * surface.specular;
    var metal = surface.base_color;
    var table = lobe_albedos(brdf.n_dot_v, surface.roughness).rg;
    if HAS_IRIDESCENCE && surface.iridescence > 0.0 {
        dielectric = under_film(dielectric, surface, brdf.n_dot_v);
        metal = under_film(metal, surface, brdf.n_dot_v);
    }
    if HAS_ANISOTROPY && brdf.layered {
        brdf.alpha.x = mix(brdf.alpha.x, 1.0, square(surface.anisotropy));
        let along = surface.anisotropy_direction - surface.normal * dot(surface.normal, surface.anisotropy_direction);
        brdf.tangent = normalize_or(along, basis_around(surface.normal)[0]);
        if surface.anisotropy > 0.0 {
            // Fresnel's share is that of a round lobe of the same mean slope.
            let alike = lobe_albedos(brdf.n_dot_v, sqrt(0.5 * (brdf.alpha.x + brdf.alpha.y))).rg;
            table = alike * (table.x + table.y) / (alike.x + alike.y) * stretched_albedo_ratio(brdf);
        }
    }

    // Light that bounces between microfacets is put back by scaling the lobe. Turquin 2019, "Practical Multiple
    // Scattering Compensation for Microfacet Models".
    let lost = max(1.0 / (table.x + table.y) - 1.0, 0.0);
    let dielectric_gain = (1.0 + dielectric * lost) * (1.0 - surface.metallic);
    let metal_gain = (1.0 + metal * lost) * surface.metallic;
    brdf.head_on = dielectric * dielectric_gain + metal * metal_gain;
    brdf.grazing = surface.specular * dielectric_gain + metal_gain;
    let reflected = largest((dielectric * table.x + surface.specular * table.y) * dielectric_gain);
    brdf.diffuse = surface.base_color * max(1.0 - surface.metallic - reflected, 0.0);
    if brdf.layered {
        add_layers(&brdf, surface);
    }
    brdf.specular = brdf.head_on * table.x + brdf.grazing * table.y;
    return brdf;
}

fn add_layers(brdf: ptr<function, Brdf>, surface: Surface) {
    brdf.clearcoat_scale = surface.clearcoat;
    brdf.clearcoat_roughness = surface.clearcoat_roughness;
    brdf.clearcoat_normal = surface.clearcoat_normal;
    let coat_cosine = saturate(dot(surface.clearcoat_normal, brdf.toward_viewer));
    let coat_table = lobe_albedos(coat_cosine, surface.clearcoat_roughness);
    brdf.clearcoat = surface.clearcoat * (CLEARCOAT_REFLECTANCE * coat_table.x + coat_table.y);

    if HAS_SHEEN {
        // At grazing angles the sheen model reflects more than it receives, and is scaled back.
        let sheen_albedo = lobe_albedos(brdf.n_dot_v, surface.sheen_roughness).b;
        brdf.sheen_roughness = surface.sheen_roughness;
        brdf.sheen_scale = surface.sheen_color * (1.0 - brdf.clearcoat) / max(sheen_albedo, 1.0);
        brdf.sheen = brdf.sheen_scale * sheen_albedo;
    }

    let remaining = max(1.0 - brdf.clearcoat - largest(brdf.sheen), 0.0);
    brdf.head_on *= remaining;
    brdf.grazing *= remaining;
    brdf.transmitted = brdf.diffuse * remaining * surface.transmission;
    brdf.diffuse *= remaining * (1.0 - surface.transmission);
}

// The albedo of the lobes that gather light from the whole hemisphere, and of those that mirror it.
fn matte_albedo(brdf: Brdf) -> vec3f {
    return brdf.diffuse + brdf.sheen;
}

fn glossy_albedo(brdf: Brdf) -> vec3f {
    return brdf.specular + brdf.clearcoat;
}

fn sharpest_roughness(brdf: Brdf) -> f32 {
    return select(brdf.roughness, min(brdf.roughness, brdf.clearcoat_roughness), brdf.clearcoat > 0.0);
}

fn specular_frame(brdf: Brdf) -> mat3x3f {
    if HAS_ANISOTROPY && brdf.layered {
        return mat3x3(brdf.tangent, cross(brdf.normal, brdf.tangent), brdf.normal);
    }
    return basis_around(brdf.normal);
}

// The BRDF times the cosine: radiance towards the viewer for each lux from `toward_light`.
fn reflected(brdf: Brdf, toward_light: vec3f) -> vec3f {
    let n_dot_l = dot(brdf.normal, toward_light);
    if n_dot_l <= 0.0 {
        return vec3(0.0);
    }
    let half = normalize(toward_light + brdf.toward_viewer);
    let n_dot_h = dot(brdf.normal, half);
    let grazing = fresnel_weight(dot(half, toward_light));
    let fresnel = mix(brdf.head_on, brdf.grazing, grazing);
    var specular = ggx(brdf.alpha.x, n_dot_h, brdf.n_dot_v, n_dot_l);
    if !HAS_LAYERS || !brdf.layered {
        return (brdf.diffuse / PI + fresnel * specular) * n_dot_l;
    }

    if HAS_ANISOTROPY {
        let frame = specular_frame(brdf);
        specular = ggx_anisotropic(brdf.alpha, half * frame, brdf.toward_viewer * frame, toward_light * frame);
    }
    var fuzz = vec3(0.0);
    if HAS_SHEEN {
        fuzz = brdf.sheen_scale * sheen(brdf.sheen_roughness, n_dot_h, brdf.n_dot_v, n_dot_l);
    }
    let coat_cosines = max(brdf.clearcoat_normal * mat3x3(half, brdf.toward_viewer, toward_light), vec3(1e-4));
    let coat = ggx(alpha_of(brdf.clearcoat_roughness), coat_cosines.x, coat_cosines.y, coat_cosines.z) * coat_cosines.z;
    let coat_fresnel = brdf.clearcoat_scale * mix(CLEARCOAT_REFLECTANCE, 1.0, grazing);
    return (brdf.diffuse / PI + fresnel * specular + fuzz) * n_dot_l + coat_fresnel * coat;
}
