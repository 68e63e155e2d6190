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

void write(Sample taken, SamplerState filter) {
    maps[NonUniformResourceIndex(taken.texture_index)].WriteSamplerFeedbackGrad(
        textures[NonUniformResourceIndex(taken.texture_index)], filter, taken.uv, taken.uv_dx, taken.uv_dy);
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
        switch (taken.repeat & 3) {
            case 0: write(taken, clamp_both); break;
            case 1: write(taken, repeat_u); break;
            case 2: write(taken, repeat_v); break;
            default: write(taken, repeat_both); break;
        }
    }
}
