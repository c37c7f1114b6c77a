"""Pronunciation lexicons and grapheme-to-phoneme (G2P) conversion."""
