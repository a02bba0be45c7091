from earlier_cells import check


def decide(server, tool, trusted):
    if server not in trusted:
        return "ask"
    if tool not in trusted[server]:
        return "refuse"
    return "run" if tool.annotations and tool.annotations.read_only_hint else "ask"


await check("08.policy", decide)
