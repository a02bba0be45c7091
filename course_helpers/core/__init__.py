"""Layer 1: pure logic. Nothing here starts a process, opens a socket or draws a widget."""
