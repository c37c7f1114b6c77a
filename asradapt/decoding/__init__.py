"""Engine-independent shallow fusion and correction."""
