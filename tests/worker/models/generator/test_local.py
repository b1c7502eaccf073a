import itertools
import math
import string

import pytest
import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import AutoModelForCausalLM, LlamaConfig, PreTrainedTokenizerFast, Qwen2Config

from worker.models.generator import quantised
from worker.models.generator.local import LocalGenerator
from worker.models.generator.prompt import Prompt
from worker.models.generator.search import rest_of
from worker.models.processor import has_int8

SIZE = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "initializer_range": 0.2}
HEADS = {"num_attention_heads": 4, "num_key_value_heads": 2}


def random_generator(config):
    """One token a character, over so few characters that lines end soon."""
    vocabulary = {token: number for number, token in enumerate(["?", "\n", *string.ascii_lowercase[:4]])}
    characters = Tokenizer(models.WordLevel(vocabulary, unk_token="?"))
    characters.pre_tokenizer, characters.decoder = pre_tokenizers.FixedLength(1), decoders.Fuse()
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(config(vocab_size=len(vocabulary), **SIZE, **HEADS))
    return model.to("cuda" if torch.cuda.is_available() else "cpu"), PreTrainedTokenizerFast(
        tokenizer_object=characters
    )


@torch.inference_mode()
def alone(model, tokens, line):
    """The log-probability of a line, from a plain pass over the prompt and that line only."""
    whole = torch.tensor(tokens + line, device=model.device)
    return model(whole[None]).logits[0, :-1].log_softmax(-1).gather(1, whole[1:, None])[len(tokens) - 1 :].sum().item()


# The second starts as the first does, and so reuses its encoding.
PROMPTS = (
    Prompt("rewrite", "abc", "dabca", "cc"),
    Prompt("rewrite", "abc\ndabca", "cc", ""),
    Prompt("infill", "a", "", ""),
)


@pytest.mark.parametrize("config", [LlamaConfig, Qwen2Config])
def test_branches_over_a_shared_prompt_score_as_separate_sequences_would(config):
    model, tokenizer = random_generator(config)
    generator = LocalGenerator(model, tokenizer)
    for prompt in PROMPTS:
        lines = dict(generator.lines(prompt, 8))
        assert len(lines) >= 7
        scored = dict(generator.score(prompt, [*lines, "abcd", "abca", "ab"]))
        assert lines == pytest.approx({line: scored[line] for line in lines}, rel=1e-3)
        for line, probability in scored.items():
            assert math.log(probability) == pytest.approx(alone(model, *generator.example(prompt, line)), abs=1e-3)


def test_search_finds_the_line_that_enumeration_finds():
    generator = LocalGenerator(*random_generator(LlamaConfig))
    every = ["".join(letters) for length in range(1, 4) for letters in itertools.product("?abcd", repeat=length)]
    for prompt in PROMPTS:
        assert generator.lines(prompt, 8)[0][1] >= max(dict(generator.score(prompt, every)).values()) * 0.999


def test_an_over_long_line_is_given_no_chance():
    scores = LocalGenerator(*random_generator(LlamaConfig)).score(PROMPTS[0], ["a" * 10**4, "a"])
    assert [probability > 0 for _, probability in scores] == [False, True]


@pytest.mark.parametrize(
    ("path", "rest"),
    [((1, 9, 3, 4), (5, 6)), ((1, 4, 5), (6,)), ((1, 9, 2, 3), (4, 5, 6)), ((1, 9, 3), ()), ((1, 2, 3, 9, 1, 2), ())],
)
def test_a_branch_is_guessed_to_follow_the_suspect_line_once_it_is_back_in_step(path, rest):
    assert rest_of((1, 2, 3, 4, 5, 6), path) == rest


@pytest.mark.skipif(not has_int8("cpu"), reason="the processor lacks AVX2")
@pytest.mark.parametrize("config", [LlamaConfig, Qwen2Config])
@pytest.mark.parametrize("vnni", sorted({False, torch.cpu._is_vnni_supported()}))
def test_eight_bits_score_lines_nearly_as_the_full_weights_do(config, vnni, monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_vnni_supported", lambda: vnni)
    monkeypatch.setattr(quantised, "_FLOAT", torch.float32)
    model, tokenizer = random_generator(config)
    for name, parameter in model.cpu().named_parameters():
        if name.endswith(("bias", "norm.weight")):
            parameter.data += torch.randn_like(parameter) * 0.2
    assert quantised.suits(model.config, "cpu")
    generator = LocalGenerator(model, tokenizer, quantised.QuantisedDecoder(model))
    for prompt in PROMPTS:
        for line, probability in generator.lines(prompt, 4):
            assert math.log(probability) == pytest.approx(alone(model, *generator.example(prompt, line)), abs=0.3)


def test_a_long_part_of_the_prompt_does_not_crowd_out_the_others():
    generator = LocalGenerator(*random_generator(LlamaConfig))
    prompt = Prompt("infill", "a" * 10**6, "b", "c" * 10**6, failure="d" * 10**6, intent="abab")
    shown = prompt.question(generator._clip)
    assert len(shown) < 1500
    assert "abab" in shown
    assert "a\n<MISSING LINE>\nc" in shown
