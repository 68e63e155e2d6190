// Where a ray meets a triangle. Pixels and ray hits both start here.

#import world/geometry
#import generated/features

struct SurfacePoint {
    instance: u32,
    vertices: vec3u,
    // As columns, in the world.
    corners: mat3x3f,
    weights: vec3f,
    // How the second and third weights change when the ray is moved sideways: their analytic derivatives.
    gradients: mat2x3f,
    position: vec3f,
    // How far that is from the ray's origin.
    travel: f32,
    // Both are unit vectors on the side that the ray came from.
    face_normal: vec3f,
    toward_viewer: vec3f,
    is_back: bool,
}

// Möller and Trumbore 1997, "Fast, Minimum Storage Ray/Triangle Intersection".
fn surface_point(primitive: Primitive, ray: Ray) -> SurfacePoint {
    let instance = instances[primitive.instance];
    var point: SurfacePoint;
    point.instance = primitive.instance;
    point.vertices = triangle_vertices(instance, primitive.triangle);
    point.corners = place_corners(instance, load_positions(instance.mesh.positions, point.vertices));
    point.toward_viewer = -normalize(ray.direction);

    let first = point.corners[1] - point.corners[0];
    let second = point.corners[2] - point.corners[0];
    let across_second = cross(ray.direction, second);
    var determinant = dot(first, across_second);
    point.gradients = mat2x3(across_second, cross(first, ray.direction));
    point.is_back = determinant < 0.0;
    point.face_normal = normalize_or(cross(first, second) * sign(determinant), point.toward_viewer);
    if HAS_THIN_PRIMITIVES && has_flag(instance, INSTANCE_LINES | INSTANCE_POINTS) {
        // The point of the line that is nearest the ray.
        point.gradients = mat2x3(cross(across_second, ray.direction), vec3(0.0));
        determinant = dot(first, point.gradients[0]);
        point.is_back = false;
        point.face_normal = point.toward_viewer;
    }
    point.gradients *= select(0.0, 1.0 / determinant, abs(determinant) > TINY);

    // Rounding can put a hit just outside a sliver, where its attributes would run wild.
    var weights = saturate((ray.origin - point.corners[0]) * point.gradients);
    weights /= max(weights.x + weights.y, 1.0);
    point.weights = vec3(1.0 - weights.x - weights.y, weights);
    point.position = point.corners[0] + first * weights.x + second * weights.y;
    point.travel = distance(point.position, ray.origin);
    return point;
}

// Unit normals of the three vertices as columns, on the viewer's side. A mesh without any is flat.
fn vertex_normals(point: SurfacePoint) -> mat3x3f {
    let instance = instances[point.instance];
    if instance.mesh.normals == NONE {
        return mat3x3(point.face_normal, point.face_normal, point.face_normal);
    }
    let at = instance.mesh.normals + point.vertices;
    let turn = normal_matrix(instance) * select(1.0, -1.0, point.is_back);
    return mat3x3(
        normalize_or(turn * unpack_direction(geometry_word(at.x)), point.face_normal),
        normalize_or(turn * unpack_direction(geometry_word(at.y)), point.face_normal),
        normalize_or(turn * unpack_direction(geometry_word(at.z)), point.face_normal),
    );
}

// The three vertices' texture coordinates as columns; zero where the mesh has none.
fn vertex_uvs(point: SurfacePoint, uv_set: u32) -> mat3x2f {
    let address = instances[point.instance].mesh.uvs[uv_set];
    if address == NONE {
        return mat3x2f();
    }
    let at = address + 2u * point.vertices;
    return mat3x2(bitcast<vec2f>(load_pair(at.x)), bitcast<vec2f>(load_pair(at.y)), bitcast<vec2f>(load_pair(at.z)));
}

fn vertex_color(point: SurfacePoint) -> vec4f {
    let address = instances[point.instance].mesh.colors;
    if address == NONE {
        return vec4(1.0);
    }
    let at = address + 2u * point.vertices;
    return mat3x4(load_color(at.x), load_color(at.y), load_color(at.z)) * point.weights;
}

fn load_color(address: u32) -> vec4f {
    let words = load_pair(address);
    return vec4(unpack2x16float(words.x), unpack2x16float(words.y));
}

// Tangent, bitangent and `normal`. Without tangents in the mesh, they follow `uvs` across this triangle.
fn tangent_frame(point: SurfacePoint, normal: vec3f, uvs: mat3x2f) -> mat3x3f {
    let instance = instances[point.instance];
    let side = select(1.0, -1.0, point.is_back);
    var tangent: vec3f;
    var handedness: f32;
    if instance.mesh.tangents != NONE {
        let at = instance.mesh.tangents + point.vertices;
        let words = vec3(geometry_word(at.x), geometry_word(at.y), geometry_word(at.z));
        let local = mat3x3(unpack_direction(words.x), unpack_direction(words.y), unpack_direction(words.z));
        tangent = linear_part(instance.transform) * (local * point.weights);
        handedness = select(1.0, -1.0, ((words.x & 1u) == 1u) != has_flag(instance, INSTANCE_MIRRORED));
    } else {
        let first = uvs[1] - uvs[0];
        let second = uvs[2] - uvs[0];
        // glTF's v runs down the image and its bitangent up, so an unmirrored mapping has a negative area.
        handedness = select(1.0, -1.0, first.x * second.y > first.y * second.x);
        let edges = mat2x3(point.corners[1] - point.corners[0], point.corners[2] - point.corners[0]);
        tangent = handedness * (edges * vec2(-second.y, first.y));
    }
    tangent = normalize_or(tangent - normal * dot(normal, tangent), basis_around(normal)[0]);
    // Seen from the back, the whole frame is turned inside out, as `normal` already is.
    return mat3x3(tangent * side, cross(normal, tangent) * handedness, normal);
}
