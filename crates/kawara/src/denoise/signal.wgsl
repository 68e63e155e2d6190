// A signal is a quantity that rays estimate for each pixel, and that is averaged over time and space.
//
// Its `mean` is, for shadows, the fraction of the lights that arrives and in alpha that of the sun; otherwise it is
// radiance, and in alpha the mean square of its luminance. Its `age` holds the number of samples in the mean, the share
// of rays that got away, the number of samples ever drawn at the pixel, and whether this frame draws one.

const SIGNAL_SHADOWS = 0u;
const SIGNAL_MATTE = 1u;
const SIGNAL_GLOSSY = 2u;

struct Signal {
    kind: u32,
    // The most samples that history may count for. Zero drops it.
    longest_history: f32,
    // Whether stable pixels may skip frames.
    adaptive: u32,
    // Whether anything is moving, so that history may be out of date.
    is_moving: u32,
}

var<uniform> signal: Signal;
