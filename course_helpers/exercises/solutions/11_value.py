from earlier_cells import check


def read_value(schema, typed):
    if schema["type"] == "boolean":
        return {"y": True, "n": False}.get(typed)
    if schema["type"] == "string":
        if "enum" in schema and typed not in schema["enum"]:
            return None
        return typed
    try:
        number = int(typed)
    except ValueError:
        return None
    if "minimum" in schema and number < schema["minimum"]:
        return None
    if "maximum" in schema and number > schema["maximum"]:
        return None
    return number


await check("11.value", read_value)
