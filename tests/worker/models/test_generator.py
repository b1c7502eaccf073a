import math
import string

import pytest
import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import AutoModelForCausalLM, LlamaConfig, PreTrainedTokenizerFast, Qwen2Config

from worker.models.generator.local import LocalGenerator
from worker.models.generator.prompt import Prompt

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


@pytest.mark.parametrize("config", [LlamaConfig, Qwen2Config])
def test_branches_over_a_shared_prompt_score_as_separate_sequences_would(config):
    model, tokenizer = random_generator(config)
    generator = LocalGenerator(model, tokenizer)
    # The second prompt starts as the first does, and so reuses its encoding.
    for prompt in (Prompt("rewrite", "abc", "dab", "cc"), Prompt("rewrite", "abc\ndab", "cc", "")):
        lines = generator.lines(prompt, 8)
        assert len({line for line, _ in lines}) >= 7
        start = generator._tokens(prompt)
        for line, probability in lines:
            tokens = torch.tensor(start + tokenizer.encode(line + "\n"), device=model.device)
            scores = model(tokens[None]).logits[0, :-1].log_softmax(-1).gather(1, tokens[1:, None])
            assert math.log(probability) == pytest.approx(scores[len(start) - 1 :].sum().item(), abs=1e-3)


def test_a_long_part_of_the_prompt_does_not_crowd_out_the_others():
    generator = LocalGenerator(*random_generator(LlamaConfig))
    prompt = Prompt("infill", "a" * 10**6, "b", "c" * 10**6, failure="d" * 10**6, intent="abab")
    shown = prompt.question(generator._clip)
    assert len(shown) < 1500
    assert "abab" in shown
    assert "a\n<MISSING LINE>\nc" in shown
