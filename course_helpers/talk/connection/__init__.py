"""The parts of `course_helpers.stdio.connect`. Start with `client.py`."""
