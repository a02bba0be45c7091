from earlier_cells import check


def is_inside(folder, name):
    return (folder / name).resolve().is_relative_to(folder.resolve())


await check("08.inside", is_inside)
