//! Feedback-driven virtual textures for any wgpu program.
