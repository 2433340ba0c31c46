//! The messages of ONNX's schema, with the fields that anycl needs.
#![allow(missing_docs)]

use anycl_core::Result;
use bytes::Bytes;

use crate::decode::messages;
use crate::limits::Budget;

messages! {
    ModelProto {
        1 ir_version: i64 = (int64),
        2 producer_name: Bytes = (bytes = "bytes"),
        7 graph: Option<GraphProto> = (message, optional),
        8 opset_import: Vec<OperatorSetIdProto> = (message, repeated),
        25 functions: Vec<FunctionProto> = (message, repeated),
    }

    OperatorSetIdProto {
        1 domain: String = (string),
        2 version: i64 = (int64),
    }

    GraphProto {
        1 node: Vec<NodeProto> = (message, repeated),
        2 name: Bytes = (bytes = "bytes"),
        5 initializer: Vec<TensorProto> = (message, repeated),
        11 input: Vec<ValueInfoProto> = (message, repeated),
        12 output: Vec<ValueInfoProto> = (message, repeated),
        15 sparse_initializer: Vec<SparseTensorProto> = (message, repeated),
    }

    FunctionProto {
        1 name: String = (string),
        4 input: Vec<String> = (string, repeated),
        5 output: Vec<String> = (string, repeated),
        7 node: Vec<NodeProto> = (message, repeated),
        9 opset_import: Vec<OperatorSetIdProto> = (message, repeated),
        10 domain: String = (string),
        11 attribute_proto: Vec<AttributeProto> = (message, repeated),
        13 overload: String = (string),
    }

    NodeProto => count_node {
        1 input: Vec<String> = (string, repeated),
        2 output: Vec<String> = (string, repeated),
        3 name: String = (string),
        4 op_type: String = (string),
        5 attribute: Vec<AttributeProto> = (message, repeated),
        7 domain: String = (string),
        8 overload: String = (string),
    }

    AttributeProto {
        1 name: String = (string),
        2 f: Option<f32> = (float, optional),
        3 i: Option<i64> = (int64, optional),
        4 s: Option<Vec<u8>> = (bytes = "vec", optional),
        5 t: Option<Box<TensorProto>> = (message, optional, boxed),
        6 g: Option<Box<GraphProto>> = (message, optional, boxed),
        7 floats: Vec<f32> = (float, repeated, packed = "false"),
        8 ints: Vec<i64> = (int64, repeated, packed = "false"),
        9 strings: Vec<Vec<u8>> = (bytes = "vec", repeated),
        20 r#type: i32 = (int32),
        21 ref_attr_name: String = (string),
        22 sparse_tensor: Option<Box<SparseTensorProto>> = (message, optional, boxed),
    }

    TensorProto => super::tensor::pack {
        1 dims: Vec<i64> = (int64, repeated, packed = "false"),
        2 data_type: i32 = (int32),
        4 float_data: Vec<f32> = (float, repeated),
        5 int32_data: Vec<i32> = (int32, repeated),
        7 int64_data: Vec<i64> = (int64, repeated),
        8 name: String = (string),
        9 raw_data: Option<Bytes> = (bytes = "bytes", optional),
        10 double_data: Vec<f64> = (double, repeated),
        11 uint64_data: Vec<u64> = (uint64, repeated),
        13 external_data: Vec<StringStringEntryProto> = (message, repeated),
        14 data_location: i32 = (int32),
    }

    SparseTensorProto {
        1 values: Option<TensorProto> = (message, optional),
        2 indices: Option<TensorProto> = (message, optional),
        3 dims: Vec<i64> = (int64, repeated, packed = "false"),
    }

    StringStringEntryProto {
        1 key: String = (string),
        2 value: String = (string),
    }

    ValueInfoProto {
        1 name: String = (string),
        2 r#type: Option<TypeProto> = (message, optional),
    }

    TypeProto {
        1 tensor_type: Option<TensorTypeProto> = (message, optional),
    }

    TensorTypeProto {
        1 elem_type: i32 = (int32),
        2 shape: Option<TensorShapeProto> = (message, optional),
    }

    TensorShapeProto {
        1 dim: Vec<DimensionProto> = (message, repeated),
    }

    DimensionProto {
        1 dim_value: Option<i64> = (int64, optional),
        2 dim_param: Option<String> = (string, optional),
    }
}

fn count_node(_: &mut NodeProto, budget: &mut Budget) -> Result<()> {
    budget.node()
}

/// The values of [`AttributeProto::type`].
impl AttributeProto {
    pub const FLOAT: i32 = 1;
    pub const INT: i32 = 2;
    pub const STRING: i32 = 3;
    pub const TENSOR: i32 = 4;
    pub const GRAPH: i32 = 5;
    pub const FLOATS: i32 = 6;
    pub const INTS: i32 = 7;
    pub const STRINGS: i32 = 8;
    pub const SPARSE_TENSOR: i32 = 11;
}

impl TensorProto {
    /// The [`data_location`](Self::data_location) of a tensor whose elements are in another file.
    pub const EXTERNAL: i32 = 1;
}

impl SparseTensorProto {
    pub(super) fn name(&self) -> &str {
        self.values.as_ref().map_or("", |values| &values.name)
    }
}
