//! Cameras and lights, at the origin.

use std::f32::consts::{FRAC_PI_2, FRAC_PI_4};

use glam::{DQuat, DVec3, Vec3};

use super::schema;
use crate::{
    Camera, Light, LightKind, Projection,
    error::{Fault, Result},
    validate::check_camera,
};

pub(super) fn camera(lens: &schema::Camera, node_name: &str) -> Result<Camera> {
    let (projection, near, far) = match (&lens.perspective, &lens.orthographic) {
        (Some(view), orthographic) if orthographic.is_none() || lens.kind != "orthographic" => {
            (Projection::Perspective { vertical_fov: view.yfov }, view.znear.filter(|&near| near > 0.0), view.zfar)
        }
        (_, Some(view)) => (Projection::Orthographic { half_height: view.ymag.abs() }, view.znear, view.zfar),
        _ => return Err(Fault::new("it is neither perspective nor orthographic")),
    };
    let camera = Camera {
        name: if node_name.is_empty() { &lens.name } else { node_name }.to_owned(),
        position: DVec3::ZERO,
        orientation: DQuat::IDENTITY,
        projection,
        near,
        far: far.filter(|&far| far.is_finite() && far > near.unwrap_or(0.0)),
    };
    check_camera(&camera).map(|()| camera)
}

pub(super) fn light(light: &schema::Light) -> Light {
    let (position, direction) = (DVec3::ZERO, Vec3::NEG_Z);
    // Exporters write 0 for no range.
    let range = light.range.filter(|&range| range > 0.0 && range.is_finite());
    let kind = match light.kind {
        schema::LightKind::Point => LightKind::Point { position, range },
        schema::LightKind::Directional => LightKind::Directional { direction, angular_radius: 0.0 },
        schema::LightKind::Spot => {
            let outer_angle = light.spot.outer_cone_angle.unwrap_or(FRAC_PI_4).clamp(0.0, FRAC_PI_2);
            let inner_angle = light.spot.inner_cone_angle.unwrap_or(0.0).clamp(0.0, outer_angle);
            LightKind::Spot { position, range, direction, inner_angle, outer_angle }
        }
    };
    let color = light.color.map_or(Vec3::ONE, Vec3::from).max(Vec3::ZERO);
    Light { kind, intensity: color * light.intensity.unwrap_or(1.0).max(0.0) }
}
