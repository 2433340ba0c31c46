//! Tests of both shared libraries. Most run a scenario of `tests/client`.

mod built;
mod library;
mod scenarios;
