//! Rendered pictures against independent answers, in one binary because linking takes longer than the tests.

mod anti_aliasing;
mod compare;
mod deform;
mod denoiser;
mod display;
mod edits;
mod extensions;
mod far_field;
mod golden;
mod hosts;
mod indirect;
mod lights;
mod materials;
mod memory;
mod shadows;
mod stage;
mod stress;
mod thin;
mod transparency;
mod visibility;
mod without_rays;
