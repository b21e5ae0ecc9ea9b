//! Replaces SwiGLU in a Llama model by a kernel, and checks that the model says the same.
//!
//! ```sh
//! hf download HuggingFaceTB/SmolLM2-135M-Instruct config.json tokenizer.json model.safetensors --local-dir smollm
//! cargo run --release --example smollm --features cuda -- smollm "The capital of France is"
//! ```
//!
//! Without the `cuda` feature it runs on the CPU.

mod llama;

use candle_core::{D, Device, Error, Result, Tensor, bail};
use llama::Llama;
use std::path::Path;
use std::process::ExitCode;
use tokenizers::Tokenizer;
use warpfit::gpu_kernel;

const NEW_TOKENS: usize = 20;

#[gpu_kernel]
fn swiglu(gate: &f32, up: &f32, out: &mut f32) {
    *out = gate / (1.0 + (-gate).exp()) * up;
}

/// Both inputs are windows of one tensor, which the kernel reads where they are.
fn by_warpfit(gate: &Tensor, up: &Tensor) -> Result<Tensor> {
    warpfit_candle::apply([gate, up], gate.shape(), |on, [gate, up], mut out| {
        swiglu(on, &gate.view()?, &up.view()?, &mut out)
    })
}

fn by_candle(gate: &Tensor, up: &Tensor) -> Result<Tensor> {
    gate.silu()? * up
}

fn run(folder: &Path, prompt: &str) -> Result<()> {
    let device = Device::cuda_if_available(0)?;
    let model = Llama::load(folder, &device)?;
    let file = folder.join("tokenizer.json");
    let tokenizer =
        Tokenizer::from_file(&file).map_err(|error| Error::msg(error).with_path(file))?;
    let start = tokenizer.encode(prompt, false).map_err(Error::msg)?.get_ids().to_vec();
    let complete = |activation| -> Result<Vec<u32>> {
        let mut tokens = start.clone();
        for _ in 0..NEW_TOKENS {
            tokens.push(model.scores_of_next(&tokens, activation)?.argmax(D::Minus1)?.to_scalar()?);
        }
        Ok(tokens)
    };
    let (ours, theirs) = (complete(by_warpfit)?, complete(by_candle)?);
    println!("{}", tokenizer.decode(&ours, true).map_err(Error::msg)?);
    if ours != theirs {
        bail!("the kernel gives the tokens {ours:?}, and candle gives {theirs:?}");
    }
    println!("candle's own SwiGLU gives the same {NEW_TOKENS} tokens, on {:?}", device.location());
    Ok(())
}

fn main() -> ExitCode {
    let outcome = match &Vec::from_iter(std::env::args().skip(1))[..] {
        [folder, prompt] if !prompt.is_empty() => run(folder.as_ref(), prompt),
        _ => Err(Error::msg("usage: smollm FOLDER PROMPT")),
    };
    outcome
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
