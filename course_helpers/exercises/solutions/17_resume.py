from earlier_cells import check


def write_batch(path, saved_size, data):
    with open(path, "ab") as file:
        file.truncate(saved_size)
        file.write(data)
    return path.stat().st_size


await check("17.resume", write_batch)
