from earlier_cells import check


def may_write(row, my_attempt):
    return row["status"] == "working" and row["attempt"] == my_attempt


await check("17.fence", may_write)
