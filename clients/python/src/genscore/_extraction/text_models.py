"""Text encoders from transformers and sentence-transformers."""

from typing import Any

import torch
import transformers
from torch import Tensor

from .extractor import Extractor, format_feature_space
from .hub import ModelSource

# MAUVE's default.
_MAX_TOKEN_COUNT = 1024


class SentenceExtractor(Extractor):
    """A sentence-transformers model's embedding, or the mean of another encoder's token states."""

    modality = "text"
    batch_size = 32

    def __init__(self, source: ModelSource, device: torch.device, dtype: torch.dtype) -> None:
        from sentence_transformers import SentenceTransformer

        self.device, self.dtype = device, dtype
        self._encoder = SentenceTransformer(source.location, revision=source.revision, device=str(device)).to(dtype)
        preprocessing = f"first {self._encoder.max_seq_length} tokens"
        self.feature_space = format_feature_space("sentence embedding", source.weights, preprocessing)

    def forward(self, batch: list[str]) -> Any:
        return self._encoder.encode(batch, batch_size=len(batch), convert_to_tensor=True, show_progress_bar=False)


class LastTokenExtractor(Extractor):
    """A language model's last hidden state at the last token: the features of MAUVE (Pillutla et al., 2021)."""

    modality = "text"
    batch_size = 8

    def __init__(self, source: ModelSource, device: torch.device, dtype: torch.dtype) -> None:
        self.device, self.dtype = device, dtype
        self._tokenizer = source.load(transformers.AutoTokenizer)
        self._network, _ = source.load_network(transformers.AutoModel, device, dtype)
        self._max_token_count = min(_MAX_TOKEN_COUNT, self._tokenizer.model_max_length)
        model = f"{source.config.model_type} last token"
        self.feature_space = format_feature_space(model, source.weights, f"first {self._max_token_count} tokens")

    def forward(self, batch: list[str]) -> Any:
        encoded = self._tokenizer(batch, truncation=True, max_length=self._max_token_count)["input_ids"]
        # An empty text is a sample too: the model ended it at once.
        sequences = [torch.tensor(ids or [self._tokenizer.eos_token_id]) for ids in encoded]
        lengths = torch.tensor([len(ids) for ids in sequences], device=self.device)
        ids: Tensor = torch.nn.utils.rnn.pad_sequence(sequences, batch_first=True).to(self.device)
        mask = torch.arange(ids.shape[1], device=self.device) < lengths[:, None]
        states = self._network(input_ids=ids, attention_mask=mask.long(), use_cache=False).last_hidden_state
        return states[torch.arange(len(batch), device=self.device), lengths - 1]


def load_text_model(source: ModelSource, device: torch.device, dtype: torch.dtype) -> Extractor:
    architectures = source.config.architectures or []
    is_language_model = any(name.endswith(("ForCausalLM", "LMHeadModel")) for name in architectures)
    if is_language_model and not source.has_file("modules.json"):
        return LastTokenExtractor(source, device, dtype)
    return SentenceExtractor(source, device, dtype)
