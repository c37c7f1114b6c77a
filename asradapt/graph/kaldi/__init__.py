"""Reading and writing Kaldi decoding graphs."""
