from earlier_cells import check


def is_inside(folder, name):
    path = (folder / name).resolve()
    return path.is_relative_to(folder.resolve())


await check("08.inside", is_inside)
