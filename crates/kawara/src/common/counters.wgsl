// Totals for statistics, kept only in frames that ask for them with the constant COUNTS.

const COUNTER_LIGHTS_EVALUATED = 0u;
const COUNTER_LIGHTS_CONTRIBUTING = 1u;
const COUNTER_RAYS = 2u;
// Each total is spread over this many words, which keeps them from overflowing and threads from queueing.
const COUNTER_WORDS = 1024u;

var<storage, read_write> counters: array<atomic<u32>>;

fn count(counter: u32, pixel: vec2u, amount: u32) {
    atomicAdd(&counters[counter * COUNTER_WORDS + (pixel.x + 37u * pixel.y) % COUNTER_WORDS], amount);
}
