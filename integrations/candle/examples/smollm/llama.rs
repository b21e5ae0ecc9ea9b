//! A Llama model in candle, whose activation the caller gives. It keeps no cache, so as to stay short.

use candle_core::{D, DType, Device, Error, Result, Tensor, safetensors};
use candle_nn::ops::{rms_norm, softmax_last_dim};
use candle_nn::rotary_emb::rope;
use std::path::Path;

/// Of the gate and the other half of a layer's hidden numbers.
pub(crate) type Activation = fn(&Tensor, &Tensor) -> Result<Tensor>;

pub(crate) struct Llama {
    embeddings: Tensor,
    layers: Vec<Layer>,
    last_norm: Tensor,
    unembeddings: Tensor,
    head_size: usize,
    epsilon: f32,
    theta: f64,
}

struct Layer {
    norms: [Tensor; 2],
    /// For the queries, the keys, the values and the output.
    attention: [Tensor; 4],
    gate_and_up: Tensor,
    down: Tensor,
}

impl Llama {
    pub(crate) fn load(folder: &Path, device: &Device) -> Result<Self> {
        let (settings, weights) = (folder.join("config.json"), folder.join("model.safetensors"));
        let unreadable = |cause: String| Error::msg(cause).with_path(&settings);
        let text = std::fs::read(&settings).map_err(|error| unreadable(error.to_string()))?;
        let config: serde_json::Value =
            serde_json::from_slice(&text).map_err(|error| unreadable(error.to_string()))?;
        let number = |name: &str| {
            config[name].as_f64().ok_or_else(|| unreadable(format!("`{name}` is missing")))
        };
        let all = safetensors::load(&weights, device).map_err(|error| error.with_path(&weights))?;
        let weight = |name: &str| {
            let found = all.get(&format!("{name}.weight"));
            found
                .ok_or_else(|| Error::msg(format!("`{name}` is missing")).with_path(&weights))?
                .to_dtype(DType::F32)
        };
        let layer = |number: usize| -> Result<Layer> {
            let own = |name: &str| weight(&format!("model.layers.{number}.{name}"));
            let [q, k, v, o] =
                ["q", "k", "v", "o"].map(|name| own(&format!("self_attn.{name}_proj")));
            Ok(Layer {
                norms: [own("input_layernorm")?, own("post_attention_layernorm")?],
                attention: [q?, k?, v?, o?],
                gate_and_up: Tensor::cat(&[own("mlp.gate_proj")?, own("mlp.up_proj")?], 0)?,
                down: own("mlp.down_proj")?,
            })
        };
        let embeddings = weight("model.embed_tokens")?;
        Ok(Self {
            layers: (0..number("num_hidden_layers")? as usize).map(layer).collect::<Result<_>>()?,
            last_norm: weight("model.norm")?,
            unembeddings: if config["tie_word_embeddings"] == true {
                embeddings.clone()
            } else {
                weight("lm_head")?
            },
            embeddings,
            head_size: (number("hidden_size")? / number("num_attention_heads")?) as usize,
            epsilon: number("rms_norm_eps")? as f32,
            theta: number("rope_theta")?,
        })
    }

    /// How likely each token is to follow these.
    pub(crate) fn scores_of_next(&self, tokens: &[u32], activation: Activation) -> Result<Tensor> {
        let mut x = self.embeddings.embedding(&Tensor::new(tokens, self.embeddings.device())?)?;
        for Layer { norms, attention, gate_and_up, down } in &self.layers {
            x = (&x + self.attend(&rms_norm(&x, &norms[0], self.epsilon)?, attention)?)?;
            let halves =
                rms_norm(&x, &norms[1], self.epsilon)?.matmul(&gate_and_up.t()?)?.chunk(2, 1)?;
            x = (&x + activation(&halves[0], &halves[1])?.matmul(&down.t()?)?)?;
        }
        let last = rms_norm(&x, &self.last_norm, self.epsilon)?.narrow(0, tokens.len() - 1, 1)?;
        last.matmul(&self.unembeddings.t()?)?.squeeze(0)
    }

    fn attend(&self, x: &Tensor, [q, k, v, output]: &[Tensor; 4]) -> Result<Tensor> {
        let (len, size, device) = (x.dim(0)?, self.head_size, x.device());
        let angle = |at: usize| {
            ((at / (size / 2)) as f64 / self.theta.powf((2 * at % size) as f64 / size as f64))
                as f32
        };
        let angles =
            Tensor::from_iter((0..len * size / 2).map(angle), device)?.reshape((len, ()))?;
        let heads = |weight: &Tensor| {
            x.matmul(&weight.t()?)?.reshape((1, len, (), size))?.transpose(1, 2)?.contiguous()
        };
        let turned = |weight: &Tensor| rope(&heads(weight)?, &angles.cos()?, &angles.sin()?);
        let group = q.dim(0)? / k.dim(0)?;
        let shared =
            |heads: Tensor| Tensor::cat(&vec![heads; group], 2)?.reshape((1, (), len, size));
        let scores = (turned(q)?.matmul(&shared(turned(k)?)?.t()?)? / (size as f64).sqrt())?;
        let weights = softmax_last_dim(
            &scores.broadcast_add(&Tensor::tril2(len, DType::F32, device)?.log()?)?,
        )?;
        weights
            .matmul(&shared(heads(v)?)?)?
            .transpose(1, 2)?
            .flatten_from(D::Minus2)?
            .squeeze(0)?
            .matmul(&output.t()?)
    }
}
