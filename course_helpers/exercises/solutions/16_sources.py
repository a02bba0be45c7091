from earlier_cells import check


def best_sources(db, words, count):
    sql = "SELECT source FROM passages WHERE passages MATCH ? ORDER BY rank LIMIT ?"
    return [row[0] for row in db.execute(sql, [words, count])]


await check("16.sources", best_sources)
