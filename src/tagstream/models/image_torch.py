"""The two towers of SigLIP and CLIP as torch modules, for conversion and for GPUs."""

import json
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from torch.nn import functional
from transformers import AutoConfig, AutoModel, AutoTokenizer

from tagstream.errors import TagstreamError
from tagstream.models.conversion import loading
from tagstream.models.hub import model_folder


def load_model(name: str) -> Any:
    with loading(name, "an image-text model") as folder:
        if (family := AutoConfig.from_pretrained(folder).model_type) not in ("siglip", "clip"):
            raise TagstreamError(f"{name} is a {family} model: give SigLIP or CLIP for images.")
        return AutoModel.from_pretrained(folder, dtype=torch.float32).eval()


def describe(name: str, out: Path) -> None:
    """Write what is needed to make this model's inputs without torch."""
    model = load_model(name)
    with loading(name, "an image-text model") as folder:
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        pad = AutoTokenizer.from_pretrained(folder).pad_token
    length = model.config.text_config.max_position_embeddings
    tokenizer.enable_truncation(length)
    tokenizer.enable_padding(length=length, pad_token=pad, pad_id=tokenizer.token_to_id(pad))
    tokenizer.save(str(out / "tokenizer.json"))
    spec = {"side": model.config.vision_config.image_size}
    (out / "spec.json").write_text(json.dumps(spec), encoding="utf-8")


def with_windows(patches: torch.Tensor, grid: int) -> torch.Tensor:
    """(n, grid², D) -> the same, followed by the mean of each 2×2 window."""
    image = patches.transpose(1, 2).unflatten(2, (grid, grid))
    windows = functional.avg_pool2d(image, 2, ceil_mode=True).flatten(2).transpose(1, 2)
    return torch.cat([patches, windows], dim=1)


class Vision(torch.nn.Module):
    """(n, side, side, 3) bytes -> unit vectors of each whole image, its patches and its windows.

    A region's vector is what the model would output if its last attention saw only that region.
    """

    def __init__(self, name: str) -> None:
        super().__init__()
        model = load_model(name)
        self.tower = model.vision_model
        self.projection = getattr(model, "visual_projection", None)  # CLIP has one, SigLIP none.
        side = self.tower.config.image_size
        self.grid = side // self.tower.config.patch_size
        self.example = (torch.zeros((2, side, side, 3), dtype=torch.uint8),)
        self.shapes = ([-1, side, side, 3],)
        with loading(name, "an image-text model"):
            config = json.loads((model_folder(name) / "preprocessor_config.json").read_bytes())
        self.register_buffer("mean", 255 * torch.tensor(config["image_mean"]))
        self.register_buffer("deviation", 255 * torch.tensor(config["image_std"]))

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, ...]:
        pixels = ((pixels.float() - self.mean) / self.deviation).permute(0, 3, 1, 2)
        whole, regions = self.siglip(pixels) if self.projection is None else self.clip(pixels)
        whole, regions = functional.normalize(whole, dim=-1), functional.normalize(regions, dim=-1)
        return whole, regions[:, : self.grid**2], regions[:, self.grid**2 :]

    def siglip(self, pixels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        output, head = self.tower(pixel_values=pixels), self.tower.head
        attention = head.attention
        weight, bias = attention.in_proj_weight.chunk(3)[2], attention.in_proj_bias.chunk(3)[2]
        values = attention.out_proj(functional.linear(output.last_hidden_state, weight, bias))
        regions = with_windows(values, self.grid)
        return output.pooler_output, regions + head.mlp(head.layernorm(regions))

    def clip(self, pixels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        output = self.tower(pixel_values=pixels, output_hidden_states=True)
        block = self.tower.encoder.layers[-1]
        patches = block.layer_norm1(output.hidden_states[-2][:, 1:])
        values = block.self_attn.out_proj(block.self_attn.v_proj(patches))
        regions = self.tower.post_layernorm(with_windows(values, self.grid))
        assert self.projection is not None
        return self.projection(output.pooler_output), self.projection(regions)


class Whole(Vision):
    """The first output alone. Conversion drops all that only the others need."""

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return super().forward(pixels)[:1]


class Text(torch.nn.Module):
    """(n, length) padded token ids -> unit vectors."""

    def __init__(self, name: str) -> None:
        super().__init__()
        model = load_model(name)
        self.tower = model.text_model
        self.projection = getattr(model, "text_projection", torch.nn.Identity())
        length = self.tower.config.max_position_embeddings
        self.example = (torch.ones((2, length), dtype=torch.int64),)
        self.shapes = ([-1, length],)

    def forward(self, ids: torch.Tensor) -> tuple[torch.Tensor]:
        pooled = self.tower(input_ids=ids).pooler_output
        return (functional.normalize(self.projection(pooled), dim=-1),)
