"""The endpoint back end against a real llama.cpp server, which `make tools` installs."""

import pytest

from bench.models.llama_cpp import convert, program, serving
from index.errors import SargamError
from worker.models.generator.endpoint import EndpointGenerator
from worker.models.generator.prompt import Prompt

pytestmark = pytest.mark.skipif(not program("llama-server"), reason="llama.cpp is not installed")


@pytest.fixture
def server(tmp_path):
    convert("HuggingFaceTB/SmolLM2-135M-Instruct", tmp_path / "model.gguf")
    with serving(tmp_path / "model.gguf", "--api-key sesame --ctx-size 2048 --threads 1") as (address, _):
        yield f"{address}/v1"


def test_a_real_server_gives_lines_of_code_and_refuses_a_wrong_key(server):
    prompt = Prompt("rewrite", "def add(a, b):", "    return a - b", "", failure="add(1, 2) gave -1, not 3")
    lines = EndpointGenerator(server, "sesame", timeout=300).lines(prompt, 8)
    assert any(line.startswith("return a") for line, _ in lines), lines
    assert sum(share for _, share in lines) <= 1
    with pytest.raises(SargamError, match="SARGAM_MODEL_KEY"):
        EndpointGenerator(server, "wrong").lines(prompt, 1)
