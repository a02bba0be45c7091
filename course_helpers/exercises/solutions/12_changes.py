from earlier_cells import check


def changes(before, after):
    was_right = {trial.request: trial.verdict == "right" for trial in before}
    fixed = []
    broken = []
    for trial in after:
        if trial.request not in was_right:
            continue
        is_right = trial.verdict == "right"
        if is_right and not was_right[trial.request]:
            fixed.append(trial.request)
        if not is_right and was_right[trial.request]:
            broken.append(trial.request)
    return fixed, broken


await check("12.changes", changes)
