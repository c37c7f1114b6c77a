"""Seeded synthetic text whose topics are known."""

import numpy as np

from asradapt.topics.model import TopicModel

VOCABULARY = 400
ZIPF = 1 / np.arange(5, VOCABULARY + 5)
ZIPF /= ZIPF.sum()


def make_word(source, rank):
    """Letters only, and left alone by the stemmer."""
    return source + "".join("bcdfghjkmn"[int(digit)] for digit in str(rank)) + "x"


def generate_text(topic, length, rng, topic_fraction=0.3):
    """Draw `topic_fraction` of the words from the topic, and the rest from a shared vocabulary."""
    ranks = rng.choice(VOCABULARY, length, p=ZIPF)
    is_topic_word = rng.random(length) < topic_fraction
    return [
        make_word(topic if from_topic else "all", rank)
        for from_topic, rank in zip(is_topic_word, ranks, strict=True)
    ]


def train_model(topics, documents=30, length=150, seed=0, generate=generate_text):
    rng = np.random.default_rng(seed)
    labels = [topic for topic in topics for _ in range(documents)]
    return TopicModel.train([generate(label, length, rng) for label in labels], labels, "en")


def generate_ambiguous_text(topic, length, rng):
    """Text that uses the other topics' words nearly as often, and repeats itself."""
    sources = rng.choice([topic, "art", "law", "sea"], length, p=[0.16, 0.28, 0.28, 0.28])
    ranks = rng.choice(30, length)
    return [make_word(sources[i // 2], ranks[i // 2]) for i in range(length)]
