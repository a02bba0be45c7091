from earlier_cells import check


def read_value(schema, typed):
    if schema["type"] == "boolean":
        return {"y": True, "n": False}.get(typed)
    if schema["type"] == "string":
        return typed if typed in schema.get("enum", [typed]) else None
    try:
        number = int(typed)
    except ValueError:
        return None
    fits = schema.get("minimum", number) <= number <= schema.get("maximum", number)
    return number if fits else None


await check("11.value", read_value)
