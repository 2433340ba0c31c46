//! Runs the `anycl` program as a user would.

#![cfg(target_os = "linux")]

mod bad_files;
mod bench;
mod bench_blas;
mod bench_conv;
mod clinfo;
mod completions;
mod devices;
mod doctor;
mod exec;
mod formats;
mod gemm;
mod infer;
mod infer_errors;
mod infer_pictures;
mod models;
mod numpy;
mod output;
mod program;
mod range;
mod safetensors;
mod sandbox;
mod stress;
mod terminal;
mod tune;
mod tuning_file;
