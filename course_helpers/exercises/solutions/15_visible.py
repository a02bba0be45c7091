from earlier_cells import check


def may_use(who, tool):
    if tool.meta is None:
        return True
    ui = tool.meta.get("ui", {})
    return who in ui.get("visibility", ["model", "app"])


await check("15.visible", may_use)
