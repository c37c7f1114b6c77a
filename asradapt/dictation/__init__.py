"""Live dictation: its text state, text sinks, push-to-talk and remote control."""
