// How rays and shadow lookups get clear of the surface that they start from.

#import material/point

// Where rays start from a surface.
struct Departure {
    position: vec3f,
    face_normal: vec3f,
    // How far off the triangle a ray must start to be sure of missing it, in metres.
    clearance: f32,
    // A step back along the ray that came. In a corner it keeps the start on this side of the other wall too.
    retreat: vec3f,
    // From the flat triangle up to the curved surface that its vertex normals describe.
    bulge: vec3f,
}

fn departure_from(point: SurfacePoint) -> Departure {
    // Rounding grows with every number that goes into the position, in the mesh's space and in the world, but only
    // its part along the normal matters. Van Antwerpen 2023, "Solving Self-Intersection Artifacts in DirectX
    // Raytracing".
    let origin = translation(instances[point.instance].transform);
    let corners = max(abs(point.corners[0]), max(abs(point.corners[1]), abs(point.corners[2])));
    let magnitudes = corners + abs(view.eye) + abs(origin);
    let clearance = 2e-6 * dot(magnitudes, abs(point.face_normal)) + 2.5e-7 * largest(magnitudes);

    // Hanika 2021, "Hacking the Shadow Terminator".
    let normals = vertex_normals(point);
    let below = vec3(
        dot(point.corners[0] - point.position, normals[0]),
        dot(point.corners[1] - point.position, normals[1]),
        dot(point.corners[2] - point.position, normals[2]),
    );
    let bulge = normals * (max(below, vec3(0.0)) * point.weights);
    let retreat = point.toward_viewer * min(4.0 * clearance, 0.5 * point.travel);
    return Departure(point.position, point.face_normal, clearance, retreat, bulge);
}

fn from_far_side(departure: Departure) -> Departure {
    return Departure(departure.position, -departure.face_normal, departure.clearance, vec3(0.0), vec3(0.0));
}

// Only rays that graze the triangle start from the bulge, so that contact shadows stay in contact.
fn ray_from(departure: Departure, direction: vec3f) -> Ray {
    let grazing = saturate(2.0 - 5.0 * dot(departure.face_normal, direction));
    let offset = departure.face_normal * departure.clearance + departure.retreat + departure.bulge * grazing;
    return Ray(departure.position + offset, direction);
}
