//! A small modelling kit. Texture coordinates are in metres, so one material fits shapes of any size.

use std::f32::consts::{PI, TAU};

use glam::{Affine3A, Mat3, Quat, Vec2, Vec2Swizzles, Vec3};

use crate::Mesh;

#[derive(Clone, Copy)]
pub struct Vertex {
    pub position: Vec3,
    pub normal: Vec3,
    pub uv: Vec2,
    pub color: Vec3,
}

impl Vertex {
    pub fn new(position: Vec3, normal: Vec3, uv: Vec2) -> Self {
        Self { position, normal, uv, color: Vec3::ONE }
    }
}

/// Triangles that can be moved, bent, coloured and joined before they become a [`Mesh`].
#[derive(Clone, Default)]
pub struct Shape {
    vertices: Vec<Vertex>,
    triangles: Vec<[u32; 3]>,
}

impl Shape {
    /// A sheet of `columns` by `rows` quads. From its front, columns count to the right and rows upwards.
    pub fn grid(columns: usize, rows: usize, vertex: impl Fn(usize, usize) -> Vertex) -> Self {
        let corners = |columns, rows| (0..rows).flat_map(move |row| (0..columns).map(move |column| (column, row)));
        let vertices = corners(columns + 1, rows + 1).map(|(column, row)| vertex(column, row)).collect();
        let mut shape = Self { vertices, triangles: Vec::new() };
        for (column, row) in corners(columns, rows) {
            let (low, high) = (row * (columns + 1) + column, (row + 1) * (columns + 1) + column);
            shape.face(&[low, low + 1, high + 1, high]);
        }
        shape
    }

    /// A smooth [`grid`](Self::grid) through the points that a function gives for the unit square.
    pub fn surface(columns: usize, rows: usize, point: impl Fn(Vec2) -> Vec3) -> Self {
        const STEP: f32 = 1e-3;
        let along = |at: Vec2, axis: Vec2| (point(at + axis * STEP) - point(at - axis * STEP)) / (2.0 * STEP);
        let size = Vec2::from(Vec2::AXES.map(|axis| along(Vec2::splat(0.5), axis).length()));
        Self::grid(columns, rows, |column, row| {
            let at = Vec2::new(column as f32 / columns as f32, row as f32 / rows as f32);
            let normal = along(at, Vec2::X).cross(along(at, Vec2::Y)).normalize();
            Vertex::new(point(at), normal, Vec2::new(at.x, 1.0 - at.y) * size)
        })
    }

    /// A level rectangle round the origin that faces up.
    pub fn floor(width: f32, depth: f32) -> Self {
        Self::surface(1, 1, |at| Vec3::new((at.x - 0.5) * width, 0.0, (0.5 - at.y) * depth))
    }

    /// Turns a profile of `[radius, height]`, listed from the bottom up, about the Y axis. Sharp corners stay sharp.
    pub fn lathe(profile: &[[f32; 2]], sides: usize) -> Self {
        const CREASE_COSINE: f32 = 0.6;
        let points: Vec<_> = profile.iter().copied().map(Vec2::from).collect();
        let normals: Vec<_> = points.windows(2).map(|pair| (pair[0] - pair[1]).perp().normalize()).collect();
        let girth = TAU * points.iter().fold(0.0, |widest, point| point.x.max(widest));
        let mut rings = Vec::new();
        let mut length = 0.0;
        for (index, &point) in points.iter().enumerate() {
            let previous = index.saturating_sub(1);
            let (below, above) = (normals[previous], normals[index.min(normals.len() - 1)]);
            length += point.distance(points[previous]);
            if below.dot(above) > CREASE_COSINE {
                rings.push((point, (below + above).normalize(), length));
            } else {
                rings.extend([(point, below, length), (point, above, length)]);
            }
        }
        Self::grid(sides, rings.len() - 1, |side, ring| {
            let (point, normal, length) = rings[ring];
            let turn = Mat3::from_rotation_y((side % sides) as f32 / sides as f32 * TAU);
            let uv = Vec2::new(side as f32 / sides as f32 * girth, -length);
            Vertex::new(turn * point.extend(0.0), turn * normal.extend(0.0), uv)
        })
    }

    /// A ball round the origin, with `sides` quads round its equator.
    pub fn sphere(radius: f32, sides: usize) -> Self {
        let rings = sides / 2;
        let profile = (0..=rings).map(|ring| {
            let (sine, cosine) = (ring as f32 / rings as f32 * PI).sin_cos();
            [radius * sine.max(0.0), -radius * cosine]
        });
        let mut sphere = Self::lathe(&profile.collect::<Vec<_>>(), sides);
        sphere.vertices.iter_mut().for_each(|vertex| vertex.normal = vertex.position.normalize());
        sphere
    }

    /// An open-ended pipe through points, each with its radius.
    pub fn tube(path: &[(Vec3, f32)], sides: usize) -> Self {
        let mut across = (path[1].0 - path[0].0).normalize().any_orthonormal_vector();
        let mut length = 0.0;
        let mut rings = Vec::new();
        for (index, &(center, _)) in path.iter().enumerate() {
            let (before, after) = (path[index.saturating_sub(1)].0, path[(index + 1).min(path.len() - 1)].0);
            let axis = (after - before).normalize();
            across = across.reject_from_normalized(axis).normalize();
            length += center.distance(before);
            rings.push((axis, across, length));
        }
        Self::grid(sides, path.len() - 1, |side, ring| {
            let ((center, radius), (axis, across, length)) = (path[ring], rings[ring]);
            let angle = side as f32 / sides as f32 * TAU;
            let normal = Quat::from_axis_angle(axis, angle) * across;
            Vertex::new(center + normal * radius, normal, Vec2::new(angle * path[0].1, -length))
        })
    }

