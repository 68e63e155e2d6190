//! Do the `KHR_materials_` extensions follow their specifications, keep energy, and agree with the reference?

use std::f32::consts::{PI, TAU};

use kawara::Scene;
use kawara::glam::{Mat3, Vec2, Vec3};
use kawara::scene::{Environment, Material, TextureBinding, TextureSlot};

use crate::compare::{assert_pixels_match, assert_tiles_match, without_glints};
use crate::materials::{flat, panorama};
use crate::stage::*;

/// Unit vectors at a point of a floor whose tangent is +X and whose bitangent is -Z.
#[derive(Clone, Copy)]
struct Directions {
    viewer: Vec3,
    light: Vec3,
    half: Vec3,
}

impl Directions {
    fn fresnel(self, head_on: Vec3) -> Vec3 {
        head_on.lerp(Vec3::ONE, (1.0 - self.half.dot(self.light)).powi(5))
    }

    /// The distribution and visibility of KHR_materials_anisotropy, with GGX's alpha along `tangent` and across it.
    fn microfacets(self, [along, across]: [f32; 2], tangent: Vec3) -> f32 {
        let local = |direction| Mat3::from_cols(tangent, Vec3::Y.cross(tangent), Vec3::Y).transpose() * direction;
        let [viewer, light, half] = [self.viewer, self.light, self.half].map(local);
        let area = along * across;
        let distribution = area * (area / (half * Vec3::new(across, along, area)).length_squared()).powi(2) / PI;
        let stretch = Vec3::new(along, across, 1.0);
        distribution * 0.5 / (light.z * (viewer * stretch).length() + viewer.z * (light * stretch).length())
    }

    fn round_microfacets(self, roughness: f32) -> f32 {
        self.microfacets([roughness * roughness; 2], Vec3::X)
    }
}

/// Asserts that a floor of this material reflects the sun as the BRDF says.
#[track_caller]
fn assert_reflects(material: Material, tolerance: f32, brdf: impl Fn(Directions) -> Vec3) {
    let (camera, light) = (looking([0.0, 2.0, 1.5], [0.0; 3]), Vec3::new(0.2, 1.0, -0.7).normalize());
    let scene = scene_of([(floor([0.0; 3], 20.0), material)], [sun((-light).into(), 1.0)]);
    let expected = floor_picture(&camera, [32, 32], |point| {
        let viewer = (camera.position.as_vec3() - point).normalize();
        brdf(Directions { viewer, light, half: (viewer + light).normalize() }) * light.y
    });
    assert_pixels_match(&render(&gpu!(), &scene, &camera, [32, 32], ""), &expected, tolerance);
}

fn black(roughness: f32) -> Material {
    Material { roughness, specular: 1.0, ..matte([0.0; 3]) }
}

#[test]
fn a_clear_coat_reflects_and_dims_both_the_base_and_its_glow() {
    let (albedo, emissive) = (Vec3::new(0.5, 0.0, 0.0), Vec3::new(0.0, 0.0, 3.0));
    let material = Material { clearcoat: 0.8, clearcoat_roughness: 0.3, emissive, ..matte(albedo.into()) };
    assert_reflects(material, 0.015, |at| {
        let kept = 1.0 - 0.8 * (0.04 + 0.96 * (1.0 - at.viewer.y).powi(5));
        (albedo / PI + emissive / at.light.y) * kept + 0.8 * at.fresnel(Vec3::splat(0.04)) * at.round_microfacets(0.3)
    });
}

#[test]
fn sheen_is_the_charlie_distribution() {
    let sheen_color = Vec3::new(1.0, 0.5, 0.2);
    assert_reflects(Material { sheen_color, sheen_roughness: 0.7, ..matte([0.0; 3]) }, 0.005, |at| {
        let exponent = 0.7_f32.powi(-2);
        let distribution = (2.0 + exponent) * (1.0 - at.half.y * at.half.y).max(0.0).powf(exponent / 2.0) / TAU;
        sheen_color * distribution / (4.0 * (at.light.y + at.viewer.y - at.light.y * at.viewer.y))
    });
}

#[test]
fn anisotropy_stretches_the_highlight_along_the_turned_tangent() {
    assert_reflects(Material { anisotropy: 0.6, anisotropy_rotation: 0.5, ..black(0.3) }, 0.015, |at| {
        let tangent = Vec3::X * 0.5_f32.cos() + Vec3::NEG_Z * 0.5_f32.sin();
        at.fresnel(Vec3::splat(0.04)) * at.microfacets([0.09 + 0.91 * 0.36, 0.09], tangent)
    });
}

#[test]
fn the_index_of_refraction_and_the_specular_colour_set_the_reflectance() {
    assert_reflects(Material { ior: 2.4, ..black(0.2) }, 0.01, |at| {
        at.fresnel(Vec3::splat((1.4_f32 / 3.4).powi(2))) * at.round_microfacets(0.2)
    });
    // Specular-glossiness, as it is imported.
    let (diffuse, specular_color) = (Vec3::new(0.0, 0.3, 0.9), Vec3::new(0.6, 0.4, 0.1));
    let material = Material { ior: 0.0, specular_color, base_color: diffuse.extend(1.0), ..black(0.3) };
    assert_reflects(material, 0.025, |at| diffuse * 0.4 / PI + at.fresnel(specular_color) * at.round_microfacets(0.3));
}

