"""A Hugging Face text encoder, for those who name one."""

from collections.abc import Sequence

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from index.errors import SargamError
from index.search.encoders import Vectors

_BATCH = 64
_UNRELATED = 0.35


class PretrainedEncoder:
    def __init__(self, model: str) -> None:
        try:
            self._tokenizer = AutoTokenizer.from_pretrained(model)
            self._model = AutoModel.from_pretrained(model).to("cuda" if torch.cuda.is_available() else "cpu").eval()
        except (OSError, ValueError) as error:
            cause = str(error).partition("\n")[0]
            raise SargamError(f"cannot load the encoder {model} ({cause}); correct or unset SARGAM_ENCODER") from None
        # A name can come to mean other weights, and their vectors must not meet the old ones.
        checksum = sum(float(weights.detach().double().sum()) for weights in self._model.parameters())
        self.name = f"{model}@{checksum:.4f}"
        self.size: int = self._model.config.hidden_size

    def code(self, before: Sequence[str], after: Sequence[str]) -> Vectors:
        return self.words([text.strip() for text in before])

    @torch.inference_mode()
    def words(self, texts: Sequence[str]) -> Vectors:
        vectors = np.zeros((len(texts), self.size), np.float32)
        order = sorted(range(len(texts)), key=lambda i: len(texts[i]))
        for start in range(0, len(order), _BATCH):
            chosen = order[start : start + _BATCH]
            batch = self._tokenizer(
                [texts[i] for i in chosen], padding=True, truncation=True, max_length=128, return_tensors="pt"
            ).to(self._model.device)
            pooled = (self._model(**batch).last_hidden_state * batch["attention_mask"].unsqueeze(-1)).sum(1)
            vectors[chosen] = torch.nn.functional.normalize(pooled.float()).cpu().numpy()
        return vectors

    def related(self, query: str, text: str, cosine: float) -> bool:
        return cosine > _UNRELATED
