// Replays a list of samples into feedback maps. The program defines KIND and ROOT_SIGNATURE.

struct Sample {
    float2 uv;
    float2 uv_dx;
    float2 uv_dy;
    uint texture_index;
    uint repeat;
};

cbuffer Limits : register(b0) {
    uint capacity;
    uint texture_count;
    uint thread_count;
};

ByteAddressBuffer samples : register(t0);
Texture2D<float4> textures[] : register(t0, space1);
FeedbackTexture2D<KIND> maps[] : register(u0, space1);
SamplerState clamp_both : register(s0);
SamplerState repeat_u : register(s1);
SamplerState repeat_v : register(s2);
SamplerState repeat_both : register(s3);

// All active lanes have the same `index`.
void write(Sample taken, uint index) {
    FeedbackTexture2D<KIND> map = maps[index];
    Texture2D<float4> paired = textures[index];
    switch (taken.repeat & 3) {
        case 0: map.WriteSamplerFeedbackGrad(paired, clamp_both, taken.uv, taken.uv_dx, taken.uv_dy); break;
        case 1: map.WriteSamplerFeedbackGrad(paired, repeat_u, taken.uv, taken.uv_dx, taken.uv_dy); break;
        case 2: map.WriteSamplerFeedbackGrad(paired, repeat_v, taken.uv, taken.uv_dx, taken.uv_dy); break;
        default: map.WriteSamplerFeedbackGrad(paired, repeat_both, taken.uv, taken.uv_dx, taken.uv_dy); break;
    }
}

[RootSignature(ROOT_SIGNATURE)]
[numthreads(64, 1, 1)]
void main(uint thread : SV_DispatchThreadID) {
    uint count = min(samples.Load(0), capacity);
    for (uint index = thread; index < count; index += thread_count) {
        Sample taken = samples.Load<Sample>((index + 1) * sizeof(Sample));
        if (taken.texture_index >= texture_count) {
            continue;
        }
        // vkd3d-proton's feedback repeats whatever the sampler says.
        taken.uv.x = (taken.repeat & 1) ? taken.uv.x : saturate(taken.uv.x);
        taken.uv.y = (taken.repeat & 2) ? taken.uv.y : saturate(taken.uv.y);
        // A wave takes its textures in turn. With `NonUniformResourceIndex`, vkd3d-proton on lavapipe marks wrong tiles.
        for (bool is_written = false; !is_written;) {
            uint first = WaveReadLaneFirst(taken.texture_index);
            is_written = taken.texture_index == first;
            if (is_written) {
                write(taken, first);
            }
        }
    }
}
