//! The weights in a `.caffemodel`.

use std::collections::VecDeque;
use std::io::Read;
use std::mem::take;
use std::path::Path;

use anycl_core::{Error, Result, f16};
use bytes::Bytes;
use foldhash::HashMap;

use super::text::Block;
use crate::Array;
use crate::decode::{decode, messages};
use crate::limits::{Budget, checked_shape};
use crate::message::{at, ensure, unreadable, unsupported};

// Caffe has had three forms of layer. Only their names and blobs matter here.
messages! {
    NetParameter {
        2 layers: Vec<V1LayerParameter> = (message, repeated),
        100 layer: Vec<LayerParameter> = (message, repeated),
    }

    LayerParameter {
        1 name: Vec<u8> = (bytes = "vec"),
        7 blobs: Vec<BlobProto> = (message, repeated),
    }

    V1LayerParameter {
        1 layer: Option<V0LayerParameter> = (message, optional),
        4 name: Vec<u8> = (bytes = "vec"),
        6 blobs: Vec<BlobProto> = (message, repeated),
    }

    V0LayerParameter {
        1 name: Vec<u8> = (bytes = "vec"),
        50 blobs: Vec<BlobProto> = (message, repeated),
    }

    BlobProto => to_f32 {
        1 num: i64 = (int64),
        2 channels: i64 = (int64),
        3 height: i64 = (int64),
        4 width: i64 = (int64),
        5 data: Vec<f32> = (float, repeated),
        7 shape: Option<BlobShape> = (message, optional),
        8 double_data: Vec<f64> = (double, repeated),
        10 raw_data_type: i32 = (int32),
        12 raw_data: Bytes = (bytes = "bytes"),
    }

    BlobShape {
        1 dim: Vec<i64> = (int64, repeated),
    }
}

/// Moves a blob's values to `data`. The raw ones come from NVIDIA's fork and from OpenCV.
fn to_f32(blob: &mut BlobProto, _: &mut Budget) -> Result<()> {
    fn each<const N: usize>(raw: &[u8], value: fn([u8; N]) -> f32) -> Vec<f32> {
        let elements = raw.chunks_exact(N).map(bytemuck::pod_read_unaligned);
        elements.map(value).collect()
    }
    let (doubles, raw) = (take(&mut blob.double_data), take(&mut blob.raw_data));
    if !doubles.is_empty() {
        blob.data = doubles.iter().map(|&value| value as f32).collect();
    } else if !raw.is_empty() {
        blob.data = match blob.raw_data_type {
            0 => each(&raw, |bytes| f64::from_le_bytes(bytes) as f32),
            1 => each(&raw, f32::from_le_bytes),
            2 => each(&raw, |bytes| f16::from_le_bytes(bytes).to_f32()),
            _ => return Err(unsupported("it holds integers, which are not supported")),
        };
    }
    blob.data.shrink_to_fit();
    Ok(())
}

impl BlobProto {
    /// A blob that is written out in the prototxt.
    pub fn of_text(block: &Block) -> Result<Self> {
        let shape = block.get::<Block>("shape")?;
        let dim = shape.map(|shape| shape.all("dim")).transpose()?;
        Ok(Self {
            num: block.or("num", 0)?,
            channels: block.or("channels", 0)?,
            height: block.or("height", 0)?,
            width: block.or("width", 0)?,
            data: block.all("data")?,
            shape: dim.map(|dim| BlobShape { dim }),
            ..Self::default()
        })
    }

    /// The blob in the shape that it states, or as a vector if it states none.
    pub fn into_array(self) -> Result<Array> {
        let len = self.data.len();
        let shape = match [self.num, self.channels, self.height, self.width] {
            [0, 0, 0, 0] => match self.shape {
                Some(shape) if !shape.dim.is_empty() => checked_shape(&shape.dim)?,
                _ => vec![len],
            },
            old => checked_shape(&old)?,
        };
        ensure!(
            Array::count(&shape) == Some(len),
            "a blob of shape {shape:?} holds {len} values"
        );
        Array::new(&shape, self.data)
    }
}

/// The blobs of each layer that has some, by the layer's name.
pub struct Weights {
    /// Layers that share a name are matched in their order.
    layers: HashMap<String, VecDeque<Vec<BlobProto>>>,
    /// Why a layer finds no weights.
    pub absence: Error,
}

impl Weights {
    /// `source` is what errors call the file.
    pub fn read(reader: &mut dyn Read, len: u64, source: String) -> Result<Self> {
        let has_layers = |net: &NetParameter| net.layer.len() + net.layers.len() > 0;
        let net = decode(reader, len, "a .caffemodel", has_layers);
        let net = net.map_err(|error| at(&source, error))?;
        let new = net.layer.into_iter().map(|it| (it.name, it.blobs));
        let old = net.layers.into_iter().map(|it| match it.layer {
            Some(oldest) => (oldest.name, oldest.blobs),
            None => (it.name, it.blobs),
        });
        let mut weights = Self::none(source);
        for (name, blobs) in new.chain(old).filter(|(_, blobs)| !blobs.is_empty()) {
            let name = String::from_utf8_lossy(&name).into_owned();
            weights.layers.entry(name).or_default().push_back(blobs);
        }
        Ok(weights)
    }

    pub fn none(source: String) -> Self {
        Self {
            layers: HashMap::default(),
            absence: Error::invalid(format!(
                "{source} has nothing for this layer; it may be cut short, or belong to another model"
            )),
        }
    }

    /// Stands for a file that does not exist, which matters only if a layer needs weights.
    pub fn missing(path: &Path) -> Self {
        Self {
            layers: HashMap::default(),
            absence: unreadable(format!(
                "it needs weights, and {} is missing; put the .caffemodel there, or name it as the \
                 model's weights",
                path.display()
            )),
        }
    }

    pub fn take(&mut self, layer: &str) -> Option<Vec<BlobProto>> {
        self.layers.get_mut(layer)?.pop_front()
    }
}
