from earlier_cells import check


def decide(server, tool, trusted):
    if server not in trusted:
        return "ask"
    if tool not in trusted[server]:
        return "refuse"
    if tool.annotations is not None and tool.annotations.read_only_hint:
        return "run"
    return "ask"


await check("08.policy", decide)
