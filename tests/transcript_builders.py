"""Transcripts for the tests of output formats."""

from word_builders import build_words

from asradapt.adapt.hypotheses import Utterance
from asradapt.output.transcript import Transcript, build_spoken_segments


def build_transcript(*word_lists, topics=None, **fields):
    """Return a transcript with a segment for each list of formatted words."""
    topics = topics or [None] * len(word_lists)
    utterances = [
        Utterance(tuple(words), "", topic) for words, topic in zip(word_lists, topics, strict=True)
    ]
    fields = {"source": "talk.wav", "duration_s": word_lists[-1][-1].end_s} | fields
    return Transcript(segments=build_spoken_segments(utterances), **fields)


def build_annotated_words():
    """One uncertain word, and three spans that the profile changed."""
    words = build_words("Ceftriaxone was given for atrial fibrillation. He is well now.")
    words[0] = words[0]._replace(unbiased="safe try axon")
    words[2] = words[2]._replace(confidence=0.4)
    words[4] = words[4]._replace(unbiased="a trial relation")
    words[5] = words[5]._replace(unbiased="")
    words[8] = words[8]._replace(unbiased="")  # an insertion
    return words