/// A film's reflectance in linear sRGB, by Airy's sum over both polarisations at every wavelength.
fn film_reflectance(film: f32, base: f32, nanometres: f32, cosine: f32) -> Vec3 {
    let [inner, deepest] = [film, base].map(|ior| (1.0 - (1.0 - cosine * cosine) / (ior * ior)).sqrt());
    let amplitude = |near: f32, far: f32| (near - far) / (near + far);
    let polarised = [
        [amplitude(cosine, film * inner), amplitude(film * inner, base * deepest)],
        [amplitude(film * cosine, inner), amplitude(base * inner, film * deepest)],
    ];
    let (mut reflected, mut white) = (Vec3::ZERO, Vec3::ZERO);
    for wavelength in (380..=780).step_by(5).map(|nanometres| nanometres as f32) {
        // Wyman et al. 2013, "Simple Analytic Approximations to the CIE XYZ Color Matching Functions".
        let lobe = |peak: f32, below: f32, above: f32| {
            (-0.5 * ((wavelength - peak) / if wavelength < peak { below } else { above }).powi(2)).exp()
        };
        let response = Vec3::new(
            1.056 * lobe(599.8, 37.9, 31.0) + 0.362 * lobe(442.0, 16.0, 26.7) - 0.065 * lobe(501.1, 20.4, 26.2),
            0.821 * lobe(568.8, 46.9, 40.5) + 0.286 * lobe(530.9, 16.3, 31.1),
            1.217 * lobe(437.0, 11.8, 36.0) + 0.681 * lobe(459.0, 26.0, 13.8),
        );
        let phase = (2.0 * TAU * film * nanometres * inner / wavelength).cos();
        let airy =
            |[a, b]: [f32; 2]| (a * a + b * b + 2.0 * a * b * phase) / (1.0 + a * a * b * b + 2.0 * a * b * phase);
        reflected += response * (airy(polarised[0]) + airy(polarised[1])) / 2.0;
        white += response;
    }
    let to_rgb = Mat3::from_cols_array(&[3.2405, -0.9693, 0.0556, -1.5371, 1.8760, -0.2040, -0.4985, 0.0416, 1.0572]);
    to_rgb * reflected / (to_rgb * white)
}

#[test]
fn a_thin_film_has_the_colours_of_interference() {
    let gpu = gpu!();
    let films = [1.3, 1.8].into_iter().flat_map(|ior| [120.0, 250.0, 330.0, 400.0].map(|thickness| (ior, thickness)));
    let tiles = films.clone().enumerate().map(|(index, (iridescence_ior, thickness))| {
        let film =
            Material { iridescence: 1.0, iridescence_ior, iridescence_thickness: [0.0, thickness], ..black(0.0) };
        (floor([2.0 * index as f32 - 7.0, 0.0, 0.0], 1.0), film)
    });
    let scene = Scene { environment: Some(Environment::uniform(Vec3::ONE)), ..scene_of(tiles, []) };
    let picture = render(&gpu, &scene, &from_above(), [8, 1], "");
    for (pixel, (ior, thickness)) in picture.pixels.iter().zip(films) {
        let expected = film_reflectance(ior, 1.5, thickness, 1.0).max(Vec3::ZERO);
        // The specification's fit of the eye's responses is about this close.
        let tolerance = 0.2 * expected.max_element();
        assert!(
            Vec3::from_slice(pixel).abs_diff_eq(expected, tolerance),
            "{pixel:?} and not {expected} at {thickness}"
        );
    }
}

/// Nine spheres that fill the view from above, with every layer on a base of this colour.
fn layered_spheres(base: Material) -> Scene {
    let plastic = Material { metallic: 0.0, roughness: 0.5, ..base.clone() };
    let materials = [
        Material { clearcoat: 1.0, ..plastic.clone() },
        Material { clearcoat: 1.0, clearcoat_roughness: 0.6, roughness: 0.3, ..base.clone() },
        Material { sheen_color: Vec3::ONE, sheen_roughness: 0.3, ..plastic.clone() },
        Material { sheen_color: Vec3::ONE, sheen_roughness: 0.9, clearcoat: 0.5, ..plastic.clone() },
        Material { anisotropy: 0.6, roughness: 0.3, ..base.clone() },
        Material { anisotropy: 1.0, roughness: 0.1, anisotropy_rotation: 1.0, ..base.clone() },
        Material { iridescence: 1.0, iridescence_ior: 1.8, ..plastic.clone() },
        Material { ior: 2.4, specular: 0.7, ..plastic.clone() },
        Material { ior: 0.0, specular_color: Vec3::splat(0.5), ..plastic },
    ];
    let spheres = materials.into_iter().enumerate().map(|(index, material)| {
        let center = (Vec2::new((index % 3) as f32, (index / 3) as f32) - 1.0) / 1.5;
        let mut mesh = sphere([center.x, 0.0, center.y], 0.33, 16);
        mesh.tangents =
            mesh.normals.iter().map(|normal| normal.cross(Vec3::Z).normalize_or(Vec3::X).extend(1.0)).collect();
        (mesh, material)
    });
    scene_of(spheres, [])
}

