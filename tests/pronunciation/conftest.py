from graph.conftest import baseline_lexicon, pronouncer  # noqa: F401
