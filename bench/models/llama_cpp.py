"""A real llama.cpp server on the loopback, with a Hugging Face model's weights."""

import json
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import gguf
import requests
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

from tests.ports import free_port


def program(name: str) -> str:
    """One of llama.cpp's programs, from PATH or as `make tools` installs it. Empty if it is in neither place."""
    return shutil.which(name) or shutil.which(name, path=Path(__file__).parents[2] / ".ci/llama/bin") or ""


def convert(name: str, path: Path) -> None:
    """Writes a Hugging Face Llama model in llama.cpp's format."""
    files = ("config.json", "tokenizer.json", "tokenizer_config.json")
    config, tokenizer, chat = (json.loads(Path(hf_hub_download(name, file)).read_text()) for file in files)
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    vocabulary, special = tokenizer["model"]["vocab"], {token["id"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    writer.add_token_types([gguf.TokenType["CONTROL" if n in special else "NORMAL"] for n in range(len(vocabulary))])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_chat_template(chat["chat_template"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    half = config["hidden_size"] // config["num_attention_heads"] // 2
    for key, tensor in load_file(hf_hub_download(name, "model.safetensors")).items():
        if key.endswith(("q_proj.weight", "k_proj.weight")):
            # llama.cpp rotates neighbouring pairs, where transformers pairs a head's two halves.
            tensor = tensor.view(-1, 2, half, tensor.shape[1]).transpose(1, 2).reshape(tensor.shape)
        array = (tensor.half() if tensor.ndim > 1 else tensor.float()).numpy()
        writer.add_tensor(names.get_name(key, try_suffixes=(".weight",)), array)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@contextmanager
def serving(model: Path, options: str) -> Iterator[tuple[str, int]]:
    """The server's address and its process id."""
    port = free_port()
    options += f" --host 127.0.0.1 --port {port} --seed 1 --log-disable"
    with subprocess.Popen([program("llama-server"), "--model", model, *options.split()]) as process:
        try:
            while process.poll() is None:
                with suppress(requests.ConnectionError):
                    if requests.get(f"http://127.0.0.1:{port}/health", timeout=60).ok:
                        break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}", process.pid
        finally:
            process.kill()
