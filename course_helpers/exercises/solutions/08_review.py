from earlier_cells import check


def needs_review(reviewed, current):
    return [tool.name for tool in current if tool not in reviewed]


await check("08.review", needs_review)
