//! A real-time glTF renderer with virtual textures, tiled lighting and ray tracing.
