from earlier_cells import check


def may_use(who, tool):
    ui = (tool.meta or {}).get("ui", {})
    return who in ui.get("visibility", ["model", "app"])


await check("15.visible", may_use)
