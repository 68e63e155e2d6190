//! Writes glTF files, right or wrong.

use serde_json::{Value, json};

/// A component type of glTF.
pub trait Number: bytemuck::Pod {
    const CODE: u32;
}

macro_rules! numbers {
    ($($kind:ty = $code:literal),*) => { $(impl Number for $kind { const CODE: u32 = $code; })* };
}
numbers!(i8 = 5120, u8 = 5121, i16 = 5122, u16 = 5123, u32 = 5125, f32 = 5126);

/// A document and its one buffer.
#[derive(Clone, Debug)]
pub struct Gltf {
    pub json: Value,
    pub binary: Vec<u8>,
}

impl Gltf {
    pub fn empty() -> Self {
        Self { json: json!({"asset": {"version": "2.0"}}), binary: Vec::new() }
    }

    /// Appends to a top-level list and returns the index.
    pub fn push(&mut self, list: &str, value: Value) -> usize {
        let items = self.json.as_object_mut().unwrap().entry(list).or_insert(json!([])).as_array_mut().unwrap();
        items.push(value);
        items.len() - 1
    }

    pub fn view(&mut self, bytes: &[u8]) -> usize {
        let view = json!({"buffer": 0, "byteOffset": self.binary.len(), "byteLength": bytes.len()});
        self.binary.extend_from_slice(bytes);
        self.binary.resize(self.binary.len().next_multiple_of(4), 0);
        self.json["buffers"] = json!([{"byteLength": self.binary.len()}]);
        self.push("bufferViews", view)
    }

    pub fn accessor<T: Number, const WIDTH: usize>(&mut self, elements: &[[T; WIDTH]]) -> usize {
        let view = self.view(bytemuck::cast_slice(elements.as_flattened()));
        let shape = ["SCALAR", "VEC2", "VEC3", "VEC4", "MAT4"][WIDTH.min(5) - 1];
        self.push(
            "accessors",
            json!({"bufferView": view, "componentType": T::CODE, "count": elements.len(), "type": shape}),
        )
    }

    pub fn scalars<T: Number>(&mut self, values: &[T]) -> usize {
        self.accessor(values.as_chunks::<1>().0)
    }

    /// A primitive of `cells` by `cells` unit squares that face +Z, with a texture upright across them all.
    pub fn grid(&mut self, cells: u32) -> Value {
        let side = cells + 1;
        let positions: Vec<_> = (0..side * side).map(|at| [(at % side) as f32, (at / side) as f32, 0.0]).collect();
        let uvs: Vec<_> = positions.iter().map(|[x, y, _]| [x / cells as f32, 1.0 - y / cells as f32]).collect();
        let corners = (0..cells * cells).map(|cell| cell / cells * side + cell % cells);
        let indices: Vec<_> =
            corners.flat_map(|at| [at, at + 1, at + side + 1, at, at + side + 1, at + side]).collect();
        json!({
            "attributes": {
                "POSITION": self.accessor(&positions),
                "NORMAL": self.accessor(&vec![[0.0_f32, 0.0, 1.0]; positions.len()]),
                "TEXCOORD_0": self.accessor(&uvs),
            },
            "indices": self.scalars(&indices),
        })
    }

    pub fn glb(&self) -> Vec<u8> {
        let mut text = self.json.to_string().into_bytes();
        text.resize(text.len().next_multiple_of(4), b' ');
        let word = |number: usize| (number as u32).to_le_bytes();
        let (json, binary) = (text.len(), self.binary.len());
        let header = [*b"glTF", word(2), word(28 + json + binary), word(json), *b"JSON"];
        [header.as_flattened(), &text, &word(binary), b"BIN\0", &self.binary].concat()
    }
}
