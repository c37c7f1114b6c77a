"""Fit the weights in asradapt/analysis/segmentation/features.py, and print them.

The texts are the openings of news articles and newsgroup posts, joined at random. They come from
the second half of each train split; the first half trains the topic models.
"""

import random
import re

import numpy as np
from benchmark import DATA
from scipy.optimize import minimize
from scipy.special import logsumexp

from asradapt.analysis.segmentation.crf import compute_length_priors, run_forward_backward
from asradapt.analysis.segmentation.embeddings import SentenceEncoder
from asradapt.analysis.segmentation.features import extract_span_features
from asradapt.text.documents import read_documents
from asradapt.text.sentences import split_sentences
from asradapt.text.spoken import verbalize_text
from asradapt.topics.model import TopicModel

# Shortest and longest segment in sentences, segments in a text, and texts for each mix of sources.
SHAPES = [(2, 8, 8, 25), (4, 14, 9, 25), (2, 30, 5, 12), (10, 40, 3, 10), (10, 40, 1, 15)]
# The sources of a text, and the one whose topics it is read with: its own or not, as in real use.
MIXES = [(["bbc"], "bbc"), (["20news"], "20news"), (["bbc", "20news", "20news"], "bbc")]
POOL = 350  # articles from each source; each sentence costs a pass through the encoder
RIDGE = 0.05


def extract_prose(text, source):
    if source == "bbc":
        return split_sentences(text.partition("\n")[2], "en")  # a headline gives the answer away
    quoted = re.compile(r"\s*\w{0,3}[>|:#]|.*(writes|wrote):|.*@")
    text = "\n".join(line for line in text[:9000].split("\n") if not quoted.match(line))
    return [
        sentence
        for sentence in split_sentences(text, "en")
        if 4 < len(sentence.split()) < 70
        and re.fullmatch(r"[\"A-Z].*[.?!][\"')]?", sentence)
        and len(re.findall("[a-z ]", sentence)) > 0.8 * len(sentence)
    ]


def load_source(source, rng):
    documents = list(read_documents(DATA / "text" / source / "train.jsonl.gz"))
    rng.shuffle(documents)
    seen, unseen = documents[: len(documents) // 2], documents[len(documents) // 2 :]
    words = [verbalize_text(document.text, "en") for document in seen]
    model = TopicModel.train(words, [document.topic for document in seen], "en")
    articles = [extract_prose(document.text, source) for document in unseen]
    return model, [article for article in articles if len(article) >= 10][:POOL]


def generate_examples():
    """Each text's feature tables, and the sizes of its true segments."""
    rng, encode = random.Random(0), SentenceEncoder("en")
    loaded = {source: load_source(source, rng) for source in ("bbc", "20news")}
    for sources, topics in MIXES:
        pool = [article for source in sources for article in loaded[source][1]]
        for shortest, longest, count, texts in SHAPES:
            for _ in range(texts):
                articles = {article[0]: article for article in rng.sample(pool, count)}.values()
                parts = [article[: rng.randint(shortest, longest)] for article in articles]
                sentences = [sentence for part in parts for sentence in part]
                tables = extract_span_features(
                    sentences, "en", loaded[topics][0], encode(sentences)
                )
                yield tables, np.array([len(part) for part in parts])


def compute_loss(weights, tables, sizes):
    """Minus the log probability of the true segments, and its gradient."""
    scores = tables @ weights
    before, after = run_forward_backward(scores)
    total = logsumexp(before[:, -1])
    first, last = np.triu_indices(len(scores))
    path_scores = before[:, first] + compute_length_priors()[:, last - first] + after[:, last + 1]
    posteriors = np.exp(path_scores + scores[first, last] - total).sum(axis=0)
    true = (sizes.cumsum() - sizes, sizes.cumsum() - 1)
    true_score = scores[true].sum() + logsumexp(compute_length_priors()[:, sizes - 1].sum(axis=1))
    return total - true_score, posteriors @ tables[first, last] - tables[true].sum(axis=0)


def fit_weights(data, names, start):
    stacked = [
        (np.stack(np.broadcast_arrays(*(tables[name] for name in names)), axis=-1), sizes)
        for tables, sizes in data
    ]
    # The search is quicker when each feature's gradient has the same spread.
    start = np.array([start.get(name, 0.0) for name in names])
    scale = np.sqrt(np.square([compute_loss(start, *text)[1] for text in stacked]).sum(axis=0))

    def compute_objective(scaled):
        weights = scaled / scale
        losses, gradients = zip(*(compute_loss(weights, *text) for text in stacked), strict=True)
        penalty = RIDGE * weights @ weights / 2
        return sum(losses) + penalty, (sum(gradients) + RIDGE * weights) / scale

    solution = minimize(
        compute_objective, start * scale, jac=True, method="L-BFGS-B", options={"maxfun": 35}
    )
    return dict(zip(names, np.round(solution.x / scale, 2).tolist(), strict=True))


def main():
    data = list(generate_examples())
    weights = {"word_repetition": 0.1, "rare_word_repetition": 0.1}
    for topics, vectors in [(False, False), (True, False), (True, True), (False, True)]:
        names = [
            name
            for name in data[0][0]
            if (topics or "topic" not in name) and (vectors or "embedding" not in name)
        ]
        weights = fit_weights(data, names, weights)
        print(f"    {(topics, vectors)}: {weights},", flush=True)


if __name__ == "__main__":
    main()
