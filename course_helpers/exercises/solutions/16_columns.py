from earlier_cells import check, sqlite3


def staff_rules(action, table, column, *rest):
    if action == sqlite3.SQLITE_SELECT:
        return sqlite3.SQLITE_OK
    if action == sqlite3.SQLITE_READ and table == "staff" and column in ["name", "team"]:
        return sqlite3.SQLITE_OK
    return sqlite3.SQLITE_DENY


await check("16.columns", staff_rules)
