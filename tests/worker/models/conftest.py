import pytest
import torch

from worker.models.network.context import Vocabulary
from worker.models.network.transformer import Shape


@pytest.fixture(autouse=True)
def one_seeded_thread():
    """Tiny networks are slower on several threads."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def tiny():
    """The arguments of a network that learns a small task in seconds."""
    vocabulary = Vocabulary.common([["if return None is not def ( ) : = < <= + - 1 . close open self"]], 40)
    return vocabulary, Shape(width=48, heads=2, hidden=96, encoder_layers=1, decoder_layers=1, window=32)