    /// A box round the origin with its edges rounded off by `bevel`. Textures run along each face's longer side.
    pub fn block(size: Vec3, bevel: f32) -> Self {
        // Each corner has a vertex on each of its three faces; normals blend across the bevels between them.
        let mut block = Self::default();
        for corner in 0..8 {
            let signs = Vec3::from([1, 2, 4].map(|bit| if corner & bit == 0 { -1.0 } else { 1.0 }));
            for (axis, direction) in Vec3::AXES.into_iter().enumerate() {
                let position = signs * (size / 2.0 - (1.0 - direction) * bevel);
                let uv = Vec2::new(position[(axis + 1) % 3], position[(axis + 2) % 3]);
                let uv = if uv.x.abs() < uv.y.abs() { uv.yx() } else { uv };
                block.vertices.push(Vertex::new(position, signs * direction, uv));
            }
        }
        for corner in 0..8 {
            block.outward_face([0, 1, 2].map(|axis| corner * 3 + axis));
            for axis in 0..3 {
                let (second, third) = ((axis + 1) % 3, (axis + 2) % 3);
                if corner & (1 << axis) == 0 {
                    let (start, end) = (corner * 3, (corner | 1 << axis) * 3);
                    block.outward_face([start + second, end + second, end + third, start + third]);
                }
                if corner & !(1 << axis) == 0 {
                    let round = [0, 1 << second, 1 << second | 1 << third, 1 << third];
                    block.outward_face(round.map(|step| (corner | step) * 3 + axis));
                }
            }
        }
        block
    }

    /// A [`block`](Self::block) between two points, with its sides upright. It must not be vertical.
    pub fn beam(from: Vec3, to: Vec3, width: f32, height: f32) -> Self {
        let along = (to - from).normalize();
        let side = along.cross(Vec3::Y).normalize();
        let frame = Affine3A::from_mat3_translation(Mat3::from_cols(along, side.cross(along), side), from.midpoint(to));
        Self::block(Vec3::new(from.distance(to), height, width), 0.08 * width.min(height)).transformed(frame)
    }

    pub fn moved(self, offset: Vec3) -> Self {
        self.edited(|vertex| vertex.position += offset)
    }

    /// `transform` must not mirror.
    pub fn transformed(self, transform: Affine3A) -> Self {
        let for_normals = transform.matrix3.inverse().transpose();
        self.edited(|vertex| {
            vertex.position = transform.transform_point3(vertex.position);
            vertex.normal = (for_normals * vertex.normal).normalize();
        })
    }

    /// Bends the shape by a smooth function of position that does not mirror.
    pub fn warped(self, warp: impl Fn(Vec3) -> Vec3) -> Self {
        self.edited(|vertex| {
            let at = vertex.position;
            let [x, y, z] = Vec3::AXES.map(|axis| warp(at + axis * 1e-3) - warp(at - axis * 1e-3));
            vertex.normal = (Mat3::from_cols(y.cross(z), z.cross(x), x.cross(y)) * vertex.normal).normalize();
            vertex.position = warp(at);
        })
    }

    pub fn edited(mut self, edit: impl FnMut(&mut Vertex)) -> Self {
        self.vertices.iter_mut().for_each(edit);
        self
    }

    pub fn add(&mut self, other: Self) {
        let first = self.vertices.len() as u32;
        self.vertices.extend(other.vertices);
        self.triangles.extend(other.triangles.iter().map(|triangle| triangle.map(|index| first + index)));
    }

    /// Adds a convex face, anticlockwise from the front, less any triangle that has collapsed to a line.
    fn face(&mut self, corners: &[usize]) {
        for pair in corners[1..].windows(2) {
            let triangle = [corners[0], pair[0], pair[1]];
            if self.area_vector(triangle).length() > 1e-8 {
                self.triangles.push(triangle.map(|index| index as u32));
            }
        }
    }

    /// Adds a convex face, wound so that it looks away from the origin.
    fn outward_face<const N: usize>(&mut self, mut corners: [usize; N]) {
        if self.area_vector([corners[0], corners[1], corners[2]]).dot(self.vertices[corners[0]].position) < 0.0 {
            corners.reverse();
        }
        self.face(&corners);
    }

    fn area_vector(&self, triangle: [usize; 3]) -> Vec3 {
        let [a, b, c] = triangle.map(|index| self.vertices[index].position);
        (b - a).cross(c - a) / 2.0
    }
}

impl FromIterator<Shape> for Shape {
    fn from_iter<Parts: IntoIterator<Item = Shape>>(parts: Parts) -> Self {
        let mut whole = Self::default();
        parts.into_iter().for_each(|part| whole.add(part));
        whole
    }
}

impl From<Shape> for Mesh {
    fn from(Shape { vertices, triangles }: Shape) -> Self {
        let colored = vertices.iter().any(|vertex| vertex.color != Vec3::ONE);
        Self {
            indices: triangles.into_flattened(),
            positions: vertices.iter().map(|vertex| vertex.position).collect(),
            normals: vertices.iter().map(|vertex| vertex.normal).collect(),
            uvs: [vertices.iter().map(|vertex| vertex.uv).collect(), Vec::new(), Vec::new(), Vec::new()],
            colors: vertices.iter().filter(|_| colored).map(|vertex| vertex.color.extend(1.0)).collect(),
            ..Self::default()
        }
    }
}
