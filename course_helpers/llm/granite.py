"""Preparing the local model, once: IBM's published weights become the one GGUF file that llama.cpp reads."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gguf
import httpx2
import huggingface_hub as hub
import numpy as np
from filelock import FileLock
from gguf.utility import SafetensorsLocal

from course_helpers.errors import CourseError
from course_helpers.text import one_line

REPOSITORY = "ibm-granite/granite-4.0-350m"
REVISION = "bd8a1497065c0d6ba1ef19af6b0d2b14bacf71c2"
FILES = ["config.json", "tokenizer_config.json", "chat_template.jinja", "tokenizer.json", "model.safetensors"]
SHA256 = "6e8d819b9b4362f287515489fe94cbc19f0551a1d368935b8ce3041bd6f814ff"  # of those files, end to end
ROOM = 1_150_000_000  # bytes, for the download and the result side by side
NUMBERS = {  # GGUF's name for each of the model's dimensions and factors, and the publisher's
    "block_count": "num_hidden_layers",
    "context_length": "max_position_embeddings",
    "embedding_length": "hidden_size",
    "feed_forward_length": "shared_intermediate_size",
    "head_count": "num_attention_heads",
    "head_count_kv": "num_key_value_heads",
    "rope_freq_base": "rope_theta",
    "layer_norm_rms_eps": "rms_norm_eps",
    "attention_scale": "attention_multiplier",
    "embedding_scale": "embedding_multiplier",
    "residual_scale": "residual_multiplier",
    "logit_scale": "logits_scaling",
}


def prepare(target: Path, say: Callable[[str], object]) -> None:
    """Make `target`, unless it exists. After an interruption, this goes on from the files that it has."""
    work = target.with_suffix(".unfinished")
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_suffix(".lock")):
        if not target.is_file():
            needed = ROOM - sum(path.stat().st_size for path in work.glob("*.*") if path.is_file())
            if shutil.disk_usage(target.parent).free < needed:
                raise CourseError(f"The disk is too full.\nMake room for 1.2 GB in {target.parent}.")
            say(f"Downloading {REPOSITORY} (Apache 2.0, 700 MB) from Hugging Face.")
            _download(work)
            say("Converting it for llama.cpp.")
            _convert(work, work / target.name)
            (work / target.name).replace(target)
        shutil.rmtree(work, ignore_errors=True)


def _download(folder: Path) -> None:
    digest = hashlib.sha256()
    try:
        # With no network this fails at once, where a download would go on trying in silence.
        hub.get_hf_file_metadata(hub.hf_hub_url(REPOSITORY, FILES[0], revision=REVISION), token=False)
        for name in FILES:
            hub.hf_hub_download(REPOSITORY, name, revision=REVISION, local_dir=folder, token=False)
            with (folder / name).open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
    except (OSError, RuntimeError, ValueError, httpx2.HTTPError) as error:
        raise CourseError(
            f"The download failed: {one_line(str(error), 200)}\n"
            "Check your network, HTTPS_PROXY and the free disk space. Then run this command again."
        ) from None
    if digest.hexdigest() != SHA256:
        shutil.rmtree(folder)
        raise CourseError("The download was damaged, and has been deleted.\nRun this command again.")


def _convert(source: Path, target: Path) -> None:
    config = json.loads((source / "config.json").read_bytes())
    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    writer = gguf.GGUFWriter(target, "granite")  # this size has no Mamba layers and no experts
    for ours, theirs in NUMBERS.items():
        getattr(writer, f"add_{ours}")(config[theirs])

    tokens = {number: (text, gguf.TokenType.NORMAL) for text, number in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:  # <tool_call> is not special, and so stays in the model's text
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = added["content"], kind
    in_order = [tokens[number] for number in range(config["vocab_size"])]
    writer.add_token_list([text for text, _ in in_order])
    writer.add_token_types([kind for _, kind in in_order])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("dbrx")  # llama.cpp's name for the way this tokenizer splits words
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer)

    for name, weights in _tensors(source / "model.safetensors", config):
        precision = gguf.GGMLQuantizationType["Q8_0" if weights.ndim == 2 else "F32"]
        writer.add_tensor(f"{name}.weight", gguf.quantize(weights, precision), raw_dtype=precision)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _tensors(path: Path, config: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Each array of weights, under llama.cpp's name for it and in its layout."""
    stored = SafetensorsLocal(path).tensors
    head = config["hidden_size"] // config["num_attention_heads"]

    def load(name: str) -> Any:
        tensor = stored[f"model.{name}.weight"]
        return gguf.dequantize(tensor.mmap_bytes(), gguf.GGMLQuantizationType.BF16).reshape(tensor.shape)

    def interleaved(rows: Any) -> Any:
        """A head's rows rotate in pairs: stored half a head apart, and wanted side by side."""
        return rows[np.arange(len(rows)).reshape(-1, 2, head // 2).transpose(0, 2, 1).ravel()]

    yield "token_embd", load("embed_tokens")
    yield "output_norm", load("norm")
    for n in range(config["num_hidden_layers"]):
        gate, up = np.vsplit(load(f"layers.{n}.shared_mlp.input_linear"), 2)
        yield f"blk.{n}.attn_norm", load(f"layers.{n}.input_layernorm")
        yield f"blk.{n}.attn_q", interleaved(load(f"layers.{n}.self_attn.q_proj"))
        yield f"blk.{n}.attn_k", interleaved(load(f"layers.{n}.self_attn.k_proj"))
        yield f"blk.{n}.attn_v", load(f"layers.{n}.self_attn.v_proj")
        yield f"blk.{n}.attn_output", load(f"layers.{n}.self_attn.o_proj")
        yield f"blk.{n}.ffn_norm", load(f"layers.{n}.post_attention_layernorm")
        yield f"blk.{n}.ffn_gate", gate
        yield f"blk.{n}.ffn_up", up
        yield f"blk.{n}.ffn_down", load(f"layers.{n}.shared_mlp.output_linear")
