"""The parts of `talk.models` and `talk.loop`."""
