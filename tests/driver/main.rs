//! The CUDA back end's error paths, against a driver that fails on cue. It replaces no GPU run.

#![cfg(target_os = "linux")]

mod compaction;
mod faults;
mod loading;
mod memory;
mod opening;
mod ownership;
mod scenario;
mod streams;

use warpfit::prelude::*;

#[gpu_kernel]
fn increment(x: &mut u32) {
    *x += 1;
}

#[gpu_kernel]
fn copy(from: &u32, to: &mut u32) {
    *to = *from;
}

#[track_caller]
fn assert_says(error: &warpfit::Error, phrases: &[&str]) {
    for phrase in phrases {
        assert!(error.to_string().contains(phrase), "`{phrase}` is not in:\n{error}");
    }
}
