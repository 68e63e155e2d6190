//! Rendered pictures against independent answers, in one binary because linking takes longer than the tests.

mod anti_aliasing;
mod compare;
mod display;
mod lights;
mod materials;
mod stage;
mod transparency;
mod visibility;
