//! Repeatable randomness: a sequence of numbers, and patterns over the plane.

use glam::{FloatExt, IVec2, Vec2, Vec3};

/// A sequence of random numbers (Steele, Lea and Flood's SplitMix64).
pub struct Random(u64);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    fn bits(&mut self) -> u32 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        ((mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb) >> 32) as u32
    }

    pub fn between(&mut self, low: f32, high: f32) -> f32 {
        low.lerp(high, unit(self.bits()))
    }

    /// No further from zero than `reach`.
    pub fn within(&mut self, reach: f32) -> f32 {
        self.between(-reach, reach)
    }

    /// A vector with no component further from zero than `reach`.
    pub fn offset(&mut self, reach: f32) -> Vec3 {
        Vec3::new(self.within(reach), self.within(reach), self.within(reach))
    }

    /// An index into `count` things.
    pub fn below(&mut self, count: usize) -> usize {
        ((u64::from(self.bits()) * count as u64) >> 32) as usize
    }
}

/// Patterns that repeat at every whole coordinate, so that a texture of the unit square has no seam.
/// Each seed gives other patterns.
#[derive(Clone, Copy)]
pub struct Noise(pub u32);

/// The cell of a Voronoi pattern that holds a point. Lengths are in cells.
pub struct Cell {
    /// From the cell's centre to the point.
    pub offset: Vec2,
    /// How much further the next centre is: 0 on the border.
    pub border: f32,
    /// Random, from 0 to 1, and the same all over the cell.
    pub id: f32,
}

impl Noise {
    /// Perlin's gradient noise, within about -1 to 1, with `cells` bumps across and down.
    pub fn smooth(self, point: Vec2, cells: [i32; 2]) -> f32 {
        let (low, inside) = lattice(point, cells);
        let high = wrap(low + 1, cells);
        let slope = |x: i32, y: i32, corner: Vec2| (halves(self.hash(x, y)) * 4.0 - 2.0).dot(inside - corner);
        let ease = inside * inside * inside * (inside * (inside * 6.0 - 15.0) + 10.0);
        let top = slope(low.x, low.y, Vec2::ZERO).lerp(slope(high.x, low.y, Vec2::X), ease.x);
        let bottom = slope(low.x, high.y, Vec2::Y).lerp(slope(high.x, high.y, Vec2::ONE), ease.x);
        top.lerp(bottom, ease.y)
    }

    /// Layers of [`smooth`](Self::smooth), each twice as fine as the last and a little over half as strong.
    pub fn fractal(self, point: Vec2, cells: [i32; 2], octaves: u32) -> f32 {
        let (mut sum, mut strength) = (0.0, 0.7);
        for octave in 0..octaves {
            sum += strength * Self(self.0 + (octave << 16)).smooth(point, cells.map(|count| count << octave));
            strength *= 0.6;
        }
        sum
    }

    /// Worley's cellular pattern, with `cells` of them across and down.
    pub fn cell(self, point: Vec2, cells: [i32; 2]) -> Cell {
        let (home, inside) = lattice(point, cells);
        let (mut nearest, mut second, mut found) = (f32::MAX, f32::MAX, (Vec2::ZERO, 0));
        for neighbour in 0..9 {
            let step = IVec2::new(neighbour % 3 - 1, neighbour / 3 - 1);
            let index = wrap(home + step, cells);
            let hash = self.hash(index.x, index.y);
            let offset = inside - step.as_vec2() - halves(hash);
            let distance = offset.length_squared();
            second = second.min(distance.max(nearest));
            if distance < nearest {
                (nearest, found) = (distance, (offset, hash));
            }
        }
        Cell { offset: found.0, border: second.sqrt() - nearest.sqrt(), id: unit(found.1.wrapping_mul(0x2c1b_3c6d)) }
    }

    fn hash(self, x: i32, y: i32) -> u32 {
        let key = (x as u32).wrapping_mul(0x8da6_b343) ^ (y as u32).wrapping_mul(0xd816_3841);
        let mixed = key.wrapping_add(self.0.wrapping_mul(0xcb1a_b31f));
        let mixed = (mixed ^ (mixed >> 16)).wrapping_mul(0x7feb_352d);
        let mixed = (mixed ^ (mixed >> 15)).wrapping_mul(0x846c_a68b);
        mixed ^ (mixed >> 16)
    }
}

/// The square of a repeating lattice that holds `point`, and the place inside that square.
fn lattice(point: Vec2, cells: [i32; 2]) -> (IVec2, Vec2) {
    // Unlike `floor`, casts need no library call on x86-64's baseline.
    let fraction = point - point.as_ivec2().as_vec2();
    let scaled = Vec2::select(fraction.cmplt(Vec2::ZERO), fraction + 1.0, fraction) * IVec2::from(cells).as_vec2();
    let square = scaled.as_ivec2();
    (wrap(square, cells), scaled - square.as_vec2())
}

/// Brings an index that is at most one step outside the lattice back in from the other side.
fn wrap(index: IVec2, cells: [i32; 2]) -> IVec2 {
    let axis = |index: i32, count: i32| if index < 0 { count - 1 } else { index * i32::from(index < count) };
    IVec2::new(axis(index.x, cells[0]), axis(index.y, cells[1]))
}

/// Random bits as a number from 0 to 1.
fn unit(bits: u32) -> f32 {
    (bits >> 8) as f32 / (1 << 24) as f32
}

/// Random bits as two numbers from 0 to 1.
fn halves(bits: u32) -> Vec2 {
    Vec2::new((bits >> 16) as f32, (bits & 0xffff) as f32) / 65536.0
}
