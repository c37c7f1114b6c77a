"""Adapting a recognizer's lexicon, first-pass LM and decoding graph to a profile."""