#[test]
fn no_layer_gains_or_loses_in_a_white_furnace() {
    let gpu = gpu!();
    let mut scene =
        Scene { environment: Some(Environment::uniform(Vec3::ONE)), ..layered_spheres(Material::default()) };
    // A film's specification dims the base by its brightest channel, which loses light in the others.
    scene.instances.remove(6);
    let white = flat([36, 36], Vec3::ONE);
    assert_pixels_match(&render(&gpu, &scene, &from_above(), [36, 36], ""), &white, 0.005);
    assert_tiles_match(
        &render(&gpu, &scene, &from_above(), [36, 36], "mode=reference reference.samples=96"),
        &white,
        4,
        0.07,
    );
}

#[test]
fn every_layer_agrees_with_the_reference() {
    let gpu = gpu!();
    let mut scene =
        layered_spheres(Material { base_color: Vec3::new(0.3, 0.1, 0.05).extend(1.0), ..Default::default() });
    scene.environment =
        Some(panorama(16, |direction| (Vec3::new(1.0, 0.2, 0.6) * direction.x + direction.y).exp() * 0.3));
    scene.lights.push(sun([1.0, -1.0, 0.3], 0.5));
    let [actual, expected] =
        ["effects.shadows=true effects.reflections=true effects.gi=true", "mode=reference reference.samples=96"]
            .map(|changes| without_glints(render(&gpu, &scene, &from_above(), [72, 72], changes), 1.5));
    assert_tiles_match(&actual, &expected, 12, 0.08);
}

#[test]
fn each_layers_texture_scales_its_factor_by_the_right_channel() {
    use TextureSlot::*;
    let gpu = gpu!();
    const TEXEL: [u8; 4] = [204, 102, 153, 52];
    let [red, green, blue, alpha] = TEXEL.map(|byte| f32::from(byte) / 255.0);
    let srgb = Vec3::new(red, green, blue).map(|value| ((value + 0.055) / 1.055).powf(2.4));
    let coat = Material { clearcoat: 1.0, clearcoat_roughness: 0.8, ..matte([0.0; 3]) };
    let cloth = Material { sheen_color: Vec3::ONE, sheen_roughness: 1.0, ..matte([0.0; 3]) };
    let film = Material { iridescence: 1.0, iridescence_ior: 1.8, ..black(0.5) };
    let glass = Material { transmission: 1.0, roughness: 0.0, ..matte([1.0; 3]) };
    let wine = Material { thickness: 1.0, attenuation_distance: 1.0, attenuation_color: srgb, ..glass.clone() };
    let brushed = Material { anisotropy: 1.0, anisotropy_rotation: 0.9, ..black(0.3) };
    let turn = (2.0 * green - 1.0).atan2(2.0 * red - 1.0);
    let cases = [
        (Specular, black(0.5), Material { specular: alpha, ..black(0.5) }),
        (SpecularColor, black(0.5), Material { specular_color: srgb, ..black(0.5) }),
        (Glossiness, black(0.0), black(1.0 - alpha)),
        (Clearcoat, coat.clone(), Material { clearcoat: red, ..coat.clone() }),
        (ClearcoatRoughness, coat.clone(), Material { clearcoat_roughness: 0.8 * green, ..coat }),
        (SheenColor, cloth.clone(), Material { sheen_color: srgb, ..cloth.clone() }),
        (SheenRoughness, cloth.clone(), Material { sheen_roughness: alpha, ..cloth }),
        (Iridescence, film.clone(), Material { iridescence: red, ..film.clone() }),
        (IridescenceThickness, film.clone(), Material { iridescence_thickness: [0.0, 100.0 + 300.0 * green], ..film }),
        (Transmission, glass.clone(), Material { transmission: red, ..glass }),
        (Thickness, wine.clone(), Material { thickness: green, ..wine }),
        (Anisotropy, brushed.clone(), Material { anisotropy: blue, anisotropy_rotation: 0.9 + turn, ..brushed }),
    ];
    let textured = cases
        .clone()
        .map(|(slot, material, _)| Material { textures: [(slot, TextureBinding::new(0))].into(), ..material });
    let [actual, expected] = [textured, cases.map(|(.., material)| material)].map(|materials| {
        let tiles =
            (0..).zip(materials).map(|(index, material)| (floor([2.0 * index as f32 - 11.0, 0.0, 0.0], 1.0), material));
        let mut scene = scene_of(tiles, [sun([0.4, -1.0, 0.2], 3.0)]);
        (scene.textures, scene.environment) =
            (vec![texture(16, |_, _| TEXEL)], Some(Environment::uniform(Vec3::splat(0.2))));
        let mut picture = render(&gpu, &scene, &from_above(), [12, 1], "");
        // So that no tile is dark beside the rest.
        picture.pixels.iter_mut().for_each(|pixel| *pixel = pixel.map(f32::sqrt));
        picture
    });
    assert_pixels_match(&actual, &expected, 0.015);
}
