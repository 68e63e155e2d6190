//! Changes to the scene between frames. An edit that fails changes nothing.
//!
//! Items are named by their indices in the scene, which no edit shifts. A removed item leaves one in its
//! place that draws nothing, so the scene stays valid.

mod animation;
mod instances;
mod lights;
mod materials;
mod slots;

pub(super) use slots::Ledger;
