from mcp.server.auth.middleware.auth_context import get_access_token

from earlier_cells import MCPServer, check


def make_replica(database):
    shop = MCPServer("shop", log_level="WARNING")

    @shop.tool()
    def add_item(basket_id: str, item: str) -> list[str]:
        """Put an item in a basket, and return all that is in it."""
        key = (get_access_token().subject, basket_id)
        if key not in database:
            database[key] = []
        database[key].append(item)
        return database[key]

    return shop


await check("06.basket", make_replica)
