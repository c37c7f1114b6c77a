"""The Parakeet engine: a transducer with shallow fusion, behind an optional Vosk first pass."""
