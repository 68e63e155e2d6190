//! Clips and skins.

use std::{collections::HashMap, sync::Arc};

use glam::{DAffine3, Mat4};

use super::{
    accessor::Meaning,
    buffers::Source,
    schema::{self, Shape},
};
use crate::{
    Animation,
    animation::{Channel, Joint, Property},
    error::{Fault, Locate, Result, ensure, item},
};

pub(super) fn import_clips(source: &Source) -> Result<Vec<Animation>> {
    let mut reader = Reader { source, times: HashMap::new(), values: HashMap::new() };
    let clips = source.document.animations.iter().enumerate().map(|(index, clip)| {
        let mut channels = Vec::new();
        for (number, channel) in clip.channels.iter().enumerate() {
            channels.extend(reader.channel(clip, channel).at(format_args!("animations[{index}].channels[{number}]"))?);
        }
        channels.sort_by_key(|channel| channel.node);
        let duration = channels.iter().filter_map(|channel| channel.times.last()).fold(0.0, |end, &time| time.max(end));
        Ok(Animation { name: clip.name.clone(), duration: duration.into(), channels })
    });
    clips.collect()
}

/// Reads each accessor once, however many channels share it.
struct Reader<'a> {
    source: &'a Source,
    times: HashMap<usize, Arc<[f32]>>,
    values: HashMap<(usize, Shape, Meaning), Arc<[f32]>>,
}

impl Reader<'_> {
    /// `None` for a channel that targets something other than a node, as extensions do.
    fn channel(&mut self, clip: &schema::Animation, channel: &schema::Channel) -> Result<Option<Channel>> {
        let schema::Target { node, path, extensions } = &channel.target;
        let (property, shape, meaning) = match path.as_str() {
            "translation" => (Property::Translation, Shape::Vec3, Meaning::Real),
            "rotation" => (Property::Rotation, Shape::Vec4, Meaning::Fraction),
            "scale" => (Property::Scale, Shape::Vec3, Meaning::Real),
            "weights" => (Property::Weights, Shape::Scalar, Meaning::Fraction),
            _ if node.is_none() || extensions.is_some() => return Ok(None),
            _ => {
                return Err(Fault::new(format_args!(
                    "the path {path:?} is not translation, rotation, scale or weights"
                )));
            }
        };
        let Some(node) = *node else { return Ok(None) };
        item(&self.source.document.nodes, "nodes", node)?;
        let &schema::AnimationSampler { input, output, interpolation } =
            item(&clip.samplers, "samplers", channel.sampler)?;
        let times = self.times(input).at("input")?;
        let values = match self.values.get(&(output, shape, meaning)) {
            Some(values) => values.clone(),
            None => self.source.read::<f32>(output, shape, meaning).at("output")?.into(),
        };
        self.values.insert((output, shape, meaning), values.clone());

        let (keys, outputs) = (times.len(), values.len() / shape as usize);
        let rows = keys * interpolation.rows();
        let width = if property == Property::Weights { (outputs / rows).max(1) } else { shape as usize };
        ensure!(values.len() == rows * width, "{outputs} output values don't match {keys} {interpolation:?} keyframes");
        Ok(Some(Channel { node, property, interpolation, times, values, width }))
    }

    fn times(&mut self, accessor: usize) -> Result<Arc<[f32]>> {
        if !self.times.contains_key(&accessor) {
            let times: Vec<f32> = self.source.read(accessor, Shape::Scalar, Meaning::Real)?;
            ensure!(!times.is_empty(), "accessors[{accessor}] has no keyframes");
            ensure!(times.is_sorted(), "the times in accessors[{accessor}] go backwards");
            self.times.insert(accessor, times.into());
        }
        Ok(self.times[&accessor].clone())
    }
}

pub(super) fn import_skin(source: &Source, skin: &schema::Skin) -> Result<Vec<Joint>> {
    let count = skin.joints.len();
    ensure!(count > 0, "it has no joints");
    let matrices = match skin.inverse_bind_matrices {
        Some(accessor) => source.read(accessor, Shape::Mat4, Meaning::Real).at("inverseBindMatrices")?,
        None => vec![Mat4::IDENTITY; count],
    };
    ensure!(matrices.len() >= count, "it has {} inverse bind matrices for {count} joints", matrices.len());
    let joints = skin.joints.iter().zip(matrices).map(|(&node, matrix)| {
        item(&source.document.nodes, "nodes", node).at("joints")?;
        Ok(Joint { node, inverse_bind: affine(&matrix.as_dmat4().to_cols_array()) })
    });
    joints.collect()
}

/// A column-major 4x4 matrix without its last row.
pub(super) fn affine(matrix: &[f64; 16]) -> DAffine3 {
    DAffine3::from_cols_array(&std::array::from_fn(|index| matrix[index / 3 * 4 + index % 3]))
}
