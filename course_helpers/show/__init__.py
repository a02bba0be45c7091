"""Layer 3: what appears under a cell. Displays are HTML with a plain-text twin, and widgets hold displays."""

from course_helpers.show.chat_box import chat
from course_helpers.show.display import show, show_source
from course_helpers.show.inspection import inspector
from course_helpers.show.questions import form_callback

__all__ = ["chat", "form_callback", "inspector", "show", "show_source"]
