//! Hopper's pipelines. On a GPU these need sm_90.

mod copies;
mod mistakes;
mod products;
