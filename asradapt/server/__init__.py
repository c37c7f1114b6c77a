"""The network server and its protocols."""
