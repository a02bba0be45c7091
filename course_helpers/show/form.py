"""A form made from a JSON Schema."""

from typing import Any

import ipywidgets

from course_helpers.core.fields import Field, arguments, fields
from course_helpers.show.live import panel
from course_helpers.show.view import line, plain


class Form:
    def __init__(self, schema: dict[str, Any]) -> None:
        self._inputs = {field: _input(field) for field in fields(schema)}
        self.widget = ipywidgets.VBox([_row(field, box) for field, box in self._inputs.items()])

    def read(self) -> dict[str, Any]:
        return arguments({field: box.value for field, box in self._inputs.items()})


def _input(field: Field) -> ipywidgets.Widget:
    layout = {"flex": "0 0 auto", "width": "18em"}
    if field.kind == "choice":
        options = [(choice.strip('"') or choice, choice) for choice in ("", *field.choices)]
        return ipywidgets.Dropdown(options=options, value=field.default, layout=layout)
    if field.kind == "json":
        return ipywidgets.Textarea(field.default, placeholder="JSON", rows=3, layout=layout)
    return ipywidgets.Text(field.default, placeholder=field.kind, layout=layout)


def _row(field: Field, box: ipywidgets.Widget) -> ipywidgets.HBox:
    name = panel(line(plain(field.name, 60) + ("" if field.required else " (optional)")))
    name.layout.width = "11em"
    about = panel(line(plain(field.description, 300), "quiet"))
    about.layout.flex = "1 1 0"
    return ipywidgets.HBox([name, box, about])
