"""Rescoring hypotheses with a causal neural language model, conditioned on the preceding text."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from asradapt.errors import AsradaptError
from asradapt.inference.hub import load_tokenizer, read_model_config, resolve_model_directory
from asradapt.inference.session import KvCache
from asradapt.neural_lm.llama import LlamaBackend, is_llama
from asradapt.neural_lm.prefix_tree import TokenTree
from asradapt.neural_lm.transformers_backend import TransformersBackend
from asradapt.system.extras import require_extra
from asradapt.text.forms import WrittenForms
from asradapt.text.word import Word
from asradapt.text.written import write_utterance

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M"
REJOIN_TOKENS = 4
MAX_CONTEXT_TOKENS = 256
RETAINED_CONTEXT_TOKENS = 64  # re-encoded when the context exceeds its limit
MAX_SCORED_TOKENS = 700  # per hypothesis: about three minutes of speech without a pause
_NODES_PER_PASS = 128  # bounds memory: each node yields a score for the whole vocabulary


class CausalLm(Protocol):
    empty_cache: KvCache

    def extend_cache(
        self,
        kv_cache: KvCache,
        tokens: NDArray,
        positions: NDArray,
        mask: NDArray,
        output_indices: NDArray,
    ) -> tuple[NDArray, KvCache]:
        """Run the model on `tokens`; token i attends to the cached and new tokens in `mask[i]`.

        Return the next-token log probabilities at `output_indices`, and the extended `kv_cache`.
        """


class NeuralModel:
    """A causal LM, by hub name or directory. Streams in any threads may share one instance."""

    def __init__(self, name: str | None = None) -> None:
        self.name = str(name or DEFAULT_MODEL)
        directory = resolve_model_directory(self.name)
        config = read_model_config(directory)
        architectures = config.get("architectures") or ["CausalLM"]
        if not any(
            architecture.endswith(("CausalLM", "LMHeadModel")) for architecture in architectures
        ):
            raise AsradaptError(
                f"{self.name}: a {architectures[0]} is not a causal language model. "
                f"Choose one such as {DEFAULT_MODEL}."
            )
        self._tokenizer = load_tokenizer(directory)
        self.backend: CausalLm
        if is_llama(config):
            self.backend = LlamaBackend(directory)
        else:
            require_extra(
                "transformers", ["torch", "transformers"], f"{self.name}: this architecture"
            )
            self.backend = TransformersBackend(directory)
        bos_token = config.get("bos_token_id")
        self.start_token: int = (
            bos_token if isinstance(bos_token, int) else self.encode_text("\n")[-1]
        )

    def encode_text(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False).ids

    def create_scorer(self, forms: WrittenForms, lang: str) -> NeuralScorer:
        return NeuralScorer(self, forms, lang)


class NeuralScorer:
    """One stream's context. It is encoded only when there are hypotheses to score."""

    def __init__(self, model: NeuralModel, forms: WrittenForms, lang: str) -> None:
        self._model = model
        self._forms = forms
        self._lang = lang
        # Position 0 has outlier activations, and its int8 predictions can be off by several nats.
        # The newline keeps them out of the scores.
        self._context = [model.start_token, *model.encode_text("\n")]
        self._kv_cache = (
            model.backend.empty_cache
        )  # covers the first `_cached_token_count` context tokens
        self._cached_token_count = 0

    def _encode_words(self, words: Sequence[str]) -> list[int]:
        """Tokenize the written form, on which the model was trained: "$7 billion"."""
        written = write_utterance(list(map(Word, words)), self._forms, self._lang)
        return self._model.encode_text(f" {' '.join(word.text for word in written)}.")

    def extend_context(self, words: Sequence[str]) -> None:
        """Add an utterance to the context."""
        if words:
            self._context += self._encode_words(words)
        if len(self._context) > MAX_CONTEXT_TOKENS:
            self._context = [self._model.start_token, *self._context[-RETAINED_CONTEXT_TOKENS:]]
            self._kv_cache, self._cached_token_count = self._model.backend.empty_cache, 0

    def score_hypotheses(self, hypotheses: Sequence[Sequence[str]]) -> NDArray[np.float64]:
        """Return each hypothesis's log probability in nats. Only the first one's is exact."""
        if not hypotheses:
            return np.zeros(0)
        sequences = [self._encode_words(words) for words in hypotheses]
        if max(map(len, sequences)) > MAX_SCORED_TOKENS:
            raise AsradaptError(
                f"an utterance of {max(map(len, hypotheses))} words is too long for --neural. "
                "Split it at its pauses, or omit --neural."
            )
        tree = TokenTree(self._context[-1], sequences, REJOIN_TOKENS)
        nodes, tokens = np.concatenate(tree.paths), np.concatenate(sequences)
        hypothesis_indices = np.repeat(
            np.arange(len(sequences)), [len(sequence) for sequence in sequences]
        )
        return np.bincount(hypothesis_indices, self._score_tokens(tree, nodes, tokens)).astype(
            float
        )

    def _score_tokens(self, tree: TokenTree, nodes: NDArray, tokens: NDArray) -> NDArray:
        """log P(tokens[i] | the context and the path to nodes[i])."""
        self._update_cache()
        kv_cache, mask = self._kv_cache, tree.build_attention_mask()
        result = np.empty(len(nodes))
        for start in range(0, len(tree.tokens), _NODES_PER_PASS):
            end = min(start + _NODES_PER_PASS, len(tree.tokens))
            log_probs, kv_cache = self._model.backend.extend_cache(
                kv_cache,
                np.array(tree.tokens[start:end], np.int64),
                np.array(tree.depths[start:end], np.int64) + self._cached_token_count,
                np.pad(
                    mask[start:end, :end],
                    ((0, 0), (self._cached_token_count, 0)),
                    constant_values=True,
                ),
                np.arange(end - start),
            )
            is_in_pass = (start <= nodes) & (nodes < end)
            result[is_in_pass] = log_probs[nodes[is_in_pass] - start, tokens[is_in_pass]]
        return result

    def _update_cache(self) -> None:
        """Extend the KV cache up to the context's last token, the root of the next tree."""
        end = len(self._context) - 1
        if self._cached_token_count < end:
            _, self._kv_cache = self._model.backend.extend_cache(
                self._kv_cache,
                np.array(self._context[self._cached_token_count : end], np.int64),
                np.arange(self._cached_token_count, end),
                np.tri(end - self._cached_token_count, end, self._cached_token_count, dtype=bool),
                np.array([0]),
            )
            self._cached_token_count = end
