from mcp.server.transport_security import TransportSecuritySettings

from earlier_cells import Mount, Route, Starlette, check, tickets_web


def my_site(mcp, name):
    names = TransportSecuritySettings(
        allowed_hosts=[name], allowed_origins=[f"https://{name}"]
    )
    app = mcp.streamable_http_app(stateless_http=True, transport_security=names)
    return Starlette(
        routes=[Route("/health", tickets_web.health), Mount("/", app)],
        lifespan=lambda site: mcp.session_manager.run(),
    )


await check("14.site", my_site)
