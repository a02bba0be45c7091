"""The JSON Schema work behind `course_helpers.schema`."""
