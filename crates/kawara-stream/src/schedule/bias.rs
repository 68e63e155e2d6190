//! The mip bias that makes what is visible fit the pool.
//!
//! Feedback names the tiles of the sharp picture, so the demand at every bias is known without trying it. That is why
//! the bias doesn't oscillate, as one that follows the pool's fill does.

use super::STALE_REPORTS;

/// More than the mips of any texture.
pub const BIASES: usize = 18;

/// Feedback from some of the pixels misses some tiles, so its demand is taken to be this many percent of itself:
/// a little more to keep a bias, and much more to lower it.
const KEEP_PERCENT: u32 = 110;
const LOWER_PERCENT: u32 = 135;

#[derive(Debug, Default)]
pub struct Bias {
    pub mips: u32,
    /// For how many reports in a row a lower bias would have fitted, and the least that all of them would.
    roomy: (u32, u32),
}

impl Bias {
    /// `fits` tells whether the demand at a bias, scaled by a percentage, fits the pool.
    pub fn update(&mut self, is_complete: bool, fits: impl Fn(u32, u32) -> bool) {
        let least = |percent| (0..BIASES as u32).find(|&bias| fits(bias, percent)).unwrap_or(BIASES as u32 - 1);
        let (keep, lower) = (least(KEEP_PERCENT), least(LOWER_PERCENT));
        self.roomy = if lower < self.mips { (self.roomy.0 + 1, self.roomy.1.max(lower)) } else { (0, 0) };
        let mips = match () {
            () if is_complete => least(100),
            () if self.roomy.0 >= STALE_REPORTS => self.roomy.1,
            () => self.mips.max(keep),
        };
        if mips != self.mips {
            *self = Self { mips, roomy: (0, 0) };
        }
    }
}
