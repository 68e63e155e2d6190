//! Rendered pictures against independent answers, in one binary because linking takes longer than the tests.

mod compare;
mod lights;
mod materials;
mod stage;
mod visibility;
