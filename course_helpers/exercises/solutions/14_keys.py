from earlier_cells import check


def rollout(old, new):
    return [[old], [old, new], [new, old], [new]]


await check("14.keys", rollout)
