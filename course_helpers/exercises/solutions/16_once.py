from earlier_cells import check


def spend(db, key, cents):
    with db:  # this block saves the transaction when it ends
        db.execute("BEGIN IMMEDIATE")
        earlier = db.execute("SELECT cents FROM spends WHERE key = ?", [key]).fetchone()
        if earlier is not None:
            if earlier[0] == cents:
                return "already paid"
            return "conflict"
        spent = db.execute("SELECT coalesce(sum(cents), 0) FROM spends").fetchone()[0]
        if spent + cents > 5000:
            return "too much"
        db.execute("INSERT INTO spends VALUES (?, ?)", [key, cents])
        return "paid"


await check("16.once", spend)
