from earlier_cells import check


def read_only_names(tools):
    names = []
    for tool in tools:
        if tool.annotations is not None and tool.annotations.read_only_hint:
            names.append(tool.name)
    return names


await check("18.read-only", read_only_names)
